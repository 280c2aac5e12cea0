package worlds

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

const tickInterval = 50 * time.Millisecond

// server is one process: a pipeline with one room and one stream, and the game's books of them.
type server struct {
	*simulation
	name   string
	slot   int
	pipe   *greenroom.Pipeline
	room   *greenroom.Room
	stream *greenroom.Stream
	cancel context.CancelFunc
	// epoch is the timers' clock at room time zero.
	epoch time.Duration
	// design is the last that it was given.
	design *design
	ticks  int

	ledger ledger
	// round rises with each restore and each session. What the game does to older entities has no effect.
	round int
	live  map[greenroom.EntityID]*actor
	// actors are the live ones and some that have despawned, oldest first.
	actors   []*actor
	chunks   []*activeChunk
	watchers []*watcher
	pins     []*greenroom.Pin
	// unanswered counts the callbacks that the stream owes.
	unanswered int
	depth      int
	// inEndedRound is set in a callback of an entity or a chunk from before a restore.
	inEndedRound bool

	frozenUntil, tickedAt    time.Time
	opening, draining, ended bool
	// lacksDoomed is set once it has ended a tick, stalled or not, in a level without the doomed map. Only then may it send anybody home from there.
	lacksDoomed bool
}

// actor is an entity that has begun its first stage.
type actor struct {
	*greenroom.Entity
	id    greenroom.EntityID
	class string
	round int
	// bornIn is the round that it spawned in, which it keeps even if a namesake replaces it.
	bornIn    int
	transient bool
	stages    int
	// despawning is set inside its own Despawn.
	despawning bool
	// adrift is set while its place need not be the model's.
	adrift bool
}

type activeChunk struct {
	*greenroom.Chunk
	round int
}

type mob struct{ owner *actor }

// boot starts a server with a room, and no stream yet.
func (sim *simulation) boot(slot int) *server {
	s := &server{
		simulation: sim, slot: slot, name: fmt.Sprint("server", len(sim.started)), design: sim.design,
		ledger: ledger{open: things{}}, live: map[greenroom.EntityID]*actor{},
	}
	sim.started = append(sim.started, s)
	s.pipe = rig.Must(greenroom.New(greenroom.Config{
		Source: s.source(), Decoders: decoders(), Loaders: 2, Builders: 1, Logger: slog.New(errorLog{s}),
	}))
	rig.Must(greenroom.Register(s.pipe, mobPrefab, pool.Hooks[struct{}, mob]{
		New:   func(*struct{}) (*mob, error) { return &mob{}, nil },
		Reset: func(object *mob) { object.owner = nil },
	}))
	roomConfig := greenroom.RoomConfig{Follow: true}
	if sim.lockstep {
		roomConfig = greenroom.RoomConfig{Lockstep: true, TickInterval: tickInterval, ManualFollow: true}
	}
	ctx, cancel := context.WithCancel(sim.t.Context())
	s.room, s.cancel = s.pipe.NewRoom(ctx, roomConfig), cancel
	sim.servers[slot] = s
	return s
}

func (sim *simulation) start(slot int) *server {
	s := sim.boot(slot)
	if sim.lockstep && sim.slowestRead > 0 {
		// Peers open at different times.
		time.Sleep(300 * time.Millisecond)
	}
	s.epoch = time.Duration(time.Now().UnixNano()) - s.room.Now()
	s.stream = rig.Must(s.room.Stream(levelLocation, s.streamConfig()))
	s.core().CheckSteps(func(err error) { s.fail("after a step of %s: %v", s.name, err) })
	s.note("starts on design %d", s.design.revision)
	s.observe()
	if sim.lockstep && sim.db != nil {
		s.takeUpClock()
	}
	return s
}

