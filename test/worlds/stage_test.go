package worlds

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/stream"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// stage is one stream of a server in TestVisitedWorld: the realm, or an instance.
type stage struct {
	*greenroom.Stream
	v        *visited
	host     *server
	instance string
	// present are the entities that have spawned and not despawned, oldest first.
	present []*figure
	visits  map[string]*visit
	// lossy is set once it has crashed, or has reported a loss.
	lossy bool
}

// figure is a live entity. Its course is nil unless it is a traveller.
type figure struct {
	*greenroom.Entity
	course *course
	// stale is set once its session has been lost, so that nothing that is done to it counts.
	sending, stale bool
}

func (st *stage) String() string { return st.host.name + "/" + st.instance }

func (v *visited) open(host *server, instance string) *stage {
	st := &stage{v: v, host: host, instance: instance, visits: map[string]*visit{}}
	st.Stream = rig.Must(host.room.Stream(levelOfInstance[instance], greenroom.StreamConfig{
		Radii:   greenroom.Radii{Active: 40, Preload: 50, Unload: 60},
		Prefabs: map[string]string{"hero": mobPrefab, "mob": mobPrefab, "chest": "", "coin": ""}, Renamed: renamings(),
		Spawn: st.spawned, Despawn: st.despawned,
		OnError: st.failed, OnOrphan: st.orphaned, OnElsewhere: func(*greenroom.Chunk) {},
		Store: v.db, Server: store.Server{Name: host.name}, Lease: lease, Instance: instance, Lasting: instance == lastingInstance,
		SaveInterval: pick([]time.Duration{time.Millisecond, 200 * time.Millisecond, time.Second}, v.random),
	}))
	st.core().CheckSteps(func(err error) { v.fail("after a step of %s: %v", st, err) })
	st.note("opens")
	v.stages = append(v.stages, st)
	return st
}

func (st *stage) core() *stream.Stream { return (*stream.Stream)(st.Stream) }

func (st *stage) note(format string, arguments ...any) {
	st.v.transcript = append(st.v.transcript, line{st.host.ticks, st.String(), format, arguments})
}

func (st *stage) failed(err error) {
	st.note("hears %v", err)
	if errors.Is(err, store.ErrFenced) {
		st.lossy = true
		for _, f := range st.present {
			f.stale = true
		}
		for _, played := range st.visits {
			played.stamp = 0
		}
	}
	st.expect(err)
}

// expect fails for an error that neither the store, another server, a stream's end nor a renamed map can have caused.
func (st *stage) expect(err error) {
	if err != nil && !st.host.excused(err) && !isAny(err, greenroom.ErrClosed, greenroom.ErrUnknownName) {
		st.v.fail("%s: %v", st, err)
	}
}

func (st *stage) orphaned(orphan greenroom.Orphan) {
	if !designed(orphan.ID) && orphan.Object == (world.ObjectID{}) {
		st.v.fail("%s takes %+v for an orphan", st, orphan)
	}
}

func (st *stage) siteOf(entity *greenroom.Entity) site {
	place := entity.Place()
	return site{place.Map[len("map"):][:1] + ".map", place.Position}.within(st.instance)
}

// anySite returns one in a map that every version of the level has, and its place.
func (st *stage) anySite() (site, greenroom.Place) {
	place, at := &st.Level().Maps[st.v.random.IntN(2)], randomPosition(st.v.random)
	return site{fileOf(place), at}, greenroom.Place{Map: place.Name, Position: at}
}

func (st *stage) spawned(entity *greenroom.Entity) error {
	v, f, has := st.v, &figure{Entity: entity}, pouchOf(entity)
	st.present = append(st.present, f)
	known := v.stamps[has.Stamp]
	switch {
	case known == nil:
	case known.who != "":
		v.counts.spawns++
		st.note("spawns %s with %+v at %v", entity.ID(), has, st.siteOf(entity))
		v.checkCopy(entity.ID(), has, st.siteOf(entity))
		f.course = known.course.from(st.siteOf(entity))
		if name := string(entity.ID()); slices.Contains(heroes, name) && st.visits[name] == nil {
			v.fail("%s spawns %s, whom nobody plays there", st, name)
		}
	case known.writer.instance != st.instance || known.writer != st && st.instance != lastingInstance:
		v.fail("%s spawns %s with state from %s", st, entity.ID(), known.writer)
	}
	return nil
}

