package world

// Properties are a designer's typed values, sorted by name.
type Properties []Property

// Property is one named value.
type Property struct {
	Name  string
	Value Value
}

// Value is a typed value from an editor.
type Value struct{}
