package realm

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

func only(name string) func(*world.Map) bool {
	return func(place *world.Map) bool { return place.Name == name }
}

// strand leaves the goblin in the east, which only the server old has. The server home has the west, and takes the
// goblin for parked. So only finder, which starts last, knows that the goblin has lost its ground.
func strand(t *testing.T) (home, old, finder *server) {
	with := setup{stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
	old = start(t, with)
	old.pin("east")
	with.assets = realm("realm.yaml", westOnly)
	home = start(t, with)
	home.pin("west")
	home.Entity(goblinID).Park()
	home.play(5 * time.Second)
	check(t, old.await(func(done func(error)) { old.Summon(goblinID, at(500, 100), done) }))
	old.play(5 * time.Second)
	finder = start(t, with)
	finder.play(5 * time.Second)
	return home, old, finder
}

func TestALevelObjectComesHomeOnceARemovedMapIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home, old, finder := strand(t)
		old.stop()
		finder.play(5 * time.Second)
		home.until("the goblin is home", func() bool { return home.Entity(goblinID) != nil })
		finder.until("it has let go", func() bool { return finder.Stats().Records == 0 })
	})
}

func TestALevelObjectComesHomeFromAShrunkMapThatAnotherServerKeeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
		old := start(t, with)
		with.assets = realm("east.tmx", tmx(10, ""))
		keeper, home := start(t, with), start(t, with)
		keeper.play(5 * time.Second)
		home.play(5 * time.Second)

		old.pin("west", "east")
		check(t, old.Entity(goblinID).Move(at(620, 300)))
		old.stop()
		keeper.pin("east")
		home.pin("west")
		home.until("the goblin is home", func() bool { keeper.room.Tick(greenroom.Budget{}); return home.Entity(goblinID) != nil })
	})
}

func TestALevelObjectComesHomeSoonAfterAnOldServersLastCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
		old := start(t, with)
		old.pin("east")
		with.room.ManualFollow = true
		home := start(t, with)
		home.pin("west")
		home.Entity(goblinID).Park()
		home.swap(realm("realm.yaml", westOnly))
		home.play(2 * time.Second)
		check(t, old.await(func(done func(error)) { old.Summon(goblinID, at(500, 100), done) }))
		old.stop()
		home.until("the goblin is home", func() bool { return home.Entity(goblinID) != nil })
	})
}

func TestADrainDoesNotWaitForARemovedMap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, _, finder := strand(t)
		finder.Drain()
		finder.until("it is drained", finder.Drained)
	})
}

func TestALevelObjectComesHomeOnceABarredMapIsRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{room: greenroom.RoomConfig{ManualFollow: true}, stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
		old := start(t, with)
		old.pin("west", "east")
		check(t, old.Entity(goblinID).Move(at(620, 300)))
		old.stop()

		with.assets, with.stream.MayClaim = realm("east.tmx", tmx(10, "")), only("west")
		s := start(t, with)
		s.pin("west")
		s.play(5 * time.Second)
		s.swap(realm("realm.yaml", westOnly))
		s.until("the goblin is home", func() bool { return s.Entity(goblinID) != nil })
	})
}

// keepGoblinInEast starts a server that has only the east, with the goblin in its far corner.
func keepGoblinInEast(t *testing.T, with setup) *server {
	s := start(t, with)
	west := s.pin("west")
	s.pin("east")
	check(t, s.Entity(goblinID).Move(at(620, 300)))
	west.Release()
	s.play(time.Minute)
	return s
}

func TestAMapThatComesBackIsBarredAlthoughARecordWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{room: greenroom.RoomConfig{ManualFollow: true}, stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
		old := keepGoblinInEast(t, with)

		with.assets, with.stream.MayClaim = realm("realm.yaml", westOnly), only("west")
		s := start(t, with)
		s.pin("west")
		s.play(5 * time.Second)
		s.swap(realm("east.tmx", tmx(10, "")))
		s.play(time.Second)
		east := s.Pin("east")
		s.play(time.Second)
		old.stop()
		s.play(10 * time.Second)
		if east.Ready() {
			t.Error("the server has a map that it may not claim")
		}
	})
}

// fleet has the servers west and east, which are named for the maps that they keep.
type fleet map[string]*server

func startFleet(t *testing.T, with setup, confined bool) fleet {
	servers := fleet{}
	for _, name := range []string{"west", "east"} {
		with.stream.Server.Name = name
		if confined {
			with.stream.MayClaim = only(name)
		}
		servers[name] = start(t, with)
	}
	return servers
}

