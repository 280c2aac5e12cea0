package rooms_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/pool"
)

func ammunition(changingSpeed string) *testsource.Source {
	return testsource.New(map[string]string{"changing.yaml": "speed: " + changingSpeed, "same.yaml": "speed: 7", "late.yaml": "speed: " + changingSpeed})
}

func (b *bench) speedIn(room *greenroom.Room, bullets *greenroom.Pool[bullet]) int {
	b.Helper()
	stash := bullets.In(room, pool.StashConfig{})
	rig.Until(b.T, func() bool { return stash.State() == greenroom.Ready }, room)
	lease := rig.Must(stash.Get())
	defer lease.Release() //nolint:errcheck // A failure would show in the totals.
	return lease.Value().spec.Speed
}

func TestRoomKeepsItsVersionOfPrefabs(t *testing.T) {
	t.Parallel()
	first := ammunition("1")
	withBullets(t, greenroom.Config{Source: first}, func(b *bench) {
		ammo := rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks()))
		changing, same := ammo.Pool("changing.yaml"), ammo.Pool("same.yaml")
		b.is(b.pipe.Preload(pool.Config{Location: "same.yaml", Count: 5}, pool.Config{Location: "changing.yaml", Count: 4, AutoExpand: true}).Wait(b.Context()), nil)
		old := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		rig.Equal(b.T, "before", b.speedIn(old, changing), 1)

		b.is(b.pipe.Swap(b.Context(), ammunition("2")), nil)
		outside := rig.Must(changing.Get(b.Context()))
		rig.Equal(b.T, "outside a room", outside.Value().spec.Speed, 2)
		b.is(outside.Release(), nil)
		fresh := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		rig.Equal(b.T, "in the new room", b.speedIn(fresh, changing), 2)
		rig.Equal(b.T, "in the old room", b.speedIn(old, changing), 1)
		rig.Equal(b.T, "first used after the swap", b.speedIn(old, ammo.Pool("late.yaml")), 1)
		b.speedIn(old, same)
		b.speedIn(fresh, same)
		rig.Equal(b.T, "the unchanged pool is shared", rig.Must(same.Snapshot(b.Context(), 0)).Misses, 0)

		rig.Equal(b.T, "released early", first.Releases(), 0)
		old.Close()
		rig.Tick(fresh)
		rig.Equal(b.T, "released", first.Releases(), 1)
		b.count("the old version's objects", &b.destroyed, 5)
		rig.Equal(b.T, "the changed pool is warm again", rig.Must(changing.Snapshot(b.Context(), 0)).Total, 4)
	})
}

func TestMaximumSpansVersions(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{Source: ammunition("1")}, func(b *bench) {
		b.bullets = rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks())).Pool("changing.yaml")
		b.preload(pool.Config{Count: 5})
		b.stash(pool.StashConfig{Reserve: 2})
		b.is(b.pipe.Swap(b.Context(), ammunition("2")), nil)
		room, stash := b.stash(pool.StashConfig{Reserve: 3})
		b.take(stash, 3)
		rig.Tick(room)
		b.is(errOf(stash.Get()), pool.ErrFull)
		rig.Equal(b.T, "totals", b.pipe.Totals(), greenroom.Totals{Made: 8, Destroyed: 3})
	})
}

func TestFollowingRoomMovesWholeAndRetiresOldObjects(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{Source: ammunition("1")}, func(b *bench) {
		ammo := rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks()))
		var told greenroom.ContentChange
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{Follow: true, OnContentChange: func(change greenroom.ContentChange) { told = change }})
		changing, same := ammo.Pool("changing.yaml").In(room, pool.StashConfig{}), ammo.Pool("same.yaml").In(room, pool.StashConfig{})
		rig.Tick(room)
		old, kept := rig.Must(changing.Get()), rig.Must(same.Get())

		b.is(b.pipe.Swap(b.Context(), ammunition("2")), nil)
		rig.Until(b.T, func() bool {
			lease := rig.Must(changing.Get())
			rig.Equal(b.T, "the speed of the room's version", lease.Value().spec.Speed, room.Version().Number)
			b.is(lease.Release(), nil)
			return told.To.Number == 2
		}, room)
		rig.Equal(b.T, "changed", strings.Join(told.Changed, ","), "changing.yaml")
		rig.Equal(b.T, "the working object", old.Value().spec.Speed, 1)

		rig.Tick(room)
		before := b.destroyed.Load()
		b.is(old.Release(), nil)
		b.is(kept.Release(), nil)
		rig.Tick(room)
		b.count("retired", &b.destroyed, before+1)
	})
}

func TestEveryRoomFollowsAFolderReloadedInPlace(t *testing.T) {
	t.Parallel()
	folder := ammunition("1")
	withBullets(t, greenroom.Config{Source: folder}, func(b *bench) {
		changing := rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks())).Pool("changing.yaml")
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		b.speedIn(room, changing)
		folder.Set("changing.yaml", "speed: 5")
		b.is(b.pipe.Reload(b.Context(), "changing.yaml"), nil)
		rig.Until(b.T, func() bool { return b.speedIn(room, changing) == 5 }, room)
	})
}

func TestRoomCancelledWhileFollowingFreesBothVersions(t *testing.T) {
	t.Parallel()
	first, second := ammunition("1"), ammunition("2")
	withBullets(t, greenroom.Config{Source: first}, func(b *bench) {
		ctx, cancel := context.WithCancel(b.Context())
		room := b.pipe.NewRoom(ctx, greenroom.RoomConfig{Follow: true})
		b.speedIn(room, rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks())).Pool("changing.yaml"))
		b.is(b.pipe.Swap(b.Context(), second), nil)
		rig.Tick(room)
		b.is(b.pipe.Swap(b.Context(), ammunition("3")), nil)
		cancel()
		synctest.Wait()
		rig.Equal(b.T, "releases", [2]int{first.Releases(), second.Releases()}, [2]int{1, 1})
	})
}
