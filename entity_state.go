package greenroom

import (
	"errors"
	"fmt"
	"slices"

	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/saved"
	"github.com/greenroom/greenroom/world"
)

type entityKey struct {
	id    world.ObjectID
	index int32
}

// entityRecord is how an entity differs from the level. It outlasts every chunk.
type entityRecord struct {
	entityKey
	removed bool
	moved   *saved.Move
	data    []byte
	live    *Entity

	// mapName and homeName are the map and the chunk in which the object was last seen.
	mapName, homeName string
	// object, home and prefab are what another chunk needs to spawn it. After a restore, object is
	// nil until the audit has found it.
	object *world.Object
	home   *entityHome
	prefab string
	// host is the chunk that lists it as a guest, at seat, or "".
	host string
	seat int
}

func (r *entityRecord) arrival() arrival {
	return arrival{object: r.object, index: r.index, prefab: r.prefab, home: r.home}
}

func placeOfMove(move *saved.Move) Place {
	return Place{Map: move.Map, Position: world.Vec{X: move.Position[0], Y: move.Position[1], Z: move.Position[2]}, Floor: move.Floor}
}

// remember returns the entity's record, or nil if there is no entity or its round is over.
func (e *Entity) remember() *entityRecord {
	if e == nil {
		return nil
	}
	round := e.home.round
	s, key := round.stream, e.key()
	if round != s.round {
		return nil
	}
	if e.record == nil {
		e.record = round.records[key]
	}
	if e.record == nil {
		e.record = &entityRecord{entityKey: key, mapName: e.home.place.Name, homeName: e.home.chunk, live: e}
		if round.records[key] = e.record; e.chunk == nil {
			if e.record.live = s.findLive(key); e.record.live != nil {
				e.record.live.record = e.record
			}
		}
	}
	return e.record
}

// Remove despawns the entity for good: it doesn't come back with its chunk. [Chunk.Respawn] and
// [Stream.Reset] undo that.
func (e *Entity) Remove() {
	record := e.remember()
	if record == nil {
		return
	}
	if record.removed = true; record.live != nil {
		record.live.despawn()
	} else {
		e.home.round.stream.rehouse(record)
	}
}

// Move records where the entity is, and hands it over if that is in another chunk. If that chunk is
// not active the entity despawns, and spawns there when it activates. Outside every chunk, it stays
// with the one that it has. Moving an entity that has despawned does nothing.
func (e *Entity) Move(to Place) error {
	if e == nil || e.chunk == nil {
		return nil
	}
	from, s := e.chunk, e.chunk.stream
	index := s.planner.Index
	spot, err := s.locate(to)
	if err != nil {
		return err
	}
	info, place := from.info, from.place
	var entry *planner.Entry
	if to.Map != "" && to.Map != place.Name || spot.Floor != info.Floor || !info.Bounds.Contains(spot.Position) {
		if number, found := index.Containing(spot, place.Name); found {
			info, entry = &index.Level.Chunks[number], s.planner.Entry(number)
			place = &index.Level.Maps[info.Map]
		}
	}
	record := e.remember()
	if record.moved == nil {
		record.moved = &saved.Move{}
	}
	local := spot.Position.Sub(place.Origin)
	if index.Flat() {
		local.Z = to.Position.Z
	}
	*record.moved = saved.Move{Map: place.Name, Chunk: info.Name, Position: [3]float64{local.X, local.Y, local.Z}, Floor: spot.Floor}
	if info.Name != from.info.Name {
		e.handOver(chunkOf(entry))
	}
	return nil
}

func (e *Entity) handOver(to *Chunk) {
	s, record := e.chunk.stream, e.record
	if record.object == nil {
		// The copy keeps the rest of the home chunk from being held by a guest.
		object := *e.object
		record.object, record.home, record.homeName, record.prefab = &object, e.home, e.home.chunk, e.Prefab()
	}
	s.totals.Handovers++
	if to == nil || !to.open() || e.doomed {
		e.despawn()
		return
	}
	e.chunk.unseatEntity(e)
	e.joined, e.deferred = false, false
	to.seatEntity(e)
	if s.rehouse(record); int(e.stage) < len(s.stages) {
		to.arrivals = append(to.arrivals, arrival{entity: e})
		to.reconsider()
	}
}

