// Package table reads tables as designers save them: it finds the separator, the header and the
// keys. What a cell means is left to package codec, which knows the Go type.
package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/load/codec"
)

// The limits of one file. Empty cells count, unless they end their row.
const (
	MaxRows    = 1 << 20
	MaxColumns = 1 << 14
	MaxCells   = 1 << 24
	maxText    = math.MaxInt32
	// maxFaults is how many faults of one table are reported.
	maxFaults = 100
)

// Sheet is one table. It is immutable once it is built, and all the rows that are asked for share it.
type Sheet struct {
	// Name is empty for a file that is a single table.
	Name string
	// Faults say why the table can't be read into any type. Each is a [*codec.Error].
	Faults []error

	// text is all the cells, end to end, and ends has the end of each. Unlike a string for each cell,
	// these give the garbage collector nothing to follow.
	text string
	ends []int32
	// rows are those below the header that have data.
	rows    []row
	header  row
	columns []codec.Column
	// key is the column that names the rows.
	key  int
	keys keyIndex
	// fileMarks are what the file as a whole shows. columnMarks are worked out when a number is first
	// in doubt, on any loader; two that race only store the same.
	fileMarks   codec.Marks
	columnMarks atomic.Pointer[[]codec.Marks]
}

// row is a range of a sheet's cells.
type row struct {
	line, first, count int32
}

func (s *Sheet) cell(r row, column int) string {
	if column >= int(r.count) {
		return ""
	}
	index, start := int(r.first)+column, int32(0)
	if index > 0 {
		start = s.ends[index-1]
	}
	return s.text[start:s.ends[index]]
}

// marks returns how the numbers of each column are punctuated.
func (s *Sheet) marks() []codec.Marks {
	if known := s.columnMarks.Load(); known != nil {
		return *known
	}
	marks := slices.Repeat([]codec.Marks{s.fileMarks}, len(s.columns))
	for _, r := range s.rows {
		for column := range min(int(r.count), len(marks)) {
			marks[column] |= codec.MarksOf(s.cell(r, column))
		}
	}
	s.columnMarks.Store(&marks)
	return marks
}

// Len returns the number of rows below the header.
func (s *Sheet) Len() int { return len(s.rows) }

// Key returns the name of a row, which may be empty.
func (s *Sheet) Key(index int) string { return s.cell(s.rows[index], s.key) }

// Line returns where a row starts, counted from 1.
func (s *Sheet) Line(index int) int { return int(s.rows[index].line) }

// Cell returns a row's text under a header, in any case, or "".
func (s *Sheet) Cell(index int, header string) string {
	for column := range s.columns {
		if strings.EqualFold(s.columns[column].Header, header) {
			return s.cell(s.rows[index], column)
		}
	}
	return ""
}

// fault returns the error of a cell, or of a whole row if column is negative.
func (s *Sheet) fault(r row, column int, cause error) error {
	if column >= 0 {
		place := "column " + columnLetters(column)
		if header := s.cell(s.header, column); header != "" {
			place += fmt.Sprintf(" (%.80q)", header)
		}
		cause = fmt.Errorf("%s: %w", place, cause)
	}
	if s.Name != "" {
		cause = fmt.Errorf("sheet %q: %w", s.Name, cause)
	}
	return codec.Malformed(int(r.line), cause)
}

// columnLetters names a column as spreadsheets do.
func columnLetters(column int) string {
	if column < 26 {
		return string(rune('A' + column))
	}
	return columnLetters(column/26-1) + columnLetters(column%26)
}

// Builder collects the rows of a file's sheets, one sheet after the other.
type Builder struct {
	text strings.Builder
	ends []int32
	rows []row
	// The counts cover the whole file.
	rowCount, cellCount, textBytes int
}

// Add adds a row to the current sheet. It keeps no reference to cells.
func (b *Builder) Add(line int, cells []string) error {
	count := len(cells)
	for count > 0 && trim(cells[count-1]) == "" {
		count--
	}
	if count == 0 {
		return nil
	}
	b.rowCount++
	b.cellCount += count
	for _, cell := range cells[:count] {
		b.textBytes += len(cell)
	}
	switch {
	case count > MaxColumns:
		return tooLarge(line, MaxColumns, "columns")
	case b.rowCount > MaxRows:
		return tooLarge(line, MaxRows, "rows")
	case b.cellCount > MaxCells:
		return tooLarge(line, MaxCells, "cells")
	case b.textBytes > maxText:
		return tooLarge(line, maxText, "bytes of text")
	}
	b.rows = append(b.rows, row{line: int32(line), first: int32(len(b.ends)), count: int32(count)})
	for _, cell := range cells[:count] {
		b.text.WriteString(trim(cell))
		b.ends = append(b.ends, int32(b.text.Len()))
	}
	return nil
}

func tooLarge(line, limit int, what string) error {
	return codec.Malformed(line, fmt.Errorf("%w: more than %d %s", codec.ErrTooLarge, limit, what))
}

// trim drops the padding of a cell, with the invisible characters that pasting leaves behind.
func trim(cell string) string {
	if cell == "" || isPlain(cell[0]) && isPlain(cell[len(cell)-1]) {
		return cell
	}
	return strings.TrimFunc(cell, func(char rune) bool {
		return unicode.IsSpace(char) || char == '\u200b' || char == '\ufeff' || char == '\x1a'
	})
}

func isPlain(char byte) bool { return char > ' ' && char < utf8.RuneSelf }

// take returns the rows that have been added as a sheet without a header, and starts the next.
func (b *Builder) take(name string) *Sheet {
	sheet := &Sheet{Name: name, text: b.text.String(), ends: b.ends, rows: b.rows}
	b.text.Reset()
	b.ends, b.rows = nil, nil
	return sheet
}

// Finish ends the current sheet.
func (b *Builder) Finish(name string) *Sheet { return b.finish(name, 0) }

// finish takes the marks that the file as a whole shows.
func (b *Builder) finish(name string, marks codec.Marks) *Sheet {
	sheet := b.take(name)
	if len(sheet.rows) == 0 {
		// An editor empties a file before it writes it.
		sheet.Faults = []error{sheet.fault(row{line: 1}, -1, errors.New("the table is empty"))}
		return sheet
	}
	sheet.fileMarks = marks
	sheet.layOut()
	return sheet
}
