package members

import (
	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/stream/cells"
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/directory"
	"github.com/greenroom/greenroom/internal/stream/records"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// phase is how far a chunk is tied to the records.
type phase uint8

const (
	detached phase = iota
	// An attached chunk keeps its records in memory, and a loaded one has them all.
	attached
	loaded
	detaching
)

// Host is the records of one chunk. Its owner attaches it once it has a plan, and loads it once its records are in
// the table.
type Host struct {
	// Unrecorded counts the entities that the game has made in the chunk, and that have no record.
	Unrecorded int
	// Cells are those that the game has set in a loaded chunk.
	Cells cells.Chunk

	set     *Set
	content *chunks.Chunk
	life    Life
	// changed is called when the chunk may have other work, or have come to another state, in no call of its owner's.
	changed func()

	phase phase
	table *table
	hold  *records.Hold
	// keeper is the record that the chunk has saved its state in. No other can outrank it while it belongs here.
	keeper  *Member
	listing directory.Listing[*Host]
	// gathering is set while a job reconciles the chunk's records, and regather if that must begin again.
	gathering, regather bool
	// rebasedTo is the last version of the level that the chunk has been told of.
	rebasedTo int32
	// awaited counts the records that the chunk can't become ready without.
	awaited int
	// sleepers are to be spawned once the chunk is open.
	sleepers heap.Heap[*Member]
	activation
	// numbered is the chunk's number in the version numberedIn.
	numbered   int
	numberedIn int32
}

// Init ties the chunk to a set, to its data and to its live entities.
func (h *Host) Init(s *Set, content *chunks.Chunk, life Life, changed func()) {
	h.set, h.content, h.life, h.changed = s, content, life, changed
}

// Life returns what Init was given.
func (h *Host) Life() Life { return h.life }

// Table returns the one that has the records of an attached chunk. It is not the set's after a restart.
func (h *Host) Table() *state.Table[Member] { return h.table }

// Gathering reports that a job is reconciling the chunk's records.
func (h *Host) Gathering() bool { return h.gathering }

// Awaits reports that some of the chunk's records can't be spawned yet.
func (h *Host) Awaits() bool { return h.awaited > 0 }

// Number returns the chunk's in the present level.
func (h *Host) Number() int {
	if s := h.set; h.numberedIn != s.version {
		h.numbered, _ = s.view.Atlas.Index.Names.Chunk(h.content.Info.Name)
		h.numberedIn = s.version
	}
	return h.numbered
}

// enumerate lets an attached chunk be found by its number.
func (h *Host) enumerate() {
	s, name := h.set, h.content.Info.Name
	if number, known := s.view.Atlas.Index.Names.Chunk(name); known && s.attached[name] == h {
		s.numbered.Set(number, h)
	}
}

// Detached reports that the chunk has nothing to do with any record.
func (h *Host) Detached() bool { return h.phase == detached }

// Attached reports that the chunk has been attached, and not yet loaded or detached.
func (h *Host) Attached() bool { return h.phase == attached }

// Loaded reports that the chunk has all of its records. It is false for a nil chunk.
func (h *Host) Loaded() bool { return h != nil && h.phase == loaded }

// Settled reports that the chunk has all of its records, and knows what to spawn for each.
func (h *Host) Settled() bool { return h.phase == loaded && !h.gathering && h.awaited == 0 }

// Attach lists a resolved chunk's objects, which from now on keep their records in memory.
func (h *Host) Attach() {
	s := h.set
	h.phase, h.table, h.rebasedTo = attached, s.table, s.version
	s.attached[h.content.Info.Name] = h
	h.listing = directory.Listing[*Host]{Chunk: h, MapID: h.content.Map.ID, Layout: h.content.Layout}
	h.enumerate()
	if !h.trivial() || !s.Directory.List(&h.listing) {
		s.addJob(func() bool { return s.Directory.List(&h.listing) })
	}
}

// trivial reports that a job for the chunk is too small to be worth a step, and would overtake no other.
func (h *Host) trivial() bool {
	const fewObjects = 64
	return h.table.Len()+h.set.jobs.Len() == 0 && h.content.Layout.Len() <= fewObjects
}

// Load says that a hold has brought all of an attached chunk's records.
func (h *Host) Load(hold *records.Hold) {
	h.phase, h.hold = loaded, hold
	if h.table == h.set.table {
		h.set.loadedMaps.Join(&h.Cells)
		h.readCells()
	}
	h.Gather()
}

// Rebase has a chunk that a new version has not changed look at its records again.
func (h *Host) Rebase() {
	h.rebasedTo = h.set.version
	h.enumerate()
	if h.Loaded() {
		h.Gather()
	}
}

// Detach begins to let go of an inactive chunk's records. It does nothing if that has begun.
func (h *Host) Detach() {
	if h.phase == detached || h.phase == detaching {
		return
	}
	s, name := h.set, h.content.Info.Name
	if h.table == s.table {
		delete(s.attached, name)
		s.numbered.Delete(h.Number(), h)
	}
	if h.table == s.table && h.phase == loaded {
		s.loadedMaps.Leave(&h.Cells)
	}
	if h.trivial() && s.Directory.Unlist(&h.listing) {
		h.phase, h.table, h.hold = detached, nil, nil
		return
	}
	h.phase = detaching
	visit := h.visitRecords()
	s.addJob(func() (done bool) {
		if !visit() || !s.Directory.Unlist(&h.listing) {
			return false
		}
		h.phase, h.table, h.hold = detached, nil, nil
		h.changed()
		return true
	})
}

// Unload forgets what a detached chunk has kept for its next activation.
func (h *Host) Unload() {
	h.listing.Layout = nil
	h.activation, h.Cells, h.keeper = activation{}, cells.Chunk{}, nil
}

// homeOf returns the attached chunk that has a record's object, with its recipe. sharesKey is set if an attached
// chunk has an entity with the record's key, even if the record does not fit it.
func (s *Set) homeOf(data *state.Data) (home *Host, made *chunks.Recipe, sharesKey bool) {
	s.Directory.EachInMap(data.Home.Map, data.Object, func(chunk *Host) {
		if chunk.table != s.table || chunk.phase == detaching {
			return
		}
		found, shares := chunk.content.RecipeFor(data)
		sharesKey = sharesKey || shares
		if found != nil {
			home, made = chunk, found
		}
	})
	return home, made, sharesKey
}

// RecipeOf returns that of a record's object, or nil unless an attached chunk has the object.
func (s *Set) RecipeOf(data *state.Data) *chunks.Recipe {
	_, made, _ := s.homeOf(data)
	return made
}
