package members

import (
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// apply brings all that depends on a record's place into line with a decision.
func (s *Set) apply(m *Member, d decision) {
	if m.lent && m.Pristine() {
		return
	}
	if m.live != nil && m.Pristine() {
		m.live.Tie(nil)
		m.live, d = nil, gone
	}
	if d.Kind == placement.Gone {
		d.host = nil
		s.delete(m)
	}
	m.decidedIn = s.version
	if d.Kind == placement.Waiting {
		s.lookups.Ask(m)
	}
	s.reserve(m, d)
	s.house(m, d)
	s.count(m, d)
	if m.until != d.Until || !m.waiting.Held() {
		s.timers.Remove((*timer)(m))
		m.until = d.Until
		if d.Until != 0 {
			s.timers.Add((*timer)(m))
		}
	}
	if m.live != nil {
		m.live.Follow(m)
	}
	if m.table != s.table {
		return
	}
	s.noteOrphan(m, d)
	s.claim(m, d)
	if m.live == nil && m.host == nil {
		s.records.Release(m.record)
	}
}

func (s *Set) delete(m *Member) {
	if m.table == nil || !m.table.Holds(m.record) || m.Flags.Has(state.Deleted) {
		return
	}
	m.table.Delete(m.record)
	if m.Kind == state.Chunk && m.host != nil {
		// An empty record that hid this one is of no more use.
		m.host.Gather()
	}
}

// reserve keeps one pooled object for each entity that its host's plan does not provide for.
func (s *Set) reserve(m *Member, d decision) {
	var key chunks.PrefabKey
	switch {
	case m.live != nil && (m.table != s.table || d.Kind == placement.Waiting):
		return
	case !d.Kind.InWorld() || d.Kind == placement.Waiting || d.own || !d.host.Loaded() || m.Kind == state.Chunk:
	case m.Kind == state.Spawned:
		key = s.spawnRecipe(m.Data).Key
	default:
		if known := m.object.In(s.version); known.Recipe == nil {
			m.object.Learn(s.version, d.recipe.Apart(m.Data.Index), s.numberOf(d.recipe))
		}
		key = d.recipe.Key
	}
	if old := m.reserved; old != nil && old.Key != key || old == nil && key.Location != "" {
		// The new reserve comes first, so that a stash never closes in between.
		m.reserved = s.config.Loader.Reserves.Take(key)
		if m.Kind == state.Spawned && (d.Kind == placement.Gone || d.Kind == placement.Parked) {
			old.GiveBackLater()
		} else {
			old.GiveBack()
		}
		if m.reserved != nil && m.live == nil && !m.unstocked && s.awaitStock() {
			m.unstocked = true
			s.unstocked.Push(m)
		}
	}
}

// awaitStock reports whether the gate wants to see the pools filled before anything more spawns.
func (s *Set) awaitStock() bool {
	if s.stock == nil && s.config.Gate.Lockstep {
		s.stock = s.config.Gate.Hold(0, s.config.Loader.Reserves.Stocked, s.stocked)
	}
	return s.stock != nil
}

func (s *Set) stocked() {
	s.stock = nil
	for s.unstocked.Len() > 0 {
		m := s.unstocked.Pop()
		m.unstocked = false
		s.markLater(m)
	}
}

// house tells a record's host what it has to wait for and to wake.
func (s *Set) house(m *Member, d decision) {
	from, to := m.host, d.host
	asleep := m.live == nil && m.Kind <= state.Spawned && d.Kind.InWorld() && to.Loaded()
	// One unreadable home must not keep the players out of its guests' chunks, so only the first look counts.
	awaited := asleep && (m.unstocked || d.Kind == placement.Waiting && m.Placed() && m.object.Quick())
	// The pass of the next activation makes what is the chunk's own.
	sleeps := asleep && !m.unstocked && d.Kind != placement.Waiting && (d.Kind == placement.Live || !to.Open()) &&
		(!d.own || to.life.Passed(d.recipe, m.Data.Index))
	if to.Open() && (m.Flags.Has(state.Transient) || m.Pristine()) {
		to.untidy = true
	}
	if from == to && awaited == m.awaited && sleeps == m.sleeping.Held() && m.order == m.Order {
		return
	}
	wasAwaited, slept := m.awaited, m.sleeping.Held()
	if from != nil {
		from.sleepers.Remove(m)
		if m.awaited {
			from.awaited--
		}
	}
	// The timers are in the order of this too.
	s.timers.Remove((*timer)(m))
	m.host, m.awaited, m.order = to, awaited, m.Order
	if awaited {
		to.awaited++
	}
	if sleeps {
		to.sleepers.Add(m)
		s.noteJoining(m)
	}
	if from != nil && (wasAwaited || slept) {
		from.changed()
	}
	if to != nil && (awaited || sleeps) {
		to.changed()
	}
}

// noteOrphan reports a record when it becomes an orphan.
func (s *Set) noteOrphan(m *Member, d decision) {
	switch {
	case d.Kind == placement.Orphan:
		s.Orphans.Add(m.Data, d.Lacks)
	case d.Kind == placement.Gone || d.host.Loaded() && d.Kind != placement.Waiting:
		// A record in a chunk that is unloaded may only seem to be in order.
		s.Orphans.Clear(m.ID)
	}
}

// claim asks the store for the right to a record that only needs deleting or sending home.
func (s *Set) claim(m *Member, d decision) {
	if hold := m.hold; hold != nil {
		if d.Claim && !hold.Ready && (hold.Refusal == nil || s.keepsAsking(m)) {
			return
		}
		m.hold = nil
		defer s.records.Drop(hold)
		if hold.Ready && s.records.Outdated(m.record, hold) {
			s.forget(m)
		}
		if !hold.Ready || !m.table.Holds(m.record) {
			return
		}
	}
	if d.Claim {
		m.hold = s.records.HoldRecord(m.ID, state.ClaimFor(m.ID, m.Site().Map), func() { s.markLater(m) })
		if m.hold.Refusal != nil {
			s.markLater(m)
		}
	}
}

// keepsAsking reports that a record can't be left to the server that has the right to it. A home that is here needs
// its entity back. And whoever has a removed map is about to give it up, and may never have heard of the record.
func (s *Set) keepsAsking(m *Member) bool {
	return s.homeKeeps(m) || !s.view.HasMap(m.Site().Map) && !m.Ended(s.view.Now) && !s.records.Draining()
}

// forget drops a copy of a record that the store no longer has.
func (s *Set) forget(m *Member) {
	m.table.Forget(m.record)
	s.Reconcile(m)
}

// homeKeeps reports that an attached chunk must know of a record, in order not to spawn its entity or reuse its id.
func (s *Set) homeKeeps(m *Member) bool {
	if m.Kind != state.Designed || m.Flags.Has(state.Deleted) {
		return false
	}
	_, _, sharesKey := s.homeOf(m.Data)
	return sharesKey
}
