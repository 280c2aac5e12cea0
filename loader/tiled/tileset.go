package tiled

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

// anchors gives, for each object alignment, where a tile object's position is in its picture.
var anchors = map[string]world.Vec{
	"topleft": {}, "top": {X: 0.5}, "topright": {X: 1},
	"left": {Y: 0.5}, "center": {X: 0.5, Y: 0.5}, "right": {X: 1, Y: 0.5},
	"bottomleft": {Y: 1}, "bottom": {X: 0.5, Y: 1}, "bottomright": {X: 1, Y: 1},
}

type tileset struct {
	world.Tileset
	alignment string
}

func decodeTileset(file *loader.File) (*tileset, error) {
	set := new(tileset)
	return set, read(file, "tileset", func(r *reader, root *element) error {
		*set = *r.tileset(root)
		return r.Err()
	})
}

func (r *reader) vector(node *element, x, y string) world.Vec {
	return world.Vec{X: r.number(node, x, 0), Y: r.number(node, y, 0)}
}

func (r *reader) tileset(node *element) *tileset {
	set := &tileset{alignment: node.text("objectalignment"), Tileset: world.Tileset{
		Name: node.text("name"), Class: node.text("class"), Properties: r.properties(node, ""),
		TileSize: r.vector(node, "tilewidth", "tileheight"), Offset: r.vector(node.child("tileoffset"), "x", "y"),
	}}
	for tile := range node.each("tile") {
		set.Tiles = append(set.Tiles, r.tile(tile, set.TileSize))
	}
	slices.SortStableFunc(set.Tiles, func(a, b world.Tile) int { return cmp.Compare(a.ID, b.ID) })
	return set
}

func (r *reader) tile(node *element, size world.Vec) world.Tile {
	tile := world.Tile{ID: r.count(node, "id"), Class: node.class(), Properties: r.properties(node, "")}
	image := r.vector(node.child("image"), "width", "height")
	tile.Size = cmp.Or(r.vector(node, "width", "height"), image, size)
	scope := "tile" + strconv.Itoa(tile.ID) + "/"
	for shape := range node.child("objectgroup").each("object") {
		object := r.object(r.draft(shape, nil, scope), shape, projection{})
		object.ID = world.ObjectID{File: r.Location, Editor: scope + object.ID.Editor}
		if reference := shape.text("template"); reference != "" && r.templates[reference] == nil {
			// The template is missing. A reference that leads nowhere is how a check finds out.
			object.References = []world.ObjectID{{File: r.file.Resolve(reference)}}
		}
		tile.Collision = append(tile.Collision, object)
	}
	return tile
}

// palette is the tilesets of a map or a template, which give global tile ids their meaning.
type palette struct {
	ranges []world.TilesetRange
	sets   []*tileset
}

func (r *reader) palette(node *element) *palette {
	type use struct {
		first int
		set   *tileset
	}
	var uses []use
	for listed := range node.each("tileset") {
		set := r.tilesets[listed.text("source")]
		if set == nil {
			// It is embedded, or it failed to load and an empty one stands in while the rest is checked.
			set = r.tileset(listed)
		}
		uses = append(uses, use{r.count(listed, "firstgid"), set})
	}
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(a.first, b.first) })
	tiles := new(palette)
	for _, use := range uses {
		tiles.ranges = append(tiles.ranges, world.TilesetRange{First: use.first, Tileset: &use.set.Tileset})
		tiles.sets = append(tiles.sets, use.set)
	}
	return tiles
}

// objectTile returns the tile that an object's gid names, and the alignment of its tileset.
func (r *reader) objectTile(node *element, tiles *palette) (tile world.TileRef, alignment string) {
	cell := world.Cell(r.whole(node, "gid", 0, math.MaxUint32))
	if cell.Number() == 0 || tiles == nil {
		return tile, ""
	}
	index := sort.Search(len(tiles.ranges), func(index int) bool { return tiles.ranges[index].First > cell.Number() }) - 1
	if index < 0 {
		r.Malformed(node.offsetOf("gid"), "tile %d is in no tileset", cell.Number())
		return tile, ""
	}
	owner := tiles.ranges[index]
	return world.TileRef{Tileset: owner.Tileset, ID: cell.Number() - owner.First, Flips: cell.Flips()}, tiles.sets[index].alignment
}

// template is an object that others start from.
type template struct{ draft }

func decodeTemplate(file *loader.File) (*template, error) {
	loaded := new(template)
	return loaded, read(file, "template", func(r *reader, root *element) error {
		if object := root.child("object"); object != nil {
			loaded.draft = r.draft(object, r.palette(root), "")
		} else {
			r.Malformed(root.offset, "the template has no object")
		}
		return r.Err()
	})
}

// inherit lays own over base. What is inherited counts toward the file's quota, or a small map
// could multiply a large template.
func (r *reader) inherit(base, own world.Properties, offset int) world.Properties {
	if r.Stopped() || !r.Spend(document.Values, importer.CountValues(base), offset) {
		return own
	}
	return importer.Override(base, own)
}
