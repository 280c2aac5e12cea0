package check

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/content"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/world"
)

// references gathers what the properties of one level file point to. The importers let such a
// reference dangle, because the level streams all the same.
type references struct {
	objects  map[world.ObjectID]bool
	tilesets map[*world.Tileset]bool
	seen     map[mention]bool
	mentions []mention
}

// mention is a property that points to an object or a file.
type mention struct {
	file string
	// subject names the property and what it is on.
	subject string
	// ofObject marks the property of an object, whose references a stream resolves.
	ofObject bool
	// target is a world.ObjectID or a world.FileValue.
	target world.Value
}

func newReferences() *references {
	return &references{objects: map[world.ObjectID]bool{}, tilesets: map[*world.Tileset]bool{}, seen: map[mention]bool{}}
}

func (r *references) addChunk(file string, chunk *world.Chunk) {
	for index := range chunk.Layers {
		layer := &chunk.Layers[index]
		r.addProperties(mention{file: file, subject: fmt.Sprintf("layer %q", layer.Path)}, layer.Properties)
		for _, numbers := range layer.Tilesets {
			r.addTileset(numbers.Tileset)
		}
	}
	for index := range chunk.Objects {
		object := &chunk.Objects[index]
		r.objects[object.ID] = true
		r.addProperties(mention{file: object.ID.File, subject: "object " + object.ID.Editor, ofObject: true}, object.Properties)
		r.addTileset(object.Tile.Tileset)
	}
}

func (r *references) addTileset(tileset *world.Tileset) {
	if tileset == nil || r.tilesets[tileset] {
		return
	}
	r.tilesets[tileset] = true
	for _, tile := range tileset.Tiles {
		for _, shape := range tile.Collision {
			for _, target := range shape.References {
				if target.Editor == "" {
					subject := fmt.Sprintf("a collision shape of tile %d", tile.ID)
					r.addValue(mention{file: shape.ID.File, subject: subject}, world.FileValue(target.File))
				}
			}
		}
	}
}

// addProperties takes a mention whose subject is what the properties are on.
func (r *references) addProperties(holder mention, properties world.Properties) {
	for _, property := range properties {
		at := holder
		at.subject = "property " + strconv.Quote(property.Name) + " of " + holder.subject
		r.addValue(at, property.Value)
	}
}

func (r *references) addValue(at mention, value world.Value) {
	switch value := value.(type) {
	case world.ObjectID, world.FileValue:
		at.target = value
		if !r.seen[at] && value != world.FileValue("") && value != (world.ObjectID{}) {
			r.seen[at] = true
			r.mentions = append(r.mentions, at)
		}
	case world.ListValue:
		for _, item := range value {
			r.addValue(at, item)
		}
	case world.ClassValue:
		for _, member := range value.Members {
			r.addValue(at, member.Value)
		}
	}
}

// broken returns the references that lead nowhere. Those to objects count only if the level is
// whole. A missing file is a warning: it is often a picture or a sound that no server has.
func (r *references) broken(ctx context.Context, source fs.FS, listings asset.Listings, baked, whole bool) []content.Finding {
	var findings []content.Finding
	lines := lineFinder{source: source, baked: baked, files: map[string]map[string][]int{}}
	for _, at := range r.mentions {
		finding := content.Finding{Location: at.file}
		switch target := at.target.(type) {
		case world.ObjectID:
			if !whole || r.objects[target] {
				continue
			}
			finding.Line = lines.next(ctx, at.file, target.Editor)
			finding.Warning = !at.ofObject
			finding.Err = fmt.Errorf("broken reference: %s points to object %s, which does not exist", at.subject, target.Editor)
		case world.FileValue:
			if _, err := fs.Stat(source, string(target)); err == nil || baked || importer.IsURL(string(target)) {
				continue
			}
			finding.Line = lines.next(ctx, at.file, path.Base(string(target)))
			finding.Warning = true
			state := "missing"
			if asset.CheckLocation(string(target)) != nil {
				state = "outside the asset root"
			} else if other := listings.OtherCase(source, string(target)); other != nil {
				state = "missing, but " + other.Hint()
			}
			finding.Err = fmt.Errorf("broken reference: %s names %s, which is %s", at.subject, target, state)
		}
		findings = append(findings, finding)
	}
	return findings
}

// lastName captures the last segment of a path in a string.
const lastName = `(?:[^"\n]*[/\\])?([^"\n]*)"`

// spelling matches a reference as the editors write it, and captures an object's id or a file's name.
var spelling = regexp.MustCompile(strings.Join([]string{
	`"object"[\s,]*"?value"?\s*[=:]\s*"?(\d+)`,
	`(?:"file"[\s,]*"?value|template)"?\s*[=:]\s*"` + lastName,
	`"entityIid"\s*:\s*"([^"]*)`,
	`FilePath"\s*,\s*"__value"\s*:\s*"` + lastName,
	`"__value"\s*:\s*"` + lastName + `\s*,\s*"__type"\s*:\s*"FilePath`,
}, "|"))

// lineFinder searches a file's text for references, since the level model keeps no lines.
type lineFinder struct {
	source fs.FS
	baked  bool
	// files has, for each file and target, the lines that have not been handed out.
	files map[string]map[string][]int
}

// next returns the next line of file that mentions target, or 0 if the mention is inherited from
// another file.
func (f *lineFinder) next(ctx context.Context, file, target string) int {
	if f.files[file] == nil {
		f.files[file] = f.search(ctx, file)
	}
	lines := f.files[file][target]
	if len(lines) == 0 {
		return 0
	}
	f.files[file][target] = lines[1:]
	return lines[0]
}

func (f *lineFinder) search(ctx context.Context, file string) map[string][]int {
	lines := map[string][]int{}
	if f.baked {
		return lines
	}
	// The file has been read once. If it fails now, the findings only lack their lines.
	data, _ := content.ReadFile(ctx, f.source, file)
	text, _ := codec.Text(data)
	line, counted := 1, 0
	for _, match := range spelling.FindAllSubmatchIndex(text, -1) {
		line += bytes.Count(text[counted:match[1]], []byte{'\n'})
		counted = match[1]
		target := string(bytes.TrimSpace(spelling.Expand(nil, []byte("$1$2$3$4$5"), text, match)))
		lines[target] = append(lines[target], line)
	}
	return lines
}
