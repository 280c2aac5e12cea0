package stash

import (
	"time"

	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/frame"
)

// delay is a release that is due at a room time.
type delay struct {
	slot     *Slot
	due      time.Duration
	sequence uint64
	position heap.Position
}

func (d *delay) Before(other *delay) bool {
	return d.due < other.due || d.due == other.due && d.sequence < other.sequence
}

func (d *delay) Position() *heap.Position { return &d.position }

// ReleaseAfter has the lease released in the first tick that is wait from now, in room time. It
// replaces an earlier delay.
func (l Lease) ReleaseAfter(wait time.Duration) error {
	if !l.inRoom() {
		return l.roomError()
	}
	tenant, extras := l.slot.stash.tenant, l.slot.extra()
	if extras.delay == nil {
		extras.delay = &delay{slot: l.slot}
	}
	tenant.delays.Remove(extras.delay)
	tenant.delayCount++
	extras.delay.due, extras.delay.sequence = tenant.Now()+min(wait, frame.Forever), tenant.delayCount
	tenant.delays.Add(extras.delay)
	// A host with no tick must come back to learn when the next one is needed.
	tenant.markDirty(l.slot.stash)
	return nil
}

// NextDue returns the room time of the next delayed release.
func (t *Tenant) NextDue() (due time.Duration, pending bool) {
	if t.delays.Len() == 0 {
		return 0, false
	}
	return t.delays.First().due, true
}

// ReleaseDue releases one lease whose delay is over, and reports whether there was one.
func (t *Tenant) ReleaseDue(now time.Duration) bool {
	if due, pending := t.NextDue(); !pending || due > now {
		return false
	}
	t.logFailure(t.delays.First().slot.lease().Release())
	return true
}
