// Package gltf imports the nodes of a glTF 2 scene, as Blender and other 3D editors export it. It
// decodes no vertices. A pipeline has these decoders built in. docs/formats.md gives the mapping to
// package world.
package gltf

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/loader"
)

const formatName = "gltf"

// Decoders returns the decoders that make a world.Level from a scene (.gltf, .glb), and a
// world.Chunk from each location that it lists. It is safe on any goroutine and does not block.
func Decoders() []loader.Decoder {
	formats := []string{".gltf", ".glb"}
	return append(importer.ChunkDecoders(formats, readScene(false)),
		importer.LevelDecoder(formats, importer.IndexOf(formatName, readScene(true))),
		loader.NewDecoder(loader.DecoderConfig[rules.Class]{Decode: decodeClass}),
	)
}

// readScene looks for the buffers only for an index, so that a chunk depends on no folder's listing.
// An index has no use for classes.
func readScene(isIndex bool) importer.ReadScene {
	return func(file *loader.File, done func(*importer.Scene) error) error {
		source, binary, err := open(file)
		if err != nil {
			return err
		}
		root, err := source.JSON()
		if err != nil {
			return err
		}
		if version := root.Get("asset").Fields().Get("version"); !strings.HasPrefix(version.Text(), "2.") {
			version.Malformed("only glTF 2 is supported, but asset.version is %.40q", version.Text())
			return source.Err()
		}
		r := &nodeReader{source: source, scene: &importer.Scene{ForIndex: isIndex}, buffers: buffers{file: file, root: root, binary: binary}}
		finish := func() error {
			r.read(root)
			if err := source.Err(); err != nil {
				return err
			}
			return done(r.scene)
		}
		if isIndex {
			findBuffers(file, source, root)
			return finish()
		}
		class := loader.Need[rules.Class](file, file.Path())
		file.Then(func() error {
			r.class = *class.Value()
			return finish()
		})
		return nil
	}
}

// open also returns the buffer inside a binary file.
func open(file *loader.File) (source *document.Document, binary []byte, err error) {
	data, err := importer.Bytes(file, nil)
	if err != nil {
		return nil, nil, err
	}
	if !isBinary(data) {
		source, err = importer.Document(file, file.Path(), data)
		return source, nil, err
	}
	text, binary, err := splitBinary(data)
	return &document.Document{Location: file.Path(), Text: text, Binary: true, OnWarning: (*asset.File)(file).OnWarning()}, binary, err
}

// spellings returns the locations that a buffer's reference may mean. Exporters are meant to escape
// a name, but not all do.
func spellings(file *loader.File, reference string) []string {
	if unescaped, err := url.PathUnescape(reference); err == nil && unescaped != reference {
		return []string{file.Resolve(unescaped), file.Resolve(reference)}
	}
	return []string{file.Resolve(reference)}
}

// findBuffers checks that the files with the vertices are there. It lists their folder, as they
// can be far too large to read.
func findBuffers(file *loader.File, source *document.Document, root document.Fields) {
	listings := map[string][]string{}
	for item := range root.Get("buffers").Items() {
		uri := item.Fields().Get("uri")
		reference := uri.Text()
		if reference == "" || strings.HasPrefix(reference, "data:") || strings.Contains(reference, "://") {
			continue
		}
		locations := spellings(file, reference)
		cause := fs.ErrNotExist
		found := slices.ContainsFunc(locations, func(location string) bool {
			folder := path.Dir(location)
			if _, listed := listings[folder]; !listed {
				names, err := file.ReadDir(folder)
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					cause = err
				}
				listings[folder] = names
			}
			_, found := slices.BinarySearch(listings[folder], path.Base(location))
			return found
		})
		if found {
			continue
		}
		if other, ok := errors.AsType[*asset.OtherCaseError]((*asset.File)(file).ExplainMissing(locations[0], cause)); ok {
			cause = other
		}
		source.Fail(uri.Offset, fmt.Errorf("buffer %s: %w", locations[0], cause))
	}
}
