// Package heap is a typed priority queue whose members can be removed or reordered in place.
package heap

import "container/heap"

// Member is an element that knows its order and keeps its own position.
type Member[T any] interface {
	Before(other T) bool
	Position() *Position
}

// Position is embedded in a member. Its zero value means that the member is in no heap.
type Position struct{ fromOne int }

// Held reports whether the member is in a heap.
func (p *Position) Held() bool { return p.fromOne > 0 }

// Heap is ready to use as its zero value.
type Heap[T Member[T]] struct{ members members[T] }

// Len returns the number of members.
func (h *Heap[T]) Len() int { return len(h.members) }

// First returns the member that goes before all others. The heap must not be empty.
func (h *Heap[T]) First() T { return h.members[0] }

// All returns the members in no useful order. The slice is the heap's own.
func (h *Heap[T]) All() []T { return h.members }

// Add inserts a member that is in no heap.
func (h *Heap[T]) Add(member T) { heap.Push(&h.members, member) }

// Remove takes a member out, and reports whether it was in this heap.
func (h *Heap[T]) Remove(member T) bool {
	position := member.Position()
	index := position.fromOne - 1
	if index < 0 || index >= len(h.members) || h.members[index].Position() != position {
		return false
	}
	heap.Remove(&h.members, index)
	return true
}

type members[T Member[T]] []T

func (m members[T]) Len() int           { return len(m) }
func (m members[T]) Less(i, j int) bool { return m[i].Before(m[j]) }

func (m members[T]) Swap(i, j int) {
	m[i], m[j] = m[j], m[i]
	m[i].Position().fromOne, m[j].Position().fromOne = i+1, j+1
}

func (m *members[T]) Push(member any) {
	*m = append(*m, member.(T))
	member.(T).Position().fromOne = len(*m)
}

func (m *members[T]) Pop() any {
	var none T
	last := len(*m) - 1
	member := (*m)[last]
	(*m)[last], *m = none, (*m)[:last]
	member.Position().fromOne = 0
	return member
}
