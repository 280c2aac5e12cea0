package stream

import (
	"maps"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/world"
)

// Preview is what one level object would spawn, for a check of the content.
type Preview struct {
	// Prefabs has those that the resolver named with a count of 0 too.
	Prefabs []string
	// Object and Asset are those of the class's [Binding], or nil.
	Object, Asset reflect.Type
}

// Preview resolves an object as loading its chunk would. It notes and reports nothing.
func (s *Stream) Preview(object *world.Object) (Preview, error) {
	of := s.classes.named[object.Class]
	if of == nil {
		of = new(class)
		of.Prefab, of.hasPrefab = s.config.Prefabs[object.Class]
	}
	preview := Preview{Object: of.Object, Asset: of.Asset}
	spawns, err := s.classes.resolveAll(object, of)
	for _, spawned := range spawns {
		preview.Prefabs = append(preview.Prefabs, spawned.prefab)
	}
	return preview, err
}

// KnownClasses returns the classes that have a prefab or a binding. Call it before the first tick.
func (s *Stream) KnownClasses() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(s.config.Prefabs)), maps.Keys(s.classes.named))
}

// Required returns the types that the game has asked to have with each chunk.
func (s *Stream) Required() []reflect.Type { return s.level.derived[1:] }
