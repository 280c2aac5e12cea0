package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/storedworld"
)

// level writes the sample's level with some texts replaced, in its files and in their names.
func (t stateTest) level(replacements ...string) string {
	folder, replacer := t.TempDir(), strings.NewReplacer(replacements...)
	for name, text := range storedworld.Level() {
		t.must(os.WriteFile(filepath.Join(folder, replacer.Replace(name)), []byte(replacer.Replace(text)), 0o600))
	}
	return filepath.Join(folder, "realm.world")
}

func (t stateTest) baked(level string) string {
	var output bytes.Buffer
	pack := filepath.Join(t.TempDir(), "realm.pack")
	if runOn(&console{out: &output, log: &output}, []string{"bake", level, "-o", pack, "--chunk-size", "4"}) != 0 {
		t.Fatal(&output)
	}
	return pack
}

func (t stateTest) orphans(arguments ...string) map[string]string {
	t.Helper()
	reasons := map[string]string{}
	for _, row := range jsonLines[recordRow](t, t.succeeds(append([]string{"orphans", "--json"}, arguments...)...)) {
		reasons[row.ID] = row.Orphan
	}
	return reasons
}

func listsAndDropsOrphans(t stateTest) {
	type reasons = map[string]string
	where := t.sample()
	t.same("without a level", t.orphans(where), reasons{})
	t.same("in the same level", t.orphans(where, "--level", t.level()), reasons{})
	t.same("in a bake", t.orphans(where, "--level", t.baked(t.level())), reasons{})
	t.same("after an object has moved", t.orphans(where, "--level", t.level(`x="16"`, `x="400"`)), reasons{})
	t.same("after an id was used again", t.orphans(where, "--level", t.level("chest", "barrel")), reasons{"keep.tmx#1:chest": "the level has no such object"})
	t.same("after a map has shrunk", t.orphans(where, "--level", t.level(`width="32"`, `width="8"`)), reasons{"@1.1": "the level has no ground there"})
	renamed := t.level("keep.tmx", "castle.tmx")
	const noKeep = "the level has no map keep.tmx"
	t.same("after a renaming", t.orphans(where, "--level", renamed), reasons{
		"@1.1": noKeep, "keep.tmx#1:chest": noKeep, "keep.tmx#2:goblin": noKeep, "*chunk/keep.tmx*": noKeep,
	})
	t.same("after a declared renaming", t.orphans(where, "--level", renamed, "--renamed", "keep.tmx=castle.tmx"), reasons{})

	t.fails("none of the world's maps", "orphans", where, "--drop", "--level", t.level("keep.tmx", "a.tmx", "yard.tmx", "b.tmx"))
	t.fails("does not load whole", "orphans", where, "--drop", "--level", t.level("<objectgroup", "<"))

	marked := storedworld.Coin("@2.1", "gone.tmx", 1, 1)
	marked.Flags |= state.Orphan
	t.put(where, defaultWorld, state.Encode([]state.Content{marked})...)
	t.same("what a stream marked", t.orphans(where), reasons{"@2.1": markedByStream})
	t.same("what was dropped", t.orphans(where, "--drop", "--level", t.level("chest", "barrel")), reasons{
		"@2.1": "the level has no map gone.tmx", "keep.tmx#1:chest": "the level has no such object",
	})
	t.same("what is left", t.ids(t.succeeds("list", "--json", where)), []string{"@1.1", "@1.2", "keep.tmx#2:goblin", "player/42"})
}

// object is a part of a version 1 export.
type object = map[string]any

var (
	oldChest  = object{"map": "keep", "file": "keep.tmx", "editor": "1", "home": "keep", "removed": true}
	oldGoblin = object{
		"map": "keep", "file": "keep.tmx", "editor": "2", "home": "keep", "data": []byte("\x81\xa6Health\x07"),
		"moved": object{"map": "yard", "chunk": "yard", "position": []float64{9, 10, 0}},
	}
)

func (t stateTest) version1(export object) string {
	export["format"] = "greenroom-state"
	export["version"] = 1
	data, err := msgpack.Marshal(export)
	t.must(err)
	file := filepath.Join(t.TempDir(), "old.state")
	t.must(os.WriteFile(file, data, 0o600))
	return file
}

func importsVersion1(t stateTest) {
	where := t.newStore(t)
	t.succeeds("import", where, t.version1(object{"entities": []object{oldChest}}))
	t.same("the chest", t.succeeds("list", where), "keep.tmx#1:?0  keep.tmx at 0,0,0  removed\n")

	// No object says which file the yard is.
	file := t.version1(object{"entities": []object{oldChest, oldGoblin}, "fired": []object{{"kind": "event", "name": "dawn"}}})
	t.fails("--level", "import", where, file, "--replace")
	t.succeeds("import", where, file, "--replace", "--level", t.level())
	rows := jsonLines[recordRow](t, t.succeeds("list", "--json", where))
	t.same("the goblin", []any{rows[1].Map, rows[1].Position, string(rows[1].State)}, []any{"yard.tmx", [3]float64{9, 10, 0}, `{"Health":7}`})
	t.same("the records", len(t.contents(where, defaultWorld)), 3)
	t.same("the orphans", t.orphans(where, "--level", t.level()), map[string]string{})
}
