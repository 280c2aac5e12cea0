package stream

import "github.com/greenroom/greenroom/internal/stream/state"

// changed follows a change that takes an entity out of its place.
func (r *records) changed(kept *resident) {
	if kept.live == nil {
		r.rehouse(kept)
		r.checkHome(kept)
		return
	}
	kept.unsettled = true
	kept.live.despawn()
}

// despawned hears that a record's entity has ended.
func (r *records) despawned(kept *resident, from *Chunk) {
	kept.live = nil
	r.timers.cancel(kept)
	if from.loading.stale {
		defer r.checkHome(kept)
	}
	switch {
	case kept.round != r.round:
	case kept.unsettled:
		kept.unsettled = false
		r.settle(kept, true)
	case kept.Flags.Has(state.Transient):
		r.discard(kept)
	case !kept.guest:
		r.stream.saving.review(kept)
	case from.open():
		// Its object was taken from it, so it comes back with its chunk.
		kept.wait(&from.housing.resting)
	default:
		kept.wait(&from.housing.waiting)
	}
}

// rehouse gives a record that is not live to the chunk that it belongs to now.
func (r *records) rehouse(kept *resident) { r.settle(kept, false) }

// settle is rehouse. An entity that has just despawned has left an object in its pool, and needs no other.
func (r *records) settle(kept *resident, justDespawned bool) {
	s := r.stream
	switch {
	case kept.round != r.round:
		return
	case kept.Flags.Has(state.Removed) && kept.Returns == 0 && (kept.Kind == state.Spawned || kept.Flags.Has(state.Transient)):
		r.discard(kept)
		return
	}
	host := r.hostOf(kept)
	r.house(kept, host)
	// Whether a guest needs a search can depend on timing, so its host waits in either case.
	if (kept.guest || host != nil && kept.awaitedBy == host) && !justDespawned {
		s.timing.needsMore(host)
		host.reconsiderIfOpen()
	}
	if justDespawned && kept.Kind == state.Designed && !kept.Placed() && !kept.Flags.Has(state.Removed|state.Parked|state.Transient) {
		r.cameHome(kept)
		return
	}
	var home *Chunk
	if kept.Kind == state.Designed && kept.Returns != 0 && !kept.Flags.Has(state.Parked) && s.saving.owns(kept) {
		home, _ = s.entities.homeOf(kept.Data)
	}
	switch {
	case home != nil && home.open():
		r.awaitReturn(kept, home)
	case kept.Flags.Has(state.Transient) && (host == nil || !host.open()):
		r.discard(kept)
	}
}

// hostOf returns the chunk that a record stands in, if that takes records.
func (r *records) hostOf(kept *resident) *Chunk {
	s := r.stream
	if !kept.Placed() || !s.saving.owns(kept) {
		return nil
	}
	number, found := s.level.atlas.Holder(kept.Site())
	if !found {
		return nil
	}
	if chunk := s.chunks.numbered(number); chunk.accepts(kept.round) {
		return chunk
	}
	return nil
}

// house makes a chunk a record's host, or none, and has it spawn the entity if that is not live.
func (r *records) house(kept *resident, to *Chunk) {
	var own *recipe
	if to != nil {
		own = r.identify(kept, to)
	}
	guest := to != nil && own == nil && kept.recipe != nil && !kept.Flags.Has(state.Removed)
	guest = guest && (kept.live != nil || kept.search == nil)
	// The new host reserves first, so that the prefab's stash never closes in between.
	from, wasGuest, reserved := kept.host, kept.guest, kept.reserved
	switch {
	case guest && wasGuest && reserved == kept.recipe.key:
		to.takeNeed(from, reserved)
		wasGuest = false
	case guest:
		kept.reserved = kept.recipe.key
		to.need(kept.reserved, 1)
	}
	kept.guest = guest
	r.list(kept, to)
	r.timers.cancel(kept)
	kept.wait(nil)
	switch {
	case to == nil:
		r.stream.saving.review(kept)
	case kept.live != nil:
		r.timers.set(kept, kept.Expires)
	case own != nil:
		to.expectBack(own, kept.Data.Index, kept.Data.Index+1)
	case guest || kept.Kind == state.Spawned && kept.Flags.Has(state.Removed):
		kept.wait(&to.housing.waiting)
		to.reconsiderIfOpen()
	}
	if wasGuest {
		from.need(reserved, -1)
	}
}

func (r *records) list(kept *resident, to *Chunk) {
	from := kept.host
	if from == to {
		return
	}
	kept.host = to
	spawned := 0
	if kept.Kind == state.Spawned {
		spawned = 1
	}
	if from != nil {
		from.housing.residents.Remove(kept)
		from.housing.spawned -= spawned
		if kept.awaitedBy == from || to == nil {
			r.searches.drop(kept)
		}
	}
	if to != nil {
		to.housing.residents.Add(kept)
		to.housing.spawned += spawned
	}
}

// identify returns the host's own recipe for a record, if it has one. Otherwise it sees to it that the
// record has a recipe, or is looked for.
func (r *records) identify(kept *resident, host *Chunk) (own *recipe) {
	edition := r.stream.level.edition
	if kept.Kind == state.Spawned {
		if kept.recipe == nil || kept.live == nil && kept.edition != edition {
			kept.recipe, kept.edition = r.recipeOfSpawned(kept, host), edition
		}
		return nil
	}
	own = host.recipeFor(kept.Data)
	switch {
	case own != nil && (kept.live == nil || kept.live.recipe.digest == own.digest):
		r.searches.drop(kept)
		return own
	case kept.edition != edition:
		r.searches.begin(kept, host)
	case kept.recipe == nil && kept.search == nil:
		r.orphans.add(kept, host)
	}
	return nil
}

// recipeOfSpawned returns nil for an entity of a class that this stream doesn't know, which is an orphan.
func (r *records) recipeOfSpawned(kept *resident, host *Chunk) *recipe {
	s := r.stream
	of := s.classes.get(kept.Class)
	key := prefabKey{kept.Prefab, of.Asset}
	switch {
	case kept.Flags.Has(state.OwnPrefab):
	case of.hasPrefab:
		key.location = of.Prefab
	default:
		r.orphans.add(kept, host)
		return nil
	}
	r.orphans.found(kept)
	place := host.place
	if number, known := s.level.atlas.Number(kept.Home.Map); known {
		place = s.level.atlas.Map(number)
	}
	from := &home{stream: s, place: place, floor: place.Floor + int(kept.Home.Floor)}
	made := &recipe{template: &template{home: from, class: of, key: key, count: 1}, flags: spawned}
	made.set(transient, kept.Flags.Has(state.Transient))
	return made
}
