package packfile

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"strings"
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
		func(d *decoder) { d.repeats() },
		func(d *decoder) { d.objectIDs() },
		func(d *decoder) {
			d.places(&world.Level{Maps: make([]world.Map, 1), Chunks: make([]world.ChunkInfo, 1)}, 0)
		},
		func(d *decoder) {
			if level := d.level(); d.err == nil {
				derivePlaces(level)
			}
		},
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

// FuzzValues checks the decoder against the library that wrote the values.
func FuzzValues(f *testing.F) {
	for shift := range 64 {
		f.Add(int64(1)<<shift, 0.5, uint16(shift))
		f.Add(int64(-1)<<shift-1, 0.1, uint16(1)<<(shift%16))
	}
	f.Fuzz(func(t *testing.T, whole int64, fraction float64, length uint16) {
		text := strings.Repeat("x", 2*int(length))
		e := newEncoder()
		e.array(len(text))
		e.int64(whole)
		e.float(fraction)
		e.string(text)
		e.bytes([]byte(text))
		d := newDecoder(e.buffer.Bytes())
		same := d.array() == len(text) && d.int64() == whole && math.Float64bits(d.float()) == math.Float64bits(fraction) &&
			d.string() == text && d.string() == text
		if err := d.finish(); !same || err != nil {
			t.Error(whole, fraction, len(text), err)
		}
	})
}
