package greenroom

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
)

// Binding gives the entities of one class a typed first stage, in place of the stream's Spawn and
// Despawn.
type Binding[T any] struct {
	// Prefab is the location of the class's pool. The default is what the stream's Prefabs or
	// Resolve say.
	Prefab string
	// Spawn may fail, which gives the object back without Despawn.
	Spawn func(entity *Entity, object *T) error
	// Despawn runs before the object is reset. It is skipped for an object that was released inside
	// one of its entity's own callbacks, since that has been reset already.
	Despawn func(entity *Entity, object *T)
}

// Bind ties a class of level objects to pooled objects of type T. Call it before the room's next
// tick, once per class. It runs on the room's goroutine and does not block.
func Bind[T any](stream *Stream, class string, binding Binding[T]) error {
	if err := stream.checkUnstarted("Bind"); err != nil {
		return err
	}
	if _, bound := stream.bindings[class]; bound {
		return asset.At(stream.location, fmt.Errorf("the class %q is bound already", class))
	}
	if binding.Prefab == "" && stream.config.Prefabs[class] == "" && stream.config.Resolve == nil {
		return asset.At(stream.location, fmt.Errorf("the class %q has no prefab: set Binding.Prefab, or the stream's Prefabs or Resolve", class))
	}
	if stream.bindings == nil {
		stream.bindings = map[string]Stage{}
	}
	stream.bindings[class] = Stage{
		Activate: func(entity *Entity) error {
			object := ValueOf[T](entity)
			if object == nil {
				return fmt.Errorf("the class %q is bound to %T, but the prefab %q makes %T", class, object, entity.Prefab(), entity.value)
			}
			if binding.Spawn == nil {
				return nil
			}
			return binding.Spawn(entity, object)
		},
		Deactivate: func(entity *Entity) {
			if object := ValueOf[T](entity); object != nil && binding.Despawn != nil {
				binding.Despawn(entity, object)
			}
		},
	}
	if binding.Prefab != "" {
		if stream.config.Prefabs == nil {
			stream.config.Prefabs = map[string]string{}
		}
		stream.config.Prefabs[class] = binding.Prefab
	}
	return nil
}

func (s *Stream) checkUnstarted(function string) error {
	if s.ticks > 0 || s.level != nil {
		return asset.At(s.location, errors.New(function+" must be called before the stream's first tick"))
	}
	return nil
}

func (s *Stream) spawn(entity *Entity) error {
	if bound, ok := s.bindings[entity.object.Class]; ok {
		return bound.Activate(entity)
	}
	if s.config.Spawn == nil {
		return nil
	}
	return s.config.Spawn(entity)
}

func (s *Stream) despawn(entity *Entity) {
	if bound, ok := s.bindings[entity.object.Class]; ok {
		bound.Deactivate(entity)
	} else if s.config.Despawn != nil {
		s.config.Despawn(entity)
	}
}

// Require has a T loaded with each chunk, before the chunk can activate: data such as a navigation
// grid, from a decoder made by loader.Derive. [Derived] reads it. Call Require before the room's
// next tick. It runs on the room's goroutine and does not block.
func Require[T any](stream *Stream) error {
	err := stream.checkUnstarted("Require")
	if required := reflect.TypeFor[T](); err == nil && !slices.Contains(stream.derived, required) {
		stream.derived = append(stream.derived, required)
	}
	return err
}

// Derived returns a chunk's T, or nil if the chunk isn't loaded or its stream doesn't [Require] one.
// The value is shared by all rooms and must not be changed. Derived runs on the room's goroutine and
// does not block.
func Derived[T any](chunk *Chunk) *T {
	if chunk == nil || chunk.layout == nil {
		return nil
	}
	for _, load := range chunk.holds {
		if value, ok := load.loaded.Value.(*T); ok {
			return value
		}
	}
	return nil
}
