package world_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/greenroom/greenroom/world"
)

func between(random *rand.Rand, low, high float64) float64 { return low + random.Float64()*(high-low) }

func upright(position world.Vec) world.Transform {
	return world.Transform{Position: position, Rotation: world.Quat{W: 1}, Scale: world.Vec{X: 1, Y: 1, Z: 1}}
}

func turn(degrees float64) world.Quat {
	sine, cosine := math.Sincos(degrees * math.Pi / 360)
	return world.Quat{Z: sine, W: cosine}
}

func randomTransform(random *rand.Rand) world.Transform {
	vector := func(reach float64) world.Vec {
		return world.Vec{X: between(random, -reach, reach), Y: between(random, -reach, reach), Z: between(random, -reach, reach)}
	}
	axis := vector(1)
	sine, cosine := math.Sincos(between(random, 0, math.Pi))
	axis = axis.Scale(sine / axis.Length())
	return world.Transform{Position: vector(1e5), Rotation: world.Quat{X: axis.X, Y: axis.Y, Z: axis.Z, W: cosine}, Scale: vector(4)}
}

// winding adds up the angles that a polygon's edges span, as seen from a point.
func winding(corners []world.Vec, point world.Vec) int {
	var total float64
	for index, corner := range corners {
		from, to := corner.Sub(point), corners[(index+1)%len(corners)].Sub(point)
		total += math.Atan2(from.X*to.Y-from.Y*to.X, from.X*to.X+from.Y*to.Y)
	}
	return int(math.Round(total / (2 * math.Pi)))
}

// Each point is chosen in the shape's own coordinates, where a textbook formula decides, and is
// then taken into the map by Apply.
func TestContainsAgreesWithFormulas(t *testing.T) {
	flat := world.Box{Min: world.Vec{X: -2, Y: 1}, Max: world.Vec{X: 8, Y: 5}}
	solid := world.Box{Min: world.Vec{X: -2, Y: 1, Z: -3}, Max: world.Vec{X: 8, Y: 5, Z: 3}}
	star := []world.Vec{{X: 3, Y: -2}, {X: 6, Y: 7}, {X: -2, Y: 1}, {X: 8, Y: 1}, {Y: 7}}
	inEllipsoid := func(p world.Vec) bool { return world.Vec{X: (p.X - 3) / 5, Y: (p.Y - 3) / 2, Z: p.Z / 3}.Length() <= 1 }
	for name, test := range map[string]struct {
		shape  world.Shape
		inside func(world.Vec) bool
	}{
		"rectangle": {world.Shape{Kind: world.ShapeBox, Bounds: flat}, flat.Contains},
		"box":       {world.Shape{Kind: world.ShapeBox, Bounds: solid}, solid.Contains},
		"ellipse":   {world.Shape{Kind: world.ShapeEllipse, Bounds: flat}, inEllipsoid},
		"ellipsoid": {world.Shape{Kind: world.ShapeEllipse, Bounds: solid}, inEllipsoid},
		"capsule": {world.Shape{Kind: world.ShapeCapsule, Bounds: flat}, func(p world.Vec) bool {
			return math.Hypot(p.X-min(max(p.X, 0), 6), p.Y-3) <= 2
		}},
		"star": {world.Shape{Kind: world.ShapePolygon, Points: star}, func(p world.Vec) bool { return winding(star, p)%2 != 0 }},
	} {
		random, hits := rand.New(rand.NewPCG(1, 2)), 0
		for range 5000 {
			object := world.Object{Shape: test.shape, Transform: randomTransform(random)}
			local := world.Vec{X: between(random, -4, 10), Y: between(random, -3, 8), Z: between(random, -1.5, 1.5) * test.shape.Bounds.Max.Z}
			want := test.inside(local)
			if object.Contains(object.Transform.Apply(local)) != want {
				t.Fatalf("%s under %+v: want %v at %v", name, object.Transform, want, local)
			}
			if want {
				hits++
			}
			local.Z = 50
			if object.Contains(object.Transform.Apply(local)) {
				t.Fatalf("%s contains %v, which is far above it", name, local)
			}
		}
		if hits < 200 {
			t.Errorf("%s: only %d points were inside", name, hits)
		}
	}
}

func TestEdgesAreInside(t *testing.T) {
	box := world.Box{Max: world.Vec{X: 10, Y: 4}}
	path := []world.Vec{{}, {X: 10}, {X: 10, Y: 4}}
	random := rand.New(rand.NewPCG(3, 4))
	for _, shape := range []world.Shape{
		{Kind: world.ShapeBox, Bounds: box}, {Kind: world.ShapeEllipse, Bounds: box}, {Kind: world.ShapeCapsule, Bounds: box},
		{Kind: world.ShapePolygon, Points: path}, {Kind: world.ShapePolyline, Points: path},
	} {
		for range 100 {
			object := world.Object{Shape: shape, Transform: randomTransform(random)}
			for _, corner := range shape.Outline() {
				if !object.Contains(object.Transform.Apply(corner)) {
					t.Fatalf("shape %d lacks its corner %v under %+v", shape.Kind, corner, object.Transform)
				}
			}
		}
	}
}

func TestShapesWithoutArea(t *testing.T) {
	path := []world.Vec{{}, {X: 10}, {X: 10, Y: 4}}
	placed, squashed := upright(world.Vec{X: 100}), upright(world.Vec{X: 100})
	squashed.Scale.Y = 0
	for name, test := range map[string]struct {
		shape     world.Shape
		transform world.Transform
		in, out   world.Vec
	}{
		"point":            {world.Shape{}, placed, world.Vec{X: 100}, world.Vec{X: 100.001}},
		"polyline":         {world.Shape{Kind: world.ShapePolyline, Points: path}, placed, world.Vec{X: 110, Y: 1}, world.Vec{X: 109, Y: 1}},
		"open end":         {world.Shape{Kind: world.ShapePolyline, Points: path}, placed, world.Vec{X: 105}, world.Vec{X: 105, Y: 2}},
		"thin ellipse":     {world.Shape{Kind: world.ShapeEllipse, Bounds: world.Box{Max: world.Vec{X: 4}}}, placed, world.Vec{X: 103}, world.Vec{X: 105}},
		"squashed capsule": {world.Shape{Kind: world.ShapeCapsule, Bounds: world.Box{Max: path[2]}}, squashed, world.Vec{X: 110}, world.Vec{X: 105, Y: 2}},
		"squashed polygon": {world.Shape{Kind: world.ShapePolygon, Points: path}, squashed, world.Vec{X: 103}, world.Vec{X: 109, Y: 1}},
	} {
		object := world.Object{Shape: test.shape, Transform: test.transform}
		if !object.Contains(test.in) || object.Contains(test.out) || object.Contains(world.Vec{X: math.NaN()}) {
			t.Errorf("%s: inside %v, outside %v", name, object.Contains(test.in), object.Contains(test.out))
		}
	}
}
