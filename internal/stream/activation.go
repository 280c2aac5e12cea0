package stream

import (
	"cmp"
	"fmt"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/base/paged"
	"github.com/greenroom/greenroom/internal/pooling/stash"
)

const (
	// maxCluster is the most linked entities that pass a stage in one step.
	maxCluster = 256
	// skipsPerStep is how many entities with nothing to do one step passes over.
	skipsPerStep = 256
)

// activation is the progress of a chunk's entities. They go through one stage after another, each
// in a pass over all of them; the first pass also creates them.
type activation struct {
	// round is whose records the entities have, and generation that of the stream's chunks when it began.
	round      *round
	generation int64
	// entities has holes where some have despawned or left.
	entities paged.List[*Entity]
	holes    paged.List[int32]
	live     int
	memory   entityMemory

	stage, cursor int
	// planned and copies say which entity of the plan is created next.
	planned     int
	copies      int32
	clusterSize int
	// arrivals come after the passes, and go through all stages at once. missing ones wait for a retry.
	arrivals, missing fifo.Queue[arrival]

	group     *stash.Group
	stagesRun int
	// paused is set while a pool is being refilled, and told once the game has heard of the deactivation.
	hasDeferred, paused, told bool
}

// riseStep does one step toward the chunk being ready, or takes in one arrival.
func (c *Chunk) riseStep() {
	s, a := c.stream, &c.activation
	switch {
	case c.life == ChunkUnloaded:
		c.begin()
	case c.life == ChunkActivating && c.passStep(s.classes.urgentStages, false):
	case c.hasArrivals():
		c.admitOne()
	default:
		c.life, c.timeline.ready = ChunkActive, s.clock()
		a.stage, a.cursor = 0, 0
		a.hasDeferred = a.planned < c.plan.recipes.Len() || s.classes.urgentStages < len(s.classes.stages)
		c.nameStep("activate")
		c.reconsider()
		s.notices.tell(c, "OnChunkReady", s.config.OnChunkReady)
	}
}

func (c *Chunk) begin() {
	s, a := c.stream, &c.activation
	c.life, c.err, c.timeline.began = ChunkActivating, nil, s.clock()
	a.round, a.generation = s.records.round, s.chunks.generation
	a.entities.Reserve(c.plan.recipes.Len())
	s.totals.Activations++
	s.nearby.activated(c)
	s.records.orphans.release(c)
	c.nameStep(s.classes.stages[0].Name)
	c.reconsider()
	s.notices.tell(c, "OnChunkActivate", s.config.OnChunkActivate)
}

func (c *Chunk) deferredStep() {
	c.activation.hasDeferred = c.passStep(len(c.stream.classes.stages), true)
}

// passStep takes one entity, or one cluster of linked ones, through a stage. It reports false when
// all have passed the given number of stages.
func (c *Chunk) passStep(stages int, spare bool) bool {
	a := &c.activation
	for range skipsPerStep {
		if a.stage == 0 && (a.cursor == a.entities.Len() || a.clusterSize > 0) && c.createCluster(spare) {
			if a.paused {
				return true
			}
			if a.cursor == a.entities.Len() {
				continue
			}
		}
		if a.cursor < a.entities.Len() {
			if c.advanceCluster(spare) {
				break
			}
			continue
		}
		if a.stage >= stages-1 {
			return false
		}
		a.stage++
		a.cursor = 0
		c.nameStep(c.stream.classes.stages[a.stage].Name)
	}
	return true
}

// advanceCluster reports whether any of the entities at the cursor had the pass's stage to go through.
func (c *Chunk) advanceCluster(spare bool) (ran bool) {
	a := &c.activation
	for entity := a.entities.At(a.cursor); ; {
		a.cursor++
		if entity != nil && int(entity.body.stage) == a.stage && (spare || !entity.body.deferred) {
			entity.advance()
			a.stagesRun++
			ran = true
		}
		if a.cursor == a.entities.Len() {
			return ran
		}
		entity = a.entities.At(a.cursor)
		if entity == nil || !entity.body.joined {
			return ran
		}
	}
}

