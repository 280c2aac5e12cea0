package stream

import (
	"cmp"
	"time"

	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/stream/lanes"
)

const (
	// observersPerStep is how many observers, or ends of a grace time, one step deals with.
	observersPerStep = 64
	// Every leavingTurn-th step goes to deactivating and unloading, however much is arriving.
	leavingTurn = 4
	// Every newsTurn-th step goes to telling a crowd of its stalls, while there are chunks to cure them with.
	newsTurn = 16
	// growthTime is about the most that a step of a large stream takes when it splits a map's table, or
	// is the first to touch some memory. Nothing foretells which step that is.
	growthTime = 250 * time.Microsecond
)

// scheduler is what the stream needs in order to decide which step is next.
type scheduler struct {
	work, spare frame.Task

	turns int64
	// These name the steps that concern no one chunk. A step is timed alone when its name differs from the last one's.
	planName, loadName, recordsName, noticeName string
	// planning is set inside the planner, and planned when the last step was its.
	planning, planned bool
	// served is set when the last step went to timers, views and the like.
	served bool
	// advanced is set during a tick that has not stalled, and worked if the stream has had a step since that began.
	advanced, worked bool
	wasReady         bool
}

func (s *Stream) initScheduler() {
	q := &s.scheduler
	q.planName, q.loadName = "plan "+s.location, "load and unload chunks of "+s.location
	q.recordsName, q.noticeName = "keep the records of "+s.location, "call the game about "+s.location
	q.work = frame.Task{Priority: s.config.Priority, Leads: true, Step: s.workStep}
	q.spare = frame.Task{Priority: s.config.Priority, Deferred: true, Step: s.spareStep}
}

func (s *Stream) workStep() (done bool) {
	if s.held.Lanes.Streak == nil {
		s.scheduler.worked = true
		s.step()
	} else if s.runStreak(s.room.Queue()) {
		return false
	}
	s.handBack()
	s.finish()
	s.queueTasks()
	s.setRoomAlarm()
	return !s.hasWork()
}

// runStreak reports whether the streak goes on in a later slice.
func (s *Stream) runStreak(queue *frame.Queue) (goesOn bool) {
	steps, goesOn := s.held.Lanes.Streak.Chunk.RunStreak(queue)
	s.scheduler.turns += steps
	return goesOn
}

func (s *Stream) spareStep() (done bool) {
	if s.hasSpareWork() {
		s.stepLane(lanes.Deferred)
	}
	return !s.hasSpareWork()
}

func (s *Stream) beginSteps() {
	q := &s.scheduler
	s.held.Lanes.Streak = nil
	s.forgetEndedRound()
	// Streams of one priority take turns by the tick.
	if q.worked {
		s.room.Queue().Remove(&q.work)
	}
	q.advanced, q.worked = true, false
	q.work.Headroom = 0
	if s.large() {
		q.work.Headroom = growthTime
	}
	s.queueTasks()
}

// large reports that the stream has so much that its steps can be slowed by growth.
func (s *Stream) large() bool {
	const chunks, things = 1000, 20_000
	return s.held.Len() >= chunks || !s.planner.Settled() || max(s.world.Live(), s.world.Records()) > things
}

// wake sees to it that the stream gets steps for the work that it has. A lockstep room queues them only
// inside its steps and at a tick's start, so that their order owes nothing to timing.
func (s *Stream) wake() {
	q := &s.scheduler
	s.held.Lanes.Streak = nil
	if s.world == nil {
		return
	}
	if !s.gate.Lockstep {
		s.queueTasks()
	}
	if !s.room.Ticking() || s.gate.Lockstep && !s.held.Warming && !q.work.Queued() && s.hasWork() {
		s.room.Signal()
	}
}

func (s *Stream) queueTasks() {
	// The steps of a warming stream would come when its loads end.
	if s.closed || s.held.Warming && s.gate.Lockstep {
		return
	}
	q := &s.scheduler
	if !q.work.Queued() && s.hasWork() {
		s.room.Queue().Add(&q.work)
	}
	if s.hasSpareWork() {
		s.room.Queue().Add(&q.spare)
	}
}

func (s *Stream) hasWork() bool {
	return s.hasChunkWork() || s.hasPlanning() || s.scheduler.wasReady != s.Ready() || s.hasService() || s.stalls.HasNews()
}

func (s *Stream) hasSpareWork() bool { return s.waiting(lanes.Deferred) && !s.onHold() }

func (s *Stream) canRise() bool { return s.waiting(lanes.Rising) && !s.onHold() }

func (s *Stream) hasPlanning() bool {
	return s.planner.Busy() && s.level.loaded() && !s.held.Closing && !s.gate.Lockstep || s.stalls.HasStep()
}

func (s *Stream) hasChunkWork() bool {
	return s.waiting(lanes.Leaving) || s.notices.Len() > 0 || s.canRise() || !s.gate.Lockstep && s.hasBackground()
}

// hasBackground reports the work that a lockstep room does before its tick.
func (s *Stream) hasBackground() bool {
	return s.hasLoadingStep() || s.hasPressingStep() || s.world.HasScan()
}

// hasService reports work for entities that are live already.
func (s *Stream) hasService() bool {
	return s.world.HasService() || s.zones.HasStep() || s.views.HasStep() || s.world.Requests() > 0 && s.world.HasRequestStep(s.mayAnswer())
}

// mayAnswer keeps a request from acting on records that the store has only half delivered.
func (s *Stream) mayAnswer() bool { return s.writable() && (s.gate.Lockstep || !s.records.HasStep()) }

