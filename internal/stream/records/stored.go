package records

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/retry"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// Room is the way to the saver and back.
type Room interface {
	ID() uint64
	Life() context.Context
	// Now is the room's time, and Clock the pipeline's.
	Now() time.Duration
	Clock() time.Duration
	Ticking() bool
	Signal()
	Save(messages.ForSaver)
	// Post runs a function in the room's next tick. It is safe on any goroutine.
	Post(func()) bool
}

// Config is what a stored world needs.
type Config struct {
	// Saving lacks its Room, Tell and Complain.
	Saving  saving.Config
	Room    Room
	Notices *notices.Queue
	Alarms  *retry.Alarms
	// Changed is called when there is a step to take, or the table or the status has changed.
	Changed func()

	// Whole has the world claimed and read when it opens, and its timers go by the room's time. Nothing
	// that the game sees then depends on the store's timing or on the wall clock.
	Whole      bool
	MayClaim   func(*world.Map) bool
	MaxSpawned int
	// ReportRefusals makes it an error that another server has a chunk's map.
	ReportRefusals bool
	// InInstance is set for the stream of an instance. Any other tells Passing of the passing instances that a sweep finds.
	InInstance bool
	Passing    func(names []string)
}

// stored is the room's side of a world in a store. It hands each tick's changes to the saver, and takes in
// what the saver tells it.
type stored[L any] struct {
	Config
	listener Listener[L]
	atlas    *state.Atlas
	rollout  rollout
	// earlier has the atlases that no sweep has compared yet.
	earlier           []*state.Atlas
	draining, closing bool
	sent, received    int64
	// damaged are the ids that have been reported.
	damaged map[string]bool
	*session[L]
}

// session is all that the loss of a lease ends.
type session[L any] struct {
	saver   *saving.Session
	table   *state.Table[L]
	journal *state.Journal
	counter state.Counter
	// forget stops the room's end from reaching the saver.
	forget func() bool
	// news wait for a step, and keep their order.
	news fifo.Queue[saving.News]

	// number is zero until the store has opened the session.
	number  uint64
	openErr error
	// expires is set if the store has leases, and lapsed once this one may be over.
	expires, lapsed bool
	// failure is the last call that failed.
	failure  error
	failedAt time.Duration

	progress saving.Progress
	// since is the clock's reading at this tick's first change, and cutSince that for the last cutLen changes
	// that were handed over.
	since, cutSince time.Duration
	cutLen          int
	// urgent is set if a record has left the stream's claims in this tick, which then doesn't wait for the interval.
	urgent bool
	final  *saving.Outcome

	claims claims
	intake intake[L]
	shared shared
	sweep  sweep
	crowds crowds
}

// InStore begins to open a stored world.
func InStore[L any](config Config) Records[L] {
	s := &stored[L]{Config: config}
	s.begin()
	return s
}

func (s *stored[L]) begin() {
	next := &session[L]{table: state.NewTable[L](0), journal: state.NewJournal()}
	s.session = next
	s.journal.Begun = s.firstChange
	s.table.Journal = s.journal
	s.claims = claims{byKey: map[string]*claim{}, former: map[string]*state.Right{}, askers: map[uint64]asker{}}
	s.intake = intake[L]{reads: map[uint64]func(batch){}, pins: map[string]*pin[L]{}, sentTo: map[string]uint64{}}
	s.shared.table = state.NewTable[struct{}](0)
	s.shared.table.Journal = s.journal

	config, room, log, name := s.Saving, s.Room, s.Notices.Logger(), s.Notices.Room
	config.Room = room.ID()
	config.Tell = func(news saving.News) { room.Post(func() { s.hear(next, news) }) }
	config.Complain = func(err error) { log.Error("a world was not saved", "room", name, "error", err) }
	saver := saving.NewSession(config)
	s.saver = saver
	s.send(messages.StartSaving{})
	s.forget = context.AfterFunc(room.Life(), func() { room.Save(messages.ForSaver{Session: saver, Order: messages.CancelSaving{}}) })
}

func (s *stored[L]) send(order messages.SaverOrder) {
	s.Room.Save(messages.ForSaver{Session: s.saver, Order: order})
}

func (s *stored[L]) Listen(listener Listener[L]) { s.listener = listener }
func (s *stored[L]) Table() *state.Table[L]      { return s.table }
func (s *stored[L]) Stored() bool                { return true }
func (s *stored[L]) Complete() bool              { return s.sweep.loaded }
func (s *stored[L]) NextID() string              { return s.counter.Next() }

func (s *stored[L]) CheckSize(slots []state.Slot) error { return state.CheckSize(slots) }

func (s *stored[L]) Now() time.Duration {
	if s.Whole {
		return s.shared.epoch + s.Room.Now()
	}
	return wallClock()
}

