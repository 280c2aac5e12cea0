package table

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/greenroom/greenroom/internal/load/codec"
)

const separators = ",;\t|"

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
	return parseText(string(text))
}

func parseText(text string) (book *Book, err error) {
	var separator byte
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		separator = match[1][0]
		text = text[len(match[0])-1:] // The line's end stays, so the others keep their numbers.
	} else {
		separator, err = findSeparator(text)
	}
	if err != nil {
		return nil, err
	}
	var builder Builder
	lines := strings.Count(text, "\n") + 1
	builder.rows = make([]row, 0, min(lines, MaxRows))
	builder.ends = make([]int32, 0, min(lines+strings.Count(text, string(separator)), MaxCells))
	builder.text.Grow(len(text))
	if err := builder.read(text, separator, MaxRows+1); err != nil {
		return nil, err
	}
	var marks codec.Marks
	if separator == ';' {
		marks = codec.Semicolons
	}
	return &Book{Sheets: []*Sheet{builder.finish("", marks)}}, nil
}

// read adds the rows of text, until the sheet has limit of them.
func (b *Builder) read(text string, separator byte, limit int) error {
	rows := &rowReader{rest: text, separator: separator, line: 1}
	for rows.rest != "" && len(b.rows) < limit {
		line := rows.line
		cells, err := rows.next()
		if err != nil {
			return codec.Malformed(line, err)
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

func findSeparator(text string) (byte, error) {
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

func fitOf(text string, separator byte) (found fit) {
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
