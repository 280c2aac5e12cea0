package tiled

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/greenroom/greenroom/internal/level/document"
)

// layerElements gives the XML name for each type of layer.
var layerElements = map[string]string{"tilelayer": "layer", "objectgroup": "objectgroup", "imagelayer": "imagelayer", "group": "group"}

// translator turns JSON into the elements of the XML form.
type translator struct {
	tree
	// scratch is set while one of a map's objects is translated.
	scratch *scratch
}

// parseJSON translates a file. Old files do not say their type, and are taken for the kind that was
// asked for.
func parseJSON(source *document.Document, kind string) tree {
	fields, err := source.JSON()
	// Each pair of braces becomes an element or a point.
	if err != nil || !source.Expect(document.Values, bytes.Count(source.Text, []byte{'{'}), 0) {
		return tree{}
	}
	t := new(translator)
	t.root = t.translate(cmp.Or(fields.Get("type").Text(), kind), fields)
	return t.tree
}

// scalar returns a string, a number or a flag as XML would have it.
func scalar(value document.Value) []byte {
	switch value.Kind() {
	case document.Number, document.Bool:
		return value.Raw
	default:
		return value.Bytes()
	}
}

func (t *translator) translate(name string, fields document.Fields) *element {
	node := t.scratch.element(name, fields.Offset)
	if !fields.Spend(document.Values, 1) {
		return node
	}
	for _, member := range fields.Members {
		if member.Kind() != document.Null && !t.member(node, member, fields) && member.Kind() < document.Array {
			node.attributes = append(node.attributes, attribute{member.Name, scalar(member), member.Offset})
		}
	}
	return node
}

// member adds the children that a member stands for, and reports whether it is such a one.
func (t *translator) member(node *element, member document.Value, fields document.Fields) bool {
	switch name := member.Name; name {
	case "layers":
		t.layers(node, member)
	case "tiles":
		t.tiles(node, fields)
	case "tilesets":
		t.list(node, "tileset", member)
	case "objects":
		t.list(node, "object", member)
	case "tileset", "object", "objectgroup", "tileoffset", "grid":
		node.add(t.translate(name, member.Fields()))
	case "properties":
		node.add(t.properties(member, fields.Get("propertytypes")))
	case "tileproperties":
		if !fields.Has("tiles") {
			t.tiles(node, fields)
		}
	case "data", "chunks":
		t.cells(node, member, fields)
	case "image":
		image := node.add(t.scratch.element(name, member.Offset))
		image.set("width", scalar(fields.Get("imagewidth")))
		image.set("height", scalar(fields.Get("imageheight")))
	default:
		return t.shape(node, member)
	}
	return true
}

func (t *translator) list(node *element, name string, items document.Value) {
	if items.Expect(document.Values, items.Len()) {
		for fields := range items.Objects() {
			node.add(t.translate(name, fields))
		}
	}
}

func (t *translator) layers(node *element, layers document.Value) {
	for fields := range layers.Objects() {
		kind, known := layerElements[fields.Get("type").Text()]
		if !known {
			continue
		}
		objects := fields.Get("objects")
		fields.Members = slices.DeleteFunc(fields.Members, func(member document.Value) bool { return member.Name == "objects" })
		layer := node.add(t.translate(kind, fields))
		if kind == "objectgroup" {
			t.postpone(layer, objects)
		}
	}
}

// postpone leaves a layer's objects to be translated one at a time, and notes their templates.
func (t *translator) postpone(layer *element, objects document.Value) {
	t.objectCount += objects.Len()
	if !objects.Expect(document.Objects, t.objectCount) {
		return
	}
	// A key could also be written with escapes.
	if bytes.Contains(objects.Raw, []byte(`"template"`)) || bytes.Contains(objects.Raw, []byte(`\u00`)) {
		for fields := range objects.Objects() {
			reference := fields.Get("template")
			t.useTemplate(reference.Text(), reference.Offset)
		}
	}
	layer.objects = func(spare *scratch, yield func(*element) bool) {
		one := translator{scratch: spare}
		for fields := range objects.Objects() {
			spare.reset()
			if !yield(one.translate("object", fields)) {
				return
			}
		}
	}
}

