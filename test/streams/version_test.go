package streams_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	. "github.com/greenroom/greenroom/internal/testkit/streamrig" //nolint:revive // The tests read as transcripts.
	"github.com/greenroom/greenroom/internal/testkit/testworld"
)

var follows = Setup{Room: greenroom.RoomConfig{Follow: true}}

func TestANewVersionReactivatesOnlyChangedChunksAndNeverMixes(t *testing.T) {
	chamber := func(column int, editors ...string) testworld.Cell {
		return testworld.Cell{Column: column, Objects: rocks(editors...)}
	}
	Run(t, corridor(chamber(1, "old1", "dead", "walker"), chamber(2, "old2")), greenroom.Config{}, func(w *World) {
		g, stays := w.Play(follows), w.Play(Setup{})
		g.Until(g.Pin("0,0", "1,0", "2,0").Ready)
		g.Entity("dead").Remove()
		rig.Is(w.T, g.Entity("walker").Move(At(0, 0)), nil)
		rig.Is(w.T, greenroom.SaveState(g.Entity("walker"), new(5)), nil)
		untouched := g.Entity("0,0/0")
		g.Logged()

		next := Source(corridor(chamber(1, "new1", "dead", "walker"), chamber(2, "new2"), chamber(4, "new4")))
		rig.Is(w.T, w.Pipe.Swap(w.T.Context(), next), nil)
		g.Ticks(1)
		g.Pin("4,0")
		log := stepwise(g)
		rig.Equal(w.T, "no mix in "+log, strings.LastIndex(log, "despawn") < strings.Index(log, " spawn"), true)
		rig.Equal(w.T, "chunks reactivated", strings.Count(log, "deactivate"), 2)
		rig.Equal(w.T, "live", untouched.Live() && g.Entity("new1").Live() && g.Entity("new2").Live() && g.Entity("new4").Live(), true)
		rig.Equal(w.T, "gone", g.Entity("old1").Live() || g.Entity("dead").Live(), false)
		rig.Equal(w.T, "the guest is the new version's", strings.Contains(log, "despawn walker") && g.Entity("walker").Chunk().Name() == "0,0", true)
		rig.Equal(w.T, "its state", *rig.Must(greenroom.LoadState[int](g.Entity("walker"))), 5)

		stays.Until(stays.Pin("2,0").Ready)
		rig.Equal(w.T, "a room that doesn't follow", stays.Logged("spawn"), "spawn old2")
	})
}

func TestTheIndexAndTheRulesCanChange(t *testing.T) {
	Run(t, testworld.Grid{Columns: 4, Rows: 1, Objects: 1}.Files(), greenroom.Config{}, func(w *World) {
		g := w.Play(Setup{Room: follows.Room, Stream: greenroom.StreamConfig{Radii: greenroom.Radii{Active: 10, Preload: 10, Unload: 100}}})
		player := g.Observe(At(0, 0))
		g.Observe(At(1, 1))
		g.Pin("3,0")
		g.Settle()
		player.Move(along(150))
		g.Expect("0,0 1,0 3,0", "")
		rig.Is(w.T, g.Entity("3,0/0").Move(At(1, 0)), nil)
		g.Logged()

		files := testworld.Grid{Columns: 3, Rows: 2, Objects: 1}.Files()
		files["world.rules.yaml"] = textFile(`start: {preload: ["2,1"]}`)
		rig.Is(w.T, w.Pipe.Swap(w.T.Context(), Source(files)), nil)
		g.Settle()
		g.Expect("0,0 1,0 1,1", "2,1")
		rig.Equal(w.T, "chunks", g.Logged("activate", "deactivate"), "deactivate 3,0; activate 1,1")
		rig.Equal(w.T, "the guest whose home is gone", g.Entity("3,0/0").Live() || len(g.Orphans) != 1, false)
	})
}

func TestAReloadReachesARunningStream(t *testing.T) {
	inCorridor(t, func(w *World) {
		g := w.Play(Setup{})
		g.Until(g.Pin("0,0", "1,0").Ready)
		w.Source.Set(Rock, `{"Health": 2}`)
		w.Source.Set(testworld.Path("1,0"), string(testworld.Cell{Column: 1, Objects: rocks("fresh")}.File().Data))
		rig.Is(w.T, w.Pipe.Reload(w.T.Context(), Rock, testworld.Path("1,0")), nil)
		g.Until(func() bool { return g.Entity("fresh").Live() })
		rig.Equal(w.T, "a new object", greenroom.ValueOf[Thing](g.Entity("fresh")).Spec.Health, 2)
		rig.Equal(w.T, "one that is still working", greenroom.ValueOf[Thing](g.Entity("0,0/0")).Spec.Health, 1)

		w.Source.Set("world.rules.yaml", `start: {activate: ["7,0"]}`)
		rig.Is(w.T, w.Pipe.Reload(w.T.Context(), "world.rules.yaml"), nil)
		g.Settle()
		g.Expect("0,0 1,0 7,0", "")
		w.Source.Set("world.rules.yaml", `start: {activate: [`)
		checkError(w.T, w.Pipe.Reload(w.T.Context(), "world.rules.yaml"), nil, "world.rules.yaml")
		g.Expect("0,0 1,0 7,0", "")
		rig.Equal(w.T, "deactivations", g.Stats().Deactivations, 1)
	})
}

func TestARoomStaysOnItsVersionWhileTheNextLacksItsLevel(t *testing.T) {
	inCorridor(t, func(w *World) {
		room := rig.Room(w.T, w.Pipe, follows.Room)
		next := Source(corridor())
		next.Fail(testworld.Location, fs.ErrPermission)
		rig.Is(w.T, w.Pipe.Swap(w.T.Context(), next), nil)
		resume := next.Hold(testworld.Location)
		stream := rig.Must(room.Stream(testworld.Location, greenroom.StreamConfig{}))
		pin := stream.Pin("0,0")
		rig.Until(w.T, func() bool { return stream.Level() != nil }, room)
		resume()
		rig.Until(w.T, func() bool { return pin.Ready() && stream.Stats().Errors > 1 }, room)
		rig.Equal(w.T, "version", room.Version().Number, 1)
		next.Fail(testworld.Location, nil)
		rig.Until(w.T, func() bool { return room.Version().Number == 2 }, room)
	})
}
