package bench

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/world"
)

const (
	hitchObjects            = 5000
	hitchBudget, hitchPause = 2 * time.Millisecond, 3 * time.Millisecond
	ticksPerChunk           = 100
)

func hitchChunks() int { return sized(12, 2) }

// spawnWork is the game's 20 microseconds.
func spawnWork() {
	for start := time.Now(); time.Since(start) < 20*time.Microsecond; {
		continue
	}
}

// hitchWalk is one contestant: tick moves the player to x, and reports whether it had work and left some.
type hitchWalk struct {
	tick    func(x float64) (worked, backlog bool)
	spawned func() int64
	close   func()
}

// BenchmarkHitch walks through twelve chunks of 5,000 objects, on the real clock.
func BenchmarkHitch(b *testing.B) {
	b.Run("sliced", func(b *testing.B) { measureHitches(b, slicedWalk) })
	b.Run("blocking", func(b *testing.B) { measureHitches(b, blockingWalk) })
}

func measureHitches(b *testing.B, start func(*testing.B, *greenroom.Pipeline, *greenroom.Pool[shot]) hitchWalk) {
	var ticks []time.Duration
	var used, offered time.Duration
	for b.Loop() {
		frames := greenroom.FrameConfig{Interval: hitchBudget + hitchPause}
		pipe, rocks := newGridPipeline(b, testworld.Grid{Columns: hitchChunks(), Rows: 1, Objects: hitchObjects}, frames)
		walk := start(b, pipe, rocks)
		for tick := range hitchChunks() * ticksPerChunk {
			began := time.Now()
			worked, backlog := walk.tick(float64(tick) * testworld.Size / ticksPerChunk)
			took := time.Since(began)
			if worked {
				ticks = append(ticks, took)
			}
			if backlog {
				used, offered = used+min(took, hitchBudget), offered+hitchBudget
			}
			time.Sleep(hitchPause)
		}
		if spawned := walk.spawned(); spawned != int64(hitchChunks()*hitchObjects) {
			b.Fatalf("%d objects were spawned", spawned)
		}
		walk.close()
		closeShotPipeline(b, pipe)
	}
	slices.Sort(ticks)
	b.ReportMetric(float64(ticks[len(ticks)/2].Microseconds()), "p50-us")
	b.ReportMetric(float64(ticks[len(ticks)*99/100].Microseconds()), "p99-us")
	b.ReportMetric(float64(ticks[len(ticks)-1].Microseconds()), "max-us")
	if offered > 0 {
		b.ReportMetric(100*float64(used)/float64(offered), "used-pct")
	}
}

func slicedWalk(b *testing.B, pipe *greenroom.Pipeline, _ *greenroom.Pool[shot]) hitchWalk {
	room, stream := openGrid(b, pipe, greenroom.StreamConfig{
		Radii: greenroom.Radii{Active: 70},
		Spawn: func(*greenroom.Entity) error { spawnWork(); return nil },
	})
	player := stream.Observe(greenroom.Place{Position: world.Vec{Y: 50}})
	return hitchWalk{
		tick: func(x float64) (worked, backlog bool) {
			before := stream.Stats()
			player.Move(world.Vec{X: x, Y: 50})
			report := room.Tick(greenroom.Budget{Time: hitchBudget})
			// A tick that only notes the move would flatter the percentiles.
			return stream.Stats() != before || report.Steps > 2, report.Backlog > 0
		},
		spawned: func() int64 { return stream.Stats().Spawned },
		close:   room.Close,
	}
}

// blockingWalk loads and spawns a chunk in the tick that reaches it, from the same pool.
func blockingWalk(b *testing.B, pipe *greenroom.Pipeline, rocks *greenroom.Pool[shot]) hitchWalk {
	room := pipe.NewRoom(context.WithoutCancel(b.Context()), greenroom.RoomConfig{})
	stash, group := rocks.In(room, pool.StashConfig{}), room.NewGroup()
	for stash.State() != greenroom.Ready {
		time.Sleep(time.Millisecond)
		room.Tick(greenroom.Budget{})
	}
	current, spawned := -1, int64(0)
	return hitchWalk{
		tick: func(x float64) (worked, backlog bool) {
			defer room.Tick(greenroom.Budget{Time: hitchBudget})
			column := int(x / testworld.Size)
			if column == current {
				return false, false
			}
			current = column
			mustLoad(b, group.Release())
			for range (testworld.Cell{Column: column, Rocks: hitchObjects}).Chunk().Objects {
				_, err := stash.GetUnder(group)
				mustLoad(b, err)
				spawnWork()
				spawned++
			}
			return true, false
		},
		spawned: func() int64 { return spawned },
		close:   room.Close,
	}
}
