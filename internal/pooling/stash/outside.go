package stash

import (
	"context"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/base/fault"
)

// shelfSize is small, since what lies on a shelf is out of the rooms' reach.
const shelfSize = 16

// shelf passes objects from one borrower outside a room to the next, without the actor.
type shelf struct {
	// front serves a get that follows a release at a third of the channel's cost.
	front atomic.Pointer[Item]
	items chan *Item
}

func newShelf() *shelf { return &shelf{items: make(chan *Item, shelfSize)} }

func (s *shelf) take() *Item {
	if s == nil {
		return nil
	}
	if item := s.front.Swap(nil); item != nil {
		return item
	}
	select {
	case item := <-s.items:
		return item
	default:
		return nil
	}
}

func (s *shelf) put(item *Item) bool {
	if s.front.CompareAndSwap(nil, item) {
		return true
	}
	select {
	case s.items <- item:
		return true
	default:
		return false
	}
}

// divertShelf hands what is on the shelf to the actor. It goes through the journal, behind the
// entries in which its borrowers took it.
func (s *Set) divertShelf() {
	shelf := s.shelf.Load()
	for item := shelf.take(); item != nil; item = shelf.take() {
		s.giveBack(item, returned)
	}
}

// giveBack ends a loan outside a room. Once the pool has closed, the caller destroys the object.
func (s *Set) giveBack(item *Item, how event) {
	if !s.desk.post(Entry{event: how, holder: &s.desk.outside, items: item}) {
		item.destroy()
	}
}

// Counter is where borrowers outside a room are served while a content version is current.
type Counter struct {
	set     *Set
	version int
}

type waitMode uint8

const (
	objectOrPlace waitMode = iota
	idleOnly
	placeOnly
)

// answer is an item, a permit to make one in the counter's set, or an error.
type answer struct {
	counter *Counter
	item    *Item
	err     error
}

// Waiter is a borrower outside a room that has to go through the actor. Whichever side settles it
// first decides who owns the answer, so a time-out never loses an object.
type Waiter struct {
	Handle  *Handle
	mode    waitMode
	reply   chan answer
	settled atomic.Bool
}

func (w *Waiter) answer(with answer) bool {
	if w.settled.Swap(true) {
		return false
	}
	w.reply <- with
	return true
}

func (w *Waiter) abandoned() bool { return w.settled.Load() }

// Refuse answers with an error.
func (w *Waiter) Refuse(err error) { w.answer(answer{err: w.Handle.Fail(err)}) }

// Router reaches the actor of a handle's pool. No method blocks, and each request gets an answer.
type Router interface {
	Attach(Attachment)
	Borrow(*Waiter)
	// Nudge makes the actor look at its waiters and preloads again.
	Nudge(*Handle)
	// Version returns the number of the current content version.
	Version() int
}

// open returns the set that can be used without asking the actor, or nil.
func (h *Handle) open(router Router) *Set {
	if counter := h.counter.Load(); counter != nil && counter.version == router.Version() && !counter.set.diverted.Load() {
		return counter.set
	}
	return nil
}

func (s *Set) takeOutside() *Item {
	if item := s.shelf.Load().take(); item != nil {
		return item
	}
	return s.takeFor(&s.desk.outside)
}

// Get borrows an object outside a room. It waits for the asset, and at the maximum for its turn.
func (h *Handle) Get(ctx context.Context, router Router) (Lease, error) {
	if err := ctx.Err(); err != nil {
		return Lease{}, h.Fail(err)
	}
	if set := h.open(router); set != nil {
		if item := set.takeOutside(); item != nil {
			return lendOutside(item, &set.desk.record.Hits, true)
		}
		if set.permit(false) {
			return set.makeOutside()
		}
	}
	return h.ask(ctx, router, objectOrPlace).lease()
}

// TryGet borrows an idle object outside a room.
func (h *Handle) TryGet(router Router) (Lease, error) {
	if set := h.open(router); set != nil {
		if item := set.takeOutside(); item != nil {
			return lendOutside(item, &set.desk.record.Hits, true)
		}
		set.desk.record.Misses.Add(1)
		return Lease{}, h.Fail(ErrNoneIdle)
	}
	return h.ask(context.Background(), router, idleOnly).lease()
}

