package tiled

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

// properties reads the custom properties of a node. scope goes before the id in a reference: those
// of a tile's collision shapes stay within the tile.
func (r *reader) properties(node *element, scope string) world.Properties {
	return r.members(node.child("properties"), nil, scope)
}

// classProperties reads the custom properties of a node, over the defaults of its class.
func (r *reader) classProperties(node *element, use string) world.Properties {
	defaults := r.defaultsOf(r.classes.find(r.text(node, "class"), use))
	return r.inherit(defaults, r.properties(node, ""), "", node.offset)
}

// members reads a list of properties, which are the members of owner if that is not nil.
func (r *reader) members(list *element, owner *class, scope string) world.Properties {
	if list == nil || len(list.children) == 0 {
		return nil
	}
	properties := make(world.Properties, 0, len(list.children))
	for property := range list.each("property") {
		name := r.text(property, "name")
		var declared member
		if owner != nil {
			declared = owner.members[name]
		}
		properties = append(properties, world.Property{Name: name, Value: r.value(property, declared, scope)})
	}
	return importer.Sorted(properties)
}

// kindOf returns the type of a value. JSON does not save that of a class's member, so there the
// declared one counts, if the value fits it.
func (r *reader) kindOf(node *element, declared member) string {
	if kind := r.text(node, "type"); kind != "" {
		return kind
	}
	fits := false
	switch declared.kind {
	case "float":
		fits = node.inferred == "int"
	case "object":
		_, err := strconv.ParseUint(string(node.bytes("value")), 10, 31)
		fits = err == nil
	case "file":
		fits = node.inferred == "string"
	case "color":
		_, isColor := importer.Color(string(node.bytes("value")))
		fits = node.inferred == "string" && (isColor || len(node.bytes("value")) == 0)
	}
	if fits {
		return declared.kind
	}
	return node.inferred
}

func (r *reader) value(node *element, declared member, scope string) world.Value {
	text := node.body
	if node.has("value") {
		text = node.bytes("value")
	}
	switch kind := r.kindOf(node, declared); kind {
	case "bool":
		return world.BoolValue(r.flag(node, "value", false))
	case "int", "float":
		return r.numberValue(node, kind, text)
	case "color":
		color, ok := importer.Color(string(text))
		if ok {
			return color
		}
		if len(text) > 0 {
			r.Malformed(node.offset, "property %q must be a colour, not %.40q", node.bytes("name"), text)
		}
	case "file":
		return importer.FileValue(r.file, string(text))
	case "object":
		if id := r.count(node, "value"); id != 0 {
			return world.ObjectID{File: r.Location, Editor: scope + strconv.Itoa(id)}
		}
	case "class":
		return r.classValue(node, declared, scope)
	case "list":
		var list world.ListValue
		for item := range node.each("item") {
			list = append(list, r.value(item, member{}, scope))
		}
		return list
	default:
		return world.StringValue(r.Intern(text))
	}
	return nil
}

// classValue gives the members that were not set their class's defaults, as Tiled shows them.
func (r *reader) classValue(node *element, declared member, scope string) world.ClassValue {
	name := r.text(node, "propertytype")
	if name == "" && declared.kind == "class" {
		name = declared.class
	}
	owner := r.classes.find(name, "property")
	own := r.members(node.child("properties"), owner, scope)
	return world.ClassValue{Class: name, Members: r.inherit(r.defaultsOf(owner), own, scope, node.offset)}
}

// numberValue lets an int have a fraction, as JSON does not say the type of a class's member.
func (r *reader) numberValue(node *element, kind string, given []byte) world.Value {
	text := strings.TrimSpace(string(given))
	if text == "" {
		text = "0"
	}
	if kind == "int" {
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			return world.IntValue(whole)
		}
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) {
		r.Malformed(node.offset, "property %q must be a number, not %.40q", node.bytes("name"), given)
	}
	return world.FloatValue(number)
}

// inherit lays own over base. As in Tiled, a value replaces the inherited one whole, even if both
// are of a class.
func (r *reader) inherit(base, own world.Properties, scope string, offset int) world.Properties {
	if len(base) == 0 {
		return own
	}
	merged := importer.Inherit(r.Document, offset, base, own)
	if r.Stopped() {
		return merged
	}
	merged, _ = r.localProperties(merged, scope)
	return merged
}

// localProperties makes references from another file point into this one: Tiled saves only an id,
// and looks it up in the map that uses the template, the tile or the class. It copies what changes.
func (r *reader) localProperties(properties world.Properties, scope string) (local world.Properties, changed bool) {
	local = properties
	for index, property := range properties {
		if value, differs := r.localValue(property.Value, scope); differs {
			if !changed {
				local = slices.Clone(properties)
				changed = true
			}
			local[index].Value = value
		}
	}
	return local, changed
}

func (r *reader) localValue(value world.Value, scope string) (local world.Value, changed bool) {
	switch value := value.(type) {
	case world.ObjectID:
		if value.File != r.Location {
			return world.ObjectID{File: r.Location, Editor: scope + value.Editor}, true
		}
	case world.ClassValue:
		if members, differ := r.localProperties(value.Members, scope); differ {
			return world.ClassValue{Class: value.Class, Members: members}, true
		}
	case world.ListValue:
		var list world.ListValue
		for index, item := range value {
			if moved, differs := r.localValue(item, scope); differs {
				if list == nil {
					list = slices.Clone(value)
				}
				list[index] = moved
			}
		}
		if list != nil {
			return list, true
		}
	}
	return nil, false
}
