package stream

import (
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/stream/state"
)

// SaveSlot keeps the game's value for an entity. An empty value drops the slot.
func (e *Entity) SaveSlot(name, value string) error {
	if e != nil && value == "" && e.Chunk() != nil && e.kept() == nil {
		return nil
	}
	kept, err := e.remember()
	if err != nil {
		return err
	}
	r := &e.stream().records
	err = r.saveSlot(kept, state.WithSlot(kept.Slots, name, value))
	if kept.Flags.Has(state.Transient) && kept.live == nil && !kept.Flags.Has(state.Removed) {
		r.discard(kept)
	} else {
		r.tidy(kept)
	}
	return err
}

func (r *records) saveSlot(kept *resident, slots []state.Slot) error {
	if err := r.stream.saving.checkSize(slots); err != nil {
		return err
	}
	if !slices.Equal(slots, kept.Slots) {
		kept.round.table.Edit(kept.record, kept.Position, func(data *state.Data) { data.Slots = slots })
	}
	return nil
}

// LoadSlot returns what SaveSlot kept, or "".
func (e *Entity) LoadSlot(name string) (string, error) {
	if e == nil {
		return "", nil
	}
	kept := e.resident()
	if last := e.kept(); kept == nil && last != nil && (e.recipe.is(spawned) || !last.Flags.Has(state.Deleted)) {
		kept = last
	}
	if kept == nil {
		return "", nil
	}
	return kept.Slot(name), nil
}

// round returns the one that a chunk's state is in. With a store, it fails unless that has been read.
func (c *Chunk) round() (*round, error) {
	r := &c.stream.records
	switch {
	case c.life != ChunkUnloaded:
		return c.activation.round, nil
	case c.stream.saving != nil && !c.gathered():
		return nil, c.failure(fmt.Errorf("its stored state is %w: it comes when the chunk activates", ErrNotReady))
	}
	r.finishUpgrade()
	return r.round, nil
}

// records returns the chunk's own record, and the nearest that it has or inherits. Either may be nil.
func (c *Chunk) records(in *round) (own, nearest *resident, ids []string) {
	ids = c.place.ChunkIDs(c.info)
	for number, id := range slices.Backward(ids) {
		found := in.table.Get(id)
		if found == nil || found.Flags.Has(state.Deleted) || !found.Flags.Has(state.Damaged) && !c.stream.saving.mayEdit(in.residentOf(found)) {
			continue
		}
		nearest = in.residentOf(found)
		if number == 0 {
			own = nearest
		}
	}
	return own, nearest, ids
}

// SaveSlot keeps the game's value for a chunk.
func (c *Chunk) SaveSlot(name, value string) error {
	if c == nil {
		return errGone
	}
	round, err := c.round()
	if err != nil {
		return err
	}
	r := &c.stream.records
	own, nearest, ids := c.records(round)
	var slots []state.Slot
	if nearest != nil {
		if nearest.Flags.Has(state.Damaged) {
			return r.existsError(nearest)
		}
		slots = nearest.Slots
	}
	slots = state.WithSlot(slots, name, value)
	if own == nil {
		own = round.create(state.Content{Data: &state.Data{ID: ids[0], Kind: state.Chunk, Chunk: c.info.Name, Home: c.place.Middle(c.info)}})
	}
	err = r.saveSlot(own, slots)
	// An empty record still hides what the chunk would inherit.
	inherits := slices.ContainsFunc(ids[1:], func(id string) bool { return round.table.Get(id) != nil })
	if !inherits || err != nil && nearest != own {
		r.tidy(own)
	}
	return err
}

// LoadSlot returns what SaveSlot kept, or "".
func (c *Chunk) LoadSlot(name string) (string, error) {
	if c == nil {
		return "", nil
	}
	round, err := c.round()
	if err != nil || round.table.Len() == 0 {
		return "", err
	}
	switch _, nearest, _ := c.records(round); {
	case nearest == nil:
		return "", nil
	case nearest.Flags.Has(state.Damaged):
		return "", c.stream.records.existsError(nearest)
	default:
		return nearest.Slot(name), nil
	}
}
