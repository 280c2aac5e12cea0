package asset

import (
	"sync/atomic"
	"time"
)

// State is how far a request has come. Package greenroom exports the same values.
type State uint8

// The states, in the order in which a request passes through them.
const (
	Queued State = iota
	Loading
	Instantiating
	Ready
	Failed
)

// Owner is a room, as the loader manager sees it.
type Owner interface {
	// Ended reports that the owner's tickets have been, or are about to be, released for it.
	Ended() bool
}

// Timing says where a load's time went.
type Timing struct {
	Queued, Reading, Decoding time.Duration
}

// Ticket is one request, and then one reference. Its maker sets the exported fields before it
// acquires the ticket, and must release it whatever the outcome. Since the ticket is the
// reference, no ownership travels with the result.
type Ticket struct {
	ID ID
	// Version must be retained by the maker while it calls Acquire, and no longer. A ticket that
	// has its asset keeps the asset alive, but not the version. Nil means the current version.
	Version *Version
	// Priority is the first priority. Higher goes first.
	Priority int
	// Owner may be nil.
	Owner Owner
	// Removable says that the asset is held only on behalf of other content, so a new version may
	// leave its file out. Otherwise that refuses a source that can't check itself.
	Removable bool
	// Streamed says that a stream makes entities from the asset. A new version may then leave it out
	// only together with some class of objects.
	Streamed bool
	// Done is called at most once, usually by the manager, and must not block. It is always
	// called unless the ticket is released first.
	Done func(*Loaded, error)

	state  atomic.Uint32
	timing atomic.Pointer[Timing]

	released       atomic.Bool
	priority       atomic.Int64
	priorityPosted atomic.Bool
}

// MarkReleased reports whether this is the ticket's first release.
func (t *Ticket) MarkReleased() bool { return !t.released.Swap(true) }

// Released is safe on any goroutine.
func (t *Ticket) Released() bool { return t.released.Load() }

// PostPriority leaves a new priority for the manager, and reports whether the manager has yet to be
// told. So a ticket never has more than one such message on its way.
func (t *Ticket) PostPriority(priority int) bool {
	t.priority.Store(int64(priority))
	return !t.priorityPosted.Swap(true)
}

// TakePriority is for the manager.
func (t *Ticket) TakePriority() int {
	t.priorityPosted.Store(false)
	return int(t.priority.Load())
}

// End is for the manager. It sets the last state and calls Done.
func (t *Ticket) End(loaded *Loaded, err error) {
	if err != nil {
		t.SetState(Failed)
	} else {
		t.SetState(Ready)
	}
	if t.Done != nil {
		t.Done(loaded, err)
	}
}

// State is safe on any goroutine.
func (t *Ticket) State() State { return State(t.state.Load()) }

// SetState is for the manager.
func (t *Ticket) SetState(state State) { t.state.Store(uint32(state)) }

// Timing is safe on any goroutine. It covers the stages that have ended.
func (t *Ticket) Timing() Timing {
	if timing := t.timing.Load(); timing != nil {
		return *timing
	}
	return Timing{}
}

// SetTiming is for the manager.
func (t *Ticket) SetTiming(timing *Timing) { t.timing.Store(timing) }
