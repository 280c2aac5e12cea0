// Package heap is a typed priority queue whose members can be removed or reordered in place.
package heap

import (
	"container/heap"
	"iter"

	"github.com/greenroom/greenroom/internal/base/paged"
)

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
func (h *Heap[T]) Len() int { return h.members.list.Len() }

// First returns the member that goes before all others. The heap must not be empty.
func (h *Heap[T]) First() T { return h.members.list.At(0) }

// All yields the members in no useful order. The loop must not change the heap.
func (h *Heap[T]) All() iter.Seq[T] { return h.members.list.All() }

// Add inserts a member that is in no heap.
func (h *Heap[T]) Add(member T) { heap.Push(&h.members, member) }

// Remove takes a member out, and reports whether it was in this heap.
func (h *Heap[T]) Remove(member T) bool {
	position := member.Position()
	index := position.fromOne - 1
	if index < 0 || index >= h.Len() || h.members.list.At(index).Position() != position {
		return false
	}
	heap.Remove(&h.members, index)
	return true
}

type members[T Member[T]] struct{ list paged.List[T] }

func (m *members[T]) Len() int           { return m.list.Len() }
func (m *members[T]) Less(i, j int) bool { return m.list.At(i).Before(m.list.At(j)) }

func (m *members[T]) Swap(i, j int) {
	a, b := m.list.Ref(i), m.list.Ref(j)
	*a, *b = *b, *a
	(*a).Position().fromOne, (*b).Position().fromOne = i+1, j+1
}

func (m *members[T]) Push(member any) {
	m.list.Push(member.(T))
	member.(T).Position().fromOne = m.list.Len()
}

func (m *members[T]) Pop() any {
	member := m.list.Pop()
	member.Position().fromOne = 0
	return member
}
