package test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/streamrig"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/world"
)

const streamBudget = 2 * time.Millisecond

// budgetedTick is rig.Tick with a report.
func budgetedTick(g *streamrig.Game) greenroom.TickReport {
	synctest.Wait()
	defer time.Sleep(rig.TickInterval)
	return g.Room.Tick(greenroom.Budget{Time: streamBudget})
}

func TestLargeInstantiation(t *testing.T) {
	const step, longStep = 100 * time.Microsecond, 20 * time.Millisecond
	streamrig.Run(t, testworld.Grid{Columns: 2, Rows: 1, Objects: 1000}.Files(), greenroom.Config{}, func(w *streamrig.World) {
		g := w.Play(streamrig.Setup{Stream: greenroom.StreamConfig{
			Spawn: func(entity *greenroom.Entity) error {
				if time.Sleep(step); entity.Object().ID.Editor == "0,0/500" {
					time.Sleep(longStep - step)
				}
				return nil
			},
			Despawn: func(*greenroom.Entity) { time.Sleep(step) },
		}})
		var overruns []string
		tickUntil := func(done func() bool) {
			for ticks := 0; !done(); ticks++ {
				report := budgetedTick(g)
				if report.OverrunTime == longStep {
					overruns = append(overruns, report.Overrun)
				} else if report.Used > streamBudget+step || ticks > 60 {
					w.T.Fatalf("tick %d: %+v", ticks, report)
				}
			}
		}
		tickUntil(g.Pin("0,0").Ready)
		rig.Equal(w.T, "overruns", fmt.Sprint(overruns), "[spawn chunk 0,0 of world.grid]")

		pin := g.Pin("1,0")
		tickUntil(func() bool { return g.Stats().Spawned >= 1500 })
		pin.Release()
		spawned := g.Stats().Spawned
		tickUntil(func() bool { return g.Chunk("1,0") == nil })
		rig.Equal(w.T, "spawned after the cancellation", g.Stats().Spawned, spawned)
		rig.Equal(w.T, "undone", g.Stats().Despawned, spawned-1000)
		rig.Equal(w.T, "reported ready", g.Logged("ready"), "ready 0,0")
	})
}

func TestBorderShuttle(t *testing.T) {
	for _, grace := range []time.Duration{0, 30 * time.Second} {
		streamrig.Run(t, testworld.Grid{Columns: 20, Rows: 1, Objects: 2}.Files(), greenroom.Config{}, func(w *streamrig.World) {
			// The borders of the active and the preload radius are crossed along with the chunk's.
			g := w.Play(streamrig.Setup{Stream: greenroom.StreamConfig{Radii: greenroom.Radii{Active: 100, Preload: 200, Grace: grace}}})
			player := g.Observe(streamrig.At(5, 0))
			for tick := range 1000 {
				player.Move(world.Vec{X: 499 + float64(tick%2*2), Y: 50})
				g.Ticks(1)
			}
			g.Expect("3,0 4,0 5,0 6,0", "2,0 7,0")
			rig.Equal(w.T, "loads and deactivations", [2]int64{g.Stats().Loads, g.Stats().Deactivations}, [2]int64{6, 0})

			player.Teleport(streamrig.At(15, 0))
			g.Ticks(1)
			if grace > 0 {
				g.Ticks(int(grace/rig.TickInterval) - 2)
				player.Move(world.Vec{X: 500, Y: 50})
				g.Settle()
				rig.Equal(w.T, "loads and deactivations", [2]int64{g.Stats().Loads, g.Stats().Deactivations}, [2]int64{6 + 5, 0})
				player.Teleport(streamrig.At(15, 0))
				g.Ticks(int(grace / rig.TickInterval))
				rig.Equal(w.T, "in the last tick of grace", g.Chunk("5,0").State(), greenroom.ChunkActive)
				g.Ticks(1)
			}
			rig.Equal(w.T, "once the grace time is over", g.Chunk("5,0").State(), greenroom.ChunkUnloaded)
			rig.Equal(w.T, "reads", w.Reads("5,0"), 1)
		})
	}
}

