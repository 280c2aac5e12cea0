package loader

import "github.com/greenroom/greenroom/world"

// Derive returns a decoder for data that is worked out from a chunk, such as a navigation grid. Ask
// for a T at the chunk's own location. It is built once, on a loader, shared by every room, and
// built again only when the chunk changes. build must not change the chunk.
//
// The value counts nothing toward the memory limit beyond its chunk. To give it a size or a dispose
// hook, write a decoder that calls [Need] for the chunk.
//
// Derive is safe on any goroutine and does not block.
func Derive[T any](build func(chunk *world.Chunk) (*T, error)) Decoder {
	return NewDecoder(DecoderConfig[T]{Decode: func(file *File) (*T, error) {
		chunk := Need[world.Chunk](file, file.Location())
		// The placeholder is replaced, not copied into: a T may point into itself.
		file.Then(func() error {
			derived, err := build(chunk.Value())
			if err != nil {
				return err
			}
			return file.inner().SetValue(derived)
		})
		return new(T), nil
	}})
}
