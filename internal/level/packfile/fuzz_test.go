package packfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/greenroom/greenroom/world"
)

// FuzzEntry reads the same bytes as every kind of entry. Checksums would keep a fuzzer of whole
// packs from getting this far.
func FuzzEntry(f *testing.F) {
	data, err := os.ReadFile("../../../test/testdata/packs/v1.pack")
	if err != nil {
		f.Fatal(err)
	}
	archive, err := ReadArchive(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(archive.encode())
	for i := range archive.Entries {
		content, _ := archive.Open(i)
		entry, _ := io.ReadAll(content)
		f.Add(entry)
	}
	tilesets := []*world.Tileset{{}}
	readers := []func(*decoder){
		func(d *decoder) { d.level() },
		func(d *decoder) { d.record(2); decodeList(d, (*decoder).string); d.tilesetBody() },
		func(d *decoder) { d.record(2); decodeList(d, (*decoder).string); decodeList(d, (*decoder).layer) },
	}
	for layers := range 5 {
		readers = append(readers, func(d *decoder) {
			d.record(2)
			d.string()
			chunk := d.piece(&legend{layers: make([]world.Layer, layers), tilesets: tilesets})
			for _, layer := range chunk.Layers {
				for _, block := range layer.Blocks {
					if d.err == nil {
						layer.Cell(block.X+block.Width-1, block.Y+block.Height-1)
					}
				}
			}
		})
	}
	f.Fuzz(func(t *testing.T, entry []byte) {
		if _, err := decodeIndex(entry); err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrNewerVersion) {
			t.Error(err)
		}
		for _, read := range readers {
			d := newDecoder(entry)
			d.tilesets = tilesets
			read(d)
			if err := d.finish(); err != nil && !errors.Is(err, ErrCorrupt) {
				t.Error(err)
			}
		}
	})
}
