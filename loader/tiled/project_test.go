package tiled_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

const project = `{"propertyTypes": [
	{"name": "Goblin", "type": "class", "useAs": ["object", "tile"], "members": [
		{"name": "hp", "type": "int", "value": 30}, {"name": "script", "type": "file", "value": "ai/goblin.lua"},
		{"name": "loot", "type": "class", "propertyType": "Loot", "value": {"chance": 1}}]},
	{"name": "Loot", "type": "class", "members": [
		{"name": "chance", "type": "float", "value": 0.5}, {"name": "glow", "type": "color", "value": ""},
		{"name": "icon", "type": "file", "value": ""}, {"name": "side", "type": "string", "propertyType": "Side", "value": "North"}]},
	{"name": "Side", "type": "enum", "values": ["North"]},
	{"name": "Deep", "type": "class", "useAs": ["map", "layer", "tileset"], "members": [{"name": "floor", "type": "int", "value": -1}]},
	{"name": "Ring", "type": "class", "members": [{"name": "next", "type": "class", "propertyType": "Ring", "value": {}}]}]}`

func withProject() leveltest.Files {
	return leveltest.Files{
		"game.tiled-project": project,
		"maps/set.tsx": `<tileset class="Deep" tilewidth="8" tileheight="8"><tile id="0" type="Goblin"><properties>
			<property name="hp" type="int" value="5"/><property name="home" type="object" value="1"/></properties></tile></tileset>`,
		"maps/m.tmj": `{"class": "Deep", "orientation": "orthogonal", "width": 1, "height": 1, "tilewidth": 8, "tileheight": 8,
			"tilesets": [{"firstgid": 1, "source": "set.tsx"}], "layers": [{"type": "objectgroup", "class": "Deep", "objects": [
			{"id": 1, "name": "plain", "type": "Goblin"}, {"id": 2, "name": "tile", "gid": 1}, {"id": 3, "name": "other", "gid": 1, "type": "Loot"},
			{"id": 4, "name": "set", "properties": [
				{"name": "a", "type": "class", "propertytype": "Loot", "value": {"chance": 2, "glow": "#ff0000", "icon": "i.png", "gone": 1}},
				{"name": "b", "type": "class", "propertytype": "Loot", "value": {"chance": "often", "glow": "red"}}]}]}]}`,
	}
}

func loot(chance, glow, icon world.Value) world.Properties {
	return world.Properties{{Name: "chance", Value: chance}, {Name: "glow", Value: glow}, {Name: "icon", Value: icon}, {Name: "side", Value: world.StringValue("North")}}
}

func TestClassesGiveDefaultsAndTypes(t *testing.T) {
	level := withProject().Load(t, "maps/m.tmj")
	leveltest.Equal(t, "defaults", level.Object(t, "plain").Properties, world.Properties{
		{Name: "hp", Value: world.IntValue(30)},
		{Name: "loot", Value: world.ClassValue{Class: "Loot", Members: loot(world.FloatValue(1), nil, nil)}},
		{Name: "script", Value: world.FileValue("ai/goblin.lua")},
	})
	tile, set := level.Object(t, "tile"), level.Object(t, "set").Properties
	leveltest.Equal(t, "a tile over its class", []any{tile.Properties.Int("hp", 0), tile.Properties.Has("loot"), tile.Tile.Tile().Properties.Has("loot")}, []any{5, true, true})
	leveltest.Equal(t, "another class takes none of the tile's defaults, and none unless it is for objects", level.Object(t, "other").Properties,
		world.Properties{{Name: "home", Value: world.ObjectID{File: "maps/m.tmj", Editor: "1"}}, {Name: "hp", Value: world.IntValue(5)}})
	leveltest.Equal(t, "declared types", []any{set.Members("a").Get("chance"), set.Members("a").Get("glow"), set.Members("a").Get("icon"), set.Members("a").Get("gone")},
		[]any{world.FloatValue(2), world.ColorValue{R: 255, A: 255}, world.FileValue("maps/i.png"), world.IntValue(1)})
	leveltest.Equal(t, "values that do not fit", set.Members("b"), loot(world.StringValue("often"), world.StringValue("red"), nil))
	leveltest.Equal(t, "map, layer and tileset", []int{level.Maps[0].Floor, level.Content[0].Layers[0].Properties.Int("floor", 0), tile.Tile.Tileset.Properties.Int("floor", 0)}, []int{-1, -1, -1})
	withProject().LoadsAsSaved(t, "maps/m.tmj")
}

