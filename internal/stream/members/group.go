package members

import (
	"slices"

	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// The members of a group that belong to one chunk are all live, or none is. So they wake together, and when one
// can't be live, they all rest.

// Rests reports that a record's entity is to stay away already.
func (h *Host) Rests(m *Member) bool {
	return m.restsIn == h.serial || m.Flags.Has(state.Removed|state.Parked)
}

// Rest keeps an entity that has lost its object or failed a stage away, with its group, until the chunk activates again.
func (h *Host) Rest(m *Member) {
	m.restsIn = h.serial
	h.RestGroup(m.Group)
}

// RestGroup keeps a group's members in the chunk from being live, until one of them wakes or the chunk activates again.
func (h *Host) RestGroup(key string) {
	h.untidy = true
	for _, found := range slices.Clone(h.table.Group(key)) {
		switch m := memberIn(h.table, found); {
		case m.live != nil && m.live.Host() == h:
			m.restsIn = h.serial
			m.live.Doom()
			h.set.urge(m, urgentWithGroup)
		case m.live == nil && (m.host == h || m.host == nil):
			m.restsIn = h.serial
			h.set.Reconcile(m)
		}
	}
}

// RouseGroup undoes [Host.RestGroup].
func (h *Host) RouseGroup(key string) {
	for _, found := range slices.Clone(h.table.Group(key)) {
		if m := found.Local; m != nil && m.restsIn == h.serial {
			m.restsIn = 0
			h.set.Reconcile(m)
		}
	}
}

// recallGroup sends a sleeping group home, where a spawned one belongs to the chunk of the member that was asked for.
// It reports false if the group is live.
func (s *Set) recallGroup(of *Member) bool {
	var members []*Member
	for _, found := range of.table.Group(of.Group) {
		switch m := memberIn(of.table, found); {
		case m.live != nil:
			return false
		case m.Placed() && s.Holder(m.Site()) == s.Holder(of.Site()) && s.MayEdit(m):
			members = append(members, m)
		}
	}
	var anchor *state.Site
	if of.Kind == state.Spawned {
		anchor = new(of.Home)
	}
	for _, m := range members {
		if m.Flags.Has(state.Removed) {
			s.edit(m, m.record.Position, func(data *state.Data) { data.Anchor = anchor })
		} else {
			s.putHome(m, anchor)
		}
	}
	for _, m := range members {
		s.Reconcile(m)
	}
	return true
}

// reanchor keeps a spawned group whose anchor has lost its ground where one of its members stands.
func (s *Set) reanchor(of *Member) {
	lost, anchor := of.Site(), of.OwnSite()
	if site, joins := s.siteOfGroup(of.Data); joins {
		anchor = site
	}
	for _, found := range slices.Clone(s.table.Group(of.Group)) {
		if m := s.memberOf(found); m == of || m.Placed() && m.Site() == lost && s.view.Stands(m.Content) && s.MayEdit(m) {
			s.edit(m, m.record.Position, func(data *state.Data) { data.Anchor = &anchor })
			s.markLater(m)
		}
	}
}

// leftHome reports that a level object would belong to the chunk where it stands, if it were in the world.
func (m *Member) leftHome() bool { return m.Flags&(state.Moved|state.Stays) == state.Moved }

// groupAtHome reports that a parked level object has others of its group at home, where they need no record. Only a home
// that is loaded can say so, so Park leaves the answer in the flags.
func (s *Set) groupAtHome(m *Member) bool {
	home, made, _ := s.homeOf(m.Data)
	if !home.Loaded() {
		return !m.leftHome()
	}
	for other, index := range home.content.Plan.Group(made.Object.Group) {
		found := s.table.Match(other.Subject(index))
		if !other.Is(chunks.Transient) && (found == nil || !found.Placed() && !found.Flags.Has(state.Removed|state.Parked)) {
			return true
		}
	}
	return false
}

// joining has one sleeper of each group that may have live members.
type joining struct {
	members []*Member
	groups  map[string]bool
}

func (s *Set) noteJoining(m *Member) {
	if m.Group == "" || !m.host.Open() || s.joining.groups[m.Group] {
		return
	}
	if s.joining.groups == nil {
		s.joining.groups = map[string]bool{}
	}
	s.joining.groups[m.Group] = true
	s.joining.members = append(s.joining.members, m)
}

// EndTick wakes the sleepers whose group is live, whatever is left of the budget, so that no tick ends with a
// part of a group.
func (s *Set) EndTick() {
	// The callbacks of one member may add another, but not for ever.
	const mostRounds = 4
	for round := 0; round < mostRounds && len(s.joining.members) > 0; round++ {
		members := s.joining.members
		s.joining.members = nil
		clear(s.joining.groups)
		for _, m := range members {
			s.join(m.table, m.Group)
		}
	}
}

func (s *Set) join(in *table, group string) {
	var sleeper *Member
	live := false
	for _, found := range in.Group(group) {
		switch m := found.Local; {
		case m == nil:
		case m.live != nil:
			live = true
		case m.sleeping.Held() && m.host.Open() && !m.host.life.Paused():
			sleeper = m
		}
	}
	// The members of a designer's group have no record until they need one.
	if in == s.table && sleeper != nil && (live || sleeper.Kind == state.Designed && !sleeper.Placed()) {
		host := sleeper.host
		host.life.Wake(sleeper)
		s.Settle()
		host.changed()
	}
}
