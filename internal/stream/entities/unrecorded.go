package entities

import (
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/sites"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// unrecorded is an entity of the game's that has no record until it needs one, since most bullets never do. Any
// entity needs one for state, a timer or a request. One that is not transient also needs one to sleep
// or to be exported, and with a store it has one from the start.
//
// It is the entity, from the call that spawns it.
type unrecorded struct {
	entity  Entity
	details details
	// It began at homePosition in homeMap, on the floor homeFloor as that map counts them.
	homePosition world.Vec
	homeMap      *state.Map
	// host is nil once the entity has a record, or has ended.
	host *Chunk
	// reserved is the prefab that keeps an object for it, and order its turn among its chunk's sleepers.
	reserved  *chunks.Prefab
	order     uint64
	homeFloor int32
	flags     state.Flags
	// version is that of the level when its chunk was chosen.
	version int32
	// Index is its place among the world's lasting ones, until it is removed.
	roster.Index
}

// noRecord stands for the record of an entity that is steady without one.
var noRecord = &record{}

func (u *unrecorded) home() state.Site {
	return u.homeMap.Site(u.homePosition, u.homeMap.Floor+int(u.homeFloor))
}

func (u *unrecorded) lasts() bool { return u.Listed() }

// unrecorded returns nil for a level object's entity, and for one that has a record.
func (e *Entity) unrecorded() *unrecorded {
	if own := e.known(); own != nil && own.data == nil {
		return own.unrecorded
	}
	return nil
}

func (h *hosted) SpawnUnrecorded(id string, made *chunks.Recipe, flags state.Flags, home state.Site) {
	c := (*Chunk)(h)
	w, reserved := c.world, c.world.config.Loader.Reserves.Take(made.Key)
	u := new(unrecorded)
	u.homeMap, u.homePosition, u.homeFloor = c.content.Map, home.Position, home.Floor
	u.flags, u.version, u.order = flags, w.Version(), c.Table().NextOrder()
	u.entity.recipe, u.entity.own, u.details.unrecorded, u.details.id, u.host, u.reserved = made, &u.details, u, id, c, reserved
	w.byID.Set(id, &u.entity)
	if !flags.Has(state.Transient) {
		w.lasting.Add(u)
	}
	c.Unrecorded++
	c.arriving.Push(u)
	if c.arriving.Len() == 1 {
		c.changed()
	}
}

// admitUnrecorded spawns the first of those, unless its pool must be refilled first.
func (c *Chunk) admitUnrecorded() {
	w, u := c.world, *c.arriving.First()
	if u.lasts() && u.version != w.Version() {
		u.record()
	}
	if u.host == nil {
		c.arriving.Pop()
		return
	}
	lease, supplied := c.take(u.reserved, latecomer{})
	switch {
	case c.pausedBy != nil:
	case u.host == nil:
		// The pool's hooks have given it a record.
		w.release(c, lease)
	case !supplied:
		// Its record is what the retry finds.
		u.record()
	default:
		c.arriving.Pop()
		entity, place := &u.entity, c.content.Map
		c.enliven(entity, 0, lease)
		u.details.place, u.details.position, u.details.floor = place, u.homePosition, place.Floor+int(u.homeFloor)
		c.runStages([]*Entity{entity.start(nil, u.reserved)})
	}
}

// dropArriving deals with some of those that a chunk which is deactivating will not spawn.
func (c *Chunk) dropArriving() {
	for range min(c.arriving.Len(), recordsPerStep) {
		switch u := c.arriving.Pop(); {
		case u.host == nil:
		case u.lasts():
			u.record()
		default:
			c.world.forgetID(&u.entity)
			u.end()
		}
	}
}

// end gives back what the entity has held in place of a record.
func (u *unrecorded) end() {
	u.host.Unrecorded--
	if u.lasts() {
		u.host.world.lasting.Remove(u)
	}
	u.reserved.GiveBackLater()
	u.host, u.reserved = nil, nil
}

// record gives the entity its record, whether it has spawned or not.
func (u *unrecorded) record() {
	w := u.host.world
	if u.entity.Chunk() != nil {
		w.Reconcile(u.entity.remember())
		return
	}
	w.forgetID(&u.entity)
	w.Reconcile(u.describe(u.home()))
}

func (u *unrecorded) describe(at state.Site) *Member {
	c, data := u.host, members.SpawnedData(u.entity.recipe, u.flags)
	data.ID, data.Chunk, data.Home, data.Storey = u.details.id, c.content.Info.Name, u.home(), at.Storey
	if home := c.world.Holder(data.Home); home != placement.NoChunk {
		data.Chunk = c.world.Atlas().Index.Chunk(home).Name
	}
	if u.flags.Has(state.Transient) {
		data.Anchor = new(data.Home)
	}
	m := c.Adopt(state.Content{Position: at.Position, Data: data}, u.order, u.reserved)
	u.reserved, u.details.steady = nil, nil
	u.end()
	return m
}

// recordNamed gives a record to the entity with an id, unless that is a transient one which is live.
func (w *World) recordNamed(id string) {
	if u := w.byID.Get(id).unrecorded(); u != nil && (u.lasts() || u.entity.Chunk() == nil) {
		u.record()
	}
}

// Record gives records to some of the lasting entities that lack one, and reports whether none is left.
func (w *World) Record(count int) (done bool) {
	for ; count > 0 && w.lasting.Len() > 0; count-- {
		w.lasting.Last().record()
	}
	return w.lasting.Len() == 0
}

// move reports whether the entity could be moved without a record. A transient one keeps its chunk wherever it goes.
// Any other can be handed to an open chunk, unless a callback is running.
func (u *unrecorded) move(goal sites.Destination) bool {
	e, own, w := &u.entity, &u.details, u.host.world
	to := chunkOf(w.HostNumbered(goal.Chunk))
	crosses := u.lasts() && to != u.host
	if crosses && (to == nil || !to.Open() || to.Table() != u.host.Table() || w.Depth > 0 || !e.Live()) {
		return false
	}
	own.place = w.Atlas().Map(w.Atlas().Index.Chunk(goal.Chunk).Map)
	own.position, own.floor, own.steady = goal.Site.Position, own.place.Floor+int(goal.Site.Floor), nil
	if crosses {
		w.Handovers++
		u.host.Unrecorded--
		to.Unrecorded++
		u.host, u.order = to, to.Table().NextOrder()
		w.handOver(e, to)
	} else if e.body.stage > 0 && e.Live() {
		w.put(e)
	}
	if e.body.stage > 0 && e.Live() && to == u.host {
		e.settleIn(noRecord)
	}
	return true
}
