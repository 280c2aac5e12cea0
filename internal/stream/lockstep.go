package stream

import (
	"cmp"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/stream/planner"
)

// backgroundPerTick bounds the loading work of a lockstep tick for which nothing is overdue.
const backgroundPerTick = 64

// lockstep makes what the game sees independent of when loads end. All that depends on their timing
// happens before the tick, outside its budget, and calls nothing but the resolver.
type lockstep struct {
	stream *Stream
	// delayed are the chunks that are wanted active, in the order in which they fall due.
	delayed fifo.Queue[delayedChunk]
	serial  int64
	// overdue are the chunks that hold the tick up.
	overdue []*Chunk
	// gathering is set inside keepDue.
	gathering bool
}

type delayedChunk struct {
	chunk *Chunk
	dueAt int64
}

// deadline is what lockstep keeps for each chunk.
type deadline struct {
	// due is set once the activation delay has passed, at the tick dueAt.
	dueAt int64
	due   bool
	// serial is its place among all the chunks whose delay has begun.
	serial int64
	// short is set while an active chunk waits for more objects. Its guests wait with it.
	short bool
}

func (t *lockstep) beginTick()            {}
func (t *lockstep) budgetsAll() bool      { return false }
func (t *lockstep) pauses(error) bool     { return false }
func (t *lockstep) retryMissing(*Chunk)   {}
func (t *lockstep) showsLoading() bool    { return false }
func (t *lockstep) overMemoryLimit() bool { return false }
func (t *lockstep) report(err error)      { t.stream.notices.logError(err, false) }

// takesSteps is false for a warming stream, whose steps would come when its loads end.
func (t *lockstep) takesSteps() bool { return t.stream.warming == nil }

func (t *lockstep) needsTick() bool { return t.delayed.Len() > 0 || t.stream.scheduler.hasBackground() }

// ages is false in the lane of activations, since when a chunk's wait began depends on when its loads ended.
func (t *lockstep) ages(chunk *Chunk) bool {
	return chunk.turn.lane != &t.stream.scheduler.rising && (!chunk.deadline.due || !chunk.usable())
}

// wake leaves the queueing of steps to the next tick's start, so that their order owes nothing to timing.
func (t *lockstep) wake() {
	s := t.stream
	if !s.room.Ticking() || !s.scheduler.work.Queued() && s.scheduler.hasWork() && t.takesSteps() {
		s.room.Signal()
	}
}

func (t *lockstep) admits(chunk *Chunk, want planner.Want) bool {
	switch {
	case want < planner.Active:
		chunk.deadline = deadline{}
		if chunk.life == ChunkUnloaded {
			chunk.needs.commit(false)
		}
	case chunk.deadline.dueAt == 0:
		// The count of ticks is that of the last one, so the next is the earliest.
		chunk.deadline.dueAt = t.stream.scheduler.ticks + 1 + int64(t.stream.config.ActivationDelay)
		t.serial++
		chunk.deadline.serial = t.serial
		t.delayed.Push(delayedChunk{chunk, chunk.deadline.dueAt})
	case chunk.deadline.due && chunk.life == ChunkUnloaded:
		t.keepDue(chunk)
	}
	return chunk.deadline.due
}

// keepDue sees to a chunk that is due but has lost its data or its records since, to a reset or a new
// version. What takes no waiting is done at once. For the rest, the next tick waits.
func (t *lockstep) keepDue(chunk *Chunk) {
	if t.gathering {
		return
	}
	t.gathering = true
	for t.stream.saving == nil && !chunk.loading.stale && chunk.housingHasStep() {
		chunk.gatherStep()
		chunk.adjustHousing(planner.Active)
	}
	t.gathering = false
	if chunk.loading.stale || !chunk.usable() && !chunk.elsewhere() {
		chunk.deadline.due, chunk.deadline.short = false, false
		t.overdue = append(t.overdue, chunk)
	}
}

func (t *lockstep) reached(chunk *Chunk, want planner.Want) planner.Want {
	if chunk.deadline.due {
		return planner.Active
	}
	return min(want, planner.Preload)
}

func (t *lockstep) replaced(chunk *Chunk) { chunk.deadline = deadline{} }

func (t *lockstep) needsMore(chunk *Chunk) {
	if chunk.deadline.due && !chunk.deadline.short {
		chunk.deadline.short = true
		t.overdue = append(t.overdue, chunk)
	}
}

