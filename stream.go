package greenroom

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/room"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/world"
)

// Stream keeps the wanted chunks of one level active in one room. Use it, and all that it returns,
// on the room's goroutine. No method blocks: the work is done in [Room.Tick], within the budget.
type Stream struct {
	room     *room.Room
	lockstep bool
	location string
	config   StreamConfig
	// stages start with Spawn. The first urgentStages are not deferred.
	stages       []Stage
	urgentStages int
	bindings     map[string]Stage
	derived      []reflect.Type

	planner *planner.Planner
	// level holds the index. nextLevel is the request for the first one, and ahead for that of the
	// content version which the room is about to move to.
	level, nextLevel, ahead *streamLoad
	levelRetry              streamAlarm
	err                     error
	// unchecked are the names that the game gave before the level had loaded.
	unchecked []func() error

	chunks  []*Chunk
	named   map[string]*Chunk
	byState [chunkStates]int
	// awaited counts the chunks that are wanted active and aren't ready, and outdated those that
	// must be deactivated before any activates.
	awaited, outdated, inFlight int

	prefabs    map[string]*prefab
	unspawned  map[string]bool // The classes without a prefab that have been logged.
	watched    []*prefab
	resolution []resolvedSpawn
	collect    func(prefab string, count int)
	// leases has every entity's lease, so that each is heard of when it ends.
	leases *stash.Group
	live   map[world.ObjectID]*Entity

	// nextRound takes over from round when every chunk has been deactivated.
	round, nextRound *streamRound
	guests           map[string][]*entityRecord
	audit            streamAudit
	update           streamUpdate

	streamSchedule
	streamStalls
	streamLockstep
	work, spare frame.Task
	// worked is set if the stream has had a step since the tick began.
	worked    bool
	alarms    heap.Heap[*streamAlarm]
	shed      []*Chunk
	shedCount int
	outposts  []*Warp

	// notices are calls to the game that wait for a step.
	notices []func()
	totals  StreamStats
	// inspected is what the inspector keeps here.
	inspected any
	// A warming stream activates nothing. It has handedBack once it has left its objects to the pools.
	warming, handedBack       bool
	wasReady, closing, closed bool
}

// StreamStats counts what a stream holds and what it has done.
type StreamStats struct {
	// Chunks that the stream holds, by their [ChunkState].
	Loading, Warming, Preloaded, Activating, Active, Deactivating, Failed int
	// Observers counts those that have not been removed, and Stalled those among them in a stall.
	Observers, Stalled int

	// Loads counts the times that a chunk's data has arrived.
	Loads int64
	// Activations counts those that have begun, and Deactivations those that have ended.
	Activations, Deactivations int64
	// Spawned and Despawned count entities. Their difference is how many are live.
	Spawned, Despawned int64
	Handovers          int64
	// Stalls counts those that have begun, and Errors what was reported.
	Stalls, Errors int64
}

// Stream starts streaming the level at location, with the designer's rules if a file of them lies
// beside it. Nothing more is loaded until an observer, a pin or a rule wants it. A room can have
// several streams, and closes them when it closes.
//
// It runs on the room's goroutine and does not block. It fails for a bad config or a closed room; a
// level that can't be loaded is reported to OnError and [Stream.Err], and tried again.
func (r *Room) Stream(location string, config StreamConfig) (*Stream, error) {
	err := asset.CheckLocation(location)
	if err == nil {
		err = config.check(r.inner().Lockstep())
	}
	if err == nil && (r.inner().Closed() || r.inner().Ended()) {
		err = fault.ErrClosed
	}
	if err != nil {
		return nil, asset.At(location, err)
	}
	return newStream(r.inner(), location, config).start(), nil
}