// createCluster creates the plan's next entity and those linked with it, so that each can find the
// others from its first stage on. It reports false at the end of the plan.
func (c *Chunk) createCluster(spare bool) bool {
	a, recipes := &c.activation, &c.plan.recipes
	if a.planned == recipes.Len() {
		return false
	}
	next := recipes.Ref(a.planned)
	if next.is(deferred) && !spare {
		return false
	}
	follows := a.clusterSize > 0
	for more := true; more; {
		created := c.createOwn(next, next.first+a.copies)
		if a.paused {
			return true
		}
		if created != nil {
			created.body.joined, created.body.deferred = follows, next.is(deferred)
			follows = true
		}
		more = next.is(linked)
		a.copies++
		if a.copies == next.count {
			a.planned++
			a.copies = 0
			// Only a linked recipe can be followed by one that is joined to it.
			more = more && a.planned < recipes.Len()
			if more {
				next = recipes.Ref(a.planned)
				more = next.is(joined)
			}
		}
		a.clusterSize++
		more = more && a.clusterSize < maxCluster
	}
	a.clusterSize = 0
	return true
}

// createOwn makes an entity of the chunk's plan, unless it is live or its record says that it isn't here.
func (c *Chunk) createOwn(made *recipe, index int32) *Entity {
	number := made.seatOf(index)
	if number >= c.plan.seats.Len() {
		c.plan.addSeats(number)
	}
	seat := c.plan.seats.Ref(number)
	if *seat != nil {
		return nil
	}
	var kept *resident
	if table := c.activation.round.table; table.Len() > 0 && table.Touched(c.place.ID) {
		var here bool
		kept, here = c.stream.records.atHome(c, made, index)
		if !here {
			return nil
		}
	}
	lease, supplied := c.take(made.prefab, &arrival{recipe: made, index: index, end: index + 1})
	if !supplied {
		return nil
	}
	entity := c.stream.entities.create(c, made, index, lease, kept != nil)
	*seat = entity
	return entity.settle(kept, made.prefab)
}

func (c *Chunk) createGuest(guest *resident) *Entity {
	made := guest.recipe
	source := c.stream.reserves.prefabs[made.key]
	lease, supplied := c.take(source, &arrival{guest: guest})
	if !supplied {
		return nil
	}
	if guest.host != c || !guest.guest {
		// The pool's hooks have removed it. The object was only just lent, so nothing else can fail.
		_ = lease.Release()
		return nil
	}
	if s := c.stream; s.saving != nil && !s.timing.showsLoading() && !made.is(spawned) {
		guest.refresh(made)
	}
	entity := c.stream.entities.create(c, made, made.first, lease, true)
	c.stream.entities.addAway(entity)
	return entity.settle(guest, source)
}

// take gets an entity's object. If its prefab can't supply one, the chunk either pauses or goes on
// and retries it later.
func (c *Chunk) take(source *prefab, wanted *arrival) (lease stash.Lease, supplied bool) {
	var err error
	switch {
	case source == nil:
		return lease, true
	case source.exit != nil:
		err, source.exit = source.exit, nil
	case source.pool != nil:
		lease, err = c.borrow(source, wanted.guest)
		if err == nil {
			// Init may have released it.
			return lease, lease.Valid()
		}
	case source.supply.Loaded():
		return lease, true
	default:
		err = cmp.Or(source.supply.Err(), stash.ErrNotLoaded)
	}
	c.lack(source, *wanted, err)
	return lease, false
}

// borrow runs the pool's hooks. If one ends the goroutine, the step that tries the same entity again
// is given that as its failure. A guest that was just woken has no such step, and fails at once.
func (c *Chunk) borrow(source *prefab, guest *resident) (stash.Lease, error) {
	meter, returned := c.stream.meter, false
	meter.EnterGame()
	defer func() {
		meter.LeaveGame()
		if returned {
			return
		}
		err, arrivals := asset.At(source.key.location, fault.Recovered(nil)), &c.activation.arrivals
		if guest != nil && (arrivals.Len() == 0 || arrivals.First().guest != guest) {
			c.lack(source, arrival{guest: guest}, err)
		} else {
			source.exit = err
		}
	}()
	lease, err := source.pool.GetUnder(c.stream.entities.leases())
	returned = true
	return lease, err
}

func (c *Chunk) lack(source *prefab, wanted arrival, cause error) {
	s, a := c.stream, &c.activation
	if s.timing.pauses(cause) {
		a.paused = true
		source.paused = append(source.paused, c)
		s.scheduler.streak = nil
		return
	}
	if a.missing.Len() == 0 {
		if wanted.guest != nil {
			c.err = fmt.Errorf("%v: %w", wanted.guest.name(), cause)
		} else {
			c.err = fmt.Errorf("%v: %w", wanted.recipe.object.ID, cause)
		}
		s.notices.report(c.failure(c.err))
	}
	a.missing.Push(wanted)
	s.timing.retryMissing(c)
}
