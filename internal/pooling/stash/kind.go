package stash

import (
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
)

// Kind is one registration: the hooks for a location or a pattern. Only what says that its pools
// were destroyed changes, and only the registry changes it.
type Kind struct {
	Pattern string
	// Exact is set when Pattern is a single location.
	Exact bool
	// Asset is the type to load, or nil when Prototype stands in for it.
	Asset     reflect.Type
	Prototype any
	// Object is the pooled type. Values are pointers to it.
	Object reflect.Type

	New                 func(definition any) (any, error)
	Init, Recalled      func(Lease)
	Destroy, WrittenOff func(value any)
	// Reset takes the object's address. Make it with ResetHook; it is never nil.
	Reset func(unsafe.Pointer)

	ended atomic.Bool
	// destructions has each location's latest, oldest first. What has been published is never changed.
	destructions atomic.Pointer[[]destruction]
}

type destruction struct {
	location string
	// birth is that before which handles are dead.
	birth uint64
}

// destroyed records a destruction. again says that the location has an earlier one.
func (k *Kind) destroyed(latest destruction, again bool) {
	var all []destruction
	if known := k.destructions.Load(); known != nil {
		all = *known
	}
	if again {
		all = slices.DeleteFunc(slices.Clone(all), func(earlier destruction) bool { return earlier.location == latest.location })
	}
	all = append(all, latest)
	k.destructions.Store(&all)
}

// ResetHook erases a hook's type without wrapping it: a wrapper's call costs a tenth of a get and a
// release. Go passes both kinds of pointer alike, and a pool only ever holds the T that it was
// registered with.
func ResetHook[T any](hook func(*T)) func(unsafe.Pointer) {
	if hook == nil {
		return func(unsafe.Pointer) {}
	}
	return *(*func(unsafe.Pointer))(unsafe.Pointer(&hook))
}

// Handle names one pool without reaching it.
type Handle struct {
	Env      *Env
	Location string
	// Kind is nil when whatever registration covers the location will do.
	Kind *Kind
	// Birth tells a handle made before the pool's destruction from one made after it.
	Birth uint64

	counter atomic.Pointer[Counter]
	// found is the registry's note of the Kind that a handle without one has reached. A stash must
	// never be served by two pools.
	found *Kind
}

// dead reports, without asking the registry, that the pool of a handle with a Kind was destroyed.
func (h *Handle) dead() bool {
	if all := h.Kind.destructions.Load(); all != nil {
		for _, each := range slices.Backward(*all) {
			if each.birth < h.Birth {
				break
			}
			if each.location == h.Location {
				return true
			}
		}
	}
	return h.Kind.ended.Load()
}

// NewHandle returns a handle to the pool that is at location now.
func NewHandle(env *Env, kind *Kind, location string) *Handle {
	return &Handle{Env: env, Kind: kind, Location: location, Birth: env.NextBirth()}
}

// Fail returns err as this pool's.
func (h *Handle) Fail(err error) error { return asset.At(h.Location, err) }

func hookError(location, hook string, err error) error {
	return &asset.Error{Location: location, Err: fmt.Errorf("%s: %w", hook, err)}
}

// runHook runs a hook whose failure changes nothing, and logs a panic.
func runHook[T any](desk *Desk, name string, hook func(T), argument T) {
	if hook == nil {
		return
	}
	if err := fault.Guard(func() error { hook(argument); return nil }); err != nil {
		desk.env.Log.Error("pool hook panicked", "location", desk.location, "hook", name, "error", err)
	}
}
