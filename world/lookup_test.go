package world_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/loader/pack"
	"github.com/greenroom/greenroom/world"
)

// patchyWorld has one map, whose shifted layer is empty in places. A chunk of objects lies over it.
func patchyWorld(attributes string) leveltest.Files {
	random := rand.New(rand.NewPCG(7, 8))
	cells := make([]string, 24*24)
	for index := range cells {
		cells[index] = "0"
		if index%24 < 14 {
			cells[index] = fmt.Sprint(random.IntN(4))
		}
	}
	return leveltest.Files{
		"a.world": `{"maps": [{"fileName": "a.tmx", "x": 1000, "y": -300}]}`,
		"a.tmx": `<map ` + attributes + ` width="24" height="24" tilewidth="32" tileheight="16">
			<tileset firstgid="1" tilewidth="32" tileheight="16"/>
			<layer name="ground" width="24" height="24" offsetx="40" offsety="-9"><data encoding="csv">` + strings.Join(cells, ",") + `</data></layer>
			<objectgroup><object id="1" width="380" height="380"><properties><property name="chunk" value="vault"/></properties></object></objectgroup>
			</map>`,
	}
}

func TestCellAtIsTheSameBakedOrNot(t *testing.T) {
	for _, attributes := range []string{
		`orientation="orthogonal"`, `orientation="isometric"`, `orientation="oblique" skewx="7" skewy="-3"`,
		`orientation="staggered" staggeraxis="y" staggerindex="odd"`,
		`orientation="hexagonal" staggeraxis="x" staggerindex="even" hexsidelength="12"`,
	} {
		files := patchyWorld(attributes)
		var output bytes.Buffer
		if _, err := bake.Write(t.Context(), &output, bake.Config{Source: files.FS(), Location: "a.world", ChunkSize: 5}); err != nil {
			t.Fatal(err)
		}
		opened, err := pack.NewReader(bytes.NewReader(output.Bytes()), int64(output.Len()))
		if err != nil {
			t.Fatal(err)
		}
		baked, err := leveltest.TryLoad(t, opened, "a.world")
		if err != nil || len(baked.Chunks) < 20 {
			t.Fatalf("%d chunks, %v", len(baked.Chunks), err)
		}
		source := files.Load(t, "a.world")
		for _, level := range []leveltest.Loaded{source, baked} {
			checkCellAt(t, level, source.Content[0].Layer("ground"))
		}
	}
}

func checkCellAt(t *testing.T, level leveltest.Loaded, whole *world.Layer) {
	t.Helper()
	var all []int
	for index := range level.Chunks {
		all = append(all, index)
	}
	random, filled, unknown := rand.New(rand.NewPCG(9, 10)), 0, 0
	for range 2000 {
		point := xy(between(random, -50, 950), between(random, -100, 450))
		var want world.PlacedCell
		if x, y := whole.Grid.Locate(point); whole.Cell(x, y) != 0 {
			want = world.PlacedCell{X: x, Y: y, Cell: whole.Cell(x, y)}
			filled++
		}
		// The chunk of objects is never loaded, and must not hide that a cell is empty.
		cell, owner, known := level.CellAt(0, "ground", point, all, func(index int) *world.Chunk {
			if strings.HasPrefix(level.Chunks[index].Name, "vault") {
				return nil
			}
			return level.Content[index]
		})
		if !known || cell != want || owner.Cell(cell.X, cell.Y) != want.Cell {
			t.Fatalf("at %v: got %v (known: %v), want %v", point, cell, known, want)
		}
		mask := random.Uint64()
		cell, _, known = level.CellAt(0, "ground", point, all, func(index int) *world.Chunk {
			if mask>>(index%64)&1 == 0 {
				return nil
			}
			return level.Content[index]
		})
		if known && cell != want {
			t.Fatalf("at %v, half loaded: got %v, want %v", point, cell, want)
		}
		if !known {
			unknown++
		}
	}
	if filled < 50 || unknown < 50 {
		t.Errorf("only %d cells were filled, and %d not loaded", filled, unknown)
	}
	allocations := testing.AllocsPerRun(10, func() {
		level.CellAt(0, "ground", xy(400, 100), all, func(index int) *world.Chunk { return level.Content[index] })
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
