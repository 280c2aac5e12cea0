package world

import "math"

// Contains reports whether a point, in the map's coordinates, is inside the object's shape or on
// its edge. A point and a polyline have only an edge. A polygon that crosses itself is filled by
// the even-odd rule, as Tiled draws it. The shapes of a 2D map lie at a Z of 0.
func (o *Object) Contains(point Vec) bool {
	// Undoing a rotation rounds, which must not move a point off an edge.
	slack := 1e-9 + 1e-14*point.Length()
	turn, scale := o.Transform.Rotation, o.Transform.Scale
	unturned := Quat{-turn.X, -turn.Y, -turn.Z, turn.W}.Rotate(point.Sub(o.Transform.Position))
	// The shape is scaled instead of the point, because a scale may be 0.
	low, high := times(o.Shape.Bounds.Min, scale), times(o.Shape.Bounds.Max, scale)
	box := Box{low, low}.Union(Box{high, high})
	switch o.Shape.Kind {
	case ShapePoint:
		return unturned.Length() <= slack
	case ShapePolygon, ShapePolyline:
		return o.Shape.pathContains(unturned, scale, slack)
	case ShapeEllipse, ShapeCapsule:
		return box.Distance(unturned) <= slack && o.Shape.roundContains(unturned.Sub(box.Center()), scale, slack)
	default:
		return box.Distance(unturned) <= slack
	}
}

// pathContains tests a point against the polygon or polyline after scale.
func (s Shape) pathContains(point, scale Vec, slack float64) bool {
	if len(s.Points) == 0 {
		return false
	}
	closed := s.Kind == ShapePolygon
	from := times(s.Points[0], scale)
	if closed {
		from = times(s.Points[len(s.Points)-1], scale)
	}
	inside := false
	for _, corner := range s.Points {
		to := times(corner, scale)
		if distanceToSegment(point, from, to) <= slack {
			return true
		}
		straddles := (from.Y > point.Y) != (to.Y > point.Y)
		if straddles && point.X < from.X+(point.Y-from.Y)*(to.X-from.X)/(to.Y-from.Y) {
			inside = !inside
		}
		from = to
	}
	return closed && inside && math.Abs(point.Z-from.Z) <= slack
}

func distanceToSegment(point, from, to Vec) float64 {
	along, offset := to.Sub(from), point.Sub(from)
	if square := dot(along, along); square > 0 {
		offset = offset.Sub(along.Scale(min(max(dot(offset, along)/square, 0), 1)))
	}
	return offset.Length()
}

// roundContains tests a point that is inside the scaled box of an ellipse or a capsule, and is
// given from the middle of that box.
func (s Shape) roundContains(offset, scale Vec, slack float64) bool {
	half, radii := s.Bounds.Max.Sub(s.Bounds.Min).Scale(0.5), s.cornerRadii()
	// share is how far the point reaches into the rounded part of one axis, from 0 to 1.
	share := func(offset, half, radius, scale float64) float64 {
		scale = math.Abs(scale)
		past := math.Abs(offset) - slack - (half-radius)*scale
		if past <= 0 || radius*scale == 0 {
			return 0
		}
		return past / (radius * scale)
	}
	return Vec{
		share(offset.X, half.X, radii.X, scale.X),
		share(offset.Y, half.Y, radii.Y, scale.Y),
		share(offset.Z, half.Z, radii.Z, scale.Z),
	}.Length() <= 1
}

// cornerRadii describes an ellipse or a capsule as a box with rounded corners.
func (s Shape) cornerRadii() Vec {
	half := s.Bounds.Max.Sub(s.Bounds.Min).Scale(0.5)
	if s.Kind == ShapeEllipse {
		return half
	}
	radius := min(half.X, half.Y)
	if half.Z == 0 {
		return Vec{X: radius, Y: radius}
	}
	radius = min(radius, half.Z)
	return Vec{radius, radius, radius}
}

// quarterSegments is how many edges stand for a quarter of an ellipse.
const quarterSegments = 8

// Outline returns the corners of a 2D shape, in its own coordinates. An ellipse or a capsule has 32
// or more, and a point none. Those of a polygon or a polyline are its Points, which are shared.
func (s Shape) Outline() []Vec {
	low, high := s.Bounds.Min, s.Bounds.Max
	switch s.Kind {
	case ShapeBox:
		return []Vec{low, {X: high.X, Y: low.Y}, high, {X: low.X, Y: high.Y}}
	case ShapeEllipse, ShapeCapsule:
		radii := s.cornerRadii()
		return roundedOutline(low.Add(radii), high.Sub(radii), radii)
	default:
		return s.Points
	}
}

// roundedOutline draws a quarter of an ellipse around each corner of the box from low to high.
func roundedOutline(low, high, radii Vec) (points []Vec) {
	centers := [...]Vec{high, {X: low.X, Y: high.Y}, low, {X: high.X, Y: low.Y}}
	for quarter, center := range centers {
		steps := quarterSegments
		if center != centers[(quarter+1)%len(centers)] {
			steps++ // A straight edge follows, so this arc needs its own end.
		}
		for step := range steps {
			sine, cosine := math.Sincos((float64(quarter) + float64(step)/quarterSegments) * math.Pi / 2)
			points = append(points, center.Add(Vec{X: cosine * radii.X, Y: sine * radii.Y}))
		}
	}
	return points
}

func times(v, w Vec) Vec { return Vec{v.X * w.X, v.Y * w.Y, v.Z * w.Z} }

func dot(v, w Vec) float64 { return v.X*w.X + v.Y*w.Y + v.Z*w.Z }
