package greenroom

import (
	"context"
	"errors"

	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/pool"
)

// Pool is a handle to the objects of one location. Its methods are safe on any goroutine, except
// for [Pool.In]. Keep the handle: its first Get asks the pool's actor, and later ones need not.
//
// A room should get its objects from a [Stash], which is several times faster and never waits.
type Pool[T any] struct {
	pipe   *Pipeline
	handle *stash.Handle
}

// Location returns the pool's location. It does not block.
func (p *Pool[T]) Location() string { return p.handle.Location }

// Get lends an object of the current content version, which it makes if none is idle and the pool
// may grow. It blocks while the asset loads and, at the maximum, until its turn comes or ctx ends.
func (p *Pool[T]) Get(ctx context.Context) (pool.Lease[T], error) {
	lease, err := p.handle.Get(ctx, p.pipe.inner().Pools())
	return pool.Lease[T](lease), err
}

// TryGet lends an idle object, or fails with [pool.ErrNoneIdle]. It never waits for an object to be
// loaded, made or released, though it may wait for the actor's answer.
func (p *Pool[T]) TryGet() (pool.Lease[T], error) {
	lease, err := p.handle.TryGet(p.pipe.inner().Pools())
	return pool.Lease[T](lease), err
}

// GetMany fills leases, blocking as Get does, and returns how many it got. That is fewer only with
// an error, and the caller still holds those.
func (p *Pool[T]) GetMany(ctx context.Context, leases []pool.Lease[T]) (int, error) {
	for index := range leases {
		var err error
		if leases[index], err = p.Get(ctx); err != nil {
			return index, err
		}
	}
	return len(leases), nil
}

var errNilAdoption = errors.New("there is no object to adopt")

// Adopt makes an object from elsewhere one of the pool's, and lends it to the caller without Init.
// It blocks while the asset loads. At the maximum it fails with [pool.ErrFull].
func (p *Pool[T]) Adopt(ctx context.Context, object *T) (pool.Lease[T], error) {
	if object == nil {
		return pool.Lease[T]{}, p.handle.Fail(errNilAdoption)
	}
	lease, err := p.handle.Adopt(ctx, p.pipe.inner().Pools(), object)
	return pool.Lease[T](lease), err
}

// Recall takes every room's working objects back to idle, each in its room's next Tick, where
// [pool.Hooks.Recalled] tells the holder. Objects held outside a room are left alone. It blocks
// until the rooms have been written to, not until they tick.
func (p *Pool[T]) Recall(ctx context.Context) error {
	return p.handle.Fail(askToDo(ctx, p.pipe, func(reply chan<- error) any { return messages.Recall{Handle: p.handle, Reply: reply} }))
}

// Trim destroys the pool's idle objects beyond keep, and blocks until that is done. Each room gives
// up its idle objects beyond its reserve in its next Tick.
func (p *Pool[T]) Trim(ctx context.Context, keep int) error {
	return p.handle.Fail(askToDo(ctx, p.pipe, func(reply chan<- error) any {
		return messages.Trim{Handle: p.handle, Keep: max(keep, 0), Reply: reply}
	}))
}

// Destroy ends the pool, and blocks until its idle objects have been destroyed. Those in rooms are
// recalled and then destroyed; those held outside a room are destroyed when they are released.
//
// Every handle that exists stays dead, with [pool.ErrDestroyed]. If the location was registered by
// itself, it can be registered again; under a pattern, a new handle starts a new pool.
func (p *Pool[T]) Destroy(ctx context.Context) error {
	return p.handle.Fail(askToDo(ctx, p.pipe, func(reply chan<- error) any { return messages.Destroy{Handle: p.handle, Reply: reply} }))
}
