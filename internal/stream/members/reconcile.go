package members

import (
	"cmp"

	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/lookups"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// decision is a want, with what was looked up for it.
type decision struct {
	placement.Want
	// host is the attached chunk with the want's number, or nil.
	host *Host
	// recipe is that of the record's level object, if it is known. own is set if it is in the host's plan.
	recipe *chunks.Recipe
	own    bool
}

var gone = decision{Want: placement.Want{Kind: placement.Gone, Chunk: placement.NoChunk}}

// ask says what must be true of a record as it stands. It changes nothing.
func (s *Set) ask(m *Member) (d decision) {
	switch {
	case m.Flags.Has(state.Deleted) || m.table == nil || !m.table.Holds(m.record):
		return gone
	case m.table != s.table:
		return decision{Want: placement.Want{Kind: placement.Foreign, Chunk: placement.NoChunk}}
	}
	facts := placement.Facts{Owned: s.records.Owns(m.record)}
	facts.Recent = m.recent
	var home *Host
	if m.Kind == state.Designed {
		home, d.recipe, _ = s.homeOf(m.Data)
		if home.Loaded() {
			facts.Object, facts.Home = placement.Found, home.Number()
		} else {
			known := m.object.In(s.version)
			facts.Object, facts.Home, d.recipe = known.Result, known.Chunk, known.Recipe
		}
	}
	// A record that has just been made has no host yet.
	if host := cmp.Or(m.host, home); host != nil && m.restsIn != 0 && m.restsIn == host.serial {
		facts.RestsIn = host.Number() + 1
	}
	d.Want = placement.Decide(m.Content, facts, &s.view)
	if d.Kind != placement.Foreign {
		d.host = s.HostNumbered(d.Chunk)
	}
	d.own = d.host == home && home.Loaded()
	return d
}

// decide is ask, after the edits that a record may need first.
func (s *Set) decide(m *Member) decision {
	m.recent = s.records.Recent(m.Content)
	d := s.ask(m)
	if d.recipe != nil && m.describedIn != s.version && s.records.Owns(m.record) && !m.Flags.Has(state.Damaged) {
		m.describedIn = s.version
		edits := s.edits
		s.refresh(m, d.recipe)
		if s.edits != edits {
			d = s.ask(m)
		}
	}
	if d.Kind == placement.Stranded && m.Kind == state.Spawned {
		s.reanchor(m)
		d = s.ask(m)
	}
	if d.Kind == placement.Stranded || d.Kind == placement.Returning {
		s.rescue(m)
		d = s.ask(m)
	}
	if s.abandoned(m, d) {
		s.edit(m, m.record.Position, func(data *state.Data) { data.Flags |= state.Parked })
		d = s.ask(m)
	}
	return d
}

// rescue sends an entity home. A version 1 export could not say that one which stands outside every chunk
// belongs to its home, so such an entity keeps its position.
func (s *Set) rescue(m *Member) {
	if s.view.HasMap(m.Storey.Map) && m.Flags.Has(state.Unclassed) && m.Placed() {
		s.edit(m, m.record.Position, func(data *state.Data) { data.Flags, data.Anchor = data.Flags|state.Stays, nil })
		return
	}
	s.sendHome(m)
}

// Reconcile makes true what Decide says of a record. It never calls the game: if a live entity must despawn or
// change its chunk, the record only becomes urgent, and [Set.SettleOne] does the rest.
func (s *Set) Reconcile(m *Member) {
	if m.mark >= urgent {
		return
	}
	m.mark = unmarked
	d := s.decide(m)
	if m.live != nil && !s.fits(m, d) {
		s.urge(m, urgent)
		s.config.Wake()
		return
	}
	s.apply(m, d)
}

// fits reports that a live entity can stay as it is.
func (s *Set) fits(m *Member, d decision) bool {
	return m.live.Live() && (m.table != s.table || d.Kind.InWorld() && d.host == m.live.Host() && !d.outdates(m.live) || m.Pristine())
}

// outdates reports that an entity was made from a chunk that has changed since.
func (d *decision) outdates(entity Entity) bool {
	return d.recipe != nil && d.recipe.Digest != entity.Recipe().Digest
}

// markLater has a record reconciled in a later step.
func (s *Set) markLater(m *Member) {
	if m.mark == unmarked {
		m.mark = marked
		s.marked.Push(m)
		if s.marked.Len() == 1 {
			s.config.Wake()
		}
	}
}

// urge queues even a record that is urgent already, since that may be in the backlog.
func (s *Set) urge(m *Member, how mark) {
	s.urgent.Push(m)
	m.mark = max(m.mark, how)
}

// changed follows an edit that must show at once. Inside a callback, a live entity waits for the end of that.
func (s *Set) changed(m *Member) {
	if m.live == nil {
		s.Reconcile(m)
		return
	}
	s.urge(m, urgent)
	s.Settle()
}

// Settle deals with every urgent record, unless a callback is running.
func (s *Set) Settle() {
	if s.Depth == 0 && s.urgent.Len() > 0 {
		s.settleAll()
	}
}

func (s *Set) settleAll() {
	if !s.config.Room.Ticking() {
		// A callback must not tick the room between two members of a group.
		s.config.Room.BeginCalls()
		defer s.config.Room.EndCalls()
	}
	for s.Depth == 0 && s.urgent.Len() > 0 {
		s.settleFirst()
	}
}

// Unsettled reports that a live entity must despawn or change its chunk.
func (s *Set) Unsettled() bool { return s.urgent.Len()+s.backlog.Len() > 0 }

// SettleOne is a step for what background work has made urgent. It ends with a whole group.
func (s *Set) SettleOne() {
	s.backlog.Take(&s.urgent)
	s.urgent.Push(s.backlog.Pop())
	s.Settle()
}

// settleFirst is the half of reconcile that despawns and hands over.
func (s *Set) settleFirst() {
	m := s.urgent.Pop()
	if m.mark < urgent {
		// It was queued twice, or its entity has despawned meanwhile.
		return
	}
	alone := m.mark == urgent
	m.mark = unmarked
	entity, d := m.live, s.decide(m)
	if entity == nil || s.fits(m, d) {
		s.apply(m, d)
		return
	}
	outdated := d.Kind.InWorld() && d.outdates(entity)
	if alone && d.Kind.InWorld() {
		s.UrgeGroup(m, outdated)
	}
	if d.Kind.InWorld() && d.host.Open() && !outdated && entity.Live() {
		entity.HandOver(d.host)
		s.apply(m, d)
		return
	}
	entity.Despawn()
}

// Despawned reconciles a record whose entity has ended.
func (s *Set) Despawned(m *Member) {
	if m.mark >= urgent {
		m.mark = unmarked
	}
	s.Reconcile(m)
}

// UrgeGroup has the live members of a group follow one that is about to leave its chunk, or to spawn anew.
func (s *Set) UrgeGroup(of *Member, despawn bool) {
	for _, other := range of.table.Group(of.Group) {
		if m := other.Local; m != nil && m != of && m.live != nil && m.live.Host() == of.live.Host() {
			if despawn {
				m.live.Doom()
			}
			s.urge(m, urgentWithGroup)
		}
	}
}

// Merged hears that the store has brought a record.
func (s *Set) Merged(found *record) {
	m := s.memberOf(found)
	m.object, m.describedIn = lookups.Object[*Member]{}, 0
	s.markLater(m)
}

func (s *Set) lookedUp(m *Member, served bool) {
	s.markLater(m)
	if served && m.host != nil && m.host.holdsGroup {
		m.host.Gather()
	}
}

// Evict lets go of a record, unless something needs it. Whatever that is reconciles the record when it is done.
func (s *Set) Evict(found *record) bool {
	m := s.memberOf(found)
	// The store has no copy of a transient record, which may be keeping an object away for a time.
	onlyCopy := m.Flags.Has(state.Transient) && m.waiting.Held()
	// A new version drops the look-ups, and its scan passes over deleted records. So those must wait for neither.
	undecided := (m.decidedIn != s.version && s.HasScan() || s.lookups.Waiting(m)) && !m.Flags.Has(state.Deleted)
	if m.live != nil || m.host != nil || m.mark != unmarked || undecided || m.hold != nil || onlyCopy || s.homeKeeps(m) {
		return false
	}
	s.timers.Remove((*timer)(m))
	s.count(m, gone)
	m.object.Withdraw()
	return true
}

// numberOf returns the number of the chunk that a recipe of this version is from.
func (s *Set) numberOf(made *chunks.Recipe) int {
	number, _ := s.view.Atlas.Index.Names.Chunk(made.Chunk)
	return number
}
