package inspect

import (
	"sync"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/planner"
	"github.com/greenroom/greenroom/internal/streamview"
)

// maxEntities is the most that a map shows one by one.
const maxEntities = 2048

// sample is what a room copies out of a stream in its tick. All that it points to is immutable,
// except for stream and the chunks' Public, which are for the room's goroutine.
type sample struct {
	window window
	// withEntities asks for those of all chunks, and entitiesOf for those of some, by name.
	withEntities bool
	entitiesOf   map[string]bool

	stream *stream
	index  *planner.Index
	query  planner.Query
	// A crowded stream holds too many chunks to go through. Its held are then those of blocks.
	crowded, merged bool
	blocks          []planner.Block
	overrides       []overrideMark
	entityTime      time.Duration
	*buffers
}

// buffers have their full capacity beforehand, so that the tick allocates nothing for them.
type buffers struct {
	held      []streamview.Held
	entities  []streamview.Entity
	observers []observerMark
	warps     []sampledWarp
}

type sampledWarp struct {
	name string
	from planner.Place
}

// spareBuffers keeps a viewer from feeding the garbage collector, whose work rooms share.
var spareBuffers = sync.Pool{New: func() any {
	return &buffers{
		make([]streamview.Held, 0, maxChunks), make([]streamview.Entity, 0, maxEntities),
		make([]observerMark, 0, maxMarks), make([]sampledWarp, 0, maxMarks),
	}
}}

func newSample(asked *request) *sample {
	made := &sample{
		window: readWindow(asked), withEntities: optional(asked, "entities", asked.boolean, true),
		entitiesOf: map[string]bool{}, buffers: spareBuffers.Get().(*buffers),
	}
	for _, name := range asked.form["entitiesOf"] {
		made.entitiesOf[name] = true
	}
	return made
}

func (s *sample) recycle() {
	s.held, s.entities, s.observers, s.warps = emptied(s.held), emptied(s.entities), emptied(s.observers), emptied(s.warps)
	spareBuffers.Put(s.buffers)
}

func emptied[T any](items []T) []T {
	clear(items)
	return items[:0]
}

// take runs in the room's tick.
func (s *sample) take(from *stream) {
	s.stream, s.index = from, from.index()
	s.query = s.window.query(s.index)
	var fits bool
	if s.held, fits = from.view.Held(s.held); fits {
		s.takeEntities()
	}
	s.crowded = !fits
	s.takeObservers()
	for _, warp := range first(from.view.Planner().Warps(), maxMarks) {
		s.warps = append(s.warps, sampledWarp{warp.Name, warp.From.Place})
	}
	for name, each := range from.overrides {
		s.overrides = append(s.overrides, overrideMark{name, each.effect})
	}
}

// takeBlocks runs in a later tick, by when the blocks' numbers may be those of an older level.
func (s *sample) takeBlocks() {
	if s.stream.index() != s.index {
		return
	}
	for _, block := range s.blocks {
		s.held = append(s.held, s.stream.view.HeldAt(block.Chunk))
	}
	s.takeEntities()
}

func (s *sample) shows(held streamview.Held) bool {
	return held.Info != nil && held.Info.Floor == s.window.floor && held.Info.Bounds.Intersects(s.query.Box)
}

// lists reports whether the sample has a chunk's entities.
func (s *sample) lists(held streamview.Held) bool {
	return held.Entities > 0 && (s.withEntities || len(s.entitiesOf) > 0 && s.entitiesOf[held.Info.Name]) && s.shows(held)
}

func (s *sample) takeEntities() {
	began, count := time.Now(), 0
	for _, held := range s.held {
		if s.lists(held) {
			count += int(held.Entities)
		}
	}
	if count > maxEntities || s.merged {
		s.withEntities, s.entitiesOf = false, nil
	}
	for number, held := range s.held {
		if s.lists(held) {
			before := len(s.entities)
			s.entities = s.stream.view.Entities(held, s.entities)
			s.held[number].Entities = int32(len(s.entities) - before)
		}
	}
	s.entityTime = time.Since(began)
}

func (s *sample) takeObservers() {
	for seat, observer := range s.stream.view.Planner().Observers() {
		spot, known := observer.Spot()
		at, radii := pointOf(s.index, spot.Position), observer.Radii()
		if !known || !s.window.reaches(at, radii.Unload) {
			continue
		}
		public := observer.Owner.(*greenroom.Observer)
		s.observers = append(s.observers, observerMark{
			Seat: seat, Name: observer.Name, At: at, Floor: spot.Floor, Stalled: public.Stalled(), Scout: public == s.stream.scout,
			Active: bounded(radii.Active), Preload: bounded(radii.Preload), Unload: bounded(radii.Unload),
		})
		if len(s.observers) == maxMarks {
			return
		}
	}
}
