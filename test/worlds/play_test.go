package worlds

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

// move is something that the game does, between ticks or inside a callback. The actor may be nil.
type move struct {
	name   string
	weight int
	run    func(s *server, a *actor)
}

func moves() []move {
	return []move{
		{"walk", 12, (*server).walk},
		{"save", 6, (*server).save},
		{"remove", 2, func(s *server, a *actor) {
			s.takeOut(a, "removes", func() bool { return a.Remove() }, thing{Removed: true})
		}},
		{"removeFor", 4, func(s *server, a *actor) {
			wait := s.someTime()
			s.takeOut(a, "removes for a time", func() bool { return a.RemoveFor(wait) }, thing{Removed: true, Returns: s.now() + wait})
		}},
		{"park", 3, func(s *server, a *actor) { s.takeOut(a, "parks", func() bool { return a.Park() }, thing{Parked: true}) }},
		{"summon", 5, func(s *server, _ *actor) { s.summon() }},
		{"respawn", 3, func(s *server, _ *actor) { s.respawn() }},
		{"spawn", 3, func(s *server, _ *actor) { s.spawnOne() }},
		{"spawnNamed", 3, func(s *server, _ *actor) { s.spawnNamed() }},
		{"spawnGroup", 1, func(s *server, _ *actor) { s.spawnGroup() }},
		{"trade", 6, func(s *server, _ *actor) { s.trade() }},
		{"locate", 1, (*server).locate},
		{"edit", 3, func(s *server, _ *actor) { s.edit(pick(s.known(), s.random)) }},
		{"keep", 3, func(s *server, _ *actor) { s.keep() }},
		{"fire", 1, func(s *server, _ *actor) { s.fire(pick(eventNames, s.random)) }},
		{"observe", 5, func(s *server, _ *actor) { s.moveObserver() }},
		{"pin", 1, func(s *server, _ *actor) { s.pin() }},
		{"commit", 1, func(s *server, _ *actor) { s.stream.Commit() }},
	}
}

// play makes one move: on the given actor, or on any.
func (s *server) play(a *actor) {
	if s.stream.Level() == nil || s.broken() {
		return
	}
	if a == nil || s.random.IntN(3) == 0 {
		a = s.anyActor()
	}
	s.counts.moves++
	next := pick(s.moves, s.random)
	if s.inEndedRound && slices.Contains([]string{"summon", "spawn", "spawnNamed", "spawnGroup", "locate", "edit"}, next.name) {
		s.expectRefusals()
		return
	}
	next.run(s, a)
}

// expectRefusals checks that a callback of an ended round can't reach the present one.
func (s *server) expectRefusals() {
	refused := func(err error) {
		if !errors.Is(err, greenroom.ErrNotReady) && !s.excused(err) {
			s.fail("a call from an ended round gave %v", err)
		}
	}
	id, place := pick(s.known(), s.random), s.placeOf(s.nearSite())
	_, err := s.stream.Spawn(greenroom.SpawnConfig{Class: "mob", Place: place})
	refused(err)
	refused(s.stream.Fire(eventNames[0]))
	s.stream.Summon(id, place, refused)
	s.stream.Edit(id, func(_ *greenroom.Record, err error) { refused(err) })
}

// reenterFrom is reenter for a callback that belongs to a round. With a store, the model learns late that one has ended.
func (s *server) reenterFrom(round int, a *actor) {
	defer func(before bool) { s.inEndedRound = before }(s.inEndedRound)
	s.inEndedRound = s.db == nil && round != s.round
	s.reenter(a)
}

// yield lets the loaders and the store get on in the middle of a tick, which the scheduler does only rarely.
func (sim *simulation) yield() {
	if sim.yields {
		synctest.Wait()
	}
}

func (s *server) reenter(a *actor) {
	const deepest = 2
	s.yield()
	if !s.auditing && s.depth < deepest && s.random.IntN(100) < s.reentryRate {
		s.depth++
		s.play(a)
		s.depth--
	}
}

func (s *server) anyActor() *actor {
	const mostDespawned = 12
	if len(s.actors) > len(s.live)+mostDespawned {
		s.actors = slices.DeleteFunc(s.actors, func(a *actor) bool { return a.stages == 0 && s.random.IntN(2) == 0 })
	}
	return pick(s.actors, s.random)
}

func (s *server) someTime() time.Duration {
	return time.Duration(1+s.random.IntN(1500)) * time.Millisecond
}

func (s *server) anySite() site {
	return site{fileOf(new(pick(s.stream.Level().Maps, s.random))), randomPosition(s.random)}
}