func pouchOf(entity *greenroom.Entity) pouch {
	has, _ := greenroom.LoadState[pouch](entity)
	return *cmp.Or(has, &pouch{})
}

func (st *stage) despawned(entity *greenroom.Entity) {
	f := st.figureOf(entity)
	st.present = slices.DeleteFunc(st.present, func(other *figure) bool { return other == f })
	if f.course != nil {
		st.note("despawns %s", entity.ID())
		if st.v.random.IntN(2) == 0 {
			st.stamp(f, 0)
		}
	}
}

func (st *stage) figureOf(entity *greenroom.Entity) *figure {
	if at := slices.IndexFunc(st.present, func(f *figure) bool { return f.Entity == entity }); at >= 0 {
		return st.present[at]
	}
	return nil
}

// stamp saves a traveller with more coins, and reports whether the stream took that.
func (st *stage) stamp(f *figure, coins int) bool {
	v, before := st.v, pouchOf(f.Entity)
	next := &stamp{who: f.ID(), parent: before.Stamp, coins: before.Coins + coins, course: f.course, writer: st}
	if earlier := v.stamps[before.Stamp]; earlier != nil {
		next.who = earlier.who
	}
	if err := greenroom.SaveState(f.Entity, &pouch{len(v.stamps), next.coins}); err != nil {
		if !errors.Is(err, greenroom.ErrNotLive) {
			st.expect(err)
		}
		return false
	}
	st.note("gives %s the stamp %d after %d", f.ID(), len(v.stamps), before.Stamp)
	if played := st.visits[string(f.ID())]; played != nil && !f.stale {
		played.stamp = len(v.stamps)
	}
	v.stamps = append(v.stamps, next)
	return true
}

// setOut gives a traveller a goal. If the returned function finds that reached, no commit can have the traveller without it.
func (st *stage) setOut(f *figure, goal site) (reach func(), ok bool) {
	before := f.course
	next := cmp.Or(before, &course{}).from(st.siteOf(f.Entity))
	next.goal, f.course = goal, next
	if !st.stamp(f, 0) {
		f.course = before
		return nil, false
	}
	return func() {
		if !f.Live() || st.siteOf(f.Entity) == goal {
			*next = *next.from(goal)
		}
	}, true
}

// anyFigure returns one that the game can act on, or nil.
func (st *stage) anyFigure(fits func(*figure) bool) *figure {
	return pick(slices.DeleteFunc(slices.Clone(st.present), func(f *figure) bool {
		_, err := greenroom.LoadState[pouch](f.Entity)
		return !f.Live() || err != nil || f.sending || !fits(f)
	}), st.v.random)
}

func isTraveller(f *figure) bool { return f.course != nil }

func (st *stage) walk() {
	f := st.anyFigure(func(f *figure) bool { return isTraveller(f) && !designed(f.ID()) && !slices.Contains(caravan, f.ID()) })
	if f == nil {
		return
	}
	move := f.Move
	if slices.Contains(heroes, string(f.ID())) {
		played := st.visits[string(f.ID())]
		if played == nil || played.Entity() != f.Entity {
			return
		}
		move = played.Move
	}
	at, place := st.anySite()
	if reach, ok := st.setOut(f, at.within(st.instance)); ok {
		st.note("moves %s to %v", f.ID(), at)
		st.expect(move(place))
		reach()
	}
}

func (st *stage) holds(f *figure) bool {
	player := st.Player(string(f.ID()))
	return player != nil && player.Held()
}

