package ldtk

import (
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

// fields reads the custom fields of a level or an entity, unsorted. Points are cells of grid.
func (r *levelReader) fields(owner document.Fields, grid world.Grid) (properties world.Properties) {
	instances := owner.Get("fieldInstances")
	count := instances.Len()
	if !instances.Expect(document.Values, count) {
		return nil
	}
	properties = slices.Grow(properties, count)
	for field := range instances.Objects() {
		value := field.Get("__value")
		value.Name = field.Get("__identifier").Text()
		properties = append(properties, world.Property{Name: value.Name, Value: r.value(field.Get("__type").Text(), value, grid)})
	}
	return properties
}

func (r *levelReader) value(kind string, value document.Value, grid world.Grid) world.Value {
	if !value.Spend(document.Values, 1) || value.Kind() == document.Null {
		return nil
	}
	if itemKind, isArray := strings.CutPrefix(kind, "Array<"); isArray {
		value.Expect(document.Values, value.Len())
		var list world.ListValue
		for item := range value.Items() {
			list = append(list, r.value(strings.TrimSuffix(itemKind, ">"), item, grid))
		}
		return list
	}
	switch kind {
	case "Float":
		return world.FloatValue(value.Float(0))
	case "Color":
		color, ok := importer.Color(value.Text())
		if !ok {
			value.Malformed("%q must be a colour", value.Name)
		}
		return color
	case "FilePath":
		return importer.FileValue(r.file, value.Text())
	case "Point":
		cell := value.Fields()
		return grid.Center(cell.Get("cx").Int(0), cell.Get("cy").Int(0))
	case "EntityRef":
		// An iid is unique in its project, so ids name the project even if levels are saved apart.
		return world.ObjectID{File: r.file.Path(), Editor: value.Fields().Get("entityIid").Text()}
	case "Tile":
		return r.tileRectangle(value)
	default: // The JSON of numbers, flags, text and enums says their type.
		return importer.Untyped(value)
	}
}

func (r *levelReader) tileRectangle(value document.Value) world.Value {
	rectangle, _ := importer.Untyped(value).(world.ClassValue)
	members := rectangle.Members
	if tileset := r.project.tilesets[value.Fields().Get("tilesetUid").Int(-1)]; tileset != nil {
		members = append(members, world.Property{Name: "tileset", Value: world.StringValue(tileset.Name)})
	}
	return world.ClassValue{Class: "Tile", Members: importer.Sorted(members)}
}
