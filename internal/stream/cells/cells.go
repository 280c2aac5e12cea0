// Package cells is the loaded chunks' copy of the cells that a game has set. Each page of a map's cells has a record,
// with a slot for each layer, and a chunk holds only the pages that it covers.
package cells

import (
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/level/solids"
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/world"
)

// Maps has the maps of which a chunk is loaded, by their ids.
type Maps map[string]*Map

// Map is what the loaded chunks of one map share.
type Map struct {
	chunks int
	// covering has the chunks that cover each page.
	covering map[solids.Page][]*Chunk
}

// Chunk is a copy of the records of one chunk's pages, which nobody else changes while it is loaded.
type Chunk struct {
	// Pages are those that it covers, and IDs those of their records.
	Pages []solids.Page
	IDs   []string

	content *chunks.Chunk
	edits   []*solids.Edits
}

// List begins on a resolved chunk, with no cell set. It has no pages in a stream without solids.
func (c *Chunk) List(content *chunks.Chunk, withSolids bool) {
	*c = Chunk{content: content}
	if withSolids {
		c.Pages = solids.Pages(content.Layout.Chunk, c.bounds())
	}
	for _, page := range c.Pages {
		c.IDs = append(c.IDs, content.Map.CellsID(page.X, page.Y))
	}
}

// bounds returns the chunk's, in its map's coordinates.
func (c *Chunk) bounds() world.Box {
	return c.content.Info.Bounds.Translate(c.content.Map.Origin.Scale(-1))
}

// Join counts a listed chunk among the loaded ones of its map.
func (ms Maps) Join(c *Chunk) {
	shared := ms[c.content.Map.ID]
	if shared == nil {
		shared = &Map{covering: map[solids.Page][]*Chunk{}}
		ms[c.content.Map.ID] = shared
	}
	shared.chunks++
	for _, page := range c.Pages {
		shared.covering[page] = append(shared.covering[page], c)
	}
}

// Leave undoes Join.
func (ms Maps) Leave(c *Chunk) {
	shared := ms[c.content.Map.ID]
	for _, page := range c.Pages {
		shared.covering[page] = slices.DeleteFunc(shared.covering[page], func(other *Chunk) bool { return other == c })
		if len(shared.covering[page]) == 0 {
			delete(shared.covering, page)
		}
	}
	shared.chunks--
	if shared.chunks == 0 {
		delete(ms, c.content.Map.ID)
	}
}

// Set changes a cell in every loaded chunk that covers its page.
func (m *Map) Set(slot string, cell world.PlacedCell) {
	for _, each := range m.covering[solids.PageOf(cell.X, cell.Y)] {
		if edits := each.editsFor(slot); edits != nil {
			edits.Set(cell)
		}
	}
}

// Load takes in one slot of a page's record. It passes over that of a layer which the chunk lacks.
func (c *Chunk) Load(page solids.Page, slot, saved string) error {
	if edits := c.editsFor(slot); edits != nil {
		return edits.Load(page, saved)
	}
	return nil
}

// SlotOf names a layer in every cut of its map. Its floor is as the map's own file has it.
func SlotOf(layer *world.Layer) string { return fmt.Sprintf("%d/%s", layer.Floor, layer.Path) }

// editsFor returns the edits of the layer that a slot is for, or nil if the chunk has no such layer.
func (c *Chunk) editsFor(slot string) *solids.Edits {
	content := c.content.Layout.Chunk
	for number := range content.Layers {
		if layer := &content.Layers[number]; solids.Editable(content, layer) && SlotOf(layer) == slot {
			if c.Edits(layer) == nil {
				c.edits = append(c.edits, chunks.Derived[solids.Chunk](c.content).NewEdits(layer, c.bounds()))
			}
			return c.Edits(layer)
		}
	}
	return nil
}

// Edits returns the cells that have been set in a layer, or nil.
func (c *Chunk) Edits(layer *world.Layer) *solids.Edits {
	for _, edits := range c.edits {
		if edits.Layer == layer {
			return edits
		}
	}
	return nil
}

// Covers reports whether a cell of one of a listed chunk's layers reaches into the chunk.
func (c *Chunk) Covers(layer *world.Layer, cell world.PlacedCell) bool {
	return solids.Editable(c.content.Layout.Chunk, layer) && solids.Covers(layer, c.bounds(), cell.X, cell.Y)
}
