package streams_test

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	. "github.com/greenroom/greenroom/internal/testkit/streamrig" //nolint:revive // The tests read as transcripts.
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

// corridor is ten chunks in a row, with two rocks in each.
func corridor(replaced ...testworld.Cell) fstest.MapFS {
	return testworld.Grid{Columns: 10, Rows: 1, Objects: 2}.Files(replaced...)
}

func inCorridor(t *testing.T, test func(w *World)) {
	t.Helper()
	Run(t, corridor(), greenroom.Config{}, test)
}

func along(x float64) world.Vec { return world.Vec{X: x, Y: 50} }

func withRadii(radii greenroom.Radii) Setup {
	return Setup{Stream: greenroom.StreamConfig{Radii: radii}}
}

func TestRadiiPreloadActivateAndUnload(t *testing.T) {
	inCorridor(t, func(w *World) {
		g := w.Play(withRadii(greenroom.Radii{Active: 20, Preload: 60, Unload: 120, LookAhead: -1}))
		g.Expect("", "")
		rig.Equal(w.T, "reads with nobody there", w.Reads("0,0")+w.Source.Reads(Rock), 0)

		player := g.Observe(At(0, 0))
		rig.Equal(w.T, "ready before a tick", g.Ready() || player.Ready(), false)
		g.Expect("0,0", "1,0")
		rig.Equal(w.T, "log", g.Logged(), "activate 0,0; spawn 0,0/0; spawn 0,0/1; ready 0,0")
		rig.Equal(w.T, "ready", g.Ready() && player.Ready(), true)
		rig.Equal(w.T, "objects warmed for both chunks", w.Pipe.Totals().Made, 4)
		rig.Equal(w.T, "reads of the third", w.Reads("2,0"), 0)

		player.Move(along(215))
		g.Expect("0,0 1,0 2,0", "")
		g.Logged()
		player.Move(along(221))
		g.Expect("1,0 2,0", "")
		rig.Equal(w.T, "log", g.Logged(), "despawn 0,0/1; despawn 0,0/0; deactivate 0,0")

		player.Remove()
		g.Expect("", "")
		rig.Equal(w.T, "stats", g.Stats(), greenroom.StreamStats{Loads: 3, Activations: 3, Deactivations: 3, Spawned: 6, Despawned: 6, Stalls: g.Stats().Stalls})
		for _, each := range rig.Must(w.Pipe.Snapshot(w.T.Context())).Pools {
			rig.Equal(w.T, "idle once all is given back", int64(each.Idle), w.Pipe.Totals().Made)
		}
	})
}

func TestObserversHaveTheirOwnRadiiAndShareChunks(t *testing.T) {
	inCorridor(t, func(w *World) {
		g := w.Play(Setup{})
		near, far := g.Observe(At(0, 0)), g.Observe(At(1, 0))
		rig.Is(w.T, far.SetRadii(greenroom.Radii{Active: 60}), nil)
		g.Expect("0,0 1,0 2,0", "")
		rig.Equal(w.T, "defaults", far.Radii(), greenroom.Radii{Active: 60, Preload: 90, Unload: 120, LookAhead: 30})
		near.Remove()
		g.Expect("0,0 1,0 2,0", "")
		rig.Is(w.T, far.SetRadii(greenroom.Radii{}), nil)
		g.Expect("1,0", "")
		rig.Equal(w.T, "activations", g.Stats().Activations, 3)
	})
}

func TestFloorsAreApartUnlessConfigured(t *testing.T) {
	Run(t, testworld.Grid{Columns: 1, Rows: 1, Floors: 3, Objects: 1}.Files(), greenroom.Config{}, func(w *World) {
		g := w.Play(Setup{})
		player := g.Observe(greenroom.Place{Position: world.Vec{X: 50, Y: 50, Z: 400}, Floor: 1})
		g.Expect("0,0,1", "")
		rig.Is(w.T, player.SetRadii(greenroom.Radii{Active: 10, FloorsAbove: 1}), nil)
		g.Expect("0,0,1 0,0,2", "")
		player.Teleport(greenroom.Place{Position: along(50), Floor: 3})
		g.Expect("0,0,3", "")
		rig.Equal(w.T, "reads of the ground floor", w.Reads("0,0"), 0)
	})
}

