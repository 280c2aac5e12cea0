package document

import (
	"encoding/json"
	"errors"
	"iter"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/base/jsonscan"
)

// Kind is the type of a JSON value.
type Kind int

// The kinds. An absent value is Null.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "an array", "an object"}[k]
}

// Value is a place in JSON that encoding/json has found valid. Unlike a decoded struct it knows its
// line, and it costs nothing until it is read, so that an index can pass over a level's grids.
// Reading it as the wrong kind records a fault and gives the fallback.
type Value struct {
	// Name is the key of the value, or of the array that holds it.
	Name   string
	Offset int
	// Raw is the value's text.
	Raw      []byte
	document *Document
}

// JSON checks the document and returns the members of its root, which must be an object.
func (d *Document) JSON() (Fields, error) {
	root, err := d.AnyJSON()
	if err != nil {
		return Fields{}, err
	}
	if root.Kind() != Object {
		root.Malformed("the file must hold a JSON object")
		return Fields{}, d.Err()
	}
	return root.Fields(), nil
}

// AnyJSON checks the document and returns its root.
func (d *Document) AnyJSON() (Value, error) {
	start := jsonscan.SkipSpace(d.Text, 0)
	end, shallow := jsonscan.SkipValue(d.Text, start, MaxNesting)
	switch {
	case start == len(d.Text):
		d.Malformed(0, "the file is empty")
	case !shallow:
		d.TooLarge(end, "values nest more than %d deep", MaxNesting)
	case !json.Valid(d.Text):
		err := json.Unmarshal(d.Text, new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			start = int(syntax.Offset) - 1
		}
		d.Malformed(start, "%v", err)
	case !utf8.Valid(d.Text):
		d.Malformed(firstInvalid(d.Text), "the text is not UTF-8")
	default:
		return Value{Offset: start, Raw: d.Text[start:end], document: d}, nil
	}
	return Value{}, d.Err()
}

// In returns the value as part of another Document with the same text, which then gets its faults.
// That lets several decodes read one shared value at once.
func (v Value) In(document *Document) Value {
	v.document = document
	return v
}

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if len(v.Raw) == 0 {
		return Null
	}
	switch v.Raw[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	case '"':
		return String
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// Malformed records that the value breaks the format.
func (v Value) Malformed(format string, arguments ...any) {
	v.document.Malformed(v.Offset, format, arguments...)
}

// Spend counts amount toward a quota, and reports whether the reading may go on.
func (v Value) Spend(quota Quota, amount int) bool { return v.document.Spend(quota, amount, v.Offset) }

// Expect reports whether a quota has room for amount, without counting it.
func (v Value) Expect(quota Quota, amount int) bool {
	return v.document.Expect(quota, amount, v.Offset)
}

func (v Value) is(kind Kind) bool {
	actual := v.Kind()
	if actual != kind && actual != Null {
		v.Malformed("%q must be %v, not %v", v.Name, kind, actual)
	}
	return actual == kind
}

// Text returns a string, or "".
func (v Value) Text() string { return v.document.Intern(v.Bytes()) }

// Bytes is Text without a copy, where that is possible.
func (v Value) Bytes() []byte {
	if !v.is(String) {
		return nil
	}
	return jsonscan.Unquote(v.Raw)
}

// Bool returns a flag.
func (v Value) Bool(fallback bool) bool {
	if !v.is(Bool) {
		return fallback
	}
	return v.Raw[0] == 't'
}

// Float returns a finite number.
func (v Value) Float(fallback float64) float64 {
	if !v.is(Number) {
		return fallback
	}
	number, err := strconv.ParseFloat(string(v.Raw), 64)
	if err != nil {
		v.Malformed("%q is out of range", v.Name)
		return fallback
	}
	return number
}

// Int returns a whole number that is small enough to multiply by another.
func (v Value) Int(fallback int) int {
	number := v.Float(float64(fallback))
	if number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
		v.Malformed("%q must be a whole number of 32 bits, not %v", v.Name, number)
		return fallback
	}
	return int(number)
}

