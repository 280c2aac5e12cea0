package packfile

import (
	"bytes"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
)

// encoder writes one entry's msgpack. It writes to memory, which cannot fail.
type encoder struct {
	buffer  bytes.Buffer
	msgpack *msgpack.Encoder
}

func newEncoder() *encoder {
	e := &encoder{}
	e.msgpack = msgpack.NewEncoder(&e.buffer)
	return e
}

func (e *encoder) array(length int)    { _ = e.msgpack.EncodeArrayLen(length) }
func (e *encoder) int64(value int64)   { _ = e.msgpack.EncodeInt(value) }
func (e *encoder) int(value int)       { e.int64(int64(value)) }
func (e *encoder) string(value string) { _ = e.msgpack.EncodeString(value) }

func (e *encoder) bytes(value []byte) {
	_ = e.msgpack.EncodeBytesLen(len(value))
	e.buffer.Write(value)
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
	err     error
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
		d.rest.Reset(nil)
	}
}

func checked[T any](d *decoder, read func() (T, error)) T {
	value, err := read()
	if err != nil {
		d.failf("%v", err)
		var zero T
		return zero
	}
	return value
}

func (d *decoder) int64() int64 { return checked(d, d.msgpack.DecodeInt64) }
func (d *decoder) int() int     { return int(d.int64()) }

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
