package collision

import (
	"cmp"
	"math"

	"github.com/greenroom/greenroom/internal/base/overflow"
	"github.com/greenroom/greenroom/internal/level/geometry"
	"github.com/greenroom/greenroom/internal/level/solids"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/world"
)

// question is one search for solids. Its shape is in the coordinates of the place that was asked about. It does not
// hold its Probe, whose lists would then have to be on the heap.
type question struct {
	shape geometry.Probe
	// origin is where those coordinates start in the world.
	origin       world.Vec
	inMap, floor int
	// still asks what the shape overlaps. With either, any solid will do for an answer.
	still, either bool

	// limit is the fraction of the best hit so far, and unknown the first at which a chunk is not loaded.
	limit, unknown float64
	found          bool
	best           solids.CellHit
	// in is the chunk that has the layer or the object of the best hit.
	in     *Chunk
	layer  *world.Layer
	object int
}

// farthest bounds the numbers of a question, so that their products stay finite.
const farthest = 1e18

func sane(v world.Vec) bool { return geometry.Dot(v, v) <= farthest*farthest }

// up returns the direction that is up in a map, or in the level.
func (s *Space) up(inMap int) world.Vec {
	if inMap >= 0 && s.Index.Level.Maps[inMap].YUp || inMap < 0 && s.Index.YUp() {
		return world.Vec{Y: 1}
	}
	return world.Vec{Y: -1}
}

// pose prepares a question, and reports whether it makes sense.
func (s *Space) pose(q *question, from *levelindex.Place, to world.Vec, probe *Probe) bool {
	var spot levelindex.Spot
	known := s.Index.LocateInto(from, &spot)
	// An index without maps stands for a level that has not loaded.
	if !known || len(s.Index.Level.Maps) == 0 || !sane(from.Position) || !sane(to) || !(probe.Radius >= 0 && probe.Height >= 0 && probe.Radius+probe.Height <= farthest) {
		return false
	}
	q.inMap, q.floor, q.limit, q.unknown = spot.Map, spot.Floor, 1, math.Inf(1)
	q.shape.From, q.shape.Delta, q.shape.Radius = from.Position, to.Sub(from.Position), probe.Radius
	if spot.Map >= 0 {
		q.origin = s.Index.Level.Maps[spot.Map].Origin
	}
	if probe.Height > 0 {
		// A body of no width is a thin one.
		const thin = 1e-3
		up := s.up(spot.Map)
		q.shape.Radius = cmp.Or(probe.Radius, thin*probe.Height)
		half := max(probe.Height/2, q.shape.Radius)
		q.shape.From, q.shape.Axis = q.shape.From.Add(up.Scale(half)), up.Scale(half-q.shape.Radius)
	}
	if s.Index.Flat() {
		q.shape.From.Z, q.shape.Delta.Z = 0, 0
	}
	return true
}

// crossings is the memory for the chunks of one question. It is on the asker's stack, but for what it borrows.
type crossings struct {
	few   [4]levelindex.Crossing
	spare overflow.Buffer[levelindex.Crossing]
}

// cross lists the chunks that a question's shape comes near, in the order in which it does.
func (s *Space) cross(q *question, into *crossings) []levelindex.Crossing {
	var wide geometry.Probe
	wide.From, wide.Delta, wide.Axis = q.shape.From.Add(q.origin), q.shape.Delta, q.shape.Axis
	wide.Radius = q.shape.Radius + s.overhang + 2*geometry.MaxSlack
	return s.Index.Crossed(&wide, q.inMap, q.floor, into.few[:0], &into.spare)
}

// start returns where the question's shape begins, in the coordinates of a chunk's map.
func (q *question) start(chunk *Chunk) world.Vec { return q.shape.From.Add(q.origin.Sub(chunk.origin)) }

