package stash

import (
	"errors"
	"unsafe"

	"github.com/greenroom/greenroom/internal/base/fault"
)

// typedLease is any type defined as a Lease.
type typedLease interface {
	~struct {
		slot       *Slot
		generation uint64
	}
}

// untyped lets the loops below be plain functions. The compiler inlines nothing into a generic one
// that another package instantiates, which makes a batch a third slower.
func untyped[L typedLease](leases []L) []Lease { return *(*[]Lease)(unsafe.Pointer(&leases)) }

// GetMany fills leases from a stash, and returns how many it got.
func GetMany[L typedLease](stash *Stash, leases []L) (int, error) {
	return stash.getMany(untyped(leases))
}

func (s *Stash) getMany(leases []Lease) (int, error) {
	for index := range leases {
		if s.hooks.Init == nil && s.group == nil && s.idle > 0 && s.working < s.limit && !s.shut.Load() {
			s.tickPeak = max(s.tickPeak, s.working+1)
			leases[index] = s.beginLoan(s.free)
			continue
		}
		lease, err := s.Get()
		leases[index] = lease
		if err != nil {
			return index, err
		}
	}
	return len(leases), nil
}

// ReleaseAll releases leases last first, which for a batch that was got together moves no slot.
func ReleaseAll[L typedLease](all []L) error {
	var failures []error
	for leases := untyped(all); len(leases) > 0; {
		var err error
		leases, err = releaseUntilFailure(leases)
		if err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// releaseUntilFailure pays for one deferred call however many Reset hooks it runs. It returns the
// leases that it has not reached.
func releaseUntilFailure(leases []Lease) (left []Lease, err error) {
	var (
		resetting *Slot
		index     int
	)
	defer func() {
		if resetting != nil {
			left = leases[:index]
			err = resetting.stash.resetFailed(resetting, fault.Recovered(recover()))
		}
	}()
	for at := len(leases) - 1; at >= 0; at-- {
		lease := leases[at]
		slot := lease.slot
		if slot == nil || slot.generation != lease.generation || slot.ties != nil || slot.stash.shut.Load() {
			if err := lease.Release(); err != nil {
				return leases[:at], err
			}
			continue
		}
		stash := slot.stash
		stash.endLoan(slot)
		resetting, index = slot, at
		stash.hooks.Reset(slot.address())
		resetting = nil
		if slot.next != stash.free || stash.mixed {
			stash.putBack(slot)
			continue
		}
		slot.stamp = stash.stamp
		stash.free = slot
		stash.idle++
	}
	return nil, nil
}
