package stream

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// SpawnConfig has the fields of greenroom.SpawnConfig.
type SpawnConfig struct {
	Class, Prefab string
	Place         planner.Place
	Name, Group   string
	State         []state.Slot
	Lifetime      time.Duration
	Transient     bool
	Done          func(error)
}

// maxText keeps a record's own texts small beside its state.
const maxText = 1024

func (c *SpawnConfig) check() error {
	switch {
	case c.Class == "" && c.Prefab == "":
		return errors.New("a spawn needs a Class or a Prefab")
	case c.Lifetime < 0:
		return fmt.Errorf("the Lifetime %v is negative", c.Lifetime)
	case c.Transient && (c.Name != "" || c.Group != ""):
		return errors.New("a transient entity can have no Name and no Group")
	case max(len(c.Class), len(c.Prefab), len(c.Group)) > maxText:
		return fmt.Errorf("%w: a Class, a Prefab and a Group may have %d bytes", asset.ErrTooLarge, maxText)
	case c.Prefab != "" && asset.CheckLocation(c.Prefab) != nil:
		return asset.At(c.Prefab, asset.CheckLocation(c.Prefab))
	}
	if err := state.CheckName(c.Name); err != nil {
		return fmt.Errorf("the Name %.80q: %w", c.Name, err)
	}
	return nil
}

// checkRunning fails until the stream can change its world.
func (s *Stream) checkRunning() error {
	switch err := s.checkOpen(); {
	case err != nil:
		return err
	case !s.level.loaded():
		return s.fail(fmt.Errorf("the level is %w", ErrNotReady))
	case s.saving != nil && !s.saving.writable():
		return s.fail(fmt.Errorf("the store's lease has run out, so the world is %w", ErrNotReady))
	case s.saving != nil && s.records.previous != nil:
		// What those entities change is dropped, so a coin that one of them put down would be doubled.
		return s.fail(fmt.Errorf("the entities of the lost lease have yet to despawn, so the world is %w", ErrNotReady))
	case s.saving != nil && s.saving.full():
		return s.fail(s.saving.fullError())
	}
	return nil
}

// Spawn makes an entity.
func (s *Stream) Spawn(config SpawnConfig) (id string, err error) {
	if err := cmp.Or(s.checkRunning(), s.fail(config.check())); err != nil {
		return "", err
	}
	r := &s.records
	data, err := r.draft(&config)
	if err != nil {
		return "", s.fail(err)
	}
	goal, err := r.vacancy(config.Place)
	if err != nil {
		return "", err
	}
	if host := s.chunks.named(goal.chunk); data.Flags.Has(state.Transient) && (!host.accepting() || !host.open()) {
		return "", s.fail(fmt.Errorf("a transient entity needs an active chunk, and %q is %w", goal.chunk, ErrNotReady))
	}
	data.ID = config.Name
	if data.ID == "" {
		data.ID = r.counter.Next()
	}
	create := func(existing *resident) error {
		if err := r.makeWayFor(existing); err != nil {
			return err
		}
		r.spawn(data, goal, config.Lifetime)
		return nil
	}
	if config.Name != "" && s.saving != nil {
		err = s.saving.requests.add(&request{id: data.ID, key: store.ClaimOf(data.ID), naming: true, chases: maxChases, apply: create, done: s.orReport(config.Done)})
	} else {
		err = create(r.get(config.Name))
		if err == nil && config.Done != nil {
			s.notices.add(func() { config.Done(nil) })
		}
	}
	if err != nil {
		return "", s.fail(err)
	}
	return data.ID, nil
}

// orReport stands in for a callback that the game has left out, so that no failure goes unheard.
func (s *Stream) orReport(done func(error)) func(error) {
	if done != nil {
		return done
	}
	return func(err error) {
		if err != nil {
			s.notices.report(err)
		}
	}
}

