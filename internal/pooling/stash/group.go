package stash

import (
	"slices"

	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/pooling/shared"
)

// Group is leases, subgroups and jobs of one room that end together.
type Group struct {
	// members is replaced when a Release is postponed, so that the group is empty at once. It is nil
	// only in a zero Group, which admits nothing.
	members *members
}

// members is what is under a group.
type members struct {
	// openTo is the borrower while more may join, and otherwise nil.
	openTo *Borrower
	newest *Slot
	count  int

	borrower *Borrower
	// parent is set for a subgroup, and owner for a lease's children.
	parent *members
	owner  *Slot
	// gathers is a stash whose older loans belong here, and have yet to be linked.
	gathers *Stash
	roster.Index
	subgroups roster.Roster[*members]
	ties      roster.Roster[*Tie]

	ended bool
	// postponed says that all which is under it has ended for the game, and waits for its release.
	postponed bool
}

// NewGroup returns a group with no parent.
func (b *Borrower) NewGroup() *Group { return &Group{&members{openTo: b, borrower: b}} }

func endedGroup(of *Borrower) *Group { return &Group{&members{borrower: of, ended: true}} }

// NewGroup returns a subgroup, which is closed when g is released.
func (g *Group) NewGroup() *Group {
	parent := g.members
	if parent == nil || parent.openTo == nil || parent.lapsed() {
		return endedGroup(nil)
	}
	subgroup := parent.borrower.NewGroup()
	subgroup.members.joinParent(parent)
	return subgroup
}

func (m *members) joinParent(parent *members) {
	m.parent = parent
	parent.subgroups.Add(m)
}

func (m *members) leaveParent() {
	if m.parent != nil {
		m.parent.subgroups.Remove(m)
		m.parent = nil
	}
}

// end refuses whatever would join from now on.
func (m *members) end() {
	m.ended = true
	m.openTo = nil
}

// admits says why something of a borrower's can't join the group.
func (g *Group) admits(borrower *Borrower) error {
	switch {
	case g == nil || g.members != nil && (g.members.openTo == nil || g.members.lapsed()):
		return shared.ErrStale
	case g.members == nil || g.members.borrower != borrower:
		return shared.ErrWrongRoom
	}
	return nil
}

// above returns the group whose release would reach m, and whether the stash in between has lapsed.
func (m *members) above() (next *members, lapsed bool) {
	if m.owner != nil {
		return m.owner.under(), m.owner.stash.lapsed
	}
	return m.parent, false
}

// lapsed reports that the group, which may be nil, is somewhere under a release that has been postponed.
func (m *members) lapsed() bool {
	if m == nil || m.borrower == nil || len(m.borrower.postponed) == 0 {
		return false
	}
	// A lease can be moved under its own children, so the way up may be a loop. It is one if the
	// walk meets a mark that it has left.
	var mark *members
	for steps := 1; m != nil && m != mark; steps++ {
		next, lapsed := m.above()
		if lapsed || m.postponed {
			return true
		}
		if steps&(steps-1) == 0 {
			mark = m
		}
		m = next
	}
	return false
}

// lapsed reports that a working slot's loan has ended for the game, and waits for its release.
func (s *Slot) lapsed() bool {
	return len(s.stash.borrower.postponed) > 0 && (s.stash.lapsed || s.under().lapsed())
}

// Tie is something that is cancelled when its group is released.
type Tie struct {
	roster.Index
	group  *members
	cancel func()
}

// Tie has cancel called when the group is released.
func (g *Group) Tie(borrower *Borrower, cancel func()) (*Tie, error) {
	if err := g.admits(borrower); err != nil {
		return nil, err
	}
	tie := &Tie{group: g.members, cancel: cancel}
	g.members.ties.Add(tie)
	return tie, nil
}

// Undo forgets the tie. It does nothing on a nil or undone one.
func (t *Tie) Undo() {
	if t != nil && t.group != nil {
		t.group.ties.Remove(t)
		t.group = nil
	}
}

// Lapsed reports that the tie's group has been released, and that cancel has yet to be called.
func (t *Tie) Lapsed() bool { return t != nil && t.group != nil && t.group.lapsed() }

func (m *members) cancelTie() {
	tie := m.ties.Last()
	tie.Undo()
	tie.cancel()
}

func (m *members) add(slot *Slot) {
	older := m.newest
	slot.group, slot.nextInGroup, m.newest = m, older, slot
	if older != nil {
		older.previousInGroup = slot
	}
	m.count++
}

// remove leaves the slot's links, and the newest slot's link back, as they are, since nothing
// follows them.
func (m *members) remove(slot *Slot) {
	m.count--
	older := slot.nextInGroup
	if m.newest == slot {
		slot.group, m.newest = nil, older
		return
	}
	newer := slot.previousInGroup
	slot.group, newer.nextInGroup = nil, older
	if older != nil {
		older.previousInGroup = newer
	}
}

// Len returns the number of leases directly under the group.
func (g *Group) Len() int {
	m := g.members
	if m == nil || m.lapsed() {
		return 0
	}
	m.finishGathering()
	if m.count > 0 && m.borrower.postponedStashes > 0 {
		// Some of the leases may be of a stash that has closed.
		m.borrower.FinishReleases()
	}
	return m.count
}

// Leases returns the leases directly under the group, oldest first. Some may be stale already.
func (g *Group) Leases() []Lease {
	if g.members == nil {
		return nil
	}
	return g.members.leases()
}

func (m *members) leases() []Lease {
	m.finishGathering()
	leases := make([]Lease, 0, m.count)
	for slot := m.newest; slot != nil; slot = slot.nextInGroup {
		leases = append(leases, slot.Lease())
	}
	slices.Reverse(leases)
	return leases
}

// Release cancels the group's jobs, closes its subgroups and releases its leases, newest first.
// The group can be used again.
func (g *Group) Release() error {
	m := g.members
	// A group that is neither open nor ended is being released further up the stack.
	if m == nil || m.borrower == nil || m.openTo == nil && !m.ended || m.lapsed() {
		return nil
	}
	m.openTo = nil
	work := m.borrower.newTeardown()
	work.reopen = g
	work.push(pending{group: m})
	return work.run()
}

// Close releases the group, which may be nil, and ends it: nothing can join it any more.
func (g *Group) Close() error {
	if g == nil || g.members == nil || g.members.lapsed() {
		return nil
	}
	m := g.members
	releasing := m.openTo == nil && !m.ended
	m.end()
	m.leaveParent()
	if releasing {
		return nil
	}
	return g.Release()
}

// ReleaseOne does one step of Release, and reports whether there was one.
func (g *Group) ReleaseOne() (bool, error) { return g.members.releaseOne() }

func (m *members) releaseOne() (bool, error) {
	switch {
	case m.ties.Len() > 0:
		m.cancelTie()
	case m.subgroups.Len() > 0:
		subgroup := m.subgroups.Last()
		subgroup.end()
		more, err := subgroup.releaseOne()
		if !more {
			subgroup.leaveParent()
		}
		return true, err
	case m.newest != nil:
		if m.newest.working() {
			return true, m.newest.release()
		}
		m.gathers.gather(1)
	default:
		return false, nil
	}
	return true, nil
}
