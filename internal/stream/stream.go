// Package stream is the life of a level's chunks in one room: loading them, spawning their entities
// within the budget, and keeping what players do to them. All of it runs on the room's goroutine.
//
// A [Stream] is only the meeting place of its parts, each of which owns its own fields. The exported
// types are the twins of those in package greenroom, which documents them.
package stream

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/world"
)

// Stream keeps the wanted chunks of one level active in one room.
type Stream struct {
	room Room
	// meter is the room's, and hears of every callback.
	meter    *frame.Meter
	location string
	config   Config

	planner   *planner.Planner
	timing    timing
	scheduler scheduler
	notices   notices
	alarms    alarms
	level     level
	chunks    chunks
	classes   classes
	reserves  reserves
	entities  entities
	records   records
	nearby    nearby
	stalls    stalls
	hurry     hurry
	warps     warps
	// saving is nil without a store, and warming for a stream that activates chunks.
	saving  *saving
	warming *warming

	totals Stats
	// inspected is the inspector's, and ends with the stream.
	inspected       Inspected
	closing, closed bool
}

// Stats has the fields of greenroom.StreamStats.
type Stats struct {
	Loading, Warming, Preloaded, Activating, Active, Deactivating, Failed int
	Observers, Stalled                                                    int

	Loads                      int64
	Activations, Deactivations int64
	Spawned, Despawned         int64
	Handovers                  int64
	Stalls, Errors             int64

	Records        int
	Unsaved        int
	UnsavedAge     time.Duration
	Elsewhere      int
	Sent, Received int64
}

// Open starts a stream. It fails for a bad config or a closed room.
func Open(room Room, location string, config Config) (*Stream, error) {
	err := asset.CheckLocation(location)
	if err == nil {
		err = config.check(room.Lockstep())
	}
	if err == nil && (room.Closed() || room.Ended()) {
		err = fault.ErrClosed
	}
	if err != nil {
		return nil, asset.At(location, err)
	}
	s := newStream(room, location, config)
	s.start()
	return s, nil
}

func newStream(room Room, location string, config Config) *Stream {
	s := &Stream{room: room, meter: room.Meter(), location: location, config: config.withDefaults()}
	s.planner = planner.New(config.Radii, &s.chunks)
	s.timing = &realTime{stream: s}
	if room.Lockstep() {
		s.planner.Unsliced()
		s.timing = &lockstep{stream: s}
	}
	s.scheduler.init(s)
	s.notices.stream = s
	s.level.init(s)
	s.chunks.init(s)
	s.classes.init(s)
	s.reserves.init(s)
	s.entities.init(s)
	s.records.init(s)
	s.nearby.stream = s
	s.stalls.stream = s
	s.hurry.stream = s
	s.warps.stream = s
	return s
}

func (s *Stream) start() {
	if s.config.Store != nil {
		s.saving = startSaving(s)
	}
	s.level.request()
	s.room.Join(s)
}

// clock reads the pipeline's. It is never zero, which a timeline takes for "not yet".
func (s *Stream) clock() time.Duration { return s.room.Clock() + 1 }

// Location returns the location of the stream's level.
func (s *Stream) Location() string { return s.location }

// Level returns the level's index, or nil until it has loaded.
func (s *Stream) Level() *world.Level {
	if !s.level.loaded() {
		return nil
	}
	return s.planner.Index.Level
}

// Err returns why the level can't be loaded or the store can't be opened, or nil.
func (s *Stream) Err() error {
	if s.level.err == nil && s.saving != nil {
		return s.saving.openErr
	}
	return s.level.err
}

// Ready reports that the level has loaded, and that every chunk which is wanted active is ready.
func (s *Stream) Ready() bool {
	return s.level.loaded() && s.chunks.awaited+s.stalls.unplanned == 0 && !s.onHold() && !s.closing && s.planner.Settled()
}

// onHold reports that no chunk may activate: some are left over from another round or version, or
// the stream has no right to write.
func (s *Stream) onHold() bool {
	return s.chunks.outdated > 0 || s.chunks.sweeping() || s.level.update.running || s.records.upgrading() ||
		s.records.round.settling ||
		s.saving != nil && !s.saving.writable()
}

