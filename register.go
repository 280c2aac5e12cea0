package greenroom

import (
	"context"
	"errors"
	"reflect"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pipeline"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/pool"
)

// Registration is the hooks for one location or for a pattern of them. Each location has a pool of
// its own, which starts on first use. Its methods are safe on any goroutine.
type Registration[T any] struct {
	pipe *Pipeline
	kind *stash.Kind
}

// Register says how to make T objects from the A assets at a location or a pattern. In a pattern,
// "*" matches within a name, "**" any number of folders, and "?", "[a-z]" and "{a,b}" work as in a
// shell. One that covers or is covered by an earlier registration gets [pool.ErrRegistered].
//
// Register is safe on any goroutine. It loads nothing, and waits only for the registry's answer.
func Register[A, T any](pipe *Pipeline, pattern string, hooks pool.Hooks[A, T]) (*Registration[T], error) {
	kind := kindOf(pattern, hooks)
	kind.Asset, kind.Exact = reflect.TypeFor[A](), !strings.ContainsAny(pattern, "*?[{")
	if !doublestar.ValidatePattern(pattern) {
		return nil, asset.At(pattern, doublestar.ErrBadPattern)
	}
	return register[T](pipe, kind)
}

// RegisterPrototype is [Register] for one pool whose asset is in memory. Its name is used wherever
// a location is. The prototype is given to New as it is, and may be nil.
func RegisterPrototype[A, T any](pipe *Pipeline, name string, prototype *A, hooks pool.Hooks[A, T]) (*Pool[T], error) {
	kind := kindOf(name, hooks)
	kind.Prototype, kind.Exact = prototype, true
	registration, err := register[T](pipe, kind)
	if err != nil {
		return nil, err
	}
	return registration.Pool(name), nil
}

func register[T any](pipe *Pipeline, kind *stash.Kind) (*Registration[T], error) {
	err := asset.CheckLocation(kind.Pattern)
	if kind.New == nil {
		err = errors.New("Hooks.New is nil")
	}
	if err == nil {
		err = askToDo(context.Background(), pipe, func(reply chan<- error) any { return messages.Register{Kind: kind, Reply: reply} })
	}
	if err != nil {
		return nil, asset.At(kind.Pattern, err)
	}
	return &Registration[T]{pipe: pipe, kind: kind}, nil
}

func askToDo(ctx context.Context, pipe *Pipeline, message func(reply chan<- error) any) error {
	refusal, err := pipeline.Ask(ctx, pipe.inner(), message)
	if err != nil {
		return err
	}
	return refusal
}

var errNoObject = errors.New("it returned no object and no error")

func kindOf[A, T any](pattern string, hooks pool.Hooks[A, T]) *stash.Kind {
	kind := &stash.Kind{
		Pattern: pattern, Object: reflect.TypeFor[T](),
		Init: leaseHook(hooks.Init), Recalled: leaseHook(hooks.Recalled),
		Reset: stash.ResetHook(hooks.Reset), Destroy: objectHook(hooks.Destroy), WrittenOff: objectHook(hooks.WrittenOff),
	}
	if build := hooks.New; build != nil {
		kind.New = func(definition any) (any, error) {
			object, err := build(definition.(*A))
			if object == nil && err == nil {
				err = errNoObject
			}
			return object, err
		}
	}
	return kind
}

func leaseHook[T any](hook func(pool.Lease[T])) func(stash.Lease) {
	if hook == nil {
		return nil
	}
	return func(lease stash.Lease) { hook(pool.Lease[T](lease)) }
}

func objectHook[T any](hook func(*T)) func(any) {
	if hook == nil {
		return nil
	}
	return func(object any) { hook(object.(*T)) }
}

// Pool returns a handle to the pool at location. It does not block: a location that the
// registration doesn't cover fails when the handle is used.
func (r *Registration[T]) Pool(location string) *Pool[T] {
	return &Pool[T]{pipe: r.pipe, handle: stash.NewHandle(r.pipe.inner().Env(), r.kind, location)}
}

// Destroy ends the registration, and destroys its pools as [Pool.Destroy] does. It blocks as that
// does.
func (r *Registration[T]) Destroy(ctx context.Context) error { return r.pipe.unregister(ctx, r.kind) }

// DestroyPools ends every registration, and destroys every pool as [Pool.Destroy] does. It blocks
// as that does.
func (p *Pipeline) DestroyPools(ctx context.Context) error { return p.unregister(ctx, nil) }

func (p *Pipeline) unregister(ctx context.Context, kind *stash.Kind) error {
	pools, err := pipeline.Ask(ctx, p.inner(), func(reply chan<- []<-chan error) any { return messages.Unregister{Kind: kind, Reply: reply} })
	for _, destroyed := range pools {
		if refusal, err := pipeline.Await(ctx, destroyed); err != nil || refusal != nil {
			return errors.Join(err, refusal)
		}
	}
	return err
}
