package greenroom

import (
	"time"

	"github.com/greenroom/greenroom/internal/stream"
	"github.com/greenroom/greenroom/internal/stream/collision"
	"github.com/greenroom/greenroom/internal/stream/entities"
	"github.com/greenroom/greenroom/internal/stream/held"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/orphans"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/stalls"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// Causes of a stream's errors, for [errors.Is].
var (
	// ErrUnknownName is a chunk, a map, a layer, an event, a class or an entity that doesn't exist.
	ErrUnknownName = notices.ErrUnknownName
	// ErrNotReady is a call that needs something the stream doesn't have at present: its level, a chunk, a
	// player's entity, or its lease on the store.
	ErrNotReady = notices.ErrNotReady
	// ErrNotLive is a call on an entity that has despawned, on a [Record] after its callback, or on a [Player]
	// whose visit is over.
	ErrNotLive = notices.ErrNotLive
	// ErrChunkFull is a spawn past [StreamConfig.MaxSpawned].
	ErrChunkFull = notices.ErrChunkFull
	// ErrOutside is a place that is in no chunk. An entity that the game has made can't go there.
	ErrOutside = notices.ErrOutside
	// ErrExists is a spawn or a login under a name that is taken, or a Summon of an entity that is in the world
	// already.
	ErrExists = notices.ErrExists
	// ErrStored is an Export, a Restore or a Reset of a stream that has a store.
	ErrStored = notices.ErrStored
	// ErrLeaseLost says that the server has stopped simulating its maps, because it could not renew its lease. If
	// another server has taken one of the maps, or a failover has lost commits, the error is a [store.ErrFenced]
	// too.
	ErrLeaseLost = notices.ErrLeaseLost
)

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
	// Start says where each of the copies that Resolve makes of an object begins, in its map's coordinates, as for
	// a spawn area. That is no move, so it leaves no record. It is asked at each spawn, and must depend on its
	// arguments alone. The default is the object's position.
	Start func(object *world.Object, index int) world.Vec
	// StartIn takes the place of Start, and also sees the object's own chunk, so that it can choose free ground. It
	// must depend on that chunk's content and derived values alone, and not on what else is loaded.
	StartIn func(chunk *Chunk, object *world.Object, index int) world.Vec
	// Classify gives the class by which an object is bound and gets its prefab, where the editor's own doesn't tell
	// objects apart. An empty answer means the object's own. Like Resolve, it must depend on the object alone.
	Classify func(object *world.Object) string
	// Transient chooses objects whose entities leave no record: they move freely, stay with their chunk
	// wherever they go, and start afresh with it. Like Resolve, it must depend on the object alone.
	Transient func(object *world.Object) bool
	// MaxSpawned limits the entities that the game has made in one chunk. At the limit, [Stream.Spawn] and
	// [Stream.Summon] refuse more. An entity that walks in is never refused. The default is 10,000.
	MaxSpawned int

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

	// Solids loads each chunk's solids and zones with it, for [Stream.Cast] and the other questions. By default no
	// vertex is read.
	Solids bool
	// OnEnter is told when an entity has come into a [Zone] or through it, in a later step of the same tick or the next.
	// It hears of the entities that the game has spawned or moved, and turns Solids on.
	OnEnter func(entity *Entity, zone Zone)
	// OnLeave is called once for each OnEnter: when the entity has left or despawned, or the zone's entity has been removed.
	OnLeave func(entity *Entity, zone Zone)

	// OnStall is told when an observer has reached a chunk that is not ready.
	OnStall func(stall Stall)
	// LoadOnStall puts the room into loading mode during a stall, until everything within the
	// observer's active radius is ready. By default the room keeps its budget, and the game holds
	// that one player.
	LoadOnStall bool

	// OnOrphan is told of state whose object or chunk the level no longer has.
	OnOrphan func(orphan Orphan)
	// Renamed gives the new location of each map file that has been renamed, by its old one. The map
	// keeps its state, under the name that it first had, for as long as the entry stays.
	Renamed map[string]string
	// OnError is told of every failure, which is also logged. In a lockstep room, failures that
	// depend on timing are only logged and kept in [Chunk.Err] and [Stream.Err]. What neither OnError
	// nor [Config.Logger] would hear goes to slog's default logger.
	OnError func(err error)

	// ActivationDelay is how many ticks pass between wanting a chunk active and activating it. It
	// needs a lockstep room, where it hides the time that loading takes. The default is none.
	ActivationDelay int

	// Store keeps the world: records load with their chunk, and every change is committed in the
	// background. Close it after the pipeline. By default the state lives in the room.
	Store store.Store
	// World tells apart the worlds of one store. The default is "default".
	World string
	// Instance makes the stream a private copy of its level, and names that copy in up to 64 bytes. The copy is in
	// the same World, but shares none of the level's state. Only one stream can have an instance open at a time.
	// It needs a Store, which may be one from store/memory, and a room that is not in lockstep.
	Instance string
	// Lasting instances keep their state until [Stream.EndInstance]. By default an instance starts afresh each
	// time that it is opened, and keeps only its visitors. If nobody reopens it, it is ended and they are sent
	// back.
	Lasting bool
	// SaveInterval is how long a change may wait for its commit to begin. The default is a second.
	SaveInterval time.Duration
	// MaxUnsaved is the backlog of records at which Spawn fails with [ErrOverloaded] and no more chunks
	// activate, until the store has caught up. The default is a million.
	MaxUnsaved int
	// MaxUnsavedBytes is the same limit on the backlog's size. The default is 256 MiB.
	MaxUnsavedBytes int

	// Server is what other servers are told of this one when it has a map. Its Name defaults to the host's name
	// and the process's id.
	Server store.Server
	// Lease is how long a server's maps stay its own after it last reached the store. It stops
	// simulating them after four fifths of that. The default is 10 seconds.
	Lease time.Duration
	// MayClaim limits the maps that this server simulates. It is asked each time that one becomes
	// wanted, and must not call the stream. It needs a Store, and a room that is not in lockstep. By default
	// the server claims any map that is free.
	MayClaim func(place *world.Map) bool
	// OnElsewhere is told when a chunk becomes [ChunkElsewhere], and when its owner changes. Without it, a wanted
	// map that another server has is an error for OnError.
	OnElsewhere func(chunk *Chunk)
}

