package ldtk

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

// levelReader fills a scene from one level.
type levelReader struct {
	project *project
	file    *loader.File
	source  *document.Document
	scene   *importer.Scene
	uid     int
}

// scene reads a level. source is the project's text, and gets the faults of a level that is in it.
func (p *project) scene(file *loader.File, source *document.Document, entry *levelEntry, withCells bool) (*importer.Scene, error) {
	level := entry.text.In(source).Fields()
	// The project has the last word on what places a level, as the two files are saved apart.
	header := world.Map{
		Name: levelName(level), Class: entry.world, File: file.Path(),
		Bounds: importer.Enclose([]world.Vec{{}, vector(level, "pxWid", "pxHei")}),
		Grid:   world.Grid{CellSize: world.Vec{X: p.gridSize, Y: p.gridSize}},
	}
	floor, uid := level.Get("worldDepth").Int(0), level.Get("uid").Int(0)
	// Levels got their iid in LDtk 1.0.
	header.ID = cmp.Or(level.Get("iid").Text(), fmt.Sprintf("%s#%d", header.File, uid))
	content := level
	if entry.external != "" {
		var err error
		source, content, err = openExternal(file, entry.external)
		if err != nil {
			return nil, err
		}
	}
	if withCells {
		p.identify(file, entry, level, content)
	}
	layers := content.Get("layerInstances")
	entities := 0
	for layer := range layers.Objects() {
		entities += layer.Get("entityInstances").Len()
	}
	if !layers.Expect(document.Objects, entities) {
		return nil, source.Err()
	}
	r := &levelReader{project: p, file: file, source: source, scene: &importer.Scene{ForIndex: !withCells}, uid: uid}
	header.Properties = importer.Sorted(r.fields(content, header.Grid))
	r.scene.Begin(header, floor, entities)
	// LDtk lists the top layer first.
	for _, layer := range slices.Backward(layers.List()) {
		r.layer(layer.Fields())
	}
	return r.scene, source.Err()
}

// identify keys a level by what it is made from, so that an edit of another level in the project
// leaves its chunks as they are. That edit may also change this level's list of neighbours.
func (p *project) identify(file *loader.File, entry *levelEntry, level, content document.Fields) {
	parts := [][]byte{p.definitions[:], []byte(entry.world), content.Get("fieldInstances").Raw, content.Get("layerInstances").Raw}
	for _, name := range [...]string{"identifier", "iid", "uid", "pxWid", "pxHei", "worldDepth"} {
		parts = append(parts, level.Get(name).Raw)
	}
	(*asset.File)(file).Identify(parts...)
}

func openExternal(file *loader.File, location string) (*document.Document, document.Fields, error) {
	source, err := importer.OpenOther(file, location)
	if err != nil {
		return nil, document.Fields{}, err
	}
	level, err := source.JSON()
	if err == nil && !level.Has("layerInstances") {
		level.Malformed("this is not an LDtk level: it has no layerInstances")
	}
	return source, level, source.Err()
}

func (r *levelReader) layer(fields document.Fields) {
	name := fields.Get("__identifier").Text()
	layer := world.Layer{
		Name: name, Path: name, Hidden: !fields.Get("visible").Bool(true),
		Grid: world.Grid{CellSize: square(fields.Get("__gridSize")), Origin: vector(fields, "__pxTotalOffsetX", "__pxTotalOffsetY")},
	}
	if layer.Grid.CellSize.X < 1 {
		fields.Malformed("layer %q has no __gridSize", name)
		return
	}
	switch kind := fields.Get("__type").Text(); kind {
	case "Entities":
		r.entities(fields, layer)
	case "IntGrid", "Tiles", "AutoLayer":
		r.grid(fields, layer, kind == "IntGrid")
	default:
		r.source.Warn(fields.Offset, "layer %q is left out: its type %.40q is unknown", name, kind)
	}
}

// grid adds a layer that has cells. An index needs only to know where they are.
func (r *levelReader) grid(fields document.Fields, layer world.Layer, isIntGrid bool) {
	width, height := size(fields)
	var extent *world.Box
	if width > 0 {
		extent = new(layer.Grid.Bounds(0, 0, width, height))
	}
	withCells := width > 0 && !r.scene.ForIndex
	var stacks [][]world.Block
	if withCells {
		stacks = r.stacks(fields, width, height)
	}
	if isIntGrid {
		values := layer
		values.Kind = world.LayerTiles
		values.Tilesets = use(r.project.intGrids, fields.Get("layerDefUid"), 0)
		if withCells {
			values.Blocks = r.intGrid(fields, width, height)
		}
		r.scene.AddLayer(values, r.scene.Placement, extent)
		layer.Path += "/tiles"
	} else if len(stacks) == 0 {
		stacks = append(stacks, nil)
	}
	layer.Kind = world.LayerArt
	// LDtk counts tiles from 0, which in a cell means none.
	layer.Tilesets = use(r.project.tilesets, fields.Get("__tilesetDefUid"), 1)
	for depth, blocks := range slices.Backward(stacks) {
		art := layer
		art.Blocks = blocks
		if depth > 0 {
			art.Path += "/" + strconv.Itoa(depth+1)
		}
		r.scene.AddLayer(art, r.scene.Placement, extent)
	}
}

func (r *levelReader) entities(fields document.Fields, layer world.Layer) {
	layer.Kind = world.LayerObjects
	index, count := r.scene.AddLayer(layer, r.scene.Placement, nil), 0
	for entity := range fields.Get("entityInstances").Objects() {
		object := r.entity(entity, &layer)
		if object.ID.Editor == "" { // Entities got their iid in LDtk 1.0.
			object.ID.Editor = fmt.Sprintf("%d/%d/%d", r.uid, fields.Get("layerDefUid").Int(0), count)
		}
		r.scene.AddObject(r.source, entity.Offset, object, r.scene.Placement.With(object.Properties), index)
		count++
	}
}

func use(tilesets map[int]*world.Tileset, uid document.Value, first int) []world.TilesetRange {
	if tileset := tilesets[uid.Int(-1)]; tileset != nil {
		return []world.TilesetRange{{First: first, Tileset: tileset}}
	}
	return nil
}

func pair(value document.Value, fallback world.Vec) world.Vec {
	var numbers [2]float64
	if !value.Floats(numbers[:]) {
		return fallback
	}
	return world.Vec{X: numbers[0], Y: numbers[1]}
}

func (r *levelReader) entity(fields document.Fields, layer *world.Layer) world.Object {
	definition := r.project.entities[fields.Get("defUid").Int(-1)]
	size := world.Vec{X: fields.Get("width").Float(definition.size.X), Y: fields.Get("height").Float(definition.size.Y)}
	pivot := pair(fields.Get("__pivot"), definition.pivot)
	corner := world.Vec{}.Sub(world.Vec{X: pivot.X * size.X, Y: pivot.Y * size.Y})
	properties := r.fields(fields, layer.Grid)
	if tags, _ := importer.Untyped(fields.Get("__tags")).(world.ListValue); len(tags) > 0 {
		properties = append(properties, world.Property{Name: "__tags", Value: tags})
	}
	return world.Object{
		ID: world.ObjectID{Editor: fields.Get("iid").Text()}, Class: fields.Get("__identifier").Text(),
		Layer: layer.Name, Hidden: layer.Hidden, Properties: importer.Sorted(properties),
		Transform: importer.At(pair(fields.Get("px"), world.Vec{}).Add(layer.Grid.Origin)),
		Shape:     world.Shape{Kind: world.ShapeBox, Bounds: importer.Enclose([]world.Vec{corner, corner.Add(size)})},
	}
}
