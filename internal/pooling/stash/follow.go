package stash

import "github.com/greenroom/greenroom/messages"

// switchedAtOnce stashes take up their new sets in the tick of a move, whatever its budget.
const switchedAtOnce = 128

// move is the stashes' progress toward the room's next content version. A room moves in two phases,
// so that it never lends from a mix of two versions and no Get fails on the way: every stash first
// learns its set in the new version, and then all switch in one tick.
type move struct {
	// toAsk have yet to ask their pools, and awaited counts those that have no answer.
	toAsk   []*Stash
	awaited int
	// differing were offered another set than they have.
	differing []*Stash
	// version is the last that the room has moved to, and toSwitch may have yet to take that up.
	version  int
	toSwitch []*Stash
}

// Prepare starts a move to the room's upcoming version, in place of any other.
func (b *Borrower) Prepare() {
	b.move.toAsk = b.Stashes()
	b.move.differing = nil
}

// PrepareOne has one more stash ask its pool, and reports whether there was one.
func (b *Borrower) PrepareOne() bool {
	if len(b.move.toAsk) == 0 {
		return false
	}
	b.prepare(popFirst(&b.move.toAsk))
	return true
}

func (b *Borrower) prepare(stash *Stash) {
	if stash.fatal != nil {
		return
	}
	if !stash.awaiting {
		stash.awaiting = true
		b.move.awaited++
	}
	stash.catchUp()
	stash.ahead = nil
	stash.attach(b.room.Upcoming(), true)
}

func (b *Borrower) stopAwaiting(stash *Stash) {
	if stash.awaiting {
		stash.awaiting = false
		b.move.awaited--
	}
}

func (b *Borrower) offeredAhead(stash *Stash, offer messages.Offer) {
	b.stopAwaiting(stash)
	stash.ahead = nil
	if offer.Set != stash.set || stash.set == nil {
		stash.ahead = &offer
		b.move.differing = append(b.move.differing, stash)
	}
}

// Preparing reports that PrepareOne has more to do.
func (b *Borrower) Preparing() bool { return len(b.move.toAsk) > 0 }

// Prepared reports that every stash has its answer.
func (b *Borrower) Prepared() bool { return len(b.move.toAsk)+b.move.awaited == 0 }

// Switch completes the move to the room's version. Beyond the first few, each stash that differs
// takes up its new set when it is next used, or else as a chore.
func (b *Borrower) Switch(version int) {
	b.closeGates()
	b.move.version = version
	b.move.toSwitch = append(b.move.toSwitch, b.move.differing...)
	b.move.differing = nil
	for range min(len(b.move.toSwitch), switchedAtOnce) {
		b.switchOne()
	}
}

func (b *Borrower) switchOne() {
	stash := popFirst(&b.move.toSwitch)
	stash.catchUp()
	if stash.switched {
		stash.switched = false
		stash.changed()
	}
}

// catchUp comes before anything that depends on the stash's set. Idle objects of a changed asset go
// back to the pool over the next settlements, and working ones when they are released.
func (s *Stash) catchUp() {
	offer := s.ahead
	if offer == nil || offer.Version != s.borrower.move.version {
		return
	}
	s.ahead = nil
	if s.fatal != nil || offer.Set == s.set && s.set != nil {
		return
	}
	s.use(offer.Set, offer.Err)
	s.switched, s.unsent.moved = true, true
	s.borrower.markDirty(s)
}
