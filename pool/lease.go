package pool

import (
	"time"

	"github.com/greenroom/greenroom/internal/pooling/stash"
)

// Lease is one loan of one object. It is a small value that can be copied and compared. Once the
// loan has ended every copy is stale, even if the object has been lent again, as is the zero Lease.
//
// A lease from a room is used only on that room's goroutine; one from outside a room, on any. No
// method blocks, beyond the hooks that it runs.
type Lease[T any] stash.Lease

// Value returns the object, or nil if the lease is stale.
func (l Lease[T]) Value() *T {
	object, _ := stash.Lease(l).Value().(*T)
	return object
}

// Valid reports whether the loan is still running.
func (l Lease[T]) Valid() bool { return stash.Lease(l).Valid() }

// Location returns the location of the object's pool.
func (l Lease[T]) Location() string { return stash.Lease(l).Location() }

// Release cancels the lease's delay, releases its children, runs Reset and makes the object idle.
// A stale lease gets [ErrStale]. If Reset panics, the object is destroyed and that is the error.
func (l Lease[T]) Release() error { return stash.Lease(l).Release() }

// ReleaseAfter releases the lease in the first Tick that is at least wait from now in room time,
// unless it has ended by then. It replaces an earlier delay. It needs a lease from a room.
func (l Lease[T]) ReleaseAfter(wait time.Duration) error { return stash.Lease(l).ReleaseAfter(wait) }

// Detach ends the loan and gives the game the object for good, without Reset or Destroy. Its place
// in the pool is freed, and its children are released. It fails for an object that has been
// written off.
func (l Lease[T]) Detach() (*T, error) {
	object := l.Value()
	if err := stash.Lease(l).Detach(); err != nil {
		return nil, err
	}
	return object, nil
}

// Children returns the group that ends with this loan: a player's projectiles, a monster's jobs.
// For a stale lease, or one from outside a room, the group has ended already.
func (l Lease[T]) Children() *Group { return (*Group)(stash.Lease(l).Children()) }

// MoveTo puts the lease under another group of its room.
func (l Lease[T]) MoveTo(group *Group) error { return stash.Lease(l).MoveTo((*stash.Group)(group)) }

// ReleaseAll releases every lease, last first, whichever of them fail, and returns the failures
// joined. It runs where [Lease.Release] does.
func ReleaseAll[T any](leases []Lease[T]) error { return stash.ReleaseAll(leases) }
