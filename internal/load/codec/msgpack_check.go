package codec

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// CheckMsgpack refuses a document that could crash the msgpack library: one that declares more
// than it holds, nests too deeply, or has an extension value, inside which the library's map decoder
// would read. It also refuses trailing bytes.
//
// It can't know how large the elements of a Go slice will be. [Unmarshal] does, and limits that too.
func CheckMsgpack(data []byte) error {
	scan := msgpackScan{data: data, memory: allowanceFor(len(data))}
	return scan.run(anything)
}

type valueKind uint8

const (
	otherValue valueKind = iota
	unsignedValue
	signedValue
	doubleValue
	bytesValue
	extensionValue
	listValue
	mapValue
)

// head is a msgpack value without its children.
type head struct {
	kind  valueKind
	width int
	// number is an integer, the bits of a float, or the length of the payload that ends the head.
	number uint64
	// children counts a map's keys and values separately.
	children int
}

// layouts gives the kind of each code from Nil to Map32, and the width of the number after it.
var layouts = [...]struct {
	kind  valueKind
	width int
}{
	{}, {}, {}, {},
	{bytesValue, 1}, {bytesValue, 2}, {bytesValue, 4},
	{extensionValue, 1}, {extensionValue, 2}, {extensionValue, 4},
	{otherValue, 4}, {doubleValue, 8},
	{unsignedValue, 1}, {unsignedValue, 2}, {unsignedValue, 4}, {unsignedValue, 8},
	{signedValue, 1}, {signedValue, 2}, {signedValue, 4}, {signedValue, 8},
	{extensionValue, 0}, {extensionValue, 0}, {extensionValue, 0}, {extensionValue, 0}, {extensionValue, 0},
	{bytesValue, 1}, {bytesValue, 2}, {bytesValue, 4},
	{listValue, 2}, {listValue, 4}, {mapValue, 2}, {mapValue, 4},
}

var errTruncated = errors.New("the document is cut short")

func readHead(data []byte) (head, error) {
	if len(data) == 0 {
		return head{}, errTruncated
	}
	h := head{width: 1}
	switch code := data[0]; {
	case code <= msgpcode.PosFixedNumHigh:
		return head{kind: unsignedValue, width: 1, number: uint64(code)}, nil
	case code >= msgpcode.NegFixedNumLow:
		return head{kind: signedValue, width: 1, number: uint64(int8(code))}, nil
	case code <= msgpcode.FixedMapHigh:
		h.kind = mapValue
		h.number = uint64(code & msgpcode.FixedMapMask)
	case code <= msgpcode.FixedArrayHigh:
		h.kind = listValue
		h.number = uint64(code & msgpcode.FixedArrayMask)
	case code <= msgpcode.FixedStrHigh:
		h.kind = bytesValue
		h.number = uint64(code & msgpcode.FixedStrMask)
	case code == msgpcode.Nil+1:
		return h, fmt.Errorf("%#x is not a msgpack code", code)
	case code >= msgpcode.FixExt1 && code <= msgpcode.FixExt16:
		h.kind = extensionValue
		h.number = 1 << (code - msgpcode.FixExt1)
	default:
		layout := layouts[code-msgpcode.Nil]
		h.kind = layout.kind
		h.width += layout.width
		if len(data) < h.width {
			return h, errTruncated
		}
		for _, digit := range data[1:h.width] {
			h.number = h.number<<8 | uint64(digit)
		}
	}
	switch h.kind {
	case signedValue:
		unused := 64 - 8*(h.width-1)
		h.number = uint64(int64(h.number) << unused >> unused)
	case bytesValue:
		h.width += int(h.number)
	case extensionValue:
		h.width += 1 + int(h.number)
	case listValue:
		h.children = int(h.number)
	case mapValue:
		h.children = 2 * int(h.number)
	}
	// Every child takes at least a byte.
	if h.width+h.children > len(data) {
		return h, errTruncated
	}
	return h, nil
}

// msgpackScan walks a document without recursion.
type msgpackScan struct {
	data       []byte
	offset     int
	memory     allowance
	timestamps bool
	// skipUnknown allows keys that a struct has no field for.
	skipUnknown bool
	// wideFloats are the offsets of 64-bit floats that are meant for a float32.
	wideFloats []int
}

type msgpackContainer struct {
	shape          *shape
	isMap          bool
	seen, children int
	// field is the index of the struct field that is being read, or -1.
	field int
}

