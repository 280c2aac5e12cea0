package stream

import (
	"cmp"
	"fmt"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// indexBits is enough for the most copies that one object can have.
const indexBits = 24

// Entity is one spawn. It is never reused, so it is all garbage once it has despawned, and is kept
// small: what only a live entity needs is in its body, which is used again.
type Entity struct {
	recipe *recipe
	// body is nil once an entity with no details has despawned.
	body *body
	// number has the index of the copy in its low bits, and above them the count of earlier spawns.
	number uint64
}

type body struct {
	// chunk is nil once the entity has despawned.
	chunk *Chunk
	// held is the *stash.Slot of its pooled object, or a value of the game's, or nil.
	held    any
	details *details
	slot    int32
	// stage counts the stages that it has passed.
	stage            uint8
	joined, deferred bool
	status           status
}

type status uint8

const (
	// An entity is busy inside its callbacks. A despawn that is asked for then leaves it doomed.
	busy status = 1 << iota
	doomed
)

// details are what most entities never need. They outlast the entity's life.
type details struct {
	// steady is the entity's record while a move within its chunk changes nothing but the position. With
	// the start of the point, it is all that such a move reads here.
	steady *record
	point  point
	kept   *resident
	// start is where the entity began, if that is not where its object is.
	start *world.Vec
	// next and previous are a ring of entities that have no seat.
	next, previous *Entity
	listener       *listener
}

func (e *Entity) stream() *Stream { return e.recipe.stream }
func (e *Entity) index() int32    { return int32(e.number & (1<<indexBits - 1)) }
func (e *Entity) serial() uint64  { return e.number >> indexBits }

// details returns those of a live entity, which it makes if need be.
func (e *Entity) details() *details {
	if e.body.details == nil {
		e.body.details = &details{point: pointOf(e)}
	}
	return e.body.details
}

func pointOf(entity *Entity) point { return point{Value: entity, Order: entity.number} }

// kept returns the record that the entity was last known to have, or nil.
func (e *Entity) kept() *resident {
	if e.body == nil || e.body.details == nil {
		return nil
	}
	return e.body.details.kept
}

// Object returns the level object, or one that describes a spawned entity.
func (e *Entity) Object() *world.Object {
	if e.recipe.object == nil {
		e.makeObject()
	}
	return e.recipe.object
}

func (e *Entity) makeObject() {
	made, data := e.recipe, e.kept().Data
	made.object = &world.Object{
		Class: data.Class, Group: state.GroupName(data.Group), Floor: made.floor,
		Transform: world.Transform{Position: data.Home.Position, Rotation: world.Quat{W: 1}, Scale: world.Vec{X: 1, Y: 1, Z: 1}},
	}
	if state.IsName(data.ID) {
		made.object.Name = data.ID
	}
}

// Class returns the class of the entity's object.
func (e *Entity) Class() string { return e.recipe.class.name }

// Index tells apart the entities of one level object.
func (e *Entity) Index() int { return int(e.index()) }

// Home returns the map that the entity began in.
func (e *Entity) Home() *world.Map { return e.recipe.place.Map }

// Prefab returns the location of the entity's prefab, or "".
func (e *Entity) Prefab() string { return e.recipe.key.location }

// ID returns the entity's stable id, or "" for a nil entity.
func (e *Entity) ID() string {
	if e == nil {
		return ""
	}
	if kept := cmp.Or(e.kept(), e.resident()); kept != nil {
		return kept.ID
	}
	r := &e.stream().records
	return cmp.Or(r.roundOf(e), r.round).table.IDFor(e.recipe.subject(e.index()))
}

// Chunk returns the chunk that owns the entity now, or nil once it has despawned.
func (e *Entity) Chunk() *Chunk {
	if e == nil || e.body == nil {
		return nil
	}
	return e.body.chunk
}

// Live reports that the entity has not despawned, and is not about to.
func (e *Entity) Live() bool { return e.Chunk() != nil && e.body.status&doomed == 0 }

// Value returns the entity's pooled object, or the game's value, or nil.
func (e *Entity) Value() any {
	if e == nil || e.body == nil {
		return nil
	}
	if slot, pooled := e.body.held.(*stash.Slot); pooled {
		return slot.Value()
	}
	return e.body.held
}

// SetValue gives an entity that has no pooled object a value of the game's.
func (e *Entity) SetValue(value any) { e.body.held = value }

// Lease returns that of the entity's pooled object, if it has one. It must have its body.
func (e *Entity) Lease() (lease stash.Lease) {
	if slot, pooled := e.body.held.(*stash.Slot); pooled {
		return slot.Lease()
	}
	return lease
}

// Stream returns the entity's stream.
func (e *Entity) Stream() *Stream { return e.stream() }

// whereabouts returns the entity's map, its position in that, and its floor in the level.
func (e *Entity) whereabouts() (place *state.Map, position world.Vec, floor int) {
	from := e.recipe.template
	kept := e.kept()
	switch {
	case kept != nil && kept.Flags.Has(state.Moved):
		chunk, atlas := e.Chunk(), from.stream.level.atlas
		if chunk != nil && chunk.place.ID == kept.Storey.Map {
			return chunk.place, kept.Position, chunk.place.Floor + int(kept.Storey.Floor)
		}
		// Its home may be of an older version, in which the map had another name or origin.
		place = from.place
		if number, known := atlas.Number(kept.Storey.Map); known {
			place = atlas.Map(number)
		} else if chunk != nil && kept.Anchor != nil {
			// It follows its group from a map that this version of the level lacks.
			return chunk.place, kept.Anchor.Position, chunk.info.Floor
		}
		return place, kept.Position, place.Floor + int(kept.Storey.Floor)
	case e.body != nil && e.body.details != nil && e.body.details.start != nil:
		return from.place, *e.body.details.start, from.floor
	}
	return from.place, e.Object().Transform.Position, from.floor
}

// Place returns where the entity is, in its map.
func (e *Entity) Place() planner.Place {
	place, position, floor := e.whereabouts()
	return planner.Place{Map: place.Name, Position: position, Floor: floor}
}

// Position returns the same in the world's coordinates.
func (e *Entity) Position() world.Vec {
	place, position, _ := e.whereabouts()
	return place.Origin.Add(position)
}

// settle ties a new entity to its record, if it has one, and to whatever else follows it. It returns
// the entity, or nil if the game's code has ended it already.
func (e *Entity) settle(kept *resident, source *prefab) *Entity {
	s, from := e.stream(), e.recipe.template
	if kept != nil {
		e.details().kept = kept
		kept.live = e
		kept.wait(nil)
	}
	if from.class.Reloaded != nil && source != nil {
		e.details().listener = source.listen(e)
	}
	if s.config.Start != nil && !e.recipe.is(spawned) {
		e.chooseStart()
	}
	if e.Chunk() == nil {
		return nil
	}
	return e
}

func (e *Entity) chooseStart() {
	s, object := e.stream(), e.recipe.object
	start := object.Transform.Position
	s.notices.guard("Start", func() { start = s.config.Start(object, e.Index()) })
	if err := s.level.checkPosition(start); err != nil {
		s.notices.report(fmt.Errorf("the Start of %v: %w", object.ID, err))
	} else if start != object.Transform.Position && e.Chunk() != nil {
		e.details().start = &start
	}
}

// LoanEnded hears that somebody else has ended the lease. It runs before the object is reset, so that
// the entity's stages can still be undone.
func (e *Entity) LoanEnded() {
	// The entity outlives this call if it is inside a callback, or if one ends the goroutine.
	defer func() {
		if e.body != nil {
			e.body.held = nil
		}
	}()
	e.despawn()
}

// advance runs the entity's next stage.
func (e *Entity) advance() {
	s, b := e.body.chunk.stream, e.body
	activate := e.recipe.class.Spawn
	if b.stage > 0 {
		activate = s.classes.stages[b.stage].Activate
	}
	if activate == nil || e.call(activate, nil) {
		b.stage++
		if b.stage == 1 {
			s.totals.Spawned++
			s.nearby.spawned(e)
		}
	} else {
		b.status |= doomed
	}
	if b.status&doomed != 0 {
		e.despawn()
	}
}

// retreat undoes the entity's last stage.
func (e *Entity) retreat() {
	e.undoStage()
	if e.body.status&doomed != 0 {
		e.despawn()
	}
}

func (e *Entity) undoStage() {
	s, b := e.body.chunk.stream, e.body
	b.stage--
	deactivate := s.classes.stages[b.stage].Deactivate
	if b.stage == 0 {
		s.totals.Despawned++
		deactivate = e.recipe.class.Despawn
	}
	if deactivate != nil {
		e.call(nil, deactivate)
	}
}

func (e *Entity) tellReloaded() {
	if !e.Live() || e.body.stage == 0 {
		return
	}
	e.body.status |= busy
	e.stream().notices.guard("Reloaded", func() {
		defer func() { e.body.status &^= busy }()
		e.recipe.class.Reloaded(e)
	})
	if e.body.status&doomed != 0 {
		e.despawn()
	}
}

// call runs one of a stage's two callbacks, and reports its error or its panic.
func (e *Entity) call(activate func(*Entity) error, deactivate func(*Entity)) (succeeded bool) {
	b, meter := e.body, e.stream().meter
	b.status |= busy
	meter.EnterGame()
	defer func() {
		if b.status&busy != 0 {
			meter.LeaveGame()
			e.stageBroke(recover())
		}
	}()
	var err error
	if activate != nil {
		err = activate(e)
	} else {
		deactivate(e)
	}
	meter.LeaveGame()
	b.status &^= busy
	if err != nil {
		e.stageFailed(err)
	}
	return err == nil
}

// stageBroke follows a panic, or with no value a runtime.Goexit. The caller does not go on after that,
// so a later step ends the entity.
func (e *Entity) stageBroke(value any) {
	e.body.status &^= busy
	e.stageFailed(fault.Recovered(value))
	if value == nil {
		e.body.status |= doomed
		e.stream().notices.add(e.despawn)
	}
}

func (e *Entity) stageFailed(err error) {
	s := e.stream()
	s.notices.report(e.body.chunk.failure(fmt.Errorf("%s of %v: %w", s.classes.stages[e.body.stage].Name, e.name(), err)))
}

// name is what errors call the entity.
func (e *Entity) name() string {
	if e.recipe.is(spawned) {
		return e.kept().ID
	}
	return e.recipe.object.ID.String()
}

// despawn undoes every stage and gives the object back. Inside one of the entity's own callbacks,
// it waits for that to return.
func (e *Entity) despawn() {
	b := e.body
	if b == nil || b.chunk == nil {
		return
	}
	b.status |= doomed
	if b.status&busy != 0 {
		return
	}
	s := b.chunk.stream
	if !s.room.Ticking() {
		s.room.AsInTick(e.despawn)
		return
	}
	for b.stage > 0 {
		e.undoStage()
	}
	chunk, lease, kept := b.chunk, e.Lease(), e.kept()
	s.entities.destroy(e)
	if kept != nil {
		// This is deferred because Reset may end the goroutine.
		defer func() {
			if kept.live == e {
				s.records.despawned(kept, chunk)
			}
		}()
	}
	if lease.Valid() {
		lease.Watch(nil)
		if err := lease.Release(); err != nil {
			s.notices.report(chunk.failure(err))
		}
	}
}

// despawnWithGroup ends the members of a group that has moved in one step, so that no tick sees a part of it.
func (e *Entity) despawnWithGroup() {
	kept, chunk := e.kept(), e.body.chunk
	e.despawn()
	if kept == nil || kept.Group == "" || !kept.Flags.Has(state.Moved) {
		return
	}
	members := kept.round.members(kept.Group)
	for _, member := range members[:min(len(members), maxCluster)] {
		if member.Local != nil && member.Local.live.Chunk() == chunk {
			member.Local.live.despawn()
		}
	}
}