func (f fleet) settle() {
	for end := time.Now().Add(5 * time.Second); time.Now().Before(end); {
		f["west"].tick()
		f["east"].tick()
	}
}

func (f fleet) stop() {
	f["west"].stop()
	f["east"].stop()
}

// visit logs ann in, whose Start is in the west. end gets the error that the visit ends with.
func (f fleet) visit(on string, end *error) *greenroom.Player {
	player, err := f[on].Join(greenroom.PlayerConfig{Name: "ann", Class: "hero", Start: at(10, 10), OnEnd: func(_ *greenroom.Player, err error) { *end = err }})
	check(f[on].t, err)
	f.settle()
	return player
}

// arrives follows the redirects of a login, and checks the servers that it has been to, and that ann has her coins.
func (f fleet) arrives(route ...string) {
	t, went := f["west"].t, []string{route[0]}
	t.Helper()
	for len(went) <= len(route) {
		var end error
		if entity := f.visit(went[len(went)-1], &end).Entity(); entity != nil {
			if !slices.Equal(went, route) || entity.Position() != at(10, 10).Position || f["west"].coins(entity) != 7 {
				t.Errorf("ann went by %v to %v, and has %d coins", went, entity.Position(), f["west"].coins(entity))
			}
			return
		}
		var elsewhere *greenroom.ElsewhereError
		if !errors.As(end, &elsewhere) {
			t.Fatalf("ann went by %v, and is held or has ended: %v", went, end)
		}
		went = append(went, elsewhere.Map)
	}
	t.Errorf("ann goes in circles: %v", went)
}

// walkEast has a new player leave the west for a corner of the east, where no server has yet seen her.
func (f fleet) walkEast() {
	var end error
	player := f.visit("west", &end)
	check(f["west"].t, greenroom.SaveState(player.Entity(), &purse{7}))
	check(f["west"].t, player.Move(at(620, 300)))
	f.settle()
}

func TestAPlayerWhoseGroundShrinksAwayGoesToAStartOnAnotherServer(t *testing.T) {
	for _, confined := range []bool{false, true} {
		t.Run(fmt.Sprint("MayClaim=", confined), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startFleet(t, setup{room: greenroom.RoomConfig{ManualFollow: true}, stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}, confined)
				f["west"].pin("west")
				f["east"].pin("east")
				f.walkEast()
				var end error
				if f.visit("east", &end).Entity() == nil {
					t.Fatal(end)
				}
				f["west"].swap(realm("east.tmx", tmx(10, "")))
				f["east"].swap(realm("east.tmx", tmx(10, "")))
				f.settle()
				if elsewhere := new(greenroom.ElsewhereError); !errors.As(end, &elsewhere) || elsewhere.Server != (store.Server{Name: "west"}) {
					t.Fatal(end)
				}
				f.arrives("west")
			})
		})
	}
}

func TestAPlayerLeftInAShrunkMapIsFreedByTheServerForThat(t *testing.T) {
	for name, fleet := range map[string]struct{ confined, kept bool }{"kept": {false, true}, "kept and barred": {true, true}, "free and barred": {true, false}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				with := setup{stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
				old := startFleet(t, with, true)
				old.walkEast()
				old.stop()

				with.assets = realm("east.tmx", tmx(10, ""))
				f := startFleet(t, with, fleet.confined)
				f["west"].pin("west")
				if fleet.kept {
					f["east"].pin("east")
				}
				f.arrives("west", "east", "west")
			})
		})
	}
}

func TestAPlayerGoesToItsStartAlthoughThatServerStillSeesTheOldGround(t *testing.T) {
	for _, loggedIn := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			f := startFleet(t, setup{room: greenroom.RoomConfig{ManualFollow: true}, stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}, false)
			f["west"].pin("west")
			f["east"].pin("east")
			f.walkEast()
			route := []string{"west"}
			if player := f.visit("east", new(error)); !loggedIn {
				player.Leave()
				route = []string{"west", "east", "west"}
			}
			f["east"].swap(realm("east.tmx", tmx(10, "")))
			f.settle()
			f.arrives(route...)
		})
	}
}

