package greenroom

import (
	"fmt"
	"iter"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/world"
)

// Entity is one spawn of one level object. Use it on the room's goroutine; no method blocks. It is
// never reused: once it has despawned it stays so, and its chunk spawns another the next time.
//
// Releasing or recalling its pooled object despawns it until then.
type Entity struct {
	// The inspector reads these two of every entity in view, so they share a cache line.
	object *world.Object
	record *entityRecord

	home *entityHome
	// chunk is nil once it has despawned.
	chunk  *Chunk
	prefab *prefab
	lease  stash.Lease
	value  any
	// next and previous are a ring of the live entities of one object id.
	next, previous *Entity

	index, slot int32
	// stage counts the stages that it has passed.
	stage            uint8
	joined, deferred bool
	// busy is set inside its callbacks. A despawn that is asked for then is noted as doomed.
	busy, doomed bool
}

// entityHome is the chunk that a level object was loaded from. It is immutable.
type entityHome struct {
	place  *world.Map
	chunk  string
	floor  int
	digest asset.Digest
	round  *streamRound
}

// Object returns the level object. It is shared and must not be changed.
func (e *Entity) Object() *world.Object { return e.object }

// Index tells apart the entities of one level object, counting from 0 in the resolver's order.
func (e *Entity) Index() int { return int(e.index) }

// Home returns the map that the designer put the object in, whose coordinates [Entity.Object] uses.
// It is shared and must not be changed.
func (e *Entity) Home() *world.Map { return e.home.place }

// Prefab returns the location of the entity's pool, or "" if it has no pooled object.
func (e *Entity) Prefab() string {
	if e.prefab == nil {
		return ""
	}
	return e.prefab.location
}

// Chunk returns the chunk that owns the entity now, or nil once it has despawned.
func (e *Entity) Chunk() *Chunk { return e.chunk }

// Live reports that the entity has not despawned, and is not about to. A nil entity is not live.
func (e *Entity) Live() bool { return e != nil && e.chunk != nil && !e.doomed }

// Place returns where the designer put the entity, or where it was last moved to, in its map.
func (e *Entity) Place() Place {
	if e.record != nil && e.record.moved != nil {
		return placeOfMove(e.record.moved)
	}
	return Place{Map: e.home.place.Name, Position: e.object.Transform.Position, Floor: e.home.floor}
}

// Position returns the same as [Entity.Place], in the world's coordinates.
func (e *Entity) Position() world.Vec {
	place, origin := e.Place(), e.home.place.Origin
	if e.chunk != nil {
		origin = e.chunk.place.Origin
	} else if index := e.home.round.stream.planner.Index; place.Map != e.home.place.Name {
		number, known := index.Names.Map(place.Map)
		if known {
			origin = index.Level.Maps[number].Origin
		}
	}
	return origin.Add(place.Position)
}

// Find is [Stream.Find] in the entity's stream, for resolving the references of its object.
func (e *Entity) Find(id world.ObjectID) *Entity { return e.home.round.stream.Find(id) }

// Find returns the first live entity of a level object, or nil.
func (s *Stream) Find(id world.ObjectID) *Entity {
	for found := range s.ring(id) {
		if found.Live() {
			return found
		}
	}
	return nil
}

// FindAll returns every live entity of a level object, oldest first.
func (s *Stream) FindAll(id world.ObjectID) []*Entity {
	return slices.DeleteFunc(slices.Collect(s.ring(id)), func(found *Entity) bool { return !found.Live() })
}

func (s *Stream) ring(id world.ObjectID) iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		first := s.live[id]
		for entity := first; entity != nil && yield(entity) && entity.next != first; {
			entity = entity.next
		}
	}
}

func (s *Stream) findLive(key entityKey) *Entity {
	for found := range s.ring(key.id) {
		if found.index == key.index {
			return found
		}
	}
	return nil
}

func (e *Entity) key() entityKey { return entityKey{e.object.ID, e.index} }

// Entities yields the chunk's live entities. The loop may remove and move them.
func (c *Chunk) Entities() iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		for slot := 0; c != nil && slot < len(c.entities); slot++ {
			if entity := c.entities[slot]; entity.Live() && entity.stage > 0 && !yield(entity) {
				return
			}
		}
	}
}

// ValueOf returns an entity's pooled object, or nil if it has despawned, has none, or has one of
// another type. It runs on the room's goroutine and does not block.
func ValueOf[T any](entity *Entity) *T {
	if entity == nil {
		return nil
	}
	value, _ := entity.value.(*T)
	return value
}

