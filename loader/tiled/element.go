package tiled

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
)

// tree is a parsed file.
type tree struct {
	// root is nil if the document has a fault.
	root *element
	// objectCount is how many objects the layers of a map hold.
	objectCount int
	// templates are those that these objects use, each with the offset of its first use.
	templates map[string]int
}

func (t *tree) useTemplate(reference string, offset int) {
	if _, known := t.templates[reference]; known || reference == "" {
		return
	}
	if t.templates == nil {
		t.templates = map[string]int{}
	}
	t.templates[reference] = offset
}

// element is a node of a file as the XML form has it. The JSON form is translated into the same
// nodes, so that one reader gives both their meaning. Its bytes may be slices of the document.
type element struct {
	name       string
	offset     int
	attributes []attribute
	children   []*element
	// body is the text inside. For cells it starts at bodyOffset.
	body       []byte
	bodyOffset int
	// inferred is the type that a JSON value looks like.
	inferred string
	// objects parses the objects of a map's layer, which are not among its children. As elements
	// they would take three times the memory of the result, so each is valid only until the next.
	objects func(spare *scratch, yield func(*element) bool)
	// buffer holds text that the document does not have in that form.
	buffer []byte
}

type attribute struct {
	name   string
	value  []byte
	offset int
}

// scratch hands out the same elements again for each object of a map.
type scratch struct {
	elements []*element
	used     int
}

func (s *scratch) reset() { s.used = 0 }

// element returns an empty element. A nil scratch makes a new one, which stays valid.
func (s *scratch) element(name string, offset int) *element {
	if s == nil {
		return &element{name: name, offset: offset}
	}
	if s.used == len(s.elements) {
		s.elements = append(s.elements, new(element))
	}
	node := s.elements[s.used]
	s.used++
	*node = element{name: name, offset: offset, attributes: node.attributes[:0], children: node.children[:0], buffer: node.buffer[:0]}
	return node
}

func (e *element) add(child *element) *element {
	e.children = append(e.children, child)
	return child
}

func (e *element) set(name string, value []byte) {
	e.attributes = append(e.attributes, attribute{name, value, e.offset})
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

// bytes returns an attribute, or nothing. A nil element has none.
func (e *element) bytes(name string) []byte {
	if found := e.find(name); found != nil {
		return found.value
	}
	return nil
}

// text returns an attribute as a string that may be kept.
func (r *reader) text(node *element, name string) string { return r.Intern(node.bytes(name)) }

func (e *element) offsetOf(name string) int {
	if found := e.find(name); found != nil {
		return found.offset
	}
	return e.offset
}

// class reads what Tiled 1.9 saved as "class", and the versions around it as "type".
func (r *reader) class(node *element) string {
	return cmp.Or(r.text(node, "class"), r.text(node, "type"))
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
	if found == nil || len(found.value) == 0 {
		return fallback
	}
	number, ok := parseFinite(found.value)
	if !ok {
		r.Malformed(found.offset, "%s of %s must be a number, not %.40q", name, node.name, found.value)
		return fallback
	}
	return number
}

func parseFinite(text []byte) (float64, bool) {
	number, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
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
	text := r.text(node, name)
	if text == "" {
		return fallback
	}
	flag, err := strconv.ParseBool(text)
	if err != nil {
		r.Malformed(node.offsetOf(name), "%s of %s must be true or false, not %.40q", name, node.name, text)
	}
	return flag
}