func TestAPlayerWhoseHomeIsGoneServesItsRemoval(t *testing.T) {
	inBoth(t, func(t *testing.T, with setup) {
		with.room.ManualFollow = true
		s := start(t, with)
		first, err := s.Join(greenroom.PlayerConfig{Name: "ann", Class: "hero", Start: at(620, 300), OnEnd: func(*greenroom.Player, error) {}})
		check(t, err)
		s.play(time.Second)
		check(t, first.Move(at(100, 100)))
		s.play(time.Second)
		ann, err := s.Join(greenroom.PlayerConfig{Name: "ann", Class: "hero", Start: at(10, 10), Replace: true})
		check(t, err)
		s.swap(realm("east.tmx", tmx(10, "")))
		s.play(time.Second)

		ann.Entity().RemoveFor(time.Minute)
		s.play(59 * time.Second)
		early := ann.Entity() != nil
		s.play(2 * time.Second)
		if early || ann.Entity() == nil || ann.Entity().Position() != at(10, 10).Position {
			t.Errorf("back early: %v, and now held: %v", early, ann.Held())
		}
	})
}

func TestMayClaimIsAskedAgainAlthoughARecordWaitsForTheMap(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			with := setup{stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
			old := keepGoblinInEast(t, with)

			with.assets = realm("east.tmx", tmx(10, ""))
			with.stream.MayClaim = func(place *world.Map) bool { return allowed || place.Name == "west" }
			s := start(t, with)
			s.pin("west")
			s.play(5 * time.Second)
			allowed = !allowed
			east := s.Pin("east")
			s.play(time.Second)
			old.stop()
			s.play(10 * time.Second)
			if east.Ready() != allowed {
				t.Errorf("MayClaim now says %v, and the east is ready: %v", allowed, east.Ready())
			}
		})
	}
}

func TestAnOldServerLeavesAPlayerOnGroundThatOnlyTheMapsServerHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startFleet(t, setup{room: greenroom.RoomConfig{ManualFollow: true}, stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}, false)
		f["west"].pin("west")
		f["east"].pin("east")
		f.walkEast()
		f.visit("east", new(error)).Leave()
		f["west"].swap(realm("east.tmx", tmx(10, "")))
		f.settle()

		var end error
		f.visit("west", &end)
		elsewhere, sent := errors.AsType[*greenroom.ElsewhereError](end)
		if !sent || elsewhere.Server.Name != "east" || f.visit("east", &end).Entity().Position() != at(620, 300).Position {
			t.Errorf("ann has lost her place: %v", end)
		}
	})
}

func TestAPlayerWhoseMapHasGoneToAnotherLevelBeginsAtItsStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
		old := startFleet(t, with, false)
		old.walkEast()
		old.stop()

		with.assets = realm("realm.yaml", westOnly, "other.yaml", "chunks: [{file: east.tmx}]")
		f := startFleet(t, with, false)
		other, err := f["east"].room.Stream("other.yaml", with.stream)
		check(t, err)
		f["east"].until("the other level has the east", other.PinAll().Ready)
		f.arrives("west")
	})
}

func TestAnOldServerSendsAPlayerToAMapThatItHasNeverHad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{assets: realm("realm.yaml", westOnly), room: greenroom.RoomConfig{ManualFollow: true}}
		with.stream.Store = memstore.New(t, memstore.Config{})
		f := startFleet(t, with, false)
		f.settle()
		f["east"].swap(realm())
		f.settle()
		f["east"].pin("east")
		ann, err := f["east"].Join(greenroom.PlayerConfig{Name: "ann", Class: "hero", Start: at(620, 300)})
		check(t, err)
		f["east"].until("she is in", func() bool { return ann.Entity() != nil })
		ann.Leave()
		f.settle()

		var end error
		f.visit("west", &end)
		if to, sent := errors.AsType[*greenroom.ElsewhereError](end); !sent || to.Server.Name != "east" {
			t.Errorf("her login on the old server has ended with %v", end)
		}
	})
}

func TestAPlayerWhoEnteredAMapAsItWentToAnotherLevelBeginsAtItsStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
		old := startFleet(t, with, false)
		with.assets = realm("realm.yaml", westOnly, "other.yaml", "chunks: [{file: east.tmx}]")
		next := start(t, with)
		next.play(time.Second)
		old.walkEast()
		old.stop()

		other, err := next.room.Stream("other.yaml", with.stream)
		check(t, err)
		next.until("the other level has the east", other.PinAll().Ready)
		fleet{"west": next, "east": next}.arrives("west")
	})
}
