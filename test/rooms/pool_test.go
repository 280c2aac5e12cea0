package rooms_test

import (
	"context"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/pool"
)

func (b *bench) get() pool.Lease[bullet] { return rig.Must(b.bullets.Get(b.Context())) }

func TestPatternServesAPoolPerLocation(t *testing.T) {
	t.Parallel()
	source := testsource.New(map[string]string{"ammo/fast.yaml": "speed: 9", "ammo/slow.json": `{"speed": 1}`, "ammo/bad.yaml": "sped: 1"})
	withBullets(t, greenroom.Config{Source: source}, func(b *bench) {
		ammo := rig.Must(greenroom.Register(b.pipe, "ammo/*", b.hooks()))
		rig.Equal(b.T, "reads before any use", len(source.Opened()), 0)
		for location, speed := range map[string]int{"ammo/fast.yaml": 9, "ammo/slow.json": 1} {
			lease := rig.Must(ammo.Pool(location).Get(b.Context()))
			rig.Equal(b.T, location, lease.Value().spec.Speed, speed)
			rig.Equal(b.T, "Location", lease.Location(), location)
			b.is(lease.Release(), nil)
		}
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		for location, want := range map[string]error{
			"ammo/bad.yaml": loader.ErrMalformed, "ammo/gone.yaml": fs.ErrNotExist,
			"guns/a.yaml": pool.ErrNotRegistered, "ammo/../../a.yaml": loader.ErrLocation,
		} {
			b.is(errOf(ammo.Pool(location).Get(b.Context())), want)
			b.is(ammo.Pool(location).Preload(pool.Config{Count: 1}).Wait(b.Context()), want)
			stash := ammo.Pool(location).In(room, pool.StashConfig{})
			rig.Tick(room)
			b.is(errOf(stash.Get()), want)
			rig.Equal(b.T, "state", stash.State(), greenroom.Failed)
		}
	})
}

func TestStashOfARepairedAssetRecovers(t *testing.T) {
	t.Parallel()
	source := testsource.New(map[string]string{"a.yaml": "speed: ["})
	withBullets(t, greenroom.Config{Source: source}, func(b *bench) {
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		stash := rig.Must(greenroom.Register(b.pipe, "a.yaml", b.hooks())).Pool("a.yaml").In(room, pool.StashConfig{})
		for range 100 {
			rig.Tick(room)
			b.is(errOf(stash.Get()), loader.ErrMalformed)
		}
		rig.Equal(b.T, "reads stay few", source.Reads("a.yaml") < 10, true)
		source.Set("a.yaml", "speed: 2")
		rig.Until(b.T, func() bool { return errOf(stash.Get()) == nil }, room)
	})
}

func TestRegisteringTwiceIsAnError(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		rig.Must(greenroom.Register(b.pipe, "ammo/*.yaml", b.hooks()))
		for _, pattern := range []string{"bullet", "ammo/*.yaml", "ammo/a.yaml", "ammo/**", "b*"} {
			b.is(errOf(greenroom.Register(b.pipe, pattern, b.hooks())), pool.ErrRegistered)
		}
		overlapping := rig.Must(greenroom.Register(b.pipe, "ammo/a*", b.hooks()))
		b.is(errOf(overlapping.Pool("ammo/a.yaml").TryGet()), pool.ErrRegistered)
		b.is(errOf(greenroom.Register(b.pipe, "../x", b.hooks())), loader.ErrLocation)
		rig.Equal(b.T, "a bad pattern is refused", errOf(greenroom.Register(b.pipe, "x[", b.hooks())) != nil, true)
		rig.Equal(b.T, "no New", errOf(greenroom.Register(b.pipe, "x", pool.Hooks[int, int]{})).Error(), "x: Hooks.New is nil")
	})
}

func TestGetAtTheMaximumIsFirstComeFirstServed(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 1})
		held := b.get()
		order := make(chan int, 5)
		impatient, giveUp := context.WithCancel(b.Context())
		for place := range 5 {
			go func() {
				ctx := b.Context()
				if place == 2 {
					ctx = impatient
				}
				if lease, err := b.bullets.Get(ctx); err == nil {
					order <- place
					_ = lease.Release()
				}
			}()
			synctest.Wait()
		}
		giveUp()
		rig.Equal(b.T, "waiters", b.snapshot().Waiters, 4)
		b.is(errOf(b.bullets.TryGet()), pool.ErrNoneIdle)
		b.is(held.Release(), nil)
		rig.Equal(b.T, "order", [4]int{<-order, <-order, <-order, <-order}, [4]int{0, 1, 3, 4})
		b.count("made", &b.made, 1)
	})
}

func TestGetEndsWithItsContextOrThePipeline(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 2})
		ctx, cancel := context.WithTimeout(b.Context(), time.Second)
		defer cancel()
		leases := make([]pool.Lease[bullet], 3)
		got, err := b.bullets.GetMany(ctx, leases)
		b.is(err, context.DeadlineExceeded)
		rig.Equal(b.T, "got", got, 2)

		failed := make(chan error)
		go func() { failed <- errOf(b.bullets.Get(b.Context())) }()
		synctest.Wait()
		b.is(b.pipe.Close(b.Context()), nil)
		b.is(<-failed, greenroom.ErrClosed)
		b.is(errOf(b.bullets.Get(b.Context())), greenroom.ErrClosed)
		b.count("destroyed under their holder", &b.destroyed, 0)
		b.is(pool.ReleaseAll(leases[:2]), nil)
		b.count("destroyed on release", &b.destroyed, 2)
	})
}

func TestWaiterGetsARoomsSpare(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 1})
		room, stash := b.stash(pool.StashConfig{})
		lease := rig.Must(stash.Get())
		served := make(chan error, 1)
		go func() { served <- b.get().Release() }()
		rig.Tick(room)
		b.is(lease.Release(), nil)
		rig.Tick(room)
		b.is(<-served, nil)
	})
}

