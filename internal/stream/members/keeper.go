package members

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// SaveSlot keeps the game's value in a record. An empty value drops the slot.
func (s *Set) SaveSlot(m *Member, name, value string) error {
	slots := state.WithSlot(m.Slots, name, value)
	err := s.records.CheckSize(slots)
	if err == nil && !slices.Equal(slots, m.Slots) {
		m.table.Edit(m.record, m.record.Position, func(data *state.Data) { data.Slots = slots })
	}
	// State moves nothing, unless it has made the record or left it empty.
	if m.decidedIn == 0 || m.live == nil || m.Pristine() {
		s.Reconcile(m)
	}
	return err
}

func damaged(record *state.Data) error {
	return fmt.Errorf("%w: the record of %q is damaged", asset.ErrMalformed, record.ID)
}

// Ending says whose callback is running: that of a chunk from before a restart, or with nil of no such chunk. What it
// saves for a chunk or a map goes with its own round. It returns what was said before.
func (s *Set) Ending(round *state.Table[Member]) (before *state.Table[Member]) {
	before, s.ending = s.ending, round
	return before
}

// CheckRound fails in a callback of an earlier round's, which must not change the present one.
func (s *Set) CheckRound() error {
	if s.ending == nil {
		return nil
	}
	return s.notices.Fail(fault.Explain(notices.ErrNotReady, "the world has started again, and this callback belongs to the round that has ended"))
}

// round returns the table that a call of the game's means.
func (s *Set) round() *table { return cmp.Or(s.ending, s.table) }

// records returns the table that has the chunk's state and the records of its objects. With a store, it fails
// until they have been read.
func (h *Host) records() (*table, error) {
	s := h.set
	if in := s.round(); h.table == in && (h.state != Inactive || h.Loaded()) || s.records.Complete() {
		return in, nil
	}
	return nil, s.notices.FailChunk(h.content.Info.Name, fmt.Errorf("its stored state is %w: that comes when the chunk activates", notices.ErrNotReady))
}

// stateRecord returns the record that has the chunk's state, or nil.
func (h *Host) stateRecord() (in *table, m *Member, err error) {
	in, err = h.records()
	if err != nil || in.Len() == 0 {
		return in, nil, err
	}
	if m = h.keeper; m != nil && m.table == in && m.host == h && m.decidedIn == h.set.version && m.mark == unmarked && !m.Flags.Has(state.Damaged) {
		return in, m, nil
	}
	view := h.set.view
	view.Record = func(id string) *state.Data { return dataOf(in.Find(id)) }
	own := placement.ChunkState(h.Number(), &view)
	switch {
	case len(own) == 0:
		return in, nil, nil
	case own[0].Flags.Has(state.Damaged):
		return in, nil, damaged(own[0])
	}
	m = memberIn(in, in.Find(own[0].ID))
	if m.ID == h.content.Map.ChunkIDs(h.content.Info)[0] {
		h.keeper = m
	}
	return in, m, nil
}

// SaveSlot keeps the game's value for a chunk.
func (h *Host) SaveSlot(name, value string) error {
	in, m, err := h.stateRecord()
	if err != nil || m == nil && value == "" {
		return err
	}
	s, place, info := h.set, h.content.Map, h.content.Info
	if m != nil && !s.MayEdit(m) {
		return fmt.Errorf("the state of the chunk %q is %w", info.Name, notices.ErrNotReady)
	}
	if id := place.ChunkIDs(info)[0]; m == nil || m.IsPiece() && m.ID != id {
		data := &state.Data{ID: id, Kind: state.Chunk, Chunk: info.Name, Home: place.Middle(info)}
		if former := m; former != nil {
			// A piece's state moves to its present id, which outlasts a change of the scene's height.
			data.Slots = former.Slots
			in.Edit(former.record, former.record.Position, func(data *state.Data) { data.Slots = nil })
			defer s.Reconcile(former)
		}
		m = s.create(in, state.Content{Data: data})
	}
	return h.set.SaveSlot(m, name, value)
}

// LoadSlot returns what SaveSlot kept, or "".
func (h *Host) LoadSlot(name string) (string, error) {
	_, m, err := h.stateRecord()
	if m == nil {
		return "", err
	}
	return m.Slot(name), nil
}

// MapState is the game's state for a whole map, which no bake affects.
type MapState struct {
	set  *Set
	name string
}

// MapState returns the keeper of the map with a name.
func (s *Set) MapState(name string) MapState { return MapState{s, name} }

// record returns the map, and its record or nil. With a store, it fails unless one of the map's chunks has read that.
func (k MapState) record() (place *state.Map, m *Member, err error) {
	s := k.set
	if s.version == 1 {
		return nil, nil, s.notices.Fail(fault.Explain(notices.ErrNotReady, "the level has yet to load"))
	}
	names := s.view.Atlas.Index.Names
	number, known := names.Map(k.name)
	if !known {
		return nil, nil, s.notices.Unknown(names.UnknownMap(k.name))
	}
	place = s.view.Atlas.Map(number)
	if !s.records.Complete() && s.loadedMaps[place.ID] == nil {
		return nil, nil, s.notices.Fail(fmt.Errorf("the stored state of the map %q is %w: that comes when one of its chunks activates", k.name, notices.ErrNotReady))
	}
	m = memberIn(s.round(), s.round().Find(place.StateID()))
	if m != nil && m.Flags.Has(state.Damaged) {
		return nil, nil, damaged(m.Data)
	}
	return place, m, nil
}

// SaveSlot keeps the game's value for a map.
func (k MapState) SaveSlot(name, value string) error {
	place, m, err := k.record()
	if err != nil || m == nil && value == "" {
		return err
	}
	if m == nil {
		data := &state.Data{ID: place.StateID(), Kind: state.Chunk, Chunk: place.Name, Home: place.Site(world.Vec{}, place.Floor)}
		m = k.set.create(k.set.round(), state.Content{Data: data})
	}
	return k.set.SaveSlot(m, name, value)
}

// LoadSlot returns what SaveSlot kept, or "".
func (k MapState) LoadSlot(name string) (string, error) {
	_, m, err := k.record()
	if m == nil {
		return "", err
	}
	return m.Slot(name), nil
}
