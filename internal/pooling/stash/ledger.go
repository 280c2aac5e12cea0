package stash

import (
	"context"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/frame"
)

// Loads is the loader manager, as a ledger sees it. No method blocks.
type Loads interface {
	Acquire(*asset.Ticket)
	Release(*asset.Ticket)
	Prioritise(*asset.Ticket, int)
	Current() *asset.Version
	Peek() *asset.Version
}

// Builders is the frame coordinator, as a ledger sees it. No method blocks.
type Builders interface {
	Place(*frame.Order, frame.Rank)
	Rerank(*frame.Order, frame.Rank)
}

// Ledger is a pool actor's state: where each of a location's objects is, and who waits for one.
// The actor calls Read, then the method for its message, then Balance. It runs no game code.
type Ledger struct {
	desk     Desk
	loads    Loads
	builders Builders

	sets    []*Set
	holders []*Holder
	// needy are the holders that lack objects, in the order in which they came to.
	needy     []*Holder
	inTransit *Holder
	lent      int

	// counter is the set of the current content version, which preloads and waiters use.
	counter  *Counter
	lookup   *lookup
	waiters  []*Waiter
	preloads []*Preload

	scrap scrapHeap
	// parked diverts releases outside a room, so that clean-up needs no timer to notice them.
	parked   bool
	retiring bool
	// named is set once the game itself, and not just a stream, has opened a stash.
	named bool
}

// NewLedger returns an empty ledger. wake must make the actor call Read and Balance.
func NewLedger(env *Env, kind *Kind, location string, record *Record, loads Loads, builders Builders, wake func()) *Ledger {
	ledger := &Ledger{loads: loads, builders: builders}
	desk := &ledger.desk
	desk.env, desk.kind, desk.location, desk.record, desk.wake = env, kind, location, record, wake
	desk.outside.admitted = true
	desk.permits.limit.Store(ledger.config().limit(0))
	return ledger
}

func (l *Ledger) config() Config {
	if config := l.desk.record.Config.Load(); config != nil {
		return *config
	}
	return Config{Location: l.desk.location, AutoExpand: true}
}

func (l *Ledger) fail(err error) error { return asset.At(l.desk.location, err) }

// Read applies the journal.
func (l *Ledger) Read() {
	l.desk.rung.Store(false)
	for entry := range l.desk.journal.Drain() {
		l.apply(entry)
	}
}

func (l *Ledger) apply(entry Entry) {
	holder := entry.holder
	if holder == &l.desk.outside {
		l.parked = false
	}
	items := chain{entry.items}
	for item := items.pop(); item != nil; item = items.pop() {
		l.move(item, entry.event, holder)
	}
	for _, item := range entry.kept {
		l.move(item, entry.event, holder)
	}
	switch entry.event {
	case unmade:
		entry.set.population.Add(-1)
		l.desk.permits.taken.Add(-1)
	case demanded:
		l.demand(holder, entry.missed)
	case moved:
		l.assign(holder, entry.set)
		l.use(&holder.offered, nil)
		l.withdraw(&holder.lookup)
	case left:
		l.dismiss(holder)
	case ended:
		l.writeOffHolder(holder)
	case built:
		l.buildEnded(entry.set)
	case scrapEnded:
		l.scrap.order = nil
	case resolved:
		l.resolve(entry.lookup)
	}
	if holder != nil && holder.stash != nil {
		l.review(holder)
	}
}

// move records one item's move. An item that was written off stays so, whatever its room says later.
func (l *Ledger) move(item *Item, event event, holder *Holder) {
	if event == scrapped {
		item.set.scraps--
		l.desk.permits.taken.Add(-1)
		return
	}
	if item.standing.Load() == gone {
		return
	}
	l.unlend(item)
	switch event {
	case made:
		item.set.live++
		item.set.failures = 0
		if holder == nil {
			item.set.arrived.add(item)
			return
		}
		l.lend(item, holder)
	case took:
		l.lend(item, holder)
	case sent:
		if l.inTransit == nil {
			l.inTransit = &Holder{admitted: true}
		}
		l.lend(item, l.inTransit)
	case returned:
		item.set.arrived.add(item)
	case discarded:
		l.condemn(item)
	case detached:
		// Before the place is free, or another room could take it from under the reserve.
		if l.forget(item); holder != nil && holder.deficit() > 0 {
			l.desk.permits.earmarked.Add(1)
		}
		l.desk.permits.taken.Add(-1)
		l.desk.env.Totals.Detached.Add(1)
	case lost:
		l.writeOff(item)
	}
}

