// Package testheld holds the chunks of a [testrow.Level] with no stream, for the tests of the parts that ask how far
// chunks have come. It starts no goroutine.
package testheld

import (
	"cmp"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/collision"
	"github.com/greenroom/greenroom/internal/stream/entities"
	"github.com/greenroom/greenroom/internal/stream/gate"
	"github.com/greenroom/greenroom/internal/stream/held"
	"github.com/greenroom/greenroom/internal/stream/lanes"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/records"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
)

// Rig keeps its records in memory. The transcript has "+editor" for a spawn and "-editor" for a despawn, with
// its name for an entity that the game has made.
type Rig struct {
	*testrow.Room
	Set held.Set
	// Attended and Parked are for a test with players.
	Attended func(id string) bool
	Parked   func(id string)
}

// New returns a rig that has its level, and wants nothing yet.
func New(t *testing.T, level ...string) *Rig {
	r := &Rig{Room: testrow.NewRoom(t, level...)}
	s := &r.Set
	*s = held.Set{
		Planner: planner.New(planner.Radii{Active: 10, Preload: 10, Unload: 10, Grace: time.Minute}, listener{s}), Gate: &gate.Gate{},
		Collision: &collision.Space{},
		Loader:    &chunks.Loader{Room: r.Room, Notices: &r.Notices, Alarms: &r.Alarms, Classes: chunks.Classes{Prefabs: map[string]string{"": "", "hero": ""}}},
		Records:   records.InMemory[members.Member]("level", r.Clock), RecordsOpen: true,
		Wake: func() {}, OnAwaited: func(*planner.Entry, bool) {},
	}
	s.Lanes.Planner = s.Planner
	config := members.Config{
		Room: inTick{}, Loader: s.Loader, Records: s.Records, Gate: s.Gate, Wake: s.Wake, MaxSpawned: 100,
		Attended: func(id string) bool { return r.Attended(id) }, Parked: func(id string) { r.Parked(id) },
	}
	s.World = entities.New(entities.Config{Config: config, Hooks: entities.Hooks{
		Spawn:   func(entity *entities.Entity) error { r.Note("+" + nameOf(entity)); return nil },
		Despawn: func(entity *entities.Entity) { r.Note("-" + nameOf(entity)) },
	}}, testrow.Level{}.Atlas())
	s.Records.Listen(s.World)
	r.swap(r.Level.Atlas())
	return r
}

func nameOf(entity *entities.Entity) string {
	return cmp.Or(entity.Object().ID.Editor, entity.Object().Name)
}

type listener struct{ *held.Set }

func (listener) Fired(planner.Cause) {}

type inTick struct{}

func (inTick) Ticking() bool { return true }
func (inTick) BeginCalls()   {}
func (inTick) EndCalls()     {}

func (r *Rig) swap(atlas *state.Atlas) {
	s := &r.Set
	s.Atlas = atlas
	s.Records.SetAtlas(atlas, time.Time{})
	s.World.Rebase(atlas)
	s.Planner.Rebase(atlas.Index)
}

// Named chooses chunks for a pin.
func Named(names ...string) func(*levelindex.Index) []int {
	return func(index *levelindex.Index) []int { return index.Address(names) }
}

// Chunk returns the chunk with a name, or nil.
func (r *Rig) Chunk(name string) *held.Chunk { return held.Of(r.Set.Planner.Named(name)) }

// Tick takes every step that there is, and checks the transcript.
func (r *Rig) Tick(want string) {
	r.Helper()
	for r.Step() {
	}
	r.Saw(want)
}

// Step takes one step, and reports whether there was any.
func (r *Rig) Step() bool {
	s := &r.Set
	switch {
	case s.Planner.Busy():
		s.Planner.Step(1)
	case s.HasSweepStep():
		s.SweepStep()
	case s.World.HasStep():
		s.World.Step()
	case s.World.HasRequestStep(true):
		s.World.RequestStep()
	case s.World.HasService():
		s.World.ServiceStep()
	case s.HasUpdateStep():
		s.UpdateStep(r.swap)
	default:
		return r.stepIn(lanes.Leaving) || r.stepIn(lanes.Unloading) || s.CanFetch() && r.stepIn(lanes.Fetching) || r.stepIn(lanes.Resolving) ||
			!s.Clearing() && !s.Updating() && r.stepIn(lanes.Rising)
	}
	return true
}

func (r *Rig) stepIn(lane lanes.Lane) bool {
	if r.Set.Lanes.Len(lane) == 0 {
		return false
	}
	r.Set.Lanes.First(lane).Chunk.Step()
	return true
}
