package stream

import (
	"cmp"
	"context"
	"math"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/instances"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/records"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/store"
)

var errEventsDropped = fault.Explain(fault.ErrClosed, "the stream closed before its world had opened, so its events were not saved")

func (s *Stream) openRecords() records.Records[members.Member] {
	c := &s.config
	if c.Store == nil {
		return records.InMemory[members.Member](s.location, s.room.Now)
	}
	saver := saving.Config{
		Store: c.Store, World: c.World, Server: c.Server, Interval: c.SaveInterval, Lease: c.Lease,
		MaxUnsaved: c.MaxUnsaved, MaxUnsavedBytes: c.MaxUnsavedBytes,
	}
	if c.Instance != "" {
		saver.Store, saver.Team = &instances.Store{Store: c.Store, Name: c.Instance, Level: s.location, Lasts: c.Lasting}, c.Store
	}
	return records.InStore[members.Member](records.Config{
		Saving: saver, Room: s.room, Notices: &s.notices, Alarms: &s.alarms, Changed: s.followRecords,
		Whole: s.gate.Lockstep, MayClaim: c.MayClaim, MaxSpawned: c.MaxSpawned, ReportRefusals: c.OnElsewhere == nil,
		InInstance: c.Instance != "", Passing: s.tidyLater,
	})
}

// followRecords passes on what has happened to the records as a whole: a new table, other events, or another status.
func (s *Stream) followRecords() {
	if s.closed {
		return
	}
	before := s.status
	s.status = s.records.Status()
	s.held.RecordsOpen = s.status.Open
	fired, refired := s.records.TakeFired()
	switch {
	case !s.world.Current():
		s.forgetEndedRound()
		ended := cmp.Or(s.ended, s.world.Table())
		s.world.Restart()
		if s.records.Stored() {
			s.world.FailRequests(notices.ErrLeaseLost)
		}
		s.players.Restart(s.records.Stored())
		s.scheduler.wasReady = false
		s.held.OutdateAll()
		// Until the chunks are outdated, the round would seem to be over already.
		s.ended = ended
		s.planner.Restart(fired)
	case refired:
		s.planner.Adopt(fired)
	}
	if s.status.Lapsed && !before.Lapsed {
		s.held.OutdateAll()
	}
	if s.status.Open && !before.Open {
		s.takeLevel()
		s.held.ReconsiderAll()
	}
	s.wake()
}

// forgetEndedRound lets the last round go once its entities have despawned, and the game has heard that they left their zones.
func (s *Stream) forgetEndedRound() {
	if s.ended != nil && !s.held.Clearing() && !s.zones.HasStep() && s.world.CheckRound() == nil {
		s.ended = nil
	}
}

// writable reports that the records may be changed.
func (s *Stream) writable() bool {
	s.forgetEndedRound()
	return s.status.Writable && s.ended == nil
}

// Reset starts a new round, unless the world is stored.
func (s *Stream) Reset() error { return s.replace(s.records.Reset) }

// Restore starts a new round with the state of an export.
func (s *Stream) Restore(data []byte) error {
	return s.replace(func() error { return s.records.Restore(data) })
}

func (s *Stream) replace(change func() error) error {
	if err := s.checkOpen(); err != nil {
		return err
	}
	if err := change(); err != nil {
		return s.notices.Fail(err)
	}
	s.followRecords()
	return nil
}

// Export returns the state that survives streaming.
func (s *Stream) Export() ([]byte, error) {
	s.world.Record(math.MaxInt)
	data, err := s.records.Export(s.planner.Fired())
	return data, s.notices.Fail(err)
}

// Commit is a request to save.
type Commit struct{ outcome *saving.Outcome }

// Commit has everything up to the end of this tick saved without waiting for the interval.
func (s *Stream) Commit() *Commit {
	outcome, early := saving.NewOutcome(), s.records.Status().Early
	if early && s.held.Closing {
		outcome.End(s.notices.Fail(errEventsDropped))
		return &Commit{outcome}
	}
	if final := s.records.Report().Final; final != nil {
		return &Commit{final}
	}
	outcome.Signal = s.room.Signal
	s.room.Signal()
	if s.world.Requests() == 0 && !early {
		s.records.Commit(outcome)
		return &Commit{outcome}
	}
	// A room that is cancelled answers no more requests.
	stop := context.AfterFunc(s.room.Life(), func() { outcome.End(s.notices.Fail(fault.ErrStreamClosed)) })
	s.world.AfterRequests(func(err error) {
		switch {
		case !stop():
		case err != nil:
			outcome.End(err)
		default:
			s.records.Commit(outcome)
		}
	})
	return &Commit{outcome}
}

// ended is false for a nil outcome.
func ended(outcome *saving.Outcome) bool {
	if outcome == nil {
		return false
	}
	select {
	case <-outcome.Done:
		return true
	default:
		return false
	}
}

// Done is closed once the commit is durable or has failed for good.
func (c *Commit) Done() <-chan struct{} { return c.outcome.Done }

// Err returns why the commit failed, or nil.
func (c *Commit) Err() error {
	if !ended(c.outcome) {
		return nil
	}
	return c.outcome.Err
}

// Drain gives up every map, and claims no more.
func (s *Stream) Drain() {
	if !s.records.Stored() || s.records.Draining() {
		return
	}
	s.records.Drain()
	if s.gate.Lockstep {
		// It has its world only as a whole, so nothing would be left for it to do.
		s.Close()
	} else {
		s.held.OutdateAll()
	}
}

// Drained reports that a draining stream has no unsaved change and no map.
func (s *Stream) Drained() bool {
	report := s.records.Report()
	if ended(report.Final) {
		return s.records.Draining() && report.Final.Err == nil
	}
	return report.Drained && !s.held.Clearing() && !s.gate.Lockstep
}

// Owner tells done which server has a map, or nil if none has, in a later step.
func (s *Stream) Owner(mapName string, done func(*store.Server, error)) {
	err := s.checkRunning()
	spot, known := s.planner.Index.Locate(levelindex.Place{Map: mapName})
	switch {
	case err != nil:
	case !known || spot.Map == levelindex.AnyMap:
		err = s.notices.Unknown(s.planner.Index.Names.UnknownMap(mapName))
	default:
		err = s.notices.Fail(s.records.Owner(s.held.Atlas.Map(spot.Map).ID, func(server *store.Server, err error) {
			s.answer(func() { done(server, s.notices.Fail(err)) })
		}))
	}
	if err != nil {
		s.answer(func() { done(nil, err) })
	}
}
