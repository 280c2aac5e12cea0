package bench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/world"
)

var (
	rockPrefabs = map[string]string{"rock": "rock"}
	// unbounded lets a tick finish its work, so that all of it is measured.
	unbounded = greenroom.Budget{Time: time.Minute, IgnoreGrant: true}
)

func newGridPipeline(b *testing.B, grid testworld.Grid, frames greenroom.FrameConfig) (*greenroom.Pipeline, *greenroom.Pool[shot]) {
	grid.OneFile = true
	pipe, err := greenroom.New(greenroom.Config{Source: grid.Files(), Decoders: testworld.Decoders(), Frames: frames, MemoryLimit: 1 << 30})
	mustLoad(b, err)
	b.Cleanup(func() { closeShotPipeline(b, pipe) })
	return pipe, registerShots(b, pipe, "rock")
}

func openGrid(b *testing.B, pipe *greenroom.Pipeline, config greenroom.StreamConfig) (*greenroom.Room, *greenroom.Stream) {
	room := pipe.NewRoom(context.WithoutCancel(b.Context()), greenroom.RoomConfig{Follow: true})
	config.Prefabs, config.OnError = rockPrefabs, func(err error) { b.Error(err) }
	stream, err := room.Stream(testworld.Location, config)
	mustLoad(b, err)
	return room, stream
}

func tickUntilSettled(room *greenroom.Room, stream *greenroom.Stream) {
	for {
		report := room.Tick(unbounded)
		if stats := stream.Stats(); stream.Ready() && stats.Loading+stats.Warming+report.Backlog == 0 {
			return
		}
		if report.Steps == 0 {
			time.Sleep(200 * time.Microsecond)
		}
	}
}

// BenchmarkInstances starts one level of 64 chunks and 6,400 objects in a number of rooms. The first
// room pays for the decoded data, and the others only for their objects.
func BenchmarkInstances(b *testing.B) {
	const side, objects = 8, 100
	for _, size := range []struct {
		name  string
		rooms int
	}{{"1", 1}, {"300", sized(300, 3)}} {
		b.Run(size.name, func(b *testing.B) {
			var took time.Duration
			var bytes, copies int64
			for b.Loop() {
				pipe, _ := newGridPipeline(b, testworld.Grid{Columns: side, Rows: side, Objects: objects}, greenroom.FrameConfig{})
				rooms, contents := make([]*greenroom.Room, size.rooms), map[*world.Chunk]bool{}
				before, start := heapInUse(), time.Now()
				for number := range rooms {
					room, stream := openGrid(b, pipe, greenroom.StreamConfig{})
					stream.PinAll().Hurry()
					tickUntilSettled(room, stream)
					for chunk := range stream.Chunks() {
						contents[chunk.Content()] = true
					}
					if rooms[number] = room; stream.Stats().Spawned != side*side*objects {
						b.Fatalf("%+v", stream.Stats())
					}
				}
				took += time.Since(start)
				bytes, copies = bytes+heapInUse()-before, copies+int64(len(contents))
				for _, room := range rooms {
					room.Close()
				}
				closeShotPipeline(b, pipe)
			}
			started := float64(b.N * size.rooms)
			b.ReportMetric(float64(took.Microseconds())/started, "us/room")
			b.ReportMetric(float64(bytes)/started, "B/room")
			b.ReportMetric(float64(bytes)/started/(side*side*objects), "B/object")
			b.ReportMetric(float64(copies)/float64(b.N)/(side*side), "copies/chunk")
		})
	}
}

// crowd is observers that each walk round a circle of three chunks' radius, one unit per tick.
type crowd struct {
	pipe      *greenroom.Pipeline
	room      *greenroom.Room
	stream    *greenroom.Stream
	observers []*greenroom.Observer
	centers   []world.Vec
	phases    []int
	circle    []world.Vec
	ticks     int
}

// newCrowd spreads observers evenly over a square world.
func newCrowd(b *testing.B, side, count int) *crowd {
	const radius = 3 * testworld.Size
	pipe, _ := newGridPipeline(b, testworld.Grid{Columns: side, Rows: side, Objects: 1}, greenroom.FrameConfig{})
	c, random := &crowd{pipe: pipe}, rand.New(rand.NewPCG(1, 1))
	c.room, c.stream = openGrid(b, pipe, greenroom.StreamConfig{})
	b.Cleanup(c.room.Close)
	for step := 0.0; step < 2*math.Pi*radius; step++ {
		c.circle = append(c.circle, world.Vec{X: radius * math.Cos(step/radius), Y: radius * math.Sin(step/radius)})
	}
	perRow := int(math.Ceil(math.Sqrt(float64(count))))
	spacing := float64(side*testworld.Size) / float64(perRow)
	for number := range count {
		center, phase := world.Vec{X: float64(number%perRow) + 0.5, Y: float64(number/perRow) + 0.5}.Scale(spacing), random.IntN(len(c.circle))
		c.observers = append(c.observers, c.stream.Observe(greenroom.Place{Position: center.Add(c.circle[phase])}))
		c.centers, c.phases = append(c.centers, center), append(c.phases, phase)
	}
	tickUntilSettled(c.room, c.stream)
	for range 100 {
		c.walk()
	}
	tickUntilSettled(c.room, c.stream)
	runtime.GC()
	return c
}

