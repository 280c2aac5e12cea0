package players

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
)

// retryInterval is the wait after another server was found to be busy with the same name.
const retryInterval = 250 * time.Millisecond

// target is where a player's entity belongs. isNew is set if it has no record.
type target struct {
	place levelindex.Place
	isNew bool
	// strandedIn is the id of the map that it was last in, if that has no ground for it, or "". mapName is that map's name.
	strandedIn, mapName string
	// disputed is set if a server on another version of the level may have ground for it in that map. Otherwise the
	// map may be another level's by now, whose server could do nothing for the player.
	disputed bool
}

// seek brings about a live entity, or ends the visit. It finds the record, waits for the chunk there, and only then
// takes the record, so that a player is never put into a map which turns out to be another server's.
func (p *Player) seek() {
	s := p.set
	if p.asking {
		return
	}
	found, kept := s.World.Kept(p.Name())
	placed := kept && found.Player && found.Grounded && !found.Parked
	if placed {
		p.target, p.admitted = &target{place: found.Place}, true
	}
	if p.target == nil {
		p.ask(p.locate)
		return
	}
	ground, err := s.World.GroundAt(p.target.place, nil)
	if err != nil && p.target.place != p.config.Spawn.Place {
		// A new version of the level has taken the place away.
		p.target = nil
		return
	}
	if err != nil {
		p.end(fmt.Errorf("the Start of %q: %w", p.Name(), err))
		return
	}
	p.aim(ground)
	switch standing, entity := s.Standing(ground.Chunk), s.World.Entity(p.Name()); {
	case standing.Elsewhere && p.target.strandedIn != "":
		// The server that has the Start may be unable to claim the old map, or may still see ground there.
		p.ask(p.take)
	case standing.Elsewhere:
		p.redirect(&Elsewhere{Level: s.Notices.Level, Instance: s.Instance, Map: ground.Place.Map}, ground.MapID, standing.Owner)
	case !standing.Ready:
	case !placed && p.target.isNew:
		p.ask(p.create)
	case !placed:
		p.ask(p.take)
	case entity != nil:
		p.arrive(entity)
	case found.Broken:
		p.end(fault.Explain(notices.ErrNotLive, "the entity of %q has failed to spawn, or has lost its object", p.Name()))
	}
}

// ask makes a request, which must call answered unless it fails at once.
func (p *Player) ask(request func() error) {
	if p.set.Now() < p.retryAt {
		return
	}
	p.asking = true
	if err := request(); err != nil {
		p.answered(err)
	}
}

// answered reports whether the request has succeeded and the visit goes on.
func (p *Player) answered(err error) bool {
	p.asking = false
	var owned *store.OwnedError
	switch {
	case p.ending:
		return false
	case err == nil:
		p.queue()
		return true
	case errors.As(err, &owned) && owned.Owner.Key != store.ClaimOf(p.Name()) && p.target != nil && p.target.place == p.config.Spawn.Place:
		if p.target.mapName == "" && owned.Owner.Key == p.target.strandedIn && owned.Owner.Server == p.set.Server {
			// Another stream of this server has a map that this level lacks, so a redirect would only lead back here.
			p.foreignMap, p.target = p.target.strandedIn, nil
			break
		}
		// Its ground is gone here, but the server that has its map may be on another version.
		p.end(&Elsewhere{Server: owned.Owner.Server, Level: p.set.Notices.Level, Instance: p.set.Instance, Map: owned.Owner.Key})
	case errors.Is(err, store.ErrOwned) && owned == nil && p.target != nil && p.target.strandedIn != "":
		// This server may not claim that map.
		p.redirect(&Elsewhere{Level: p.set.Notices.Level, Instance: p.set.Instance, Map: p.target.mapName}, p.target.strandedIn, nil)
	case errors.Is(err, store.ErrOwned), errors.Is(err, notices.ErrExists), errors.Is(err, notices.ErrLeaseLost), errors.Is(err, fault.ErrOverloaded):
		p.target, p.retryAt = nil, p.set.Now()+retryInterval
	default:
		p.end(err)
	}
	return false
}

func (p *Player) locate() error {
	return p.set.World.Trace(p.Name(), func(found *members.Trace, err error) {
		if p.answered(err) {
			p.target = p.targetOf(found)
		}
	})
}

// targetOf returns nil, and ends the visit, if the entity can't be played here.
func (p *Player) targetOf(found *members.Trace) *target {
	switch start := p.config.Spawn.Place; {
	case found == nil && p.admitted:
		p.end(fault.Explain(notices.ErrNotLive, "the entity of %q has been removed", p.Name()))
	case found == nil:
		return &target{place: start, isNew: true}
	case !found.Player && found.Class != p.config.Spawn.Class:
		p.end(fault.Explain(notices.ErrExists, "the name %q is taken by an entity of the class %q, which is no player", p.Name(), found.Class))
	case found.Away:
		key, inLevel := state.SplitMap(found.MapID)
		p.redirect(&Elsewhere{Level: found.Level, Instance: state.InstanceOf(key), Map: inLevel}, cmp.Or(key, inLevel), nil)
	case found.Grounded:
		return &target{place: found.Place}
	default:
		disputed := found.Place.Map != "" || found.Recent && found.MapID != p.foreignMap
		return &target{place: start, strandedIn: found.MapID, mapName: found.Place.Map, disputed: disputed}
	}
	return nil
}

func (p *Player) create() error {
	config := p.config.Spawn
	config.Done = func(err error) {
		if p.answered(err) {
			p.admitted = true
		}
	}
	_, err := p.set.World.Spawn(&config)
	return err
}

// take looks at the record again now that it has the right to change it, since another server may have had it meanwhile.
// Only the server that has a map may say that its ground is gone, since the others may be on another version.
func (p *Player) take() error {
	expected, lastMap := *p.target, ""
	if expected.disputed {
		lastMap = expected.strandedIn
	}
	return p.set.World.EditIn(lastMap, p.Name(), func(record *members.Record, err error) {
		if errors.Is(err, notices.ErrUnknownName) {
			p.target, err = nil, nil
		}
		if !p.answered(err) || record == nil {
			return
		}
		found := record.Trace()
		switch p.target = p.targetOf(&found); {
		case p.target == nil || *p.target != expected:
		case p.answered(record.Admit(expected.place)):
			p.target, p.admitted = &target{place: expected.place}, true
		}
	})
}

// redirect ends the visit with the server that has a claim. If that is not known yet, the store is asked.
func (p *Player) redirect(to *Elsewhere, key string, owner *store.Server) {
	if owner != nil {
		to.Server = *owner
		p.end(to)
		return
	}
	p.ask(func() error {
		return p.set.Owner(key, func(owner *store.Server, err error) {
			if err != nil {
				// The store may answer the next time.
				p.asking, p.retryAt = false, p.set.Now()+retryInterval
				return
			}
			if owner != nil {
				to.Server = *owner
			}
			p.end(to)
		})
	})
}

func isElsewhere(err error) bool {
	var elsewhere *Elsewhere
	return errors.As(err, &elsewhere)
}
