package packfile

import (
	"bytes"
	"math"

	"github.com/vmihailenco/msgpack/v5"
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
