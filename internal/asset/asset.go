// Package asset is the vocabulary of loading that decoders, actors and rooms share: what an asset
// is called, how it is decoded, and how it is asked for.
package asset

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	"github.com/greenroom/greenroom/internal/load/codec"
)

// The sentinels are documented in package loader.
var (
	ErrLocation  = errors.New("not a location inside the source")
	ErrNoDecoder = errors.New("no decoder")
	ErrMalformed = codec.ErrMalformed
	ErrTooLarge  = codec.ErrTooLarge
	ErrCycle     = errors.New("dependency cycle")

	ErrSuperseded = errors.New("superseded by a newer swap or reload")
)

// PartSeparator divides a file's path from the name of a part inside it. No path contains it.
const PartSeparator = "//"

// ID is what a request asks for.
type ID struct {
	Location string
	Type     reflect.Type
}

// Digest is a SHA-256, or a result of Sum.
type Digest = [sha256.Size]byte

// Key identifies a decoded value: equal keys are interchangeable, in any content version.
type Key struct {
	ID
	// Digest covers the bytes that the decoder read and the keys of its dependencies.
	Digest Digest
}

// Loaded is a decoded asset. It is immutable.
type Loaded struct {
	Key Key
	// Value is a pointer to Key.Type.
	Value any
	// Size is what it counts toward the memory limit.
	Size int64
}

// Split divides a location into the path of its file and the name of a part, which may be empty.
func Split(location string) (path, part string) {
	path, part, _ = strings.Cut(location, PartSeparator)
	return path, part
}

// CheckLocation refuses a location that could leave the source's root.
func CheckLocation(location string) error {
	switch path, _ := Split(location); {
	case path == "":
		return fmt.Errorf("%w: it is empty", ErrLocation)
	case strings.ContainsRune(path, '\\'):
		return fmt.Errorf("%w: write / in place of \\", ErrLocation)
	case strings.HasPrefix(path, "/") || strings.HasPrefix(path, "./"):
		return fmt.Errorf("%w: start from the source's root, with no leading / or ./", ErrLocation)
	case !fs.ValidPath(path):
		return ErrLocation
	}
	return nil
}

// Error is a failure of one location. A failed dependency nests, so the text shows the chain.
type Error struct {
	Location string
	// Line is counted from 1. It is 0 when it is unknown or the file is not text.
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Location == "" {
		return fmt.Sprintf(`"": %v`, e.Err)
	}
	if e.Line > 0 {
		return fmt.Sprintf("%s:%d: %v", e.Location, e.Line, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Location, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// At returns err as a failure of location, unless it already is one.
func At(location string, err error) error {
	path, _ := Split(location)
	//nolint:errorlint // Only the outermost error counts: a nested one belongs to a dependency.
	if located, ok := err.(*Error); err == nil || ok && (located.Location == location || located.Location == path) {
		return err
	}
	if inDocument, ok := err.(*codec.Error); ok { //nolint:errorlint // A wrapped one keeps its line in its text.
		located := &Error{Location: location, Line: inDocument.Line, Err: inDocument.Err}
		if len(inDocument.Further) > 0 {
			all := []error{inDocument.Err}
			for _, further := range inDocument.Further {
				all = append(all, At(location, further))
			}
			located.Err = errors.Join(all...)
		}
		return located
	}
	return &Error{Location: location, Err: err}
}
