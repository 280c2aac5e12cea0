package greenroom

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/world"
)

// ErrUnknownName is a chunk, a map or an event that the level doesn't have.
var ErrUnknownName = errors.New("not in the level")

// StreamConfig says what a [Stream] loads and what it makes of it. Every callback is optional, runs
// on the room's goroutine, and may call the stream. A panic in one is reported and costs at most
// the entity that it was called for.
type StreamConfig struct {
	// Radii are those of every observer that has none of its own.
	Radii Radii
	// Priority ranks the stream's steps among the room's jobs, and its loads and pools among the
	// pipeline's. Higher goes first, and a stream before a job of the same. The default is 0.
	Priority int

	// Prefabs gives the location of the pool for each class of level object. An empty location
	// makes an entity with no pooled object.
	Prefabs map[string]string
	// Resolve decides for the objects whose class has no prefab. By default they spawn nothing.
	Resolve Resolver

	// Spawn is the first stage of every entity whose class has no [Binding]. After an error the
	// entity goes back to its pool without Despawn.
	Spawn func(entity *Entity) error
	// Despawn undoes Spawn, before the entity's object is reset.
	Despawn func(entity *Entity)
	// Stages follow Spawn. All of a chunk's entities pass one stage before any begins the next,
	// and they are undone in reverse.
	Stages []Stage

	// OnChunkActivate is called before a chunk's first entity spawns.
	OnChunkActivate func(chunk *Chunk)
	// OnChunkReady is called when all of a chunk but its deferred work is done.
	OnChunkReady func(chunk *Chunk)
	// OnChunkDeactivate is called once for each OnChunkActivate, after the last entity has despawned.
	OnChunkDeactivate func(chunk *Chunk)
	// OnReady is called each time that [Stream.Ready] becomes true.
	OnReady func()

	// OnStall is told when an observer has reached a chunk that is not ready.
	OnStall func(stall Stall)
	// LoadOnStall puts the room into loading mode during a stall, until everything within the
	// observer's active radius is ready. By default the room keeps its budget, and the game holds
	// that one player.
	LoadOnStall bool

	// OnOrphan is told of state whose object or chunk the level no longer has.
	OnOrphan func(orphan Orphan)
	// OnError is told of every failure, which is also logged. In a lockstep room, failures that
	// depend on timing are only logged and kept in [Chunk.Err] and [Stream.Err].
	OnError func(err error)

	// ActivationDelay is how many ticks pass between wanting a chunk active and activating it. It
	// needs a lockstep room, where it hides the time that loading takes. The default is none.
	ActivationDelay int
}

// Resolver says what a level object spawns, by calling spawn for each prefab. It must depend on the
// object alone: it runs whenever a chunk happens to load.
type Resolver func(object *world.Object, spawn func(prefab string, count int))

// Stage is one part of an entity's activation, such as physics or replication.
type Stage struct {
	// Name appears in errors and in the names of steps.
	Name string
	// Activate may fail, which undoes the entity's earlier stages.
	Activate func(entity *Entity) error
	// Deactivate is called once for each Activate that succeeded.
	Deactivate func(entity *Entity)
	// Deferred stages run in spare budget, after the chunk is ready. They must come last.
	Deferred bool
}

// Radii say how much of the level an observer wants. Each is a distance to a chunk's bounds, in the
// level's units.
type Radii struct {
	// Active is where chunks are spawned. The default is half the width of a typical chunk.
	Active float64
	// Preload is where they are loaded and their pools warmed. The default is 1.5 times Active.
	Preload float64
	// Unload is where they are let go again. The default is Preload plus half of Active.
	Unload float64
	// Grace is how long, in room time, a chunk stays after that. The default is not at all.
	Grace time.Duration
	// LookAhead is how much further chunks are preloaded in the direction of travel. The default is
	// half of Active, as far as that fits inside Unload. A negative value means none.
	LookAhead float64
	// Stall is how near a chunk that is not ready must be for a stall. The default is inside it.
	Stall float64
	// FloorsAbove and FloorsBelow are how many other floors the radii reach. The default is none.
	FloorsAbove, FloorsBelow int
}

// Place is a point in a level.
type Place struct {
	// Map, if set, confines the place to one map: Position is in that map's coordinates, Floor is
	// the nearest that it has, and maps that overlap it are ignored. By default the place is in the
	// world's coordinates.
	Map      string
	Position world.Vec
	Floor    int
}

// Within returns the area around the place. It is safe on any goroutine and does not block.
func (p Place) Within(radius float64) Area {
	return Area{Map: p.Map, Position: p.Position, Floor: p.Floor, Radius: radius}
}

// Area is the chunks within Radius of a place, on its floor. With a Map and no Radius it is the
// whole map.
type Area struct {
	// Map, Position and Floor are as in a [Place].
	Map      string
	Position world.Vec
	Floor    int
	Radius   float64
}

func (a Area) inner() planner.Area {
	return planner.Area{Place: planner.Place{Map: a.Map, Position: a.Position, Floor: a.Floor}, Radius: a.Radius}
}

func (a Area) check() error {
	if !finite(a.Position) || !(a.Radius >= 0) {
		return fmt.Errorf("the area's Position %v must be finite, and its Radius %v not negative", a.Position, a.Radius)
	}
	return nil
}

func finite(position world.Vec) bool { return !math.IsNaN(0*position.X + 0*position.Y + 0*position.Z) }

// maxStages lets an entity count its stages in a byte.
const maxStages = 254

func (c *StreamConfig) check(lockstep bool) error {
	switch {
	case c.ActivationDelay < 0:
		return fmt.Errorf("the ActivationDelay %d is negative", c.ActivationDelay)
	case c.ActivationDelay > 0 && !lockstep:
		return errors.New("an ActivationDelay needs a lockstep room")
	case len(c.Stages) > maxStages:
		return fmt.Errorf("there are more than %d Stages", maxStages)
	case c.Priority != int(int32(c.Priority)):
		return fmt.Errorf("the Priority %d does not fit 32 bits", c.Priority)
	}
	for number := 1; number < len(c.Stages); number++ {
		if c.Stages[number-1].Deferred && !c.Stages[number].Deferred {
			return fmt.Errorf("of the Stages, %q follows a deferred one and is not deferred", c.Stages[number].Name)
		}
	}
	return planner.Radii(c.Radii).Check()
}
