package world

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Properties are a designer's typed values, sorted by name, with no name twice.
type Properties []Property

// Property is one named value.
type Property struct {
	Name  string
	Value Value
}

// Value is a typed value from an editor. It is one of [StringValue], [BoolValue], [IntValue],
// [FloatValue], [ColorValue], [FileValue], [Vec], [ObjectID], [ClassValue] and [ListValue], or nil
// for a value that the designer left empty.
type Value interface{ isValue() }

type (
	// StringValue is text, or the name of an enumeration's member.
	StringValue string
	// BoolValue is a flag.
	BoolValue bool
	// IntValue is a whole number.
	IntValue int64
	// FloatValue is a number that may have a fraction.
	FloatValue float64
	// ColorValue is a colour whose alpha is not premultiplied.
	ColorValue struct{ R, G, B, A uint8 }
	// FileValue is the location of a file, already resolved against the file that names it.
	FileValue string
	// ListValue is a sequence of values, which may differ in type.
	ListValue []Value
	// ClassValue is a set of named members.
	ClassValue struct {
		// Class is the name of the editor's custom type, if the file gives one.
		Class   string
		Members Properties
	}
)

func (StringValue) isValue() {}
func (BoolValue) isValue()   {}
func (IntValue) isValue()    {}
func (FloatValue) isValue()  {}
func (ColorValue) isValue()  {}
func (FileValue) isValue()   {}
func (Vec) isValue()         {}
func (ObjectID) isValue()    {}
func (ListValue) isValue()   {}
func (ClassValue) isValue()  {}

func (p Properties) search(name string) (int, bool) {
	return slices.BinarySearchFunc(p, name, func(property Property, name string) int {
		return strings.Compare(property.Name, name)
	})
}

// Has reports whether there is a property of that name, even an empty one.
func (p Properties) Has(name string) bool {
	_, found := p.search(name)
	return found
}

// Get returns a property's value, or nil. Assert its type: p.Get("target").(world.ObjectID).
func (p Properties) Get(name string) Value {
	if index, found := p.search(name); found {
		return p[index].Value
	}
	return nil
}

// Text returns a string or a file's location, or fallback if the property is neither.
func (p Properties) Text(name, fallback string) string {
	switch value := p.Get(name).(type) {
	case StringValue:
		return string(value)
	case FileValue:
		return string(value)
	}
	return fallback
}

// Bool returns a flag, or fallback if the property is not one. Text counts if it is true, yes or 1,
// or false, no or 0, in any case: Tiled saves a property as text unless it is told otherwise.
func (p Properties) Bool(name string, fallback bool) bool {
	switch value := p.Get(name).(type) {
	case BoolValue:
		return bool(value)
	case StringValue:
		text := strings.TrimSpace(string(value))
		switch {
		case text == "1" || strings.EqualFold(text, "true") || strings.EqualFold(text, "yes"):
			return true
		case text == "0" || strings.EqualFold(text, "false") || strings.EqualFold(text, "no"):
			return false
		}
	}
	return fallback
}

// Int returns a whole number, even one stored as a float or as text, or fallback if the property is
// not one.
func (p Properties) Int(name string, fallback int) int {
	switch value := p.Get(name).(type) {
	case IntValue:
		return int(value)
	case StringValue:
		// A float could not hold all the digits of a large one.
		if whole, err := strconv.Atoi(strings.TrimSpace(string(value))); err == nil {
			return whole
		}
	}
	if number := p.Float(name, math.NaN()); number == math.Trunc(number) && math.Abs(number) < 1<<63 {
		return int(number)
	}
	return fallback
}

// Float returns a number of either type, or text that is a decimal number, such as "1.5". It returns
// fallback for anything else.
func (p Properties) Float(name string, fallback float64) float64 {
	switch value := p.Get(name).(type) {
	case IntValue:
		return float64(value)
	case FloatValue:
		return float64(value)
	case StringValue:
		// ParseFloat also takes words such as "inf", and hexadecimal.
		text := strings.TrimSpace(string(value))
		if text != "" && strings.Trim(text, "0123456789+-.eE") == "" {
			if number, err := strconv.ParseFloat(text, 64); err == nil {
				return number
			}
		}
	}
	return fallback
}

// Members returns the members of a class value, or none if the property is not one.
func (p Properties) Members(name string) Properties {
	class, _ := p.Get(name).(ClassValue)
	return class.Members
}

// List returns the items of a list, or none if the property is not one.
func (p Properties) List(name string) ListValue {
	list, _ := p.Get(name).(ListValue)
	return list
}
