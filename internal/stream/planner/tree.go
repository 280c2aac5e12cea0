package planner

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/greenroom/greenroom/world"
)

const leafSize = 8

// tree is a bounding-volume hierarchy in which every map has a subtree of its own, so that a search
// inside one map never meets the maps that overlap it. Chunks lie in slots, in the order of the
// leaves, and a search visits them in that order.
type tree struct {
	nodes []node
	// root and mapRoots are -1 where there is no chunk.
	root     int32
	mapRoots []int32

	boxes   []world.Box
	floors  []int
	chunkAt []int32
	slotOf  []int32
}

type node struct {
	box                 world.Box
	lowFloor, highFloor int
	// first and second are the children, or in a leaf the first slot and the one after the last.
	first, second int32
	// end is the slot after the last beneath it.
	end  int32
	leaf bool
}

// coded is a map or a chunk with its position on a space-filling curve.
type coded struct {
	code   uint64
	number int32
}

func newTree(level *world.Level) tree {
	count := len(level.Chunks)
	t := tree{
		root: -1, mapRoots: slices.Repeat([]int32{-1}, len(level.Maps)), slotOf: make([]int32, count),
		boxes: make([]world.Box, 0, count), floors: make([]int, 0, count), chunkAt: make([]int32, 0, count),
	}
	if count == 0 {
		return t
	}
	bounds := level.Chunks[0].Bounds
	for number := range level.Chunks {
		bounds = bounds.Union(level.Chunks[number].Bounds)
	}
	byMap := make([][]coded, len(level.Maps))
	for number := range level.Chunks {
		chunk := &level.Chunks[number]
		byMap[chunk.Map] = append(byMap[chunk.Map], coded{curve(bounds, chunk.Bounds.Center(), chunk.Floor), int32(number)})
	}
	var maps []coded
	for number, chunks := range byMap {
		if len(chunks) > 0 {
			sortCoded(chunks)
			maps = append(maps, coded{chunks[len(chunks)/2].code, int32(number)})
		}
	}
	sortCoded(maps)
	t.root = t.divide(maps, 1, func(one []coded) int32 {
		root := t.divide(byMap[one[0].number], leafSize, func(chunks []coded) int32 { return t.addLeaf(level, chunks) })
		t.mapRoots[one[0].number] = root
		return root
	})
	return t
}

func sortCoded(items []coded) {
	slices.SortFunc(items, func(a, b coded) int { return cmp.Or(cmp.Compare(a.code, b.code), cmp.Compare(a.number, b.number)) })
}

// curve interleaves the bits of a position, below those of its floor. A poor code, as for a floor
// that overflows, makes searches slower but never wrong.
func curve(bounds world.Box, position world.Vec, floor int) uint64 {
	const axisBits = 18
	size := bounds.Max.Sub(bounds.Min)
	cell := position.Sub(bounds.Min).Scale((1<<axisBits - 1) / max(size.X, size.Y, size.Z, 1e-9))
	x, y, z, code := uint64(cell.X), uint64(cell.Y), uint64(cell.Z), uint64(floor)
	for bit := axisBits - 1; bit >= 0; bit-- {
		code = code<<3 | x>>bit&1<<2 | y>>bit&1<<1 | z>>bit&1
	}
	return code
}

// divide splits sorted items at the highest bit in which they differ, until at most size are left.
func (t *tree) divide(items []coded, size int, leaf func([]coded) int32) int32 {
	if len(items) <= size {
		return leaf(items)
	}
	middle := len(items) / 2
	if differing := items[0].code ^ items[len(items)-1].code; differing != 0 {
		bit := uint64(1) << (bits.Len64(differing) - 1)
		middle = sort.Search(len(items), func(i int) bool { return items[i].code&bit != 0 })
	}
	first := t.divide(items[:middle], size, leaf)
	second := t.divide(items[middle:], size, leaf)
	a, b := &t.nodes[first], &t.nodes[second]
	t.nodes = append(t.nodes, node{
		box: a.box.Union(b.box), lowFloor: min(a.lowFloor, b.lowFloor), highFloor: max(a.highFloor, b.highFloor),
		first: first, second: second, end: b.end,
	})
	return int32(len(t.nodes) - 1)
}

func (t *tree) addLeaf(level *world.Level, chunks []coded) int32 {
	head := &level.Chunks[chunks[0].number]
	leaf := node{box: head.Bounds, lowFloor: head.Floor, highFloor: head.Floor, first: int32(len(t.boxes)), leaf: true}
	for _, item := range chunks {
		chunk := &level.Chunks[item.number]
		t.slotOf[item.number] = int32(len(t.boxes))
		t.boxes, t.floors, t.chunkAt = append(t.boxes, chunk.Bounds), append(t.floors, chunk.Floor), append(t.chunkAt, item.number)
		leaf.box, leaf.lowFloor, leaf.highFloor = leaf.box.Union(chunk.Bounds), min(leaf.lowFloor, chunk.Floor), max(leaf.highFloor, chunk.Floor)
	}
	leaf.second = int32(len(t.boxes))
	leaf.end = leaf.second
	t.nodes = append(t.nodes, leaf)
	return int32(len(t.nodes) - 1)
}

func (t *tree) search(query *Query, visit func(slot int32) bool) { t.searchFrom(0, query, visit) }

// searchFrom leaves out the slots before one, so that a search can go on where it stopped.
func (t *tree) searchFrom(from int32, query *Query, visit func(slot int32) bool) {
	if root := t.rootOf(query.Map); root >= 0 {
		t.descend(root, from, query, visit)
	}
}

// rootOf returns the node that has all the chunks of a map, or of AnyMap, or -1 if there are none.
func (t *tree) rootOf(mapNumber int) int32 {
	switch mapNumber {
	case AnyMap:
		return t.root
	case noMap:
		return -1
	}
	return t.mapRoots[mapNumber]
}

func (t *tree) descend(number, from int32, query *Query, visit func(slot int32) bool) (more bool) {
	at := &t.nodes[number]
	if at.end <= from || at.highFloor < query.LowFloor || at.lowFloor > query.HighFloor || !touch(&at.box, &query.Box) {
		return true
	}
	if !at.leaf {
		return t.descend(at.first, from, query, visit) && t.descend(at.second, from, query, visit)
	}
	for slot := max(at.first, from); slot < at.second; slot++ {
		if floor := t.floors[slot]; floor >= query.LowFloor && floor <= query.HighFloor && touch(&t.boxes[slot], &query.Box) && !visit(slot) {
			return false
		}
	}
	return true
}

// touch is Box.Intersects without copying the boxes.
func touch(a, b *world.Box) bool {
	return a.Min.X <= b.Max.X && b.Min.X <= a.Max.X && a.Min.Y <= b.Max.Y && b.Min.Y <= a.Max.Y && a.Min.Z <= b.Max.Z && b.Min.Z <= a.Max.Z
}