// AreaReady reports that every chunk of an area is active.
func (s *Stream) AreaReady(area planner.Area) bool {
	if !s.level.loaded() || checkArea(area) != nil {
		return false
	}
	_, ready := s.planner.Index.Locate(area.Place)
	check := func(number int) bool {
		ready = s.chunks.numbered(number).ready()
		return ready
	}
	if s.chunks.swept == s.chunks.generation {
		s.planner.EachInDoubt(area, check)
	} else {
		area.Each(s.planner.Index, check)
	}
	return ready
}

// Chunk returns the chunk with exactly that name, or nil.
func (s *Stream) Chunk(name string) *Chunk {
	if s.chunks.named(name) == nil && !s.planner.Settled() {
		s.planner.Expedite(name)
	}
	return s.chunks.named(name)
}

// Chunks yields the chunks that the stream holds. The loop may call the stream.
func (s *Stream) Chunks() iter.Seq[*Chunk] {
	return func(yield func(*Chunk) bool) {
		s.planner.Finish()
		for _, chunk := range slices.Collect(s.chunks.held.All()) {
			if chunk.entry != nil && !yield(chunk) {
				return
			}
		}
	}
}

// Stats takes constant time.
func (s *Stream) Stats() Stats {
	stats, count := s.totals, &s.chunks.byState
	stats.Loading = count[ChunkLoading]
	if !s.closing {
		stats.Loading += s.planner.Unclaimed(s.chunks.held.Len())
	}
	stats.Warming = count[ChunkWarming]
	stats.Preloaded = count[ChunkPreloaded]
	stats.Activating = count[ChunkActivating]
	stats.Active = count[ChunkActive]
	stats.Deactivating = count[ChunkDeactivating]
	stats.Failed = count[ChunkFailed]
	stats.Elsewhere = count[ChunkElsewhere]
	stats.Observers = s.stalls.observers.Len()
	stats.Stalled = s.stalls.stalled.Len()
	stats.Records = s.records.round.table.Len()
	if s.saving != nil {
		stats.Unsaved, stats.UnsavedAge = s.saving.unsaved()
	}
	return stats
}

// Fire acts on an event of the designer's rules.
func (s *Stream) Fire(event string) error {
	if err := s.checkOpen(); err != nil {
		return err
	}
	cause := planner.Cause{Kind: planner.ByEvent, Name: event}
	err := s.level.check(func() error {
		index := s.planner.Index
		if index.Knows(cause) {
			return nil
		}
		var valid []string
		for _, known := range index.Rules.Events {
			valid = append(valid, known.Name)
		}
		return s.unknown(rules.Unknown("event", event, valid))
	})
	if err == nil {
		s.planner.Fire(cause)
		s.planned()
	}
	return err
}

// planned follows a call that may have left the planner more to do than it did at once.
func (s *Stream) planned() {
	if !s.planner.Settled() {
		s.scheduler.wake()
	}
}

// checkOpen fails once the stream has been closed or its room has ended.
func (s *Stream) checkOpen() error {
	if s.closing || s.room.Ended() {
		return s.fail(fault.ErrClosed)
	}
	return nil
}

// fail returns err as this level's.
func (s *Stream) fail(err error) error { return asset.At(s.location, err) }

func (s *Stream) unknown(description string) error {
	return s.fail(fmt.Errorf("%w: %s", ErrUnknownName, description))
}

// Close lets go of everything over the next ticks.
func (s *Stream) Close() {
	if s.closing {
		return
	}
	s.closing = true
	s.level.abandon()
	s.records.abandon()
	s.warps.close()
	s.stalls.recheckStalled()
	s.nearby.closeViews()
	if s.saving != nil {
		s.saving.requests.failAll(fault.ErrClosed)
	}
	s.chunks.sweep((*Chunk).reconsider)
	s.scheduler.wake()
}

// Closed reports that the stream has been closed and holds nothing any more.
func (s *Stream) Closed() bool { return s.closed }

// finish ends a closing stream once its last chunk has gone and the store has had its last change.
func (s *Stream) finish() {
	if !s.closing || s.closed || s.chunks.held.Len() > 0 || s.scheduler.owesCallbacks() {
		return
	}
	if s.saving != nil && !s.saving.finish() {
		return
	}
	s.closed = true
	s.level.release()
	s.hurry.promote()
	s.room.Leave(s)
}
