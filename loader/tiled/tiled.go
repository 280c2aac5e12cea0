// Package tiled imports the maps and worlds of the Tiled editor, in XML and in JSON. A pipeline
// has these decoders built in. docs/formats.md gives the mapping to package world.
package tiled

import (
	"bytes"
	"errors"
	"io/fs"
	"sync"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/loader"
)

const formatName = "tiled"

// Decoders returns the decoders that make a world.Level from a map (.tmx, .tmj, .xml, .json) or a
// .world, and a world.Chunk from each location that it lists. It is safe on any goroutine and does
// not block.
func Decoders() []loader.Decoder {
	maps := []string{".tmx", ".tmj", ".xml", ".json"}
	return append(importer.ChunkDecoders(maps, readMap(true)),
		importer.LevelDecoder(maps, importer.IndexOf(formatName, readMap(false))),
		importer.LevelDecoder([]string{".world"}, decodeWorld),
		loader.NewDecoder(loader.DecoderConfig[tileset]{
			Decode: decodeTileset,
			Size:   func(set *tileset) int64 { return importer.TilesetSize(&set.Tileset) },
		}),
		loader.NewDecoder(loader.DecoderConfig[template]{Decode: decodeTemplate}),
	)
}

// reader reads one map, tileset or template.
type reader struct {
	*document.Document
	file *loader.File
	// kind is the name of the root element.
	kind string
	// tilesets and templates are the other files, by the reference as it is written.
	tilesets  map[string]*tileset
	templates map[string]*template
}

// readBuffers holds the text of files that are done with; nothing decoded points into it. A map is
// read for its index and again for its chunk, and that garbage would be half of all that it makes.
var readBuffers = sync.Pool{New: func() any { return new([]byte) }}

// read parses the file, whose root must be of that kind, loads the files that it refers to, and
// then calls finish.
func read(file *loader.File, kind string, finish func(*reader, *element) error) error {
	buffer := readBuffers.Get().(*[]byte)
	data, err := importer.Bytes(file, *buffer)
	if err != nil {
		return err
	}
	*buffer = data
	source, err := document.New(file.Path(), data)
	if err != nil {
		return err
	}
	var root *element
	if bytes.HasPrefix(bytes.TrimSpace(source.Text), []byte("<")) {
		root = parseXML(source)
	} else {
		root = parseJSON(source, kind)
	}
	if err := source.Err(); err != nil {
		return err
	}
	if root.name != kind {
		source.Malformed(root.offset, "this is not a Tiled %s: its root is %q", kind, root.name)
		return source.Err()
	}
	r := &reader{Document: source, file: file, kind: kind, tilesets: map[string]*tileset{}, templates: map[string]*template{}}
	var arrivals []func()
	root.visit(func(node *element) {
		switch node.name {
		case "tileset":
			arrivals = want(r, arrivals, node, "source", r.tilesets)
		case "object":
			arrivals = want(r, arrivals, node, "template", r.templates)
		}
	})
	file.Then(func() error {
		defer readBuffers.Put(buffer)
		for _, arrive := range arrivals {
			arrive()
		}
		return finish(r, root)
	})
	return nil
}

// want asks for the file that an attribute names, once, and adds to arrivals what stores it in
// loaded. A failure is recorded and leaves nil there, so that one run reports every broken reference.
func want[T any](r *reader, arrivals []func(), node *element, attribute string, loaded map[string]*T) []func() {
	reference := node.text(attribute)
	if _, asked := loaded[reference]; asked || reference == "" {
		return arrivals
	}
	loaded[reference] = nil
	dependency := loader.Want[T](r.file, r.file.Resolve(reference))
	return append(arrivals, func() {
		if loaded[reference] = dependency.Value(); dependency.Err() == nil {
			return
		}
		// Tilesets get shared without the templates of their collision shapes, and Tiled opens them.
		if r.kind != "tileset" || !errors.Is(dependency.Err(), fs.ErrNotExist) {
			r.Fail(node.offsetOf(attribute), dependency.Err())
		}
	})
}
