// Package state is what players have done to a level: one record for each entity that differs from
// it, kept by place and found by id. It is a plain state machine that knows no room and no pool.
package state

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// Kind is what a record is about. Exports and stores hold these numbers.
type Kind uint8

// The kinds.
const (
	// Designed is an entity of a level object, and Spawned one that the game made.
	Designed Kind = iota
	Spawned
	// Chunk is the game's state for a chunk, and Event one that was fired.
	Chunk
	Event
)

// Flags are a record's yes-or-no facts.
type Flags uint16

// Exports and stores hold these bits, up to OwnPrefab.
const (
	Removed Flags = 1 << iota
	Parked
	// Moved is set once the record's place is not its home's. A Spawned record always has it.
	Moved
	// Stays keeps a moved entity with the chunk that has its object, wherever it stands.
	Stays
	// Repeated says that the object's editor id is not unique, so that Mark must fit too.
	Repeated
	// Unclassed records come from a version 1 export, and know their object by its ordinal alone.
	Unclassed
	// unused is set in some stored records, and means nothing.
	unused
	// OwnPrefab says that the game chose a spawned entity's prefab, which otherwise follows from its class.
	OwnPrefab
	// Transient records are never exported or stored.
	Transient
	// Deleted records wait until the store has heard of it.
	Deleted
	// Damaged records stand in for stored ones that can't be read, so that nothing overwrites those.
	Damaged

	lastingFlags = Transient - 1
)

// Has reports whether any of some flags is set.
func (f Flags) Has(some Flags) bool { return f&some != 0 }

// Storey is one floor of one map.
type Storey struct {
	// Map is the map's identity, and Floor counts from the map's own, so that moving the map moves both.
	Map   string
	Floor int32
	YUp   bool
}

// Site is a point in a map's coordinates.
type Site struct {
	Storey
	Position world.Vec
}

// The sides of a square suit pixels in a 2D map and metres in a 3D one. They are part of the stores' format.
const flatSquare, uprightSquare = 256, 32

// SquareAt returns the square of a map's fixed grid that a position is in.
func SquareAt(position world.Vec, yUp bool) store.Square {
	if yUp {
		return store.Square{X: along(position.X / uprightSquare), Y: along(position.Z / uprightSquare)}
	}
	return store.Square{X: along(position.X / flatSquare), Y: along(position.Y / flatSquare)}
}

// within is quicker than SquareAt. It may be false for the outermost squares, which hold all that is beyond.
func within(square store.Square, position world.Vec, yUp bool) bool {
	x, y := position.X/flatSquare, position.Y/flatSquare
	if yUp {
		x, y = position.X/uprightSquare, position.Z/uprightSquare
	}
	left, top := float64(square.X), float64(square.Y)
	return x >= left && x < left+1 && y >= top && y < top+1
}

func along(squares float64) int32 {
	const limit = 1 << 30
	switch {
	case squares > limit:
		return limit
	case squares < -limit:
		return -limit
	}
	return int32(math.Floor(squares))
}

// Slot is one value of the game's, as msgpack. The default slot has no name.
type Slot struct {
	Name, Value string
}

const (
	// SolidSlot has a msgpack false while an object's solids are switched off.
	SolidSlot = "*solid"
	// FromSlot has a visitor's way back out of an instance.
	FromSlot = "*from"
)

// CheckSlotName refuses a name that a game must not write to.
func CheckSlotName(name string) error {
	if name == PlayerSlot || name == SolidSlot || name == FromSlot {
		return fmt.Errorf("the slot %q is Greenroom's own, so choose another name", name)
	}
	return nil
}

// Data is all of a record but its position. Once the saver has been given one, it is never changed.
type Data struct {
	ID string
	// Object and Index name a Designed entity's origin.
	Object world.ObjectID
	Index  int32
	// Mark is a digest of the object's name and position.
	Mark uint32
	// Class is the kind of cause in an Event, whose name is in Chunk.
	Class, Prefab, Group string
	// Chunk is the name that the home chunk last had. It is only a hint.
	Chunk string
	// Level is the location of the level that the record's map was last part of, if a store has kept that.
	Level string
	// Home is where the entity began, and where it returns.
	Home Site
	// Storey is where it is.
	Storey Storey
	// Anchor, if set, decides the entity's chunk in place of its position: outside every chunk, or in a group.
	Anchor *Site
	// Slots are sorted by name. The slice is replaced and never changed.
	Slots []Slot
	// Returns ends a removal, and Expires a life. They are readings of the stream's clock, or zero.
	Returns, Expires time.Duration
	// Order rises with each record that is made or handed over, and so is the order in which they wake.
	Order uint64
	Flags Flags
	Kind  Kind
}

// Content is a whole record. Its position stands apart so that a move copies nothing else.
type Content struct {
	*Data
	Position world.Vec
}

// Placed reports that the record belongs to the chunk at its site, and not to the one with its object.
func (d *Data) Placed() bool {
	if d.Kind == Designed {
		return d.Flags&(Moved|Stays|Removed|Parked|Deleted|Damaged) == Moved
	}
	return d.Kind == Spawned && !d.Flags.Has(Parked|Deleted|Damaged)
}

// Site returns where the record is kept.
func (c Content) Site() Site {
	switch {
	case c.Flags.Has(Parked):
		return Site{Storey: Storey{Map: store.Parked}}
	case !c.Placed():
		return c.Home
	case c.Anchor != nil:
		return *c.Anchor
	}
	return c.OwnSite()
}

// OwnSite returns where the entity itself stands, or last stood.
func (c Content) OwnSite() Site { return Site{c.Storey, c.Position} }

// Expired reports that the entity's lifetime is over.
func (d *Data) Expired(now time.Duration) bool { return d.Expires != 0 && d.Expires <= now }

// Ended reports that the entity has expired, or is one of the game's that was removed for good.
func (d *Data) Ended(now time.Duration) bool {
	return d.Expired(now) || d.Kind == Spawned && d.Flags.Has(Removed) && d.Returns == 0
}

// Pristine reports that the record says nothing that the level doesn't.
func (d *Data) Pristine() bool {
	return (d.Kind == Designed || d.Kind == Chunk) && len(d.Slots) == 0 && !d.Flags.Has(Removed|Parked|Moved|Stays)
}

// Slot returns the value in a slot, or "".
func (d *Data) Slot(name string) string {
	if at, found := findSlot(d.Slots, name); found {
		return d.Slots[at].Value
	}
	return ""
}

func findSlot(slots []Slot, name string) (at int, found bool) {
	return slices.BinarySearchFunc(slots, name, func(slot Slot, name string) int { return strings.Compare(slot.Name, name) })
}

// MaxStateBytes bounds the names and values of one record's slots, in a stream with a store. It
// leaves room for the rest within [store.MaxRecordBytes].
const MaxStateBytes = 512 << 10

// WithSlot returns a copy of slots in which one has another value. An empty value drops the slot.
func WithSlot(slots []Slot, name, value string) []Slot {
	at, found := findSlot(slots, name)
	after := slots[at:]
	if found {
		after = after[1:]
	}
	if value == "" {
		return slices.Concat(slots[:at], after)
	}
	return slices.Concat(slots[:at], []Slot{{name, value}}, after)
}

// CheckSize refuses slots that a store would.
func CheckSize(slots []Slot) error {
	const framing = 10
	size := 0
	for _, slot := range slots {
		size += len(slot.Name) + len(slot.Value) + framing
	}
	if size > MaxStateBytes {
		return fmt.Errorf("%w: the state takes %d bytes, and a stored record may have %d", asset.ErrTooLarge, size, MaxStateBytes)
	}
	return nil
}
