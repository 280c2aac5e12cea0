// Package leveltest loads levels for the importers' tests, and checks what every index promises.
package leveltest

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/level/formats"
	"github.com/greenroom/greenroom/world"
)

var decoders = asset.NewDecoders(formats.Decoders()...)

// Loaded is an index with all its chunks.
type Loaded struct {
	*world.Level
	// Content is the chunks, in the order of the index.
	Content []*world.Chunk
}

// TryLoad reads a level and all its chunks.
func TryLoad(t testing.TB, source fs.FS, location string) (Loaded, error) {
	t.Helper()
	direct := asset.NewDirect(source, decoders)
	level, err := asset.Decode[world.Level](t.Context(), direct, location)
	if err != nil {
		return Loaded{}, err
	}
	loaded := Loaded{Level: level}
	for _, info := range level.Chunks {
		chunk, err := asset.Decode[world.Chunk](t.Context(), direct, info.Location)
		if err != nil {
			return loaded, err
		}
		loaded.Content = append(loaded.Content, chunk)
	}
	checkPromises(t, location, loaded)
	return loaded, nil
}

// Files is a source, as the text of each file by its location.
type Files map[string]string

// FS returns the files as a source.
func (f Files) FS() fs.FS {
	source := fstest.MapFS{}
	for location, text := range f {
		source[location] = &fstest.MapFile{Data: []byte(text)}
	}
	return source
}

// Load reads a level that must have no fault.
func (f Files) Load(t testing.TB, location string) Loaded {
	t.Helper()
	loaded, err := TryLoad(t, f.FS(), location)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(loaded.Problems...); err != nil {
		t.Fatal(err)
	}
	return loaded
}

// Refuses checks that a level fails to load with that cause, and with each of the texts.
func (f Files) Refuses(t testing.TB, location string, cause error, texts ...string) {
	t.Helper()
	_, err := TryLoad(t, f.FS(), location)
	Fails(t, err, cause, texts...)
}

// Fails checks that err has a location, that cause, and each of the texts.
func Fails(t testing.TB, err, cause error, texts ...string) {
	t.Helper()
	if _, located := errors.AsType[*asset.Error](err); !located || !errors.Is(err, cause) {
		t.Fatalf("got %.500v, want %v with a location", err, cause)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("got %.500q, want it to say %q", err, text)
		}
	}
}

// Fuzz mutates one of the files, and checks that loading the level never panics, and that whatever
// loads keeps its promises.
func (f Files) Fuzz(fuzzer *testing.F, location, mutated string, moreSeeds ...string) {
	f.Load(fuzzer, location)
	for _, seed := range append(moreSeeds, f[mutated]) {
		fuzzer.Add([]byte(seed))
		fuzzer.Add([]byte(seed[:len(seed)/2]))
	}
	fuzzer.Fuzz(func(t *testing.T, data []byte) {
		source := f.FS().(fstest.MapFS)
		source[mutated] = &fstest.MapFile{Data: data}
		loaded, err := TryLoad(t, source, location)
		if err == nil {
			err = errors.Join(loaded.Problems...)
		}
		if _, located := errors.AsType[*asset.Error](err); errors.Is(err, fault.ErrPanic) || err != nil && !located {
			t.Fatal(err)
		}
	})
}

// Object returns the object with that name, or else with that editor id.
func (l Loaded) Object(t testing.TB, name string) *world.Object {
	t.Helper()
	for _, chunk := range l.Content {
		for index := range chunk.Objects {
			if object := &chunk.Objects[index]; object.Name == name || object.ID.Editor == name {
				return object
			}
		}
	}
	t.Fatalf("there is no object %q", name)
	return nil
}

// Members returns the editor ids of each chunk's objects, joined by spaces, by the chunk's name.
func (l Loaded) Members() map[string]string {
	members := map[string]string{}
	for index, info := range l.Chunks {
		var ids []string
		for _, object := range l.Content[index].Objects {
			ids = append(ids, object.ID.Editor)
		}
		members[info.Name] = strings.Join(ids, " ")
	}
	return members
}

// Equal compares values, allowing for rounding.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-6), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// XY returns a point of a 2D level.
func XY(x, y float64) world.Vec { return world.Vec{X: x, Y: y} }

// Rect returns a box of a 2D level.
func Rect(left, top, right, bottom float64) world.Box {
	return world.Box{Min: XY(left, top), Max: XY(right, bottom)}
}

func checkPromises(t testing.TB, location string, level Loaded) {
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
		chunk, placed := level.Content[index], level.Maps[info.Map]
		if info.Objects != len(chunk.Objects) || !covers(placed.Bounds, info.Bounds) {
			t.Errorf("%s: %+v does not fit its %d objects, or its map at %v", location, info, len(chunk.Objects), placed.Bounds)
		}
		for _, object := range chunk.Objects {
			once("object of "+placed.Name, object.ID)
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

// Testdata returns the files of the package's testdata folder, below folder.
func Testdata(t testing.TB, folder string) Files {
	t.Helper()
	entries, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	files := Files{}
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		data, err := os.ReadFile(filepath.Join("testdata", entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[path.Join(folder, entry.Name())] = string(data)
	}
	return files
}

// Edit returns the files with the first old in one of them replaced.
func (f Files) Edit(t testing.TB, location, old, replacement string) Files {
	t.Helper()
	if !strings.Contains(f[location], old) {
		t.Fatalf("%s has no %q", location, old)
	}
	edited := maps.Clone(f)
	edited[location] = strings.Replace(f[location], old, replacement, 1)
	return edited
}

// LoadsAsSaved checks that a level is the same however its text files are saved.
func (f Files) LoadsAsSaved(t *testing.T, location string) {
	want := f.Load(t, location)
	encoded := func(encoder *encoding.Encoder) func(string) string {
		return func(text string) string {
			text, _ = encoder.String(text) // Every character can be encoded.
			return text
		}
	}
	for name, save := range map[string]func(string) string{
		"byte-order mark": encoded(unicode.UTF8BOM.NewEncoder()),
		"UTF-16LE":        encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()),
		"UTF-16BE":        encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder()),
		"CRLF":            strings.NewReplacer("\n", "\r\n").Replace,
		"blank lines":     func(text string) string { return text + "\n \n\n" },
	} {
		saved := Files{}
		for location, text := range f {
			saved[location] = save(text)
		}
		Equal(t, name, saved.Load(t, location), want)
	}
}
