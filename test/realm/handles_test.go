package realm

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/store"
)

func holding(coins int) []greenroom.Slot {
	return []greenroom.Slot{greenroom.NewSlot("", &purse{coins})}
}

func TestTwoPlayersCannotPickUpOneCoin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, setup{})
		s.pin("west")
		s.spawnLive(greenroom.SpawnConfig{Class: "coin", Place: at(200, 200), State: holding(3)})
		view, err := s.Observe(at(200, 200)).Watch(greenroom.ViewConfig{Enter: 20})
		check(t, err)
		s.play(time.Second)
		picked := 0
		for range 2 {
			for coin := range view.Entities() {
				if worth, _ := greenroom.LoadState[purse](coin); worth != nil {
					picked += worth.Coins
					coin.Remove()
				}
			}
		}
		if picked != 3 {
			t.Errorf("%d coins were picked up, of 3", picked)
		}
	})
}

func TestAHandleOfARemovedEntitySparesItsNamesake(t *testing.T) {
	for _, stored := range []bool{false, true} {
		t.Run(map[bool]string{false: "memory", true: "store"}[stored], func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var with setup
				if stored {
					with.file = newFile(t)
				}
				s := start(t, with)
				s.pin("west")
				boss := greenroom.SpawnConfig{Class: "goblin", Name: "boss", Place: at(10, 10), State: []greenroom.Slot{greenroom.NewSlot("", &purse{100})}}
				dead := s.spawnLive(boss)
				dead.Remove()
				s.play(5 * time.Second)
				next := s.spawnLive(boss)
				if err := greenroom.SaveState(dead, &purse{0}); s.coins(next) != 100 {
					t.Errorf("saving the dead boss returned %v, and left the new one %d of its 100 coins", err, s.coins(next))
				}
				dead.Remove()
				s.play(time.Second)
				if !next.Live() {
					t.Error("removing the dead boss again has removed the new one")
				}
			})
		})
	}
}

func TestADesignersGroupSleepsTogether(t *testing.T) {
	const member = ` type="goblin" x="40" y="60"><properties><property name="group" value="cart"/></properties></object>`
	synctest.Test(t, func(t *testing.T) {
		s := start(t, setup{assets: realm("west.tmx", tmx(20, `<object id="1"`+member+`<object id="2"`+member))})
		s.pin("west").Release()
		for range 20 {
			s.room.Tick(greenroom.Budget{Steps: 1})
			if s.live() == 1 {
				t.Fatal("a tick ended with one of the two live")
			}
		}
	})
}

func TestAGroupThatIsMovedBackInADespawnStaysWhole(t *testing.T) {
	const member = ` type="goblin" x="40" y="60"><properties><property name="group" value="cart"/></properties></object>`
	synctest.Test(t, func(t *testing.T) {
		with := setup{assets: realm("west.tmx", tmx(20, `<object id="1"`+member+`<object id="2"`+member))}
		with.stream.Despawn = func(entity *greenroom.Entity) { check(t, entity.Move(at(10, 10))) }
		s := start(t, with)
		s.pin("west")
		check(t, s.Entity(goblinID).Move(at(500, 100)))
		if s.live() == 1 {
			t.Error("one of the two is live")
		}
		s.until("both are back", func() bool { return s.live() == 2 })
	})
}

