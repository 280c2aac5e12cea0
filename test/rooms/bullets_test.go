package rooms_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

type bulletSpec struct {
	Speed int `json:"speed"`
}

type bullet struct {
	spec   *bulletSpec
	self   pool.Lease[bullet]
	damage int
}

// armoury counts the calls of a pool's hooks, and makes them slow or broken on demand.
type armoury struct {
	made, inits, resets, destroyed, recalled, writtenOff atomic.Int64
	// failNew and the like are how many of the next calls go wrong.
	failNew, panicNew, panicInit, panicReset, panicDestroy atomic.Int64
	newTakes                                               time.Duration
}

var errJammed = errors.New("jammed")

func strike(remaining *atomic.Int64) bool { return remaining.Add(-1) >= 0 }

func panicIf(remaining *atomic.Int64) {
	if strike(remaining) {
		panic(errJammed)
	}
}

func (a *armoury) hooks() pool.Hooks[bulletSpec, bullet] {
	return pool.Hooks[bulletSpec, bullet]{
		New: func(spec *bulletSpec) (*bullet, error) {
			time.Sleep(a.newTakes)
			if panicIf(&a.panicNew); strike(&a.failNew) {
				return nil, errJammed
			}
			a.made.Add(1)
			return &bullet{spec: spec}, nil
		},
		Init: func(self pool.Lease[bullet]) {
			panicIf(&a.panicInit)
			a.inits.Add(1)
			self.Value().self = self
		},
		Reset: func(b *bullet) {
			panicIf(&a.panicReset)
			a.resets.Add(1)
			b.damage = 0
		},
		Destroy: func(*bullet) {
			a.destroyed.Add(1)
			panicIf(&a.panicDestroy)
		},
		Recalled: func(self pool.Lease[bullet]) {
			if self.Valid() {
				a.recalled.Add(1)
			}
		},
		WrittenOff: func(*bullet) { a.writtenOff.Add(1) },
	}
}

// bench is a pipeline with one pool of bullets.
type bench struct {
	*testing.T
	armoury
	pipe    *greenroom.Pipeline
	bullets *greenroom.Pool[bullet]
}

func withBullets(t *testing.T, config greenroom.Config, test func(b *bench)) {
	t.Helper()
	rig.Run(t, config, func(t *testing.T, pipe *greenroom.Pipeline) {
		b := &bench{T: t, pipe: pipe}
		b.bullets = b.register("bullet")
		test(b)
	})
}

func (b *bench) register(name string) *greenroom.Pool[bullet] {
	return rig.Must(greenroom.RegisterPrototype(b.pipe, name, &bulletSpec{Speed: 3}, b.hooks()))
}

func (b *bench) preload(config pool.Config) {
	b.Helper()
	rig.Is(b.T, b.bullets.Preload(config).Wait(b.Context()), nil)
}

// stash opens a room, and returns once its stash is ready.
func (b *bench) stash(config pool.StashConfig) (*greenroom.Room, *greenroom.Stash[bullet]) {
	b.Helper()
	room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
	stash := b.bullets.In(room, config)
	rig.Until(b.T, func() bool { return stash.State() == greenroom.Ready }, room)
	return room, stash
}

func (b *bench) take(stash *greenroom.Stash[bullet], count int) []pool.Lease[bullet] {
	b.Helper()
	leases := make([]pool.Lease[bullet], count)
	if got, err := stash.GetMany(leases); err != nil {
		b.Fatalf("got %d of %d: %v", got, count, err)
	}
	return leases
}

func (b *bench) snapshot() greenroom.PoolSnapshot {
	synctest.Wait()
	return rig.Must(b.bullets.Snapshot(b.Context(), 0))
}

func (b *bench) count(what string, counter *atomic.Int64, want int64) {
	b.Helper()
	synctest.Wait()
	rig.Equal(b.T, what, counter.Load(), want)
}

func (b *bench) is(err, want error) {
	b.Helper()
	rig.Is(b.T, err, want)
}

func errOf[T any](_ T, err error) error { return err }
