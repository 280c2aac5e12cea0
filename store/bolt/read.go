package bolt

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/greenroom/greenroom/internal/base/storekit"
	"github.com/greenroom/greenroom/store"
)

// decode copies a record out of the file's mapping.
func decode(key, value []byte) store.Record {
	if len(key) > bbolt.MaxKeySize {
		panic("a record's key is too long")
	}
	mapName, square, id := splitKey(key)
	arrived, origin, data := splitValue(value)
	return store.Record{ID: string(id), Map: string(mapName), Square: square, Origin: string(origin), Data: bytes.Clone(data), Arrived: arrived}
}

// suffixes yields the rest of each key that begins with prefix.
func suffixes(cursor *bbolt.Cursor, prefix []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		key, _ := cursor.Seek(prefix)
		for bytes.HasPrefix(key, prefix) && yield(key[len(prefix):]) {
			key, _ = cursor.Next()
		}
	}
}

// find returns the key and the value of the record with an id, or nil.
func (w world) find(id []byte) (key, value []byte) {
	place := w.ids.Get(id)
	if place == nil {
		return nil, nil
	}
	if len(place) <= bbolt.MaxKeySize {
		key = slices.Concat(place, id)
		value = w.places.Get(key)
	}
	if value == nil {
		panic(fmt.Sprintf("the record %.80q is not where its index says", id))
	}
	return key, value
}

// inArea yields the keys and values of an area. It seeks past each column's records outside the
// area, and past empty columns, so the cost follows neither the area's size nor the world's.
func (w world) inArea(area store.Area) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := w.places.Cursor()
		seek := func(x int32) ([]byte, []byte) {
			from := appendPlace(nil, area.Map, store.Square{X: x, Y: area.Min.Y})
			key, value := cursor.Seek(from)
			if key != nil && bytes.Compare(key, from) < 0 {
				panic("the records are out of order")
			}
			return key, value
		}
		for key, value := seek(area.Min.X); key != nil; {
			mapName, square, _ := splitKey(key)
			switch {
			case string(mapName) != area.Map || square.X > area.Max.X:
				return
			case square.Y < area.Min.Y:
				key, value = seek(square.X)
			case square.Y <= area.Max.Y:
				if !yield(key, value) {
					return
				}
				key, value = cursor.Next()
			case square.X == math.MaxInt32:
				return
			default:
				key, value = seek(square.X + 1)
			}
		}
	}
}

func (w world) read(query store.Query) []store.Record {
	var records []store.Record
	seen := map[string]bool{}
	add := func(key, value []byte) {
		if key == nil {
			return
		}
		if record := decode(key, value); !seen[record.ID] {
			seen[record.ID] = true
			records = append(records, record)
		}
	}
	for _, area := range query.Areas {
		for key, value := range w.inArea(area) {
			add(key, value)
		}
	}
	origins := w.origins.Cursor()
	for _, origin := range query.Origins {
		for id := range suffixes(origins, pair(origin, "")) {
			add(w.find(id))
		}
	}
	for _, id := range query.IDs {
		if storekit.Storable(id) {
			add(w.find([]byte(id)))
		}
	}
	return records
}

func (w world) arrived(maps []string, limit int) []store.Record {
	var records []store.Record
	cursor := w.arrivals.Cursor()
	for _, name := range maps {
		for id := range suffixes(cursor, pair(name, "")) {
			if len(records) >= limit {
				return records
			}
			records = append(records, decode(w.find(id)))
		}
	}
	return records
}

const scanBatch = 64

// scanner reads all of a world, a batch at a time.
type scanner struct {
	tx     *bbolt.Tx
	world  string
	cursor *bbolt.Cursor
	// key and value are the first record of the next batch.
	key, value []byte
}

// next returns no records at the end.
func (s *scanner) next() []store.Record {
	if s.cursor == nil {
		w, found := openWorld(s.tx, s.world)
		if !found {
			return nil
		}
		s.cursor = w.places.Cursor()
		s.key, s.value = s.cursor.First()
	}
	batch := make([]store.Record, 0, scanBatch)
	for s.key != nil && len(batch) < scanBatch {
		batch = append(batch, decode(s.key, s.value))
		s.key, s.value = s.cursor.Next()
	}
	return batch
}
