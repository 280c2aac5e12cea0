package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// Remove despawns the entity for good.
func (e *Entity) Remove() {
	e.alter(func(kept *resident) { e.stream().records.remove(kept, 0) })
}

// RemoveFor despawns the entity, and has it come back at home after a while.
func (e *Entity) RemoveFor(wait time.Duration) {
	if e == nil {
		return
	}
	r := &e.stream().records
	returns := r.timers.after(max(wait, 0))
	e.alter(func(kept *resident) { r.remove(kept, returns) })
}

// Park takes the entity out of the world, and keeps its record.
func (e *Entity) Park() {
	e.alter(func(kept *resident) {
		if kept.Flags.Has(state.Transient) {
			e.stream().records.remove(kept, 0)
			return
		}
		kept.edit(kept.Position, func(data *state.Data) { data.Flags |= state.Parked })
		e.stream().records.changed(kept)
	})
}

func (r *records) remove(kept *resident, returns time.Duration) {
	kept.edit(kept.Position, func(data *state.Data) {
		data.Flags = data.Flags&^state.Parked | state.Removed
		data.Returns = returns
		if data.Kind == state.Spawned && returns != 0 {
			data.Anchor = new(data.Home)
		}
	})
	r.changed(kept)
}

// alter changes the entity's record, which a store may first have to give back.
func (e *Entity) alter(change func(*resident)) {
	kept, err := e.remember()
	if err == nil {
		if kept.live != nil {
			kept.live.details().steady = nil
		}
		change(kept)
		return
	}
	if !errors.Is(err, ErrNotReady) {
		return
	}
	s := e.stream()
	mapID := e.recipe.place.ID
	if last := e.kept(); last != nil {
		mapID = last.Site().Map
	}
	s.saving.requests.alter(e.ID(), mapID, s.orReport(nil), func(kept *resident) {
		if kept == nil && !e.recipe.is(spawned) && mapID == e.recipe.place.ID {
			kept = e.describe(s.records.round)
		}
		if kept != nil {
			change(kept)
		}
	})
}

// Respawn brings back, where the designer put them, those entities of one of the chunk's objects that are not live.
func (c *Chunk) Respawn(id world.ObjectID) error {
	if c == nil || c.loading.phase < resolved {
		return fmt.Errorf("respawning %v: its chunk is not loaded", id)
	}
	s := c.stream
	turn, found := c.loading.layout.Find(id)
	if !found {
		return c.failure(fmt.Errorf("%w: the object %v", ErrUnknownName, id))
	}
	round, err := c.round()
	if err != nil {
		return err
	}
	first, end := c.plan.of(turn)
	for number := first; number < end; number++ {
		made := c.plan.recipes.Ref(number)
		for index := made.first; index < made.first+made.count && round.table.Touched(c.place.ID); index++ {
			if c.plan.seated(made, index).Live() {
				continue
			}
			if found := round.table.Match(made.subject(index)); found != nil {
				s.records.recall(round.residentOf(found), c)
			}
		}
		if c.open() {
			c.expectBack(made, made.first, made.first+made.count)
		}
	}
	return nil
}

// recall undoes the removal and the moves of an entity that is neither live nor parked.
func (r *records) recall(kept *resident, home *Chunk) {
	s := r.stream
	away := func(kept *resident) bool {
		return kept != nil && !kept.live.Live() && !kept.Flags.Has(state.Parked|state.Damaged)
	}
	switch {
	case !away(kept):
	case r.certainOf(kept, home) && s.saving.mayEdit(kept):
		kept.sendHome()
		if kept.live == nil {
			r.house(kept, nil)
			r.tidy(kept)
		}
	default:
		// If another server has its map, it may well be live there.
		s.saving.requests.alter(kept.ID, kept.Site().Map, func(error) {}, func(kept *resident) {
			if away(kept) {
				kept.sendHome()
				r.cameHome(kept)
			}
		})
	}
}