func TestNearestFirstAndLookingAhead(t *testing.T) {
	Run(t, corridor(), greenroom.Config{Loaders: 1}, func(w *World) {
		g := w.Play(withRadii(greenroom.Radii{Active: 250, Preload: 250, Unload: 400, LookAhead: 120}))
		player := g.Observe(greenroom.Place{Position: along(420)})
		g.Settle()
		rig.Equal(w.T, "order", g.Logged("ready"), "ready 4,0; ready 3,0; ready 5,0; ready 2,0; ready 6,0; ready 1,0")
		for x := 421.0; x < 445; x++ {
			player.Move(along(x))
			g.Ticks(1)
		}
		g.Expect("1,0 2,0 3,0 4,0 5,0 6,0", "7,0")
		rig.Equal(w.T, "reads behind", w.Reads("0,0"), 0)
	})
}

func TestAConfinedObserverSeesOneMapInItsCoordinates(t *testing.T) {
	files := fstest.MapFS{"town.world": {Data: []byte(`{"maps": [{"fileName": "street.tmx", "x": 0, "y": 0}, {"fileName": "cellar.tmx", "x": 50, "y": 0}]}`)}}
	for _, name := range []string{"street", "cellar"} {
		files[name+".tmx"] = &fstest.MapFile{Data: []byte(`<map orientation="orthogonal" width="10" height="10" tilewidth="10" tileheight="10">
			<objectgroup name="a"><object id="1" type="rock" x="5" y="6"/></objectgroup></map>`)}
	}
	Run(t, files, greenroom.Config{}, func(w *World) {
		g := w.Play(Setup{Location: "town.world"})
		player := g.Observe(greenroom.Place{Map: "cellar", Position: along(5)})
		g.Expect("cellar", "")
		for rock := range g.Chunk("cellar").Entities() {
			rig.Equal(w.T, "in the map", rock.Place(), greenroom.Place{Map: "cellar", Position: world.Vec{X: 5, Y: 6}})
			rig.Equal(w.T, "its home", rock.Home().Name, "cellar")
			rig.Equal(w.T, "in the world", rock.Position(), world.Vec{X: 55, Y: 6})
		}
		player.Teleport(greenroom.Place{Position: along(55)})
		g.Expect("cellar street", "")
		player.Teleport(greenroom.Place{Map: "celar"})
		g.Expect("", "")
		expectError(g, greenroom.ErrUnknownName, `did you mean "cellar"?`)
	})
}

// expectError checks the first error that was reported, and forgets them all.
func expectError(g *Game, want error, parts ...string) {
	g.T.Helper()
	if len(g.Errors) == 0 {
		g.T.Fatalf("no error was reported, want %v", want)
	}
	checkError(g.T, g.Errors[0], want, parts...)
	g.Errors = nil
}

func checkError(t *testing.T, err, want error, parts ...string) {
	t.Helper()
	if err == nil || want != nil && !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Fatalf("%q lacks %q", err, part)
		}
	}
}

func TestBadStreamInputIsRefusedByName(t *testing.T) {
	inCorridor(t, func(w *World) {
		g := w.Play(Setup{})
		for part, config := range map[string]greenroom.StreamConfig{
			"Radii.Active":    {Radii: greenroom.Radii{Active: math.NaN()}},
			"Radii.Preload":   {Radii: greenroom.Radii{Active: 2, Preload: 1}},
			"Radii.Unload":    {Radii: greenroom.Radii{Active: 2, Unload: 1}},
			"Radii.Grace":     {Radii: greenroom.Radii{Grace: -1}},
			"ActivationDelay": {ActivationDelay: 1},
			"Stages":          {Stages: []greenroom.Stage{{Deferred: true}, {}}},
		} {
			_, err := g.Room.Stream(testworld.Location, config)
			checkError(w.T, err, nil, part, testworld.Location)
		}
		_, err := g.Room.Stream("../world.grid", greenroom.StreamConfig{})
		rig.Is(w.T, err, loader.ErrLocation)

		player := g.Observe(At(0, 0))
		player.Move(world.Vec{X: math.Inf(1)})
		g.Expect("0,0", "")
		expectError(g, nil, "not finite")
		player.Teleport(greenroom.Place{Position: world.Vec{X: math.NaN()}})
		g.Expect("", "")
		expectError(g, nil, "not finite")
		player.Move(along(150))
		g.Expect("1,0", "")

		g.Room.Close()
		_, err = g.Room.Stream(testworld.Location, greenroom.StreamConfig{})
		rig.Is(w.T, err, greenroom.ErrClosed)
	})
}

