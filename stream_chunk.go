package greenroom

import (
	"time"

	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/world"
)

// ChunkState is how far a stream has brought a chunk.
type ChunkState uint8

// The states of a chunk.
const (
	// ChunkUnloaded is a chunk that the stream holds nothing of.
	ChunkUnloaded ChunkState = iota
	// ChunkLoading is waiting for its data.
	ChunkLoading
	// ChunkWarming has its data, and is waiting for its prefabs and their pools.
	ChunkWarming
	// ChunkPreloaded could activate at once.
	ChunkPreloaded
	// ChunkActivating is spawning its entities.
	ChunkActivating
	// ChunkActive is ready. Its deferred work may still be running.
	ChunkActive
	// ChunkDeactivating is despawning its entities.
	ChunkDeactivating
	// ChunkFailed could not be loaded, and will be tried again.
	ChunkFailed

	chunkStates = iota
)

// String returns the state's name in lower case.
func (s ChunkState) String() string {
	names := [chunkStates]string{"unloaded", "loading", "warming", "preloaded", "activating", "active", "deactivating", "failed"}
	if int(s) >= len(names) {
		return "unknown"
	}
	return names[s]
}

// chunkData is how much of a chunk has been loaded and worked out.
type chunkData uint8

const (
	dataAbsent chunkData = iota
	dataFailed
	dataFetching
	dataResolving
	// dataResolved has its plan and waits for the prefabs, dataUsable only for their pools.
	dataResolved
	dataUsable
	dataWarm
)

// Chunk is a chunk that a stream holds. Use it on the room's goroutine; no method blocks. Once it
// has been unloaded it stays so, and the stream makes another if the chunk is wanted again.
type Chunk struct {
	stream *Stream
	entry  *planner.Entry
	info   *world.ChunkInfo
	place  *world.Map
	// seat is the index in the stream's chunks.
	seat int

	data chunkData
	// life is ChunkUnloaded while the chunk is not activating, active or deactivating.
	life ChunkState
	// counted and awaited are what the stream's totals include of it.
	counted ChunkState
	awaited bool
	// redo forces a deactivation, and stale an unload after it.
	redo, stale bool
	// due is set in a lockstep room once the activation delay has passed, at the tick dueAt.
	due   bool
	dueAt int64

	// holds are the layout, the chunk and then the derived data. next are the same in a new content version.
	holds, next []*streamLoad
	layout      *planner.Layout
	err         error
	retry       streamAlarm
	plan        []recipe
	// resolved counts the layout's turns that the plan covers.
	resolved int
	// clusterOpen is set once the linked objects being resolved have spawned something.
	clusterOpen bool
	needs       []prefabNeed
	needOf      map[*prefab]int
	pools       *poolWait
	committed   bool

	activation
	group *stash.Group
	// stalling are the observers to look at again when the chunk is no longer awaited.
	stalling []*Observer

	lane     *chunkLane
	position heap.Position
	rank     int
	sequence uint64
	// wantedTick is when the chunk's present wait began, and hurriedRound when loading mode last wanted it.
	wantedTick, hurriedRound int64
	hurried                  bool
	// ranked is set while the chunk is in the stream's list of those to rank again.
	ranked   bool
	stepName string
	timeline chunkTimeline
}

// chunkTimeline has readings of the pipeline's clock. Each is zero until the chunk gets that far.
type chunkTimeline struct {
	wanted, requested, loaded, usable time.Duration
	// eligible is when nothing but a slice was missing for the activation.
	eligible, began, ready time.Duration
}

// Name returns the chunk's name in its level.
func (c *Chunk) Name() string { return c.info.Name }

// Info returns the chunk's entry in the level. It is shared and must not be changed.
func (c *Chunk) Info() *world.ChunkInfo { return c.info }

// Map returns the chunk's map. It is shared and must not be changed.
func (c *Chunk) Map() *world.Map { return c.place }

// Content returns the chunk's objects and layers, or nil while they aren't loaded. They are shared
// and must not be changed.
func (c *Chunk) Content() *world.Chunk {
	if c == nil || c.layout == nil {
		return nil
	}
	return c.layout.Chunk
}

// State returns how far the chunk has come. A nil chunk is unloaded.
func (c *Chunk) State() ChunkState {
	switch {
	case c == nil || c.entry == nil:
		return ChunkUnloaded
	case c.life != ChunkUnloaded:
		return c.life
	case c.data == dataFailed || c.data <= dataFetching && c.err != nil:
		return ChunkFailed
	case c.data <= dataFetching:
		return ChunkLoading
	case c.data == dataWarm:
		return ChunkPreloaded
	}
	return ChunkWarming
}

// Complete reports that the chunk is active and that its deferred work is done as well.
func (c *Chunk) Complete() bool {
	return c != nil && c.ready() && !c.hasDeferred && len(c.arrivals) == 0
}

// Err returns why the chunk failed to load, or why some of its entities are missing, or nil.
func (c *Chunk) Err() error {
	if c == nil {
		return nil
	}
	return c.err
}

// Group returns a group that is released when the chunk is deactivated, after its entities: for the
// game's own respawns, loot and jobs. For a chunk that is not active, it has ended already.
func (c *Chunk) Group() *pool.Group {
	if c.group != nil {
		return (*pool.Group)(c.group)
	}
	group := c.stream.room.NewGroup()
	if c.life == ChunkUnloaded {
		// An empty group has nothing to fail.
		_ = group.Close()
	} else {
		c.group = group
	}
	return (*pool.Group)(group)
}

