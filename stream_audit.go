package greenroom

import (
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/world"
)

// Orphan is state whose owner the level no longer has.
type Orphan struct {
	// Object and Index name the entity. Object is the zero id if the state was a chunk's own.
	Object world.ObjectID
	Index  int
	// Chunk is where it was last seen.
	Chunk string
}

// searchesAtOnce is how many chunks an audit has on order.
const searchesAtOnce = 16

// streamAudit finds the objects of restored state, so that guests can spawn without their home and
// orphans are reported. It looks first in the chunk where each was last seen, and for the rest
// through their whole maps, since edits and baking move objects between chunks.
type streamAudit struct {
	// queue is in a fixed order, of which the first searchesAtOnce are on order.
	queue []*auditSearch
	// strays are the records, by map, that were not where they were last seen.
	strays []*auditSearch
	// guestsLeft counts the searches that activation waits for.
	guestsLeft int
	// unsure are the records that a failed load kept from being found.
	unsure []*entityRecord
	retry  streamAlarm
}

// auditSearch looks for records in one chunk after another.
type auditSearch struct {
	mapName string
	chunks  []int
	// records[:kept] are those not found in this chunk, and records[next:] have yet to be tried.
	records    []*entityRecord
	kept, next int
	load       *streamLoad
	// last is set on the search of a whole map.
	last, awaited, failed bool
}

func (a *streamAudit) running() bool { return len(a.queue) > 0 }

func (a *streamAudit) hasStep() bool {
	if len(a.queue) == 0 {
		return false
	}
	return a.queue[0].load == nil || a.queue[0].load.arrived()
}

func (s *Stream) abandonAudit() {
	for _, search := range s.audit.queue[:min(len(s.audit.queue), searchesAtOnce)] {
		if search.load != nil {
			search.load.Release()
		}
	}
	s.alarms.Remove(&s.audit.retry)
	s.audit = streamAudit{retry: streamAlarm{ring: s.retryAudit}}
}

