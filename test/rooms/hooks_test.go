package rooms_test

import (
	"context"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

// hooksThat returns hooks that each call do with their name.
func hooksThat(do func(hook string)) pool.Hooks[bulletSpec, bullet] {
	return pool.Hooks[bulletSpec, bullet]{
		New:        func(*bulletSpec) (*bullet, error) { do("New"); return &bullet{}, nil },
		Init:       func(pool.Lease[bullet]) { do("Init") },
		Reset:      func(*bullet) { do("Reset") },
		Recalled:   func(pool.Lease[bullet]) { do("Recalled") },
		Destroy:    func(*bullet) { do("Destroy") },
		WrittenOff: func(*bullet) { do("WrittenOff") },
	}
}

// exits runs a function on a goroutine of its own, and reports whether that was ended.
func exits(run func()) bool {
	returned := make(chan bool, 1)
	go func() {
		defer close(returned)
		run()
		returned <- true
	}()
	return !<-returned
}

func TestGoexitOnABuilderCostsOnlyItsObject(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{Builders: 1}, func(t *testing.T, pipe *greenroom.Pipeline) {
		var made, left atomic.Int64
		bullets := rig.Must(greenroom.RegisterPrototype(pipe, "bullet", nil, hooksThat(func(hook string) {
			if hook == "Destroy" || hook == "WrittenOff" {
				left.Add(1)
				runtime.Goexit()
			}
			if hook == "New" && made.Add(1) == 2 {
				runtime.Goexit()
			}
		})))
		preload := bullets.Preload(pool.Config{Count: 6})
		rig.Is(t, preload.Wait(t.Context()), greenroom.ErrPanic)
		rig.Equal(t, "progress", preload.Progress(), greenroom.Progress{Done: 5, Failed: 1, Total: 6})

		ctx, cancel := context.WithCancel(t.Context())
		room := pipe.NewRoom(ctx, greenroom.RoomConfig{})
		bullets.In(room, pool.StashConfig{Reserve: 2})
		rig.Tick(room)
		cancel()
		rig.Is(t, bullets.Trim(t.Context(), 0), nil)
		synctest.Wait()
		rig.Equal(t, "hooks run", left.Load(), 5)
		rig.Equal(t, "totals", pipe.Totals(), greenroom.Totals{Made: 5, Destroyed: 3, WrittenOff: 2})
	})
}

func TestGoexitOnTheGamesGoroutineLeavesARoomThatWorksAndCloses(t *testing.T) {
	t.Parallel()
	type scene struct {
		*bench
		room   *greenroom.Room
		stash  *greenroom.Stash[bullet]
		group  *pool.Group
		leases []pool.Lease[bullet]
	}
	tick := func(s scene) {
		synctest.Wait()
		s.room.Tick(greenroom.Budget{})
	}
	recall := func(s scene) { s.is(s.bullets.Recall(s.Context()), nil); tick(s) }
	borrow := func(s scene) { _ = s.get().Release() }
	for name, each := range map[string]struct {
		hook string
		run  func(scene)
	}{
		"New":           {"New", func(s scene) { s.take(s.stash, 1) }},
		"Init":          {"Init", func(s scene) { s.take(s.stash, 1) }},
		"Reset":         {"Reset", func(s scene) { _ = s.leases[1].Release() }},
		"ReleaseAll":    {"Reset", func(s scene) { _ = pool.ReleaseAll(s.leases) }},
		"group":         {"Reset", func(s scene) { _ = s.group.Release() }},
		"stash":         {"Reset", func(s scene) { s.stash.Close() }},
		"room":          {"Reset", func(s scene) { s.room.Close() }},
		"Recalled":      {"Recalled", recall},
		"recall":        {"Reset", recall},
		"delay":         {"Reset", func(s scene) { _ = s.leases[0].ReleaseAfter(0); tick(s) }},
		"New outside":   {"New", borrow},
		"Init outside":  {"Init", borrow},
		"Reset outside": {"Reset", borrow},
		"job": {"", func(s scene) {
			job := s.room.Schedule(greenroom.JobConfig{Step: func() bool { runtime.Goexit(); return false }})
			defer func() { s.is(job.Err(), greenroom.ErrPanic) }()
			tick(s)
		}},
		"OnResult": {"", func(s scene) {
			greenroom.Request(s.room, "missing", greenroom.RequestConfig[[]byte]{OnResult: func(*[]byte, error) { runtime.Goexit() }})
			tick(s)
		}},
		"OnArrive": {"", func(s scene) {
			_ = greenroom.TransferGroup(s.group, greenroom.TransferConfig[*pool.Group]{To: s.room, OnArrive: func(*pool.Group) { runtime.Goexit() }})
			tick(s)
		}},
	} {
		rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
			var armed atomic.Bool
			s := scene{bench: &bench{T: t, pipe: pipe}}
			s.bullets = rig.Must(greenroom.RegisterPrototype(pipe, "bullet", nil, hooksThat(func(hook string) {
				if hook == each.hook && armed.Swap(false) {
					runtime.Goexit()
				}
			})))
			s.preload(pool.Config{AutoExpand: true, Max: 4})
			s.room, s.stash = s.bench.stash(pool.StashConfig{})
			s.group, s.leases = s.stash.Group(), s.take(s.stash, 3)
			rig.Must(s.stash.GetUnder(s.leases[0].Children()))
			s.is(s.leases[2].Release(), nil)
			s.is(s.bullets.Trim(t.Context(), 0), nil)
			rig.Tick(s.room)

			armed.Store(true)
			rig.Equal(t, name+": the goroutine ended", exits(func() { each.run(s) }), true)
			rig.Until(t, s.room.Schedule(toil("dig", 1, 0)).Done, s.room)
			s.room.Close()
			<-s.room.Done()
			synctest.Wait()
			rig.Equal(t, name+": written off", pipe.Totals().WrittenOff, 0)
			s.bench.stash(pool.StashConfig{Reserve: 4})
		})
	}
}

