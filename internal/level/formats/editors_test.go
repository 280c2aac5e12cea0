package formats_test

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/loader/pack"
	"github.com/greenroom/greenroom/world"
)

var xy, rect = leveltest.XY, leveltest.Rect

func tagsAt(level leveltest.Loaded, layer string, position world.Vec) (tags []world.Value) {
	for tile := range level.Content[0].TilesAt(layer, position) {
		tags = append(tags, tile.Tile().Properties.Get("tags"))
	}
	return tags
}

// editorCases say what a game must find in the files of test/testdata/editors, as their editor shows it.
var editorCases = []struct {
	folder, location string
	got              func(*testing.T, leveltest.Loaded) []any
	want             []any
}{
	{"class-defaults", "map.tmx", func(t *testing.T, level leveltest.Loaded) []any {
		return []any{level.Object(t, "1").Properties.Get("hp"), level.Object(t, "1").Deferred}
	}, []any{world.IntValue(30), true}},
	{"json-class-ref", "map.tmj", func(t *testing.T, level leveltest.Loaded) []any {
		return []any{level.Object(t, "1").Properties.Members("link").Get("target"), len(level.Object(t, "1").References)}
	}, []any{world.ObjectID{File: "map.tmj", Editor: "2"}, 1}},
	{"class-merge", "map.tmx", func(t *testing.T, level leveltest.Loaded) []any {
		return []any{level.Object(t, "1").Properties.Members("loot")}
	}, []any{world.Properties{{Name: "gold", Value: world.IntValue(0)}, {Name: "item", Value: world.StringValue("key")}}}},
	{"template-object-ref", "map.tmx", func(t *testing.T, level leveltest.Loaded) []any {
		return []any{level.Object(t, "lever").Properties.Get("opens")}
	}, []any{world.ObjectID{File: "map.tmx", Editor: "2"}}},
	{"iso-collision", "map.tmx", func(_ *testing.T, level leveltest.Loaded) (corners []any) {
		shape := level.Content[0].Layer("ground").Tile(1).Tile().Collision[0]
		for _, point := range shape.Shape.Points {
			corners = append(corners, shape.Transform.Apply(point))
		}
		return corners
	}, []any{xy(32, 32), xy(64, 48), xy(32, 64), xy(0, 48)}},
	{"render-size-grid", "map.tmx", func(_ *testing.T, level leveltest.Loaded) []any {
		ground := level.Content[0].Layer("ground")
		return []any{ground.Tile(1).Tile().Collision[0].Bounds(), slices.Collect(ground.Collision(0, 0))[0].Bounds()}
	}, []any{rect(0, 0, 16, 16), rect(0, 0, 16, 16)}},
	{"file-url", "maps/map.tmx", func(t *testing.T, level leveltest.Loaded) []any {
		return []any{level.Object(t, "1").Properties.Get("music"), level.Object(t, "1").Properties.Get("scene")}
	}, []any{world.FileValue("https://cdn.example/a.ogg"), world.FileValue("res://door.tscn")}},
	{"world-properties", "w.world", func(_ *testing.T, level leveltest.Loaded) []any {
		return []any{level.Properties.Get("gravity")}
	}, []any{world.FloatValue(9.8)}},
	{"automap-tileset", "playable.tmx", func(t *testing.T, level leveltest.Loaded) []any {
		return []any{level.Object(t, "1").Class}
	}, []any{"npc"}},
	{"ldtk-stacked-tiles", "p.ldtk", func(_ *testing.T, level leveltest.Loaded) []any {
		return []any{tagsAt(level, "Walls", xy(20, 4)), level.Content[0].Layer("Walls/2").Cell(1, 0)}
	}, []any{[]world.Value{nil, world.ListValue{world.StringValue("Solid")}}, world.Cell(1)}},
	{"ldtk-intgrid-autotiles", "p.ldtk", func(_ *testing.T, level leveltest.Loaded) []any {
		chunk := level.Content[0]
		return []any{tagsAt(level, "Walls", xy(4, 4)), chunk.Layer("Walls").Cell(0, 0), chunk.Layer("Walls/tiles").Cell(0, 0)}
	}, []any{[]world.Value{world.ListValue{world.StringValue("Slope")}, nil}, world.Cell(1), world.Cell(8)}},
	{"gltf-mesh-extras", "s.gltf", func(t *testing.T, level leveltest.Loaded) []any {
		return []any{level.Object(t, "Lava 3.5").Properties.Get("damage"), level.Maps[0].Properties.Get("gravity")}
	}, []any{world.IntValue(9), world.IntValue(3)}},
	{"gltf-instancing", "s.gltf", func(t *testing.T, level leveltest.Loaded) []any {
		return []any{level.Object(t, "Trees").Bounds()}
	}, []any{world.Box{Min: world.Vec{X: -1, Z: -1}, Max: world.Vec{X: 501, Y: 2, Z: 1}}}},
}

func TestLevelsAreWhatTheirEditorsShow(t *testing.T) {
	for _, test := range editorCases {
		t.Run(test.folder, func(t *testing.T) {
			folder := os.DirFS("../../../test/testdata/editors/" + test.folder)
			var output bytes.Buffer
			if summary, err := bake.Write(t.Context(), &output, bake.Config{Source: folder, ChunkSize: 1000}); err != nil {
				t.Fatal(err, summary.Findings)
			}
			baked, err := pack.NewReader(bytes.NewReader(output.Bytes()), int64(output.Len()))
			if err != nil {
				t.Fatal(err)
			}
			for name, source := range map[string]fs.FS{"as saved": folder, "baked": baked} {
				level, err := leveltest.TryLoad(t, source, test.location)
				if err != nil {
					t.Fatal(err)
				}
				leveltest.Equal(t, name, test.got(t, level), test.want)
			}
		})
	}
}
