package asset_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/internal/testkit/leveltest"
)

type attack struct {
	Damage int `json:"damage"`
	Range  int `json:"range"`
}

type unit struct {
	Name    string            `json:"name"`
	Health  int               `json:"health"`
	Attack  *attack           `json:"attack"`
	Spells  map[string]attack `json:"spells"`
	Weapons []attack          `json:"weapons"`
	Icon    []byte            `json:"icon"`
}

func decode[T any](t testing.TB, files leveltest.Files, location string) (*T, error) {
	return asset.Decode[T](t.Context(), asset.NewDirect(files.FS(), asset.NewDecoders()), location)
}

func expect[T any](t *testing.T, files leveltest.Files, location string, want T) {
	t.Helper()
	got, err := decode[T](t, files, location)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, *got); diff != "" {
		t.Errorf("%s: %s", location, diff)
	}
}

func TestAnyFormatExtendsAnyOther(t *testing.T) {
	base := unit{
		Name: "Orc", Health: 30, Attack: &attack{5, 1}, Icon: []byte("icon"),
		Spells: map[string]attack{"fire": {1, 2}, "ice": {3, 4}}, Weapons: []attack{{1, 1}, {2, 2}},
	}
	want := base
	want.Health, want.Attack = 0, &attack{9, 1}
	want.Spells, want.Weapons = map[string]attack{"fire": {1, 7}, "ice": {3, 4}}, []attack{{Range: 8}}
	files := leveltest.Files{"base.csv": "name;health;attack;spells.fire;spells.ice;weapons;icon\n" +
		"Orc;30;{damage: 5, range: 1};{damage: 1, range: 2};{damage: 3, range: 4};[{damage: 1, range: 1}, {damage: 2, range: 2}];aWNvbg=="}
	formats := []string{".yaml", ".json", ".msgpack"}
	for _, format := range formats {
		data, _ := codec.Marshal(format, base)
		files["base"+format] = string(data)
	}
	for _, reference := range []string{"../base.yaml", `..\base.json`, "../base.msgpack", "../base.csv//Orc"} {
		files["v/v.csv"] = "id,Extends,health,attack.damage,spells.fire.range,weapons\nboss," + reference + ",0,9,7,[{range: 8}]"
		expect(t, files, "v/v.csv//boss", want)
		expect(t, files, "v/v.csv", []unit{want})
		for _, format := range formats {
			data, _ := codec.Marshal(format, map[string]any{
				"extends": reference, "HEALTH": 0, "attack": map[string]int{"damage": 9},
				"spells": map[string]any{"fire": map[string]int{"range": 7}}, "weapons": []any{map[string]int{"range": 8}},
			})
			files["v/v"+format] = string(data)
			expect(t, files, "v/v"+format, want)
		}
	}
}

func TestTheBaseIsNeverChanged(t *testing.T) {
	files := leveltest.Files{"a.yaml": "attack: {damage: 1}\nspells: {x: {range: 1}}", "b.yaml": "extends: a.yaml\nattack: {damage: 2}\nspells: null"}
	direct := asset.NewDirect(files.FS(), asset.NewDecoders())
	base, _ := asset.Decode[unit](t.Context(), direct, "a.yaml")
	variant, err := asset.Decode[unit](t.Context(), direct, "b.yaml")
	if err != nil || variant.Attack.Damage != 2 || variant.Spells != nil || base.Attack.Damage != 1 || len(base.Spells) != 1 {
		t.Errorf("base %+v, variant %+v: %v", base, variant, err)
	}
}

func TestRowsExtendRows(t *testing.T) {
	files := leveltest.Files{"t.csv": "name,extends,health,attack.range\nKing,Chief,,3\nOrc,,30,1\nChief,//Orc,90,"}
	expect(t, files, "t.csv", []unit{
		{Name: "King", Health: 90, Attack: &attack{Range: 3}}, {Name: "Orc", Health: 30, Attack: &attack{Range: 1}}, {Name: "Chief", Health: 90, Attack: &attack{Range: 1}},
	})
}

// strict sets a default, and insists on a field.
type strict struct {
	Name   string `json:"name"`
	Health int    `json:"health"`
	Level  int    `json:"level"`
}

func (s *strict) UnmarshalJSON(data []byte) error {
	type plain strict
	s.Level = 1
	if err := json.Unmarshal(data, (*plain)(s)); err != nil || s.Name != "" {
		return err
	}
	return errors.New("it has no name")
}

func TestExtendsIsDataOrMerged(t *testing.T) {
	type class struct{ Extends string }
	files := leveltest.Files{"a.yaml": "extends: b.yaml", "b.yaml": "name: Orc", "c.json": `{"health": 2, "extends": "a.yaml"}`, "d.yaml": "extends:\nname: x"}
	expect(t, files, "a.yaml", class{"b.yaml"})
	expect(t, files, "a.yaml", map[string]string{"extends": "b.yaml"})
	expect[any](t, files, "a.yaml", map[string]any{"extends": "b.yaml"})
	expect(t, files, "c.json", strict{"Orc", 2, 1})
	expect(t, files, "d.yaml", unit{Name: "x"})
}

