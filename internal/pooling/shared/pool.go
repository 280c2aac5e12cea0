package shared

import (
	"iter"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/inbox"
)

// Event is one line of a pool's journal. Package messages lists them.
type Event interface{ JournalEvent() }

// Shortage is the SpareLimit while somebody waits for an object.
const Shortage = -1

// Pool is a pool as its borrowers see it: what they may take without asking, and the journal in
// which they say that they did.
type Pool struct {
	Env      *Env
	Location string
	Kind     *Kind
	Usage    *Usage
	// WakeActor sends the pool's actor a message that makes it read the journal.
	WakeActor func()

	Permits Permits
	// SpareLimit is how many idle objects a stash may keep beyond its reserve. It changes with every
	// object that comes or goes, so a letter to each room would cost far more.
	SpareLimit atomic.Int32
	// Spares is how many they do keep. Stashes add to it in ticks that send no message.
	Spares atomic.Int64
	// Expecting is set while objects or places are on their way, and Destroyed once the pool has been
	// destroyed. A Get that fails reads them, to say why at once.
	Expecting, Destroyed atomic.Bool

	journal inbox.Inbox[Event]
	// woken keeps the actor's mailbox to one such message, however many borrowers write.
	woken atomic.Bool
}

// Note adds to the journal without waking the actor. It fails once the pool has stopped.
func (p *Pool) Note(event Event) bool {
	accepted, _ := p.journal.Push(event)
	return accepted
}

// Post is Note, and wakes the actor.
func (p *Pool) Post(event Event) bool {
	accepted := p.Note(event)
	p.Wake()
	return accepted
}

// Wake has the actor read the journal, unless it has stopped or has been told already.
func (p *Pool) Wake() {
	if !p.journal.Sealed() && !p.woken.Swap(true) {
		p.WakeActor()
	}
}

// ReadJournal is for the actor. It takes the events so far, oldest first.
func (p *Pool) ReadJournal() iter.Seq[Event] {
	p.woken.Store(false)
	return p.journal.Drain()
}

// SealJournal is the actor's last ReadJournal. Whoever has an object afterwards destroys it.
func (p *Pool) SealJournal() iter.Seq[Event] { return p.journal.Seal() }

// Fail returns err as this pool's.
func (p *Pool) Fail(err error) error { return asset.At(p.Location, err) }

// Permits are the places under a pool's maximum. They are atomic so that a Get which finds nothing
// idle can make an object at once. The actor sets the limit and the earmark.
type Permits struct {
	Taken, Limit atomic.Int64
	// Earmarked places are kept for unfilled reserves and for waiters.
	Earmarked atomic.Int64
}

// Shut is added to a count of places or objects to refuse every permit.
const Shut = 2 * Unlimited

// take claims a place. Only a taker that the earmark is for is entitled.
func (p *Permits) take(entitled bool) bool {
	for {
		taken, limit := p.Taken.Load(), p.Limit.Load()
		if !entitled {
			limit -= p.Earmarked.Load()
		}
		if taken >= limit {
			return false
		}
		if p.Taken.CompareAndSwap(taken, taken+1) {
			return true
		}
	}
}

// Free returns the places that are left, which is negative after the maximum was lowered.
func (p *Permits) Free() int64 { return p.Limit.Load() - p.Taken.Load() }
