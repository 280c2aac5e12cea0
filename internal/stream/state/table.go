package state

import (
	"hash/maphash"
	"iter"
	"slices"
	"strconv"

	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// Record is one row of a [Table]. Read its content freely, and change it only through the table.
type Record[L any] struct {
	Content
	// Local is what the table's owner keeps beside the record. It is never saved.
	Local *L

	// at and the three flags repeat what a move needs of the square and the data, to spare it two cache misses.
	at                          store.Square
	upright, follows, transient bool
	roster.Index
	square *square[L]
	// next has a key with the same hash.
	next *Record[L]
	trail
}

type square[L any] struct {
	roster.Index
	sheet   *sheet[L]
	at      store.Square
	records roster.Roster[*Record[L]]
}

// sheet is the records of one map.
type sheet[L any] struct {
	id      string
	squares map[store.Square]*square[L]
	listed  roster.Roster[*square[L]]
	// designed counts the records of the map's objects, wherever they are.
	designed int
}

// Table holds records. It belongs to one goroutine.
type Table[L any] struct {
	// Journal, if set, is told of every change.
	Journal *Journal

	// byKey goes by the keys' hashes. With the keys themselves, it would take too long to grow.
	byKey  map[uint64]*Record[L]
	sheets map[string]*sheet[L]
	// listed has the sheets in a fixed order.
	listed  []*sheet[L]
	groups  map[string][]*Record[L]
	count   int
	order   uint64
	scratch []byte
	// recent spares the look-ups for a run of records in one square.
	recent *square[L]
}

var keySeed = maphash.MakeSeed()

func hashOf(id string) uint64 { return maphash.String(keySeed, keyOf(id)) }

// NewTable returns an empty table with room for some records.
func NewTable[L any](room int) *Table[L] {
	return &Table[L]{byKey: make(map[uint64]*Record[L], room), sheets: map[string]*sheet[L]{}, groups: map[string][]*Record[L]{}}
}

// Len counts the records, with those that are deleted and still held.
func (t *Table[L]) Len() int { return t.count }

// Get returns the record with an id, or nil. It may be Deleted.
func (t *Table[L]) Get(id string) *Record[L] {
	record := t.byKey[hashOf(id)]
	for record != nil && record.ID != id {
		record = record.next
	}
	return record
}

// Touched reports that some object of a map has a record. Most maps have none, and spawn without a look-up.
func (t *Table[L]) Touched(mapID string) bool {
	found := t.sheets[mapID]
	return found != nil && found.designed > 0
}

// Match returns the record of a copy of a level object, or nil.
func (t *Table[L]) Match(subject Subject) *Record[L] {
	t.scratch = appendKey(t.scratch[:0], subject.Map, subject.Object.ID, subject.Index)
	var found *Record[L]
	for record := t.byKey[maphash.Bytes(keySeed, t.scratch)]; record != nil; record = record.next {
		fits := keyOf(record.ID) == string(t.scratch) && !record.Flags.Has(Deleted) && subject.Fits(record.Data)
		if fits && (found == nil || record.fitsBetter(found)) {
			found = record
		}
	}
	return found
}

// fitsBetter chooses between two records that fit one object, whatever the order in which they came.
func (r *Record[L]) fitsBetter(other *Record[L]) bool {
	if loose := r.Flags.Has(Unclassed | Damaged); loose != other.Flags.Has(Unclassed|Damaged) {
		return !loose
	}
	return r.ID < other.ID
}

// IDFor returns the id of a copy of a level object that has no record.
func (t *Table[L]) IDFor(subject Subject) string {
	id := subject.id(subject.repeated())
	// An orphan may have the plain id.
	for attempt := 0; t.taken(id); attempt++ {
		id = subject.id(true) + "." + strconv.Itoa(attempt)
	}
	return id
}

func (t *Table[L]) taken(id string) bool {
	record := t.Get(id)
	return record != nil && !record.Flags.Has(Deleted)
}

// NextOrder returns a number above the Order of every record.
func (t *Table[L]) NextOrder() uint64 {
	t.order++
	return t.order
}

// Create adds a record whose id is free, or revives a deleted one.
func (t *Table[L]) Create(content Content) *Record[L] {
	content.Order = t.NextOrder()
	record := t.Get(content.ID)
	if record == nil {
		record = &Record[L]{Content: content}
		t.Insert(record)
	} else {
		t.Replace(record, content)
	}
	t.Touch(record)
	record.copied = record.changed
	return record
}

// Insert adds a record that is saved already, unless its id is taken.
func (t *Table[L]) Insert(record *Record[L]) (inserted bool) {
	key := hashOf(record.ID)
	first := t.byKey[key]
	for other := first; other != nil; other = other.next {
		if other.ID == record.ID {
			return false
		}
	}
	record.next = first
	t.byKey[key] = record
	t.count++
	t.list(record)
	return true
}

// Replace gives a record what another server has made of it.
func (t *Table[L]) Replace(record *Record[L], content Content) {
	t.unlist(record)
	record.Content, record.copied = content, 0
	t.list(record)
}

// Forget drops a record from memory. A store keeps it.
func (t *Table[L]) Forget(record *Record[L]) {
	if !t.Holds(record) {
		return
	}
	t.unlist(record)
	t.count--
	key := hashOf(record.ID)
	switch before := t.byKey[key]; {
	case before != record:
		for before.next != record {
			before = before.next
		}
		before.next = record.next
	case record.next != nil:
		t.byKey[key] = record.next
	default:
		delete(t.byKey, key)
	}
	record.next = nil
}

// Holds reports that a record has not been forgotten.
func (t *Table[L]) Holds(record *Record[L]) bool { return record.square != nil }

// Edit changes a record's data and position. Its id, kind, home map and group must stay.
func (t *Table[L]) Edit(record *Record[L], position world.Vec, change func(*Data)) {
	if t.Journal != nil && record.copied != t.Journal.tick {
		record.Data = new(*record.Data)
		record.copied = t.Journal.tick
	}
	record.Position = position
	change(record.Data)
	t.file(record)
	t.Touch(record)
}

// Delete ends a record. With a journal it stays, as Deleted, until it is forgotten.
func (t *Table[L]) Delete(record *Record[L]) {
	t.Edit(record, record.Position, func(data *Data) { data.Flags |= Deleted })
	t.leaveGroup(record)
	if t.Journal == nil || record.Flags.Has(Transient) && record.changed == 0 {
		t.Forget(record)
	}
}

// Move changes a record's position alone.
func (t *Table[L]) Move(record *Record[L], position world.Vec) {
	// Reading the position also fetches it early. A write alone would hold up all those that follow it.
	if record.Position == position {
		return
	}
	record.Position = position
	if record.follows && !within(record.at, position, record.upright) {
		t.file(record)
	}
	if t.Journal != nil {
		t.Journal.note(&record.trail, &record.Content, record.transient)
	}
}

// Touch has a record saved again as it is.
func (t *Table[L]) Touch(record *Record[L]) {
	t.Journal.note(&record.trail, &record.Content, record.transient)
}

// Group returns the records with a group's key. The slice is the table's own.
func (t *Table[L]) Group(key string) []*Record[L] { return t.groups[key] }

func (t *Table[L]) list(record *Record[L]) {
	t.order = max(t.order, record.Order)
	t.file(record)
	if record.Kind == Designed {
		t.sheet(record.Home.Map).designed++
	}
	if record.Group != "" {
		t.groups[record.Group] = append(t.groups[record.Group], record)
	}
}

func (t *Table[L]) unlist(record *Record[L]) {
	t.unfile(record)
	if record.Kind == Designed {
		t.sheet(record.Home.Map).designed--
	}
	t.leaveGroup(record)
}

func (t *Table[L]) leaveGroup(record *Record[L]) {
	if record.Group == "" {
		return
	}
	members := slices.DeleteFunc(t.groups[record.Group], func(member *Record[L]) bool { return member == record })
	t.groups[record.Group] = members
	if len(members) == 0 {
		delete(t.groups, record.Group)
	}
}

func (t *Table[L]) sheet(id string) *sheet[L] {
	if t.recent != nil && t.recent.sheet.id == id {
		return t.recent.sheet
	}
	found := t.sheets[id]
	if found == nil {
		found = &sheet[L]{id: id, squares: map[store.Square]*square[L]{}}
		t.sheets[id] = found
		t.listed = append(t.listed, found)
	}
	return found
}

// file puts a record into the square of its site.
func (t *Table[L]) file(record *Record[L]) {
	site := record.Site()
	at := SquareAt(site.Position, site.YUp)
	record.at, record.upright = at, site.YUp
	record.transient = record.Flags.Has(Transient)
	record.follows = record.Placed() && record.Anchor == nil
	if old := record.square; old != nil && old.at == at && old.sheet.id == site.Map {
		return
	}
	t.unfile(record)
	if t.recent == nil || t.recent.at != at || t.recent.sheet.id != site.Map {
		t.recent = t.sheet(site.Map).square(at)
	}
	record.square = t.recent
	record.square.records.Add(record)
}

func (s *sheet[L]) square(at store.Square) *square[L] {
	found := s.squares[at]
	if found == nil {
		found = &square[L]{sheet: s, at: at}
		s.squares[at] = found
		s.listed.Add(found)
	}
	return found
}

func (t *Table[L]) unfile(record *Record[L]) {
	old := record.square
	if old == nil {
		return
	}
	record.square = nil
	old.records.Remove(record)
	if old.records.Len() > 0 {
		return
	}
	delete(old.sheet.squares, old.at)
	old.sheet.listed.Remove(old)
	if t.recent == old {
		t.recent = nil
	}
}

// Squares yields the records of each square. The table must not change meanwhile.
func (t *Table[L]) Squares() iter.Seq2[store.Area, iter.Seq[*Record[L]]] {
	return func(yield func(store.Area, iter.Seq[*Record[L]]) bool) {
		for _, each := range t.listed {
			for one := range each.listed.All() {
				if !yield(store.Area{Map: each.id, Min: one.at, Max: one.at}, one.records.All()) {
					return
				}
			}
		}
	}
}

// Regroup moves a record to another group, or to none.
func (t *Table[L]) Regroup(record *Record[L], group string) {
	t.leaveGroup(record)
	t.Edit(record, record.Position, func(data *Data) { data.Group = group })
	if group != "" {
		t.groups[group] = append(t.groups[group], record)
	}
}

// OrderFrom makes every later Order greater than a number.
func (t *Table[L]) OrderFrom(least uint64) { t.order = max(t.order, least) }
