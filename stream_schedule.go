package greenroom

import (
	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/stream/planner"
)

const (
	// observersPerStep is how many observers, or ends of a grace time, one step deals with.
	observersPerStep = 64
	// reranksPerTick bounds the waiting chunks whose rank one tick brings up to date.
	reranksPerTick = 32
	// Every leavingTurn-th step goes to deactivating and unloading, however much is arriving.
	leavingTurn = 4
)

// A chunk's rank is the sum of these. Waiting outweighs distance in the end, so that a player who
// keeps wanting new chunks can't starve the others.
const (
	nearestRank, activeRank, underfootRank = 16, 8, 16
	// The most that waiting adds, for a chunk that a pin or rule wants, or an observer.
	pinnedPatience, observedPatience = 16, 48
	hurriedRank                      = 1 << 16
	// freshUnderfootRank loads at the stream's own priority.
	freshUnderfootRank = nearestRank + activeRank + underfootRank
)

type chunkLane = heap.Heap[*chunkInLane]

// chunkInLane keeps the heap's methods off the exported type.
type chunkInLane Chunk

func (c *chunkInLane) Before(other *chunkInLane) bool {
	return c.rank > other.rank || c.rank == other.rank && c.sequence < other.sequence
}

func (c *chunkInLane) Position() *heap.Position { return &c.position }

// streamSchedule has a lane for each kind of step that a chunk can be waiting for. The first three
// run no callback, so a lockstep room does them outside its budget.
type streamSchedule struct {
	fetching, resolving, unloading chunkLane
	rising, leaving, deferred      chunkLane

	// toRank is the chunks that wait for a load or a step. rankCursor goes round it.
	toRank     []*Chunk
	rankCursor int

	sequence     uint64
	ticks, turns int64
	// planning is set inside the planner, and planned when the last step was its.
	planning, planned bool
	planName          string
}

func (c *Chunk) join(lane *chunkLane) {
	if lane == c.lane {
		return
	}
	s := c.stream
	if c.lane != nil {
		c.lane.Remove((*chunkInLane)(c))
	}
	if c.lane = lane; lane == nil {
		return
	}
	if lane == &s.rising && c.life == ChunkUnloaded && c.timeline.eligible == 0 {
		c.timeline.eligible = s.clock()
	}
	s.sequence++
	c.sequence, c.rank = s.sequence, c.urgency()
	lane.Add((*chunkInLane)(c))
	if !c.ranked && c.waiting() {
		c.ranked, s.toRank = true, append(s.toRank, c)
	}
	s.wake()
}

// waiting reports that the chunk's rank matters, and may change.
func (c *Chunk) waiting() bool {
	s := c.stream
	return c.data == dataFetching || c.lane == &s.fetching || c.lane == &s.resolving || c.lane == &s.rising && !s.lockstep
}

func (c *Chunk) urgency() int {
	s, entry := c.stream, c.entry
	switch {
	case c.lane == &s.leaving && c.redo:
		return 1
	case c.lane == &s.leaving, c.lane == &s.unloading, entry.Lingering():
		return 0
	}
	rank, waited := 1+int((1-s.planner.Remoteness(entry))*(nearestRank-1)), int(s.ticks-c.wantedTick)
	if entry.Want == planner.Active {
		rank += activeRank
	}
	if entry.Underfoot() {
		rank += underfootRank
	}
	switch {
	case s.lockstep && c.due && c.data >= dataUsable, c.lane == &s.deferred:
		// When a chunk's wait began depends on when its loads ended.
	case c.hurried:
		rank += hurriedRank
	case entry.Underfoot():
		rank += min(waited, 2*observedPatience)
	case entry.Observed():
		rank += min(waited/2, observedPatience)
	default:
		rank += min(waited/2, pinnedPatience)
	}
	return rank
}

func (c *Chunk) loadPriority() int {
	if c.hurried {
		return stash.UrgentPriority
	}
	return c.stream.config.Priority + c.rank - freshUnderfootRank
}

func (s *Stream) rerank(chunk *Chunk) {
	if chunk.entry == nil || !chunk.waiting() {
		return
	}
	rank := chunk.urgency()
	if rank == chunk.rank {
		return
	}
	if chunk.lane != nil {
		chunk.lane.Remove((*chunkInLane)(chunk))
		defer chunk.lane.Add((*chunkInLane)(chunk))
	}
	if chunk.rank = rank; chunk.data == dataFetching {
		for _, load := range chunk.holds {
			load.Prioritise(chunk.loadPriority())
		}
	}
}

