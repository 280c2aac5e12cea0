package stash

import (
	"context"
	"reflect"
	"runtime/trace"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
)

// Item is one pooled object.
type Item struct {
	value   any
	set     *Set
	created time.Duration

	// Whoever has the item writes these, and a snapshot reads them. A stash writes them only when
	// the item leaves it.
	lastUsed, uses atomic.Int64
	// outside is the item's slot for borrowers that are in no room.
	outside atomic.Pointer[Slot]
	// next belongs to whoever has the item.
	next *Item

	// The ledger owns these.
	holder *Holder
	index  int32

	// standing decides the race between a room that detaches the item and its write-off.
	standing atomic.Uint32
}

const (
	pooled = iota
	// detaching is set by a room, and gone by the ledger.
	detaching
	gone
)

func (i *Item) address() unsafe.Pointer { return reflect.ValueOf(i.value).UnsafePointer() }

// chain is a batch of items on the move. It allocates nothing.
type chain struct{ first *Item }

func (c *chain) add(item *Item) { item.next, c.first = c.first, item }

func (c *chain) pop() *Item {
	item := c.first
	if item != nil {
		c.first, item.next = item.next, nil
	}
	return item
}

// Set is the objects of a pool that were made from one version of its asset.
type Set struct {
	desk       *Desk
	key        asset.Key
	definition any

	// rack is the idle set. Only the actor adds to it, but a borrower that has run dry takes from it
	// without asking: otherwise a burst would make new objects while preloaded ones lay idle.
	rack atomic.Pointer[racked]
	// population counts the objects that exist or are being made. It is -shut once the ledger has
	// dropped the set.
	population atomic.Int64
	// shelf holds objects released outside a room, for the next such borrower. The actor makes it
	// before it lends the first.
	shelf atomic.Pointer[shelf]
	// diverted sends releases past the shelf, to the actor.
	diverted atomic.Bool

	// The ledger owns these.
	ticket *asset.Ticket
	// arrived is kept off the rack until those who were waiting have been served.
	arrived  chain
	live     int
	users    int
	scraps   int
	failures int
	build    *build
}

// racked is immutable and never reused, so a swap of the top can't be fooled.
type racked struct {
	item  *Item
	below *racked
	depth int
}

func (s *Set) idle() int {
	if top := s.rack.Load(); top != nil {
		return top.depth
	}
	return 0
}

// stock is for the actor alone.
func (s *Set) stock(item *Item) {
	top := &racked{item: item}
	for {
		top.below, top.depth = s.rack.Load(), 1
		if top.below != nil {
			top.depth += top.below.depth
		}
		if s.rack.CompareAndSwap(top.below, top) {
			return
		}
	}
}

// unrack takes up to count idle items, the most recently used ones.
func (s *Set) unrack(count int) (items chain, taken int) {
	for {
		top := s.rack.Load()
		rest := top
		for taken = 0; taken < count && rest != nil; taken++ {
			rest = rest.below
		}
		if taken == 0 {
			return items, 0
		}
		if s.rack.CompareAndSwap(top, rest) {
			for ; top != rest; top = top.below {
				items.add(top.item)
			}
			return items, taken
		}
	}
}

// permit claims a place for one more object. make, adopt or an unmade entry must follow.
func (s *Set) permit(entitled bool) bool {
	if !s.desk.permits.take(entitled) {
		return false
	}
	if s.population.Add(1) < 0 {
		s.desk.post(Entry{event: unmade, set: s})
		return false
	}
	return true
}

// make spends a permit by running New on the caller's goroutine.
func (s *Set) make() (*Item, error) {
	desk := s.desk
	var value any
	region := trace.StartRegion(context.Background(), "greenroom.instantiate")
	err := fault.Guard(func() (err error) {
		value, err = desk.kind.New(s.definition)
		return err
	})
	region.End()
	if err != nil {
		desk.post(Entry{event: unmade, set: s})
		return nil, hookError(desk.location, "New", err)
	}
	desk.env.Totals.Made.Add(1)
	return s.wrap(value), nil
}

func (s *Set) wrap(value any) *Item {
	item := &Item{value: value, set: s, created: s.desk.env.Clock.Now()}
	item.lastUsed.Store(int64(item.created))
	return item
}

// makeFor spends a permit on an object for holder.
func (s *Set) makeFor(holder *Holder) (*Item, error) {
	item, err := s.make()
	if err != nil {
		return nil, err
	}
	if !s.desk.note(Entry{event: made, holder: holder, kept: []*Item{item}}) {
		item.destroy()
		return nil, asset.At(s.desk.location, fault.ErrClosed)
	}
	return item, nil
}

// adoptFor spends a permit on an object that the game made.
func (s *Set) adoptFor(holder *Holder, value any) (*Item, error) {
	item := s.wrap(value)
	if !s.desk.note(Entry{event: made, holder: holder, kept: []*Item{item}}) {
		return nil, asset.At(s.desk.location, fault.ErrClosed)
	}
	s.desk.env.Totals.Adopted.Add(1)
	return item, nil
}

// takeFor moves one item from the rack to holder, or returns nil.
func (s *Set) takeFor(holder *Holder) *Item {
	items, _ := s.unrack(1)
	item := items.pop()
	if item != nil && !s.desk.note(Entry{event: took, holder: holder, kept: []*Item{item}}) {
		item.destroy()
		return nil
	}
	return item
}

// destroy runs Destroy on the caller's goroutine.
func (i *Item) destroy() {
	desk := i.set.desk
	runHook(desk, "Destroy", desk.kind.Destroy, i.value)
	desk.env.Totals.Destroyed.Add(1)
}