func TestUnloadStorm(t *testing.T) {
	const step, stormed = 100 * time.Microsecond, 5000
	files := testworld.Grid{Columns: 100, Rows: 50, Floors: 1, Objects: 1, OneFile: true}.Files()
	streamrig.Run(t, files, greenroom.Config{}, func(w *streamrig.World) {
		busy := false
		work := func(*greenroom.Entity) {
			if busy {
				time.Sleep(step)
			}
		}
		g := w.Play(streamrig.Setup{Stream: greenroom.StreamConfig{
			Radii: greenroom.Radii{Active: 1e6, Grace: time.Second}, Despawn: work,
			Spawn: func(entity *greenroom.Entity) error { work(entity); return nil },
		}})
		crowd := g.Observe(streamrig.At(0, 0))
		g.Until(g.Ready)
		rig.Equal(w.T, "active", g.Stats().Active, stormed)
		crowd.Remove()
		time.Sleep(time.Second)
		busy = true
		arrivals := g.PinArea(greenroom.Area{Floor: 1, Radius: 3000})
		for ticks := 0; g.Stats().Deactivations < stormed; ticks++ {
			before := g.Stats().Deactivations
			if report := budgetedTick(g); report.Used > streamBudget+step || g.Stats().Deactivations == before {
				w.T.Fatalf("tick %d deactivated %d: %+v", ticks, g.Stats().Deactivations-before, report)
			}
			if ticks == 80 {
				rig.Equal(w.T, "the others are ready long before the storm ends", arrivals.Ready() && before < stormed/2, true)
			}
		}
	})
}

func TestUnloadStormAtTheMemoryLimit(t *testing.T) {
	const objects, fitting = 20, 30
	config := greenroom.Config{MemoryLimit: fitting * objects * testworld.ObjectBytes}
	streamrig.Run(t, testworld.Grid{Columns: 100, Rows: 1, Objects: objects}.Files(), config, func(w *streamrig.World) {
		g := w.Play(streamrig.Setup{Stream: greenroom.StreamConfig{Radii: greenroom.Radii{Active: 10, Grace: time.Hour}}})
		player := g.Observe(streamrig.At(0, 0))
		for column := range 100 {
			player.Teleport(streamrig.At(column, 0))
			g.Until(player.Ready)
			if active := g.Stats().Active; active > fitting || active < min(column+1, fitting*2/3) {
				w.T.Fatalf("at %d, %d chunks are active", column, active)
			}
		}
		rig.Equal(w.T, "the oldest go first", strings.HasPrefix(g.Logged("deactivate"), "deactivate 0,0; deactivate 1,0"), true)
		// What is wanted is never dropped, whatever the limit.
		g.Until(g.PinAll().Ready)
		g.Settle()
		rig.Equal(w.T, "pinned", g.Stats().Active, 100)
	})
}

type slowSource struct {
	fs.FS
	delay time.Duration
}

func (s *slowSource) Open(path string) (fs.File, error) {
	time.Sleep(s.delay)
	return s.FS.Open(path)
}

func TestOneFastPlayer(t *testing.T) {
	const ticks, walkers = 600, 10
	source := streamrig.Source(testworld.Grid{Columns: 100, Rows: 2*walkers + 4, Objects: 2}.Files())
	// Two loaders read one chunk per tick between them, and the runner wants three.
	config := greenroom.Config{Source: &slowSource{source, 2 * rig.TickInterval}, Loaders: 2, MemoryLimit: 1}
	streamrig.Run(t, nil, config, func(w *streamrig.World) {
		g := w.Play(streamrig.Setup{Stream: greenroom.StreamConfig{Radii: greenroom.Radii{Active: 20, Preload: 45}}})
		var players []*greenroom.Observer
		for number := range walkers {
			players = append(players, g.Observe(streamrig.At(0, 2*number)))
		}
		runner := g.Observe(streamrig.At(0, 2*walkers+2))
		rig.Is(w.T, runner.SetRadii(greenroom.Radii{Active: 60, Preload: 120}), nil)
		g.Until(g.Ready)
		g.Stalls = nil
		for tick := range ticks {
			runner.Move(testworld.Center(tick%100, 2*walkers+2))
			for _, walker := range players {
				if !walker.Stalled() {
					walker.Move(walker.Place().Position.Add(world.Vec{X: 2}))
				}
			}
			if g.Ticks(1); g.Stats().Loading > 5*3+walkers {
				w.T.Fatalf("tick %d: %d chunks are queued", tick, g.Stats().Loading)
			}
		}
		outran, longest := false, time.Duration(0)
		for _, stall := range g.Stalls {
			if outran = outran || stall.Observer == runner; stall.Observer != runner {
				longest = max(longest, stall.Waited)
			}
		}
		if !outran || longest > walkers*rig.TickInterval {
			w.T.Fatalf("outran the loaders: %v; a walker waited %v", outran, longest)
		}
		for _, player := range append(players, runner) {
			player.Remove()
		}
		g.Expect("", "")
		rig.Equal(w.T, "deactivations", g.Stats().Deactivations, g.Stats().Activations)
	})
}
