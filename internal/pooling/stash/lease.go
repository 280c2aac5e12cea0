package stash

import (
	"context"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
)

// Slot is a borrower's record of an item. A stash's slot is touched only on its room's goroutine.
type Slot struct {
	// value and address are the same object.
	value   any
	address unsafe.Pointer
	// generation is odd while the object is working, and so counts its uses too.
	generation uint64
	stash      *Stash
	set        *Set
	// next and previous link the stash's ring.
	next, previous *Slot
	// stamp is the tick of the last get or release.
	stamp  time.Duration
	group  *Group
	extras *extras
	// resetting is set while Release runs the hook, and stays set if that panics.
	resetting bool
	// hasTies is set from when a loan gets a group or extras until it ends.
	hasTies bool

	nextInGroup, previousInGroup *Slot
	item                         *Item
	watcher                      Watcher
	// sharedGeneration replaces generation outside a room, where goroutines race for the slot. The
	// one that is not in use stays 0, which no lease has.
	sharedGeneration atomic.Uint64
}

// extras is what few leases have.
type extras struct {
	children      *Group
	delay         *delay
	stopLeakWatch context.CancelFunc
}

func (s *Slot) extra() *extras {
	if s.extras == nil {
		s.extras, s.hasTies = &extras{}, true
	}
	return s.extras
}

func (s *Slot) working() bool { return s.generation%2 == 1 }

// tied reports that a release has more to do than to reset the object.
func (s *Slot) tied() bool {
	return s.stash.gate == 0 || s.hasTies || s.stash.tenant.ended.Load()
}

func (s *Slot) lease() Lease { return Lease{slot: s, generation: s.generation} }

// Lease is one loan of one object. Its zero value is stale.
type Lease struct {
	slot       *Slot
	generation uint64
}

// inRoom reports that the lease is live and in a room.
func (l Lease) inRoom() bool { return l.slot != nil && l.slot.generation == l.generation }

// Valid reports whether the loan is still running.
func (l Lease) Valid() bool {
	return l.slot != nil && (l.slot.generation == l.generation || l.slot.sharedGeneration.Load() == l.generation)
}

// Value returns the object, or nil once the loan has ended.
func (l Lease) Value() any {
	if slot := l.slot; slot != nil {
		if slot.generation == l.generation || slot.sharedGeneration.Load() == l.generation {
			return slot.value
		}
	}
	return nil
}

// Location returns the location of the lease's pool, or "" for the zero lease.
func (l Lease) Location() string {
	if l.slot == nil {
		return ""
	}
	return l.slot.set.desk.location
}

func (l Lease) staleError() error {
	if l.slot == nil {
		return ErrStale
	}
	return asset.At(l.Location(), ErrStale)
}

// roomError says why the lease is not a live one in a room.
func (l Lease) roomError() error {
	if l.Valid() {
		return asset.At(l.Location(), ErrWrongRoom)
	}
	return l.staleError()
}

// Release resets the object and makes it idle. The common case is spelt out, check by check, since
// the compiler makes slower code of inlined conditions.
func (l Lease) Release() (err error) {
	slot := l.slot
	if slot == nil || slot.generation != l.generation {
		return l.releaseOutside()
	}
	stash := slot.stash
	if stash.gate == 0 || slot.hasTies {
		return stash.releaseTied(slot)
	}
	if stash.tenant.ended.Load() {
		return stash.releaseTied(slot)
	}
	stash.endLoan(slot)
	slot.resetting = true
	defer func() {
		if slot.resetting {
			err = slot.stash.broke(slot, "Reset", fault.Recovered(recover()))
		}
	}()
	stash.reset(slot.address)
	slot.resetting = false
	if stash = slot.stash; slot.next == stash.free && slot.set == stash.set {
		slot.stamp, stash.free = stash.stamp, slot
		return
	}
	stash.putBack(slot)
	return
}

func (s *Stash) releaseTied(slot *Slot) error {
	if s.endLoan(slot); !s.untie(slot) {
		return nil
	}
	if err := fault.Guard(func() error { s.reset(slot.address); return nil }); err != nil {
		return s.broke(slot, "Reset", err)
	}
	s.putBack(slot)
	return nil
}

// Detach takes the object out of the pool for good, without Reset or Destroy.
func (l Lease) Detach() error {
	if !l.inRoom() {
		return l.detachOutside()
	}
	stash := l.slot.stash
	stash.endLoan(l.slot)
	if stash.untie(l.slot); !l.slot.item.standing.CompareAndSwap(pooled, detaching) {
		return stash.refusal(fault.ErrClosed)
	}
	stash.hand(l.slot, detached)
	return nil
}

// Children returns the group that is released with this lease. It has ended already unless the
// lease is a live one in a room.
func (l Lease) Children() *Group {
	if !l.inRoom() {
		return &Group{ended: true}
	}
	extras := l.slot.extra()
	if extras.children == nil {
		extras.children = l.slot.stash.tenant.NewGroup()
	}
	return extras.children
}

// MoveTo puts the lease under another group of its room.
func (l Lease) MoveTo(group *Group) error {
	if !l.inRoom() {
		return l.roomError()
	}
	if err := group.admits(l.slot.stash.tenant); err != nil {
		return asset.At(l.Location(), err)
	}
	if l.slot.group != nil {
		l.slot.group.remove(l.slot)
	}
	group.add(l.slot)
	return nil
}

// Watcher is told when a loan ends, whoever ends it, before the object is reset.
type Watcher interface{ LoanEnded() }

// Watch sets or clears the watcher of a lease that is under a group, and stays under one.
func (l Lease) Watch(watcher Watcher) {
	if l.inRoom() {
		l.slot.watcher = watcher
	}
}
