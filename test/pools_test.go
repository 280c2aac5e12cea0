package test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

type arrow struct{ owner string }

func registerArrows(pipe *greenroom.Pipeline, resets *atomic.Int64) *greenroom.Pool[arrow] {
	return rig.Must(greenroom.RegisterPrototype(pipe, "arrow", nil, pool.Hooks[struct{}, arrow]{
		New:   func(*struct{}) (*arrow, error) { return &arrow{}, nil },
		Reset: func(a *arrow) { resets.Add(1); a.owner = "" },
	}))
}

func TestStaleRelease(t *testing.T) {
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		var resets atomic.Int64
		arrows := registerArrows(pipe, &resets)
		rig.Is(t, arrows.Preload(pool.Config{Count: 1}).Wait(t.Context()), nil)
		var rooms []*greenroom.Room
		borrowers := []func() (pool.Lease[arrow], error){arrows.TryGet}
		for range 2 {
			room := rig.Room(t, pipe, greenroom.RoomConfig{})
			rooms, borrowers = append(rooms, room), append(borrowers, arrows.In(room, pool.StashConfig{}).Get)
		}
		// The one object goes from each kind of borrower to each kind.
		var old pool.Lease[arrow]
		for turn, who := range []int{1, 1, 2, 0, 0, 1} {
			var lease pool.Lease[arrow]
			if who == 0 {
				go func() { lease = rig.Must(arrows.Get(t.Context())) }()
				rig.Tick(rooms...)
			}
			rig.Until(t, func() bool {
				if !lease.Valid() {
					lease, _ = borrowers[who]()
				}
				return lease.Valid()
			}, rooms...)
			lease.Value().owner = "new"
			rig.Is(t, old.Release(), pool.ErrStale)
			rig.Equal(t, "the stale lease's object", old.Value(), nil)
			rig.Equal(t, "the new holder's object", lease.Value().owner, "new")

			rig.Is(t, lease.Release(), nil)
			rig.Is(t, lease.Release(), pool.ErrStale)
			rig.Equal(t, "resets", resets.Load(), int64(turn+1))
			old = lease
		}
	})
}

func TestWhoHoldsIt(t *testing.T) {
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		arrows := registerArrows(pipe, new(atomic.Int64))
		rig.Is(t, arrows.Preload(pool.Config{Count: 10}).Wait(t.Context()), nil)
		castle, forest := rig.Room(t, pipe, greenroom.RoomConfig{Name: "castle"}), rig.Room(t, pipe, greenroom.RoomConfig{Name: "forest"})
		inCastle, inForest := arrows.In(castle, pool.StashConfig{}), arrows.In(forest, pool.StashConfig{})
		rig.Tick(castle, forest)

		rig.Must(inCastle.GetMany(make([]pool.Lease[arrow], 6)))
		castle.Tick(greenroom.Budget{})
		first := rig.Must(inForest.Get())
		forest.Tick(greenroom.Budget{})
		time.Sleep(time.Minute)
		rig.Must(inForest.GetMany(make([]pool.Lease[arrow], 2)))
		outside := rig.Must(arrows.Get(t.Context()))
		_, err := inForest.Get()
		rig.Is(t, err, pool.ErrFull)
		rig.Is(t, first.Release(), nil)
		rig.Must(inForest.Get())
		time.Sleep(time.Second)
		forest.Tick(greenroom.Budget{})

		rig.Equal(t, "holders", cmp.Diff([]greenroom.HolderSnapshot{
			{Name: "castle", Room: 1, Held: 6, InUse: 6, Age: time.Minute + time.Second, Stale: true},
			{Name: "forest", Room: 2, Held: 3, InUse: 3, Age: time.Second},
			{Name: "(outside a room)", Held: 1, InUse: 1, Age: time.Second},
		}, rig.Must(pipe.Snapshot(t.Context())).Pools[0].Holders), "")
		rig.Is(t, outside.Release(), nil)
	})
}
