package rooms_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
	"weak"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/pool"
)

func TestDetachLosesToAWriteOff(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		ctx, cancel := context.WithCancel(b.Context())
		room := b.pipe.NewRoom(ctx, greenroom.RoomConfig{})
		stash := b.bullets.In(room, pool.StashConfig{Reserve: 1})
		rig.Until(b.T, func() bool { return stash.State() == greenroom.Ready }, room)
		lease := rig.Must(stash.Get())
		cancel()
		b.count("written off", &b.writtenOff, 1)
		b.is(errOf(lease.Detach()), greenroom.ErrClosed)
		synctest.Wait()
		rig.Equal(b.T, "totals", b.pipe.Totals(), greenroom.Totals{Made: 1, WrittenOff: 1})
	})
}

func TestDeadHandlesDoNotShareAStashWithLiveOnes(t *testing.T) {
	t.Parallel()
	source := fstest.MapFS{"a.json": {Data: []byte("{}")}}
	rig.Run(t, greenroom.Config{Source: source}, func(t *testing.T, pipe *greenroom.Pipeline) {
		registration := rig.Must(greenroom.Register(pipe, "*.json", new(armoury).hooks()))
		room := rig.Room(t, pipe, greenroom.RoomConfig{})
		for _, destroy := range []func(*greenroom.Pool[bullet]) error{
			func(old *greenroom.Pool[bullet]) error { return old.Destroy(t.Context()) },
			func(*greenroom.Pool[bullet]) (err error) {
				err = registration.Destroy(t.Context())
				registration = rig.Must(greenroom.Register(pipe, "*.json", new(armoury).hooks()))
				return err
			},
		} {
			// The room has not heard from the old pool yet when the new one is asked for.
			old := registration.Pool("a.json")
			old.In(room, pool.StashConfig{})
			rig.Is(t, destroy(old), nil)
			live := registration.Pool("a.json").In(room, pool.StashConfig{Reserve: 1})
			rig.Until(t, func() bool { return live.State() >= greenroom.Ready }, room)
			rig.Is(t, live.Err(), nil)
			rig.Is(t, errOf(old.In(room, pool.StashConfig{}).Get()), pool.ErrDestroyed)
			rig.Equal(t, "the room's one stash", registration.Pool("a.json").In(room, pool.StashConfig{}), live)
			live.Close()
		}
	})
}

func TestParcelOfADestroyedPoolLeavesItsSuccessorsStash(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		_, stash := b.stash(pool.StashConfig{})
		to := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		b.is(greenroom.Transfer(rig.Must(stash.Get()), greenroom.TransferConfig[pool.Lease[bullet]]{To: to, OnArrive: func(pool.Lease[bullet]) {}}), nil)
		b.is(b.bullets.Destroy(b.Context()), nil)
		b.bullets = b.register("bullet")
		live := b.bullets.In(to, pool.StashConfig{})
		rig.Tick(to)
		b.count("destroyed", &b.destroyed, 1)
		rig.Equal(b.T, "the room's one stash", b.bullets.In(to, pool.StashConfig{}), live)
	})
}

// Each hook closes the stash while its object is neither idle nor working.
func TestHookThatClosesItsOwnStash(t *testing.T) {
	t.Parallel()
	for _, hook := range []string{"New", "Reset"} {
		rig.Run(t, greenroom.Config{Cleanup: greenroom.CleanupConfig{MaxIdle: time.Second}}, func(t *testing.T, pipe *greenroom.Pipeline) {
			var stash *greenroom.Stash[bullet]
			closeIn := func(running string) {
				if running == hook {
					stash.Close()
					synctest.Wait()
				}
			}
			bullets := rig.Must(greenroom.RegisterPrototype(pipe, "bullet", nil, pool.Hooks[bulletSpec, bullet]{
				New:   func(*bulletSpec) (*bullet, error) { closeIn("New"); return &bullet{}, nil },
				Reset: func(*bullet) { closeIn("Reset") },
			}))
			room, other := rig.Room(t, pipe, greenroom.RoomConfig{}), rig.Room(t, pipe, greenroom.RoomConfig{})
			stash = bullets.In(room, pool.StashConfig{})
			bullets.In(other, pool.StashConfig{})
			rig.Tick(room, other)
			if lease, err := stash.Get(); hook == "New" {
				rig.Is(t, err, greenroom.ErrClosed)
			} else {
				rig.Is(t, lease.Release(), nil)
			}
			time.Sleep(time.Minute)
			snapshot := rig.Must(pipe.Snapshot(t.Context()))
			rig.Equal(t, hook+": totals", snapshot.Totals, greenroom.Totals{Made: 1, Destroyed: 1})
			rig.Equal(t, hook+": cleaning", snapshot.Cleaning, false)
		})
	}
}

func TestObjectMadeWhileItsPoolIsDestroyedIsNotWrittenOff(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		var (
			bullets *greenroom.Pool[bullet]
			first   pool.Lease[bullet]
		)
		bullets = rig.Must(greenroom.RegisterPrototype(pipe, "bullet", nil, pool.Hooks[bulletSpec, bullet]{
			New: func(*bulletSpec) (*bullet, error) {
				if first.Valid() {
					// The stash then holds nothing, and the pool closes its page.
					err := errors.Join(bullets.Destroy(t.Context()), errOf(first.Detach()))
					synctest.Wait()
					return &bullet{}, err
				}
				return &bullet{}, nil
			},
		}))
		room := rig.Room(t, pipe, greenroom.RoomConfig{})
		stash := bullets.In(room, pool.StashConfig{})
		rig.Tick(room)
		first = rig.Must(stash.Get())
		second := rig.Must(stash.Get())
		rig.Until(t, func() bool { return !second.Valid() }, room)
		rig.Equal(t, "totals", pipe.Totals(), greenroom.Totals{Made: 2, Detached: 1, Destroyed: 1})
	})
}

