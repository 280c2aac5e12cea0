package stash

import (
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/base/inbox"
)

// Desk is the face that a pool actor shows its borrowers: what they may take without asking, and
// the journal in which they say that they did.
type Desk struct {
	env      *Env
	location string
	kind     *Kind
	record   *Record
	// outside stands for all the borrowers that are in no room.
	outside Holder

	journal inbox.Inbox[Entry]
	wake    func()
	rung    atomic.Bool

	permits permits
	// spareLimit is how many idle objects a stash may keep beyond its reserve, or short.
	spareLimit atomic.Int32
	// spares is how many they do keep.
	spares atomic.Int64
	// expecting is set while objects or places are on their way.
	expecting atomic.Bool
	destroyed atomic.Bool
}

// short is the spare limit while somebody waits for an object.
const short = -1

// Entry is one line of a pool's journal.
type Entry struct {
	event  event
	holder *Holder
	// items pass to the ledger, chained by Item.next.
	items *Item
	// kept are items that stay in a borrower's hands, and so can't be chained.
	kept   []*Item
	set    *Set
	lookup *lookup
	// missed is how many of a stash's gets failed in its last tick.
	missed int
}

type event uint8

const (
	made       event = iota // items are new, and holder has them; with no holder, a builder made them
	unmade                  // a permit for set was not used
	took                    // holder took items from the rack or out of a parcel
	sent                    // items went into a parcel
	returned                // items are idle and clean
	discarded               // items are to be destroyed
	detached                // items are the game's for good
	lost                    // items were in a parcel between two rooms that have both ended
	demanded                // holder has published a new demand
	moved                   // holder now lends from set
	left                    // holder's stash has closed
	ended                   // holder's room has ended
	built                   // the build for set is over
	scrapped                // items were destroyed
	scrapEnded              // the order that destroyed them is over
	resolved                // lookup has its outcome
)

// note adds to the journal without waking the actor. It fails once the pool has stopped.
func (d *Desk) note(entry Entry) bool {
	accepted, _ := d.journal.Push(entry)
	return accepted
}

// post adds to the journal and wakes the actor.
func (d *Desk) post(entry Entry) bool {
	accepted := d.note(entry)
	if accepted {
		d.ring()
	}
	return accepted
}

// ring sends the actor a message, unless one is on its way.
func (d *Desk) ring() {
	if !d.rung.Swap(true) {
		d.wake()
	}
}

// permits are the places under a pool's maximum. The actor sets the limit and frees places; whoever
// makes an object takes one first.
type permits struct {
	taken, limit atomic.Int64
	// earmarked places are kept for unfilled reserves and for waiters.
	earmarked atomic.Int64
}

// shut, added to taken, refuses every permit.
const shut = 2 * unlimited

// take claims a place. Only a taker that the earmark is for is entitled.
func (p *permits) take(entitled bool) bool {
	for {
		taken, limit := p.taken.Load(), p.limit.Load()
		if !entitled {
			limit -= p.earmarked.Load()
		}
		if taken >= limit {
			return false
		}
		if p.taken.CompareAndSwap(taken, taken+1) {
			return true
		}
	}
}

func (p *permits) free() int64 { return p.limit.Load() - p.taken.Load() }