func (t *translator) shape(node *element, member document.Value) bool {
	add := func() *element { return node.add(t.scratch.element(member.Name, member.Offset)) }
	switch member.Name {
	case "ellipse", "capsule", "point":
		if member.Bool(false) {
			add()
		}
	case "polygon", "polyline":
		shape := add()
		if !member.Expect(document.Values, member.Len()) {
			break
		}
		points := shape.buffer
		for point := range member.Objects() {
			points = strconv.AppendFloat(points, point.Get("x").Float(0), 'g', -1, 64)
			points = strconv.AppendFloat(append(points, ','), point.Get("y").Float(0), 'g', -1, 64)
			points = append(points, ' ')
		}
		shape.buffer = points
		shape.set("points", points)
	case "text":
		add().body = member.Fields().Get("text").Bytes()
	default:
		return false
	}
	return true
}

func (t *translator) cells(node *element, member document.Value, fields document.Fields) {
	data := node
	if node.name != "chunk" {
		data = node.add(t.scratch.element("data", member.Offset))
		data.set("encoding", fields.Get("encoding").Bytes())
		data.set("compression", fields.Get("compression").Bytes())
	}
	switch {
	case member.Name == "chunks":
		t.list(data, "chunk", member)
	case member.Kind() == document.Array:
		data.body, data.bodyOffset = member.Raw[1:len(member.Raw)-1], member.Offset+1
	default:
		data.body = member.Bytes()
	}
}

// tiles also reads the form before Tiled 1.2: objects whose keys are the tiles' ids.
func (t *translator) tiles(node *element, tileset document.Fields) {
	tiles := tileset.Get("tiles")
	if tiles.Kind() == document.Array {
		t.list(node, "tile", tiles)
		return
	}
	byID := map[string]*element{}
	addTile := func(id string, tile *element) {
		tile.set("id", []byte(id))
		byID[id] = node.add(tile)
	}
	for _, tile := range tiles.Fields().Members {
		addTile(tile.Name, t.translate("tile", tile.Fields()))
	}
	types := byName(tileset.Get("tilepropertytypes"))
	for _, properties := range tileset.Get("tileproperties").Fields().Members {
		if byID[properties.Name] == nil {
			addTile(properties.Name, t.scratch.element("tile", properties.Offset))
		}
		byID[properties.Name].add(t.properties(properties, types[properties.Name]))
	}
}

func byName(object document.Value) map[string]document.Value {
	if object.Kind() == document.Null {
		return nil
	}
	members := map[string]document.Value{}
	for _, member := range object.Fields().Members {
		members[member.Name] = member
	}
	return members
}

// properties reads a list of typed properties, or an object of bare values. That is how the members
// of a class are saved, and before Tiled 1.2 all properties, with their types beside them.
func (t *translator) properties(properties, types document.Value) *element {
	node := t.scratch.element("properties", properties.Offset)
	if properties.Kind() != document.Object {
		if properties.Expect(document.Values, properties.Len()) {
			for fields := range properties.Objects() {
				node.add(t.typed("property", fields))
			}
		}
		return node
	}
	typeOf := byName(types)
	for _, member := range properties.Fields().Members {
		property := node.add(t.value("property", member))
		property.set("name", []byte(member.Name))
		property.set("type", typeOf[member.Name].Bytes())
	}
	return node
}

func (t *translator) typed(name string, fields document.Fields) *element {
	node := t.value(name, fields.Get("value"))
	node.set("name", fields.Get("name").Bytes())
	node.set("type", fields.Get("type").Bytes())
	custom := fields.Get("propertytype")
	if custom.Kind() == document.Null {
		custom = fields.Get("propertyType") // A project spells it so.
	}
	node.set("propertytype", custom.Bytes())
	return node
}

func (t *translator) value(name string, value document.Value) *element {
	node := t.scratch.element(name, value.Offset)
	if !value.Spend(document.Values, 1) {
		return node
	}
	node.inferred = inferredKinds[value.Kind()]
	switch value.Kind() {
	case document.Object:
		node.add(t.properties(value, document.Value{}))
	case document.Array:
		value.Expect(document.Values, value.Len())
		for item := range value.Items() {
			if item.Kind() == document.Object && item.Fields().Has("type") {
				node.add(t.typed("item", item.Fields()))
			} else {
				node.add(t.value("item", item))
			}
		}
	default:
		node.set("value", scalar(value))
	}
	return node
}

var inferredKinds = [...]string{
	document.Null: "string", document.Bool: "bool", document.Number: "int",
	document.String: "string", document.Array: "list", document.Object: "class",
}
