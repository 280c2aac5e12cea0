package stash

// A stash's default group is made on demand, since links cost the hot path time. The loans that are
// out by then belong to it at once, and are linked in steps, newest first. Meanwhile one empty slot is
// both the mark in the stash's ring and the oldest link of the group.

// gatheredAtOnce loans make one such step.
const gatheredAtOnce = 1024

// Group returns the default group.
func (s *Stash) Group() *Group {
	if s.group != nil {
		return s.group
	}
	s.group = s.borrower.NewGroup()
	into := s.group.members
	s.gathering = &Slot{group: into}
	s.gathering.linkBefore(s.free)
	into.newest, into.gathers = s.gathering, s
	s.gather(gatheredAtOnce)
	if s.gathering != nil {
		s.borrower.gathering = append(s.borrower.gathering, s)
		s.borrower.room.Signal()
	}
	return s.group
}

// SetGroup sets the default group of later leases.
func (s *Stash) SetGroup(group *Group) { s.group = group }

// under returns the group that a working slot belongs to, linked or not, or nil.
func (s *Slot) under() *members {
	if s.group == nil && s.stash.gathering != nil {
		return s.stash.gathering.group
	}
	return s.group
}

// gather moves the mark past a number of slots, or to its end.
func (s *Stash) gather(count int) {
	mark := s.gathering
	into, slot := mark.group, mark.previous
	mark.unlink()
	for ; count > 0 && slot != &s.ring; count-- {
		if slot.working() && slot.group == nil {
			into.addAbove(mark, slot)
		}
		slot = slot.previous
	}
	if slot != &s.ring {
		mark.linkBefore(slot.next)
		return
	}
	// The mark was never counted.
	into.count++
	into.remove(mark)
	into.gathers, s.gathering = nil, nil
}

// addAbove adds a slot as the next newer than older.
func (m *members) addAbove(older, slot *Slot) {
	if m.newest == older {
		m.add(slot)
		return
	}
	newer := older.previousInGroup
	slot.group, slot.previousInGroup, slot.nextInGroup = m, newer, older
	newer.nextInGroup, older.previousInGroup = slot, slot
	m.count++
}

// finishGathering is for a caller that needs every member.
func (m *members) finishGathering() {
	for m.gathers != nil {
		m.gathers.gather(gatheredAtOnce)
	}
}

// gatherSome takes one step for the stash that has waited longest.
func (b *Borrower) gatherSome() {
	if s := b.gathering[0]; s.gathering != nil {
		s.gather(gatheredAtOnce)
	} else {
		popFirst(&b.gathering)
	}
}
