// Package partition finds which objects are tied together, directly or through others.
package partition

// Partition is a union-find structure whose sets are named by their first member.
type Partition []int

// New returns size sets of one member each.
func New(size int) Partition {
	sets := make(Partition, size)
	for index := range sets {
		sets[index] = index
	}
	return sets
}

// First returns the first member of a member's set.
func (p Partition) First(member int) int {
	for p[member] != member {
		p[member] = p[p[member]]
		member = p[member]
	}
	return member
}

// Join merges the sets of two members.
func (p Partition) Join(a, b int) {
	a, b = p.First(a), p.First(b)
	p[max(a, b)] = min(a, b)
}
