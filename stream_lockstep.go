package greenroom

import (
	"slices"

	"github.com/greenroom/greenroom/internal/stream/planner"
)

// backstagePerTick bounds the loading work of a lockstep tick for which nothing is overdue.
const backstagePerTick = 64

// streamLockstep makes what the game sees independent of when loads end. All that depends on their
// timing happens before the tick, outside its budget, and calls nothing but the resolver.
type streamLockstep struct {
	// delayed are the chunks that are wanted active, in the order in which they fall due.
	delayed []delayedChunk
	// overdue are those among them that hold the tick up.
	overdue []*Chunk
}

type delayedChunk struct {
	chunk *Chunk
	dueAt int64
}

// timeActivation starts the delay of a chunk that has become wanted, or cancels it.
func (c *Chunk) timeActivation(want planner.Want) {
	s := c.stream
	switch {
	case want < planner.Active:
		if c.due, c.dueAt = false, 0; c.life == ChunkUnloaded {
			c.commit(false)
		}
	case c.dueAt == 0:
		// The count of ticks is that of the last one, so the next is the earliest.
		c.dueAt = s.ticks + 1 + int64(s.config.ActivationDelay)
		s.delayed = append(s.delayed, delayedChunk{c, c.dueAt})
	}
}

// commit counts the chunk's objects among those that the pools must have ready, or stops that.
func (c *Chunk) commit(committed bool) {
	if committed == c.committed {
		return
	}
	c.committed = committed
	for _, need := range c.needs {
		if committed {
			need.prefab.committed += need.count
		} else {
			need.prefab.committed -= need.count
		}
	}
}

// prepareTick reports whether the stream has all that the coming tick needs. It runs no callback,
// and calling it again changes nothing that the game can see.
func (s *Stream) prepareTick() bool {
	if s.closing || s.warming {
		for steps := 0; (s.closing || steps < backstagePerTick) && s.backstageStep(); steps++ {
			continue
		}
		return true
	}
	if s.level == nil {
		return false
	}
	s.planner.Advance(s.room.Now() + s.room.TickInterval())
	for s.planner.Busy() {
		s.plan()
	}
	for ; len(s.delayed) > 0 && s.delayed[0].dueAt <= s.ticks+1; s.delayed = s.delayed[1:] {
		if next := s.delayed[0]; next.chunk.entry != nil && next.chunk.dueAt == next.dueAt {
			s.overdue = append(s.overdue, next.chunk)
		}
		s.delayed[0].chunk = nil
	}
	for steps := 0; (steps < backstagePerTick || len(s.overdue) > 0 || s.held()) && s.backstageStep(); steps++ {
		continue
	}
	if !s.supplied() || s.update.running || s.audit.running() {
		s.hurry(s.overdue)
		return false
	}
	// They join their lane together, in an order that the loads had no say in.
	for _, chunk := range s.overdue {
		chunk.due = chunk.dueAt != 0
		chunk.reconsider()
	}
	s.overdue = nil
	return true
}

// supplied reports that every chunk which is due has its data and its objects.
func (s *Stream) supplied() bool {
	s.overdue = slices.DeleteFunc(s.overdue, func(chunk *Chunk) bool { return chunk.entry == nil || chunk.dueAt == 0 })
	supplied := true
	for _, chunk := range s.overdue {
		if chunk.data < dataUsable {
			supplied = false
			continue
		}
		chunk.commit(true)
		chunk.err = nil
		for _, need := range chunk.needs {
			stash := need.prefab.stash
			if need.count == 0 || stash.Loaded() && need.prefab.held() >= need.prefab.committed {
				continue
			}
			if supplied = false; stash.Err() == nil {
				continue
			}
			if chunk.err = stash.Err(); !chunk.retry.position.Held() {
				s.reportUntimely(chunk.failure(chunk.err))
				s.backOff(&chunk.retry)
			}
		}
	}
	return supplied
}
