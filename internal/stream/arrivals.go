package stream

import "slices"

// arrival is one of three things that are not part of a pass. Guests have a queue of their own.
type arrival struct {
	// order is on the scale of the records' orders, by which arrivals and guests take turns.
	order uint64
	// entity is live already, and was handed over before it had passed every stage.
	entity *Entity
	// guest is one that its pool has failed before.
	guest *resident
	// recipe is the chunk's own, whose copies from index up to end come back.
	recipe     *recipe
	index, end int32
}

func (c *Chunk) hasArrivals() bool { return c.activation.arrivals.Len() > 0 || c.hasGuests() }

func (c *Chunk) hasGuests() bool { return c.housing.waiting.Len() > 0 && !c.deadline.short }

func (c *Chunk) expect(next arrival) {
	next.order = c.activation.round.table.NextOrder()
	c.activation.arrivals.Push(next)
	c.reconsider()
}

// expectBack has some of a recipe's entities spawned again. What the passes have yet to create needs no help.
func (c *Chunk) expectBack(made *recipe, index, end int32) {
	a := &c.activation
	if a.planned < c.plan.recipes.Len() {
		created := c.plan.recipes.Ref(a.planned).seat + a.copies - made.seat
		end = min(end, made.first+max(min(created, made.count), 0))
	}
	if c.open() && index < end {
		c.expect(arrival{recipe: made, index: index, end: end})
	}
}

// admitOne takes in the arrival or the guest whose turn it is.
func (c *Chunk) admitOne() {
	a := &c.activation
	var entities []*Entity
	var one [1]*Entity
	if c.hasGuests() && (a.arrivals.Len() == 0 || c.housing.waiting.First().Order < a.arrivals.First().order) {
		entities = c.wakeGuests(one[:0])
	} else {
		entities = c.withGroup(append(one[:0], c.nextArrival()))
	}
	if !c.hasArrivals() && a.missing.Len() == 0 {
		c.err = nil
		c.retry.succeeded()
	}
	stages := len(c.stream.classes.stages)
	if c.life == ChunkActivating {
		stages = c.stream.classes.urgentStages
	}
	for stage := range stages {
		for _, entity := range entities {
			if entity.Chunk() == c && int(entity.body.stage) == stage {
				entity.advance()
			}
		}
	}
}

func (c *Chunk) nextArrival() (entity *Entity) {
	a := &c.activation
	next := a.arrivals.First()
	switch {
	case next.entity != nil:
		entity = next.entity
	case next.guest == nil:
		entity = c.createOwn(next.recipe, next.index)
	case next.guest.host == c && next.guest.guest && next.guest.live == nil:
		entity = c.createGuest(next.guest)
	}
	if a.paused {
		return nil
	}
	next.index++
	if next.index >= next.end {
		a.arrivals.Pop()
	}
	return entity
}

// withGroup takes a list of one arrival, which may be nil, and adds the members of its group that have come home too.
func (c *Chunk) withGroup(entities []*Entity) []*Entity {
	first := entities[0]
	if first.Chunk() != c || first.body.stage > 0 || first.kept() == nil || first.kept().host != c {
		return entities
	}
	for _, member := range c.activation.round.members(first.kept().Group) {
		other := member.Local
		if other == nil || other.host != c || other.guest || other.live != nil || c.activation.paused || len(entities) == maxCluster {
			continue
		}
		if made := c.recipeFor(other.Data); made != nil {
			entities = append(entities, c.createOwn(made, other.Data.Index))
		}
	}
	return entities
}

// wakeGuests creates the first guest, and those of its group with it.
func (c *Chunk) wakeGuests(entities []*Entity) []*Entity {
	first := c.housing.waiting.First()
	members := []*record{first.record}
	if first.Group != "" {
		members = append(members, c.activation.round.members(first.Group)...)
	}
	incomplete := slices.ContainsFunc(members, func(member *record) bool { return member.Local != nil && member.Local.awaitedBy == c })
	for _, member := range members {
		guest := member.Local
		if guest == nil || guest.queue != &c.housing.waiting || len(entities) == maxCluster {
			continue
		}
		if incomplete {
			guest.wait(&c.housing.held)
			continue
		}
		guest.wait(&c.housing.resting)
		if !c.stream.records.timers.admit(guest) || !guest.guest {
			continue
		}
		entity := c.createGuest(guest)
		if c.activation.paused {
			if guest.host == c && guest.guest {
				guest.wait(&c.housing.waiting)
			}
			break
		}
		entities = append(entities, entity)
	}
	return entities
}

// releaseGroup gives the guests that were held for a member of their group another turn.
func (c *Chunk) releaseGroup(of *resident) {
	h := &c.housing
	if h.held.Len() == 0 {
		return
	}
	for _, member := range of.round.table.Group(of.Group) {
		if guest := member.Local; guest != nil && guest.queue == &h.held {
			guest.wait(&h.waiting)
		}
	}
	c.reconsiderIfOpen()
}
