package asset

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/fault"
)

// DefaultMaxFileBytes is the largest file that a decoder may read, unless configured.
const DefaultMaxFileBytes = 256 << 20

// File is one decode in progress. It belongs to one goroutine at a time.
type File struct {
	ctx      context.Context
	source   fs.FS
	id       ID
	maxBytes int64

	decoder *Decoder
	value   any
	needs   []*Need
	then    func() error
	read    int64
}

// Need is a dependency that a decoder has named. Whoever drives the decode fills in the outcome.
type Need struct {
	ID       ID
	Optional bool
	Loaded   *Loaded
	Err      error
}

// NewFile prepares the decode of id.
func NewFile(ctx context.Context, source fs.FS, id ID, maxBytes int64) *File {
	return &File{ctx: ctx, source: source, id: id, maxBytes: maxBytes}
}

// Context ends when nobody wants the asset any more.
func (f *File) Context() context.Context { return f.ctx }

// Location is what was asked for.
func (f *File) Location() string { return f.id.Location }

// Format is the format of the file that was asked for.
func (f *File) Format() string {
	path, _ := Split(f.id.Location)
	return FormatOf(f.source, path)
}

// ReadFile reads a whole file of the source, within the size limit.
func (f *File) ReadFile(path string) ([]byte, error) {
	if err := CheckLocation(path); err != nil {
		return nil, At(path, err)
	}
	file, err := f.source.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	if info.Size() <= f.maxBytes {
		data.Grow(int(max(info.Size(), 0)) + bytes.MinRead)
		if _, err := data.ReadFrom(io.LimitReader(file, f.maxBytes+1)); err != nil {
			return nil, err
		}
	}
	if max(info.Size(), int64(data.Len())) > f.maxBytes {
		return nil, At(path, fmt.Errorf("%w: the file is larger than %d bytes", ErrTooLarge, f.maxBytes))
	}
	f.read += int64(data.Len())
	return data.Bytes(), nil
}

// Unmarshal reads the file that was asked for as a JSON, YAML or msgpack document.
func (f *File) Unmarshal(into any) error {
	path, _ := Split(f.id.Location)
	data, err := f.ReadFile(path)
	if err != nil {
		return err
	}
	return At(path, codec.Unmarshal(f.Format(), data, into))
}

// wholePath returns the path, for a decoder that knows no parts.
func (f *File) wholePath() (string, error) {
	path, part := Split(f.id.Location)
	if part != "" {
		return "", fmt.Errorf("%w makes %v from a part of a file", ErrNoDecoder, f.id.Type)
	}
	return path, nil
}

// ReadDir lists the names of the files in a folder of the source, sorted.
func (f *File) ReadDir(path string) ([]string, error) {
	if err := CheckLocation(path); err != nil {
		return nil, At(path, err)
	}
	entries, err := fs.ReadDir(f.source, path)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Need names a dependency.
func (f *File) Need(id ID, optional bool) *Need {
	need := &Need{ID: id, Optional: optional}
	f.needs = append(f.needs, need)
	return need
}

// Then sets what runs once the dependencies named so far have ended.
func (f *File) Then(finish func() error) { f.then = finish }

// Step runs the decoder, or what it left for later. It returns the dependencies that must end
// before the next Step; when there are none, the decode is over.
func (f *File) Step(decoders *Decoders) ([]*Need, error) {
	err := fault.Guard(func() error {
		if f.decoder == nil {
			if err := f.begin(decoders); err != nil {
				return err
			}
		}
		for f.then != nil && len(f.needs) == 0 {
			finish := f.then
			f.then = nil
			if err := finish(); err != nil {
				return err
			}
		}
		return nil
	})
	needs := f.needs
	f.needs = nil
	return needs, At(f.id.Location, err)
}

func (f *File) begin(decoders *Decoders) (err error) {
	if err := CheckLocation(f.id.Location); err != nil {
		return err
	}
	if f.decoder, err = decoders.Find(f.id.Type, f.Format()); err != nil {
		return err
	}
	f.value, err = f.decoder.decode(f)
	return err
}