func (st *stage) send() {
	v := st.v
	f := st.anyFigure(func(f *figure) bool {
		// Now and then one of the realm's own sets out too, from ground that will still be there when it returns.
		setsOut := st.instance == "" && designed(f.ID()) && st.siteOf(f.Entity).Map < doomedMap
		return isTraveller(f) && !st.holds(f) || setsOut && v.random.IntN(20) == 0
	})
	to := pick(slices.DeleteFunc(append([]string{"", ""}, instances...), func(name string) bool { return name == st.instance }), v.random)
	if f == nil {
		return
	}
	party := []*figure{f}
	if at := slices.Index(caravan, f.ID()); at >= 0 {
		party = append(party, st.figureOf(st.Entity(caravan[1-at])))
	}
	if slices.Contains(party, nil) {
		return
	}
	at, place := st.anySite()
	var reaches []func()
	for _, each := range party {
		goal := site{at.Map, at.At.Add(each.Place().Position.Sub(f.Place().Position))}
		reach, ok := st.setOut(each, goal.within(to))
		if !ok {
			return
		}
		each.sending, reaches = true, append(reaches, reach)
	}
	st.note("sends %s to %v in %q", f.ID(), at, to)
	st.host.unanswered++
	st.Send(f.Entity, greenroom.Destination{Level: levelOfInstance[to], Instance: to, Place: place}, func(id greenroom.EntityID, err error) {
		st.host.unanswered--
		st.note("has sent %s as %q: %v", f.ID(), id, err)
		for _, each := range party {
			each.sending = false
			if err == nil && each.Live() {
				v.fail("%s has been sent, and is still live on %s", each.ID(), st)
			}
		}
		if err == nil {
			v.counts.sends++
		} else if !errors.Is(err, greenroom.ErrNotLive) {
			st.expect(err)
		}
		st.reenter()
	})
	for _, reach := range reaches {
		reach()
	}
}

func (st *stage) trade() {
	from := st.anyFigure(func(f *figure) bool { return pouchOf(f.Entity).Coins > 0 })
	to := st.anyFigure(func(f *figure) bool { return isTraveller(f) && f != from })
	if from == nil || to == nil || !st.stamp(from, -1) {
		return
	}
	st.v.counts.trades++
	if !st.stamp(to, 1) {
		st.stamp(from, 1)
	}
}

// loot changes an instance: it marks one of the level's objects, or drops something.
func (st *stage) loot() {
	v := st.v
	if st.instance == "" {
		return
	}
	has := &pouch{Stamp: len(v.stamps)}
	v.stamps = append(v.stamps, &stamp{writer: st, made: time.Now()})
	st.note("leaves the stamp %d", has.Stamp)
	if f := st.anyFigure(func(f *figure) bool { return designed(f.ID()) && pouchOf(f.Entity).Stamp == 0 }); f != nil {
		st.expect(greenroom.SaveState(f.Entity, has))
		if v.random.IntN(3) == 0 {
			f.Park()
		}
		return
	}
	_, place := st.anySite()
	_, err := st.Spawn(greenroom.SpawnConfig{Class: "coin", Place: place, State: []greenroom.Slot{greenroom.NewSlot("", has)}})
	st.expect(err)
}

func (st *stage) endInstance(name string) *ending {
	v := st.v
	st.note("ends %s", name)
	asked := &ending{instance: name}
	for number := range v.local {
		if v.stamps[number].writer.instance == name {
			asked.doomed = append(asked.doomed, number)
		}
	}
	// The end's own commit may land at once, and be read by a callback.
	v.endings = append(v.endings, asked)
	asked.commit = st.EndInstance(name)
	return asked
}

// visit is a player, and what the game has been told of it.
type visit struct {
	*greenroom.Player
	// stamp is the last that it was given, or zero.
	stamp int
	// leftLive is set if it had its entity when it left.
	leftLive, replaced, over bool
}

