package test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/pool"
)

const (
	simPattern   = "mobs/*.def"
	simPrototype = "spark"
	// simPrefab is the pool that most of a stream's entities come from.
	simPrefab = "mobs/rock.def"
)

var simLocations = []string{simPrefab, "mobs/bat.def", "mobs/imp.def", "boss.def", simPrototype}

// What an object is doing, as its hooks have seen it.
const (
	simIdle = iota
	simHeld
	simBroken
)

// How an object has left its pool.
const (
	simLive = iota
	simDestroyed
	simDetached
	simWrittenOff
	// simRefused was offered for adoption, and never entered.
	simRefused
)

var simFates = []string{"live", "destroyed", "detached", "written off", "refused"}

type simObject struct {
	life *simLifetime
	// asset is nil for an adopted object.
	asset *simAsset
	// born and died are readings of life.clock, taken where the game is sure that it has a place.
	born, died  atomic.Uint64
	state, fate atomic.Int32
	// room is its last holder, or nil when it is idle or held outside a room.
	room atomic.Pointer[simRoom]
	// calls is written by whoever has the object, so that the race detector sees two holders.
	calls uint64
}

func (o *simObject) String() string {
	return fmt.Sprintf("%s #%d", o.life.pool.location, o.born.Load())
}

// simPool is one location, across its destructions.
type simPool struct {
	location string
	// max is the Max of every config that the pool is given. Zero is none.
	max     int
	current atomic.Pointer[simHandle]
	// lifetimes belongs to the operator.
	lifetimes []*simLifetime
}

type simHandle struct {
	*greenroom.Pool[simObject]
	registration *greenroom.Registration[simObject]
	life         *simLifetime
	// dead is the operator's.
	dead bool
}

// simLifetime is one location under one registration.
type simLifetime struct {
	sim   *simulation
	pool  *simPool
	clock atomic.Uint64
	// unbounded is set when its objects may belong to two pools, or to one that had no maximum yet.
	unbounded atomic.Bool

	mutex   sync.Mutex
	objects []*simObject
}

func (s *simulation) planPools(random *rand.Rand) {
	for _, location := range simLocations {
		s.pools = append(s.pools, &simPool{location: location, max: simPick([]int{0, 1, 3, 6, 12, 40}, random.Int())})
	}
}

// anyPool favours a few pools in each seed, so that they are fought over.
func (s *simulation) anyPool(number int) *simPool {
	return simPick(s.pools, int(s.seed%100)+simPick([]int{0, 0, 0, 0, 1, 1, 1, 2, 3, 4}, number))
}

func (p *simPool) config(number int) pool.Config {
	config := pool.Config{Location: p.location, Count: number % (cmp.Or(p.max, 20) + 1), Priority: number % 3, Max: p.max}
	config.AutoExpand = config.Count == 0 || number%4 > 0
	return config
}

// registerMissing registers what is not registered yet, or not any more.
func (s *simulation) registerMissing() {
	missing := map[string][]*simPool{}
	for index, each := range s.pools {
		if handle := each.current.Load(); handle == nil || handle.dead {
			pattern := each.location
			if index < 3 {
				pattern = simPattern
			}
			missing[pattern] = append(missing[pattern], each)
		}
	}
	for pattern, pools := range missing {
		s.register(pattern, pools)
	}
}

func (s *simulation) register(pattern string, pools []*simPool) {
	lives := map[string]*simLifetime{}
	for _, each := range pools {
		life := &simLifetime{sim: s, pool: each}
		// A stream finds a new registration by itself, before it has been given its maximum.
		life.unbounded.Store(len(each.lifetimes) > 0 && !s.omitted["openStream"])
		lives[each.location], each.lifetimes = life, append(each.lifetimes, life)
	}
	hooks := pool.Hooks[simAsset, simObject]{
		New:  func(asset *simAsset) (*simObject, error) { return lives[asset.Location].build(asset) },
		Init: s.initialise, Reset: s.reset, Destroy: s.destroy, Recalled: s.recalled, WrittenOff: s.writtenOff,
	}
	var (
		registration *greenroom.Registration[simObject]
		handle       *greenroom.Pool[simObject]
		err          error
	)
	if pattern == simPrototype {
		handle, err = greenroom.RegisterPrototype(s.pipe, pattern, &simAsset{Location: pattern}, hooks)
	} else {
		registration, err = greenroom.Register(s.pipe, pattern, hooks)
	}
	if !s.expect("Register", pattern, err) {
		return
	}
	for _, each := range pools {
		if registration != nil {
			handle = registration.Pool(each.location)
		}
		s.offer(&simHandle{Pool: handle, registration: registration, life: lives[each.location]})
	}
}

// offer gives a new pool its maximum before anybody can use the handle.
func (s *simulation) offer(handle *simHandle) {
	s.track(handle.Preload(handle.life.pool.config(0)))
	handle.life.pool.current.Store(handle)
}

func (l *simLifetime) add(object *simObject) *simObject {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.objects = append(l.objects, object)
	return object
}

func (l *simLifetime) build(asset *simAsset) (*simObject, error) {
	s, born := l.sim, l.clock.Add(1)
	if err := s.failOrPanic(s.roll(1, born)); err != nil {
		return nil, err
	}
	s.mustBeUsable(asset, "New")
	object := &simObject{life: l, asset: asset}
	object.born.Store(born)
	return l.add(object), nil
}

