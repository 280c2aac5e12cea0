package greenroom

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/world"
)

const (
	// maxCluster is the most linked entities that pass a stage in one step.
	maxCluster = 256
	// skipsPerStep is how many entities with nothing to do one step passes over.
	skipsPerStep = 256
	// entityBlock is how many entities are allocated at once.
	entityBlock = 32
	// An activation waits for a pool that is being refilled, refillPause at a time.
	refillPause, maxRefillPauses = 5 * time.Millisecond, 200
)

// activation is the progress of a chunk's entities. They go through one stage after another, each
// in a pass over all of them; the first pass also creates them.
type activation struct {
	home *entityHome
	// entities has holes where some have despawned or left.
	entities []*Entity
	holes    []int32
	block    []Entity
	live     int

	stage, cursor int
	// planned and copies say which entity of the plan is created next.
	planned     int
	copies      int32
	clusterSize int
	// arrivals come after the passes, and go through all stages at once. missing ones wait for a retry.
	arrivals, missing []arrival

	hasDeferred, paused       bool
	pauses                    int
	urgentEntities, stagesRun int
}

// arrival is an entity that is not part of a pass: a guest, a respawn or a retry.
type arrival struct {
	// entity is set if it is live already.
	entity *Entity
	object *world.Object
	index  int32
	prefab string
	home   *entityHome
}

func (a *arrival) key() entityKey { return entityKey{a.object.ID, a.index} }

func (c *Chunk) nameStep(doing string) {
	c.stepName = fmt.Sprintf("%s chunk %s of %s", doing, c.info.Name, c.stream.location)
}

// riseStep does one step toward the chunk being ready, or takes in one arrival.
func (c *Chunk) riseStep() {
	s := c.stream
	switch {
	case c.life == ChunkUnloaded:
		c.begin()
	case c.life == ChunkActivating && c.passStep(s.urgentStages, false):
	case len(c.arrivals) > 0:
		c.admitArrival()
	default:
		c.life, c.stage, c.cursor, c.timeline.ready = ChunkActive, 0, 0, s.clock()
		c.hasDeferred = c.planned < len(c.plan) || s.urgentStages < len(s.stages)
		c.nameStep("activate")
		c.reconsider()
		s.tell(c, "OnChunkReady", s.config.OnChunkReady)
	}
}

func (c *Chunk) begin() {
	s := c.stream
	c.life, c.err, c.timeline.began = ChunkActivating, nil, s.clock()
	c.activation = activation{
		home:           &entityHome{place: c.place, chunk: c.info.Name, floor: c.info.Floor, digest: c.holds[0].loaded.Key.Digest, round: s.round},
		entities:       make([]*Entity, 0, len(c.plan)),
		urgentEntities: c.urgentEntities,
	}
	for _, guest := range s.guests[c.info.Name] {
		c.arrivals = append(c.arrivals, guest.arrival())
	}
	s.totals.Activations++
	c.nameStep(s.stages[0].Name)
	c.reconsider()
	s.tell(c, "OnChunkActivate", s.config.OnChunkActivate)
}

func (c *Chunk) deferredStep() { c.hasDeferred = c.passStep(len(c.stream.stages), true) }

// passStep takes one entity, or one cluster of linked ones, through a stage. It reports false when
// all have passed the given number of stages.
func (c *Chunk) passStep(stages int, deferred bool) bool {
	for range skipsPerStep {
		if c.stage == 0 && (c.cursor == len(c.entities) || c.clusterSize > 0) && c.createCluster(deferred) {
			if c.paused {
				return true
			}
			if c.cursor == len(c.entities) {
				continue
			}
		}
		if c.cursor == len(c.entities) {
			if c.stage >= stages-1 {
				return false
			}
			c.stage, c.cursor = c.stage+1, 0
			c.nameStep(c.stream.stages[c.stage].Name)
			continue
		}
		ran := false
		for more := true; more; more = c.cursor < len(c.entities) && c.entities[c.cursor] != nil && c.entities[c.cursor].joined {
			entity := c.entities[c.cursor]
			if c.cursor++; entity != nil && int(entity.stage) == c.stage && (deferred || !entity.deferred) {
				entity.advance()
				c.stagesRun, ran = c.stagesRun+1, true
			}
		}
		if ran {
			break
		}
	}
	return true
}

// createCluster creates the plan's next entity and those linked with it, so that each can find the
// others from its first stage on. It reports false at the end of the plan.
func (c *Chunk) createCluster(deferred bool) bool {
	joined := c.clusterSize > 0
	if c.planned == len(c.plan) || c.plan[c.planned].deferred && !deferred {
		return false
	}
	for more := true; more; {
		next := &c.plan[c.planned]
		created := c.create(arrival{object: next.object, index: next.first + c.copies, home: c.home}, next.prefab)
		if c.paused {
			return true
		}
		if created != nil {
			created.joined, created.deferred, joined = joined, next.deferred, true
		}
		more = next.linked
		if c.copies++; c.copies == next.count {
			c.planned, c.copies = c.planned+1, 0
			more = c.planned < len(c.plan) && c.plan[c.planned].joined
		}
		c.clusterSize++
		more = more && c.clusterSize < maxCluster
	}
	c.clusterSize = 0
	return true
}

