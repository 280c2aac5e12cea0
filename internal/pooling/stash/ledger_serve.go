package stash

import (
	"fmt"
	"slices"
)

// maxSpares is the most that a stash keeps beyond its reserve and what its last tick used.
const maxSpares = 32

// Balance gives what the pool has to those who lack it, and orders the building and destroying
// that is still needed. Reserves come first, then waiters in their order, then stashes that missed.
func (l *Ledger) Balance() {
	if l.retiring {
		return
	}
	if len(l.waiters)+len(l.needy) > 0 {
		l.clearShelves()
	}
	l.waiters = slices.DeleteFunc(l.waiters, (*Waiter).abandoned)
	l.dropCancelledPreloads()
	current := l.keepCounterCurrent()

	deficits := l.fillReserves()
	l.serveWaiters(current, deficits)
	missed := l.serveMisses()
	waiting := deficits + int64(len(l.waiters))
	l.desk.permits.earmarked.Store(waiting)

	lacking := waiting + missed - max(l.desk.permits.free(), 0)
	if l.setShort(lacking > 0 && l.desk.permits.limit.Load() < unlimited) {
		// A stash may have taken an object, and settled, since the journal was read. Objects released
		// outside a room just before the diversion are on the shelves.
		l.Read()
		l.reclaim(0)
		l.Balance()
		return
	}
	l.makeRoom(current, lacking)
	l.dropUnusedSets()
	for _, set := range l.sets {
		l.stockArrived(set)
		l.orderBuild(set, set == current)
	}
	l.orderScrap()
	l.advancePreloads(current)
	l.publishOutlook()
}

// takeIdle returns an idle item of set, or nil.
func (l *Ledger) takeIdle(set *Set) *Item {
	if item := set.arrived.pop(); item != nil {
		return item
	}
	items, _ := set.unrack(1)
	return items.first
}

// clearShelves takes back what was released outside a room.
func (l *Ledger) clearShelves() {
	for _, set := range l.sets {
		set.divertShelf()
	}
	l.Read()
}

// deliver lends a stash up to count idle items, and returns how many.
func (l *Ledger) deliver(holder *Holder, count int) int {
	var items chain
	set, delivered := holder.set, 0
	for ; delivered < count; delivered++ {
		item := l.takeIdle(set)
		if item == nil {
			break
		}
		items.add(item)
	}
	if delivered == 0 {
		return 0
	}
	for item := items.first; item != nil; item = item.next {
		holder.hold(item)
	}
	l.lent += delivered
	if !holder.mail(delivery{holder.stash, items}) {
		l.apply(Entry{event: returned, items: items.first})
		l.dismiss(holder)
		return 0
	}
	raise(&l.desk.record.PeakLent, int64(l.lent))
	return delivered
}

// fillReserves returns how many objects the reserves still lack. A reserve that was once ready
// comes first, so that it never fails because of a newer one.
func (l *Ledger) fillReserves() (deficits int64) {
	for _, wasReady := range [...]bool{true, false} {
		for _, holder := range l.needy {
			if holder.wasReady == wasReady {
				l.deliver(holder, holder.deficit())
				deficits += int64(holder.deficit())
			}
		}
	}
	return deficits
}

// serveMisses returns how many objects are still wanted by stashes whose Get failed.
func (l *Ledger) serveMisses() (missed int64) {
	for _, holder := range l.needy {
		canMake := l.desk.permits.free() > l.desk.permits.earmarked.Load()
		if holder.set == nil || l.deliver(holder, int(holder.missed)) > 0 || canMake {
			holder.missed = 0
			holder.answerMiss()
		}
		missed += int64(holder.missed)
	}
	l.needy = slices.DeleteFunc(l.needy, func(holder *Holder) bool {
		if holder.deficit() == 0 {
			holder.wasReady = holder.wasReady || holder.set != nil && holder.reserve.Load() > 0
			holder.told = false
			holder.needy = holder.missed > 0
		}
		return !holder.needy
	})
	return missed
}

func (h *Holder) answerMiss() {
	if h.hoping {
		h.hoping = false
		h.mail(missAnswered{h.stash})
	}
}

