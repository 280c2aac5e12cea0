// Package stream wires together the parts that stream a level in one room, and orders their steps within a tick.
// No part knows it. All of it runs on the room's goroutine.
//
// The exported types are the twins of those in package greenroom, which documents them.
package stream

import (
	"cmp"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/internal/room"
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/collision"
	"github.com/greenroom/greenroom/internal/stream/entities"
	"github.com/greenroom/greenroom/internal/stream/gate"
	"github.com/greenroom/greenroom/internal/stream/held"
	"github.com/greenroom/greenroom/internal/stream/hurry"
	"github.com/greenroom/greenroom/internal/stream/lanes"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/players"
	"github.com/greenroom/greenroom/internal/stream/records"
	"github.com/greenroom/greenroom/internal/stream/retry"
	"github.com/greenroom/greenroom/internal/stream/stalls"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/stream/views"
	"github.com/greenroom/greenroom/internal/stream/zones"
	"github.com/greenroom/greenroom/world"
)

// Chunk is a chunk that a stream holds.
type Chunk = held.Chunk

// Stream keeps the wanted chunks of one level active in one room.
type Stream struct {
	room     Room
	location string
	config   Config

	notices   notices.Queue
	alarms    retry.Alarms
	gate      gate.Gate
	planner   *planner.Planner
	loader    chunks.Loader
	records   records.Records[members.Member]
	world     *entities.World
	stalls    stalls.Set
	views     views.Set[*entities.Entity]
	collision collision.Space
	zones     zones.Tracker
	players   players.Set
	// followers are the observers that follow an entity.
	followers roster.Roster[*follower]
	// misnomers and lackedSolids hand the mistakes of questions over, from any goroutine to the next tick.
	misnomers    notices.Misnomers
	lackedSolids atomic.Bool

	level     level
	held      held.Set
	scheduler scheduler
	hurry     hurry.Mode
	// remoteWarps are those that are warming another level.
	remoteWarps []*Warp
	otherLevels map[string]*otherLevel
	ending      ending
	// tidying is set for the passing instances that a sweep has found.
	tidying retry.Alarm

	// status is what the records have last said.
	status records.Status
	// ended is the table of the last round, while the game has yet to hear the end of that.
	ended *state.Table[members.Member]
	// observed counts the observers that there have been.
	observed int
	// inspected is the inspector's, and ends with the stream.
	inspected Inspected
	// handedBack has the pools that a warming stream has filled.
	handedBack           room.Shelf
	closed, toldNoSolids bool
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
		err = fault.ErrRoomEnded
	}
	if err != nil {
		return nil, asset.At(location, err)
	}
	return start(room, location, config, false), nil
}

func start(room Room, location string, config Config, warming bool) *Stream {
	config = config.withDefaults()
	s := &Stream{room: room, location: location, config: config}
	lockstep := room.Lockstep()
	s.gate.Lockstep, s.alarms.Clock = lockstep, room.Clock
	s.notices = notices.Queue{
		Meter: room.Meter(), Log: room.Log(), Room: room.Name(), Level: location, OnError: config.OnError, Wake: s.wake,
		LogOnly: lockstep, Quiet: warming, Muted: warming && lockstep,
	}
	s.planner = planner.New(config.Radii, listener{s})
	if lockstep {
		s.planner.Unsliced()
	}
	s.loader = chunks.Loader{
		Room: room, Notices: &s.notices, Alarms: &s.alarms, Priority: config.Priority,
		Classes: chunks.Classes{Prefabs: config.Prefabs, Resolve: config.Resolve, Classify: config.Classify, Transient: config.Transient},
	}
	s.stalls = stalls.Set{
		Chunks: &s.held, Notices: &s.notices, Now: room.Now, OnStall: config.OnStall, OnBegin: s.rerankAround,
		WholeRadius: config.LoadOnStall, Unsliced: lockstep,
	}
	s.views.Guard, s.views.Wake = s.notices.Guard, s.wake
	atlas := state.NewAtlas(s.planner.Index, nil)
	s.initScheduler()
	s.records = s.openRecords()
	s.status = s.records.Status()
	s.world = entities.New(entities.Config{
		Config: members.Config{
			Room: room, Loader: &s.loader, Records: s.records, Gate: &s.gate, Wake: s.wake, Attended: s.players.Attended,
			Parked: s.players.Parked, MaxSpawned: config.MaxSpawned, OnOrphan: config.OnOrphan,
		},
		NewGroup: room.NewGroup, Zones: s.initSolids(),
		Hooks: entities.Hooks{Spawn: config.Spawn, Despawn: config.Despawn}, Stages: config.Stages, Start: config.Start,
		OnActivate: onChunk(config.OnChunkActivate), OnReady: onChunk(config.OnChunkReady), OnDeactivate: onChunk(config.OnChunkDeactivate),
	}, atlas)
	s.held = held.Set{
		Planner: s.planner, Loader: &s.loader, Records: s.records, World: s.world, Gate: &s.gate, Collision: &s.collision, Zones: &s.zones,
		Lanes: lanes.Set[*Chunk]{Planner: s.planner, Priority: config.Priority, Lockstep: lockstep}, Atlas: atlas,
		Wake: s.wake, OnAwaited: s.awaited, OnElsewhere: config.OnElsewhere, ActivationDelay: config.ActivationDelay,
		Warming: warming, RecordsOpen: s.status.Open,
	}
	s.hurry = hurry.Mode{Room: room, Chunks: &s.held}
	if config.LoadOnStall {
		s.hurry.Stalls = &s.stalls
	}
	s.records.Listen(s.world)
	s.initPlayers()
	s.requestLevel()
	room.Join(s)
	return s
}

