package gamecheck_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/pack"
	"github.com/greenroom/greenroom/loader/xlsx"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type spec struct {
	Health int `json:"health"`
}

type (
	monster struct{}
	door    struct{}
	navGrid struct{}
)

func tmx(objects ...string) string {
	return `<map orientation="orthogonal" width="8" height="8" tilewidth="16" tileheight="16"><objectgroup>` + "\n" +
		strings.Join(objects, "\n") + "\n</objectgroup></map>"
}

func register(t *testing.T, pipe *greenroom.Pipeline, pattern string) {
	rig.Must(greenroom.Register(pipe, pattern, pool.Hooks[spec, monster]{New: func(*spec) (*monster, error) {
		t.Error("a check made an object")
		return nil, nil
	}}))
}

// untouched is a store that panics if it is used.
type untouched struct{ store.Store }

// byName spawns the prefab that an object of the class "spawn" is named after.
func byName(room *greenroom.Room, level string) (*greenroom.Stream, error) {
	return room.Stream(level, greenroom.StreamConfig{Store: untouched{}, World: "live", ActivationDelay: 2, Resolve: func(object *world.Object, spawn func(string, int)) {
		if object.Name == "panic" {
			panic("deliberate")
		} else if object.Class == "spawn" {
			spawn(object.Name, object.Properties.Int("count", 1))
		}
	}})
}

