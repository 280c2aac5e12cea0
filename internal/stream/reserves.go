package stream

import (
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/pooling/stash"
)

// prefabKey names a pool, or an asset if it has a type. Its zero value is no prefab.
type prefabKey struct {
	location string
	asset    reflect.Type
}

// reserves are a stream's prefabs, each of which reserves what all the loaded chunks need.
type reserves struct {
	stream  *Stream
	prefabs map[prefabKey]*prefab
	// watched are those that chunks wait for.
	watched []*prefab
	// assets are those without a pool, which the stream itself must take to a new content version.
	assets roster.Roster[*assetSupply]
	// reloaded are those whose live entities have yet to hear of a new asset.
	reloaded []*prefab
}

func (r *reserves) init(s *Stream) { *r = reserves{stream: s, prefabs: map[prefabKey]*prefab{}} }

// prefab is a stream's share of one pool, or its hold on one asset.
type prefab struct {
	reserves *reserves
	key      prefabKey
	supply   supply
	// pool is the supply's stash, if it has one. Spawning reaches it without the interface.
	pool    *stash.Stash
	reserve int
	// committed is the part of the reserve that chunks are due to use, in a lockstep room.
	committed int
	urgent    bool
	hurriedIn int64

	// unanswered are the chunks that don't know yet whether the prefab loads, and cold those for
	// which its pool is not warm. Both are oldest first.
	unanswered, cold fifo.Queue[poolWaiter]
	watched          bool
	// paused are the activations that wait for the pool's next word.
	paused []*Chunk
	// failure is the last that a chunk went on in spite of.
	failure error
	// exit is a runtime.Goexit in one of the pool's hooks that has yet to be reported.
	exit error

	reload reload
}

func (r *reserves) open(key prefabKey) *prefab {
	found := r.prefabs[key]
	if found == nil {
		found = &prefab{reserves: r, key: key}
		found.openSupply()
		r.prefabs[key] = found
	}
	return found
}

func (p *prefab) reserveMore(count int) {
	if count == 0 {
		return
	}
	p.reserve += count
	if p.reserve > 0 {
		p.demand()
		return
	}
	delete(p.reserves.prefabs, p.key)
	p.supply.Close()
	p.resume()
}

func (p *prefab) demand() {
	if s := p.reserves.stream; p.pool != nil && !s.warming.handedBack() {
		p.pool.SetDemand(stash.Demand{Reserve: min(p.reserve, stash.MaxCount), Priority: s.config.Priority, Urgent: p.urgent})
	}
}

// changed hears from the supply.
func (p *prefab) changed() {
	p.resume()
	p.noteAsset()
}

func (p *prefab) resume() {
	paused := p.paused
	p.paused = nil
	for _, chunk := range paused {
		chunk.activation.paused = false
		chunk.reconsider()
	}
}

// needs are the objects that one chunk has reserved.
type needs struct {
	list []need
	at   map[*prefab]int
	// wait is nil until the chunk has been resolved.
	wait      *poolWait
	committed bool
}

type need struct {
	prefab *prefab
	count  int
}

// need changes how many objects of a prefab the chunk reserves. It returns nil for no prefab.
func (c *Chunk) need(key prefabKey, count int) *prefab {
	source := c.countNeed(key, count)
	if source != nil {
		source.reserveMore(count)
	}
	return source
}

// takeNeed moves one object of a reserve from another chunk to this one, which the pool need not hear of.
func (c *Chunk) takeNeed(from *Chunk, key prefabKey) {
	c.countNeed(key, 1)
	from.countNeed(key, -1)
}

func (c *Chunk) countNeed(key prefabKey, count int) *prefab {
	if key.location == "" {
		return nil
	}
	n := &c.needs
	number := len(n.list) - 1
	// Runs of one prefab are the rule, and spare both look-ups.
	if number < 0 || n.list[number].prefab.key != key || n.list[number].count == 0 {
		number = n.indexOf(c.stream.reserves.open(key))
	}
	entry := &n.list[number]
	entry.count += count
	if n.committed {
		entry.prefab.committed += count
	}
	return entry.prefab
}

