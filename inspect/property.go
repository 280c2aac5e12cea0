package inspect

import (
	"fmt"

	"github.com/greenroom/greenroom/world"
)

// property is one of a designer's values, as text. The members of a class and the items of a list
// are properties of their own, with names such as "loot[2].count".
type property struct {
	Name, Type, Value string
}

func propertiesOf(into []property, prefix string, properties world.Properties) []property {
	for _, each := range properties {
		into = appendValue(into, prefix+each.Name, each.Value)
	}
	return into
}

func appendValue(into []property, name string, value world.Value) []property {
	if len(into) >= maxItems {
		return into
	}
	shown := property{Name: name}
	switch value := value.(type) {
	case world.ClassValue:
		return propertiesOf(append(into, property{name, "class", value.Class}), name+".", value.Members)
	case world.ListValue:
		into = append(into, property{name, "list", fmt.Sprintf("of %d", len(value))})
		for number, item := range value {
			into = appendValue(into, fmt.Sprintf("%s[%d]", name, number), item)
		}
		return into
	case world.ColorValue:
		return append(into, property{name, "colour", fmt.Sprintf("#%02x%02x%02x%02x", value.A, value.R, value.G, value.B)})
	case world.Vec:
		return append(into, property{name, "point", fmt.Sprintf("%v, %v, %v", value.X, value.Y, value.Z)})
	case world.StringValue:
		shown.Type = "text"
	case world.BoolValue:
		shown.Type = "flag"
	case world.IntValue, world.FloatValue:
		shown.Type = "number"
	case world.FileValue:
		shown.Type = "file"
	case world.ObjectID:
		shown.Type = "object"
	case nil:
		return append(into, property{name, "empty", ""})
	}
	shown.Value = fmt.Sprint(value)
	return append(into, shown)
}
