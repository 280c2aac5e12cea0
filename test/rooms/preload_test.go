package rooms_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/pool"
)

func byHand(frames greenroom.FrameConfig) greenroom.Config {
	frames.Manual = true
	return greenroom.Config{Frames: frames}
}

// frame runs one manual frame to its end.
func (b *bench) frame() {
	synctest.Wait()
	b.pipe.StartFrame()
	time.Sleep(time.Second)
}

func TestPreloadShowsEachState(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		files := testsource.New(map[string]string{"a.yaml": "speed: 1", "b.yaml": "speed: 2"})
		config := byHand(greenroom.FrameConfig{MaxObjects: 3})
		config.Source, config.Loaders = files, 1
		b := &bench{T: t, pipe: rig.New(t, config)}
		ammo := rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks()))
		resumeA, resumeB := files.Hold("a.yaml"), files.Hold("b.yaml")
		ammo.Pool("a.yaml").Preload(pool.Config{AutoExpand: true})
		synctest.Wait()
		preload := ammo.Pool("b.yaml").Preload(pool.Config{Count: 5})
		for _, step := range []struct {
			then  func()
			state greenroom.State
			done  int
		}{
			{func() {}, greenroom.Queued, 0}, {resumeA, greenroom.Loading, 0}, {resumeB, greenroom.Instantiating, 0},
			{b.frame, greenroom.Instantiating, 3}, {b.frame, greenroom.Ready, 5},
		} {
			step.then()
			synctest.Wait()
			rig.Equal(t, "state", preload.State(), step.state)
			rig.Equal(t, "progress", preload.Progress(), greenroom.Progress{Done: step.done, Total: 5})
		}
		<-preload.Done()
	})
}

func TestPreloadTopsUpAndMerges(t *testing.T) {
	t.Parallel()
	withBullets(t, byHand(greenroom.FrameConfig{MaxObjects: 4}), func(b *bench) {
		small := b.bullets.Preload(pool.Config{Count: 6, Priority: 2})
		b.frame()
		large := b.bullets.Preload(pool.Config{Count: 10, AutoExpand: true, Max: 11})
		b.frame()
		rig.Equal(b.T, "states", [2]greenroom.State{small.State(), large.State()}, [2]greenroom.State{greenroom.Ready, greenroom.Instantiating})
		rig.Equal(b.T, "config", b.snapshot().Config, pool.Config{Location: "bullet", Count: 10, Priority: 2, AutoExpand: true, Max: 11})
		b.frame()
		held := b.get()
		b.preload(pool.Config{Count: 10})
		b.preload(pool.Config{Count: 3})
		rig.Equal(b.T, "totals", b.pipe.Totals(), greenroom.Totals{Made: 10})

		b.preload(pool.Config{Count: 3, AutoExpand: true, Max: 4})
		b.frame()
		rig.Equal(b.T, "objects under a lower maximum", b.snapshot().Total, 4)
		b.is(held.Release(), nil)
	})
}

func TestAutoExpandAndMaxBoundGrowth(t *testing.T) {
	t.Parallel()
	for want, config := range map[int]pool.Config{2: {Count: 2, Max: 9}, 5: {Count: 2, AutoExpand: true, Max: 5}, 50: {Count: 2, AutoExpand: true}} {
		withBullets(t, greenroom.Config{}, func(b *bench) {
			b.preload(config)
			_, stash := b.stash(pool.StashConfig{})
			got, _ := stash.GetMany(make([]pool.Lease[bullet], 50))
			rig.Equal(b.T, "objects", got, want)
		})
	}
}

func TestBadPreloadConfigNamesItsField(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		for field, config := range map[string]pool.Config{
			"Count -1": {Count: -1}, "Max -1": {Count: 1, Max: -1}, "above the Max": {Count: 3, Max: 2},
			"AutoExpand": {}, "Location": {Location: "other", Count: 1}, "Count 99999999": {Count: 99999999},
		} {
			if err := b.bullets.Preload(config).Wait(b.Context()); err == nil || !strings.Contains(err.Error(), field) {
				b.Errorf("%+v: got %v, want an error about %s", config, err, field)
			}
		}
	})
}

