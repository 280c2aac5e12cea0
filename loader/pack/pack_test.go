package pack_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/internal/level/formats"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/pack"
	"github.com/greenroom/greenroom/world"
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

// countingReader counts the bytes that are read, and fails once err is set.
type countingReader struct {
	io.ReaderAt
	read int
	err  error
}

func (r *countingReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	r.read += len(buffer)
	return r.ReaderAt.ReadAt(buffer, offset)
}

func TestOpeningReadsOnlyTheIndex(t *testing.T) {
	data := baked(t, fstest.MapFS{"big": {Data: make([]byte, 1<<20)}})
	storage := &countingReader{ReaderAt: bytes.NewReader(data)}
	source, err := pack.NewReader(storage, int64(len(data)))
	if err != nil || storage.read > 8<<10 {
		t.Fatalf("opening read %d bytes: %v", storage.read, err)
	}
	storage.err = errors.New("the disk is gone")
	if _, err := fs.ReadFile(source, "big"); !errors.Is(err, storage.err) || errors.Is(err, pack.ErrCorrupt) {
		t.Errorf("a failure of the storage is reported as %v", err)
	}
}

func TestOpenAndClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "game.pack")
	if _, err := pack.Open(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing pack: %v", err)
	}
	data := baked(t, smallFolder())
	_ = os.WriteFile(path, data[:len(data)/2], 0o600)
	if _, err := pack.Open(path); !errors.Is(err, pack.ErrCorrupt) || !strings.Contains(err.Error(), path) {
		t.Errorf("half a pack: %v", err)
	}
	_ = os.WriteFile(path, data, 0o600)
	source, err := pack.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if err := source.Check(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	if err := source.Close(); err != nil {
		t.Error(err)
	}
	if _, err := fs.ReadFile(source, "rat.yaml"); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a read after Close: %v", err)
	}
}

func TestPatchOfOneMapShowsInTheWorld(t *testing.T) {
	base := opened(t, baked(t, smallFolder()))
	edited := fstest.MapFS{"a.tmx": tiledMap("3,4")}
	for name, layered := range map[string]struct {
		source fs.FS
		want   world.Cell
	}{
		"an empty patch":       {loader.Layer(base, fstest.MapFS{}), 2},
		"a folder over a pack": {loader.Layer(base, edited), 4},
		"a pack over a pack":   {loader.Layer(base, opened(t, baked(t, edited))), 4},
		"a pack over a folder": {loader.Layer(smallFolder(), opened(t, baked(t, edited))), 4},
	} {
		direct := asset.NewDirect(layered.source, asset.NewDecoders(formats.Decoders()...))
		level, err := asset.Decode[world.Level](t.Context(), direct, "a.world")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		chunk, err := asset.Decode[world.Chunk](t.Context(), direct, level.Chunks[0].Location)
		if err != nil || chunk.Layer("Ground").Cell(1, 0) != layered.want {
			t.Errorf("%s: %+v, %v", name, chunk, err)
		}
	}
}
