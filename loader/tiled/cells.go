package tiled

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

const (
	cellBytes = 4
	// maxZstdWindow is what zstd's highest level uses.
	maxZstdWindow = 128 << 20
)

// cellDecoder keeps its decompressors, as an infinite map has thousands of small streams.
type cellDecoder struct {
	zlib    io.ReadCloser
	gzip    gzip.Reader
	zstd    *zstd.Decoder
	decoded bytes.Buffer
}

func (d *cellDecoder) close() {
	if d.zstd != nil {
		d.zstd.Close()
	}
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// decode reads exactly count cells. On an error it also returns the offset in text.
func (d *cellDecoder) decode(text []byte, encoding, compression string, count int) (cells []world.Cell, offset int, err error) {
	switch encoding {
	case "", "csv":
		return importer.ParseCells(text, count)
	case "base64":
		cells, err = d.decodeBinary(text, compression, count)
		return cells, 0, err
	}
	return nil, 0, fmt.Errorf("the encoding %.40q is unknown", encoding)
}

func (d *cellDecoder) decodeBinary(text []byte, compression string, count int) ([]world.Cell, error) {
	// The decoder skips line ends, but not the indentation after them.
	text = bytes.TrimSpace(text)
	if bytes.ContainsAny(text, " \t") {
		text = slices.DeleteFunc(slices.Clone(text), func(character byte) bool { return character <= ' ' })
	}
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return nil, err
	}
	if compression != "" {
		data, err = d.decompress(data, compression, count*cellBytes+1)
		if err != nil {
			return nil, fmt.Errorf("the cells do not decompress: %w", err)
		}
	}
	if len(data) > count*cellBytes {
		return nil, fmt.Errorf("there are more cells than the %d that the size calls for", count)
	}
	if len(data) < count*cellBytes {
		return nil, fmt.Errorf("there are %d cells, but the size calls for %d", len(data)/cellBytes, count)
	}
	cells := make([]world.Cell, count)
	for index := range cells {
		cells[index] = world.Cell(binary.LittleEndian.Uint32(data[index*cellBytes:]))
	}
	return cells, nil
}

// decompress returns at most limit bytes, which are valid until the next call.
func (d *cellDecoder) decompress(data []byte, compression string, limit int) ([]byte, error) {
	stream, err := d.open(bytes.NewReader(data), compression)
	if err != nil {
		return nil, err
	}
	d.decoded.Reset()
	_, err = d.decoded.ReadFrom(io.LimitReader(stream, int64(limit)))
	return d.decoded.Bytes(), err
}

func (d *cellDecoder) open(compressed io.Reader, compression string) (stream io.Reader, err error) {
	switch compression {
	case "gzip":
		return &d.gzip, d.gzip.Reset(compressed)
	case "zlib":
		if d.zlib != nil {
			return d.zlib, d.zlib.(zlib.Resetter).Reset(compressed, nil)
		}
		d.zlib, err = zlib.NewReader(compressed)
		return d.zlib, err
	case "zstd":
		if d.zstd != nil {
			return d.zstd, d.zstd.Reset(compressed)
		}
		// With a concurrency of one, it starts no goroutine.
		d.zstd, err = zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return d.zstd, err
	}
	return nil, fmt.Errorf("the compression %.40q is unknown", compression)
}
