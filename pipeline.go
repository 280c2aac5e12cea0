package greenroom

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/greenroom/greenroom/actors"
	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/lending"
	"github.com/greenroom/greenroom/internal/level/formats"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/messages"
)

// Pipeline owns the loaders, the pools and the frame budget that rooms share. A process needs one.
// Its methods are safe on any goroutine.
type Pipeline struct {
	config  Config
	env     lending.Env
	endLife context.CancelFunc

	system *actors.System
	loads  *actors.Loads
	frames *actors.Frames
	pools  *actors.Pools

	roomsOpened atomic.Uint64
	overruns    atomic.Int64
}

// New starts a pipeline. It reads nothing yet and does not block.
func New(config Config) (*Pipeline, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config = config.withDefaults()
	pipe := &Pipeline{config: config, system: actors.NewSystem(config.Logger)}
	env := &pipe.env
	env.Clock, env.Log, env.LeakAfter, env.MaxIdle = frame.NewClock(), config.Logger, config.LeakAfter, config.Cleanup.MaxIdle
	env.Life, pipe.endLife = context.WithCancel(context.Background())

	pipe.loads = actors.StartLoads(pipe.system, actors.LoadConfig{
		Source: config.Source, Decoders: decodersOf(config), Loaders: config.Loaders,
		MemoryLimit: config.MemoryLimit, MaxFileBytes: config.MaxFileBytes, MaxQueued: config.MaxQueuedLoads,
		OnVersion: func(*asset.Version) { pipe.pools.Post(messages.ContentChanged{}) },
	})
	frames := actors.FrameConfig{
		Budget: config.Frames.Budget, Builders: config.Builders, Clock: &env.Clock,
		Pacing: frame.Pacing{ObjectsPerFrame: config.Frames.MaxObjects, LocationInterval: config.Frames.LocationInterval},
	}
	if !config.Frames.Manual {
		frames.Interval = config.Frames.Interval
	}
	pipe.frames = actors.StartFrames(pipe.system, frames)
	pipe.pools = actors.StartPools(pipe.system, env, pipe.loads, pipe.frames, config.Cleanup.Interval)
	return pipe, nil
}

func decodersOf(config Config) *asset.Decoders {
	decoders := append(formats.Decoders(), planner.Decoders()...)
	for _, decoder := range config.Decoders {
		decoders = append(decoders, asset.Decoder(decoder))
	}
	return asset.NewDecoders(decoders...)
}

// StartFrame begins a frame, for a host that set [FrameConfig.Manual]. It waits only until the
// frame's budget has been divided, not for the work.
func (p *Pipeline) StartFrame() { p.frames.Start() }

// Close cancels the open rooms, fails every request, destroys the idle objects, disposes of the
// assets and stops every actor. It blocks until that is done. If ctx ends first, the error names
// the locations whose decoders or hooks are stuck; their results are disposed of when they come.
// Close may be called again.
func (p *Pipeline) Close(ctx context.Context) error {
	p.endLife()
	p.pools.Close()
	// In this order, objects are destroyed before the assets that they were made from.
	stuckHooks := p.frames.Close(ctx)
	return errors.Join(stuckHooks, p.loads.Close(ctx), p.system.Crash())
}

// ask posts a message to the registry and waits for the reply.
func ask[R any](ctx context.Context, pipe *Pipeline, message func(reply chan<- R) any) (R, error) {
	reply := make(chan R, 1)
	if !pipe.pools.Post(message(reply)) {
		var none R
		return none, ErrClosed
	}
	return await(ctx, reply)
}

func await[R any](ctx context.Context, reply <-chan R) (R, error) {
	select {
	case answer := <-reply:
		return answer, nil
	case <-ctx.Done():
		var none R
		return none, ctx.Err()
	}
}
