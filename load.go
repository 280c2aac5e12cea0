package greenroom

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/asset"
)

// LoadConfig adjusts [LoadWith]. Its zero value is what [Load] uses.
type LoadConfig struct {
	// Priority orders the loads. Higher goes first, and equal ones in the order of asking. A shared
	// load and its dependencies run at the highest priority of those who wait. The default is 0.
	Priority int
}

// Asset is a reference to a decoded value, which stays in memory until it is released. It keeps the
// value that it was loaded with, whatever content comes later. Its methods are safe on any
// goroutine and do not block.
type Asset[T any] struct {
	pipe   *Pipeline
	ticket asset.Ticket
	value  atomic.Pointer[T]
}

// Load returns the T at a location of the current content version. A type with no decoder of its
// own is read from JSON, YAML or msgpack by its json tags, and []byte is the file as it is.
//
// Load is safe on any goroutine, and blocks until the asset is there, has failed, or ctx ends. In a
// room's loop, use [Request]. The error is a [loader.Error].
func Load[T any](ctx context.Context, pipe *Pipeline, location string) (*Asset[T], error) {
	return LoadWith[T](ctx, pipe, location, LoadConfig{})
}

// LoadWith is [Load] with a priority. It is safe on any goroutine, and blocks as Load does.
func LoadWith[T any](ctx context.Context, pipe *Pipeline, location string, config LoadConfig) (*Asset[T], error) {
	if err := ctx.Err(); err != nil {
		return nil, asset.At(location, err)
	}
	held, ended := &Asset[T]{pipe: pipe}, make(chan error, 1)
	held.ticket.ID, held.ticket.Priority = idOf[T](location), config.Priority
	held.ticket.Done = func(loaded *asset.Loaded, err error) {
		held.value.Store(valueOf[T](loaded))
		ended <- err
	}
	pipe.loads.Acquire(&held.ticket)
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		err = asset.At(location, ctx.Err())
	}
	if err != nil {
		held.Release()
		return nil, err
	}
	return held, nil
}

// Value returns the value, which is shared and must not be changed. After Release it returns nil.
func (a *Asset[T]) Value() *T { return a.value.Load() }

// Release gives up the reference. The value may then be disposed of. It may be called again, and on
// the nil asset of a failed load.
func (a *Asset[T]) Release() {
	if a == nil {
		return
	}
	a.value.Store(nil)
	a.pipe.loads.Release(&a.ticket)
}

func idOf[T any](location string) asset.ID {
	return asset.ID{Location: location, Type: reflect.TypeFor[T]()}
}

func valueOf[T any](loaded *asset.Loaded) *T {
	if loaded == nil {
		return nil
	}
	return loaded.Value.(*T)
}