// takeUpClock runs the first tick of a stored world in lockstep, whose clock must go on from where it stopped.
func (s *server) takeUpClock() {
	auditing, stopped := s.auditing, s.latest
	s.auditing, s.opening = true, true
	s.tick(1)
	s.auditing, s.opening = auditing, false
	if len(s.started) > 1 && s.now() != stopped+tickInterval {
		s.fail("the clock has jumped by %v between two servers", s.now()-stopped-tickInterval)
	}
}

func (s *server) core() *stream.Stream { return (*stream.Stream)(s.stream) }

// mapOf returns the map that a site is in, as the stream has it now, or nil.
func (s *server) mapOf(at site) *world.Map {
	level := s.stream.Level()
	for number := 0; level != nil && number < len(level.Maps); number++ {
		if fileOf(&level.Maps[number]) == at.Map {
			return &level.Maps[number]
		}
	}
	return nil
}

func (s *server) inWorld(at site) greenroom.Place {
	return greenroom.Place{Position: s.mapOf(at).Origin.Add(at.At)}
}

func (s *server) source() source {
	revision := s.design.revision
	return source{s.design.files(), func(name string) time.Duration {
		if s.slowestRead == 0 {
			return 0
		}
		return time.Duration(s.timing.roll(s.name, revision, name).Int64N(int64(s.slowestRead)))
	}}
}

func (s *server) streamConfig() greenroom.StreamConfig {
	config := greenroom.StreamConfig{
		Radii:   greenroom.Radii{Active: 60, Preload: 90, Unload: 100, Grace: time.Duration(s.random.IntN(2)) * 200 * time.Millisecond},
		Prefabs: prefabs, Resolve: resolve, Renamed: renamings(),
		Transient: func(object *world.Object) bool { return object.Class == "bird" },
		Spawn:     s.spawned, Despawn: s.despawned,
		Stages: []greenroom.Stage{{
			Name: "physics", Deferred: s.random.IntN(4) == 0,
			Activate: func(entity *greenroom.Entity) error {
				s.passed(entity, 1, 2)
				return nil
			},
			Deactivate: func(entity *greenroom.Entity) { s.passed(entity, 2, 1) },
		}},
		OnChunkActivate: func(chunk *greenroom.Chunk) {
			s.note("activates %s", chunk.Name())
			s.chunks = append(s.chunks, &activeChunk{chunk, s.round})
			s.reenter(nil)
		},
		OnChunkReady: func(*greenroom.Chunk) { s.reenter(nil) },
		OnChunkDeactivate: func(chunk *greenroom.Chunk) {
			s.note("deactivates %s", chunk.Name())
			at := slices.IndexFunc(s.chunks, func(active *activeChunk) bool { return active.Chunk == chunk })
			round := s.chunks[at].round
			s.chunks = slices.Delete(s.chunks, at, at+1)
			s.reenterFrom(round, nil)
		},
		OnOrphan: s.orphaned, OnError: s.failed, OnElsewhere: func(*greenroom.Chunk) {},
	}
	if s.lockstep {
		config.ActivationDelay = s.random.IntN(3)
	}
	if s.db != nil {
		config.Store, config.Server, config.Lease = s.db, store.Server{Name: s.name}, lease
		config.SaveInterval = pick([]time.Duration{time.Millisecond, 200 * time.Millisecond, time.Second}, s.random)
	}
	if s.leases {
		config.MaxUnsaved = pick([]int{0, 0, 2 * allCoins}, s.random)
	}
	if len(s.servers) > 1 && s.slot == 0 {
		config.MayClaim = func(place *world.Map) bool { return place.Origin.X > 0 }
	}
	return config
}

// errorLog fails the simulation for a panic that the library has caught.
type errorLog struct{ server *server }

