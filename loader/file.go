package loader

import (
	"context"
	"path"
	"reflect"
	"strings"

	"github.com/greenroom/greenroom/internal/asset"
)

// File is a decoder's view of one load. Use it only inside Decode and Then, on their goroutine.
// Whatever is read through it counts toward the asset's identity, so a change to it reloads the
// asset.
type File asset.File

func (f *File) inner() *asset.File { return (*asset.File)(f) }

// Context ends when nobody wants the asset any more.
func (f *File) Context() context.Context { return f.inner().Context() }

// Location returns what was asked for, with its part.
func (f *File) Location() string { return f.inner().Location() }

// Path returns the location without its part.
func (f *File) Path() string {
	filePath, _ := asset.Split(f.Location())
	return filePath
}

// Part returns what follows "//" in the location, or "".
func (f *File) Part() string {
	_, part := asset.Split(f.Location())
	return part
}

// Bytes reads the file. It blocks on the source.
func (f *File) Bytes() ([]byte, error) { return f.ReadFile(f.Path()) }

// Unmarshal reads the file as JSON, YAML, msgpack or a table, by its format, into the value that
// into points to, over the bases that it extends. It is what happens to a type that has no decoder.
// It blocks on the source.
//
// It parses a table anew for each row. In a large one, [Need] the row as a plain struct instead.
func (f *File) Unmarshal(into any) error { return f.inner().Unmarshal(into) }

// ReadFile reads another file of the source, unshared. It blocks on the source. Prefer [Need] for
// a file that several assets use.
func (f *File) ReadFile(location string) ([]byte, error) { return f.inner().ReadFile(location) }

// ReadDir returns the sorted names of the files in a folder of the source. It blocks on the source.
func (f *File) ReadDir(location string) ([]string, error) { return f.inner().ReadDir(location) }

// Resolve turns a reference that is relative to this file, with either kind of slash, into a
// location. A reference that leaves the source's root fails when it is loaded.
func (f *File) Resolve(reference string) string {
	reference = strings.ReplaceAll(reference, `\`, "/")
	if path.IsAbs(reference) {
		return path.Clean(reference)
	}
	return path.Join(path.Dir(f.Path()), reference)
}

// Then sets the function that finishes the value. It runs on a loader once the dependencies named
// so far have loaded, and no loader is held meanwhile. It may name more and call Then again.
func (f *File) Then(finish func() error) { f.inner().Then(finish) }

// Dependency is an asset that a decoder has named. Read it in [File.Then].
type Dependency[T any] struct {
	need *asset.Need
}

// Need names a dependency, which stays loaded as long as this asset does. If it fails, so does
// this asset. Need does not block.
func Need[T any](file *File, location string) Dependency[T] {
	return Dependency[T]{file.inner().Need(asset.ID{Location: location, Type: reflect.TypeFor[T]()}, false)}
}

// Want is [Need] for a dependency whose failure the decoder deals with itself.
func Want[T any](file *File, location string) Dependency[T] {
	return Dependency[T]{file.inner().Need(asset.ID{Location: location, Type: reflect.TypeFor[T]()}, true)}
}

// Value returns the asset. It is nil before Then runs, and if the dependency failed.
func (d Dependency[T]) Value() *T {
	if d.need.Loaded == nil {
		return nil
	}
	return d.need.Loaded.Value.(*T)
}

// Err returns why a dependency named by [Want] failed, or nil.
func (d Dependency[T]) Err() error { return d.need.Err }
