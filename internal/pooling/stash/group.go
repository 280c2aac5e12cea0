package stash

import (
	"errors"
	"slices"
)

// Group is leases, subgroups and jobs of one room that end together.
type Group struct {
	tenant *Tenant
	newest *Slot
	count  int

	parent    *Group
	index     int
	subgroups []*Group
	ties      []*Tie

	ended, releasing bool
}

// Tie is something that is cancelled when its group is released.
type Tie struct {
	group  *Group
	index  int
	cancel func()
}

// NewGroup returns a group with no parent.
func (t *Tenant) NewGroup() *Group { return &Group{tenant: t} }

// NewGroup returns a subgroup, which is closed when g is released.
func (g *Group) NewGroup() *Group {
	if g.ended || g.releasing {
		return &Group{tenant: g.tenant, ended: true}
	}
	subgroup := &Group{tenant: g.tenant, parent: g, index: len(g.subgroups)}
	g.subgroups = append(g.subgroups, subgroup)
	return subgroup
}

// admits says why something of tenant's can't join the group.
func (g *Group) admits(tenant *Tenant) error {
	switch {
	case g == nil || g.ended || g.releasing:
		return ErrStale
	case g.tenant != tenant:
		return ErrWrongRoom
	}
	return nil
}

// Tie has cancel called when the group is released.
func (g *Group) Tie(tenant *Tenant, cancel func()) (*Tie, error) {
	if err := g.admits(tenant); err != nil {
		return nil, err
	}
	tie := &Tie{group: g, index: len(g.ties), cancel: cancel}
	g.ties = append(g.ties, tie)
	return tie, nil
}

// Undo forgets the tie. It does nothing on a nil or undone one.
func (t *Tie) Undo() {
	if t == nil || t.group == nil {
		return
	}
	group := t.group
	last := len(group.ties) - 1
	group.ties[t.index] = group.ties[last]
	group.ties[t.index].index = t.index
	group.ties[last], group.ties = nil, group.ties[:last]
	t.group = nil
}

func (g *Group) add(slot *Slot) {
	slot.hasTies = true
	slot.group, slot.nextInGroup, slot.previousInGroup = g, g.newest, nil
	if g.newest != nil {
		g.newest.previousInGroup = slot
	}
	g.newest = slot
	g.count++
}

func (g *Group) remove(slot *Slot) {
	if slot.previousInGroup != nil {
		slot.previousInGroup.nextInGroup = slot.nextInGroup
	} else {
		g.newest = slot.nextInGroup
	}
	if slot.nextInGroup != nil {
		slot.nextInGroup.previousInGroup = slot.previousInGroup
	}
	slot.group, slot.nextInGroup, slot.previousInGroup = nil, nil, nil
	g.count--
}

// Len returns the number of leases directly under the group.
func (g *Group) Len() int { return g.count }

// Leases returns the leases directly under the group, oldest first.
func (g *Group) Leases() []Lease {
	leases := make([]Lease, 0, g.count)
	for slot := g.newest; slot != nil; slot = slot.nextInGroup {
		leases = append(leases, slot.lease())
	}
	slices.Reverse(leases)
	return leases
}

// Release cancels the group's jobs, closes its subgroups and releases its leases, newest first.
// The group can be used again.
func (g *Group) Release() error {
	if g.releasing {
		return nil
	}
	g.releasing = true
	var failures error
	for more := true; more; {
		var err error
		if more, err = g.ReleaseOne(); err != nil {
			failures = errors.Join(failures, err)
		}
	}
	g.releasing = false
	return failures
}

// ReleaseOne does one step of Release, and reports whether there was one.
func (g *Group) ReleaseOne() (bool, error) {
	switch {
	case len(g.ties) > 0:
		g.cancelTie()
	case len(g.subgroups) > 0:
		subgroup := g.subgroups[len(g.subgroups)-1]
		subgroup.ended = true
		more, err := subgroup.ReleaseOne()
		if !more {
			subgroup.leaveParent()
		}
		return true, err
	case g.newest != nil:
		return true, g.newest.lease().Release()
	default:
		return false, nil
	}
	return true, nil
}

func (g *Group) cancelTie() {
	tie := g.ties[len(g.ties)-1]
	tie.Undo()
	tie.cancel()
}

// Close releases the group and ends it: nothing can join it any more.
func (g *Group) Close() error {
	g.ended = true
	g.leaveParent()
	return g.Release()
}

func (g *Group) leaveParent() {
	parent := g.parent
	if parent == nil {
		return
	}
	last := len(parent.subgroups) - 1
	parent.subgroups[g.index] = parent.subgroups[last]
	parent.subgroups[g.index].index = g.index
	parent.subgroups[last], parent.subgroups = nil, parent.subgroups[:last]
	g.parent = nil
}
