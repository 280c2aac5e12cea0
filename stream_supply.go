package greenroom

import (
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
)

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
	c.data, c.pools = dataResolved, &poolWait{chunk: c}
	for _, need := range c.needs {
		shared := need.prefab
		if need.count == 0 || shared.warmFor(shared.reserve) {
			continue
		}
		c.pools.cold++
		if shared.answered == len(shared.waiting) && shared.stash.Loaded() {
			shared.answered++
		} else {
			c.pools.unanswered++
		}
		if shared.waiting = append(shared.waiting, poolWaiter{c.pools, shared.reserve}); !shared.watched {
			shared.watched, c.stream.watched = true, append(c.stream.watched, shared)
		}
	}
	c.pools.update()
}

func (p *prefab) warmFor(mark int) bool {
	state := p.stash.State()
	if state == asset.Failed {
		p.failure = p.stash.Err()
	}
	return state == asset.Failed || state == asset.Ready || p.stash.Loaded() && p.held() >= mark
}

func (w *poolWait) update() {
	chunk := w.chunk
	if chunk.pools != w || w.unanswered > 0 {
		return
	}
	if chunk.data == dataResolved {
		chunk.timeline.usable = chunk.stream.clock()
	}
	if chunk.data = dataUsable; w.cold == 0 {
		chunk.data = dataWarm
	}
	chunk.reconsider()
}

// watchPools moves on the chunks whose prefabs have loaded, or whose pools have filled.
func (s *Stream) watchPools() {
	const perTick = 256
	left := perTick
	s.watched = slices.DeleteFunc(s.watched, func(p *prefab) bool {
		for ; left > 0 && len(p.waiting) > 0; left-- {
			if p.answered < len(p.waiting) && p.warmFor(0) {
				waiter := p.waiting[p.answered]
				p.answered, waiter.unanswered = p.answered+1, waiter.unanswered-1
				waiter.update()
			} else if waiter := p.waiting[0]; p.answered > 0 && (waiter.chunk.pools != waiter.poolWait || p.warmFor(waiter.mark)) {
				p.waiting[0], p.waiting = poolWaiter{}, p.waiting[1:]
				p.answered, waiter.cold = p.answered-1, waiter.cold-1
				waiter.update()
			} else {
				break
			}
		}
		p.watched = len(p.waiting) > 0
		return !p.watched
	})
	if left == 0 {
		s.room.Signal()
	}
}
