package ldtk_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

var xy, rect = leveltest.XY, leveltest.Rect

const keep, tower = "maps/keep.ldtk", "maps/Tower.ldtkl"

func TestIndexPlacesLevelsOnTheirFloors(t *testing.T) {
	level := leveltest.Testdata(t, "maps").Load(t, keep)
	leveltest.Equal(t, "chunks", level.Chunks, []world.ChunkInfo{
		{Name: "Hall", Bounds: rect(-64, 32, -32, 48), Ground: rect(-64, 32, -32, 48), Location: keep + "//Hall", Objects: 1},
		{Name: "Tower", Map: 1, Floor: 2, Bounds: rect(100, 0, 148, 64), Ground: rect(100, 0, 148, 64), Location: keep + "//Tower/@2", Objects: 1},
		{Name: "throne room", Map: 1, Floor: 2, Bounds: rect(108, 8, 112, 12), Location: keep + "//Tower/throne+room@2", Objects: 1},
	})
	hall, king := level.Maps[0], level.Object(t, "king")
	leveltest.Equal(t, "maps", []any{level.Format, hall.Origin, hall.Properties.Text("title", ""), level.Maps[1].Floor}, []any{"ldtk", xy(-64, 32), "Salle d'été", 2})
	leveltest.Equal(t, "king", []any{king.Floor, king.Deferred}, []any{2, true})
}

func TestEntitiesHaveTheirPivotsAndFields(t *testing.T) {
	level := leveltest.Testdata(t, "maps").Load(t, keep)
	guard, king := level.Object(t, "guard"), level.Object(t, "king")
	leveltest.Equal(t, "guard", []any{guard.Class, guard.Layer, guard.Hidden, guard.Transform.Position, guard.Bounds(), guard.References},
		[]any{"Guard", "Actors", true, xy(12, 15), rect(8, 3, 24, 15), []world.ObjectID{king.ID}})
	leveltest.Equal(t, "fields", guard.Properties, world.Properties{
		{Name: "__tags", Value: world.ListValue{world.StringValue("enemy")}},
		{Name: "awake", Value: world.BoolValue(true)},
		{Name: "boss", Value: world.ObjectID{File: keep, Editor: "king"}},
		{Name: "hp", Value: world.IntValue(7)},
		{Name: "icon", Value: world.ClassValue{Class: "Tile", Members: world.Properties{
			{Name: "h", Value: world.IntValue(32)}, {Name: "tileset", Value: world.StringValue("Stones")}, {Name: "tilesetUid", Value: world.IntValue(9)},
			{Name: "w", Value: world.IntValue(16)}, {Name: "x", Value: world.IntValue(0)}, {Name: "y", Value: world.IntValue(16)},
		}}},
		{Name: "loot", Value: world.ListValue{world.StringValue("Key"), nil}},
		{Name: "patrol", Value: world.ListValue{xy(26, 9)}},
		{Name: "say", Value: world.StringValue("a\nb")},
		{Name: "script", Value: world.FileValue("ai/guard.lua")},
		{Name: "speed", Value: world.FloatValue(2)},
		{Name: "tint", Value: world.ColorValue{R: 255, G: 128, A: 255}},
		{Name: "unset"},
	})
	leveltest.Equal(t, "an old entity takes its definition's size and pivot", level.Object(t, "7/2/1").Bounds(), rect(20, 20, 28, 40))
}

func TestLayersGiveCells(t *testing.T) {
	level := leveltest.Testdata(t, "maps").Load(t, keep)
	hall := level.Content[0]
	leveltest.Equal(t, "bottom up", []world.LayerKind{hall.Layers[0].Kind, hall.Layers[1].Kind, hall.Layers[2].Kind, hall.Layers[3].Kind},
		[]world.LayerKind{world.LayerArt, world.LayerArt, world.LayerTiles, world.LayerObjects})
	solid, floor := hall.Layer("Solid"), hall.Layer("Floor")
	lava := solid.Tile(solid.CellAt(xy(17, 9))).Tile()
	leveltest.Equal(t, "IntGrid", []any{lava.ID, lava.Class, lava.Properties.Text("group", ""), solid.Tile(solid.Cell(0, 0)).Tile().Class}, []any{3, "lava", "hazards", "wall"})
	top := floor.Tile(floor.Cell(1, 0))
	leveltest.Equal(t, "art", []any{len(slices.Collect(floor.Cells())), top.ID, top.Flips, top.Tile().Properties}, []any{
		1, 0, world.FlipHorizontal | world.FlipVertical,
		world.Properties{{Name: "data", Value: world.StringValue("cracked")}, {Name: "tags", Value: world.ListValue{world.StringValue("Slippery")}}},
	})
	leveltest.Equal(t, "sparse IntGrid", slices.Collect(level.Content[1].Layer("Solid").Cells()), []world.PlacedCell{{X: 1, Y: 2, Cell: 1}})
}

