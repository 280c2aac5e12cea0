package tiled

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

// draft is an object as a file says it, over its template, before it is placed in a map.
type draft struct {
	name, class string
	size        world.Vec
	degrees     float64
	hidden      bool
	properties  world.Properties
	tile        world.TileRef
	// tileset is the tile's, or nil.
	tileset *tileset
	outline
}

// outline is what an object's shape element says. Without one, an object is a rectangle.
type outline struct {
	kind   world.ShapeKind
	points []world.Vec
	// bounds encloses the points. A template finds it once for all its objects.
	bounds world.Box
	isText bool
	text   string
}

var shapeKinds = map[string]world.ShapeKind{
	"point": world.ShapePoint, "ellipse": world.ShapeEllipse, "capsule": world.ShapeCapsule,
	"polygon": world.ShapePolygon, "polyline": world.ShapePolyline, "text": world.ShapeBox,
}

// template is an object that others start from.
type template struct{ draft }

func decodeTemplate(file *loader.File) (*template, error) {
	loaded := new(template)
	return loaded, read(file, "template", func(r *reader, root *element) error {
		if object := root.child("object"); object != nil {
			loaded.draft = r.tileDraft(object, r.palette(root))
		} else {
			r.Malformed(root.offset, "the template has no object")
		}
		return r.Err()
	})
}

// tileDraft is draft for an object that may show a tile, which a collision shape does not.
func (r *reader) tileDraft(node *element, tiles palette) draft {
	object := r.draft(node, "")
	if tile, set := r.objectTile(node, tiles); set != nil {
		object.tile, object.tileset = tile, set
	}
	return object
}

func (r *reader) draft(node *element, scope string) draft {
	object := draft{outline: outline{kind: world.ShapeBox}}
	if base := r.templates[r.text(node, "template")]; base != nil {
		object = base.draft
	}
	object.name = cmp.Or(r.text(node, "name"), object.name)
	object.class = cmp.Or(r.class(node), object.class)
	object.size = world.Vec{X: r.number(node, "width", object.size.X), Y: r.number(node, "height", object.size.Y)}
	object.degrees = r.number(node, "rotation", object.degrees)
	object.hidden = !r.flag(node, "visible", !object.hidden)
	object.properties = r.inherit(object.properties, r.properties(node, scope), scope, node.offset)
	for _, child := range node.children {
		if kind, isShape := shapeKinds[child.name]; isShape {
			object.outline = outline{kind: kind, points: r.points(child)}
			if len(object.points) > 0 {
				object.bounds = importer.Enclose(object.points)
			}
			if child.name == "text" {
				object.isText, object.text = true, string(child.body)
			}
		}
	}
	return object
}

func (r *reader) points(node *element) []world.Vec {
	text := node.bytes("points")
	count := bytes.Count(text, []byte{','})
	if !r.Spend(document.Values, count, node.offset) {
		return nil
	}
	points := slices.Grow([]world.Vec(nil), count)
	for pair := range bytes.FieldsSeq(text) {
		xText, yText, _ := bytes.Cut(pair, []byte{','})
		x, xOK := parseFinite(xText)
		y, yOK := parseFinite(yText)
		if !xOK || !yOK {
			r.Malformed(node.offset, "%.40q in a %s is not a point", pair, node.name)
			return nil
		}
		points = append(points, world.Vec{X: x, Y: y})
	}
	return points
}

// object places a draft where its node says.
func (r *reader) object(from draft, node *element, view projection, scope string) world.Object {
	tile := from.tile.Tile()
	object := world.Object{
		ID:   world.ObjectID{Editor: strconv.Itoa(r.count(node, "id"))},
		Name: from.name, Class: cmp.Or(from.class, tile.Class), Hidden: from.hidden, Tile: from.tile, Text: from.text,
		Properties: r.inherit(from.tileset.inherited(tile), from.properties, scope, node.offset),
		Transform:  importer.At(view.position(r.vector(node, "x", "y"))),
	}
	object.Properties = r.inherit(r.defaultsOf(r.classes.find(object.Class, "object")), object.Properties, scope, node.offset)
	sine, cosine := math.Sincos(from.degrees * math.Pi / 360)
	object.Transform.Rotation = world.Quat{Z: sine, W: cosine}
	switch {
	case from.tile.Tileset != nil:
		object.Shape = pictureShape(from, tile.Size, view.grid.Orientation)
	case from.isText:
		object.Shape = plainShape(from)
	case r.Spend(document.Values, len(from.points), node.offset):
		object.Shape = view.shape(plainShape(from))
	}
	return object
}

func plainShape(from draft) world.Shape {
	switch {
	case len(from.points) > 0:
		return world.Shape{Kind: from.kind, Points: from.points, Bounds: from.bounds}
	case from.kind == world.ShapePoint, from.kind == world.ShapePolygon, from.kind == world.ShapePolyline:
		return world.Shape{Kind: from.kind}
	}
	return world.Shape{Kind: from.kind, Bounds: importer.Enclose([]world.Vec{{}, from.size})}
}

// pictureShape returns the box in which a tile object is drawn, which is upright in any orientation.
func pictureShape(from draft, natural world.Vec, orientation world.Orientation) world.Shape {
	anchor, aligned := anchors[from.tileset.alignment]
	switch {
	case aligned:
	case orientation == world.Isometric:
		anchor = anchors["bottom"]
	default:
		anchor = anchors["bottomleft"]
	}
	size := world.Vec{X: cmp.Or(from.size.X, natural.X), Y: cmp.Or(from.size.Y, natural.Y)}
	corner := times(from.tileset.Offset, from.tileset.scale(natural, size)).Sub(times(anchor, size))
	return world.Shape{Kind: world.ShapeBox, Bounds: from.tileset.picture(natural, size).Translate(corner)}
}
