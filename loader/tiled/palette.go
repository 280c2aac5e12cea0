package tiled

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

// palette is the tilesets of a map or a template, which give global tile ids their meaning.
type palette []tilesetUse

type tilesetUse struct {
	first int
	*tileset
}

// isBuiltIn reports whether a reference names a tileset inside Tiled itself, such as the one for
// automapping rules. Its tiles mean nothing to a game.
func isBuiltIn(reference string) bool {
	return strings.HasPrefix(reference, ":/") || strings.HasPrefix(reference, "qrc:/")
}

func (r *reader) palette(node *element) (tiles palette) {
	for listed := range node.each("tileset") {
		reference := r.text(listed, "source")
		set := r.tilesets[reference]
		switch {
		case isBuiltIn(reference):
			set = &tileset{Tileset: world.Tileset{Name: importer.Stem(reference)}}
		case set == nil:
			// It is embedded, or it failed to load and an empty one stands in while the rest is checked.
			set = r.tileset(listed)
		}
		tiles = append(tiles, tilesetUse{r.count(listed, "firstgid"), set})
	}
	slices.SortStableFunc(tiles, func(a, b tilesetUse) int { return cmp.Compare(a.first, b.first) })
	return tiles
}

// ranges returns the tilesets as the tile layers of a map with that size of cell draw them.
func (p palette) ranges(cell world.Vec) (ranges []world.TilesetRange) {
	for _, use := range p {
		ranges = append(ranges, world.TilesetRange{First: use.first, Tileset: use.inCells(cell)})
	}
	return ranges
}

// owner returns the tileset that a cell's number falls in, or nil.
func (p palette) owner(cell world.Cell) *tilesetUse {
	after := sort.Search(len(p), func(index int) bool { return p[index].first > cell.Number() })
	if after == 0 {
		return nil
	}
	return &p[after-1]
}

// objectTile returns the tile that an object's gid names, and its tileset, or nil.
func (r *reader) objectTile(node *element, tiles palette) (world.TileRef, *tileset) {
	cell := world.Cell(r.whole(node, "gid", 0, math.MaxUint32))
	if cell.Number() == 0 {
		return world.TileRef{}, nil
	}
	owner := tiles.owner(cell)
	if owner == nil {
		r.Malformed(node.offsetOf("gid"), "tile %d is in no tileset", cell.Number())
		return world.TileRef{}, nil
	}
	r.checkTile(tiles, cell, node.offset)
	return world.TileRef{Tileset: &owner.Tileset, ID: cell.Number() - owner.first, Flips: cell.Flips()}, owner.tileset
}

// checkTile warns, once for each, of a tile that its tileset lacks. That is what is left when a
// tileset shrinks, and Tiled draws a red cross there.
func (r *reader) checkTile(tiles palette, cell world.Cell, offset int) {
	number := cell.Number()
	if r.OnWarning == nil || number == 0 {
		return
	}
	owner := tiles.owner(cell)
	if owner != nil && owner.has(number-owner.first) || r.missingTiles[number] || len(r.missingTiles) == maxMissingTiles {
		return
	}
	if r.missingTiles == nil {
		r.missingTiles = map[int]bool{}
	}
	r.missingTiles[number] = true
	switch {
	case owner == nil:
		r.Warn(offset, "tile %d is in no tileset", number)
	case owner.isCollection:
		r.Warn(offset, "tile %d is not among the images of the tileset %q", number, owner.Name)
	default:
		r.Warn(offset, "tile %d is past the end of the tileset %q, which has %d tiles from %d on", number, owner.Name, owner.count, owner.first)
	}
}

// maxMissingTiles bounds the warnings about one file.
const maxMissingTiles = 20