// LeaseOf returns the lease of an entity's pooled object, for its children or a delayed release. It
// is stale where [ValueOf] is nil. LeaseOf runs on the room's goroutine and does not block.
func LeaseOf[T any](entity *Entity) pool.Lease[T] {
	if ValueOf[T](entity) == nil {
		return pool.Lease[T]{}
	}
	return pool.Lease[T](entity.lease)
}

// enter makes a new entity live in a chunk.
func (e *Entity) enter(chunk *Chunk) {
	s := chunk.stream
	if first := s.live[e.object.ID]; first == nil {
		e.next, e.previous, s.live[e.object.ID] = e, e, e
	} else {
		e.next, e.previous = first, first.previous
		first.previous.next, first.previous = e, e
	}
	if e.record != nil {
		e.record.live = e
	}
	e.lease.Watch((*entityLoan)(e))
	chunk.seatEntity(e)
}

func (c *Chunk) seatEntity(entity *Entity) {
	entity.chunk = c
	c.live++
	// Filling a hole during a pass could put the entity among linked ones.
	if last := len(c.holes) - 1; last >= 0 && c.life == ChunkActive && !c.hasDeferred {
		entity.slot, c.holes = c.holes[last], c.holes[:last]
		c.entities[entity.slot] = entity
		return
	}
	entity.slot, c.entities = int32(len(c.entities)), append(c.entities, entity)
}

func (c *Chunk) unseatEntity(entity *Entity) {
	c.entities[entity.slot], entity.chunk = nil, nil
	if c.live--; c.life != ChunkDeactivating {
		c.holes = append(c.holes, entity.slot)
	}
}

// entityLoan hears that somebody else has ended the lease of an entity.
type entityLoan Entity

// LoanEnded runs before the object is reset, so that the entity's stages can still be undone.
func (l *entityLoan) LoanEnded() {
	entity := (*Entity)(l)
	entity.despawn()
	entity.value = nil
}

// advance runs the entity's next stage.
func (e *Entity) advance() {
	s := e.home.round.stream
	stage := &s.stages[e.stage]
	if err := e.call(stage.Activate, nil); err != nil {
		s.report(e.failure(stage, err))
		e.doomed = true
	} else if e.stage++; e.stage == 1 {
		s.totals.Spawned++
	}
	if e.doomed {
		e.despawn()
	}
}

// retreat undoes the entity's last stage.
func (e *Entity) retreat() {
	e.undoStage()
	if e.doomed {
		e.despawn()
	}
}

func (e *Entity) undoStage() {
	s := e.home.round.stream
	if e.stage--; e.stage == 0 {
		s.totals.Despawned++
	}
	stage := &s.stages[e.stage]
	if err := e.call(nil, stage.Deactivate); err != nil {
		s.report(e.failure(stage, err))
	}
}

func (e *Entity) call(activate func(*Entity) error, deactivate func(*Entity)) (err error) {
	e.busy = true
	defer func() {
		if e.busy = false; err == nil {
			if value := recover(); value != nil {
				err = fault.Recovered(value)
			}
		}
	}()
	if activate != nil {
		return activate(e)
	}
	if deactivate != nil {
		deactivate(e)
	}
	return nil
}

func (e *Entity) failure(stage *Stage, err error) error {
	return e.chunk.failure(fmt.Errorf("%s of %v: %w", stage.Name, e.object.ID, err))
}

// despawn undoes every stage and gives the object back. Inside one of the entity's own callbacks,
// it waits for that to return.
func (e *Entity) despawn() {
	if e.doomed = true; e.busy || e.chunk == nil {
		return
	}
	if room := e.chunk.stream.room; !room.Ticking() {
		room.AsInTick(e.despawn)
		return
	}
	for e.stage > 0 {
		e.undoStage()
	}
	chunk, s := e.chunk, e.chunk.stream
	chunk.unseatEntity(e)
	if e.next == e {
		delete(s.live, e.object.ID)
	} else if e.previous.next, e.next.previous = e.next, e.previous; s.live[e.object.ID] == e {
		s.live[e.object.ID] = e.next
	}
	e.next, e.previous, e.value = nil, nil, nil
	if e.lease.Valid() {
		e.lease.Watch(nil)
		if err := e.lease.Release(); err != nil {
			s.report(chunk.failure(err))
		}
	}
	if record := e.record; record != nil {
		record.live = nil
		s.rehouse(record)
		// One that went home while it was despawning is nobody's guest, and home may be past it.
		if moved := record.moved; moved != nil && !record.removed && moved.Chunk == record.homeName && moved.Chunk != chunk.info.Name {
			s.expect(moved.Chunk, record)
		}
	}
}
