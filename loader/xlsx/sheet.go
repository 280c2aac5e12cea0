package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/internal/load/table"
)

// readSheet adds a sheet's rows to builder. It reads them twice, as stored and as shown, because
// the library says what kind of value a cell holds only by how it formats it.
func readSheet(workbook *excelize.File, name string, builder *table.Builder) error {
	storedRows, err := workbook.Rows(name)
	if err != nil {
		return err
	}
	defer storedRows.Close()
	shownRows, err := workbook.Rows(name)
	if err != nil {
		return err
	}
	defer shownRows.Close()
	for line := 1; storedRows.Next() && shownRows.Next(); line++ {
		if line > table.MaxRows {
			return fmt.Errorf("%w: sheet %q has more than %d rows", codec.ErrTooLarge, name, table.MaxRows)
		}
		cells, storedErr := storedRows.Columns(excelize.Options{RawCellValue: true})
		shown, shownErr := shownRows.Columns()
		if err := errors.Join(storedErr, shownErr); err != nil {
			return codec.Malformed(line, fmt.Errorf("sheet %q: %w", name, err))
		}
		for column := range min(len(cells), len(shown)) {
			cells[column] = cellText(cells[column], shown[column])
		}
		if err := builder.Add(line, cells); err != nil {
			return err
		}
	}
	return storedRows.Error()
}

// dateOrTime matches how a number is shown when it stands for a date or a time.
var dateOrTime = regexp.MustCompile(`\d[-/:]\w|[A-Za-z]{3}[- ]\d{1,2}\b[^.,]|[A-Za-z]{3}-\d|\d\.\d+\.\d{2}(\d\d)?$`)

// cellText returns what the designer means by a cell. A number has all its digits, however it is
// rounded or decorated for show, but a flag, a date and a code such as 007 are as they are shown.
func cellText(stored, shown string) string {
	if stored == shown {
		return stored
	}
	value, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return stored
	}
	isPadded := strings.TrimLeft(shown, "0") == stored
	if shown == "TRUE" || shown == "FALSE" || isPadded || dateOrTime.MatchString(shown) {
		return shown
	}
	// Spreadsheets work with 15 digits. The rest is noise, as in 0.30000000000000004.
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 15, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// checkParts refuses what the library would read as empty cells: XML that breaks off, and a formula
// whose result was never saved.
func checkParts(workbook *excelize.File) (err error) {
	workbook.Pkg.Range(func(key, value any) bool {
		name, _ := key.(string)
		text, _ := value.([]byte)
		if path.Dir(name) != "xl/worksheets" || path.Ext(name) != ".xml" {
			return true
		}
		// The parts come in no order, so the error is chosen by its text.
		if failure := checkSheetXML(text); failure != nil {
			failure = fmt.Errorf("%s: %w", path.Base(name), failure)
			if err == nil || failure.Error() < err.Error() {
				err = failure
			}
		}
		return true
	})
	return err
}

// cellState is what has been seen of one cell's XML.
type cellState struct {
	name                          string
	isText, hasFormula, hasResult bool
}

func checkSheetXML(text []byte) error {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	var cell cellState
	inValue := false
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			inValue = token.Name.Local == "v"
			cell.begin(token)
		case xml.CharData:
			cell.hasResult = cell.hasResult || inValue
		case xml.EndElement:
			inValue = false
			if token.Name.Local == "c" && cell.hasFormula && !cell.hasResult {
				return fmt.Errorf("the formula in cell %.12s has no saved result: open the workbook in a spreadsheet, and save it", cell.name)
			}
		}
	}
}

func (c *cellState) begin(element xml.StartElement) {
	switch element.Name.Local {
	case "c":
		*c = cellState{}
		for _, attribute := range element.Attr {
			if attribute.Name.Local == "r" {
				c.name = attribute.Value
			}
			c.isText = c.isText || attribute.Name.Local == "t" && attribute.Value == "str"
		}
	case "f":
		c.hasFormula = true
	case "v":
		// Empty text is a result, and an empty number is none.
		c.hasResult = c.isText
	case "is":
		c.hasResult = true
	}
}
