package stash

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/greenroom/greenroom/internal/base/fault"
)

// maxBatch is the most idle objects that a stash takes from the rack at once.
const maxBatch = 32

// Stash is one room's share of one pool. It belongs to the room's goroutine.
type Stash struct {
	// The hot path's fields come first.
	tenant *Tenant
	// free is the first idle slot of the ring, or its sentinel.
	free *Slot
	// gate is the limit while the fast path is open, and otherwise zero.
	gate    int
	working int
	// tickPeak is the most that were working since the last settlement.
	tickPeak int
	gets     int64
	stamp    time.Duration
	set      *Set
	init     func(Lease)
	reset    func(unsafe.Pointer)

	// ring is the sentinel of all the slots: the working ones, oldest first, and then the idle ones,
	// most recently used first. A get only moves free along, and so does a release of the newest.
	ring        Slot
	held, limit int
	group       *Group
	// warm is set while the stash is due to be settled and has this tick's stamp.
	warm bool

	handle *Handle
	holder Holder
	desk   *Desk
	dirty  bool
	// guest is set on a stash that was opened for objects from another room.
	guest bool
	index int

	reserve, peak int
	// misses made an object or failed; refused is those that failed for lack of a place.
	misses, refused int
	// delivered objects are kept for one tick, so that the game gets a chance at them.
	delivered     int
	demandChanged bool

	ahead    *offer
	awaiting bool
	retrying bool
	// failure is the asset's error, shortfall the reserve's, and fatal ends the stash.
	failure, shortfall, fatal error
	retryAt                   time.Duration
	refusals                  map[error]error
	scratch                   []Lease
	notify                    func()
}

// Get lends an object under the stash's default group.
func (s *Stash) Get() (Lease, error) {
	slot := s.free
	// This is canLend, spelt out check by check, as in Release.
	if slot == &s.ring || s.working >= s.gate {
		return s.getSlowly(nil, true)
	}
	if s.tenant.ended.Load() {
		return s.getSlowly(nil, true)
	}
	s.beginLoan(slot)
	if s.init != nil {
		return s.initialise(slot)
	}
	return slot.lease(), nil
}

// canLend reports that the first idle slot can be lent on the fast path.
func (s *Stash) canLend(slot *Slot) bool {
	return slot != &s.ring && s.working < s.gate && !s.tenant.ended.Load()
}

// GetUnder is Get under group, unless that is nil.
func (s *Stash) GetUnder(group *Group) (Lease, error) { return s.getSlowly(group, true) }

// TryGet is Get for idle objects only.
func (s *Stash) TryGet() (Lease, error) { return s.getSlowly(nil, false) }

func (s *Stash) getSlowly(group *Group, mayMake bool) (Lease, error) {
	group, err := s.admit(group)
	if err != nil {
		return Lease{}, err
	}
	if s.free == &s.ring && !s.takeBatch() {
		if err := s.makeOne(mayMake); err != nil {
			return Lease{}, err
		}
		// New may have used the stash itself, or closed it.
		if group, err = s.admit(group); err != nil {
			return Lease{}, err
		}
	}
	slot := s.lendFree(group)
	if s.init != nil {
		return s.initialise(slot)
	}
	return slot.lease(), nil
}

// admit checks that the stash can lend one more object, and returns the group to put it under.
func (s *Stash) admit(group *Group) (*Group, error) {
	switch {
	case s.tenant.ended.Load():
		return nil, s.refusal(fault.ErrClosed)
	case s.fatal != nil:
		return nil, s.fatal
	}
	s.touch()
	switch {
	case s.failure != nil:
		return nil, s.failure
	case s.set == nil:
		return nil, s.refusal(ErrNotLoaded)
	case s.working >= s.limit:
		return nil, s.refusal(errAtLimit)
	}
	if group == nil {
		group = s.group
	}
	if group != nil {
		if err := group.admits(s.tenant); err != nil {
			return nil, s.refusal(err)
		}
	}
	return group, nil
}

var errAtLimit = fmt.Errorf("%w: the stash is at its limit", ErrFull)

// refusal returns cause as this pool's error. It is kept, so that a failing Get allocates nothing.
func (s *Stash) refusal(cause error) error {
	if s.refusals == nil {
		s.refusals = map[error]error{}
	}
	if s.refusals[cause] == nil {
		s.refusals[cause] = s.handle.Fail(cause)
	}
	return s.refusals[cause]
}

func (s *Stash) lendFree(group *Group) *Slot {
	slot := s.free
	s.beginLoan(slot)
	if group != nil {
		group.add(slot)
	}
	if s.tenant.env.LeakAfter > 0 {
		slot.extra().stopLeakWatch = watchForLeak(s.tenant.life, slot.set.desk, s.tenant.Name)
	}
	return slot
}

