package greenroom

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/room"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/world"
)

const (
	// maxFetching bounds the chunks that one stream has in the loaders' queue. Those that
	// somebody is waiting for may join it up to maxUrgentFetching.
	maxFetching, maxUrgentFetching = 256, 1024
	// firstRetry doubles after each failure, up to lastRetry.
	firstRetry, lastRetry = 250 * time.Millisecond, 16 * time.Second
)

var indexType, layoutType, chunkType = reflect.TypeFor[planner.Index](), reflect.TypeFor[planner.Layout](), reflect.TypeFor[world.Chunk]()

// streamLoad is a request of a stream's, and then its reference. Its outcome is set in a tick.
type streamLoad struct {
	*room.Ticket
	id     asset.ID
	loaded *asset.Loaded
	err    error
}

func (l *streamLoad) arrived() bool { return l.loaded != nil || l.err != nil }

func (s *Stream) acquire(id asset.ID, priority int, done func(*streamLoad)) *streamLoad {
	return s.acquireIn(s.room.Version(), id, priority, done)
}

func (s *Stream) acquireIn(version *asset.Version, id asset.ID, priority int, done func(*streamLoad)) *streamLoad {
	load := &streamLoad{id: id}
	// A later version may drop a chunk, or the level that a warp leads to, but not a level in play.
	removable := id.Type != indexType || s.warming
	load.Ticket = s.room.Acquire(version, id, priority, removable, func(loaded *asset.Loaded, err error) {
		load.loaded, load.err = loaded, err
		done(load)
	})
	return load
}

// request asks for everything that the stream needs of a chunk, and calls done when all of it has
// arrived or one part has failed.
func (c *Chunk) request(location string, done func(error)) []*streamLoad {
	s := c.stream
	loads := make([]*streamLoad, 1+len(s.derived))
	left := len(loads)
	arrived := func(load *streamLoad) {
		if left--; left == 0 || left > 0 && load.err != nil {
			left = 0
			done(load.err)
		}
	}
	for number := range loads {
		id := asset.ID{Location: location, Type: layoutType}
		if number > 0 {
			id.Type = s.derived[number-1]
		}
		loads[number] = s.acquire(id, c.loadPriority(), arrived)
	}
	return loads
}

func releaseLoads(loads *[]*streamLoad) {
	for _, load := range *loads {
		load.Release()
	}
	*loads = nil
}

func (c *Chunk) fetch() {
	c.describe()
	c.data, c.timeline = dataFetching, chunkTimeline{wanted: c.timeline.wanted, requested: c.stream.clock()}
	c.stream.inFlight++
	c.holds = c.request(c.info.Location, c.fetched)
}

func (c *Chunk) fetched(err error) {
	s := c.stream
	s.inFlight--
	if c.err = err; err == nil {
		c.data, c.layout, c.retry.failures = dataResolving, c.holds[0].loaded.Value.(*planner.Layout), 0
		c.timeline.loaded = s.clock()
		s.totals.Loads++
	} else {
		c.data = dataFailed
		releaseLoads(&c.holds)
		s.backOff(&c.retry)
		s.reportUntimely(c.failure(err))
	}
	c.reconsider()
}

func (c *Chunk) failure(err error) error {
	return asset.At(c.stream.location, fmt.Errorf("chunk %q: %w", c.info.Name, err))
}

// retryNow tries again whatever failed: the load, the prefabs or single entities.
func (c *Chunk) retryNow() {
	if c.data == dataFailed {
		c.data = dataAbsent
	}
	c.arrivals, c.missing, c.paused = append(c.arrivals, c.missing...), nil, false
	for _, need := range c.needs {
		need.prefab.retry()
	}
	c.reconsider()
}

// unload gives back all that an inactive chunk holds.
func (c *Chunk) unload() {
	s := c.stream
	if c.data == dataFetching {
		s.inFlight--
	}
	releaseLoads(&c.holds)
	c.stopComparing()
	s.alarms.Remove(&c.retry)
	c.commit(false)
	for _, need := range c.needs {
		need.prefab.reserveMore(-need.count)
	}
	c.data, c.stale, c.err, c.layout, c.pools = dataAbsent, false, nil, nil, nil
	c.plan, c.resolved, c.needs, c.needOf, c.urgentEntities = nil, 0, nil, nil, 0
	// Its comparison may have been the last that an update waited for.
	s.endUpdate()
}

// streamAlarm is a retry. It goes by the real clock, since a lockstep room's time stands still
// while it waits.
type streamAlarm struct {
	ring     func()
	at       time.Duration
	failures int
	position heap.Position
}

func (a *streamAlarm) Before(other *streamAlarm) bool { return a.at < other.at }
func (a *streamAlarm) Position() *heap.Position       { return &a.position }

// backOff sets an alarm that isn't set, for later than the last time.
func (s *Stream) backOff(alarm *streamAlarm) {
	if !alarm.position.Held() {
		s.setAlarm(alarm, min(firstRetry<<min(alarm.failures, 16), lastRetry))
		alarm.failures++
	}
}

func (s *Stream) setAlarm(alarm *streamAlarm, after time.Duration) {
	s.alarms.Remove(alarm)
	alarm.at = s.clock() + after
	s.alarms.Add(alarm)
}

func (s *Stream) ringAlarms() {
	const perTick = 64
	if s.alarms.Len() == 0 {
		return
	}
	for rung, now := 0, s.clock(); rung < perTick && s.alarms.Len() > 0 && s.alarms.First().at <= now; rung++ {
		alarm := s.alarms.First()
		s.alarms.Remove(alarm)
		alarm.ring()
	}
}

// relieveMemory ends grace times while the pipeline is over its memory limit. The limit is heard of
// late, so each round waits for the last to be unloaded, and is twice as large if that wasn't enough.
func (s *Stream) relieveMemory() {
	const maxShed = 256
	if _, lingering := s.planner.NextExpiry(); !lingering || !s.overLimit() {
		s.shed, s.shedCount = nil, 0
		return
	}
	if slices.ContainsFunc(s.shed, func(chunk *Chunk) bool { return chunk.lane == &s.leaving || chunk.lane == &s.unloading }) {
		return
	}
	s.shed, s.shedCount = nil, min(max(2*s.shedCount, 1), maxShed)
	for range s.shedCount {
		if chunk := chunkOf(s.planner.Shed()); chunk != nil {
			s.shed = append(s.shed, chunk)
		}
	}
}
