package pool

import (
	"iter"

	"github.com/greenroom/greenroom/internal/pooling/stash"
)

// Group is a parent for leases of any pools, for subgroups and for jobs: a wave, a chunk, a player.
// A room makes one. It is used only on that room's goroutine, and no method blocks, beyond the
// hooks that it runs.
type Group stash.Group

// NewGroup returns a subgroup, which is closed when g is released.
func (g *Group) NewGroup() *Group { return (*Group)((*stash.Group)(g).NewGroup()) }

// Len returns the number of leases directly under the group. Since it is exact, it first does any
// work on them that a large group or stash has left for later ticks.
func (g *Group) Len() int { return (*stash.Group)(g).Len() }

// Release cancels the group's jobs, closes its subgroups and releases its leases, whichever of them
// fail. The group can be used again.
//
// The first 1,024 are released in the call, and then as many as fit into a millisecond, or into the
// Tick that is running. The rest are stale at once too, but their Reset hooks run in the next ticks,
// and a failure there is logged. A lockstep room releases everything in the call.
func (g *Group) Release() error { return (*stash.Group)(g).Release() }

// Close releases the group and ends it, so that a Get under it fails with [ErrStale].
func (g *Group) Close() error { return (*stash.Group)(g).Close() }

// Members yields the leases of T objects that are directly under a group, oldest first. The loop
// may release any lease. It runs on the room's goroutine and does not block.
func Members[T any](group *Group) iter.Seq[Lease[T]] {
	return func(yield func(Lease[T]) bool) {
		for _, member := range (*stash.Group)(group).Leases() {
			if lease := Lease[T](member); lease.Value() != nil && !yield(lease) {
				return
			}
		}
	}
}
