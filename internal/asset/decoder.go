package asset

import (
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"strings"
)

// Decoder makes values of one type from files of some formats.
type Decoder struct {
	typ     reflect.Type
	formats []string
	decode  func(*File) (any, error)
	dispose func(any)
	size    func(any) int64
}

// NewDecoder describes a decoder. No formats means all of them. dispose and size may be nil.
func NewDecoder(typ reflect.Type, formats []string, decode func(*File) (any, error), dispose func(any), size func(any) int64) Decoder {
	return Decoder{typ: typ, formats: formats, decode: decode, dispose: dispose, size: size}
}

// Dispose runs the game's dispose hook, if there is one.
func (d *Decoder) Dispose(value any) {
	if d.dispose != nil {
		d.dispose(value)
	}
}

type decoderKey struct {
	typ    reflect.Type
	format string
}

// Decoders chooses a decoder by type and format. It is immutable.
type Decoders struct {
	byKey map[decoderKey]*Decoder
}

// NewDecoders indexes decoders. A later one replaces an earlier one of the same type and format.
func NewDecoders(decoders ...Decoder) *Decoders {
	table := &Decoders{byKey: map[decoderKey]*Decoder{}}
	for _, decoder := range decoders {
		if len(decoder.formats) == 0 {
			table.byKey[decoderKey{typ: decoder.typ}] = &decoder
		}
		for _, format := range decoder.formats {
			table.byKey[decoderKey{decoder.typ, strings.ToLower(format)}] = &decoder
		}
	}
	return table
}

// Find returns the decoder for a type and a format.
func (d *Decoders) Find(typ reflect.Type, format string) (*Decoder, error) {
	for _, key := range []decoderKey{{typ, format}, {typ: typ}} {
		if decoder := d.byKey[key]; decoder != nil {
			return decoder, nil
		}
	}
	return nil, fmt.Errorf("%w makes %v from %q", ErrNoDecoder, typ, format)
}

// FormatOf returns the format of the file at filePath: what the source says, or else its
// extension in lower case.
func FormatOf(source fs.FS, filePath string) string {
	if formatter, ok := source.(interface{ Format(string) string }); ok {
		if format := formatter.Format(filePath); format != "" {
			return format
		}
	}
	return strings.ToLower(path.Ext(filePath))
}