// Adopt makes value one of the pool's working objects, held outside a room.
func (h *Handle) Adopt(ctx context.Context, router Router, value any) (Lease, error) {
	given := h.ask(ctx, router, placeOnly)
	if given.err != nil {
		return Lease{}, given.err
	}
	set := given.counter.set
	item, err := set.adoptFor(&set.desk.outside, value)
	if err != nil {
		return Lease{}, err
	}
	return lendOutside(item, nil, false)
}

func (h *Handle) ask(ctx context.Context, router Router, mode waitMode) (given answer) {
	waiter := &Waiter{Handle: h, mode: mode, reply: make(chan answer, 1)}
	router.Borrow(waiter)
	select {
	case given = <-waiter.reply:
	case <-ctx.Done():
		if !waiter.settled.Swap(true) {
			router.Nudge(h)
			return answer{err: h.Fail(ctx.Err())}
		}
		given = <-waiter.reply
	}
	if given.counter != nil {
		h.counter.Store(given.counter)
	}
	return given
}

func (a answer) lease() (Lease, error) {
	switch {
	case a.err != nil:
		return Lease{}, a.err
	case a.item != nil:
		return lendOutside(a.item, &a.item.set.desk.record.Hits, true)
	}
	return a.counter.set.makeOutside()
}

func (s *Set) makeOutside() (Lease, error) {
	item, err := s.makeFor(&s.desk.outside)
	if err != nil {
		return Lease{}, err
	}
	// Clean-up must learn that there is an object.
	s.desk.ring()
	return lendOutside(item, &s.desk.record.Misses, true)
}

func lendOutside(item *Item, tally *atomic.Int64, initialise bool) (Lease, error) {
	desk := item.set.desk
	slot := item.outside.Load()
	if slot == nil {
		slot = &Slot{value: item.value, address: item.address(), item: item, set: item.set}
		item.outside.Store(slot)
	}
	if tally != nil {
		tally.Add(1)
	}
	item.lastUsed.Store(int64(desk.env.Clock.Now()))
	if desk.env.LeakAfter > 0 {
		slot.extras = &extras{stopLeakWatch: watchForLeak(desk.env.Life, desk, OutsideName)}
	}
	lease := Lease{slot: slot, generation: slot.sharedGeneration.Add(1)}
	if hook := desk.kind.Init; hook != nil && initialise {
		if err := fault.Guard(func() error { hook(lease); return nil }); err != nil {
			if lease.endOutside() {
				item.set.giveBack(item, discarded)
			}
			return Lease{}, hookError(desk.location, "Init", err)
		}
	}
	return lease, nil
}

// endOutside reports whether the lease was a live one outside a room, and if so ends it.
func (l Lease) endOutside() bool {
	slot := l.slot
	if slot == nil || !slot.sharedGeneration.CompareAndSwap(l.generation, l.generation+1) {
		return false
	}
	if slot.extras != nil {
		slot.extras.stopLeakWatch()
		slot.extras = nil
	}
	return true
}

func (l Lease) releaseOutside() error {
	if !l.endOutside() {
		return l.staleError()
	}
	item, set := l.slot.item, l.slot.set
	desk := set.desk
	if err := fault.Guard(func() error { desk.kind.Reset(l.slot.address); return nil }); err != nil {
		set.giveBack(item, discarded)
		return hookError(desk.location, "Reset", err)
	}
	if desk.env.MaxIdle > 0 {
		item.lastUsed.Store(int64(desk.env.Clock.Now()))
	}
	if set.diverted.Load() || !set.shelf.Load().put(item) {
		set.giveBack(item, returned)
	} else if set.diverted.Load() {
		// The actor has diverted releases, and may have emptied the shelf, since the first check.
		set.divertShelf()
	}
	return nil
}

func (l Lease) detachOutside() error {
	if !l.endOutside() {
		return l.staleError()
	}
	desk := l.slot.set.desk
	if !desk.post(Entry{event: detached, holder: &desk.outside, items: l.slot.item}) {
		desk.env.Totals.Detached.Add(1)
	}
	return nil
}
