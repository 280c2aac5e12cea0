package world

import "strconv"

// ObjectID names a level object. It survives baking and edits to other objects, and the renaming
// of an LDtk level. Within one map, Editor alone is the identity unless the object is Repeated.
type ObjectID struct {
	// File is the location of the file in which the object was authored. For LDtk that is the
	// project, even if its levels are saved apart.
	File string
	// Editor is the id that the editor gave it.
	Editor string
	// Ordinal tells apart the objects of one file that share an editor id: 0 for the first.
	Ordinal int
}

// String returns the id as "file#editor", followed by "~ordinal" for a duplicate.
func (id ObjectID) String() string {
	text := id.File + "#" + id.Editor
	if id.Ordinal > 0 {
		text += "~" + strconv.Itoa(id.Ordinal)
	}
	return text
}

// Object is something that a designer placed. It is not a game object: a spawner makes many of
// those, and a collision shape none.
type Object struct {
	ID    ObjectID
	Class string
	Name  string
	// Layer is the name of the editor's layer that holds it.
	Layer string
	// Transform is in the map's coordinates, with all parents and layer offsets applied.
	Transform  Transform
	Shape      Shape
	Properties Properties
	// Floor is the storey that it stands on.
	Floor int
	// Parent is the object above it in the editor's hierarchy, or the zero id.
	Parent ObjectID
	// References are the objects that its properties point to, at any depth.
	References []ObjectID
	// Group is the designer's name for objects that stay in one chunk and activate together.
	Group string
	// Deferred objects activate in spare budget, after their chunk is ready.
	Deferred bool
	// Hidden is set if the object, or its layer, is hidden in the editor.
	Hidden bool
	// Repeated is set on every object whose editor id occurs more than once in its map, the first
	// too. Their ordinals shift when one of them is removed, so their IDs do not outlast edits.
	Repeated bool
	// Tile is the tile that the object shows, if any.
	Tile TileRef
	// Text is what a text object says.
	Text string
}

// Bounds returns a box around the object's shape, in its map's coordinates.
func (o *Object) Bounds() Box {
	points := o.Shape.Points
	if len(points) == 0 {
		low, high := o.Shape.Bounds.Min, o.Shape.Bounds.Max
		points = []Vec{
			low, {high.X, low.Y, low.Z}, {low.X, high.Y, low.Z}, {high.X, high.Y, low.Z},
			high, {low.X, high.Y, high.Z}, {high.X, low.Y, high.Z}, {low.X, low.Y, high.Z},
		}
	}
	first := o.Transform.Apply(points[0])
	bounds := Box{first, first}
	for _, point := range points[1:] {
		placed := o.Transform.Apply(point)
		bounds = bounds.Union(Box{placed, placed})
	}
	return bounds
}

// ShapeKind says how to read a [Shape].
type ShapeKind uint8

// The kinds of shape. Packs store these numbers.
const (
	ShapePoint ShapeKind = iota
	ShapeBox
	ShapeEllipse
	ShapeCapsule
	ShapePolygon
	ShapePolyline
)

// Shape is an object's extent, in its own coordinates: before its [Transform].
type Shape struct {
	Kind ShapeKind
	// Bounds encloses the shape. A box, an ellipse and a capsule fill it.
	Bounds Box
	// Points are the corners of a polygon or a polyline.
	Points []Vec
}
