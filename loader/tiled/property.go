package tiled

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

// properties reads the custom properties of a node. scope goes before the id in a reference: those
// of a tile's collision shapes stay within the tile.
func (r *reader) properties(node *element, scope string) world.Properties {
	var properties world.Properties
	for property := range node.child("properties").each("property") {
		properties = append(properties, world.Property{Name: property.text("name"), Value: r.value(property, scope)})
	}
	return importer.Sorted(properties)
}

func (r *reader) value(node *element, scope string) world.Value {
	text := node.text("value")
	if !node.has("value") {
		text = string(node.body)
	}
	switch kind := node.text("type"); kind {
	case "bool":
		return world.BoolValue(r.flag(node, "value", false))
	case "int", "float":
		return r.numberValue(node, kind, cmp.Or(strings.TrimSpace(text), "0"))
	case "color":
		color, ok := importer.Color(text)
		if ok {
			return color
		}
		if text != "" {
			r.Malformed(node.offset, "property %q must be a colour, not %.40q", node.text("name"), text)
		}
	case "file":
		if text != "" {
			return world.FileValue(r.file.Resolve(text))
		}
	case "object":
		if id := r.count(node, "value"); id != 0 {
			return world.ObjectID{File: r.Location, Editor: scope + strconv.Itoa(id)}
		}
	case "class":
		return world.ClassValue{Class: node.text("propertytype"), Members: r.properties(node, scope)}
	case "list":
		var list world.ListValue
		for item := range node.each("item") {
			list = append(list, r.value(item, scope))
		}
		return list
	default:
		return world.StringValue(text)
	}
	return nil
}

// numberValue lets an int have a fraction, as JSON does not say the type of a class's member.
func (r *reader) numberValue(node *element, kind, text string) world.Value {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && kind == "int" {
		return world.IntValue(whole)
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) {
		r.Malformed(node.offset, "property %q must be a number, not %.40q", node.text("name"), text)
	}
	return world.FloatValue(number)
}
