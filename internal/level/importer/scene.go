// Package importer is what the level importers share: how a map divides into chunks, how maps
// join into a level, and how both are named.
package importer

import (
	"cmp"
	"path"
	"strings"

	"github.com/greenroom/greenroom/internal/level/document"
	"github.com/greenroom/greenroom/world"
)

// MaxCoordinate bounds positions, so that distances stay finite and whole units exact.
const MaxCoordinate = 1e15

// NoLayer is the layer of an object that is in none.
const NoLayer = -1

// Scene is one map with all its content. An importer fills it with AddLayer and AddObject.
type Scene struct {
	// Map is in the map's own coordinates. Its Bounds are the area that the editor shows.
	Map world.Map
	// Placement is the map's own, which its content inherits.
	Placement Placement

	content  world.Chunk
	layers   []layerPlace
	objects  []objectPlace
	ordinals map[string]int
	// pieces are the chunks of a scene that is shared among them, by their key.
	pieces map[string]*world.Chunk
}

type layerPlace struct {
	key pieceKey
	// extent is the box around its cells, or nil if it has none.
	extent *world.Box
}

type objectPlace struct {
	key    pieceKey
	layer  int
	bounds world.Box
}

// Stem returns the name of a file without its folder and extension.
func Stem(location string) string {
	name := path.Base(location)
	if stem := strings.TrimSuffix(name, path.Ext(name)); stem != "" {
		return stem
	}
	return name
}

// Folder returns the folder that a reference names, or "" if it names none.
func Folder(reference string) string {
	if folder := path.Dir(strings.ReplaceAll(reference, `\`, "/")); folder != "." {
		return folder
	}
	return ""
}

// Begin starts the scene. floor is the one that the editor gives the map.
func (s *Scene) Begin(header world.Map, floor int) {
	s.Placement = Placement{Floor: floor}.With(header.Properties)
	header.Floor = s.Placement.Floor
	header.ID = cmp.Or(header.ID, header.File)
	s.Map, s.ordinals = header, map[string]int{}
}

// AddLayer adds a layer and returns its index. extent is the box around its cells, or nil. It is
// given apart from the cells so that an index needs none of them.
func (s *Scene) AddLayer(layer world.Layer, placement Placement, extent *world.Box) int {
	layer.Floor = placement.Floor
	s.content.Layers = append(s.content.Layers, layer)
	s.layers = append(s.layers, layerPlace{s.keyOf(placement), extent})
	return len(s.layers) - 1
}

// AddObject adds an object whose ID has its Editor part, and returns the whole ID.
func (s *Scene) AddObject(source *document.Document, offset int, object world.Object, placement Placement, layer int) world.ObjectID {
	object.ID.File, object.ID.Ordinal = s.Map.File, s.ordinals[object.ID.Editor]
	s.ordinals[object.ID.Editor]++
	object.Floor, object.Group, object.Deferred = placement.Floor, placement.Group, placement.Deferred
	object.References = references(object.Properties)
	bounds := object.Bounds()
	if !inRange(bounds) {
		source.TooLarge(offset, "object %s lies beyond %g", object.ID.Editor, MaxCoordinate)
	}
	if source.Spend(document.Objects, 1, offset) {
		s.content.Objects = append(s.content.Objects, object)
		s.objects = append(s.objects, objectPlace{s.keyOf(placement), layer, bounds})
	}
	return object.ID
}

// markRepeats is for when all the objects have been added.
func (s *Scene) markRepeats() {
	if len(s.ordinals) == len(s.content.Objects) {
		return
	}
	for index := range s.content.Objects {
		object := &s.content.Objects[index]
		object.Repeated = s.ordinals[object.ID.Editor] > 1
	}
}

// keyOf takes a chunk that is named after the map for the map's own.
func (s *Scene) keyOf(placement Placement) pieceKey {
	if placement.Chunk == s.Map.Name {
		placement.Chunk = ""
	}
	return pieceKey{placement.Chunk, placement.Floor}
}

// inRange is false for NaN too.
func inRange(box world.Box) bool {
	limit := world.Vec{X: MaxCoordinate, Y: MaxCoordinate, Z: MaxCoordinate}
	allowed := world.Box{Min: limit.Scale(-1), Max: limit}
	return allowed.Contains(box.Min) && allowed.Contains(box.Max)
}

// Enclose returns the box around points, which must not be empty.
func Enclose(points []world.Vec) world.Box {
	box := world.Box{Min: points[0], Max: points[0]}
	for _, point := range points[1:] {
		box = box.Union(world.Box{Min: point, Max: point})
	}
	return box
}

// Grow returns extent with box added. A nil extent is empty.
func Grow(extent *world.Box, box world.Box) *world.Box {
	if extent == nil {
		return new(box)
	}
	*extent = extent.Union(box)
	return extent
}

// At returns the transform that only moves to position.
func At(position world.Vec) world.Transform {
	return world.Transform{Position: position, Rotation: world.Quat{W: 1}, Scale: world.Vec{X: 1, Y: 1, Z: 1}}
}
