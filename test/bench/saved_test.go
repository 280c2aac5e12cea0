package bench

import (
	"context"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/store/bolt"
	"github.com/greenroom/greenroom/world"
)

func boltStore(b *testing.B) *bolt.Store {
	db := rig.Must(bolt.Open(filepath.Join(b.TempDir(), "world.db")))
	b.Cleanup(func() { mustLoad(b, db.Close()) })
	return db
}

// BenchmarkSavedTick is a tick in which 20,000 entities move and 1,000 save their state, with the calls
// that do so. The ticks come at 20 Hz, so the store commits once in twenty, and only they are timed.
func BenchmarkSavedTick(b *testing.B) {
	const columns, interval = 10, 50 * time.Millisecond
	moving, saving := sized(20_000, 1000), sized(1000, 50)
	run := func(b *testing.B, db store.Store) {
		h := newHerd(b, columns, newWalkers(moving, columns*testworld.Size, 1), greenroom.StreamConfig{Store: db})
		var took time.Duration
		next := 0
		for b.Loop() {
			start := time.Now()
			h.walk(b)
			for range saving {
				next++
				mustLoad(b, greenroom.SaveState(h.entities[next%moving], &wounds{Health: next}))
			}
			h.room.Tick(unbounded)
			took += time.Since(start)
			time.Sleep(time.Until(start.Add(interval)))
		}
		b.ReportMetric(float64(took)/float64(b.N), "ns/op")
	}
	b.Run("stored", func(b *testing.B) { run(b, boltStore(b)) })
	b.Run("memory", func(b *testing.B) { run(b, nil) })
}

// BenchmarkCut is the end of a tick alone, in which the room hands its changes to the saver.
func BenchmarkCut(b *testing.B) {
	for name, moving := range map[string]int{"200": 200, "20k": sized(20_000, 1000)} {
		b.Run(name, func(b *testing.B) {
			h := newHerd(b, 1, newWalkers(moving, testworld.Size, 1), greenroom.StreamConfig{Store: boltStore(b), MaxSpawned: moving})
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			var took time.Duration
			for b.Loop() {
				h.walk(b)
				start := threadTime()
				h.room.Tick(unbounded)
				took += threadTime() - start
				time.Sleep(2 * time.Millisecond)
			}
			b.ReportMetric(float64(took)/float64(b.N), "ns/op")
		})
	}
}

// The stored worlds have the same level, and the same records around the player. The larger has more of them elsewhere.
const openColumns, recordsPerChunk = 100, 100

func fillStore(b *testing.B, path string, records int) {
	db := rig.Must(bolt.Open(path))
	pipe, _ := newGridPipeline(b, testworld.Grid{Columns: openColumns, Rows: openColumns}, greenroom.FrameConfig{})
	room, stream := openGrid(b, pipe, greenroom.StreamConfig{Store: db})
	stream.Pin("0,0")
	tickUntilSettled(room, stream)
	first := greenroom.NewSlot("", &wounds{Health: 7})
	// Whole squares of chunks are filled, from the corner outwards.
	for side, made := 0, 0; made < records; side++ {
		for along := range 2*side + 1 {
			center := testworld.Center(min(along, side), min(2*side-along, side))
			for range recordsPerChunk {
				offset := world.Vec{X: float64(made%10) - 5, Y: float64(made/10%10) - 5}.Scale(9)
				rig.Must(stream.Spawn(greenroom.SpawnConfig{Class: "rock", Place: greenroom.Place{Position: center.Add(offset)}, State: []greenroom.Slot{first}}))
				made++
			}
		}
		for commit := stream.Commit(); stream.Stats().Unsaved > 0 && commit.Err() == nil; time.Sleep(time.Millisecond) {
			room.Tick(unbounded)
		}
	}
	room.Close()
	closeShotPipeline(b, pipe)
	mustLoad(b, db.Close())
}

// BenchmarkOpenWorld goes from a closed bolt file to the nine chunks around one player being active.
func BenchmarkOpenWorld(b *testing.B) {
	for _, size := range []struct {
		name    string
		records int
	}{{"10k", sized(10_000, 3600)}, {"1m", sized(1_000_000, 4900)}} {
		b.Run(size.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "world.db")
			fillStore(b, path, size.records)
			var took time.Duration
			var heap int64
			for b.Loop() {
				before, start := heapInUse(), time.Now()
				db := rig.Must(bolt.Open(path))
				pipe := rig.Must(greenroom.New(greenroom.Config{
					Source: testworld.Grid{Columns: openColumns, Rows: openColumns, OneFile: true}.Files(), Decoders: testworld.Decoders(),
				}))
				registerShots(b, pipe, "rock")
				room, stream := openGrid(b, pipe, greenroom.StreamConfig{Store: db, Radii: greenroom.Radii{Active: testworld.Size}})
				stream.Observe(greenroom.Place{Position: testworld.Center(4, 4)})
				room.SetLoading(true)
				tickUntilSettled(room, stream)
				took += time.Since(start)
				heap += heapInUse() - before
				if stream.Stats().Spawned != 9*recordsPerChunk {
					b.Fatalf("%+v", stream.Stats())
				}
				room.Close()
				mustLoad(b, pipe.Close(context.Background()))
				mustLoad(b, db.Close())
			}
			b.ReportMetric(float64(took)/float64(b.N), "ns/op")
			b.ReportMetric(float64(heap)/float64(b.N), "heap-B")
		})
	}
}
