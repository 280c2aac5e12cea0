package stream

import (
	"cmp"

	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

type record = state.Record[resident]

// resident is a record together with what the stream has made of it.
type resident struct {
	*record
	round *round
	live  *Entity

	// host is the chunk that the record stands in, while that has gathered its records.
	host  *Chunk
	index roster.Index
	// guest is set if the host spawns it from recipe, and so reserves one object of the prefab reserved.
	guest    bool
	reserved prefabKey
	// recipe is what a chunk other than its home needs to spawn it. edition is that of the level in
	// which the object was last looked for, so that a nil recipe then means that it is gone.
	recipe  *recipe
	edition int
	search  *search
	// awaitedBy is the chunk that can't activate until the search has ended.
	awaitedBy *Chunk
	// finder is the chunk that began the search for a record which has no host.
	finder *Chunk

	// unsettled is set if the record has gone elsewhere while its entity has yet to despawn.
	unsettled bool
	// reported is set once the game has heard that it is an orphan.
	reported bool

	queue  *heap.Heap[*queued]
	queued queued
	timer  timer
	custody
}

// queued is a resident in one of a chunk's queues.
type queued struct {
	*resident
	at heap.Position
}

func (q *queued) Before(other *queued) bool {
	if q.turn()+other.turn() > 0 {
		return cmp.Or(cmp.Compare(q.turn(), other.turn()), cmp.Compare(q.Order, other.Order), cmp.Compare(q.ID, other.ID)) < 0
	}
	return cmp.Or(
		cmp.Compare(q.Chunk, other.Chunk), cmp.Compare(q.Object.File, other.Object.File), cmp.Compare(q.Object.Editor, other.Object.Editor),
		cmp.Compare(q.Object.Ordinal, other.Object.Ordinal), cmp.Compare(q.Data.Index, other.Data.Index), cmp.Compare(q.ID, other.ID),
	) < 0
}

// turn is zero for a restored level object. Those wake first, by their objects, as they do from an
// export of any version.
func (q *queued) turn() int {
	if q.Kind == state.Designed && q.Order <= q.round.restored {
		return 0
	}
	return 1
}

func (q *queued) Position() *heap.Position { return &q.at }

// RosterIndex is for the host's roster.
func (r *resident) RosterIndex() *roster.Index { return &r.index }

// wait puts the resident into a queue, or into none.
func (r *resident) wait(in *heap.Heap[*queued]) {
	if r.queue != nil {
		r.queue.Remove(&r.queued)
	}
	r.queue = in
	if in != nil {
		in.Add(&r.queued)
	}
}

func (r *resident) name() string {
	if r.Kind == state.Designed {
		return r.Object.String()
	}
	return r.ID
}

// edit changes the record. The caller sees to it that the resident's chunk still fits.
func (r *resident) edit(position world.Vec, change func(*state.Data)) {
	// Its order may change, and the queue is sorted by that.
	queue := r.queue
	r.wait(nil)
	r.round.table.Edit(r.record, position, change)
	r.wait(queue)
	r.round.stream.saving.refile(r)
}

// records is a stream's side of its state: it ties each record to the chunk and the entity that it is about.
type records struct {
	stream *Stream
	// previous is the round before a reset, until its last chunk has been deactivated.
	round, previous *round
	counter         state.Counter

	timers   timers
	searches searches
	orphans  orphans
	// revising counts the chunks whose records have yet to be fitted to a new content version.
	revising int
	// outdated are the live entities that the new version has no place for.
	outdated []*Entity
}

func (r *records) init(s *Stream) {
	r.stream = s
	r.round = newRound(s, state.NewTable[resident](0))
	r.timers.stream = s
	r.searches.init(s)
	r.orphans = orphans{stream: s, told: map[string]int{}}
}

func (r *round) residentOf(of *record) *resident {
	if of.Local == nil {
		kept := &resident{record: of, round: r}
		kept.queued.resident, kept.timer.resident = kept, kept
		of.Local = kept
	}
	return of.Local
}

func (r *round) create(content state.Content) *resident {
	kept := r.residentOf(r.table.Create(content))
	kept.recipe, kept.edition = nil, 0
	r.stream.records.orphans.reset(kept)
	r.stream.saving.created(kept)
	return kept
}

// describe makes the record of a copy of a level object.
func (r *round) describe(made *recipe, index int32) *resident {
	subject, site := made.subject(index), made.site()
	data := &state.Data{ID: r.table.IDFor(subject), Storey: site.Storey, Prefab: made.key.location}
	subject.Describe(data, site, made.chunk)
	if made.is(transient) {
		data.Flags |= state.Transient
	} else {
		data.Group = state.GroupOf(subject.Map, made.object)
	}
	return r.create(state.Content{Data: data, Position: site.Position})
}

// refresh brings a record up to date with edits to its object.
func (r *resident) refresh(made *recipe) {
	subject, site, from := made.subject(r.Data.Index), made.site(), made.template
	r.round.stream.records.orphans.reset(r)
	if !subject.Described(r.Data, site, from.chunk) || r.Prefab != from.key.location {
		position := r.Position
		if !r.Flags.Has(state.Moved) {
			position = site.Position
		}
		r.edit(position, func(data *state.Data) {
			subject.Describe(data, site, from.chunk)
			data.Prefab = from.key.location
			if !data.Flags.Has(state.Moved) {
				data.Storey = site.Storey
			}
		})
	}
	if group := state.GroupOf(subject.Map, made.object); group != r.Group && !r.Flags.Has(state.Transient) {
		r.round.table.Regroup(r.record, group)
	}
}

// sendHome undoes a removal and every move.
func (r *resident) sendHome() {
	r.edit(r.Home.Position, func(data *state.Data) {
		data.Flags &^= state.Removed | state.Stays
		data.Storey, data.Returns = data.Home.Storey, 0
		if !data.Flags.Has(state.Transient) {
			data.Anchor = nil
		}
		if data.Kind == state.Designed {
			data.Flags &^= state.Moved
		}
	})
}

// discard ends a record.
func (r *records) discard(kept *resident) {
	if kept.live != nil {
		own := kept.live.details()
		own.kept, own.steady, kept.live = nil, nil, nil
	}
	kept.round.table.Delete(kept.record)
	r.searches.drop(kept)
	r.house(kept, nil)
}

// tidy ends a record that says nothing, and returns any other.
func (r *records) tidy(kept *resident) *resident {
	if !kept.Pristine() {
		return kept
	}
	r.discard(kept)
	return nil
}

// atHome says whether a chunk should spawn a copy of its own object, and returns its record, if it has one.
func (r *records) atHome(home *Chunk, made *recipe, index int32) (kept *resident, here bool) {
	s, round := r.stream, home.activation.round
	found := round.table.Match(made.subject(index))
	if found == nil {
		return nil, true
	}
	kept = round.residentOf(found)
	switch {
	case kept.live != nil || kept.Flags.Has(state.Damaged):
		return nil, false
	case s.saving.forgetIfGone(kept, home.housing.read):
		return r.atHome(home, made, index)
	case !s.saving.owns(kept):
		r.fetchIfStranded(kept)
		return nil, false
	}
	certain := r.certainOf(kept, home)
	if certain {
		kept.refresh(made)
	}
	switch {
	case kept.Flags.Has(state.Parked):
		return nil, false
	case kept.Flags.Has(state.Removed):
		if kept.Returns == 0 || kept.Returns > r.timers.now() {
			r.awaitReturn(kept, home)
			return nil, false
		}
		kept.sendHome()
		r.house(kept, nil)
		return r.tidy(kept), true
	case kept.Placed() && !r.standsIn(home, kept, made):
		return nil, false
	case !certain:
		kept.refresh(made)
	}
	return kept, true
}

// certainOf reports that a chunk may act at once on its own object's record, if the stream has the right to.
// When it has the claim on another map depends on timing, which a lockstep room must not show.
func (r *records) certainOf(kept *resident, home *Chunk) bool {
	s := r.stream
	return s.saving == nil || s.timing.showsLoading() || kept.Site().Map == home.place.ID
}

// standsIn reports whether a moved entity belongs to its home. One whose place the level has lost does again.
func (r *records) standsIn(home *Chunk, kept *resident, made *recipe) bool {
	if kept.host == home && !kept.guest {
		return true
	}
	if r.hostOf(kept) == home {
		// The chunk of an older version that had it has yet to let go.
		r.house(kept, home)
		return true
	}
	level := &r.stream.level
	if _, found := level.atlas.Holder(kept.Site()); !found {
		kept.strand()
		r.house(kept, nil)
		return true
	}
	if kept.recipe == nil && kept.search == nil {
		// The object has come back since the search for it.
		kept.recipe, kept.edition = made.apart(kept.Data.Index), level.edition
		r.rehouse(kept)
	}
	return false
}

// strand gives a level object's entity to its home, where it keeps its position if its map still exists.
func (r *resident) strand() {
	if _, known := r.round.stream.level.atlas.Number(r.Storey.Map); !known {
		r.sendHome()
		return
	}
	r.edit(r.Position, func(data *state.Data) {
		data.Flags |= state.Stays
		data.Anchor = nil
	})
}

// fetchIfStranded does the same for a record in a map that the stream has not claimed. One in a map
// that the level lacks is left alone, since a server with another version may have it.
func (r *records) fetchIfStranded(kept *resident) {
	stranded := func(kept *resident) bool {
		atlas := r.stream.level.atlas
		_, known := atlas.Number(kept.Site().Map)
		_, held := atlas.Holder(kept.Site())
		return kept.Placed() && known && !held
	}
	if !stranded(kept) {
		return
	}
	r.stream.saving.requests.alter(kept.ID, kept.Site().Map, func(error) {}, func(kept *resident) {
		if kept != nil && kept.live == nil && stranded(kept) {
			kept.strand()
			r.cameHome(kept)
		}
	})
}

// awaitReturn has an active home bring a removed entity back when its time is over.
func (r *records) awaitReturn(kept *resident, home *Chunk) {
	if kept.Returns != 0 {
		kept.wait(&home.housing.resting)
		r.timers.set(kept, kept.Returns)
	}
}

// cameHome has a level object's entity spawned by its home, if that is active.
func (r *records) cameHome(kept *resident) {
	r.house(kept, nil)
	switch home, made := r.stream.entities.homeOf(kept.Data); {
	case home == nil:
		r.checkHome(kept)
	case home.open():
		home.expectBack(made, kept.Data.Index, kept.Data.Index+1)
	}
}
