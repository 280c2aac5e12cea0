package importer_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

// FuzzParseCells compares the parser and its fast path with strconv.
func FuzzParseCells(f *testing.F) {
	for _, seed := range []string{
		"0,0,0,0,0,0,0,0,0,1,22,333,4444,55555,666666,7777777,88888888,4294967295,\r\n0,0,0,0,9,0,0,0,0",
		"1,2,3:,4,5,6,7,8,9", "1,2,3/,4,5,6,7,8,9", "1,,2,3,4,5,6,7,8", "1,2\xb9,3,4,5,6,7,8",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		blank := func(character rune) bool { return character <= ' ' }
		var want []world.Cell
		valid := true
		for field := range strings.SplitSeq(text, ",") {
			field = strings.TrimFunc(field, blank)
			number, err := strconv.ParseUint(field, 10, 32)
			want, valid = append(want, world.Cell(number)), valid && err == nil && len(field) <= 10
		}
		got, _, err := importer.ParseCells([]byte(text), len(want))
		if (err == nil) != valid || valid && !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v, valid %v", got, err, want, valid)
		}
	})
}
