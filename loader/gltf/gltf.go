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

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/loader"
)

const formatName = "gltf"

// Decoders returns the decoders that make a world.Level from a scene (.gltf, .glb), and a
// world.Chunk from each location that it lists. It is safe on any goroutine and does not block.
func Decoders() []loader.Decoder {
	formats := []string{".gltf", ".glb"}
	return append(importer.ChunkDecoders(formats, readScene(false)),
		importer.LevelDecoder(formats, importer.IndexOf(formatName, readScene(true))),
	)
}

// readScene looks for the buffers only for an index, so that a chunk depends on no folder's listing.
func readScene(isIndex bool) importer.ReadScene {
	return func(file *loader.File, done func(*importer.Scene) error) error {
		source, err := open(file)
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
		if isIndex {
			findBuffers(file, source, root)
		}
		scene := readNodes(source, root)
		if err := source.Err(); err != nil {
			return err
		}
		return done(scene)
	}
}

func open(file *loader.File) (*document.Document, error) {
	data, err := importer.Bytes(file, nil)
	if err != nil {
		return nil, err
	}
	if !isBinary(data) {
		return document.New(file.Path(), data)
	}
	text, err := binaryJSON(data)
	return &document.Document{Location: file.Path(), Text: text, Binary: true}, err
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
		// Exporters are meant to escape a name, but not all do.
		spellings := []string{file.Resolve(reference)}
		if unescaped, err := url.PathUnescape(reference); err == nil {
			spellings = slices.Insert(spellings, 0, file.Resolve(unescaped))
		}
		cause := fs.ErrNotExist
		found := slices.ContainsFunc(spellings, func(location string) bool {
			folder := path.Dir(location)
			if _, listed := listings[folder]; !listed {
				var err error
				if listings[folder], err = file.ReadDir(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
					cause = err
				}
			}
			_, found := slices.BinarySearch(listings[folder], path.Base(location))
			return found
		})
		if !found {
			source.Fail(uri.Offset, fmt.Errorf("buffer %s: %w", spellings[0], cause))
		}
	}
}
