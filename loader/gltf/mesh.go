package gltf

import (
	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

// meshes finds bounds from what accessors declare. Each is read once, however many nodes use it.
type meshes struct {
	meshes, accessors        []document.Value
	meshBoxes, accessorBoxes map[int]*world.Box
}

func newMeshes(root document.Fields) meshes {
	return meshes{root.Get("meshes").List(), root.Get("accessors").List(), map[int]*world.Box{}, map[int]*world.Box{}}
}

// boxOf reads, once, the item of list that reference names. It returns nil if there is none.
func boxOf(list []document.Value, known map[int]*world.Box, reference document.Value, read func(document.Fields) *world.Box) *world.Box {
	if reference.Kind() == document.Null {
		return nil
	}
	index, ok := indexInto(list, reference)
	if !ok {
		return nil
	}
	if _, done := known[index]; !done {
		known[index] = read(list[index].Fields())
	}
	return known[index]
}

// bounds returns the box around a mesh's positions, or nil.
func (m meshes) bounds(reference document.Value) *world.Box {
	return boxOf(m.meshes, m.meshBoxes, reference, func(mesh document.Fields) (all *world.Box) {
		for primitive := range mesh.Get("primitives").Items() {
			positions := primitive.Fields().Get("attributes").Fields().Get("POSITION")
			if box := boxOf(m.accessors, m.accessorBoxes, positions, accessorBox); box != nil {
				all = importer.Grow(all, *box)
			}
		}
		return all
	})
}

func accessorBox(accessor document.Fields) *world.Box {
	var corners []world.Vec
	for _, name := range [...]string{"min", "max"} {
		var axes [3]float64
		if !accessor.Get(name).Floats(axes[:]) {
			return nil
		}
		// The limits of quantized positions are given as the stored integers.
		denormalize(accessor, axes[:])
		corners = append(corners, vector(axes[:]))
	}
	return new(importer.Enclose(corners))
}