func TestHigherPriorityPreloadsFirstAndNoneStarves(t *testing.T) {
	t.Parallel()
	withBullets(t, byHand(greenroom.FrameConfig{MaxObjects: 5}), func(b *bench) {
		low := b.register("low").Preload(pool.Config{Count: 10})
		high := b.register("high").Preload(pool.Config{Count: 10, Priority: 1})
		b.frame()
		b.frame()
		rig.Equal(b.T, "done", [2]int{high.Progress().Done, low.Progress().Done}, [2]int{10, 0})

		endless := b.register("endless").Preload(pool.Config{Count: 10000, Priority: 1000})
		for range 100 {
			b.frame()
		}
		rig.Equal(b.T, "states", [2]greenroom.State{low.State(), endless.State()}, [2]greenroom.State{greenroom.Ready, greenroom.Instantiating})
	})
}

func TestPreloadKeepsToTheFrameBudget(t *testing.T) {
	t.Parallel()
	withBullets(t, byHand(greenroom.FrameConfig{Budget: 10 * time.Millisecond}), func(b *bench) {
		b.newTakes = time.Millisecond
		b.bullets.Preload(pool.Config{Count: 1000})
		for range 10 {
			before := b.made.Load()
			b.frame()
			if made := b.made.Load() - before; made < 9 || made > 11 {
				b.Fatalf("a frame of 10 ms made %d objects of 1 ms", made)
			}
		}
	})
}

func TestPreloadNowSkipsQueueAndBudget(t *testing.T) {
	t.Parallel()
	withBullets(t, byHand(greenroom.FrameConfig{MaxObjects: 1, LocationInterval: time.Hour}), func(b *bench) {
		queued := b.register("queued").Preload(pool.Config{Count: 10, Priority: 9})
		<-b.bullets.PreloadNow(pool.Config{Count: 500}).Done()
		b.register("batch")
		<-b.pipe.PreloadNow(pool.Config{Location: "batch", Count: 5}).Done()
		b.count("made", &b.made, 505)
		b.is(queued.Wait(b.Context()), nil)
	})
}

func TestLocationIntervalSpacesPreloads(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{Frames: greenroom.FrameConfig{LocationInterval: time.Second}}, func(b *bench) {
		var configs []pool.Config
		for _, name := range []string{"a", "b", "c"} {
			b.register(name)
			configs = append(configs, pool.Config{Location: name, Count: 10})
		}
		preload := b.pipe.Preload(configs...)
		time.Sleep(900 * time.Millisecond)
		for _, want := range []int{10, 20, 30} {
			rig.Equal(b.T, "done", preload.Progress().Done, want)
			time.Sleep(time.Second)
		}
	})
}

func TestCancelledPreloadKeepsWhatItMade(t *testing.T) {
	t.Parallel()
	withBullets(t, byHand(greenroom.FrameConfig{MaxObjects: 3}), func(b *bench) {
		preload := b.bullets.Preload(pool.Config{Count: 10})
		b.frame()
		preload.Cancel()
		<-preload.Done()
		b.is(preload.Err(), context.Canceled)
		b.frame()
		rig.Equal(b.T, "totals", b.pipe.Totals(), greenroom.Totals{Made: 3})
	})
}

func TestPreloadReportsWhatFailed(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.failNew.Store(2)
		b.panicNew.Store(1)
		preload := b.pipe.Preload(pool.Config{Location: "bullet", Count: 10}, pool.Config{Location: "unknown", Count: 1})
		err := preload.Wait(b.Context())
		b.is(err, errJammed)
		b.is(err, pool.ErrNotRegistered)
		rig.Equal(b.T, "state", preload.State(), greenroom.Failed)
		rig.Equal(b.T, "progress", preload.Progress(), greenroom.Progress{Done: 7, Failed: 3, Total: 11})
	})
}

func TestStuckNewOccupiesOnlyItsBuilder(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		slow := armoury{newTakes: 30 * time.Second}
		rig.Must(greenroom.RegisterPrototype(b.pipe, "slow", nil, slow.hooks())).Preload(pool.Config{Count: 1, Priority: 5})
		synctest.Wait()
		start := time.Now()
		b.preload(pool.Config{Count: 100})
		rig.Equal(b.T, "done within a few frames", time.Since(start) < time.Second, true)
	})
}
