package greenroom

import (
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
)

// streamUpdate is a stream's move to the content version that its room has switched to. It asks
// again for the level and for every chunk that it holds: what is unchanged comes back as the same
// asset, and what has changed is deactivated. Nothing activates until all of that is over, so
// chunks of two versions are never active together.
type streamUpdate struct {
	running bool
	// left have yet to be asked for, and comparing counts those that have no answer.
	left      []*Chunk
	comparing int
}

func (u *streamUpdate) canCompare() bool { return len(u.left) > 0 && u.comparing < maxUrgentFetching }

// prepare loads the level of the version that the room is about to move to.
func (p *streamInRoom) Prepare(upcoming *asset.Version) {
	s := (*Stream)(p)
	if s.abandonAhead(); s.closing {
		return
	}
	s.ahead = s.acquireIn(upcoming, asset.ID{Location: s.location, Type: indexType}, s.config.Priority, func(load *streamLoad) {
		if load.err != nil && s.level != nil && !s.warming {
			s.backOff(&s.levelRetry)
			s.reportUntimely(load.err)
		}
	})
}

// prepared keeps the room on its version for as long as the new one would take a level in play away.
func (p *streamInRoom) Prepared() bool {
	return p.ahead == nil || p.ahead.loaded != nil || p.ahead.err != nil && (p.level == nil || p.warming)
}

func (p *streamInRoom) Follow() {
	s, ahead := (*Stream)(p), p.ahead
	if ahead == nil {
		return
	}
	s.abandonUpdate()
	s.ahead, s.update.running, s.levelRetry.failures = nil, s.level != nil, 0
	s.levelArrived(ahead)
}

func (s *Stream) abandonAhead() {
	if s.ahead != nil {
		s.ahead.Release()
		s.ahead = nil
	}
}

func (s *Stream) retryLevel() {
	if s.ahead != nil && s.ahead.err != nil {
		(*streamInRoom)(s).Prepare(s.room.Upcoming())
	}
	if s.err != nil && s.nextLevel == nil {
		s.requestLevel()
	}
}

func (s *Stream) abandonUpdate() {
	if s.nextLevel != nil {
		s.nextLevel.Release()
	}
	s.alarms.Remove(&s.levelRetry)
	for number := 0; s.update.comparing > 0; number++ {
		s.chunks[number].stopComparing()
	}
	s.nextLevel, s.update = nil, streamUpdate{}
}

func (s *Stream) requestLevel() {
	s.nextLevel = s.acquire(asset.ID{Location: s.location, Type: indexType}, s.config.Priority, s.levelArrived)
}

func (s *Stream) levelArrived(load *streamLoad) {
	if s.nextLevel, s.err = nil, load.err; load.err != nil {
		load.Release()
		s.backOff(&s.levelRetry)
		s.reportUntimely(load.err)
		return
	}
	old, index := s.level, load.loaded.Value.(*planner.Index)
	if s.level = load; old != nil {
		old.Release()
		s.update.left = slices.Clone(s.chunks)
	}
	if index != s.planner.Index {
		s.planner.Rebase(index)
		for _, problem := range index.Level.Problems {
			s.report(problem)
		}
	}
	unchecked := s.unchecked
	s.unchecked = nil
	for _, check := range unchecked {
		if err := check(); err != nil {
			s.report(err)
		}
	}
	s.settleRound()
	s.endUpdate()
	s.wake()
}

// compareStep asks for one chunk in the new version, and reports whether there was one.
func (s *Stream) compareStep() bool {
	if !s.update.canCompare() {
		return false
	}
	chunk := s.update.left[0]
	s.update.left = s.update.left[1:]
	switch level := s.planner.Index.Level; {
	case chunk.entry == nil || chunk.data == dataAbsent:
	case chunk.entry.Chunk == planner.Gone || chunk.data <= dataFetching || chunk.stale:
		chunk.replace()
	default:
		info := &level.Chunks[chunk.entry.Chunk]
		if place := &level.Maps[info.Map]; info.Floor != chunk.info.Floor || place.Name != chunk.place.Name || place.Origin != chunk.place.Origin {
			chunk.replace()
			break
		}
		s.update.comparing++
		chunk.next = chunk.request(info.Location, chunk.compared)
	}
	s.endUpdate()
	return true
}

func (c *Chunk) compared(err error) {
	same := func(old, next *streamLoad) bool { return old.loaded.Key == next.loaded.Key }
	if err == nil && slices.EqualFunc(c.holds, c.next, same) {
		c.stopComparing()
		if c.entry.Chunk != planner.Gone {
			c.describe()
		}
	} else {
		c.stopComparing()
		c.replace()
	}
	c.stream.endUpdate()
	c.stream.wake()
}

func (c *Chunk) stopComparing() {
	if s := c.stream; c.next != nil {
		releaseLoads(&c.next)
		s.update.comparing--
	}
}

// replace has a chunk of an old version unloaded, and loaded again if it is still wanted.
func (c *Chunk) replace() {
	s, entry := c.stream, c.entry
	if c.stale = true; s.lockstep {
		c.due, c.dueAt = false, 0
	}
	c.outdate()
	s.planner.Expire(entry)
}

func (s *Stream) endUpdate() {
	if !s.update.running || s.nextLevel != nil || s.err != nil || len(s.update.left)+s.update.comparing > 0 {
		return
	}
	s.update = streamUpdate{}
	s.startAudit(func(record *entityRecord) bool { return record.moved != nil })
	s.wake()
}
