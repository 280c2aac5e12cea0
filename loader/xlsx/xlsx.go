// Package xlsx reads the sheets of a workbook as tables, just as .csv files are read. It is a
// package of its own so that only the games which use it link a spreadsheet library.
//
//	greenroom.New(greenroom.Config{Source: assets, Decoders: xlsx.Decoders()})
//
// "balance.xlsx//Monsters" is a sheet, to load as a slice of structs, and
// "balance.xlsx//Monsters/Maggot" is one of its rows. Without a sheet's name, both mean the first
// sheet that is not hidden.
package xlsx

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/internal/load/table"
	"github.com/greenroom/greenroom/loader"
)

// maxUnpackedBytes bounds the files inside a workbook, all together.
const maxUnpackedBytes = 256 << 20

// Decoders returns what a pipeline needs to read .xlsx and .xlsm files. It is safe on any goroutine
// and does not block.
func Decoders() []loader.Decoder {
	return []loader.Decoder{loader.Decoder(asset.NewTableDecoder([]string{".xlsx", ".xlsm"}, parse))}
}

func parse(data []byte) (book *table.Book, err error) {
	// The library panics on some damaged files, which is no fault of the game's.
	err = fault.Guard(func() error {
		book, err = readBook(data)
		return err
	})
	if crash, ok := errors.AsType[*fault.Panic](err); ok {
		err = fmt.Errorf("the workbook is damaged: %v", crash.Value)
	}
	if err != nil && !errors.Is(err, codec.ErrMalformed) {
		err = codec.Malformed(0, err)
	}
	return book, err
}

func readBook(data []byte) (*table.Book, error) {
	if err := checkArchive(data); err != nil {
		return nil, err
	}
	// With equal limits, the library writes no temporary file.
	workbook, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnpackedBytes, UnzipXMLSizeLimit: maxUnpackedBytes})
	if err != nil {
		return nil, fmt.Errorf("it is not a workbook, or is damaged: %w", err)
	}
	defer workbook.Close()
	if err := checkParts(workbook); err != nil {
		return nil, err
	}
	var builder table.Builder
	var shown, hidden []*table.Sheet
	for _, name := range workbook.GetSheetList() {
		if err := readSheet(workbook, name, &builder); err != nil {
			return nil, err
		}
		if visible, _ := workbook.GetSheetVisible(name); visible {
			shown = append(shown, builder.Finish(name))
		} else {
			hidden = append(hidden, builder.Finish(name))
		}
	}
	if len(shown)+len(hidden) == 0 {
		return nil, errors.New("it is not a workbook, or has no sheet")
	}
	return &table.Book{Sheets: slices.Concat(shown, hidden)}, nil
}

// checkArchive refuses a workbook by the sizes that it declares, before any of it is unpacked.
func checkArchive(data []byte) error {
	if bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return errors.New("it has a password, or is an old .xls file: save it as .xlsx without one")
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return fmt.Errorf("it is not a workbook, or is cut short: %w", err)
	}
	room := uint64(maxUnpackedBytes)
	for _, file := range archive.File {
		if file.UncompressedSize64 > room {
			return fmt.Errorf("%w: it unpacks to more than %d bytes", codec.ErrTooLarge, maxUnpackedBytes)
		}
		room -= file.UncompressedSize64
	}
	return nil
}
