package stream

import (
	"errors"
	"slices"

	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/stream/planner"
)

// timing is all that differs between a stream in real time, which acts as soon as loads end, and one
// in lockstep, which hides when they do.
type timing interface {
	// prepareTick reports whether the stream has all that the coming tick needs.
	prepareTick() bool
	// beginTick runs once the tick is sure to advance.
	beginTick()
	// needsTick reports work that only another tick gets on with.
	needsTick() bool
	// wake sees to it that the stream gets steps for the work that it has.
	wake()
	// takesSteps is false if the stream must leave the room's steps alone.
	takesSteps() bool
	// budgetsAll reports that the work whose timing depends on loads is done in steps, like the rest.
	budgetsAll() bool

	// admits reports that a chunk may be active now, given what is wanted of it.
	admits(chunk *Chunk, want planner.Want) bool
	// reached is how far the planner should think that a chunk has come.
	reached(chunk *Chunk, want planner.Want) planner.Want
	// replaced starts a chunk's wait again, for a new version of it.
	replaced(chunk *Chunk)
	// ended hears that a chunk has been deactivated.
	ended(chunk *Chunk)
	// needsMore hears that an active chunk has reserved an object which it has yet to get.
	needsMore(chunk *Chunk)
	// pauses reports whether an activation waits for a pool that has failed it, or goes on without.
	pauses(cause error) bool
	// retryMissing has a chunk's missing entities tried again, if that can be done unseen.
	retryMissing(chunk *Chunk)

	// ages reports that a chunk's rank rises while it waits.
	ages(chunk *Chunk) bool
	// showsLoading reports that the game may learn how far an inactive chunk has come.
	showsLoading() bool
	// report is for errors that come when a load happens to end.
	report(err error)
	overMemoryLimit() bool
}

// realTime does everything as soon as it can, within the budget.
type realTime struct {
	stream *Stream
	// shed are the chunks whose grace time the memory limit has last cut short, out of shedCount tried.
	shed      []*Chunk
	shedCount int
}

func (t *realTime) prepareTick() bool  { return true }
func (t *realTime) needsTick() bool    { return len(t.shed) > 0 }
func (t *realTime) takesSteps() bool   { return true }
func (t *realTime) budgetsAll() bool   { return true }
func (t *realTime) replaced(*Chunk)    {}
func (t *realTime) ended(*Chunk)       {}
func (t *realTime) needsMore(*Chunk)   {}
func (t *realTime) ages(*Chunk) bool   { return true }
func (t *realTime) showsLoading() bool { return true }
func (t *realTime) report(err error)   { t.stream.notices.report(err) }

func (t *realTime) overMemoryLimit() bool { return t.stream.room.OverMemoryLimit() }

func (t *realTime) beginTick() {
	t.stream.tend()
	t.relieveMemory()
}

func (t *realTime) wake() {
	t.stream.scheduler.queueTasks()
	if !t.stream.room.Ticking() {
		t.stream.room.Signal()
	}
}

func (t *realTime) admits(_ *Chunk, want planner.Want) bool { return want == planner.Active }

func (t *realTime) reached(chunk *Chunk, _ planner.Want) planner.Want {
	switch {
	case chunk.life != ChunkUnloaded:
		return planner.Active
	case chunk.loading.phase >= resolving:
		return planner.Preload
	}
	return planner.None
}

func (t *realTime) pauses(cause error) bool {
	return errors.Is(cause, stash.ErrRefilling) || errors.Is(cause, stash.ErrNotLoaded)
}

func (t *realTime) retryMissing(chunk *Chunk) { t.stream.backOff(&chunk.retry) }

// relieveMemory ends grace times while the pipeline is over its memory limit. The limit is heard of
// late, so each round waits for the last to be unloaded, and is twice as large if that wasn't enough.
func (t *realTime) relieveMemory() {
	const maxShed = 256
	s := t.stream
	if _, lingering := s.planner.NextExpiry(); !lingering || !t.overMemoryLimit() {
		t.shed, t.shedCount = nil, 0
		return
	}
	if slices.ContainsFunc(t.shed, s.scheduler.isLeaving) {
		return
	}
	t.shed = nil
	t.shedCount = min(max(2*t.shedCount, 1), maxShed)
	for range t.shedCount {
		if chunk := s.chunks.of(s.planner.Shed()); chunk != nil {
			t.shed = append(t.shed, chunk)
		}
	}
}
