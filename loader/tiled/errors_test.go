package tiled_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

func TestFaultsNameTheirFileAndLine(t *testing.T) {
	files := leveltest.Testdata(t, "maps")
	for _, fault := range []struct{ file, old, replacement, want string }{
		{"town.tmx", `x="10" y="20"`, `x="1,5" y="20"`, `town.tmx:26: malformed: x of object must be a number, not "1,5"`},
		{"town.tmx", `x="10" y="20"`, `x="NaN" y="20"`, `town.tmx:26: malformed: x of object must be a number`},
		{"town.tmx", `<ellipse/>`, `<ellipse>`, `town.tmx:29: malformed: invalid XML: </object> does not close <ellipse>`},
		{"town.tmx", `&amp;`, `&`, `town.tmx:43: malformed: invalid XML`},
		{"town.tmx", `</map>`, ``, `ends inside <map>`},
		{"town.tmx", `</map>`, `</map><map/>`, `exactly one root`},
		{"town.tmx", `orthogonal`, `round`, `town.tmx:2: malformed: this is not a Tiled map, or its orientation "round" is unknown`},
		{"town.tmx", `tilewidth="16"`, `tilewidth="0"`, `no area`},
		{"town.tmx", `width="3"`, `width="-3"`, `width of map must be a whole number`},
		{"town.tmx", `4,-2`, `4;-2`, `town.tmx:37: malformed: "4;-2" in a polygon is not a point`},
		{"town.tmx", `value="99"`, `value="many"`, `town.tmx:48: malformed: property "gold" must be a number`},
		{"town.tmx", `#80102030`, `red`, `property "color" must be a colour`},
		{"town.tmx", `value="true"`, `value="yes"`, `must be true or false`},
		{"town.tmx", `firstgid="1"`, `firstgid="2"`, `town.tmx:56: malformed: tile 1 is in no tileset`},
		{"town.tmx", `props.tsx`, `chest.tx`, `not a Tiled tileset`},
		{"town.tmx", `é`, "\xe9", `town.tmx:4: malformed: invalid XML: invalid UTF-8`},
		{"props.tsx", `width="20"`, `width="x"`, `town.tmx:7: maps/props.tsx:12: malformed: width of image`},
		{"town.tmj", `"x": 10,`, `"x": 10,,`, `town.tmj:15: malformed: invalid character ','`},
		{"town.tmj", `"x": 10,`, `"x": "ten",`, `town.tmj:15: malformed: x of object must be a number`},
		{"town.tmj", `"ellipse": true`, `"ellipse": 1`, `town.tmj:16: malformed: "ellipse" must be true or false, not a number`},
		{"town.tmj", `2147483660`, `null`, `town.tmj:10: malformed: layer "walls": cell 4`},
		{"town.tmj", `North`, "N\xf6rd", `town.tmj:40: malformed: the text is not UTF-8`},
		{"chest.tj", `"object"`, `"other"`, `town.tmj:23: maps/chest.tj:1: malformed: the template has no object`},
	} {
		level := town
		if strings.HasSuffix(fault.file, "j") {
			level = "maps/town.tmj"
		}
		files.Edit(t, "maps/"+fault.file, fault.old, fault.replacement).Refuses(t, level, loader.ErrMalformed, fault.want)
	}
	for _, text := range []string{"", " ", "[]", "{}", "<a/>", "\x00\x01"} {
		leveltest.Files{"m.tmx": text}.Refuses(t, "m.tmx", loader.ErrMalformed)
	}
}

func TestEveryBrokenReferenceIsReportedAtOnce(t *testing.T) {
	files := leveltest.Testdata(t, "maps").Edit(t, town, `x="10" y="20"`, `x="?"`)
	delete(files, "maps/props.tsx")
	delete(files, "maps/chest.tx")
	files.Refuses(t, town, fs.ErrNotExist, "town.tmx:7: maps/props.tsx", "town.tmx:46: maps/chest.tx", "town.tmx:26: malformed")
	leveltest.Testdata(t, "maps").Edit(t, town, "props.tsx", "../../props.tsx").Refuses(t, town, loader.ErrLocation, "town.tmx:7")
	leveltest.Testdata(t, "maps").Edit(t, "maps/chest.tx", `<object `, `<object template="chest.tx" `).Refuses(t, town, loader.ErrCycle)
}

func TestACollisionShapeMayUseATemplateOrLackIt(t *testing.T) {
	files := leveltest.Testdata(t, "maps").Edit(t, "maps/props.tsx", `width="16" height="10"`, `template="feet.tx"`)
	shape := files.Load(t, town).Object(t, "barrel").Tile.Tile().Collision[0]
	leveltest.Equal(t, "missing", shape.References, []world.ObjectID{{File: "maps/feet.tx"}})
	files["maps/feet.tx"] = `<template><object width="3" height="4"/></template>`
	shape = files.Load(t, town).Object(t, "barrel").Tile.Tile().Collision[0]
	leveltest.Equal(t, "present", []any{shape.Bounds(), len(shape.References)}, []any{rect(2, 20, 5, 24), 0})
}

func TestLimits(t *testing.T) {
	mapOf := func(content string) string {
		return `<map orientation="orthogonal" width="1" height="1" tilewidth="8" tileheight="8">` + content + `</map>`
	}
	for want, text := range map[string]string{
		"more than 134217728 cells":   mapOf(`<layer width="2000000000" height="2000000000"><data encoding="csv">1</data></layer>`),
		"cells in one file":           mapOf(strings.Repeat(`<layer width="8192" height="8192"><data encoding="csv">1</data></layer>`, 3)),
		"elements nest more than 128": mapOf(strings.Repeat("<group>", 100_000)),
		"values nest more than 128":   strings.Repeat(`{"layers":[`, 100_000),
		"object 1 lies beyond":        mapOf(`<objectgroup><object id="1" x="1e300" width="1e300"/></objectgroup>`),
		`map "m" reaches beyond`:      mapOf(`<layer width="1" height="1" offsetx="1e99"><data encoding="csv">1</data></layer>`),
		"property values and points":  mapOf(`<tileset><tile><objectgroup>` + strings.Repeat(`<object template="big.tx"/>`, 2000) + `</objectgroup></tile></tileset>`),
	} {
		leveltest.Files{"m.tmx": text, "big.tx": `<template><object><polygon points="` + strings.Repeat("0,0 ", 10_000) + `"/></object></template>`}.
			Refuses(t, "m.tmx", loader.ErrTooLarge, want)
	}
}

func FuzzXML(f *testing.F) {
	files := leveltest.Testdata(f, "maps")
	files.Fuzz(f, town, town, strings.Replace(files[town], "orthogonal", "isometric", 1), strings.Replace(files[town], "UTF-8", "latin1", 1))
}

func FuzzJSON(f *testing.F) { leveltest.Testdata(f, "maps").Fuzz(f, "maps/town.tmj", "maps/town.tmj") }

func FuzzTileset(f *testing.F) {
	files := leveltest.Testdata(f, "maps")
	files.Fuzz(f, town, "maps/props.tsx", files["maps/props.tsj"], `{"tiles": {"1": {}}, "tileproperties": {"2": {"a": [1]}}}`)
}

func FuzzTemplate(f *testing.F) {
	files := leveltest.Testdata(f, "maps")
	files.Fuzz(f, town, "maps/chest.tx", files["maps/chest.tj"])
}