// takeBatch takes idle objects from the rack: no more than the stash has needed before, so that it
// doesn't hoard what another room is about to need.
func (s *Stash) takeBatch() bool {
	items, taken := s.set.unrack(min(max(max(s.peak, s.reserve)-s.held, 1), maxBatch))
	if taken == 0 {
		item := s.set.shelf.Load().take()
		if item == nil {
			return false
		}
		items.add(item)
	}
	kept := make([]*Item, 0, max(taken, 1))
	for item := items.pop(); item != nil; item = items.pop() {
		kept = append(kept, item)
	}
	open := s.desk.note(Entry{event: took, holder: &s.holder, kept: kept})
	for _, item := range kept {
		if open {
			s.receive(item)
		} else {
			// The pipeline has closed, and its ledger never learnt who has it.
			item.destroy()
		}
	}
	return open
}

func (s *Stash) makeOne(mayMake bool) error {
	s.misses++
	set := s.set
	if !mayMake || !set.permit(s.held < s.reserve) {
		s.gets++
		s.refused++
		return s.refusal(s.whyEmpty(mayMake))
	}
	item, err := set.makeFor(&s.holder)
	if err != nil {
		s.gets++
		return err
	}
	// New may have closed the stash, or ticked its room into another content version.
	if s.receive(item); set != s.set {
		s.hand(s.free, returned)
		s.refused++
		return cmp.Or(s.fatal, s.refusal(ErrRefilling))
	}
	return nil
}

func (s *Stash) whyEmpty(mayMake bool) error {
	switch {
	case s.tenant.ended.Load():
		return fault.ErrClosed
	case s.desk.destroyed.Load():
		return ErrDestroyed
	case !mayMake:
		return ErrNoneIdle
	case s.desk.expecting.Load() || s.desk.spares.Load() > s.holder.spares.Load():
		return ErrRefilling
	}
	return ErrFull
}

// receive gives an item that the ledger counts as this stash's an idle slot.
func (s *Stash) receive(item *Item) {
	if s.tenant.ended.Load() {
		// No settlement will follow to make the actor read that the stash has it.
		item.set.desk.ring()
	}
	s.held++
	s.makeFirstIdle(&Slot{value: item.value, address: item.address(), item: item, set: item.set, stash: s, stamp: time.Duration(item.lastUsed.Load())})
}

// Adopt makes value a working object of the pool, without Init.
func (s *Stash) Adopt(value any) (Lease, error) {
	group, err := s.admit(nil)
	if err != nil {
		return Lease{}, err
	}
	if !s.set.permit(s.held < s.reserve) {
		return Lease{}, s.refusal(ErrFull)
	}
	item, err := s.set.adoptFor(&s.holder, value)
	if err != nil {
		return Lease{}, err
	}
	s.receive(item)
	s.gets--
	return s.lendFree(group).lease(), nil
}

// touch readies the stash for this tick's gets and releases.
func (s *Stash) touch() {
	if s.warm {
		return
	}
	s.stamp, s.warm = s.tenant.env.Clock.Now(), true
	if s.group == nil && s.tenant.env.LeakAfter == 0 {
		s.gate = s.limit
	}
	s.tenant.markDirty(s)
}

// cool sends the next get or release down the slow path.
func (s *Stash) cool() { s.warm, s.gate = false, 0 }

// Leases returns the working objects' leases, oldest first, appended to leases.
func (s *Stash) Leases(leases []Lease) []Lease {
	for slot := s.ring.next; slot != s.free; slot = slot.next {
		if slot.working() {
			leases = append(leases, slot.lease())
		}
	}
	return leases
}

// Each visits the leases that are out when it begins and have not ended by their turn, until visit
// returns false. It reports whether it reached the end.
func (s *Stash) Each(visit func(Lease) bool) bool {
	// The buffer is taken, so that a nested call has its own.
	leases := s.Leases(s.scratch)
	s.scratch = nil
	stopped := slices.ContainsFunc(leases, func(lease Lease) bool { return lease.inRoom() && !visit(lease) })
	clear(leases)
	s.scratch = leases[:0]
	return !stopped
}

// Group returns the default group. It is made on demand, since links cost the hot path time.
func (s *Stash) Group() *Group {
	if s.group == nil {
		s.SetGroup(s.tenant.NewGroup())
		for _, lease := range s.Leases(nil) {
			if lease.slot.group == nil {
				s.group.add(lease.slot)
			}
		}
	}
	return s.group
}

// SetGroup sets the default group of later leases.
func (s *Stash) SetGroup(group *Group) {
	s.cool()
	s.group = group
}

// SetLimit bounds the working objects. Zero means no limit.
func (s *Stash) SetLimit(limit int) {
	s.cool()
	if s.limit = limit; limit == 0 {
		s.limit = math.MaxInt
	}
}

// Working returns how many objects are lent out.
func (s *Stash) Working() int { return s.working }

// Idle returns how many objects are ready in the stash itself.
func (s *Stash) Idle() int { return s.held - s.working }
