package ldtk

import (
	"math"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

// maxCellNumber keeps a number clear of a cell's flags.
const maxCellNumber = 1<<28 - 1

type readBlocks func(layer document.Fields, width, height int) []world.Block

// cells reads a layer's cells, and returns the box around them, or nil.
func (r *levelReader) cells(layer document.Fields, grid world.Grid, read readBlocks) (blocks []world.Block, extent *world.Box) {
	width, height := layer.Get("__cWid").Int(0), layer.Get("__cHei").Int(0)
	if width < 0 || height < 0 {
		layer.Malformed("a layer cannot be %d by %d cells", width, height)
	}
	if width <= 0 || height <= 0 {
		return nil, nil
	}
	if r.withCells {
		blocks = read(layer, width, height)
	}
	return blocks, new(grid.Bounds(0, 0, width, height))
}

func (r *levelReader) intGrid(layer document.Fields, width, height int) []world.Block {
	list := layer.Get("intGridCsv")
	if list.Kind() == document.Null {
		return r.sparseIntGrid(layer, width)
	}
	if list.Kind() != document.Array {
		list.Malformed("intGridCsv must be an array")
		return nil
	}
	if !list.Spend(document.Cells, width*height) {
		return nil
	}
	cells, offset, err := importer.ParseCells(list.Raw[1:len(list.Raw)-1], width*height)
	if err != nil {
		r.source.Malformed(list.Offset+1+offset, "layer %q: %v", layer.Get("__identifier").Text(), err)
		return nil
	}
	return []world.Block{{Width: width, Height: height, Cells: cells}}
}

// sparseIntGrid reads the form before LDtk 0.8, whose values count from 0.
func (r *levelReader) sparseIntGrid(layer document.Fields, width int) []world.Block {
	var sparse importer.Sparse
	for item := range layer.Get("intGrid").Items() {
		entry := item.Fields()
		place := entry.Get("coordId").Int(0)
		sparse.Set(r.source, item.Offset, place%width, place/width, numbered(entry.Get("v")))
	}
	return sparse.Blocks()
}

// numbered returns the cell for an id that counts from 0.
func numbered(id document.Value) world.Cell {
	number := id.Int(0) + 1
	if number < 1 || number > maxCellNumber {
		id.Malformed("%q must be from 0 to %d", id.Name, maxCellNumber-1)
		return 0
	}
	return world.Cell(number)
}

// art keeps, of the tiles that are stacked in a cell, the top one.
func (r *levelReader) art(layer document.Fields, width, height int) []world.Block {
	var sparse importer.Sparse
	size := layer.Get("__gridSize").Float(1)
	for _, list := range [...]string{"autoLayerTiles", "gridTiles"} {
		for item := range layer.Get(list).Items() {
			tile := item.Fields()
			cell, flips := numbered(tile.Get("t")), tile.Get("f").Int(0)
			if flips&1 != 0 {
				cell |= world.Cell(world.FlipHorizontal)
			}
			if flips&2 != 0 {
				cell |= world.Cell(world.FlipVertical)
			}
			// A rule may nudge a tile off the grid, or stamp it past the level's edge.
			corner := pair(tile.Get("px"), world.Vec{})
			if x, y := math.Round(corner.X/size), math.Round(corner.Y/size); x >= 0 && y >= 0 && x < float64(width) && y < float64(height) {
				sparse.Set(r.source, item.Offset, int(x), int(y), cell)
			}
		}
	}
	return sparse.Blocks()
}
