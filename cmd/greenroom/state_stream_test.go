package main

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/storedworld"
	"github.com/greenroom/greenroom/internal/testkit/streamrig"
	"github.com/greenroom/greenroom/store/bolt"
	"github.com/greenroom/greenroom/world"
)

var (
	chestObject  = world.ObjectID{File: storedworld.Keep, Editor: "1"}
	goblinObject = world.ObjectID{File: storedworld.Keep, Editor: "2"}
	inTheYard    = greenroom.Place{Position: world.Vec{X: 1009, Y: 10}}
)

// play runs a real stream on the sample's level, with all of it active. An empty path means no store.
func play(t *testing.T, path string, session func(stateTest, *streamrig.Game)) {
	files := fstest.MapFS{}
	for name, text := range storedworld.Level() {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	streamrig.Run(t, files, greenroom.Config{}, func(w *streamrig.World) {
		config := greenroom.StreamConfig{Prefabs: map[string]string{"chest": streamrig.Rock, "goblin": streamrig.Troll, "coin": streamrig.Rock}}
		if path != "" {
			db := rig.Must(bolt.Open(path))
			w.T.Cleanup(func() { _ = db.Close() })
			config.Store = db
		}
		g := w.Play(streamrig.Setup{Location: "realm.world", Stream: config})
		g.Until(g.PinAll().Ready)
		session(stateTest{T: w.T}, g)
		g.Close()
		g.Until(g.Closed)
		rig.Equal(w.T, "errors and orphans", len(g.Errors)+len(g.Orphans), 0)
	})
}

func wantPlayed(t stateTest, g *streamrig.Game) {
	t.same("the chest is there", g.Find(chestObject) != nil, false)
	goblin := g.Find(goblinObject)
	if goblin == nil {
		t.Fatal("the goblin is gone")
	}
	t.same("the goblin's position", goblin.Position(), inTheYard.Position)
	t.same("its state", *rig.Must(greenroom.LoadState[streamrig.Spec](goblin)), streamrig.Spec{Health: 7})
}

func TestStateCommandsAgreeWithStreams(t *testing.T) {
	test := stateTest{t, newBoltFile}
	source, target := newBoltFile(t), newBoltFile(t)
	coinConfig := greenroom.SpawnConfig{Class: "coin", Place: inTheYard}
	var coin greenroom.EntityID
	play(t, source, func(t stateTest, g *streamrig.Game) {
		g.Find(chestObject).Remove()
		t.must(greenroom.SaveState(g.Find(goblinObject), &streamrig.Spec{Health: 7}))
		t.must(g.Find(goblinObject).Move(inTheYard))
		t.must(greenroom.SaveState(g.Chunk("keep"), new("looted")))
		coin = rig.Must(g.Spawn(coinConfig))
	})
	test.same("the list", test.succeeds("list", source), string(coin)+`  prefabs/rock.json  yard.tmx at 9,10,0
keep.tmx#1:chest  prefabs/rock.json  keep.tmx at 16,32,0  removed
keep.tmx#2:goblin  prefabs/troll.json  yard.tmx at 9,10,0  {"Health":7}
`)
	for _, level := range []string{test.level(), test.baked(test.level())} {
		test.same("the orphans", test.orphans(source, "--level", level), map[string]string{})
	}

	goOn := func(t stateTest, g *streamrig.Game) {
		wantPlayed(t, g)
		t.same("the chunk's state", *rig.Must(greenroom.LoadState[string](g.Chunk("keep"))), "looted")
		t.same("the coin is there", g.Stream.Entity(coin) != nil, true)
		t.same("its id is given again", rig.Must(g.Spawn(coinConfig)) == coin, false)
	}
	file := test.export(source)
	test.succeeds("import", target, file)
	play(t, target, goOn)
	play(t, "", func(t stateTest, g *streamrig.Game) {
		t.must(g.Restore(rig.Must(os.ReadFile(file))))
		g.Ticks(30)
		goOn(t, g)
	})
}

func TestStreamsPlayAnImportOfVersion1(t *testing.T) {
	test := stateTest{t, newBoltFile}
	// An object of the yard's says which file that is, so that the import needs no level.
	file := test.version1(object{"entities": []object{oldChest, oldGoblin, {"map": "yard", "file": "yard.tmx", "editor": "1", "home": "yard", "removed": true}}})
	for _, flags := range [][]string{nil, {"--level", test.level()}} {
		where := newBoltFile(t)
		test.succeeds(append([]string{"import", where, file}, flags...)...)
		test.same("the dropped orphans", len(test.orphans(where, "--drop", "--level", test.level())), 1)
		play(t, where, wantPlayed)
	}
}
