package gltf

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/loader"
)

// component is a type in which an accessor stores numbers.
type component struct {
	bytes int
	// one is the stored integer that stands for 1 when the accessor is normalized.
	one  float64
	read func(data []byte) float64
}

// components are by their componentType.
var components = map[int]component{
	5120: {1, math.MaxInt8, func(data []byte) float64 { return float64(int8(data[0])) }},
	5121: {1, math.MaxUint8, func(data []byte) float64 { return float64(data[0]) }},
	5122: {2, math.MaxInt16, func(data []byte) float64 { return float64(int16(binary.LittleEndian.Uint16(data))) }},
	5123: {2, math.MaxUint16, func(data []byte) float64 { return float64(binary.LittleEndian.Uint16(data)) }},
	5125: {4, 0, func(data []byte) float64 { return float64(binary.LittleEndian.Uint32(data)) }},
	5126: {4, 0, func(data []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(data))) }},
}

// denormalize turns stored numbers into what they stand for, in place.
func denormalize(accessor document.Fields, numbers []float64) {
	if one := components[accessor.Get("componentType").Int(0)].one; one != 0 && accessor.Get("normalized").Bool(false) {
		for index := range numbers {
			numbers[index] = max(numbers[index]/one, -1)
		}
	}
}

// buffers reads the few accessors whose numbers a server needs.
type buffers struct {
	file *loader.File
	root document.Fields
	// binary is the buffer inside a GLB.
	binary []byte
	// The lists are read when they are first needed.
	views, buffers []document.Value
	loaded         map[int][]byte
}

// errUnreadable marks numbers that are sound, but out of this package's reach.
var errUnreadable = errors.New("cannot be read")

// numbers returns an accessor's elements, each of width numbers.
func (b *buffers) numbers(accessor document.Fields, width int) ([]float64, error) {
	count := accessor.Get("count").Int(0)
	stored, known := components[accessor.Get("componentType").Int(0)]
	if !known || count < 0 || accessor.Get("type").Text() != fmt.Sprint("VEC", width) {
		return nil, fmt.Errorf("%w: the accessor must hold vectors of %d numbers", loader.ErrMalformed, width)
	}
	if !accessor.Spend(document.Values, count*width) {
		return nil, nil
	}
	numbers := make([]float64, count*width)
	if accessor.Has("bufferView") {
		if err := b.fill(numbers, accessor, stored, width); err != nil {
			return nil, err
		}
	}
	if accessor.Has("sparse") {
		if err := b.substitute(numbers, accessor.Get("sparse").Fields(), stored, width); err != nil {
			return nil, err
		}
	}
	denormalize(accessor, numbers)
	return numbers, nil
}

// substitute applies the part of a sparse accessor that replaces some of its elements.
func (b *buffers) substitute(numbers []float64, sparse document.Fields, stored component, width int) error {
	count, indices := sparse.Get("count").Int(0), sparse.Get("indices").Fields()
	indexType, known := components[indices.Get("componentType").Int(0)]
	if !known || count < 0 || count*width > len(numbers) {
		return fmt.Errorf("%w: the sparse accessor has a bad count or type", loader.ErrMalformed)
	}
	places, values := make([]float64, count), make([]float64, count*width)
	if err := b.fill(places, indices, indexType, 1); err != nil {
		return err
	}
	if err := b.fill(values, sparse.Get("values").Fields(), stored, width); err != nil {
		return err
	}
	for index, place := range places {
		if inside := place >= 0 && place < float64(len(numbers)/width); !inside {
			return fmt.Errorf("%w: the sparse accessor has no element %v", loader.ErrMalformed, place)
		}
		copy(numbers[int(place)*width:], values[index*width:][:width])
	}
	return nil
}

// fill reads numbers from the bufferView and the byteOffset that owner names.
func (b *buffers) fill(numbers []float64, owner document.Fields, stored component, width int) error {
	data, stride, err := b.view(owner.Get("bufferView"))
	if err != nil {
		return err
	}
	start, size := owner.Get("byteOffset").Int(0), width*stored.bytes
	stride = max(stride, size)
	if start < 0 || start+(len(numbers)/width-1)*stride+size > len(data) {
		return fmt.Errorf("%w: the accessor reaches past its buffer view", loader.ErrMalformed)
	}
	for index := range numbers {
		numbers[index] = stored.read(data[start+index/width*stride+index%width*stored.bytes:])
	}
	return nil
}

func (b *buffers) view(reference document.Value) (data []byte, stride int, err error) {
	if b.loaded == nil {
		b.views = b.root.Get("bufferViews").List()
		b.buffers = b.root.Get("buffers").List()
		b.loaded = map[int][]byte{}
	}
	index, ok := indexInto(b.views, reference)
	if !ok {
		return nil, 0, fmt.Errorf("%w: the buffer view is missing", loader.ErrMalformed)
	}
	view := b.views[index].Fields()
	if extensions := view.Get("extensions").Fields(); extensions.Has("EXT_meshopt_compression") || extensions.Has("KHR_meshopt_compression") {
		return nil, 0, fmt.Errorf("%w: meshopt compression", errUnreadable)
	}
	data, err = b.buffer(view.Get("buffer"))
	if err != nil {
		return nil, 0, err
	}
	start, length := view.Get("byteOffset").Int(0), view.Get("byteLength").Int(0)
	if start < 0 || length < 0 || start+length > len(data) {
		return nil, 0, fmt.Errorf("%w: the buffer view reaches past its buffer", loader.ErrMalformed)
	}
	return data[start : start+length], view.Get("byteStride").Int(0), nil
}

func (b *buffers) buffer(reference document.Value) ([]byte, error) {
	index, ok := indexInto(b.buffers, reference)
	if !ok {
		return nil, fmt.Errorf("%w: the buffer is missing", loader.ErrMalformed)
	}
	if data, known := b.loaded[index]; known {
		return data, nil
	}
	data, err := b.read(b.buffers[index].Fields().Get("uri").Text())
	if err == nil {
		b.loaded[index] = data
	}
	return data, err
}

func (b *buffers) read(uri string) (data []byte, err error) {
	switch {
	case uri == "":
		return b.binary, nil
	case strings.HasPrefix(uri, "data:"):
		_, encoded, _ := strings.Cut(uri, ",")
		data, err = base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("%w: the buffer is not base64: %w", loader.ErrMalformed, err)
		}
		return data, nil
	case strings.Contains(uri, "://"):
		return nil, fmt.Errorf("%w: the buffer is a URL", errUnreadable)
	}
	for _, location := range spellings(b.file, uri) {
		data, err = b.file.ReadFile(location)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	switch {
	case errors.Is(err, loader.ErrTooLarge):
		return nil, fmt.Errorf("%w: the buffer is larger than a file may be", errUnreadable)
	case document.IsLFSPointer(data):
		return nil, fmt.Errorf("%w: %s: %s", loader.ErrMalformed, uri, document.LFSHint)
	}
	return data, err
}
