package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/greenroom/greenroom/internal/base/jsonscan"
)

// StateJSON returns saved state as compact JSON, for people to read. It needs no Go type.
//
// What JSON lacks becomes text: a time, an infinite number, and a key that is a number. Bytes are
// shown as text if they are printable, as those of a MarshalText method are, and otherwise as base64.
// A map whose keys are lists or structs becomes a list of pairs.
func StateJSON(data []byte) ([]byte, error) { return msgpackAsJSON(data, anything) }

func msgpackAsJSON(data []byte, want *shape) ([]byte, error) {
	scan := msgpackScan{data: data, memory: allowanceFor(len(data)), timestamps: true}
	if err := scan.run(anything); err != nil {
		return nil, err
	}
	reader := stateReader{rest: data}
	text, err := reader.value(want)
	if err != nil {
		return nil, Malformed(0, err)
	}
	return text, nil
}

// stateReader turns a document that has been scanned, and so has a bounded depth, into JSON.
type stateReader struct {
	rest []byte
}

func (r *stateReader) value(want *shape) ([]byte, error) {
	head, err := readHead(r.rest)
	if err != nil {
		return nil, err
	}
	encoded := r.rest[:head.width]
	r.rest = r.rest[head.width:]
	if head.kind != listValue && head.kind != mapValue {
		return scalarJSON(encoded, want)
	}
	children := make([][]byte, head.children)
	for index := range children {
		inner := want.element
		if head.kind == mapValue && index%2 == 0 {
			inner = anything
		} else if head.kind == mapValue {
			if found := want.index(jsonscan.Unquote(children[index-1])); found >= 0 {
				inner = want.fields[found].shape
			}
		}
		children[index], err = r.value(inner)
		if err != nil {
			return nil, err
		}
	}
	if head.kind == listValue {
		return fmt.Appendf(nil, "[%s]", bytes.Join(children, []byte{','})), nil
	}
	return mapJSON(children), nil
}

// mapJSON joins keys and values, which alternate in children.
func mapJSON(children [][]byte) []byte {
	simpleKeys := true
	for index := 0; index < len(children); index += 2 {
		simpleKeys = simpleKeys && children[index][0] != '[' && children[index][0] != '{'
	}
	var entries [][]byte
	for index := 0; index < len(children); index += 2 {
		key := children[index]
		format := `"%s":%s`
		if !simpleKeys {
			format = "[%s,%s]"
		} else if key[0] == '"' {
			format = "%s:%s"
		}
		entries = append(entries, fmt.Appendf(nil, format, key, children[index+1]))
	}
	if !simpleKeys {
		return fmt.Appendf(nil, "[%s]", bytes.Join(entries, []byte{','}))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(entries, []byte{','}))
}

func scalarJSON(encoded []byte, want *shape) ([]byte, error) {
	var value any
	if err := msgpack.Unmarshal(encoded, &value); err != nil {
		return nil, err
	}
	switch typed := value.(type) {
	case []byte:
		if !want.isBytes() && utf8.Valid(typed) && !bytes.ContainsFunc(typed, unicode.IsControl) {
			value = string(typed)
		}
	case time.Time:
		value = typed.UTC().Format(time.RFC3339Nano)
	}
	text, err := json.Marshal(value)
	if err != nil {
		// The value is NaN or infinite.
		return json.Marshal(fmt.Sprint(value))
	}
	return text, nil
}
