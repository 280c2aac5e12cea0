package greenroom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/pool"
)

// Preload is the warming of one or more pools. Its methods are safe on any goroutine, and only Wait
// blocks, so a tick can poll it.
type Preload struct {
	pipe  *Pipeline
	batch *stash.Batch
}

// Progress counts the objects of a preload.
type Progress struct {
	// Done is how many of Total the pools have. Failed is how many New could not make.
	Done, Failed, Total int
}

// Preload configures the pool and tops it up to the config's count, in the background and within
// the frame budget. While another preload of the pool is running the two merge, and the larger
// count, priority and maximum hold. It does not block; a bad config gives a preload that has failed.
func (p *Pool[T]) Preload(config pool.Config) *Preload { return p.preload(config, false) }

// PreloadNow is Preload ahead of every queue, and outside the budget and the pacing.
func (p *Pool[T]) PreloadNow(config pool.Config) *Preload { return p.preload(config, true) }

func (p *Pool[T]) preload(config pool.Config, now bool) *Preload {
	config.Location = cmp.Or(config.Location, p.handle.Location)
	batch := stash.NewBatch(1)
	batch.Add(p.handle, stash.Config(config))
	return p.pipe.startPreloads(batch, now)
}

// Preload is [Pool.Preload] for a batch of pools, each named by its config's Location.
func (p *Pipeline) Preload(configs ...pool.Config) *Preload {
	return p.startPreloads(p.batchOf(configs), false)
}

// PreloadNow is [Pool.PreloadNow] for a batch of pools.
func (p *Pipeline) PreloadNow(configs ...pool.Config) *Preload {
	return p.startPreloads(p.batchOf(configs), true)
}

func (p *Pipeline) batchOf(configs []pool.Config) *stash.Batch {
	batch := stash.NewBatch(len(configs))
	for _, config := range configs {
		batch.Add(stash.NewHandle(p.inner().Env(), nil, config.Location), stash.Config(config))
	}
	return batch
}

func (p *Pipeline) startPreloads(batch *stash.Batch, now bool) *Preload {
	batch.Urgent.Store(now)
	slices.SortStableFunc(batch.Preloads, func(a, b *stash.Preload) int { return cmp.Compare(b.Config.Priority, a.Config.Priority) })
	for _, preload := range batch.Preloads {
		err := preload.Config.Check()
		if location := preload.Config.Location; location != preload.Handle.Location {
			err = fmt.Errorf("the config's Location is %q", location)
		}
		if err == nil && !p.inner().Pools().Post(messages.Preload{Preload: preload}) {
			err = ErrClosed
		}
		if err != nil {
			preload.Refuse(err)
		}
	}
	return &Preload{pipe: p, batch: batch}
}

// State is that of the pool that is furthest behind. When all have ended it is [Ready], or [Failed]
// if any of them failed.
func (p *Preload) State() State {
	behind, failed := Failed, false
	for _, preload := range p.batch.Preloads {
		state, _, _ := preload.Progress()
		behind, failed = min(behind, State(state)), failed || State(state) == Failed
	}
	switch {
	case behind < Ready:
		return behind
	case failed:
		return Failed
	}
	return Ready
}

// Progress sums up the pools.
func (p *Preload) Progress() (progress Progress) {
	for _, preload := range p.batch.Preloads {
		_, have, failed := preload.Progress()
		progress.Done += have
		progress.Failed += failed
		progress.Total += max(preload.Config.Count, 0)
	}
	return progress
}

// Err joins the errors of the pools that have failed so far. Each names its location.
func (p *Preload) Err() error {
	var failures []error
	for _, preload := range p.batch.Preloads {
		if err := preload.Err(); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// Done is closed when every pool has ended.
func (p *Preload) Done() <-chan struct{} { return p.batch.Done }

// Wait blocks until every pool has ended and returns Err. If ctx ends first, the preload goes on.
// With [FrameConfig.Manual] it turns the preload into a PreloadNow, since the caller may be the one
// who would start the frames.
func (p *Preload) Wait(ctx context.Context) error {
	if p.pipe.inner().Config().ManualFrames && !p.batch.Urgent.Swap(true) {
		p.nudge()
	}
	select {
	case <-p.batch.Done:
		return p.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Cancel stops the pools that have not ended, which fail with [context.Canceled]. The objects made
// so far stay, and so does the pools' configuration.
func (p *Preload) Cancel() {
	if !p.batch.Cancelled.Swap(true) {
		p.nudge()
	}
}

func (p *Preload) nudge() {
	for _, preload := range p.batch.Preloads {
		p.pipe.inner().Pools().Nudge(preload.Handle)
	}
}