// prepareTick runs no callback, and calling it again changes nothing that the game can see.
func (t *lockstep) prepareTick() bool {
	s := t.stream
	if s.closing || s.warming != nil {
		t.work(func() bool { return s.closing })
		return true
	}
	if !s.level.loaded() {
		return false
	}
	s.planner.Advance(s.room.Now() + s.room.TickInterval())
	for s.planner.Busy() {
		s.scheduler.plan()
	}
	s.level.endUpdate()
	t.work(func() bool { return len(t.overdue) > 0 || t.delayed.Len() > 0 && t.nextIsDue() || t.unsettled() })
	// A new version replaces chunks as their loads end, so their delays begin together, at its end.
	if !s.level.update.running {
		t.collectOverdue()
	}
	if t.unsettled() || !t.supplied() {
		s.hurry.only(t.overdue)
		return false
	}
	// They join their lane together, in an order that the loads had no say in.
	supplied := t.overdue
	t.overdue = nil
	slices.SortFunc(supplied, func(a, b *Chunk) int { return cmp.Compare(a.deadline.serial, b.deadline.serial) })
	for _, chunk := range supplied {
		chunk.deadline.due = chunk.deadline.dueAt != 0
		chunk.deadline.short = false
		chunk.reconsider()
	}
	s.records.orphans.flush()
	s.records.dismissOutdated()
	s.records.round.settling = s.records.round.settling && s.records.previous != nil
	if s.saving != nil {
		s.saving.requests.release()
	}
	return true
}

// work takes a few background steps, or more while the tick waits for them. A tick that stalls
// changes nothing that the game can see, so even here the clock may end it.
func (t *lockstep) work(pressed func() bool) {
	const longest = 1500 * time.Microsecond
	s := t.stream
	if !s.scheduler.hasBackground() {
		return
	}
	start := s.clock()
	for steps := 0; (steps < backgroundPerTick || pressed()) && s.scheduler.backgroundStep(); steps++ {
		if s.clock()-start >= longest && !s.closing {
			s.room.Signal()
			return
		}
	}
}

func (t *lockstep) unsettled() bool {
	s := t.stream
	return s.level.update.running || s.records.busy() || s.saving != nil && s.saving.busy()
}

func (t *lockstep) nextIsDue() bool { return t.delayed.First().dueAt <= t.stream.scheduler.ticks+1 }

func (t *lockstep) collectOverdue() {
	for t.delayed.Len() > 0 && t.nextIsDue() {
		if next := t.delayed.Pop(); next.chunk.entry != nil && next.chunk.deadline.dueAt == next.dueAt {
			t.overdue = append(t.overdue, next.chunk)
		}
	}
}

// supplied reports that every chunk which is due has its data, its records and its objects.
func (t *lockstep) supplied() bool {
	// One that a new version has replaced while the tick waited for it has begun its delay again.
	t.overdue = slices.DeleteFunc(t.overdue, func(chunk *Chunk) bool {
		return chunk.entry == nil || chunk.deadline.dueAt == 0 || chunk.deadline.dueAt > t.stream.scheduler.ticks+1
	})
	supplied := true
	for _, chunk := range t.overdue {
		switch {
		case chunk.elsewhere():
		case chunk.life != ChunkUnloaded && !chunk.deadline.short && (chunk.redo || chunk.loading.stale):
			// Only ticks can end its deactivation. It falls due again then.
		case chunk.life == ChunkUnloaded && (!chunk.usable() || chunk.loading.stale) || !t.stocked(chunk):
			supplied = false
		}
	}
	return supplied
}

func (t *lockstep) stocked(chunk *Chunk) bool {
	chunk.needs.commit(true)
	chunk.err = nil
	stocked := true
	for _, need := range chunk.needs.list {
		supply := need.prefab.supply
		if need.count == 0 || supply.Loaded() && supply.Held() >= need.prefab.committed {
			continue
		}
		stocked = false
		if supply.Err() == nil {
			continue
		}
		chunk.err = supply.Err()
		if !chunk.retry.set() {
			t.report(chunk.failure(chunk.err))
			t.stream.backOff(&chunk.retry)
		}
	}
	return stocked
}

func (t *lockstep) ended(chunk *Chunk) { chunk.needs.commit(chunk.deadline.due) }
