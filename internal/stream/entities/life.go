package entities

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// create makes an entity of the chunk's own plan live. It returns nil if the game's code has ended it already.
func (c *Chunk) create(made *chunks.Recipe, index int32, lease stash.Lease, m *Member) *Entity {
	entity, slot := c.memory.allocate(made, c.expected(), m != nil), made.SlotOf(index)
	c.enliven(entity, index, lease)
	if c.slots.Len() == 0 {
		c.slots.Reserve(c.content.Plan.Entities)
	}
	for c.slots.Len() <= slot {
		c.slots.Push(nil)
	}
	c.slots.Set(slot, entity)
	return entity.start(m, made.Prefab)
}

// createGuest is create for an entity that the chunk's plan does not have.
func (c *Chunk) createGuest(made *chunks.Recipe, lease stash.Lease, m *Member) *Entity {
	entity := c.memory.allocate(made, 1, true)
	c.enliven(entity, m.Data.Index, lease)
	c.world.addAway(entity)
	return entity.start(m, m.Reserved())
}

// expected is about how many entities the chunk has yet to make.
func (c *Chunk) expected() int { return c.content.Plan.Entities - c.entities.Len() }

// enliven gives a new entity its body, its object and its chunk.
func (c *Chunk) enliven(entity *Entity, index int32, lease stash.Lease) {
	c.world.serial++
	entity.body = c.memory.takeBody(c.expected())
	entity.body.number = c.world.serial<<indexBits | uint64(index)
	if slot := lease.Watch(entity); slot != nil {
		entity.body.held = slot
	}
	c.admit(entity)
}

// start ties a new entity to its record, if it has one, and to whatever else follows it.
func (e *Entity) start(m *Member, prefab *chunks.Prefab) *Entity {
	chunk := e.body.chunk
	w := chunk.world
	if m != nil {
		chunk.Woken(m, (*tied)(e))
	}
	if prefab != nil && e.hooks().Reloaded != nil {
		w.noteAsset(prefab)
		e.rare().listener = w.reloads.Listen(prefab, e)
	}
	if w.config.Start != nil && !e.recipe.Spawned() && (m == nil || !m.Flags.Has(state.Moved)) {
		e.chooseStart()
	}
	if e.Chunk() == nil {
		return nil
	}
	return e
}

func (e *Entity) chooseStart() {
	w, object := e.World(), e.recipe.Object
	start := object.Transform.Position
	w.Depth++
	defer func() { w.Depth-- }()
	w.notices.Guard("Start", func() { start = w.config.Start(e.Chunk(), object, e.Index()) })
	if err := w.CheckPosition(start); err != nil {
		w.notices.Report(fmt.Errorf("the Start of %v: %w", object.ID, err))
	} else if start != object.Transform.Position && e.Chunk() != nil {
		own := e.details()
		own.place, own.position, own.floor = e.recipe.Map, start, e.recipe.Floor
	}
}

func (c *Chunk) admit(entity *Entity) {
	b := entity.body
	b.chunk = c
	c.live++
	// Filling a hole during a pass could put the entity among linked ones.
	if c.holes.Len() > 0 && c.State() == members.Active && !c.hasDeferred {
		b.slot = c.holes.Pop()
		c.entities.Set(int(b.slot), entity)
		return
	}
	b.slot = int32(c.entities.Len())
	c.entities.Push(entity)
}

func (c *Chunk) dismiss(entity *Entity) {
	b := entity.body
	c.entities.Set(int(b.slot), nil)
	b.chunk = nil
	c.live--
	if c.State() != members.Deactivating {
		c.holes.Push(b.slot)
	}
}

// handOver gives a live entity to another chunk, which is open.
func (w *World) handOver(entity *Entity, to *Chunk) {
	b := entity.body
	if !entity.recipe.Spawned() && !entity.isAway() {
		w.unlist(entity)
		entity.recipe = entity.recipe.Apart(entity.index())
		w.addAway(entity)
	}
	b.chunk.dismiss(entity)
	b.joined, b.deferred, b.status = false, false, b.status|strayed
	entity.own.steady, entity.own.steadyIn = nil, nil
	to.admit(entity)
	if b.stage > 0 {
		w.put(entity)
	}
	if int(b.stage) < len(w.stages) {
		to.latecomers.Push(latecomer{entity: entity})
		to.changed()
	}
}

// unlist makes an entity that is still in its chunk one that no level object leads to.
func (w *World) unlist(entity *Entity) {
	switch {
	case entity.recipe.Spawned():
	case entity.isAway():
		w.removeAway(entity)
	default:
		entity.body.chunk.slots.Set(entity.recipe.SlotOf(entity.index()), nil)
	}
}

// advance runs the entity's next stage.
func (e *Entity) advance() {
	b := e.body
	w := b.chunk.world
	if b.status&doomed != 0 {
		// Another's callback has removed it.
		return
	}
	activate := w.stages[b.stage].Activate
	if b.stage == 0 {
		activate = e.hooks().Spawn
	}
	if activate == nil || e.call(w, activate, nil) {
		b.stage++
		if b.stage == 1 {
			w.Totals.Spawned++
			w.spawned(e)
		}
	} else {
		b.doom(lost)
	}
	if b.status&lost != 0 {
		e.despawn()
	}
}

