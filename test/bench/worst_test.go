package bench

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
)

// worstBudget is what every measured tick is given.
var worstBudget = greenroom.Budget{Time: 2 * time.Millisecond}

// worstSize is how large a case makes what it operates on.
type worstSize struct {
	name             string
	entities, chunks int
}

// worstCase sets one operation up, calls begin, and then makes its calls and ticks through the trial.
type worstCase struct {
	name string
	run  func(*trial)
}

// worstCases lists the cases of every file.
func worstCases() []worstCase { return slices.Concat(poolCases, streamCases) }

// BenchmarkWorstTick reports the longest tick and the longest call of each operation, in the
// processor time of the room's thread, with trivial callbacks.
//
// Each case runs twice. The collector runs for gc-tick-us and gc-call-us, and assist-us is all the work
// that it made goroutines do meanwhile. It is held off for tick-us and call-us.
func BenchmarkWorstTick(b *testing.B) {
	sizes := []worstSize{{"100k", 100_000, 10_000}, {"1m", 1_000_000, 100_000}}
	if testing.Short() {
		sizes = []worstSize{{"2k", 2000, 100}}
	}
	for _, each := range worstCases() {
		for _, size := range sizes {
			b.Run(each.name+"/"+size.name, func(b *testing.B) {
				var quiet, collected worstFigures
				for b.Loop() {
					runTrial(b, each, size, &collected, true)
					quiet.allocated = collected.allocated
					runTrial(b, each, size, &quiet, false)
				}
				for unit, figure := range map[string]time.Duration{
					"tick-us": quiet.tick, "call-us": quiet.call,
					"gc-tick-us": collected.tick, "gc-call-us": collected.call, "assist-us": collected.assists,
				} {
					b.ReportMetric(float64(figure)/float64(time.Microsecond), unit)
				}
				b.ReportMetric(float64(quiet.busyTicks)/float64(b.N), "ticks")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

type worstFigures struct {
	tick, call, assists time.Duration
	busyTicks           int
	// allocated is in bytes, over the measured part of a run.
	allocated uint64
}

// trial is one run of one case. Nothing is measured until begin.
type trial struct {
	*testing.B
	worstSize
	figures   *worstFigures
	collects  bool
	measuring bool
	// atEnd runs last first, like deferred calls.
	atEnd []func()
}

func runTrial(b *testing.B, each worstCase, size worstSize, figures *worstFigures, collects bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	t := &trial{B: b, worstSize: size, figures: figures, collects: collects}
	defer func() {
		for _, end := range slices.Backward(t.atEnd) {
			end()
		}
	}()
	each.run(t)
	if !t.measuring {
		b.Fatal("the case never called begin")
	}
}

// pipeline returns one whose frames never hold a room back, so that every tick uses its whole budget.
func (t *trial) pipeline(config greenroom.Config) *greenroom.Pipeline {
	config.Frames.Budget = time.Hour
	pipe := rig.Must(greenroom.New(config))
	t.atEnd = append(t.atEnd, func() { closeShotPipeline(t.B, pipe) })
	return pipe
}

// room returns one that is closed, unmeasured, when the trial ends.
func (t *trial) room(pipe *greenroom.Pipeline, config greenroom.RoomConfig) *greenroom.Room {
	room := pipe.NewRoom(context.WithoutCancel(t.Context()), config)
	t.atEnd = append(t.atEnd, room.Close)
	return room
}

// begin ends the set-up.
func (t *trial) begin() {
	runtime.GC()
	t.measuring = true
	if !t.collects {
		before := debug.SetGCPercent(-1)
		t.atEnd = append(t.atEnd, func() { debug.SetGCPercent(before) })
		stretchHeap(t.figures.allocated + t.figures.allocated/8)
		return
	}
	assisted, allocated := assistTime(), allocatedBytes()
	t.atEnd = append(t.atEnd, func() {
		// The figure is brought up to date only when a collection ends.
		runtime.GC()
		t.figures.assists = max(t.figures.assists, assistTime()-assisted)
		t.figures.allocated = allocatedBytes() - allocated
	})
}

// stretchHeap leaves the heap some free memory that has been used before, as a collector that runs would.
// Without it, every allocation would wait for the kernel to find a page.
func stretchHeap(bytes uint64) {
	const span, page = 8192, 4096
	blocks := make([]*[span]byte, bytes/span)
	for index := range blocks {
		blocks[index] = new([span]byte)
		blocks[index][0], blocks[index][page] = 1, 1
	}
	clear(blocks)
	runtime.GC()
}

// call measures one call on a room.
func (t *trial) call(run func()) { t.measure(&t.figures.call, run) }

// tick measures one tick.
func (t *trial) tick(room *greenroom.Room) (report greenroom.TickReport) {
	t.measure(&t.figures.tick, func() { report = room.Tick(worstBudget) })
	if t.measuring && report.Used > 0 {
		t.figures.busyTicks++
	}
	return report
}

// until ticks until done holds and the room has no backlog. done is not measured.
func (t *trial) until(room *greenroom.Room, done func() bool) {
	t.Helper()
	for patience := time.Now().Add(5 * time.Minute); time.Now().Before(patience); {
		if t.tick(room).Backlog > 0 {
			continue
		}
		if done() {
			return
		}
		time.Sleep(200 * time.Microsecond)
	}
	t.Fatal("the condition never held")
}

func (t *trial) measure(longest *time.Duration, run func()) {
	start := threadTime()
	run()
	if t.measuring {
		*longest = max(*longest, threadTime()-start)
	}
}

func threadTime() time.Duration {
	var reading unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &reading); err != nil {
		panic(err)
	}
	return time.Duration(reading.Nano())
}

func assistTime() time.Duration {
	return time.Duration(readMetric("/cpu/classes/gc/mark/assist:cpu-seconds").Float64() * float64(time.Second))
}

func allocatedBytes() uint64 { return readMetric("/gc/heap/allocs:bytes").Uint64() }

func readMetric(name string) metrics.Value {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value
}
