package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/load/codec"
)

const (
	// notesMark starts the header of a column of notes, or a row that is a note.
	notesMark = "#"
	// sampleRows is how many rows are looked at to find the separator and the header.
	sampleRows = 64
)

// outline is what tells a header from a title.
type outline struct {
	filled, numbers int
}

func (s *Sheet) outline(r row) (found outline) {
	for column := range int(r.count) {
		if cell := s.cell(r, column); cell != "" {
			found.filled++
			if codec.IsNumber(cell) {
				found.numbers++
			}
		}
	}
	return found
}

// findHeader returns the index of the first row that is no title. A title is a single cell above
// wider rows. It may have more cells if a wider row of words follows, and it has at most half as
// many, holds a number, or is set apart by an empty row.
func (s *Sheet) findHeader() int {
	sample := s.rows[:min(len(s.rows), sampleRows)]
	outlines := make([]outline, len(sample))
	for index, r := range sample {
		outlines[index] = s.outline(r)
	}
	apartUntil := -1
	for index := range len(sample) - 1 {
		// The rows above the first gap are titles if the row below it is wider than all of them.
		if sample[index+1].line > sample[index].line+1 {
			below := outlines[index+1]
			if below.numbers == 0 && !slices.ContainsFunc(outlines[:index+1], func(above outline) bool { return above.filled >= below.filled }) {
				apartUntil = index
			}
			break
		}
	}
	for index, own := range outlines {
		isTitle := index <= apartUntil || slices.ContainsFunc(outlines[index+1:], func(later outline) bool {
			return later.filled > own.filled && (own.filled == 1 || later.numbers == 0 && (2*own.filled <= later.filled || own.numbers > 0))
		})
		if !isTitle {
			return index
		}
	}
	return 0
}

// layOut divides the rows into titles, the header and data, and indexes the keys.
func (s *Sheet) layOut() {
	headerIndex := s.findHeader()
	s.header = s.rows[headerIndex]
	s.columns = make([]codec.Column, s.header.count)
	s.key = -1
	for column := range s.columns {
		header := s.cell(s.header, column)
		isNotes := strings.HasPrefix(header, notesMark)
		if s.key < 0 && header != "" && (!isNotes || header == notesMark) {
			s.key = column
		}
		if !isNotes {
			s.columns[column] = codec.Column{Header: header, Key: s.key == column}
		}
	}
	if s.key < 0 {
		s.key = 0
		s.Faults = append(s.Faults, s.fault(s.header, -1, errors.New("every column is marked as notes")))
	}
	below := s.dropTotals(s.rows[headerIndex+1:])
	s.rows = below[:0]
	s.keys = newKeyIndex(len(below))
	// Each column without a header is reported once.
	headless := map[int]bool{}
	for _, r := range below {
		if s.scanRow(r, headless) && !s.isNote(r) && !s.repeatsHeader(r) {
			s.addRow(r)
		}
	}
}

// scanRow notes a cell that has no header, and reports whether the row has more than notes.
func (s *Sheet) scanRow(r row, headless map[int]bool) (hasData bool) {
	for column := range int(r.count) {
		if column < len(s.columns) && s.columns[column].Header != "" {
			hasData = hasData || s.cell(r, column) != ""
			continue
		}
		switch cell := s.cell(r, column); {
		case cell == "":
		case s.cell(s.header, column) == "" && !headless[column] && !s.isNote(r):
			headless[column] = true
			s.note(s.fault(r, column, fmt.Errorf(
				"%.40q is under no header of line %d: name its column, with a %s first if it holds notes, or quote a cell that holds the separator",
				cell, s.header.line, notesMark)))
		}
	}
	return hasData
}

// isNote reports a row whose key starts with the mark and a space, or whose only cell starts with the
// mark or is a fence of Markdown. A colour or a number such as #1 is data.
func (s *Sheet) isNote(r row) bool {
	if strings.HasPrefix(s.cell(r, s.key), notesMark+" ") {
		return true
	}
	last := s.cell(r, int(r.count)-1)
	return (strings.HasPrefix(last, notesMark) || strings.HasPrefix(last, "```")) && s.outline(r).filled == 1 && s.outline(s.header).filled > 1
}

var totalsKey = regexp.MustCompile(`(?i)^((grand )?totals?|sum|average):?$`)

// dropTotals passes over a last row that is called a total and adds up a column. If it is only
// called one, it may as well be data.
func (s *Sheet) dropTotals(below []row) []row {
	if len(below) < 2 {
		return below
	}
	above, last := below[:len(below)-1], below[len(below)-1]
	if !totalsKey.MatchString(s.cell(last, s.key)) || s.outline(last).numbers == 0 {
		return below
	}
	number := func(r row, column int) float64 {
		value, _ := strconv.ParseFloat(strings.Replace(s.cell(r, column), ",", ".", 1), 64) // Text adds nothing.
		return value
	}
	for column := range int(last.count) {
		var sum float64
		for _, r := range above {
			sum += number(r, column)
		}
		if sum != 0 && math.Abs(sum-number(last, column)) <= 1e-9*math.Abs(sum) {
			return above
		}
	}
	s.note(s.fault(last, s.key, fmt.Errorf("the last row may be totals or data: start its key with %q, or move it up", notesMark+" ")))
	return above
}

// repeatsHeader finds the header again, as in a long table or in two that were pasted together.
func (s *Sheet) repeatsHeader(r row) bool {
	if r.count != s.header.count || r.count == 1 {
		return false
	}
	for column := range int(r.count) {
		if s.cell(r, column) != s.cell(s.header, column) {
			return false
		}
	}
	return true
}

func (s *Sheet) addRow(r row) {
	s.rows = append(s.rows, r)
	key := s.cell(r, s.key)
	if key == "" {
		return
	}
	if earlier := s.lookUp(key, len(s.rows)-1); earlier >= 0 && len(s.Faults) < maxFaults {
		s.note(s.fault(r, s.key, fmt.Errorf(
			"the key %.80q repeats that of line %d; if the rows have no names, put an empty column %q first", key, s.Line(earlier), notesMark)))
	}
}

func (s *Sheet) note(fault error) {
	if len(s.Faults) < maxFaults {
		s.Faults = append(s.Faults, fault)
	}
}

// IsAside reports what is plainly not meant as a table: a grid of numbers with no header, such as a
// tile layer that was exported, or a sheet of a workbook that is empty or is named as notes.
func (s *Sheet) IsAside() bool {
	header := s.outline(s.header)
	if header.filled == 0 {
		return s.Name != ""
	}
	return header.numbers == header.filled || strings.HasPrefix(s.Name, notesMark)
}
