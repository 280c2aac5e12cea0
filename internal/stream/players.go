package stream

import (
	"cmp"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/players"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/store"
)

// playerPoll is how soon a host with no tick of its own is woken while a player is held.
const playerPoll = 20 * time.Millisecond

func (s *Stream) initPlayers() {
	s.players = players.Set{
		World: s.world, Notices: &s.notices, Now: s.room.Now, Standing: s.standing, Owner: s.otherOwner,
		Server: s.config.Server, Instance: s.config.Instance, Holder: s.instanceHolder,
		Running: func() bool { return s.checkRunning() == nil && !s.onHold() },
		Observe: func(place levelindex.Place) players.Observer { return s.Observe(place) },
		Commit: func() *saving.Outcome {
			// When a commit ends depends on timing, which a lockstep game must not see.
			if !s.records.Stored() || s.gate.Lockstep {
				return nil
			}
			return s.Commit().outcome
		},
	}
}

// Join logs a player in.
func (s *Stream) Join(config players.Config) (*players.Player, error) {
	if err := s.checkOpen(); err != nil {
		return nil, err
	}
	return s.players.Join(config)
}

// Player returns the visit of a name, or nil.
func (s *Stream) Player(name string) *players.Player { return s.players.Named(name) }

func (s *Stream) standing(number int) players.Standing {
	chunk := s.numbered(number)
	standing := players.Standing{Ready: chunk.Ready(), Elsewhere: chunk.Elsewhere()}
	if owner, known := chunk.Owner(); known {
		standing.Owner = s.unlessDraining(new(owner))
	}
	return standing
}

func (s *Stream) otherOwner(key string, done func(*store.Server, error)) error {
	return s.records.Owner(key, func(server *store.Server, err error) {
		s.answer(func() { done(s.unlessDraining(server), err) })
	})
}

// unlessDraining keeps a draining server from sending its players to itself, for a map that it has yet to free.
func (s *Stream) unlessDraining(owner *store.Server) *store.Server {
	if owner != nil && s.records.Draining() && *owner == s.config.Server {
		return nil
	}
	return owner
}

// finishPlayers tells the players of a stream that has closed whether their last changes were saved.
func (s *Stream) finishPlayers() {
	var saved error
	if final := cmp.Or(s.ending.outcome, s.records.Report().Final); ended(final) {
		saved = final.Err
	} else if final != nil {
		saved = fault.Explain(fault.ErrClosed, "the stream has closed, and its last save has yet to end")
	}
	s.players.Finish(saved)
}
