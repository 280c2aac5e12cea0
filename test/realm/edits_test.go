package realm

import (
	"bytes"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/loader/pack"
)

const westOnly = "chunks: [{file: west.tmx}]"

func TestALevelObjectComesHomeFromARemovedMap(t *testing.T) {
	for _, stored := range []bool{false, true} {
		t.Run(map[bool]string{false: "export", true: "store"}[stored], func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var with setup
				if stored {
					with.file = newFile(t)
				}
				s := start(t, with)
				s.pin("west", "east")
				check(t, greenroom.SaveState(s.Entity(goblinID), &purse{7}))
				check(t, s.Entity(goblinID).Move(at(500, 100)))
				export, _ := s.Export()
				s.stop()

				with.assets = realm("realm.yaml", westOnly)
				s = start(t, with)
				if !stored {
					check(t, s.Restore(export))
				}
				s.pin("west")
				s.play(time.Minute)
				if s.Entity(goblinID) == nil {
					t.Fatalf("the goblin is gone; orphans reported: %v, errors: %v", s.orphans, s.errors)
				}
			})
		})
	}
}

func TestAHeroWhoseGroundIsGoneCanLogInAgain(t *testing.T) {
	for name, edited := range map[string]fstest.MapFS{"map removed": realm("realm.yaml", westOnly), "map shrunk": realm("east.tmx", tmx(10, ""))} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				with := setup{file: newFile(t)}
				s := start(t, with)
				s.pin("west", "east")
				s.spawnLive(greenroom.SpawnConfig{Class: "hero", Name: "ann", Place: at(620, 300)})
				s.stop()

				with.assets = edited
				s = start(t, with)
				s.until("all is active", s.PinAll().Ready)
				s.play(time.Minute)
				summoned := s.await(func(done func(error)) { s.Summon("ann", at(10, 10), done) })
				spawned := s.await(func(done func(error)) {
					s.spawn(greenroom.SpawnConfig{Class: "hero", Name: "ann", Place: at(10, 10), Done: done})
				})
				s.play(5 * time.Second)
				if s.Entity("ann") == nil {
					t.Errorf("all chunks are active, nothing reaches the hero, and OnOrphan heard %v\nSummon: %v\nSpawn: %v", s.orphans, summoned, spawned)
				}
			})
		})
	}
}

func TestAMapWithALongLocationKeepsItsEntities(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		long := strings.Repeat("a", 130) + "/" + strings.Repeat("b", 130) + ".tmx"
		with := setup{assets: realm(long, tmx(20, ""), "realm.yaml", "chunks: [{file: west.tmx}, {file: "+long+", name: east, position: [320, 0]}]")}
		s := start(t, with)
		s.pin("west", "east")
		check(t, s.Entity(goblinID).Move(at(400, 5)))
		s.spawnLive(greenroom.SpawnConfig{Class: "hero", Name: "ann", Place: at(400, 5)})
		export, err := s.Export()
		check(t, err)

		s = start(t, with)
		check(t, s.Restore(export))
		s.pin("west")
		s.pin("east")
		if got := s.Entity(goblinID).Position(); got != at(400, 5).Position || len(s.orphans) > 0 {
			t.Errorf("on the same level, the goblin is at %v, not {400 5 0}, and the orphans are %v", got, s.orphans)
		}
	})
}

func TestABakeNeverMultipliesOrRevivesState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := realm("west.tmx", tmx(200, `<object id="1" x="40" y="60"/><object id="2" x="1500" y="1500"/><object id="3" x="3000" y="3000"/>`),
			"realm.yaml", westOnly)
		with := setup{file: newFile(t), assets: source}
		s := start(t, with)
		s.pin("west")
		check(t, greenroom.SaveState(s.Chunk("west"), &purse{100}))
		check(t, greenroom.SaveState(s.Map("west"), &purse{5}))
		s.stop()

		// Each run finds what the last one left, in one piece, and spends 10 of it.
		for run, assets := range []fs.FS{baked(t, source), source, baked(t, source)} {
			with.assets = assets
			s = start(t, with)
			s.pin("west")
			var found []int
			for chunk := range s.Chunks() {
				if coins := s.coins(chunk); coins >= 0 {
					found = append(found, coins)
					check(t, greenroom.SaveState(chunk, &purse{coins - 10}))
				}
			}
			if len(found) != 1 || found[0] != 100-10*run || s.coins(s.Map("west")) != 5 || run == 0 && s.Stats().Active < 2 {
				t.Errorf("run %d: %d chunks have %v, and the map %d", run, s.Stats().Active, found, s.coins(s.Map("west")))
			}
			s.stop()
		}
	})
}

