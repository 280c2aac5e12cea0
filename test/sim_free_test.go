package test

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/pool"
)

// simFree is a goroutine that is in no room.
type simFree struct {
	sim         *simulation
	held, stale []pool.Lease[simObject]
	assets      []*greenroom.Asset[simAsset]
}

func simFreeOperations() []simOperation[*simFree] {
	return []simOperation[*simFree]{
		{"pause", 12, func(_ *simFree, a, _ int) { simPause(a) }},
		{"get", 20, (*simFree).get},
		{"release", 24, func(f *simFree, a, _ int) { f.release(f.take(a)) }},
		{"tryGet", 6, func(f *simFree, a, _ int) { f.borrow(a, (*simHandle).TryGet) }},
		{"adopt", 2, (*simFree).adopt},
		{"detach", 2, (*simFree).detach},
		{"useStale", 4, func(f *simFree, a, b int) { f.sim.mustBeStale(simPick(f.stale, a), b) }},
		{"releaseTwice", 3, (*simFree).releaseTwice},
		{"passOn", 4, (*simFree).passOn},
		{"preload", 4, func(f *simFree, a, b int) { f.sim.preload(a, b) }},
		{"load", 6, (*simFree).load},
		{"unload", 6, func(f *simFree, a, _ int) { f.unload(a) }},
	}
}

func (f *simFree) borrow(number int, get func(*simHandle) (pool.Lease[simObject], error)) {
	handle := f.sim.anyPool(number).current.Load()
	if lease, err := get(handle); f.sim.expect("Get", handle.Location(), err) {
		if lease.Value().fate.Load() != simLive {
			f.sim.fail("%v was lent outside a room after it had left its pool", lease.Value())
		}
		f.held = append(f.held, lease)
	}
}

func (f *simFree) get(a, b int) {
	ctx, cancel := f.sim.deadline(b)
	defer cancel()
	f.borrow(a, func(handle *simHandle) (pool.Lease[simObject], error) { return handle.Get(ctx) })
}

func (f *simFree) adopt(a, b int) {
	ctx, cancel := f.sim.patience(b)
	defer cancel()
	f.borrow(a, func(handle *simHandle) (pool.Lease[simObject], error) {
		return handle.life.adopt(nil, func(object *simObject) (pool.Lease[simObject], error) { return handle.Adopt(ctx, object) })
	})
}

// take returns a lease that the caller must end or pass on, or the zero lease.
func (f *simFree) take(number int) pool.Lease[simObject] {
	lease := simPick(f.held, number)
	f.held = slices.DeleteFunc(f.held, func(other pool.Lease[simObject]) bool { return other == lease })
	return lease
}

func (f *simFree) release(lease pool.Lease[simObject]) {
	if object := lease.Value(); object != nil {
		object.calls++
		f.sim.mustBeUsable(object.asset, "a holder")
		if err := lease.Release(); err != nil && !errors.Is(err, errSimFault) {
			f.sim.fail("a live lease of %v could not be released: %v", object, err)
		}
		f.stale = append(f.stale, lease)
	} else if lease != (pool.Lease[simObject]{}) {
		f.sim.fail("an object of %s was taken from its holder outside a room", lease.Location())
	}
}

func (f *simFree) detach(a, _ int) {
	if lease := f.take(a); lease.Valid() {
		if err := f.sim.detach(lease, lease.Value()); err != nil {
			f.sim.fail("a live lease could not be detached: %v", err)
		}
		f.stale = append(f.stale, lease)
	}
}

func (f *simFree) releaseTwice(a, _ int) {
	lease := f.take(a)
	if !lease.Valid() {
		return
	}
	var (
		both   sync.WaitGroup
		second error
	)
	both.Go(func() { second = lease.Release() })
	first := lease.Release()
	if both.Wait(); errors.Is(first, pool.ErrStale) == errors.Is(second, pool.ErrStale) {
		f.sim.fail("of two releases at once, one must be stale: %v and %v", first, second)
	}
}

func (f *simFree) passOn(a, _ int) {
	select {
	case lease := <-f.sim.shared:
		f.release(lease)
	default:
	}
	lease := f.take(a)
	select {
	case f.sim.shared <- lease:
	default:
		f.release(lease)
	}
}

func (f *simFree) load(a, b int) {
	ctx, cancel := f.sim.patience(b)
	defer cancel()
	location := simPick(simFiles, a)
	asset, err := greenroom.LoadWith[simAsset](ctx, f.sim.pipe, location, greenroom.LoadConfig{Priority: b % 3})
	if f.sim.expect("Load", location, err) {
		f.assets = append(f.assets, asset)
	}
}

func (f *simFree) unload(number int) {
	if asset := simPick(f.assets, number); asset != nil {
		f.sim.mustBeUsable(asset.Value(), "Load's caller")
		asset.Release()
	}
}

