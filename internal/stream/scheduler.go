package stream

import (
	"time"

	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/frame"
)

const (
	// observersPerStep is how many observers, or ends of a grace time, one step deals with.
	observersPerStep = 64
	// Every leavingTurn-th step goes to deactivating and unloading, however much is arriving.
	leavingTurn = 4
	// Every newsTurn-th step goes to telling a crowd of its stalls, while there are chunks to cure them with.
	newsTurn = 16
	// maxFetching bounds the chunks that one stream has in the loaders' queue. Those that
	// somebody is waiting for may join it up to maxUrgentFetching.
	maxFetching, maxUrgentFetching = 256, 1024
	// growthTime is about the most that a step of a large stream takes when it splits a map's table, or
	// is the first to touch some memory. Nothing foretells which step that is.
	growthTime = 250 * time.Microsecond
)

// lane is the chunks that wait for one kind of step, the most pressing first.
type lane = heap.Heap[*turn]

// scheduler decides which step is next.
type scheduler struct {
	stream      *Stream
	work, spare frame.Task

	// These lanes are background work, which calls no game code but the resolver.
	fetching, resolving, gathering, unloading lane
	rising, leaving, deferred                 lane
	ranking                                   ranking

	// streak is a chunk that gets every step, since the stream has nothing else to do. Any change ends it.
	streak *Chunk

	sequence     uint64
	ticks, turns int64
	// These name the steps that concern no one chunk. A step is timed alone when its name differs from the last one's.
	planName, loadName, recordsName, noticeName string
	// planning is set inside the planner, and planned when the last step was its.
	planning, planned bool
	// served is set when the last step went to timers, views and the like.
	served bool
	// worked is set if the stream has had a step since the tick began.
	worked   bool
	wasReady bool
}

func (q *scheduler) init(s *Stream) {
	q.stream = s
	q.planName, q.loadName = "plan "+s.location, "load and unload chunks of "+s.location
	q.recordsName, q.noticeName = "keep the records of "+s.location, "call the game about "+s.location
	q.work = frame.Task{Priority: s.config.Priority, Leads: true, Step: q.workStep}
	q.spare = frame.Task{Priority: s.config.Priority, Deferred: true, Step: q.spareStep}
}

func (q *scheduler) workStep() (done bool) {
	if chunk := q.streak; chunk == nil {
		q.worked = true
		q.step()
	} else {
		q.runStreak(chunk)
		if q.streak != nil {
			return false
		}
		q.work.Name = chunk.turn.name
		chunk.reconsider()
	}
	s := q.stream
	s.warming.handBack()
	s.finish()
	q.queueTasks()
	s.setRoomAlarm()
	return !q.hasWork()
}

func (q *scheduler) runStreak(chunk *Chunk) {
	queue := q.stream.room.Queue()
	for more := true; more; more = q.streak == chunk && queue.Continue() {
		q.turns++
		if chunk.life == ChunkActivating {
			chunk.riseStep()
		} else {
			chunk.leaveStep()
		}
	}
}

func (q *scheduler) spareStep() (done bool) {
	if q.hasSpareWork() {
		q.stepLane(&q.deferred)
	}
	return !q.hasSpareWork()
}

func (q *scheduler) beginTick() {
	q.streak = nil
	// Streams of one priority take turns by the tick.
	if q.worked {
		q.stream.room.Queue().Remove(&q.work)
	}
	q.worked = false
	q.work.Headroom = 0
	if q.stream.large() {
		q.work.Headroom = growthTime
	}
	q.queueTasks()
}

// large reports that the stream has so much that its steps can be slowed by growth.
func (s *Stream) large() bool {
	const chunks, things = 1000, 20_000
	live := int(s.totals.Spawned - s.totals.Despawned)
	return s.chunks.handles.Len() > chunks || !s.planner.Settled() || max(live, s.records.round.table.Len()) > things
}

