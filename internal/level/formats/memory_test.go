package formats_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/internal/level/check"
	"github.com/greenroom/greenroom/internal/testkit/leveltest"
)

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLimitsAreMetBeforeTheMemoryIsTaken(t *testing.T) {
	if testing.Short() {
		t.Skip("the files are large")
	}
	const objects, values = 1<<20 + 1, 1<<24 + 1
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }
	const jsonMap = `{"orientation": "orthogonal", "tilewidth": 8, "tileheight": 8, "layers": [{"type": "objectgroup", "objects": %s}]}`
	const ldtkLevel = `{"layerInstances": [{"__type": "Entities", "__gridSize": 8, "entityInstances": %s}]}`
	const scene = `{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": %s}`
	for location, text := range map[string]func() string{
		"objects.tmx": func() string {
			return tiledMap("<objectgroup>" + strings.Repeat("<object/>", objects) + "</objectgroup>")
		},
		"elements.tmx": func() string { return tiledMap(strings.Repeat("<a/>", values)) },
		"points.tmx": func() string {
			return tiledMap(`<objectgroup><object><polygon points="` + strings.Repeat("0,0 ", values) + `"/></object></objectgroup>`)
		},
		"objects.tmj":  func() string { return fmt.Sprintf(jsonMap, list("{}", objects)) },
		"maps.world":   func() string { return `{"maps": ` + list(`{"fileName":"a"}`, objects) + `}` },
		"objects.ldtk": func() string { return `{"defs": {}, "levels": [` + fmt.Sprintf(ldtkLevel, list("{}", objects)) + `]}` },
		"spread.ldtk": func() string {
			return `{"defs": {}, "levels": ` + list(fmt.Sprintf(ldtkLevel, list("{}", 1024)), 1025) + `}`
		},
		"levels.ldtk":  func() string { return `{"defs": {}, "levels": ` + list("{}", objects) + `}` },
		"objects.gltf": func() string { return fmt.Sprintf(scene, list("{}", objects)) },
		"values.gltf":  func() string { return fmt.Sprintf(scene, `[{"extras": `+list("0", values)+`}]`) },
		"chunks.yaml":  func() string { return "chunks:\n" + strings.Repeat("- file: a\n", objects) },
	} {
		source := leveltest.Files{location: text()}.FS()
		var report check.Report
		allocated := allocatedBy(func() { report, _ = check.Run(t.Context(), check.Config{Source: source}) })
		if len(report.Findings) != 1 || !errors.Is(report.Findings[0].Err, asset.ErrTooLarge) || allocated > 160<<20 {
			t.Errorf("%s: %.200v, after allocating %d MiB", location, report.Findings, allocated>>20)
		}
	}
}

func TestBakingManyLayersTakesLittleMoreThanCheckingThem(t *testing.T) {
	// Each layer has one object, and each ten of those fall in a piece of their own.
	layers := repeat(2000, `<objectgroup name="l#"><object id="#" x="#00"/></objectgroup>`, "")
	source := leveltest.Files{"m.tmx": tiledMap(layers)}.FS()
	checking := allocatedBy(func() { _, _ = check.Run(t.Context(), check.Config{Source: source}) })
	baking := allocatedBy(func() {
		if summary, err := bake.Write(t.Context(), io.Discard, bake.Config{Source: source}); err != nil || summary.Chunks < 190 {
			t.Fatal(summary, err)
		}
	})
	if baking > 3*checking {
		t.Errorf("baking allocates %d KiB, and checking %d", baking>>10, checking>>10)
	}
}