// create makes an entity, unless its state says that it isn't here. If its pool can't supply it,
// the chunk either pauses or goes on and retries it later.
func (c *Chunk) create(wanted arrival, source *prefab) *Entity {
	s := c.stream
	record := s.round.records[wanted.key()]
	if record != nil && (record.removed || record.live != nil || record.moved != nil && record.moved.Chunk != c.info.Name) {
		return nil
	}
	if wanted.home.chunk != c.info.Name && (record == nil || record.host != c.info.Name) {
		return nil
	}
	var lease stash.Lease
	if source != nil {
		var err error
		if lease, err = source.stash.GetUnder(s.leases); err != nil {
			wanted.prefab = source.location
			c.lack(wanted, err)
			return nil
		}
		if !lease.Valid() {
			// Init released it.
			return nil
		}
	}
	if len(c.block) == 0 {
		c.block = make([]Entity, min(entityBlock, max(c.urgentEntities-len(c.entities), len(c.plan)-c.planned, 1)))
	}
	entity := &c.block[0]
	c.block, c.pauses = c.block[1:], 0
	*entity = Entity{object: wanted.object, home: wanted.home, index: wanted.index, prefab: source, lease: lease, value: lease.Value(), record: record}
	entity.enter(c)
	return entity
}

func (c *Chunk) lack(wanted arrival, cause error) {
	s := c.stream
	if transient := errors.Is(cause, stash.ErrRefilling) || errors.Is(cause, stash.ErrNotLoaded); transient && !s.lockstep && c.pauses < maxRefillPauses {
		c.paused, c.pauses = true, c.pauses+1
		s.setAlarm(&c.retry, refillPause)
		return
	}
	if len(c.missing) == 0 {
		c.err = fmt.Errorf("%v: %w", wanted.object.ID, cause)
		s.report(c.failure(c.err))
	}
	if c.missing = append(c.missing, wanted); !s.lockstep {
		s.backOff(&c.retry)
	}
}

func (c *Chunk) admitArrival() {
	s, next := c.stream, c.arrivals[0]
	entity := next.entity
	// A guest that has left again may have taken its prefab along.
	if source := s.prefabs[next.prefab]; entity == nil && (source != nil || next.prefab == "") && s.findLive(next.key()) == nil {
		if entity = c.create(next, source); c.paused {
			return
		}
	}
	if c.arrivals[0], c.arrivals = (arrival{}), c.arrivals[1:]; len(c.arrivals)+len(c.missing) == 0 {
		c.arrivals, c.err, c.retry.failures = nil, nil, 0
	}
	stages := len(s.stages)
	if c.life == ChunkActivating {
		stages = s.urgentStages
	}
	for entity != nil && entity.chunk == c && int(entity.stage) < stages {
		entity.advance()
	}
}

// leaveStep does one step of a deactivation: the stages in reverse, and then the chunk's group.
func (c *Chunk) leaveStep() {
	s := c.stream
	if c.life != ChunkDeactivating {
		c.life, c.stage, c.cursor = ChunkDeactivating, len(s.stages), len(c.entities)
		c.arrivals, c.missing, c.paused, c.hasDeferred, c.err = nil, nil, false, false, nil
		s.alarms.Remove(&c.retry)
		c.nameStep("deactivate")
		c.reconsider()
	}
	for skips := 0; c.live > 0; skips++ {
		if skips == skipsPerStep {
			return
		}
		if c.cursor == 0 {
			c.stage, c.cursor = c.stage-1, len(c.entities)
		}
		c.cursor--
		switch entity := c.entities[c.cursor]; {
		case entity == nil:
		case c.stage <= 1:
			entity.despawn()
			return
		case int(entity.stage) >= c.stage:
			entity.retreat()
			return
		}
	}
	if !c.releaseFromGroup() {
		c.end()
	}
}

// releaseFromGroup reports whether the chunk's group still had anything.
func (c *Chunk) releaseFromGroup() bool {
	if c.group == nil {
		return false
	}
	released, err := c.group.ReleaseOne()
	if err != nil {
		c.stream.report(c.failure(err))
	}
	return released
}

func (c *Chunk) end() {
	s := c.stream
	s.tell(c, "OnChunkDeactivate", s.config.OnChunkDeactivate)
	if c.group != nil {
		if err := c.group.Close(); err != nil {
			s.report(c.failure(err))
		}
	}
	c.life, c.group, c.activation, c.wantedTick = ChunkUnloaded, nil, activation{urgentEntities: c.urgentEntities}, s.ticks
	c.timeline.eligible, c.timeline.began, c.timeline.ready = 0, 0, 0
	c.commit(c.due)
	s.totals.Deactivations++
	if c.redo {
		c.redo = false
		s.outdated--
		s.beginRound()
	}
}
