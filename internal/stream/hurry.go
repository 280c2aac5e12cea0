package stream

import (
	"slices"

	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/pooling/stash"
)

// hurryPerTick bounds the chunks that loading mode looks at in one tick, or in one call.
const hurryPerTick = 256

// hurry holds the room in loading mode while a stall or a hurried pin waits for something, and puts
// what they wait for first. It goes over all of that in rounds; a great deal takes several ticks.
type hurry struct {
	stream  *Stream
	pins    []*Pin
	loading bool

	// chunks and prefabs are those that are hurried. One that a round doesn't reach is restored.
	chunks  fifo.Queue[*Chunk]
	prefabs []*prefab
	rounds  int64
	round   hurryRound
}

// hurryRound is how far a round has come, through the pins, the stalls and the held chunks in turn.
type hurryRound struct {
	running                    bool
	pin, inPin, stall, inStall int
	chunk                      int
	// unrestored counts the hurried chunks that have yet to be looked at, or is negative before that.
	unrestored int
	// waiting is set once a pin or a stall is found to lack a chunk.
	waiting bool
	budget  int
}

func (c *Chunk) worthHurrying() bool {
	return c.lacking() && (!c.stream.timing.showsLoading() || c.State() != ChunkFailed)
}

func (h *hurry) unfinished() bool { return h.round.running }

func (h *hurry) add(pin *Pin) {
	if !slices.Contains(h.pins, pin) {
		h.pins = append(h.pins, pin)
		h.promote()
	}
}

func (h *hurry) promote() {
	s, round := h.stream, &h.round
	stalls := s.config.LoadOnStall && s.stalls.stalled.Len() > 0
	if !stalls && !h.loading && !s.room.GameLoading() && len(h.pins)+h.chunks.Len() == 0 {
		round.running = false
		return
	}
	if !round.running {
		h.rounds++
		*round = hurryRound{running: true, unrestored: -1}
	}
	round.budget = hurryPerTick
	surveyed := h.visitPins() && (!stalls || h.visitStalls())
	waiting := round.waiting || !surveyed && (h.loading || len(h.pins) > 0)
	if s.level.loaded() && s.chunks.awaited == 0 && s.planner.Settled() && !slices.ContainsFunc(h.pins, (*Pin).preloads) {
		waiting = false
	}
	round.running = !surveyed || !h.visitHeld() || !h.restore()

	levelPending := !s.level.loaded() && s.Err() == nil && (stalls || len(h.pins) > 0)
	if (levelPending || s.room.GameLoading()) && s.level.first != nil {
		s.level.first.Prioritise(stash.UrgentPriority)
	}
	if loading := !s.closing && (waiting || levelPending); loading != h.loading {
		h.loading = loading
		s.room.HoldLoading(loading)
	}
}

// The visits report whether they came to their end within the budget.

func (h *hurry) visitPins() bool {
	s, round := h.stream, &h.round
	for round.pin < len(h.pins) {
		pin := h.pins[round.pin]
		entries := pin.inner.Entries()
		for ; round.inPin < entries.Len(); round.inPin++ {
			if !h.spend() {
				return false
			}
			if chunk := s.chunks.of(entries.At(round.inPin)); chunk.worthHurrying() && !pin.reached(entries.At(round.inPin)) {
				round.waiting = true
				h.mark(chunk)
			}
		}
		unclaimed := len(pin.inner.Unclaimed()) > 0
		round.waiting = round.waiting || unclaimed
		round.inPin = 0
		if pin.released || s.closing || !unclaimed && pin.Ready() {
			h.pins = slices.Delete(h.pins, round.pin, round.pin+1)
		} else {
			round.pin++
		}
	}
	return true
}

func (h *hurry) visitStalls() bool {
	s, round := h.stream, &h.round
	for ; round.stall < s.stalls.stalled.Len(); round.stall++ {
		observer := &s.stalls.stalled.At(round.stall).observer.inner
		for ; round.inStall < observer.Neighbours(); round.inStall++ {
			if !h.spend() {
				return false
			}
			if chunk := s.chunks.of(observer.Needed(round.inStall)); chunk.worthHurrying() {
				round.waiting = true
				h.mark(chunk)
			}
		}
		round.inStall = 0
	}
	return true
}

func (h *hurry) visitHeld() bool {
	s, round := h.stream, &h.round
	for ; s.room.GameLoading() && round.chunk < s.chunks.held.Len(); round.chunk++ {
		if !h.spend() {
			return false
		}
		if chunk := s.chunks.held.At(round.chunk); chunk.awaited {
			h.mark(chunk)
		}
	}
	return true
}

func (h *hurry) spend() bool {
	h.round.budget--
	return h.round.budget >= 0 || !h.stream.timing.budgetsAll()
}

// only hurries some chunks and no others, for a lockstep room that waits for them.
func (h *hurry) only(chunks []*Chunk) {
	h.rounds++
	h.round = hurryRound{unrestored: -1}
	for _, chunk := range chunks {
		h.mark(chunk)
	}
	h.restore()
}

// mark promotes the loads of a chunk and suspends the pacing of its pools.
func (h *hurry) mark(chunk *Chunk) {
	if chunk.turn.hurriedIn == h.rounds {
		return
	}
	chunk.turn.hurriedIn = h.rounds
	if !chunk.turn.hurried {
		chunk.turn.hurried = true
		h.chunks.Push(chunk)
		h.stream.scheduler.rerank(chunk)
	}
	for _, each := range chunk.needs.list {
		source := each.prefab
		source.hurriedIn = h.rounds
		if source.reserve > 0 && !source.urgent {
			source.urgent = true
			h.prefabs = append(h.prefabs, source)
			source.demand()
		}
	}
}

// restore undoes mark for whatever the round has not reached.
func (h *hurry) restore() (done bool) {
	round := &h.round
	if round.unrestored < 0 {
		round.unrestored = h.chunks.Len()
	}
	for ; round.unrestored > 0; round.unrestored-- {
		if !h.spend() {
			return false
		}
		chunk := h.chunks.Pop()
		chunk.turn.hurried = chunk.turn.hurriedIn == h.rounds
		if chunk.turn.hurried {
			h.chunks.Push(chunk)
		} else {
			h.stream.scheduler.rerank(chunk)
		}
	}
	h.prefabs = slices.DeleteFunc(h.prefabs, func(source *prefab) bool {
		source.urgent = source.hurriedIn == h.rounds
		if !source.urgent && source.reserve > 0 {
			source.demand()
		}
		return !source.urgent
	})
	return true
}
