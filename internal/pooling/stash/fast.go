package stash

// This file has the common case of a get and of a release. Their cost is their count of instructions,
// so they repeat what the slow paths do by calls, and the two with a deferred call skip the stack check.
// Conditions are not joined to an atomic load by ||, of which the compiler makes slower code.

import (
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/base/fault"
)

// alwaysShut lets one load tell both that the fast path is open and that the room has not ended.
var alwaysShut = func() *atomic.Bool {
	flag := new(atomic.Bool)
	flag.Store(true)
	return flag
}()

// Get lends an object under the stash's default group.
func (s *Stash) Get() (Lease, error) {
	if s.group != nil {
		return s.GetUnder(s.group)
	}
	switch {
	case s.shut.Load(), s.idle == 0:
		return s.getSlowly(nil, true)
	case s.working < s.tickPeak:
	case s.working < s.limit:
		s.tickPeak++
	default:
		return s.getSlowly(nil, true)
	}
	slot := s.free
	lease := s.beginLoan(slot)
	if s.hooks.Init != nil {
		return s.initialise(slot)
	}
	return lease, nil
}

// GetUnder is Get under group, unless that is nil.
//
//go:nosplit
func (s *Stash) GetUnder(group *Group) (lease Lease, err error) {
	if group == nil {
		return s.Get()
	}
	under := group.members
	working := s.working
	switch {
	case s.shut.Load(), s.idle == 0, under == nil, under.openTo != s.borrower:
		return s.getSlowly(group, true)
	case working < s.tickPeak:
	case working < s.limit:
		s.tickPeak++
	default:
		return s.getSlowly(group, true)
	}
	s.working = working + 1
	s.idle--
	s.gets++
	under.count++
	slot := s.free
	// The result is one generation behind until Init has returned, which tells the deferred call.
	lease = Lease{slot, slot.generation}
	generation := lease.generation + 1
	slot.generation = generation
	slot.stamp = s.stamp
	next, older := slot.next, under.newest
	// Pointers that are stored together share one test for the collector's write barrier.
	if older != nil {
		s.free, slot.group, slot.nextInGroup, under.newest, older.previousInGroup = next, under, older, slot, slot
	} else {
		s.free, slot.group, slot.nextInGroup, under.newest = next, under, nil, slot
	}
	hook := s.hooks.Init
	if hook == nil {
		return Lease{slot, generation}, nil
	}
	defer func() {
		if lease.generation%2 == 0 {
			lease.generation++
			lease, err = Lease{}, lease.initFailed(fault.Recovered(recover()))
		}
	}()
	hook(Lease{slot, generation})
	lease.generation++
	return
}

// Release resets the object and makes it idle.
//
//go:nosplit
func (l Lease) Release() (err error) {
	slot := l.slot
	if slot == nil || slot.generation != l.generation {
		return l.releaseOutside()
	}
	stash := slot.stash
	if stash.shut.Load() {
		return l.releaseSlowly()
	}
	if slot.ties != nil {
		return l.releaseSlowly()
	}
	stash.endLoan(slot)
	resetting := slot
	defer func() {
		if resetting != nil {
			err = resetting.stash.resetFailed(resetting, fault.Recovered(recover()))
		}
	}()
	stash.hooks.Reset(slot.address())
	slot, resetting = resetting, nil
	stash = slot.stash
	if stash.mixed {
		stash.putBack(slot)
		return
	}
	if free := stash.free; slot.next != free {
		slot.unlink()
		slot.linkBefore(free)
	}
	slot.stamp = stash.stamp
	stash.free = slot
	stash.idle++
	return
}