func (c *StreamConfig) inner() stream.Config {
	config := stream.Config{
		Radii: planner.Radii(c.Radii), Priority: c.Priority, Prefabs: c.Prefabs, Resolve: c.Resolve, Classify: c.Classify, Transient: c.Transient,
		Spawn: mayFail(c.Spawn), Despawn: onEntity(c.Despawn),
		OnChunkActivate: onChunk(c.OnChunkActivate), OnChunkReady: onChunk(c.OnChunkReady), OnChunkDeactivate: onChunk(c.OnChunkDeactivate),
		OnElsewhere: onChunk(c.OnElsewhere), OnReady: c.OnReady, LoadOnStall: c.LoadOnStall, OnError: c.OnError,
		ActivationDelay: c.ActivationDelay, MaxSpawned: c.MaxSpawned, Renamed: c.Renamed,
		Store: c.Store, World: c.World, SaveInterval: c.SaveInterval, MaxUnsaved: c.MaxUnsaved, MaxUnsavedBytes: c.MaxUnsavedBytes,
		Server: c.Server, Lease: c.Lease, MayClaim: c.MayClaim, Instance: c.Instance, Lasting: c.Lasting,
		Solids: c.Solids, OnEnter: onZone(c.OnEnter), OnLeave: onZone(c.OnLeave),
	}
	if start := c.StartIn; start != nil {
		config.Start = func(chunk *entities.Chunk, object *world.Object, index int) world.Vec {
			return start((*Chunk)(held.OfEntities(chunk)), object, index)
		}
	} else if start := c.Start; start != nil {
		config.Start = func(_ *entities.Chunk, object *world.Object, index int) world.Vec { return start(object, index) }
	}
	for _, stage := range c.Stages {
		config.Stages = append(config.Stages, entities.Stage{
			Name: stage.Name, Activate: mayFail(stage.Activate), Deactivate: onEntity(stage.Deactivate), Deferred: stage.Deferred,
		})
	}
	if tell := c.OnStall; tell != nil {
		config.OnStall = func(news stalls.News) {
			tell(Stall{Observer: (*Observer)(stream.ObserverOf(news.Observer)), Phase: StallPhase(news.Phase), Chunk: news.Chunk, Progress: news.Progress, Waited: news.Waited})
		}
	}
	if tell := c.OnOrphan; tell != nil {
		config.OnOrphan = func(orphan orphans.Orphan) {
			tell(Orphan{Object: orphan.Object, Index: orphan.Index, Chunk: orphan.Chunk, ID: EntityID(orphan.ID)})
		}
	}
	return config
}

func mayFail(callback func(*Entity) error) func(*entities.Entity) error {
	if callback == nil {
		return nil
	}
	return func(entity *entities.Entity) error { return callback((*Entity)(entity)) }
}

func onEntity(callback func(*Entity)) func(*entities.Entity) {
	if callback == nil {
		return nil
	}
	return func(entity *entities.Entity) { callback((*Entity)(entity)) }
}

func onChunk(callback func(*Chunk)) func(*stream.Chunk) {
	if callback == nil {
		return nil
	}
	return func(chunk *stream.Chunk) { callback((*Chunk)(chunk)) }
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

func onZone(callback func(*Entity, Zone)) func(*entities.Entity, collision.Zone) {
	if callback == nil {
		return nil
	}
	return func(entity *entities.Entity, zone collision.Zone) { callback((*Entity)(entity), Zone(zone)) }
}
