// Package testworld generates levels for tests and benchmarks: grids of square chunks, each named
// "column,row" or "column,row,floor", in one map called "grid".
package testworld

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing/fstest"

	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

// Size is the width of a chunk.
const Size = 100

// Location is where [Grid.Files] puts the level.
const Location = "world.grid"

// Grid is a level.
type Grid struct {
	Columns, Rows int
	// Floors counts those above the ground floor.
	Floors int
	// Objects is how many objects of the class "rock" each chunk has.
	Objects int
	// OneFile makes the chunks parts of the level's file, for worlds too large to list.
	OneFile bool
}

// Cell is the file of one chunk.
type Cell struct {
	Column, Row, Floor int
	// Rocks is how many objects of the class "rock" come before Objects.
	Rocks   int
	Objects []Object
}

// Object is a level object in the middle of its chunk.
type Object struct {
	Editor, Class, Group string
	References           []string
	Deferred             bool
}

// ID returns the id of the object with an editor's id. Those of rocks are "NAME/NUMBER".
func ID(editor string) world.ObjectID { return world.ObjectID{File: Location, Editor: editor} }

// Center returns the middle of a chunk.
func Center(column, row int) world.Vec {
	return world.Vec{X: (float64(column) + 0.5) * Size, Y: (float64(row) + 0.5) * Size}
}

// Name returns the chunk's name.
func (c Cell) Name() string {
	name := strconv.Itoa(c.Column) + "," + strconv.Itoa(c.Row)
	if c.Floor != 0 {
		name += "," + strconv.Itoa(c.Floor)
	}
	return name
}

// Path returns the location of the file of the chunk with a name.
func Path(name string) string { return "chunks/" + name + ".cell" }

// File returns the chunk's file.
func (c Cell) File() *fstest.MapFile { return encode(c) }

func encode(value any) *fstest.MapFile {
	data, _ := json.Marshal(value)
	return &fstest.MapFile{Data: data}
}

func (g Grid) cells(yield func(Cell) bool) {
	for floor := range g.Floors + 1 {
		for number := range g.Columns * g.Rows {
			if !yield(Cell{Column: number % g.Columns, Row: number / g.Columns, Floor: floor, Rocks: g.Objects}) {
				return
			}
		}
	}
}

// Files returns the level and its chunks, with some of them replaced.
func (g Grid) Files(replaced ...Cell) fstest.MapFS {
	files := fstest.MapFS{Location: encode(g)}
	if !g.OneFile {
		for cell := range g.cells {
			files[Path(cell.Name())] = cell.File()
		}
	}
	for _, cell := range replaced {
		files[Path(cell.Name())] = cell.File()
	}
	return files
}

// Decoders read what Files returns.
func Decoders() []loader.Decoder {
	return []loader.Decoder{
		loader.NewDecoder(loader.DecoderConfig[world.Level]{Formats: []string{".grid"}, Decode: decodeLevel}),
		loader.NewDecoder(loader.DecoderConfig[world.Chunk]{
			Formats: []string{".grid", ".cell"}, Decode: decodeChunk,
			Size: func(chunk *world.Chunk) int64 { return int64(len(chunk.Objects)) * ObjectBytes },
		}),
	}
}

// ObjectBytes is what an object counts toward the memory limit.
const ObjectBytes = 1000

func read(file *loader.File, into any) error {
	data, err := file.Bytes()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%w: %w", loader.ErrMalformed, err)
	}
	return nil
}

func decodeLevel(file *loader.File) (*world.Level, error) {
	var grid Grid
	if err := read(file, &grid); err != nil {
		return nil, err
	}
	bounds := world.Box{Max: world.Vec{X: float64(grid.Columns) * Size, Y: float64(grid.Rows) * Size}}
	level := &world.Level{Maps: []world.Map{{Name: "grid", Bounds: bounds}}}
	level.Chunks = make([]world.ChunkInfo, 0, grid.Columns*grid.Rows*(grid.Floors+1))
	half := world.Vec{X: Size / 2, Y: Size / 2}
	for cell := range grid.cells {
		center := Center(cell.Column, cell.Row)
		info := world.ChunkInfo{Name: cell.Name(), Floor: cell.Floor, Bounds: world.Box{Min: center.Sub(half), Max: center.Add(half)}}
		info.Location = Path(info.Name)
		if grid.OneFile {
			info.Location = file.Path() + "//" + info.Name
		}
		level.Chunks = append(level.Chunks, info)
	}
	return level, nil
}

func decodeChunk(file *loader.File) (*world.Chunk, error) {
	var cell Cell
	if file.Part() == "" {
		err := read(file, &cell)
		return cell.Chunk(), err
	}
	var grid Grid
	err := read(file, &grid)
	// The ground floor's names have no third number.
	_, _ = fmt.Sscanf(file.Part(), "%d,%d,%d", &cell.Column, &cell.Row, &cell.Floor)
	cell.Rocks = grid.Objects
	return cell.Chunk(), err
}

// Chunk returns what the cell's file decodes to.
func (c Cell) Chunk() *world.Chunk {
	chunk := &world.Chunk{Objects: make([]world.Object, 0, c.Rocks+len(c.Objects))}
	add := func(object Object) {
		added := world.Object{
			ID: ID(object.Editor), Class: object.Class, Group: object.Group, Deferred: object.Deferred, Floor: c.Floor,
			Transform: world.Transform{Position: Center(c.Column, c.Row)},
		}
		for _, target := range object.References {
			added.References = append(added.References, ID(target))
		}
		chunk.Objects = append(chunk.Objects, added)
	}
	prefix := c.Name() + "/"
	for number := range c.Rocks {
		add(Object{Editor: prefix + strconv.Itoa(number), Class: "rock"})
	}
	for _, object := range c.Objects {
		add(object)
	}
	return chunk
}