// within sets shape to the question's, in the coordinates of a chunk's map. Like the rest of this file it goes field by field,
// since a copy of a whole struct that has just been written stalls the processor.
func (q *question) within(chunk *Chunk, shape *geometry.Probe) *geometry.Probe {
	shape.From, shape.Delta = q.start(chunk), q.shape.Delta
	shape.Axis, shape.Radius = q.shape.Axis, q.shape.Radius
	if !chunk.yUp {
		shape.From.Z, shape.Delta.Z = 0, 0
	}
	return shape
}

func (s *Space) answer(q *question, probe *Probe) Outcome {
	var course solids.Course
	course.Begin(&q.shape, &s.usual)
	var memory crossings
	met := s.cross(q, &memory)
	for at := range met {
		crossing := &met[at]
		if crossing.Enter > q.limit || q.either && q.found || !q.either && crossing.Enter > q.unknown {
			break
		}
		chunk := s.withCells(crossing.Chunk)
		if chunk == nil || chunk.Solids == nil {
			q.unknown = min(q.unknown, crossing.Enter)
			continue
		}
		for number := range chunk.layers {
			cells := &chunk.layers[number]
			if edits := chunk.Life.Cells.Edits(cells.Layer); edits != nil {
				cells = edits.Solids()
			}
			if enter, mayMeet := cells.Skip(&course, &q.shape, q.start(chunk), crossing.Enter, crossing.Leave); mayMeet {
				q.tryCells(probe, chunk, cells, enter, crossing.Leave)
			}
		}
		if chunk.hasObjects {
			s.tryObjects(q, probe, chunk)
		}
	}
	memory.spare.Release(met)
	switch {
	case q.found && (q.either || q.limit < q.unknown || q.limit == 0):
		return Blocked
	case q.unknown <= 1:
		return NotLoaded
	}
	return Clear
}

func (q *question) tryCells(probe *Probe, chunk *Chunk, cells *solids.Cells, enter, leave float64) {
	var hit solids.CellHit
	shape := q.within(chunk, new(geometry.Probe))
	search := solids.Search{Probe: shape, Asker: &probe.Asker, Bounds: &chunk.Info.Bounds, Origin: &chunk.origin, Enter: enter, Leave: leave, Still: q.still}
	if cells.First(&search, q.limit, &hit) && (!q.found || q.layer == nil && hit.Compare(&q.best.Contact, shape.Delta) <= 0 ||
		q.layer != nil && hit.Before(&q.best, shape.Delta)) {
		q.best, q.found, q.limit, q.in, q.layer = hit, true, hit.Fraction, chunk, cells.Layer
	}
}

func (s *Space) tryObjects(q *question, probe *Probe, chunk *Chunk) {
	shape := q.within(chunk, new(geometry.Probe))
	chunk.Solids.Solids.Along(shape, q.limit, func(solid *geometry.Solid) float64 {
		owner := &chunk.Solids.Owners[solid.Tag]
		kind, stops := owner.Stops(&probe.Asker)
		if !stops {
			return q.limit
		}
		contact, met := solid.Meet(shape, q.limit, q.still)
		if !met {
			return q.limit
		}
		home, object := s.find(chunk, owner)
		switch {
		case home == nil:
			// Only the object's own chunk knows whether it is still there.
			q.unknown = min(q.unknown, contact.Fraction)
		case home.blocks(object, probe.Except) && q.improves(&contact, &home.Solids.Content.Objects[object], shape.Delta):
			q.best = solids.CellHit{Contact: contact, Kind: kind}
			q.found, q.limit, q.in, q.layer, q.object = true, contact.Fraction, home, nil, object
			if q.either {
				return -1
			}
		}
		return q.limit
	})
}

// improves settles ties by the objects' ids, so that no bake changes which is hit. A cell goes before any object.
func (q *question) improves(contact *geometry.Contact, object *world.Object, delta world.Vec) bool {
	if !q.found {
		return true
	}
	if order := contact.Compare(&q.best.Contact, delta); order != 0 || q.layer != nil {
		return order < 0
	}
	best := &q.in.Solids.Content.Objects[q.object]
	return cmp.Or(cmp.Compare(object.ID.Editor, best.ID.Editor), object.ID.Ordinal-best.ID.Ordinal) < 0
}
