package state

import (
	"math"

	"github.com/greenroom/greenroom/store"
)

// Cursor goes through the records of an area a little at a time, while the table changes. It visits
// each record that stays in its square at least once, because it goes backwards: a removal fills its
// gap from the end, which has been visited.
type Cursor[L any] struct {
	area store.Area
	// sheets have yet to be finished, from the last.
	sheets []*sheet[L]
	// byList is set where the area has more squares than its map has records in.
	byList bool
	// squares counts those that are left, of the area or of the list, and records those of the square.
	squares int64
	square  *square[L]
	records int
}

// In returns a cursor over an area.
func (t *Table[L]) In(area store.Area) Cursor[L] {
	found := t.sheets[area.Map]
	if found == nil {
		return Cursor[L]{}
	}
	cursor := Cursor[L]{area: area, sheets: []*sheet[L]{found}}
	cursor.begin()
	return cursor
}

// Everywhere returns a cursor over all maps.
func (t *Table[L]) Everywhere() Cursor[L] {
	const reach = math.MaxInt32 / 2
	all := store.Area{Min: store.Square{X: -reach - 1, Y: -reach - 1}, Max: store.Square{X: reach + 1, Y: reach + 1}}
	cursor := Cursor[L]{area: all, sheets: t.listed}
	cursor.begin()
	return cursor
}

func (c *Cursor[L]) begin() {
	if len(c.sheets) == 0 {
		return
	}
	listed := int64(c.sheets[len(c.sheets)-1].listed.Len())
	c.squares = c.width() * (int64(c.area.Max.Y) - int64(c.area.Min.Y) + 1)
	c.byList = c.squares > listed
	if c.byList {
		c.squares = listed
	}
}

func (c *Cursor[L]) width() int64 { return int64(c.area.Max.X) - int64(c.area.Min.X) + 1 }

// Done reports that nothing is left.
func (c *Cursor[L]) Done() bool { return len(c.sheets) == 0 }

// Advance looks at up to count records and squares. visit may change the table.
func (c *Cursor[L]) Advance(count int, visit func(*Record[L])) {
	for ; count > 0 && !c.Done(); count-- {
		if c.square != nil {
			c.records = min(c.records, c.square.records.Len())
		}
		switch {
		case c.records > 0:
			c.records--
			visit(c.square.records.At(c.records))
		case c.squares > 0:
			c.nextSquare()
		default:
			c.sheets = c.sheets[:len(c.sheets)-1]
			c.begin()
		}
	}
}

func (c *Cursor[L]) nextSquare() {
	current := c.sheets[len(c.sheets)-1]
	c.squares--
	c.square = nil
	switch listed := &current.listed; {
	case !c.byList:
		at := store.Square{X: c.area.Min.X + int32(c.squares%c.width()), Y: c.area.Min.Y + int32(c.squares/c.width())}
		c.square = current.squares[at]
	case c.squares < int64(listed.Len()) && c.covers(listed.At(int(c.squares)).at):
		c.square = listed.At(int(c.squares))
	}
	if c.square != nil {
		c.records = c.square.records.Len()
	}
}

func (c *Cursor[L]) covers(at store.Square) bool {
	return c.area.Min.X <= at.X && at.X <= c.area.Max.X && c.area.Min.Y <= at.Y && at.Y <= c.area.Max.Y
}
