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

// Override returns base with own laid over it. It changes neither, and may return either. Values
// of one class merge member by member, because an editor saves only the members that were set.
func Override(base, own world.Properties) world.Properties {
	if len(base) == 0 {
		return own
	}
	if len(own) == 0 {
		return base
	}
	merged := Sorted(slices.Concat(base, own))
	for index, property := range merged {
		class, isClass := own.Get(property.Name).(world.ClassValue)
		inherited, wasClass := base.Get(property.Name).(world.ClassValue)
		if isClass && wasClass && class.Class == inherited.Class {
			merged[index].Value = world.ClassValue{Class: class.Class, Members: Override(inherited.Members, class.Members)}
		}
	}
	return merged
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
	var seen map[world.ObjectID]bool
	walk(properties, func(value world.Value) {
		if id, ok := value.(world.ObjectID); ok && !seen[id] {
			if seen == nil {
				seen = map[world.ObjectID]bool{}
			}
			seen[id] = true
			ids = append(ids, id)
		}
	})
	return ids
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
		var list world.ListValue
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
