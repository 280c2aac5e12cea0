package tiled

import (
	"math"
	"strconv"
	"strings"
)

// element is a node of a file as the XML form has it. The JSON form is translated into the same
// nodes, so that one reader gives both their meaning.
type element struct {
	name       string
	offset     int
	attributes []attribute
	children   []*element
	// body is the text inside. For cells it is a slice of the document, which starts at bodyOffset.
	body       []byte
	bodyOffset int
}

type attribute struct {
	name, value string
	offset      int
}

func (e *element) find(name string) *attribute {
	if e != nil {
		for index := range e.attributes {
			if e.attributes[index].name == name {
				return &e.attributes[index]
			}
		}
	}
	return nil
}

func (e *element) has(name string) bool { return e.find(name) != nil }

// text returns an attribute, or "". A nil element has none.
func (e *element) text(name string) string {
	if found := e.find(name); found != nil {
		return found.value
	}
	return ""
}

func (e *element) offsetOf(name string) int {
	if found := e.find(name); found != nil {
		return found.offset
	}
	return e.offset
}

// class reads what Tiled 1.9 saved as "class", and the versions around it as "type".
func (e *element) class() string {
	if class := e.text("class"); class != "" {
		return class
	}
	return e.text("type")
}

// child returns the first child of that name, or nil.
func (e *element) child(name string) *element {
	if e != nil {
		for _, child := range e.children {
			if child.name == name {
				return child
			}
		}
	}
	return nil
}

// each yields the children of that name. A nil element has none.
func (e *element) each(name string) func(func(*element) bool) {
	return func(yield func(*element) bool) {
		if e == nil {
			return
		}
		for _, child := range e.children {
			if child.name == name && !yield(child) {
				return
			}
		}
	}
}

func (e *element) visit(visitor func(*element)) {
	visitor(e)
	for _, child := range e.children {
		child.visit(visitor)
	}
}

// number returns an attribute that is a finite number.
func (r *reader) number(node *element, name string, fallback float64) float64 {
	found := node.find(name)
	if found == nil || found.value == "" {
		return fallback
	}
	number, ok := parseFinite(found.value)
	if !ok {
		r.Malformed(found.offset, "%s of %s must be a number, not %.40q", name, node.name, found.value)
		return fallback
	}
	return number
}

func parseFinite(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// whole returns an attribute that is a whole number in a range, or 0.
func (r *reader) whole(node *element, name string, lowest, highest float64) int {
	number := r.number(node, name, 0)
	if number != math.Trunc(number) || number < lowest || number > highest {
		r.Malformed(node.offsetOf(name), "%s of %s must be a whole number from %.0f to %.0f, not %v", name, node.name, lowest, highest, number)
		return 0
	}
	return int(number)
}

// count returns an attribute that is not negative, and small enough to multiply by another.
func (r *reader) count(node *element, name string) int { return r.whole(node, name, 0, math.MaxInt32) }

func (r *reader) integer(node *element, name string) int {
	return r.whole(node, name, math.MinInt32, math.MaxInt32)
}

func (r *reader) flag(node *element, name string, fallback bool) bool {
	text := node.text(name)
	if text == "" {
		return fallback
	}
	flag, err := strconv.ParseBool(text)
	if err != nil {
		r.Malformed(node.offsetOf(name), "%s of %s must be true or false, not %.40q", name, node.name, text)
	}
	return flag
}
