package streams_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	. "github.com/greenroom/greenroom/internal/testkit/streamrig" //nolint:revive // The tests read as transcripts.
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/store/bolt"
)

// keeping is one way in which a world outlasts its server.
type keeping struct {
	*World
	// db is nil for exports.
	db     *memstore.Store
	export []byte
}

// onEachStore runs a test on virtual time, on a bolt file and on a store with leases. PostgreSQL needs real
// time, so the conformance test holds it to what that store does.
func onEachStore(t *testing.T, test func(k *keeping)) {
	t.Run("leases", func(t *testing.T) {
		inCorridor(t, func(w *World) { test(&keeping{World: w, db: memstore.New(w.T, memstore.Config{})}) })
	})
	t.Run("bolt", func(t *testing.T) {
		path := t.TempDir() + "/world.db"
		inCorridor(t, func(w *World) {
			file := rig.Must(bolt.Open(path))
			// Clean-ups run in reverse, so this one follows the rooms' Close.
			w.T.Cleanup(func() {
				time.Sleep(time.Minute)
				rig.Is(w.T, file.Close(), nil)
			})
			test(&keeping{World: w, db: memstore.Wrap(w.T, file)})
		})
	})
}

func everyWay(t *testing.T, test func(k *keeping)) {
	t.Run("export", func(t *testing.T) { inCorridor(t, func(w *World) { test(&keeping{World: w}) }) })
	onEachStore(t, test)
}

// start opens a server on what the last one left.
func (k *keeping) start(config greenroom.StreamConfig) *Game {
	if k.db != nil {
		config.Store = k.db
	}
	g := k.Play(Setup{Stream: config})
	if k.export != nil {
		rig.Is(k.T, g.Restore(k.export), nil)
	}
	g.Until(func() bool { return g.Level() != nil })
	return g
}

func (k *keeping) stop(g *Game) {
	k.T.Helper()
	if k.db == nil {
		k.export = rig.Must(g.Export())
	}
	g.Room.Close()
	if k.db != nil {
		rig.Is(k.T, g.Commit().Wait(k.T.Context()), nil)
	}
}

func (k *keeping) restart(g *Game) *Game {
	k.T.Helper()
	k.stop(g)
	return k.start(greenroom.StreamConfig{})
}

func activate(g *Game, names ...string) *greenroom.Pin {
	g.T.Helper()
	pin := g.Pin(names...)
	g.Until(pin.Ready)
	return pin
}

func commit(g *Game) {
	g.T.Helper()
	commit := g.Commit()
	g.Until(func() bool { return rig.Ended(commit) })
	rig.Is(g.T, commit.Err(), nil)
}

// whereIs activates everything, and lists the chunks that have an object's entity.
func whereIs(g *Game, editor string) (chunks string) {
	g.T.Helper()
	g.Until(g.PinAll().Ready)
	for _, entity := range g.FindAll(testworld.ID(editor)) {
		chunks += entity.Chunk().Name() + " "
	}
	return strings.TrimSpace(chunks)
}

func TestCrashAtTheBorder(t *testing.T) {
	t.Run("export", func(t *testing.T) {
		inCorridor(t, func(w *World) {
			g := w.Play(Setup{})
			activate(g, "0,0", "1,0")
			for _, x := range []float64{50, 150, 750} {
				rig.Is(w.T, g.Entity("0,0/0").Move(at(x)), nil)
				next := (&keeping{World: w, export: rig.Must(g.Export())}).start(greenroom.StreamConfig{})
				rig.Equal(w.T, "after a crash", whereIs(next, "0,0/0"), fmt.Sprint(int(x/100), ",0"))
			}
		})
	})
	for moment, want := range map[string]string{"before": "0,0", "after": "1,0"} {
		t.Run(moment, func(t *testing.T) {
			onEachStore(t, func(k *keeping) {
				g := k.start(greenroom.StreamConfig{Server: store.Server{Name: "doomed"}})
				activate(g, "0,0", "1,0")
				// The server dies in its commit: nothing more of it gets through but the end of its session.
				dead := false
				k.db.SetHook(func(ctx context.Context, call memstore.Call, perform func(context.Context) error) error {
					if call.Server != "doomed" || call.Op != memstore.Commit {
						return perform(ctx)
					}
					if moment == "after" && !dead {
						rig.Is(k.T, perform(ctx), nil)
					}
					dead = true
					return errors.New("killed")
				})
				rig.Is(k.T, g.Entity("0,0/0").Move(at(150)), nil)
				g.Ticks(40)
				g.Room.Close()
				last := g.Commit().Wait(k.T.Context())
				rig.Equal(k.T, "after a crash", whereIs(k.start(greenroom.StreamConfig{}), "0,0/0"), want)
				for _, err := range []error{last, k.Pipe.Close(k.T.Context())} {
					if moment == "before" {
						checkError(k.T, err, nil, "were not saved", "killed")
					} else {
						rig.Is(k.T, err, nil)
					}
				}
			})
		})
	}
}

func TestHomeReloads(t *testing.T) {
	everyWay(t, func(k *keeping) {
		g := k.start(greenroom.StreamConfig{})
		home, host := activate(g, "0,0"), activate(g, "1,0")
		rig.Is(k.T, g.Entity("0,0/0").Move(at(150)), nil)
		for name, pin := range map[string]*greenroom.Pin{"0,0": home, "1,0": host} {
			pin.Release()
			g.Until(func() bool { return g.Chunk(name) == nil })
			activate(g, name)
			rig.Equal(k.T, "after "+name+" reloaded", len(g.FindAll(testworld.ID("0,0/0"))), 1)
			rig.Equal(k.T, "its chunk", g.Entity("0,0/0").Chunk().Name(), "1,0")
		}
		rig.Equal(k.T, "after a restart", whereIs(k.restart(g), "0,0/0"), "1,0")
	})
}

