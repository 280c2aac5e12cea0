package pool

import "github.com/greenroom/greenroom/internal/pooling/shared"

// The causes of a refusal, for [errors.Is]. The error that is returned also names the location.
var (
	// ErrNotLoaded is a room's Get before the pool's asset has reached the stash.
	ErrNotLoaded = shared.ErrNotLoaded
	// ErrRefilling is a room's Get at the pool's maximum while objects are being made, or asked back
	// from other rooms. A later tick is likely to have one.
	ErrRefilling = shared.ErrRefilling
	// ErrFull is a pool at its maximum with nothing to spare, or a stash at its limit.
	ErrFull = shared.ErrFull
	// ErrNoneIdle is a TryGet that found no idle object.
	ErrNoneIdle = shared.ErrNoneIdle
	// ErrStale is a lease or a group that has ended. Nothing was touched.
	ErrStale = shared.ErrStale
	// ErrWrongRoom is a lease or a group that belongs to another room, or to none.
	ErrWrongRoom = shared.ErrWrongRoom
	// ErrDestroyed is a handle to a pool that was destroyed.
	ErrDestroyed = shared.ErrDestroyed
	// ErrRegistered is a location or pattern that overlaps an earlier registration.
	ErrRegistered = shared.ErrRegistered
	// ErrNotRegistered is a location that no registration covers.
	ErrNotRegistered = shared.ErrNotRegistered
)
