package worlds

import (
	"errors"
	"fmt"
	"slices"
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
		{"remove", 2, func(s *server, a *actor) { s.takeOut(a, "removes", func() { a.Remove() }, thing{Removed: true}) }},
		{"removeFor", 4, func(s *server, a *actor) {
			wait := s.someTime()
			s.takeOut(a, "removes for a time", func() { a.RemoveFor(wait) }, thing{Removed: true, Returns: s.now() + wait})
		}},
		{"park", 3, func(s *server, a *actor) { s.takeOut(a, "parks", func() { a.Park() }, thing{Parked: true}) }},
		{"summon", 5, func(s *server, _ *actor) { s.summon() }},
		{"respawn", 3, func(s *server, _ *actor) { s.respawn() }},
		{"spawn", 3, func(s *server, _ *actor) { s.spawnOne() }},
		{"spawnNamed", 3, func(s *server, _ *actor) { s.spawnNamed() }},
		{"spawnGroup", 1, func(s *server, _ *actor) { s.spawnGroup() }},
		{"trade", 6, func(s *server, _ *actor) { s.trade() }},
		{"locate", 1, (*server).locate},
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
	pick(s.moves, s.random).run(s, a)
}

func (s *server) reenter(a *actor) {
	const deepest = 2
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
	a := pick(s.actors, s.random)
	if a != nil && a.stages == 0 && !s.useDespawned {
		return nil
	}
	return a
}

func (s *server) someTime() time.Duration {
	return time.Duration(1+s.random.IntN(1500)) * time.Millisecond
}

func (s *server) anySite() site {
	return site{firstFile(s.random.IntN(len(s.stream.Level().Maps))), randomPosition(s.random)}
}

// nearSite is likely to be in an active chunk.
func (s *server) nearSite() site {
	chunk := pick(s.chunks, s.random)
	if chunk == nil || s.random.IntN(3) == 0 {
		return s.anySite()
	}
	box := chunk.Info().Bounds.Translate(chunk.Map().Origin.Scale(-1))
	side := int(box.Max.X - box.Min.X)
	return site{firstFile(int(chunk.Map().Origin.X / mapWidth)), box.Min.Add(world.Vec{X: float64(s.random.IntN(side)) + 0.5, Y: float64(s.random.IntN(side)) + 0.5})}
}

func (s *server) placeOf(at site) greenroom.Place {
	if s.random.IntN(2) == 0 {
		return at.inWorld()
	}
	return greenroom.Place{Map: s.stream.Level().Maps[at.mapNumber()].Name, Position: at.At}
}

