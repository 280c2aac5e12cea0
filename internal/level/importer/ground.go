package importer

import (
	"math"

	"github.com/greenroom/greenroom/world"
)

// HasGrid reports whether a map is measured in cells.
func HasGrid(place *world.Map) bool { return place.Grid.CellSize.X > 0 && place.Grid.CellSize.Y > 0 }

// SharedGround returns what two boxes have in common, or the zero Box if that has no area on the
// map's ground.
func SharedGround(place *world.Map, a, b world.Box) world.Box {
	shared := world.Box{
		Min: world.Vec{X: max(a.Min.X, b.Min.X), Y: max(a.Min.Y, b.Min.Y), Z: max(a.Min.Z, b.Min.Z)},
		Max: world.Vec{X: min(a.Max.X, b.Max.X), Y: min(a.Max.Y, b.Max.Y), Z: min(a.Max.Z, b.Max.Z)},
	}
	size := shared.Max.Sub(shared.Min)
	depth, height := size.Y, size.Z
	if place.YUp {
		depth, height = size.Z, size.Y
	}
	if size.X > 0 && depth > 0 && height >= 0 {
		return shared
	}
	return world.Box{}
}

// Square is a place in the grid by which a map is baked. Side is in cells on a map that has a
// grid, and otherwise in the scene's own units.
type Square struct {
	Column, Row, Side int
}

// Bounds returns the box around the square, in the map's coordinates. Without a grid, it is as
// high as within.
func (s Square) Bounds(place *world.Map, within world.Box) world.Box {
	if HasGrid(place) {
		return place.Grid.Bounds(s.Column*s.Side, s.Row*s.Side, s.Side, s.Side)
	}
	side, box := float64(s.Side), within
	box.Min.X, box.Max.X = float64(s.Column)*side, float64(s.Column+1)*side
	near, far := float64(s.Row)*side, float64(s.Row+1)*side
	if place.YUp {
		box.Min.Z, box.Max.Z = near, far
	} else {
		box.Min.Y, box.Max.Y = near, far
	}
	return box
}

// Ground returns the square's share of ground. Both are in world coordinates.
func (s Square) Ground(place *world.Map, ground world.Box) world.Box {
	if !HasGrid(place) {
		area := s.Bounds(place, ground.Translate(place.Origin.Scale(-1)))
		return SharedGround(place, area.Translate(place.Origin), ground)
	}
	return SharedGround(place, s.brick(place.Grid).Translate(place.Origin), ground)
}

// brick returns a box with the square's middle and area. The boxes around slanted squares overlap,
// but these lie side by side, like the bricks of a wall.
func (s Square) brick(grid world.Grid) world.Box {
	side, cell := float64(s.Side), grid.CellSize
	column, row := float64(s.Column)+0.5, float64(s.Row)+0.5
	size := cell
	var middle world.Vec
	switch grid.Orientation {
	case world.Isometric:
		size.Y /= 2
		middle = world.Vec{X: (column - row) * cell.X / 2, Y: (column + row) * cell.Y / 2}
	case world.Staggered, world.Hexagonal:
		if grid.StaggerColumns {
			size.X = (cell.X + grid.HexSide) / 2
		} else {
			size.Y = (cell.Y + grid.HexSide) / 2
		}
		middle = world.Vec{X: column * size.X, Y: row * size.Y}
	default:
		middle = world.Vec{X: column*cell.X + row*grid.Skew.X, Y: row*cell.Y + column*grid.Skew.Y}
		// Where both rows and columns slant, only lower bricks keep clear of one another.
		if grid.Skew.X != 0 {
			size.Y -= math.Abs(grid.Skew.Y)
		}
	}
	middle = middle.Scale(side).Add(grid.Origin)
	half := size.Scale(side / 2)
	return world.Box{Min: middle.Sub(half), Max: middle.Add(half)}
}
