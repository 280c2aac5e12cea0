package shared

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/asset"
)

// UrgentPriority is the priority of a load that somebody is waiting for right now.
const UrgentPriority = math.MaxInt32

// Demand is what a stash asks of its pool.
type Demand struct {
	// Reserve is how many objects, idle and working, the stash keeps whatever others need.
	Reserve  int
	Priority int
	// Urgent skips the queue, the budget and the pacing.
	Urgent bool
}

// Letter goes from a pool to a stash, and takes effect in its room's tick. Package messages lists them.
type Letter interface{ RoomLetter() }

// Mailbox is the way to a stash. It is safe on any goroutine and does not block.
type Mailbox interface {
	// Post fails once the room has ended, and the sender then keeps what the letter carried.
	Post(Letter) bool
	// Life ends with the room.
	Life() context.Context
	// Version returns the room's content version, or nil once it has ended.
	Version() *asset.Version
}

// Holder is a stash as its pool sees it.
type Holder struct {
	Mailbox  Mailbox
	RoomID   uint64
	RoomName string

	// The stash publishes these in every tick that uses it, which must send no message. Oldest is
	// the clock's reading when its oldest running loan began.
	InUse, Spares, Oldest atomic.Int64

	// Dismissed belongs to the pool's actor. It is here because a request that was slow on its way
	// can arrive after the actor has dropped its own record of the stash.
	Dismissed bool
}

// Retract takes back the counts that the stash has published. It is safe on any goroutine.
func (h *Holder) Retract(from *Pool) {
	from.Usage.InUse.Add(-h.InUse.Swap(0))
	from.Spares.Add(-h.Spares.Swap(0))
}