// draft returns all of a new entity's record but its id and its place.
func (r *records) draft(config *SpawnConfig) (*state.Data, error) {
	s := r.stream
	data := &state.Data{Kind: state.Spawned, Class: config.Class, Prefab: config.Prefab, Group: state.SpawnedGroup(config.Group), Flags: state.Moved}
	for _, slot := range config.State {
		data.Slots = state.WithSlot(data.Slots, slot.Name, slot.Value)
	}
	of := s.classes.get(config.Class)
	if config.Transient || of.Transient && config.Name == "" {
		data.Flags |= state.Transient
		data.Group = ""
	}
	switch {
	case config.Prefab != "":
		data.Flags |= state.OwnPrefab
	case of.hasPrefab:
		data.Prefab = of.Prefab
	default:
		object := &world.Object{Class: config.Class, Name: config.Name, Transform: world.Transform{Position: config.Place.Position}}
		spawns, err := s.classes.resolve(object, of)
		if err != nil || len(spawns) == 0 {
			return nil, cmp.Or(err, fmt.Errorf("%w: the class %q has no prefab", ErrUnknownName, config.Class))
		}
		data.Prefab = spawns[0].prefab
		data.Flags |= state.OwnPrefab
	}
	return data, s.saving.checkSize(data.Slots)
}

// get returns the record with an id, or nil.
func (r *records) get(id string) *resident {
	found := r.round.table.Get(id)
	if found == nil || found.Flags.Has(state.Deleted) {
		return nil
	}
	return r.round.residentOf(found)
}

// makeWayFor fails if a name is taken. One whose lifetime is over gives it up.
func (r *records) makeWayFor(existing *resident) error {
	if existing != nil && existing.live == nil && existing.Expired(r.timers.now()) && r.stream.saving.owns(existing) {
		r.discard(existing)
		return nil
	}
	if existing != nil {
		return r.existsError(existing)
	}
	return nil
}

func (r *records) existsError(existing *resident) error {
	switch at := r.whereaboutsOf(existing); {
	case existing.Flags.Has(state.Damaged):
		return fmt.Errorf("%w: the record of %q is damaged", asset.ErrMalformed, existing.ID)
	case at.Parked:
		return fmt.Errorf("%w: %q is parked", ErrExists, existing.ID)
	default:
		return fmt.Errorf("%w: %q is in the map %q, at %v", ErrExists, existing.ID, at.Place.Map, at.Place.Position)
	}
}

func (r *records) spawn(data *state.Data, goal destination, lifetime time.Duration) {
	data.Home, data.Storey, data.Chunk = goal.site, goal.site.Storey, goal.chunk
	data.Anchor = r.anchorIn(data, goal)
	if lifetime > 0 {
		data.Expires = r.timers.after(lifetime)
	}
	r.arrive(r.round.create(state.Content{Data: data, Position: goal.site.Position}), goal)
}

// anchorIn keeps a transient entity with the chunk that it began in, and a new member with its group.
func (r *records) anchorIn(data *state.Data, goal destination) *state.Site {
	if data.Flags.Has(state.Transient) {
		return &goal.site
	}
	if data.Group == "" {
		return nil
	}
	var eldest *record
	for _, member := range r.round.table.Group(data.Group) {
		if member.ID != data.ID && member.Placed() && !member.Flags.Has(state.Removed) && (eldest == nil || member.Order < eldest.Order) {
			eldest = member
		}
	}
	if eldest == nil {
		return &goal.site
	}
	return new(eldest.Site())
}

func (r *records) arrive(kept *resident, goal destination) {
	if counted, known := r.round.crowds[goal.chunk]; known {
		counted.count++
		r.round.crowds[goal.chunk] = counted
	}
	r.rehouse(kept)
}

// crowd is a count of a chunk's spawned entities, and the room time at which it was taken.
type crowd struct {
	count int
	taken time.Duration
}

// vacancy returns the destination of a new entity, if its chunk has room.
func (r *records) vacancy(place planner.Place) (destination, error) {
	s := r.stream
	goal, err := s.level.destinationOf(place, nil)
	switch {
	case err != nil:
		return goal, err
	case goal.chunk == "":
		return goal, s.level.outside(place)
	case r.crowdIn(goal) >= s.config.MaxSpawned:
		return goal, s.fail(fmt.Errorf("chunk %q: %w (MaxSpawned is %d)", goal.chunk, ErrChunkFull, s.config.MaxSpawned))
	}
	return goal, nil
}

