// Package players is logins: each ties an entity, an observer and a view together for one visit. It rests on one
// rule, which package entities keeps: a player is in the world only while a stream that owns its record attends it,
// and is parked otherwise. A map has one owner, so there are never two. Everything runs on the room's goroutine.
package players

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/entities"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/stream/views"
	"github.com/greenroom/greenroom/store"
)

// ErrReplaced ends a visit when another login of the same name takes its place.
var ErrReplaced = errors.New("the player has logged in again")

// Config has the fields of greenroom.PlayerConfig. Spawn has its Name, Class, Prefab, Start and State.
type Config struct {
	Spawn             members.SpawnConfig
	Replace, Confined bool
	Radii             planner.Radii
	View              *views.Config[*entities.Entity]
	OnArrive, OnHold  func(*Player)
	OnEnd             func(*Player, error)
}

func (c *Config) check() error {
	switch name := c.Spawn.Name; {
	case name == "" || c.Spawn.Class == "" && c.Spawn.Prefab == "":
		return errors.New("a player needs a Name, and a Class or a Prefab")
	case !state.IsName(name):
		return fmt.Errorf("the Name %.80q: %w", name, state.CheckName(name))
	case c.View != nil:
		return cmp.Or(c.View.Check(), c.Radii.Check())
	}
	return c.Radii.Check()
}

// Observer is the verbs of an observer that a player uses.
type Observer interface {
	SetName(string)
	Place() levelindex.Place
	Teleport(levelindex.Place)
	Follow(*entities.Entity)
	Radii() planner.Radii
	SetRadii(planner.Radii) error
	Watch(views.Config[*entities.Entity]) (*views.View[*entities.Entity], error)
	// Planned reports that the chunks around its place are wanted already.
	Planned() bool
	Remove()
}

// Standing is whether a player can be in a chunk.
type Standing struct {
	Ready, Elsewhere bool
	// Owner is set if the chunk is elsewhere, and it is known where.
	Owner *store.Server
}

// Elsewhere has the fields of greenroom.ElsewhereError.
type Elsewhere struct {
	Server               store.Server
	Level, Instance, Map string
}

func (e *Elsewhere) Error() string {
	text := "the player is in " + cmp.Or(e.Level, "another level")
	if e.Instance != "" {
		text += fmt.Sprintf(", in the instance %q", e.Instance)
	}
	if e.Map != "" {
		text += fmt.Sprintf(", in the map %q", e.Map)
	}
	if e.Server == (store.Server{}) {
		return text
	}
	text += fmt.Sprintf(", on the server %q", e.Server.Name)
	if e.Server.Address != "" {
		text += " at " + e.Server.Address
	}
	return text
}

// Set is the players of one stream.
type Set struct {
	World   *entities.World
	Notices *notices.Queue
	Now     func() time.Duration
	// Server is the stream's own.
	Server store.Server
	// Instance is the stream's, or "". Holder returns the other server that has that instance, or nil.
	Instance string
	Holder   func() *store.Server
	// Running reports that entities may be made and changed.
	Running  func() bool
	Observe  func(levelindex.Place) Observer
	Standing func(chunk int) Standing
	// Owner asks who has a claim.
	Owner func(key string, done func(*store.Server, error)) error
	// Commit has this tick saved. It returns nil if there is nothing to wait for.
	Commit func() *saving.Outcome

	// attended are the visits that have not begun to end. all has the others too, oldest first.
	attended map[string]*Player
	all      []*Player
	closed   bool
}

// Join begins a visit.
func (s *Set) Join(config Config) (*Player, error) {
	if err := config.check(); err != nil {
		return nil, s.Notices.Fail(err)
	}
	name := config.Spawn.Name
	first := s.attended[name]
	if first != nil && !config.Replace {
		return nil, s.Notices.Fail(fault.Explain(notices.ErrExists, "the player %q is logged in already", name))
	}
	config.Spawn.State = append(slices.Clip(config.Spawn.State), state.Slot{Name: state.PlayerSlot, Value: state.PlayerMark})
	p := &Player{set: s, config: config, held: true}
	if s.attended == nil {
		s.attended = map[string]*Player{}
	}
	s.attended[name], s.all = p, append(s.all, p)
	if first != nil {
		// The first visit ends without a commit, so this one answers for the entity, unless that is known to be gone.
		p.admitted = s.hasPlayer(name) || first.admitted && !s.Running()
		if first.observer != nil {
			// The entity stays live, and its chunks with it.
			p.scoutAt(first.observer.Place())
		}
		first.end(ErrReplaced)
	}
	p.queue()
	return p, nil
}

func (s *Set) hasPlayer(name string) bool {
	found, _ := s.World.Kept(name)
	return found.Player
}

// Attended reports that a name has a visit.
func (s *Set) Attended(name string) bool { return s.attended[name] != nil }

// Parked ends the visit of a player whom the game has parked.
func (s *Set) Parked(name string) {
	if p := s.attended[name]; p != nil && p.admitted {
		p.end(fault.Explain(notices.ErrNotLive, "the entity of %q has been parked", name))
	}
}

// Named returns the visit of a name, or nil.
func (s *Set) Named(name string) *Player { return s.attended[name] }

// BeginTick gives a step to each player who is waiting for something.
func (s *Set) BeginTick() {
	s.all = slices.DeleteFunc(s.all, func(p *Player) bool { return p.ended })
	for _, p := range s.all {
		if p.waiting() {
			p.queue()
		}
	}
}

// Waiting reports that some player needs another tick.
func (s *Set) Waiting() bool { return slices.ContainsFunc(s.all, (*Player).waiting) }

// Restart follows the replacement of every record. After a lost lease, the players who had arrived may have been
// played elsewhere since, so their visits end. After a reset they join again.
func (s *Set) Restart(lost bool) {
	for _, p := range s.all {
		p.entity, p.target, p.goal = nil, nil, nil
		switch {
		case !lost:
			p.admitted = false
		case p.ending && p.commit == nil:
			p.finish(notices.ErrLeaseLost)
		case p.admitted && !p.ending:
			p.end(notices.ErrLeaseLost)
		}
	}
}

// Close ends every visit. The entities are parked as their chunks deactivate.
func (s *Set) Close() {
	s.closed = true
	for _, p := range s.all {
		p.end(fault.ErrStreamClosed)
	}
}

// Evict is Close for an instance that is ending. Each player is told where that will put it.
func (s *Set) Evict() {
	s.closed = true
	for _, p := range s.all {
		found, _ := s.World.Kept(p.Name())
		p.end(&Elsewhere{Level: found.Entrance.Level, Map: found.Entrance.At.Map})
	}
}

// Finish makes the calls that a closed stream still owes. saved is how its last commit has ended.
func (s *Set) Finish(saved error) {
	for _, p := range s.all {
		if !p.ended {
			p.ended = true
			s.Notices.Run(func() { p.tellEnd(saved) })
		}
	}
	s.all = nil
}
