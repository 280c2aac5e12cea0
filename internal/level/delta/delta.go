// Package delta assembles a pack from an earlier one, and from the parts of it that are new. It
// does not check the result: the caller knows the SHA-256 that it must have.
package delta

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/greenroom/greenroom/internal/level/packfile"
)

// With the pointer, the tail and the list of blocks, these spans make ten requests. To get down to
// them, a download fetches up to 0.25% and 1% of the pack that it does not need.
const (
	fewIndexSpans     = 2
	fewEntrySpans     = 5
	indexSpareDivisor = 400
	entrySpareDivisor = 100
)

// ErrLayout is a pack that can't be assembled from parts, and must be fetched whole.
var ErrLayout = errors.New("the pack can't be assembled from parts")

// asLayout drops the cause's kind, since bytes that were not checked prove nothing about the pack.
func asLayout(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrLayout, err.Error())
}

func ignoreLayout(err error) error {
	if errors.Is(err, ErrLayout) {
		return nil
	}
	return err
}

// Source is where the new pack comes from.
type Source interface {
	// Read gives all of a span, or an error. The reader is good until the next call.
	Read(span Span) io.Reader
	// Blocks returns up to limit bytes of what [Blocks] made for the pack, or nil.
	Blocks(limit int64) []byte
}

// Worthwhile reports whether a pack is large enough to be fetched in parts.
func Worthwhile(size int64) bool { return size > nearBytes }

// Base is an earlier pack. It may be damaged: only the entries that pass their check are used.
type Base struct {
	bytes   *io.SectionReader
	archive *packfile.Archive
	index   []byte
}

// Size is the pack's size in bytes.
func (b *Base) Size() int64 { return b.bytes.Size() }

// NewBase reads a pack's index.
func NewBase(pack io.ReaderAt, size int64) (*Base, error) {
	archive, err := packfile.ReadArchive(pack, size)
	if err != nil {
		return nil, err
	}
	index, err := readIndex(pack, size)
	return &Base{io.NewSectionReader(pack, 0, size), archive, index}, ignoreLayout(err)
}

// Plan says where each entry of the new pack comes from.
type Plan struct {
	// Spans are the requests that [Plan.Assemble] makes.
	Spans []Span

	source Source
	base   *Base
	layout *packfile.Layout
	have   int64
	// inBase holds each entry's position in the base, or notInBase.
	inBase []int
}

const notInBase = -1

// NewPlan fetches the index of a pack of size bytes, of which the caller has the first have.
func NewPlan(ctx context.Context, source Source, size, have int64, base *Base) (*Plan, error) {
	place, err := locateIndex(source, size)
	if err != nil {
		return nil, err
	}
	index, err := fetchIndex(source, place, base.index)
	if err != nil {
		return nil, err
	}
	layout, err := packfile.NewLayout(index, place)
	if err != nil {
		return nil, asLayout(err)
	}
	positions := make(map[[sha256.Size]byte]int, len(base.archive.Entries))
	for i, entry := range base.archive.Entries {
		positions[entry.Digest] = i
	}
	p := &Plan{source: source, base: base, layout: layout, have: have, inBase: make([]int, len(layout.Entries))}
	var missing []Span
	for i, entry := range layout.Entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		p.inBase[i] = notInBase
		_, rest := p.parts(i)
		if rest.Size() == 0 {
			continue
		}
		if position, found := positions[entry.Digest]; found && base.isIntact(position) {
			p.inBase[i] = position
		} else {
			missing = append(missing, rest)
		}
	}
	p.Spans = merge(missing, fewEntrySpans, size/entrySpareDivisor)
	return p, nil
}

func (b *Base) isIntact(position int) bool {
	content, err := b.archive.Open(position)
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	return err == nil
}

// parts divides an entry's content into what the caller has, and the rest.
func (p *Plan) parts(entry int) (had, rest Span) {
	start := p.layout.Offsets[entry]
	end := start + p.layout.Entries[entry].Size
	middle := min(max(p.have, start), end)
	return Span{start, middle}, Span{middle, end}
}

// Assemble appends the rest of the pack to output. begun holds the bytes that the caller has. After
// an error, what was appended is still good to resume from.
func (p *Plan) Assemble(ctx context.Context, output io.Writer, begun io.ReaderAt) error {
	buffered := bufio.NewWriterSize(output, 64<<10)
	fetched := cursor{source: p.source, spans: p.Spans}
	err := p.layout.Rebuild(&skipper{ctx: ctx, output: buffered, skip: p.have}, func(entry int) (io.Reader, error) {
		if p.inBase[entry] != notInBase {
			content, err := p.base.archive.Open(p.inBase[entry])
			return content, asLayout(err)
		}
		had, rest := p.parts(entry)
		start := io.NewSectionReader(begun, had.Start, had.Size())
		if rest.Size() == 0 {
			return start, nil
		}
		end, err := fetched.read(rest)
		return io.MultiReader(start, end), err
	})
	if errors.Is(err, packfile.ErrCorrupt) {
		// The base was damaged after it was checked.
		err = asLayout(err)
	}
	return errors.Join(err, buffered.Flush())
}

// skipper drops the first bytes that are written to it.
type skipper struct {
	ctx    context.Context
	output io.Writer
	skip   int64
}

func (s *skipper) Write(data []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	skipped := min(s.skip, int64(len(data)))
	s.skip -= skipped
	written, err := s.output.Write(data[skipped:])
	return int(skipped) + written, err
}