func TestTheNearestProjectCounts(t *testing.T) {
	files := withProject()
	files["maps/near.TILED-PROJECT"] = strings.Replace(project, "30", "7", 1)
	leveltest.Equal(t, "hp", files.Load(t, "maps/m.tmj").Object(t, "plain").Properties.Int("hp", 0), 7)
}

func TestObjectTypesOfOldProjects(t *testing.T) {
	for name, text := range map[string]string{
		"types.xml":  `<objecttypes><objecttype name="Goblin"><property name="hp" type="int" default="9"/></objecttype></objecttypes>`,
		"types.json": `[{"name": "Goblin", "properties": [{"name": "hp", "type": "int", "value": 9}]}]`,
	} {
		files := withProject()
		files["game.tiled-project"] = `{"objectTypesFile": "` + name + `"}`
		files.Load(t, "maps/m.tmj")
		files[name] = text
		leveltest.Equal(t, name, files.Load(t, "maps/m.tmj").Object(t, "plain").Properties, world.Properties{{Name: "hp", Value: world.IntValue(9)}})
	}
}

func TestABadProjectIsNamed(t *testing.T) {
	withProject().Edit(t, "game.tiled-project", "30", `"many"`).Refuses(t, "maps/m.tmj", loader.ErrMalformed, `m.tmj:1: game.tiled-project:3: malformed: property "hp"`)
	for count, want := range map[int]string{30: "property values", 200: "classes nest"} {
		if testing.Short() && count == 30 {
			continue // It counts 16 million values.
		}
		var classes []string
		for index := range count {
			member := fmt.Sprintf(`"type": "class", "propertyType": "C%d", "value": {}`, index+1)
			classes = append(classes, fmt.Sprintf(`{"name": "C%d", "type": "class", "members": [{"name": "a", %s}, {"name": "b", %[2]s}]}`, index, member))
		}
		files := withProject()
		files["game.tiled-project"] = `{"propertyTypes": [` + strings.Join(classes, ",") + `]}`
		files.Refuses(t, "maps/m.tmj", loader.ErrTooLarge, want)
	}
}

func TestAFittedTileKeepsItsAspect(t *testing.T) {
	level := leveltest.Files{"m.tmx": `<map orientation="orthogonal" width="1" height="1" tilewidth="16" tileheight="16">
		<tileset firstgid="1" tilewidth="32" tileheight="64" tilerendersize="grid" fillmode="preserve-aspect-fit">
		<tile id="0"><objectgroup><object width="32" height="64"/></objectgroup></tile></tileset>
		<layer name="g" width="1" height="1"><data encoding="csv">1</data></layer><imagelayer name="old" x="3" y="4"/>
		<objectgroup><object id="1" gid="1" y="32" width="32" height="32"/><object id="2" gid="1" y="64"/></objectgroup></map>`}.Load(t, "m.tmx")
	chunk := level.Content[0]
	leveltest.Equal(t, "boxes", []world.Box{chunk.Layer("g").Tile(1).Tile().Collision[0].Bounds(), level.Object(t, "1").Bounds(), level.Object(t, "2").Bounds()},
		[]world.Box{rect(4, 0, 12, 16), rect(8, 0, 24, 32), rect(0, 0, 32, 64)})
	leveltest.Equal(t, "an old image layer", chunk.Layer("old").Grid.Origin, xy(3, 4))
}

func FuzzProject(f *testing.F) { withProject().Fuzz(f, "maps/m.tmj", "game.tiled-project") }

func FuzzObjectTypes(f *testing.F) {
	files := withProject()
	files["game.tiled-project"] = `{"objectTypesFile": "types"}`
	files["types"] = `<objecttypes><objecttype name="Goblin"><property name="hp" type="int" default="9"/></objecttype></objecttypes>`
	files.Fuzz(f, "maps/m.tmj", "types", `[{"name": "Goblin", "properties": [{"name": "hp", "type": "int", "value": 9}]}]`)
}
