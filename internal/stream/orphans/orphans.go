// Package orphans tells the game of each record that has lost what it belongs to, once.
package orphans

import (
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// maxListed bounds those that are kept for the inspector.
const maxListed = 200

// Orphan has the fields of greenroom.Orphan.
type Orphan struct {
	Object world.ObjectID
	Index  int
	Chunk  string
	ID     string
}

// Reports are the orphans that the game has heard of. They are known by id, because a store's records come and go,
// which must not decide how often they are reported.
type Reports struct {
	Notices *notices.Queue
	// Tell may be nil.
	Tell func(Orphan)

	told   map[string]bool
	listed []Orphan
	count  int
}

// Add reports a record, unless that has been done since it was last in order.
func (r *Reports) Add(record *state.Data, lacks string) {
	if r.told[record.ID] {
		return
	}
	if r.told == nil {
		r.told = map[string]bool{}
	}
	r.told[record.ID] = true
	orphan := Orphan{Object: record.Object, Index: int(record.Index), Chunk: record.Chunk}
	if record.Kind == state.Spawned {
		orphan.ID = record.ID
	}
	r.listed = append(r.listed[:min(len(r.listed), maxListed-1)], orphan)
	r.count++
	r.Notices.Log.Warn("state has lost its owner", "room", r.Notices.Room, "level", r.Notices.Level, "id", record.ID, "lacks", lacks)
	if tell := r.Tell; tell != nil {
		r.Notices.Add(func() { tell(orphan) })
	}
}

// Clear says that a record is in order.
func (r *Reports) Clear(id string) {
	if len(r.told) > 0 {
		delete(r.told, id)
	}
}

// Has reports that a record has been reported, and has not been in order since.
func (r *Reports) Has(id string) bool { return r.told[id] }

// List returns its own list of the first orphans and the latest, and counts them all.
func (r *Reports) List() (listed []Orphan, count int) { return r.listed, r.count }
