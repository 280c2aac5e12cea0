package stream

import (
	"time"

	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// Sighting is a copy of what is known of an entity, live or not, for the inspector. All that it points
// to is immutable.
type Sighting struct {
	ID, Class, Prefab string
	// Object is nil for an entity that was spawned at run time, and for one whose object is not loaded.
	Object *world.Object
	// Home is the map of the Object.
	Home  *world.Map
	Flags state.Flags
	// Chunk owns a live entity, and is nil for any other.
	Chunk   *world.ChunkInfo
	Spawned bool
	// Map is nil if the entity has no place in the level. Position is in its coordinates.
	Map      *world.Map
	Position world.Vec
	Floor    int
	// Returns and Expires are readings of [Stream.TimerClock], or zero.
	Returns, Expires time.Duration
	Slots            []state.Slot
}

// TimerClock reads the clock by which entities return and expire.
func (s *Stream) TimerClock() time.Duration { return s.records.timers.now() }

func isEntity(found *record) bool {
	return found != nil && found.Kind <= state.Spawned && !found.Flags.Has(state.Deleted)
}

func (s *Stream) sightRecord(found *record) Sighting {
	seen := Sighting{
		ID: found.ID, Class: found.Class, Prefab: found.Prefab, Flags: found.Flags, Spawned: found.Kind == state.Spawned,
		Returns: found.Returns, Expires: found.Expires, Slots: found.Slots,
	}
	site := state.Site{Storey: found.Storey, Position: found.Position}
	if found.Flags.Has(state.Removed) {
		site = found.Home
	}
	atlas := s.level.atlas
	if number, known := atlas.Number(site.Map); known && !found.Flags.Has(state.Parked|state.Damaged) {
		seen.Map = &atlas.Index.Level.Maps[number]
		seen.Position = site.Position
		seen.Floor = seen.Map.Floor + int(site.Floor)
	}
	if found.Local != nil && found.Local.live.Live() {
		seen.addLife(found.Local.live)
	}
	return seen
}

func (seen *Sighting) addLife(entity *Entity) {
	place, position, floor := entity.whereabouts()
	seen.Map, seen.Position, seen.Floor = place.Map, position, floor
	seen.Chunk = entity.body.chunk.info
	seen.addRecipe(entity.recipe)
}

func (seen *Sighting) addRecipe(made *recipe) {
	seen.Class, seen.Prefab = made.class.name, made.key.location
	if made.is(transient) {
		seen.Flags |= state.Transient
	}
	if !made.is(spawned) {
		seen.Object, seen.Home = made.object, made.place.Map
	}
}

// Sight finds an entity that is live, or whose record is in memory.
func (s *Stream) Sight(id string) (seen Sighting, found bool) {
	if kept := s.records.round.table.Get(id); isEntity(kept) {
		seen = s.sightRecord(kept)
		if seen.Spawned || seen.Object != nil {
			return seen, true
		}
		if _, made := s.entities.homeOf(kept.Data); made != nil {
			seen.addRecipe(made)
		}
		return seen, true
	}
	entity := s.Entity(id)
	if entity == nil {
		return seen, false
	}
	seen.ID = id
	seen.addLife(entity)
	return seen, true
}

// SightCopies describes the first entities of one of a held chunk's objects, and counts them all.
func (c *Chunk) SightCopies(object *world.Object, limit int) (seen []Sighting, count int) {
	if c == nil || c.loading.layout == nil {
		return nil, 0
	}
	turn, found := c.loading.layout.Find(object.ID)
	if !found {
		return nil, 0
	}
	first, end := c.plan.of(turn)
	for number := first; number < end; number++ {
		made := c.plan.recipes.Ref(number)
		count += int(made.count)
		for index := made.first; index < made.first+made.count && len(seen) < limit; index++ {
			seen = append(seen, c.sightCopy(made, index))
		}
	}
	return seen, count
}

func (c *Chunk) sightCopy(made *recipe, index int32) (seen Sighting) {
	table := c.stream.records.round.table
	if kept := table.Match(made.subject(index)); kept != nil {
		seen = c.stream.sightRecord(kept)
	} else {
		seen = Sighting{ID: table.IDFor(made.subject(index)), Map: c.place.Map, Position: made.object.Transform.Position, Floor: c.info.Floor}
		if entity := c.plan.seated(made, index); entity.Live() {
			seen.addLife(entity)
		}
	}
	seen.addRecipe(made)
	return seen
}

// SightGuests describes the first of a chunk's live entities whose objects it doesn't have.
func (c *Chunk) SightGuests(limit int) (seen []Sighting) {
	if c == nil {
		return nil
	}
	for kept := range c.housing.residents.All() {
		if len(seen) == limit {
			break
		}
		if kept.guest && kept.live.Live() {
			seen = append(seen, c.stream.sightRecord(kept.record))
		}
	}
	return seen
}

// Census goes through the records that are in memory, over as many ticks as it takes.
type Census struct {
	stream *Stream
	cursor state.Cursor[resident]
}

// Census begins one.
func (s *Stream) Census() *Census { return &Census{s, s.records.round.table.Everywhere()} }

// Next appends the entities among the next records, as many as fit into's capacity. One that moves
// meanwhile may come twice, or not at all.
func (c *Census) Next(into []Sighting) (seen []Sighting, done bool) {
	c.cursor.Advance(cap(into)-len(into), func(found *record) {
		if isEntity(found) {
			into = append(into, c.stream.sightRecord(found))
		}
	})
	return into, c.cursor.Done()
}

// Respawn is a removed entity of an active chunk that will come back.
type Respawn struct {
	ID, Class string
	// Position is in the world's coordinates.
	Position world.Vec
	Floor    int
	Left     time.Duration
}

// Respawns appends those among the first running timers, of which it looks at as many as into has room for.
func (s *Stream) Respawns(into []Respawn) []Respawn {
	left, now := cap(into)-len(into), s.records.timers.now()
	for each := range s.records.timers.running.All() {
		if left == 0 {
			break
		}
		left--
		kept := each.resident
		if kept.Returns == 0 {
			continue
		}
		if spot, known := s.level.atlas.Spot(kept.Home); known {
			into = append(into, Respawn{kept.ID, kept.Class, spot.Position, spot.Floor, kept.Returns - now})
		}
	}
	return into
}

// Orphans returns the stream's own list of some of the orphans that it has reported, and counts them all.
func (s *Stream) Orphans() (listed []Orphan, count int) {
	return s.records.round.orphans, s.records.round.orphanCount
}
