package world

import "math"

// Vec is a point or a direction, in the units of the editor that made the level.
type Vec struct {
	X, Y, Z float64
}

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

// Sub returns v - w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

// Scale returns v multiplied by factor.
func (v Vec) Scale(factor float64) Vec { return Vec{v.X * factor, v.Y * factor, v.Z * factor} }

// Length returns the Euclidean length of v.
func (v Vec) Length() float64 { return math.Sqrt(v.X*v.X + v.Y*v.Y + v.Z*v.Z) }

// Box is an axis-aligned volume that includes its faces. A 2D level's boxes have no depth.
type Box struct {
	Min, Max Vec
}

// Center returns the middle of the box.
func (b Box) Center() Vec { return b.Min.Add(b.Max).Scale(0.5) }

// Contains reports whether point is inside the box or on it.
func (b Box) Contains(point Vec) bool { return b.Intersects(Box{point, point}) }

// Intersects reports whether the boxes overlap or touch.
func (b Box) Intersects(other Box) bool {
	return b.Min.X <= other.Max.X && other.Min.X <= b.Max.X &&
		b.Min.Y <= other.Max.Y && other.Min.Y <= b.Max.Y &&
		b.Min.Z <= other.Max.Z && other.Min.Z <= b.Max.Z
}

// Distance returns how far point is from the box: 0 when it is inside.
func (b Box) Distance(point Vec) float64 {
	return Vec{
		max(b.Min.X-point.X, 0, point.X-b.Max.X),
		max(b.Min.Y-point.Y, 0, point.Y-b.Max.Y),
		max(b.Min.Z-point.Z, 0, point.Z-b.Max.Z),
	}.Length()
}

// Union returns the smallest box that holds both.
func (b Box) Union(other Box) Box {
	return Box{
		Vec{min(b.Min.X, other.Min.X), min(b.Min.Y, other.Min.Y), min(b.Min.Z, other.Min.Z)},
		Vec{max(b.Max.X, other.Max.X), max(b.Max.Y, other.Max.Y), max(b.Max.Z, other.Max.Z)},
	}
}

// Translate returns the box moved by offset.
func (b Box) Translate(offset Vec) Box { return Box{b.Min.Add(offset), b.Max.Add(offset)} }

// Quat is a rotation, as a unit quaternion. No rotation is Quat{W: 1}.
type Quat struct {
	X, Y, Z, W float64
}

// Transform places an object in its map: scale first, then rotation, then position.
type Transform struct {
	Position Vec
	Rotation Quat
	Scale    Vec
}

// Apply turns a point in the object's own coordinates into one in its map's.
func (t Transform) Apply(point Vec) Vec {
	return t.Rotation.Rotate(Vec{point.X * t.Scale.X, point.Y * t.Scale.Y, point.Z * t.Scale.Z}).Add(t.Position)
}

// Angle returns the rotation about the Z axis in radians, from -π to π. In a 2D level, whose y
// points down, that is clockwise.
func (t Transform) Angle() float64 {
	turned := t.Rotation.Rotate(Vec{X: 1})
	return math.Atan2(turned.Y, turned.X)
}

// Rotate returns v turned by q.
func (q Quat) Rotate(v Vec) Vec {
	axis := Vec{q.X, q.Y, q.Z}
	twice := cross(axis, v).Scale(2)
	return v.Add(twice.Scale(q.W)).Add(cross(axis, twice))
}

func cross(v, w Vec) Vec { return Vec{v.Y*w.Z - v.Z*w.Y, v.Z*w.X - v.X*w.Z, v.X*w.Y - v.Y*w.X} }
