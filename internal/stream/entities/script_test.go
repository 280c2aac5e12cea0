package entities

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/gate"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/orphans"
	"github.com/greenroom/greenroom/internal/stream/records"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
	"github.com/greenroom/greenroom/world"
)

// script owns a world in memory and its chunks, as a stream would. The game notes "+name" for a spawn and "-name"
// for a despawn. The classes "", "npc" and "spark" spawn, and the last is transient.
type script struct {
	*testrow.Room
	world   *World
	records records.Records[Member]
	gate    gate.Gate
	loader  chunks.Loader
	chunks  map[rune]*heldChunk
	ticking bool
	// spawn and despawn, if set, run in the game's callbacks.
	spawn   func(*Entity) error
	despawn func(*Entity)
}

type heldChunk struct {
	Chunk
	data   chunks.Chunk
	wanted bool
}

func (s *script) Ticking() bool { return s.ticking }

func (s *script) BeginCalls() { s.ticking = true }
func (s *script) EndCalls()   { s.ticking = false }

func (s *script) AsInTick(run func()) {
	s.BeginCalls()
	defer s.EndCalls()
	run()
}

func nameOf(entity *Entity) string {
	return cmp.Or(entity.Object().ID.Editor, entity.Object().Name, entity.ID())
}

func play(t *testing.T, level ...string) *script { return playCrowded(t, 3, level...) }

func playCrowded(t *testing.T, maxSpawned int, level ...string) *script {
	s := &script{Room: testrow.NewRoom(t, level...), chunks: map[rune]*heldChunk{}}
	s.records = records.InMemory[Member]("level", s.Clock)
	s.loader = chunks.Loader{Room: s.Room, Notices: &s.Notices, Alarms: &s.Alarms, Classes: chunks.Classes{
		Prefabs: map[string]string{"": "", "npc": "", "spark": ""}, Transient: func(object *world.Object) bool { return object.Class == "spark" },
	}}
	s.world = New(Config{
		Config: members.Config{
			Room: s, Loader: &s.loader, Records: s.records, Gate: &s.gate, Wake: func() {}, MaxSpawned: maxSpawned,
			OnOrphan: func(orphan orphans.Orphan) { s.Note("orphan", cmp.Or(orphan.ID, orphan.Object.Editor, orphan.Chunk)) },
		},
		Hooks: Hooks{
			Spawn: func(entity *Entity) error {
				s.Note("+" + nameOf(entity))
				if s.spawn != nil {
					return s.spawn(entity)
				}
				return nil
			},
			Despawn: func(entity *Entity) {
				s.Note("-" + nameOf(entity))
				if s.despawn != nil {
					s.despawn(entity)
				}
			},
		},
	}, testrow.Level{}.Atlas())
	s.edit(level...)
	return s
}

// edit moves to another version of the level. The chunks that it changes must have been closed.
func (s *script) edit(level ...string) {
	s.Level = level
	atlas := s.Level.Atlas()
	s.records.SetAtlas(atlas, time.Time{})
	s.world.Rebase(atlas)
	for _, name := range slices.Sorted(maps.Keys(s.chunks)) {
		s.chunks[name].data.Describe(atlas.Index.Chunk(int(name-'a')), atlas.Map(0))
		s.chunks[name].Rebase()
	}
}

// open loads some chunks, which the next tick activates.
func (s *script) open(names string) {
	for _, name := range names {
		chunk, atlas := &heldChunk{wanted: true}, s.world.Atlas()
		s.chunks[name] = chunk
		chunk.data.Init(&s.loader, func() {})
		chunk.data.Describe(atlas.Index.Chunk(int(name-'a')), atlas.Map(0))
		chunk.data.Fetch(0)
		s.Deliver(string(name))
		for chunk.data.Phase == chunks.Resolving {
			chunk.data.ResolveStep()
		}
		chunk.Init(s.world, &chunk.data, func() {})
		chunk.ListPages()
		chunk.Attach()
		chunk.Load(s.records.HoldChunk(chunk.data.Map, chunk.data.Info, nil, nil, nil))
	}
}

// close has the next tick deactivate and unload some chunks.
func (s *script) close(names string) {
	for _, name := range names {
		s.chunks[name].wanted = false
	}
}

func (s *script) step() (stepped bool) {
	switch w := s.world; {
	case w.HasStep():
		w.Step()
	case w.HasRequestStep(true):
		w.RequestStep()
	case w.HasService():
		w.ServiceStep()
	case slices.ContainsFunc(slices.Sorted(maps.Keys(s.chunks)), s.stepChunk):
	case w.HasScan():
		w.ScanStep()
	default:
		return false
	}
	return true
}

func (s *script) stepChunk(name rune) (stepped bool) {
	switch chunk := s.chunks[name]; {
	case chunk.wanted && (chunk.State() == members.Inactive && chunk.Settled() || chunk.Open() && chunk.HasRiseStep()):
		chunk.RiseStep()
	case chunk.wanted:
		return false
	case chunk.State() != members.Inactive:
		chunk.LeaveStep()
	case !chunk.Detached():
		chunk.Detach()
	default:
		chunk.data.Unload()
		delete(s.chunks, name)
	}
	return true
}

// run is a tick of a second, which goes on while more holds. It checks the world's invariant after every step.
func (s *script) run(more func() bool) {
	s.Helper()
	s.Pass(time.Second)
	s.AsInTick(func() {
		s.world.BeginTick()
		for more() && s.step() {
			if err := s.world.Check(); err != nil {
				s.Fatal(err)
			}
		}
		s.world.EndTick()
	})
}

// tick takes every step, and checks what the game saw.
func (s *script) tick(want string) {
	s.Helper()
	s.run(func() bool { return true })
	s.Saw(want)
}

// shortTick ends with the first step in which an entity spawns or despawns.
func (s *script) shortTick(want string) {
	s.Helper()
	count := func() int64 { return s.world.Totals.Spawned + s.world.Totals.Despawned }
	before := count()
	s.run(func() bool { return count() == before })
	s.Saw(want)
}

func at(chunk rune) levelindex.Place { return levelindex.Place{Position: testrow.Middle(chunk)} }

// entity returns the live one with an editor's id or a name, or nil.
func (s *script) entity(name string) *Entity {
	return cmp.Or(s.world.Find(world.ObjectID{Editor: name}), s.world.Entity(name))
}

func (s *script) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *script) add(name string, chunk rune, config members.SpawnConfig) error {
	config.Class, config.Name, config.Place = "npc", name, at(chunk)
	_, err := s.world.Spawn(&config)
	return err
}

// noteSlot notes the default slot of a keeper.
func (s *script) noteSlot(keeper interface{ LoadSlot(string) (string, error) }) {
	s.Helper()
	value, err := keeper.LoadSlot("")
	s.must(err)
	s.Note("has [" + value + "]")
}

func (s *script) noting(what string) func(error) { return func(err error) { s.Note(what, err) } }

func slot(value string) []state.Slot { return []state.Slot{{Value: value}} }