func TestClosingTheRoomFromAHookWritesNothingOff(t *testing.T) {
	t.Parallel()
	for _, closesIn := range []string{"New", "Init", "Reset", "Recalled"} {
		for _, underGroup := range []bool{false, true} {
			rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
				room, armed := rig.Room(t, pipe, greenroom.RoomConfig{}), false
				bullets := rig.Must(greenroom.RegisterPrototype(pipe, "bullet", nil, hooksThat(func(hook string) {
					if hook == closesIn && armed {
						room.Close()
						synctest.Wait()
					}
				})))
				stash := bullets.In(room, pool.StashConfig{})
				rig.Tick(room)
				parent := rig.Must(stash.Get())
				armed = true
				if child, _ := stash.GetUnder(parent.Children()); !underGroup {
					_ = child.Release()
				} else if closesIn == "Reset" {
					_ = stash.Group().Close()
				}
				rig.Is(t, bullets.Recall(t.Context()), nil)
				rig.Tick(room)
				<-room.Done()
				rig.Equal(t, closesIn+": totals", pipe.Totals(), greenroom.Totals{Made: 2})
				rig.Equal(t, closesIn+": idle", rig.Must(bullets.Snapshot(t.Context(), 0)).Idle, 2)
			})
		}
	}
}

// heldLog is a handler that blocks, even when it is only asked for its level, until it is let go.
type heldLog struct {
	slog.Handler
	letGo chan struct{}
}

func (h *heldLog) Enabled(context.Context, slog.Level) bool {
	<-h.letGo
	return true
}

func TestABlockedLogHandlerStopsNoPool(t *testing.T) {
	t.Parallel()
	const recalls = 1<<14 + 100
	var text strings.Builder
	log := &heldLog{Handler: slog.NewTextHandler(&text, nil)}
	withBullets(t, greenroom.Config{Logger: slog.New(log)}, func(b *bench) {
		log.letGo = make(chan struct{})
		b.preload(pool.Config{Count: 3})
		for range recalls {
			b.is(b.bullets.Recall(b.Context()), nil)
		}
		b.is(b.get().Release(), nil)
		ctx, cancel := context.WithTimeout(b.Context(), time.Second)
		defer cancel()
		rig.Equal(b.T, "Close", b.pipe.Close(ctx).Error(), "the log handler is still running: context deadline exceeded")
		close(log.letGo)
	})
	rig.Equal(t, "records that waited", strings.Count(text.String(), "\n"), 1<<14+1)
	rig.Equal(t, "the rest are counted", strings.Contains(text.String(), "dropped=102"), true)
}