func onChunk(callback func(*Chunk)) func(*entities.Chunk) {
	if callback == nil {
		return nil
	}
	return func(life *entities.Chunk) { callback(held.OfEntities(life)) }
}

// listener passes on the planner's decisions.
type listener struct{ stream *Stream }

func (l listener) Wanted(entry *planner.Entry) { l.stream.held.Wanted(entry) }
func (l listener) Fired(planner.Cause)         { l.stream.records.NoteFired(l.stream.planner.Fired(), true) }

func (s *Stream) awaited(entry *planner.Entry, awaited bool) {
	s.stalls.Awaited(entry, awaited)
	if s.stalls.OwesChecks() {
		s.wake()
	}
}

// rerankAround follows the beginning of an observer's stall.
func (s *Stream) rerankAround(observer *stalls.Observer) {
	for entry := range observer.Surroundings(false) {
		if chunk := held.Of(entry); chunk != nil {
			s.held.Lanes.Rerank(chunk.Turn())
		}
	}
}

// Location returns the location of the stream's level.
func (s *Stream) Location() string { return s.location }

// Loader returns what the stream's chunks share: its classes, and the types that are loaded with each.
func (s *Stream) Loader() *chunks.Loader { return &s.loader }

// World returns the stream's entities.
func (s *Stream) World() *entities.World { return s.world }

// Level returns the level's index, or nil until it has loaded.
func (s *Stream) Level() *world.Level {
	if !s.level.loaded() {
		return nil
	}
	return s.planner.Index.Level
}

// Err returns why the level can't be loaded or the store can't be opened, or nil.
func (s *Stream) Err() error {
	if s.level.err == nil && s.records.Stored() {
		return s.notices.Fail(s.records.Report().OpenErr)
	}
	return s.level.err
}

// Ready reports that the level has loaded, and that every chunk which is wanted active is ready.
func (s *Stream) Ready() bool {
	return s.held.Ready() && s.stalls.Unplanned() == 0 && s.status.Writable
}

// onHold reports that nothing may spawn: some chunks are left over from another round or version, or the
// stream has no right to write.
func (s *Stream) onHold() bool { return s.held.Clearing() || s.held.Updating() || !s.writable() }

// AreaReady reports that every chunk of an area is active.
func (s *Stream) AreaReady(area levelindex.Area) bool {
	if !s.level.loaded() || checkArea(area) != nil {
		return false
	}
	_, ready := s.planner.Index.Locate(area.Place)
	check := func(number int) bool {
		ready = s.numbered(number).Ready()
		return ready
	}
	if s.held.Swept() {
		s.planner.EachInDoubt(area, check)
	} else {
		area.Each(s.planner.Index, check)
	}
	return ready
}

// Chunk returns the chunk with exactly that name, or nil.
func (s *Stream) Chunk(name string) *Chunk {
	if held.Of(s.planner.Named(name)) == nil && !s.planner.Settled() {
		s.planner.Expedite(name)
	}
	return held.Of(s.planner.Named(name))
}

// numbered returns the chunk with a number in the level, or nil if the stream holds nothing of it.
func (s *Stream) numbered(number int) *Chunk { return s.held.Numbered(number) }

