package importer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/greenroom/greenroom/internal/document"
	"github.com/greenroom/greenroom/world"
)

// fourZeros is "0,0,0,0," as a little-endian word.
const fourZeros = 0x2c302c302c302c30

// parsePlain fills cells while the text is as editors write it: numbers of up to seven digits,
// each followed by a comma. It takes eight bytes at a time, and returns how far it got in both.
func parsePlain(text []byte, cells []world.Cell) (at, filled int) {
	for at+8 <= len(text) && filled+4 < len(cells) {
		word := binary.LittleEndian.Uint64(text[at:])
		if word == fourZeros { // Most layers are mostly empty.
			at, filled = at+8, filled+4
			continue
		}
		digits := word ^ 0x3030303030303030
		// Adding 0x76 sets the top bit of each byte that is over 9.
		width := bits.TrailingZeros64((digits+0x7676767676767676|digits)&0x8080808080808080) &^ 7
		if width == 0 || byte(word>>width) != ',' {
			break
		}
		// Neighbours merge into numbers of two digits, then four, then eight.
		digits <<= (64 - width) & 63
		digits = (digits*10 + digits>>8) & 0x00ff00ff00ff00ff
		digits = (digits*100 + digits>>16) & 0x0000ffff0000ffff
		cells[filled] = world.Cell(digits*10000 + digits>>32)
		at, filled = at+width>>3+1, filled+1
	}
	return at, filled
}

// ParseCells reads exactly count numbers that are divided by commas. On an error it also returns
// the offset in text.
func ParseCells(text []byte, count int) (cells []world.Cell, offset int, err error) {
	// A short text must not claim the memory of a large grid.
	if len(text) < 2*count-1 {
		return nil, 0, miscount(text, count)
	}
	cells = make([]world.Cell, count)
	at := 0
	for filled := 0; filled < count; filled++ {
		taken, parsed := parsePlain(text[at:], cells[filled:])
		at, filled = at+taken, filled+parsed
		for at < len(text) && text[at] <= ' ' {
			at++
		}
		start, number := at, uint64(0)
		for ; at < len(text) && text[at]-'0' <= 9; at++ {
			number = number*10 + uint64(text[at]-'0')
		}
		if at == start || at-start > 10 || number > math.MaxUint32 {
			if start == len(text) {
				return nil, 0, miscount(text, count)
			}
			return nil, start, fmt.Errorf("cell %d is not a number from 0 to %d", filled+1, uint32(math.MaxUint32))
		}
		cells[filled] = world.Cell(number)
		for at < len(text) && text[at] <= ' ' {
			at++
		}
		if at < len(text) {
			if text[at] != ',' {
				return nil, at, fmt.Errorf("cell %d is not followed by a comma", filled+1)
			}
			at++
		}
	}
	if len(bytes.TrimSpace(text[at:])) > 0 {
		return nil, at, miscount(text, count)
	}
	return cells, 0, nil
}

func miscount(text []byte, count int) error {
	found := 0
	if text = bytes.TrimRight(text, ", \t\r\n"); len(text) > 0 {
		found = 1 + bytes.Count(text, []byte{','})
	}
	return fmt.Errorf("there are %d cells, but the size calls for %d", found, count)
}

// blockSide is the width and the height of the blocks of a sparse grid.
const blockSide = 16

// Sparse gathers scattered cells into blocks. The zero value is empty.
type Sparse struct {
	blocks map[[2]int]world.Block
}

// Set sets a cell. A new block counts toward the document's cells.
func (s *Sparse) Set(source *document.Document, offset, x, y int, cell world.Cell) {
	corner := [2]int{x &^ (blockSide - 1), y &^ (blockSide - 1)}
	block, exists := s.blocks[corner]
	if !exists {
		if cell == 0 || !source.Spend(document.Cells, blockSide*blockSide, offset) {
			return
		}
		if s.blocks == nil {
			s.blocks = map[[2]int]world.Block{}
		}
		block = world.Block{X: corner[0], Y: corner[1], Width: blockSide, Height: blockSide, Cells: make([]world.Cell, blockSide*blockSide)}
		s.blocks[corner] = block
	}
	block.Cells[(y-block.Y)*blockSide+x-block.X] = cell
}

// Blocks returns the blocks in the order of [world.Layer].
func (s *Sparse) Blocks() []world.Block {
	return slices.SortedFunc(maps.Values(s.blocks), compareBlocks)
}

func compareBlocks(a, b world.Block) int { return cmp.Or(cmp.Compare(a.Y, b.Y), cmp.Compare(a.X, b.X)) }

// Arrange puts blocks in the rows that [world.Layer] promises. Editors save them so; any others
// are cut up again, and where they overlap the later one wins.
func Arrange(source *document.Document, offset int, blocks []world.Block) []world.Block {
	sorted := slices.SortedStableFunc(slices.Values(blocks), compareBlocks)
	if inRows(sorted) {
		return sorted
	}
	var sparse Sparse
	for placed := range (&world.Layer{Blocks: blocks}).Cells() {
		sparse.Set(source, offset, placed.X, placed.Y, placed.Cell)
	}
	return sparse.Blocks()
}

func inRows(blocks []world.Block) bool {
	for index := 1; index < len(blocks); index++ {
		before, block := blocks[index-1], blocks[index]
		beside := block.Y == before.Y && block.Height == before.Height && block.X >= before.X+before.Width
		if !beside && block.Y < before.Y+before.Height {
			return false
		}
	}
	return true
}
