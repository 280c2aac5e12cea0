package stream

import (
	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/stream/planner"
	saver "github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/store"
)

// custody is what a stream with a store knows of its right to a record.
type custody struct {
	// tenure is nil, or over, for a copy that another server may have changed since.
	tenure *tenure
	// seenIn is the last batch of records from the store that had it.
	seenIn uint64
	// listed is set while it is in one of the queues that end in a review.
	listed bool
}

// read is a batch of records from the store.
type read struct {
	// batch counts from 1, and durable is the last tick that the store had when it was asked.
	batch, durable uint64
	// number is that of the request, until it has been answered.
	number uint64
}

// intake brings records in from the store, and lets them go once they are saved and nothing holds them.
type intake struct {
	saving *saving
	reads  map[uint64]func(read)
	number uint64
	// batches counts those that have begun, and admitted the records of the last that are in.
	batches  uint64
	admitted int

	// sentTo has the last tick in which a record went into each map that the stream didn't have. A read of
	// that map waits until it is durable, since only the store can say where the record is by now.
	sentTo map[string]uint64
	// wanted counts the chunks and requests that hold each id.
	wanted map[string]int
	// reviews may be let go. unsaved ones can't until the horizon has passed their last change.
	reviews, unsaved fifo.Queue[*resident]
	horizon          uint64
	// damaged are the ids that have been reported.
	damaged map[string]bool
}

// owns reports that the stream may change a record, and that its copy is the true one.
func (sv *saving) owns(kept *resident) bool {
	return sv == nil || kept.tenure != nil && kept.tenure.running || kept.Flags.Has(state.Transient)
}

// mayEdit also allows for a record that has left in this very tick, since the saver doesn't have that yet.
func (sv *saving) mayEdit(kept *resident) bool {
	return sv.owns(kept) || kept.round != sv.stream.records.round || kept.Changed() == sv.journal.Tick()
}

// knowsOf reports that if a despawned entity had a record, the stream would have it.
func (sv *saving) knowsOf(entity *Entity) bool {
	if sv == nil {
		return true
	}
	if entity.recipe.is(spawned) {
		// Its own record says so if it has ended for good.
		return entity.kept().Flags.Has(state.Deleted)
	}
	home := sv.stream.chunks.named(entity.recipe.chunk)
	return home.gathered() && home.plan.home == entity.recipe.home
}

func (sv *saving) created(kept *resident) {
	if sv != nil {
		kept.tenure = nil
		sv.file(kept, true)
		sv.review(kept)
	}
}

// refile follows an edit, which may have taken a record out of the stream's maps.
func (sv *saving) refile(kept *resident) {
	if sv != nil {
		sv.file(kept, sv.owns(kept))
	}
}

func (sv *saving) file(kept *resident, wasOurs bool) {
	if kept.round != sv.stream.records.round || kept.Flags.Has(state.Transient) {
		return
	}
	mapID := kept.Site().Map
	kept.tenure = sv.claims.heldFor(kept.ID, mapID)
	if kept.tenure != nil {
		return
	}
	sv.urgent = true
	if mapID == store.Parked {
		return
	}
	sv.intake.sentTo[mapID] = sv.journal.Tick()
	if wasOurs {
		sv.stream.totals.Sent++
	}
}

// forgetIfGone drops a copy that a read should have brought again, if the store still had it.
func (sv *saving) forgetIfGone(kept *resident, by read) bool {
	if sv.owns(kept) || kept.seenIn >= by.batch || kept.Changed() > by.durable {
		return false
	}
	sv.stream.records.house(kept, nil)
	sv.stream.records.searches.drop(kept)
	kept.round.table.Forget(kept.record)
	return true
}

func (in *intake) request(request saver.Read, done func(read)) (number uint64) {
	in.number++
	request.Number = in.number
	in.reads[in.number] = done
	in.saving.send(messages.ReadRecords{Read: request})
	return in.number
}

func (in *intake) cancel(number uint64) {
	if in.reads[number] != nil {
		delete(in.reads, number)
		in.saving.send(messages.CancelRead{Number: number})
	}
}

// readChunk asks for the records that stand in a chunk, those of its own objects, and its state.
func (sv *saving) readChunk(chunk *Chunk) {
	h := &chunk.housing
	h.ids = chunk.place.ChunkIDs(chunk.info)
	for _, id := range h.ids {
		sv.intake.wanted[id]++
	}
	request := saver.Read{Query: store.Query{IDs: h.ids}, Map: chunk.place, Objects: chunk.loading.layout.Chunk.Objects, After: sv.intake.sentTo[chunk.place.ID]}
	if planner.Holds(chunk.info) {
		request.Query.Areas = []store.Area{chunk.place.Area(chunk.info.Bounds)}
	}
	h.read.number = sv.intake.request(request, func(answer read) {
		if h.phase == reading {
			h.read = answer
			chunk.beginGathering()
			chunk.reconsider()
		}
	})
}

// dropChunk undoes a chunk's claim and its read.
func (sv *saving) dropChunk(chunk *Chunk) {
	h := &chunk.housing
	if h.round != sv.stream.records.round {
		return
	}
	sv.intake.cancel(h.read.number)
	for _, id := range h.ids {
		sv.intake.unwant(id)
	}
	sv.claims.drop(h.claim)
}

func (in *intake) unwant(id string) {
	in.wanted[id]--
	if in.wanted[id] > 0 {
		return
	}
	delete(in.wanted, id)
	if round := in.saving.stream.records.round; round.table.Get(id) != nil {
		in.saving.review(round.residentOf(round.table.Get(id)))
	}
}