func (f *simFree) leave() {
	for len(f.held) > 0 {
		f.release(f.take(0))
	}
	for number := range f.assets {
		f.unload(number)
	}
}

func (s *simulation) track(preload *greenroom.Preload) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.preloads = append(s.preloads, preload)
}

func (s *simulation) preload(a, b int) {
	first, second := s.anyPool(a), s.anyPool(b)
	var preload *greenroom.Preload
	switch handle := first.current.Load(); a / 10 % 3 {
	case 0:
		preload = handle.Preload(first.config(b))
	case 1:
		preload = handle.PreloadNow(first.config(b))
	default:
		preload = s.pipe.Preload(first.config(b), second.config(a))
	}
	switch s.track(preload); b / 10 % 4 {
	case 0:
		preload.Cancel()
	case 1:
		s.expect("Wait", "", preload.Wait(s.ctx))
	}
}

// The operator alone destroys and registers pools.
func simOperatorOperations() []simOperation[*simulation] {
	onPool := func(name string, call func(context.Context, *simHandle, int) error) func(*simulation, int, int) {
		return func(s *simulation, a, b int) {
			ctx, cancel := s.patience(b)
			defer cancel()
			handle := s.anyPool(a).current.Load()
			s.expect(name, handle.Location(), call(ctx, handle, b))
		}
	}
	return []simOperation[*simulation]{
		{"pause", 30, func(_ *simulation, a, _ int) { simPause(a) }},
		{"startFrame", 20, func(s *simulation, _, _ int) { s.startFrame() }},
		{"preload", 4, (*simulation).preload},
		{"recall", 4, onPool("Recall", func(ctx context.Context, handle *simHandle, _ int) error { return handle.Recall(ctx) })},
		{"trim", 4, onPool("Trim", func(ctx context.Context, handle *simHandle, b int) error { return handle.Trim(ctx, b%3) })},
		{"inspectPool", 2, onPool("Snapshot", func(ctx context.Context, handle *simHandle, b int) error {
			_, err := handle.Snapshot(ctx, b%8)
			return err
		})},
		{"inspect", 2, func(s *simulation, _, _ int) {
			_, err := s.pipe.Snapshot(s.ctx)
			s.expect("Snapshot", "", err)
		}},
		{"destroy", 4, (*simulation).destroyPool},
		{"destroyAll", 1, (*simulation).destroyAll},
		{"cancelRoom", 6, func(s *simulation, a, _ int) {
			if room := simPick(s.hosts, a).room.Load(); room != nil {
				room.cancel()
			}
		}},
		{"warm", 2, (*simulation).warm},
		{"closePipeline", 3, (*simulation).closePipeline},
	}
}

func (s *simulation) startFrame() {
	if s.config.Frames.Manual {
		s.pipe.StartFrame()
	}
}

func (s *simulation) destroyPool(a, b int) {
	handle := s.anyPool(a).current.Load()
	underPattern := slices.Index(simLocations, handle.Location()) < 3
	switch {
	case underPattern && b%2 == 0:
		if s.expect("Destroy", "", handle.registration.Destroy(s.ctx)) {
			s.bury(s.pools[:3]...)
		}
	case underPattern:
		handle.life.unbounded.Store(true)
		if s.expect("Destroy", handle.Location(), handle.Destroy(s.ctx)) {
			s.offer(&simHandle{Pool: handle.registration.Pool(handle.Location()), registration: handle.registration, life: handle.life})
			s.mustBeDead(handle)
		}
	case s.expect("Destroy", handle.Location(), handle.Destroy(s.ctx)):
		s.bury(handle.life.pool)
	}
}

func (s *simulation) destroyAll(_, _ int) {
	if s.expect("DestroyPools", "", s.pipe.DestroyPools(s.ctx)) {
		s.bury(s.pools...)
	}
}

// bury registers destroyed pools again, which must not revive their handles.
func (s *simulation) bury(pools ...*simPool) {
	for _, each := range pools {
		handle := each.current.Load()
		handle.dead = true
		defer s.mustBeDead(handle)
	}
	s.registerMissing()
}

func (s *simulation) mustBeDead(handle *simHandle) {
	if _, err := handle.Get(s.ctx); !errors.Is(err, pool.ErrDestroyed) {
		s.fail("a handle to the destroyed %s answered %v", handle.Location(), err)
	}
}

func (s *simulation) warm(a, b int) {
	if s.omitted["openStream"] {
		return
	}
	warming := s.pipe.Warm(s.ctx, testworld.Location, greenroom.WarmConfig{Prefabs: simPrefabs})
	for range a % 4 {
		simPause(b)
	}
	warming.Release()
}

func (s *simulation) closePipeline(a, _ int) {
	ctx, cancel := s.deadline(a)
	defer cancel()
	s.closing.Store(true)
	if err := s.pipe.Close(ctx); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		s.fail("Close: %v", err)
	}
}
