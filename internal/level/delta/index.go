package delta

import (
	"crypto/sha256"
	"encoding/binary"
	"io"

	"github.com/greenroom/greenroom/internal/level/packfile"
)

// An index takes about 100 bytes for each entry, which is several percent of a pack of small
// chunks. So a large one is fetched by blocks too. These numbers are part of the channel's format.
const (
	smallIndexBytes = 32 << 10
	minBlockBytes   = 1 << 10
	maxBlockBytes   = 64 << 10
	// A block ends where a hash of the last 64 bytes begins with this many zero bits. A shorter
	// window could lie wholly in a folder's name, and then match in every entry.
	boundaryBits = 13
	boundaryHash = 0x9E3779B97F4A7C15
)

// block identifies a run of an index's bytes: it holds their count, and the start of their SHA-256.
type block [12]byte

func blockOf(data []byte) (b block) {
	digest := sha256.Sum256(data)
	binary.BigEndian.PutUint32(b[:], uint32(len(data)))
	copy(b[4:], digest[:])
	return b
}

func (b block) size() int64 { return int64(binary.BigEndian.Uint32(b[:])) }

// split cuts an index at places that depend only on the bytes before them, so that the blocks
// behind an insertion stay the same.
func split(index []byte) (runs [][]byte) {
	for len(index) > 0 {
		size := blockSize(index[:min(len(index), maxBlockBytes)])
		runs = append(runs, index[:size])
		index = index[size:]
	}
	return runs
}

func blockSize(data []byte) int {
	var window uint64
	for i, value := range data {
		window = window<<1 + uint64(value)
		if i+1 >= minBlockBytes && (window*boundaryHash)>>(64-boundaryBits) == 0 {
			return i + 1
		}
	}
	return len(data)
}

// Blocks returns the list of the blocks of a pack's index, which a publisher stores beside the
// pack. It returns nil if no server would ask for one.
func Blocks(pack io.ReaderAt, size int64) ([]byte, error) {
	index, err := readIndex(pack, size)
	if err != nil || len(index) <= smallIndexBytes {
		return nil, ignoreLayout(err)
	}
	var list []byte
	for _, run := range split(index) {
		b := blockOf(run)
		list = append(list, b[:]...)
	}
	return list, nil
}

func readIndex(pack io.ReaderAt, size int64) ([]byte, error) {
	source := localSource{pack: pack}
	place, err := locateIndex(source, size)
	if err != nil {
		return nil, err
	}
	return readSpan(source, Span{place.Offset, place.Offset + place.Size})
}

// Tail is the span that [NewPlan] reads first.
func Tail(size int64) Span { return Span{max(0, size-packfile.TailBytes), size} }

func locateIndex(source Source, size int64) (packfile.IndexPlace, error) {
	tail, err := readSpan(source, Tail(size))
	if err != nil {
		return packfile.IndexPlace{}, err
	}
	place, err := packfile.LocateIndex(tail, size)
	return place, asLayout(err)
}

func readSpan(source Source, span Span) ([]byte, error) {
	data := make([]byte, span.Size())
	_, err := io.ReadFull(source.Read(span), data)
	return data, err
}

// fetchIndex returns the index at a place, and takes as much of it as it can from an earlier one.
func fetchIndex(source Source, place packfile.IndexPlace, earlier []byte) ([]byte, error) {
	if place.Size > smallIndexBytes {
		list := source.Blocks((place.Size/minBlockBytes + 1) * int64(len(block{})))
		index, err := patchIndex(source, place, list, earlier)
		if err != nil || index != nil && place.Holds(index) {
			return index, err
		}
	}
	return readSpan(source, Span{place.Offset, place.Offset + place.Size})
}

// patchIndex returns nil if the list does not describe an index of the right size.
func patchIndex(source Source, place packfile.IndexPlace, list, earlier []byte) ([]byte, error) {
	var blocks []block
	var size int64
	for ; len(list) >= len(block{}); list = list[len(block{}):] {
		blocks = append(blocks, block(list))
		size += block(list).size()
	}
	if size != place.Size {
		return nil, nil
	}
	known := map[block][]byte{}
	for _, run := range split(earlier) {
		known[blockOf(run)] = run
	}
	index, offset := make([]byte, size), place.Offset
	var missing []Span
	for _, b := range blocks {
		if run, found := known[b]; found {
			copy(index[offset-place.Offset:], run)
		} else {
			missing = append(missing, Span{offset, offset + b.size()})
		}
		offset += b.size()
	}
	for _, span := range merge(missing, fewIndexSpans, place.Offset/indexSpareDivisor) {
		if _, err := io.ReadFull(source.Read(span), index[span.Start-place.Offset:span.End-place.Offset]); err != nil {
			return nil, err
		}
	}
	return index, nil
}
