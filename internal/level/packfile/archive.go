package packfile

import (
	"archive/zip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/document"
)

// Archive is an open pack. It is immutable.
type Archive struct {
	Index
	files []*zip.File
	input io.ReaderAt
	// offsets spare reading each entry's header. They are nil if another program arranged the zip.
	offsets []int64
}

// ReadArchive reads a pack's zip directory and its index, and no other entry.
func ReadArchive(input io.ReaderAt, size int64) (*Archive, error) {
	directory, err := zip.NewReader(io.NewSectionReader(device{input}, 0, size), size)
	if err != nil {
		start := make([]byte, 64)
		if n, _ := input.ReadAt(start, 0); document.IsLFSPointer(start[:n]) {
			return nil, corruptf("%s", document.LFSHint)
		}
		return nil, classify(err)
	}
	files := directory.File
	if len(files) == 0 || files[len(files)-1].Name != indexName {
		return nil, corruptf("the zip does not end with %s", indexName)
	}
	index, err := readIndex(files[len(files)-1], size)
	if err != nil {
		return nil, err
	}
	indexOffset, err := files[len(files)-1].DataOffset()
	if err != nil {
		return nil, classify(err)
	}
	files = files[:len(files)-1]
	if len(files) != len(index.Entries) {
		return nil, corruptf("the zip has %d entries and the index lists %d", len(files), len(index.Entries))
	}
	// Entries that overlap could make a small pack stand for any amount of work.
	unclaimed := size
	for i, entry := range index.Entries {
		file := files[i]
		if file.Name != entry.Location || file.Method != zip.Store || entry.Size < 0 || entry.Size > unclaimed ||
			file.CompressedSize64 != uint64(entry.Size) {
			return nil, corruptf("the zip and the index disagree on %q", entry.Location)
		}
		unclaimed -= entry.Size
	}
	offsets, _ := contentOffsets(index.Entries, indexOffset)
	return &Archive{Index: index, files: files, input: device{input}, offsets: offsets}, nil
}

func readIndex(file *zip.File, packSize int64) (Index, error) {
	if file.CompressedSize64 > uint64(packSize) {
		return Index{}, corruptf("the index is larger than the pack")
	}
	if file.CompressedSize64 > maxIndexBytes {
		return Index{}, fmt.Errorf("%w: the pack's index is larger than %d bytes", asset.ErrTooLarge, maxIndexBytes)
	}
	content, err := openEntry(file)
	if err != nil {
		return Index{}, err
	}
	data := make([]byte, file.CompressedSize64)
	if _, err := io.ReadFull(content, data); err != nil {
		return Index{}, err
	}
	return decodeIndex(data)
}

// Open returns the content of Entries[i]. The read that reaches the end fails, and gives nothing,
// if the content is not what was written.
func (a *Archive) Open(i int) (io.Reader, error) {
	file := a.files[i]
	if a.offsets == nil {
		return openEntry(file)
	}
	return &verifier{raw: io.NewSectionReader(a.input, a.offsets[i], a.Entries[i].Size), left: file.CompressedSize64, want: file.CRC32}, nil
}

func openEntry(file *zip.File) (io.Reader, error) {
	raw, err := file.OpenRaw()
	if err != nil {
		return nil, classify(err)
	}
	return &verifier{raw: raw, left: file.CompressedSize64, want: file.CRC32}, nil
}

// verifier stands in for zip's own check, which a caller that never asks for io.EOF would miss.
type verifier struct {
	raw       io.Reader
	left      uint64
	sum, want uint32
	err       error
}

func (v *verifier) Read(buffer []byte) (int, error) {
	if v.err != nil {
		return 0, v.err
	}
	n, err := io.ReadFull(v.raw, buffer[:min(uint64(len(buffer)), v.left)])
	v.left -= uint64(n)
	v.sum = crc32.Update(v.sum, crc32.IEEETable, buffer[:n])
	switch {
	case err != nil:
		v.err = classify(err)
	case v.left > 0:
		return n, nil
	case v.sum != v.want:
		v.err = corruptf("an entry does not match its checksum")
	default:
		v.err = io.EOF
		return n, v.err
	}
	return 0, v.err
}

// device marks the failures of the storage, so that they are not blamed on the pack.
type device struct{ io.ReaderAt }

type deviceError struct{ error }

func (d device) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := d.ReaderAt.ReadAt(buffer, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = deviceError{err}
	}
	return n, err
}

func classify(err error) error {
	if failure, ok := errors.AsType[deviceError](err); ok {
		return failure.error
	}
	return corruptf("%v", err)
}
