// Package stash is the machinery of pools: items and leases, a room's stashes and groups, and the
// ledger that a pool actor keeps. It starts no goroutine.
//
// An [Item] is one pooled object, and moves between owners. A [Slot] is a stash's record of an item
// and never changes owner, which is why a stale [Lease] can be checked without atomics. Every move
// of an item is an [Entry] in its pool's journal, so the [Ledger] learns of all moves in one order,
// even from a room that never ticks again.
package stash

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/frame"
)

// The sentinels are documented in package pool.
var (
	ErrNotLoaded     = errors.New("the asset has not loaded yet")
	ErrRefilling     = errors.New("the stash is being refilled")
	ErrFull          = errors.New("no room for another object")
	ErrNoneIdle      = errors.New("no object is idle")
	ErrStale         = errors.New("the lease or group has ended")
	ErrWrongRoom     = errors.New("the lease or group does not belong to this room")
	ErrDestroyed     = errors.New("the pool was destroyed")
	ErrRegistered    = errors.New("already registered")
	ErrNotRegistered = errors.New("no registration covers it")
)

// Env is what all the pools and rooms of a pipeline share. Only its totals change.
type Env struct {
	Clock frame.Clock
	Log   *slog.Logger
	// Life ends when the pipeline closes.
	Life context.Context
	// LeakAfter is how long a lease may be held without a warning. Zero turns warnings off.
	LeakAfter time.Duration
	// MaxIdle is how long an object may go unused. Zero turns clean-up off.
	MaxIdle time.Duration
	Totals  Totals

	births atomic.Uint64
}

// NextBirth returns a number that orders handles and destructions.
func (e *Env) NextBirth() uint64 { return e.births.Add(1) }

// Totals count the objects that have entered and left all pools.
type Totals struct {
	Made, Adopted, Destroyed, Detached, WrittenOff atomic.Int64
}

// Record is what is known of a location. It outlives the retirement of the location's actor.
type Record struct {
	Config atomic.Pointer[Config]
	// InUse lags a room's gets and releases by up to a tick, and counts a shelf's objects.
	InUse, Peak, Hits, Misses atomic.Int64
	// PeakLent includes reserves and spares, which no other room can use.
	PeakLent atomic.Int64
}

func raise(peak *atomic.Int64, to int64) {
	for seen := peak.Load(); to > seen && !peak.CompareAndSwap(seen, to); {
		seen = peak.Load()
	}
}