const worlds = `{"jsonVersion": "1.5.3", "defs": {}, "levels": [], "worlds": [
	{"identifier": "Row", "worldLayout": "LinearHorizontal", "levels": [
		{"identifier": "Start", "worldX": -1, "worldY": -1, "pxWid": 10, "pxHei": 20}, {"identifier": "Right", "worldX": -1, "worldY": -1, "pxWid": 5, "pxHei": 5}]},
	{"identifier": "Column", "worldLayout": "LinearVertical", "levels": [
		{"identifier": "Start", "worldX": -1, "worldY": -1, "pxWid": 10, "pxHei": 20}, {"identifier": "Below", "worldX": -1, "worldY": -1, "pxWid": 5, "pxHei": 5}]},
	{"identifier": "Grid", "worldLayout": "GridVania", "levels": [{"identifier": "Cell", "worldX": -256, "worldY": 512, "pxWid": 256, "pxHei": 256}]}]}`

func TestLayoutsAndWorlds(t *testing.T) {
	for _, location := range []string{"worlds.ldtk", "WORLDS.LDTK", "worlds.json"} {
		bounds := map[string]world.Box{}
		for _, placed := range (leveltest.Files{location: worlds}).Load(t, location).Maps {
			bounds[placed.Class+" "+placed.Name] = placed.Bounds
		}
		leveltest.Equal(t, location, bounds, map[string]world.Box{
			"Row Row/Start": rect(0, 0, 10, 20), "Row Right": rect(10, 0, 15, 5),
			"Column Column/Start": rect(0, 0, 10, 20), "Column Below": rect(0, 20, 5, 25),
			"Grid Cell": rect(-256, 512, 0, 768),
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) { leveltest.Testdata(t, "maps").LoadsAsSaved(t, keep) }

func TestABadExternalLevelLeavesTheRest(t *testing.T) {
	files := leveltest.Testdata(t, "maps")
	for want, broken := range map[string]struct {
		files leveltest.Files
		cause error
	}{
		"keep.ldtk:36: open maps/Gone.ldtkl":        {files.Edit(t, keep, "Tower.ldtkl", "Gone.ldtkl"), fs.ErrNotExist},
		`keep.ldtk:36: maps/Tower.ldtkl:4: malform`: {files.Edit(t, tower, `[8, 8]`, `[8]`), loader.ErrMalformed},
		"not an LDtk level":                         {files.Edit(t, tower, "layerInstances", "other"), loader.ErrMalformed},
	} {
		level, err := leveltest.TryLoad(t, broken.files.FS(), keep)
		if err != nil || len(level.Problems) != 1 || len(level.Chunks) != 1 {
			t.Fatalf("got %+v, %v", level.Level, err)
		}
		leveltest.Fails(t, level.Problems[0], broken.cause, want)
	}
}

func TestBadProjectsAreRefused(t *testing.T) {
	files := leveltest.Testdata(t, "maps")
	for _, fault := range []struct{ old, replacement, want string }{
		{`"defs"`, `"other"`, "keep.ldtk:1: malformed: this is not an LDtk project"},
		{`"__value": 2}`, `"__value": "fast"}`, `keep.ldtk:17: malformed: "speed" must be a number, not a string`},
		{`#FF8000`, `orange`, `keep.ldtk:21: malformed: "tint" must be a colour`},
		{`0,0,3,0`, `0,0,-3,0`, `keep.ldtk:31: malformed: layer "Solid": cell 7`},
		{`"__cWid": 4`, `"__cWid": 5`, "8 cells, but the size calls for 10"},
		{`"__cWid": 4`, `"__cWid": -4`, "cannot be -4 by 2"},
		{`"__gridSize": 8`, `"__gridSize": 0`, "no __gridSize"},
		{`"t": 4`, `"t": -4`, `"t" must be from 0`},
		{`null}]}` + "\n", `null}, {"externalRelPath": "Tower.ldtkl"}]}`, "two levels are saved in Tower.ldtkl"},
	} {
		files.Edit(t, keep, fault.old, fault.replacement).Refuses(t, keep, loader.ErrMalformed, fault.want)
	}
	files.Edit(t, keep, `"__cWid": 4`, `"__cWid": 400000000`).Refuses(t, keep, loader.ErrTooLarge, "cells in one file")
	files.Edit(t, keep, `"cracked"`, strings.Repeat("[", 200)).Refuses(t, keep, loader.ErrTooLarge, "keep.ldtk:8", "nest")
}

func FuzzProject(f *testing.F) { leveltest.Testdata(f, "maps").Fuzz(f, keep, keep, worlds) }

func FuzzLevel(f *testing.F) { leveltest.Testdata(f, "maps").Fuzz(f, keep, tower) }