// expect compares the start of each line of an error.
func expect(t *testing.T, err error, want ...string) {
	t.Helper()
	var got []string
	if err != nil {
		got = strings.Split(err.Error(), "\n")
	}
	for index := range min(len(got), len(want)) {
		if strings.HasPrefix(got[index], want[index]) {
			got[index] = want[index]
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEveryFaultComesOnceInOneRun(t *testing.T) {
	files := leveltest.Files{
		"m/orc.yaml": "health: 1", "m/cut.json": "{\n", "m/typo.yaml": "helth: 1", "m/heir.yaml": "extends: typo.yaml", "m/lost.yaml": "extends: gone.yaml",
		"m/orc.png": "", "m/skin.json": "{a}", "m/t.csv": "name,health\nok,1\nbad,x\nworse,y", "items.tsv": "name\thelth\na\t1", "other.json": "[",
		"bush.yaml": "helth: 1",
		"a.world":   `{"maps": [{"fileName": "a.tmx"}, {"fileName": "gone.tmx"}]}`, "b.world": `{"maps": [{"fileName": "a.tmx"}]}`,
		"a.tmx": tmx(
			`<object id="1" type="spawn" name="m/orc.yaml"/>`,
			`<object id="2" type="spawn" name="m/ork.yaml"><properties><property name="count" value="0"/></properties></object>`,
			`<object id="3" type="spawn" name="m/t.csv//bad"/>`,
			`<object id="4" type="spawn" name="elsewhere.yaml"/>`,
			`<object id="5" type="spawn" name="m/orc.png"/>`,
			`<object id="6" type="Spawn"/><object id="7" type="Spawn"/>`,
			`<object id="8" type="music"/><object id="9" type="sfx_wind"/><object id="10"/>`,
			`<object id="11" type="spawn" name="panic"/>`,
			`<object id="12" type="door"/><object id="14" type="bush"/>`,
			`<object id="13" name="sign"><properties><property name="a" value="1"/><property name="b" value="1"/></properties></object>`),
	}
	grid := loader.Derive(func(*world.Chunk) (*navGrid, error) { return nil, errors.New("no way through") })
	rig.Run(t, greenroom.Config{Source: files.FS(), Decoders: []loader.Decoder{grid}}, func(t *testing.T, pipe *greenroom.Pipeline) {
		register(t, pipe, "m/**")
		register(t, pipe, "monstres/*.yaml")
		register(t, pipe, "boss.yaml")
		var warnings []error
		err := pipe.Check(t.Context(), greenroom.CheckConfig{
			Open: func(room *greenroom.Room, level string) (*greenroom.Stream, error) {
				stream := rig.Must(byName(room, level))
				return stream, errors.Join(greenroom.Require[navGrid](stream), greenroom.Bind(stream, "door", greenroom.Binding[door]{Prefab: "m/orc.yaml"}),
					greenroom.BindAsset(stream, "bush", greenroom.AssetBinding[spec, door]{Prefab: "bush.yaml"}))
			},
			Object: func(object *world.Object, _ *world.Level) error {
				if object.Name == "sign" {
					return object.Properties.Decode(new(spec))
				}
				return nil
			},
			Inert: []string{"sfx_*"}, Exclude: []string{"skin.json"}, Assets: []greenroom.Expectation{greenroom.Expect[[]spec]("*.tsv")},
			OnWarning: func(warning error) { warnings = append(warnings, warning) },
		})
		expect(t, err,
			"a.tmx: no way through",
			`a.tmx:3: object 2 ("m/ork.yaml"): prefab m/ork.yaml: file does not exist; did you mean "m/orc.yaml"?`,
			`a.tmx:5: object 4 ("elsewhere.yaml"): prefab elsewhere.yaml: `+pool.ErrNotRegistered.Error(),
			`a.tmx:6: object 5 ("m/orc.png"): prefab m/orc.png: no decoder`,
			`a.tmx:7: object 6: the class "Spawn" spawns nothing, in 2 objects; did you mean "spawn"?`,
			`a.tmx:8: object 8: the class "music" spawns nothing; if that is meant`,
			`a.tmx:9: object 11 ("panic"): resolving a.tmx#11: panic in game code`,
			"a.tmx:10: object 12: prefab m/orc.yaml: it makes gamecheck_test.monster, but the class is bound to gamecheck_test.door",
			`a.tmx:11: object 13 ("sign"): malformed: unknown field "a"`,
			`a.tmx:11: object 13 ("sign"): malformed: unknown field "b"`,
			"a.world:1: broken reference: gone.tmx is missing",
			"boss.yaml: file does not exist",
			`bush.yaml:1: malformed: unknown field "helth"`,
			`items.tsv:1: malformed: column B ("helth")`,
			"m/cut.json:1: malformed: unexpected end",
			"m/lost.yaml:1: broken reference: m/gone.yaml is missing",
			"m/t.csv:3: malformed", "m/t.csv:4: malformed",
			`m/typo.yaml:1: malformed: unknown field "helth"`,
			"other.json:1: malformed")
		rig.Is(t, err, fs.ErrNotExist)
		expect(t, errors.Join(warnings...), "monstres/*.yaml: the pattern matches no file and no row")
	})
}

func TestSoundContentPassesBakedOrNot(t *testing.T) {
	book := excelize.NewFile()
	defer book.Close()
	rig.Is(t, errors.Join(book.SetSheetRow("Sheet1", "A1", &[]any{"name", "health"}), book.SetSheetRow("Sheet1", "A2", &[]any{"Orc", 5})), nil)
	files := leveltest.Files{
		"b.xlsx": rig.Must(book.WriteToBuffer()).String(), "king.yaml": "extends: b.xlsx//Orc",
		"a.tmx": tmx(`<object id="1" type="spawn" name="b.xlsx//Sheet1/Orc"/>`, `<object id="2" type="spawn" name="king.yaml"/>`),
	}
	data := rig.Must(bake.Bytes(t.Context(), leveltest.Files{"a.tmx": files["a.tmx"], "b.xlsx": files["b.xlsx"], "king.yaml": "health: 1"}.FS()))
	for _, source := range []fs.FS{files.FS(), rig.Must(pack.NewReader(strings.NewReader(string(data)), int64(len(data))))} {
		rig.Run(t, greenroom.Config{Source: source, Decoders: xlsx.Decoders()}, func(t *testing.T, pipe *greenroom.Pipeline) {
			register(t, pipe, "{b.xlsx//Sheet1/*,*.yaml}")
			objects := 0
			expect(t, pipe.Check(t.Context(), greenroom.CheckConfig{
				Open: byName, Assets: []greenroom.Expectation{greenroom.Expect[[]spec]("b.xlsx//*"), greenroom.Expect[spec]("b.xlsx//O*")},
				Object:    func(*world.Object, *world.Level) error { objects++; return nil },
				OnWarning: func(warning error) { t.Error(warning) },
			}))
			rig.Equal(t, "objects", objects, 2)
		})
	}
}

func TestACheckThatCannotFinishSaysSo(t *testing.T) {
	rig.Run(t, greenroom.Config{Source: leveltest.Files{"a.tmx": tmx(`<object id="1"/>`)}.FS()}, func(t *testing.T, pipe *greenroom.Pipeline) {
		expect(t, pipe.Check(t.Context(), greenroom.CheckConfig{Levels: []string{"b.tmx"}}), "b.tmx: file does not exist")
		expect(t, pipe.Check(t.Context(), greenroom.CheckConfig{Inert: []string{"["}}), "syntax error in pattern")
		expect(t, pipe.Check(t.Context(), greenroom.CheckConfig{Open: func(*greenroom.Room, string) (*greenroom.Stream, error) { panic("no") }}), "a.tmx: panic")
		ctx, cancel := context.WithCancel(t.Context())
		rig.Is(t, pipe.Check(ctx, greenroom.CheckConfig{Object: func(*world.Object, *world.Level) error { cancel(); return nil }}), context.Canceled)
		rig.Is(t, pipe.Close(t.Context()), nil)
		rig.Is(t, pipe.Check(t.Context(), greenroom.CheckConfig{}), greenroom.ErrClosed)
	})
}

// In the importers' own samples, the line that is reported for an object must have its id.
func TestObjectsAreFoundInEveryEditorsFiles(t *testing.T) {
	for _, folder := range []string{"../../loader/tiled/testdata", "../../loader/ldtk/testdata", "../../test/testdata/packs/v1/scenes"} {
		source := os.DirFS(folder)
		rig.Run(t, greenroom.Config{Source: source}, func(t *testing.T, pipe *greenroom.Pipeline) {
			err := pipe.Check(t.Context(), greenroom.CheckConfig{Object: func(object *world.Object, _ *world.Level) error { return marked(object.ID.Editor) }})
			found := 0
			for _, fault := range err.(interface{ Unwrap() []error }).Unwrap() {
				located, _ := errors.AsType[*loader.Error](fault)
				id, isMarked := errors.AsType[marked](fault)
				text := string(rig.Must(fs.ReadFile(source, located.Location)))
				if !isMarked || located.Line == 0 && !strings.Contains(text, fmt.Sprintf("%q", string(id))) {
					continue
				}
				found++
				if located.Line == 0 || !strings.Contains(strings.Split(text, "\n")[located.Line-1], string(id)) {
					t.Errorf("%s: %v", folder, fault)
				}
			}
			if found < 2 {
				t.Errorf("%s: only %d objects", folder, found)
			}
		})
	}
}

type marked string

func (m marked) Error() string { return "marked" }
