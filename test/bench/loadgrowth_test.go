package bench

import (
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

// generatedWorld has maps of 5 layers, 200 cells wide, with a quarter of their cells set and an
// object for every 10 rows. With 12 maps of 200 rows, it is about the size of Tonori.world.
func generatedWorld(maps, rows int) fstest.MapFS {
	row := strings.Repeat("0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,101,102,103,104,7,", 10) + "\n"
	layer := fmt.Sprintf(`<layer width="200" height="%d"><data encoding="csv">%s</data></layer>`, rows, strings.Repeat(row, rows))
	var objects strings.Builder
	for id := range rows / 10 {
		fmt.Fprintf(&objects, `<object id="%d" type="Spawn" x="64" y="%d"/>`, id+1, id*320)
	}
	text := fmt.Appendf(nil, `<map orientation="orthogonal" width="200" height="%d" tilewidth="32" tileheight="32">%s<objectgroup>%s</objectgroup></map>`,
		rows, strings.Repeat(layer, 5), &objects)
	source, entries := fstest.MapFS{}, make([]string, maps)
	for index := range maps {
		source[fmt.Sprint(index, ".tmx")] = &fstest.MapFile{Data: text}
		entries[index] = fmt.Sprintf(`{"fileName": "%d.tmx", "x": %d}`, index, index*6400)
	}
	source["all.world"] = &fstest.MapFile{Data: []byte(`{"maps": [` + strings.Join(entries, ",") + `]}`)}
	return source
}

// BenchmarkLoadGrowth shows how time and memory grow when a world has ten times the maps, and when
// its maps are ten times the size.
func BenchmarkLoadGrowth(b *testing.B) {
	for _, size := range []struct {
		name       string
		maps, rows int
	}{{"1x", 12, 200}, {"10x-maps", 120, 200}, {"10x-rows", 12, 2000}} {
		b.Run(size.name, func(b *testing.B) {
			source := generatedWorld(size.maps, size.rows)
			b.ReportAllocs()
			for b.Loop() {
				if content := loadThroughPipeline(b, source, "all.world"); content.objects != size.maps*size.rows/10 {
					b.Fatalf("decoded %d objects", content.objects)
				}
			}
		})
	}
}

// BenchmarkLoadObjects reports what loading a Tiled map's index and its chunk allocates for each
// object. Every object has a name of its own, a class, a size and two properties.
func BenchmarkLoadObjects(b *testing.B) {
	const count = 10_000
	for _, form := range []struct{ name, file, object, separator string }{
		{
			"xml", `<map orientation="orthogonal" width="100" height="100" tilewidth="32" tileheight="32"><objectgroup name="spawns">%s</objectgroup></map>`,
			`<object id="%d" name="goblin%[1]d" type="Spawn" x="%d" y="%d" width="32" height="32"><properties>
			<property name="hp" type="int" value="300"/><property name="monster" value="goblin"/></properties></object>`, "\n",
		},
		{
			"json", `{"orientation": "orthogonal", "width": 100, "height": 100, "tilewidth": 32, "tileheight": 32,
			"layers": [{"type": "objectgroup", "name": "spawns", "objects": [%s]}]}`,
			`{"id": %d, "name": "goblin%[1]d", "type": "Spawn", "x": %d, "y": %d, "width": 32, "height": 32, "properties": [
			{"name": "hp", "type": "int", "value": 300}, {"name": "monster", "type": "string", "value": "goblin"}]}`, ",\n",
		},
	} {
		b.Run(form.name, func(b *testing.B) {
			objects := make([]string, count)
			for index := range objects {
				objects[index] = fmt.Sprintf(form.object, index+1, index%100*32, index/100*32)
			}
			source := fstest.MapFS{"m.tmx": {Data: fmt.Appendf(nil, form.file, strings.Join(objects, form.separator))}}
			var allocated uint64
			for b.Loop() {
				allocated += loadCold(b, source, count)
			}
			b.ReportMetric(float64(allocated)/float64(b.N*count), "B/object")
		})
	}
}

// loadCold returns the bytes that loading m.tmx allocates. It empties the importer's pool of read
// buffers first, so that the file's text counts too.
func loadCold(b *testing.B, source fs.FS, objects int) uint64 {
	b.StopTimer()
	pipe, err := greenroom.New(greenroom.Config{Source: source, Loaders: 1})
	mustLoad(b, err)
	runtime.GC()
	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.StartTimer()
	level, err := greenroom.Load[world.Level](b.Context(), pipe, "m.tmx")
	mustLoad(b, err)
	chunk, err := greenroom.Load[world.Chunk](b.Context(), pipe, level.Value().Chunks[0].Location)
	mustLoad(b, err)
	b.StopTimer()
	runtime.ReadMemStats(&after)
	if len(chunk.Value().Objects) != objects {
		b.Fatalf("decoded %d objects", len(chunk.Value().Objects))
	}
	mustLoad(b, pipe.Close(b.Context()))
	b.StartTimer()
	return after.TotalAlloc - before.TotalAlloc
}
