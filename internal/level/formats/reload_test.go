package formats_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

// hold loads an asset, and keeps it until the pipeline closes.
func hold[T any](t *testing.T, pipe *greenroom.Pipeline, location string) *T {
	t.Helper()
	return rig.Must(greenroom.Load[T](t.Context(), pipe, location)).Value()
}

// derived stands for what a stream works out from a chunk.
type derived struct{ chunk *world.Chunk }

func TestAnEditOfOneLDtkLevelLeavesTheOthers(t *testing.T) {
	project := func(width int, tag string) string {
		const level = `{"identifier": %q, "pxWid": %d, "pxHei": 8, "__neighbours": [%d], "layerInstances": [{"__type": "Entities", "__gridSize": 8, "entityInstances": [%s]}]}`
		const upstairs = `{"iid": "a"}, {"iid": "b", "fieldInstances": [{"__identifier": "floor", "__type": "Int", "__value": 1}]}`
		return fmt.Sprintf(`{"defs": {"tilesets": [{"identifier": %q}]}, "levels": [%s, %s, %s]}`, tag,
			fmt.Sprintf(level, "Edited", width, 0, ""), fmt.Sprintf(level, "Whole", 8, width, ""), fmt.Sprintf(level, "Divided", 8, width, upstairs))
	}
	source := testsource.New(map[string]string{"p.ldtk": project(8, "a")})
	derive := loader.Derive(func(chunk *world.Chunk) (*derived, error) { return &derived{chunk}, nil })
	rig.Run(t, greenroom.Config{Source: source, Decoders: []loader.Decoder{derive}}, func(t *testing.T, pipe *greenroom.Pipeline) {
		known := map[*derived]bool{}
		fresh := func() string {
			var names []string
			for _, info := range hold[world.Level](t, pipe, "p.ldtk").Chunks {
				if value := hold[derived](t, pipe, info.Location); !known[value] {
					known[value] = true
					names = append(names, info.Name)
				}
			}
			return strings.Join(names, " ")
		}
		const all = "Edited Whole Divided@0 Divided@1"
		rig.Equal(t, "at first", fresh(), all)
		for width := 9; width < 12; width++ {
			source.Set("p.ldtk", project(width, "a"))
			rig.Is(t, pipe.Reload(t.Context(), "p.ldtk"), nil)
			rig.Equal(t, "after an edit", fresh(), "Edited")
		}
		rig.Is(t, pipe.Swap(t.Context(), testsource.New(map[string]string{"p.ldtk": project(20, "a")})), nil)
		rig.Equal(t, "after a swap", fresh(), "Edited")
		rig.Is(t, pipe.Swap(t.Context(), testsource.New(map[string]string{"p.ldtk": project(20, "b")})), nil)
		rig.Equal(t, "with other definitions", fresh(), all)
	})
}

func TestAReloadFollowsTheTiledProject(t *testing.T) {
	project := func(hp int, command string) string {
		return fmt.Sprintf(`{"commands": [%q], "propertyTypes": [{"name": "Goblin", "type": "class", "useAs": ["object"], "members": [{"name": "hp", "type": "int", "value": %d}]}]}`, command, hp)
	}
	source := testsource.New(map[string]string{"maps/m.tmx": tiledMap(`<objectgroup><object id="1" type="Goblin"/></objectgroup>`)})
	rig.Run(t, greenroom.Config{Source: source}, func(t *testing.T, pipe *greenroom.Pipeline) {
		chunk := hold[world.Chunk](t, pipe, "maps/m.tmx")
		reload := func(location string, wantHP int, wantSame bool) {
			t.Helper()
			rig.Is(t, pipe.Reload(t.Context(), location), nil)
			next := hold[world.Chunk](t, pipe, "maps/m.tmx")
			rig.Equal(t, "hp", next.Objects[0].Properties.Int("hp", 0), wantHP)
			rig.Equal(t, "the same chunk", next == chunk, wantSame)
			chunk = next
		}
		source.Set("maps/other.tmx", "")
		reload("maps/other.tmx", 0, true)
		rig.Equal(t, "reads of the map", source.Reads("maps/m.tmx"), 1)
		source.Set("game.tiled-project", project(30, "a"))
		reload("game.tiled-project", 30, false)
		source.Set("game.tiled-project", project(30, "b"))
		reload("game.tiled-project", 30, true)
		source.Set("game.tiled-project", project(40, "b"))
		reload("game.tiled-project", 40, false)
		source.Remove("game.tiled-project")
		reload("game.tiled-project", 0, false)
	})
}

func TestOnlyTheClassRuleReloadsAScene(t *testing.T) {
	source := testsource.New(map[string]string{"s.gltf": `{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"name": "Chest.001"}]}`})
	rig.Run(t, greenroom.Config{Source: source}, func(t *testing.T, pipe *greenroom.Pipeline) {
		first := hold[world.Chunk](t, pipe, "s.gltf")
		source.Set("s.rules.yaml", "radii: replace")
		rig.Is(t, pipe.Reload(t.Context(), "s.rules.yaml"), nil)
		rig.Equal(t, "the same chunk", hold[world.Chunk](t, pipe, "s.gltf") == first, true)
		source.Set("s.rules.yaml", "class: {name: true}")
		rig.Is(t, pipe.Reload(t.Context(), "s.rules.yaml"), nil)
		rig.Equal(t, "class", hold[world.Chunk](t, pipe, "s.gltf").Objects[0].Class, "Chest")
	})
}
