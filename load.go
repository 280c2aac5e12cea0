package greenroom

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pipeline"
	"github.com/greenroom/greenroom/internal/room"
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
	pipe   *pipeline.Pipeline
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
	held := &Asset[T]{pipe: pipe.inner(), ticket: asset.Ticket{ID: idOf[T](location), Priority: config.Priority}}
	err := held.pipe.Load(ctx, &held.ticket, func(loaded *asset.Loaded) { held.value.Store(valueOf[T](loaded)) })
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
	a.pipe.Loads().Release(&a.ticket)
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

// RequestConfig adjusts a [Request]. Its zero value works.
type RequestConfig[T any] struct {
	// Priority is as [LoadConfig.Priority]. The default is 0.
	Priority int
	// OnResult, if set, runs in the Tick that delivers the value or the error, and again with the new
	// value whenever the room moves to a content version in which the asset differs. It never runs
	// after Release, or once the room has ended.
	OnResult func(value *T, err error)
}

// Ticket is a room's request for an asset, and then its reference to it. It is used on the room's
// goroutine, and no method blocks.
//
// When the room moves to another content version, the ticket moves with it, and the old value may
// be disposed of after the Tick that runs OnResult. If the new version lacks the asset, the ticket keeps the old value.
type Ticket[T any] room.Request

// Request asks for the T at a location of the room's content version, as [Load] does. It runs on the
// room's goroutine and does not block. The result arrives in a later Tick, even for an asset that is
// in memory; which one depends on timing, in a lockstep room too.
//
// Release the ticket when the asset is no longer needed. A failure, or the room's end, releases it.
func Request[T any](room *Room, location string, config RequestConfig[T]) *Ticket[T] {
	var done func(*asset.Loaded, error)
	if tell := config.OnResult; tell != nil {
		done = func(loaded *asset.Loaded, err error) { tell(valueOf[T](loaded), err) }
	}
	return (*Ticket[T])(room.inner().Request(idOf[T](location), config.Priority, done))
}

// State is Queued or Loading until a Tick delivers the result, and then Ready or Failed.
func (t *Ticket[T]) State() State { return State((*room.Request)(t).State()) }

// Value returns the value, which is shared and must not be changed. It is nil unless State is Ready.
func (t *Ticket[T]) Value() *T { return valueOf[T]((*room.Request)(t).Loaded()) }

// Err is nil unless State is Failed. It matches [context.Canceled] after Release, and [ErrClosed]
// once the room has ended.
func (t *Ticket[T]) Err() error { return (*room.Request)(t).Err() }

// SetPriority raises or lowers the priority of a request that is still waiting.
func (t *Ticket[T]) SetPriority(priority int) { (*room.Request)(t).SetPriority(priority) }

// Release withdraws the request, or gives up the reference. It may be called again.
func (t *Ticket[T]) Release() { (*room.Request)(t).Release() }
