package test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/pool"
)

var (
	simSeeds = flag.Int("sim.seeds", 200, "how many seeds TestSimulation runs")
	simFirst = flag.Uint64("sim.first", 1, "the first seed of TestSimulation")
)

// TestSimulation has rooms and free goroutines use one pipeline at random, on virtual time, while
// reads stall and fail and game code panics. The game's own hooks keep the books that are checked.
func TestSimulation(t *testing.T) {
	for seed := *simFirst; seed < *simFirst+uint64(*simSeeds); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newSimulation(seed).run(t) })
		})
	}
}

// simulation is one seed's game server.
type simulation struct {
	seed   uint64
	config greenroom.Config
	// faultRate is how many in a thousand calls of game code, or reads, go wrong. As many are slow.
	faultRate int
	// omitted operations never run. Leaving some out reaches states that a full mix passes by, and
	// lets the checks be stricter.
	omitted map[string]bool
	scripts []*simScript

	// ctx ends when the simulation gives up on requests that never ended.
	ctx     context.Context
	pipe    *greenroom.Pipeline
	pools   []*simPool
	content simContent
	hosts   []*simHost
	// shared passes leases from one free goroutine to another.
	shared chan pool.Lease[simObject]

	calm, closing, cancelled atomic.Bool

	mutex    sync.Mutex
	failures []string
	rooms    []*simRoom
	preloads []*greenroom.Preload
}

// simOperation is something that an A does. Its operands choose among what there is at the time.
type simOperation[A any] struct {
	name   string
	weight int
	run    func(actor A, a, b int)
}

// simScript is what one goroutine does. It depends on the seed alone.
type simScript struct {
	name  string
	steps []simStep
	begun atomic.Int64
}

type simStep struct {
	text string
	run  func()
}

func newSimulation(seed uint64) *simulation {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &simulation{seed: seed, faultRate: simPick([]int{0, 5, 30, 100}, random.Int()), omitted: map[string]bool{}}
	s.config = greenroom.Config{
		Loaders: 1 + random.IntN(3), Builders: 1 + random.IntN(3),
		MaxQueuedLoads: simPick([]int{0, 0, 0, 6}, random.Int()), MemoryLimit: simPick([]int64{0, 1, 8000}, random.Int()),
		LeakAfter: simPick([]time.Duration{0, 0, 0, 0, 0, 20 * time.Millisecond}, random.Int()),
		Cleanup:   greenroom.CleanupConfig{MaxIdle: simPick([]time.Duration{0, 8 * time.Millisecond, 80 * time.Millisecond}, random.Int())},
		Frames: greenroom.FrameConfig{
			Interval: 10 * time.Millisecond, Budget: 5 * time.Millisecond, Manual: random.IntN(3) == 0,
			MaxObjects: simPick([]int{0, 0, 2}, random.Int()), LocationInterval: simPick([]time.Duration{0, 0, 15 * time.Millisecond}, random.Int()),
		},
		Decoders: append(testworld.Decoders(), s.decoder()),
		// Without one, the faults that no callback hears of would go to the default logger.
		Logger: slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelError})),
	}
	s.omitted["closePipeline"] = random.IntN(5) > 0
	s.omitted["cancelRoom"], s.omitted["reload"] = random.IntN(2) == 0, random.IntN(2) == 0
	s.omitted["reenter"] = random.IntN(4) == 0
	s.planPools(random)
	s.shared = make(chan pool.Lease[simObject], 4)
	for number := range 2 + random.IntN(5) {
		host := &simHost{sim: s, name: fmt.Sprint("room ", number), random: rand.New(rand.NewPCG(seed, random.Uint64()))}
		s.hosts = append(s.hosts, host)
		simPlan(s, random, host.name, 150, simRoomOperations(), host.enter)
	}
	for number := range 1 + random.IntN(3) {
		free := &simFree{sim: s}
		script := simPlan(s, random, fmt.Sprint("free ", number), 80, simFreeOperations(), func() *simFree { return free })
		script.steps = append(script.steps, simStep{"leave", free.leave})
	}
	simPlan(s, random, "operator", 40, simOperatorOperations(), func() *simulation { return s })
	for number := range 2 {
		simPlan(s, random, fmt.Sprint("editor ", number), 12, simEditorOperations(), func() *simulation { return s })
	}
	return s
}

func simPlan[A any](s *simulation, random *rand.Rand, name string, length int, operations []simOperation[A], actor func() A) *simScript {
	var urn []simOperation[A]
	for _, operation := range operations {
		if _, decided := s.omitted[operation.name]; !decided {
			s.omitted[operation.name] = operation.weight < 10 && random.IntN(4) == 0
		}
		if !s.omitted[operation.name] {
			urn = append(urn, slices.Repeat([]simOperation[A]{operation}, operation.weight)...)
		}
	}
	script := &simScript{name: name}
	for range length {
		operation, a, b := simPick(urn, random.Int()), random.IntN(1000), random.IntN(1000)
		script.steps = append(script.steps, simStep{fmt.Sprintf("%s(%d,%d)", operation.name, a, b), func() {
			if operation.run(actor(), a, b); (a+b)%3 == 0 {
				runtime.Gosched()
			}
		}})
	}
	s.scripts = append(s.scripts, script)
	return script
}