func (c *crowd) walk() {
	c.ticks++
	for number, observer := range c.observers {
		observer.Move(c.centers[number].Add(c.circle[(c.phases[number]+c.ticks)%len(c.circle)]))
	}
	c.room.Tick(unbounded)
}

// measure times moves and ticks, with all the loading, spawning and unloading that they cause. As
// on a server, the loaders get their time between the ticks.
func (c *crowd) measure(b *testing.B) {
	var spent time.Duration
	before := c.stream.Stats().Activations
	for b.Loop() {
		start := time.Now()
		c.walk()
		spent += time.Since(start)
		time.Sleep(time.Duration(len(c.observers)) * 3 * time.Microsecond)
	}
	b.ReportMetric(float64(spent.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(c.stream.Stats().Activations-before)/float64(b.N), "activations/op")
}

// BenchmarkWorldSize is a tick with 100 moving observers, by the chunks in the world.
func BenchmarkWorldSize(b *testing.B) {
	b.Run("10k", func(b *testing.B) { newCrowd(b, 100, 100).measure(b) })
	b.Run("1m", func(b *testing.B) { newCrowd(b, sized(1000, 100), 100).measure(b) })
}

// BenchmarkObservers is a tick in which every observer moves. The world grows with the crowd, so
// that each observer causes the same streaming. quiet-allocs counts the allocations of a tick in
// which all move and none crosses a border.
func BenchmarkObservers(b *testing.B) {
	run := func(side, count int) func(*testing.B) {
		return func(b *testing.B) {
			c := newCrowd(b, side, count)
			c.measure(b)
			for number, observer := range c.observers {
				center := c.centers[number].Scale(1.0 / testworld.Size)
				c.centers[number] = testworld.Center(int(center.X), int(center.Y)).Add(world.Vec{X: 10, Y: 10})
				observer.Teleport(greenroom.Place{Position: c.centers[number]})
			}
			tickUntilSettled(c.room, c.stream)
			// The count is the whole process's, so the actors must have come to rest.
			for range 20 {
				time.Sleep(50 * time.Millisecond)
				c.room.Tick(unbounded)
			}
			c.circle = []world.Vec{{X: 1}, {Y: 1}, {X: -1}, {Y: -1}}
			b.ReportMetric(testing.AllocsPerRun(100, c.walk), "quiet-allocs")
		}
	}
	b.Run("1k", run(100, 1000))
	b.Run("10k", run(sized(316, 100), sized(10_000, 1000)))
}

// BenchmarkStreamSwap moves a room with 1,000 observers to another content version, on a budget of
// 2 ms, and reports the longest tick of the median swap. In "rules" only the designer's file has
// changed. In "grown" the world has more chunks, and the one file of them all has changed.
func BenchmarkStreamSwap(b *testing.B) {
	run := func(addedRows int) func(*testing.B) {
		return func(b *testing.B) {
			const side = 100
			c := newCrowd(b, side, 1000)
			before := c.stream.Stats().Deactivations
			var longest []time.Duration
			for b.Loop() {
				files := testworld.Grid{Columns: side, Rows: side + addedRows*(1+len(longest)), Objects: 1, OneFile: true}.Files()
				files["world.rules.yaml"] = &fstest.MapFile{Data: fmt.Append(nil, "radii: combine # ", len(longest))}
				mustLoad(b, c.pipe.Swap(b.Context(), files))
				longest = append(longest, c.follow(len(longest)+2))
			}
			slices.Sort(longest)
			b.ReportMetric(float64(longest[len(longest)/2].Microseconds()), "longest-tick-us")
			b.ReportMetric(float64(c.stream.Stats().Active+c.stream.Stats().Preloaded), "chunks")
			b.ReportMetric(float64(c.stream.Stats().Deactivations-before)/float64(b.N), "deactivations/op")
		}
	}
	b.Run("rules", run(0))
	b.Run("grown", run(1))
}

func (c *crowd) follow(version int) (longest time.Duration) {
	for backlog := true; backlog || c.room.Version().Number != version || !c.stream.Ready(); time.Sleep(time.Millisecond) {
		start := time.Now()
		backlog = c.room.Tick(greenroom.Budget{Time: 2 * time.Millisecond, IgnoreGrant: true}).Backlog > 0
		took := time.Since(start)
		longest = max(longest, took)
	}
	return longest
}