func (q *scheduler) wake() {
	q.streak = nil
	q.stream.timing.wake()
}

func (q *scheduler) queueTasks() {
	s := q.stream
	if s.closed || !s.timing.takesSteps() {
		return
	}
	if !q.work.Queued() && q.hasWork() {
		s.room.Queue().Add(&q.work)
	}
	if q.hasSpareWork() {
		s.room.Queue().Add(&q.spare)
	}
}

func (q *scheduler) isLeaving(chunk *Chunk) bool {
	return chunk.turn.lane == &q.leaving || chunk.turn.lane == &q.unloading
}

func (q *scheduler) canRise() bool { return q.rising.Len() > 0 && !q.stream.onHold() }

func (q *scheduler) canFetch() bool {
	s := q.stream
	if q.fetching.Len() == 0 || s.level.update.running {
		return false
	}
	next := q.fetching.First().chunk
	return s.chunks.inFlight < maxFetching || s.chunks.inFlight < maxUrgentFetching && (next.turn.hurried || next.entry.Underfoot())
}

func (q *scheduler) hasPlanning() bool {
	s := q.stream
	return s.planner.Busy() && s.level.loaded() && !s.closing && s.timing.budgetsAll() || s.stalls.hasWork()
}

func (q *scheduler) hasBackground() bool {
	s := q.stream
	return q.resolving.Len()+q.gathering.Len()+q.unloading.Len() > 0 || q.canFetch() || s.chunks.sweeping() ||
		s.level.hasStep() || s.records.hasStep() || s.saving != nil && s.saving.hasStep()
}

func (q *scheduler) hasChunkWork() bool {
	s := q.stream
	return q.leaving.Len()+s.notices.waiting.Len() > 0 || q.canRise() || q.hasBackground() && s.timing.budgetsAll()
}

// hasService reports work for entities that are live already.
func (q *scheduler) hasService() bool {
	s := q.stream
	return s.records.timers.due || s.nearby.hasStep() || s.reserves.hasReload() || s.saving != nil && s.saving.requests.hasStep()
}

func (q *scheduler) hasWork() bool {
	return q.hasChunkWork() || q.hasPlanning() || q.wasReady != q.stream.Ready() || q.hasService() || q.stream.stalls.hasNews()
}

func (q *scheduler) hasSpareWork() bool { return q.deferred.Len() > 0 && !q.stream.onHold() }

// owesCallbacks reports calls that the game must get before the stream ends.
func (q *scheduler) owesCallbacks() bool {
	s := q.stream
	return s.notices.waiting.Len() > 0 || s.stalls.owesChecks() || s.stalls.hasNews() || s.nearby.views.Len() > 0 ||
		s.saving != nil && s.saving.requests.queue.Len() > 0
}

// step does the most pressing thing, and reports whether there was any. Planning takes every other
// step at most, and service every other one of the rest, so that a crowd which never stands still
// can't keep chunks from activating.
func (q *scheduler) step() bool {
	s := q.stream
	q.work.Name = q.planName
	if q.wasReady != s.Ready() {
		q.wasReady = !q.wasReady
		if q.wasReady && s.config.OnReady != nil {
			s.notices.guard("OnReady", s.config.OnReady)
			return true
		}
	}
	chunkWork, service := q.hasChunkWork(), q.hasService()
	q.planned = (!q.planned || !chunkWork && !service) && q.hasPlanning()
	if q.planned {
		if s.timing.budgetsAll() {
			q.plan()
		}
		s.stalls.step()
		return true
	}
	q.served = service && (!q.served || !chunkWork)
	if q.served {
		q.serviceStep()
		return true
	}
	q.turns++
	if s.stalls.hasNews() && (!chunkWork || q.turns%newsTurn == 1) {
		q.work.Name = q.noticeName
		s.stalls.tellOne()
		return true
	}
	return q.chunkStep()
}

