package table

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/greenroom/greenroom/internal/load/codec"
)

// Reader decodes the rows of a sheet into one type. It belongs to one goroutine. Every fault that it
// returns is a [*codec.Error].
type Reader struct {
	sheet   *Sheet
	decoder *codec.RowDecoder
	cells   []string
}

// NewReader fails if the sheet has faults, or a header that typ has no field for.
func NewReader(sheet *Sheet, typ reflect.Type) (*Reader, []error) {
	if len(sheet.Faults) > 0 {
		return nil, sheet.Faults
	}
	decoder, faults := codec.NewRowDecoder(typ, sheet.columns, len(sheet.text), sheet.marks)
	reader := &Reader{sheet: sheet, decoder: decoder, cells: make([]string, len(sheet.columns))}
	for index := range faults {
		if _, unknown := errors.AsType[codec.UnknownField](faults[index].Err); unknown {
			faults[index].Err = fmt.Errorf("%w (a column of notes starts with %s)", faults[index].Err, notesMark)
		}
	}
	if len(faults) > 0 {
		return nil, reader.locate(sheet.header, faults)
	}
	return reader, nil
}

func (r *Reader) locate(at row, faults []codec.CellError) (located []error) {
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		located = append(located, r.sheet.fault(at, fault.Column, fault.Err))
	}
	return located
}

func (r *Reader) load(index int) {
	source := r.sheet.rows[index]
	ends := r.sheet.ends[source.first:][:min(int(source.count), len(r.cells))]
	start := ends[0] - int32(len(r.sheet.cell(source, 0)))
	for column, end := range ends {
		r.cells[column] = r.sheet.text[start:end]
		start = end
	}
	clear(r.cells[len(ends):])
}

// Extends returns the reference to a row's base, or "".
func (r *Reader) Extends(index int) string {
	r.load(index)
	return r.decoder.Extends(r.cells)
}

// Decode stores a row that extends nothing in target, an addressable zero value.
func (r *Reader) Decode(index int, target reflect.Value) []error {
	r.load(index)
	// A row may outlive its table, whose whole text it would otherwise keep in memory.
	for column, cell := range r.cells {
		r.cells[column] = strings.Clone(cell)
	}
	return r.locate(r.sheet.rows[index], r.decoder.Decode(r.cells, target))
}

// Layer returns a row as a layer of a variant.
func (r *Reader) Layer(index int) (*codec.Layer, []error) {
	r.load(index)
	layer, faults := r.decoder.Layer(r.cells)
	layer.Line = r.sheet.Line(index)
	return layer, r.locate(r.sheet.rows[index], faults)
}

// AppendIdentity appends all that decides what a row decodes to.
func (r *Reader) AppendIdentity(identity []byte, index int) []byte {
	r.load(index)
	return r.decoder.AppendIdentity(identity, r.cells)
}

// DecodeAll returns every row, as a slice of the type list. It leaves those that extend another to
// variant.
func (r *Reader) DecodeAll(list reflect.Type, variant func(index int, target reflect.Value) error) (rows reflect.Value, faults []error) {
	count := r.sheet.Len()
	if err := r.decoder.Reserve(count); err != nil {
		return rows, []error{r.sheet.fault(r.sheet.header, -1, err)}
	}
	rows = reflect.MakeSlice(list, count, count)
	for index := 0; index < count && len(faults) < maxFaults; index++ {
		if r.Extends(index) == "" {
			faults = append(faults, r.locate(r.sheet.rows[index], r.decoder.Decode(r.cells, rows.Index(index)))...)
		} else if err := variant(index, rows.Index(index)); err != nil {
			faults = append(faults, err)
		}
	}
	return rows, faults
}

// ByKey puts the rows that [Reader.DecodeAll] returned into a map of the given type, under their keys.
func (r *Reader) ByKey(rows reflect.Value, typ reflect.Type) (keyed reflect.Value, faults []error) {
	keyed = reflect.MakeMapWithSize(typ, rows.Len())
	for index := 0; index < rows.Len() && len(faults) < maxFaults; index++ {
		key := reflect.New(typ.Key()).Elem()
		err := errors.New("the row has no key")
		if text := r.sheet.Key(index); text != "" {
			err = codec.SetText(key, text)
		}
		if err == nil && keyed.MapIndex(key).IsValid() {
			err = fmt.Errorf("the key %v repeats", key)
		}
		if err != nil {
			faults = append(faults, r.sheet.fault(r.sheet.rows[index], r.sheet.key, err))
			continue
		}
		keyed.SetMapIndex(key, rows.Index(index))
	}
	return keyed, faults
}