func (c *Chunk) ready() bool { return c.life == ChunkActive && !c.redo }

// open reports that the chunk can take in entities.
func (c *Chunk) open() bool { return c.life == ChunkActivating || c.life == ChunkActive }

// chunkOf returns the chunk of an entry, or nil.
func chunkOf(entry *planner.Entry) *Chunk {
	if entry == nil {
		return nil
	}
	chunk, _ := entry.Owner.(*Chunk)
	return chunk
}

// progress says how near the chunk is to being ready, from 0 to 1.
func (c *Chunk) progress() float64 {
	const loadedShare = 0.25
	switch {
	case c == nil || c.redo || c.life == ChunkDeactivating:
		return 0
	case c.life == ChunkActive:
		return 1
	case c.life == ChunkActivating:
		return loadedShare + (1-loadedShare)*min(float64(c.stagesRun)/float64(c.urgentEntities*c.stream.urgentStages+1), 1)
	case c.data >= dataResolving && !c.stream.lockstep:
		return loadedShare
	}
	return 0
}

func (s *Stream) newChunk(entry *planner.Entry) *Chunk {
	chunk := &Chunk{stream: s, entry: entry, seat: len(s.chunks), wantedTick: s.ticks}
	chunk.timeline.wanted = s.clock()
	chunk.retry.ring = chunk.retryNow
	chunk.describe()
	entry.Owner, s.chunks, s.named[chunk.info.Name] = chunk, append(s.chunks, chunk), chunk
	return chunk
}

// describe points the chunk at its entry in the current level.
func (c *Chunk) describe() {
	level := c.stream.planner.Index.Level
	c.info = &level.Chunks[c.entry.Chunk]
	c.place = &level.Maps[c.info.Map]
}

// reconsider brings the chunk's place in the lanes and the totals into line with what is wanted of
// it. It runs no game code, so it is safe wherever a want can change.
func (c *Chunk) reconsider() {
	if c.entry == nil {
		return
	}
	s, want := c.stream, c.want()
	if c.life == ChunkUnloaded && c.data <= dataFetching && (want == planner.None || c.stale) {
		if c.unload(); want == planner.None {
			c.forget()
			return
		}
	}
	if s.lockstep {
		c.timeActivation(want)
	}
	keep := want == planner.Active && !c.redo && !c.stale && (c.due || !s.lockstep)
	var lane *chunkLane
	switch {
	case c.life == ChunkDeactivating, c.life != ChunkUnloaded && !keep:
		lane = &s.leaving
	case c.paused:
	case c.life == ChunkActivating, c.life == ChunkActive && len(c.arrivals) > 0:
		lane = &s.rising
	case c.life == ChunkActive:
		if c.hasDeferred {
			lane = &s.deferred
		}
	case want == planner.None || c.stale:
		lane = &s.unloading
	case c.data == dataAbsent:
		lane = &s.fetching
	case c.data == dataResolving:
		lane = &s.resolving
	case c.data >= dataUsable && keep:
		lane = &s.rising
	}
	c.recount(want)
	c.join(lane)
}

func (c *Chunk) want() planner.Want {
	switch {
	case c.stream.closing:
		return planner.None
	case c.stream.warming:
		return min(c.entry.Want, planner.Preload)
	}
	return c.entry.Want
}

func (c *Chunk) recount(want planner.Want) {
	s := c.stream
	active, loaded := c.life != ChunkUnloaded, c.data >= dataResolving
	if s.lockstep {
		active, loaded = c.due, want > planner.None
	}
	switch {
	case active:
		c.entry.Reached = planner.Active
	case loaded:
		c.entry.Reached = planner.Preload
	default:
		c.entry.Reached = planner.None
	}
	c.count(c.State(), want == planner.Active && !c.entry.Lingering() && !c.ready())
}

func (c *Chunk) count(state ChunkState, awaited bool) {
	s := c.stream
	s.byState[c.counted]--
	s.byState[state]++
	if c.counted = state; awaited == c.awaited {
		return
	}
	if c.awaited = awaited; !awaited {
		s.awaited--
		for _, observer := range c.stalling {
			observer.stalledOn = nil
			observer.doubt()
		}
		c.stalling = nil
		return
	}
	// A chunk can stop being ready under an observer who hasn't moved.
	s.awaited++
	s.groundChanged = s.groundChanged || c.entry.Underfoot()
}

// forget drops a chunk that holds nothing.
func (c *Chunk) forget() {
	s, entry, last := c.stream, c.entry, len(c.stream.chunks)-1
	c.join(nil)
	c.count(ChunkUnloaded, false)
	s.chunks[c.seat] = s.chunks[last]
	s.chunks[c.seat].seat = c.seat
	s.chunks[last], s.chunks = nil, s.chunks[:last]
	if s.named[c.info.Name] == c {
		delete(s.named, c.info.Name)
	}
	c.entry, c.due, entry.Owner, entry.Reached = nil, false, nil, planner.None
	s.planner.Settle(entry)
}

// outdate has an active chunk deactivated. No chunk activates until that is done.
func (c *Chunk) outdate() {
	if c.life != ChunkUnloaded && !c.redo {
		c.redo = true
		c.stream.outdated++
	}
	c.reconsider()
}
