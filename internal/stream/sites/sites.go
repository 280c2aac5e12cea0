// Package sites turns the places that a game gives into the sites that records keep, and finds their chunks.
package sites

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// Destination is where a move or a spawn ends.
type Destination struct {
	Site state.Site
	// Chunk is NoChunk outside every chunk.
	Chunk int
}

// Finder goes by one version of a level.
type Finder struct {
	atlas   *state.Atlas
	flat    bool
	notices *notices.Queue
}

// NewFinder returns one whose errors name the room and the level of a queue.
func NewFinder(atlas *state.Atlas, queue *notices.Queue) Finder {
	return Finder{atlas, atlas.Index.Flat(), queue}
}

// locate puts a place into the world.
func (f *Finder) locate(place *levelindex.Place, spot *levelindex.Spot) error {
	if index := f.atlas.Index; !index.LocateInto(place, spot) {
		return f.notices.Unknown(index.Names.UnknownMap(place.Map))
	}
	return f.CheckPosition(place.Position)
}

// CheckPlace fails for a map that the level lacks, and for a position that is not finite.
func (f *Finder) CheckPlace(place levelindex.Place) error {
	return f.locate(&place, &levelindex.Spot{})
}

// CheckPosition fails for one that is not finite.
func (f *Finder) CheckPosition(position world.Vec) error {
	if state.Finite(position) {
		return nil
	}
	return f.notices.Fail(fmt.Errorf("the position %v is not finite", position))
}

// FindDestination finds a place's chunk. Where maps overlap, that of the chunk which the entity comes from goes
// first. Outside every chunk the site is in that map too.
func (f *Finder) FindDestination(to *levelindex.Place, from int, found *Destination) error {
	var spot levelindex.Spot
	if err := f.locate(to, &spot); err != nil {
		return err
	}
	atlas, mapNumber := f.atlas, levelindex.AnyMap
	if from != placement.NoChunk {
		mapNumber = atlas.Index.Chunk(from).Map
	}
	found.Chunk = placement.NoChunk
	if chunk, held := atlas.Index.Holder(spot, mapNumber); held {
		found.Chunk, mapNumber = chunk, atlas.Index.Chunk(chunk).Map
	}
	if mapNumber == levelindex.AnyMap {
		return nil
	}
	place, inMap := atlas.Map(mapNumber), to.Position
	if to.Map != place.Name {
		inMap = spot.Position.Sub(place.Origin)
	}
	if f.flat {
		inMap.Z = to.Position.Z
	}
	found.Site = place.Site(inMap, spot.Floor)
	// The record is what counts from now on, and rounding may have taken that over a border.
	if found.Chunk != placement.NoChunk && f.InWorld(place, inMap) != spot.Position {
		found.Chunk = f.Holder(found.Site)
	}
	return nil
}

// Holder returns the chunk that a site is in, or NoChunk.
func (f *Finder) Holder(site state.Site) int {
	if chunk, held := f.atlas.Holder(site); held {
		return chunk
	}
	return placement.NoChunk
}

// Outside returns the error for a place that is in no chunk.
func (f *Finder) Outside(place levelindex.Place) error {
	return f.notices.Fail(fmt.Errorf("the position %v on floor %d is %w", place.Position, place.Floor, notices.ErrOutside))
}

// InWorld puts a map's position into the world, where a flat level has no height.
func (f *Finder) InWorld(place *state.Map, position world.Vec) world.Vec {
	position = position.Add(place.Origin)
	if f.flat {
		position.Z = 0
	}
	return position
}
