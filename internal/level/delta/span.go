package delta

import (
	"cmp"
	"io"
	"slices"
)

const (
	// nearBytes is the gap that is always fetched, because another request would cost as much.
	nearBytes = 16 << 10
	// maxSpans limits the requests of one download, whatever the gaps cost.
	maxSpans = 256
)

// Span is the bytes of a pack from Start up to, but not including, End.
type Span struct{ Start, End int64 }

// Size is the number of bytes in the span.
func (s Span) Size() int64 { return s.End - s.Start }

// merge joins spans, which are in order, across their narrowest gaps. Beyond the near ones, it
// closes gaps until few spans are left, provided that those gaps add up to at most spare bytes.
func merge(spans []Span, few int, spare int64) []Span {
	if len(spans) == 0 {
		return nil
	}
	gapAfter := func(i int) int64 { return spans[i+1].Start - spans[i].End }
	narrowest := make([]int, len(spans)-1)
	for i := range narrowest {
		narrowest[i] = i
	}
	slices.SortStableFunc(narrowest, func(a, b int) int { return cmp.Compare(gapAfter(a), gapAfter(b)) })

	closed, left := make([]bool, len(spans)), len(spans)
	for _, i := range narrowest {
		gap := gapAfter(i)
		if gap > nearBytes && left <= maxSpans && (left <= few || gap > spare) {
			break
		}
		closed[i] = true
		spare -= gap
		left--
	}
	merged := []Span{spans[0]}
	for i, span := range spans[1:] {
		if closed[i] {
			merged[len(merged)-1].End = span.End
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// cursor reads parts of the spans that were planned, in order, with one request for each span.
type cursor struct {
	source Source
	spans  []Span
	// open gives the rest of the present span, which is left.
	open io.Reader
	left Span
}

// read returns a part of a span. The caller reads it to its end before it asks for a later one.
func (c *cursor) read(part Span) (io.Reader, error) {
	if part.Start >= c.left.End {
		c.left, c.spans = c.spans[0], c.spans[1:]
		c.open = c.source.Read(c.left)
	}
	_, err := io.CopyN(io.Discard, c.open, part.Start-c.left.Start)
	c.left.Start = part.End
	return io.LimitReader(c.open, part.Size()), err
}
