package entities

import (
	"time"

	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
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
	Chunk           *world.ChunkInfo
	Spawned, Orphan bool
	// Stored is set if the stream knows only what the store has said. Another server may have the entity live.
	Stored bool
	// Map is nil if the entity has no place in the level. Position is in its coordinates.
	Map      *world.Map
	Position world.Vec
	Floor    int
	// Returns and Expires are readings of [members.Set.Now], or zero.
	Returns, Expires time.Duration
	Slots            []state.Slot
}

func isEntity(found *record) bool {
	return found != nil && found.Kind <= state.Spawned && !found.Flags.Has(state.Deleted)
}

func sightContent(found state.Content, atlas *state.Atlas) Sighting {
	seen := Sighting{
		ID: found.ID, Class: found.Class, Prefab: found.Prefab, Flags: found.Flags, Spawned: found.Kind == state.Spawned,
		Returns: found.Returns, Expires: found.Expires, Slots: found.Slots,
	}
	site := found.OwnSite()
	if found.Flags.Has(state.Removed) {
		site = found.Home
	}
	if number, known := atlas.Number(site.Map); known && !found.Flags.Has(state.Parked|state.Damaged) {
		seen.Map = &atlas.Index.Level.Maps[number]
		seen.Position = site.Position
		seen.Floor = seen.Map.Floor + int(site.Floor)
	}
	return seen
}

func (w *World) sightRecord(found *record) Sighting {
	seen := sightContent(found.Content, w.Atlas())
	seen.Orphan = w.Orphans.Has(found.ID)
	if entity := entityOf(found); entity.Live() {
		seen.addLife(entity)
	}
	return seen
}

// StoreReader makes sightings of a store's records, on any goroutine.
type StoreReader struct{ atlas *state.Atlas }

// StoreReader returns nil if the table has every record.
func (w *World) StoreReader() *StoreReader {
	if w.config.Records.Complete() {
		return nil
	}
	return &StoreReader{w.Atlas()}
}

// Sight reports whether the record is an entity's.
func (r *StoreReader) Sight(stored store.Record) (seen Sighting, found bool) {
	// A damaged record has a stand-in, which says so.
	content, _ := state.Decode(stored)
	seen = sightContent(content, r.atlas)
	seen.Stored = true
	return seen, content.Kind <= state.Spawned
}

func (seen *Sighting) addLife(entity *Entity) {
	place, position, floor := entity.whereabouts()
	seen.Map, seen.Position, seen.Floor = place.Map, position, floor
	seen.Chunk = entity.body.chunk.content.Info
	seen.addRecipe(entity.recipe)
}

func (seen *Sighting) addRecipe(made *chunks.Recipe) {
	seen.Class, seen.Prefab = made.Class.Name, made.Key.Location
	if made.Is(chunks.Transient) {
		seen.Flags |= state.Transient
	}
	seen.Spawned = made.Spawned()
	if !seen.Spawned {
		seen.Object, seen.Home = made.Object, made.Map.Map
	}
}

// Sight finds an entity that is live, or whose record is in memory.
func (w *World) Sight(id string) (seen Sighting, found bool) {
	if record := w.Table().Get(id); isEntity(record) {
		seen = w.sightRecord(record)
		if seen.Spawned || seen.Object != nil {
			return seen, true
		}
		if made := w.RecipeOf(record.Data); made != nil {
			seen.addRecipe(made)
		}
		return seen, true
	}
	entity := w.Entity(id)
	if entity == nil {
		return seen, false
	}
	seen.ID = id
	if u := entity.unrecorded(); u != nil {
		seen.Flags = u.flags
	}
	seen.addLife(entity)
	return seen, true
}

// SightCopies describes the first entities of one of the chunk's objects, and counts them all.
func (c *Chunk) SightCopies(object *world.Object, limit int) (seen []Sighting, count int) {
	if c.content.Layout == nil {
		return nil, 0
	}
	turn, found := c.content.Layout.Find(object.ID)
	if !found {
		return nil, 0
	}
	for made, index := range c.content.Plan.Copies(turn) {
		if len(seen) < limit {
			seen = append(seen, c.sightCopy(made, index))
		}
		count++
	}
	return seen, count
}

func (c *Chunk) sightCopy(made *chunks.Recipe, index int32) (seen Sighting) {
	w := c.world
	if record := w.Table().Match(made.Subject(index)); record != nil {
		seen = w.sightRecord(record)
	} else {
		seen = Sighting{ID: w.Table().IDFor(made.Subject(index)), Map: made.Map.Map, Position: made.Object.Transform.Position, Floor: made.Floor}
		if entity := c.slotted(made, index); entity.Live() {
			seen.addLife(entity)
		}
	}
	seen.addRecipe(made)
	return seen
}

// SightGuests describes the first of the chunk's live entities whose objects it doesn't have.
func (c *Chunk) SightGuests(limit int) (seen []Sighting) {
	for entity := range c.Entities() {
		if len(seen) == limit {
			break
		}
		if entity.recipe.Spawned() || entity.recipe.Chunk != c.content.Info.Name {
			guest, _ := c.world.Sight(entity.ID())
			seen = append(seen, guest)
		}
	}
	return seen
}

// Listing lists live entities with as little memory as the room can touch: most stand where their
// objects do, which any goroutine can look up.
type Listing struct {
	// Objects has nil for an entity that was spawned at run time.
	Objects []*world.Object
	// Moved are in the order of Objects.
	Moved []Move
}

// Move is where one of the listed objects' entities is, in the world's coordinates.
type Move struct {
	Index    int
	Position world.Vec
	// ID is empty unless the entity has a record, or the game has made it.
	ID, Class string
}

// List appends the entities that [Chunk.Len] counts.
func (c *Chunk) List(into *Listing) {
	for entity := range c.entities.All() {
		if entity == nil {
			continue
		}
		if own := entity.known(); own != nil && (own.member != nil || own.place != nil) {
			moved := Move{Index: len(into.Objects), Position: entity.Position()}
			if own.member != nil || own.unrecorded != nil {
				moved.ID, moved.Class = entity.ID(), entity.recipe.Class.Name
			}
			into.Moved = append(into.Moved, moved)
		}
		into.Objects = append(into.Objects, entity.recipe.Object)
	}
}

// Census goes through the records that are in memory, over as many ticks as it takes.
type Census struct {
	world *World
	// walk is nil until every lasting entity has its record.
	walk *state.Walk[Member]
}

// Census begins one.
func (w *World) Census() *Census { return &Census{world: w} }

// Next appends the entities among the next records, about as many as fit into's capacity. They include
// those that are Deleted, which a store may still have.
func (c *Census) Next(into []Sighting) (seen []Sighting, done bool) {
	if c.walk == nil {
		if !c.world.Record(recordsPerStep) {
			return into, false
		}
		c.walk = new(c.world.Table().Walk())
	}
	done = c.walk.Advance(cap(into)-len(into), func(found *record) {
		if found.Kind <= state.Spawned {
			into = append(into, c.world.sightRecord(found))
		}
	})
	return into, done
}
