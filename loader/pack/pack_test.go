package pack_test

import (
	"bytes"
	"crypto/sha256"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom/internal/bake"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/pack"
)

var _ interface {
	loader.FormatSource
	loader.DigestSource
	loader.CheckedSource
} = (*pack.Pack)(nil)

func baked(t testing.TB, source fs.FS) []byte {
	t.Helper()
	data, err := bake.Bytes(t.Context(), source)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func opened(t testing.TB, data []byte) *pack.Pack {
	t.Helper()
	result, err := pack.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestPackIsTheFolderItWasBakedFrom(t *testing.T) {
	folder := fstest.MapFS{
		"monsters/goblin.yaml":   {Data: []byte("hp: 7\n")},
		"monsters/é f/rat.json":  {Data: []byte(`{"hp": 1}`)},
		"monsters.txt":           {Data: []byte("beside a folder of nearly its name")},
		"sounds/deep/down/empty": {},
	}
	source := opened(t, baked(t, folder))
	for location, file := range folder {
		if err := fstest.TestFS(source, location); err != nil {
			t.Fatal(err)
		}
		if data, err := fs.ReadFile(source, location); err != nil || !bytes.Equal(data, file.Data) {
			t.Errorf("%s reads as %q, %v", location, data, err)
		}
		if digest, known := source.Digest(location); !known || digest != sha256.Sum256(file.Data) {
			t.Errorf("%s has the digest %x, %v", location, digest, known)
		}
	}
	if _, known := source.Digest("monsters"); known {
		t.Error("a folder has a digest")
	}
	if err := source.Check(t.Context()); err != nil {
		t.Error(err)
	}
}
