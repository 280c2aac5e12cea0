package streams_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	. "github.com/greenroom/greenroom/internal/testkit/streamrig" //nolint:revive // The tests read as transcripts.
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/store"
)

// onCommit stands between the streams and the store's commits.
func (k *keeping) onCommit(hook func(ctx context.Context, perform func(context.Context) error) error) {
	k.db.SetHook(func(ctx context.Context, call memstore.Call, perform func(context.Context) error) error {
		if call.Op != memstore.Commit {
			return perform(ctx)
		}
		return hook(ctx, perform)
	})
}

func (k *keeping) stored() map[string]state.Content {
	contents := map[string]state.Content{}
	rig.Is(k.T, k.db.Scan(k.T.Context(), "default", func(record store.Record) error {
		contents[record.ID], _ = state.Decode(record)
		return nil
	}), nil)
	return contents
}

func named(name string) greenroom.StreamConfig {
	return greenroom.StreamConfig{Server: store.Server{Name: name, Address: name + ":7000"}}
}

func TestBusyDisk(t *testing.T) {
	onEachStore(t, func(k *keeping) {
		const limit = 100
		g := k.start(greenroom.StreamConfig{MaxUnsaved: limit})
		activate(g, "0,0")
		free := time.Now().Add(10 * time.Second)
		k.onCommit(func(ctx context.Context, perform func(context.Context) error) error {
			time.Sleep(time.Until(free))
			return perform(ctx)
		})
		made, refused := 0, 0
		for time.Until(free) > time.Second {
			_, err := g.Spawn(greenroom.SpawnConfig{Class: "rock", Place: at(10)})
			if err == nil {
				made++
			} else {
				rig.Is(k.T, err, greenroom.ErrOverloaded)
				refused++
			}
			start := time.Now()
			g.Room.Tick(greenroom.Budget{})
			rig.Equal(k.T, "a tick's wait", time.Since(start), 0)
			time.Sleep(rig.TickInterval)
		}
		stats, room := g.Stats(), rig.Must(k.Pipe.Snapshot(k.T.Context())).Rooms[0]
		if stats.Unsaved > limit+2 || refused == 0 || stats.UnsavedAge != 9*time.Second || room.UnsavedAge != stats.UnsavedAge || room.Unsaved != stats.Unsaved {
			k.T.Errorf("%d refused, %+v, %+v", refused, stats, room)
		}
		expectError(g, greenroom.ErrOverloaded, "not saved yet")
		g.Until(func() bool { return g.Stats().Unsaved == 0 })
		rig.Equal(k.T, "stored", len(k.stored()), made)
		rig.Equal(k.T, "the age", g.Stats().UnsavedAge, 0)
	})
}

func TestFullDisk(t *testing.T) {
	onEachStore(t, func(k *keeping) {
		g := k.start(greenroom.StreamConfig{})
		pin := activate(g, "0,0")
		spawnRock(g, "early", 10)
		commit(g)
		errFull := errors.New("no space left on device")
		k.onCommit(func(context.Context, func(context.Context) error) error { return errFull })
		spawnRock(g, "late", 10)
		rig.Is(k.T, greenroom.SaveState(g.Entity("0,0/0"), &wounds{5}), nil)
		pending := g.Commit()
		g.Ticks(160)
		expectError(g, errFull, `"default"`)
		if tries := k.db.Count(memstore.Commit) - 1; tries < 4 || tries > 10 || rig.Ended(pending) || len(k.stored()) != 1 {
			k.T.Errorf("%d tries in 8 s, and %d records stored", tries, len(k.stored()))
		}
		cycle(g, &pin, "0,0")
		rig.Equal(k.T, "a chunk that comes back before its commit", health(g.Entity("0,0/0")), 5)

		k.db.SetHook(nil)
		g.Until(func() bool { return rig.Ended(pending) })
		rig.Equal(k.T, "stored", len(k.stored()), 3)
	})
}

