package members

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/solids"
	"github.com/greenroom/greenroom/internal/stream/cells"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// This file keeps the cells that a game has set in records. So they are saved, exported and kept across bakes as any
// other state is.

// ListPages returns the ids of the records that a resolved chunk needs for its cells. Load must follow it.
func (h *Host) ListPages() []string {
	h.Cells.List(h.content, h.set.config.Loader.Solids)
	return h.Cells.IDs
}

// readCells reads those that have been set in the chunk.
func (h *Host) readCells() {
	s := h.set
	for at, page := range h.Cells.Pages {
		data := dataOf(s.table.Find(h.Cells.IDs[at]))
		if data == nil {
			continue
		}
		for _, slot := range data.Slots {
			if err := h.Cells.Load(page, slot.Name, slot.Value); err != nil {
				s.notices.Report(s.notices.Fail(fmt.Errorf("%w: its slot %q: %w", damaged(data), slot.Name, err)))
			}
		}
	}
}

// SetCell changes a cell that a loaded chunk covers.
func (h *Host) SetCell(layer *world.Layer, cell world.PlacedCell) error {
	s, place, page, slot := h.set, h.content.Map, solids.PageOf(cell.X, cell.Y), cells.SlotOf(layer)
	if len(h.Cells.Pages) == 0 {
		return s.notices.FailChunk(h.content.Info.Name, fmt.Errorf("%w: its cells lie too far apart to be set; bake its map", asset.ErrTooLarge))
	}
	id := place.CellsID(page.X, page.Y)
	m := s.memberOf(s.table.Find(id))
	if m == nil {
		// The record lies where its cells are, so that no other part of the map reads it with its ground.
		home := place.Site(layer.Grid.Center(cell.X, cell.Y), place.Floor)
		m = s.create(s.table, state.Content{Data: &state.Data{ID: id, Kind: state.Chunk, Chunk: place.Name, Home: home}})
	}
	saved, err := solids.With(m.Slot(slot), cell)
	if err != nil || m.Flags.Has(state.Damaged) {
		return damaged(m.Data)
	}
	if err := s.SaveSlot(m, slot, saved); err != nil {
		return err
	}
	s.loadedMaps[place.ID].Set(slot, cell)
	return nil
}
