package sites

import (
	"math"
	"testing"

	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
	"github.com/greenroom/greenroom/world"
)

// finding notes the site and the chunk of a place in two maps that overlap: west is from 0 to 100, and east from 80 to 180.
func finding(t *testing.T) (room *testrow.Room, find func(inMap string, x float64, from int)) {
	level := &world.Level{Maps: []world.Map{{Name: "west", ID: "w"}, {Name: "east", ID: "e", Origin: world.Vec{X: 80}}}}
	for number, each := range level.Maps {
		bounds := world.Box{Max: world.Vec{X: 100, Y: 100}}.Translate(each.Origin)
		level.Chunks = append(level.Chunks, world.ChunkInfo{Name: each.Name, Map: number, Bounds: bounds})
	}
	room = testrow.NewRoom(t)
	finder := NewFinder(state.NewAtlas(levelindex.NewIndex(level, rules.NewNames(level), &rules.Rules{}), nil), &room.Notices)
	return room, func(inMap string, x float64, from int) {
		var found Destination
		if err := finder.FindDestination(&levelindex.Place{Map: inMap, Position: world.Vec{X: x, Y: 50}}, from, &found); err != nil {
			room.Note(err)
			return
		}
		room.Note(found.Site.Map, found.Site.Position.X, "in", found.Chunk)
	}
}

func TestASiteIsInItsMapsCoordinates(t *testing.T) {
	room, find := finding(t)
	find("", 10, placement.NoChunk)
	find("", 150, placement.NoChunk)
	find("east", 70, placement.NoChunk)
	room.Saw("w 10 in 0; e 70 in 1; e 70 in 1")
}

func TestAPlaceThatNamesAMapIsInNoOther(t *testing.T) {
	room, find := finding(t)
	find("west", 150, 0)
	find("east", 10, 0)
	room.Saw("w 150 in -1; e 10 in 1")
}

func TestAnEntityKeepsItsMapWhereMapsOverlapAndOutsideThem(t *testing.T) {
	room, find := finding(t)
	find("", 90, 0)
	find("", 90, 1)
	room.Saw("w 90 in 0; e 10 in 1")
	find("", 500, 0)
	find("", 500, 1)
	room.Saw("w 500 in -1; e 420 in -1")
}

func TestAPlaceMustBeFiniteAndInAKnownMap(t *testing.T) {
	room, find := finding(t)
	find("", math.Inf(1), 0)
	room.Saw("level: the position {+Inf 50 0} is not finite")
	find("north", 10, 0)
	room.Saw(`level: unknown map "north"; valid are ["west" "east"]`)
}
