package manifest_test

import (
	"io/fs"
	"testing"

	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

var rect = leveltest.Rect

const asJSON = `{"chunks": [
	{"file": "../maps/Old Château.json", "name": "château", "position": [100, 200], "floor": -1},
	{"file": "..\\maps\\tower.gltf", "position": [1, 2, 3]},
	{"file": "../maps/caves.ldtk", "name": "deep", "floor": -3}]}`

func files() leveltest.Files {
	return leveltest.Files{
		"worlds/realm.yaml": `# The whole realm.
chunks:
  - file: ../maps/Old Château.json
    name: château
    position: [100, 200]
    floor: -1
  - file: ..\maps\tower.gltf
    position: [1, 2, 3]
  - {file: ../maps/caves.ldtk, name: deep, floor: -3}
`,
		"worlds/realm.json": asJSON,
		"maps/Old Château.json": `{"orientation": "orthogonal", "width": 1, "height": 1, "tilewidth": 8, "tileheight": 8,
			"layers": [{"type": "objectgroup", "objects": [{"id": 1}, {"id": 2, "properties": [{"name": "floor", "type": "int", "value": 1}]}]}]}`,
		"maps/tower.gltf": `{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"translation": [0, 9, 0]}]}`,
		"maps/caves.ldtk": `{"defs": {}, "levels": [{"identifier": "A", "pxWid": 4, "pxHei": 4}, {"identifier": "B", "worldX": 4, "worldDepth": 1}]}`,
	}
}

func TestManifestAssemblesFilesOfEveryEditor(t *testing.T) {
	level := files().Load(t, "worlds/realm.yaml")
	top := world.Vec{X: 1, Y: 11, Z: 3}
	leveltest.Equal(t, "chunks", level.Chunks, []world.ChunkInfo{
		{Name: "château@0", CutFrom: "château", Floor: -1, Bounds: rect(100, 200, 108, 208), Ground: rect(100, 200, 108, 208), Location: "maps/Old Château.json//@0", Objects: 1},
		{Name: "château@1", CutFrom: "château", Floor: 0, Bounds: rect(100, 200, 100, 200), Location: "maps/Old Château.json//@1", Objects: 1},
		{Name: "tower", Map: 1, Bounds: world.Box{Min: top, Max: top}, Location: "maps/tower.gltf", Objects: 1},
		{Name: "deep/A", Map: 2, Floor: -3, Bounds: rect(0, 0, 4, 4), Ground: rect(0, 0, 4, 4), Location: "maps/caves.ldtk//A"},
		{Name: "deep/B", Map: 3, Floor: -2, Bounds: rect(4, 0, 4, 0), Location: "maps/caves.ldtk//B"},
	})
	leveltest.Equal(t, "map", []any{level.Format, level.Maps[0].Name, level.Maps[0].Origin, level.Maps[0].Floor}, []any{"manifest", "château", leveltest.XY(100, 200), -1})
	leveltest.Equal(t, "JSON", files().Load(t, "worlds/realm.json"), level)
	files().LoadsAsSaved(t, "worlds/realm.yaml")
	files().LoadsAsSaved(t, "worlds/realm.json")
}

func TestManifestKeepsTheRestOfWhatItCannotPlace(t *testing.T) {
	source := files()
	delete(source, "maps/tower.gltf")
	source["all.yml"] = "chunks:\n- file: worlds/realm.json\n- file: maps/caves.ldtk\n- file: all.yml\n"
	level, err := leveltest.TryLoad(t, source.FS(), "all.yml")
	if err != nil || len(level.Problems) != 3 || len(level.Maps) != 3 {
		t.Fatalf("got %+v, %v", level.Level, err)
	}
	leveltest.Fails(t, level.Problems[0], fs.ErrNotExist, "all.yml:2: worlds/realm.json:3: maps/tower.gltf")
	leveltest.Fails(t, level.Problems[1], loader.ErrMalformed, "all.yml:3", "a file is placed once")
	leveltest.Fails(t, level.Problems[2], loader.ErrCycle, "all.yml:4")
}

func TestBadManifestsAreRefused(t *testing.T) {
	for text, want := range map[string][]string{
		"{}":                                   {"must list its chunks"},
		"chunks:\n- file: a.tmx\n  flor: 1":    {"m.yaml:3", "flor"},
		"chunks:\n- file: a.tmx\n  floor: top": {"m.yaml:3"},
		"chunks:\n- name: a\n- {file: a.tmx, position: [1]}\n- file: ./a.tmx\n- {file: b.tmx, name: a}": {
			"m.yaml:2: malformed: a chunk has no file", "m.yaml:3: malformed: a position must be",
			"m.yaml:4: malformed: ./a.tmx is listed twice", `m.yaml:5: malformed: the name "a" is used twice`,
		},
	} {
		leveltest.Files{"m.yaml": text}.Refuses(t, "m.yaml", loader.ErrMalformed, want...)
	}
	leveltest.Files{"m.json": "{\n\"chunk\": []}"}.Refuses(t, "m.json", loader.ErrMalformed, "m.json:2", "chunk")
}

func FuzzYAML(f *testing.F) { files().Fuzz(f, "worlds/realm.yaml", "worlds/realm.yaml", asJSON) }

func FuzzJSON(f *testing.F) { files().Fuzz(f, "worlds/realm.json", "worlds/realm.json") }
