// Package tiled imports the maps and worlds of the Tiled editor, in XML and in JSON. A pipeline
// has these decoders built in. docs/formats.md gives the mapping to package world.
package tiled

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"slices"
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
	formats := []string{".tmx", ".tmj", ".xml", ".json"}
	return append(importer.ChunkDecoders(formats, readMap(true)),
		importer.LevelDecoder(formats, importer.IndexOf(formatName, readMap(false))),
		importer.LevelDecoder([]string{".world"}, decodeWorld),
		loader.NewDecoder(loader.DecoderConfig[tileset]{
			Decode: decodeTileset,
			Size:   func(set *tileset) int64 { return importer.TilesetSize(&set.Tileset) },
		}),
		loader.NewDecoder(loader.DecoderConfig[template]{Decode: decodeTemplate}),
		loader.NewDecoder(loader.DecoderConfig[project]{Decode: decodeProject}),
		loader.NewDecoder(loader.DecoderConfig[folderClasses]{Decode: decodeFolderClasses}),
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
	// objectCount is how many objects the layers of a map hold.
	objectCount int
	// missingTiles are the numbers that have been warned of.
	missingTiles map[int]bool

	classes classes
	// unresolved has the members of a project's classes whose defaults have not been read yet, and
	// resolving counts the classes whose defaults are being read.
	unresolved map[*class]*element
	resolving  int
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
	source, err := importer.Document(file, file.Path(), data)
	if err != nil {
		return err
	}
	var parsed tree
	if isXML(source) {
		parsed = parseXML(source)
	} else {
		parsed = parseJSON(source, kind)
	}
	if err := source.Err(); err != nil {
		return err
	}
	if parsed.root.name != kind {
		source.Malformed(parsed.root.offset, "this is not a Tiled %s: its root is %q", kind, parsed.root.name)
		return source.Err()
	}
	r := &reader{
		Document: source, file: file, kind: kind, objectCount: parsed.objectCount,
		tilesets: map[string]*tileset{}, templates: map[string]*template{},
	}
	arrivals := r.wantAll(parsed)
	file.Then(func() error {
		defer readBuffers.Put(buffer)
		for _, arrive := range arrivals {
			arrive()
		}
		return finish(r, parsed.root)
	})
	return nil
}

func isXML(source *document.Document) bool {
	return bytes.HasPrefix(bytes.TrimSpace(source.Text), []byte("<"))
}

// wantAll asks for the files that a tree refers to, and returns what stores them in the reader.
func (r *reader) wantAll(parsed tree) (arrivals []func()) {
	usesClasses := parsed.objectCount > 0
	parsed.root.visit(func(node *element) {
		switch node.name {
		case "tileset":
			if reference := r.text(node, "source"); !isBuiltIn(reference) {
				arrivals = want(r, arrivals, reference, node.offsetOf("source"), r.tilesets)
			}
		case "object":
			arrivals = want(r, arrivals, r.text(node, "template"), node.offsetOf("template"), r.templates)
		}
		usesClasses = usesClasses || namesClass(node)
	})
	inOrder := slices.SortedFunc(maps.Keys(parsed.templates), func(a, b string) int { return parsed.templates[a] - parsed.templates[b] })
	for _, reference := range inOrder {
		arrivals = want(r, arrivals, reference, parsed.templates[reference], r.templates)
	}
	if usesClasses {
		arrivals = append(arrivals, r.wantClasses())
	}
	return arrivals
}

func namesClass(node *element) bool {
	if node.name == "tile" || node.name == "object" {
		return len(node.bytes("class")) > 0 || len(node.bytes("type")) > 0 || node.has("template")
	}
	return len(node.bytes("class")) > 0 || len(node.bytes("propertytype")) > 0
}

// want asks for the file that a reference names, once, and adds to arrivals what stores it in
// loaded. A failure is recorded and leaves nil there, so that one run reports every broken reference.
func want[T any](r *reader, arrivals []func(), reference string, offset int, loaded map[string]*T) []func() {
	if _, asked := loaded[reference]; asked || reference == "" {
		return arrivals
	}
	loaded[reference] = nil
	dependency := loader.Want[T](r.file, r.file.Resolve(reference))
	return append(arrivals, func() {
		loaded[reference] = dependency.Value()
		err := dependency.Err()
		// Tilesets get shared without the templates of their collision shapes, and Tiled opens them.
		if err != nil && (r.kind != "tileset" || !errors.Is(err, fs.ErrNotExist)) {
			r.Fail(offset, err)
		}
	})
}