func wallClock() time.Duration { return time.Duration(time.Now().UnixNano()) }

func (s *stored[L]) SetAtlas(atlas *state.Atlas, made time.Time) {
	if atlas == s.atlas {
		s.start()
		return
	}
	if s.atlas != nil && !s.Whole {
		s.earlier = append(s.earlier, s.atlas)
	}
	s.atlas, s.rollout.since = atlas, time.Duration(made.UnixNano())
	s.unbarRemoved()
	s.start()
}

// start follows the opening of the session and each version of the level, once there are both.
func (s *stored[L]) start() {
	if s.atlas == nil || s.number == 0 || s.closing {
		return
	}
	if !s.expires {
		// A store without leases has one server, so no other can have a later version.
		s.rollout.since = math.MaxInt64
	}
	s.pollEventsLater()
	if s.Whole {
		s.claimWhole()
	} else {
		s.sweep.firstAt = s.Room.Clock()
		s.beginSweep()
	}
}

func (s *stored[L]) Status() Status {
	open, early := s.number != 0, len(s.shared.early) > 0 && s.exclusive()
	if s.Whole {
		waiting := !s.sweep.loaded || s.lapsed || s.claims.held < len(s.claims.byKey) || s.progress.Full != nil
		return Status{Open: open, Writable: s.sweep.loaded, Waiting: waiting, Early: early}
	}
	return Status{Open: open, Writable: open && !s.lapsed, Lapsed: s.lapsed, Full: s.progress.Full, Early: early}
}

// hear takes at once what is quick and whose order doesn't matter.
func (s *stored[L]) hear(from *session[L], news saving.News) {
	if from != s.session {
		return
	}
	switch news := news.(type) {
	case saving.Opened:
		s.opened(news)
	case saving.Revived:
		s.Tend()
	case saving.Failed:
		s.failure, s.failedAt = news.Err, s.Room.Clock()
		if s.number == 0 {
			s.openErr = news.Err
		}
		s.Notices.ReportLoad(s.Notices.Fail(news.Err))
	case saving.Lost:
		s.lost(news.Err)
	case saving.Owners:
		s.answerAsker(news)
	case saving.Freed:
		s.claims.freed = news.Serial
	case saving.Progress:
		s.progressed(news)
	case saving.Scanned:
		s.scanned(news.Err)
	default:
		s.news.Push(news)
	}
	s.Changed()
}

func (s *stored[L]) opened(news saving.Opened) {
	s.number, s.expires = news.Number, news.Expires
	s.openErr, s.failure = nil, nil
	// A stream that has closed on its early events has told the game that they are lost.
	if !s.Whole && s.final == nil && (!s.closing || !s.Status().Early) {
		// This session's ids differ from every other's.
		s.counter.Session = news.Number
		s.openShared(news.Shared)
	}
	s.start()
}

func (s *stored[L]) progressed(news saving.Progress) {
	before := s.progress
	s.progress = news
	if before.Err != nil && news.Err == nil {
		s.failure = nil
	}
	if before.Full == nil && news.Full != nil {
		s.Notices.ReportLoad(s.Notices.Fail(news.Full))
	}
	if news.Horizon > before.Horizon {
		// It must not overtake records that were read before it.
		s.news.Push(news)
	}
}

// Tend notices that the lease may be over, or that the store has renewed it after all.
func (s *stored[L]) Tend() {
	if !s.Whole {
		// Orders then hold across servers, and say when a record came into its chunk.
		s.table.OrderFrom(uint64(s.Now()))
	}
	if !s.expires || s.lapsed == (s.Room.Clock() >= s.saver.SafeUntil()) {
		return
	}
	s.lapsed = !s.lapsed
	if s.lapsed {
		s.Notices.ReportLoad(s.Notices.Fail(fault.Explain(notices.ErrLeaseLost, "the server could not renew its lease, so its chunks are deactivated until the store answers")))
	}
	s.Changed()
}

// lost drops everything that the stream knows, and begins again from what the store has.
func (s *stored[L]) lost(err error) {
	s.Notices.Report(s.Notices.Fail(err))
	s.failAskers(err)
	if s.closing {
		return
	}
	s.forget()
	s.cancelAlarms()
	s.table.Journal = nil
	s.begin()
}

func (s *stored[L]) cancelAlarms() {
	s.Alarms.Cancel(&s.shared.poll)
	s.Alarms.Cancel(&s.sweep.next)
}

func (s *stored[L]) HasStep() bool { return s.news.Len()+s.claims.telling.Len() > 0 }

func (s *stored[L]) Step() {
	if s.claims.telling.Len() > 0 {
		s.tellSome()
		return
	}
	switch news := (*s.news.First()).(type) {
	case saving.Answer:
		s.answered(news)
	case saving.Progress:
		s.intake.horizon = max(s.intake.horizon, news.Horizon)
		s.intake.released.Take(&s.intake.unsaved)
	case saving.Records:
		if !s.mergeSome(news) {
			return
		}
	}
	s.news.Pop()
}

