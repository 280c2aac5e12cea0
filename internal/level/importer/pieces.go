package importer

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/greenroom/greenroom/internal/base/partition"
	"github.com/greenroom/greenroom/world"
)

// floorMark divides a chunk's name from its floor, in names and in locations.
const floorMark = "@"

// pieceKey says which chunk of a map something is in. The map's own chunk has no name.
type pieceKey struct {
	chunk string
	floor int
}

// String returns the key as the last segment of a location.
func (k pieceKey) String() string {
	return url.QueryEscape(k.chunk) + floorMark + strconv.Itoa(k.floor)
}

// piece is one chunk of a scene, as indexes into the scene's content.
type piece struct {
	key     pieceKey
	layers  []int
	objects []int
	bounds  *world.Box
}

// divide returns the scene's chunks, sorted by key. There is always one.
func (s *Scene) divide() []*piece {
	byKey := map[pieceKey]*piece{}
	pieceOf := func(key pieceKey) *piece {
		if byKey[key] == nil {
			byKey[key] = &piece{key: key}
		}
		return byKey[key]
	}
	for index, key := range s.objectKeys() {
		owner, place := pieceOf(key), s.objects[index]
		owner.objects = append(owner.objects, index)
		owner.bounds = Grow(owner.bounds, place.bounds)
		if place.layer != NoLayer {
			owner.layers = append(owner.layers, place.layer)
		}
	}
	for _, place := range s.layers {
		if place.extent != nil {
			owner := pieceOf(place.key)
			owner.bounds = Grow(owner.bounds, *place.extent)
		}
	}
	own := s.keyOf(s.Placement)
	if len(byKey) == 0 {
		pieceOf(own).bounds = new(s.Map.Bounds)
	}
	// A player anywhere on a 2D map is in the map's own chunk, however little that holds.
	if owner := byKey[own]; owner != nil && !s.Map.YUp {
		owner.bounds = Grow(owner.bounds, s.Map.Bounds)
	}
	pieces := slices.SortedFunc(maps.Values(byKey), func(a, b *piece) int {
		return cmp.Or(cmp.Compare(a.key.chunk, b.key.chunk), cmp.Compare(a.key.floor, b.key.floor))
	})
	for index, place := range s.layers {
		owner := cmp.Or(byKey[place.key], pieces[0])
		owner.layers = append(owner.layers, index)
	}
	for _, owner := range pieces {
		slices.Sort(owner.layers)
		owner.layers = slices.Compact(owner.layers)
	}
	return pieces
}

// objectKeys returns the chunk of each object. A group goes where the first of its members that
// names a chunk does. Objects tied by a group, a parent or a reference are not divided by floor,
// but go with the first of them. Only the designer's own chunk names part them.
func (s *Scene) objectKeys() []pieceKey {
	keys := make([]pieceKey, len(s.objects))
	divided := false
	for index, place := range s.objects {
		keys[index] = place.key
		divided = divided || place.key != keys[0]
	}
	if !divided {
		return keys
	}
	objects := s.content.Objects
	byID := make(map[world.ObjectID]int, len(objects))
	groupLeader := map[string]int{}
	for index := range objects {
		byID[objects[index].ID] = index
		group := objects[index].Group
		if leader, known := groupLeader[group]; group != "" && (!known || keys[leader].chunk == "" && keys[index].chunk != "") {
			groupLeader[group] = index
		}
	}
	for index := range objects {
		if leader, grouped := groupLeader[objects[index].Group]; grouped {
			keys[index].chunk = keys[leader].chunk
		}
	}
	ties := partition.New(len(objects))
	for index := range objects {
		if leader, grouped := groupLeader[objects[index].Group]; grouped {
			ties.Join(index, leader)
		}
		for _, id := range append([]world.ObjectID{objects[index].Parent}, objects[index].References...) {
			if other, found := byID[id]; found && keys[other].chunk == keys[index].chunk {
				ties.Join(index, other)
			}
		}
	}
	for index := range keys {
		keys[index] = keys[ties.First(index)]
	}
	return keys
}

// cut moves the scene's content into its pieces.
func (s *Scene) cut() {
	s.pieces = map[string]*world.Chunk{}
	for _, piece := range s.divide() {
		s.pieces[piece.key.String()] = &world.Chunk{
			Objects: pick(s.content.Objects, piece.objects),
			Layers:  pick(s.content.Layers, piece.layers),
		}
	}
	s.content, s.layers, s.objects, s.ordinals = world.Chunk{}, nil, nil, nil
}

func pick[T any](all []T, indexes []int) []T {
	picked := slices.Grow([]T(nil), len(indexes))
	for _, index := range indexes {
		picked = append(picked, all[index])
	}
	return picked
}