func TestEditReachesAnEntityWhereverItIs(t *testing.T) {
	inBoth(t, func(t *testing.T, with setup) {
		s := start(t, with)
		pin := s.pin("west")
		s.spawnLive(greenroom.SpawnConfig{Class: "hero", Name: "parked", Place: at(10, 10)}).Park()
		s.spawnLive(greenroom.SpawnConfig{Class: "hero", Name: "removed", Place: at(10, 10)}).RemoveFor(time.Hour)
		s.spawn(greenroom.SpawnConfig{Class: "hero", Name: "asleep", Place: at(500, 10)})
		pin.Release()
		s.play(5 * time.Second)

		var kept *greenroom.Record
		for _, id := range []greenroom.EntityID{"parked", "removed", "asleep", goblinID} {
			check(t, s.await(func(done func(error)) {
				s.Edit(id, func(record *greenroom.Record, err error) {
					if kept = record; err == nil {
						record.Respawn()
						err = greenroom.SaveState(record, &purse{len(id)})
					}
					done(err)
				})
			}))
		}
		if err := greenroom.SaveState(kept, &purse{}); !errors.Is(err, greenroom.ErrNotLive) || kept.Remove() {
			t.Errorf("after its callback, a record gives %v", err)
		}
		err := s.await(func(done func(error)) { s.Edit("nobody", func(_ *greenroom.Record, err error) { done(err) }) })
		if !errors.Is(err, greenroom.ErrUnknownName) {
			t.Errorf("an unknown id gives %v", err)
		}

		s.play(5 * time.Second)
		s.pin("west", "east")
		s.Summon("parked", at(10, 10), nil)
		s.play(time.Second)
		for _, id := range []greenroom.EntityID{"parked", "removed", "asleep", goblinID} {
			if coins := s.coins(s.Entity(id)); coins != len(id) {
				t.Errorf("%s has %d coins", id, coins)
			}
		}
	})
}

func TestAnEditAfterAResetIsNotLostWithTheOldRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, setup{})
		s.pin("west")
		check(t, s.Reset())
		s.Edit(goblinID, func(record *greenroom.Record, err error) {
			check(t, err)
			check(t, greenroom.SaveState(record, &purse{7}))
		})
		s.play(time.Second)
		if coins := s.coins(s.Entity(goblinID)); coins != 7 {
			t.Errorf("it has %d coins", coins)
		}
	})
}

func TestAnExpiredGroupCapturesNoNewMember(t *testing.T) {
	inBoth(t, func(t *testing.T, with setup) {
		s := start(t, with)
		s.pin("west")
		s.spawn(greenroom.SpawnConfig{Class: "coin", Group: "hoard", Place: at(500, 10), Lifetime: time.Millisecond})
		time.Sleep(time.Second)
		if chunk := s.spawnLive(greenroom.SpawnConfig{Class: "coin", Group: "hoard", Place: at(10, 10)}).Chunk(); chunk.Name() != "west" {
			t.Errorf("it is in %s", chunk.Name())
		}
	})
}

func TestLocateCallsAMapByItsName(t *testing.T) {
	inBoth(t, func(t *testing.T, with setup) {
		s := start(t, with)
		s.pin("west")
		parked := s.spawnLive(greenroom.SpawnConfig{Class: "hero", Name: "ann", Place: at(10, 10)})
		parked.Park()
		asleep := s.spawn(greenroom.SpawnConfig{Class: "coin", Place: at(500, 100)})
		s.play(time.Minute)
		for id, want := range map[greenroom.EntityID]string{goblinID: "west", "ann": "west", asleep: "east"} {
			check(t, s.await(func(done func(error)) {
				s.Locate(id, func(found greenroom.Whereabouts, err error) {
					if found.Place.Map != want {
						t.Errorf("%s is in %q", id, found.Place.Map)
					}
					done(err)
				})
			}))
		}
	})
}

func TestRespawnReportsThatAnotherServerHasTheObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startFleet(t, setup{stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}, false)
		west, east := f["west"], f["east"]
		west.pin("west")
		east.pin("east")
		object := west.Entity(goblinID).Object().ID
		check(t, west.Entity(goblinID).Move(at(500, 100)))
		f.settle()

		check(t, west.Chunk("west").Respawn(object))
		f.settle()
		if len(west.errors) != 1 || !errors.Is(west.errors[0], store.ErrOwned) || west.live() != 0 || east.live() != 1 {
			t.Errorf("%d are live in the west and %d in the east, with the errors %v", west.live(), east.live(), west.errors)
		}
	})
}
