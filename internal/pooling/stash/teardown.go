package stash

import (
	"errors"

	"github.com/greenroom/greenroom/internal/frame"
)

const (
	// stepsAtOnce are taken in the call whatever the clock says, so that a group of an ordinary size
	// is always released as a whole.
	stepsAtOnce = 1024
	// stepsPerReading are taken between two readings of the clock after that.
	stepsPerReading = 64
)

// teardown releases all that hangs on a group, a lease or a stash, depth first. What does not fit
// into the call is postponed: it has ended for the game at once, and is released in later ticks.
type teardown struct {
	borrower *Borrower
	stack    []pending
	// reopen is a group that can be used again afterwards, unless it has ended.
	reopen *Group
	// unheard counts the entries of the stack that make a failure above them not the caller's. Such
	// a failure is logged.
	unheard   int
	failures  []error
	postponed bool
	// ofStash is set if the teardown closes a stash.
	ofStash bool
}

// pending is one of a group to empty, an object to reset once its children have gone, and a stash to close.
type pending struct {
	group *members
	slot  *Slot
	stash *Stash
}

func (b *Borrower) newTeardown() *teardown {
	spare := b.spare
	if spare == nil {
		return &teardown{borrower: b}
	}
	b.spare = nil
	return spare
}

func (t *teardown) push(entry pending) {
	if entry.group == nil {
		t.unheard++
	} else if t.postponed {
		entry.group.postponed = true
	}
	t.stack = append(t.stack, entry)
}

func (t *teardown) pop() {
	last := len(t.stack) - 1
	if t.stack[last].group == nil {
		t.unheard--
	}
	t.stack[last] = pending{}
	t.stack = t.stack[:last]
}

// pushLoan adds a loan that has ended, and its children, which may be nil.
func (t *teardown) pushLoan(slot *Slot, children *Group) {
	t.push(pending{slot: slot})
	if children != nil {
		children.members.end()
		t.push(pending{group: children.members})
	}
}

// run returns the failures of the releases that it made itself.
func (t *teardown) run() error {
	// The deferred call also keeps the rest if a hook ends the goroutine.
	defer t.finish()
	b := t.borrower
	deadline := frame.Forever
	for steps, readAt := 0, stepsPerReading; len(t.stack) > 0; steps += t.step() {
		if steps < readAt {
			continue
		}
		if readAt == stepsPerReading {
			deadline = b.room.Deadline()
		}
		readAt = steps + stepsPerReading
		if steps >= stepsAtOnce && !b.closing && b.env.Clock.Now() >= deadline {
			break
		}
	}
	return errors.Join(t.failures...)
}

func (t *teardown) finish() {
	if len(t.stack) > 0 {
		t.postpone()
		return
	}
	if t.reopen != nil && !t.reopen.members.ended {
		t.reopen.members.openTo = t.borrower
	}
	*t = teardown{borrower: t.borrower, stack: t.stack}
	t.borrower.spare = t
}

// step leaves the stack right before it runs a hook, since that may go on with the same teardown.
// It returns how many releases' worth of work it did.
func (t *teardown) step() (weight int) {
	top := t.stack[len(t.stack)-1]
	switch {
	case top.slot != nil:
		t.pop()
		t.note(top.slot.stash.reset(top.slot))
	case top.stash != nil:
		return t.stepStash(top.stash)
	case top.group.ties.Len() > 0:
		top.group.cancelTie()
	case top.group.subgroups.Len() > 0:
		subgroup := top.group.subgroups.Last()
		subgroup.end()
		subgroup.leaveParent()
		t.push(pending{group: subgroup})
	case top.group.newest == nil:
		t.pop()
	case top.group.newest.working():
		t.release(top.group.newest)
	default:
		top.group.gathers.gather(1)
	}
	return 1
}

func (t *teardown) stepStash(stash *Stash) (weight int) {
	if slot := stash.oldestWorking(stash.free); slot != nil {
		t.release(slot)
		return 1
	}
	if !stash.closed {
		stash.closed = true
		stash.leavePool()
	}
	if stash.outdated != nil {
		defer stash.pool.Wake()
		return stash.returnOutdated()
	}
	t.pop()
	stash.leaveRoomIfEmpty()
	return 1
}

func (t *teardown) release(slot *Slot) {
	if children := slot.stash.endTiedLoan(slot); children != nil {
		t.pushLoan(slot, children)
		return
	}
	t.note(slot.stash.reset(slot))
}

func (t *teardown) note(err error) {
	switch {
	case err == nil:
	case t.unheard > 0 || t.postponed:
		t.borrower.logFailure(err)
	default:
		t.failures = append(t.failures, err)
	}
}

// postpone makes all that is left look released, without visiting it.
func (t *teardown) postpone() {
	b := t.borrower
	t.postponed = true
	for _, entry := range t.stack {
		switch {
		case entry.group != nil:
			entry.group.postponed = true
		case entry.stash != nil:
			entry.stash.lapsed = true
			t.ofStash = true
			b.postponedStashes++
		}
	}
	if t.reopen != nil && !t.reopen.members.ended {
		t.reopen.replaceMembers()
	}
	// The fast paths don't look for lapsed leases.
	if len(b.postponed) == 0 {
		b.closeGates()
	}
	b.postponed = append(b.postponed, t)
	b.room.Signal()
}

func (g *Group) replaceMembers() {
	old := g.members
	g.members = &members{openTo: old.borrower, borrower: old.borrower, owner: old.owner}
	if old.parent != nil {
		g.members.joinParent(old.parent)
	}
	old.leaveParent()
	old.owner = nil
}

// resume takes one step of the oldest postponed teardown.
func (b *Borrower) resume() {
	t := b.postponed[0]
	if len(t.stack) == 0 {
		popFirst(&b.postponed)
		if len(b.postponed) == 0 {
			b.postponed = nil
		}
		if t.ofStash {
			b.postponedStashes--
		}
		return
	}
	defer func(outer bool) { b.resuming = outer }(b.resuming)
	b.resuming = true
	t.step()
}

// FinishReleases makes the releases that were postponed, for a caller that needs exact counts. From
// one of their own hooks it does nothing.
func (b *Borrower) FinishReleases() {
	for len(b.postponed) > 0 && !b.resuming {
		b.resume()
	}
}
