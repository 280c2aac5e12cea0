package stream

import (
	"reflect"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/world"
)

var indexType, layoutType, chunkType = reflect.TypeFor[planner.Index](), reflect.TypeFor[planner.Layout](), reflect.TypeFor[world.Chunk]()

// load is a request of a stream's, and then its reference. Its outcome is set in a tick.
type load struct {
	Ticket
	loaded *asset.Loaded
	err    error
}

func (l *load) arrived() bool { return l.loaded != nil || l.err != nil }

// drop releases a load that may be nil.
func drop(held **load) {
	if *held != nil {
		(*held).Release()
		*held = nil
	}
}

func dropAll(loads *[]*load) {
	for _, each := range *loads {
		each.Release()
	}
	*loads = nil
}

func (s *Stream) acquire(version *asset.Version, id asset.ID, priority int, done func(*load)) *load {
	request := &load{}
	// A later version may drop a chunk, or the level that a warp leads to, but not a level in play.
	removable := id.Type != indexType || s.warming != nil
	request.Ticket = s.room.Load(version, id, priority, removable, func(loaded *asset.Loaded, err error) {
		request.loaded, request.err = loaded, err
		done(request)
	})
	return request
}

// loadPhase is how much of a chunk has been loaded and worked out.
type loadPhase uint8

const (
	absent loadPhase = iota
	failed
	fetching
	resolving
	// A resolved chunk has its plan and waits for the prefabs, and a usable one only for their pools.
	resolved
	usable
	warm
)

// loading is a chunk's data.
type loading struct {
	phase loadPhase
	// stale has the chunk unloaded, even if it is still wanted.
	stale bool
	// holds are the layout, the chunk and then the derived data. next are the same in a new content version.
	holds, next []*load
	layout      *planner.Layout
}

// request asks for everything that the stream needs of a chunk, and calls done when all of it has
// arrived or one part has failed.
func (c *Chunk) request(location string, done func(error)) []*load {
	s := c.stream
	loads := make([]*load, 1+len(s.level.derived))
	left := len(loads)
	arrived := func(part *load) {
		left--
		if left == 0 || left > 0 && part.err != nil {
			left = 0
			done(part.err)
		}
	}
	for number := range loads {
		id := asset.ID{Location: location, Type: layoutType}
		if number > 0 {
			id.Type = s.level.derived[number-1]
		}
		loads[number] = s.acquire(s.room.Version(), id, s.scheduler.loadPriority(c), arrived)
	}
	return loads
}

func (c *Chunk) fetch() {
	c.describe()
	c.loading.phase = fetching
	// The time of an attempt that failed is not this one's.
	if c.timeline.requested != 0 {
		c.timeline.wanted = c.stream.clock()
	}
	c.timeline = timeline{wanted: c.timeline.wanted, requested: c.stream.clock()}
	c.stream.chunks.inFlight++
	c.loading.holds = c.request(c.info.Location, c.fetched)
}

func (c *Chunk) fetched(err error) {
	s := c.stream
	s.chunks.inFlight--
	c.err = err
	if err == nil {
		c.loading.phase = resolving
		c.loading.layout = c.loading.holds[0].loaded.Value.(*planner.Layout)
		c.retry.succeeded()
		c.timeline.loaded = s.clock()
		s.totals.Loads++
	} else {
		c.loading.phase = failed
		dropAll(&c.loading.holds)
		s.backOff(&c.retry)
		s.timing.report(c.failure(err))
	}
	c.reconsider()
}

// unloadStep takes a loaded chunk apart. Once that has begun it goes on, even if the chunk is wanted again.
func (c *Chunk) unloadStep() {
	c.loading.stale = true
	if c.scatterStep() && c.plan.unlistStep(c) {
		c.unload()
	}
}

// unload gives back all that an inactive chunk with no records and no listed objects holds.
func (c *Chunk) unload() {
	s := c.stream
	if c.loading.phase == fetching {
		s.chunks.inFlight--
	}
	dropAll(&c.loading.holds)
	s.level.update.stopComparing(c)
	s.alarms.cancel(&c.retry)
	c.needs.release()
	c.loading, c.plan, c.activation, c.err = loading{}, plan{}, activation{}, nil
	c.timeline = timeline{wanted: s.clock()}
	// Its comparison may have been the last that an update waited for.
	s.level.endUpdate()
}

// Derived returns the first of the chunk's loaded values that is a T, or nil.
func Derived[T any](chunk *Chunk) *T {
	if chunk == nil || chunk.loading.layout == nil {
		return nil
	}
	for _, each := range chunk.loading.holds {
		if value, ok := each.loaded.Value.(*T); ok {
			return value
		}
	}
	return nil
}
