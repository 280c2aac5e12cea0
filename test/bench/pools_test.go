package bench

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

// shot is the pooled object: 64 bytes, which every contestant clears on release.
type shot struct{ words [8]uint64 }

func resetShot(s *shot) { *s = shot{} }

var shotHooks = pool.Hooks[struct{}, shot]{
	New:   func(*struct{}) (*shot, error) { return new(shot), nil },
	Reset: resetShot,
}

func newShotPipeline(b *testing.B) *greenroom.Pipeline {
	pipe, err := greenroom.New(greenroom.Config{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { closeShotPipeline(b, pipe) })
	return pipe
}

func closeShotPipeline(b *testing.B, pipe *greenroom.Pipeline) {
	if err := pipe.Close(context.WithoutCancel(b.Context())); err != nil {
		b.Error(err)
	}
}

func registerShots(b *testing.B, pipe *greenroom.Pipeline, name string) *greenroom.Pool[shot] {
	shots, err := greenroom.RegisterPrototype(pipe, name, nil, shotHooks)
	if err != nil {
		b.Fatal(err)
	}
	return shots
}

// shotRoom returns a room whose stashes, each of its own pool, are ready.
func shotRoom(b *testing.B, pipe *greenroom.Pipeline, stashes, reserve int) (*greenroom.Room, *greenroom.Stash[shot]) {
	room := pipe.NewRoom(context.WithoutCancel(b.Context()), greenroom.RoomConfig{})
	b.Cleanup(room.Close)
	var stash *greenroom.Stash[shot]
	for index := range stashes {
		stash = readyStash(room, registerShots(b, pipe, fmt.Sprint("shot-", index)), reserve)
	}
	room.Tick(greenroom.Budget{})
	return room, stash
}

func readyStash(room *greenroom.Room, shots *greenroom.Pool[shot], reserve int) *greenroom.Stash[shot] {
	stash := shots.In(room, pool.StashConfig{Reserve: reserve})
	for stash.State() != greenroom.Ready {
		time.Sleep(50 * time.Microsecond)
		room.Tick(greenroom.Budget{})
	}
	return stash
}

// countMessages reports, when the benchmark ends, how many messages the actors were sent during it.
func countMessages(b *testing.B, pipe *greenroom.Pipeline) (report func()) {
	// The frame timer of the set-up must have stopped.
	time.Sleep(400 * time.Millisecond)
	before := rig.Messages(pipe)
	return func() { b.ReportMetric(float64(rig.Messages(pipe)-before), "messages") }
}

func cycleInRoom(b *testing.B, live int) {
	pipe := newShotPipeline(b)
	_, stash := shotRoom(b, pipe, 1, live+1)
	if _, err := stash.GetMany(make([]pool.Lease[shot], live)); err != nil {
		b.Fatal(err)
	}
	runtime.GC()
	defer countMessages(b, pipe)()
	b.ReportAllocs()
	b.ResetTimer()
	// Not b.Loop, here or for sync.Pool: it spills every result, which shows at a few nanoseconds.
	for range b.N {
		lease, err := stash.Get()
		if err != nil {
			b.Fatal(err)
		}
		lease.Value().words[0] = 1
		if err := lease.Release(); err != nil {
			b.Fatal(err)
		}
	}
	b.StopTimer()
}

func BenchmarkCycle(b *testing.B) {
	b.Run("room", func(b *testing.B) { cycleInRoom(b, 0) })
	b.Run("shared", func(b *testing.B) {
		shots, ctx := registerShots(b, newShotPipeline(b), "shot"), b.Context()
		b.ReportAllocs()
		for b.Loop() {
			lease, err := shots.Get(ctx)
			if err != nil {
				b.Fatal(err)
			}
			lease.Value().words[0] = 1
			if err := lease.Release(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("syncpool", func(b *testing.B) {
		shots := sync.Pool{New: func() any { return new(shot) }}
		b.ReportAllocs()
		for range b.N {
			object := shots.Get().(*shot)
			object.words[0] = 1
			resetShot(object)
			shots.Put(object)
		}
	})
	b.Run("puddle", cyclePuddle)
	b.Run("commons", cycleCommons)
	b.Run("future", cycleFuture)
}

func initShot(s *shot) { s.words[1] = 100 }

// BenchmarkOwnedCycle is the cycle that games make: with both hooks, and under a group.
func BenchmarkOwnedCycle(b *testing.B) {
	b.Run("room", func(b *testing.B) {
		pipe, hooks := newShotPipeline(b), shotHooks
		hooks.Init = func(self pool.Lease[shot]) { initShot(self.Value()) }
		room, _ := shotRoom(b, pipe, 0, 0)
		stash := readyStash(room, rig.Must(greenroom.RegisterPrototype(pipe, "shot", nil, hooks)), 2)
		owner := room.NewGroup()
		rig.Must(stash.GetUnder(owner))
		defer countMessages(b, pipe)()
		b.ReportAllocs()
		b.ResetTimer()
		for range b.N {
			lease, err := stash.GetUnder(owner)
			if err != nil {
				b.Fatal(err)
			}
			lease.Value().words[0] = 1
			if err := lease.Release(); err != nil {
				b.Fatal(err)
			}
		}
		b.StopTimer()
	})
	b.Run("syncpool", func(b *testing.B) {
		shots := sync.Pool{New: func() any { return new(shot) }}
		b.ReportAllocs()
		for range b.N {
			object := shots.Get().(*shot)
			initShot(object)
			object.words[0] = 1
			resetShot(object)
			shots.Put(object)
		}
	})
}

// contenders is how many goroutines share a pool in BenchmarkContended, for each core.
const contenders = 4

// BenchmarkContended is the cycle outside a room, on several goroutines at once.
func BenchmarkContended(b *testing.B) {
	b.Run("shared", func(b *testing.B) {
		shots, ctx := registerShots(b, newShotPipeline(b), "shot"), b.Context()
		b.ReportAllocs()
		b.SetParallelism(contenders)
		b.RunParallel(func(turns *testing.PB) {
			for turns.Next() {
				lease := rig.Must(shots.Get(ctx))
				lease.Value().words[0] = 1
				if err := lease.Release(); err != nil {
					b.Error(err)
				}
			}
		})
	})
	b.Run("puddle", contendedPuddle)
}

// BenchmarkLiveObjects is the room's cycle beside other working objects.
func BenchmarkLiveObjects(b *testing.B) {
	b.Run("100", func(b *testing.B) { cycleInRoom(b, 100) })
	b.Run("1m", func(b *testing.B) { cycleInRoom(b, 1_000_000) })
}

const shotsPerFrame = 1000

// frameInRoom gets and releases with the batch calls, or with one call per object.
func frameInRoom(b *testing.B, singly bool) {
	pipe := newShotPipeline(b)
	room, stash := shotRoom(b, pipe, 1, shotsPerFrame)
	leases := make([]pool.Lease[shot], shotsPerFrame)
	getAll := func() (err error) {
		if !singly {
			_, err = stash.GetMany(leases)
		}
		for index := 0; singly && err == nil && index < len(leases); index++ {
			leases[index], err = stash.Get()
		}
		return err
	}
	releaseAll := func() (err error) {
		if !singly {
			return pool.ReleaseAll(leases)
		}
		for index := 0; err == nil && index < len(leases); index++ {
			err = leases[index].Release()
		}
		return err
	}
	defer countMessages(b, pipe)()
	b.ReportAllocs()
	for b.Loop() {
		if err := getAll(); err != nil {
			b.Fatal(err)
		}
		for _, lease := range leases {
			lease.Value().words[0] = 1
		}
		if err := releaseAll(); err != nil {
			b.Fatal(err)
		}
		room.Tick(greenroom.Budget{})
	}
}

func BenchmarkFrame(b *testing.B) {
	b.Run("room", func(b *testing.B) { frameInRoom(b, false) })
	b.Run("room-singly", func(b *testing.B) { frameInRoom(b, true) })
	b.Run("syncpool", func(b *testing.B) {
		shots := sync.Pool{New: func() any { return new(shot) }}
		objects := make([]*shot, shotsPerFrame)
		b.ReportAllocs()
		for b.Loop() {
			for index := range objects {
				objects[index] = shots.Get().(*shot)
			}
			for _, object := range objects {
				object.words[0] = 1
			}
			for _, object := range objects {
				resetShot(object)
				shots.Put(object)
			}
		}
	})
	b.Run("puddle", framePuddle)
}

func BenchmarkIdleTick(b *testing.B) {
	pipe := newShotPipeline(b)
	room, _ := shotRoom(b, pipe, 100, 4)
	defer countMessages(b, pipe)()
	b.ReportAllocs()
	for b.Loop() {
		room.Tick(greenroom.Budget{Time: 2 * time.Millisecond})
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	// What lies unused in a sync.Pool outlasts one collection.
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// BenchmarkPools times registering, preloading and closing. It leaves out starting the pipeline,
// whose fixed cost would flatter the larger size.
func BenchmarkPools(b *testing.B) {
	for _, size := range []struct {
		name  string
		pools int
	}{{"1k", 1000}, {"10k", 10_000}} {
		b.Run(size.name, func(b *testing.B) {
			var idleBytes int64
			configs := make([]pool.Config, size.pools)
			for index := range configs {
				configs[index] = pool.Config{Location: fmt.Sprint("shot-", index), Count: 1}
			}
			for b.Loop() {
				b.StopTimer()
				pipe, err := greenroom.New(greenroom.Config{})
				if err != nil {
					b.Fatal(err)
				}
				before := heapInUse()
				b.StartTimer()
				for _, config := range configs {
					registerShots(b, pipe, config.Location)
				}
				if err := pipe.Preload(configs...).Wait(b.Context()); err != nil {
					b.Fatal(err)
				}
				b.StopTimer()
				idleBytes = heapInUse() - before
				b.StartTimer()
				closeShotPipeline(b, pipe)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size.pools), "ns/pool")
			b.ReportMetric(float64(idleBytes)/float64(size.pools), "idle-B/pool")
		})
	}
}

func BenchmarkStep(b *testing.B) {
	b.Run("step", func(b *testing.B) {
		room := newShotPipeline(b).NewRoom(b.Context(), greenroom.RoomConfig{})
		defer room.Close()
		for range 100 {
			room.Schedule(greenroom.JobConfig{Step: func() bool { return false }})
		}
		b.ResetTimer()
		for steps := 0; steps < b.N; {
			steps += room.Tick(greenroom.Budget{Time: 2 * time.Millisecond, Steps: b.N - steps}).Steps
		}
	})
	// The cheapest reading that Go offers: time.Now reads two clocks.
	b.Run("clock", func(b *testing.B) {
		start := time.Now()
		for b.Loop() {
			time.Since(start)
		}
	})
}
