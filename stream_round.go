package greenroom

import (
	"cmp"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/saved"
	"github.com/greenroom/greenroom/world"
)

// streamRound is the state that survives streaming, from one reset to the next.
type streamRound struct {
	stream    *Stream
	records   map[entityKey]*entityRecord
	chunkData map[string][]byte
	// restored is set until the state has been fitted to the level.
	restored bool
}

func (s *Stream) newRound() *streamRound {
	return &streamRound{stream: s, records: map[entityKey]*entityRecord{}, chunkData: map[string][]byte{}}
}

func (r *streamRound) sortedRecords() []*entityRecord {
	return slices.SortedFunc(maps.Values(r.records), compareRecords)
}

func compareRecords(a, b *entityRecord) int {
	if a.homeName != b.homeName {
		return cmp.Compare(a.homeName, b.homeName)
	}
	return cmp.Or(
		cmp.Compare(a.mapName, b.mapName), cmp.Compare(a.id.File, b.id.File), cmp.Compare(a.id.Editor, b.id.Editor),
		cmp.Compare(a.id.Ordinal, b.id.Ordinal), cmp.Compare(a.index, b.index),
	)
}

// Reset starts a new round: every chunk is deactivated, all state and every fired event is
// forgotten, and what is still wanted is activated again, all within the budget. Observers, pins
// and warps stay, and nothing is loaded twice.
func (s *Stream) Reset() { s.restart(s.newRound(), nil) }

// Export returns the state that survives streaming, as versioned msgpack: what was removed, moved
// and saved, and the events that were fired. It takes time in line with that state.
func (s *Stream) Export() ([]byte, error) {
	var state saved.State
	round := cmp.Or(s.nextRound, s.round)
	for _, record := range round.sortedRecords() {
		if record.removed || record.moved != nil || record.data != nil {
			state.Entities = append(state.Entities, saved.Entity{
				Map: record.mapName, File: record.id.File, Editor: record.id.Editor, Ordinal: record.id.Ordinal,
				Index: int(record.index), Home: record.homeName, Removed: record.removed, Moved: record.moved, Data: record.data,
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(round.chunkData)) {
		state.Chunks = append(state.Chunks, saved.Chunk{Name: name, Data: round.chunkData[name]})
	}
	for _, cause := range s.planner.Fired() {
		state.Fired = append(state.Fired, saved.Fired{Kind: string(cause.Kind), Name: cause.Name})
	}
	data, err := saved.Encode(state)
	return data, asset.At(s.location, err)
}

// Restore is [Stream.Reset] with the state of an export in place of none. Data that isn't an export
// is a loader.ErrMalformed, and changes nothing.
//
// The chunks that the state refers to are then read once, in the background, and state whose object
// is gone is reported to OnOrphan. It is kept, in case the object comes back.
func (s *Stream) Restore(data []byte) error {
	if err := s.checkOpen(); err != nil {
		return err
	}
	state, err := saved.Decode(data)
	if err != nil {
		return asset.At(s.location, err)
	}
	round := s.newRound()
	round.restored = true
	for _, entity := range state.Entities {
		id := world.ObjectID{File: entity.File, Editor: entity.Editor, Ordinal: entity.Ordinal}
		key := entityKey{id, int32(min(entity.Index, 1<<31-1))}
		round.records[key] = &entityRecord{entityKey: key, mapName: entity.Map, homeName: entity.Home, removed: entity.Removed, moved: entity.Moved, data: entity.Data}
	}
	for _, chunk := range state.Chunks {
		round.chunkData[chunk.Name] = chunk.Data
	}
	var fired []planner.Cause
	for _, cause := range state.Fired {
		fired = append(fired, planner.Cause{Kind: planner.Kind(cause.Kind), Name: cause.Name})
	}
	s.restart(round, fired)
	return nil
}

func (s *Stream) restart(round *streamRound, fired []planner.Cause) {
	s.nextRound, s.wasReady = round, false
	s.abandonAudit()
	s.planner.Restart(fired)
	// The order in which a lockstep room came to hold its chunks depends on timing.
	for _, chunk := range slices.SortedFunc(slices.Values(s.chunks), func(a, b *Chunk) int { return cmp.Compare(a.info.Name, b.info.Name) }) {
		chunk.outdate()
	}
	s.beginRound()
	s.wake()
}

// beginRound takes up the next round once no chunk of the last is active, so that what Despawn
// saves on the way goes with the old one.
func (s *Stream) beginRound() {
	if s.nextRound == nil || s.outdated > 0 {
		return
	}
	for _, host := range slices.Sorted(maps.Keys(s.guests)) {
		for _, guest := range s.guests[host] {
			s.countGuest(host, guest, -1)
		}
	}
	clear(s.guests)
	s.round, s.nextRound = s.nextRound, nil
	s.settleRound()
}

// settleRound fits a restored state to the level, once there is one.
func (s *Stream) settleRound() {
	round := s.round
	if !round.restored || s.level == nil || s.nextRound != nil || s.closing {
		return
	}
	round.restored = false
	index := s.planner.Index
	for _, name := range slices.Sorted(maps.Keys(round.chunkData)) {
		if _, known := index.Names.Chunk(name); known {
			continue
		}
		// A chunk that has been baked since is now several.
		pieces, _ := index.Names.Address(name)
		for _, piece := range pieces {
			if pieceName := index.Level.Chunks[piece].Name; round.chunkData[pieceName] == nil {
				round.chunkData[pieceName] = round.chunkData[name]
			}
		}
		if len(pieces) == 0 {
			s.orphan(Orphan{Chunk: name})
		} else {
			delete(round.chunkData, name)
		}
	}
	s.startAudit(func(*entityRecord) bool { return true })
}
