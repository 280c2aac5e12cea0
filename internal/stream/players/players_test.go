package players

import (
	"errors"
	"testing"

	"github.com/greenroom/greenroom/internal/stream/entities"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/pins"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/testkit/testheld"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
	"github.com/greenroom/greenroom/store"
)

// script has the chunks a, b and c, of which another server has c. A chunk is wanted only once the test opens it.
type script struct {
	*testheld.Rig
	set Set
	// commit is what a visit that ends must wait for, or nil.
	commit *saving.Outcome
}

func play(t *testing.T) *script {
	s := &script{Rig: testheld.New(t, "", "", "")}
	s.set = Set{
		World: s.Set.World, Notices: &s.Notices, Now: s.Clock, Running: func() bool { return true },
		Observe: func(place levelindex.Place) Observer { return &observer{place: place} },
		Commit:  func() *saving.Outcome { return s.commit },
		Standing: func(chunk int) Standing {
			name := string(rune('a' + chunk))
			return Standing{Ready: s.Chunk(name).Ready(), Elsewhere: name == "c", Owner: &store.Server{Name: "other"}}
		},
	}
	s.Attended, s.Parked = s.set.Attended, s.set.Parked
	return s
}

type observer struct {
	Observer
	place levelindex.Place
}

func (o *observer) Place() levelindex.Place         { return o.place }
func (o *observer) Teleport(place levelindex.Place) { o.place = place }
func (*observer) SetName(string)                    {}
func (*observer) Follow(*entities.Entity)           {}
func (*observer) Radii() planner.Radii              { return planner.Radii{} }
func (*observer) SetRadii(planner.Radii) error      { return nil }
func (*observer) Planned() bool                     { return true }
func (*observer) Remove()                           {}

func at(chunk rune) levelindex.Place { return levelindex.Place{Position: testrow.Middle(chunk)} }

// run takes a few ticks, since a player takes a step in each, and checks the transcript.
func (s *script) run(want string) {
	s.Helper()
	for range 4 {
		s.set.BeginTick()
		for s.Notices.Len() > 0 || s.Step() {
			if s.Notices.Len() > 0 {
				s.Notices.Step()
			}
		}
	}
	s.Saw(want)
}

func (s *script) open(name string) {
	pins.New(&s.Set, "pin", planner.Activates, testheld.Named(name))
	for s.Step() {
	}
	s.Deliver(name)
}

func (s *script) join(start rune, replace bool) *Player {
	player, err := s.set.Join(Config{
		Spawn: members.SpawnConfig{Name: "ann", Class: "hero", Place: at(start)}, Replace: replace,
		OnArrive: func(p *Player) { s.Note("at", p.Entity().Place().Position.X) },
		OnHold:   func(*Player) { s.Note("held") },
		OnEnd:    func(_ *Player, err error) { s.Note("end", err) },
	})
	s.Notices.Report(err)
	return player
}

func TestAPlayerWaitsForItsChunksAndReturnsWhereItLeft(t *testing.T) {
	s := play(t)
	ann := s.join('a', false)
	s.run("")
	s.open("a")
	s.run("+ann; at 50")

	s.Note(ann.Move(at('b')))
	s.run("<nil>; held")
	s.open("b")
	s.run("at 150")

	ann.Leave()
	s.run("-ann; end <nil>")
	s.join('a', false)
	s.run("+ann; at 150")
}

func TestASecondLoginIsRefusedOrTakesTheLiveEntity(t *testing.T) {
	s := play(t)
	s.open("a")
	s.join('a', false)
	s.run("+ann; at 50")
	s.join('a', false)
	s.run(`level: the player "ann" is logged in already`)
	s.join('b', true)
	s.run("at 50; end level: the player has logged in again")
}

func TestAVisitEndsOnlyWithItsCommit(t *testing.T) {
	s := play(t)
	s.open("a")
	ann := s.join('a', false)
	s.run("+ann; at 50")

	s.commit = saving.NewOutcome()
	ann.Leave()
	s.run("-ann")
	s.commit.Err = errors.New("the disk is full")
	close(s.commit.Done)
	s.run("end level: the disk is full")
}

func TestAPlaceOfAnotherServersEndsTheVisit(t *testing.T) {
	const end = `end level: the player is in level, in the map "row", on the server "other"`
	s := play(t)
	s.join('c', false)
	s.run(end)

	s.open("a")
	ann := s.join('a', false)
	s.run("+ann; at 50")
	s.Note(ann.Move(at('c')))
	s.run("-ann; <nil>; held; " + end)
}

func TestTheGameEndsAVisitByParkingItsEntity(t *testing.T) {
	s := play(t)
	s.open("a")
	ann := s.join('a', false)
	s.run("+ann; at 50")
	ann.Entity().Park()
	s.run(`-ann; end level: the entity of "ann" has been parked`)
}