func TestCleanStop(t *testing.T) {
	const chunks = 1000
	for _, closes := range []string{"stream", "room"} {
		Run(t, testworld.Grid{Columns: chunks / 20, Rows: 20, Objects: 1, OneFile: true}.Files(), greenroom.Config{}, func(w *World) {
			k := &keeping{World: w, db: memstore.New(w.T, memstore.Config{})}
			g := k.start(greenroom.StreamConfig{Despawn: func(entity *greenroom.Entity) { rig.Is(w.T, greenroom.SaveState(entity, &wounds{1}), nil) }})
			g.Until(g.PinAll().Hurry().Ready)
			k.onCommit(func(ctx context.Context, perform func(context.Context) error) error {
				time.Sleep(3 * time.Second)
				return perform(ctx)
			})
			for chunk := range g.Chunks() {
				rig.Is(w.T, greenroom.SaveState(chunk, &wounds{2}), nil)
			}
			g.Commit()
			g.Ticks(2)
			if closes == "stream" {
				g.Close()
				g.Until(g.Closed)
			} else {
				g.Room.Close()
				rig.Is(w.T, w.Pipe.Close(w.T.Context()), nil)
			}
			rig.Equal(w.T, "the last commit", rig.Ended(g.Commit()) && g.Commit().Err() == nil, true)
			rig.Equal(w.T, "stored", len(k.stored()), 2*chunks)
			rig.Equal(w.T, "claims", len(rig.Must(k.db.Owners(w.T.Context(), "default"))), 0)
		})
	}
}

func TestClosingSaysWhatItCouldNotSave(t *testing.T) {
	onEachStore(t, func(k *keeping) {
		g := k.start(greenroom.StreamConfig{})
		activate(g, "0,0")
		k.onCommit(func(ctx context.Context, _ func(context.Context) error) error {
			<-ctx.Done()
			return ctx.Err()
		})
		spawnRock(g, "", 10)
		spawnRock(g, "", 10)
		g.Room.Close()
		ctx, cancel := context.WithTimeout(k.T.Context(), 5*time.Second)
		defer cancel()
		checkError(k.T, k.Pipe.Close(ctx), context.DeadlineExceeded, `2 records of the world "default" were not saved`)
		rig.Is(k.T, g.Commit().Wait(k.T.Context()), context.DeadlineExceeded)
	})
}

func TestACancelledRoomCommitsItsLastWholeTick(t *testing.T) {
	onEachStore(t, func(k *keeping) {
		ctx, cancel := context.WithCancel(k.T.Context())
		room := k.Pipe.NewRoom(ctx, greenroom.RoomConfig{})
		stream := rig.Must(room.Stream(testworld.Location, greenroom.StreamConfig{Store: k.db, SaveInterval: time.Hour, Prefabs: Prefabs}))
		rig.Until(k.T, stream.Pin("0,0").Ready, room)
		whole := rig.Must(stream.Spawn(greenroom.SpawnConfig{Class: "rock", Place: at(10)}))
		room.Tick(greenroom.Budget{})
		rig.Must(stream.Spawn(greenroom.SpawnConfig{Class: "rock", Place: at(10)}))
		cancel()
		time.Sleep(2 * time.Second)
		stored := k.stored()
		rig.Equal(k.T, "stored", fmt.Sprint(len(stored), stored[string(whole)].Data != nil), "1 true")
		rig.Equal(k.T, "claims", len(rig.Must(k.db.Owners(k.T.Context(), "default"))), 0)
		room.Close()
		checkError(k.T, stream.Commit().Wait(k.T.Context()), greenroom.ErrClosed, "were not saved")
		checkError(k.T, k.Pipe.Close(k.T.Context()), greenroom.ErrClosed, "were not saved")
	})
}