// nearSite is likely to be in an active chunk.
func (s *server) nearSite() site {
	chunk := pick(s.chunks, s.random)
	if chunk == nil || s.random.IntN(3) == 0 {
		return s.anySite()
	}
	box := chunk.Info().Bounds.Translate(chunk.Map().Origin.Scale(-1))
	size := box.Max.Sub(box.Min)
	return site{fileOf(chunk.Map()), box.Min.Add(world.Vec{X: float64(s.random.IntN(int(size.X))) + 0.5, Y: float64(s.random.IntN(int(size.Y))) + 0.5})}
}

func (s *server) placeOf(at site) greenroom.Place {
	if s.random.IntN(2) == 0 {
		return s.inWorld(at)
	}
	return greenroom.Place{Map: s.mapOf(at).Name, Position: at.At}
}

// acts reports whether an actor's handle may change it, and checks that against the rule: while it is live, and in its own Despawn.
func (s *server) acts(a *actor) bool {
	_, err := greenroom.LoadState[pouch](a.Entity)
	switch {
	case err != nil && !errors.Is(err, greenroom.ErrNotLive):
		s.fail("loading the state of %s: %v", a.id, err)
	case err == nil && a.stages == 0 && !a.despawning:
		s.fail("%s has despawned, and its handle still acts", a.id)
	case err != nil && (a.Live() || a.despawning) && s.modelled(a) && s.trusted() && s.thing(a.id).exists(a.id):
		s.fail("the handle of %s does not act: %v", a.id, err)
	}
	return err == nil
}

func (s *server) walk(a *actor) {
	if a == nil {
		return
	}
	to, chunk, acts := s.nearSite(), a.Chunk(), s.acts(a)
	if chunk != nil && s.random.IntN(12) == 0 {
		// Outside every chunk, an entity keeps the map that its chunk is in.
		to.Map, to.At.Y = fileOf(chunk.Map()), -to.At.Y
	}
	// Inside a callback, an entity that has been moved is still in the chunk that it is leaving.
	if a.class == "cart" && to.Map == doomedMap || s.mapOf(to) == nil || !to.inside() && s.depth > 0 {
		return
	}
	s.note("moves %s to %v (live: %v)", a.id, to, a.Live())
	refused := acts && !to.inside() && !designed(a.id)
	if acts && !refused && s.modelled(a) && s.thing(a.id).present(a.id) {
		// The callbacks that the move sets off see the world after it.
		s.change(a.id, func(t *thing) { t.Site = to })
	}
	if err := a.Move(s.placeOf(to)); acts && refused != errors.Is(err, greenroom.ErrOutside) || err != nil && !errors.Is(err, greenroom.ErrOutside) {
		s.fail("moving %s to %v: %v", a.id, to, err)
	}
}

func (s *server) stamp() int {
	s.stamps++
	return s.stamps
}

func (s *server) save(a *actor) {
	if a != nil && a.class != "coin" {
		s.saveSlot(a, s.random.IntN(len(slotNames)), a.class != "hero" && s.random.IntN(4) == 0, 0)
	}
}

// saveSlot gives a slot a new stamp and more coins, or drops it. It reports whether the stream took that.
func (s *server) saveSlot(a *actor, slot int, drop bool, coins int) bool {
	acts, before := s.acts(a), s.thing(a.id)
	next := pouch{Stamp: s.stamp(), Coins: before.Pouches[slot].Coins + coins}
	value := &next
	if drop {
		next, value = pouch{}, nil
	}
	err := greenroom.SaveSlot(a.Entity, slotNames[slot], value)
	s.note("saves %v in slot %d of %s (live: %v): %v", next, slot, a.id, a.Live(), err)
	if acts != (err == nil) {
		s.fail("saving the state of %s, whose handle acts: %v: %v", a.id, acts, err)
	}
	if acts && s.modelled(a) && before.exists(a.id) {
		s.change(a.id, func(t *thing) { t.Pouches[slot] = next })
	}
	return acts
}

// mayTakeOut keeps a hero, who has the coins, from ending, and a member of a group from coming back by itself.
func mayTakeOut(class string, as thing) bool {
	forGood := as.Removed && as.Returns == 0
	return class != "coin" && (class != "cart" || forGood) && (class != "hero" || !forGood)
}

