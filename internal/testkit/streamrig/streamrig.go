// Package streamrig is what tests of streaming share: a game on a generated world that records its
// callbacks, and checks at the end that each was undone.
package streamrig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/pool"
)

// Spec is a prefab.
type Spec struct{ Health int }

// Thing is a pooled object.
type Thing struct {
	Spec *Spec
	Self pool.Lease[Thing]
	// Owner is the editor's id of its entity, from Spawn until Reset.
	Owner string
}

// Rock is the prefab of the class "rock", and Troll that of "troll".
const (
	Rock  = "prefabs/rock.json"
	Troll = "prefabs/troll.json"
)

// World is a pipeline on generated files.
type World struct {
	T      *testing.T
	Source *testsource.Source
	Pipe   *greenroom.Pipeline
	Things *greenroom.Registration[Thing]
}

// Source returns files with the prefabs added.
func Source(files fstest.MapFS) *testsource.Source {
	texts := map[string]string{Rock: `{"Health": 1}`, Troll: `{"Health": 50}`}
	for path, file := range files {
		texts[path] = string(file.Data)
	}
	return testsource.New(texts)
}

// Run runs test in a synctest bubble.
func Run(t *testing.T, files fstest.MapFS, config greenroom.Config, test func(w *World)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &World{T: t, Source: Source(files)}
		config.Decoders = append(testworld.Decoders(), config.Decoders...)
		if config.Source == nil {
			config.Source = w.Source
		}
		w.Pipe = rig.New(t, config)
		w.Things = rig.Must(greenroom.Register(w.Pipe, "prefabs/*.json", pool.Hooks[Spec, Thing]{
			New:   func(spec *Spec) (*Thing, error) { return &Thing{Spec: spec}, nil },
			Init:  func(self pool.Lease[Thing]) { self.Value().Self = self },
			Reset: func(thing *Thing) { thing.Owner = "" },
		}))
		test(w)
	})
}

// Reads counts the reads of a chunk's file.
func (w *World) Reads(chunk string) int { return w.Source.Reads(testworld.Path(chunk)) }

// Game is one room with one stream.
type Game struct {
	*World
	*greenroom.Stream
	Room *greenroom.Room
	// Log has a line for each callback, such as "spawn 0,0/1" or "ready 0,0".
	Log     []string
	Errors  []error
	Stalls  []greenroom.Stall
	Orphans []greenroom.Orphan

	spawned map[*greenroom.Entity]bool
	active  map[string]bool
}

// Setup is how a game differs from the default one, whose callbacks run before those given here.
type Setup struct {
	Room greenroom.RoomConfig
	// Location defaults to the generated world's.
	Location string
	// Stream's Radii default to 10 for everything, so that an observer in the middle of a chunk
	// wants that one alone.
	Stream greenroom.StreamConfig
}

// Prefabs are the default game's.
var Prefabs = map[string]string{"rock": Rock, "troll": Troll}

// Play opens a room and its stream.
func (w *World) Play(setup Setup) *Game {
	g := &Game{World: w, spawned: map[*greenroom.Entity]bool{}, active: map[string]bool{}}
	// Clean-ups run in reverse, so this one follows the room's Close.
	w.T.Cleanup(func() {
		if len(g.spawned)+len(g.active) > 0 {
			w.T.Errorf("%d entities and the chunks %v were never deactivated", len(g.spawned), g.active)
		}
	})
	g.Room = rig.Room(w.T, w.Pipe, setup.Room)
	config := setup.Stream
	if config.Radii == (greenroom.Radii{}) {
		config.Radii = greenroom.Radii{Active: 10, Preload: 10, Unload: 10}
	}
	if config.Prefabs == nil && config.Resolve == nil {
		config.Prefabs = Prefabs
	}
	g.recordEntities(&config)
	g.recordChunks(&config)
	config.OnError = before(config.OnError, func(err error) { g.Errors = append(g.Errors, err) })
	config.OnOrphan = before(config.OnOrphan, func(orphan greenroom.Orphan) { g.Orphans = append(g.Orphans, orphan) })
	config.OnStall = before(config.OnStall, func(stall greenroom.Stall) { g.Stalls = append(g.Stalls, stall) })
	if setup.Location == "" {
		setup.Location = testworld.Location
	}
	g.Stream = rig.Must(g.Room.Stream(setup.Location, config))
	return g
}