func (s *server) walk(a *actor) {
	if a == nil {
		return
	}
	to, chunk := s.nearSite(), a.Chunk()
	if chunk != nil && s.random.IntN(12) == 0 {
		// Outside every chunk, an entity keeps the map that its chunk is in.
		to.Map, to.At.Y = firstFile(int(chunk.Map().Origin.X/mapWidth)), -to.At.Y
	}
	s.note("moves %s to %v (live: %v)", a.id, to, a.Live())
	refused := chunk != nil && !to.inside() && !designed(a.id)
	if chunk != nil && !refused && s.modelled(a) && s.thing(a.id).present(a.id) {
		// The callbacks that the move sets off see the world after it.
		s.change(a.id, func(t *thing) { t.Site = to })
	}
	if err := a.Move(s.placeOf(to)); refused != errors.Is(err, greenroom.ErrOutside) || !refused && err != nil {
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
	value, err := greenroom.LoadSlot[pouch](a.Entity, slotNames[slot])
	if err != nil {
		s.fail("loading the state of %s: %v", a.id, err)
	}
	before := s.thing(a.id)
	if a.stages == 0 || value == nil {
		// One that has despawned may have an old copy.
		value = new(before.Pouches[slot])
	}
	next := pouch{Stamp: s.stamp(), Coins: value.Coins + coins}
	*value = next
	if drop {
		next, value = pouch{}, nil
	}
	err = greenroom.SaveSlot(a.Entity, slotNames[slot], value)
	s.note("saves %v in slot %d of %s (live: %v): %v", next, slot, a.id, a.Live(), err)
	switch {
	case !s.modelled(a) || !before.exists(a.id):
	case err == nil:
		s.change(a.id, func(t *thing) { t.Pouches[slot] = next })
	case a.Live() && s.trusted() || s.db == nil:
		s.fail("saving the state of %s: %v", a.id, err)
	}
	return err == nil
}

// takeOut removes or parks an entity.
func (s *server) takeOut(a *actor, doing string, call func(), as thing) {
	if a == nil || a.class == "coin" {
		return
	}
	forGood := as.Removed && as.Returns == 0
	// A member that comes back by itself has left its group, and a hero has the coins.
	if a.class == "cart" && !forGood || a.class == "hero" && forGood || s.modelled(a) && !s.thing(a.id).exists(a.id) {
		return
	}
	// With a store, a record that the stream can't change at once is changed when it has been fetched.
	if s.db != nil && !a.Live() && !a.transient && (a.round != s.round || !s.saveSlot(a, 1, false, 0)) {
		if a.round == s.round && a.class != "cart" {
			s.note("%s %s, later", doing, a.id)
			s.doubt(a.id)
			call()
		}
		return
	}
	s.note("%s %s (live: %v) until %v", doing, a.id, a.Live(), max(as.Returns-s.now(), 0))
	if s.modelled(a) {
		s.change(a.id, func(t *thing) { t.Removed, t.Parked, t.Returns = as.Removed, as.Parked, as.Returns })
	}
	if as.Parked && !a.transient && !slices.Contains(s.parked, a.id) {
		s.parked = append(s.parked, a.id)
	}
	call()
}

// doubt takes an entity out of the comparisons until the next audit, which learns from the store what became of it.
func (s *server) doubt(id greenroom.EntityID) {
	s.unsure[id] = true
	s.counts.doubts++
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
	for index := 0; index < copiesOf(object.Class) && object.Class != "bird"; index++ {
		id := idOf(&object, index)
		switch now := s.thing(id); {
		case s.stream.Entity(id) != nil:
		case s.db != nil && (len(s.servers) > 1 || now.Site.Map != "" && (now.Site.Map != object.Layer || !now.Site.inside()) || s.unsure[id]):
			s.doubt(id)
		case !now.Parked:
			s.change(id, func(t *thing) { t.Site, t.Removed, t.Returns = site{}, false, 0 })
		}
	}
	s.note("respawns %s", idOf(&object, 0))
	if err := chunk.Respawn(object.ID); err != nil {
		s.fail("respawning %v: %v", object.ID, err)
	}
}

// spawn makes an entity. It returns the id, or "" if the stream refused.
func (s *server) spawn(config greenroom.SpawnConfig, at site) greenroom.EntityID {
	first, alone := pouch{Stamp: s.stamp()}, s.alone()
	config.Place, config.State = s.placeOf(at), []greenroom.Slot{greenroom.NewSlot("", &first)}
	made := func(id greenroom.EntityID, err error) {
		s.note("makes %q, a %s, at %v for %v: %v", id, config.Class, at, config.Lifetime, err)
		exists := s.thing(id).exists(id)
		switch {
		case err == nil && exists && !s.unsure[id] && s.trusted():
			s.fail("%s was made again, and is %+v", id, s.thing(id))
		case err == nil && !config.Transient:
			s.mortal[id] = s.mortal[id] || config.Lifetime > 0
			s.change(id, func(t *thing) {
				*t = thing{Class: config.Class, Home: at, Site: at, Pouches: [len(slotNames)]pouch{first}}
				if config.Lifetime > 0 {
					t.Expires = s.now() + config.Lifetime
				}
			})
		case errors.Is(err, greenroom.ErrExists):
			if !exists && s.live[id] == nil && !s.unsure[id] && alone {
				s.fail("%s does not exist: %v", id, err)
			}
		case config.Transient && errors.Is(err, greenroom.ErrNotReady):
			// Its chunk is not active.
		case err != nil && !s.excused(err):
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

func (s *server) spawnNamed() {
	const names = 4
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
		if id := s.spawn(greenroom.SpawnConfig{Class: "cart", Group: name}, s.nearSite()); id != "" {
			members = append(members, id)
		}
	}
	s.groups = append(s.groups, members)
}

func (s *server) summon() {
	id, at := pick(s.parked, s.random), s.nearSite()
	if id == "" || s.db == nil && s.live[id] != nil {
		return
	}
	arrive := func(t *thing) { t.Parked, t.Site = false, at }
	wasParked, alone := s.thing(id).Parked, s.alone()
	s.note("summons %s to %v", id, at)
	if s.db == nil && wasParked && !s.ended {
		s.change(id, arrive)
	}
	s.unanswered++
	s.stream.Summon(id, at.inWorld(), func(err error) {
		s.unanswered--
		s.note("has summoned %s: %v", id, err)
		if s.db != nil {
			wasParked = s.thing(id).Parked
		}
		switch {
		case s.unsure[id] || s.excused(err) || !s.trusted():
		case err == nil && !wasParked, err != nil && wasParked && alone:
			s.fail("summoning %s, which is %+v: %v", id, s.thing(id), err)
		case err != nil && !isAny(err, greenroom.ErrExists, greenroom.ErrUnknownName):
			s.fail("summoning %s: %v", id, err)
		}
		if err == nil && s.db != nil {
			s.change(id, arrive)
		}
		s.reenter(nil)
	})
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
		// Without a store the answer is from the time of the question, and with others from their last commit.
		if s.db == nil || !alone || s.unsure[a.id] || s.mortal[a.id] || s.excused(err) || !s.trusted() {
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
		coin.Remove()
		s.counts.trades++
	}
}
