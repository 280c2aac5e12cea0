package stream

import (
	"fmt"
	"math"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/paged"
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

// template is what the recipes of one home often have in common.
type template struct {
	*home
	class *class
	key   prefabKey
	// A recipe makes count copies of its object, of which the first has the index first.
	first, count int32
	// prefab is set in a chunk's own plan, which keeps it open. It is nil if there is none.
	prefab *prefab
}

// recipe is some entities of one level object, or one that the game spawned.
type recipe struct {
	// object is nil for a spawned entity until the game asks for it.
	object *world.Object
	*template
	// seat is the place of its first entity among all of the plan's.
	seat  int32
	twin  uint16
	flags recipeFlags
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

func (r *recipe) seatOf(index int32) int { return int(r.seat + index - r.first) }

func (r *recipe) subject(index int32) state.Subject {
	return state.Subject{Map: r.place, Object: r.object, Index: index, Twin: r.twin}
}

// site returns where the designer put the object.
func (r *recipe) site() state.Site {
	return r.place.Site(r.object.Transform.Position, r.floor)
}

// apart returns a recipe for one entity that keeps nothing else of its chunk in memory.
func (r *recipe) apart(index int32) *recipe {
	own := *r.template
	own.prefab, own.first, own.count = nil, index, 1
	return &recipe{object: new(*r.object), template: &own, twin: r.twin, flags: r.flags & transient}
}

// plan is what a chunk spawns, worked out once when it loads.
type plan struct {
	home    *home
	recipes paged.List[recipe]
	// The first plain turns of the layout have one recipe each. starts has, for each later one that has been
	// resolved, the index of its first recipe.
	plain  int
	starts paged.List[int32]
	// listed counts the turns that are in the stream's directory.
	listed int
	// seats has each live entity that has never left, so that none needs hashing to be found.
	seats paged.List[*Entity]
	// entities counts all that the recipes make, and urgentEntities those that are not deferred.
	entities, urgentEntities int

	templates map[templateKey]*template
	// clusterOpen is set once the linked objects being resolved have spawned something.
	clusterOpen bool
}

type templateKey struct {
	class        *class
	location     string
	first, count int32
}

// resolveStep extends the chunk's plan.
func (c *Chunk) resolveStep() {
	p, turns := &c.plan, c.loading.layout.Len()
	if p.home == nil {
		c.nameStep("resolve")
		p.home = &home{stream: c.stream, place: c.place, chunk: c.info.Name, floor: c.info.Floor, digest: c.loading.holds[0].loaded.Key.Digest}
		p.recipes.Reserve(turns)
		p.templates = map[templateKey]*template{}
	}
	for end := min(p.resolved()+resolvePerStep, turns); p.resolved() < end; {
		if err := c.resolveTurn(p.resolved()); err != nil {
			c.stream.timing.report(c.failure(err))
		}
		if p.starts.Len() == 1 && p.recipes.Len() == p.plain+1 {
			p.plain++
			p.starts.Pop()
		}
	}
	if p.resolved() == turns {
		p.templates = nil
		c.awaitPools()
	}
}

func (p *plan) resolved() int { return p.plain + p.starts.Len() }

func (c *Chunk) resolveTurn(number int) error {
	s, p, layout := c.stream, &c.plan, c.loading.layout
	turn, object := layout.Turn(number), layout.Object(number)
	p.starts.Push(int32(p.recipes.Len()))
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
	made.set(linked, turn.Joined || number+1 < layout.Len() && layout.Turn(number+1).Joined)
	made.set(outlying, !c.info.Bounds.Contains(object.Transform.Position.Add(c.place.Origin)))
	first := int32(0)
	for _, spawn := range spawns {
		if spawn.count > math.MaxInt32-p.entities {
			return fmt.Errorf("%w: %v gives the chunk more than %d entities", asset.ErrTooLarge, object.ID, math.MaxInt32)
		}
		made.template = c.templateOf(templateKey{class, spawn.prefab, first, int32(spawn.count)})
		made.seat = int32(p.entities)
		made.set(joined, p.clusterOpen)
		p.recipes.Push(made)
		p.clusterOpen = made.is(linked)
		first += made.count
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
	if last := p.recipes.Len() - 1; last >= 0 && p.recipes.Ref(last).class.name == object.Class {
		return p.recipes.Ref(last).class
	}
	return all.get(object.Class)
}

// templateOf also reserves the objects of a spawn.
func (c *Chunk) templateOf(spawn templateKey) *template {
	p, key := &c.plan, prefabKey{spawn.location, spawn.class.Asset}
	wanted := template{home: p.home, class: spawn.class, key: key, first: spawn.first, count: spawn.count}
	wanted.prefab = c.need(key, int(spawn.count))
	if last := p.recipes.Len() - 1; last >= 0 && *p.recipes.Ref(last).template == wanted {
		return p.recipes.Ref(last).template
	}
	if p.templates[spawn] == nil {
		p.templates[spawn] = new(wanted)
	}
	return p.templates[spawn]
}

// of returns the indexes of the recipes of a turn, from first up to end.
func (p *plan) of(turn int) (first, end int) {
	switch later := turn - p.plain; {
	case later < 0:
		return turn, turn + 1
	case later >= p.starts.Len():
		return 0, 0
	case later == p.starts.Len()-1:
		return int(p.starts.At(later)), p.recipes.Len()
	default:
		return int(p.starts.At(later)), int(p.starts.At(later + 1))
	}
}

// making returns the recipe that makes one copy of a turn's object, or nil.
func (p *plan) making(turn int, index int32) *recipe {
	first, end := p.of(turn)
	for number := first; number < end; number++ {
		if made := p.recipes.Ref(number); index >= made.first && index-made.first < made.count {
			return made
		}
	}
	return nil
}

// seated returns the entity that is at its seat, or nil.
func (p *plan) seated(made *recipe, index int32) *Entity {
	if seat := made.seatOf(index); seat < p.seats.Len() {
		return *p.seats.Ref(seat)
	}
	return nil
}

// addSeats makes room for those up to one. No seat ever moves, since all that fit the first page are reserved.
func (p *plan) addSeats(last int) {
	if p.seats.Len() == 0 {
		p.seats.Reserve(p.entities)
	}
	for p.seats.Len() <= last {
		p.seats.Push(nil)
	}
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