// adopt offers the pool an object of the game's own.
func (l *simLifetime) adopt(room *simRoom, offer func(*simObject) (pool.Lease[simObject], error)) (pool.Lease[simObject], error) {
	object := l.add(&simObject{life: l})
	object.state.Store(simHeld)
	object.room.Store(room)
	lease, err := offer(object)
	if err != nil {
		l.sim.seal(object, simRefused)
	}
	object.born.Store(l.clock.Add(1))
	return lease, err
}

func (s *simulation) detach(lease pool.Lease[simObject], object *simObject) error {
	before := object.life.clock.Add(1)
	given, err := lease.Detach()
	if err == nil {
		if given != object {
			s.fail("Detach of %v gave %v", object, given)
		}
		object.died.Store(before)
		s.seal(object, simDetached)
	}
	return err
}

func (s *simulation) seal(object *simObject, fate int32) {
	if !object.fate.CompareAndSwap(simLive, fate) {
		s.fail("%v was %s and then %s", object, simFates[object.fate.Load()], simFates[fate])
	}
}

// shake lets a hook that has the object panic, after which nobody may be lent it again.
func (s *simulation) shake(object *simObject) {
	if object.calls++; s.misbehave(s.roll(object.born.Load()<<4, object.calls)) {
		object.state.Store(simBroken)
		panic(errSimFault)
	}
}

func (s *simulation) initialise(self pool.Lease[simObject]) {
	object := self.Value()
	if !object.state.CompareAndSwap(simIdle, simHeld) {
		s.fail("%v was lent while it had a holder, or after its hook had panicked", object)
	}
	if fate := object.fate.Load(); fate == simDestroyed || fate == simDetached {
		s.fail("%v was lent after it was %s", object, simFates[fate])
	}
	s.shake(object)
}

func (s *simulation) reset(object *simObject) {
	if object.state.Load() != simHeld {
		s.fail("%v was reset though nobody held it", object)
	}
	if room := object.room.Swap(nil); room != nil {
		room.reenter()
	}
	s.shake(object)
	object.state.Store(simIdle)
}

func (s *simulation) recalled(self pool.Lease[simObject]) {
	object := self.Value()
	if object == nil {
		s.fail("Recalled was given a stale lease of %s", self.Location())
	} else if room := object.room.Load(); room != nil {
		room.callback()
	}
}

func (s *simulation) destroy(object *simObject) {
	if object.state.Load() == simHeld {
		s.fail("%v was destroyed while it had a holder", object)
	}
	defer func() {
		s.mustBeUsable(object.asset, "Destroy")
		object.died.Store(object.life.clock.Add(1))
		s.seal(object, simDestroyed)
	}()
	s.shake(object)
}

func (s *simulation) writtenOff(object *simObject) {
	s.seal(object, simWrittenOff)
	excused := s.closing.Load() || s.cancelled.Load()
	if room := object.room.Load(); room != nil {
		// What a room has sent is lost if neither it nor the receiver is left to take it.
		excused = room.doomed() || room.sent.Load() && (excused || room.closing.Load())
	}
	if !excused {
		s.fail("%v was written off, though its room was not cancelled", object)
	}
	if s.misbehave(s.roll(2, object.born.Load())) {
		panic(errSimFault)
	}
}

// census counts the objects by the game's own books.
func (s *simulation) census() (totals greenroom.Totals, held int) {
	for life := range s.lifetimes {
		life.mutex.Lock()
		for _, object := range life.objects {
			fate := object.fate.Load()
			switch {
			case fate == simRefused:
			case object.asset == nil:
				totals.Adopted++
			default:
				totals.Made++
			}
			switch {
			case fate == simDestroyed:
				totals.Destroyed++
			case fate == simDetached:
				totals.Detached++
			case fate == simWrittenOff:
				totals.WrittenOff++
			case fate == simLive && object.state.Load() == simHeld:
				held++
			}
		}
		life.mutex.Unlock()
	}
	return totals, held
}

func (s *simulation) lifetimes(yield func(*simLifetime) bool) {
	for _, each := range s.pools {
		if slices.ContainsFunc(each.lifetimes, func(life *simLifetime) bool { return !yield(life) }) {
			return
		}
	}
}

// checkMaximum replays the births and deaths. It leaves out the objects that were written off, since
// their places are freed before the game hears of it.
func (l *simLifetime) checkMaximum() {
	if l.pool.max == 0 || l.unbounded.Load() {
		return
	}
	changes := make([]int, l.clock.Load()+1)
	for _, object := range l.objects {
		born, died := object.born.Load(), object.died.Load()
		if died > born {
			changes[born]++
			changes[died]--
		}
	}
	existing := 0
	for _, change := range changes {
		if existing += change; existing > l.pool.max {
			l.sim.fail("%s had more objects than its maximum of %d", l.pool.location, l.pool.max)
			return
		}
	}
}

// mustBeStale uses a lease that has ended in every way, none of which may work.
func (s *simulation) mustBeStale(lease pool.Lease[simObject], number int) {
	var err error
	switch number % 3 {
	case 0:
		err = lease.Release()
	case 1:
		_, err = lease.Detach()
	default:
		err = lease.ReleaseAfter(0)
	}
	if !errors.Is(err, pool.ErrStale) || lease.Value() != nil {
		s.fail("a stale lease of %s still worked: %v", lease.Location(), err)
	}
}