func (q *scheduler) serviceStep() {
	switch s := q.stream; {
	case s.saving != nil && s.saving.requests.hasStep():
		q.work.Name = "answer a request"
		s.saving.requests.step()
	case s.records.timers.due:
		q.work.Name = "end a timer"
		s.records.timers.step()
	case s.reserves.hasReload():
		q.work.Name = "reload a prefab"
		s.reserves.reloadStep()
	default:
		q.work.Name = "update views"
		s.nearby.step()
	}
}

func (q *scheduler) chunkStep() bool {
	s := q.stream
	rising, background := q.canRise(), s.timing.budgetsAll()
	switch {
	case s.notices.waiting.Len() > 0:
		q.work.Name = q.noticeName
		s.notices.deliverOne()
	case q.turns%leavingTurn == 0 && (background && q.stepLane(&q.unloading) || q.stepLane(&q.leaving)):
	case background && q.pressingStep():
	case background && q.resolving.Len() > 0 && (!rising || q.resolving.First().Before(q.rising.First())):
		q.stepLane(&q.resolving)
	case rising:
		q.stepLane(&q.rising)
	default:
		return background && (q.stepLane(&q.unloading) || s.records.scanStep()) || q.stepLane(&q.leaving)
	}
	return true
}

// pressingStep does the background work that other work waits for.
func (q *scheduler) pressingStep() bool {
	s := q.stream
	switch {
	case s.chunks.sweepStep():
	case s.level.step():
		q.work.Name = q.loadName
	case s.saving != nil && s.saving.step() || s.records.step():
		q.work.Name = q.recordsName
	default:
		return q.canFetch() && q.stepLane(&q.fetching) || q.stepLane(&q.gathering)
	}
	return true
}

func (q *scheduler) backgroundStep() bool {
	return q.stepLane(&q.unloading) || q.pressingStep() || q.stepLane(&q.resolving) || q.stream.records.scanStep()
}

func (q *scheduler) plan() {
	if s := q.stream; s.level.loaded() && !s.closing {
		q.planning = true
		s.planner.Step(observersPerStep)
		q.planning = false
		s.level.endUpdate()
	}
}

// stepLane gives a step to the first chunk of a lane, and reports whether it had one.
func (q *scheduler) stepLane(from *lane) bool {
	if from.Len() == 0 {
		return false
	}
	chunk := from.First().chunk
	switch from {
	case &q.fetching:
		chunk.fetch()
		q.work.Name = q.loadName
	case &q.resolving:
		chunk.resolveStep()
		q.work.Name = chunk.turn.name
	case &q.gathering:
		chunk.gatherStep()
		q.work.Name = q.recordsName
	case &q.unloading:
		chunk.unloadStep()
		q.work.Name = q.loadName
	case &q.rising:
		chunk.riseStep()
		q.work.Name = chunk.turn.name
	case &q.leaving:
		chunk.leaveStep()
		q.work.Name = chunk.turn.name
	case &q.deferred:
		chunk.deferredStep()
		q.spare.Name = chunk.turn.name
	}
	chunk.reconsider()
	if chunk.turn.lane == from && q.alone(chunk) {
		q.streak = chunk
	}
	return true
}

// alone reports that the next steps would all go to one chunk's passes.
func (q *scheduler) alone(chunk *Chunk) bool {
	s := q.stream
	switch {
	case chunk.life == ChunkActivating && chunk.turn.lane == &q.rising:
		if q.leaving.Len() > 0 || !q.canRise() || q.rising.First().chunk != chunk {
			return false
		}
	case chunk.life != ChunkDeactivating || chunk.turn.lane != &q.leaving || q.canRise() || q.leaving.First().chunk != chunk:
		return false
	}
	background := q.hasBackground() && s.timing.budgetsAll()
	return s.notices.waiting.Len() == 0 && !background && !q.hasPlanning() &&
		!q.hasService() && !s.stalls.hasNews() && q.wasReady == s.Ready()
}
