package entities

import (
	"math"

	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/sites"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// Move records where the entity is, and hands it over if that is in another chunk.
func (e *Entity) Move(to levelindex.Place) error {
	own := e.known()
	if own == nil || own.steady == nil || to.Floor != own.floor {
		return e.moveFar(to, false)
	}
	chunk := own.steadyIn
	inWorld, inMap := to.Position, to.Position
	switch to.Map {
	case "":
		inMap = inWorld.Sub(chunk.origin)
	case own.place.Name:
		inWorld = inMap.Add(chunk.origin)
	default:
		return e.moveFar(to, false)
	}
	w := chunk.world
	if w.nearby.flat {
		// A height that is not finite still fails the test below.
		inWorld.Z, inMap.Z = 0*inWorld.Z, to.Position.Z
	}
	if box := &chunk.interior; !(inWorld.X >= box.Min.X && inWorld.X <= box.Max.X && inWorld.Y >= box.Min.Y && inWorld.Y <= box.Max.Y &&
		inWorld.Z >= box.Min.Z && inWorld.Z <= box.Max.Z) {
		return e.moveFar(to, false)
	}
	if own.position == inMap {
		return nil
	}
	own.position = inMap
	w.nearby.Move(&own.point, inWorld)
	if own.steady != noRecord {
		chunk.Table().Move(own.steady, inMap)
	}
	w.stir()
	if w.config.Zones != nil {
		w.config.Zones.Moved(e, e.Place(), own.place.Map, false)
	}
	return nil
}

// moveFar is a move that may change more than the position. It only edits the record.
func (e *Entity) moveFar(to levelindex.Place, jumps bool) error {
	if !e.acts() {
		return nil
	}
	w, from := e.World(), e.chunkByRecord()
	var goal sites.Destination
	switch err := w.FindDestination(&to, from, &goal); {
	case err != nil:
		return err
	case goal.Chunk == placement.NoChunk && (e.recipe.Spawned() || from == placement.NoChunk):
		return w.Outside(to)
	}
	if !jumps {
		w.setOut(e)
		defer func() { w.walking = nil }()
	}
	if u := e.unrecorded(); u != nil && u.move(goal) {
		return nil
	}
	m := e.remember()
	if m.Flags.Has(state.Removed|state.Parked) || !w.MayEdit(m) {
		// It is on its way out of the world.
		return nil
	}
	e.details().steady = nil
	if w.Crosses(m, from, goal) {
		e.cross(m, from, goal.Site)
	} else {
		e.stay(m, from, goal)
	}
	return nil
}

// chunkByRecord is [members.Set.ChunkOf] for any live entity.
func (e *Entity) chunkByRecord() int {
	if m := e.member(); m != nil {
		return e.World().ChunkOf(m)
	}
	return e.body.chunk.Number()
}

func (e *Entity) stay(m *Member, chunk int, goal sites.Destination) {
	w := e.World()
	w.Stay(m, chunk, goal)
	if !m.Marked() && e.Live() && e.body.stage > 0 && goal.Chunk == chunk && e.body.chunk.Number() == chunk {
		w.put(e)
		e.settleIn(m.Row())
	}
	w.Settle()
}

func (e *Entity) cross(m *Member, from int, to state.Site) {
	if m.Group != "" {
		e.recordGroup()
	}
	e.World().Cross(m, from, to)
	if e.member() == m && !m.Marked() && m.Anchor == nil && m.Placed() && e.Live() && e.body.stage > 0 {
		e.settleIn(m.Row())
	}
}

func (e *Entity) site() state.Site {
	place, position, floor := e.whereabouts()
	return place.Site(position, floor)
}

// settleIn lets the entity's next moves within its chunk take the fast path. That keeps the floor, so it is not for
// an entity that is on a storey above its chunk's.
func (e *Entity) settleIn(steady *record) {
	chunk := e.body.chunk
	chunk.measure()
	if !chunk.world.Atlas().Index.Storeyed() || e.details().floor == chunk.content.Info.Floor {
		e.details().steady, e.own.steadyIn = steady, chunk
	}
}

// measure works out where a move within the chunk needs no look at the level.
func (c *Chunk) measure() {
	if c.interiorIn == c.world.Version() {
		return
	}
	index := c.world.Atlas().Index
	c.interiorIn, c.origin, c.interior = c.world.Version(), c.content.Map.Origin, index.Upward(c.Number(), index.Interior(c.content.Info))
	if !index.Exclusive(c.Number()) {
		c.interior.Max.X = math.Inf(-1)
	}
}

// remember returns the record of an entity that has not despawned, which it makes if need be.
func (e *Entity) remember() *Member {
	if u := e.unrecorded(); u != nil {
		u.describe(e.site()).Tie((*tied)(e))
	}
	if e.member() == nil {
		e.body.chunk.DescribeLive((*tied)(e), e.index())
	}
	return e.member()
}

// Ground is a place that is in a chunk.
type Ground struct {
	// Place names its map, and InWorld is its position in the world's coordinates.
	Place   levelindex.Place
	InWorld world.Vec
	MapID   string
	Chunk   int
}

// GroundAt returns where a move of an entity would end, or with a nil one a spawn. It fails outside every chunk.
func (w *World) GroundAt(place levelindex.Place, of *Entity) (Ground, error) {
	from := placement.NoChunk
	if of.Live() {
		from = of.chunkByRecord()
	}
	var goal sites.Destination
	if err := w.FindDestination(&place, from, &goal); err != nil {
		return Ground{}, err
	}
	if goal.Chunk == placement.NoChunk {
		return Ground{}, w.Outside(place)
	}
	atlas := w.Atlas()
	in := atlas.Map(atlas.Index.Chunk(goal.Chunk).Map)
	return Ground{
		Place:   levelindex.Place{Map: in.Name, Position: goal.Site.Position, Floor: in.Floor + int(goal.Site.Floor)},
		InWorld: in.Origin.Add(goal.Site.Position), MapID: in.ID, Chunk: goal.Chunk,
	}, nil
}
