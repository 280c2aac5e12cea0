package stream

import (
	"cmp"
	"iter"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/room"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/world"
)

// Of yields a room's streams, oldest first.
func Of(in *room.Room) iter.Seq[*Stream] {
	return func(yield func(*Stream) bool) {
		for _, each := range in.Participants() {
			if stream, ok := each.(*Stream); ok && !yield(stream) {
				return
			}
		}
	}
}

// Inspected is what an inspector keeps in a stream.
type Inspected interface {
	// Number is what the inspector's routes call the stream.
	Number() int
}

// Kept is the place for the inspector's own state, which ends with the stream.
func (s *Stream) Kept() *Inspected { return &s.inspected }

// Warming reports that the stream only warms a level, for a warp or for a room to come.
func (s *Stream) Warming() bool { return s.warming != nil }

// Planner has the warps and the entries. Its Index is immutable, and may be kept and searched on any goroutine.
func (s *Stream) Planner() *planner.Planner { return s.planner }

// Observer returns the one in a seat of the planner's roster.
func (s *Stream) Observer(seat int) *Observer { return s.stalls.observers.At(seat) }

// Held is the little of a chunk that a map shows.
type Held struct {
	// Info, Map and Layout are immutable. Layout is nil until the chunk has loaded.
	Info     *world.ChunkInfo
	Map      *world.Map
	Layout   *planner.Layout
	Chunk    *Chunk
	State    ChunkState
	Entities int32
}

func (c *Chunk) held() Held {
	return Held{Info: c.info, Map: c.place.Map, Layout: c.loading.layout, Chunk: c, State: c.State(), Entities: int32(c.activation.live)}
}

// Held appends the chunks that the stream holds, unless they don't fit into's capacity.
func (s *Stream) Held(into []Held) (held []Held, fits bool) {
	if s.chunks.held.Len() > cap(into)-len(into) {
		return into, false
	}
	for chunk := range s.chunks.held.All() {
		into = append(into, chunk.held())
	}
	return into, true
}

// HeldFrom appends as many chunks as fit into's capacity, leaving out the first ones.
func (s *Stream) HeldFrom(start int, into []Held) []Held {
	all := &s.chunks.held
	for next := start; next < all.Len() && len(into) < cap(into); next++ {
		into = append(into, all.At(next).held())
	}
	return into
}

// HeldAt returns the chunk with a number in the planner's level. Its Info is nil if it is unloaded.
func (s *Stream) HeldAt(number int) Held {
	if chunk := s.chunks.numbered(number); chunk != nil {
		return chunk.held()
	}
	return Held{}
}

// Entities lists live entities with as little memory as the room can touch: most stand where their
// objects do, which any goroutine can look up.
type Entities struct {
	// Objects has nil for an entity that was spawned at run time.
	Objects []*world.Object
	// Moved are in the order of Objects.
	Moved []Move
}

// Move is where one of the listed objects' entities is, in the world's coordinates.
type Move struct {
	Index    int
	Position world.Vec
	// ID is empty unless the entity has a record.
	ID, Class string
}

// Entities appends the entities that a Held counts, in the tick in which that was returned.
func (s *Stream) Entities(of Held, into *Entities) {
	for entity := range of.Chunk.activation.entities.All() {
		if entity == nil {
			continue
		}
		if own := entity.body.details; own != nil && (own.kept != nil || own.start != nil) {
			moved := Move{Index: len(into.Objects), Position: entity.Position()}
			if own.kept != nil {
				moved.ID, moved.Class = own.kept.ID, own.kept.Class
			}
			into.Moved = append(into.Moved, moved)
		}
		if entity.recipe.is(spawned) {
			into.Objects = append(into.Objects, nil)
		} else {
			into.Objects = append(into.Objects, entity.recipe.object)
		}
	}
}

// Sight is one of an observer's views.
type Sight struct {
	// Seat is the observer's index in [Stream.Observers].
	Seat         int
	Enter, Leave float64
	// Seen counts the entities in it.
	Seen int
}

// Sights appends the views of the observer in a seat, as many as fit into's capacity.
func (s *Stream) Sights(seat int, into []Sight) []Sight {
	views := s.Observer(seat).views
	for _, view := range views[:min(len(views), cap(into)-len(into))] {
		into = append(into, Sight{seat, view.config.Enter, view.config.Leave, view.sight.Len()})
	}
	return into
}

// Description is why a chunk is wanted, where its time went, and what it holds.
type Description struct {
	// State is the name of its ChunkState.
	State   string
	Err     error
	Reasons []planner.Reason
	// Server is the other one that has the chunk's map, or empty.
	Server string

	// Timing is that of the chunk's file. The other durations run on while the chunk waits.
	Timing asset.Timing
	// Begun is set once a loader has taken the file up.
	Begun bool
	// Unrequested is the wait for a step that asks for the data, and Loading the wait for all of that.
	Unrequested, Loading time.Duration
	// Warming is the wait for the resolver's steps and the prefabs.
	Warming time.Duration
	// Claiming is the further wait for a store: for the claim on the map, and for the records.
	// Unhoused is set until that has ended.
	Claiming time.Duration
	Unhoused bool
	// Unsliced is the wait for the activation's first step, and Activating from then until ready.
	Unsliced, Activating time.Duration

	// Bytes is what its data counts toward the memory limit. Rooms share it.
	Bytes int64
	// Objects are the level's, and Entities the live ones.
	Objects, Entities int
	Prefabs           []Reserved
}

// Reserved is how many objects of one pool a chunk reserves.
type Reserved struct {
	Location string
	Count    int
}

// Describe describes the chunk with a number in the planner's level.
func (s *Stream) Describe(number int) Description {
	entry := s.planner.Entry(number)
	chunk := s.chunks.of(entry)
	view := Description{State: chunk.State().String(), Err: chunk.Err()}
	if entry != nil {
		view.Reasons = s.planner.Why(entry)
	}
	if chunk == nil {
		return view
	}
	now, at := s.clock(), &chunk.timeline
	between := func(start, end time.Duration) time.Duration {
		if start == 0 {
			return 0
		}
		return max(cmp.Or(end, now)-start, 0)
	}
	view.Unrequested = between(at.wanted, at.requested)
	view.Loading = between(at.requested, at.loaded)
	view.Warming = between(at.loaded, at.usable)
	view.Unhoused = chunk.housing.phase >= claiming && chunk.housing.phase < housed && at.claimed != 0 && at.housed == 0
	if at.usable != 0 && (view.Unhoused || at.housed != 0) {
		view.Claiming = between(max(at.claimed, at.usable), at.housed)
	}
	if server, known := chunk.Owner(); known {
		view.Server = server.Name
	}
	view.Unsliced = between(at.eligible, at.began)
	view.Activating = between(at.began, at.ready)
	view.Entities = chunk.activation.live
	for number, part := range chunk.loading.holds {
		// The chunk's own file follows its layout.
		if number == 1 {
			view.Timing, view.Begun = part.Timing(), part.State() != asset.Queued
		}
		if part.loaded != nil {
			view.Bytes += part.loaded.Size
		}
	}
	if layout := chunk.loading.layout; layout != nil {
		view.Objects = layout.Len()
	}
	for _, each := range chunk.needs.list {
		if each.count > 0 {
			view.Prefabs = append(view.Prefabs, Reserved{Location: each.prefab.key.location, Count: each.count})
		}
	}
	return view
}