func (s *Stream) rerankSome() {
	for range min(len(s.toRank), reranksPerTick) {
		s.rankCursor %= len(s.toRank)
		if chunk := s.toRank[s.rankCursor]; chunk.entry != nil && chunk.waiting() {
			s.rerank(chunk)
			s.rankCursor++
		} else {
			last := len(s.toRank) - 1
			chunk.ranked, s.toRank[s.rankCursor] = false, s.toRank[last]
			s.toRank[last], s.toRank = nil, s.toRank[:last]
		}
	}
}

// held reports that no chunk may activate, because some are left over from another round or version.
func (s *Stream) held() bool { return s.outdated+s.audit.guestsLeft > 0 || s.update.running }

func (s *Stream) hasPlanning() bool {
	return s.planner.Busy() && s.level != nil && !s.lockstep && !s.closing || s.hasStallWork()
}

func (s *Stream) canFetch() bool {
	if s.fetching.Len() == 0 || s.update.running {
		return false
	}
	next := s.fetching.First()
	return s.inFlight < maxFetching || s.inFlight < maxUrgentFetching && (next.hurried || next.entry.Underfoot())
}

func (s *Stream) hasBackstage() bool {
	return s.canFetch() || s.resolving.Len()+s.unloading.Len() > 0 || s.update.canCompare() || s.audit.hasStep()
}

func (s *Stream) hasChunkWork() bool {
	return s.leaving.Len()+len(s.notices) > 0 || s.rising.Len() > 0 && !s.held() || !s.lockstep && s.hasBackstage()
}

func (s *Stream) hasWork() bool {
	return s.hasChunkWork() || s.hasPlanning() || s.wasReady != s.Ready()
}

func (s *Stream) hasSpareWork() bool { return s.deferred.Len() > 0 && !s.held() }

// step does the most pressing thing, and reports whether there was any. Planning takes every other
// step at most, so that a crowd which never stands still can't keep chunks from activating.
func (s *Stream) step() bool {
	s.work.Name = s.planName
	if s.wasReady != s.Ready() {
		if s.wasReady = !s.wasReady; s.wasReady && s.config.OnReady != nil {
			s.guard("OnReady", s.config.OnReady)
			return true
		}
	}
	if s.planned = (!s.planned || !s.hasChunkWork()) && s.hasPlanning(); s.planned {
		if !s.lockstep {
			s.plan()
		}
		s.checkStalls()
		return true
	}
	s.turns++
	rising := s.rising.Len() > 0 && !s.held()
	switch backstage := !s.lockstep; {
	case len(s.notices) > 0:
		s.deliverNotice()
	case s.turns%leavingTurn == 0 && (backstage && s.stepLane(&s.unloading) || s.stepLane(&s.leaving)):
	case backstage && (s.compareStep() || s.auditStep() || s.canFetch() && s.stepLane(&s.fetching)):
	case backstage && s.resolving.Len() > 0 && (!rising || s.resolving.First().Before(s.rising.First())):
		s.stepLane(&s.resolving)
	case rising:
		s.stepLane(&s.rising)
	default:
		return backstage && s.stepLane(&s.unloading) || s.stepLane(&s.leaving)
	}
	return true
}

func (s *Stream) plan() {
	if s.level != nil && !s.closing {
		s.planning = true
		s.planner.Step(observersPerStep)
		s.planning = false
	}
}

func (s *Stream) backstageStep() bool {
	return s.stepLane(&s.unloading) || s.compareStep() || s.auditStep() || s.canFetch() && s.stepLane(&s.fetching) || s.stepLane(&s.resolving)
}

// stepLane gives a step to the first chunk of a lane, and reports whether it had one.
func (s *Stream) stepLane(lane *chunkLane) bool {
	if lane.Len() == 0 {
		return false
	}
	chunk := (*Chunk)(lane.First())
	switch lane {
	case &s.fetching:
		chunk.fetch()
	case &s.resolving:
		if chunk.resolved == 0 {
			chunk.nameStep("resolve")
		}
		chunk.resolveStep()
		s.work.Name = chunk.stepName
	case &s.unloading:
		chunk.unload()
	case &s.rising:
		chunk.riseStep()
		s.work.Name = chunk.stepName
	case &s.leaving:
		chunk.leaveStep()
		s.work.Name = chunk.stepName
	case &s.deferred:
		chunk.deferredStep()
		s.spare.Name = chunk.stepName
	}
	chunk.reconsider()
	return true
}
