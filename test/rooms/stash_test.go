package rooms_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

func TestStashReusesObjectsAndRunsHooks(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		room, stash := b.stash(pool.StashConfig{})
		first := rig.Must(stash.Get())
		object := first.Value()
		object.damage = 9
		rig.Equal(b.T, "the asset", object.spec.Speed, 3)
		b.is(object.self.Release(), nil)

		second := rig.Must(stash.Get())
		rig.Equal(b.T, "the object", second.Value(), object)
		rig.Equal(b.T, "damage after Reset", object.damage, 0)
		room.Close()
		b.count("made", &b.made, 1)
		b.count("inits", &b.inits, 2)
		b.count("resets", &b.resets, 2)
		rig.Equal(b.T, "idle after Close", b.snapshot().Idle, 1)
		b.is(errOf(stash.Get()), greenroom.ErrClosed)
	})
}

func TestHotPathSendsNoMessageAndAllocatesNothing(t *testing.T) {
	withBullets(t, greenroom.Config{}, func(b *bench) {
		room, stash := b.stash(pool.StashConfig{Reserve: 100})
		leases := make([]pool.Lease[bullet], 100)
		frame := func() {
			rig.Must(stash.GetMany(leases))
			_ = pool.ReleaseAll(leases)
			room.Tick(greenroom.Budget{})
		}
		frame()
		synctest.Wait()
		before := rig.Messages(b.pipe)
		rig.Equal(b.T, "allocations", testing.AllocsPerRun(50, frame), 0)
		time.Sleep(time.Hour)
		rig.Equal(b.T, "messages", rig.Messages(b.pipe)-before <= 1, true) // The last frame's timer.
		before = rig.Messages(b.pipe)
		frame()
		time.Sleep(time.Hour)
		rig.Equal(b.T, "messages once at rest", rig.Messages(b.pipe), before)
	})
}

func TestBurstTakesPreloadedObjectsBeforeMakingAny(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 200, AutoExpand: true})
		room, stash := b.stash(pool.StashConfig{Reserve: 8})
		for range 5 {
			b.is(pool.ReleaseAll(b.take(stash, 200)), nil)
			for range 3 {
				rig.Tick(room)
			}
			rig.Equal(b.T, "spares are capped", stash.Idle() <= 8+32, true)
		}
		b.count("made", &b.made, 200)
		rig.Equal(b.T, "misses", b.snapshot().Misses, 0)
	})
}

func TestGetSaysWhyItFails(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 4})
		early := b.bullets.In(rig.Room(b.T, b.pipe, greenroom.RoomConfig{}), pool.StashConfig{})
		b.is(errOf(early.Get()), pool.ErrNotLoaded)

		hoarder, hoard := b.stash(pool.StashConfig{})
		room, stash := b.stash(pool.StashConfig{})
		held := b.take(hoard, 4)
		rig.Tick(hoarder)
		_, err := stash.Get()
		b.is(err, pool.ErrFull)
		rig.Equal(b.T, "names the location", strings.HasPrefix(err.Error(), "bullet: "), true)
		b.is(errOf(stash.TryGet()), pool.ErrNoneIdle)

		b.is(pool.ReleaseAll(held), nil)
		rig.Tick(hoarder)
		b.is(errOf(stash.Get()), pool.ErrRefilling)
		rig.Until(b.T, func() bool { return errOf(stash.Get()) == nil }, room, hoarder)
		b.count("made", &b.made, 4)
	})
}

func TestStashLimitAndBadTerms(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		room, stash := b.stash(pool.StashConfig{Limit: 2})
		leases := make([]pool.Lease[bullet], 3)
		got, err := stash.GetMany(leases)
		b.is(err, pool.ErrFull)
		rig.Equal(b.T, "got", got, 2)
		rig.Equal(b.T, "the same stash", b.bullets.In(room, pool.StashConfig{Limit: 3}), stash)
		b.is(errOf(stash.Get()), nil)

		for field, config := range map[string]pool.StashConfig{"Reserve": {Reserve: -1}, "Limit": {Reserve: 5, Limit: 2}} {
			bad := b.bullets.In(room, config)
			if _, err := bad.Get(); bad.State() != greenroom.Failed || !strings.Contains(err.Error(), field) {
				b.Errorf("%+v: state %v, error %v", config, bad.State(), err)
			}
		}
	})
}

