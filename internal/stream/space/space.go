// Package space finds the points that are near a place. It is a plain state machine that belongs to
// one goroutine, and allocates only while the crowd grows.
//
// Each floor has a quadtree over the ground. A tree needs no cell size, and so suits pixels and
// metres, crowds and deserts alike.
package space

import (
	"math"

	"github.com/greenroom/greenroom/world"
)

const (
	// A leaf splits above leafSize points, and four merge at mergeSize, so that a crowd on the edge does neither all the time.
	leafSize, mergeSize = 48, 16
	// No leaf is narrower than finest, however many points share a position.
	finest = 1.0 / 64
	// Positions beyond farthest count as there, which keeps the tree's arithmetic finite.
	farthest = 1 << 40
)

// AnyMap is a query's map that stands for all of them.
const AnyMap = -1

// Point is a member of a [Space]. Its zero value is in none.
type Point[T any] struct {
	Value T
	// Order is the sequence in which points that come into a view together enter it.
	Order uint64

	position world.Vec
	leaf     *node[T]
	slot     int32
	inMap    int32
	floor    int
	// scan is the last in which a view found that it sees the point already.
	scan uint64
}

// Held reports that the point is in a space.
func (p *Point[T]) Held() bool { return p.leaf != nil }

// item repeats a point's place on the ground, so that a search reads only the leaf.
type item[T any] struct {
	u, v  float64
	point *Point[T]
}

type node[T any] struct {
	// The square includes its low edges only.
	lowU, lowV, side float64
	items            []item[T]
	// quarters is nil in a leaf.
	quarters *[4]node[T]
	parent   *node[T]
}

func (n *node[T]) covers(u, v float64) bool {
	return u >= n.lowU && u < n.lowU+n.side && v >= n.lowV && v < n.lowV+n.side
}

// Space is ready to use as its zero value.
type Space[T any] struct {
	// YUp says that the ground is X and Z. It must not change while the space has points.
	YUp bool

	floors map[int]*node[T]
	// spare has the quarters of merged nodes, with their memory.
	spare []*[4]node[T]
	// changes counts what could alter a view.
	changes, scans uint64
}

// Changes rises whenever a point comes, goes or moves.
func (s *Space[T]) Changes() uint64 { return s.changes }

func (s *Space[T]) ground(position world.Vec) (u, v float64) {
	if s.YUp {
		return bounded(position.X), bounded(position.Z)
	}
	return bounded(position.X), bounded(position.Y)
}

func bounded(coordinate float64) float64 {
	if math.Abs(coordinate) > farthest {
		return math.Copysign(farthest, coordinate)
	}
	return coordinate
}

// Put adds a point, or takes it to any place.
func (s *Space[T]) Put(point *Point[T], position world.Vec, floor int, inMap int32) {
	point.inMap = inMap
	if point.Held() && point.floor == floor {
		s.Move(point, position)
		return
	}
	s.Remove(point)
	s.changes++
	point.position, point.floor = position, floor
	u, v := s.ground(position)
	s.insert(s.rootOver(floor, u, v), item[T]{u, v, point})
}

// Move takes a point that is held to another position on its floor.
func (s *Space[T]) Move(point *Point[T], position world.Vec) {
	s.changes++
	point.position = position
	u, v := s.ground(position)
	leaf := point.leaf
	if leaf.covers(u, v) {
		moved := &leaf.items[point.slot]
		moved.u, moved.v = u, v
		return
	}
	leaf.drop(point)
	over := leaf
	for over != nil && !over.covers(u, v) {
		over = over.parent
	}
	parent := leaf.parent
	if over == nil {
		// Growing moves the root's content to another node.
		parent, over = nil, s.rootOver(point.floor, u, v)
	}
	s.insert(over, item[T]{u, v, point})
	s.merge(parent)
}

// Remove takes a point out, if it is held.
func (s *Space[T]) Remove(point *Point[T]) {
	if leaf := point.leaf; leaf != nil {
		s.changes++
		leaf.drop(point)
		s.merge(leaf.parent)
	}
}

func (n *node[T]) drop(point *Point[T]) {
	last := len(n.items) - 1
	n.items[point.slot] = n.items[last]
	n.items[last].point.slot = point.slot
	n.items[last] = item[T]{}
	n.items = n.items[:last]
	point.leaf = nil
}

func (n *node[T]) add(added item[T]) {
	added.point.leaf, added.point.slot = n, int32(len(n.items))
	n.items = append(n.items, added)
}

func (n *node[T]) quarterAt(u, v float64) *node[T] {
	which := 0
	if u >= n.quarters[1].lowU {
		which++
	}
	if v >= n.quarters[2].lowV {
		which += 2
	}
	return &n.quarters[which]
}

func (s *Space[T]) insert(under *node[T], added item[T]) {
	for under.quarters != nil {
		under = under.quarterAt(added.u, added.v)
	}
	if len(under.items) < leafSize || under.side <= finest {
		under.add(added)
		return
	}
	s.divide(under)
	for _, old := range under.items {
		under.quarterAt(old.u, old.v).add(old)
	}
	clear(under.items)
	under.items = under.items[:0]
	s.insert(under, added)
}

// divide gives a node four empty quarters.
func (s *Space[T]) divide(n *node[T]) {
	if last := len(s.spare) - 1; last >= 0 {
		n.quarters = s.spare[last]
		s.spare = s.spare[:last]
	} else {
		n.quarters = new([4]node[T])
	}
	half := n.side / 2
	for which := range n.quarters {
		quarter := &n.quarters[which]
		quarter.lowU, quarter.lowV = n.lowU+float64(which%2)*half, n.lowV+float64(which/2)*half
		quarter.side, quarter.parent = half, n
		if quarter.items == nil {
			quarter.items = make([]item[T], 0, leafSize)
		}
	}
}

// merge makes leaves of a node and those above it, as far as they have few points.
func (s *Space[T]) merge(n *node[T]) {
	const maxSpare = 1024
	for ; n != nil && n.sparse(); n = n.parent {
		for which := range n.quarters {
			quarter := &n.quarters[which]
			for _, old := range quarter.items {
				n.add(old)
			}
			clear(quarter.items)
			quarter.items = quarter.items[:0]
		}
		if len(s.spare) < maxSpare {
			s.spare = append(s.spare, n.quarters)
		}
		n.quarters = nil
	}
}

func (n *node[T]) sparse() bool {
	count := 0
	for which := range n.quarters {
		if n.quarters[which].quarters != nil {
			return false
		}
		count += len(n.quarters[which].items)
	}
	return count <= mergeSize
}

// rootOver returns a floor's root, which it doubles until it covers a position.
func (s *Space[T]) rootOver(floor int, u, v float64) *node[T] {
	const firstSide = 256
	root := s.floors[floor]
	if root == nil {
		if s.floors == nil {
			s.floors = map[int]*node[T]{}
		}
		root = &node[T]{lowU: math.Floor(u/firstSide) * firstSide, lowV: math.Floor(v/firstSide) * firstSide, side: firstSide}
		s.floors[floor] = root
	}
	for !root.covers(u, v) {
		s.double(root, u, v)
	}
	return root
}

func (s *Space[T]) double(root *node[T], u, v float64) {
	old := *root
	if u < root.lowU {
		root.lowU -= root.side
	}
	if v < root.lowV {
		root.lowV -= root.side
	}
	root.side *= 2
	if old.quarters == nil {
		return
	}
	s.divide(root)
	heir := root.quarterAt(old.lowU, old.lowV)
	heir.quarters = old.quarters
	for which := range heir.quarters {
		heir.quarters[which].parent = heir
	}
}
