package formats_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/greenroom/greenroom/internal/level/formats"
)

var sniffed = []struct {
	location, text string
	isLevel        bool
}{
	{"a/B.TMX", "broken", true},
	{"a.world", "", true},
	{"a.glb", "", true},
	{"a.json", "\ufeff" + `{"layers": [], "tilewidth": 8}`, true},
	{"a.json", `{"jsonVersion": "1.0", "defs": {}}`, true},
	{"a.json", `{"chunks": [{"file": "a.tmx"}], "misspelt": 1}`, true},
	{"a.yml", "chunks:\n- name: x\n- file: a.tmx", true},
	{"a.xml", "<?xml version=\"1.0\"?>\n<!-- <b> -->\n<map version=\"1\"\n orientation=\"isometric\">", true},
	{"a.xml", `<map name="of the docs"><key orientation="up"/></map>`, false},
	{"a.tsx", `<tileset/>`, false},
	{"a.ldtkl", `{}`, false},
	{"a.json", `{"type": "tileset", "tilewidth": 8, "tiles": []}`, false},
	{"a.json", `{"type": "template", "object": {}}`, false},
	{"a.json", `{"hp": 3, "layers": ["skin", "fur"], "chunks": 4}`, false},
	{"a.json", `[1`, false},
	{"a.yaml", "chunks: [meat, bone]", false},
	{"a.RULES.yaml", "chunks:\n- file: a.tmx", false},
}

func TestIsLevel(t *testing.T) {
	for _, file := range sniffed {
		if got := formats.IsLevel(file.location, []byte(file.text)); got != file.isLevel {
			t.Errorf("IsLevel(%q, %q) = %v", file.location, file.text, got)
		}
	}
}

func FuzzIsLevel(f *testing.F) {
	for _, file := range sniffed {
		f.Add(file.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.HasPrefix(text, "\ufeff") {
			t.Skip()
		}
		for _, format := range []string{".json", ".yaml", ".xml"} {
			if formats.IsLevel("a"+format, []byte(text)) != formats.IsLevel("a"+format, []byte("\ufeff"+text)) {
				t.Errorf("the answer for %s depends on a byte-order mark", format)
			}
		}
	})
}