// Floats fills numbers from an array of exactly that length, and reports whether there was one.
func (v Value) Floats(numbers []float64) bool {
	count := 0
	for item := range v.Items() {
		if count < len(numbers) {
			numbers[count] = item.Float(0)
		}
		count++
	}
	if v.Kind() == Array && count != len(numbers) {
		v.Malformed("%q must have %d numbers, not %d", v.Name, len(numbers), count)
	}
	return count == len(numbers)
}

// Items yields the items of an array.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.is(Array) {
			return
		}
		for at := jsonscan.SkipSpace(v.Raw, 1); v.Raw[at] != ']' && !v.document.Stopped(); {
			item, next := v.child(v.Name, at)
			if !yield(item) {
				return
			}
			at = next
		}
	}
}

// Len returns how many items an array has. It takes no memory, however many they are.
func (v Value) Len() (count int) {
	for range v.Items() {
		count++
	}
	return count
}

// List returns the items of an array that others refer to by index.
func (v Value) List() []Value {
	count := v.Len()
	if count == 0 || !v.Spend(Values, count) {
		return nil
	}
	return slices.AppendSeq(make([]Value, 0, count), v.Items())
}

// Objects yields the members of each item of an array. They share one buffer, so a Fields is valid
// only until the next. The Values in it stay valid.
func (v Value) Objects() iter.Seq[Fields] {
	return func(yield func(Fields) bool) {
		if !v.is(Array) {
			return
		}
		var buffer []Value
		spare := &v.document.spareMembers
		if last := len(*spare) - 1; last >= 0 {
			buffer = (*spare)[last]
			*spare = (*spare)[:last]
		}
		for item := range v.Items() {
			fields := item.fieldsIn(buffer)
			buffer = fields.Members
			if !yield(fields) {
				break
			}
		}
		*spare = append(*spare, buffer)
	}
}

// Fields are the members of an object, in the file's order.
type Fields struct {
	Value
	Members []Value
}

// maxMembers bounds the keys of one object.
const maxMembers = 1 << 20

// Fields returns the members of an object.
func (v Value) Fields() Fields {
	if v.Kind() != Object {
		return v.fieldsIn(nil)
	}
	return v.fieldsIn(make([]Value, 0, 8))
}

func (v Value) fieldsIn(buffer []Value) Fields {
	fields := Fields{Value: v, Members: buffer[:0]}
	if !v.is(Object) {
		return fields
	}
	for at := jsonscan.SkipSpace(v.Raw, 1); v.Raw[at] != '}'; {
		if len(fields.Members) == maxMembers {
			v.document.TooLarge(v.Offset, "more than %d keys in one object", maxMembers)
			break
		}
		keyEnd, _ := jsonscan.SkipValue(v.Raw, at, 0)
		name, colon := v.document.Intern(jsonscan.Unquote(v.Raw[at:keyEnd])), jsonscan.SkipSpace(v.Raw, keyEnd)
		var member Value
		member, at = v.child(name, jsonscan.SkipSpace(v.Raw, colon+1))
		fields.Members = append(fields.Members, member)
	}
	return fields
}

// Get returns a member. An absent one is Null, at the object's offset.
func (f Fields) Get(name string) Value {
	for index := len(f.Members) - 1; index >= 0; index-- {
		if f.Members[index].Name == name {
			return f.Members[index]
		}
	}
	return Value{Name: name, Offset: f.Offset, document: f.document}
}

// Has reports whether a member is there and not null.
func (f Fields) Has(name string) bool { return f.Get(name).Kind() != Null }

// child returns the value that starts at an index of Raw, and where the one after it starts.
func (v Value) child(name string, start int) (child Value, next int) {
	end, _ := jsonscan.SkipValue(v.Raw, start, MaxNesting)
	next = jsonscan.SkipSpace(v.Raw, end)
	if v.Raw[next] == ',' {
		next = jsonscan.SkipSpace(v.Raw, next+1)
	}
	return Value{Name: name, Offset: v.Offset + start, Raw: v.Raw[start:end], document: v.document}, next
}

func firstInvalid(text []byte) (offset int) {
	for {
		character, size := utf8.DecodeRune(text[offset:])
		if character == utf8.RuneError && size <= 1 {
			return offset
		}
		offset += size
	}
}
