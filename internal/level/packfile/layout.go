package packfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
)

// These are the sizes of zip's records as [Writer] writes them, without their names.
const (
	headerBytes       = 30
	descriptorBytes   = 16
	descriptor64Bytes = 24
	directoryBytes    = 46
	extra64Bytes      = 28
)

// TailBytes is how much of a pack's end always holds the zip's record of the index.
const TailBytes = 256

// IndexPlace says where a pack stores its index.
type IndexPlace struct {
	Offset, Size int64
	checksum     uint32
}

// LocateIndex finds the index from the last [TailBytes] of a pack of packSize bytes.
func LocateIndex(tail []byte, packSize int64) (IndexPlace, error) {
	start := bytes.LastIndex(tail, []byte(indexName)) - directoryBytes
	if start < 0 || !bytes.HasPrefix(tail[start:], []byte("PK\x01\x02")) {
		return IndexPlace{}, corruptf("the zip does not end with %s", indexName)
	}
	record, order := tail[start:], binary.LittleEndian
	size, header := uint64(order.Uint32(record[20:])), uint64(order.Uint32(record[42:]))
	// Past 4 GiB, the numbers are in an extra field behind the name.
	extra := record[directoryBytes+len(indexName):]
	if size == math.MaxUint32 && len(extra) >= extra64Bytes {
		size, header = order.Uint64(extra[12:]), order.Uint64(extra[20:])
	}
	offset := header + headerBytes + uint64(len(indexName))
	if size > maxIndexBytes || header > uint64(packSize) || offset+size > uint64(packSize) {
		return IndexPlace{}, corruptf("the index does not fit in the pack")
	}
	return IndexPlace{Offset: int64(offset), Size: int64(size), checksum: order.Uint32(record[16:])}, nil
}

// Holds reports whether index has the checksum that the zip gives for this place.
func (p IndexPlace) Holds(index []byte) bool { return crc32.ChecksumIEEE(index) == p.checksum }

// Layout is all of a pack but its entries' content. Since the zip's own records follow from the
// index and that content, a pack can be rebuilt without fetching them.
type Layout struct {
	Entries []Entry
	// Offsets holds where each entry's content begins in the pack.
	Offsets []int64
	index   []byte
}

// NewLayout decodes the index that was found at a place. It fails for a zip that another program
// has arranged in its own way.
func NewLayout(index []byte, place IndexPlace) (*Layout, error) {
	decoded, err := decodeIndex(index)
	if err != nil {
		return nil, err
	}
	offsets, err := contentOffsets(decoded.Entries, place.Offset)
	if err != nil {
		return nil, err
	}
	return &Layout{Entries: decoded.Entries, Offsets: offsets, index: index}, nil
}

// contentOffsets returns where a bake puts the content of each entry. It fails unless the index
// then falls at indexOffset.
func contentOffsets(entries []Entry, indexOffset int64) ([]int64, error) {
	offsets := make([]int64, len(entries))
	var offset int64
	for i, entry := range entries {
		if entry.Size < 0 || entry.Size > indexOffset-offset {
			return nil, corruptf("%q does not fit in the pack", entry.Location)
		}
		offsets[i] = offset + headerBytes + int64(len(entry.Location))
		offset = offsets[i] + entry.Size + descriptorBytes
		if entry.Size >= math.MaxUint32 {
			offset += descriptor64Bytes - descriptorBytes
		}
	}
	if offset+headerBytes+int64(len(indexName)) != indexOffset {
		return nil, corruptf("the entries are not where a bake puts them")
	}
	return offsets, nil
}

// Rebuild writes the pack. It asks content for each entry in turn.
func (l *Layout) Rebuild(output io.Writer, content func(entry int) (io.Reader, error)) error {
	w := NewWriter(output, "")
	for i, entry := range l.Entries {
		stored, err := w.create(entry.Location)
		if err != nil {
			return err
		}
		source, err := content(i)
		if err != nil {
			return err
		}
		if _, err := io.CopyBuffer(stored, source, w.buffer); err != nil {
			return err
		}
	}
	stored, err := w.create(indexName)
	if err != nil {
		return err
	}
	if _, err := stored.Write(l.index); err != nil {
		return err
	}
	return w.zip.Close()
}