func TestReservesHoldFor300RoomsBesideOneThatLeaks(t *testing.T) {
	t.Parallel()
	const rooms, reserve, maximum = 300, 10, 3500
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 1000, AutoExpand: true, Max: maximum})
		leaker, leaks := b.stash(pool.StashConfig{})
		ready, start := make(chan struct{}), make(chan struct{})
		failures := make(chan error, rooms)
		for range rooms {
			go func() {
				room := b.pipe.NewRoom(b.Context(), greenroom.RoomConfig{})
				defer room.Close()
				stash := b.bullets.In(room, pool.StashConfig{Reserve: reserve})
				for stash.State() != greenroom.Ready {
					time.Sleep(rig.TickInterval)
					room.Tick(greenroom.Budget{})
				}
				ready <- struct{}{}
				<-start
				var failure error
				for range 10 {
					leases := make([]pool.Lease[bullet], reserve+5)
					got, err := stash.GetMany(leases)
					if got < reserve {
						failure = err
					}
					failure = errors.Join(failure, pool.ReleaseAll(leases[:got]))
					room.Tick(greenroom.Budget{})
					time.Sleep(rig.TickInterval)
				}
				failures <- failure
			}()
		}
		for range rooms {
			<-ready
		}
		close(start)
		for range 9 {
			for errOf(leaks.Get()) == nil {
				continue
			}
			rig.Tick(leaker)
		}
		if leaked := leaks.InUse(); leaked == 0 || leaked > maximum-rooms*reserve {
			b.Errorf("the leaker got %d", leaked)
		}
		for range rooms {
			b.is(<-failures, nil)
		}
		b.count("made", &b.made, maximum)
	})
}

func TestReserveThatCannotBeFilledFailsAndRecovers(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 5})
		first, _ := b.stash(pool.StashConfig{Reserve: 4})
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		stash := b.bullets.In(room, pool.StashConfig{Reserve: 3})
		rig.Until(b.T, func() bool { return stash.State() == greenroom.Failed }, room)
		b.is(stash.Err(), pool.ErrFull)
		first.Close()
		rig.Until(b.T, func() bool { return stash.State() == greenroom.Ready }, room)
	})
}

func TestBrokenHookCostsOneObjectAndFreesItsPlace(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{AutoExpand: true, Max: 1})
		room, stash := b.stash(pool.StashConfig{})
		for _, get := range []func() (pool.Lease[bullet], error){stash.Get, func() (pool.Lease[bullet], error) { return b.bullets.Get(b.Context()) }} {
			b.failNew.Store(1)
			b.is(errOf(get()), errJammed)
			rig.Tick(room)
			b.panicNew.Store(1)
			b.is(errOf(get()), greenroom.ErrPanic)
			rig.Tick(room)
			b.panicInit.Store(1)
			b.panicDestroy.Store(1)
			b.is(errOf(get()), greenroom.ErrPanic)
			rig.Tick(room)
			b.panicReset.Store(1)
			lease := rig.Must(get())
			b.is(lease.Release(), errJammed)
			b.is(lease.Release(), pool.ErrStale)
			rig.Tick(room)
		}
		b.count("made", &b.made, 4)
		b.count("destroyed", &b.destroyed, 4)
		b.is(errOf(stash.Get()), nil)
	})
}

func TestBrokenObjectOfAReserveIsReplacedBeforeOthersAreServed(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 2})
		room, stash := b.stash(pool.StashConfig{Reserve: 2})
		leaker, leaks := b.stash(pool.StashConfig{})
		b.panicReset.Store(1)
		b.is(rig.Must(stash.Get()).Release(), greenroom.ErrPanic)
		rig.Until(b.T, func() bool { return errOf(leaks.Get()) == nil || stash.Idle() == 2 }, leaker, room)
		rig.Equal(b.T, "the leaker's", leaks.InUse(), 0)
	})
}

func TestReserveWhoseNewAlwaysFailsStopsTrying(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.failNew.Store(1000)
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		stash := b.bullets.In(room, pool.StashConfig{Reserve: 10})
		for range 100 {
			rig.Tick(room)
		}
		b.is(stash.Err(), errJammed)
		b.count("failures left", &b.failNew, 997)
		b.failNew.Store(0)
		rig.Must(stash.Get())
		rig.Until(b.T, func() bool { return stash.State() == greenroom.Ready }, room)
	})
}

func TestAdoptAndDetach(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{AutoExpand: true, Max: 2})
		room, stash := b.stash(pool.StashConfig{})
		mine, theirs := &bullet{damage: 1}, &bullet{damage: 2}
		inside, outside := rig.Must(stash.Adopt(mine)), rig.Must(b.bullets.Adopt(b.Context(), theirs))
		b.is(errOf(stash.Adopt(&bullet{})), pool.ErrFull)
		b.is(errOf(b.bullets.Adopt(b.Context(), &bullet{})), pool.ErrFull)

		rig.Equal(b.T, "detached", rig.Must(inside.Detach()), mine)
		rig.Equal(b.T, "detached", rig.Must(outside.Detach()), theirs)
		b.is(inside.Release(), pool.ErrStale)
		b.is(errOf(outside.Detach()), pool.ErrStale)
		rig.Equal(b.T, "hooks run", b.inits.Load()+b.resets.Load(), 0)
		rig.Tick(room)
		b.take(stash, 2)
		rig.Equal(b.T, "totals", b.pipe.Totals(), greenroom.Totals{Made: 2, Adopted: 2, Detached: 2})
	})
}