func baked(t *testing.T, source fs.FS) fs.FS {
	data, err := bake.Bytes(t.Context(), source)
	check(t, err)
	reader, err := pack.NewReader(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	return reader
}

func TestManyOrphansAreReportedOverManySteps(t *testing.T) {
	const coins, mostInAStep = 3000, 32
	synctest.Test(t, func(t *testing.T) {
		s := start(t, setup{})
		s.pin("west")
		for range coins {
			s.spawn(greenroom.SpawnConfig{Class: "coin", Place: at(500, 100)})
		}
		export, err := s.Export()
		check(t, err)

		s = start(t, setup{assets: realm("realm.yaml", westOnly)})
		check(t, s.Restore(export))
		for steps := 0; len(s.orphans) < coins; steps++ {
			_, before := s.core().World().Orphans.List()
			synctest.Wait()
			s.room.Tick(greenroom.Budget{Steps: 1, IgnoreGrant: true})
			if _, after := s.core().World().Orphans.List(); after-before > mostInAStep || steps > 2*coins {
				t.Fatalf("step %d found %d orphans", steps, after-before)
			}
		}
	})
}

func TestAServerThatLacksANewMapLeavesThoseInItAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}, assets: realm("realm.yaml", westOnly)}
		old := start(t, with)
		old.until("it is ready", old.Ready)

		with.assets = realm()
		updated := start(t, with)
		pin := updated.pin("west", "east")
		check(t, updated.Entity(goblinID).Move(at(500, 100)))
		pin.Release()
		updated.play(5 * time.Second)

		pin = old.pin("west")
		check(t, old.await(func(done func(error)) { old.Edit(goblinID, func(_ *greenroom.Record, err error) { done(err) }) }))
		old.play(5 * time.Second)
		if old.Entity(goblinID) != nil || len(old.orphans) > 0 {
			t.Errorf("the old server has taken the goblin home, or reports %v", old.orphans)
		}
		pin.Release()
		updated.pin("east")
		updated.until("it is where it went", func() bool { return updated.Entity(goblinID) != nil })
	})
}

func TestALiveSwapThatTakesTheGroundBringsAGroupHomeAndLetsAHeroBeSummoned(t *testing.T) {
	const member = ` type="goblin" x="40" y="60"><properties><property name="group" value="cart"/></properties></object>`
	west := tmx(20, `<object id="1"`+member+`<object id="2"`+member)
	edits := map[string]fstest.MapFS{"removed": realm("west.tmx", west, "realm.yaml", westOnly), "shrunk": realm("west.tmx", west, "east.tmx", tmx(10, ""))}
	for name, edited := range edits {
		for mode, lockstep := range map[string]bool{"real time": false, "lockstep": true} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				inBoth(t, func(t *testing.T, with setup) {
					with.assets, with.room = realm("west.tmx", west), greenroom.RoomConfig{Lockstep: lockstep, ManualFollow: true}
					s := start(t, with)
					s.until("all is active", s.PinAll().Ready)
					check(t, s.Entity(goblinID).Move(at(620, 300)))
					s.spawnLive(greenroom.SpawnConfig{Class: "hero", Name: "ann", Place: at(620, 300)})

					s.swap(edited)
					s.play(5 * time.Second)
					if s.live() != 2 || s.Entity(goblinID).Position() != at(40, 60).Position || len(s.orphans) != 1 {
						t.Errorf("%d are live, and the orphans are %v", s.live(), s.orphans)
					}
					check(t, s.await(func(done func(error)) { s.Summon("ann", at(10, 10), done) }))
					s.until("the hero is back", func() bool { return s.Entity("ann") != nil })
				})
			})
		}
	}
}
