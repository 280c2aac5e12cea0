package stream

import (
	"context"
	"log/slog"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/room"
	"github.com/greenroom/greenroom/messages"
)

// Room is all that a stream knows of its room, whose methods say what these do.
type Room interface {
	ID() uint64
	Name() string
	Log() *slog.Logger
	// Now is the room's time, and Clock the pipeline's.
	Now() time.Duration
	Clock() time.Duration
	Lockstep() bool
	TickInterval() time.Duration

	Join(room.Participant)
	Leave(room.Participant)
	Life() context.Context
	Ended() bool
	Closed() bool

	Queue() *frame.Queue
	Meter() *frame.Meter
	Ticking() bool
	AsInTick(func())
	Signal()
	WakeWanted() bool
	WakeAt(roomTime time.Duration)
	HoldLoading(bool)
	GameLoading() bool

	Version() *asset.Version
	Upcoming() *asset.Version
	OverMemoryLimit() bool
	Load(version *asset.Version, id asset.ID, priority int, removable bool, done func(*asset.Loaded, error)) Ticket
	OpenStash(location string, demand stash.Demand) *stash.Stash
	NewGroup() *stash.Group

	// Save sends the saver a message, and Post is the way back.
	Save(message messages.ForSaver)
	Post(func()) bool
}

// Ticket is a request for an asset, and then its reference.
type Ticket interface {
	Prioritise(priority int)
	Release()
	Timing() asset.Timing
	State() asset.State
}

// In returns a real room as a stream's.
func In(host *room.Room) Room { return realRoom{host} }

type realRoom struct{ *room.Room }

func (r realRoom) Load(version *asset.Version, id asset.ID, priority int, removable bool, done func(*asset.Loaded, error)) Ticket {
	if removable && id.Type != indexType {
		return r.AcquireStreamed(version, id, priority, done)
	}
	return r.Acquire(version, id, priority, removable, done)
}

func (r realRoom) Save(message messages.ForSaver) { r.Host().Saver.Post(message) }

// Due reports whether a lockstep room's next tick can run.
func (s *Stream) Due() bool {
	s.tend()
	ready := s.timing.prepareTick()
	s.finish()
	s.setRoomAlarm()
	return ready
}

// Plan is the stream's part in each tick before the steps.
func (s *Stream) Plan() {
	s.timing.beginTick()
	s.scheduler.ticks++
	s.planner.Advance(s.room.Now())
	s.stalls.progressDue = true
	s.hurry.promote()
	s.nearby.beginTick()
	s.records.timers.beginTick()
	s.setRoomAlarm()
	s.scheduler.beginTick()
}

// EndTick follows the steps, also of a tick that stalled.
func (s *Stream) EndTick() {
	s.stalls.endTick()
	s.nearby.endTick()
	if s.saving != nil {
		s.saving.endTick()
	}
}

// tend is the part of a tick that keeps up with loads, pools and the store. Its work is bounded.
func (s *Stream) tend() {
	s.alarms.ring(s)
	s.reserves.watch()
	s.scheduler.rerankSome()
	s.warps.tend()
	if s.saving != nil {
		s.saving.checkLease()
	}
	s.warming.handBack()
	s.finish()
}

// Prepare loads what the stream needs of the version that the room is about to move to.
func (s *Stream) Prepare(upcoming *asset.Version) {
	s.level.prepare(upcoming)
	s.reserves.prepare(upcoming)
}

// Prepared reports that the room may move.
func (s *Stream) Prepared() bool { return s.level.prepared() && s.reserves.prepared() }

// Follow runs in the tick in which the room has moved.
func (s *Stream) Follow() {
	s.reserves.follow()
	s.level.follow()
}

// CloseNow runs every deactivation at once, when the room closes.
func (s *Stream) CloseNow() {
	s.Close()
	for s.scheduler.step() || s.scheduler.backgroundStep() {
		continue
	}
	s.finish()
}

// setRoomAlarm has a host with no tick woken for the next retry, timer or end of a grace time.
func (s *Stream) setRoomAlarm() {
	if !s.room.WakeWanted() {
		return
	}
	now := s.room.Now()
	if at, set := s.alarms.next(); set {
		s.room.WakeAt(now + at - s.clock())
	}
	if at, lingering := s.planner.NextExpiry(); lingering && !s.closing {
		s.room.WakeAt(at)
	}
	if left, set := s.records.timers.left(); set {
		s.room.WakeAt(now + min(left, time.Hour))
	}
	if s.saving != nil && s.saving.expires && !s.saving.lapsed {
		s.room.WakeAt(now + s.saving.session.SafeUntil() - s.room.Clock())
	}
	if s.timing.needsTick() || s.hurry.unfinished() {
		s.room.WakeAt(now)
	}
}
