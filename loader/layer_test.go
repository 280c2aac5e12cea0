package loader_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom/loader"
)

func ExampleLayer() {
	base := fstest.MapFS{"goblin.yaml": {Data: []byte("hp: 10")}, "troll.yaml": {Data: []byte("hp: 50")}}
	patch := fstest.MapFS{"goblin.yaml": {Data: []byte("hp: 12")}}

	source := loader.Layer(base, patch)

	goblin, _ := fs.ReadFile(source, "goblin.yaml")
	troll, _ := fs.ReadFile(source, "troll.yaml")
	fmt.Printf("%s, %s\n", goblin, troll)
	// Output: hp: 12, hp: 50
}

func layerOf(content string, names ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return files
}

func TestLayerTakesEachFileFromTheLastLayerThatHasIt(t *testing.T) {
	source := loader.Layer(
		layerOf("base", "a", "maps/b", "maps/c", "grown"),
		layerOf("first", "maps/b", "maps/c", "new/d", "grown/e"),
		layerOf("second", "maps/c"),
	)
	if err := fstest.TestFS(source, "a", "maps/b", "maps/c", "new/d", "grown/e"); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"a": "base", "maps/b": "first", "maps/c": "second", "grown/e": "first"} {
		if got, err := fs.ReadFile(source, name); string(got) != want {
			t.Errorf("%s = %q, %v; want %q", name, got, err, want)
		}
	}
	if _, err := source.Open("maps/none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

type unreadableLayer struct{}

func (unreadableLayer) Open(string) (fs.File, error) { return nil, fs.ErrPermission }

func TestLayerDoesNotHideAnUnreadablePatch(t *testing.T) {
	source := loader.Layer(layerOf("base", "a"), unreadableLayer{})
	if _, err := source.Open("a"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("Open gave %v", err)
	}
	if _, err := fs.ReadDir(source, "."); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("ReadDir gave %v", err)
	}
}

// richLayer has every optional interface, and answers each with its name.
type richLayer struct {
	fs.FS
	name     string
	damage   error
	released int
}

func (r *richLayer) Format(string) string        { return r.name }
func (r *richLayer) Check(context.Context) error { return r.damage }
func (r *richLayer) VersionName() string         { return r.name }
func (r *richLayer) Release()                    { r.released++ }
func (r *richLayer) Digest(string) ([sha256.Size]byte, bool) {
	return sha256.Sum256([]byte(r.name)), true
}

func TestLayerForwardsTheOptionalInterfaces(t *testing.T) {
	base := &richLayer{FS: layerOf("", "a", "b", "c"), name: "base"}
	patch := &richLayer{FS: layerOf("", "b"), name: "patch"}
	source := loader.Layer(base, patch, layerOf("", "c"))

	for location, want := range map[string]string{"a": "base", "b": "patch", "c": "", "none": ""} {
		if got := source.(loader.FormatSource).Format(location); got != want {
			t.Errorf("format of %s = %q, want %q", location, got, want)
		}
		digest, known := source.(loader.DigestSource).Digest(location)
		if known != (want != "") || known && digest != sha256.Sum256([]byte(want)) {
			t.Errorf("the digest of %s is not that of layer %q", location, want)
		}
	}

	if err := source.(loader.CheckedSource).Check(t.Context()); err != nil {
		t.Errorf("Check = %v", err)
	}
	if _, checked := loader.Layer(layerOf(""), layerOf("")).(loader.CheckedSource); checked {
		t.Error("plain layers claim to check themselves")
	}
	base.damage = loader.ErrMalformed
	if err := source.(loader.CheckedSource).Check(t.Context()); !errors.Is(err, loader.ErrMalformed) {
		t.Errorf("Check with a damaged base = %v", err)
	}

	version := source.(loader.VersionSource)
	version.Release()
	if version.VersionName() != "base+patch" || base.released != 1 || patch.released != 1 {
		t.Errorf("name %q, releases %d and %d", version.VersionName(), base.released, patch.released)
	}
}

type panickingLayer struct{ richLayer }

func (*panickingLayer) Release() { panic("oops") }

func TestAPanicInOneLayersReleaseKeepsNoOtherOpen(t *testing.T) {
	base := &richLayer{}
	defer func() {
		if value := recover(); value == nil || base.released != 1 {
			t.Errorf("recovered %v, after %d releases of the base", value, base.released)
		}
	}()
	loader.Layer(base, &panickingLayer{}).(loader.VersionSource).Release()
}