// join logs a hero in. With follows, the client goes wherever it is sent.
func (st *stage) join(name string, replace, follows bool) {
	v, first, played := st.v, st.visits[name], &visit{}
	v.logins[name]++
	login := v.logins[name]
	told := func(what string) {
		st.note("tells %s: %s", name, what)
		if played.over {
			v.fail("%s hears %s after its end", name, what)
		}
	}
	occupied := first != nil && !first.Ended()
	player, err := st.Join(greenroom.PlayerConfig{
		Name: name, Class: "hero", Start: greenroom.Place{Position: fixedHomes[0]}, Replace: replace, Confined: v.random.IntN(2) == 0,
		View: greenroom.ViewConfig{Enter: 30},
		OnArrive: func(player *greenroom.Player) {
			told("arrive")
			v.counts.arrivals++
			if st.figureOf(player.Entity()) == nil || pouchOf(player.Entity()).Stamp == 0 || player.Observer() == nil || player.View() == nil {
				v.fail("%s has arrived on %s without its entity, its state, its observer or its view", name, st)
			}
			st.reenter()
		},
		OnHold: func(*greenroom.Player) {
			told("hold")
			st.reenter()
		},
		OnEnd: func(_ *greenroom.Player, err error) {
			told(fmt.Sprint("end, ", err))
			st.ended(name, played, err, login == v.logins[name])
			if to, moved := errors.AsType[*greenroom.ElsewhereError](err); moved && follows {
				v.redirected[name] = to
			}
			st.reenter()
		},
	})
	st.note("joins %s, replacing: %v: %v", name, replace, err)
	switch {
	case errors.Is(err, greenroom.ErrClosed):
	case occupied && !replace != errors.Is(err, greenroom.ErrExists), err != nil && !errors.Is(err, greenroom.ErrExists):
		v.fail("joining %s, who is logged in: %v: %v", name, occupied, err)
	case err == nil:
		played.Player, st.visits[name] = player, played
		st.host.unanswered++
		if occupied {
			first.replaced = true
		}
	}
}

// ended checks what OnEnd has promised. latest says that the name has not been joined since.
func (st *stage) ended(name string, played *visit, err error, latest bool) {
	v, id := st.v, greenroom.EntityID(name)
	played.over = true
	st.host.unanswered--
	if st.visits[name] == played {
		delete(st.visits, name)
	}
	v.readCommits()
	to, moved := errors.AsType[*greenroom.ElsewhereError](err)
	switch replaced := errors.Is(err, greenroom.ErrReplaced); {
	case replaced != played.replaced && !st.host.excused(err) && !errors.Is(err, greenroom.ErrClosed):
		v.fail("%s was replaced: %v, and ends with %v", name, played.replaced, err)
	case replaced:
		v.counts.replacements++
	case err != nil && !moved:
		st.expect(err)
	case played.stamp != 0 && !v.descends(v.durable[id], played.stamp):
		v.fail("%s ends with %v, and the store has its stamp %d, not %d", name, err, v.durable[id], played.stamp)
	case moved && to.Level != levelOfInstance[to.Instance] && to.Level != "":
		v.fail("%s is sent to %+v", name, to)
	case err == nil && latest && played.leftLive && !v.world[id].Parked:
		v.fail("%s has left, and is not parked", name)
	}
}

func (st *stage) play() {
	v, name := st.v, pick(heroes, st.v.random)
	v.counts.moves++
	switch roll := v.random.IntN(100); {
	case v.broken():
	case roll < 8:
		st.join(name, v.random.IntN(2) == 0, v.random.IntN(8) > 0)
	case roll < 11:
		if played := st.visits[name]; played != nil {
			st.note("has %s leave", name)
			played.leftLive = played.leftLive || played.Entity() != nil
			played.Leave()
		}
	case roll < 12:
		st.endInstance(pick(instances, v.random))
	case st.Level() == nil:
	case roll < 15:
		_, place := st.anySite()
		st.Observe(place)
	case roll < 35:
		st.send()
	case roll < 55:
		st.walk()
	case roll < 65:
		st.loot()
	default:
		st.trade()
	}
}

func (st *stage) reenter() {
	st.v.yield()
	if host := st.host; !st.v.auditing && !host.ended && host.depth < 2 && st.v.random.IntN(100) < st.v.reentryRate {
		host.depth++
		st.play()
		host.depth--
	}
}