func TestOvertaken(t *testing.T) {
	onEachStore(t, func(k *keeping) {
		g := k.start(greenroom.StreamConfig{})
		activate(g, "0,0")
		// The first commit seems to fail, and lands after all the others.
		late := make(chan func(context.Context) error, 1)
		var first atomic.Bool
		k.onCommit(func(ctx context.Context, perform func(context.Context) error) error {
			if first.Swap(true) {
				return perform(ctx)
			}
			late <- perform
			return errors.New("timed out")
		})
		for value := range 2 {
			rig.Is(k.T, greenroom.SaveState(g.Entity("0,0/0"), &wounds{value + 1}), nil)
			g.Commit()
			g.Ticks(1)
		}
		commit(g)
		rig.Is(k.T, (<-late)(k.T.Context()), nil)
		g = k.restart(g)
		activate(g, "0,0")
		rig.Equal(k.T, "the later state", health(g.Entity("0,0/0")), 2)
	})
}

func TestSecondWriter(t *testing.T) {
	onEachStore(t, func(k *keeping) {
		first, second := k.start(named("first")), k.start(named("second"))
		activate(first, "0,0")
		spawnRock(first, "heirloom", 10)
		player := second.Observe(at(50))
		second.Ticks(3)
		expectError(second, store.ErrOwned, `"first" at first:7000`)
		owner, _ := player.Elsewhere().Owner()
		rig.Equal(k.T, "the owner", owner.Address, "first:7000")
		rig.Equal(k.T, "no stall, and nothing spawned", player.Stalled() || second.Stats().Spawned > 0, false)
		rig.Is(k.T, answer(second, func(done func(error)) {
			second.Owner("grid", func(server *store.Server, err error) {
				rig.Equal(k.T, "asked", server.Name, "first")
				done(err)
			})
		}), nil)

		first.Drain()
		first.Until(first.Drained)
		second.Until(func() bool { return second.Stream.Entity("heirloom") != nil })
		first.Ticks(30)
		owner, _ = first.Chunk("0,0").Owner()
		rig.Equal(k.T, "a drained server's chunk", first.Chunk("0,0").State().String()+" "+owner.Name, "elsewhere second")
	})
}

func TestFrozenOwner(t *testing.T) {
	inCorridor(t, func(w *World) {
		k := &keeping{World: w, db: memstore.New(w.T, memstore.Config{})}
		frozen, heir := k.start(named("frozen")), k.start(named("heir"))
		activate(frozen, "0,0")
		rig.Is(w.T, greenroom.SaveState(frozen.Entity("0,0/0"), &wounds{1}), nil)
		commit(frozen)
		thaw := make(chan struct{})
		k.db.SetHook(func(ctx context.Context, call memstore.Call, perform func(context.Context) error) error {
			if call.Server == "frozen" {
				<-thaw
			}
			return perform(context.WithoutCancel(ctx))
		})
		rig.Is(w.T, errors.Join(greenroom.SaveState(frozen.Entity("0,0/0"), &wounds{2}), frozen.Entity("0,0/1").Move(at(750))), nil)
		doomed, start := frozen.Commit(), time.Now()
		frozen.Ticks(1)
		activate(heir, "0,0")
		rig.Equal(w.T, "the takeover came within the lease and a second", time.Since(start) <= 11*time.Second, true)
		rig.Is(w.T, greenroom.SaveState(heir.Entity("0,0/0"), &wounds{3}), nil)
		commit(heir)

		close(thaw)
		frozen.Until(func() bool { return frozen.Chunk("0,0").State() == greenroom.ChunkElsewhere })
		rig.Is(w.T, doomed.Err(), store.ErrFenced)
		rig.Is(w.T, doomed.Err(), greenroom.ErrLeaseLost)
		rig.Is(w.T, errors.Join(frozen.Errors...), greenroom.ErrLeaseLost)
		k.stop(frozen)
		heir = k.restart(heir)
		rig.Equal(w.T, "its handover was refused", whereIs(heir, "0,0/1"), "0,0")
		rig.Equal(w.T, "and its commit", health(heir.Entity("0,0/0")), 3)
	})
}

