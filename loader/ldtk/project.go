package ldtk

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

// project is what the levels of a file share: its definitions, and where each level's text is.
type project struct {
	source   *document.Document
	gridSize float64
	// definitions is a digest of what all the levels depend on.
	definitions asset.Digest
	// The definitions are by their uid. An IntGrid's values are a tileset, by the layer's.
	tilesets, intGrids map[int]*world.Tileset
	entities           map[int]entityDefinition
	levels             []*levelEntry
	byPart             map[string]*levelEntry
}

// entityDefinition is what old files do not repeat in each instance.
type entityDefinition struct{ size, pivot world.Vec }

type levelEntry struct {
	// part names the level in a location.
	part   string
	world  string
	origin world.Vec
	text   document.Value
	// external is the location of the level's own file, if it has one.
	external string
	// offset is where the project names the level or its file.
	offset int
}

func decodeProject(file *loader.File) (*project, error) {
	source, root, err := importer.OpenJSON(file)
	if err != nil {
		return nil, err
	}
	if !root.Has("defs") || !root.Has("levels") && !root.Has("worlds") {
		root.Malformed("this is not an LDtk project: it needs defs, and levels or worlds")
	}
	parsed := &project{source: source, gridSize: root.Get("defaultGridSize").Float(16), byPart: map[string]*levelEntry{}}
	parsed.definitions = asset.Sum(slices.Concat(root.Get("defaultGridSize").Raw, root.Get("defs").Raw))
	parsed.readDefinitions(root.Get("defs").Fields())
	lister := levelLister{project: parsed, file: file, parts: importer.Names{}, files: map[string]bool{}}
	lister.addWorld(root, "")
	for item := range root.Get("worlds").Items() {
		fields := item.Fields()
		lister.addWorld(fields, fields.Get("identifier").Text())
	}
	return parsed, source.Err()
}

type levelLister struct {
	*project
	file  *loader.File
	parts importer.Names
	files map[string]bool
}

func (l *levelLister) addWorld(fields document.Fields, name string) {
	layout := fields.Get("worldLayout").Text()
	// A linear layout saves no positions. Its levels are put end to end, so that one walks on.
	var next world.Vec
	levels := fields.Get("levels")
	if len(l.levels)+levels.Len() > importer.MaxMaps {
		l.source.TooLarge(levels.Offset, "more than %d levels", importer.MaxMaps)
	}
	for level := range levels.Objects() {
		entry := &levelEntry{world: name, origin: next, text: level.Value, offset: level.Offset}
		switch layout {
		case "LinearHorizontal":
			next.X += level.Get("pxWid").Float(0)
		case "LinearVertical":
			next.Y += level.Get("pxHei").Float(0)
		default:
			entry.origin = vector(level, "worldX", "worldY")
		}
		if reference := level.Get("externalRelPath"); reference.Text() != "" && !level.Has("layerInstances") {
			entry.external = l.file.Resolve(reference.Text())
			entry.offset = reference.Offset
			if l.files[entry.external] {
				reference.Malformed("two levels are saved in %s", reference.Text())
			}
			l.files[entry.external] = true
		}
		part := url.QueryEscape(levelName(level))
		if name != "" {
			part = url.QueryEscape(name) + "/" + part
		}
		entry.part = l.parts.Unique(part)
		l.levels = append(l.levels, entry)
		l.byPart[entry.part] = entry
	}
}

func levelName(level document.Fields) string { return cmp.Or(level.Get("identifier").Text(), "Level") }

func vector(fields document.Fields, x, y string) world.Vec {
	return world.Vec{X: fields.Get(x).Float(0), Y: fields.Get(y).Float(0)}
}

func (p *project) readDefinitions(definitions document.Fields) {
	p.tilesets = byUID(definitions.Get("tilesets"), readTileset)
	p.intGrids = byUID(definitions.Get("layers"), readIntGridValues)
	p.entities = byUID(definitions.Get("entities"), func(entity document.Fields) entityDefinition {
		return entityDefinition{vector(entity, "width", "height"), vector(entity, "pivotX", "pivotY")}
	})
}

func byUID[T any](list document.Value, read func(document.Fields) T) map[int]T {
	definitions := map[int]T{}
	for _, item := range list.List() {
		fields := item.Fields()
		definitions[fields.Get("uid").Int(0)] = read(fields)
	}
	return definitions
}

func square(side document.Value) world.Vec { return world.Vec{X: side.Float(0), Y: side.Float(0)} }

// readTileset gives each tile its custom data as the property "data", and its enum tags as "tags".
func readTileset(fields document.Fields) *world.Tileset {
	tileset := &world.Tileset{Name: fields.Get("identifier").Text(), TileSize: square(fields.Get("tileGridSize"))}
	properties, tags := map[int]world.Properties{}, map[int]world.ListValue{}
	for _, item := range fields.Get("customData").List() {
		custom := item.Fields()
		properties[custom.Get("tileId").Int(0)] = world.Properties{{Name: "data", Value: world.StringValue(custom.Get("data").Text())}}
	}
	for item := range fields.Get("enumTags").Items() {
		tag := item.Fields()
		name := world.Value(world.StringValue(tag.Get("enumValueId").Text()))
		for _, id := range tag.Get("tileIds").List() {
			tags[id.Int(0)] = append(tags[id.Int(0)], name)
		}
	}
	for id, list := range tags {
		properties[id] = append(properties[id], world.Property{Name: "tags", Value: list})
	}
	for _, id := range slices.Sorted(maps.Keys(properties)) {
		tileset.Tiles = append(tileset.Tiles, world.Tile{ID: id, Size: tileset.TileSize, Properties: properties[id]})
	}
	return tileset
}

// readIntGridValues makes a tile of each value: its identifier is the class, and its group's is
// the property "group".
func readIntGridValues(layer document.Fields) *world.Tileset {
	tileset := &world.Tileset{Name: layer.Get("identifier").Text(), TileSize: square(layer.Get("gridSize"))}
	groups := byUID(layer.Get("intGridValuesGroups"), func(group document.Fields) string { return group.Get("identifier").Text() })
	for index, item := range layer.Get("intGridValues").List() {
		value := item.Fields()
		tile := world.Tile{ID: value.Get("value").Int(index + 1), Class: value.Get("identifier").Text(), Size: tileset.TileSize}
		if group := groups[value.Get("groupUid").Int(0)]; group != "" {
			tile.Properties = world.Properties{{Name: "group", Value: world.StringValue(group)}}
		}
		tileset.Tiles = append(tileset.Tiles, tile)
	}
	slices.SortStableFunc(tileset.Tiles, func(a, b world.Tile) int { return cmp.Compare(a.ID, b.ID) })
	return tileset
}
