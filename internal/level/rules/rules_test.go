package rules_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/world"
)

var castle = &world.Level{
	Maps: []world.Map{{Name: "castle", Origin: world.Vec{X: 100}}, {Name: "café 😀"}, {Name: "scene", YUp: true}},
	Chunks: []world.ChunkInfo{
		{Name: "hall/0", CutFrom: "hall"}, {Name: "hall/1", CutFrom: "hall"}, {Name: "1.10"},
		{Name: "café 😀", Map: 1}, {Name: "scene"}, {Name: "stage", Map: 2},
	},
}

const asYAML = `radii: replace
manual: 1.10
start:
  activate: [hall]
triggers:
  door:
    map: castle
    floor: -1
    min: [0, 0]
    max: [10, 2.5e1]
    keep: true
    preload: &cafe [café 😀]
events:
  cutscene_start: {unload: *cafe, release: castle, preload: }
`

const asJSON = `{
	"radii": "replace", "manual": ["1.10"], "start": {"activate": "hall"},
	"triggers": {"door": {"map": "castle", "floor": -1, "min": [0, 0], "max": [10, 25], "keep": true,
		"preload": ["caf\u00e9 \ud83d\ude00"]}},
	"events": {"cutscene_start": {"unload": ["café 😀"], "release": ["castle"], "preload": null}}
}`

func TestEveryFormGivesTheSameRules(t *testing.T) {
	want := &rules.Rules{
		ReplaceRadii: true, Manual: []string{"1.10"}, Start: rules.Actions{Activate: []string{"hall"}},
		Triggers: []rules.Trigger{{
			Name: "door", Floor: -1, OneFloor: true, Keep: true, Actions: rules.Actions{Preload: []string{"café 😀"}},
			Box: world.Box{Min: world.Vec{X: 100, Z: math.Inf(-1)}, Max: world.Vec{X: 110, Y: 25, Z: math.Inf(1)}},
		}},
		Events: []rules.Event{{Name: "cutscene_start", Actions: rules.Actions{Unload: []string{"café 😀"}, Release: []string{"castle"}}}},
	}
	for location, text := range map[string]string{"a.rules.YAML": asYAML, "a.rules.json": asJSON} {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{text, wide, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			got, errs := rules.Parse(location, []byte(saved), rules.NewNames(castle))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(location, errs, diff)
			}
		}
	}
}

func TestTwoCoordinatesLieOnTheGround(t *testing.T) {
	got, errs := rules.Parse("a.yml", []byte("triggers: {a: {map: scene, min: [1, 2], max: [3, 4]}}"), rules.NewNames(castle))
	if errs != nil || !got.Triggers[0].Box.Contains(world.Vec{X: 2, Y: 900, Z: 3}) || got.Triggers[0].Box.Contains(world.Vec{X: 2, Y: 3}) {
		t.Fatal(got, errs)
	}
}

func TestEveryFaultIsReportedWithItsLine(t *testing.T) {
	for _, test := range []struct {
		location, text string
		want           []string
	}{
		{"a.yaml", "radii: replce\nevnts: {}\nevents:\n  go:\n    activate:\n      - hall\n      - hal\n    unlaod: hall", []string{
			`a.yaml:1: malformed: unknown mode "replce"; did you mean "replace"?`,
			`a.yaml:2: malformed: unknown key "evnts"; did you mean "events"?`,
			`a.yaml:7: malformed: unknown chunk or map "hal"; did you mean "hall"?`,
			`a.yaml:8: malformed: unknown key "unlaod"; did you mean "unload"?`,
		}},
		{"a.json", "{\"triggers\": {\n\"a\": {\"map\":\n\"castel\",\n\"floor\": 1.5,\n\"min\": [1],\n\"max\": [1, \"x\"],\n\"keep\": 2}}}", []string{
			`a.json:3: malformed: unknown map "castel"; did you mean "castle"?`,
			"a.json:4: malformed: want a whole number", "a.json:5: malformed: want a list of two or three",
			`a.json:6: malformed: want a number without quotes, not "x"`, "a.json:7: malformed: want true or false",
		}},
		{"a.yaml", "triggers:\n  a: {}\n  b: {min: [2, 0], max: [1, 0]}\n  c: {min: [0, 0], max: [1, 1], release: hall}\nevents: [x]\nmanual: [[x]]", []string{
			`a.yaml:2: malformed: the trigger "a" needs the corners`, `a.yaml:3: malformed: in the trigger "b", min lies beyond max`,
			`a.yaml:4: malformed: the trigger "c" can release`, "a.yaml:5: malformed: want names", "a.yaml:6: malformed: want the name",
		}},
		{"a.yaml", "zzzzzzzz: 1", []string{`a.yaml:1: malformed: unknown key "zzzzzzzz"; valid are ["class"`}},
		{"a.yaml", "events:\n  a: {}\n  a: {}", []string{"a.yaml:3: malformed"}},
		{"a.json", "{\n\"events\": {", []string{"a.json:2: malformed"}},
	} {
		errs := rules.Check(test.location, []byte(test.text), castle)
		if len(errs) != len(test.want) {
			t.Fatalf("%q: got %v", test.text, errs)
		}
		for number, err := range errs {
			if !strings.HasPrefix(err.Error(), test.want[number]) || !errors.Is(err, asset.ErrMalformed) {
				t.Errorf("got %v, want %s", err, test.want[number])
			}
		}
	}
}

func TestNamesAddressChunksPiecesAndMaps(t *testing.T) {
	names := rules.NewNames(castle)
	for name, want := range map[string][]int{"hall/1": {1}, "hall": {0, 1}, "castle": {0, 1, 2, 4}, "café 😀": {3}, "scene": {5, 4}, "x": nil} {
		if got, known := names.Address(name); !cmp.Equal(got, want) || known != (want != nil) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestLocations(t *testing.T) {
	want := []string{"maps/a.b.rules.yaml", "maps/a.b.rules.yml", "maps/a.b.rules.json"}
	if got := rules.Locations("maps/a.b.world")[:3]; !cmp.Equal(got, want) {
		t.Fatal(got)
	}
}

func FuzzCheck(f *testing.F) {
	f.Add([]byte(asYAML))
	f.Add([]byte(asJSON))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, location := range []string{"a.yaml", "a.json"} {
			for _, err := range rules.Check(location, data, castle) {
				if located, ok := errors.AsType[*asset.Error](err); !ok || located.Location != location {
					t.Fatal(err)
				}
			}
		}
	})
}
