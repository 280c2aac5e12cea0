package greenroom

import (
	"context"

	"github.com/greenroom/greenroom/internal/pipeline"
	"github.com/greenroom/greenroom/pool"
)

// Preload is the warming of one or more pools. Its methods are safe on any goroutine, and only Wait
// blocks, so a tick can poll it.
type Preload pipeline.Preload

func (p *Preload) inner() *pipeline.Preload { return (*pipeline.Preload)(p) }

// Progress counts the objects of a preload.
type Progress struct {
	// Done is how many of Total the pools have. Failed is how many New could not make.
	Done, Failed, Total int
}

// Preload configures the pool and tops it up to the config's count, in the background and within
// the frame budget. While another preload of the pool is running the two merge, and the larger
// count, priority and maximum hold. It does not block; a bad config gives a preload that has failed.
func (p *Pool[T]) Preload(config pool.Config) *Preload {
	return (*Preload)(p.inner().Preload(config, false))
}

// PreloadNow is Preload ahead of every queue, and outside the budget and the pacing.
func (p *Pool[T]) PreloadNow(config pool.Config) *Preload {
	return (*Preload)(p.inner().Preload(config, true))
}

// Preload is [Pool.Preload] for a batch of pools, each named by its config's Location.
func (p *Pipeline) Preload(configs ...pool.Config) *Preload {
	return (*Preload)(p.inner().Preload(configs, false))
}

// PreloadNow is [Pool.PreloadNow] for a batch of pools.
func (p *Pipeline) PreloadNow(configs ...pool.Config) *Preload {
	return (*Preload)(p.inner().Preload(configs, true))
}

// State is that of the pool that is furthest behind. When all have ended it is [Ready], or [Failed]
// if any of them failed.
func (p *Preload) State() State { return State(p.inner().State()) }

// Progress sums up the pools.
func (p *Preload) Progress() (progress Progress) {
	progress.Done, progress.Failed, progress.Total = p.inner().Progress()
	return progress
}

// Err joins the errors of the pools that have failed so far. Each names its location.
func (p *Preload) Err() error { return p.inner().Err() }

// Done is closed when every pool has ended.
func (p *Preload) Done() <-chan struct{} { return p.inner().Done() }

// Wait blocks until every pool has ended and returns Err. If ctx ends first, the preload goes on.
// With [FrameConfig.Manual] it turns the preload into a PreloadNow, since the caller may be the one
// who would start the frames.
func (p *Preload) Wait(ctx context.Context) error { return p.inner().Wait(ctx) }

// Cancel stops the pools that have not ended, which fail with [context.Canceled]. The objects made
// so far stay, and so does the pools' configuration.
func (p *Preload) Cancel() { p.inner().Cancel() }

// PreloadManifest starts the preloads that a YAML, JSON or msgpack file of the source lists, or none
// of them if an entry is bad. It blocks while the file loads, and not for the preloads.
func (p *Pipeline) PreloadManifest(ctx context.Context, location string) (*Preload, error) {
	manifest, err := Load[pool.Manifest](ctx, p, location)
	if err != nil {
		return nil, err
	}
	defer manifest.Release()
	if err := pipeline.CheckManifest(location, manifest.Value()); err != nil {
		return nil, err
	}
	return p.Preload(manifest.Value().Pools...), nil
}

// SuggestManifest returns the preloads that would have avoided the misses so far: for each pool that
// was used, the most objects that were in use or in stashes at once. A pool keeps its priority and
// its Max, so misses at the maximum remain. It blocks for the registry's answer.
func (p *Pipeline) SuggestManifest(ctx context.Context) (pool.Manifest, error) {
	return p.inner().SuggestManifest(ctx)
}
