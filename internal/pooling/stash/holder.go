package stash

import (
	"sync/atomic"
)

// Holder is one borrower's page in a ledger: a stash, everybody outside a room, or the parcels
// that are between rooms.
type Holder struct {
	// stash is set for a stash. The ledger only addresses mail to it.
	stash *Stash

	// The stash publishes these.
	reserve, priority     atomic.Int64
	inUse, spares, oldest atomic.Int64
	urgent                atomic.Bool
	// These are set while such a letter is in the room's inbox, which keeps that bounded.
	reclaiming, recalling atomic.Bool
	// cutoff asks for the spares that were last used before it. Zero asks for none.
	cutoff atomic.Int64

	// The ledger owns the rest.
	items        []*Item
	set, offered *Set
	// lookup is for the version that the room is on, and ahead for the one that it is moving to.
	lookup, ahead *lookup
	stopWatching  func() bool
	index         int32
	// missed is a demand beyond the reserve, met once.
	missed                  int32
	admitted, leaving, gone bool
	needy, wasReady         bool
	// told is set once the stash knows that its reserve can't be filled for now.
	told bool
	// hoping is set from a stash's miss until it has been told how that ends.
	hoping bool
	// blocked keeps a New that always fails from being run for ever.
	blocked bool
}

func (h *Holder) hold(item *Item) {
	item.holder, item.index = h, int32(len(h.items))
	h.items = append(h.items, item)
}

func (h *Holder) drop(item *Item) {
	last := len(h.items) - 1
	h.items[item.index] = h.items[last]
	h.items[item.index].index = item.index
	h.items[last], h.items = nil, h.items[:last]
	item.holder = nil
}

// deficit is how many objects the reserve lacks.
func (h *Holder) deficit() int {
	if h.set == nil {
		return 0
	}
	return max(int(h.reserve.Load())-len(h.items), 0)
}

func (h *Holder) mail(letter Letter) bool { return h.stash.tenant.Post(letter) }

// retract takes back the counts that a stash has published. It is safe on any goroutine.
func (h *Holder) retract(desk *Desk) {
	desk.record.InUse.Add(-h.inUse.Swap(0))
	desk.spares.Add(-h.spares.Swap(0))
}

func (h *Holder) lookupOf(attachment Attachment) **lookup {
	if attachment.ahead {
		return &h.ahead
	}
	return &h.lookup
}
