package stash

import (
	"errors"

	"github.com/greenroom/greenroom/internal/base/fault"
)

// typedLease is any type defined as a Lease.
type typedLease interface {
	~struct {
		slot       *Slot
		generation uint64
	}
}

// GetMany fills leases from a stash, and returns how many it got.
func GetMany[L typedLease](stash *Stash, leases []L) (int, error) {
	for index := range leases {
		plain := stash.hooks.Init == nil && stash.group == nil
		if slot := stash.free; plain && slot != &stash.ring && stash.working < stash.gate && !stash.ended.Load() {
			stash.beginLoan(slot)
			leases[index] = L(slot.lease())
			continue
		}
		lease, err := stash.Get()
		leases[index] = L(lease)
		if err != nil {
			return index, err
		}
	}
	return len(leases), nil
}

// ReleaseAll releases leases last first, which for a batch that was got together moves no slot.
func ReleaseAll[L typedLease](leases []L) error {
	var failures []error
	for len(leases) > 0 {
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
func releaseUntilFailure[L typedLease](leases []L) (left []L, err error) {
	var resetting *Slot
	defer func() {
		if resetting != nil {
			err = resetting.stash.resetFailed(resetting, fault.Recovered(recover()))
		}
	}()
	for left = leases; len(left) > 0 && err == nil; {
		lease := Lease(left[len(left)-1])
		left = left[:len(left)-1]
		slot := lease.slot
		if slot == nil || slot.generation != lease.generation || !slot.plain() {
			err = lease.Release()
			continue
		}
		stash := slot.stash
		stash.endLoan(slot)
		resetting = slot
		stash.hooks.Reset(slot.address())
		resetting = nil
		stash.putBack(slot)
	}
	return left, err
}

// plain reports that a release has no more to do than to reset the object.
func (s *Slot) plain() bool {
	return s.stash.gate != 0 && s.extras == nil && s.watcher == nil && !s.stash.ended.Load()
}
