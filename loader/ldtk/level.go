package ldtk

import (
	"cmp"
	"fmt"
	"slices"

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
	// withCells is false for an index, which needs only to know where the cells are.
	withCells bool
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
	if entry.external != "" {
		var err error
		if source, level, err = openExternal(file, entry.external); err != nil {
			return nil, err
		}
	}
	r := &levelReader{project: p, file: file, source: source, scene: new(importer.Scene), uid: uid, withCells: withCells}
	header.Properties = importer.Sorted(r.fields(level, header.Grid))
	r.scene.Begin(header, floor)
	// LDtk lists the top layer first.
	for _, layer := range slices.Backward(level.Get("layerInstances").List()) {
		r.layer(layer.Fields())
	}
	return r.scene, source.Err()
}

func openExternal(file *loader.File, location string) (source *document.Document, level document.Fields, err error) {
	data, err := file.ReadFile(location)
	if err != nil {
		return nil, level, err
	}
	if source, err = document.New(location, data); err != nil {
		return nil, level, err
	}
	if level, err = source.JSON(); err == nil && !level.Has("layerInstances") {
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
	var extent *world.Box
	switch fields.Get("__type").Text() {
	case "Entities":
		layer.Kind = world.LayerObjects
	case "IntGrid":
		layer.Kind, layer.Tilesets = world.LayerTiles, use(r.project.intGrids, fields.Get("layerDefUid"), 0)
		layer.Blocks, extent = r.cells(fields, layer.Grid, r.intGrid)
	case "Tiles", "AutoLayer":
		// LDtk counts tiles from 0, which in a cell means none.
		layer.Kind, layer.Tilesets = world.LayerArt, use(r.project.tilesets, fields.Get("__tilesetDefUid"), 1)
		layer.Blocks, extent = r.cells(fields, layer.Grid, r.art)
	default:
		return
	}
	index, count := r.scene.AddLayer(layer, r.scene.Placement, extent), 0
	for item := range fields.Get("entityInstances").Items() {
		object := r.entity(item.Fields(), &layer)
		if object.ID.Editor == "" { // Entities got their iid in LDtk 1.0.
			object.ID.Editor = fmt.Sprintf("%d/%d/%d", r.uid, fields.Get("layerDefUid").Int(0), count)
		}
		r.scene.AddObject(r.source, item.Offset, object, r.scene.Placement.With(object.Properties), index)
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