// step does the most pressing thing, and reports whether there was any. Planning takes every other
// step at most, and service every other one of the rest, so that a crowd which never stands still
// can't keep chunks from activating.
func (s *Stream) step() bool {
	q := &s.scheduler
	q.work.Name = q.planName
	if q.wasReady != s.Ready() {
		q.wasReady = !q.wasReady
		if q.wasReady && s.config.OnReady != nil {
			s.notices.Guard("OnReady", s.config.OnReady)
			return true
		}
	}
	chunkWork, service := s.hasChunkWork(), s.hasService()
	q.planned = (!q.planned || !chunkWork && !service) && s.hasPlanning()
	if q.planned {
		if !s.gate.Lockstep {
			s.plan()
		}
		if s.stalls.Step() && s.config.LoadOnStall {
			s.promote()
		}
		return true
	}
	q.served = service && (!q.served || !chunkWork)
	if q.served {
		s.serviceStep()
		return true
	}
	q.turns++
	if s.stalls.HasNews() && (!chunkWork || q.turns%newsTurn == 1) {
		q.work.Name = q.noticeName
		s.stalls.TellOne()
		return true
	}
	return s.chunkStep()
}

func (s *Stream) plan() {
	if s.level.loaded() && !s.held.Closing {
		s.scheduler.planning = true
		s.planner.Step(observersPerStep)
		s.scheduler.planning = false
	}
}

func (s *Stream) serviceStep() {
	switch work := &s.scheduler.work; {
	case s.world.HasRequestStep(s.mayAnswer()):
		work.Name = "answer a request"
		s.world.RequestStep()
	case s.world.HasService():
		work.Name = s.world.ServiceStep()
	case s.zones.HasStep():
		work.Name = "tell of zones"
		// Nothing spawns until the last round has ended, so all that there is to tell belongs to that.
		defer s.world.Ending(s.world.Ending(s.ended))
		s.zones.Step()
	default:
		work.Name = "update views"
		s.views.Step()
	}
}

func (s *Stream) chunkStep() bool {
	q := &s.scheduler
	rising, background := s.canRise(), !s.gate.Lockstep
	switch {
	case s.notices.Len() > 0:
		q.work.Name = q.noticeName
		s.notices.Step()
	case q.turns%leavingTurn == 0 && (background && s.stepLane(lanes.Unloading) || s.stepLane(lanes.Leaving)):
	case background && s.hasPressingStep():
		s.pressingStep()
	case background && s.held.CanFetch():
		s.stepLane(lanes.Fetching)
	case background && s.waiting(lanes.Resolving) && (!rising || s.held.Lanes.First(lanes.Resolving).Before(s.held.Lanes.First(lanes.Rising))):
		s.stepLane(lanes.Resolving)
	case rising:
		s.stepLane(lanes.Rising)
	case background && s.stepLane(lanes.Unloading), s.stepLane(lanes.Leaving):
	case background && s.world.HasScan():
		q.work.Name = q.recordsName
		s.world.ScanStep()
	default:
		return false
	}
	return true
}

// hasPressingStep reports background work that spawning must wait for.
func (s *Stream) hasPressingStep() bool {
	return s.world.HasStep() || s.held.HasSweepStep() || s.held.HasUpdateStep() || s.records.HasStep() || s.records.HasEviction()
}

// pressingStep takes in the store's news before it judges any record, and lets none go that a job may yet want.
func (s *Stream) pressingStep() {
	q := &s.scheduler
	q.work.Name = q.recordsName
	switch {
	case s.records.HasStep():
		s.records.Step()
		s.followRecords()
	case s.held.HasSweepStep():
		q.work.Name = q.loadName
		s.held.SweepStep()
	case s.world.HasStep():
		s.world.Step()
	case s.held.HasUpdateStep():
		q.work.Name = q.loadName
		s.held.UpdateStep(s.rebase)
	default:
		s.records.EvictStep()
	}
}

func (s *Stream) hasLoadingStep() bool {
	return s.waiting(lanes.Resolving) || s.waiting(lanes.Unloading) || s.held.CanFetch()
}

func (s *Stream) loadingStep() bool {
	return s.stepLane(lanes.Unloading) || s.held.CanFetch() && s.stepLane(lanes.Fetching) || s.stepLane(lanes.Resolving)
}

// waiting reports that some chunk is in a lane.
func (s *Stream) waiting(lane lanes.Lane) bool { return s.held.Lanes.Len(lane) > 0 }

// stepLane gives a step to the first chunk of a lane, and reports whether it had one.
func (s *Stream) stepLane(from lanes.Lane) bool {
	if !s.waiting(from) {
		return false
	}
	turn, task := s.held.Lanes.First(from), &s.scheduler.work
	if from == lanes.Deferred {
		task = &s.scheduler.spare
	}
	task.Name = cmp.Or(turn.Chunk.StepName(), s.scheduler.loadName)
	turn.Chunk.Step()
	if turn.Lane() == from && turn.Chunk.Alone(s.canRise()) && s.onlyChunks() {
		s.held.Lanes.Streak, task.Name = turn, turn.Chunk.StepName()
	}
	return true
}

// onlyChunks reports that the stream has no work but activating and deactivating.
func (s *Stream) onlyChunks() bool {
	background := !s.gate.Lockstep && s.hasBackground()
	return s.notices.Len() == 0 && !background && !s.hasPlanning() && !s.hasService() && !s.stalls.HasNews() && s.scheduler.wasReady == s.Ready()
}
