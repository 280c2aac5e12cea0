package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/greenroom/greenroom/internal/base/fault"
)

func unmarshalMsgpack(data []byte, into any) error {
	scan := msgpackScan{data: data, memory: allowanceFor(data), timestamps: true}
	if err := scan.run(shapeOf(into, true)); err != nil {
		return err
	}
	// A fresh decoder, because a pooled one can keep the input of a failed decode.
	decoder := msgpack.NewDecoder(bytes.NewReader(narrowFloats(data, scan.wideFloats)))
	decoder.SetCustomStructTag("json")
	decoder.DisallowUnknownFields(true)
	// The library panics on some input, such as a list as the key of a map.
	if err := fault.Guard(func() error { return decoder.Decode(into) }); err != nil {
		if crash, ok := errors.AsType[*fault.Panic](err); ok {
			err = fmt.Errorf("%v", crash.Value)
		}
		return malformed(0, fmt.Errorf("it does not fit %T: %s", into, strings.TrimPrefix(err.Error(), "msgpack: ")))
	}
	return nil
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

func marshalMsgpack(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := msgpack.NewEncoder(&data)
	encoder.SetCustomStructTag("json")
	encoder.UseCompactInts(true)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	_, err := sortMaps(data.Bytes())
	return data.Bytes(), err
}

// sortMaps orders the entries of every map in the value at the start of data, in place, and
// returns the value's length. The library sorts only three types of map.
func sortMaps(data []byte) (int, error) {
	head, err := readHead(data)
	if err != nil {
		return 0, err
	}
	end := head.width
	var entries [][]byte
	for index, start := 0, end; index < head.children; index++ {
		length, err := sortMaps(data[end:])
		if err != nil {
			return 0, err
		}
		if end += length; head.kind == mapValue && index%2 == 1 {
			entries, start = append(entries, data[start:end]), end
		}
	}
	slices.SortFunc(entries, bytes.Compare)
	copy(data[head.width:], slices.Concat(entries...))
	return end, nil
}
