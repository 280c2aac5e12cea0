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
	b, extras := l.slot.stash.borrower, l.slot.extra()
	if extras.delay == nil {
		extras.delay = &delay{slot: l.slot}
	}
	b.delays.Remove(extras.delay)
	b.delayCount++
	extras.delay.due = b.room.Now() + min(wait, frame.Forever)
	extras.delay.sequence = b.delayCount
	b.delays.Add(extras.delay)
	// A host with no tick must come back to learn when the next one is needed.
	b.markDirty(l.slot.stash)
	return nil
}

// NextDue returns the room time of the next delayed release.
func (b *Borrower) NextDue() (due time.Duration, pending bool) {
	if b.delays.Len() == 0 {
		return 0, false
	}
	return b.delays.First().due, true
}

// Due reports that the delay of some lease is over.
func (b *Borrower) Due(now time.Duration) bool { return b.HasDelays() && b.delays.First().due <= now }

// HasDelays reports that some lease waits for its delay.
func (b *Borrower) HasDelays() bool { return b.delays.Len() > 0 }

// ReleaseDue releases the lease whose delay ended first.
func (b *Borrower) ReleaseDue() { b.logFailure(b.delays.First().slot.release()) }
