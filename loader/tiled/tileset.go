package tiled

import (
	"cmp"
	"slices"
	"strconv"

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
	// fillsCells says that a layer draws each tile at the size of the map's cells.
	fillsCells bool
	// keepsAspect says that a tile which is drawn at another size is fitted, not stretched.
	keepsAspect bool
	// count is the number of tiles in its image, or 0 if the file does not say.
	count int
	// isCollection says that each tile has an image of its own, and so is listed.
	isCollection bool
	// withoutDefaults has the properties of the tiles whose classes added some. An object inherits
	// these, and the defaults of the class that it has itself.
	withoutDefaults map[int]world.Properties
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
	set := &tileset{
		Tileset: world.Tileset{
			Name: r.text(node, "name"), Class: r.text(node, "class"), Properties: r.classProperties(node, "tileset"),
			TileSize: r.vector(node, "tilewidth", "tileheight"), Offset: r.vector(node.child("tileoffset"), "x", "y"),
		},
		alignment:   r.text(node, "objectalignment"),
		fillsCells:  r.text(node, "tilerendersize") == "grid",
		keepsAspect: r.text(node, "fillmode") == "preserve-aspect-fit",
	}
	// The count serves only for warnings, so a bad one is no fault.
	set.count, _ = strconv.Atoi(r.text(node, "tilecount"))
	var diamond world.Vec
	if grid := node.child("grid"); r.text(grid, "orientation") == "isometric" {
		diamond = r.vector(grid, "width", "height")
	}
	for tile := range node.each("tile") {
		set.Tiles = append(set.Tiles, r.tile(tile, set, diamond))
		set.isCollection = set.isCollection || tile.child("image") != nil
	}
	set.isCollection = set.isCollection && node.child("image") == nil
	slices.SortStableFunc(set.Tiles, func(a, b world.Tile) int { return cmp.Compare(a.ID, b.ID) })
	return set
}

// tile reads a tile. diamond is the size of the cell on which an isometric tileset's collision
// shapes are drawn, or zero.
func (r *reader) tile(node *element, set *tileset, diamond world.Vec) world.Tile {
	tile := world.Tile{ID: r.count(node, "id"), Class: r.class(node), Properties: r.properties(node, "")}
	if defaults := r.defaultsOf(r.classes.find(tile.Class, "tile")); len(defaults) > 0 {
		if set.withoutDefaults == nil {
			set.withoutDefaults = map[int]world.Properties{}
		}
		set.withoutDefaults[tile.ID] = tile.Properties
		tile.Properties = r.inherit(defaults, tile.Properties, "", node.offset)
	}
	image := r.vector(node.child("image"), "width", "height")
	tile.Size = cmp.Or(r.vector(node, "width", "height"), image, set.TileSize)
	var view projection
	if diamond.X > 0 && diamond.Y > 0 {
		// The cell lies in the bottom left corner of the picture.
		view.grid = world.Grid{Orientation: world.Isometric, CellSize: diamond, Origin: world.Vec{X: diamond.X / 2, Y: tile.Size.Y - diamond.Y}}
	}
	for shape := range node.child("objectgroup").each("object") {
		scope := "tile" + strconv.Itoa(tile.ID) + "/"
		object := r.object(r.draft(shape, scope), shape, view, scope)
		object.ID = world.ObjectID{File: r.Location, Editor: scope + object.ID.Editor}
		if reference := r.text(shape, "template"); reference != "" && r.templates[reference] == nil {
			// The template is missing. A reference that leads nowhere is how a check finds out.
			object.References = []world.ObjectID{{File: r.file.Resolve(reference)}}
		}
		tile.Collision = append(tile.Collision, object)
	}
	return tile
}

// has reports whether a tile exists, as far as the file tells.
func (s *tileset) has(id int) bool {
	if !s.isCollection && (s.count <= 0 || id < s.count) {
		return true
	}
	_, listed := slices.BinarySearchFunc(s.Tiles, id, func(tile world.Tile, id int) int { return cmp.Compare(tile.ID, id) })
	return listed
}

// inherited returns the properties that an object gets from a tile. A nil tileset has none.
func (s *tileset) inherited(tile world.Tile) world.Properties {
	if s != nil {
		if own, differs := s.withoutDefaults[tile.ID]; differs {
			return own
		}
	}
	return tile.Properties
}

// scale returns by how much a picture of a natural size is scaled to be drawn in a box.
func (s *tileset) scale(natural, box world.Vec) world.Vec {
	if natural.X <= 0 || natural.Y <= 0 {
		return world.Vec{X: 1, Y: 1}
	}
	scale := world.Vec{X: box.X / natural.X, Y: box.Y / natural.Y}
	if s.keepsAspect {
		least := min(scale.X, scale.Y)
		return world.Vec{X: least, Y: least}
	}
	return scale
}

// picture returns where a picture of a natural size is drawn in the box from 0 to a size.
func (s *tileset) picture(natural, size world.Vec) world.Box {
	var margin world.Vec
	if s.keepsAspect && natural.X > 0 && natural.Y > 0 {
		margin = size.Sub(times(natural, s.scale(natural, size))).Scale(0.5)
	}
	return importer.Enclose([]world.Vec{margin, size.Sub(margin)})
}

func times(v, w world.Vec) world.Vec { return world.Vec{X: v.X * w.X, Y: v.Y * w.Y} }

// inCells returns the tileset as a layer draws it. If its tiles fill the cells, that is a copy in
// which they have that size, with their collision shapes scaled to match.
func (s *tileset) inCells(cell world.Vec) *world.Tileset {
	if !s.fillsCells {
		return &s.Tileset
	}
	scaled := s.Tileset
	scaled.TileSize = cell
	scaled.Offset = times(s.Offset, s.scale(s.TileSize, cell))
	scaled.Tiles = slices.Clone(s.Tiles)
	for index := range scaled.Tiles {
		tile := &scaled.Tiles[index]
		drawn := world.Object{
			Transform: importer.At(world.Vec{}), Tile: world.TileRef{Tileset: &s.Tileset, ID: tile.ID},
			Shape: world.Shape{Kind: world.ShapeBox, Bounds: s.picture(tile.Size, cell)},
		}
		tile.Size = cell
		tile.Collision = slices.Collect(drawn.Collision())
	}
	return &scaled
}
