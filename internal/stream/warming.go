package stream

import "github.com/greenroom/greenroom/internal/stream/planner"

// warming is a stream that activates nothing, and only gets a level ready for another.
type warming struct {
	stream *Stream
	// done is set once it has left its objects to their pools.
	done bool
}

// Warm opens a stream that preloads an area, or with the zero area the whole level, and returns its one pin.
func Warm(room Room, location string, area planner.Area, config Config) *Pin {
	s := newStream(room, location, config)
	s.warming = &warming{stream: s}
	s.start()
	if area == (planner.Area{}) {
		return s.PinAll(planner.Preloads)
	}
	return s.PinArea(planner.Preloads, area)
}

// Warmth is how far a pin from [Warm] has come.
type Warmth struct {
	Warm, Total int
	// Over is set once every chunk is warm or has failed, or the level has, and the errors have been told.
	Over bool
	// HasLevel says that there is something to keep.
	HasLevel bool
}

// Warmth describes the stream of a pin from [Warm].
func (p *Pin) Warmth() Warmth {
	s := p.stream
	return Warmth{
		Warm: s.chunks.byState[ChunkPreloaded], Total: s.chunks.held.Len() + len(p.inner.Unclaimed()), HasLevel: s.level.loaded(),
		Over: s.warming.done || s.level.err != nil && s.notices.waiting.Len() == 0,
	}
}

// handedBack is false for a nil warming.
func (w *warming) handedBack() bool { return w != nil && w.done }

// handBack leaves the objects to their pools once the stream has them all, so that the stream which
// will use them finds them there.
func (w *warming) handBack() {
	if w == nil || w.done {
		return
	}
	s := w.stream
	if !s.level.loaded() || !s.planner.Settled() || s.chunks.byState[ChunkLoading]+s.chunks.byState[ChunkWarming]+s.notices.waiting.Len() > 0 {
		return
	}
	for chunk := range s.chunks.held.All() {
		for _, each := range chunk.needs.list {
			if err := each.prefab.failure; err != nil {
				each.prefab.failure = nil
				s.timing.report(chunk.failure(err))
			}
		}
	}
	w.done = s.notices.waiting.Len() == 0
	if !w.done {
		return
	}
	for _, source := range s.reserves.prefabs {
		source.supply.Close()
	}
}