// takeOut removes or parks an entity.
func (s *server) takeOut(a *actor, doing string, call func() bool, as thing) {
	if a == nil || !mayTakeOut(a.class, as) {
		return
	}
	acts, live := s.acts(a), a.Live()
	if acts && s.modelled(a) && !s.thing(a.id).exists(a.id) {
		return
	}
	s.note("%s %s (live: %v) until %v", doing, a.id, live, max(as.Returns-s.now(), 0))
	if acts && s.modelled(a) {
		s.noteTakenOut(a.id, as)
	}
	if acted := call(); acted && !acts || !acted && acts && live {
		s.fail("%s %s, which is live: %v, and hears %v", doing, a.id, live, acted)
	}
}

func (s *server) noteTakenOut(id greenroom.EntityID, as thing) {
	s.change(id, func(t *thing) { t.Removed, t.Parked, t.Returns = as.Removed, as.Parked, as.Returns })
	if as.Parked && !slices.Contains(s.parked, id) {
		s.parked = append(s.parked, id)
	}
}

func (s *server) respawn() {
	chunk := pick(s.chunks, s.random)
	if chunk == nil || chunk.round != s.round || len(chunk.Content().Objects) == 0 {
		return
	}
	object := pick(chunk.Content().Objects, s.random)
	if object.Group != "" {
		return
	}
	var ids []greenroom.EntityID
	for index := 0; index < copiesOf(object.Class) && object.Class != "bird"; index++ {
		id := idOf(&object, index)
		// A record in another map must be claimed first, and only Edit tells the game when that has been done.
		if at := s.rawThing(id).Site; s.leases && (len(s.servers) > 1 || at.Map != "" && (at.Map != object.Layer || !at.inside())) {
			s.edit(id)
			return
		}
		ids = append(ids, id)
	}
	for _, id := range ids {
		if s.stream.Entity(id) == nil && !s.thing(id).Parked {
			s.change(id, (*thing).respawn)
		}
	}
	s.note("respawns %s", idOf(&object, 0))
	// A chunk from before the loss of a lease refuses, since what it changed would be dropped.
	if err := chunk.Respawn(object.ID); err != nil && (s.trusted() || !errors.Is(err, greenroom.ErrNotReady)) {
		s.fail("respawning %v: %v", object.ID, err)
	}
}

// spawn makes an entity. It returns the id, or "" if the stream refused.
func (s *server) spawn(config greenroom.SpawnConfig, at site) greenroom.EntityID {
	first, alone := pouch{Stamp: s.stamp()}, s.alone()
	config.Place, config.State = s.placeOf(at), []greenroom.Slot{greenroom.NewSlot("", &first)}
	if config.Transient && first.Stamp%4 > 0 || config.Name+config.Group == "" && first.Stamp%2 > 0 {
		// Without state it may have no record.
		config.State, first = nil, pouch{}
	}
	if config.Name != "" {
		// The map may have another origin by the time that the store has answered.
		config.Place = greenroom.Place{Map: s.mapOf(at).Name, Position: at.At}
	}
	made := func(id greenroom.EntityID, err error) {
		s.note("makes %q, a %s, at %v for %v: %v", id, config.Class, at, config.Lifetime, err)
		exists := s.thing(id).exists(id)
		switch {
		case err == nil && exists && s.trusted():
			s.fail("%s was made again, and is %+v", id, s.thing(id))
		case err == nil && !config.Transient:
			if earlier := s.live[id]; earlier != nil {
				// It is over, and has yet to despawn.
				earlier.round = -1
			}
			s.mortal[id] = s.mortal[id] || config.Lifetime > 0
			s.change(id, func(t *thing) {
				*t = thing{Class: config.Class, Home: at, Site: at, Pouches: [len(slotNames)]pouch{first}}
				if config.Lifetime > 0 {
					t.Expires = s.now() + config.Lifetime
				}
			})
		case errors.Is(err, greenroom.ErrExists):
			if !exists && s.live[id] == nil && alone {
				s.fail("%s does not exist: %v", id, err)
			}
		case config.Transient && errors.Is(err, greenroom.ErrNotReady):
			// Its chunk is not active.
		case err != nil && !s.excused(err) && !s.lost(config.Place.Map, err):
			s.fail("Spawn: %v", err)
		}
	}
	late := config.Name != "" && s.db != nil
	config.Done = func(err error) {
		s.unanswered--
		if late {
			made(greenroom.EntityID(config.Name), err)
		}
		s.reenter(nil)
	}
	id, err := s.stream.Spawn(config)
	switch {
	case err != nil:
		made(greenroom.EntityID(config.Name), err)
		return ""
	case !late:
		made(id, nil)
	}
	s.unanswered++
	return id
}

func (s *server) spawnOne() {
	config := greenroom.SpawnConfig{Class: pick([]string{"mob", "chest", "bird"}, s.random)}
	config.Transient = config.Class == "bird"
	if s.random.IntN(2) == 0 {
		config.Lifetime = 2 * s.someTime()
	}
	s.spawn(config, s.nearSite())
}

