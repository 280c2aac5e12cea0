package greenroom

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pipeline"
	"github.com/greenroom/greenroom/internal/stream/planner"
)

// WarmConfig says what [Pipeline.Warm] makes ready. Its zero value loads all of a level's chunks.
type WarmConfig struct {
	// Area is the part of the level to warm. The default is all of it.
	Area Area
	// Prefabs and Resolve are as in a [StreamConfig], and decide which pools are filled. Here Resolve
	// runs on a goroutine of the pipeline's.
	Prefabs map[string]string
	Resolve Resolver
	// Priority ranks the work among the pipeline's loads, pools and rooms. The default is 0.
	Priority int
}

// Warming keeps a level loaded for a room that doesn't exist yet. It is safe on any goroutine.
type Warming struct {
	// awaited hears of a Wait, where frames are manual.
	awaited     chan struct{}
	done        chan struct{}
	release     context.CancelFunc
	warm, total atomic.Int64
	// err is readable once done is closed.
	err error
}

// Warm loads a level and fills its pools in the background, within the frame budget, so that a room
// can start it with no loading screen. The chunks stay loaded until ctx ends or the result is
// released. Meanwhile snapshots show a room named "warm" and the location. Warm does not block.
func (p *Pipeline) Warm(ctx context.Context, location string, config WarmConfig) *Warming {
	warming := &Warming{done: make(chan struct{})}
	if p.inner().Config().ManualFrames {
		warming.awaited = make(chan struct{}, 1)
	}
	ctx, warming.release = context.WithCancel(ctx)
	// The room must be closed and not cancelled, or its objects would be written off.
	room := p.NewRoom(context.WithoutCancel(ctx), RoomConfig{Name: "warm " + location, Priority: config.Priority, Follow: true})
	var failure error
	pin := room.warm(location, config.Area, StreamConfig{
		Prefabs: config.Prefabs, Resolve: config.Resolve, Priority: config.Priority,
		OnError: func(err error) { failure = errors.Join(failure, err) },
	})
	go func() {
		defer warming.release()
		defer room.Close()
		warming.err = warming.run(ctx, pin, &failure)
		close(warming.done)
		for pin.stream.level != nil && warming.tickWhenWoken(ctx, pin) == nil {
			failure = nil
		}
	}()
	return warming
}

func (w *Warming) tickWhenWoken(ctx context.Context, pin *Pin) error {
	room := (*Room)(pin.stream.room)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-room.Done():
		return ErrClosed
	case <-w.awaited:
		pin.Hurry()
	case <-room.Wake():
	}
	room.Tick(Budget{})
	return nil
}

// run goes on until every chunk is warm or has failed.
func (w *Warming) run(ctx context.Context, pin *Pin, failure *error) error {
	s := pin.stream
	for !s.handedBack && (s.err == nil || len(s.notices) > 0) {
		if err := w.tickWhenWoken(ctx, pin); err != nil {
			return asset.At(s.location, err)
		}
		w.total.Store(int64(len(s.chunks)))
		w.warm.Store(int64(s.byState[ChunkPreloaded]))
	}
	return *failure
}

// Done is closed when the level is warm, as far as it can be, or the warming has been released.
func (w *Warming) Done() <-chan struct{} { return w.done }

// Wait blocks until [Warming.Done] or the end of ctx. It returns everything that failed. With
// [FrameConfig.Manual] it lifts the budget, since the caller may be the one who would start the frames.
func (w *Warming) Wait(ctx context.Context) error {
	select {
	case w.awaited <- struct{}{}:
	default:
	}
	if _, err := pipeline.Await(ctx, w.done); err != nil {
		return err
	}
	return w.err
}

// Progress returns how many chunks are warm, and how many there are. Both are 0 until the level has
// loaded. It does not block.
func (w *Warming) Progress() (done, total int) { return int(w.warm.Load()), int(w.total.Load()) }

// Release lets go of the chunks, which the cache keeps if it has room. The objects stay idle in
// their pools. It does not block, and can be called again.
func (w *Warming) Release() { w.release() }

// warm opens a stream that activates nothing, and returns its one pin.
func (r *Room) warm(location string, area Area, config StreamConfig) *Pin {
	s := newStream(r.inner(), location, config)
	if s.warming = true; area == (Area{}) {
		return s.start().pin("all", planner.Preloads, everyChunk, nil)
	}
	return s.start().pinArea(planner.Preloads, area)
}

// handBack leaves the objects of a warming stream to their pools once it has them all, so that the
// stream which will use them finds them there.
func (s *Stream) handBack() {
	if !s.warming || s.handedBack || s.level == nil || s.byState[ChunkLoading]+s.byState[ChunkWarming]+len(s.notices) > 0 {
		return
	}
	for _, chunk := range s.chunks {
		for _, need := range chunk.needs {
			if err := need.prefab.failure; err != nil {
				need.prefab.failure = nil
				s.reportUntimely(chunk.failure(err))
			}
		}
	}
	if s.handedBack = len(s.notices) == 0; !s.handedBack {
		return
	}
	for _, shared := range s.prefabs {
		shared.stash.Close()
	}
}
