package pipeline

import (
	"errors"
	"reflect"
	"strings"

	"github.com/greenroom/greenroom/internal/pooling/shared"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/pool"
)

var errNoObject = errors.New("it returned no object and no error")

// AssetKind returns a registration that makes objects from the assets that match a pattern.
func AssetKind[A, T any](pattern string, hooks pool.Hooks[A, T]) *shared.Kind {
	kind := kindOf(pattern, hooks)
	kind.Asset = reflect.TypeFor[A]()
	kind.Exact = !strings.ContainsAny(pattern, "*?[{")
	return kind
}

// PrototypeKind returns a registration that makes objects from a value in memory.
func PrototypeKind[A, T any](name string, prototype *A, hooks pool.Hooks[A, T]) *shared.Kind {
	kind := kindOf(name, hooks)
	kind.Prototype = prototype
	kind.Exact = true
	return kind
}

// kindOf erases the hooks' types, so that one ledger and one stash serve every type.
func kindOf[A, T any](pattern string, hooks pool.Hooks[A, T]) *shared.Kind {
	kind := &shared.Kind{
		Pattern: pattern, Object: reflect.TypeFor[T](), LoanHooks: stash.NewHooks(hooks.Init, hooks.Recalled, hooks.Reset),
		Destroy: objectHook(hooks.Destroy), WrittenOff: objectHook(hooks.WrittenOff),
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

// LeaseHook erases the type of a callback, which may be nil.
func LeaseHook[T any](hook func(pool.Lease[T])) func(stash.Lease) {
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
