package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/greenroom/greenroom/internal/load/codec"
)

const (
	separators = ",;\t|"
	// maxRowBytes bounds what encoding/csv holds at once, which is some forty bytes for each cell.
	maxRowBytes = 1 << 20
)

// separatorLine is the first line by which Excel is told the separator.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([,;\t|])"?[,;\t| ]*\r?\n`)

// ParseCSV reads text whose cells are divided by commas, semicolons, tabs or bars. It tells which
// from the text, because spreadsheets choose by the user's language and not by the extension.
func ParseCSV(data []byte) (*Book, error) {
	text, err := codec.UTF8(data)
	if err != nil {
		return nil, err
	}
	// encoding/csv does not know the line ends of the old Mac, which Excel still offers.
	if bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	var separator byte
	if match := separatorLine.FindSubmatch(text); match != nil {
		separator = match[1][0]
		text = text[len(match[0])-1:] // The line's end stays, so the others keep their numbers.
	} else {
		separator, err = findSeparator(text)
	}
	if err != nil {
		return nil, err
	}
	var builder Builder
	lines := bytes.Count(text, []byte("\n")) + 1
	builder.rows = make([]row, 0, min(lines, MaxRows))
	builder.ends = make([]int32, 0, min(lines+bytes.Count(text, []byte{separator}), MaxCells))
	builder.text.Grow(len(text))
	if bytes.IndexByte(text, '"') < 0 {
		err = builder.split(string(text), separator)
	} else {
		err = builder.read(text, separator, MaxRows+1)
	}
	if err != nil {
		return nil, err
	}
	var marks codec.Marks
	if separator == ';' {
		marks = codec.Semicolons
	}
	return &Book{Sheets: []*Sheet{builder.finish("", marks)}}, nil
}

// split adds the rows of a text that has no quotes, in a third of the time that read takes.
func (b *Builder) split(text string, separator byte) error {
	var cells []string
	number := 0
	for line := range strings.Lines(text) {
		number++
		if len(line) > maxRowBytes {
			return tooLarge(number, maxRowBytes, "bytes in a row")
		}
		cells = cells[:0]
		start := 0
		for index := range len(line) {
			if line[index] == separator {
				cells = append(cells, line[start:index])
				start = index + 1
			}
		}
		cells = append(cells, strings.TrimSuffix(strings.TrimSuffix(line[start:], "\n"), "\r"))
		if err := b.Add(number, cells); err != nil {
			return err
		}
	}
	return nil
}

func newReader(source io.Reader, separator byte) *csv.Reader {
	reader := csv.NewReader(source)
	reader.Comma = rune(separator)
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	// This lets a quote follow padding. It would also swallow tabs that divide empty cells.
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// read adds the rows of text, until the sheet has limit of them.
func (b *Builder) read(text []byte, separator byte, limit int) error {
	source := &io.LimitedReader{R: bytes.NewReader(text)}
	reader := newReader(source, separator)
	for len(b.rows) < limit {
		start := reader.InputOffset()
		source.N = maxRowBytes
		cells, err := reader.Read()
		syntax, isSyntax := errors.AsType[*csv.ParseError](err)
		var line int
		switch {
		case source.N == 0:
			line = 1 + bytes.Count(text[:start], []byte("\n"))
			return codec.Malformed(line, fmt.Errorf("%w: a row is longer than %d bytes, or a quote is not closed", codec.ErrTooLarge, maxRowBytes))
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			line, _ = reader.FieldPos(0)
		case isSyntax && errors.Is(err, csv.ErrBareQuote):
			// A quote inside a cell, as in 6" nail, is text. Only this row is read so leniently, because
			// that would let a quote that is not closed swallow the rest of the file.
			lenient := newReader(bytes.NewReader(text[start:reader.InputOffset()]), separator)
			lenient.LazyQuotes = true
			line = syntax.StartLine
			cells, _ = lenient.Read()
		case isSyntax:
			return codec.Malformed(syntax.StartLine, fmt.Errorf(
				`column %s: its quote is not closed, or text follows the closing one; write "" for a quote inside quotes`, columnLetters(len(cells))))
		default:
			return err
		}
		if err := b.Add(line, cells); err != nil {
			return err
		}
	}
	return nil
}

// fit says how well a separator explains the first rows.
type fit struct {
	// clean is set if it divides the header, and leaves no other separator in it.
	clean bool
	// explained counts the separators that lie under the header's own.
	explained int
	line      int
}

func (f fit) betterThan(other fit) bool {
	if f.clean != other.clean {
		return f.clean
	}
	return f.explained > other.explained
}

func findSeparator(text []byte) (byte, error) {
	var best fit
	chosen, rival := byte(','), byte(0)
	for _, separator := range []byte(separators) {
		switch candidate := fitOf(text, separator); {
		case candidate.betterThan(best):
			best = candidate
			chosen = separator
			rival = 0
		case !best.betterThan(candidate) && best.explained > 0:
			rival = separator
		}
	}
	if rival != 0 {
		return 0, codec.Malformed(best.line, fmt.Errorf(
			"the separator is ambiguous, as %q or %q: start the file with a line such as sep=%[1]c", chosen, rival))
	}
	return chosen, nil
}

func fitOf(text []byte, separator byte) (found fit) {
	var builder Builder
	// The rows before a fault are enough. If this is the separator, the fault is met again.
	_ = builder.read(text, separator, sampleRows)
	sample := builder.take("")
	if len(sample.rows) == 0 {
		return found
	}
	rows := sample.rows[sample.findHeader():]
	header := rows[0]
	found.line = int(header.line)
	found.clean = header.count > 1
	for column := range int(header.count) {
		name := sample.cell(header, column)
		found.clean = found.clean && (strings.HasPrefix(name, notesMark) && column > 0 || !strings.ContainsAny(name, separators))
	}
	for _, r := range rows {
		found.explained += int(min(r.count, header.count)) - 1
	}
	return found
}
