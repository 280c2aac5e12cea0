package stash

import (
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
)

const (
	// maxReturned bounds what one settlement hands back, so that it never makes a spike.
	maxReturned = 1024
	// retryInterval is how often a stash that is in use asks again after a failure.
	retryInterval = 250 * time.Millisecond
)

// Demand is what a stash asks of its pool.
type Demand struct {
	// Reserve is how many objects, idle and working, the stash keeps whatever others need.
	Reserve  int
	Priority int
	// Urgent skips the queue, the budget and the pacing.
	Urgent bool
}

// Demand returns what was last asked for.
func (s *Stash) Demand() Demand {
	return Demand{Reserve: s.reserve, Priority: int(s.holder.priority.Load()), Urgent: s.holder.urgent.Load()}
}

// SetDemand reaches the pool at the end of the tick.
func (s *Stash) SetDemand(demand Demand) {
	if demand == s.Demand() {
		return
	}
	s.publishDemand(demand)
	s.Retry()
}

func (s *Stash) publishDemand(demand Demand) {
	s.reserve = demand.Reserve
	s.holder.reserve.Store(int64(demand.Reserve))
	s.holder.priority.Store(int64(demand.Priority))
	s.holder.urgent.Store(demand.Urgent)
}

// Retry asks again for an asset or a reserve that failed.
func (s *Stash) Retry() {
	if s.askAgain(); s.retrying {
		s.failure = nil
	}
}

// askAgain leaves an asset's failure standing until the answer comes, so that the error is steady.
func (s *Stash) askAgain() {
	if s.fatal != nil {
		return
	}
	s.shortfall, s.demandChanged = nil, true
	s.tenant.markDirty(s)
	if s.failure != nil && !s.retrying {
		s.retrying = true
		s.attach(s.tenant.Version(), false)
	}
}

// Loaded reports whether the stash has its asset, so that Get can work.
func (s *Stash) Loaded() bool { return s.set != nil }

// Asset returns the definition that the stash's objects are now made from, or nil until it has loaded.
func (s *Stash) Asset() any {
	if s.set == nil {
		return nil
	}
	return s.set.definition
}

// Notify has changed called, in the room's tick, whenever the pool has changed the stash: with
// objects, an asset, a shortfall or a refusal. A Get that failed with ErrNotLoaded or ErrRefilling is
// always followed by a call, unless the stash is closed first.
func (s *Stash) Notify(changed func()) { s.notify = changed }

func (s *Stash) changed() {
	if s.notify != nil {
		s.notify()
	}
}

// Kind returns the pool's registration, or nil until the pool has answered.
func (s *Stash) Kind() *Kind {
	if s.desk == nil {
		return s.handle.Kind
	}
	return s.desk.kind
}

// Location returns the pool's location.
func (s *Stash) Location() string { return s.handle.Location }

// Err returns why the stash is Failed. Only closing and destruction are final.
func (s *Stash) Err() error {
	switch {
	case s.fatal != nil:
		return s.fatal
	case s.tenant.ended.Load():
		return s.refusal(fault.ErrClosed)
	case s.failure != nil:
		return s.failure
	case s.held < s.reserve:
		return s.shortfall
	}
	return nil
}

// State is Ready once the asset has loaded and the reserve is filled.
func (s *Stash) State() asset.State {
	switch {
	case s.Err() != nil:
		return asset.Failed
	case s.desk == nil:
		return asset.Queued
	case s.set == nil:
		return asset.Loading
	case s.held < s.reserve:
		return asset.Instantiating
	}
	return asset.Ready
}

func (s *Stash) attach(version *asset.Version, ahead bool) {
	if version == nil || !version.Retain() {
		return
	}
	s.tenant.router.Attach(Attachment{Handle: s.handle, Version: version, holder: &s.holder, ahead: ahead})
}

