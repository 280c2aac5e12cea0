package shared

import "sync/atomic"

// cacheSize is small, since rooms reach what is in a cache only one object at a time.
const cacheSize = 16

// Cache passes objects from one borrower outside a room to the next, without the actor.
type Cache struct {
	// front serves a get that follows a release at a third of the channel's cost.
	front atomic.Pointer[Cached]
	rest  chan *Cached
}

// Cached is an item in a cache.
type Cached struct {
	Item *Item
	// Slot is the last borrower's record of the item. The next one uses it again, and so allocates nothing.
	Slot any
}

// Take returns nil if the cache is empty or nil.
func (c *Cache) Take() *Cached {
	if c == nil {
		return nil
	}
	if cached := c.front.Swap(nil); cached != nil {
		return cached
	}
	select {
	case cached := <-c.rest:
		return cached
	default:
		return nil
	}
}

// Put fails if the cache is full.
func (c *Cache) Put(cached *Cached) bool {
	if c.front.CompareAndSwap(nil, cached) {
		return true
	}
	select {
	case c.rest <- cached:
		return true
	default:
		return false
	}
}

// Current is the set that serves preloads, and borrowers outside a room, while a content version is
// the pipeline's current one.
type Current struct {
	Set     *Set
	Version int
}

// Want is what a waiter will accept.
type Want uint8

// A place is a permit to make or adopt an object.
const (
	ObjectOrPlace Want = iota
	IdleOnly
	PlaceOnly
)

// Answer is an item, a permit in the current set, or an error.
type Answer struct {
	Current *Current
	Item    *Item
	Err     error
}

// Waiter is a borrower outside a room that has to go through the actor.
type Waiter struct {
	Handle *Handle
	Want   Want
	// Reply has room for the one answer.
	Reply chan Answer
	// settled goes to the actor's answer or the borrower's time-out, whichever is first, so that no
	// object is lost between them.
	settled atomic.Bool
}

// Answer fails if the borrower has given up, and the actor then keeps what the answer carried.
func (w *Waiter) Answer(answer Answer) bool {
	if w.settled.Swap(true) {
		return false
	}
	w.Reply <- answer
	return true
}

// Refuse answers with an error.
func (w *Waiter) Refuse(err error) { w.Answer(Answer{Err: w.Handle.Fail(err)}) }

// Abandon fails if the answer is on its way, which the borrower must then take.
func (w *Waiter) Abandon() bool { return !w.settled.Swap(true) }

// Abandoned is for the actor, about a waiter that it has not answered.
func (w *Waiter) Abandoned() bool { return w.settled.Load() }