func (l errorLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (l errorLog) WithAttrs([]slog.Attr) slog.Handler               { return l }
func (l errorLog) WithGroup(string) slog.Handler                    { return l }

func (l errorLog) Handle(_ context.Context, record slog.Record) error {
	text := record.Message
	record.Attrs(func(attribute slog.Attr) bool {
		text += " " + attribute.String()
		if err, isError := attribute.Value.Any().(error); isError {
			text += stackOf(err)
		}
		return true
	})
	if record.Message != "a world was not saved" {
		l.server.fail("the log says: %s", text)
	}
	return nil
}

func stackOf(err error) string {
	if panicked, found := errors.AsType[*fault.Panic](err); found {
		return "\n" + string(panicked.Stack)
	}
	return ""
}

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// excused reports an error that the store's faults, another server or the stream's end can cause.
func (s *server) excused(err error) bool {
	return errors.Is(err, greenroom.ErrClosed) && s.ended || s.db != nil && isAny(err,
		errInjected, context.DeadlineExceeded, store.ErrOwned, store.ErrFenced, greenroom.ErrLeaseLost, greenroom.ErrNotReady, greenroom.ErrOverloaded)
}

func (s *server) failed(err error) {
	s.note("hears %v", err)
	// A pin names a map, which may have been renamed.
	if !s.excused(err) && !errors.Is(err, greenroom.ErrUnknownName) {
		s.fail("%s: OnError: %v", s.name, err)
	}
}

func (s *server) note(format string, arguments ...any) {
	s.transcript = append(s.transcript, line{s.ticks, s.name, format, arguments})
}

func (s *server) now() time.Duration { return s.epoch + s.room.Now() }

// trusted reports that no other server can have taken this one's maps.
func (s *server) trusted() (safe bool) {
	if !s.leases {
		return true
	}
	s.db.with(s.name, func(l *link) {
		// A session that has begun within this tick has a lease of its own, which does nothing for the last one's chunks.
		reopened := slices.ContainsFunc(s.db.events, func(next event) bool { return next.server == s.name && next.snapshot == nil })
		safe = time.Since(l.renewed) < lease && !reopened
	})
	return safe
}

// alone reports that no other server can commit between a question to the store and its answer.
func (s *server) alone() bool {
	return len(s.servers) == 1 && !slices.ContainsFunc(s.started, func(other *server) bool { return other != s && !other.ledger.settled() })
}

// thing returns an entity as this server must know it.
func (s *server) thing(id greenroom.EntityID) thing {
	found := s.rawThing(id)
	if s.stream.Level() != nil && s.mapOf(site{Map: doomedMap}) == nil {
		found = found.sentHome(id)
	}
	return found.at(id, s.now())
}

// rawThing returns an entity as it was last changed.
func (s *server) rawThing(id greenroom.EntityID) thing {
	if found, changed := s.ledger.find(id); changed {
		return found
	}
	return s.world[id]
}

func (s *server) change(id greenroom.EntityID, edit func(*thing)) {
	before := s.thing(id)
	after := before
	edit(&after)
	after = after.at(id, s.now())
	switch {
	case after == before:
	case s.db == nil:
		s.world[id] = after
	default:
		s.ledger.open[id] = after
	}
}

// modelled reports that what the game does to an actor changes the world.
func (s *server) modelled(a *actor) bool {
	return !a.transient && a.round == s.round
}

func (s *server) spawned(entity *greenroom.Entity) error {
	object := entity.Object()
	a := &actor{Entity: entity, id: entity.ID(), class: object.Class, round: s.round, bornIn: s.round, transient: object.Class == "bird", stages: 1}
	s.note("spawns %s in %s at %v", a.id, entity.Chunk().Name(), entity.Place())
	if s.live[a.id] != nil {
		s.fail("%s has %s twice", s.name, a.id)
	}
	if !s.trusted() {
		s.fail("%s spawns %s with no lease", s.name, a.id)
	}
	if designed(a.id) && a.id != idOf(object, entity.Index()) {
		s.fail("%s has the id %s", idOf(object, entity.Index()), a.id)
	}
	if pooled := greenroom.ValueOf[mob](entity); pooled != nil {
		if pooled.owner != nil {
			s.fail("%s got the object of %s", a.id, pooled.owner.id)
		}
		pooled.owner = a
	}
	s.live[a.id] = a
	s.actors = append(s.actors, a)
	s.counts.spawns++
	s.checkActor(a)
	s.reenter(a)
	return nil
}

func (s *server) passed(entity *greenroom.Entity, from, to int) {
	a := s.live[entity.ID()]
	if a == nil || a.Entity != entity || a.stages != from {
		s.fail("%s went from stage %d to %d out of turn", entity.ID(), from, to)
		return
	}
	a.stages = to
	s.reenterFrom(a.bornIn, a)
}

func (s *server) despawned(entity *greenroom.Entity) {
	id := entity.ID()
	s.note("despawns %s", id)
	if a := s.live[id]; a != nil {
		a.despawning = true
		defer func() { a.despawning = false }()
	}
	s.passed(entity, 1, 0)
	delete(s.live, id)
}

func (s *server) orphaned(orphan greenroom.Orphan) {
	s.note("hears of the orphan %v", orphan)
	s.counts.orphans++
	s.orphans[string(orphan.ID)] = true
	if file := orphan.Object.File; file != "" {
		s.orphans[orphanKey(file[len(file)-len(firstFile(0)):], orphan.Object.Editor, orphan.Index)] = true
	}
}

// tick runs one tick, and in a lockstep room waits for that to be possible.
func (s *server) tick(steps int) {
	const longestStall = 20 * time.Minute
	for began := time.Now(); !s.broken(); time.Sleep(max(tickInterval/2, time.Since(began)/8)) {
		synctest.Wait()
		s.readCommits()
		report := s.room.Tick(greenroom.Budget{Steps: steps, IgnoreGrant: true})
		s.lacksDoomed = s.lacksDoomed || s.stream.Level() != nil && s.mapOf(site{Map: doomedMap}) == nil
		if s.opening && !report.Stalled {
			s.epoch = s.core().World().Now() - s.room.Now()
		}
		if !s.opening || !report.Stalled {
			s.endTick()
		}
		if !report.Stalled {
			break
		}
		s.counts.stalls++
		if time.Since(began) > longestStall {
			s.fail("%s stalls for ever (%v): %+v", s.name, s.stream.Err(), s.stream.Stats())
		}
	}
	s.ticks++
	synctest.Wait()
	s.readCommits()
	s.checkTick()
}

func (s *server) endTick() {
	s.ledger.endTick()
	s.latest = max(s.latest, s.now())
}

func (s *server) swap() {
	if s.design == s.simulation.design {
		return
	}
	s.design = s.simulation.design
	s.note("swaps to design %d", s.design.revision)
	if err := s.pipe.Swap(s.t.Context(), s.source()); err != nil {
		s.fail("Swap: %v", err)
	}
	if !s.lockstep {
		return
	}
	synctest.Wait()
	next, _ := s.room.NextVersion()
	if err := s.room.MoveTo(next); err != nil {
		s.fail("MoveTo: %v", err)
	}
}

// close stops the server cleanly.
func (s *server) close() {
	s.note("closes")
	s.ended = true
	s.room.Close()
	s.endTick()
	s.cancel()
	if len(s.live)+len(s.chunks)+s.unanswered > 0 {
		s.fail("%s closed with %d entities, %d chunks and %d answers left", s.name, len(s.live), len(s.chunks), s.unanswered)
	}
	for _, each := range s.watchers {
		if len(each.seen) > 0 {
			s.fail("%d entities entered a view of %s and never left", len(each.seen), s.name)
		}
	}
}

// crash cancels the room. A server that dies also never reaches the store again.
func (s *server) crash(dies bool) {
	s.note("is cancelled, and dies: %v", dies)
	s.ended = true
	s.db.with(s.name, func(l *link) { l.dead = dies })
	s.cancel()
}
