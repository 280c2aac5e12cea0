package packfile

import (
	"bytes"
	"fmt"
	"math"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/greenroom/greenroom/world"
)

// encoder writes one entry's msgpack. It writes to memory, so no write fails.
type encoder struct {
	buffer  bytes.Buffer
	msgpack *msgpack.Encoder
	names   map[string]int
	// tilesets are the positions by which the entry refers to tilesets.
	tilesets *tilesetTable
	depth    int
	// err is the first value that the format cannot hold.
	err error
}

func newEncoder() *encoder {
	e := &encoder{names: map[string]int{}}
	e.msgpack = msgpack.NewEncoder(&e.buffer)
	return e
}

// reset starts another entry in the same memory.
func (e *encoder) reset() {
	e.buffer.Reset()
	clear(e.names)
	e.err = nil
}

func (e *encoder) array(length int)    { _ = e.msgpack.EncodeArrayLen(length) }
func (e *encoder) int64(value int64)   { _ = e.msgpack.EncodeInt(value) }
func (e *encoder) int(value int)       { e.int64(int64(value)) }
func (e *encoder) string(value string) { _ = e.msgpack.EncodeString(value) }

func (e *encoder) bytes(value []byte) {
	_ = e.msgpack.EncodeBytesLen(len(value))
	e.buffer.Write(value)
}

func (e *encoder) bool(value bool) { _ = e.msgpack.EncodeBool(value) }
func (e *encoder) null()           { _ = e.msgpack.EncodeNil() }

// float takes the shortest form that loses nothing: most coordinates are small whole numbers.
func (e *encoder) float(value float64) {
	switch bits := math.Float64bits(value); {
	case math.Abs(value) < 1<<31 && math.Float64bits(float64(int64(value))) == bits:
		e.int64(int64(value))
	case math.Float64bits(float64(float32(value))) == bits:
		_ = e.msgpack.EncodeFloat32(float32(value))
	default:
		_ = e.msgpack.EncodeFloat64(value)
	}
}

// name writes a string the first time, and its position among the entry's names after that.
func (e *encoder) name(value string) {
	if position, known := e.names[value]; known {
		e.int(position)
		return
	}
	e.names[value] = len(e.names)
	e.string(value)
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func encodeList[T any](e *encoder, items []T, encode func(*encoder, T)) {
	e.array(len(items))
	for _, item := range items {
		encode(e, item)
	}
}

// decoder reads one entry's msgpack. No length is believed before it is checked against the bytes
// that are left. The first failure sticks, and whatever is read after it is zero.
type decoder struct {
	data    []byte
	rest    bytes.Reader
	msgpack *msgpack.Decoder
	names   []string
	// tilesets are what the entry's tileset positions mean.
	tilesets []*world.Tileset
	// withoutTilesets reads every position as nil.
	withoutTilesets bool
	depth           int
	err             error
}

func newDecoder(data []byte) *decoder {
	d := &decoder{data: data}
	d.rest.Reset(data)
	d.msgpack = msgpack.NewDecoder(&d.rest)
	return d
}

func (d *decoder) failf(format string, arguments ...any) {
	if d.err == nil {
		d.err = corruptf("%s, at byte %d", fmt.Sprintf(format, arguments...), len(d.data)-d.rest.Len())
	}
}

func checked[T any](d *decoder, read func() (T, error)) (zero T) {
	if d.err != nil {
		return zero
	}
	value, err := read()
	if err != nil {
		d.failf("%v", err)
		return zero
	}
	return value
}

func (d *decoder) int64() int64 { return checked(d, d.msgpack.DecodeInt64) }
func (d *decoder) int() int     { return int(d.int64()) }

func (d *decoder) bool() bool { return checked(d, d.msgpack.DecodeBool) }

func (d *decoder) float() float64 { return checked(d, d.msgpack.DecodeFloat64) }

// below reads a whole number from 0 up to, but not including, limit.
func (d *decoder) below(limit int, what string) int {
	value := d.int()
	if value < 0 || value >= limit {
		d.failf("%s %d is out of range", what, value)
		return 0
	}
	return value
}

// peek returns the type code of the next value.
func (d *decoder) peek() byte { return checked(d, d.msgpack.PeekCode) }

// null reads a nil, if that is what comes next.
func (d *decoder) null() bool {
	return d.peek() == msgpcode.Nil && d.msgpack.DecodeNil() == nil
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

// length reads the header of something whose elements take at least a byte each.
func (d *decoder) length(read func() (int, error)) int {
	length := checked(d, read)
	if length < 0 || length > d.rest.Len() {
		d.failf("a length of %d with %d bytes left", length, d.rest.Len())
		return 0
	}
	return length
}

func (d *decoder) array() int { return d.length(d.msgpack.DecodeArrayLen) }

// record reads the header of an array that has a fixed number of fields.
func (d *decoder) record(fields int) {
	if length := d.array(); length != fields {
		d.failf("a record of %d fields where %d belong", length, fields)
	}
}

// bytes returns a part of the entry, not a copy.
func (d *decoder) bytes() []byte {
	length := d.length(d.msgpack.DecodeBytesLen)
	start := len(d.data) - d.rest.Len()
	d.rest.Reset(d.data[start+length:])
	return d.data[start : start+length]
}

func (d *decoder) string() string { return string(d.bytes()) }

func (d *decoder) finish() error {
	if d.rest.Len() > 0 {
		d.failf("%d bytes after the end", d.rest.Len())
	}
	return d.err
}

// trustedListLength is how many elements are allocated on the word of a header alone.
const trustedListLength = 256

// decodeList returns nil for an empty list.
func decodeList[T any](d *decoder, decode func(*decoder) T) []T {
	length := d.array()
	if length == 0 {
		return nil
	}
	items := make([]T, 0, min(length, trustedListLength))
	for len(items) < length && d.err == nil {
		items = append(items, decode(d))
	}
	return items
}