func TestUnchangedAssetDoesNotKeepItsFirstSource(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		swap := func() weak.Pointer[testsource.Source] {
			source := testsource.New(map[string]string{"a.json": "{}"})
			rig.Is(t, pipe.Swap(t.Context(), source), nil)
			return weak.Make(source)
		}
		first := swap()
		bullets := rig.Must(greenroom.Register(pipe, "a.json", new(armoury).hooks())).Pool("a.json")
		rig.Is(t, bullets.PreloadNow(pool.Config{Count: 1}).Wait(t.Context()), nil)
		swap()
		synctest.Wait()
		runtime.GC()
		rig.Equal(t, "the first source is in memory", first.Value() != nil, false)
	})
}

func TestTickInsideResetDoesNotTrimTheObject(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		room := rig.Room(t, pipe, greenroom.RoomConfig{})
		bullets := rig.Must(greenroom.RegisterPrototype(pipe, "bullet", nil, pool.Hooks[bulletSpec, bullet]{
			New:   func(*bulletSpec) (*bullet, error) { return &bullet{}, nil },
			Reset: func(*bullet) { rig.Tick(room) },
		}))
		stash := bullets.In(room, pool.StashConfig{})
		rig.Tick(room)
		lease := rig.Must(stash.Get())
		rig.Is(t, bullets.Trim(t.Context(), 0), nil)
		rig.Is(t, lease.Release(), nil)
		rig.Equal(t, "totals", pipe.Totals(), greenroom.Totals{Made: 1})
	})
}

func TestStashLoadsWhileItsRoomWaitsToMove(t *testing.T) {
	t.Parallel()
	files := map[string]string{"a.json": `{"speed": 1}`, "late.json": "{}", "slow.json": "{}"}
	rig.Run(t, greenroom.Config{Loaders: 3}, func(t *testing.T, pipe *greenroom.Pipeline) {
		first, second := testsource.New(files), testsource.New(files)
		rig.Is(t, pipe.Swap(t.Context(), first), nil)
		registration := rig.Must(greenroom.Register(pipe, "*.json", new(armoury).hooks()))
		room := rig.Room(t, pipe, greenroom.RoomConfig{Follow: true})
		second.Set("a.json", `{"speed": 2}`)
		rig.Is(t, pipe.Swap(t.Context(), second), nil)
		resume := second.Hold("slow.json")
		defer resume()
		registration.Pool("slow.json").In(room, pool.StashConfig{})
		rig.Tick(room)

		// One stash is new, and the other has failed once.
		first.Fail("late.json", errJammed)
		fresh, late := registration.Pool("a.json").In(room, pool.StashConfig{}), registration.Pool("late.json").In(room, pool.StashConfig{})
		rig.Until(t, func() bool { return fresh.State() == greenroom.Ready && late.State() == greenroom.Failed }, room)
		first.Fail("late.json", nil)
		rig.Until(t, func() bool { return errOf(late.Get()) == nil }, room)
		rig.Equal(t, "speed before the move", rig.Must(fresh.Get()).Value().spec.Speed, 1)
		resume()
		rig.Until(t, func() bool { return room.Version() == pipe.Version() }, room)
		rig.Equal(t, "speed after it", rig.Must(fresh.Get()).Value().spec.Speed, 2)
	})
}

func TestRoomCancelledDuringNewFreesItsPlace(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{AutoExpand: true, Max: 1})
		ctx, cancel := context.WithCancel(b.Context())
		room := b.pipe.NewRoom(ctx, greenroom.RoomConfig{})
		stash := b.bullets.In(room, pool.StashConfig{})
		rig.Tick(room)
		b.newTakes = time.Second
		time.AfterFunc(time.Millisecond, cancel)
		b.is(errOf(stash.Get()), greenroom.ErrClosed)
		b.count("written off", &b.writtenOff, 1)
	})
}

func TestSpareThatBreaksAfterATickInsideResetIsNotCounted(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{Cleanup: greenroom.CleanupConfig{MaxIdle: time.Second}}, func(t *testing.T, pipe *greenroom.Pipeline) {
		room := rig.Room(t, pipe, greenroom.RoomConfig{})
		bullets := rig.Must(greenroom.RegisterPrototype(pipe, "bullet", nil, pool.Hooks[bulletSpec, bullet]{
			New:   func(*bulletSpec) (*bullet, error) { return &bullet{}, nil },
			Reset: func(*bullet) { rig.Tick(room); panic(errJammed) },
		}))
		stash := bullets.In(room, pool.StashConfig{})
		rig.Tick(room)
		rig.Is(t, rig.Must(stash.Get()).Release(), errJammed)
		rig.Until(t, func() bool { return !rig.Must(pipe.Snapshot(t.Context())).Cleaning }, room)
	})
}

func TestDeferredJobThatWasSlowStillEnds(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		room, steps := rig.Room(t, pipe, greenroom.RoomConfig{}), 0
		job := room.Schedule(greenroom.JobConfig{Deferred: true, Step: func() bool {
			time.Sleep(5 * time.Millisecond)
			steps++
			return steps == 4
		}})
		// Every tick has a little other work, so the job is never the step that is always taken.
		rig.Until(t, func() bool {
			room.Schedule(greenroom.JobConfig{Step: func() bool { return true }})
			return job.Done()
		}, room)
	})
}
