package asset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

// ReadKind is a question that a decoder can put to its source.
type ReadKind uint8

// The kinds of read.
const (
	ReadFormat ReadKind = iota
	ReadFolder
	// ReadBytes is a file that was hashed here, and ReadSHA256 one whose digest the source gave.
	ReadBytes
	ReadSHA256
	// ReadMatches is the files of a folder that have an extension. Its path is a MatchPattern.
	ReadMatches
)

// Read is one question to a source, and a digest of the answer, which may have been an error.
type Read struct {
	Path    string
	Kind    ReadKind
	Missing bool
	Digest  Digest
	// Used, unless it is zero, is a digest of as much of the file as the decoder used.
	Used Digest
}

var seeds = [...]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// Sum is a 128-bit hash under seeds that are secret and last as long as the process. Keys never leave
// the process, and on a processor without SHA instructions SHA-256 costs as much as parsing a map.
func Sum(data []byte) (digest Digest) {
	for index, seed := range seeds {
		binary.LittleEndian.PutUint64(digest[8*index:], maphash.Bytes(seed, data))
	}
	return digest
}

// Cost is what a file has taken from its source so far.
type Cost struct {
	Files   int
	Bytes   int64
	Reading time.Duration
}

// NewTrackedFile is NewFile for a decode that records its reads.
func NewTrackedFile(ctx context.Context, source fs.FS, id ID, maxBytes int64) *File {
	file := NewFile(ctx, source, id, maxBytes)
	file.tracked = true
	return file
}

// Reads lists what a tracked file has read, in order.
func (f *File) Reads() []Read { return f.reads }

// Cost returns what has been read so far.
func (f *File) Cost() Cost { return f.cost }

// Format is the format of the file that was asked for.
func (f *File) Format() string {
	if f.format == nil {
		path, _ := Split(f.id.Location)
		f.format = new(FormatOf(f.source, path))
		f.record(ReadFormat, path, []byte(*f.format), nil)
	}
	return *f.format
}

// formatOf is Format for any file of the source.
func (f *File) formatOf(path string) string {
	if own, _ := Split(f.id.Location); path == own {
		return f.Format()
	}
	format := FormatOf(f.source, path)
	f.record(ReadFormat, path, []byte(format), nil)
	return format
}

// ReadFile reads a whole file of the source, within the size limit.
func (f *File) ReadFile(path string) ([]byte, error) { return f.ReadInto(nil, path) }

// ReadInto is ReadFile that uses buffer's memory if there is enough of it.
func (f *File) ReadInto(buffer []byte, path string) ([]byte, error) {
	data, err := f.readFile(buffer, path)
	if err == nil && f.tracked {
		if digest, known := f.knownDigest(path); known {
			f.reads = append(f.reads, Read{Path: path, Kind: ReadSHA256, Digest: digest})
			return data, nil
		}
	}
	f.record(ReadBytes, path, data, err)
	return data, err
}

func (f *File) readFile(buffer []byte, path string) ([]byte, error) {
	if err := f.mayRead(path); err != nil {
		return nil, err
	}
	f.cost.Files++
	defer f.countReading(time.Now())
	file, err := f.source.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(buffer[:0])
	if info.Size() <= f.maxBytes {
		data.Grow(int(max(info.Size(), 0)) + bytes.MinRead)
		// One byte past the limit shows a file that is longer than it said.
		if _, err := data.ReadFrom(io.LimitReader(file, max(f.maxBytes, f.maxBytes+1))); err != nil {
			return nil, err
		}
	}
	if max(info.Size(), int64(data.Len())) > f.maxBytes {
		return nil, At(path, fmt.Errorf("%w: the file is larger than %d bytes", ErrTooLarge, f.maxBytes))
	}
	f.cost.Bytes += int64(data.Len())
	if f.direct != nil {
		f.direct.files[path] = true
	}
	return data.Bytes(), nil
}

func (f *File) countReading(start time.Time) { f.cost.Reading += time.Since(start) }

// ReadDir lists the names of the files in a folder of the source, sorted.
func (f *File) ReadDir(path string) ([]string, error) {
	if err := f.mayRead(path); err != nil {
		f.record(ReadFolder, path, nil, err)
		return nil, err
	}
	defer f.countReading(time.Now())
	entries, err := f.listings().Read(f.source, path)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	f.record(ReadFolder, path, []byte(strings.Join(names, "/")), err)
	return names, err
}

func (f *File) mayRead(path string) error {
	if CheckLocation(path) != nil || strings.Contains(path, PartSeparator) {
		return At(path, ErrLocation)
	}
	return f.ctx.Err()
}

func (f *File) record(kind ReadKind, path string, answer []byte, err error) {
	if !f.tracked {
		return
	}
	read := Read{Path: path, Kind: kind, Missing: errors.Is(err, fs.ErrNotExist)}
	switch {
	case err == nil && kind == ReadSHA256:
		read.Digest = sha256.Sum256(answer)
	case err == nil:
		read.Digest = Sum(answer)
	case !read.Missing:
		read.Digest = Sum([]byte("\x00failed: " + err.Error()))
	}
	f.reads = append(f.reads, read)
}

func (f *File) knownDigest(path string) (digest Digest, known bool) {
	if source, ok := f.source.(interface{ Digest(string) (Digest, bool) }); ok {
		return source.Digest(path)
	}
	return digest, false
}

// Repeats reports whether a tracked file's source gives the same answers as those in reads. Over all
// calls, it asks each question once.
func (f *File) Repeats(reads []Read) bool {
	if f.answers == nil {
		f.answers = map[question]Read{}
	}
	for _, read := range reads {
		asked := question{read.Path, read.Kind}
		if _, known := f.answers[asked]; !known {
			f.answers[asked] = f.ask(asked)
		}
		if answer := f.answers[asked]; answer.Digest != read.Digest || answer.Missing != read.Missing {
			return false
		}
	}
	return true
}

type question struct {
	path string
	kind ReadKind
}

func (f *File) ask(q question) Read {
	f.reads = f.reads[:0]
	switch q.kind {
	case ReadFormat:
		f.record(q.kind, q.path, []byte(FormatOf(f.source, q.path)), nil)
	case ReadFolder:
		_, _ = f.ReadDir(q.path) // The record covers the error.
	case ReadMatches:
		f.Matches(path.Dir(q.path), path.Ext(q.path))
	case ReadSHA256:
		if digest, known := f.knownDigest(q.path); known {
			return Read{Path: q.path, Kind: q.kind, Digest: digest}
		}
		fallthrough
	case ReadBytes:
		data, err := f.readFile(nil, q.path)
		f.record(q.kind, q.path, data, err)
	}
	return f.reads[0]
}
