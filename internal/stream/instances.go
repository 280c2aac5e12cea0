package stream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/greenroom/greenroom/internal/stream/instances"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/store"
)

const (
	// tidyGrace is how long an instance that a sweep has found may be reopened, before it is ended.
	tidyGrace = time.Minute
	// endLimit is the time for ending one instance.
	endLimit = 30 * time.Second
)

// checkShared refuses a stream that can have no instances in its world, and no neighbours to send entities to.
func (c *Config) checkShared(lockstep bool) error {
	switch {
	case lockstep:
		return errors.New("instances and Send need a room that is not in lockstep, since what another stream does comes in no fixed tick")
	case c.Store == nil:
		return errors.New("instances and Send need a Store that the world's streams share; one from store/memory's New will do, and saves nothing")
	}
	return nil
}

// ending is the end of the stream's own instance. It begins once the stream has saved everything.
type ending struct {
	outcome *saving.Outcome
	begun   bool
}

func (c *Config) checkInstance(lockstep bool) error {
	switch {
	case c.Instance == "" && c.Lasting:
		return errors.New("only an Instance can be Lasting")
	case c.Instance == "":
		return nil
	case c.MayClaim != nil:
		return errors.New("an Instance is all on one server, and so has no MayClaim")
	}
	return cmp.Or(c.checkShared(lockstep), state.CheckInstance(c.Instance))
}

// Instance returns the name of the stream's instance, or "".
func (s *Stream) Instance() string { return s.config.Instance }

func (s *Stream) storedWorld() instances.World {
	return instances.World{Store: s.config.Store, Name: s.config.World, Session: store.SessionConfig{Server: s.config.Server, Lease: s.config.Lease}}
}

// instanceHolder returns the other server that keeps the stream from opening its instance, or nil. A namesake
// may be this server's dead self, so the stream waits for that.
func (s *Stream) instanceHolder() *store.Server {
	if holder := instances.Holder(s.records.Report().OpenErr); holder != nil && !saving.Namesakes(*holder, s.config.Server) {
		return holder
	}
	return nil
}

// EndInstance ends the instance with a name. If that is the stream's own, the stream closes first. A repeated
// call joins an end that is under way, but not one that is over: that may have failed, or the instance may have been opened again.
func (s *Stream) EndInstance(name string) *Commit {
	if name == s.config.Instance && s.ending.outcome != nil && !ended(s.ending.outcome) {
		return &Commit{s.ending.outcome}
	}
	outcome := saving.NewOutcome()
	outcome.Signal = s.room.Signal
	switch err := cmp.Or(s.config.checkShared(s.gate.Lockstep), state.CheckInstance(name)); {
	case err != nil:
		outcome.End(s.notices.Fail(err))
	case name == s.config.Instance && !s.closed && s.ending.outcome == nil:
		s.ending.outcome = outcome
		s.players.Evict()
		s.Close()
	case name == s.config.Instance:
		s.endAfter(s.records.Report().Final, name, outcome)
	default:
		s.endAfter(nil, name, outcome)
	}
	return &Commit{outcome}
}

// endAfter ends an instance once the stream's last commit, if one is given, has ended.
func (s *Stream) endAfter(final *saving.Outcome, name string, outcome *saving.Outcome) {
	world := s.storedWorld()
	s.room.Save(messages.ForSaver{Order: messages.CallStore{Outcome: outcome, Call: func(ctx context.Context) error {
		var unsaved error
		if final != nil {
			<-final.Done
			unsaved = final.Err
		}
		ctx, cancel := context.WithTimeout(ctx, endLimit+world.Session.Lease)
		defer cancel()
		return cmp.Or(world.End(ctx, name), unsaved)
	}}})
}

// awaitsEnd begins the end of the stream's own instance, if that was asked for, and reports whether the stream
// must stay for it. It follows the stream's last change.
func (s *Stream) awaitsEnd() bool {
	if s.ending.outcome == nil {
		return false
	}
	if !s.ending.begun {
		s.ending.begun = true
		s.endAfter(s.records.Report().Final, s.config.Instance, s.ending.outcome)
	}
	return !ended(s.ending.outcome) && !s.room.Closed()
}

// tidyLater ends the passing instances that a sweep has found, unless a stream has them by then.
func (s *Stream) tidyLater(names []string) {
	if s.tidying.Pending() {
		// Sweeps that follow closely must not put it off. A later one finds what this leaves.
		return
	}
	world, log := s.storedWorld(), s.notices.Logger()
	s.alarms.After(&s.tidying, tidyGrace, func() {
		life := s.room.Life()
		s.room.Save(messages.ForSaver{Order: messages.CallStore{Outcome: saving.NewOutcome(), Call: func(context.Context) error {
			ctx, cancel := context.WithTimeout(life, endLimit*time.Duration(len(names)))
			defer cancel()
			if err := world.Tidy(ctx, names); err != nil && life.Err() == nil {
				log.Warn("some instances are left for the next sweep", "error", err)
			}
			return nil
		}}})
	})
}
