// Package roster is a set with a repeatable order, from which a member leaves in constant time: the
// last member takes its place.
package roster

import (
	"iter"

	"github.com/greenroom/greenroom/internal/base/paged"
)

// Member is an element that keeps its own index. Embedding an Index is enough.
type Member interface {
	comparable
	RosterIndex() *Index
}

// Index is where a member is in its roster. Its zero value means that the member is in none.
type Index struct{ fromOne int32 }

// RosterIndex makes whatever embeds the index a Member.
func (i *Index) RosterIndex() *Index { return i }

// Listed reports whether the member is in a roster.
func (i *Index) Listed() bool { return i.fromOne > 0 }

// Roster is ready to use as its zero value.
type Roster[T Member] struct{ members paged.List[T] }

// Len returns the number of members.
func (r *Roster[T]) Len() int { return r.members.Len() }

// At returns the member in a place.
func (r *Roster[T]) At(place int) T { return r.members.At(place) }

// All yields the members. The loop must not remove any.
func (r *Roster[T]) All() iter.Seq[T] { return r.members.All() }

// Last returns the member whose removal moves no other. The roster must not be empty.
func (r *Roster[T]) Last() T { return r.members.Last() }

// Has reports whether member is in this roster.
func (r *Roster[T]) Has(member T) bool {
	at := int(member.RosterIndex().fromOne) - 1
	return at >= 0 && at < r.Len() && r.At(at) == member
}

// Add appends a member, unless it is in a roster already.
func (r *Roster[T]) Add(member T) {
	if index := member.RosterIndex(); !index.Listed() {
		r.members.Push(member)
		index.fromOne = int32(r.Len())
	}
}

// Remove takes a member out, and reports whether it was in this roster.
func (r *Roster[T]) Remove(member T) bool {
	if !r.Has(member) {
		return false
	}
	index := member.RosterIndex()
	if moved := r.members.Pop(); moved != member {
		r.members.Set(int(index.fromOne-1), moved)
		*moved.RosterIndex() = *index
	}
	*index = Index{}
	return true
}
