package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/pooling/shared"
	"github.com/greenroom/greenroom/messages"
)

const (
	// maxSpares is the most that a stash keeps beyond its reserve and what its last tick used.
	maxSpares = 32
	// maxDelivery bounds one letter, which a room opens in one piece.
	maxDelivery = 128
)

// Balance gives what the pool has to those who lack it, and orders the building and destroying
// that is still needed. Reserves come first, then waiters in their order, then stashes that missed.
func (l *Ledger) Balance() {
	if l.retiring {
		return
	}
	if len(l.waiters)+len(l.needy) > 0 {
		l.emptyCaches()
	}
	l.waiters = slices.DeleteFunc(l.waiters, (*shared.Waiter).Abandoned)
	current := l.keepCurrent()
	l.holdForStreams(l.currentSet())

	permits := &l.pool.Permits
	deficits := l.fillReserves()
	l.serveWaiters(current, deficits)
	missed := l.serveMisses()
	waiting := deficits + int64(len(l.waiters))
	permits.Earmarked.Store(waiting)

	lacking := waiting + missed - max(permits.Free(), 0)
	if l.limitSpares(lacking > 0 && permits.Limit.Load() < shared.Unlimited) {
		// A stash may have taken an object, and settled, since the journal was read. Objects released
		// outside a room just before the diversion are in the caches.
		l.Read()
		l.reclaim(0)
		l.Balance()
		return
	}
	l.freePlaces(current, lacking)
	l.dropUnusedSets()
	for _, each := range l.sets {
		each.publishArrived()
		l.orderBuild(each, each == current)
	}
	l.orderDestruction()
	l.advancePreloads(current)
	l.publishOutlook()
}

// deliver lends a stash up to count idle items, and returns how many.
func (l *Ledger) deliver(h *holder, count int) (delivered int) {
	for delivered < count {
		var items shared.Chain
		for items.Len() < min(count-delivered, maxDelivery) {
			item := h.set.takeOne()
			if item == nil {
				break
			}
			items.Add(item)
			l.lend(item, h)
		}
		if items.Len() == 0 {
			break
		}
		if !h.mail(messages.Delivery{Set: h.set.Set, Items: items}) {
			l.takeAllBack(h.stash, items, l.receive)
			l.dismiss(h)
			break
		}
		delivered += items.Len()
	}
	return delivered
}

// fillReserves returns how many objects the reserves still lack. A reserve that was once ready
// comes first, so that it never fails because of a newer one.
func (l *Ledger) fillReserves() (deficits int64) {
	for _, wasReady := range [...]bool{true, false} {
		for _, h := range l.needy {
			if h.wasReady == wasReady {
				l.deliver(h, h.deficit())
				deficits += int64(h.deficit())
			}
		}
	}
	return deficits
}

// serveMisses returns how many objects are still wanted by stashes whose Get failed.
func (l *Ledger) serveMisses() (missed int64) {
	for _, h := range l.needy {
		canMake := l.pool.Permits.Free() > l.pool.Permits.Earmarked.Load()
		if h.set == nil || l.deliver(h, h.missed) > 0 || canMake {
			h.missed = 0
			h.answerMiss()
		}
		missed += int64(h.missed)
	}
	l.needy = slices.DeleteFunc(l.needy, func(h *holder) bool {
		if h.deficit() == 0 {
			h.wasReady = h.wasReady || h.set != nil && h.demand.Reserve > 0
			h.told = false
			h.needy = h.missed > 0
		}
		return !h.needy
	})
	return missed
}

// Borrow queues a borrower that is in no room.
func (l *Ledger) Borrow(waiter *shared.Waiter) {
	l.swept = false
	if waiter.Want == shared.IdleOnly && (len(l.waiters) > 0 || l.current == nil) {
		waiter.Refuse(shared.ErrNoneIdle)
		return
	}
	l.waiters = append(l.waiters, waiter)
}

func (l *Ledger) serveWaiters(current *set, deficits int64) {
	l.waiters = slices.DeleteFunc(l.waiters, func(waiter *shared.Waiter) bool {
		if current != nil && l.serveWaiter(waiter, current, deficits) {
			return true
		}
		switch {
		case waiter.Want == shared.IdleOnly:
			waiter.Refuse(shared.ErrNoneIdle)
		case waiter.Want == shared.PlaceOnly && current != nil:
			waiter.Refuse(shared.ErrFull)
		default:
			return false
		}
		return true
	})
}

func (l *Ledger) serveWaiter(waiter *shared.Waiter, from *set, deficits int64) bool {
	from.OpenCache()
	if waiter.Want != shared.PlaceOnly {
		if item := from.takeOne(); item != nil {
			l.lend(item, nil)
			if !waiter.Answer(shared.Answer{Current: l.current, Item: item}) {
				l.takeBack(nil, item, l.receive)
			}
			return true
		}
	}
	if waiter.Want == shared.IdleOnly || l.pool.Permits.Free() <= deficits || !from.Permit(true) {
		return false
	}
	if !waiter.Answer(shared.Answer{Current: l.current}) {
		from.ReturnPermit()
	}
	return true
}

// limitSpares tells the stashes how many spares to keep, and reports that a shortage has begun.
func (l *Ledger) limitSpares(short bool) (began bool) {
	limit := int64(shared.Shortage)
	if !short {
		headroom := max(l.pool.Permits.Free(), 0)
		for _, each := range l.sets {
			headroom += int64(each.Idle())
		}
		limit = min(maxSpares, headroom/int64(2*l.holders.Len()+1))
	}
	began = l.pool.SpareLimit.Swap(int32(limit)) != shared.Shortage && short
	for _, each := range l.sets {
		each.Diverted.Store(short || l.swept || each.users == 0)
	}
	return began
}

// reclaim asks the stashes to look at their spares, and to discard those last used before a reading.
func (l *Ledger) reclaim(unusedSince time.Duration) {
	for h := range l.holders.All() {
		if h.items.Len() > h.demand.Reserve {
			h.reclaim(unusedSince)
		}
	}
}

// freePlaces destroys idle objects that are over the maximum, or that take the places which another
// content version needs.
func (l *Ledger) freePlaces(current *set, lacking int64) {
	if current != nil {
		lacking = max(lacking, l.preloadGoal()-current.Population.Load()-max(l.pool.Permits.Free(), 0))
	}
	var condemned int64
	for _, each := range l.sets {
		condemned += int64(each.condemned)
	}
	excess := l.pool.Permits.Taken.Load() - condemned - l.config().Ceiling()
	lacking -= condemned
	for _, each := range l.sets {
		excess -= l.condemnIdle(each, excess)
		if each != current || len(l.preloads) == 0 {
			lacking -= l.condemnIdle(each, lacking)
		}
	}
}

// publishOutlook tells borrowers whether waiting will help.
func (l *Ledger) publishOutlook() {
	expecting := l.destroyQueue.order != nil
	for _, each := range l.sets {
		expecting = expecting || each.build != nil || len(l.sets) > 1 && each.Idle() > 0
	}
	l.pool.Expecting.Store(expecting)
	if expecting || l.pool.Spares.Load() > 0 {
		return
	}
	for _, h := range l.needy {
		h.answerMiss()
		if deficit := h.deficit(); deficit > 0 && !h.told && l.pool.Permits.Free() <= 0 {
			h.told = true
			h.mail(messages.Shortfall{Err: l.pool.Fail(fmt.Errorf("%w: the reserve lacks %d", shared.ErrFull, deficit))})
		}
	}
}