// retreat undoes the entity's last stage.
func (e *Entity) retreat() {
	e.undoStage(e.body.chunk.world)
	if e.body.status&lost != 0 {
		e.despawn()
	}
}

func (e *Entity) undoStage(w *World) {
	b := e.body
	b.stage--
	deactivate := w.stages[b.stage].Deactivate
	if b.stage == 0 {
		w.Totals.Despawned++
		deactivate = e.hooks().Despawn
	}
	if deactivate == nil {
		return
	}
	if round := b.chunk.Table(); round != w.Table() {
		defer w.Ending(w.Ending(round))
	}
	e.call(w, nil, deactivate)
}

// call runs one of a stage's two callbacks, and reports its error or its panic.
func (e *Entity) call(w *World, activate func(*Entity) error, deactivate func(*Entity)) (succeeded bool) {
	b := e.body
	b.status |= busy
	w.enter()
	defer func() {
		if b.status&busy != 0 {
			w.leave()
			e.stageBroke(recover())
		}
	}()
	var err error
	if activate != nil {
		err = activate(e)
	} else {
		deactivate(e)
	}
	w.leave()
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
		e.lose()
		e.World().notices.Add(e.despawnNow)
	}
}

func (e *Entity) stageFailed(err error) {
	stages := e.World().stages
	e.body.chunk.report(fmt.Errorf("%s of %v: %w", stages[min(int(e.body.stage), len(stages)-1)].Name, e.name(), err))
}

// name is what errors call the entity.
func (e *Entity) name() string {
	if e.recipe.Spawned() {
		return e.ID()
	}
	return e.recipe.Object.ID.String()
}

// doom is the only way in which an entity ceases to be live. It also sets other bits of its status.
func (b *body) doom(also status) {
	if b.status&doomed == 0 && b.chunk != nil {
		b.chunk.world.nearby.doomed++
	}
	b.status |= doomed | also
}

// lose dooms an entity that was not leaving anyway to stay away until its chunk activates again.
func (e *Entity) lose() {
	if e.body.status&leaving == 0 {
		e.body.doom(lost)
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
	if e.Chunk() != nil {
		e.lose()
		e.despawnNow()
	}
}

// despawnNow is despawn from outside a step of the world's.
func (e *Entity) despawnNow() {
	if chunk := e.Chunk(); chunk != nil {
		e.despawn()
		chunk.world.Settle()
	}
}

// despawn undoes every stage, gives the object back, and reconciles the record. Inside one of the entity's own
// callbacks it only dooms the entity, for whoever has made that callback.
func (e *Entity) despawn() {
	b := e.body
	if b == nil || b.chunk == nil {
		return
	}
	b.doom(0)
	switch w := b.chunk.world; {
	case b.status&busy != 0:
	case w.config.Room.Ticking():
		e.end(w)
	default:
		w.config.Room.BeginCalls()
		defer w.config.Room.EndCalls()
		e.end(w)
		w.Settle()
	}
}

func (e *Entity) end(w *World) {
	b, chunk := e.body, e.body.chunk
	b.status |= leaving
	handovers := w.Handovers
	for b.stage > 0 {
		e.undoStage(w)
	}
	if u := e.unrecorded(); u != nil && u.lasts() {
		e.remember()
	}
	if b.status&lost != 0 {
		e.restWithGroup()
	}
	lease, m := e.Lease(), e.member()
	if m != nil && m.Placed() && w.Handovers != handovers {
		// A move in its own Despawn may have brought its group back, which must not stay live without it.
		w.UrgeGroup(m, true)
	}
	e.destroy()
	if m != nil {
		m.Untie()
		// This is deferred because Reset may end the goroutine.
		defer w.Despawned(m)
	} else if u := e.unrecorded(); u != nil {
		u.end()
	}
	w.release(chunk, lease)
}

// release gives an object back, if the lease still has one.
func (w *World) release(chunk *Chunk, lease stash.Lease) {
	if !lease.Valid() {
		return
	}
	lease.Watch(nil)
	w.Depth++
	defer func() { w.Depth-- }()
	if err := lease.Release(); err != nil {
		chunk.report(err)
	}
}

// destroy takes an entity out of everything that lists live ones.
func (e *Entity) destroy() {
	chunk := e.body.chunk
	chunk.world.nearby.destroyed++
	chunk.world.unlist(e)
	chunk.dismiss(e)
	chunk.memory.recycle(e)
	own := e.own
	if own == nil {
		return
	}
	own.member, own.steady, own.steadyIn = nil, nil, nil
	chunk.world.forgetID(e)
	chunk.world.nearby.Remove(&own.point)
	chunk.world.stir()
	if zones := chunk.world.config.Zones; zones != nil {
		zones.Despawned(e)
		chunk.world.tellChanged(e)
	}
	if own.rare != nil && own.rare.listener != nil {
		chunk.world.reloads.Remove(own.rare.listener)
	}
}