func TestReleaseAfterCountsRoomTime(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{TickInterval: time.Second})
		stash := b.bullets.In(room, pool.StashConfig{})
		rig.Tick(room)
		timed, early := rig.Must(stash.Get()), rig.Must(stash.Get())
		b.is(timed.ReleaseAfter(time.Second), nil)
		b.is(timed.ReleaseAfter(3*time.Second), nil)
		b.is(early.ReleaseAfter(time.Second), nil)
		b.is(early.Release(), nil)
		reused := rig.Must(stash.Get())
		for _, want := range []bool{true, true, false} {
			room.Tick(greenroom.Budget{})
			rig.Equal(b.T, "still out", timed.Valid(), want)
		}
		rig.Equal(b.T, "the next borrower's lease", reused.Valid(), true)

		outside := rig.Must(b.bullets.Get(b.Context()))
		b.is(outside.ReleaseAfter(time.Second), pool.ErrWrongRoom)
		b.is(outside.Release(), nil)
	})
}

func TestGroupsReleaseAsAWhole(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		room, stash := b.stash(pool.StashConfig{})
		loose := rig.Must(stash.Get())
		wave := room.NewGroup()
		squad := wave.NewGroup()
		leader, soldier := rig.Must(stash.GetUnder(wave)), rig.Must(stash.GetUnder(squad))
		shot := rig.Must(stash.GetUnder(leader.Children()))
		job := room.Schedule(greenroom.JobConfig{Group: shot.Children(), Step: func() bool { return false }})
		deserter := rig.Must(stash.GetUnder(squad))
		b.is(deserter.MoveTo(stash.Group()), nil)
		rig.Equal(b.T, "members", slices.Collect(pool.Members[bullet](wave))[0], leader)

		b.is(wave.Release(), nil)
		rig.Equal(b.T, "any still out", leader.Valid() || soldier.Valid() || shot.Valid(), false)
		b.is(job.Err(), context.Canceled)
		b.is(errOf(stash.GetUnder(squad)), pool.ErrStale)
		b.is(errOf(stash.GetUnder(leader.Children())), pool.ErrStale)
		b.is(errOf(stash.GetUnder(rig.Room(b.T, b.pipe, greenroom.RoomConfig{}).NewGroup())), pool.ErrWrongRoom)
		next := rig.Must(stash.GetUnder(wave))

		rig.Equal(b.T, "in the default group", stash.Group().Len(), 2)
		b.is(stash.Group().Release(), nil)
		rig.Equal(b.T, "out", [3]bool{loose.Valid(), deserter.Valid(), next.Valid()}, [3]bool{false, false, true})

		b.bullets.In(room, pool.StashConfig{Group: wave})
		rig.Must(stash.Get())
		b.is(wave.Close(), nil)
		rig.Equal(b.T, "in use", stash.InUse(), 0)
	})
}

func TestWorkingIsSafeWhileReleasing(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		room, stash := b.stash(pool.StashConfig{})
		leases := b.take(stash, 6)
		var seen []int
		for lease := range stash.Working() {
			index := slices.Index(leases, lease)
			seen = append(seen, index)
			b.is(leases[index+1].Release(), nil)
			rig.Must(stash.Get())
		}
		rig.Equal(b.T, "visited", [3]int(seen), [3]int{0, 2, 4})

		others := b.register("other").In(room, pool.StashConfig{})
		rig.Tick(room)
		b.take(others, 2)
		rig.Equal(b.T, "in the room", len(slices.Collect(greenroom.Working[bullet](room))), 8)
		rig.Equal(b.T, "of another type", len(slices.Collect(greenroom.Working[int](room))), 0)
	})
}

func TestCancelledRoomIsWrittenOffWithoutAnotherTick(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 1, AutoExpand: true, Max: 3})
		ctx, cancel := context.WithCancel(b.Context())
		room := b.pipe.NewRoom(ctx, greenroom.RoomConfig{})
		stash := b.bullets.In(room, pool.StashConfig{})
		rig.Tick(room)
		leases := b.take(stash, 3)
		objects := []*bullet{leases[0].Value(), leases[1].Value(), leases[2].Value()}
		cancel()
		<-room.Done()
		b.count("written off", &b.writtenOff, 3)

		_, next := b.stash(pool.StashConfig{Reserve: 3})
		for _, lease := range b.take(next, 3) {
			rig.Equal(b.T, "lent again", slices.Contains(objects, lease.Value()), false)
		}
		b.is(errOf(stash.Get()), greenroom.ErrClosed)
		b.is(leases[0].Release(), nil)
		room.Close()
		b.count("resets", &b.resets, 0)
		rig.Equal(b.T, "totals", b.pipe.Totals(), greenroom.Totals{Made: 6, WrittenOff: 3})
	})
}