// admitSome takes in a part of a batch, and reports whether that was the last.
func (in *intake) admitSome(batch saver.Records) (done bool) {
	if in.admitted == 0 {
		in.batches++
	}
	for end := min(in.admitted+recordsPerStep, len(batch.Loaded)); in.admitted < end; in.admitted++ {
		in.admit(&batch.Loaded[in.admitted], batch.Durable)
	}
	if in.admitted < len(batch.Loaded) {
		return false
	}
	in.admitted = 0
	for _, number := range batch.Reads {
		if done := in.reads[number]; done != nil {
			delete(in.reads, number)
			done(read{batch: in.batches, durable: batch.Durable})
		}
	}
	in.saving.stream.records.orphans.flushIfTimely()
	return true
}

// admit takes in one record. The stream's own copy is better if it has the claim on it, or has changed
// it since the store was asked.
func (in *intake) admit(loaded *state.Loaded, durable uint64) {
	sv, r := in.saving, &in.saving.stream.records
	found := r.round.table.Get(loaded.ID)
	fresh := found == nil
	if fresh {
		found = &record{Content: loaded.Content}
		r.round.table.Insert(found)
	}
	kept := r.round.residentOf(found)
	kept.seenIn = in.batches
	// The name of a deleted record is free, so another server may have given it to a new one.
	if !fresh && (found.Changed() > durable || kept.live != nil || sv.owns(kept) && !found.Flags.Has(state.Deleted)) {
		if loaded.Arrived && found.Changed() <= durable && sv.owns(kept) && !found.Flags.Has(state.Damaged) {
			r.round.table.Touch(found)
		}
		return
	}
	if !fresh {
		r.house(kept, nil)
		r.round.table.Replace(found, loaded.Content)
		kept.recipe, kept.edition = nil, 0
	}
	kept.tenure = nil
	if loaded.Claimed && loaded.Err == nil {
		kept.tenure = sv.claims.heldFor(loaded.ID, loaded.Map)
	}
	sv.review(kept)
	if loaded.Err != nil && !in.damaged[loaded.ID] {
		in.noteDamage(loaded)
	}
	if sv.owns(kept) && loaded.Arrived {
		in.welcome(kept)
	} else if sv.owns(kept) && kept.Placed() {
		r.rehouse(kept)
	}
}

// noteDamage reports a damaged record once, however often it is read.
func (in *intake) noteDamage(loaded *state.Loaded) {
	const maxRemembered = 4096
	if in.damaged == nil || len(in.damaged) >= maxRemembered {
		in.damaged = map[string]bool{}
	}
	in.damaged[loaded.ID] = true
	in.saving.stream.timing.report(in.saving.stream.fail(loaded.Err))
}

// welcome takes a record that another server has sent. Writing it again tells the store that it has been seen.
func (in *intake) welcome(kept *resident) {
	s := in.saving.stream
	s.totals.Received++
	kept.round.table.Touch(kept.record)
	if kept.Kind == state.Designed && !kept.Placed() {
		s.records.cameHome(kept)
	} else {
		s.records.rehouse(kept)
	}
}

// review has a record let go if nothing holds it. Whatever lets go of one calls this.
func (sv *saving) review(kept *resident) {
	if sv != nil && !kept.listed && kept.round == sv.stream.records.round {
		kept.listed = true
		sv.intake.reviews.Push(kept)
		if sv.intake.reviews.Len() == 1 {
			sv.stream.scheduler.wake()
		}
	}
}

// letGo hears that a record's home no longer keeps it.
func (sv *saving) letGo(kept *resident) {
	kept.listed = false
	sv.review(kept)
}

func (in *intake) advance(horizon uint64) {
	in.horizon = max(in.horizon, horizon)
	in.reviews.Take(&in.unsaved)
}

func (in *intake) reviewSome() {
	for count := 0; count < recordsPerStep && in.reviews.Len() > 0; count++ {
		kept := in.reviews.Pop()
		if holder := in.holderOf(kept); holder != nil {
			holder.Push(kept)
		} else {
			kept.listed = false
		}
	}
}

// holderOf returns the queue that a record waits in for its next review. Without one, it has been
// forgotten, or whatever holds it will ask for that review.
func (in *intake) holderOf(kept *resident) *fifo.Queue[*resident] {
	s, table := in.saving.stream, kept.round.table
	if !table.Holds(kept.record) || kept.live != nil || kept.host != nil || kept.search != nil || kept.queue != nil || in.wanted[kept.ID] > 0 {
		return nil
	}
	if s.records.hostOf(kept) != nil {
		s.records.rehouse(kept)
		return nil
	}
	if kept.Changed() > in.horizon {
		return &in.unsaved
	}
	if kept.Kind == state.Designed && !kept.Flags.Has(state.Deleted) {
		if home, _ := s.entities.homeOf(kept.Data); home != nil {
			return &home.housing.kept
		}
	}
	if !in.checkForOrphan(kept) {
		table.Forget(kept.record)
	}
	return nil
}

// checkForOrphan shows a record that is about to be forgotten to the chunk that is still gathering there,
// and reports whether that has begun a search for its object.
func (in *intake) checkForOrphan(kept *resident) (searching bool) {
	s := in.saving.stream
	if kept.Placed() || kept.Flags.Has(state.Deleted|state.Damaged) || !in.saving.owns(kept) {
		return false
	}
	chunk := s.chunks.named(s.level.chunkAt(kept.Site()))
	if chunk.accepting() && chunk.housing.phase != housed {
		chunk.gather(kept.record)
	}
	return kept.search != nil
}
