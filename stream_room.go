package greenroom

import (
	"time"

	"github.com/greenroom/greenroom/internal/frame"
)

// streamInRoom is a stream as its room sees it, which keeps these methods out of the API.
type streamInRoom Stream

func (s *Stream) start() *Stream {
	s.work = frame.Task{Priority: s.config.Priority, Leads: true, Step: func() bool {
		s.worked = true
		s.step()
		s.handBack()
		s.finish()
		s.queueTasks()
		s.setRoomAlarm()
		return !s.hasWork()
	}}
	s.spare = frame.Task{Priority: s.config.Priority, Deferred: true, Step: func() bool {
		if s.hasSpareWork() {
			s.stepLane(&s.deferred)
		}
		return !s.hasSpareWork()
	}}
	s.requestLevel()
	s.room.Join((*streamInRoom)(s))
	return s
}

// clock reads the pipeline's. It is never zero, which a timeline takes for "not yet".
func (s *Stream) clock() time.Duration { return s.room.Clock() + 1 }

func (s *Stream) overLimit() bool { return !s.lockstep && s.room.OverMemoryLimit() }

// wake sees to it that the stream gets steps for the work that it has.
func (s *Stream) wake() {
	// In a lockstep room only plan queues them, so that their order owes nothing to timing.
	if !s.lockstep {
		s.queueTasks()
	}
	if !s.room.Ticking() || s.lockstep && !s.work.Queued() && s.hasWork() && !s.warming {
		s.room.Signal()
	}
}

func (s *Stream) queueTasks() {
	// The steps of a warming stream come when loads end, which a lockstep budget must not see.
	if s.closed || s.warming && s.lockstep {
		return
	}
	if !s.work.Queued() && s.hasWork() {
		s.room.Queue().Add(&s.work)
	}
	if s.hasSpareWork() {
		s.room.Queue().Add(&s.spare)
	}
}

// tend is the part of a tick that keeps up with loads and pools. Its work is bounded.
func (s *Stream) tend() {
	s.ringAlarms()
	s.watchPools()
	s.rerankSome()
	s.tendOutposts()
	s.handBack()
	s.finish()
}

func (p *streamInRoom) Due() bool {
	s := (*Stream)(p)
	s.tend()
	ready := s.prepareTick()
	s.finish()
	s.setRoomAlarm()
	return ready
}

func (p *streamInRoom) Plan() {
	s, queue := (*Stream)(p), p.room.Queue()
	if !s.lockstep {
		s.tend()
		s.relieveMemory()
	}
	s.ticks++
	s.planner.Advance(s.room.Now())
	s.progressDue = true
	s.promote()
	// Streams of one priority take turns by the tick.
	if s.worked {
		queue.Remove(&s.work)
	}
	s.worked = false
	s.setRoomAlarm()
	s.queueTasks()
}

func (p *streamInRoom) CloseNow() { (*Stream)(p).closeNow() }

// setRoomAlarm has a host with no tick woken for the next retry and the next end of a grace time.
func (s *Stream) setRoomAlarm() {
	if !s.room.WakeWanted() {
		return
	}
	if s.alarms.Len() > 0 {
		s.room.WakeAt(s.room.Now() + s.alarms.First().at - s.clock())
	}
	if at, lingering := s.planner.NextExpiry(); lingering && !s.closing {
		s.room.WakeAt(at)
	}
	if len(s.delayed) > 0 || len(s.shed) > 0 || s.lockstep && s.hasBackstage() {
		s.room.WakeAt(s.room.Now())
	}
}
