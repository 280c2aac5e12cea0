package planner

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom/internal/base/partition"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

// Layout is the order in which a chunk's objects activate. It is worked out once, on a loader, and
// is immutable.
type Layout struct {
	Chunk *world.Chunk
	// Order lists every object: those that are linked stand together, and deferred ones come last.
	Order []Turn

	numbers map[world.ObjectID]int32
}

// Turn is an object's place in a [Layout].
type Turn struct {
	// Object is an index into the chunk's objects.
	Object int32
	// Joined is set if the object activates together with the one before it.
	Joined bool
	// Deferred is set only if everything that the object is linked with is deferred too.
	Deferred bool
}

func decodeLayout(file *loader.File) (*Layout, error) {
	layout := &Layout{}
	chunk := loader.Need[world.Chunk](file, file.Location())
	file.Then(func() error {
		*layout = NewLayout(chunk.Value())
		return nil
	})
	return layout, nil
}

// NewLayout links the objects that refer to one another or share a group.
func NewLayout(chunk *world.Chunk) Layout {
	objects := chunk.Objects
	layout := Layout{Chunk: chunk, Order: make([]Turn, len(objects)), numbers: make(map[world.ObjectID]int32, len(objects))}
	sets := partition.New(len(objects))
	for number := range objects {
		layout.numbers[objects[number].ID] = int32(number)
	}
	groups := map[string]int{}
	for number := range objects {
		for _, reference := range objects[number].References {
			if target, ok := layout.numbers[reference]; ok {
				sets.Join(number, int(target))
			}
		}
		if group := objects[number].Group; group != "" {
			if member, ok := groups[group]; ok {
				sets.Join(number, member)
			}
			groups[group] = number
		}
	}
	urgent := make([]bool, len(objects))
	for number := range objects {
		sets[number] = sets.First(number)
		urgent[sets[number]] = urgent[sets[number]] || !objects[number].Deferred
	}
	for number := range objects {
		layout.Order[number] = Turn{Object: int32(number), Joined: sets[number] != number, Deferred: !urgent[sets[number]]}
	}
	slices.SortFunc(layout.Order, func(a, b Turn) int {
		if a.Deferred != b.Deferred {
			if a.Deferred {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(sets[a.Object], sets[b.Object]), cmp.Compare(a.Object, b.Object))
	})
	return layout
}

// Find returns the object with that id, or nil.
func (l *Layout) Find(id world.ObjectID) *world.Object {
	if number, ok := l.numbers[id]; ok {
		return &l.Chunk.Objects[number]
	}
	return nil
}
