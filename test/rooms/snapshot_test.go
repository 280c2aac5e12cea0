package rooms_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

func TestSnapshotCountsAndSummary(t *testing.T) {
	t.Parallel()
	withBullets(t, byHand(greenroom.FrameConfig{}), func(b *bench) {
		b.preload(pool.Config{Count: 2, AutoExpand: true})
		b.register("line\nbreak").Preload(pool.Config{Count: 7, Priority: 3})
		room, stash := b.stash(pool.StashConfig{})
		b.is(pool.ReleaseAll(b.take(stash, 5)[:3]), nil)
		rig.Tick(room)

		snapshot := rig.Must(b.pipe.Snapshot(b.Context()))
		want := greenroom.PoolSnapshot{
			Config: pool.Config{Location: "bullet", Count: 2, AutoExpand: true}, Idle: 3, InUse: 2, Total: 5, Peak: 5, Hits: 2, Misses: 3,
			Holders: []greenroom.HolderSnapshot{{Name: "room-1", Room: 1, Held: 5, InUse: 2, Age: rig.TickInterval}},
		}
		rig.Equal(b.T, "pool", cmp.Diff(want, snapshot.Pools[0]), "")
		rig.Equal(b.T, "names", strings.Join(snapshot.Locations(), ","), "bullet,line\nbreak")
		rig.Equal(b.T, "queue", snapshot.Preloads[0], greenroom.PreloadSnapshot{
			Config: pool.Config{Location: "line\nbreak", Count: 7, Priority: 3}, State: greenroom.Instantiating, Progress: greenroom.Progress{Total: 7},
		})
		rig.Equal(b.T, "summary", snapshot.String(), `pools: 2, objects: 5, rooms: 1, preloads running: 1
POOL         IDLE  IN USE  TOTAL  PEAK  HITS  MISSES  LARGEST HOLDER
bullet       3     2       5      5     2     3       room-1: 2, oldest 50ms
line\nbreak  0     0       0      0     0     0       -
`)
	})
}

func TestPoolSnapshotListsItemsAndSkipsAStaleRoom(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		born := time.Now()
		b.preload(pool.Config{Count: 2})
		room, stash := b.stash(pool.StashConfig{})
		b.is(rig.Must(stash.Get()).Release(), nil)
		rig.Must(stash.Get())
		used := time.Now()

		go func() {
			time.Sleep(rig.TickInterval)
			room.Tick(greenroom.Budget{})
		}()
		rig.Equal(b.T, "items", cmp.Diff([]greenroom.ItemSnapshot{
			{State: greenroom.ItemInUse, Holder: "room-1", Created: born, LastUsed: used, Uses: 2},
			{State: greenroom.ItemIdle, Created: born, LastUsed: born},
		}, rig.Must(b.bullets.Snapshot(b.Context(), 10)).Items), "")

		time.Sleep(2 * time.Second)
		synctest.Wait()
		asked := time.Now()
		stale := rig.Must(b.bullets.Snapshot(b.Context(), 1))
		rig.Equal(b.T, "waited", time.Since(asked), 0)
		rig.Equal(b.T, "stale", stale.Holders[0].Stale, true)
		rig.Equal(b.T, "items", len(stale.Items), 1)
		rig.Equal(b.T, "state", stale.Items[0].State, greenroom.ItemLent)
	})
}

func TestLogTellsOfPreloadsRecallsCleanupsAndLeaks(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	config := tidy
	config.LeakAfter, config.Logger = time.Minute, slog.New(slog.NewTextHandler(&log, nil))
	withBullets(t, config, func(b *bench) {
		b.preload(pool.Config{Count: 5})
		b.is(b.bullets.Recall(b.Context()), nil)
		room, stash := b.stash(pool.StashConfig{})
		rig.Tick(room)
		b.is(rig.Must(stash.Get()).Release(), nil)
		rig.Must(stash.Get())
		outside := rig.Must(b.bullets.Get(b.Context()))
		time.Sleep(time.Hour)
		b.is(outside.Release(), nil)
	})
	for text, want := range map[string]int{
		"preload finished": 1, "pool recalled": 1, "pool cleaned up": 1, "lease held too long": 2, "snapshot_test.go:": 2, "holder=room-1": 1,
	} {
		if got := strings.Count(log.String(), text); got != want {
			t.Errorf("%q is logged %d times, want %d, in:\n%s", text, got, want, &log)
		}
	}
}
