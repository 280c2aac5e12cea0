package records

import (
	"cmp"

	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// pin keeps the records with one id, or of one level object, in memory.
type pin[L any] struct {
	holds int
	// released are those that would have left meanwhile.
	released []*state.Record[L]
}

func pinOf(id string) string { return cmp.Or(state.OriginOf(id), id) }

func (s *stored[L]) HoldChunk(place *state.Map, info *world.ChunkInfo, objects []world.Object, pages []string, changed func()) *Hold {
	if s.Whole {
		return granted
	}
	hold := &Hold{changed: changed, chunk: info.Name, pins: append(place.KeeperIDs(info), pages...)}
	hold.read = saving.Read{Query: store.Query{IDs: hold.pins}, Map: place, Objects: objects}
	if levelindex.Holds(info) {
		hold.read.Query.Areas = []store.Area{place.Area(info.Bounds)}
	}
	return s.take(hold, place.ID)
}

func (s *stored[L]) HoldRecord(id, key string, changed func()) *Hold {
	if s.Whole {
		return granted
	}
	hold := &Hold{changed: changed, id: id, pins: []string{pinOf(id)}}
	hold.read.Query.IDs = []string{id}
	if origin := state.OriginOf(id); origin != "" {
		// The object's record may have an older form of the id.
		hold.read.Query.Origins = []string{origin}
	}
	return s.take(hold, key)
}

func (s *stored[L]) take(hold *Hold, key string) *Hold {
	for _, id := range hold.pins {
		if s.intake.pins[id] == nil {
			s.intake.pins[id] = &pin[L]{}
		}
		s.intake.pins[id].holds++
	}
	hold.journal = s.journal
	if key != "" {
		hold.claim = s.claimFor(key)
		hold.claim.holds.Add(hold)
	}
	if hold.chunk != "" {
		hold.claim.chunks++
	}
	s.advance(hold)
	return hold
}

// advance gives a hold the state of its claim, and asks for its records once that is granted.
func (s *stored[L]) advance(hold *Hold) {
	if used := hold.claim; used != nil {
		hold.Refusal, hold.Owner = used.refusal, used.owner
		if !used.right.Held {
			return
		}
	}
	hold.Claimed = true
	// What has left the stream's claims must be durable first, since only the store can say where it is by now.
	if hold.chunk != "" {
		hold.read.After = s.intake.sentTo[hold.claim.key]
	} else if record := s.table.Get(hold.id); record != nil && (record.Flags.Has(state.Deleted) || !s.Owns(record)) {
		hold.read.After = record.Changed()
	}
	hold.read.Number = s.request(hold.read, func(answer batch) {
		hold.Ready, hold.batch = true, answer
		s.crowds.forget(hold.chunk)
		hold.changed()
	})
}

func (s *stored[L]) Drop(hold *Hold) {
	if hold == nil || hold.dropped {
		return
	}
	hold.dropped = true
	if hold.journal != s.journal {
		// Its session has been lost.
		return
	}
	if number := hold.read.Number; s.intake.reads[number] != nil {
		delete(s.intake.reads, number)
		s.send(messages.CancelRead{Number: number})
	}
	for _, id := range hold.pins {
		pinned := s.intake.pins[id]
		pinned.holds--
		if pinned.holds == 0 {
			delete(s.intake.pins, id)
			for _, record := range pinned.released {
				s.queueRelease(record)
			}
		}
	}
	s.leave(hold)
}

func (s *stored[L]) Outdated(record *state.Record[L], hold *Hold) bool {
	return !s.Owns(record) && record.Batch < hold.batch.number && record.Changed() <= hold.batch.durable
}