func (s *msgpackScan) run(root *shape) error {
	open := make([]msgpackContainer, 1, 16)
	open[0] = msgpackContainer{shape: &shape{element: root}, children: 1, field: -1}
	for len(open) > 0 {
		top := &open[len(open)-1]
		if top.seen == top.children {
			open = open[:len(open)-1]
			continue
		}
		h, want, err := s.next(top)
		if err == nil && h.children > 0 && len(open) > MaxDepth {
			err = errTooDeep
		}
		if err != nil {
			if top.field >= 0 {
				err = fmt.Errorf("field %q: %w", top.shape.fields[top.field].name, err)
			}
			return Malformed(0, fmt.Errorf("byte %d: %w", s.offset, err))
		}
		s.offset += h.width
		top.seen++
		if h.children > 0 {
			open = append(open, msgpackContainer{shape: want, isMap: h.kind == mapValue, children: h.children, field: -1})
		}
	}
	if s.offset < len(s.data) {
		return Malformed(0, fmt.Errorf("%d bytes follow the document", len(s.data)-s.offset))
	}
	return nil
}

// next reads and checks the head of a container's next child.
func (s *msgpackScan) next(parent *msgpackContainer) (h head, want *shape, err error) {
	h, err = readHead(s.data[s.offset:])
	if err != nil {
		return h, nil, err
	}
	isKey := parent.isMap && parent.seen%2 == 0
	isStruct := parent.shape.kind == reflect.Struct
	switch {
	case isStruct && isKey:
		parent.field, err = s.fieldOf(parent.shape, h)
		return h, anything, err
	case isStruct && parent.isMap && parent.field < 0:
		want = anything
	case isStruct:
		if !parent.isMap {
			if parent.children != parent.shape.written {
				return h, nil, fmt.Errorf("a list of %d values does not fit %v", parent.children, parent.shape.typ)
			}
			parent.field = parent.seen
		}
		want = parent.shape.fields[parent.field].shape
	case isKey:
		want = parent.shape.key
	default:
		want = parent.shape.element
	}
	return h, want, s.check(h, want)
}

// fieldOf returns the index of the field that a key names, or -1.
func (s *msgpackScan) fieldOf(owner *shape, key head) (int, error) {
	if key.kind != bytesValue {
		return -1, fmt.Errorf("a key of %v is not a string", owner.typ)
	}
	end := s.offset + key.width
	name := s.data[end-int(key.number) : end]
	if index, known := owner.byName[string(name)]; known {
		return index, nil
	}
	if s.skipUnknown {
		return -1, nil
	}
	return -1, owner.unknownField(string(name))
}

func (s *msgpackScan) check(h head, want *shape) error {
	size := want.pointee
	switch h.kind {
	case unsignedValue, signedValue:
		return checkInteger(h, want)
	case doubleValue:
		if want.kind == reflect.Float32 {
			if value := math.Float64frombits(h.number); want.typ.OverflowFloat(value) {
				return fmt.Errorf("number %v does not fit %v", value, want.typ)
			}
			s.wideFloats = append(s.wideFloats, s.offset)
		}
	case extensionValue:
		const timestampType = 0xff
		wantsTime := want.typ == reflect.TypeFor[time.Time]() || want.typ.Kind() == reflect.Interface
		if !s.timestamps || !wantsTime || s.data[s.offset+h.width-int(h.number)-1] != timestampType {
			return errors.New("an extension value is not allowed here")
		}
	case listValue:
		if err := want.checkLength(h.children); err != nil {
			return err
		}
		size += int64(h.number) * want.element.size
	case mapValue:
		size += int64(h.number) * (want.key.size + want.element.size)
	}
	return s.memory.spend(size)
}

func checkInteger(h head, want *shape) error {
	negative := h.kind == signedValue && int64(h.number) < 0
	var overflows bool
	switch want.kind {
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		overflows = !negative && h.number > math.MaxInt64 || want.typ.OverflowInt(int64(h.number))
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		overflows = negative || want.typ.OverflowUint(h.number)
	}
	switch {
	case !overflows:
		return nil
	case negative:
		return fmt.Errorf("number %d does not fit %v", int64(h.number), want.typ)
	default:
		return fmt.Errorf("number %d does not fit %v", h.number, want.typ)
	}
}
