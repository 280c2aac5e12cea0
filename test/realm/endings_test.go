package realm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/internal/testkit/rig"
)

func TestWhatAnEndingRoundSavesEndsWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s *server
		keepers := func() []greenroom.Keeper { return []greenroom.Keeper{s.Map("west"), s.Chunk("west"), s.Chunk("east")} }
		var seen []int
		spend := func() {
			for _, keeper := range keepers() {
				seen = append(seen, s.coins(keeper))
				check(t, greenroom.SaveState(keeper, &purse{3}))
			}
		}
		s = start(t, setup{stream: greenroom.StreamConfig{
			Despawn: func(*greenroom.Entity) { spend() }, OnChunkDeactivate: func(*greenroom.Chunk) { spend() },
		}})
		s.pin("west", "east")
		save := func(coins int) {
			for _, keeper := range keepers() {
				check(t, greenroom.SaveState(keeper, &purse{coins}))
			}
		}
		save(100)
		export, err := s.Export()
		check(t, err)
		save(50)

		check(t, s.Restore(export))
		s.play(time.Second)
		for _, keeper := range keepers() {
			if coins := s.coins(keeper); coins != 100 || len(seen) != 9 || seen[0] != 50 {
				t.Errorf("the restored round has %d coins, and the last one saw %v", coins, seen)
			}
		}
		keepers = func() []greenroom.Keeper { return nil }
	})
}

func TestWhatIsSavedAfterAResetIsTheNewRounds(t *testing.T) {
	for _, inDespawn := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var s *server
			reset := func() {
				check(t, s.Reset())
				if coins := s.coins(s.Chunk("west")); coins != -1 {
					t.Errorf("the new round begins with %d coins", coins)
				}
				check(t, errors.Join(greenroom.SaveState(s.Chunk("west"), &purse{7}), greenroom.SaveState(s.Map("west"), &purse{7})))
			}
			resets := inDespawn
			s = start(t, setup{stream: greenroom.StreamConfig{Despawn: func(*greenroom.Entity) {
				if resets {
					resets = false
					reset()
				}
			}}})
			s.pin("west")
			check(t, greenroom.SaveState(s.Chunk("west"), &purse{1}))
			if s.Entity(goblinID).Remove(); !inDespawn {
				reset()
			}
			s.play(time.Second)
			if s.coins(s.Chunk("west")) != 7 || s.coins(s.Map("west")) != 7 {
				t.Errorf("in Despawn %v: the chunk has %d, and the map %d", inDespawn, s.coins(s.Chunk("west")), s.coins(s.Map("west")))
			}
		})
	}
}

func TestALockstepWorldHasNoStateUntilItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{room: greenroom.RoomConfig{Lockstep: true}, stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
		first := start(t, with)
		first.pin("west")
		check(t, greenroom.SaveState(first.Map("west"), &purse{7}))

		second := start(t, with)
		second.play(5 * time.Second)
		if has, err := greenroom.LoadState[purse](second.Map("west")); !errors.Is(err, greenroom.ErrNotReady) {
			t.Errorf("while another server has the world, its map has %v, %v", has, err)
		}
	})
}

func TestADrainSavesAndFreesTheWorld(t *testing.T) {
	for _, lockstep := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			with := setup{room: greenroom.RoomConfig{Lockstep: lockstep}, stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
			with.stream.Despawn = func(goblin *greenroom.Entity) { check(t, greenroom.SaveState(goblin, &purse{7})) }
			old := start(t, with)
			old.pin("west")
			old.Drain()
			old.until("it is drained", old.Drained)

			next := start(t, with)
			next.pin("west")
			if coins := next.coins(next.Entity(goblinID)); coins != 7 || old.live() != 0 {
				t.Errorf("lockstep %v: the goblin has %d coins, and the old server has %d entities", lockstep, coins, old.live())
			}
		})
	}
}

func TestACommitBehindARequestEndsWithItsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, setup{})
		life, cancel := context.WithCancel(t.Context())
		room := s.pipe.NewRoom(life, greenroom.RoomConfig{})
		stream, err := room.Stream("realm.yaml", greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})})
		check(t, err)
		s.until("it is ready", func() bool { room.Tick(greenroom.Budget{}); return stream.Ready() })

		stream.Edit(goblinID, func(*greenroom.Record, error) {})
		commit := stream.Commit()
		cancel()
		synctest.Wait()
		if !errors.Is(commit.Err(), greenroom.ErrClosed) {
			t.Errorf("the commit has ended: %v, with %v", rig.Ended(commit), commit.Err())
		}
	})
}

func TestAnEndingRoundCannotChangeTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s *server
		var refusals []error
		s = start(t, setup{assets: realm("realm.rules.yaml", gateRules), stream: greenroom.StreamConfig{Despawn: func(*greenroom.Entity) {
			_, err := s.Spawn(greenroom.SpawnConfig{Class: "coin", Place: at(10, 10)})
			refusals = append(refusals, err, s.Fire("open"))
			s.Edit(goblinID, func(_ *greenroom.Record, err error) { refusals = append(refusals, err) })
		}}})
		s.pin("west")
		check(t, s.Reset())
		s.play(time.Second)
		allRefused := len(refusals) == 3 && !slices.ContainsFunc(refusals, func(err error) bool { return !errors.Is(err, greenroom.ErrNotReady) })
		if !allRefused || s.live() != 1 || s.Chunk("east").State() == greenroom.ChunkActive {
			t.Errorf("%d are live after %v", s.live(), refusals)
		}
	})
}

func TestACommitDoesNotKeepAStreamWithoutItsWorldFromClosing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{assets: realm("realm.rules.yaml", gateRules), stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{}), Instance: "crypt"}}
		start(t, with).pin("west")
		s := start(t, with)
		check(t, s.Fire("open"))
		s.Close()
		commit := s.Commit()
		s.until("it has closed", func() bool { return s.Closed() && rig.Ended(commit) })
		if commit.Err() == nil || s.Commit().Err() == nil {
			t.Error("a commit has succeeded without the event")
		}
	})
}

func TestZonesHearOfAnEndingRoundBeforeTheNextBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const heroes = 20
		var s *server
		var left int
		reset := false
		// The map counts those who stand on the plate.
		count := func(change int) {
			check(t, greenroom.SaveState(s.Map("west"), &purse{max(s.coins(s.Map("west")), 0) + change}))
		}
		plates := `<object id="1" type="goblin" x="40" y="60"/><object id="2" name="plate" x="100" y="100" width="50" height="50"/>`
		s = start(t, setup{assets: realm("west.tmx", tmx(20, plates), "realm.rules.yaml", gateRules), stream: greenroom.StreamConfig{
			Solids:  true,
			OnEnter: func(*greenroom.Entity, greenroom.Zone) { count(1) },
			OnLeave: func(*greenroom.Entity, greenroom.Zone) {
				if on := s.coins(s.Map("west")); on != heroes-left {
					t.Errorf("%d have left, and %d stand on the plate", left, on)
				}
				left++
				count(-1)
				_, err := s.Spawn(greenroom.SpawnConfig{Class: "coin", Place: at(10, 10)})
				if fired := s.Fire("open"); !errors.Is(err, greenroom.ErrNotReady) || !errors.Is(fired, greenroom.ErrNotReady) {
					t.Errorf("Spawn returns %v, and Fire %v", err, fired)
				}
			},
			Spawn: func(*greenroom.Entity) error {
				if reset && left < heroes {
					t.Errorf("the next round begins when %d have left", left)
				}
				return nil
			},
		}})
		s.pin("west")
		// A group despawns in one step, so the zone's calls lag behind.
		for range heroes {
			s.spawn(greenroom.SpawnConfig{Class: "hero", Group: "party", Place: at(120, 120)})
		}
		s.until("all stand on the plate", func() bool { return s.coins(s.Map("west")) == heroes })

		reset = true
		check(t, s.Reset())
		s.play(time.Second)
		if on := s.coins(s.Map("west")); left != heroes || on != -1 || s.live() != 1 {
			t.Errorf("%d have left, and the next round has the count %d and %d entities", left, on, s.live())
		}
	})
}

func TestARoundThatEndsAmidDeferredStagesKeepsItsZoneCalls(t *testing.T) {
	const goblin = `<object id="%d" type="goblin" x="40" y="60"/>`
	// The east is only preloaded, and is the first to hear of the reset.
	assets := realm("west.tmx", tmx(20, fmt.Sprintf(goblin, 1)+`<object id="2" name="plate" x="100" y="100" width="50" height="50"/>`),
		"south.tmx", tmx(20, fmt.Sprintf(goblin+goblin+goblin, 1, 2, 3)),
		"realm.yaml", "chunks: [{file: west.tmx}, {file: east.tmx, position: [320, 0]}, {file: south.tmx, position: [0, 320]}]")
	for steps := 1; steps < 12; steps++ {
		synctest.Test(t, func(t *testing.T) {
			var s *server
			left := 0
			s = start(t, setup{assets: assets, stream: greenroom.StreamConfig{
				Solids: true, Radii: greenroom.Radii{Active: 20, Preload: 400},
				Stages: []greenroom.Stage{{Name: "ai", Deferred: true, Activate: func(*greenroom.Entity) error { return nil }}},
				OnLeave: func(*greenroom.Entity, greenroom.Zone) {
					left++
					check(t, greenroom.SaveState(s.Map("west"), &purse{7}))
				},
			}})
			s.pin("west")
			s.Observe(at(100, 100))
			s.spawn(greenroom.SpawnConfig{Class: "hero", Group: "party", Place: at(120, 120)})
			s.play(time.Second)
			s.Pin("south")
			s.room.Tick(greenroom.Budget{Steps: steps})
			check(t, s.Reset())
			s.play(time.Second)
			if coins := s.coins(s.Map("west")); left != 1 || coins != -1 {
				t.Errorf("after %d steps: %d have left, and the next round has %d coins", steps, left, coins)
			}
		})
	}
}
