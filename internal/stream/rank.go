package stream

import (
	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/stream/planner"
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

// turn is a chunk as the scheduler sees it.
type turn struct {
	// Index is its place among those to rank again.
	roster.Index
	chunk    *Chunk
	lane     *lane
	position heap.Position
	rank     int
	sequence uint64
	// since is the tick in which the chunk's present wait began.
	since int64
	// hurriedIn is the last round in which loading mode wanted the chunk.
	hurriedIn int64
	hurried   bool
	// name is what an overrun in its next step is reported as.
	name string
}

func (t *turn) Before(other *turn) bool {
	return t.rank > other.rank || t.rank == other.rank && t.sequence < other.sequence
}

func (t *turn) Position() *heap.Position { return &t.position }

// ranking goes round the chunks that wait for a load or a step, since their ranks drift.
type ranking struct {
	turns  roster.Roster[*turn]
	cursor int
}

// assign puts a chunk into a lane, or into none.
func (q *scheduler) assign(chunk *Chunk, to *lane) {
	turn := &chunk.turn
	if to == turn.lane {
		return
	}
	if turn.lane != nil {
		turn.lane.Remove(turn)
	}
	turn.lane = to
	if to != &q.rising && chunk.life == ChunkUnloaded {
		chunk.timeline.eligible = 0
	}
	if to == nil {
		return
	}
	if to == &q.rising && chunk.life == ChunkUnloaded && chunk.timeline.eligible == 0 {
		chunk.timeline.eligible = q.stream.clock()
	}
	q.sequence++
	turn.sequence, turn.rank = q.sequence, q.urgency(chunk)
	to.Add(turn)
	if q.waiting(chunk) {
		q.ranking.turns.Add(turn)
	}
	q.wake()
}

// waiting reports that a chunk's rank matters, and may change.
func (q *scheduler) waiting(chunk *Chunk) bool {
	in := chunk.turn.lane
	return chunk.loading.phase == fetching || in == &q.fetching || in == &q.resolving || in == &q.gathering ||
		in == &q.rising && q.stream.timing.ages(chunk)
}

func (q *scheduler) urgency(chunk *Chunk) int {
	s, entry, in := q.stream, chunk.entry, chunk.turn.lane
	switch {
	case in == &q.leaving && chunk.redo:
		return 1
	case in == &q.leaving, in == &q.unloading, entry.Lingering():
		return 0
	}
	rank := 1 + int((1-s.planner.Remoteness(entry))*(nearestRank-1))
	if entry.Want == planner.Active {
		rank += activeRank
	}
	if entry.Underfoot() {
		rank += underfootRank
	}
	switch waited := int(q.ticks - chunk.turn.since); {
	case in == &q.deferred || !s.timing.ages(chunk):
	case chunk.turn.hurried:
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

func (q *scheduler) loadPriority(chunk *Chunk) int {
	if chunk.turn.hurried {
		return stash.UrgentPriority
	}
	return q.stream.config.Priority + chunk.turn.rank - freshUnderfootRank
}

func (q *scheduler) rerank(chunk *Chunk) {
	if chunk == nil || chunk.entry == nil || !q.waiting(chunk) {
		return
	}
	turn, rank := &chunk.turn, q.urgency(chunk)
	if rank == turn.rank {
		return
	}
	q.streak = nil
	if turn.lane != nil {
		turn.lane.Remove(turn)
		defer turn.lane.Add(turn)
	}
	turn.rank = rank
	if chunk.loading.phase == fetching {
		for _, load := range chunk.loading.holds {
			load.Prioritise(q.loadPriority(chunk))
		}
	}
}

func (q *scheduler) rerankSome() {
	const perTick = 32
	ranking := &q.ranking
	for range min(ranking.turns.Len(), perTick) {
		ranking.cursor %= ranking.turns.Len()
		next := ranking.turns.At(ranking.cursor)
		if next.chunk.entry != nil && q.waiting(next.chunk) {
			q.rerank(next.chunk)
			ranking.cursor++
		} else {
			ranking.turns.Remove(next)
		}
	}
}