func TestFaultsOfVariants(t *testing.T) {
	shared := leveltest.Files{
		"typo.yaml": "name: a\nhelth: 1", "kind.json": "{\n\"health\": \"lots\"}", "list.yaml": "- 1", "cut.json": `{"name": `,
		"ring.yaml": "\nextends: v.yaml", "t.csv": "name,health,extends\nOrc,x,\nLoop,1,Loop\nLost,1,Orcc", "a.png": "",
	}
	for index := range 100 {
		shared[fmt.Sprintf("%d.yaml", index)] = fmt.Sprintf("extends: %d.yaml", index+1)
	}
	for _, test := range []struct {
		reference string
		cause     error
		text      string
	}{
		{"typo.yaml", asset.ErrMalformed, `v.yaml:2: typo.yaml:2: malformed: unknown field "helth"`},
		{"kind.json", asset.ErrMalformed, `v.yaml:2: kind.json:2: malformed: field "health"`},
		{"list.yaml", asset.ErrMalformed, "only a map of fields"},
		{"cut.json", asset.ErrMalformed, "cut.json:1: malformed: unexpected end"},
		{"gone.yaml", fs.ErrNotExist, "v.yaml:2: gone.yaml: "},
		{"../out.yaml", asset.ErrLocation, "v.yaml:2"},
		{"a.png", asset.ErrNoDecoder, "v.yaml:2"},
		{"[a.yaml, b.yaml]", asset.ErrMalformed, `v.yaml:2: malformed: "extends" must name one file`},
		{"v.yaml", asset.ErrCycle, "v.yaml:2: dependency cycle: v.yaml -> v.yaml"},
		{"ring.yaml", asset.ErrCycle, "v.yaml -> ring.yaml -> v.yaml"},
		{"0.yaml", asset.ErrTooLarge, "more than 100 variants"},
		{"typo.yaml//Orc", asset.ErrMalformed, "no table"},
		{"t.csv", asset.ErrMalformed, "a whole table is no base"},
		{"t.csv//Orc", asset.ErrMalformed, `v.yaml:2: t.csv:2: malformed: column B ("health")`},
		{"t.csv//Loop", asset.ErrCycle, "t.csv:3: dependency cycle: t.csv//Loop -> t.csv//Loop"},
		{"t.csv//Lost", asset.ErrMalformed, `t.csv:4: malformed: its base is missing: t.csv: no row has "Orcc"`},
	} {
		files := maps.Clone(shared)
		files["v.yaml"] = "name: v\nextends: " + test.reference
		_, err := decode[unit](t, files, "v.yaml")
		leveltest.Fails(t, err, test.cause, test.text)
	}
}

func TestADocumentsFaultsComeTogether(t *testing.T) {
	const rest = "helth: 1\nhealth: 2.0\nattack: {damage: x, rnage: 1}\nspells: {a: {}}\nweapons:\n- {range: 1.5}\n- 3\nicon: aWNvbg=="
	want := []string{
		`v.yaml:2: malformed: unknown field "helth"; did you mean "health"?`,
		`v.yaml:4: malformed: field "attack.damage": string does not fit int`,
		`v.yaml:4: malformed: unknown field "rnage"; did you mean "range"?`,
		`v.yaml:7: malformed: field "weapons.range": number 1.5 does not fit int`,
		`v.yaml:8: malformed: field "weapons": number does not fit asset_test.attack`,
	}
	for _, first := range []string{"name: a\n", "extends: base.yaml\n", "$schema: s\n"} {
		_, err := decode[unit](t, leveltest.Files{"v.yaml": first + rest, "base.yaml": "name: a"}, "v.yaml")
		leveltest.Equal(t, first, strings.Split(fmt.Sprint(err), "\n"), want)
	}
}

func FuzzVariant(f *testing.F) {
	f.Add(`{"$schema": "s", "extends": "base.yaml", "health": 1.0e1, "spells": {"a": {"range": 1}}}`, "attack: {damage: 1}\nspells: {a: {damage: 2}}")
	f.Add("extends: base.yaml\nweapons: [{range:\u00a01}]", "extends: v.json")
	f.Add("\x81\xa7extends\xa9base.yaml", "name: a")
	f.Fuzz(func(t *testing.T, variant, base string) {
		for _, location := range []string{"v.json", "v.yaml", "v.mpk"} {
			files := leveltest.Files{location: variant, "base.yaml": base}
			if _, err := decode[unit](t, files, location); errors.Is(err, fault.ErrPanic) {
				t.Fatal(err)
			} else if err == nil && location == "v.json" && variant[0] < 0x80 && !json.Valid([]byte(variant)) {
				t.Fatal("invalid JSON was accepted")
			}
		}
	})
}
