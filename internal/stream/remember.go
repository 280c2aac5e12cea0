package stream

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/stream/state"
)

// roundOf returns the round that an entity spawned in, or nil if that is over.
func (r *records) roundOf(entity *Entity) *round {
	for _, each := range [...]*round{r.round, r.previous} {
		if each != nil && entity.serial() > each.serial {
			return each
		}
	}
	return nil
}

// resident returns the entity's record, or nil.
func (e *Entity) resident() *resident {
	kept := e.kept()
	if e.Chunk() != nil || kept != nil && kept.round.table.Holds(kept.record) && !kept.Flags.Has(state.Deleted) {
		return kept
	}
	round := e.stream().records.roundOf(e)
	if round == nil {
		return nil
	}
	var found *record
	if e.recipe.is(spawned) {
		found = round.table.Get(kept.ID)
	} else {
		found = round.table.Match(e.recipe.subject(e.index()))
	}
	if found == nil || found.Flags.Has(state.Deleted) {
		return nil
	}
	return round.residentOf(found)
}

var errGone = errors.New("the entity or chunk is nil, has ended for good, or is from before a reset")

// remember returns the entity's record, which it makes if need be. It fails with ErrNotReady if only
// the store has that, or another server.
func (e *Entity) remember() (*resident, error) {
	if e == nil {
		return nil, errGone
	}
	s := e.stream()
	round, kept := s.records.roundOf(e), e.resident()
	switch {
	case round == nil:
		return nil, errGone
	case kept != nil && !s.saving.mayEdit(kept), kept == nil && e.Chunk() == nil && !s.saving.knowsOf(e):
		return nil, fmt.Errorf("the entity %s has despawned, and its record is %w", e.name(), ErrNotReady)
	case kept != nil:
		return kept, nil
	case e.recipe.is(spawned):
		return nil, errGone
	}
	return e.describe(round), nil
}

// describe makes the record of an entity, and ties it to whichever spawn of that is live.
func (e *Entity) describe(in *round) *resident {
	kept := in.describe(e.recipe, e.index())
	if e.Chunk() != nil {
		kept.live = e
	} else if home, made := in.stream.entities.homeWith(kept.Data, (*Chunk).began); home != nil {
		// The level may have changed since, and the entity that has the seat now may be despawning.
		kept.refresh(made)
		if other := home.plan.seated(made, e.index()); other != nil && other.kept() == nil && in.stream.records.roundOf(other) == in {
			kept.live = other
		}
	} else {
		in.stream.records.checkHome(kept)
	}
	if kept.live != nil {
		kept.live.details().kept = kept
	}
	return kept
}