func TestRareMonster(t *testing.T) {
	everyWay(t, func(k *keeping) {
		g := k.start(greenroom.StreamConfig{})
		pin, killed := activate(g, "0,0"), time.Now()
		g.Entity("0,0/0").RemoveFor(time.Hour)
		until := func(elapsed time.Duration) {
			time.Sleep(time.Until(killed.Add(elapsed)))
			g.Ticks(2)
		}
		until(10 * time.Minute)
		pin.Release()
		until(20 * time.Minute)
		k.stop(g)
		if k.db != nil {
			// With a store, the time in which no server runs counts.
			time.Sleep(15 * time.Minute)
		}
		g = k.start(greenroom.StreamConfig{})
		activate(g, "0,0")
		until(59 * time.Minute)
		rig.Equal(k.T, "at 59 minutes", g.Entity("0,0/0"), nil)
		until(time.Hour)
		rig.Equal(k.T, "at 60", len(g.FindAll(testworld.ID("0,0/0"))), 1)
	})
}

func TestPileUp(t *testing.T) {
	everyWay(t, func(k *keeping) {
		const limit = 200
		g := k.start(greenroom.StreamConfig{MaxSpawned: limit, Spawn: slowSpawn})
		activate(g, "0,0")
		var last greenroom.EntityID
		for _, x := range []float64{550, 50} {
			for range limit {
				last = spawnRock(g, "", x)
			}
			_, err := g.Spawn(greenroom.SpawnConfig{Class: "rock", Place: at(x)})
			checkError(k.T, err, greenroom.ErrChunkFull, "200")
		}
		for g.Stream.Entity(last) == nil {
			if used := g.Room.Tick(greenroom.Budget{Time: 2 * time.Millisecond}).Used; used > 2*time.Millisecond {
				k.T.Fatalf("a tick took %v", used)
			}
			time.Sleep(rig.TickInterval)
		}
		rig.Is(k.T, g.Stream.Entity(last).Move(at(-300)), greenroom.ErrOutside)
		rig.Equal(k.T, "where it stays", g.Stream.Entity(last).Position(), along(50))
		g = k.restart(g)
		activate(g, "0,0", "5,0")
		rig.Equal(k.T, "live", g.Stats().Spawned, 2*limit+4)
	})
}

func TestHorseAndCart(t *testing.T) {
	everyWay(t, func(k *keeping) {
		team := testworld.Cell{Objects: []testworld.Object{{Editor: "horse", Class: "rock", Group: "team"}, {Editor: "cart", Class: "rock", Group: "team"}}}
		k.Source.Set(testworld.Path("0,0"), string(team.File().Data))
		g := k.start(greenroom.StreamConfig{})
		west, east := activate(g, "0,0"), activate(g, "1,0")
		for _, name := range []string{"ox", "plough"} {
			rig.Must(g.Spawn(greenroom.SpawnConfig{Class: "rock", Name: name, Group: "yoke", Place: at(90)}))
		}
		g.Settle()
		live := func() string {
			return fmt.Sprint(g.Entity("horse").Live(), g.Entity("cart").Live(), g.Stream.Entity("ox").Live(), g.Stream.Entity("plough").Live())
		}
		for step := range 5 {
			for _, ahead := range []*greenroom.Entity{g.Entity("horse"), g.Stream.Entity("ox")} {
				rig.Is(k.T, ahead.Move(at(101+float64(step))), nil)
			}
			for _, behind := range []*greenroom.Entity{g.Entity("cart"), g.Stream.Entity("plough")} {
				rig.Is(k.T, behind.Move(at(91+float64(step))), nil)
			}
		}
		rig.Equal(k.T, "handovers", g.Stats().Handovers, 4)
		west.Release()
		g.Settle()
		rig.Equal(k.T, "without the west", live(), "true true true true")

		activate(g, "0,0")
		east.Release()
		for range 30 {
			g.Room.Tick(greenroom.Budget{Steps: 1})
			rig.Equal(k.T, "in every tick", g.Entity("horse").Live(), g.Entity("cart").Live())
		}
		rig.Equal(k.T, "without the east", live(), "false false false false")
		g = k.restart(g)
		activate(g, "1,0")
		rig.Equal(k.T, "after a restart", live()+fmt.Sprint(g.Entity("cart").Position()), "true true true true{95 50 0}")
	})
}

func TestGhost(t *testing.T) {
	everyWay(t, func(k *keeping) {
		g := k.start(greenroom.StreamConfig{})
		far := activate(g, "1,0", "2,0")
		player := watch(g, at(50), 110, 120)
		g.Until(func() bool { return player.enters == 4 })
		for number, vanish := range []func(){
			func() { rig.Is(k.T, g.Entity("0,0/0").Move(at(250)), nil) },
			func() { g.Entity("1,0/0").Remove() },
			far.Release,
		} {
			vanish()
			g.Settle()
			rig.Equal(k.T, "leaves", player.leaves, number+1)
		}
		rig.Equal(k.T, "enters", player.enters, 4)
	})
}

func TestBlinking(t *testing.T) {
	everyWay(t, func(k *keeping) {
		g := k.start(greenroom.StreamConfig{})
		player := watch(g, at(0), 30, 0)
		g.Until(player.Ready)
		for tick := range 1000 {
			rig.Is(k.T, g.Entity("0,0/0").Move(at(29.5+float64(tick%2))), nil)
			g.Ticks(1)
		}
		rig.Equal(k.T, "enters and leaves", fmt.Sprint(player.enters, player.leaves), "1 0")
	})
}