// names is how many each class has, so that they are often taken.
const names = 4

func (s *server) spawnNamed() {
	config := greenroom.SpawnConfig{Class: pick([]string{"hero", "mob"}, s.random)}
	config.Name = fmt.Sprint(config.Class, "/", s.random.IntN(names))
	if config.Class == "mob" && s.random.IntN(2) == 0 {
		config.Lifetime = 2 * s.someTime()
	}
	s.spawn(config, s.nearSite())
}

func (s *server) spawnGroup() {
	name := fmt.Sprint("group ", s.stamp())
	var members []greenroom.EntityID
	for range 2 + s.random.IntN(2) {
		at := s.nearSite()
		if at.Map == doomedMap {
			continue
		}
		if id := s.spawn(greenroom.SpawnConfig{Class: "cart", Group: name}, at); id != "" {
			members = append(members, id)
		}
	}
	s.groups = append(s.groups, members)
}

func (s *server) summon() {
	id, at := pick(s.parked, s.random), s.nearSite()
	if s.random.IntN(4) == 0 {
		// It may have lost its ground.
		id = greenroom.EntityID(fmt.Sprint("hero/", s.random.IntN(names)))
	}
	if id == "" {
		return
	}
	alone, place := s.alone(), greenroom.Place{Map: s.mapOf(at).Name, Position: at.At}
	s.note("summons %s to %v", id, at)
	s.unanswered++
	s.stream.Summon(id, place, func(err error) {
		s.unanswered--
		s.note("has summoned %s: %v", id, err)
		before := s.thing(id)
		stranded := !designed(id) && before.exists(id) && s.mapOf(cmp.Or(before.Site, before.Home)) == nil
		switch may := before.Parked || stranded; {
		case s.excused(err) || !s.trusted() || s.lost(place.Map, err):
		case err == nil && !may, err != nil && may && alone:
			s.fail("summoning %s, which is %+v: %v", id, before, err)
		case err != nil && !isAny(err, greenroom.ErrExists, greenroom.ErrUnknownName):
			s.fail("summoning %s: %v", id, err)
		}
		if err == nil {
			s.change(id, func(t *thing) {
				t.Parked, t.Removed, t.Returns, t.Site = false, false, 0, at
				if !designed(id) && s.mapOf(t.Home) == nil {
					t.Home = at
				}
			})
		}
		s.reenter(nil)
	})
}

// lost reports an error about a map that a new version has renamed or removed since the question.
func (s *server) lost(mapName string, err error) bool {
	return errors.Is(err, greenroom.ErrUnknownName) && !slices.ContainsFunc(s.stream.Level().Maps, func(each world.Map) bool { return each.Name == mapName })
}

func (s *server) locate(a *actor) {
	if a == nil || a.transient {
		return
	}
	alone := s.alone()
	s.unanswered++
	s.stream.Locate(a.id, func(at greenroom.Whereabouts, err error) {
		s.unanswered--
		s.note("locates %s: %v, %v", a.id, at, err)
		// With other servers, the answer is from their last commit.
		if !alone || s.mortal[a.id] || s.excused(err) || !s.trusted() {
			return
		}
		if want := s.thing(a.id); want.Parked != at.Parked || want.Site.Map != "" && !at.Removed && want.Site.At != at.Place.Position {
			s.fail("%s was located at %+v (%v), and is %+v", a.id, at, err, want)
		}
	})
}

// trade has a hero drop a coin or pick one up, within one tick.
func (s *server) trade() {
	among := func(class string) *actor {
		return pick(slices.DeleteFunc(slices.Clone(s.actors), func(a *actor) bool { return a.class != class || !a.Live() || !s.modelled(a) }), s.random)
	}
	hero, coin := among("hero"), among("coin")
	if hero == nil {
		return
	}
	purse, _ := greenroom.LoadState[pouch](hero.Entity)
	switch {
	case purse != nil && purse.Coins > 0 && (coin == nil || s.random.IntN(2) == 0):
		if s.spawn(greenroom.SpawnConfig{Class: "coin"}, s.nearSite()) != "" {
			s.saveSlot(hero, 0, false, -1)
			s.counts.trades++
		}
	case coin != nil && s.saveSlot(hero, 0, false, 1):
		s.note("%s picks up %s", hero.id, coin.id)
		s.change(coin.id, func(t *thing) { t.Removed = true })
		if !coin.Remove() {
			s.fail("%s is live, and can't be removed", coin.id)
		}
		s.counts.trades++
	}
}
