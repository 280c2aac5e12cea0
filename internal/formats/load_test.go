package formats_test

import (
	"io/fs"
	"testing"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/formats"
	"github.com/greenroom/greenroom/world"
)

var decoders = asset.NewDecoders(formats.Decoders()...)

// loadedLevel is an index with all its chunks.
type loadedLevel struct {
	*world.Level
	chunks []*world.Chunk
}

// load reads a level and all its chunks, and checks what every index promises.
func load(t testing.TB, source fs.FS, location string) (loadedLevel, error) {
	t.Helper()
	direct := asset.NewDirect(source, decoders)
	level, err := asset.Decode[world.Level](t.Context(), direct, location)
	if err != nil {
		return loadedLevel{}, err
	}
	loaded := loadedLevel{Level: level}
	for _, info := range level.Chunks {
		chunk, err := asset.Decode[world.Chunk](t.Context(), direct, info.Location)
		if err != nil {
			return loaded, err
		}
		loaded.chunks = append(loaded.chunks, chunk)
	}
	checkPromises(t, location, loaded)
	return loaded, nil
}

func checkPromises(t testing.TB, location string, level loadedLevel) {
	t.Helper()
	seen := map[any]bool{}
	once := func(kind string, name any) {
		if seen[[2]any{kind, name}] {
			t.Errorf("%s: the %s %v is there twice", location, kind, name)
		}
		seen[[2]any{kind, name}] = true
	}
	for _, placed := range level.Maps {
		once("map", placed.Name)
	}
	for index, info := range level.Chunks {
		once("chunk", info.Name)
		once("location", info.Location)
		chunk, placed := level.chunks[index], level.Maps[info.Map]
		if info.Objects != len(chunk.Objects) || !covers(placed.Bounds, info.Bounds) {
			t.Errorf("%s: %+v does not fit its %d objects, or its map at %v", location, info, len(chunk.Objects), placed.Bounds)
		}
		for _, object := range chunk.Objects {
			once("object", object.ID)
			if bounds := object.Bounds().Translate(placed.Origin); !covers(info.Bounds, bounds) {
				t.Errorf("%s: object %v at %v is outside its chunk at %v", location, object.ID, bounds, info.Bounds)
			}
		}
		for _, layer := range chunk.Layers {
			for cell := range layer.Cells() {
				if found := layer.Cell(cell.X, cell.Y); found != cell.Cell {
					t.Fatalf("%s: layer %q has %+v, but a look-up gives %d", location, layer.Name, cell, found)
				}
			}
		}
	}
}

func covers(outer, inner world.Box) bool {
	rounding := 1e-9 * (1 + outer.Min.Length() + outer.Max.Length())
	return outer.Distance(inner.Min) <= rounding && outer.Distance(inner.Max) <= rounding
}
