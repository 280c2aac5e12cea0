package stream

import (
	"cmp"
	"iter"
	"slices"

	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// entities makes, seats and finds a stream's live entities.
type entities struct {
	stream *Stream
	// group has every entity's lease, so that each is heard of when it ends.
	group     *stash.Group
	directory directory
	// away has rings of the live entities that have no seat in their home's plan, by the hash of their
	// object's id. With the ids as keys, the map would take too long to grow.
	away map[uint32]*Entity
	// serial counts the spawns.
	serial uint64
}

func (es *entities) init(s *Stream) {
	*es = entities{stream: s, directory: newDirectory(), away: map[uint32]*Entity{}}
}

func (es *entities) leases() *stash.Group {
	if es.group == nil {
		es.group = es.stream.room.NewGroup()
	}
	return es.group
}

// entityMemory is what a loaded chunk keeps from one activation to the next.
type entityMemory struct {
	entities []Entity
	bodies   []body
	// spare are the bodies of despawned entities, linked by held.
	spare *body
}

// Up to 512 bytes, an allocation has no header and wastes little.
const entitiesAtOnce, bodiesAtOnce = 21, 12

// carve takes a value from a batch, which it renews with up to count.
func carve[T any](batch *[]T, count int) *T {
	if len(*batch) == 0 {
		*batch = make([]T, max(count, 1))
	}
	value := &(*batch)[0]
	*batch = (*batch)[1:]
	return value
}

func (m *entityMemory) newBody(expected int) *body {
	b := m.spare
	if b == nil {
		return carve(&m.bodies, min(expected, bodiesAtOnce))
	}
	m.spare, b.held = b.held.(*body), nil
	return b
}

// newDetailedBody is for an entity that has a record. A move reads both parts, so they lie side by side.
func newDetailedBody() *body {
	both := &struct {
		body    body
		details details
	}{}
	both.body.details = &both.details
	return &both.body
}

// create makes an entity live in a chunk.
func (es *entities) create(chunk *Chunk, made *recipe, index int32, lease stash.Lease, recorded bool) *Entity {
	a := &chunk.activation
	expected := chunk.plan.entities - a.entities.Len()
	entity := carve(&a.memory.entities, min(expected+chunk.housing.waiting.Len(), entitiesAtOnce))
	var b *body
	if recorded {
		b = newDetailedBody()
	} else {
		b = a.memory.newBody(expected)
	}
	es.serial++
	entity.recipe, entity.body, entity.number = made, b, es.serial<<indexBits|uint64(index)
	if recorded {
		b.details.point = pointOf(entity)
	}
	if slot := lease.Watch(entity); slot != nil {
		b.held = slot
	}
	chunk.admit(entity)
	return entity
}

// destroy takes an entity out of everything that lists live ones.
func (es *entities) destroy(entity *Entity) {
	b := entity.body
	chunk := b.chunk
	es.unseat(entity)
	chunk.dismiss(entity)
	if b.details == nil {
		memory := &chunk.activation.memory
		*b = body{held: memory.spare}
		memory.spare, entity.body = b, nil
		return
	}
	b.held = nil
	es.stream.nearby.space.Remove(&b.details.point)
	if listening := b.details.listener; listening != nil {
		listening.prefab.reload.listeners.Remove(listening)
	}
}

func (c *Chunk) admit(entity *Entity) {
	a, b := &c.activation, entity.body
	b.chunk = c
	a.live++
	// Filling a hole during a pass could put the entity among linked ones.
	if a.holes.Len() > 0 && c.life == ChunkActive && !a.hasDeferred {
		b.slot = a.holes.Pop()
		a.entities.Set(int(b.slot), entity)
		return
	}
	b.slot = int32(a.entities.Len())
	a.entities.Push(entity)
}

func (c *Chunk) dismiss(entity *Entity) {
	a, b := &c.activation, entity.body
	a.entities.Set(int(b.slot), nil)
	b.chunk = nil
	a.live--
	if c.life != ChunkDeactivating {
		a.holes.Push(b.slot)
	}
}

func (e *Entity) isAway() bool { return e.body.details != nil && e.body.details.next != nil }

func (es *entities) addAway(entity *Entity) {
	if entity.recipe.is(spawned) {
		return
	}
	key, own := es.directory.hash(entity.recipe.object.ID), entity.details()
	first := es.away[key]
	if first == nil {
		own.next, own.previous = entity, entity
		es.away[key] = entity
		return
	}
	own.next, own.previous = first, first.details().previous
	own.previous.details().next = entity
	first.details().previous = entity
}

// unseat makes an entity that is still in its chunk one that no level object leads to.
func (es *entities) unseat(entity *Entity) {
	switch {
	case entity.recipe.is(spawned):
	case !entity.isAway():
		entity.body.chunk.plan.seats.Set(entity.recipe.seatOf(entity.index()), nil)
	default:
		key, own := es.directory.hash(entity.recipe.object.ID), entity.details()
		own.previous.details().next, own.next.details().previous = own.next, own.previous
		if own.next == entity {
			delete(es.away, key)
		} else if es.away[key] == entity {
			es.away[key] = own.next
		}
		own.next, own.previous = nil, nil
	}
}

// each visits the live entities of a level object, in no useful order.
func (es *entities) each(id world.ObjectID, visit func(*Entity)) {
	es.directory.each(es.stream, id, func(chunk *Chunk) {
		turn, found := chunk.loading.layout.Find(id)
		if !found {
			return
		}
		first, end := chunk.plan.of(turn)
		for number := first; number < end; number++ {
			made := chunk.plan.recipes.Ref(number)
			for index := made.first; index < made.first+made.count; index++ {
				if entity := chunk.plan.seated(made, index); entity.Live() {
					visit(entity)
				}
			}
		}
	})
	first := es.away[es.directory.hash(id)]
	for entity := first; entity != nil; {
		if entity.Live() && entity.recipe.object.ID == id {
			visit(entity)
		}
		entity = entity.details().next
		if entity == first {
			break
		}
	}
}

// Find returns the oldest live entity of a level object, or nil.
func (s *Stream) Find(id world.ObjectID) (oldest *Entity) {
	s.entities.each(id, func(entity *Entity) {
		if oldest == nil || entity.number < oldest.number {
			oldest = entity
		}
	})
	return oldest
}

// FindAll returns every live entity of a level object, oldest first.
func (s *Stream) FindAll(id world.ObjectID) (all []*Entity) {
	s.entities.each(id, func(entity *Entity) { all = append(all, entity) })
	slices.SortFunc(all, func(a, b *Entity) int { return cmp.Compare(a.number, b.number) })
	return all
}

// Entity returns the live entity with an id, or nil.
func (s *Stream) Entity(id string) *Entity {
	var found *Entity
	if kept := s.records.round.table.Get(id); kept != nil && kept.Local != nil {
		found = kept.Local.live
	}
	if mapID, object, index, designed := state.Parse(id); designed && found == nil {
		s.entities.directory.eachInMap(s, mapID, object, func(chunk *Chunk) {
			for _, turn := range chunk.loading.layout.WithEditor(object.Editor) {
				made := chunk.plan.making(int(turn), index)
				if made != nil && chunk.plan.seated(made, index).ID() == id {
					found = chunk.plan.seated(made, index)
				}
			}
		})
	}
	if !found.Live() {
		return nil
	}
	return found
}

// Entities yields the chunk's live entities. The loop may remove and move them.
func (c *Chunk) Entities() iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		for slot := 0; c != nil && slot < c.activation.entities.Len(); slot++ {
			if entity := c.activation.entities.At(slot); entity.Live() && entity.body.stage > 0 && !yield(entity) {
				return
			}
		}
	}
}

// homeOf returns the chunk that gathers records and has a record's object, with its recipe.
func (es *entities) homeOf(data *state.Data) (home *Chunk, made *recipe) {
	return es.homeWith(data, (*Chunk).accepting)
}

// homeWith is homeOf among the loaded chunks that pass a test.
func (es *entities) homeWith(data *state.Data, suits func(*Chunk) bool) (home *Chunk, made *recipe) {
	es.directory.eachInMap(es.stream, data.Home.Map, data.Object, func(chunk *Chunk) {
		// While a new content version comes in, the chunk that is about to go may have the object too.
		if found := chunk.recipeFor(data); found != nil && suits(chunk) && (home == nil || home.loading.stale) {
			home, made = chunk, found
		}
	})
	return home, made
}
