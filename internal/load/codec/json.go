package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/base/jsonscan"
)

func unmarshalJSON(data []byte, into any) error {
	text, err := Text(data)
	if err != nil {
		return malformed(0, err)
	}
	if !utf8.Valid(text) {
		// encoding/json would silently replace the bytes.
		return malformed(lineAt(text, bytes.IndexRune(text, utf8.RuneError)), errors.New("the text is not UTF-8"))
	}
	return decodeJSON(text, into, allowanceFor(text))
}

func decodeJSON(text []byte, into any, memory allowance) error {
	scan := jsonCheck{Scanner: jsonscan.Scanner{Text: text}, memory: memory}
	// The scan assumes valid syntax. Where that is wrong, the syntax error is the one to report.
	if err := scan.run(shapeOf(reflect.TypeOf(into).Elem(), false)); err != nil && (errors.Is(err, errTooDeep) || json.Valid(text)) {
		return malformed(lineAt(text, scan.Start), err)
	}
	err := json.Unmarshal(text, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return malformed(lineAt(text, int(syntax.Offset)-1), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		cause := fmt.Errorf("%.80s does not fit %v", mismatch.Value, mismatch.Type)
		if mismatch.Field != "" {
			cause = fmt.Errorf("field %q: %w", mismatch.Field, cause)
		}
		return malformed(lineAt(text, int(mismatch.Offset)-1), cause)
	}
	if err != nil {
		return malformed(0, err)
	}
	return nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:max(0, min(offset, len(text)))], []byte{'\n'})
}

// jsonCheck checks keys, depth and memory before encoding/json decodes anything.
type jsonCheck struct {
	jsonscan.Scanner
	memory allowance
}

type jsonContainer struct {
	shape  *shape
	object bool
	length int
	// fieldsSeen covers a struct's first 64 fields, which spares most structs the map.
	fieldsSeen uint64
	keysSeen   map[string]bool
}

func (s *jsonCheck) run(next *shape) error {
	open := make([]jsonContainer, 0, 8)
	wantKey := false
	for char := s.Next(); char != 0; char = s.Next() {
		var err error
		switch char {
		case '"':
			if wantKey {
				wantKey = false
				next, err = s.key(&open[len(open)-1], jsonscan.Unquote(s.Token()))
			}
		case '}', ']':
			open, wantKey = open[:max(0, len(open)-1)], false
		case '{', '[':
			if len(open) == MaxDepth {
				return errTooDeep
			}
			open = append(open, jsonContainer{shape: next, object: char == '{'})
			fallthrough
		case ',':
			if len(open) == 0 {
				return nil
			}
			top := &open[len(open)-1]
			top.length++
			next, wantKey = top.shape.element, top.object
			if !top.object {
				err = errors.Join(top.shape.checkLength(top.length), s.spendOn(top, char))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// spendOn pays for a list's next element, unless the list turns out to be empty.
func (s *jsonCheck) spendOn(list *jsonContainer, after byte) error {
	if after == '[' && bytes.HasPrefix(bytes.TrimLeft(s.Text[s.End:], " \t\r\n"), []byte{']'}) {
		return nil
	}
	return s.memory.spend(list.shape.element.size + list.shape.element.pointee)
}

// key returns the shape of the value that follows a key.
func (s *jsonCheck) key(object *jsonContainer, name []byte) (*shape, error) {
	value, size, bit := object.shape.element, object.shape.key.size+object.shape.element.size, uint64(0)
	if object.shape.kind == reflect.Struct {
		index, err := object.shape.find(name)
		if err != nil {
			return nil, err
		}
		value, size, bit = object.shape.fields[index].shape, 0, 1<<index
	}
	if object.fieldsSeen&bit != 0 || object.keysSeen[string(name)] {
		return nil, fmt.Errorf("%.80q is given twice", name)
	}
	object.fieldsSeen |= bit
	if bit == 0 {
		if object.keysSeen == nil {
			object.keysSeen = map[string]bool{}
		}
		object.keysSeen[string(name)] = true
	}
	return value, s.memory.spend(size + value.pointee)
}

func marshalJSON(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return text.Bytes(), err
}