func (n *needs) indexOf(source *prefab) int {
	if number, known := n.at[source]; known {
		return number
	}
	if n.at == nil {
		n.at = map[*prefab]int{}
	}
	// Guests come and go for as long as the chunk is loaded, so their entries are used again.
	number := slices.IndexFunc(n.list, func(unused need) bool { return unused.count == 0 })
	if number < 0 {
		number = len(n.list)
		n.list = append(n.list, need{})
	}
	delete(n.at, n.list[number].prefab)
	n.at[source], n.list[number].prefab = number, source
	return number
}

// commit counts the objects among those that the pools must have ready, or stops that.
func (n *needs) commit(committed bool) {
	if committed == n.committed {
		return
	}
	n.committed = committed
	for _, each := range n.list {
		if committed {
			each.prefab.committed += each.count
		} else {
			each.prefab.committed -= each.count
		}
	}
}

func (n *needs) release() {
	n.commit(false)
	held := n.list
	*n = needs{}
	for _, each := range held {
		each.prefab.reserveMore(-each.count)
	}
}

// poolWait counts the prefabs that a chunk has no answer from, and those whose pools are not warm
// for it. A prefab that has failed counts as both: one broken monster must not keep the players out
// of a whole chunk.
type poolWait struct {
	chunk            *Chunk
	unanswered, cold int
}

type poolWaiter struct {
	*poolWait
	// mark is the size of the reserve once it included the chunk, so that chunks become warm in turn.
	mark int
}

// awaitPools ends the resolving of a chunk.
func (c *Chunk) awaitPools() {
	wait := &poolWait{chunk: c}
	c.loading.phase, c.needs.wait = resolved, wait
	for _, each := range c.needs.list {
		source := each.prefab
		if each.count == 0 || source.warmFor(source.reserve) {
			continue
		}
		wait.cold++
		if source.unanswered.Len() == 0 && source.supply.Loaded() {
			source.cold.Push(poolWaiter{wait, source.reserve})
		} else {
			wait.unanswered++
			source.unanswered.Push(poolWaiter{wait, source.reserve})
		}
		if !source.watched {
			source.watched = true
			source.reserves.watched = append(source.reserves.watched, source)
		}
	}
	wait.update()
}

func (p *prefab) warmFor(mark int) bool {
	state := p.supply.State()
	if state == asset.Failed {
		p.failure = p.supply.Err()
	}
	return state == asset.Failed || state == asset.Ready || p.supply.Loaded() && p.supply.Held() >= mark
}

func (w *poolWait) current() bool { return w.chunk.needs.wait == w }

func (w *poolWait) update() {
	chunk := w.chunk
	if !w.current() || w.unanswered > 0 {
		return
	}
	if chunk.loading.phase == resolved {
		chunk.timeline.usable = chunk.stream.clock()
	}
	chunk.loading.phase = usable
	if w.cold == 0 {
		chunk.loading.phase = warm
	}
	chunk.reconsider()
}

// watch moves on the chunks whose prefabs have loaded, or whose pools have filled.
func (r *reserves) watch() {
	const perTick = 256
	left := perTick
	r.watched = slices.DeleteFunc(r.watched, func(p *prefab) bool {
		for left > 0 && p.serveOne() {
			left--
		}
		p.watched = p.unanswered.Len()+p.cold.Len() > 0
		return !p.watched
	})
	if left == 0 {
		r.stream.room.Signal()
	}
}

// serveOne reports whether it had news for a chunk.
func (p *prefab) serveOne() bool {
	switch {
	case p.unanswered.Len() > 0 && p.warmFor(0):
		waiter := p.unanswered.Pop()
		p.cold.Push(waiter)
		waiter.unanswered--
		waiter.update()
	case p.cold.Len() > 0 && (!p.cold.First().current() || p.warmFor(p.cold.First().mark)):
		waiter := p.cold.Pop()
		waiter.cold--
		waiter.update()
	default:
		return false
	}
	return true
}
