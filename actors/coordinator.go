package actors

import (
	"context"
	"fmt"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/messages"
)

// FrameConfig is complete: the root package fills in the defaults.
type FrameConfig struct {
	// Interval is zero when the host starts the frames.
	Interval, Budget time.Duration
	Pacing           frame.Pacing
	Builders         int
	Clock            *frame.Clock
}

// Frames is the way to the frame coordinator. Its methods are safe on any goroutine.
type Frames struct {
	system    *System
	pid       *actor.PID
	remainder *frame.Remainder
	stopped   chan struct{}
}

// StartFrames spawns the coordinator. Builders are spawned when there is work for them.
func StartFrames(system *System, config FrameConfig) *Frames {
	divider := frame.NewDivider(config.Budget, config.Pacing, config.Interval > 0)
	frames := &Frames{system: system, remainder: &divider.Remainder, stopped: make(chan struct{})}
	frames.pid = system.spawn("coordinator", &coordinator{frames: frames, config: config, divider: divider})
	return frames
}

// NewAccount returns a room's claim on the frames.
func (f *Frames) NewAccount(priority int, strict bool) *frame.Account {
	return frame.NewAccount(f.remainder, priority, strict)
}

// Remainder returns what rooms and builders have spent beyond and without their grants.
func (f *Frames) Remainder() *frame.Remainder { return f.remainder }

// Backlog says that a room has become busy, or has spent time while no frame was running.
func (f *Frames) Backlog(account *frame.Account) {
	f.system.send(f.pid, messages.Backlog{Account: account})
}

// Place queues an order for the builders.
func (f *Frames) Place(order *frame.Order, rank frame.Rank) {
	f.system.send(f.pid, messages.PlaceOrder{Order: order, Rank: rank})
}

// Rerank moves an order in the queue.
func (f *Frames) Rerank(order *frame.Order, rank frame.Rank) {
	f.system.send(f.pid, messages.RerankOrder{Order: order, Rank: rank})
}

// Start begins a frame, and returns once its grants have been made.
func (f *Frames) Start() {
	started := make(chan struct{})
	f.system.send(f.pid, messages.StartFrame{Reply: started})
	select {
	case <-started:
	case <-f.stopped:
	}
}

// Close waits for the orders that have been placed. If ctx ends first, it names the stuck ones.
func (f *Frames) Close(ctx context.Context) error {
	f.system.send(f.pid, messages.CloseFrames{})
	select {
	case <-f.stopped:
		return nil
	case <-ctx.Done():
	}
	running := make(chan []string, 1)
	f.system.send(f.pid, messages.AskRunning{Reply: running})
	select {
	case locations := <-running:
		if len(locations) > 0 {
			return fmt.Errorf("pool hooks are still running for %s: %w", strings.Join(locations, ", "), ctx.Err())
		}
		<-f.stopped
	case <-f.stopped:
	}
	return nil
}

// coordinator divides each frame's budget, and gives each idle builder one slice at a time.
type coordinator struct {
	frames  *Frames
	config  FrameConfig
	divider *frame.Divider
	// timer runs while due is set.
	timer *time.Timer
	due   bool

	builders []*actor.PID
	idle     []int
	stopped  int
	closing  bool
}

func (c *coordinator) Receive(ctx actor.Context) {
	builds := &c.divider.Builds
	needFrame := false
	switch message := ctx.Message().(type) {
	case messages.Backlog:
		c.divider.List(message.Account)
		needFrame = true
	case messages.PlaceOrder:
		builds.Place(message.Order, message.Rank)
	case messages.RerankOrder:
		builds.Rerank(message.Order, message.Rank)
	case messages.StartFrame:
		c.divider.StartFrame()
		if message.Reply != nil {
			close(message.Reply)
		} else {
			c.due = false
		}
		needFrame = !c.divider.Rest()
	case messages.SliceDone:
		builds.Finish(message.Slice)
		c.idle = append(c.idle, message.Builder)
	case messages.CloseFrames:
		c.closing = true
		builds.Hurry()
	case messages.BuilderStopped:
		c.stopped++
	case messages.AskRunning:
		message.Reply <- builds.Running()
	case *actor.Stopped:
		close(c.frames.stopped)
		return
	default:
		return
	}
	c.dispatch()
	if c.closing {
		c.windDown(ctx)
	} else if (needFrame || builds.NeedsFrame()) && !c.due && c.config.Interval > 0 {
		c.awaitFrame(ctx.Self())
	}
}

func (c *coordinator) awaitFrame(self *actor.PID) {
	c.due = true
	if c.timer == nil {
		c.timer = time.AfterFunc(c.config.Interval, func() { c.frames.system.send(self, messages.StartFrame{}) })
	} else {
		c.timer.Reset(c.config.Interval)
	}
}

func (c *coordinator) dispatch() {
	for len(c.idle) > 0 || len(c.builders) < c.config.Builders {
		slice := c.divider.Builds.Next(c.config.Clock.Now())
		if slice == nil {
			return
		}
		if len(c.idle) == 0 {
			c.idle = append(c.idle, len(c.builders))
			c.builders = append(c.builders, c.frames.system.spawn("builder", &builder{frames: c.frames, clock: c.config.Clock, number: len(c.builders)}))
		}
		last := len(c.idle) - 1
		c.frames.system.send(c.builders[c.idle[last]], messages.RunSlice{Slice: slice})
		c.idle = c.idle[:last]
	}
}

// windDown stops the builders that have nothing left to do, and then the coordinator.
func (c *coordinator) windDown(ctx actor.Context) {
	if c.timer != nil {
		c.timer.Stop()
	}
	for _, number := range c.idle {
		c.frames.system.send(c.builders[number], messages.CloseFrames{})
	}
	c.idle = nil
	if c.stopped == len(c.builders) {
		ctx.Stop(ctx.Self())
	}
}

// builder runs the game's New and Destroy hooks, so that no actor that owns state does.
type builder struct {
	frames *Frames
	clock  *frame.Clock
	number int
}

func (b *builder) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case messages.RunSlice:
		labels := pprof.Labels("greenroom", "instantiate", "location", message.Slice.Order.Location)
		pprof.Do(context.Background(), labels, func(context.Context) { b.run(message.Slice) })
		b.frames.system.send(b.frames.pid, messages.SliceDone{Builder: b.number, Slice: message.Slice})
	case messages.CloseFrames:
		ctx.Stop(ctx.Self())
	case *actor.Stopped:
		b.frames.system.send(b.frames.pid, messages.BuilderStopped{})
	}
}

// run gives the slice a goroutine of its own, because runtime.Goexit in a hook would wedge an actor.
// That costs only the hook's own object, and the slice goes on.
func (b *builder) run(slice *frame.Slice) {
	for {
		err := fault.Apart(func() error {
			slice.Run(b.clock)
			return nil
		})
		if err == nil {
			return
		}
		if !fault.Exited(err) {
			panic(err)
		}
	}
}
