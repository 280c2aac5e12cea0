package world

import (
	"iter"
	"math"
)

// Collision yields the collision shapes of the cell in column x and row y, in the map's
// coordinates: placed, scaled and flipped as the editor draws the tile. A nil layer has none.
//
// Only the Transform differs from the tile's own shapes, and nothing is allocated. The exception is
// a turned shape on a stretched tile, which no Transform can say: it becomes a polygon.
func (l *Layer) Collision(x, y int) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		ref := l.Tile(l.Cell(x, y))
		if tile := ref.Tile(); len(tile.Collision) > 0 {
			l.Grid.picture(x, y, ref, tile.Size).placeAll(tile.Collision, yield)
		}
	}
}

// Collision yields the collision shapes of the object's tile, as [Layer.Collision] does for a cell.
// They are stretched, flipped and turned with the object.
func (o *Object) Collision() iter.Seq[Object] {
	return func(yield func(Object) bool) {
		if tile := o.Tile.Tile(); len(tile.Collision) > 0 {
			o.picture(tile.Size).placeAll(tile.Collision, yield)
		}
	}
}

// affine maps the plane: x and y are the images of the axes, and origin that of the point 0,0.
type affine struct {
	x, y, origin Vec
}

func affineOf(t Transform) affine {
	return affine{t.Rotation.Rotate(Vec{X: t.Scale.X}), t.Rotation.Rotate(Vec{Y: t.Scale.Y}), t.Position}
}

func (a affine) direction(v Vec) Vec { return a.x.Scale(v.X).Add(a.y.Scale(v.Y)) }

// after returns the map that applies inner first, and then a.
func (a affine) after(inner affine) affine {
	return affine{a.direction(inner.x), a.direction(inner.y), a.direction(inner.origin).Add(a.origin)}
}

// picture maps the picture of a cell's tile into the map. A picture stands on the bottom left
// corner of its cell, so a large one reaches up and to the right.
func (g Grid) picture(x, y int, ref TileRef, natural Vec) affine {
	size, scale := natural, Vec{X: 1, Y: 1}
	hexagonal := g.Orientation == Hexagonal
	if ref.Flips&FlipDiagonal != 0 && !hexagonal {
		size = transpose(size)
	}
	corner := g.Center(x, y).Add(Vec{X: g.Skew.X - g.CellSize.X, Y: g.CellSize.Y - g.Skew.Y}.Scale(0.5))
	middle := corner.Add(Vec{X: size.X / 2, Y: -size.Y / 2}).Add(times(ref.Tileset.Offset, scale))
	flipped := ref.Flips.affine(hexagonal)
	flipped.origin = middle
	return flipped.after(centered(natural, scale))
}

// picture maps the picture of a tile object into the map. The object's shape is the box that the
// picture is drawn in.
func (o *Object) picture(natural Vec) affine {
	box := o.Shape.Bounds
	flipped := o.Tile.Flips.affine(false)
	flipped.origin = box.Center()
	return affineOf(o.Transform).after(flipped).after(centered(natural, stretch(natural, box.Max.Sub(box.Min))))
}

// stretch returns the scale at which a picture is drawn to have a size.
func stretch(natural, size Vec) Vec {
	if natural.X <= 0 || natural.Y <= 0 {
		return Vec{X: 1, Y: 1}
	}
	return Vec{X: size.X / natural.X, Y: size.Y / natural.Y}
}

// centered scales a picture, and moves its middle to the origin.
func centered(natural, scale Vec) affine {
	return affine{Vec{X: scale.X}, Vec{Y: scale.Y}, times(natural, scale).Scale(-0.5)}
}

// affine flips a picture around the origin.
func (f Flips) affine(hexagonal bool) affine {
	mirror := affine{x: Vec{X: 1}, y: Vec{Y: 1}}
	if f&FlipHorizontal != 0 {
		mirror.x.X = -1
	}
	if f&FlipVertical != 0 {
		mirror.y.Y = -1
	}
	if !hexagonal {
		if f&FlipDiagonal != 0 {
			mirror.x, mirror.y = mirror.y, mirror.x
		}
		return mirror
	}
	var angle float64
	if f&FlipDiagonal != 0 {
		angle += math.Pi / 3
	}
	if f&FlipHexagonal != 0 {
		angle += 2 * math.Pi / 3
	}
	sine, cosine := math.Sincos(angle)
	return affine{x: Vec{X: cosine, Y: sine}, y: Vec{X: -sine, Y: cosine}}.after(mirror)
}

func (a affine) placeAll(shapes []Object, yield func(Object) bool) {
	for _, shape := range shapes {
		a.after(affineOf(shape.Transform)).place(&shape)
		if !yield(shape) {
			return
		}
	}
}

// place gives an object this map as its transform.
func (a affine) place(object *Object) {
	object.Transform = Transform{Position: a.origin, Rotation: Quat{W: 1}, Scale: Vec{1, 1, 1}}
	width := a.x.Length()
	if width == 0 || math.Abs(dot(a.x, a.y)) > 1e-9*width*a.y.Length() {
		object.Shape = a.shear(object.Shape)
		return
	}
	// A mirror becomes a negative scale, which is exact, rather than half a turn.
	if a.x.X < 0 {
		width = -width
	}
	axis := Vec{X: a.x.X / width, Y: a.x.Y / width}
	halfCosine := math.Sqrt((1 + axis.X) / 2)
	object.Transform.Rotation = Quat{Z: axis.Y / (2 * halfCosine), W: halfCosine}
	object.Transform.Scale = Vec{width, cross(axis, a.y).Z, 1}
}

// shear maps the corners of a shape, without moving its origin.
func (a affine) shear(shape Shape) Shape {
	corners := shape.Outline()
	if len(corners) == 0 {
		return shape
	}
	first := a.direction(corners[0])
	sheared := Shape{Kind: ShapePolygon, Bounds: Box{first, first}, Points: make([]Vec, len(corners))}
	if shape.Kind == ShapePolyline {
		sheared.Kind = ShapePolyline
	}
	for index, corner := range corners {
		point := a.direction(corner)
		sheared.Points[index] = point
		sheared.Bounds = sheared.Bounds.Union(Box{point, point})
	}
	return sheared
}
