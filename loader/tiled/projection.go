package tiled

import (
	"math"

	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

var orientations = map[string]world.Orientation{
	"orthogonal": world.Orthogonal, "isometric": world.Isometric, "staggered": world.Staggered,
	"hexagonal": world.Hexagonal, "oblique": world.Oblique,
}

func (r *reader) grid(root *element) world.Grid {
	orientation, known := orientations[r.text(root, "orientation")]
	if !known {
		r.Malformed(root.offsetOf("orientation"), "this is not a Tiled map, or its orientation %.40q is unknown", r.text(root, "orientation"))
		return world.Grid{}
	}
	size := r.vector(root, "tilewidth", "tileheight")
	grid := world.Grid{Orientation: orientation, CellSize: size}
	switch orientation {
	case world.Isometric:
		grid.Origin.X = float64(r.count(root, "height")) * size.X / 2
	case world.Oblique:
		grid.Skew = r.vector(root, "skewx", "skewy")
	case world.Staggered, world.Hexagonal:
		grid.StaggerColumns = r.text(root, "staggeraxis") == "x"
		grid.StaggerEven = r.text(root, "staggerindex") == "even"
		if orientation == world.Hexagonal {
			grid.HexSide = float64(r.count(root, "hexsidelength"))
		}
		side := world.Vec{Y: grid.HexSide}
		if grid.StaggerColumns {
			side = world.Vec{X: grid.HexSide}
		}
		// Tiled halves the sloping part in whole pixels, so an odd pixel is lost.
		grid.CellSize = size.Sub(world.Vec{X: math.Mod(size.X-side.X, 2), Y: math.Mod(size.Y-side.Y, 2)})
	}
	if size.X <= 0 || size.Y <= 0 || size.X*size.Y == grid.Skew.X*grid.Skew.Y {
		r.Malformed(root.offset, "the map's tiles have no area: tilewidth is %v and tileheight is %v", size.X, size.Y)
		return world.Grid{}
	}
	return grid
}

// projection turns the coordinates in which objects are saved into those in which the map is drawn.
// They differ on isometric and oblique maps. The zero value changes nothing.
type projection struct{ grid world.Grid }

func (p projection) direction(saved world.Vec) world.Vec {
	size := p.grid.CellSize
	switch p.grid.Orientation {
	case world.Isometric:
		// Both axes are saved in units of which a cell has as many as it is high.
		return world.Vec{X: (saved.X - saved.Y) * size.X / size.Y / 2, Y: (saved.X + saved.Y) / 2}
	case world.Oblique:
		return saved.Add(world.Vec{X: saved.Y * p.grid.Skew.X / size.Y, Y: saved.X * p.grid.Skew.Y / size.X})
	default:
		return saved
	}
}

func (p projection) position(saved world.Vec) world.Vec { return p.direction(saved).Add(p.grid.Origin) }

// shape projects a shape. One that fills a box no longer does, and becomes a polygon.
func (p projection) shape(saved world.Shape) world.Shape {
	if p.grid.Orientation != world.Isometric && p.grid.Skew == (world.Vec{}) {
		return saved
	}
	kind, corners := world.ShapePolygon, saved.Outline()
	if saved.Kind == world.ShapePolyline {
		kind = saved.Kind
	}
	if len(corners) == 0 {
		return saved
	}
	points := make([]world.Vec, len(corners))
	for index, corner := range corners {
		points[index] = p.direction(corner)
	}
	return world.Shape{Kind: kind, Points: points, Bounds: importer.Enclose(points)}
}
