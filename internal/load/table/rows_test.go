package table

import (
	"slices"
	"strings"
	"testing"
)

// FuzzRows expects the same cells as encoding/csv finds, wherever that accepts a row.
func FuzzRows(f *testing.F) {
	for _, seed := range []string{"a,b\r\n,\n\"c,d\",\"\",e\n\"f\"", "\"a\"\"b\",\"c\nd\", \"e\"\ng,\"h\",\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		peer, rows := newCSVReader(strings.NewReader(text), ','), &rowReader{rest: text, separator: ',', line: 1}
		for want, err := peer.Read(); err == nil; want, err = peer.Read() {
			// The peer passes over empty lines.
			line, _ := peer.FieldPos(0)
			var got []string
			for rows.line <= line && rows.rest != "" && err == nil {
				got, err = rows.next()
			}
			if err != nil || !slices.EqualFunc(got, want, func(a, b string) bool { return trim(a) == trim(b) }) {
				t.Fatalf("line %d: got %q, want %q: %v", line, got, want, err)
			}
		}
	})
}