// simPick returns one of the choices, or the zero value if there is none.
func simPick[T any](choices []T, number int) (choice T) {
	if len(choices) > 0 {
		choice = choices[number%len(choices)]
	}
	return choice
}

// simPause sleeps on a coarse grid, so that many goroutines wake at once and really race.
func simPause(number int) { time.Sleep(time.Duration(1+number%3) * 5 * time.Millisecond) }

func (s *simulation) run(t *testing.T) {
	var giveUp context.CancelFunc
	s.ctx, giveUp = context.WithCancel(t.Context())
	defer giveUp()
	s.config.Source = s.publish(0)
	var err error
	if s.pipe, err = greenroom.New(s.config); err != nil {
		t.Fatal(err)
	}
	s.registerMissing()
	var playing sync.WaitGroup
	for _, script := range s.scripts {
		playing.Go(func() {
			defer s.recoverCrash()
			for _, step := range script.steps {
				script.begun.Add(1)
				step.run()
			}
			script.begun.Add(1)
		})
	}
	watchdog := time.AfterFunc(time.Minute, func() {
		s.fail("a request never ended")
		s.report(t)
		giveUp()
	})
	playing.Wait()
	if watchdog.Stop() {
		s.finish()
		s.report(t)
	}
}

func (s *simulation) recoverCrash() {
	if value := recover(); value != nil {
		s.fail("the library panicked: %v\n%s", value, debug.Stack())
	}
}

func (s *simulation) fail(format string, arguments ...any) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.failures) < 8 {
		s.failures = append(s.failures, fmt.Sprintf(format, arguments...))
	}
}

// report also covers a data race, which fails the test without the simulation's knowledge.
func (s *simulation) report(t *testing.T) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.failures) == 0 && !t.Failed() {
		return
	}
	var text strings.Builder
	for _, failure := range s.failures {
		fmt.Fprintf(&text, "VIOLATION: %s\n", failure)
	}
	config := s.config
	config.Source, config.Decoders = nil, nil
	fmt.Fprintf(&text, "seed %d fixes the operations but not their interleaving, so repeat it:\n", s.seed)
	fmt.Fprintf(&text, "  go test ./test -race -run TestSimulation -sim.first %d -sim.seeds 1 -count 200 -failfast\n", s.seed)
	fmt.Fprintf(&text, "%d faults in 1,000 calls, %+v\n", s.faultRate, config)
	for _, script := range s.scripts {
		fmt.Fprintf(&text, "%s:", script.name)
		for index, step := range script.steps {
			if fmt.Fprint(&text, " ", step.text); int64(index+1) == script.begun.Load() {
				text.WriteString(" <== STOPPED HERE")
			}
		}
		text.WriteString("\n")
	}
	t.Error(text.String())
}

var errSimFault = errors.New("injected fault")

// roll turns the seed and what identifies a call into a number below 1,000.
func (s *simulation) roll(subject, call uint64) int {
	return int(rand.NewPCG(s.seed<<20^subject, call).Uint64() % 1000)
}

// misbehave reports whether the call that rolled should fail. It may be slow instead.
func (s *simulation) misbehave(roll int) bool {
	if s.calm.Load() {
		return false
	}
	if 999-roll < s.faultRate {
		simPause(roll)
	}
	return roll < s.faultRate
}

// failOrPanic is for game code that can do either.
func (s *simulation) failOrPanic(roll int) error {
	switch {
	case !s.misbehave(roll):
		return nil
	case roll%2 == 0:
		panic(errSimFault)
	}
	return errSimFault
}

// expect accepts success, and an error that the simulation has given a cause for.
func (s *simulation) expect(what, location string, err error) bool {
	if err == nil {
		return true
	}
	known := slices.ContainsFunc([]error{
		errSimFault, fs.ErrNotExist, context.Canceled, context.DeadlineExceeded, loader.ErrMalformed,
		greenroom.ErrClosed, greenroom.ErrOverloaded, greenroom.ErrSuperseded,
		pool.ErrNotLoaded, pool.ErrRefilling, pool.ErrFull, pool.ErrNoneIdle, pool.ErrStale, pool.ErrDestroyed, pool.ErrNotRegistered,
	}, func(cause error) bool { return errors.Is(err, cause) })
	if !known || !strings.Contains(err.Error(), location) {
		s.fail("%s %s: the error lacks a known cause or the location: %v", what, location, err)
	}
	return false
}

// deadline returns a context that ends at once, soon or late.
func (s *simulation) deadline(number int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.ctx, simPick([]time.Duration{0, 5, 10, 10, 50, 50, 200}, number)*time.Millisecond)
}