func newStream(room *room.Room, location string, config StreamConfig) *Stream {
	config.Prefabs = maps.Clone(config.Prefabs)
	s := &Stream{
		room: room, lockstep: room.Lockstep(), derived: []reflect.Type{chunkType},
		location: location, config: config, leases: room.NewGroup(),
		named: map[string]*Chunk{}, prefabs: map[string]*prefab{}, live: map[world.ObjectID]*Entity{}, guests: map[string][]*entityRecord{},
	}
	s.stages = append([]Stage{{Name: "spawn", Activate: s.spawn, Deactivate: s.despawn}}, config.Stages...)
	if s.urgentStages = slices.IndexFunc(s.stages, func(stage Stage) bool { return stage.Deferred }); s.urgentStages < 0 {
		s.urgentStages = len(s.stages)
	}
	s.collect = func(prefab string, count int) { s.resolution = append(s.resolution, resolvedSpawn{prefab, count}) }
	s.planner, s.round = planner.New(planner.Radii(config.Radii), (*streamListener)(s)), s.newRound()
	s.levelRetry.ring, s.audit.retry.ring = s.retryLevel, s.retryAudit
	s.planName = "plan " + location
	return s
}

// streamListener keeps the planner's calls out of the stream's exported methods.
type streamListener Stream

func (l *streamListener) Wanted(entry *planner.Entry) {
	s, chunk := (*Stream)(l), chunkOf(entry)
	if chunk == nil {
		if entry.Want == planner.None || s.closing {
			return
		}
		chunk = s.newChunk(entry)
	}
	if chunk.data >= dataUsable && chunk.life == ChunkUnloaded {
		chunk.wantedTick = s.ticks
	}
	chunk.reconsider()
	s.rerank(chunk)
}

func (l *streamListener) Reached(observer *planner.Observer) { observer.Owner.(*Observer).doubt() }

func (l *streamListener) Neared(warp *planner.Warp) { warp.Owner.(*Warp).neared() }

// Location returns the location of the stream's level.
func (s *Stream) Location() string { return s.location }

// Level returns the level's index, or nil until it has loaded. It is shared and must not be changed.
func (s *Stream) Level() *world.Level {
	if s.level == nil {
		return nil
	}
	return s.planner.Index.Level
}

// Err returns why the level or its rules can't be loaded, or nil.
func (s *Stream) Err() error { return s.err }

// Ready reports that the level has loaded, and that every chunk which is wanted active is ready.
func (s *Stream) Ready() bool {
	return s.level != nil && s.awaited+s.unplanned == 0 && !s.held() && !s.closing
}

// AreaReady reports that every chunk of an area is active.
func (s *Stream) AreaReady(area Area) bool {
	if s.level == nil || area.check() != nil {
		return false
	}
	index := s.planner.Index
	_, known := index.Locate(area.inner().Place)
	return known && !slices.ContainsFunc(area.inner().Chunks(index), func(number int) bool {
		chunk := chunkOf(s.planner.Entry(number))
		return chunk == nil || !chunk.ready()
	})
}

// Chunk returns the chunk with exactly that name, or nil if the stream holds nothing of it.
func (s *Stream) Chunk(name string) *Chunk { return s.named[name] }

// Chunks yields the chunks that the stream holds, in no useful order. The loop may call the stream.
func (s *Stream) Chunks() iter.Seq[*Chunk] {
	return func(yield func(*Chunk) bool) {
		for _, chunk := range slices.Clone(s.chunks) {
			if chunk.entry != nil && !yield(chunk) {
				return
			}
		}
	}
}

// Stats takes constant time.
func (s *Stream) Stats() StreamStats {
	stats, count := s.totals, &s.byState
	stats.Loading, stats.Warming, stats.Preloaded, stats.Failed = count[ChunkLoading], count[ChunkWarming], count[ChunkPreloaded], count[ChunkFailed]
	stats.Activating, stats.Active, stats.Deactivating = count[ChunkActivating], count[ChunkActive], count[ChunkDeactivating]
	stats.Observers, stats.Stalled = len(s.planner.Observers()), len(s.stalled)
	return stats
}