// EndTick takes constant time.
func (s *stored[L]) EndTick() {
	if s.journal.Len() == 0 || s.final != nil {
		return
	}
	s.saveClock()
	log := s.journal.Cut()
	s.send(messages.SaveTick{Log: log, Since: s.since, Urgent: s.urgent})
	s.urgent, s.cutSince, s.cutLen = false, s.since, log.Len
}

// firstChange notes the first of a tick. A host with no tick of its own must end one for it to be saved.
func (s *stored[L]) firstChange() {
	s.since = s.Room.Clock()
	if !s.Room.Ticking() {
		s.Room.Signal()
	}
}

func (s *stored[L]) Commit(outcome *saving.Outcome) {
	s.saveClock()
	s.send(messages.AwaitCommit{Tick: s.journal.Covering(), Outcome: outcome})
}

// Drain tells those who wait for another server's key, so that they can stop.
func (s *stored[L]) Drain() {
	s.draining = true
	for _, wanted := range s.claims.byKey {
		if wanted.refusal != nil {
			s.claims.tell(wanted)
		}
	}
	s.Changed()
}

func (s *stored[L]) Draining() bool { return s.draining }

func (s *stored[L]) Close() {
	s.closing = true
	s.cancelAlarms()
}

func (s *stored[L]) Stop() {
	if s.final != nil {
		return
	}
	s.saveClock()
	s.EndTick()
	s.forget()
	s.failAskers(fault.ErrStreamClosed)
	s.final = saving.NewOutcome()
	s.final.Signal = s.Room.Signal
	s.send(messages.StopSaving{Outcome: s.final})
}

func (s *stored[L]) Report() Report {
	// A failure is shown for longer than the pause between two reports of a call that keeps failing.
	const shownFor = 20 * time.Second
	now := s.Room.Clock()
	report := Report{
		Session: s.number, Claims: s.claims.held, Sent: s.sent, Received: s.received,
		OpenErr: s.openErr, Trouble: cmp.Or(s.progress.Err, s.openErr), Final: s.final,
	}
	if report.Trouble == nil && now-s.failedAt < shownFor {
		report.Trouble = s.failure
	}
	if s.expires && !s.lapsed {
		report.LeaseLeft = max(s.saver.SafeUntil()-now, 1)
	}
	// What the saver has last reported lacks what it has not been given yet.
	unsaved, oldest := s.progress.Unsaved, s.progress.Oldest
	if unsaved == 0 && s.progress.Merged < s.journal.Tick()-1 {
		unsaved, oldest = s.cutLen, s.cutSince
	}
	if unsaved == 0 {
		oldest = s.since
	}
	report.Unsaved = unsaved + s.journal.Len()
	if report.Unsaved > 0 {
		report.UnsavedAge = now - oldest
	}
	report.Drained = s.draining && report.Unsaved == 0 && s.claims.freed == s.claims.lastWanted
	return report
}

func (*stored[L]) Reset() error {
	return fmt.Errorf("%w, so Reset does nothing: use another World", notices.ErrStored)
}

func (*stored[L]) Export([]planner.Cause) ([]byte, error) {
	return nil, fmt.Errorf("%w: export it with greenroom state export", notices.ErrStored)
}

func (*stored[L]) Restore([]byte) error {
	return fmt.Errorf("%w, which Restore would replace: use greenroom state import", notices.ErrStored)
}

func (s *stored[L]) Owns(record *state.Record[L]) bool {
	return record.Right != nil && record.Right.Held || s.Whole || record.Flags.Has(state.Transient)
}

func (s *stored[L]) MayEdit(record *state.Record[L]) bool {
	return s.Owns(record) || record.Changed() == s.journal.Tick()
}

func (s *stored[L]) Edited(record *state.Record[L], created bool) {
	if record.Flags.Has(state.Transient) {
		return
	}
	mapID, wasOwned := record.Site().Map, created || s.Owns(record)
	if record.Level != s.Notices.Level {
		if _, known := s.atlas.Number(mapID); known {
			// The edit has given the record data of its own for this tick.
			record.Level = s.Notices.Level
		}
	}
	key := state.ClaimFor(record.ID, mapID)
	record.Right = s.claims.right(key)
	if record.Right != nil {
		return
	}
	s.urgent = true
	switch {
	case s.Whole:
		s.keep(key)
	case mapID != store.Parked:
		if s.atlas.OtherInstance(mapID) {
			s.expectTidying()
			return
		}
		s.intake.sentTo[mapID] = s.journal.Tick()
		if wasOwned {
			s.sent++
		}
	}
}
