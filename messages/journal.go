package messages

import (
	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pooling/shared"
)

// These are the events of a pool's journal. Anyone may write one, and the pool's actor reads them in
// order before each message. The journal can be sealed, so a writer always knows whether it still
// owns what an event carried. A nil Holder stands for the borrowers that are in no room.

type event struct{}

func (event) JournalEvent() {}

// Made says that a borrower has made or adopted an object, which it keeps.
type Made struct {
	event
	Holder *shared.Holder
	Item   *shared.Item
}

// Took says that a borrower has taken idle objects, or objects that another room sent.
type Took struct {
	event
	Holder *shared.Holder
	Items  []*shared.Item
}

// Sent says that a working object is on its way to another room.
type Sent struct {
	event
	Holder *shared.Holder
	Item   *shared.Item
}

// Lost says that the room which sent an object and the room that it was for have both ended.
type Lost struct {
	event
	Item *shared.Item
}

// Returned gives the pool clean, idle objects.
type Returned struct {
	event
	Holder *shared.Holder
	Items  shared.Chain
}

// Discarded gives the pool objects to destroy.
type Discarded struct {
	event
	Holder *shared.Holder
	Items  shared.Chain
}

// Detached says that an object is the game's for good.
type Detached struct {
	event
	Holder *shared.Holder
	Item   *shared.Item
}

// Demanded states what a stash wants, and asks again for a reserve that failed. It can also travel
// through the registry, so the highest Serial holds.
type Demanded struct {
	event
	Holder *shared.Holder
	Demand shared.Demand
	Serial int
}

// Missed says that Count of a stash's gets failed for lack of an object. With Awaited, the stash
// must be sent a Delivery or a Retry.
type Missed struct {
	event
	Holder  *shared.Holder
	Count   int
	Awaited bool
}

// Moved says that a stash's room has changed its content version, and now lends from Set.
type Moved struct {
	event
	Holder *shared.Holder
	Set    *shared.Set
}

// RecallRead says that a stash has opened its Recall. No other is sent until then, which bounds the
// inbox of a room that doesn't tick.
type RecallRead struct {
	event
	Holder *shared.Holder
}

// ReclaimRead is RecallRead for a Reclaim.
type ReclaimRead struct {
	event
	Holder *shared.Holder
}

// Left says that a stash has closed. Its objects may come back later.
type Left struct {
	event
	Holder *shared.Holder
}

// HolderEnded says that a stash's room has ended, so that what it holds is written off.
type HolderEnded struct {
	event
	Holder *shared.Holder
}

// Built gives the pool the objects that a builder has made. Last ends the order, and Err is why it
// ended early.
type Built struct {
	event
	Set   *shared.Set
	Items shared.Chain
	Last  bool
	Err   error
}

// Destroyed says that a builder has destroyed objects, whose places are now free. Last ends the order.
type Destroyed struct {
	event
	Items shared.Chain
	Last  bool
}

// Resolved brings the loader manager's answer to a ticket that the pool took out for a stash or,
// with a nil Holder, for itself.
type Resolved struct {
	event
	Holder *shared.Holder
	Ticket *asset.Ticket
	Loaded *asset.Loaded
	Err    error
}
