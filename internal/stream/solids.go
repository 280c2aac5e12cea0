package stream

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/stream/collision"
	"github.com/greenroom/greenroom/internal/stream/entities"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/zones"
	"github.com/greenroom/greenroom/world"
)

var errNoSolids = errors.New("the stream has no solids: set StreamConfig.Solids")

// initSolids returns what the stream's entities must tell of their moves, or nil.
func (s *Stream) initSolids() entities.Listener {
	s.loader.Solids = s.config.Solids
	s.collision.Index, s.collision.Lookup, s.collision.Sensible = s.planner.Index, s.answering, s.sensible
	if s.config.OnEnter == nil && s.config.OnLeave == nil {
		return nil
	}
	s.zones = zones.Tracker{Touched: s.collision.Touched, OnEnter: s.config.OnEnter, OnLeave: s.config.OnLeave, Guard: s.notices.Guard, Wake: s.wake}
	return &s.zones
}

// answering returns what questions need of the chunk with a number, or nil if it can't answer.
func (s *Stream) answering(number int) *collision.Chunk {
	return s.numbered(number).Answering()
}

// Collision returns what answers questions about solids. If the stream has none, the next tick says so once, since every answer
// is then "not loaded".
func (s *Stream) Collision() *collision.Space {
	if !s.config.Solids {
		s.lackedSolids.Store(true)
	}
	return &s.collision
}

func (s *Stream) reportLackOfSolids() {
	if !s.toldNoSolids && s.lackedSolids.Load() {
		s.toldNoSolids = true
		s.notices.Report(s.notices.Fail(errNoSolids))
	}
}

// cellIn returns the first of some chunks of a map that is loaded and covers a tile layer's cell at a position.
func (s *Stream) cellIn(candidates []int, inMap int, name string, position world.Vec) (chunk *Chunk, layer *world.Layer, cell world.PlacedCell) {
	for _, number := range candidates {
		if chunk = s.numbered(number); chunk.Solids() == nil || s.planner.Index.Chunk(number).Map != inMap {
			continue
		}
		if layer = chunk.Content().Layer(name); layer.HasCells() {
			cell.X, cell.Y = layer.Grid.Locate(position.Sub(chunk.Map().Origin))
			if chunk.Solids().Life.Cells.Covers(layer, cell) {
				return chunk, layer, cell
			}
		}
	}
	return nil, nil, cell
}

// settable reports that a chunk, which may be nil, has the true records of its cells. After a reset or the loss of a lease, it
// takes some steps until every chunk has heard.
func (s *Stream) settable(chunk *Chunk) bool {
	return chunk.Solids() != nil && !chunk.Outdated() && s.writable()
}

// SetCell changes the cell of a layer at a place.
func (s *Stream) SetCell(place levelindex.Place, name string, value world.Cell) error {
	switch {
	case !s.config.Solids:
		return s.notices.Fail(errNoSolids)
	case !s.level.loaded():
		return s.notReady("the level has yet to load")
	}
	if err := errors.Join(s.checkOpen(), s.world.CheckPlace(place)); err != nil {
		return err
	}
	spot, _ := s.planner.Index.Locate(place)
	candidates, waiting := s.planner.Index.At(&spot, nil), false
	for at, number := range candidates {
		inMap := s.planner.Index.Chunk(number).Map
		if chunk, layer, cell := s.cellIn(candidates, inMap, name, spot.Position); s.settable(chunk) {
			cell.Cell = value
			return chunk.Solids().Life.SetCell(layer, cell)
		}
		// A later map must not take a cell that an earlier one may have.
		waiting = waiting || !s.settable(s.numbered(number))
		if waiting && (at+1 == len(candidates) || s.planner.Index.Chunk(candidates[at+1]).Map != inMap) {
			return s.notReady(fmt.Sprintf("the chunk at %v is not ready", place.Position))
		}
	}
	if len(candidates) == 0 {
		return s.notices.Fail(fmt.Errorf("the position %v on floor %d is %w", place.Position, place.Floor, notices.ErrOutside))
	}
	return s.notices.Unknown(fmt.Sprintf("no tile layer %.80q has a cell at %v", name, place.Position))
}
