package world

import (
	"cmp"
	"slices"
)

// Tileset is what a server needs of a set of tiles: no images. Chunks share it.
type Tileset struct {
	Name  string
	Class string
	// TileSize is the size of a tile's picture, unless the tile has its own.
	TileSize Vec
	// Offset moves each picture, and so its collision shapes, from its cell.
	Offset     Vec
	Properties Properties
	// Tiles are the tiles that the file says something about, sorted by ID.
	Tiles []Tile
}

// Tile is one tile of a [Tileset].
type Tile struct {
	ID    int
	Class string
	// Size is the size of the tile's picture.
	Size       Vec
	Properties Properties
	// Collision are its collision shapes, placed from the top left corner of its picture.
	Collision []Object
}

// TilesetRange gives a tileset the cell numbers from First, which is its tile 0.
type TilesetRange struct {
	First   int
	Tileset *Tileset
}

// TileRef is a use of a tile, by a cell or an object. The zero value is no tile.
type TileRef struct {
	Tileset *Tileset
	ID      int
	Flips   Flips
}

// Tile returns the tile's data. A tile that its tileset says nothing about has only ID and Size.
func (r TileRef) Tile() Tile {
	if r.Tileset == nil {
		return Tile{}
	}
	index, found := slices.BinarySearchFunc(r.Tileset.Tiles, r.ID, func(tile Tile, id int) int { return cmp.Compare(tile.ID, id) })
	if !found {
		return Tile{ID: r.ID, Size: r.Tileset.TileSize}
	}
	return r.Tileset.Tiles[index]
}
