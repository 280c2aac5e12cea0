package shared

import (
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/base/roster"
)

// Item is one pooled object. A world has a million, so it is kept to 64 bytes.
type Item struct {
	Value   any
	Set     *Set
	Created time.Duration

	// LastUsed is written by whoever has the item, and is atomic because snapshots read it meanwhile.
	// A stash writes it only when the item leaves.
	LastUsed atomic.Int64
	// Generation is twice the loans that have ended, plus one during a loan outside a room. It is
	// atomic because such a lease may be released on two goroutines at once.
	Generation atomic.Uint64
	// next belongs to whoever has the item, and index to the pool's actor.
	next  *Item
	index roster.Index
	// standing decides the race between a room that detaches the item and its write-off.
	standing atomic.Uint32
}

const (
	pooled = iota
	detaching
	gone
)

// RosterIndex is the item's place among those of its holder, in the actor's books.
func (i *Item) RosterIndex() *roster.Index { return &i.index }

// BeginDetaching claims the item for the game, and fails if it has been written off.
func (i *Item) BeginDetaching() bool { return i.standing.CompareAndSwap(pooled, detaching) }

// WriteOff fails if the game has claimed the item.
func (i *Item) WriteOff() bool { return i.standing.CompareAndSwap(pooled, gone) }

// Forget records that the item has left its pool.
func (i *Item) Forget() { i.standing.Store(gone) }

// Gone reports that the item has left its pool, whatever its last holder says later.
func (i *Item) Gone() bool { return i.standing.Load() == gone }

// Destroy runs the Destroy hook on the caller's goroutine.
func (i *Item) Destroy() {
	pool := i.Set.Pool
	defer pool.Env.Totals.Destroyed.Add(1)
	pool.RunHook("Destroy", pool.Kind.Destroy, i.Value)
}

// Chain is a batch of items on the move, last in first out. It allocates nothing.
type Chain struct {
	first  *Item
	length int
}

// ChainOf returns a chain of one item.
func ChainOf(item *Item) (chain Chain) {
	chain.Add(item)
	return chain
}

// Len returns the number of items.
func (c *Chain) Len() int { return c.length }

// Add puts an item, which must be in no other chain, first.
func (c *Chain) Add(item *Item) {
	item.next = c.first
	c.first = item
	c.length++
}

// Pop takes the first item out, or returns nil.
func (c *Chain) Pop() *Item {
	item := c.first
	if item != nil {
		c.first = item.next
		item.next = nil
		c.length--
	}
	return item
}