func TestAFailedChunkIsRetriedAndBlocksNoNeighbour(t *testing.T) {
	inCorridor(t, func(w *World) {
		w.Source.Fail(testworld.Path("1,0"), fs.ErrPermission)
		g := w.Play(Setup{})
		pin := g.Pin("0,0", "1,0", "2,0")
		g.Ticks(200)
		g.Expect("0,0 2,0", "")
		rig.Equal(w.T, "failed", g.In(greenroom.ChunkFailed), "1,0")
		rig.Is(w.T, pin.Err(), fs.ErrPermission)
		expectError(g, fs.ErrPermission, `chunk "1,0"`, "chunks/1,0.cell")
		if reads := w.Reads("1,0"); reads < 3 || reads > 8 {
			w.T.Fatalf("%d reads in ten seconds", reads)
		}
		w.Source.Fail(testworld.Path("1,0"), nil)
		g.Until(pin.Ready)
		rig.Is(w.T, g.Chunk("1,0").Err(), nil)
	})
}

func TestAStreamNeverFloodsTheLoaders(t *testing.T) {
	const side = 50
	Run(t, testworld.Grid{Columns: side, Rows: side, OneFile: true}.Files(), greenroom.Config{MaxQueuedLoads: 2100}, func(w *World) {
		g := w.Play(Setup{})
		g.Until(g.Ready)
		resume := w.Source.Hold(testworld.Location)
		for number := range side * side {
			g.Observe(At(number%side, number/side))
		}
		g.Ticks(100)
		resume()
		g.Until(g.Ready)
		rig.Equal(w.T, "errors", len(g.Errors), 0)
	})
}

func TestAMissingLevelIsReportedAndRetried(t *testing.T) {
	inCorridor(t, func(w *World) {
		w.Source.Fail(testworld.Location, fs.ErrNotExist)
		g := w.Play(Setup{})
		player := g.Observe(At(0, 0))
		g.Settle()
		rig.Is(w.T, g.Err(), fs.ErrNotExist)
		rig.Equal(w.T, "stalled with no level", player.Stalled() && g.Level() == nil, true)
		w.Source.Fail(testworld.Location, nil)
		g.Until(g.Ready)
		rig.Equal(w.T, "chunks", len(g.Level().Chunks), 10)
		rig.Is(w.T, g.Err(), nil)
	})
}

func TestRoomsShareDecodedChunksAndNothingElse(t *testing.T) {
	inCorridor(t, func(w *World) {
		first, second := w.Play(Setup{}), w.Play(Setup{})
		first.Pin("0,0")
		second.Pin("0,0")
		rig.Until(w.T, func() bool { return first.Ready() && second.Ready() }, first.Room, second.Room)
		rig.Equal(w.T, "content", first.Chunk("0,0").Content(), second.Chunk("0,0").Content())
		rig.Equal(w.T, "level", first.Level(), second.Level())
		rig.Equal(w.T, "reads", w.Reads("0,0"), 1)
		first.Entity("0,0/0").Remove()
		rig.Equal(w.T, "the other room's rock", second.Entity("0,0/0").Live(), true)
	})
}

func TestCloseIsSlicedAndRoomCloseIsNot(t *testing.T) {
	inCorridor(t, func(w *World) {
		g := w.Play(Setup{})
		g.PinAll()
		g.Until(g.Ready)
		g.Close()
		g.Room.Tick(greenroom.Budget{Steps: 3})
		rig.Equal(w.T, "closed after three steps", g.Closed() || g.Stats().Despawned > 3, false)
		g.Until(g.Closed)
		rig.Equal(w.T, "despawned", g.Stats().Despawned, 20)

		g = w.Play(Setup{})
		g.PinAll()
		g.Until(g.Ready)
		g.Room.Close()
		rig.Equal(w.T, "closed with the room", g.Closed() && g.Stats().Despawned == 20, true)
	})
}

