package packfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/world"
)

// Cells are compressed as whole cells, not as bytes: a general compressor would spend most of a
// load writing out empty cells, which here are skipped in memory that is already zero.
//
// A layer's stream is a palette (a count, then the cells) and then runs. Numbers are unsigned
// varints. A run starts with its length times four plus its kind.
const (
	// runEmpty is that many empty cells.
	runEmpty = iota
	// runListed is followed by a palette position for each cell, in one byte.
	runListed
	// runRepeat is followed by a distance: it repeats the cells from that far back, and may overlap them.
	runRepeat
	// runRare is followed by the cells themselves, which the palette has no room for.
	runRare

	runKindBits = 2
)

const (
	// Starting a run takes about as long as reading 30 listed cells, so shorter runs than these
	// would cost much time to save little space.
	shortestRepeat = 32
	shortestEmpty  = 16
	paletteSize    = 256
)

var errCells = errors.New("a damaged grid")

func compressCells(cells []world.Cell) []byte {
	if len(cells) == 0 {
		return nil
	}
	stream, positions := appendPalette(nil, cells)
	appendRun := func(kind, length int) {
		stream = binary.AppendUvarint(stream, uint64(length)<<runKindBits|uint64(kind))
	}
	listedFrom := 0
	listUpTo := func(end int) {
		for listedFrom < end {
			_, common := positions[cells[listedFrom]]
			run := cells[listedFrom:end]
			if other := slices.IndexFunc(run, func(cell world.Cell) bool { _, found := positions[cell]; return found != common }); other >= 0 {
				run = run[:other]
			}
			listedFrom += len(run)
			if common {
				appendRun(runListed, len(run))
			} else {
				appendRun(runRare, len(run))
			}
			for _, cell := range run {
				if common {
					stream = append(stream, positions[cell])
				} else {
					stream = binary.AppendUvarint(stream, uint64(cell))
				}
			}
		}
	}
	finder := repeatFinder{cells: cells}
	for at := 0; at < len(cells); {
		empty := 0
		for at+empty < len(cells) && cells[at+empty] == 0 {
			empty++
		}
		distance, repeat := finder.longest(at)
		switch {
		case empty >= shortestEmpty && repeat < empty+shortestRepeat:
			listUpTo(at)
			appendRun(runEmpty, empty)
			at += empty
		case repeat >= shortestRepeat:
			listUpTo(at)
			appendRun(runRepeat, repeat)
			stream = binary.AppendUvarint(stream, uint64(distance))
			at += repeat
		default:
			at++
			continue
		}
		listedFrom = at
	}
	listUpTo(len(cells))
	return stream
}

// appendPalette chooses the commonest cells.
func appendPalette(stream []byte, cells []world.Cell) ([]byte, map[world.Cell]byte) {
	counts := map[world.Cell]uint64{}
	for _, cell := range cells {
		counts[cell]++
	}
	palette := slices.SortedFunc(maps.Keys(counts), func(a, b world.Cell) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	palette = palette[:min(len(palette), paletteSize)]
	positions := make(map[world.Cell]byte, len(palette))
	stream = binary.AppendUvarint(stream, uint64(len(palette)))
	for position, cell := range palette {
		positions[cell] = byte(position)
		stream = binary.AppendUvarint(stream, uint64(cell))
	}
	return stream, positions
}

const (
	hashedCells    = 12
	repeatHashBits = 11
	repeatWays     = 4
)

// repeatFinder remembers the last few places at which each short sequence of cells began, and the
// first: in a tiled pattern, the near ones match only to the end of the row.
type repeatFinder struct {
	cells []world.Cell
	// places holds positions plus one, newest first.
	places  [1 << repeatHashBits][repeatWays]int32
	indexed int
}

// longest returns the longest known repeat that starts at a position. Positions must not fall.
func (f *repeatFinder) longest(at int) (distance, length int) {
	if at+shortestRepeat > len(f.cells) {
		return 0, 0
	}
	for ; f.indexed < at; f.indexed++ {
		bucket := f.bucket(f.indexed)
		kept := repeatWays - 1
		if bucket[kept] == 0 {
			kept = repeatWays
		}
		copy(bucket[1:kept], bucket[:])
		bucket[0] = int32(f.indexed + 1)
	}
	for _, place := range f.bucket(at) {
		if place == 0 {
			break
		}
		earlier, same := int(place)-1, 0
		for at+same < len(f.cells) && f.cells[earlier+same] == f.cells[at+same] {
			same++
		}
		if same > length {
			distance, length = at-earlier, same
		}
	}
	return distance, length
}

func (f *repeatFinder) bucket(at int) *[repeatWays]int32 {
	var hash uint32
	for _, cell := range f.cells[at : at+hashedCells] {
		hash = (hash ^ uint32(cell)) * 0x9E3779B1
	}
	return &f.places[hash>>(32-repeatHashBits)]
}

// expandCells fills cells, which must be zero, from a stream that must hold exactly as many.
func expandCells(cells []world.Cell, stream []byte) error {
	if len(cells) == 0 && len(stream) == 0 {
		return nil
	}
	size, next := varint(stream, 0)
	if size > paletteSize {
		return errCells
	}
	var palette [paletteSize]world.Cell
	for position := range size {
		var cell int
		cell, next = varint(stream, next)
		palette[position] = world.Cell(cell)
	}
	at := 0
	for next < len(stream) {
		var header int
		header, next = varint(stream, next)
		end := at + header>>runKindBits
		if end > len(cells) {
			return errCells
		}
		switch header & (1<<runKindBits - 1) {
		case runEmpty:
		case runListed:
			next += end - at
			if next <= len(stream) {
				expandListed(cells[at:end], &palette, stream[next-(end-at):next])
			}
		case runRare:
			for ; at < end && next <= len(stream); at++ {
				var cell int
				cell, next = varint(stream, next)
				cells[at] = world.Cell(cell)
			}
		case runRepeat:
			var distance int
			distance, next = varint(stream, next)
			if distance == 0 || distance > at {
				return errCells
			}
			for from := at - distance; at < end; {
				at += copy(cells[at:end], cells[from:at])
			}
		}
		at = end
	}
	if at != len(cells) || next != len(stream) {
		return errCells
	}
	return nil
}

// expandListed reads a position past the palette's end as an empty cell, which spares it a branch.
func expandListed(run []world.Cell, palette *[paletteSize]world.Cell, positions []byte) {
	for len(run) >= 4 && len(positions) >= 4 {
		run[0], run[1], run[2], run[3] = palette[positions[0]], palette[positions[1]], palette[positions[2]], palette[positions[3]]
		run, positions = run[4:], positions[4:]
	}
	for i, position := range positions {
		run[i] = palette[position]
	}
}

// varint reads a number of up to 32 bits. After a failure, next is beyond the end of the stream,
// and stays there.
func varint(stream []byte, at int) (value, next int) {
	for shift := 0; at < len(stream) && shift < 35; shift += 7 {
		group := stream[at]
		at++
		value |= int(group&0x7F) << shift
		if group < 0x80 && value < 1<<32 {
			return value, at
		}
	}
	return 0, len(stream) + 1
}
