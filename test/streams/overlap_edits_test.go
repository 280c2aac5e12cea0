package streams

import (
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/streamrig"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
)

func TestNewVersionThatDropsALoadingChunkStillReplacesTheRest(t *testing.T) {
	t.Parallel()
	streamrig.Run(t, testworld.Grid{Columns: 2, Rows: 1, Objects: 1}.Files(), greenroom.Config{}, func(w *streamrig.World) {
		t := w.T
		defer w.Source.Hold(testworld.Path("1,0"))()
		g := w.Play(streamrig.Setup{Room: greenroom.RoomConfig{Follow: true}})
		g.Observe(along(95))
		g.Settle()
		rig.Is(t, w.Pipe.Swap(t.Context(), streamrig.Source(testworld.Grid{Columns: 1, Rows: 1, Objects: 2}.Files())), nil)
		g.Until(func() bool { return g.Entity("0,0/1") != nil })
	})
}

func TestEntityThatReturnsToAMovedObjectStays(t *testing.T) {
	onRow(t, row{Cut: 100, Rocks: map[string]float64{"a": 50}}, func(w *streamrig.World) {
		t := w.T
		g := playRow(w, greenroom.StreamConfig{})
		pin := g.PinAll()
		g.Settle()
		rock := g.Find(rowRock("a"))
		rig.Is(t, greenroom.SaveState(rock, new(1)), nil)
		rig.Is(t, rock.Move(along(250)), nil)
		rock.RemoveFor(time.Millisecond)
		pin.Release()
		g.Room.Tick(greenroom.Budget{})
		swapRow(g, row{Cut: 100, Rocks: map[string]float64{"a": 150}})
		g.Pin("1")
		g.Settle()
		returned := g.Find(rowRock("a"))
		g.Pin("0")
		g.Settle()
		rig.Equal(t, "live", returned.Live(), true)
	})
}

func TestEntityIsFoundBesideAChunkOfARenamedFile(t *testing.T) {
	onRow(t, row{Cut: 100, Rocks: map[string]float64{"a": 50, "b": 150}, Renamed: "b"}, func(w *streamrig.World) {
		t := w.T
		g := playRow(w, greenroom.StreamConfig{})
		g.Pin("0")
		g.Settle()
		rock := g.Find(rowRock("a"))
		g.Preload("1")
		g.Settle()
		rig.Equal(t, "the entity", g.Stream.Entity(rock.ID()), rock)
	})
}

func TestMovedEntityComesBackWithARenamedHomeInLockstep(t *testing.T) {
	level := row{Cut: 100, Rocks: map[string]float64{"a": 50}}
	onRow(t, level, func(w *streamrig.World) {
		t := w.T
		g := w.Play(streamrig.Setup{Location: rowLocation, Room: greenroom.RoomConfig{Follow: true, Lockstep: true, TickInterval: rig.TickInterval}})
		g.Observe(along(50))
		g.Until(func() bool { return g.Find(rowRock("a")) != nil })
		rig.Is(t, g.Find(rowRock("a")).Move(along(60)), nil)
		level.Prefix = "new "
		swapRow(g, level)
		g.Ticks(20)
		rig.Equal(t, "live", g.Find(rowRock("a")).Live(), true)
	})
}