func TestCloseAfterCancellationStillDeactivates(t *testing.T) {
	inCorridor(t, func(w *World) {
		ctx, cancel := context.WithCancel(w.T.Context())
		room, despawned := w.Pipe.NewRoom(ctx, greenroom.RoomConfig{}), 0
		defer w.Source.Hold(testworld.Path("9,0"))()
		stream := rig.Must(room.Stream(testworld.Location, greenroom.StreamConfig{Prefabs: Prefabs, Despawn: func(entity *greenroom.Entity) {
			if greenroom.ValueOf[Thing](entity) != nil {
				despawned++
			}
		}}))
		stream.PinAll()
		rig.Until(w.T, func() bool { return stream.Stats().Active == 9 }, room)
		cancel()
		synctest.Wait()
		room.Close()
		rig.Equal(w.T, "despawned", despawned, 18)
		rig.Equal(w.T, "written off", w.Pipe.Totals().WrittenOff, 18)
	})
}

func TestAStreamAtRestCostsNothing(t *testing.T) {
	inCorridor(t, func(w *World) {
		g := w.Play(Setup{})
		player, x := g.Observe(At(3, 0)), 330.0
		g.Ticks(40)
		before := rig.Messages(w.Pipe)
		rig.Equal(w.T, "an idle tick", g.Room.Tick(greenroom.Budget{}), greenroom.TickReport{})
		g.Ticks(10)
		rig.Equal(w.T, "messages", rig.Messages(w.Pipe), before)
		rig.Equal(w.T, "allocations of a move within a chunk", testing.AllocsPerRun(30, func() {
			x++
			player.Move(along(x))
			g.Room.Tick(greenroom.Budget{})
		}), 0)
	})
}

func TestAHostWithNoTickIsWokenForEverything(t *testing.T) {
	inCorridor(t, func(w *World) {
		w.Source.Fail(testworld.Path("0,0"), fs.ErrPermission)
		g := w.Play(withRadii(greenroom.Radii{Active: 10, Grace: time.Minute}))
		ticks := 0
		serve := func(duration time.Duration) {
			for end := time.After(duration); ; ticks++ {
				select {
				case <-g.Room.Wake():
					g.Room.Tick(greenroom.Budget{})
				case <-end:
					return
				}
			}
		}
		player := g.Observe(At(0, 0))
		serve(time.Second)
		w.Source.Fail(testworld.Path("0,0"), nil)
		serve(time.Minute)
		rig.Equal(w.T, "after the retry", g.In(greenroom.ChunkActive), "0,0")
		player.Move(along(550))
		serve(59 * time.Second)
		rig.Equal(w.T, "in the grace time", g.In(greenroom.ChunkActive), "0,0 5,0")
		serve(2 * time.Second)
		rig.Equal(w.T, "after it", g.In(greenroom.ChunkActive), "5,0")
		rig.Equal(w.T, "few ticks", ticks < 100, true)
	})
}

func textFile(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func TestAWorldWithAMissingMapStreamsTheRest(t *testing.T) {
	files := fstest.MapFS{
		"town.world": textFile(`{"maps": [{"fileName": "street.tmx", "x": 0, "y": 0}, {"fileName": "gone.tmx", "x": 320, "y": 0}]}`),
		"street.tmx": tiledMap(`<object id="1" type="rock"/>`),
	}
	Run(t, files, greenroom.Config{}, func(w *World) {
		g := w.Play(Setup{Location: "town.world"})
		g.PinAll()
		g.Expect("street", "")
		expectError(g, fs.ErrNotExist, "gone.tmx")
	})
}
func tiledMap(objects string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(`<map orientation="orthogonal" width="10" height="10" tilewidth="32" tileheight="32">
		<objectgroup name="things">` + objects + `</objectgroup></map>`)}
}
