package delta

import (
	"bytes"
	"context"
	"io"
)

// Cost is what a server fetches, without the pointer and the protocol's own bytes.
type Cost struct {
	Bytes    int64 `json:"bytes"`
	Requests int   `json:"requests"`
}

// Estimate returns what a server that has base would fetch of next, once that is published.
func Estimate(ctx context.Context, base, next *Base) (Cost, error) {
	pack, size := next.bytes, next.Size()
	if size == base.Size() && bytes.Equal(base.index, next.index) {
		return Cost{}, nil
	}
	if !Worthwhile(size) {
		return Cost{Bytes: size, Requests: 1}, nil
	}
	blocks, err := Blocks(pack, size)
	if err != nil {
		return Cost{}, err
	}
	source := &countingSource{Source: localSource{pack, blocks}}
	plan, err := NewPlan(ctx, source, size, 0, base)
	spans := []Span{{0, size}}
	if err == nil {
		spans = plan.Spans
	}
	for _, span := range spans {
		source.count(span.Size())
	}
	return source.Cost, ignoreLayout(err)
}

type localSource struct {
	pack   io.ReaderAt
	blocks []byte
}

func (s localSource) Read(span Span) io.Reader {
	return io.NewSectionReader(s.pack, span.Start, span.Size())
}

func (s localSource) Blocks(int64) []byte { return s.blocks }

type countingSource struct {
	Source
	Cost
}

func (s *countingSource) count(size int64) {
	s.Bytes += size
	s.Requests++
}

func (s *countingSource) Read(span Span) io.Reader {
	s.count(span.Size())
	return s.Source.Read(span)
}

func (s *countingSource) Blocks(limit int64) []byte {
	list := s.Source.Blocks(limit)
	s.count(int64(len(list)))
	return list
}
