package shared

import (
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"

	"github.com/bmatcuk/doublestar/v4"
)

// Kind is one registration: the hooks for a location or a pattern.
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
	Destroy, WrittenOff func(value any)
	// LoanHooks is a *stash.Hooks. Only borrowers run those, and their type names a borrower's lease.
	LoanHooks any

	// The registry writes these. They are atomic so that a room can tell a dead handle from a live
	// one at once. destructions has each location's latest, oldest first, and is never changed in place.
	ended        atomic.Bool
	destructions atomic.Pointer[[]destruction]
}

type destruction struct {
	location string
	// birth is that before which handles are dead.
	birth uint64
}

// Covers reports whether a location is one of the registration's.
func (k *Kind) Covers(location string) bool {
	return k.Pattern == location || !k.Exact && doublestar.MatchUnvalidated(k.Pattern, location)
}

// End kills every handle of the registration.
func (k *Kind) End() { k.ended.Store(true) }

// Ended reports whether End has been called.
func (k *Kind) Ended() bool { return k.ended.Load() }

// Destroyed kills the handles to location that were made before birth. again says that the location
// has been destroyed before.
func (k *Kind) Destroyed(location string, birth uint64, again bool) {
	var all []destruction
	if known := k.destructions.Load(); known != nil {
		all = *known
	}
	if again {
		all = slices.DeleteFunc(slices.Clone(all), func(earlier destruction) bool { return earlier.location == location })
	}
	all = append(all, destruction{location, birth})
	k.destructions.Store(&all)
}

// Handle names one pool without reaching it.
type Handle struct {
	Env      *Env
	Location string
	// Kind is nil when whatever registration covers the location will do.
	Kind *Kind
	// Birth tells a handle made before the pool's destruction from one made after it.
	Birth uint64

	// Current is what the actor last told a borrower outside a room, so that the next need not ask.
	// It is atomic because goroutines share a handle.
	Current atomic.Pointer[Current]
	// Found belongs to the registry. It is the Kind that a handle without one has reached, since a
	// stash must never be served by two pools.
	Found *Kind
}

// NewHandle returns a handle to the pool that is at location now.
func NewHandle(env *Env, kind *Kind, location string) *Handle {
	return &Handle{Env: env, Kind: kind, Location: location, Birth: env.NextBirth()}
}

// Dead reports, without asking the registry, that the pool of a handle with a Kind was destroyed.
func (h *Handle) Dead() bool {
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
	return h.Kind.Ended()
}

// Fail returns err as this pool's.
func (h *Handle) Fail(err error) error { return asset.At(h.Location, err) }

// HookError returns the failure of one of the pool's hooks.
func (p *Pool) HookError(hook string, err error) error {
	return &asset.Error{Location: p.Location, Err: fmt.Errorf("%s: %w", hook, err)}
}

// RunHook runs a hook, which may be nil, whose failure changes nothing.
func (p *Pool) RunHook(name string, hook func(any), value any) {
	if hook != nil {
		fault.Try(func() { hook(value) }, func(err error) { p.LogPanic(name, err) })
	}
}

// LogPanic reports a hook's panic that no caller will be told of.
func (p *Pool) LogPanic(hook string, err error) {
	p.Env.ActorLog.Error("pool hook panicked", "location", p.Location, "hook", hook, "error", err)
}
