package gltf_test

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

const yard = "maps/yard.gltf"

func xyz(x, y, z float64) world.Vec { return world.Vec{X: x, Y: y, Z: z} }

func yardFiles(t testing.TB) leveltest.Files {
	files := leveltest.Testdata(t, "maps")
	files["maps/yard mesh.bin"] = "not read"
	return files
}

func sceneOf(members string) leveltest.Files {
	return leveltest.Files{"s.gltf": `{"asset": {"version": "2.0"}` + members + `}`}
}

func glb(text string) string {
	text += strings.Repeat(" ", -len(text)&3)
	header := []byte("glTF")
	for _, number := range []int{2, 12 + 8 + len(text) + 12, len(text)} {
		header = binary.LittleEndian.AppendUint32(header, uint32(number))
	}
	return string(header) + "JSON" + text + "\x04\x00\x00\x00BIN\x00\xff\xfe\xfd\xfc"
}

func TestNodesHaveWorldTransformsAndMeshBounds(t *testing.T) {
	level := yardFiles(t).Load(t, yard)
	leveltest.Equal(t, "nodes", level.Members(), map[string]string{"yard": "Cart Crate node2 Mirror Stretch Sheared Matrix Crate"})
	half, crate := math.Sqrt2/2, level.Object(t, "Crate")
	leveltest.Equal(t, "child", crate.Transform, world.Transform{Position: xyz(10, 0, -2), Rotation: world.Quat{Y: half, W: half}, Scale: xyz(2, 2, 2)})
	leveltest.Equal(t, "parent", crate.Parent, level.Object(t, "Cart").ID)
	leveltest.Equal(t, "matrix", level.Object(t, "Matrix").Transform, world.Transform{Position: xyz(5, 6, 7), Rotation: world.Quat{Z: half, W: half}, Scale: xyz(2, 3, 4)})
	leveltest.Equal(t, "the mirrored axis", level.Object(t, "Mirror").Transform.Scale, xyz(1, -3, 1))
	for name, want := range map[string]world.Box{
		"Cart":   {Min: xyz(10, 0, 0), Max: xyz(10, 0, 0)},
		"Crate":  {Min: xyz(10, 0, -4), Max: xyz(16, 2, -2)},
		"Mirror": {Min: xyz(-1, -3, 0), Max: xyz(1, 0, 0)},
		"Matrix": {Min: xyz(2, 6, 7), Max: xyz(5, 8, 19)},
	} {
		leveltest.Equal(t, name, level.Object(t, name).Bounds(), want)
	}
	sheared := level.Object(t, "Sheared").Bounds()
	for _, corner := range []world.Vec{{}, xyz(2*half, half, 0), xyz(-2*half, half, 3), xyz(0, 2*half, 3)} {
		if sheared.Distance(corner) > 1e-6 {
			t.Errorf("the sheared mesh's corner %v is outside %v", corner, sheared)
		}
	}
	leveltest.Equal(t, "map", []any{level.Format, level.Maps[0].YUp, level.Maps[0].Properties.Text("weather", "")}, []any{"gltf", true, "brume d'été"})
	leveltest.Equal(t, "a repeated name", level.Content[0].Objects[7].ID.String(), yard+"#Crate~1")
}

func TestAMatrixMovesPointsAsTheTransformThatMadeIt(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		axis, turn := xyz(random.NormFloat64(), random.NormFloat64(), random.NormFloat64()), random.Float64()*math.Pi
		axis = axis.Scale(math.Sin(turn) / axis.Length())
		scale := func() float64 { return float64(random.IntN(5) - 2) }
		made := world.Transform{Rotation: world.Quat{X: axis.X, Y: axis.Y, Z: axis.Z, W: math.Cos(turn)}, Scale: xyz(scale(), scale(), scale())}
		var columns string
		for _, unit := range []world.Vec{{X: 1}, {Y: 1}, {Z: 1}} {
			image := made.Apply(unit)
			columns += fmt.Sprintf("%v,%v,%v,0,", image.X, image.Y, image.Z)
		}
		read := sceneOf(`, "scenes": [{"nodes": [0]}], "nodes": [{"matrix": [`+columns+`0,0,0,1]}]`).Load(t, "s.gltf").Object(t, "node0")
		leveltest.Equal(t, fmt.Sprint(made), read.Transform.Apply(xyz(1, 2, 3)), made.Apply(xyz(1, 2, 3)))
	}
}

