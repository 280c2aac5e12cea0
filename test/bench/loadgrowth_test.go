package bench

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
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