// settle brings the pool up to date, with one message at most. It reports whether the stash needs
// another settlement even if it is not used.
func (s *Stash) settle() (again bool) {
	if s.stamp >= s.retryAt && (s.failure != nil || s.shortfall != nil) {
		s.retryAt = s.stamp + retryInterval
		s.askAgain()
	}
	s.cool()
	desk := s.desk
	if desk == nil || s.fatal != nil {
		return false
	}
	ring := s.discardExpired()
	keep := s.reserve
	allowed := int(desk.spareLimit.Load())
	if allowed != short {
		keep = max(keep, s.tickPeak) + allowed
	}
	keep = max(keep, s.working+s.delivered)
	if surplus := s.held - keep; surplus > 0 {
		s.giveBack(min(surplus, maxReturned), returned)
		ring = true
	}
	again = s.held > max(s.reserve, s.working)+max(allowed, 0)
	if s.demandChanged {
		ring = desk.note(Entry{event: demanded, holder: &s.holder})
	}
	if s.refused > 0 {
		ring = desk.note(Entry{event: demanded, holder: &s.holder, missed: min(s.refused, maxBatch)})
	}
	ring = s.publish() || ring
	if s.tenant.ended.Load() {
		// The ledger may have retracted the counts just before they were published.
		s.holder.retract(desk)
		ring = true
	}
	if ring {
		desk.ring()
	}
	s.demandChanged, s.refused, s.delivered = false, 0, 0
	return again
}

// publish updates what others can see of the stash, and reports whether the actor should look.
func (s *Stash) publish() (news bool) {
	holder, record := &s.holder, s.desk.record
	before := holder.inUse.Swap(int64(s.working))
	others := record.InUse.Add(int64(s.working)-before) - int64(s.working)
	raise(&record.Peak, others+int64(s.tickPeak))
	record.Hits.Add(s.gets - int64(s.misses))
	if s.misses > 0 {
		record.Misses.Add(int64(s.misses))
	}
	if s.working > 0 {
		holder.oldest.Store(int64(s.ring.next.stamp))
	}
	s.peak = max(s.peak, s.tickPeak)
	s.gets, s.misses, s.tickPeak = 0, 0, s.working

	spares := int64(s.spares())
	if spares == holder.spares.Load() {
		return false
	}
	had := holder.spares.Swap(spares)
	s.desk.spares.Add(spares - had)
	// Clean-up needs its timer, and a reserve that waits for spares needs to know that none is left.
	return had == 0 && s.tenant.env.MaxIdle > 0 || spares == 0 && s.desk.spareLimit.Load() == short
}

func (s *Stash) spares() int { return max(s.held-max(s.reserve, s.working), 0) }

// giveBack journals up to count idle objects, the least recently used ones.
func (s *Stash) giveBack(count int, how event) {
	var items chain
	for ; count > 0 && s.free != &s.ring; count-- {
		items.add(s.vacate(s.ring.previous))
	}
	if items.first != nil {
		s.desk.expecting.Store(true)
		s.desk.note(Entry{event: how, holder: &s.holder, items: items.first})
	}
}

// discardExpired gives up the spares that clean-up or Trim has asked for.
func (s *Stash) discardExpired() bool {
	if s.holder.cutoff.Load() == 0 {
		return false
	}
	cutoff := time.Duration(s.holder.cutoff.Swap(0))
	var items chain
	// An object whose Reset is running counts as a spare, but is not among the idle ones.
	for s.spares() > 0 && s.free != &s.ring && s.ring.previous.stamp < cutoff {
		items.add(s.vacate(s.ring.previous))
	}
	return items.first != nil && s.desk.note(Entry{event: discarded, holder: &s.holder, items: items.first})
}

// use makes set, which may be nil, the source of later objects.
func (s *Stash) use(set *Set, failure error) {
	if set != s.set {
		s.giveBack(s.held, returned)
	}
	s.set, s.failure, s.shortfall, s.retrying = set, failure, nil, false
	s.retryAt = s.tenant.env.Clock.Now() + retryInterval
}

// releaseAll ends every loan, telling the game first if it is a recall.
func (s *Stash) releaseAll(recalled bool) {
	for _, lease := range s.Leases(nil) {
		if recalled && lease.inRoom() {
			desk := lease.slot.set.desk
			runHook(desk, "Recalled", desk.kind.Recalled, lease)
		}
		if lease.inRoom() {
			s.tenant.logFailure(lease.Release())
		}
	}
}

// Close releases the working objects and gives everything back.
func (s *Stash) Close() { s.end(s.handle.Fail(fault.ErrClosed), false) }

func (s *Stash) end(cause error, recalled bool) {
	if s.fatal != nil {
		return
	}
	// From here on, a hook that tries to get another object fails.
	s.fatal = cause
	s.cool()
	s.limit = 0
	s.tenant.remove(s)
	s.releaseAll(recalled)
	s.publishDemand(Demand{})
	s.leave()
}

func (s *Stash) leave() {
	if s.desk == nil || s.tenant.ended.Load() {
		return
	}
	s.use(nil, nil)
	s.publish()
	s.holder.retract(s.desk)
	s.desk.post(Entry{event: left, holder: &s.holder})
}
