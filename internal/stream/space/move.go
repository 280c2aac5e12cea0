package space

import "github.com/greenroom/greenroom/world"

// movesAtOnce wait before the tree hears of them. Each needs memory that is in no cache, and a short loop
// can wait for that of many at a time.
const movesAtOnce = 64

type move[T any] struct {
	point    *Point[T]
	position world.Vec
}

// Move takes a point that is held to another position on its floor.
func (s *Space[T]) Move(point *Point[T], position world.Vec) {
	s.changes++
	s.moves = append(s.moves, move[T]{point, position})
	if len(s.moves) == movesAtOnce {
		s.flush()
	}
}

// flush must come before any other use of the tree.
func (s *Space[T]) flush() {
	for at := range s.moves {
		point := s.moves[at].point
		s.fetched += point.leaf.items[point.slot].id
	}
	for at := range s.moves {
		s.move(s.moves[at].point, s.moves[at].position)
	}
	clear(s.moves)
	s.moves = s.moves[:0]
}

func (s *Space[T]) move(point *Point[T], position world.Vec) {
	leaf := point.leaf
	at := &leaf.items[point.slot]
	at.u, at.v, at.height = s.ground(position)
	if leaf.covers(at.u, at.v) {
		return
	}
	moved := *at
	s.drop(point)
	over := leaf
	for over != nil && !over.covers(moved.u, moved.v) {
		over = over.parent
	}
	parent := leaf.parent
	if over == nil {
		// Growing moves the root's content to another node.
		parent, over = nil, s.rootOver(point.floor, moved.u, moved.v)
	}
	s.insert(over, moved)
	s.merge(parent)
}
