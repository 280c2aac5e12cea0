package stream

// leaveStep does one step of a deactivation: the stages in reverse, and then the chunk's group.
func (c *Chunk) leaveStep() {
	a := &c.activation
	if c.life != ChunkDeactivating {
		c.beginLeaving()
	}
	for skips := 0; a.live > 0; skips++ {
		if skips == skipsPerStep {
			return
		}
		if a.cursor == 0 {
			a.stage--
			a.cursor = a.entities.Len()
		}
		a.cursor--
		switch entity := a.entities.At(a.cursor); {
		case entity == nil:
		case a.stage <= 1:
			entity.despawnWithGroup()
			return
		case int(entity.body.stage) >= a.stage:
			entity.retreat()
			return
		}
	}
	if !c.releaseFromGroup() && c.stream.records.restStep(c) {
		c.end()
	}
}

func (c *Chunk) beginLeaving() {
	s, a := c.stream, &c.activation
	c.life, c.err = ChunkDeactivating, nil
	*a = activation{
		round: a.round, generation: a.generation, entities: a.entities, live: a.live, memory: a.memory, group: a.group,
		stage: len(s.classes.stages), cursor: a.entities.Len(),
	}
	s.alarms.cancel(&c.retry)
	c.nameStep("deactivate")
	c.reconsider()
}

// releaseFromGroup reports whether the chunk's group still had anything.
func (c *Chunk) releaseFromGroup() bool {
	if c.activation.group == nil {
		return false
	}
	released, err := c.activation.group.ReleaseOne()
	if err != nil {
		c.stream.notices.report(c.failure(err))
	}
	return released
}

func (c *Chunk) end() {
	s, a := c.stream, &c.activation
	// If the callback ends the goroutine, the next step must not call it again.
	if !a.told {
		a.told = true
		s.notices.tell(c, "OnChunkDeactivate", s.config.OnChunkDeactivate)
	}
	if a.group != nil {
		if err := a.group.Close(); err != nil {
			s.notices.report(c.failure(err))
		}
	}
	c.life = ChunkUnloaded
	a.entities.Truncate(0)
	*a = activation{entities: a.entities, memory: a.memory}
	c.turn.since = s.scheduler.ticks
	c.timeline.eligible, c.timeline.began, c.timeline.ready = 0, 0, 0
	s.totals.Deactivations++
	s.scheduler.streak = nil
	s.nearby.deactivated(c)
	if c.redo {
		c.redo = false
		s.chunks.outdated--
		s.records.endRound()
	}
	s.timing.ended(c)
}
