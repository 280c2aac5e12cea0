package stash

// Letter is something for a room. It takes effect in the room's Tick.
type Letter interface {
	// Open runs on the room's goroutine.
	Open()
}

// LetterFunc is a letter that moves no ownership.
type LetterFunc func()

// Open calls the function.
func (f LetterFunc) Open() { f() }

// welcome tells a stash where its pool is.
type welcome struct {
	stash *Stash
	desk  *Desk
}

func (w welcome) Open() {
	if w.stash.desk != nil {
		return
	}
	w.stash.meet(w.desk)
	if w.stash.fatal != nil {
		w.stash.leave()
		return
	}
	w.stash.tenant.markDirty(w.stash)
}

func (s *Stash) meet(desk *Desk) { s.desk, s.init, s.reset = desk, desk.kind.Init, desk.kind.Reset }

// offer answers an Attachment.
type offer struct {
	stash *Stash
	// version lets the stash ignore an answer that has been overtaken.
	version int
	ahead   bool
	set     *Set
	err     error
}

func (o offer) Open() {
	stash := o.stash
	wanted := stash.tenant.Version()
	if o.ahead {
		wanted = stash.tenant.upcoming
	}
	switch {
	case stash.fatal != nil || wanted == nil || wanted.Number != o.version:
	case o.ahead:
		stash.ahead = &o
		stash.tenant.stopAwaiting(stash)
	default:
		stash.use(o.set, o.err)
		stash.changed()
	}
}

// delivery lends idle items to a stash.
type delivery struct {
	stash *Stash
	items chain
}

func (d delivery) Open() {
	stash := d.stash
	if d.items.first.set != stash.set {
		d.refuse()
		return
	}
	for item := d.items.pop(); item != nil; item = d.items.pop() {
		stash.receive(item)
		stash.delivered++
	}
	stash.tenant.markDirty(stash)
	stash.changed()
}

// refuse is safe on any goroutine.
func (d delivery) refuse() {
	d.items.first.set.desk.post(Entry{event: returned, holder: &d.stash.holder, items: d.items.first})
}

// shortfall says that a reserve can't be filled for now.
type shortfall struct {
	stash *Stash
	err   error
}

func (s shortfall) Open() {
	s.stash.shortfall = s.err
	s.stash.retryAt = s.stash.tenant.env.Clock.Now() + retryInterval
	s.stash.changed()
}

// missAnswered says that a Get which failed for lack of an object will now get another answer.
type missAnswered struct{ stash *Stash }

func (m missAnswered) Open() { m.stash.changed() }

// reclaim has a stash settle, and so look at its spares.
type reclaim struct{ stash *Stash }

func (r reclaim) Open() {
	r.stash.holder.reclaiming.Store(false)
	r.stash.tenant.markDirty(r.stash)
}

// recall ends a stash's loans.
type recall struct{ stash *Stash }

func (r recall) Open() {
	r.stash.holder.recalling.Store(false)
	r.stash.releaseAll(true)
}

// refusal ends a stash whose pool is gone, or was never there.
type refusal struct {
	stash *Stash
	err   error
}

func (r refusal) Open() {
	r.stash.end(r.err, true)
	r.stash.changed()
}
