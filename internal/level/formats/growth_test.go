package formats_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/formats"
	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/world"
)

// repeat joins count copies of text, with # standing for the number of each, and ^ for the next.
func repeat(count int, text, separator string) string {
	copies := make([]string, count)
	for index := range copies {
		copies[index] = strings.NewReplacer("#", fmt.Sprint(index), "^", fmt.Sprint(index+1)).Replace(text)
	}
	return strings.Join(copies, separator)
}

func tiledMap(content string) string {
	return `<map orientation="orthogonal" width="1" height="1" tilewidth="8" tileheight="8">` + content + `</map>`
}

// growingLevels each make a level of many chunks that come from, or lean on, one large file. A
// chunk that read that file for itself would make the whole quadratic.
var growingLevels = map[string]func(size int) leveltest.Files{
	"shared.world": func(size int) leveltest.Files {
		files := leveltest.Files{
			"shared.world": `{"maps": [` + repeat(size, `{"fileName": "#/map.tmx", "x": #}`, ",") + `]}`,
			"set.tsx":      `<tileset>` + repeat(size, `<tile id="#" type="Wall"/>`, "") + `</tileset>`,
		}
		for index := range size {
			files[fmt.Sprint(index, "/map.tmx")] = tiledMap(`<tileset firstgid="1" source="../set.tsx"/>`)
		}
		return files
	},
	"divided.tmx": func(size int) leveltest.Files {
		layer := `<objectgroup><properties><property name="chunk" value="room#"/></properties><object id="#"/></objectgroup>`
		return leveltest.Files{"divided.tmx": tiledMap(repeat(size, layer, ""))}
	},
	"levels.ldtk": func(size int) leveltest.Files {
		level := `{"identifier": "L#", "layerInstances": [{"__type": "IntGrid", "__gridSize": 8, "__cWid": 2, "__cHei": 1, "intGridCsv": [1,#]}]}`
		return leveltest.Files{"levels.ldtk": `{"defs": {}, "levels": [` + repeat(size, level, ",") + `]}`}
	},
	"chain.gltf": func(size int) leveltest.Files {
		nodes := repeat(size, `{"children": [^], "extras": {"chunk": "link#"}}`, ",")
		return leveltest.Files{"chain.gltf": `{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [` + nodes + `, {}]}`}
	},
}

func TestMemoryGrowsInLineWithTheInput(t *testing.T) {
	decoders := asset.NewDecoders(formats.Decoders()...)
	for location, generate := range growingLevels {
		allocated := func(size int) float64 {
			direct := asset.NewDirect(generate(size).FS(), decoders)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			level, err := asset.Decode[world.Level](t.Context(), direct, location)
			if err != nil || len(level.Chunks) != size {
				t.Fatalf("%s: got %+v, %v", location, level, err)
			}
			for _, info := range level.Chunks {
				if _, err := asset.Decode[world.Chunk](t.Context(), direct, info.Location); err != nil {
					t.Fatal(err)
				}
			}
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		// Slices grow in steps, which leaves some slack over 10. A quadratic cost would be near 100.
		if ratio := allocated(2000) / allocated(200); ratio > 16 {
			t.Errorf("%s: ten times the input allocates %.1f times the bytes", location, ratio)
		}
	}
}
