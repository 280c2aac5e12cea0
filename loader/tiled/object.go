package tiled

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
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
	alignment   string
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

func (r *reader) draft(node *element, tiles *palette, scope string) draft {
	object := draft{outline: outline{kind: world.ShapeBox}}
	if base := r.templates[node.text("template")]; base != nil {
		object = base.draft
	}
	object.name = cmp.Or(node.text("name"), object.name)
	object.class = cmp.Or(node.class(), object.class)
	object.size = world.Vec{X: r.number(node, "width", object.size.X), Y: r.number(node, "height", object.size.Y)}
	object.degrees = r.number(node, "rotation", object.degrees)
	object.hidden = !r.flag(node, "visible", !object.hidden)
	object.properties = r.inherit(object.properties, r.properties(node, scope), node.offset)
	if tile, alignment := r.objectTile(node, tiles); tile.Tileset != nil {
		object.tile, object.alignment = tile, alignment
	}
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

func (r *reader) points(node *element) (points []world.Vec) {
	for pair := range strings.FieldsSeq(node.text("points")) {
		xText, yText, _ := strings.Cut(pair, ",")
		x, xOK := parseFinite(xText)
		y, yOK := parseFinite(yText)
		if !xOK || !yOK {
			r.Malformed(node.offset, "%.40q in a %s is not a point", pair, node.name)
			return nil
		}
		if !r.Spend(document.Values, 1, node.offset) {
			return nil
		}
		points = append(points, world.Vec{X: x, Y: y})
	}
	return points
}

// object places a draft where its node says.
func (r *reader) object(from draft, node *element, view projection) world.Object {
	tile := from.tile.Tile()
	object := world.Object{
		ID:   world.ObjectID{Editor: strconv.Itoa(r.count(node, "id"))},
		Name: from.name, Class: cmp.Or(from.class, tile.Class), Hidden: from.hidden, Tile: from.tile, Text: from.text,
		Properties: r.inherit(tile.Properties, from.properties, node.offset),
		Transform:  importer.At(view.position(r.vector(node, "x", "y"))),
	}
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
	anchor, aligned := anchors[from.alignment]
	if !aligned {
		if anchor = anchors["bottomleft"]; orientation == world.Isometric {
			anchor = anchors["bottom"]
		}
	}
	size := world.Vec{X: cmp.Or(from.size.X, natural.X), Y: cmp.Or(from.size.Y, natural.Y)}
	offset := from.tile.Tileset.Offset
	if natural.X > 0 && natural.Y > 0 {
		offset = world.Vec{X: offset.X * size.X / natural.X, Y: offset.Y * size.Y / natural.Y}
	}
	corner := offset.Sub(world.Vec{X: anchor.X * size.X, Y: anchor.Y * size.Y})
	return world.Shape{Kind: world.ShapeBox, Bounds: importer.Enclose([]world.Vec{corner, corner.Add(size)})}
}
