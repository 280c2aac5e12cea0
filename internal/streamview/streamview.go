// Package streamview lets the inspector see into streams without widening the API.
package streamview

import (
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/world"
)

// Streams returns the streams of a *greenroom.Room, oldest first. Package greenroom fills it in.
// Use it, and the streams, on the room's goroutine.
var Streams func(room any) []Stream

// Stream is what the public methods of a stream don't show.
type Stream interface {
	// Public returns the *greenroom.Stream.
	Public() any
	// Warming reports that the stream only warms a level, for a warp or for a room to come.
	Warming() bool
	// Planner has the observers, whose Owner is a *greenroom.Observer, the warps, and the entries,
	// whose Owner is nil or a *greenroom.Chunk. Its Index is immutable, and may be kept and searched
	// on any goroutine.
	Planner() *planner.Planner
	// Chunk describes the chunk with a number in the planner's level.
	Chunk(number int) Chunk
	// Held appends the chunks that the stream holds, unless they don't fit into's capacity.
	Held(into []Held) (held []Held, fits bool)
	// HeldAt returns the chunk with a number in the planner's level. Its Info is nil if it is unloaded.
	HeldAt(number int) Held
	// Entities appends the entities that a Held counts, in the tick in which that was returned.
	Entities(of Held, into *Entities)
	// Kept is a place for the inspector's own state, which ends with the stream.
	Kept() *any
}

// Held is the little of a chunk that a map shows.
type Held struct {
	// Info and Map are immutable.
	Info *world.ChunkInfo
	Map  *world.Map
	// Public is the *greenroom.Chunk, and State its greenroom.ChunkState.
	Public   any
	State    uint8
	Entities int32
}

// Entities lists live entities with as little memory as the room can touch: most stand where their
// objects do, which any goroutine can look up.
type Entities struct {
	Objects []*world.Object
	// Moved are in the order of Objects.
	Moved []Move
}

// Move is where one of the listed objects' entities is, in the world's coordinates.
type Move struct {
	Index    int
	Position world.Vec
}

// Chunk is why a chunk is wanted, where its time went, and what it holds.
type Chunk struct {
	// State is the name of its greenroom.ChunkState.
	State   string
	Err     error
	Reasons []planner.Reason

	// Timing is that of the chunk's file. The other durations run on while the chunk waits.
	Timing asset.Timing
	// Begun is set once a loader has taken the file up.
	Begun bool
	// Unrequested is the wait for a step that asks for the data, and Loading the wait for all of that.
	Unrequested, Loading time.Duration
	// Warming is the wait for the resolver's steps and the prefabs.
	Warming time.Duration
	// Unsliced is the wait for the activation's first step, and Activating from then until ready.
	Unsliced, Activating time.Duration

	// Bytes is what its data counts toward the memory limit. Rooms share it.
	Bytes int64
	// Objects are the level's, and Entities the live ones.
	Objects, Entities int
	Prefabs           []Prefab
}

// Prefab is how many objects of one pool a chunk reserves.
type Prefab struct {
	Location string
	Count    int
}
