package importer

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/world"
)

// Sorted orders properties by name, in place. Of those that share a name, the last is kept.
func Sorted(properties world.Properties) world.Properties {
	slices.Reverse(properties)
	slices.SortStableFunc(properties, func(a, b world.Property) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(properties, func(a, b world.Property) bool { return a.Name == b.Name })
}

// Override returns base with own laid over it. It changes neither, and may return either. Both
// must be sorted.
func Override(base, own world.Properties) world.Properties {
	if len(base) == 0 {
		return own
	}
	if len(own) == 0 {
		return base
	}
	count := len(own)
	for _, property := range base {
		if !own.Has(property.Name) {
			count++
		}
	}
	if count == len(own) {
		return own
	}
	merged := make(world.Properties, 0, count)
	for _, property := range base {
		for len(own) > 0 && own[0].Name <= property.Name {
			merged = append(merged, own[0])
			own = own[1:]
		}
		if len(merged) == 0 || merged[len(merged)-1].Name != property.Name {
			merged = append(merged, property)
		}
	}
	return append(merged, own...)
}

// Inherit is Override that counts what is inherited toward the file's quota. Otherwise a small file
// could multiply a large template.
func Inherit(source *document.Document, offset int, base, own world.Properties) world.Properties {
	if source.Stopped() || !source.Spend(document.Values, CountValues(base), offset) {
		return own
	}
	return Override(base, own)
}

// walk visits every value of properties, at any depth.
func walk(properties world.Properties, visit func(world.Value)) {
	for _, property := range properties {
		walkValue(property.Value, visit)
	}
}

func walkValue(value world.Value, visit func(world.Value)) {
	visit(value)
	switch value := value.(type) {
	case world.ClassValue:
		walk(value.Members, visit)
	case world.ListValue:
		for _, item := range value {
			walkValue(item, visit)
		}
	}
}

// CountValues returns how many values properties hold, at any depth.
func CountValues(properties world.Properties) (count int) {
	walk(properties, func(world.Value) { count++ })
	return count
}

// references returns the objects that properties point to, each once, in order.
func references(properties world.Properties) (ids []world.ObjectID) {
	walk(properties, func(value world.Value) {
		if id, ok := value.(world.ObjectID); ok {
			ids = append(ids, id)
		}
	})
	if len(ids) < 2 {
		return ids
	}
	seen := map[world.ObjectID]bool{}
	return slices.DeleteFunc(ids, func(id world.ObjectID) bool {
		repeats := seen[id]
		seen[id] = true
		return repeats
	})
}

// Color reads "#RRGGBB" or "#AARRGGBB", whose "#" is optional.
func Color(text string) (color world.ColorValue, ok bool) {
	channels, err := hex.DecodeString(strings.TrimPrefix(text, "#"))
	if len(channels) == 3 {
		channels = append([]byte{0xff}, channels...)
	}
	if err != nil || len(channels) != 4 {
		return color, false
	}
	return world.ColorValue{A: channels[0], R: channels[1], G: channels[2], B: channels[3]}, true
}

// Untyped converts JSON that comes with no types. A number written without a fraction or an
// exponent is an int.
func Untyped(value document.Value) world.Value {
	if !value.Spend(document.Values, 1) {
		return nil
	}
	switch value.Kind() {
	case document.Bool:
		return world.BoolValue(value.Bool(false))
	case document.String:
		return world.StringValue(value.Text())
	case document.Number:
		if whole, err := strconv.ParseInt(string(value.Raw), 10, 64); err == nil {
			return world.IntValue(whole)
		}
		return world.FloatValue(value.Float(0))
	case document.Array:
		count := value.Len()
		if count == 0 || !value.Expect(document.Values, count) {
			return world.ListValue(nil)
		}
		list := make(world.ListValue, 0, count)
		for item := range value.Items() {
			list = append(list, Untyped(item))
		}
		return list
	case document.Object:
		var members world.Properties
		for _, member := range value.Fields().Members {
			members = append(members, world.Property{Name: member.Name, Value: Untyped(member)})
		}
		return world.ClassValue{Members: Sorted(members)}
	}
	return nil
}
