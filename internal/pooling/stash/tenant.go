package stash

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/base/inbox"
)

// Tenant is a room as a borrower: its inbox, its stashes and its content version. Post, End, Ended
// and Version are safe on any goroutine; the rest belongs to the room's.
type Tenant struct {
	ended atomic.Bool
	Name  string
	// Now returns the room's time, by which delays are measured.
	Now func() time.Duration
	// Woken is signalled, if it is not full, when the room has something to do.
	Woken chan struct{}

	env    *Env
	router Router
	inbox  inbox.Inbox[Letter]
	// unread is mail that did not fit into a tick.
	unread  []Letter
	life    context.Context
	endLife context.CancelFunc

	version atomic.Pointer[asset.Version]
	// upcoming is the version that the stashes are being prepared for; awaited counts those that
	// have no answer yet.
	upcoming *asset.Version
	awaited  int

	stashes    []*Stash
	byLocation map[string]*Stash
	dirty      []*Stash
	delays     heap.Heap[*delay]
	delayCount uint64
	closing    bool
}

// NewTenant takes over the caller's hold on version.
func NewTenant(env *Env, router Router, name string, version *asset.Version) *Tenant {
	tenant := &Tenant{Name: name, env: env, router: router, Woken: make(chan struct{}, 1), byLocation: map[string]*Stash{}}
	tenant.life, tenant.endLife = context.WithCancel(context.Background())
	tenant.version.Store(version)
	return tenant
}

// Ended reports that the room has closed or been cancelled.
func (t *Tenant) Ended() bool { return t.ended.Load() }

// Life ends once the room has.
func (t *Tenant) Life() context.Context { return t.life }

// Version returns the room's content version, or nil once it has ended.
func (t *Tenant) Version() *asset.Version { return t.version.Load() }

// Post hands the room a letter. If the room has ended, the sender keeps what the letter carried.
func (t *Tenant) Post(letter Letter) bool {
	accepted, first := t.inbox.Push(letter)
	if first {
		t.Wake()
	}
	return accepted
}

// Wake signals Woken.
func (t *Tenant) Wake() {
	select {
	case t.Woken <- struct{}{}:
	default:
	}
}

// Quiet reports that a tick would find no mail, nothing to settle and no delay that is due.
func (t *Tenant) Quiet(now time.Duration) bool {
	return t.inbox.Quiet() && len(t.unread)+len(t.dirty) == 0 && (t.delays.Len() == 0 || t.delays.First().due > now)
}

// Collect moves the inbox's mail to where OpenOne finds it. Mail that arrives during a tick waits
// for the next, so that a tick always ends.
func (t *Tenant) Collect() {
	if !t.inbox.Quiet() {
		t.unread = slices.AppendSeq(t.unread, t.inbox.Drain())
	}
}

// Unread returns the number of letters that have been collected and not opened.
func (t *Tenant) Unread() int { return len(t.unread) }

// OpenOne opens the oldest letter, and reports whether there was one.
func (t *Tenant) OpenOne() bool {
	if t.Ended() || len(t.unread) == 0 {
		return false
	}
	letter := t.unread[0]
	t.unread[0], t.unread = nil, t.unread[1:]
	letter.Open()
	return true
}

func (t *Tenant) markDirty(stash *Stash) {
	if stash.dirty {
		return
	}
	stash.dirty = true
	if t.dirty = append(t.dirty, stash); len(t.dirty) == 1 {
		t.Wake()
	}
}

// Settle brings the pools up to date with the stashes that were used, and reports whether some
// need another tick.
func (t *Tenant) Settle() (again bool) {
	if t.Ended() {
		return false
	}
	t.dirty = slices.DeleteFunc(t.dirty, func(stash *Stash) bool {
		stash.dirty = stash.settle()
		return !stash.dirty
	})
	return len(t.dirty) > 0
}

// Stash returns the room's listed stash for a handle's pool, which it opens if there is none.
func (t *Tenant) Stash(handle *Handle, demand Demand) *Stash {
	if handle.dead() {
		return t.Refused(handle, handle.Fail(ErrDestroyed))
	}
	if stash := t.listed(handle); stash != nil {
		stash.SetDemand(demand)
		return stash
	}
	stash := t.Open(handle, demand)
	t.list(stash)
	return stash
}

func (t *Tenant) listed(handle *Handle) *Stash {
	stash := t.byLocation[handle.Location]
	if stash == nil || stash.handle.Kind != handle.Kind || stash.handle.dead() {
		return nil
	}
	return stash
}

func (t *Tenant) list(stash *Stash) {
	if stash.fatal == nil && !stash.handle.dead() {
		t.byLocation[stash.handle.Location] = stash
	}
}

// Open returns a new stash that only its caller knows.
func (t *Tenant) Open(handle *Handle, demand Demand) *Stash {
	if t.closing || t.Ended() {
		return t.Refused(handle, handle.Fail(fault.ErrClosed))
	}
	stash := t.Refused(handle, nil)
	stash.SetLimit(0)
	stash.publishDemand(demand)
	stash.index = len(t.stashes)
	t.stashes = append(t.stashes, stash)
	stash.attach(t.Version(), false)
	if t.upcoming != nil {
		t.prepare(stash)
	}
	return stash
}

// Refused returns a stash that has failed for good with err.
func (t *Tenant) Refused(handle *Handle, err error) *Stash {
	stash := &Stash{tenant: t, handle: handle, fatal: err}
	stash.holder.stash = stash
	stash.ring.next, stash.ring.previous, stash.free = &stash.ring, &stash.ring, &stash.ring
	return stash
}

func (t *Tenant) remove(stash *Stash) {
	last := len(t.stashes) - 1
	t.stashes[stash.index] = t.stashes[last]
	t.stashes[stash.index].index = stash.index
	t.stashes[last], t.stashes = nil, t.stashes[:last]
	if t.byLocation[stash.handle.Location] == stash {
		delete(t.byLocation, stash.handle.Location)
	}
	t.stopAwaiting(stash)
}

// Hurry makes the listed stashes' demands urgent, or ordinary again.
func (t *Tenant) Hurry(urgent bool) {
	for _, stash := range t.stashes {
		if demand := stash.Demand(); t.byLocation[stash.handle.Location] == stash {
			demand.Urgent = urgent
			stash.SetDemand(demand)
		}
	}
}

// Stashes returns the open stashes. The slice is the tenant's own.
func (t *Tenant) Stashes() []*Stash { return t.stashes }

func (t *Tenant) logFailure(err error) {
	if err != nil {
		t.env.Log.Error("release failed", "room", t.Name, "error", err)
	}
}

// Close releases every lease and gives everything back. After End, it only ends the leases.
func (t *Tenant) Close() {
	t.closing = true
	for len(t.stashes) > 0 {
		t.stashes[len(t.stashes)-1].Close()
	}
	refuseDeliveries(slices.Values(t.unread))
	t.unread, t.dirty = nil, nil
}

// End seals the room off. What it still holds is written off by the pools, from their own records.
// It reports whether this call was the one that ended it.
func (t *Tenant) End() bool {
	if t.ended.Swap(true) {
		return false
	}
	refuseDeliveries(t.inbox.Seal())
	t.version.Swap(nil).Release()
	t.endLife()
	t.Wake()
	return true
}

func refuseDeliveries(letters iter.Seq[Letter]) {
	for letter := range letters {
		if lent, ok := letter.(delivery); ok {
			lent.refuse()
		}
	}
}