// Fire acts on an event of the designer's rules. An unknown one is an [ErrUnknownName], which goes
// to OnError instead if the level hasn't loaded yet.
func (s *Stream) Fire(event string) error {
	if err := s.checkOpen(); err != nil {
		return err
	}
	cause := planner.Cause{Kind: planner.ByEvent, Name: event}
	err := s.checkNames(func() error {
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
	}
	return err
}

// checkOpen fails once the stream has been closed or its room has ended.
func (s *Stream) checkOpen() error {
	if s.closing || s.room.Ended() {
		return asset.At(s.location, fault.ErrClosed)
	}
	return nil
}

// checkNames runs check now, or else when the level has loaded.
func (s *Stream) checkNames(check func() error) error {
	if s.level != nil {
		return check()
	}
	s.unchecked = append(s.unchecked, check)
	return nil
}

func (s *Stream) unknown(description string) error {
	return asset.At(s.location, fmt.Errorf("%w: %s", ErrUnknownName, description))
}

func (s *Stream) locate(place Place) (planner.Spot, error) {
	spot, known := s.planner.Index.Locate(planner.Place(place))
	if !known {
		return spot, s.unknown(s.planner.Index.Names.UnknownMap(place.Map))
	}
	return spot, s.checkPosition(place.Position)
}

func (s *Stream) checkPosition(position world.Vec) error {
	if finite(position) {
		return nil
	}
	return asset.At(s.location, fmt.Errorf("the position %v is not finite", position))
}

// Close lets go of everything. The chunks are deactivated over the next ticks, within the budget,
// until [Stream.Closed]. It can be called again, and from a callback. From then on Fire, Warp,
// Restore and [Pin.Err] give [ErrClosed].
func (s *Stream) Close() {
	if s.closing {
		return
	}
	s.closing = true
	s.abandonUpdate()
	s.abandonAhead()
	s.abandonAudit()
	for _, warp := range s.outposts {
		warp.closeOutpost()
	}
	s.outposts = nil
	for _, observer := range slices.Clone(s.stalled) {
		observer.doubt()
	}
	for chunk := range s.Chunks() {
		chunk.reconsider()
	}
	s.wake()
}

// Closed reports that the stream has been closed and holds nothing any more.
func (s *Stream) Closed() bool { return s.closed }

// finish ends a closing stream once its last chunk has gone.
func (s *Stream) finish() {
	if !s.closing || s.closed || len(s.chunks)+len(s.notices)+len(s.doubtful) > 0 {
		return
	}
	s.closed = true
	if s.level != nil {
		s.level.Release()
	}
	s.promote()
	s.room.Leave((*streamInRoom)(s))
}

// closeNow runs every deactivation at once, when the room closes.
func (s *Stream) closeNow() {
	s.Close()
	for s.step() || s.backstageStep() {
		continue
	}
	s.finish()
}

// report tells the game of an error in a later step, so that no callback runs inside another call.
func (s *Stream) report(err error) {
	s.totals.Errors++
	s.room.Log().Warn("streaming failed", "room", s.room.Name(), "error", err)
	if s.config.OnError != nil {
		s.notify(func() { s.config.OnError(err) })
	}
}

// reportUntimely is for errors that come when a load happens to end.
func (s *Stream) reportUntimely(err error) {
	if !s.lockstep {
		s.report(err)
		return
	}
	s.room.Log().Warn("streaming failed", "room", s.room.Name(), "error", err)
}

func (s *Stream) notify(notice func()) {
	if !s.closed && (!s.warming || !s.lockstep) {
		s.notices = append(s.notices, notice)
		s.wake()
	}
}

func (s *Stream) deliverNotice() {
	notice := s.notices[0]
	s.notices[0], s.notices = nil, s.notices[1:]
	// Reporting this to OnError, which may be what panicked, could go on for ever.
	if err := fault.Guard(func() error { notice(); return nil }); err != nil {
		s.totals.Errors++
		s.room.Log().Error("stream callback panicked", "room", s.room.Name(), "level", s.location, "error", err)
	}
}

// guard runs a callback, and reports its panic.
func (s *Stream) guard(name string, callback func()) {
	if err := fault.Guard(func() error { callback(); return nil }); err != nil {
		s.report(asset.At(s.location, fmt.Errorf("%s: %w", name, err)))
	}
}

func (s *Stream) tell(chunk *Chunk, name string, callback func(*Chunk)) {
	if callback != nil {
		s.guard(name, func() { callback(chunk) })
	}
}
