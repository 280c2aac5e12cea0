package space

import (
	"cmp"
	"iter"
	"slices"
)

// scanSize is how many points one call of Scan looks at. A larger view takes several.
const scanSize = 4096

// View is the points that somebody has been told of. Its zero value sees nothing.
type View[T any] struct {
	// seen is in the order of entering. It and leaving have holes while they are worked through.
	seen []sighting[T]
	// leaving and entering are news that waits to be told, from told on.
	leaving, entering []sighting[T]
	told              int
	// large is set while a scan goes on over several calls.
	large *largeScan
}

// sighting has the point's id, so that a scan need not read the point.
type sighting[T any] struct {
	point *Point[T]
	id    int32
}

// All yields the points that have been told of as entering, and not yet as leaving.
func (v *View[T]) All() iter.Seq[*Point[T]] {
	return func(yield func(*Point[T]) bool) {
		for _, list := range [...][]sighting[T]{v.leaving, v.seen} {
			for _, each := range list {
				if each.point != nil && !yield(each.point) {
					return
				}
			}
		}
	}
}

// Len counts the points that are seen and not about to leave.
func (v *View[T]) Len() int { return len(v.seen) }

// Empty reports that nothing is seen and nothing waits to be told.
func (v *View[T]) Empty() bool { return len(v.seen) == 0 && !v.HasNews() }

// HasNews reports that Next has more to tell.
func (v *View[T]) HasNews() bool { return len(v.leaving)+len(v.entering) > 0 }

// Scanning reports that the last Scan has more to do. No other view may be scanned until it hasn't.
func (v *View[T]) Scanning() bool { return v.large != nil }

// Scan works out the news of a view that has none waiting. Points leave outside a ball, and enter
// within a smaller radius of its center.
func (s *Space[T]) Scan(view *View[T], stay Query, enter float64) {
	if view.seen == nil && view.large == nil {
		// This much room spares an ordinary view every later allocation.
		const usual = 256
		room := make([]sighting[T], 2*usual)
		view.seen, view.leaving, view.entering = room[:0:usual], room[usual:usual:usual+usual/2], room[usual+usual/2:usual+usual/2]
	}
	if view.large == nil && (len(view.seen) > scanSize || !s.scanWhole(view, &stay, enter)) {
		s.scans++
		view.entering = view.entering[:0]
		view.large = &largeScan{stay: s.lay(&stay), floor: stay.floor, enter: enter, known: s.scans}
		view.large.regions = []search{view.large.stay}
	}
	if view.large != nil {
		s.scanOn(view)
	}
	slices.SortFunc(view.entering, func(a, b sighting[T]) int { return cmp.Compare(a.point.Order, b.point.Order) })
}

// scanWhole gives up, with nothing changed but entering, if the view has too many points near it.
func (s *Space[T]) scanWhole(view *View[T], stay *Query, enter float64) (done bool) {
	s.scans += 2
	known, stays := s.scans-1, s.scans
	laid, left := s.lay(stay), scanSize
	for _, each := range view.seen {
		if entry := s.member(each.id); entry.point == each.point {
			entry.scan = known
		}
	}
	done = s.floors[stay.floor].leaves(&laid, func(items []item) bool {
		left -= len(items)
		for at := 0; at < len(items) && left >= 0; at++ {
			each := &items[at]
			distance := laid.distance(each)
			if distance > laid.squared || !laid.inItsMap(each) {
				continue
			}
			if entry := s.member(each.id); entry.scan == known {
				entry.scan = stays
			} else if distance <= enter*enter {
				view.entering = append(view.entering, sighting[T]{entry.point, each.id})
			}
		}
		return left >= 0
	})
	if !done {
		return false
	}
	kept := 0
	for _, each := range view.seen {
		if entry := s.member(each.id); entry.scan == stays && entry.point == each.point {
			view.seen[kept] = each
			kept++
		} else {
			view.leaving = append(view.leaving, each)
		}
	}
	clear(view.seen[kept:])
	view.seen = view.seen[:kept]
	return true
}

// Clear has every point leave a view, and none enter.
func (v *View[T]) Clear() {
	v.large, v.entering = nil, nil
	if len(v.leaving) == 0 {
		v.leaving, v.seen, v.told = v.seen, nil, 0
	}
}

// Next returns one piece of news: those that leave first, in the order in which they entered. It may
// find none after all, as when a point was removed since the scan, and then returns nil.
func (v *View[T]) Next() (point *Point[T], enters bool) {
	if len(v.leaving) > 0 {
		return v.take(&v.leaving).point, false
	}
	next := v.take(&v.entering)
	if !next.point.Held() {
		return nil, false
	}
	v.seen = append(v.seen, next)
	return next.point, true
}

func (v *View[T]) take(news *[]sighting[T]) sighting[T] {
	next := (*news)[v.told]
	(*news)[v.told] = sighting[T]{}
	v.told++
	if v.told == len(*news) {
		*news, v.told = (*news)[:0], 0
	}
	return next
}
