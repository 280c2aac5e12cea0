package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/greenroom/greenroom/internal/base/fault"
)

func unmarshalMsgpack(data []byte, into any) error { return decodeMsgpack(data, into, false) }

// decodeMsgpack passes over the keys that a struct has no field for if skipUnknown is set.
func decodeMsgpack(data []byte, into any, skipUnknown bool) error {
	typ := reflect.TypeOf(into).Elem()
	if err := msgpackTypeOf(typ).fatal; err != nil {
		return err
	}
	scan := msgpackScan{data: data, memory: allowanceFor(len(data)), timestamps: true, skipUnknown: skipUnknown}
	if err := scan.run(shapeOf(typ, true)); err != nil {
		return err
	}
	// A fresh decoder, because a pooled one can keep the input of a failed decode.
	decoder := msgpack.NewDecoder(bytes.NewReader(narrowFloats(data, scan.wideFloats)))
	decoder.SetCustomStructTag("json")
	decoder.DisallowUnknownFields(!skipUnknown)
	if err := callLibrary(func() error { return decoder.Decode(into) }); err != nil {
		return Malformed(0, fmt.Errorf("it does not fit %T: %s", into, strings.TrimPrefix(err.Error(), "msgpack: ")))
	}
	return nil
}

// callLibrary turns a panic into a plain error. The library panics on some input, such as a list as
// the key of a map.
func callLibrary(call func() error) error {
	err := fault.Guard(call)
	if crash, ok := errors.AsType[*fault.Panic](err); ok {
		return fmt.Errorf("%v", crash.Value)
	}
	return err
}

// narrowFloats rewrites the 64-bit floats at offsets as 32-bit ones. Most encoders write only the
// former, and the library refuses them for a float32.
func narrowFloats(data []byte, offsets []int) []byte {
	if len(offsets) == 0 {
		return data
	}
	narrowed, copied := make([]byte, 0, len(data)), 0
	for _, offset := range offsets {
		value := math.Float64frombits(binary.BigEndian.Uint64(data[offset+1:]))
		narrowed = append(append(narrowed, data[copied:offset]...), msgpcode.Float)
		narrowed = binary.BigEndian.AppendUint32(narrowed, math.Float32bits(float32(value)))
		copied = offset + 9
	}
	return append(narrowed, data[copied:]...)
}

// msgpackWriter keeps the memory that encoding needs from one value to the next.
type msgpackWriter struct {
	output  bytes.Buffer
	encoder *msgpack.Encoder
	// entries is a stack of the entries of the maps that are being sorted.
	entries [][]byte
	sorted  []byte
}

var msgpackWriters = sync.Pool{New: func() any { return &msgpackWriter{encoder: msgpack.NewEncoder(nil)} }}

func marshalMsgpack(value any) ([]byte, error) {
	w := msgpackWriters.Get().(*msgpackWriter)
	defer msgpackWriters.Put(w)
	w.output.Reset()
	w.encoder.Reset(&w.output)
	w.encoder.SetCustomStructTag("json")
	w.encoder.UseCompactInts(true)
	if err := callLibrary(func() error { return w.encoder.Encode(value) }); err != nil {
		return nil, err
	}
	w.entries = w.entries[:0]
	if _, err := w.sortMaps(w.output.Bytes(), 0); err != nil {
		return nil, err
	}
	return bytes.Clone(w.output.Bytes()), nil
}

// sortMaps orders the entries of every map in the value at the start of data, in place, and
// returns the value's length. The library sorts only three types of map.
func (w *msgpackWriter) sortMaps(data []byte, depth int) (int, error) {
	head, err := readHead(data)
	if err != nil || head.children == 0 {
		return head.width, err
	}
	if depth >= MaxDepth {
		return 0, errTooDeep
	}
	first, start, end := len(w.entries), head.width, head.width
	for index := range head.children {
		length, err := w.sortMaps(data[end:], depth+1)
		if err != nil {
			return 0, err
		}
		end += length
		if head.kind == mapValue && index%2 == 1 {
			w.entries = append(w.entries, data[start:end])
			start = end
		}
	}
	slices.SortFunc(w.entries[first:], bytes.Compare)
	w.sorted = w.sorted[:0]
	for _, entry := range w.entries[first:] {
		w.sorted = append(w.sorted, entry...)
	}
	copy(data[head.width:], w.sorted)
	w.entries = w.entries[:first]
	return end, nil
}
