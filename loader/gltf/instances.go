package gltf

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/internal/level/importer"
	"github.com/greenroom/greenroom/world"
)

// instanced returns the box around all the copies of a mesh that EXT_mesh_gpu_instancing places in
// a node. If their places cannot be read, it warns, and returns the mesh's own.
func (r *nodeReader) instanced(mesh world.Box, extension document.Value) world.Box {
	if extension.Kind() == document.Null {
		return mesh
	}
	attributes := extension.Fields().Get("attributes").Fields()
	positions, positionsErr := r.attribute(attributes.Get("TRANSLATION"), 3)
	rotations, rotationsErr := r.attribute(attributes.Get("ROTATION"), 4)
	scales, scalesErr := r.attribute(attributes.Get("SCALE"), 3)
	switch err := cmp.Or(positionsErr, rotationsErr, scalesErr); {
	case errors.Is(err, errUnreadable):
		r.source.Warn(extension.Offset, "the bounds of a node leave out its instances, which %v", err)
		return mesh
	case err != nil:
		r.source.Fail(extension.Offset, fmt.Errorf("instances: %w", err))
		return mesh
	}
	var all *world.Box
	for index := range max(len(positions)/3, len(rotations)/4, len(scales)/3) {
		instance := world.Object{Transform: importer.At(world.Vec{}), Shape: world.Shape{Bounds: mesh}}
		if 3*index < len(positions) {
			instance.Transform.Position = vector(positions[3*index:])
		}
		if 4*index < len(rotations) {
			instance.Transform.Rotation = quaternion(rotations[4*index:])
		}
		if 3*index < len(scales) {
			instance.Transform.Scale = vector(scales[3*index:])
		}
		all = importer.Grow(all, instance.Bounds())
	}
	return *cmp.Or(all, &mesh)
}

func (r *nodeReader) attribute(reference document.Value, width int) ([]float64, error) {
	if reference.Kind() == document.Null {
		return nil, nil
	}
	index, ok := indexInto(r.meshes.accessors, reference)
	if !ok {
		return nil, nil // The document has the fault.
	}
	return r.buffers.numbers(r.meshes.accessors[index].Fields(), width)
}
