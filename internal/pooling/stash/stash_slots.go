package stash

import (
	"github.com/greenroom/greenroom/internal/base/fault"
)

// The life of a stash's slot: from idle to working and back, or out of the stash.

// beginLoan makes the first idle slot the newest working one.
func (s *Stash) beginLoan(slot *Slot) {
	s.free = slot.next
	slot.generation++
	slot.stamp = s.stamp
	s.gets++
	if s.working++; s.working > s.tickPeak {
		s.tickPeak = s.working
	}
}

func (s *Stash) initialise(slot *Slot) (lease Lease, err error) {
	lease = slot.lease()
	clean := false
	defer func() {
		if clean {
			return
		}
		cause := fault.Recovered(recover())
		err = hookError(s.handle.Location, "Init", cause)
		if lease.inRoom() {
			if s.endLoan(slot); s.untie(slot) {
				s.hand(slot, discarded)
			}
		}
		lease = Lease{}
	}()
	s.init(lease)
	clean = true
	return lease, nil
}

// endLoan leaves the slot where it is, so that it is not lent again while Reset runs.
func (s *Stash) endLoan(slot *Slot) {
	slot.generation++
	s.working--
}

// untie ends what hung on a loan, and reports whether the object is still the pool's.
func (s *Stash) untie(slot *Slot) bool {
	s.touch()
	slot.hasTies = false
	if slot.group != nil {
		slot.group.remove(slot)
	}
	if children := s.cancelExtras(slot); children != nil {
		s.tenant.logFailure(children.Close())
	}
	return !s.tenant.ended.Load()
}

// cancelExtras tells the slot's watcher, and returns its children, if it has any.
func (s *Stash) cancelExtras(slot *Slot) *Group {
	if watcher := slot.watcher; watcher != nil {
		slot.watcher = nil
		watcher.LoanEnded()
	}
	extras := slot.extras
	if extras == nil {
		return nil
	}
	slot.extras = nil
	if extras.stopLeakWatch != nil {
		extras.stopLeakWatch()
	}
	if extras.delay != nil {
		s.tenant.delays.Remove(extras.delay)
	}
	return extras.children
}

// shelveNewest makes a clean object idle if its slot is in the right place already.
func (s *Stash) shelveNewest(slot *Slot) bool {
	if slot.next != s.free || slot.set != s.set {
		return false
	}
	slot.stamp, s.free = s.stamp, slot
	return true
}

// putBack makes a clean object idle: here, or in the pool if the stash no longer lends its set.
func (s *Stash) putBack(slot *Slot) {
	if slot.set != s.set {
		s.hand(slot, returned)
		return
	}
	slot.stamp = s.stamp
	slot.unlink()
	s.makeFirstIdle(slot)
}

func (s *Stash) makeFirstIdle(slot *Slot) {
	next, previous := s.free, s.free.previous
	slot.next, slot.previous = next, previous
	previous.next, next.previous, s.free = slot, slot, slot
}

func (s *Slot) unlink() { s.previous.next, s.next.previous = s.next, s.previous }

// broke discards the object of a hook that panicked.
func (s *Stash) broke(slot *Slot, hook string, cause error) error {
	s.hand(slot, discarded)
	return hookError(s.handle.Location, hook, cause)
}

// vacate gives up a slot that is not working, and returns its item.
func (s *Stash) vacate(slot *Slot) *Item {
	// A hook may have ticked the room since the loan ended, and so counted the object as a spare.
	s.tenant.markDirty(s)
	if slot == s.free {
		s.free = slot.next
	}
	slot.unlink()
	item := slot.item
	item.uses.Add(int64(slot.generation / 2))
	item.lastUsed.Store(int64(slot.stamp))
	// A stale lease must not keep the object, or its neighbours, alive.
	slot.value, slot.address, slot.item, slot.next, slot.previous = nil, nil, nil, nil, nil
	s.held--
	return item
}

// hand gives the ledger the object of a loan that has just ended.
func (s *Stash) hand(slot *Slot, how event) {
	slot.stamp = s.stamp
	slot.set.desk.post(Entry{event: how, holder: &s.holder, items: s.vacate(slot)})
}
