package entities

import (
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/members"
)

// LeaveStep does one step of a deactivation: the stages in reverse, and then the chunk's group. It reports
// whether the next step is more of the same.
func (c *Chunk) LeaveStep() (same bool) {
	same = c.State() == members.Deactivating
	if !same {
		c.beginLeaving()
	}
	if c.arriving.Len() > 0 {
		c.dropArriving()
		return same
	}
	for skips := 0; c.live > 0; skips++ {
		if skips == skipsPerStep {
			return same
		}
		if c.cursor == 0 {
			c.stage--
			c.cursor = c.entities.Len()
		}
		c.cursor--
		switch entity := c.entities.At(c.cursor); {
		case entity == nil:
			continue
		case c.stage <= 1:
			c.despawnWithGroup(entity)
		case int(entity.body.stage) >= c.stage:
			entity.retreat()
		default:
			continue
		}
		c.world.Settle()
		return same
	}
	if !c.releaseFromGroup() {
		c.end()
	}
	return false
}

func (c *Chunk) beginLeaving() {
	c.world.config.Loader.Alarms.Cancel(&c.retry)
	c.Leave()
	c.life = life{entities: c.entities, live: c.live, group: c.group, arriving: c.arriving, stage: len(c.world.stages), cursor: c.entities.Len()}
	c.changed()
}

// despawnWithGroup ends all the members of a group in one step, so that no tick sees a part of it.
func (c *Chunk) despawnWithGroup(entity *Entity) {
	m, made := entity.member(), entity.recipe
	if !made.Is(chunks.Grouped) && (m == nil || m.Group == "") {
		entity.despawn()
		return
	}
	group := []*Entity{entity}
	if made.Is(chunks.Grouped) && made.Chunk == c.content.Info.Name {
		for made, index := range c.content.Plan.Group(made.Object.Group) {
			group = append(group, c.slotted(made, index))
		}
	}
	if m != nil {
		for _, found := range c.Table().Group(m.Group) {
			group = append(group, entityOf(found))
		}
	}
	for _, member := range group {
		if member.Chunk() == c {
			member.despawn()
		}
	}
}

// releaseFromGroup reports whether the chunk's group still had anything.
func (c *Chunk) releaseFromGroup() bool {
	if c.group == nil {
		return false
	}
	released, err := c.group.ReleaseOne()
	c.report(err)
	return released
}

func (c *Chunk) report(err error) {
	if err != nil {
		c.world.notices.Report(c.world.notices.FailChunk(c.content.Info.Name, err))
	}
}

func (c *Chunk) end() {
	w := c.world
	// If the callback ends the goroutine, the next step must not call it again.
	if !c.told {
		c.told = true
		if c.Table() != w.Table() {
			defer w.Ending(w.Ending(c.Table()))
		}
		c.tell("OnChunkDeactivate", w.config.OnDeactivate)
	}
	if c.group != nil {
		c.report(c.group.Close())
	}
	c.entities.Truncate(0)
	c.life = life{entities: c.entities}
	w.Totals.Deactivations++
	w.nearby.deactivated(c)
	c.End()
}
