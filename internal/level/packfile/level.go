package packfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/world"
)

func (e *encoder) level(level *world.Level) {
	if err := validateLevel(level); err != nil {
		e.fail(fmt.Errorf("%w: %w", asset.ErrMalformed, err))
	}
	e.array(4)
	e.name(level.Format)
	encodeList(e, level.Maps, func(e *encoder, place world.Map) {
		e.array(9)
		e.name(place.Name)
		e.vec(place.Origin)
		e.box(place.Bounds)
		e.int(place.Floor)
		e.properties(place.Properties)
		e.name(place.Class)
		e.name(place.File)
		e.grid(place.Grid)
		e.bool(place.YUp)
	})
	encodeList(e, level.Chunks, func(e *encoder, info world.ChunkInfo) {
		e.array(7)
		e.name(info.Name)
		e.name(info.CutFrom)
		e.int(info.Map)
		e.box(info.Bounds)
		e.int(info.Floor)
		e.name(info.Location)
		e.int(info.Objects)
	})
	encodeList(e, level.Problems, func(e *encoder, problem error) {
		e.array(2)
		e.string(problem.Error())
		e.bool(errors.Is(problem, fs.ErrNotExist))
	})
}

func (d *decoder) level() *world.Level {
	d.record(4)
	level := &world.Level{
		Format: d.name(),
		Maps: decodeList(d, func(d *decoder) world.Map {
			d.record(9)
			return world.Map{
				Name:       d.name(),
				Origin:     d.vec(),
				Bounds:     d.box(),
				Floor:      d.int(),
				Properties: d.properties(),
				Class:      d.name(),
				File:       d.name(),
				Grid:       d.grid(),
				YUp:        d.bool(),
			}
		}),
		Chunks: decodeList(d, func(d *decoder) world.ChunkInfo {
			d.record(7)
			return world.ChunkInfo{
				Name:     d.name(),
				CutFrom:  d.name(),
				Map:      d.int(),
				Bounds:   d.box(),
				Floor:    d.int(),
				Location: d.name(),
				Objects:  d.below(math.MaxInt32, "object count"),
			}
		}),
		Problems: decodeList(d, func(d *decoder) error {
			d.record(2)
			return &storedProblem{text: d.string(), missing: d.bool()}
		}),
	}
	if err := validateLevel(level); err != nil {
		d.failf("%v", err)
	}
	return level
}

// storedProblem is a part of a level that was missing or malformed when the level was baked.
type storedProblem struct {
	text    string
	missing bool
}

func (p *storedProblem) Error() string { return p.text }

func (p *storedProblem) Unwrap() error {
	if p.missing {
		return fs.ErrNotExist
	}
	return asset.ErrMalformed
}

// validateLevel checks what a stream takes on trust.
func validateLevel(level *world.Level) error {
	for _, place := range level.Maps {
		if !finite(place.Origin, place.Bounds.Min, place.Bounds.Max) {
			return fmt.Errorf("the map %q is not at a finite place", place.Name)
		}
	}
	names := make(map[string]bool, len(level.Chunks))
	for _, info := range level.Chunks {
		switch {
		case info.Map < 0 || info.Map >= len(level.Maps):
			return fmt.Errorf("the chunk %q has no map", info.Name)
		case !finite(info.Bounds.Min, info.Bounds.Max):
			return fmt.Errorf("the chunk %q is not at a finite place", info.Name)
		case names[info.Name]:
			return fmt.Errorf("two chunks are named %q", info.Name)
		}
		names[info.Name] = true
	}
	return nil
}

func finite(points ...world.Vec) bool {
	for _, point := range points {
		// The comparison is false for NaN too.
		if ok := max(math.Abs(point.X), math.Abs(point.Y), math.Abs(point.Z)) <= math.MaxFloat64; !ok {
			return false
		}
	}
	return true
}

func (e *encoder) grid(grid world.Grid) {
	e.array(7)
	e.int(int(grid.Orientation))
	e.vec(grid.CellSize)
	e.vec(grid.Origin)
	e.bool(grid.StaggerColumns)
	e.bool(grid.StaggerEven)
	e.float(grid.HexSide)
	e.vec(grid.Skew)
}

func (d *decoder) grid() world.Grid {
	d.record(7)
	return world.Grid{
		Orientation:    world.Orientation(d.below(int(world.Oblique)+1, "orientation")),
		CellSize:       d.vec(),
		Origin:         d.vec(),
		StaggerColumns: d.bool(),
		StaggerEven:    d.bool(),
		HexSide:        d.float(),
		Skew:           d.vec(),
	}
}
