package tiled

import (
	"cmp"
	"strconv"

	"github.com/greenroom/greenroom/internal/level/document"
)

// layerElements gives the XML name for each type of layer.
var layerElements = map[string]string{"tilelayer": "layer", "objectgroup": "objectgroup", "imagelayer": "imagelayer", "group": "group"}

// parseJSON translates a file into the elements of its XML form. Old files do not say their type,
// and are taken for the kind that was asked for.
func parseJSON(source *document.Document, kind string) *element {
	fields, err := source.JSON()
	if err != nil {
		return nil
	}
	return translate(cmp.Or(fields.Get("type").Text(), kind), fields)
}

func (e *element) add(child *element) *element {
	e.children = append(e.children, child)
	return child
}

func (e *element) set(name, value string) {
	e.attributes = append(e.attributes, attribute{name, value, e.offset})
}

// scalar returns a string, a number or a flag as XML would have it.
func scalar(value document.Value) string {
	switch value.Kind() {
	case document.Number, document.Bool:
		return string(value.Raw)
	default:
		return value.Text()
	}
}

func translate(name string, fields document.Fields) *element {
	node := &element{name: name, offset: fields.Offset}
	if !fields.Spend(document.Values, 1) {
		return node
	}
	for _, member := range fields.Members {
		if member.Kind() != document.Null && !translateMember(node, member, fields) && member.Kind() < document.Array {
			node.attributes = append(node.attributes, attribute{member.Name, scalar(member), member.Offset})
		}
	}
	return node
}

// translateMember adds the children that a member stands for, and reports whether it is such a one.
func translateMember(node *element, member document.Value, fields document.Fields) bool {
	switch name := member.Name; name {
	case "layers":
		for item := range member.Items() {
			layer := item.Fields()
			if kind, known := layerElements[layer.Get("type").Text()]; known {
				node.add(translate(kind, layer))
			}
		}
	case "tiles":
		translateTiles(node, fields)
	case "tilesets", "objects":
		for item := range member.Items() {
			node.add(translate(name[:len(name)-1], item.Fields()))
		}
	case "tileset", "object", "objectgroup", "tileoffset":
		node.add(translate(name, member.Fields()))
	case "properties":
		node.add(translateProperties(member, fields.Get("propertytypes")))
	case "tileproperties":
		if !fields.Has("tiles") {
			translateTiles(node, fields)
		}
	case "data", "chunks":
		translateCells(node, member, fields)
	case "image":
		image := node.add(&element{name: name, offset: member.Offset})
		image.set("width", scalar(fields.Get("imagewidth")))
		image.set("height", scalar(fields.Get("imageheight")))
	default:
		return translateShape(node, member)
	}
	return true
}

func translateShape(node *element, member document.Value) bool {
	shape := func() *element { return node.add(&element{name: member.Name, offset: member.Offset}) }
	switch member.Name {
	case "ellipse", "capsule", "point":
		if member.Bool(false) {
			shape()
		}
	case "polygon", "polyline":
		var points []byte
		for item := range member.Items() {
			point := item.Fields()
			points = strconv.AppendFloat(points, point.Get("x").Float(0), 'g', -1, 64)
			points = strconv.AppendFloat(append(points, ','), point.Get("y").Float(0), 'g', -1, 64)
			points = append(points, ' ')
		}
		shape().set("points", string(points))
	case "text":
		shape().body = []byte(member.Fields().Get("text").Text())
	default:
		return false
	}
	return true
}

func translateCells(node *element, member document.Value, fields document.Fields) {
	data := node
	if node.name != "chunk" {
		data = node.add(&element{name: "data", offset: member.Offset})
		data.set("encoding", fields.Get("encoding").Text())
		data.set("compression", fields.Get("compression").Text())
	}
	switch {
	case member.Name == "chunks":
		for item := range member.Items() {
			data.add(translate("chunk", item.Fields()))
		}
	case member.Kind() == document.Array:
		data.body, data.bodyOffset = member.Raw[1:len(member.Raw)-1], member.Offset+1
	default:
		data.body = []byte(member.Text())
	}
}

// translateTiles also reads the form before Tiled 1.2: objects whose keys are the tiles' ids.
func translateTiles(node *element, tileset document.Fields) {
	tiles := tileset.Get("tiles")
	if tiles.Kind() == document.Array {
		for item := range tiles.Items() {
			node.add(translate("tile", item.Fields()))
		}
		return
	}
	byID := map[string]*element{}
	addTile := func(id string, tile *element) {
		tile.set("id", id)
		byID[id] = node.add(tile)
	}
	for _, tile := range tiles.Fields().Members {
		addTile(tile.Name, translate("tile", tile.Fields()))
	}
	types := byName(tileset.Get("tilepropertytypes"))
	for _, properties := range tileset.Get("tileproperties").Fields().Members {
		if byID[properties.Name] == nil {
			addTile(properties.Name, &element{name: "tile", offset: properties.Offset})
		}
		byID[properties.Name].add(translateProperties(properties, types[properties.Name]))
	}
}

func byName(object document.Value) map[string]document.Value {
	members := map[string]document.Value{}
	for _, member := range object.Fields().Members {
		members[member.Name] = member
	}
	return members
}

// translateProperties reads a list of typed properties, or an object of bare values. That is how
// the members of a class are saved, and before Tiled 1.2 all properties, with their types beside them.
func translateProperties(properties, types document.Value) *element {
	node := &element{name: "properties", offset: properties.Offset}
	if properties.Kind() != document.Object {
		for item := range properties.Items() {
			node.add(translateTyped("property", item.Fields()))
		}
		return node
	}
	typeOf := byName(types)
	for _, member := range properties.Fields().Members {
		node.add(translateValue("property", typeOf[member.Name].Text(), member)).set("name", member.Name)
	}
	return node
}

func translateTyped(name string, fields document.Fields) *element {
	node := translateValue(name, fields.Get("type").Text(), fields.Get("value"))
	node.set("name", fields.Get("name").Text())
	node.set("propertytype", fields.Get("propertytype").Text())
	return node
}

func translateValue(name, kind string, value document.Value) *element {
	node := &element{name: name, offset: value.Offset}
	if !value.Spend(document.Values, 1) {
		return node
	}
	inferred := "string"
	switch value.Kind() {
	case document.Object:
		inferred = "class"
		node.add(translateProperties(value, document.Value{}))
	case document.Array:
		inferred = "list"
		for item := range value.Items() {
			if item.Kind() == document.Object && item.Fields().Has("type") {
				node.add(translateTyped("item", item.Fields()))
			} else {
				node.add(translateValue("item", "", item))
			}
		}
	default:
		node.set("value", scalar(value))
		if value.Kind() == document.Bool {
			inferred = "bool"
		} else if value.Kind() == document.Number {
			inferred = "int"
		}
	}
	node.set("type", cmp.Or(kind, inferred))
	return node
}
