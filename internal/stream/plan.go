package stream

import (
	"fmt"
	"math"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// resolvePerStep is how many level objects one step resolves, and unlistPerStep how many it takes out of the directory.
const resolvePerStep, unlistPerStep = 64, 256

// home is the chunk that a level object was loaded from, or the map that an entity was spawned in.
type home struct {
	stream *Stream
	place  *state.Map
	chunk  string
	floor  int
	digest asset.Digest
}

// template is what the entities of one class and prefab have in common, if they have one home.
type template struct {
	*home
	class *class
	key   prefabKey
	// prefab is set in a chunk's own plan, which keeps it open. It is nil if there is none.
	prefab *prefab
}

// recipe is some entities of one level object, or one that the game spawned.
type recipe struct {
	// object is nil for a spawned entity until the game asks for it.
	object   *world.Object
	template *template
	// first is the index of the first entity, and seat its place among all of the plan's.
	first, count, seat int32
	twin               uint16
	flags              recipeFlags
}

type recipeFlags uint8

const (
	// joined ties the first entity to the one before it, and linked ties the others as well.
	joined recipeFlags = 1 << iota
	linked
	deferred
	transient
	// An outlying object stands outside its chunk's bounds.
	outlying
	spawned
)

func (r *recipe) is(flag recipeFlags) bool { return r.flags&flag != 0 }

func (r *recipe) subject(index int32) state.Subject {
	return state.Subject{Map: r.template.place, Object: r.object, Index: index, Twin: r.twin}
}

// site returns where the designer put the object.
func (r *recipe) site() state.Site {
	return r.template.place.Site(r.object.Transform.Position, r.template.floor)
}

// apart returns a recipe for one entity that keeps nothing else of its chunk in memory.
func (r *recipe) apart(index int32) *recipe {
	own := *r.template
	own.prefab = nil
	return &recipe{object: new(*r.object), template: &own, first: index, count: 1, twin: r.twin, flags: r.flags & transient}
}

// plan is what a chunk spawns, worked out once when it loads.
type plan struct {
	home    *home
	recipes []recipe
	// starts has, for each turn of the layout that has been resolved, the index of its first recipe.
	starts []int32
	// listed counts the turns that are in the stream's directory.
	listed int
	// seats has each live entity that has never left, so that none needs hashing to be found.
	seats []*Entity
	// entities counts all that the recipes make, and urgentEntities those that are not deferred.
	entities, urgentEntities int

	templates map[templateKey]*template
	// clusterOpen is set once the linked objects being resolved have spawned something.
	clusterOpen bool
}

type templateKey struct {
	class    *class
	location string
}

// resolveStep extends the chunk's plan.
func (c *Chunk) resolveStep() {
	p, order := &c.plan, c.loading.layout.Order
	if p.home == nil {
		c.nameStep("resolve")
		p.home = &home{stream: c.stream, place: c.place, chunk: c.info.Name, floor: c.info.Floor, digest: c.loading.holds[0].loaded.Key.Digest}
		p.recipes, p.starts = make([]recipe, 0, len(order)), make([]int32, 0, len(order))
		p.templates = map[templateKey]*template{}
	}
	for end := min(len(p.starts)+resolvePerStep, len(order)); len(p.starts) < end; {
		if err := c.resolveTurn(len(p.starts)); err != nil {
			c.stream.timing.report(c.failure(err))
		}
	}
	if len(p.starts) == len(order) {
		p.templates = nil
		c.awaitPools()
	}
}

func (c *Chunk) resolveTurn(number int) error {
	s, p, layout := c.stream, &c.plan, c.loading.layout
	turn, object := layout.Order[number], layout.Object(number)
	p.starts = append(p.starts, int32(len(p.recipes)))
	s.entities.directory.add(c, object)
	p.listed++
	p.clusterOpen = p.clusterOpen && turn.Joined

	class := p.classOf(object, &s.classes)
	isTransient, err := s.classes.transient(object, class)
	if err != nil {
		return fmt.Errorf("resolving %v: %w", object.ID, err)
	}
	spawns, err := s.classes.resolve(object, class)
	made := recipe{object: object, twin: turn.Twin}
	made.set(deferred, turn.Deferred)
	made.set(transient, isTransient)
	made.set(linked, turn.Joined || number+1 < len(layout.Order) && layout.Order[number+1].Joined)
	made.set(outlying, !c.info.Bounds.Contains(object.Transform.Position.Add(c.place.Origin)))
	for _, spawn := range spawns {
		if spawn.count > math.MaxInt32-p.entities {
			return fmt.Errorf("%w: %v gives the chunk more than %d entities", asset.ErrTooLarge, object.ID, math.MaxInt32)
		}
		made.template = c.templateOf(class, spawn)
		made.count, made.seat = int32(spawn.count), int32(p.entities)
		made.set(joined, p.clusterOpen)
		p.recipes = append(p.recipes, made)
		p.clusterOpen = made.is(linked)
		made.first += made.count
		p.entities += spawn.count
		if !turn.Deferred {
			p.urgentEntities += spawn.count
		}
	}
	return err
}

func (r *recipe) set(flag recipeFlags, on bool) {
	r.flags &^= flag
	if on {
		r.flags |= flag
	}
}

// classOf spares the look-up for a run of one class, which is the rule.
func (p *plan) classOf(object *world.Object, all *classes) *class {
	if last := len(p.recipes) - 1; last >= 0 && p.recipes[last].template.class.name == object.Class {
		return p.recipes[last].template.class
	}
	return all.get(object.Class)
}

// templateOf also reserves the objects of a spawn.
func (c *Chunk) templateOf(of *class, spawn resolvedSpawn) *template {
	p, key := &c.plan, prefabKey{spawn.prefab, of.Asset}
	source := c.need(key, spawn.count)
	if last := len(p.recipes) - 1; last >= 0 {
		if recent := p.recipes[last].template; recent.class == of && recent.prefab == source {
			return recent
		}
	}
	found := p.templates[templateKey{of, spawn.prefab}]
	if found == nil {
		found = &template{home: p.home, class: of, key: key, prefab: source}
		p.templates[templateKey{of, spawn.prefab}] = found
	}
	return found
}

// of returns the indexes of the recipes of a turn, from first up to end.
func (p *plan) of(turn int) (first, end int) {
	switch {
	case turn >= len(p.starts):
		return 0, 0
	case turn == len(p.starts)-1:
		return int(p.starts[turn]), len(p.recipes)
	}
	return int(p.starts[turn]), int(p.starts[turn+1])
}

// making returns the recipe that makes one copy of a turn's object, or nil.
func (p *plan) making(turn int, index int32) *recipe {
	first, end := p.of(turn)
	for number := first; number < end; number++ {
		if made := &p.recipes[number]; index >= made.first && index-made.first < made.count {
			return made
		}
	}
	return nil
}

// seated returns the entity that is at its seat, or nil.
func (p *plan) seated(made *recipe, index int32) *Entity {
	if seat := int(made.seat + index - made.first); seat < len(p.seats) {
		return p.seats[seat]
	}
	return nil
}

func (p *plan) seat(made *recipe, index int32, entity *Entity) {
	seat := int(made.seat + index - made.first)
	if p.seats == nil {
		p.seats = make([]*Entity, 0, len(p.recipes))
	}
	for len(p.seats) <= seat {
		p.seats = append(p.seats, nil)
	}
	p.seats[seat] = entity
}

// recipeFor returns the recipe of the chunk's own object that a record is about, or nil.
func (c *Chunk) recipeFor(data *state.Data) *recipe {
	if data.Kind != state.Designed || data.Home.Map != c.place.ID || c.loading.layout == nil {
		return nil
	}
	for _, turn := range c.loading.layout.WithEditor(data.Object.Editor) {
		if made := c.plan.making(int(turn), data.Index); made != nil && made.subject(data.Index).Owns(data) {
			return made
		}
	}
	return nil
}

// unlistStep takes some of a chunk's objects out of the directory, and reports whether none is left.
func (p *plan) unlistStep(chunk *Chunk) (done bool) {
	for end := max(p.listed-unlistPerStep, 0); p.listed > end; {
		p.listed--
		chunk.stream.entities.directory.remove(chunk, chunk.loading.layout.Object(p.listed))
	}
	return p.listed == 0
}