func TestExtrasAreProperties(t *testing.T) {
	level := yardFiles(t).Load(t, yard)
	cart, mirror := level.Object(t, "Cart"), level.Object(t, "Mirror").ID
	leveltest.Equal(t, "extras", cart.Properties, world.Properties{
		{Name: "hp", Value: world.IntValue(5)},
		{Name: "owner", Value: mirror},
		{Name: "rate", Value: world.FloatValue(1)},
		{Name: "stats", Value: world.ClassValue{Members: world.Properties{{Name: "fast", Value: world.BoolValue(true)}}}},
		{Name: "tags", Value: world.ListValue{world.StringValue("a"), nil}},
	})
	leveltest.Equal(t, "references", cart.References, []world.ObjectID{mirror})
	leveltest.Equal(t, "not an object", level.Object(t, "node2").Properties.Text("extras", ""), "note")
}

func TestWhichNodesCount(t *testing.T) {
	for members, want := range map[string]string{
		``:                 "",
		`, "nodes": [{}]`:  "",
		`, "scenes": [{}]`: "",
		`, "nodes": [{}, {}], "scenes": [{"nodes": [1]}, {"nodes": [0]}]`:                      "node1",
		`, "nodes": [{"children": [2]}, {"children": [2]}, {}], "scenes": [{"nodes": [0, 1]}]`: "node0 node2 node1",
	} {
		leveltest.Equal(t, members, sceneOf(members).Load(t, "s.gltf").Members(), map[string]string{"s": want})
	}
}

func TestBinaryAndSavedFormsAreEqual(t *testing.T) {
	files := yardFiles(t)
	files.LoadsAsSaved(t, yard)
	want := files.Load(t, yard)
	leveltest.Equal(t, "an unescaped name", files.Edit(t, yard, "yard%20mesh", `..\\maps\\yard mesh`).Load(t, yard), want)
	files[yard] = glb(files[yard])
	leveltest.Equal(t, "GLB", files.Load(t, yard), want)
}

func TestBadScenesAreRefused(t *testing.T) {
	files := yardFiles(t)
	for _, fault := range []struct{ old, replacement, want string }{
		{`"2.0"`, `"1.0"`, `yard.gltf:1: malformed: only glTF 2`},
		{`"scene": 1`, `"scene": 2`, `"scene" refers to item 2, but there are 2`},
		{`[1, 2]`, `[1, 99]`, `yard.gltf:4: malformed: "children" refers to item 99`},
		{`{"name": "Crate"}`, `{"children": [6]}`, `yard.gltf:12: malformed: node 6 is its own ancestor`},
		{`"mesh": 1`, `"mesh": -1`, `yard.gltf:8: malformed: "mesh" refers to item -1`},
		{`"POSITION": 2`, `"POSITION": 3`, `yard.gltf:16`},
		{`[10, 0, 0]`, `[10, 0]`, `"translation" must have 3 numbers, not 2`},
		{`[10, 0, 0]`, `[1e999, 0, 0]`, `out of range`},
	} {
		files.Edit(t, yard, fault.old, fault.replacement).Refuses(t, yard, loader.ErrMalformed, fault.want)
	}
	files.Edit(t, yard, "[2, 2, 2]", "[1e200, 2, 2]").Refuses(t, yard, loader.ErrTooLarge, "lies beyond")
	files.Edit(t, yard, "yard%20mesh", "gone/mesh").Refuses(t, yard, fs.ErrNotExist, "yard.gltf:21: buffer maps/gone/mesh.bin")
	whole := glb(files[yard])
	for text, want := range map[string]string{
		whole[:10]:           "truncated inside its header",
		whole[:len(whole)-1]: "truncated: it has",
		strings.Replace(whole, "F\x02", "F\x01", 1):  "version 1",
		strings.Replace(whole, "JSON", "BIN\x00", 1): "JSON chunk",
		glb("\n{"): "s.glb: malformed: unexpected end",
	} {
		leveltest.Files{"s.glb": text}.Refuses(t, "s.glb", loader.ErrMalformed, want)
	}
}

func FuzzScene(f *testing.F) {
	files := yardFiles(f)
	files.Fuzz(f, yard, yard, glb(files[yard]))
}