func (l *Ledger) lend(item *Item, holder *Holder) {
	// A stash can get an object after its page has closed: from a New that was running then.
	if holder.gone {
		holder.gone, holder.admitted = false, false
	}
	l.admit(holder)
	holder.hold(item)
	if record := l.desk.record; holder == &l.desk.outside {
		// They take another only when their shelf is empty, so at that moment all theirs are in use.
		raise(&record.Peak, record.InUse.Add(1))
	}
	l.lent++
	raise(&l.desk.record.PeakLent, int64(l.lent))
}

func (l *Ledger) unlend(item *Item) {
	if item.holder == &l.desk.outside {
		l.desk.record.InUse.Add(-1)
	}
	if item.holder != nil {
		item.holder.drop(item)
		l.lent--
	}
}

// forget takes an item out of its set. Its place stays taken.
func (l *Ledger) forget(item *Item) {
	item.standing.Store(gone)
	item.set.live--
	item.set.population.Add(-1)
}

// admit opens a stash's page. A parcel can reach a stash before the registry has introduced it.
func (l *Ledger) admit(holder *Holder) {
	if holder.admitted {
		return
	}
	holder.admitted, holder.index = true, int32(len(l.holders))
	l.holders = append(l.holders, holder)
	desk := &l.desk
	holder.stopWatching = context.AfterFunc(holder.stash.tenant.life, func() {
		desk.post(Entry{event: ended, holder: holder})
	})
}

func (l *Ledger) demand(holder *Holder, missed int) {
	if missed > 0 {
		holder.missed, holder.hoping = int32(missed), true
	} else {
		holder.told, holder.blocked = false, false
	}
	for _, pending := range [...]*lookup{holder.lookup, holder.ahead} {
		if pending != nil {
			pending.prioritise(l.loads, holder.loadPriority())
		}
	}
}

// assign makes a holder's reserve come from set.
func (l *Ledger) assign(holder *Holder, set *Set) {
	if !holder.leaving {
		l.use(&holder.set, set)
		holder.told, holder.blocked = false, false
	}
}

// use points a counted reference at another set. Either may be nil.
func (l *Ledger) use(reference **Set, set *Set) {
	if *reference != nil {
		(*reference).users--
	}
	if *reference = set; set != nil {
		set.users++
	}
}

// dismiss stops serving a holder. Its page stays until it holds nothing.
func (l *Ledger) dismiss(holder *Holder) {
	holder.leaving = true
	l.use(&holder.set, nil)
	l.use(&holder.offered, nil)
	l.withdraw(&holder.lookup)
	l.withdraw(&holder.ahead)
}

// review files a holder where its state now belongs.
func (l *Ledger) review(holder *Holder) {
	switch {
	case holder.gone || !holder.admitted:
	case holder.leaving && len(holder.items) == 0:
		holder.gone = true
		holder.stopWatching()
		last := len(l.holders) - 1
		l.holders[holder.index] = l.holders[last]
		l.holders[holder.index].index = holder.index
		l.holders[last], l.holders = nil, l.holders[:last]
	case !holder.needy:
		holder.needy = true
		l.needy = append(l.needy, holder)
	}
}

// writeOffHolder frees what a room still held when it ended.
func (l *Ledger) writeOffHolder(holder *Holder) {
	l.dismiss(holder)
	for len(holder.items) > 0 {
		item := holder.items[len(holder.items)-1]
		l.unlend(item)
		l.writeOff(item)
	}
	holder.retract(&l.desk)
}

// dropUnusedSets destroys the idle objects of content versions that nobody is on, and lets go of
// their assets once the last object has gone.
func (l *Ledger) dropUnusedSets() {
	l.sets = slices.DeleteFunc(l.sets, func(set *Set) bool {
		if set.users > 0 {
			return false
		}
		set.diverted.Store(true)
		set.divertShelf()
		l.condemnIdle(set, unlimited)
		if set.scraps > 0 || set.build != nil || !set.population.CompareAndSwap(0, -shut) {
			return false
		}
		if set.ticket != nil {
			l.loads.Release(set.ticket)
		}
		return true
	})
}
