package collision

import (
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/world"
)

// CellAt returns the cell of a layer at a place. Where maps overlap, the first in the level that has a cell there answers. An
// empty cell has no layer. known is false if a chunk that can't answer could have the cell, or if Sensible says so.
//
// The place comes as its fields, which stay in registers.
func (s *Space) CellAt(mapName string, given world.Vec, givenFloor int, name string) (cell world.PlacedCell, layer *world.Layer, known bool) {
	inMap, position, floor := levelindex.AnyMap, world.Vec{X: given.X, Y: given.Y}, givenFloor
	if mapName != "" || !s.Index.Flat() {
		var spot levelindex.Spot
		s.Index.LocateInto(&levelindex.Place{Map: mapName, Position: given, Floor: givenFloor}, &spot)
		inMap, position, floor = spot.Map, spot.Position, spot.Floor
	}
	if number, found := s.Index.Only(inMap, position, floor); found {
		if chunk := s.added.At(number); chunk != nil {
			cell, layer = chunk.cells.At(name, position.Sub(chunk.origin))
			if chunk.Life != nil {
				cell.Cell, _ = chunk.edited(layer, cell)
			}
			if layer != nil {
				// Whether a cell is empty is in no pattern that a branch could learn. keep is -1 unless it is.
				keep := -cell.Cell.Number() >> 63
				return world.PlacedCell{X: cell.X & keep, Y: cell.Y & keep, Cell: cell.Cell & world.Cell(keep)}, [2]*world.Layer{nil, layer}[keep&1], true
			}
		}
	}
	return s.cellAmongChunks(&levelindex.Place{Map: mapName, Position: given, Floor: givenFloor}, name)
}

// edited returns a cell as the game has left it, and whether the game has set it.
func (c *Chunk) edited(layer *world.Layer, cell world.PlacedCell) (now world.Cell, set bool) {
	if c.Life != nil {
		if now, set = c.Life.Cells.Edits(layer).Cell(cell.X, cell.Y); set {
			return now, true
		}
	}
	return cell.Cell, false
}

// cellAmongChunks is CellAt where no one chunk has the answer.
func (s *Space) cellAmongChunks(place *levelindex.Place, name string) (cell world.PlacedCell, layer *world.Layer, known bool) {
	var spot levelindex.Spot
	s.Index.LocateInto(place, &spot)
	exists, candidates := false, s.Index.At(&spot, make([]int, 0, levelindex.FewAtOnce))
	for _, number := range candidates {
		chunk := s.withCells(number)
		if chunk == nil {
			if s.knows(s.Index.MapOf(number), name, &spot, candidates) {
				continue
			}
			// A generated map need not list its layers, so until its chunk has loaded no name is known to be wrong.
			if !exists && len(s.Index.Level.Generated) == 0 {
				s.Sensible(*place, name)
			}
			return world.PlacedCell{}, nil, false
		}
		cell, layer = chunk.cells.At(name, spot.Position.Sub(chunk.origin))
		if cell.Cell, _ = chunk.edited(layer, cell); cell.Cell.Number() != 0 {
			return cell, layer, true
		}
		exists = exists || layer != nil
	}
	return world.PlacedCell{}, nil, exists || s.Sensible(*place, name)
}

// knows reports that those of a map's chunks which can answer are enough to tell a cell.
func (s *Space) knows(inMap int, name string, spot *levelindex.Spot, candidates []int) bool {
	level := s.Index.Level
	position, edited := spot.Position.Sub(level.Maps[inMap].Origin), false
	_, _, known := level.CellAt(inMap, name, position, candidates, func(number int) *world.Chunk {
		chunk := s.withCells(number)
		if chunk == nil {
			return nil
		}
		if chunk.Life != nil && !edited {
			cell, layer := chunk.cells.At(name, position)
			_, edited = chunk.edited(layer, cell)
		}
		return chunk.Layout.Chunk
	})
	return known || edited
}
