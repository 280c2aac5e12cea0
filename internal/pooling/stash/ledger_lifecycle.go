package stash

import (
	"math"
	"slices"

	"github.com/greenroom/greenroom/internal/base/fault"
)

// Recall asks every room for its working objects.
func (l *Ledger) Recall() {
	l.desk.env.Log.Info("pool recalled", "location", l.desk.location, "stashes", len(l.holders))
	for _, holder := range l.holders {
		if !holder.recalling.Swap(true) {
			holder.mail(recall{holder.stash})
		}
	}
}

// Trim destroys the idle objects beyond keep, and answers on done when that has happened. The
// stashes discard their spares in their next tick.
func (l *Ledger) Trim(keep int, done chan<- error) {
	l.clearShelves()
	var condemned int64
	for _, set := range l.sets {
		l.stockArrived(set)
		kept := min(set.idle(), keep)
		keep -= kept
		condemned += l.condemnIdle(set, int64(set.idle()-kept))
	}
	l.reclaim(math.MaxInt64)
	l.scrap.awaited = append(l.scrap.awaited, done)
	l.desk.env.Log.Info("pool trimmed", "location", l.desk.location, "destroyed", condemned)
}

func (l *Ledger) stockArrived(set *Set) {
	for item := set.arrived.pop(); item != nil; item = set.arrived.pop() {
		set.stock(item)
	}
}

// Sweep destroys the objects that have gone unused for too long, here and in the stashes.
func (l *Ledger) Sweep() {
	l.parked = true
	l.clearShelves()
	cutoff := int64(l.desk.env.Clock.Now()-l.desk.env.MaxIdle) + 1
	condemned := 0
	for _, set := range l.sets {
		l.stockArrived(set)
		if !set.hasIdleBefore(cutoff) || len(l.preloads) > 0 {
			continue
		}
		items, _ := set.unrack(math.MaxInt)
		for item := items.pop(); item != nil; item = items.pop() {
			if item.lastUsed.Load() >= cutoff {
				set.stock(item)
				continue
			}
			l.condemn(item)
			condemned++
		}
	}
	if cutoff > 0 && l.desk.spares.Load() > 0 {
		l.reclaim(cutoff)
	}
	if condemned > 0 {
		l.desk.env.Log.Info("pool cleaned up", "location", l.desk.location, "destroyed", condemned)
	}
}

func (s *Set) hasIdleBefore(cutoff int64) bool {
	for node := s.rack.Load(); node != nil; node = node.below {
		if node.item.lastUsed.Load() < cutoff {
			return true
		}
	}
	return false
}

// Cleanable reports whether a later Sweep might find something.
func (l *Ledger) Cleanable() bool {
	return l.desk.spares.Load() > 0 || len(l.desk.outside.items) > 0 && !l.parked ||
		slices.ContainsFunc(l.sets, func(set *Set) bool { return set.idle() > 0 })
}

// Destroy ends the pool for good, and answers on done when its idle objects have been destroyed.
// The ledger lives on until the others have come back.
func (l *Ledger) Destroy(done chan<- error) {
	l.desk.env.Log.Info("pool destroyed", "location", l.desk.location)
	l.desk.destroyed.Store(true)
	l.desk.permits.limit.Store(0)
	l.withdraw(&l.lookup)
	l.openCounter(nil, 0)
	l.failWaiting(ErrDestroyed)
	for _, holder := range l.holders {
		l.dismiss(holder)
		holder.mail(refusal{holder.stash, l.fail(ErrDestroyed)})
	}
	for _, set := range l.sets {
		set.diverted.Store(true)
	}
	l.clearShelves()
	l.scrap.awaited = append(l.scrap.awaited, done)
}

// BeginRetiring reports that the pool has no object, stash or waiter. If so, nobody can make an
// object until Resume.
func (l *Ledger) BeginRetiring() bool {
	busy := len(l.holders)+len(l.waiters)+len(l.preloads) > 0 || l.scrap.order != nil || l.building()
	if l.retiring || busy || !l.desk.permits.taken.CompareAndSwap(0, shut) {
		return false
	}
	l.retiring = true
	return true
}

// Resume undoes BeginRetiring.
func (l *Ledger) Resume() {
	if l.retiring {
		l.retiring = false
		l.desk.permits.taken.Add(-shut)
	}
}

// Close ends the ledger at once. Idle objects go to the builders, and those in rooms are written
// off. Whoever else has one finds the journal sealed, and destroys it.
func (l *Ledger) Close() {
	l.desk.permits.limit.Store(0)
	for _, set := range l.sets {
		set.diverted.Store(true)
		set.divertShelf()
	}
	for entry := range l.desk.journal.Seal() {
		l.apply(entry)
	}
	l.withdraw(&l.lookup)
	l.failWaiting(fault.ErrClosed)
	for _, holder := range l.holders {
		holder.stopWatching()
		l.writeOffHolder(holder)
	}
	if l.inTransit != nil {
		l.writeOffHolder(l.inTransit)
	}
	for _, set := range l.sets {
		set.diverted.Store(true)
		l.condemnIdle(set, unlimited)
		if set.build != nil {
			set.build.target.Store(0)
		}
		// When the pipeline closes, the asset must outlast the Destroy hooks: the loaders close last.
		if l.retiring && set.ticket != nil {
			l.loads.Release(set.ticket)
		}
	}
	l.scrap.order = nil
	l.orderScrap()
	l.answerAwaited(l.fail(fault.ErrClosed))
}
