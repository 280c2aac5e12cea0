// Package manifest imports a list, in YAML or JSON, that assembles separately authored level files
// into one world. A pipeline has this decoder built in. docs/formats.md describes the file.
package manifest

import (
	"bytes"
	"fmt"
	"math"

	"go.yaml.in/yaml/v3"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

const formatName = "manifest"

// Decoders returns the decoder that makes a world.Level from a manifest (.yaml, .yml, .json). The
// files that it lists need decoders of their own. It is safe on any goroutine and does not block.
func Decoders() []loader.Decoder {
	return []loader.Decoder{importer.LevelDecoder([]string{".yaml", ".yml", ".json"}, decode)}
}

type manifest struct {
	Chunks []entry `json:"chunks"`
}

type entry struct {
	File     string    `json:"file"`
	Name     string    `json:"name"`
	Position []float64 `json:"position"`
	Floor    int32     `json:"floor"`
}

// member is an entry whose file has been asked for.
type member struct {
	offset   int
	position importer.Position
	level    loader.Dependency[world.Level]
}

func decode(file *loader.File) (*world.Level, error) {
	source, err := importer.Open(file)
	if err != nil {
		return nil, err
	}
	if importer.ListsTooManyFiles(source.Text) {
		source.TooLarge(0, "more than %d chunks", importer.MaxMaps)
		return nil, source.Err()
	}
	var listed manifest
	format := (*asset.File)(file).Format()
	if err := codec.Unmarshal(format, source.Text, &listed); err != nil {
		return nil, err
	}
	if listed.Chunks == nil {
		source.Malformed(0, "a manifest must list its chunks")
	}
	if len(listed.Chunks) > importer.MaxMaps {
		source.TooLarge(0, "more than %d chunks", importer.MaxMaps)
		return nil, source.Err()
	}
	offsets := entryOffsets(source, format, len(listed.Chunks))
	var members []member
	files, names := map[string]bool{}, map[string]bool{}
	for index, entry := range listed.Chunks {
		location := file.Resolve(entry.File)
		switch offset := offsets[index]; {
		case entry.File == "":
			source.Malformed(offset, "a chunk has no file")
		case files[location]:
			source.Malformed(offset, "%s is listed twice, but a file is placed once", entry.File)
		case names[entry.Name]:
			source.Malformed(offset, "the name %q is used twice", entry.Name)
		default:
			position := importer.Position{
				Offset: entry.offset(source, offset), Floor: int(entry.Floor), Name: entry.Name, Folder: importer.Folder(entry.File),
			}
			members = append(members, member{offset, position, loader.Want[world.Level](file, location)})
		}
		files[location] = true
		names[entry.Name] = entry.Name != ""
	}
	level := new(world.Level)
	file.Then(func() error {
		*level = assemble(source, members)
		return nil
	})
	return level, source.Err()
}

func (e entry) offset(source *document.Document, at int) world.Vec {
	var axes [3]float64
	copy(axes[:], e.Position)
	offset := world.Vec{X: axes[0], Y: axes[1], Z: axes[2]}
	if count := len(e.Position); count == 1 || count > len(axes) || math.IsNaN(offset.Length()) {
		source.Malformed(at, "a position must be [x, y] or [x, y, z], not %v", e.Position)
	}
	return offset
}

func assemble(source *document.Document, members []member) world.Level {
	var assembly importer.Assembly
	placed := map[string]bool{}
	for _, member := range members {
		err := member.level.Err()
		if err == nil {
			err = place(&assembly, member, placed)
		}
		if err != nil {
			assembly.Report(source.At(member.offset, err))
			continue
		}
		for _, problem := range member.level.Value().Problems {
			assembly.Report(source.At(member.offset, problem))
		}
	}
	return assembly.Level(formatName)
}

// place refuses a file that another entry brought in, through a world, as its objects' ids would repeat.
func place(assembly *importer.Assembly, member member, placed map[string]bool) error {
	part := member.level.Value()
	for _, authored := range part.Maps {
		if placed[authored.File] {
			return fmt.Errorf("%w: %s is in the world already, but a file is placed once", asset.ErrMalformed, authored.File)
		}
	}
	if err := assembly.Place(part, member.position); err != nil {
		return err
	}
	for _, authored := range part.Maps {
		placed[authored.File] = authored.File != ""
	}
	return nil
}

// entryOffsets finds where each entry of a valid manifest starts, for errors to name its line.
func entryOffsets(source *document.Document, format string, count int) []int {
	offsets := make([]int, 0, count)
	if format == ".json" {
		root, _ := source.JSON()
		for item := range root.Get("chunks").Items() {
			offsets = append(offsets, item.Offset)
		}
	} else {
		var nodes struct{ Chunks []yaml.Node }
		_ = yaml.Unmarshal(source.Text, &nodes) // It has been decoded once.
		offset, line := 0, 1
		for _, node := range nodes.Chunks {
			for ; line < node.Line; line++ {
				offset += bytes.IndexByte(source.Text[offset:], '\n') + 1
			}
			offsets = append(offsets, offset)
		}
	}
	return append(offsets, make([]int, max(count-len(offsets), 0))...)
}
