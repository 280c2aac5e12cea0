package space

import (
	"cmp"
	"iter"
	"slices"
)

// View is the points that somebody has been told of. Its zero value sees nothing.
type View[T any] struct {
	// seen is in the order of entering.
	seen []*Point[T]
	// leaving and entering are news that waits to be told, from told on.
	leaving, entering []*Point[T]
	told              int
}

// All yields the points that have been told of as entering, and not yet as leaving.
func (v *View[T]) All() iter.Seq[*Point[T]] {
	return func(yield func(*Point[T]) bool) {
		for _, points := range [...][]*Point[T]{v.seen, v.leaving} {
			for _, point := range points {
				if point != nil && !yield(point) {
					return
				}
			}
		}
	}
}

// Len counts the points that are seen and not about to leave.
func (v *View[T]) Len() int { return len(v.seen) }

// HasNews reports that Next has more to tell.
func (v *View[T]) HasNews() bool { return len(v.leaving)+len(v.entering) > 0 }

// Scan works out the news of a view that has none waiting. Points enter within one query, and leave
// outside the other.
func (s *Space[T]) Scan(view *View[T], enter, stay Query) {
	s.scans++
	kept := view.seen[:0]
	for _, point := range view.seen {
		if point.Held() && matches(&stay, point) {
			point.scan = s.scans
			kept = append(kept, point)
		} else {
			view.leaving = append(view.leaving, point)
		}
	}
	clear(view.seen[len(kept):])
	view.seen = kept
	view.entering = s.find(&enter, s.scans, view.entering)
	slices.SortFunc(view.entering, func(a, b *Point[T]) int { return cmp.Compare(a.Order, b.Order) })
}

// Clear has every point leave a view that has no news waiting.
func (v *View[T]) Clear() { v.seen, v.leaving = nil, v.seen }

// Next returns one piece of news: those that leave first, in the order in which they entered. A
// point that was removed since the scan doesn't enter, and gives nil.
func (v *View[T]) Next() (point *Point[T], enters bool) {
	if len(v.leaving) > 0 {
		return v.take(&v.leaving), false
	}
	point = v.take(&v.entering)
	if !point.Held() {
		return nil, false
	}
	v.seen = append(v.seen, point)
	return point, true
}

// DropEntering forgets the points that have yet to be told of as entering.
func (v *View[T]) DropEntering() {
	if len(v.leaving) == 0 {
		v.told = 0
	}
	v.entering = nil
}

func (v *View[T]) take(news *[]*Point[T]) *Point[T] {
	point := (*news)[v.told]
	(*news)[v.told] = nil
	v.told++
	if v.told == len(*news) {
		*news, v.told = (*news)[:0], 0
	}
	return point
}