func before[T any](then, first func(T)) func(T) {
	return func(argument T) {
		if first(argument); then != nil {
			then(argument)
		}
	}
}

// Note adds a line to the log.
func (g *Game) Note(what string, entity *greenroom.Entity) {
	line := what + " " + cmp.Or(entity.Object().ID.Editor, string(entity.ID()))
	if entity.Index() > 0 {
		line += fmt.Sprint("*", entity.Index())
	}
	g.Log = append(g.Log, line)
}

func (g *Game) recordEntities(config *greenroom.StreamConfig) {
	spawn := config.Spawn
	config.Spawn = func(entity *greenroom.Entity) error {
		if thing := greenroom.ValueOf[Thing](entity); thing != nil {
			if thing.Owner != "" {
				g.T.Errorf("%v got the object of %s", entity.Object().ID, thing.Owner)
			}
			thing.Owner = entity.Object().ID.Editor
		}
		for _, other := range g.FindAll(entity.Object().ID) {
			if other != entity && other.Index() == entity.Index() {
				g.T.Errorf("%v is doubled", entity.Object().ID)
			}
		}
		if g.Note("spawn", entity); spawn != nil {
			if err := spawn(entity); err != nil {
				return err
			}
		}
		g.spawned[entity] = true
		return nil
	}
	config.Despawn = before(config.Despawn, func(entity *greenroom.Entity) {
		if !g.spawned[entity] {
			g.T.Errorf("%v despawned without having spawned", entity.Object().ID)
		}
		delete(g.spawned, entity)
		g.Note("despawn", entity)
	})
}

func (g *Game) recordChunks(config *greenroom.StreamConfig) {
	note := func(what string, wasActive bool) func(*greenroom.Chunk) {
		return func(chunk *greenroom.Chunk) {
			if g.active[chunk.Name()] != wasActive {
				g.T.Errorf("%s %s is out of turn", what, chunk.Name())
			}
			if g.active[chunk.Name()] = true; what == "deactivate" {
				delete(g.active, chunk.Name())
			}
			g.Log = append(g.Log, what+" "+chunk.Name())
		}
	}
	config.OnChunkActivate = before(config.OnChunkActivate, note("activate", false))
	config.OnChunkReady = before(config.OnChunkReady, note("ready", true))
	config.OnChunkDeactivate = before(config.OnChunkDeactivate, note("deactivate", true))
}

// At returns the middle of a chunk.
func At(column, row int) greenroom.Place {
	return greenroom.Place{Position: testworld.Center(column, row)}
}

// Ticks runs count ticks.
func (g *Game) Ticks(count int) {
	for range count {
		rig.Tick(g.Room)
	}
}

// Settle ticks for long enough that a small change has run its course.
func (g *Game) Settle() { g.Ticks(8) }

// Until ticks until done.
func (g *Game) Until(done func() bool) {
	g.T.Helper()
	rig.Until(g.T, done, g.Room)
}

// In returns the sorted names of the chunks in a state, with spaces between them.
func (g *Game) In(state greenroom.ChunkState) string {
	var names []string
	for chunk := range g.Chunks() {
		if chunk.State() == state {
			names = append(names, chunk.Name())
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// Expect settles, and checks which chunks are active and which preloaded.
func (g *Game) Expect(active, preloaded string) {
	g.T.Helper()
	g.Settle()
	rig.Equal(g.T, "active", g.In(greenroom.ChunkActive), active)
	rig.Equal(g.T, "preloaded", g.In(greenroom.ChunkPreloaded), preloaded)
}

// Logged empties the log, and returns those of its lines that start with one of prefixes, or all.
func (g *Game) Logged(prefixes ...string) string {
	lines := slices.DeleteFunc(g.Log, func(line string) bool {
		return len(prefixes) > 0 && !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
	})
	g.Log = nil
	return strings.Join(lines, "; ")
}

// Entity returns the live entity of the object with an editor's id, or nil.
func (g *Game) Entity(editor string) *greenroom.Entity { return g.Find(testworld.ID(editor)) }