// startAudit looks for the chosen records. It takes over those of an audit that isn't done.
func (s *Stream) startAudit(choose func(*entityRecord) bool) {
	if s.nextRound != nil {
		return
	}
	interrupted := s.audit.running() || len(s.audit.unsure) > 0
	s.abandonAudit()
	var records []*entityRecord
	for _, record := range s.round.records {
		if interrupted || choose(record) {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, compareRecords)
	s.queueSearches(records, true)
}

func (s *Stream) retryAudit() {
	records := s.audit.unsure
	s.audit.unsure = nil
	s.queueSearches(records, false)
}

func (s *Stream) queueSearches(records []*entityRecord, awaited bool) {
	var guests, others []*auditSearch
	for len(records) > 0 {
		first, count := records[0], 1
		for count < len(records) && records[count].homeName == first.homeName && records[count].mapName == first.mapName {
			count++
		}
		search := &auditSearch{mapName: first.mapName, records: records[:count:count]}
		if number, known := s.planner.Index.Names.Chunk(first.homeName); known {
			search.chunks = []int{number}
		} else {
			search.chunks, _ = s.planner.Index.Names.Address(first.homeName)
		}
		search.awaited = awaited && slices.ContainsFunc(search.records, func(record *entityRecord) bool { return record.moved != nil })
		if records = records[count:]; search.awaited {
			guests = append(guests, search)
		} else {
			others = append(others, search)
		}
	}
	s.audit.queue, s.audit.guestsLeft = slices.Concat(s.audit.queue, guests, others), s.audit.guestsLeft+len(guests)
	s.wake()
}

// auditStep reports whether the audit had anything to do.
func (s *Stream) auditStep() bool {
	audit := &s.audit
	if !audit.hasStep() {
		return false
	}
	// In a new level the numbers of the chunks mean nothing, and the update ends with a fresh audit.
	if s.update.running {
		audit.unsure = append(audit.unsure, audit.queue[0].records...)
		unsure := audit.unsure
		s.abandonAudit()
		s.audit.unsure = unsure
		return true
	}
	for _, search := range audit.queue[:min(len(audit.queue), searchesAtOnce)] {
		if search.load == nil && len(search.chunks) > 0 && len(search.records) > 0 {
			priority := s.config.Priority
			if !search.awaited && !s.lockstep {
				priority -= freshUnderfootRank
			}
			id := asset.ID{Location: s.planner.Index.Level.Chunks[search.chunks[0]].Location, Type: layoutType}
			search.load = s.acquire(id, priority, func(*streamLoad) { s.wake() })
		}
	}
	switch search := audit.queue[0]; {
	case search.load == nil:
		audit.queue = audit.queue[1:]
		s.endSearch(search)
	case search.load.arrived():
		s.searchStep(search)
	}
	return true
}

func (s *Stream) searchStep(search *auditSearch) {
	if err := search.load.err; err != nil {
		search.failed = true
		s.reportUntimely(asset.At(s.location, err))
	} else {
		level := s.planner.Index.Level
		info, layout := &level.Chunks[search.chunks[0]], search.load.loaded.Value.(*planner.Layout)
		home := &entityHome{place: &level.Maps[info.Map], chunk: info.Name, floor: info.Floor, digest: search.load.loaded.Key.Digest, round: s.round}
		for end := min(search.next+resolvePerStep, len(search.records)); search.next < end; search.next++ {
			if record := search.records[search.next]; !s.adopt(record, layout.Find(record.id), home) {
				search.records[search.kept] = record
				search.kept++
			}
		}
		if search.next < len(search.records) {
			return
		}
		search.records = search.records[:search.kept]
	}
	search.load.Release()
	search.chunks, search.load, search.kept, search.next = search.chunks[1:], nil, 0, 0
}

// adopt ties a record to its object, and reports whether that exists and still spawns the entity.
func (s *Stream) adopt(record *entityRecord, object *world.Object, home *entityHome) bool {
	if object == nil {
		return false
	}
	location, total := "", 0
	err := s.resolve(object, func(prefab string, count int) {
		if total <= int(record.index) {
			location = prefab
		}
		total += count
	})
	if err != nil || total <= int(record.index) {
		return false
	}
	if record.mapName = home.place.Name; record.moved == nil {
		record.homeName = home.chunk
		return true
	}
	destination := s.destination(record)
	if record.home != nil && record.home.digest == home.digest && record.homeName == home.chunk && record.moved.Chunk == destination {
		return true
	}
	if record.live != nil && record.live.home.digest == home.digest && record.live.chunk.info.Name == destination && record.host == "" {
		return true
	}
	s.evict(record)
	copied := *object
	record.object, record.home, record.prefab, record.homeName = &copied, home, location, home.chunk
	if record.moved.Chunk = destination; destination == "" {
		record.moved = nil
	}
	if s.rehouse(record); record.host == "" && !record.removed {
		s.expect(home.chunk, record)
	}
	return true
}

// destination returns the chunk that a moved entity belongs to in this level, or "" if there is none.
func (s *Stream) destination(record *entityRecord) string {
	index := s.planner.Index
	spot, _ := index.Locate(planner.Place(placeOfMove(record.moved)))
	number, known := index.Names.Chunk(record.moved.Chunk)
	if !known || !index.Level.Chunks[number].Bounds.Contains(spot.Position) {
		if holder, found := index.Containing(spot, record.moved.Map); found {
			number, known = holder, true
		}
	}
	if !known {
		return ""
	}
	return index.Level.Chunks[number].Name
}

// evict ends what a record has of an object that has changed or gone.
func (s *Stream) evict(record *entityRecord) {
	if record.object = nil; record.live != nil {
		record.live.despawn()
	}
	record.object, record.home = nil, nil
	s.unlistGuest(record)
}

func (s *Stream) endSearch(search *auditSearch) {
	audit := &s.audit
	if search.awaited {
		audit.guestsLeft--
	}
	switch {
	case len(search.records) == 0:
	case search.failed:
		audit.unsure = append(audit.unsure, search.records...)
		s.backOff(&audit.retry)
	case search.last:
		for _, record := range search.records {
			s.orphan(Orphan{Object: record.id, Index: int(record.index), Chunk: record.homeName})
		}
	default:
		at := slices.IndexFunc(audit.strays, func(other *auditSearch) bool { return other.mapName == search.mapName })
		if at < 0 {
			chunks, _ := s.planner.Index.Names.Address(search.mapName)
			at, audit.strays = len(audit.strays), append(audit.strays, &auditSearch{mapName: search.mapName, chunks: chunks, last: true})
		}
		audit.strays[at].records = append(audit.strays[at].records, search.records...)
		for _, record := range search.records {
			if record.host != "" {
				s.evict(record)
			}
		}
	}
	if len(audit.queue) == 0 {
		audit.queue, audit.strays = audit.strays, nil
	}
}

func (s *Stream) orphan(orphan Orphan) {
	s.room.Log().Warn("state has lost its owner", "room", s.room.Name(), "level", s.location, "object", orphan.Object, "chunk", orphan.Chunk)
	if s.config.OnOrphan != nil {
		s.notify(func() { s.config.OnOrphan(orphan) })
	}
}
