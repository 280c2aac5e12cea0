package rooms_test

import (
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

var tidy = greenroom.Config{Cleanup: greenroom.CleanupConfig{MaxIdle: 10 * time.Second, Interval: time.Second}}

// atRest checks that no timer is sending messages.
func (b *bench) atRest() {
	b.Helper()
	time.Sleep(2 * time.Second)
	before := rig.Messages(b.pipe)
	time.Sleep(time.Hour)
	rig.Equal(b.T, "messages at rest", rig.Messages(b.pipe), before)
}

func TestCleanupCountsFromTheLastUseAndRetiresThePool(t *testing.T) {
	t.Parallel()
	withBullets(t, tidy, func(b *bench) {
		b.preload(pool.Config{Count: 5})
		busy := len(rig.Actors(b.pipe))
		time.Sleep(6 * time.Second)
		b.is(b.get().Release(), nil)
		rig.Equal(b.T, "cleaning", rig.Must(b.pipe.Snapshot(b.Context())).Cleaning, true)
		time.Sleep(5500 * time.Millisecond)
		b.count("destroyed", &b.destroyed, 4)
		time.Sleep(6 * time.Second)
		b.count("destroyed", &b.destroyed, 5)

		snapshot := rig.Must(b.pipe.Snapshot(b.Context()))
		rig.Equal(b.T, "pools", len(snapshot.Pools), 0)
		rig.Equal(b.T, "cleaning", snapshot.Cleaning, false)
		rig.Equal(b.T, "actors", len(rig.Actors(b.pipe)), busy-1)
		b.atRest()

		_, stash := b.stash(pool.StashConfig{})
		got, _ := stash.GetMany(make([]pool.Lease[bullet], 9))
		rig.Equal(b.T, "the handle and its maximum survive", got, 5)
	})
}

func TestCleanupReachesSparesButNotReserves(t *testing.T) {
	t.Parallel()
	withBullets(t, tidy, func(b *bench) {
		room, stash := b.stash(pool.StashConfig{Reserve: 3})
		b.is(pool.ReleaseAll(b.take(stash, 10)), nil)
		for range 9 * time.Second / rig.TickInterval {
			rig.Tick(room)
		}
		b.count("destroyed early", &b.destroyed, 0)
		rig.Until(b.T, func() bool { return b.destroyed.Load() == 7 }, room)
		rig.Equal(b.T, "idle", stash.Idle(), 3)
		b.atRest()
	})
}

func TestCleanupHasNoTimerWhileEverythingIsInUse(t *testing.T) {
	t.Parallel()
	withBullets(t, tidy, func(b *bench) {
		lease := b.get()
		b.atRest()
		b.is(lease.Release(), nil)
		time.Sleep(9 * time.Second)
		b.count("destroyed early", &b.destroyed, 0)
		time.Sleep(3 * time.Second)
		b.count("destroyed", &b.destroyed, 1)
	})
}

func TestCleanupWaitsForAFrame(t *testing.T) {
	t.Parallel()
	config := tidy
	config.Frames.Manual = true
	withBullets(t, config, func(b *bench) {
		b.preload(pool.Config{Count: 5})
		time.Sleep(time.Minute)
		b.count("destroyed with no frame", &b.destroyed, 0)
		b.frame()
		b.count("destroyed", &b.destroyed, 5)
	})
}
