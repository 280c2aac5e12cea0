package members

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/sites"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// ChunkOf returns the number of the chunk that a record's entity belongs to. That is not the one that has it
// while a move of its has yet to be settled.
func (s *Set) ChunkOf(m *Member) int {
	made := m.live.Recipe()
	switch {
	case m.mark == unmarked && m.live.Live() && m.decidedIn == s.version:
		return m.live.Host().Number()
	case m.Placed() || made.Spawned():
		return s.Holder(m.Site())
	}
	if home, known := s.view.Atlas.Index.Names.Chunk(made.Chunk); known {
		return home
	}
	return m.live.Host().Number()
}

// Crosses reports that a move takes a record's entity out of the chunk that it belongs to.
func (s *Set) Crosses(m *Member, from int, goal sites.Destination) bool {
	switch {
	case goal.Chunk == from || goal.Chunk == placement.NoChunk || m.Flags.Has(state.Transient):
		return false
	case s.atHome(m, from) && s.covers(from, goal.Site):
		// A chunk that the designer named has no ground, and keeps what is its own.
		return false
	}
	// A member that is already across the border doesn't pull its group back and forth.
	return m.Group == "" || s.Holder(m.live.Site()) != goal.Chunk
}

func (s *Set) atHome(m *Member, chunk int) bool {
	made := m.live.Recipe()
	return !made.Spawned() && chunk != placement.NoChunk && made.Chunk == s.view.Atlas.Index.Chunk(chunk).Name
}

// covers reports that a site is on a chunk's own footing, which another chunk may have a better claim to.
func (s *Set) covers(chunk int, site state.Site) bool {
	info := s.view.Atlas.Index.Chunk(chunk)
	place := s.view.Atlas.Map(info.Map)
	return site.Map == place.ID && place.Floor+int(site.Floor) == info.Floor && levelindex.Holds(info) &&
		levelindex.Footing(info).Contains(s.InWorld(place, site.Position))
}

func relocate(data *state.Data, to state.Site, anchor *state.Site, order uint64) {
	data.Flags = data.Flags&^state.Stays | state.Moved
	data.Storey, data.Anchor, data.Order = to.Storey, anchor, order
}

// Stay moves an entity that keeps its chunk, wherever it goes. [Set.Settle] must follow.
func (s *Set) Stay(m *Member, chunk int, goal sites.Destination) {
	// If the position can't say which chunk the entity has, its home does, or the last place that could.
	byPosition := goal.Chunk == chunk && m.Group == "" && !m.Flags.Has(state.Transient)
	withHome := !byPosition && m.Kind == state.Designed && (!m.Placed() || m.Group == "" && s.atHome(m, chunk))
	var anchor *state.Site
	if !byPosition && !withHome {
		anchor = cmp.Or(m.Anchor, new(m.Site()))
	}
	s.edit(m, goal.Site.Position, func(data *state.Data) {
		relocate(data, goal.Site, anchor, data.Order)
		if withHome {
			data.Flags |= state.Stays
		}
	})
	m.live.Follow(m)
	s.Reconcile(m)
}

// Cross takes an entity, and the rest of its group, into another chunk. The members of a group share one
// anchor, so that they share a chunk however the map is cut. They must all have records.
func (s *Set) Cross(m *Member, from int, to state.Site) {
	var anchor *state.Site
	if m.Group != "" {
		anchor = new(to)
	}
	followers := s.followers(m, from)
	s.cross(m, to, anchor)
	for _, follower := range followers {
		site := follower.OwnSite()
		if follower.live != nil && !follower.Flags.Has(state.Moved) {
			site = follower.live.Site()
		}
		s.cross(follower, site, anchor)
	}
	s.Settle()
}

func (s *Set) cross(m *Member, to state.Site, anchor *state.Site) {
	m.restsIn = 0
	s.edit(m, to.Position, func(data *state.Data) { relocate(data, to, anchor, m.table.NextOrder()) })
	if m.live == nil {
		s.Reconcile(m)
		return
	}
	s.Handovers++
	m.live.Unsteady()
	m.live.Follow(m)
	s.urge(m, urgentWithGroup)
}

// followers returns the other members of an entity's group that belong to the same chunk, in the order in which they wake.
func (s *Set) followers(m *Member, from int) (others []*Member) {
	if m.Group == "" {
		return nil
	}
	for _, found := range m.table.Group(m.Group) {
		other := memberIn(m.table, found)
		// One that the game has made goes along while it is removed for a time.
		out := other.Flags.Has(state.Parked|state.Transient) || other.Flags.Has(state.Removed) && !other.Placed()
		if other == m || out || other.Ended(s.view.Now) || !s.MayEdit(other) {
			continue
		}
		if other.Placed() && (other.Site() == m.Site() || s.Holder(other.Site()) == from) || !other.Placed() && s.atHome(m, from) {
			others = append(others, other)
		}
	}
	slices.SortFunc(others, byOrder)
	return others
}