// rehouse lists a record as the guest of the chunk that it has moved to, which reserves its object.
func (s *Stream) rehouse(record *entityRecord) {
	host := ""
	if record.moved != nil && !record.removed && record.object != nil && record.moved.Chunk != record.homeName {
		host = record.moved.Chunk
	}
	if host == record.host {
		return
	}
	// The new host reserves first, so that the prefab's stash never closes in between.
	s.countGuest(host, record, 1)
	s.unlistGuest(record)
	if record.host = host; host == "" {
		return
	}
	record.seat, s.guests[host] = len(s.guests[host]), append(s.guests[host], record)
	s.expect(host, record)
}

// expect has a chunk spawn the entity of a record, if it is active. Otherwise its activation will.
func (s *Stream) expect(name string, record *entityRecord) {
	if chunk := s.named[name]; chunk != nil && chunk.open() && record.live == nil && record.object != nil {
		chunk.arrivals = append(chunk.arrivals, record.arrival())
		chunk.reconsider()
	}
}

func (s *Stream) unlistGuest(record *entityRecord) {
	if record.host == "" {
		return
	}
	guests := s.guests[record.host]
	last := len(guests) - 1
	guests[record.seat] = guests[last]
	guests[record.seat].seat = record.seat
	if s.guests[record.host] = slices.Delete(guests, last, last+1); last == 0 {
		delete(s.guests, record.host)
	}
	s.countGuest(record.host, record, -1)
	record.host = ""
}

func (s *Stream) countGuest(host string, record *entityRecord, count int) {
	if chunk := s.named[host]; chunk != nil && chunk.data >= dataResolved {
		chunk.need(record.prefab, count)
	}
}

// Respawn brings back, where the designer put them, those entities of one of the chunk's objects
// that are not live. They spawn within the budget, or with the chunk if it is not active. Their
// saved state stays.
func (c *Chunk) Respawn(id world.ObjectID) error {
	if c == nil || c.data < dataResolved {
		return fmt.Errorf("respawning %v: its chunk is not loaded", id)
	}
	s, object := c.stream, c.layout.Find(id)
	if object == nil {
		return c.failure(fmt.Errorf("%w: the object %v", ErrUnknownName, id))
	}
	for number := range c.plan {
		made := &c.plan[number]
		for index := made.first; made.object == object && index < made.first+made.count; index++ {
			if record := s.round.records[entityKey{id, index}]; record != nil && !record.live.Live() {
				record.removed, record.moved, record.object = false, nil, nil
				s.rehouse(record)
			}
			// What the passes have yet to create needs no help.
			if c.open() && (number < c.planned || number == c.planned && index < made.first+c.copies) {
				wanted := arrival{object: object, index: index, home: c.home}
				if made.prefab != nil {
					wanted.prefab = made.prefab.location
				}
				c.arrivals = append(c.arrivals, wanted)
			}
		}
	}
	c.reconsider()
	return nil
}

// Keeper is what a game can keep state for: an [Entity] or a [Chunk].
type Keeper interface {
	keep(data []byte) (kept bool)
	kept() []byte
}

// SaveState keeps a copy of value until the stream is reset, across unloads and in exports. It is
// encoded as msgpack, by its json tags. A nil value drops what was kept. SaveState runs on the
// room's goroutine and does not block.
func SaveState[T any](keeper Keeper, value *T) (err error) {
	var data []byte
	if value != nil {
		if data, err = saved.EncodeValue(value); err != nil {
			return fmt.Errorf("saving a %T: %w", *value, err)
		}
	}
	if !keeper.keep(data) {
		return errors.New("saving state: the entity or chunk is nil, or from before a reset")
	}
	return nil
}

// LoadState returns a copy of what [SaveState] kept, or nil if there is nothing. It runs on the
// room's goroutine and does not block.
func LoadState[T any](keeper Keeper) (*T, error) {
	data := keeper.kept()
	if data == nil {
		return nil, nil
	}
	value := new(T)
	if err := saved.DecodeValue(data, value); err != nil {
		return nil, fmt.Errorf("loading a %T: %w", *value, err)
	}
	return value, nil
}

func (e *Entity) keep(data []byte) bool {
	record := e.remember()
	if record != nil {
		record.data = data
	}
	return record != nil
}

func (e *Entity) kept() []byte {
	if e == nil {
		return nil
	}
	if record := e.home.round.records[e.key()]; record != nil {
		return record.data
	}
	return nil
}

func (c *Chunk) keep(data []byte) bool {
	if c == nil {
		return false
	}
	if c.stream.round.chunkData[c.info.Name] = data; data == nil {
		delete(c.stream.round.chunkData, c.info.Name)
	}
	return true
}

func (c *Chunk) kept() []byte {
	if c == nil {
		return nil
	}
	return c.stream.round.chunkData[c.info.Name]
}
