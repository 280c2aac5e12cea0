package players

import (
	"cmp"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/entities"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/views"
)

// Player is one visit.
type Player struct {
	set    *Set
	config Config

	// entity is the last one that the player arrived as. observer and view are nil before the first.
	entity   *entities.Entity
	observer Observer
	view     *views.View[*entities.Entity]
	// scout wants the chunks that the player is waiting for.
	scout Observer
	// goal is where a live entity is waiting to go.
	goal *levelindex.Place
	// held is what the game was last told.
	held, queued bool

	// target is where the entity was last found, while it is not live.
	target *target
	// foreignMap is the id of a map that has turned out to be another level's, or "".
	foreignMap string
	// admitted is set once the entity has been this visit's. From then on the visit doesn't make it anew.
	admitted bool
	// asking is set while a request is under way. The next is not made before retryAt.
	asking  bool
	retryAt time.Duration

	// A visit is ending until its commit has ended. cause is nil if the player has left.
	ending, ended bool
	cause         error
	commit        *saving.Outcome
}

// Name returns the player's name, which is its entity's id.
func (p *Player) Name() string { return p.config.Spawn.Name }

// Entity returns the live entity, or nil.
func (p *Player) Entity() *entities.Entity {
	if p.ending || !p.entity.Live() {
		return nil
	}
	return p.entity
}

// Observer returns nil until the player has first arrived.
func (p *Player) Observer() Observer { return p.observer }

// View returns nil until the player has first arrived.
func (p *Player) View() *views.View[*entities.Entity] { return p.view }

// Held reports that the player is waiting to arrive.
func (p *Player) Held() bool { return !p.ending && (p.goal != nil || !p.entity.Live()) }

// Ended reports that the visit is over, or is only waiting for its last commit.
func (p *Player) Ended() bool { return p.ending }

func (p *Player) waiting() bool {
	return !p.ended && (p.ending || p.held || p.scout != nil || p.Held())
}

func (p *Player) queue() {
	if !p.queued {
		p.queued = true
		p.set.Notices.Add(p.step)
	}
}

func (p *Player) step() {
	p.queued = false
	if !p.held && p.Held() {
		p.held = true
		p.tell("OnHold", p.config.OnHold)
	}
	switch {
	case p.ending:
		p.awaitCommit()
		return
	case !p.set.Running():
		if holder := p.set.Holder(); holder != nil {
			p.end(&Elsewhere{Server: *holder, Level: p.set.Notices.Level, Instance: p.set.Instance})
		}
	case !p.entity.Live():
		p.goal = nil
		p.seek()
	case p.goal != nil:
		if err := p.Move(*p.goal); err != nil {
			// A new version of the level has taken the place away.
			p.goal = nil
			p.set.Notices.Report(err)
		}
	}
	if p.ending {
		return
	}
	if !p.Held() && p.scout != nil && p.observer.Planned() {
		p.dropScout()
	}
	if p.held && !p.Held() {
		p.held = false
		p.tell("OnArrive", p.config.OnArrive)
	}
}

func (p *Player) tell(name string, callback func(*Player)) {
	if callback != nil {
		p.set.Notices.Guard(name, func() { callback(p) })
	}
}

// Move goes to a place, or holds the player where it is until that place is ready.
func (p *Player) Move(to levelindex.Place) error {
	s, entity := p.set, p.Entity()
	switch {
	case p.ending:
		return s.Notices.Fail(fault.Explain(notices.ErrNotLive, "the visit of %q is over", p.Name()))
	case entity == nil:
		return s.Notices.Fail(fault.Explain(notices.ErrNotReady, "the player %q has no entity until it arrives", p.Name()))
	}
	ground, err := s.World.GroundAt(to, entity)
	if err != nil {
		return err
	}
	standing := s.Standing(ground.Chunk)
	if !standing.Ready {
		p.aim(ground)
	}
	if !standing.Ready && !standing.Elsewhere {
		p.goal = new(ground.Place)
		return nil
	}
	waited := p.goal != nil
	p.goal = nil
	if err := entity.Move(ground.Place); err != nil || p.ending {
		return err
	}
	p.follow(entity, waited)
	return nil
}

// follow brings the observer to an entity. After a wait that is a jump, so the scout stays until it has been planned.
func (p *Player) follow(entity *entities.Entity, waited bool) {
	p.observer.Follow(entity)
	if waited {
		p.observer.Teleport(p.observer.Place())
	}
}

// aim has the chunks around a place wanted, in the way that the player's own observer would want them.
func (p *Player) aim(at entities.Ground) {
	confined := p.config.Confined
	if p.observer != nil {
		confined = p.observer.Place().Map != ""
	}
	if !confined {
		at.Place.Map, at.Place.Position = "", at.InWorld
	}
	p.scoutAt(at.Place)
}

func (p *Player) scoutAt(place levelindex.Place) {
	if p.scout != nil {
		if p.scout.Place() != place {
			p.scout.Teleport(place)
		}
		return
	}
	radii := p.config.Radii
	if p.observer != nil {
		radii = p.observer.Radii()
	}
	p.scout = p.set.Observe(place)
	p.scout.SetName(p.Name())
	p.set.Notices.Report(p.scout.SetRadii(radii))
}

func (p *Player) dropScout() {
	if p.scout != nil {
		p.scout.Remove()
		p.scout = nil
	}
}

// arrive takes up a live entity. The first time, the scout becomes the player's observer.
func (p *Player) arrive(entity *entities.Entity) {
	p.entity, p.target = entity, nil
	if p.observer == nil {
		p.observer, p.scout = p.scout, nil
		if p.config.View != nil {
			view, err := p.observer.Watch(*p.config.View)
			p.view = view
			p.set.Notices.Report(err)
		}
	}
	p.follow(entity, true)
}

// Leave ends the visit.
func (p *Player) Leave() { p.end(nil) }

func (p *Player) end(cause error) {
	s := p.set
	if p.ending {
		return
	}
	p.ending, p.cause, p.goal = true, cause, nil
	if s.attended[p.Name()] == p {
		// The entity spawns as soon as it is attended, which may be before the visit's first step.
		p.admitted = p.admitted || s.hasPlayer(p.Name())
		delete(s.attended, p.Name())
		if !s.closed {
			s.World.Dismiss(p.Name())
		}
	}
	p.dropScout()
	if p.observer != nil {
		p.observer.Remove()
	}
	p.queue()
}

// awaitCommit runs in a step, by when the entity's Despawn has saved what it had.
func (p *Player) awaitCommit() {
	if p.ended || p.set.closed {
		return
	}
	if p.commit == nil && p.admitted && (p.cause == nil || isElsewhere(p.cause)) {
		p.commit = p.set.Commit()
	}
	if p.commit == nil {
		p.finish(nil)
		return
	}
	select {
	case <-p.commit.Done:
		p.finish(p.commit.Err)
	default:
	}
}

func (p *Player) finish(saved error) {
	if !p.ended {
		p.ended = true
		p.set.Notices.Add(func() { p.tellEnd(saved) })
	}
}

func (p *Player) tellEnd(saved error) {
	err := p.set.Notices.Fail(cmp.Or(saved, p.cause))
	if p.config.OnEnd != nil {
		p.set.Notices.Guard("OnEnd", func() { p.config.OnEnd(p, err) })
	} else if !p.set.closed {
		p.set.Notices.Report(err)
	}
}
