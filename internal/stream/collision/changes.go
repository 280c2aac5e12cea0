package collision

import (
	"github.com/greenroom/greenroom/internal/level/solids"
	"github.com/greenroom/greenroom/internal/stream/entities"
)

// Changes are what players have changed in a chunk. They are a copy, which any goroutine may read.
type Changes struct {
	// Stamp is the same for as long as the changes are.
	Stamp uint64
	// Presence has the owners that are not solid, by their positions.
	Presence map[int]entities.Presence
	// Edits is nil unless it was asked for.
	Edits []*solids.Edits
}

// Changes takes time in line with the objects of a chunk that can answer, and if withCells is set, with its edited layers.
func (s *Space) Changes(chunk *Chunk, withCells bool) (changes Changes) {
	const prime = 1099511628211
	for number := range chunk.Solids.Owners {
		home, object := s.find(chunk, &chunk.Solids.Owners[number])
		if home == nil || home.presence(object) == entities.Solid {
			continue
		}
		if changes.Presence == nil {
			changes.Presence = map[int]entities.Presence{}
		}
		changes.Presence[number] = home.presence(object)
		changes.Stamp = changes.Stamp*prime + uint64(number)<<2 + uint64(changes.Presence[number]) + 1
	}
	for number := range chunk.Solids.Content.Layers {
		if edits := chunk.Life.Cells.Edits(&chunk.Solids.Content.Layers[number]); edits != nil {
			changes.Stamp = changes.Stamp*prime + edits.Stamp()
			if withCells {
				changes.Edits = append(changes.Edits, edits.Copy())
			}
		}
	}
	return changes
}
