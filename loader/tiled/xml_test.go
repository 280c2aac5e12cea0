package tiled

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"testing"

	"github.com/greenroom/greenroom/internal/level/document"
)

// FuzzPlainTags checks that the tags which the parser takes itself are what encoding/xml finds.
func FuzzPlainTags(f *testing.F) {
	for _, seed := range []string{
		`<a b="1" c="x y/"><d/><e f="/"/></a>`, `<a b='1'  c="&lt;>" ><D /></a >`, `<a b="1"c="2"/>`, `<a b="é"/>`, `<a b=1/>`, "<a b=\"\uffff\"/>", `<a b="1" />`, `<a b="/>`, `<a></b>`, `</>`, `<>`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if bytes.Contains(text, []byte("data")) || bytes.Contains(text, []byte("chunk")) || bytes.Contains(text, []byte("<?")) ||
			bytes.Contains(text, []byte("objectgroup")) {
			t.Skip("cells, objects and encodings are not left to encoding/xml")
		}
		root := parseXML(&document.Document{Text: text}).root
		if root == nil {
			return
		}
		var got, want []string
		root.visit(func(node *element) {
			got = append(got, node.name)
			for _, given := range node.attributes {
				got = append(got, fmt.Sprint(given.name, "=", string(given.value)))
			}
		})
		for decoder := xml.NewDecoder(bytes.NewReader(text)); decoder.InputOffset() < int64(len(text)); {
			token, err := decoder.RawToken()
			if err != nil {
				t.Fatalf("accepted what encoding/xml refuses: %v", err)
			}
			if start, ok := token.(xml.StartElement); ok {
				want = append(want, start.Name.Local)
				for _, given := range start.Attr {
					want = append(want, fmt.Sprint(given.Name.Local, "=", given.Value))
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
