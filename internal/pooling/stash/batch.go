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
		if slot := stash.free; stash.init == nil && stash.canLend(slot) {
			stash.beginLoan(slot)
			leases[index] = L(slot.lease())
			continue
		}
		lease, err := stash.Get()
		if leases[index] = L(lease); err != nil {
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
		if leases, err = releaseUntilFailure(leases); err != nil {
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
			err = resetting.stash.broke(resetting, "Reset", fault.Recovered(recover()))
		}
	}()
	for left = leases; len(left) > 0 && err == nil; {
		lease := Lease(left[len(left)-1])
		left = left[:len(left)-1]
		slot := lease.slot
		if !lease.inRoom() || slot.tied() {
			err = lease.Release()
			continue
		}
		stash := slot.stash
		stash.endLoan(slot)
		resetting = slot
		stash.reset(slot.address)
		resetting = nil
		if !stash.shelveNewest(slot) {
			stash.putBack(slot)
		}
	}
	return left, err
}
