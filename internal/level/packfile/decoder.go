package packfile

import (
	"fmt"
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/greenroom/greenroom/world"
)

// decoder reads one entry's msgpack. No length is believed before it is checked against the bytes
// that are left. The first failure sticks, and whatever is read after it is zero.
//
// It reads the few types that a pack uses straight from the entry. Most values are one byte, and
// the library's decoder spends several calls through interfaces on each.
type decoder struct {
	data []byte
	// rest is the part of data that has not been read. It is empty after a failure.
	rest  []byte
	names []string
	// tilesets are what the entry's tileset positions mean.
	tilesets []*world.Tileset
	// withoutTilesets reads every position as nil.
	withoutTilesets bool
	depth           int
	err             error
}

func newDecoder(data []byte) *decoder { return &decoder{data: data, rest: data} }

func (d *decoder) failf(format string, arguments ...any) {
	if d.err == nil {
		d.err = corruptf("%s, at byte %d", fmt.Sprintf(format, arguments...), len(d.data)-len(d.rest))
		d.rest = nil
	}
}

// noCode is the one byte that starts no msgpack value. It stands for the end of the entry.
const noCode = 0xc1

// peek returns the type code of the next value.
func (d *decoder) peek() byte {
	if len(d.rest) == 0 {
		return noCode
	}
	return d.rest[0]
}

// after takes a type code, and returns the number in the size bytes that follow it.
func (d *decoder) after(size int) (number uint64) {
	if len(d.rest) <= size {
		d.failf("the entry ends inside a value")
		return 0
	}
	for _, part := range d.rest[1 : 1+size] {
		number = number<<8 | uint64(part)
	}
	d.rest = d.rest[1+size:]
	return number
}

func (d *decoder) unexpected(wanted string) {
	if len(d.rest) == 0 {
		d.failf("the entry ends where %s belongs", wanted)
		return
	}
	d.failf("the code %#x where %s belongs", d.rest[0], wanted)
}

func (d *decoder) int64() int64 {
	switch code := d.peek(); {
	case msgpcode.IsFixedNum(code):
		d.rest = d.rest[1:]
		return int64(int8(code))
	case code >= msgpcode.Uint8 && code <= msgpcode.Uint64:
		return int64(d.after(1 << (code - msgpcode.Uint8)))
	case code >= msgpcode.Int8 && code <= msgpcode.Int64:
		size := 1 << (code - msgpcode.Int8)
		unused := 64 - 8*size
		return int64(d.after(size)) << unused >> unused
	}
	d.unexpected("a whole number")
	return 0
}

func (d *decoder) int() int { return int(d.int64()) }

func (d *decoder) float() float64 {
	switch d.peek() {
	case msgpcode.Float:
		return float64(math.Float32frombits(uint32(d.after(4))))
	case msgpcode.Double:
		return math.Float64frombits(d.after(8))
	}
	return float64(d.int64())
}

func (d *decoder) bool() bool {
	code := d.peek()
	if code != msgpcode.True && code != msgpcode.False {
		d.unexpected("true or false")
		return false
	}
	d.rest = d.rest[1:]
	return code == msgpcode.True
}

// below reads a whole number from 0 up to, but not including, limit.
func (d *decoder) below(limit int, what string) int {
	value := d.int()
	if value < 0 || value >= limit {
		d.failf("%s %d is out of range", what, value)
		return 0
	}
	return value
}

// null reads a nil, if that is what comes next.
func (d *decoder) null() bool {
	if d.peek() != msgpcode.Nil {
		return false
	}
	d.rest = d.rest[1:]
	return true
}

func (d *decoder) name() string {
	if msgpcode.IsString(d.peek()) {
		name := d.string()
		d.names = append(d.names, name)
		return name
	}
	if position := d.below(len(d.names), "name"); d.err == nil {
		return d.names[position]
	}
	return ""
}

// length checks the length of something whose elements take at least a byte each.
func (d *decoder) length(claimed uint64) int {
	if claimed > uint64(len(d.rest)) {
		d.failf("a length of %d with %d bytes left", claimed, len(d.rest))
		return 0
	}
	return int(claimed)
}

func (d *decoder) array() int {
	switch code := d.peek(); {
	case msgpcode.IsFixedArray(code):
		d.rest = d.rest[1:]
		return d.length(uint64(code & msgpcode.FixedArrayMask))
	case code == msgpcode.Array16 || code == msgpcode.Array32:
		return d.length(d.after(2 << (code - msgpcode.Array16)))
	}
	d.unexpected("an array")
	return 0
}

// record reads the header of an array that has a fixed number of fields.
func (d *decoder) record(fields int) {
	if length := d.array(); length != fields {
		d.failf("a record of %d fields where %d belong", length, fields)
	}
}

// bytes reads a string or binary data. It returns a part of the entry, not a copy.
func (d *decoder) bytes() []byte {
	var length int
	switch code := d.peek(); {
	case msgpcode.IsFixedString(code):
		d.rest = d.rest[1:]
		length = d.length(uint64(code & msgpcode.FixedStrMask))
	case code >= msgpcode.Str8 && code <= msgpcode.Str32:
		length = d.length(d.after(1 << (code - msgpcode.Str8)))
	case code >= msgpcode.Bin8 && code <= msgpcode.Bin32:
		length = d.length(d.after(1 << (code - msgpcode.Bin8)))
	default:
		d.unexpected("a string")
	}
	taken := d.rest[:length]
	d.rest = d.rest[length:]
	return taken
}

func (d *decoder) string() string { return string(d.bytes()) }

func (d *decoder) finish() error {
	if len(d.rest) > 0 {
		d.failf("%d bytes after the end", len(d.rest))
	}
	return d.err
}

// trustedListLength is how many elements are allocated on the word of a header alone.
const trustedListLength = 256

// decodeList returns nil for an empty list.
func decodeList[T any](d *decoder, decode func(*decoder) T) []T {
	return decodeTrusting(d, trustedListLength, decode)
}

func decodeTrusting[T any](d *decoder, trusted int, decode func(*decoder) T) []T {
	length := d.array()
	if length == 0 {
		return nil
	}
	items := make([]T, 0, min(length, trusted))
	for len(items) < length && d.err == nil {
		items = append(items, decode(d))
	}
	return items
}