func TestAnOutageLongerThanTheLeaseLosesNothing(t *testing.T) {
	inCorridor(t, func(w *World) {
		k := &keeping{World: w, db: memstore.New(w.T, memstore.Config{})}
		g := k.start(greenroom.StreamConfig{})
		pin := activate(g, "0,0")
		k.db.SetHook(func(context.Context, memstore.Call, func(context.Context) error) error {
			return errors.New("connection refused")
		})
		survivor := spawnRock(g, "", 10)
		g.Ticks(170)
		rig.Equal(w.T, "live before the lease is over", g.Stats().Spawned-g.Stats().Despawned, 0)
		rig.Is(w.T, errors.Join(g.Errors...), greenroom.ErrLeaseLost)
		g.Ticks(600)
		k.db.SetHook(nil)
		g.Until(pin.Ready)
		rig.Equal(w.T, "afterwards", g.Stream.Entity(survivor).Live(), true)
	})
}

func TestAStoredWorldKeepsEventsAndChunkStateAndOnlyWhatItUses(t *testing.T) {
	onEachStore(t, func(k *keeping) {
		k.Source.Set("world.rules.yaml", `events: {dawn: {activate: ["7,0"]}}`)
		g := k.start(greenroom.StreamConfig{})
		pin := g.PinAll()
		g.Until(pin.Ready)
		for _, entity := range liveEntities(g) {
			rig.Is(k.T, errors.Join(greenroom.SaveState(entity, &wounds{1}), greenroom.SaveState(entity.Chunk(), &wounds{2})), nil)
		}
		checkError(k.T, greenroom.SaveState(g.Entity("0,0/0"), new(strings.Repeat("x", 600<<10))), loader.ErrTooLarge)
		pin.Release()
		g.Ticks(40)
		rig.Equal(k.T, "records in memory", g.Stats().Records, 0)
		rig.Is(k.T, g.Fire("dawn"), nil)

		rig.Is(k.T, g.Reset(), greenroom.ErrStored)
		_, err := g.Export()
		rig.Is(k.T, err, greenroom.ErrStored)
		rig.Is(k.T, g.Restore(nil), greenroom.ErrStored)
		g.Settle()

		g = k.restart(g)
		g.Expect("7,0", "")
		rig.Equal(k.T, "state", fmt.Sprint(health(g.Entity("7,0/0")), health(g.Chunk("7,0"))), "1 2")
		rig.Equal(k.T, "records in memory", g.Stats().Records, 3)
	})
}

func TestADamagedRecordIsReportedAndKept(t *testing.T) {
	onEachStore(t, func(k *keeping) {
		g := k.start(greenroom.StreamConfig{})
		activate(g, "0,0")
		rig.Is(k.T, greenroom.SaveState(g.Entity("0,0/0"), &wounds{1}), nil)
		spawnRock(g, "hero", 10)
		commit(g)
		k.stop(g)
		damage := func(change bool) (checksums string) {
			session := rig.Must(k.db.Open(k.T.Context(), "default", store.SessionConfig{Lease: time.Minute}))
			rig.Must(session.Claim(k.T.Context(), []string{"grid"}))
			records := rig.Must(session.Read(k.T.Context(), store.Query{IDs: []string{"hero", "grid#world.grid?0,0/0:rock"}}))
			sum := uint32(0)
			for _, record := range records {
				if change {
					record.Data[10] ^= 1
				}
				sum += state.Checksum(record.Data[:len(record.Data)-1])
			}
			rig.Is(k.T, errors.Join(session.Commit(k.T.Context(), 1, records), session.Close(k.T.Context())), nil)
			return fmt.Sprint(len(records), sum)
		}
		damaged := damage(true)

		g = k.start(greenroom.StreamConfig{})
		activate(g, "0,0")
		rig.Equal(k.T, "spawned", g.Logged("spawn"), "spawn 0,0/1")
		rig.Equal(k.T, "errors", len(g.Errors), 2)
		checkError(k.T, g.Errors[0], loader.ErrMalformed, "damaged")
		checkError(k.T, answer(g, func(done func(error)) {
			rig.Must(g.Spawn(greenroom.SpawnConfig{Class: "rock", Name: "hero", Place: at(10), Done: done}))
		}), loader.ErrMalformed, "hero")
		rig.Is(k.T, g.Chunk("0,0").Respawn(testworld.ID("0,0/0")), nil)
		k.stop(g)
		rig.Equal(k.T, "what the store has", damage(false), damaged)
	})
}