// Chunks yields the chunks that the stream holds. The loop may call the stream.
func (s *Stream) Chunks() iter.Seq[*Chunk] {
	return func(yield func(*Chunk) bool) {
		s.planner.Finish()
		for _, chunk := range slices.Collect(s.held.All()) {
			if chunk.State() != held.Unloaded && !yield(chunk) {
				return
			}
		}
	}
}

// Stats takes constant time.
func (s *Stream) Stats() Stats {
	count, totals, report := s.held.Count, &s.world.Totals, s.records.Report()
	stats := Stats{
		Loading: count(held.Loading), Warming: count(held.Warming), Preloaded: count(held.Preloaded), Activating: count(held.Activating),
		Active: count(held.Active), Deactivating: count(held.Deactivating), Failed: count(held.Failed), Elsewhere: count(held.Elsewhere),
		Observers: s.stalls.Observers().Len(), Stalled: s.stalls.Len(), Stalls: s.stalls.Begun, Errors: s.notices.Errors, Loads: s.loader.Loads,
		Activations: totals.Activations, Deactivations: totals.Deactivations, Spawned: totals.Spawned, Despawned: totals.Despawned,
		Handovers: s.world.Handovers, Records: s.world.Records(),
		Unsaved: report.Unsaved, UnsavedAge: report.UnsavedAge, Sent: report.Sent, Received: report.Received,
	}
	if !s.held.Closing {
		stats.Loading += s.planner.Unclaimed(s.held.Len())
	}
	return stats
}

// Fire acts on an event of the designer's rules.
func (s *Stream) Fire(event string) error { return s.fire(planner.ByEvent, event) }

func (s *Stream) fire(kind planner.Kind, event string) error {
	if err := cmp.Or(s.checkOpen(), s.world.CheckRound()); err != nil {
		return err
	}
	cause := planner.Cause{Kind: kind, Name: event}
	err := s.checkNames(func() error {
		index := s.planner.Index
		if s.planner.Knows(cause) {
			return nil
		}
		var valid []string
		for _, known := range index.Rules.Events {
			valid = append(valid, known.Name)
		}
		return s.notices.Unknown(rules.Unknown("event", event, valid))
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
		s.wake()
	}
}

// checkOpen fails once the stream has been closed or its room has ended.
func (s *Stream) checkOpen() error {
	if s.held.Closing || s.room.Ended() {
		return s.notices.Fail(fault.ErrStreamClosed)
	}
	return nil
}

// notReady returns an ErrNotReady with its cause.
func (s *Stream) notReady(cause string) error {
	return s.notices.Fail(fault.Explain(notices.ErrNotReady, "%s", cause))
}

// Close lets go of everything over the next ticks.
func (s *Stream) Close() {
	if s.held.Closing {
		return
	}
	s.held.Closing = true
	s.abandonLevel()
	if s.records.Status().Early {
		s.notices.ReportLoad(s.notices.Fail(errEventsDropped))
	}
	s.records.Close()
	s.world.Close(fault.ErrStreamClosed)
	s.players.Close()
	s.closeWarps()
	s.dropOtherLevels()
	s.alarms.Cancel(&s.tidying)
	s.stalls.Close()
	s.views.Close()
	s.held.ReconsiderAll()
	s.wake()
}

// Closed reports that the stream has been closed and holds nothing any more.
func (s *Stream) Closed() bool { return s.closed }

// emptied reports that a closing stream has no chunk left, and owes the game no call.
func (s *Stream) emptied() bool {
	return s.held.Closing && !s.closed && s.held.Len()+s.notices.Len()+s.views.Len()+s.world.Requests() == 0 &&
		!s.stalls.OwesChecks() && !s.stalls.HasNews() && !s.zones.HasStep()
}

// finish ends a closing stream once it is empty and the store has had its last change. One whose room closes
// can't wait for that.
func (s *Stream) finish() {
	if !s.emptied() {
		return
	}
	if s.gate.Lockstep {
		// When and how the last commit ends depends on timing, which a lockstep game must not see.
		s.players.Finish(nil)
	}
	if s.room.Closed() {
		s.records.Stop()
	} else if s.records.Stored() && !ended(s.records.Report().Final) {
		return
	}
	if s.awaitsEnd() {
		return
	}
	s.closed, s.notices.Muted = true, true
	s.loader.Reserves.Close()
	s.finishPlayers()
	if s.level.loaded() {
		s.level.current.Release()
	}
	s.promote()
	s.room.Leave(s)
}
