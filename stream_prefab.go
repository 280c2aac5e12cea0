package greenroom

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/world"
)

// resolvePerStep is how many level objects one step resolves.
const resolvePerStep = 64

// prefab is a stream's share of one pool. Its stash reserves what all the loaded chunks need.
type prefab struct {
	stream   *Stream
	location string
	stash    *stash.Stash
	reserve  int
	// committed is the part of the reserve that chunks are due to use, in a lockstep room.
	committed    int
	urgent       bool
	hurriedRound int64

	// waiting are the chunks for which the pool is not warm yet, oldest first. The first answered of
	// them know that the prefab has loaded or failed.
	waiting  []poolWaiter
	answered int
	watched  bool
	// failure is the last that a chunk went on in spite of.
	failure error
}

// prefabNeed is how many objects of a prefab a chunk needs.
type prefabNeed struct {
	prefab *prefab
	count  int
}

// recipe is some entities of one level object.
type recipe struct {
	object *world.Object
	// prefab is nil for entities with no pooled object.
	prefab       *prefab
	first, count int32
	// joined ties the first entity to the one before it, and linked ties the others as well.
	joined, linked, deferred bool
}

// resolve calls spawn for each prefab of an object.
func (s *Stream) resolve(object *world.Object, spawn func(prefab string, count int)) error {
	if location, ok := s.config.Prefabs[object.Class]; ok {
		spawn(location, 1)
		return nil
	}
	if s.config.Resolve == nil {
		s.logUnspawned(object.Class)
		return nil
	}
	s.resolution = s.resolution[:0]
	err := fault.Guard(func() error { s.config.Resolve(object, s.collect); return nil })
	total := 0
	for _, spawned := range s.resolution {
		if total += spawned.count; spawned.count < 0 || spawned.count > stash.MaxCount-(total-spawned.count) {
			err = fmt.Errorf("%w: the count %d is negative or makes more than %d", asset.ErrTooLarge, spawned.count, stash.MaxCount)
		}
	}
	if err != nil {
		return fmt.Errorf("resolving %v: %w", object.ID, err)
	}
	for _, spawned := range s.resolution {
		if spawned.count > 0 {
			spawn(spawned.prefab, spawned.count)
		}
	}
	return nil
}

// logUnspawned shows up a misspelt class. It is no error, since most levels have objects that are
// not meant to spawn.
func (s *Stream) logUnspawned(class string) {
	log := s.room.Log()
	if s.warming || !log.Enabled(context.Background(), slog.LevelDebug) || s.unspawned[class] {
		return
	}
	if s.unspawned == nil {
		s.unspawned = map[string]bool{}
	}
	s.unspawned[class] = true
	log.Debug("a class has no prefab, so its objects spawn nothing", "room", s.room.Name(), "level", s.location, "class", class)
}

type resolvedSpawn struct {
	prefab string
	count  int
}

// resolveStep extends the chunk's plan.
func (c *Chunk) resolveStep() {
	s, order := c.stream, c.layout.Order
	if c.plan == nil {
		c.plan = make([]recipe, 0, len(order))
	}
	for end := min(c.resolved+resolvePerStep, len(order)); c.resolved < end; c.resolved++ {
		turn := order[c.resolved]
		c.clusterOpen = c.clusterOpen && turn.Joined
		made := recipe{
			object: &c.layout.Chunk.Objects[turn.Object], deferred: turn.Deferred,
			linked: turn.Joined || c.resolved+1 < len(order) && order[c.resolved+1].Joined,
		}
		err := s.resolve(made.object, func(location string, count int) {
			made.prefab, made.count, made.joined = c.need(location, count), int32(count), c.clusterOpen
			c.plan, c.clusterOpen = append(c.plan, made), made.linked
			if made.first += made.count; !made.deferred {
				c.urgentEntities += count
			}
		})
		if err != nil {
			s.reportUntimely(c.failure(err))
		}
	}
	if c.resolved < len(order) {
		return
	}
	for _, guest := range s.guests[c.info.Name] {
		c.need(guest.prefab, 1)
	}
	c.awaitPools()
}

// need changes how many objects of a prefab the chunk reserves. It returns nil for no prefab.
func (c *Chunk) need(location string, count int) *prefab {
	if location == "" {
		return nil
	}
	s, number := c.stream, len(c.needs)-1
	// Runs of one prefab are the rule, and spare both look-ups.
	if number < 0 || c.needs[number].prefab.location != location || c.needs[number].count == 0 {
		shared := s.prefabs[location]
		if shared == nil {
			shared = &prefab{stream: s, location: location, stash: s.room.OpenStash(location, stash.Demand{})}
			s.prefabs[location] = shared
		}
		var known bool
		if number, known = c.needOf[shared]; !known {
			if number = len(c.needs); c.needOf == nil {
				c.needOf = map[*prefab]int{}
			}
			c.needOf[shared], c.needs = number, append(c.needs, prefabNeed{prefab: shared})
		}
	}
	need := &c.needs[number]
	if need.count += count; c.committed {
		need.prefab.committed += count
	}
	need.prefab.reserveMore(count)
	return need.prefab
}

func (p *prefab) reserveMore(count int) {
	if count == 0 {
		return
	}
	if p.reserve += count; p.reserve > 0 {
		p.demand()
		return
	}
	p.stash.Close()
	delete(p.stream.prefabs, p.location)
}

func (p *prefab) demand() {
	if !p.stream.handedBack {
		p.stash.SetDemand(stash.Demand{Reserve: min(p.reserve, stash.MaxCount), Priority: p.stream.config.Priority, Urgent: p.urgent})
	}
}

// retry asks again for what failed. A pool that was destroyed is replaced by the one that is at its
// location now.
func (p *prefab) retry() {
	switch err := p.stash.Err(); {
	case err == nil || p.reserve == 0:
	case errors.Is(err, stash.ErrDestroyed) || errors.Is(err, stash.ErrNotRegistered):
		p.stash.Close()
		p.stash = p.stream.room.OpenStash(p.location, stash.Demand{})
		p.demand()
	default:
		p.stash.Retry()
	}
}

func (p *prefab) held() int { return p.stash.Idle() + p.stash.Working() }
