// Package roster is a set with a repeatable order, from which a member leaves in constant time: the
// last member takes its place.
package roster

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
type Roster[T Member] struct{ members []T }

// Len returns the number of members.
func (r *Roster[T]) Len() int { return len(r.members) }

// All returns the members. The slice is the roster's own, and Add and Remove change it.
func (r *Roster[T]) All() []T { return r.members }

// Last returns the member whose removal moves no other. The roster must not be empty.
func (r *Roster[T]) Last() T { return r.members[len(r.members)-1] }

// Has reports whether member is in this roster.
func (r *Roster[T]) Has(member T) bool {
	at := int(member.RosterIndex().fromOne) - 1
	return at >= 0 && at < len(r.members) && r.members[at] == member
}

// Add appends a member, unless it is in a roster already.
func (r *Roster[T]) Add(member T) {
	if index := member.RosterIndex(); !index.Listed() {
		r.members = append(r.members, member)
		index.fromOne = int32(len(r.members))
	}
}

// Remove takes a member out, and reports whether it was in this roster.
func (r *Roster[T]) Remove(member T) bool {
	if !r.Has(member) {
		return false
	}
	index, last := member.RosterIndex(), len(r.members)-1
	moved := r.members[last]
	r.members[index.fromOne-1] = moved
	*moved.RosterIndex() = *index
	*index = Index{}
	clear(r.members[last:])
	r.members = r.members[:last]
	return true
}
