package stream

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// Orphan has the fields of greenroom.Orphan.
type Orphan struct {
	Object world.ObjectID
	Index  int
	Chunk  string
	ID     string
}

// orphans reports state whose owner the level no longer has. That state is kept, in case the owner comes back.
type orphans struct {
	stream  *Stream
	pending []*resident
	// told has, with a store, those that the game has heard of, and the last edition of the level that lacked
	// each. Their records come and go as the store is quick or slow, which must not decide how often they are reported.
	told map[string]int
}

func (o *orphans) reported(kept *resident) bool {
	if o.stream.saving != nil {
		return o.told[kept.ID] != 0
	}
	return kept.reported
}

func (o *orphans) noteTold(kept *resident) {
	kept.reported = true
	if o.stream.saving != nil {
		o.told[kept.ID] = o.stream.level.edition
	}
}

// reset has a record that is no orphan reported if it becomes one again.
func (o *orphans) reset(kept *resident) {
	kept.reported = false
	delete(o.told, kept.ID)
}

// add notes an orphan, which a chunk may have found. A transient entity is none, since its record ends with its chunk.
func (o *orphans) add(kept *resident, finder *Chunk) {
	if kept.Flags.Has(state.Transient) {
		return
	}
	s := o.stream
	o.mark(kept, state.Orphan)
	if o.reported(kept) {
		o.noteTold(kept)
		return
	}
	// A stale chunk never activates again, and so leaves the orphan to the one that replaces it.
	if finder != nil && (!finder.open() || finder.loading.stale) && !s.timing.showsLoading() {
		finder.housing.orphans = append(finder.housing.orphans, kept)
	} else {
		o.pending = append(o.pending, kept)
	}
}

// found hears that a record is no orphan.
func (o *orphans) found(kept *resident) {
	o.mark(kept, 0)
	o.reset(kept)
}

// mark lets a store's tools list the orphans, and spares later sessions the search.
func (o *orphans) mark(kept *resident, flag state.Flags) {
	if saving := o.stream.saving; saving != nil && saving.owns(kept) && kept.Flags&state.Orphan != flag {
		kept.edit(kept.Position, func(data *state.Data) { data.Flags ^= state.Orphan })
	}
}

// release reports those that waited for a chunk's activation.
func (o *orphans) release(chunk *Chunk) {
	if len(chunk.housing.orphans) > 0 {
		o.report(chunk.housing.orphans)
		chunk.housing.orphans = nil
	}
}

func (o *orphans) flushIfTimely() {
	if o.stream.timing.showsLoading() {
		o.flush()
	}
}

func (o *orphans) flush() {
	found := o.pending
	o.pending = nil
	o.report(found)
}

func (o *orphans) report(found []*resident) {
	s := o.stream
	slices.SortFunc(found, func(a, b *resident) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Chunk, b.Chunk), cmp.Compare(a.ID, b.ID))
	})
	for _, kept := range found {
		if o.reported(kept) || kept.round != s.records.round {
			continue
		}
		o.noteTold(kept)
		orphan := orphanOf(kept.Data)
		s.records.round.orphans = append(s.records.round.orphans[:min(len(s.records.round.orphans), maxListedOrphans-1)], orphan)
		s.records.round.orphanCount++
		s.room.Log().Warn("state has lost its owner", "room", s.room.Name(), "level", s.location, "id", kept.ID, "chunk", orphan.Chunk)
		if s.config.OnOrphan != nil {
			s.notices.add(func() { s.config.OnOrphan(orphan) })
		}
	}
}

// maxListedOrphans bounds those that a round keeps for the inspector.
const maxListedOrphans = 200

func orphanOf(data *state.Data) Orphan {
	orphan := Orphan{Object: data.Object, Index: int(data.Index), Chunk: data.Chunk}
	if data.Kind == state.Spawned {
		orphan.ID = data.ID
	}
	return orphan
}

// checkHome shows a record to the chunk that should have its object, in case that has gathered its records
// already. One can come later from an entity of an earlier content version, or from being parked or away.
func (r *records) checkHome(kept *resident) {
	s := r.stream
	if kept.Kind != state.Designed || kept.Placed() || kept.round != r.round || !r.round.table.Holds(kept.record) || s.closing {
		return
	}
	if chunk := s.chunks.named(s.level.chunkAt(kept.Site())); chunk.gathered() && !chunk.loading.stale {
		chunk.gather(kept.record)
	}
}

// scanStep looks through some of the records that no chunk might ever gather. It reads no chunk, unless
// one that had a record's object is gone.
func (r *records) scanStep() bool {
	if !r.scanning() {
		return false
	}
	r.round.scan.Advance(2*recordsPerStep, r.scanOne)
	r.orphans.flushIfTimely()
	return true
}

func (r *records) scanning() bool { return !r.round.scan.Done() }

func (r *records) scanOne(found *record) {
	level := &r.stream.level
	switch found.Kind {
	case state.Chunk:
		if !level.atlas.Knows(found.Data) {
			r.orphans.add(r.round.residentOf(found), nil)
		}
	case state.Spawned:
		if !found.Placed() {
			return
		}
		if _, held := level.atlas.Holder(found.Site()); !held {
			r.orphans.add(r.round.residentOf(found), nil)
		}
	case state.Designed:
		if _, exists := level.atlas.Index.Names.Chunk(found.Chunk); exists || found.Local != nil && found.Local.edition == level.edition {
			return
		}
		if _, held := level.atlas.Holder(found.Home); !held {
			r.searches.begin(r.round.residentOf(found), nil)
		}
	}
}