func TestTryGetTakesEveryIdleObjectAndMakesNone(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.is(errOf(b.bullets.TryGet()), pool.ErrNoneIdle)
		b.preload(pool.Config{Count: 100, AutoExpand: true})
		var leases []pool.Lease[bullet]
		for range 100 {
			leases = append(leases, rig.Must(b.bullets.TryGet()))
		}
		b.is(errOf(b.bullets.TryGet()), pool.ErrNoneIdle)
		b.is(pool.ReleaseAll(leases), nil)
		b.count("made", &b.made, 100)
	})
}

func TestRecallTakesEffectInTheNextTick(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		room, stash := b.stash(pool.StashConfig{})
		leases, outside := b.take(stash, 3), b.get()
		b.is(leases[0].ReleaseAfter(time.Hour), nil)
		job := room.Schedule(greenroom.JobConfig{Group: leases[1].Children(), Step: func() bool { return true }})
		b.is(b.bullets.Recall(b.Context()), nil)
		rig.Equal(b.T, "valid before the tick", leases[0].Valid(), true)
		room.Tick(greenroom.Budget{})
		rig.Equal(b.T, "in use", stash.InUse(), 0)
		b.is(job.Err(), context.Canceled)
		b.count("told", &b.recalled, 3)
		b.count("resets", &b.resets, 3)
		b.is(outside.Release(), nil)
		b.count("destroyed", &b.destroyed, 0)
	})
}

func TestTrimSparesReservesAndWorkingObjects(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{Frames: greenroom.FrameConfig{Manual: true}}, func(b *bench) {
		b.preload(pool.Config{Count: 20, AutoExpand: true})
		room, stash := b.stash(pool.StashConfig{Reserve: 4})
		b.is(pool.ReleaseAll(b.take(stash, 6)[1:]), nil)
		b.is(b.bullets.Trim(b.Context(), 3), nil)
		rig.Equal(b.T, "destroyed when Trim returns", b.destroyed.Load(), 11)
		rig.Tick(room)
		b.pipe.StartFrame()
		b.count("destroyed with the room's spares", &b.destroyed, 13)
		rig.Equal(b.T, "the reserve", stash.Idle()+stash.InUse(), 4)
	})
}

func TestDestroyedPoolStaysDead(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 5, AutoExpand: true})
		room, stash := b.stash(pool.StashConfig{})
		inside, outside := rig.Must(stash.Get()), b.get()
		b.is(b.bullets.Destroy(b.Context()), nil)
		rig.Equal(b.T, "destroyed when Destroy returns", b.destroyed.Load(), 3)
		again := b.register("bullet")
		fresh := again.In(room, pool.StashConfig{})

		rig.Tick(room)
		rig.Equal(b.T, "still out", [2]bool{inside.Valid(), outside.Valid()}, [2]bool{false, true})
		b.count("told", &b.recalled, 1)
		b.is(outside.Release(), nil)
		b.count("destroyed", &b.destroyed, 5)

		b.is(errOf(stash.Get()), pool.ErrDestroyed)
		b.is(errOf(b.bullets.Get(b.Context())), pool.ErrDestroyed)
		b.is(b.bullets.Destroy(b.Context()), pool.ErrDestroyed)
		b.is(b.bullets.Preload(pool.Config{Count: 1}).Wait(b.Context()), pool.ErrDestroyed)
		b.is(errOf(fresh.Get()), nil)
	})
}

func TestDestroyUnderAPatternAndDestroyAll(t *testing.T) {
	t.Parallel()
	source := testsource.New(map[string]string{"a.yaml": "speed: 1", "b.yaml": "speed: 2"})
	withBullets(t, greenroom.Config{Source: source}, func(b *bench) {
		ammo := rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks()))
		first, twin := ammo.Pool("a.yaml"), ammo.Pool("a.yaml")
		warm := func() {
			b.is(b.pipe.Preload(pool.Config{Location: "a.yaml", Count: 1}, pool.Config{Location: "b.yaml", Count: 1}).Wait(b.Context()), nil)
		}
		warm()
		b.is(first.Destroy(b.Context()), nil)
		b.is(errOf(twin.TryGet()), pool.ErrDestroyed)
		b.is(rig.Must(ammo.Pool("a.yaml").Get(b.Context())).Release(), nil)

		b.is(ammo.Destroy(b.Context()), nil)
		rig.Equal(b.T, "destroyed", b.destroyed.Load(), 3)
		b.is(errOf(ammo.Pool("b.yaml").TryGet()), pool.ErrDestroyed)

		rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks()))
		warm()
		b.preload(pool.Config{Count: 1})
		b.is(b.pipe.DestroyPools(b.Context()), nil)
		rig.Equal(b.T, "live", b.pipe.Totals().Live(), 0)
		b.is(errOf(b.bullets.TryGet()), pool.ErrDestroyed)
	})
}

func TestCloseNamesAStuckHookAndDestroysItsLateObject(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.newTakes = time.Hour
		preload := b.bullets.Preload(pool.Config{Count: 5})
		synctest.Wait()
		ctx, cancel := context.WithTimeout(b.Context(), time.Second)
		defer cancel()
		rig.Equal(b.T, "error", b.pipe.Close(ctx).Error(), "pool hooks are still running for bullet: context deadline exceeded")
		b.is(preload.Wait(b.Context()), greenroom.ErrClosed)
		b.is(b.pipe.Close(b.Context()), nil)
		rig.Equal(b.T, "totals", b.pipe.Totals(), greenroom.Totals{Made: 1, Destroyed: 1})
	})
}