func (r *records) crowdIn(goal destination) int {
	const recountAfter = time.Second
	s, round := r.stream, r.round
	if chunk := s.chunks.named(goal.chunk); chunk.accepting() && chunk.open() {
		delete(round.crowds, goal.chunk)
		return chunk.housing.spawned
	}
	counted, known := round.crowds[goal.chunk]
	now := r.timers.now()
	if known && now-counted.taken < recountAfter {
		return counted.count
	}
	counted = crowd{taken: now}
	place, footing := s.level.atlas.Map(goal.info.Map), planner.Footing(goal.info)
	for cursor := round.table.In(place.Area(footing)); !cursor.Done(); {
		cursor.Advance(recordsPerStep, func(found *record) {
			if found.Kind != state.Spawned || !found.Placed() || found.Expired(now) {
				return
			}
			if site := found.Site(); site.Floor == goal.site.Floor && footing.Contains(s.level.flatten(site.Position.Add(place.Origin))) {
				counted.count++
			}
		})
	}
	const maxCrowds = 4096
	if round.crowds == nil || len(round.crowds) >= maxCrowds {
		round.crowds = map[string]crowd{}
	}
	round.crowds[goal.chunk] = counted
	return counted.count
}

// Summon puts a parked entity into the world. done hears how that ended, in a later step.
func (s *Stream) Summon(id string, place planner.Place, done func(error)) {
	r := &s.records
	s.withRecord(id, store.ClaimOf(id), s.orReport(done), func(kept *resident) error {
		switch {
		case kept == nil || kept.Expired(r.timers.now()):
			return fmt.Errorf("%w: no entity has the id %q", ErrUnknownName, id)
		case !kept.Flags.Has(state.Parked) || kept.live != nil:
			return r.existsError(kept)
		case !s.saving.owns(kept):
			return fmt.Errorf("%q is %w", id, ErrNotReady)
		}
		goal, err := r.vacancy(place)
		if err != nil {
			return err
		}
		kept.edit(goal.site.Position, func(data *state.Data) {
			relocate(data, goal.site, r.anchorIn(data, goal), r.round.table.NextOrder())
			data.Flags &^= state.Parked | state.Removed
			data.Returns = 0
		})
		r.arrive(kept, goal)
		return nil
	})
}

// Whereabouts has the fields of greenroom.Whereabouts.
type Whereabouts struct {
	Place           planner.Place
	Parked, Removed bool
}

// Locate tells done where the entity with a record is, in a later step.
func (s *Stream) Locate(id string, done func(Whereabouts, error)) {
	var found Whereabouts
	s.withRecord(id, "", func(err error) { done(found, err) }, func(kept *resident) error {
		switch live := s.Entity(id); {
		case live != nil:
			found.Place = live.Place()
		case kept == nil || kept.Expired(s.records.timers.now()):
			return fmt.Errorf("%w: no entity with the id %q is live or has a record", ErrUnknownName, id)
		case kept.Flags.Has(state.Damaged):
			return s.records.existsError(kept)
		default:
			found = s.records.whereaboutsOf(kept)
		}
		return nil
	})
}

func (r *records) whereaboutsOf(kept *resident) Whereabouts {
	atlas := r.stream.level.atlas
	place := planner.Place{Map: kept.Storey.Map, Position: kept.Position, Floor: int(kept.Storey.Floor)}
	if number, known := atlas.Number(kept.Storey.Map); known {
		place.Map = atlas.Map(number).Name
		place.Floor += atlas.Map(number).Floor
	}
	return Whereabouts{Place: place, Parked: kept.Flags.Has(state.Parked), Removed: kept.Flags.Has(state.Removed)}
}

// withRecord calls apply with the record that has an id, or nil: at once, or with a store once it has
// been read under a claim. done is called once, in a later step.
func (s *Stream) withRecord(id, claim string, done func(error), apply func(*resident) error) {
	err := cmp.Or(s.checkRunning(), state.CheckID(id))
	switch {
	case err != nil:
	case s.saving == nil:
		s.records.finishUpgrade()
		err = apply(s.records.get(id))
	default:
		err = s.saving.requests.add(&request{id: id, key: claim, apply: apply, done: done})
		if err == nil {
			return
		}
	}
	s.answer(func() { done(s.fail(err)) })
}

// answer calls the game in a later step, or at once if none will follow.
func (s *Stream) answer(callback func()) {
	if s.closed || s.room.Ended() || s.room.Closed() {
		s.notices.run(callback)
	} else {
		s.notices.add(callback)
	}
}