// Borrow queues a borrower that is in no room.
func (l *Ledger) Borrow(waiter *Waiter) {
	l.parked = false
	if waiter.mode == idleOnly && (len(l.waiters) > 0 || l.counter == nil) {
		waiter.Refuse(ErrNoneIdle)
		return
	}
	l.waiters = append(l.waiters, waiter)
}

func (l *Ledger) serveWaiters(current *Set, deficits int64) {
	l.waiters = slices.DeleteFunc(l.waiters, func(waiter *Waiter) bool {
		if current != nil && l.serveWaiter(waiter, current, deficits) {
			return true
		}
		switch {
		case waiter.mode == idleOnly:
			waiter.Refuse(ErrNoneIdle)
		case waiter.mode == placeOnly && current != nil:
			waiter.Refuse(ErrFull)
		default:
			return false
		}
		return true
	})
}

func (l *Ledger) serveWaiter(waiter *Waiter, set *Set, deficits int64) bool {
	if set.shelf.Load() == nil {
		set.shelf.Store(newShelf())
	}
	if waiter.mode != placeOnly {
		if item := l.takeIdle(set); item != nil {
			l.lend(item, &l.desk.outside)
			if !waiter.answer(answer{counter: l.counter, item: item}) {
				l.unlend(item)
				set.arrived.add(item)
			}
			return true
		}
	}
	if waiter.mode == idleOnly || l.desk.permits.free() <= deficits || !set.permit(true) {
		return false
	}
	if !waiter.answer(answer{counter: l.counter}) {
		l.apply(Entry{event: unmade, set: set})
	}
	return true
}

// setShort tells the stashes how many spares to keep, and reports that a shortage has begun.
func (l *Ledger) setShort(isShort bool) (began bool) {
	limit := int64(short)
	if !isShort {
		headroom := max(l.desk.permits.free(), 0)
		for _, set := range l.sets {
			headroom += int64(set.idle())
		}
		limit = min(maxSpares, headroom/int64(2*len(l.holders)+1))
	}
	began = l.desk.spareLimit.Swap(int32(limit)) != short && isShort
	for _, set := range l.sets {
		set.diverted.Store(isShort || l.parked || set.users == 0)
	}
	return began
}

// reclaim asks the stashes to look at their spares, and to discard those last used before cutoff.
func (l *Ledger) reclaim(cutoff int64) {
	for _, holder := range l.holders {
		if len(holder.items) <= int(holder.reserve.Load()) {
			continue
		}
		raise(&holder.cutoff, cutoff)
		if !holder.reclaiming.Swap(true) {
			holder.mail(reclaim{holder.stash})
		}
	}
}

// makeRoom destroys idle objects that are over the maximum, or that take the places which another
// content version needs.
func (l *Ledger) makeRoom(current *Set, lacking int64) {
	if current != nil {
		lacking = max(lacking, l.preloadGoal()-current.population.Load()-max(l.desk.permits.free(), 0))
	}
	dying := int64(0)
	for _, set := range l.sets {
		dying += int64(set.scraps)
	}
	excess := l.desk.permits.taken.Load() - dying - l.config().ceiling()
	lacking -= dying
	for _, set := range l.sets {
		excess -= l.condemnIdle(set, excess)
		if set != current || len(l.preloads) == 0 {
			lacking -= l.condemnIdle(set, lacking)
		}
	}
}

// publishOutlook tells borrowers whether waiting will help.
func (l *Ledger) publishOutlook() {
	expecting := l.scrap.order != nil
	for _, set := range l.sets {
		expecting = expecting || set.build != nil || len(l.sets) > 1 && set.idle() > 0
	}
	l.desk.expecting.Store(expecting)
	if expecting || l.desk.spares.Load() > 0 {
		return
	}
	for _, holder := range l.needy {
		holder.answerMiss()
		if deficit := holder.deficit(); deficit > 0 && !holder.told && l.desk.permits.free() <= 0 {
			holder.told = true
			holder.mail(shortfall{holder.stash, l.fail(fmt.Errorf("%w: the reserve lacks %d", ErrFull, deficit))})
		}
	}
}
