package space

import "github.com/greenroom/greenroom/world"

// Query is a ball or a box on one floor.
type Query struct {
	box    world.Box
	center world.Vec
	// radius is negative for a box.
	radius float64
	floor  int
	inMap  int32
}

// Ball returns the query for what is within radius of a center.
func Ball(center world.Vec, radius float64, floor int, inMap int32) Query {
	reach := world.Vec{X: radius, Y: radius, Z: radius}
	return Query{box: world.Box{Min: center.Sub(reach), Max: center.Add(reach)}, center: center, radius: radius, floor: floor, inMap: inMap}
}

// Box returns the query for what is in a box or on it.
func Box(box world.Box, floor int, inMap int32) Query {
	return Query{box: box, radius: -1, floor: floor, inMap: inMap}
}

// Bounds returns a box around the query.
func (q *Query) Bounds() world.Box { return q.box }

func matches[T any](query *Query, point *Point[T]) bool {
	if point.floor != query.floor || query.inMap != AnyMap && query.inMap != point.inMap {
		return false
	}
	if query.radius < 0 {
		return query.box.Contains(point.position)
	}
	x, y, z := point.position.X-query.center.X, point.position.Y-query.center.Y, point.position.Z-query.center.Z
	return x*x+y*y+z*z <= query.radius*query.radius
}

// search is a query laid on the ground.
type search[T any] struct {
	*Query
	lowU, lowV, highU, highV float64
	// skip is a scan whose points are passed over, or zero.
	skip  uint64
	found []*Point[T]
}

// Find appends the points that match a query, in no useful order.
func (s *Space[T]) Find(query Query, found []*Point[T]) []*Point[T] { return s.find(&query, 0, found) }

func (s *Space[T]) find(query *Query, skip uint64, found []*Point[T]) []*Point[T] {
	root := s.floors[query.floor]
	if root == nil {
		return found
	}
	walk := search[T]{Query: query, skip: skip, found: found}
	walk.lowU, walk.lowV = s.ground(query.box.Min)
	walk.highU, walk.highV = s.ground(query.box.Max)
	walk.descend(root)
	return walk.found
}

func (s *search[T]) descend(n *node[T]) {
	if n.lowU > s.highU || n.lowV > s.highV || n.lowU+n.side <= s.lowU || n.lowV+n.side <= s.lowV {
		return
	}
	if n.quarters != nil {
		for which := range n.quarters {
			s.descend(&n.quarters[which])
		}
		return
	}
	for _, each := range n.items {
		if each.u < s.lowU || each.u > s.highU || each.v < s.lowV || each.v > s.highV {
			continue
		}
		if (s.skip == 0 || each.point.scan != s.skip) && matches(s.Query, each.point) {
			s.found = append(s.found, each.point)
		}
	}
}
