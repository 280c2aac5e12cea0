package members

import (
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// Whereabouts has the fields of greenroom.Whereabouts.
type Whereabouts struct {
	Place           levelindex.Place
	Parked, Removed bool
}

func (s *Set) whereaboutsOf(m *Member) Whereabouts {
	if m.isLive() {
		return Whereabouts{Place: m.live.Place()}
	}
	site, removed := m.OwnSite(), m.Flags.Has(state.Removed)
	if removed && m.Returns != 0 && m.Returns <= s.view.Now {
		// Its chunk has not looked at it since.
		site, removed = m.Home, false
	}
	place := levelindex.Place{Map: site.Map, Position: site.Position, Floor: int(site.Floor)}
	if number, known := s.view.Atlas.Number(site.Map); known {
		place.Map = s.view.Atlas.Map(number).Name
		place.Floor += s.view.Atlas.Map(number).Floor
	}
	return Whereabouts{Place: place, Parked: m.Flags.Has(state.Parked), Removed: removed}
}

// Locate tells done where the entity with a record is, in a later step.
func (s *Set) Locate(id string, done func(Whereabouts, error)) error {
	var found Whereabouts
	return s.request(&request{id: id, needs: never, done: func(err error) { done(found, err) }, apply: func(m *Member) error {
		switch live := s.config.Find(id); {
		case live != nil:
			found.Place = live.Place()
		case m == nil || m.Ended(s.view.Now):
			return fault.Explain(notices.ErrUnknownName, "no entity with the id %q is live or has a record", id)
		default:
			found = s.whereaboutsOf(m)
		}
		return nil
	}})
}

// Record is an entity, live or not, for the length of one callback.
type Record struct {
	set *Set
	// member is nil once the callback has returned.
	member *Member
}

// Edit calls edit in a later step, with the record of an entity or with why that can't be had.
func (s *Set) Edit(id string, edit func(*Record, error)) error { return s.EditIn("", id, edit) }

// EditIn is Edit, but claims a map first, even if the record is parked. With no map it claims none.
func (s *Set) EditIn(mapID, id string, edit func(*Record, error)) error {
	failed := func(err error) {
		if err != nil {
			edit(nil, err)
		}
	}
	return s.request(&request{id: id, key: mapID, needs: always, describes: true, done: failed, apply: func(m *Member) error {
		if m == nil || m.Ended(s.view.Now) {
			return fault.Explain(notices.ErrUnknownName, "no entity has the id %q", id)
		}
		if m.live == nil && m.Flags.Has(state.Removed) && m.Returns != 0 && m.Returns <= s.view.Now {
			s.sendHome(m)
		}
		handle := &Record{s, m}
		// A record that was made for the callback, and is still empty, is deleted only after it.
		m.lent = true
		defer func() {
			handle.member, m.lent = nil, false
			s.Reconcile(m)
		}()
		edit(handle, nil)
		return nil
	}})
}

func (r *Record) acts() bool {
	return r != nil && r.member != nil && r.set.MayEdit(r.member) && !r.member.Ended(r.set.view.Now)
}

var errRecordOver = fault.Explain(notices.ErrNotLive, "a record can be used only inside its callback, and while its entity exists")

// SaveSlot keeps the game's value for the entity. An empty value drops the slot.
func (r *Record) SaveSlot(name, value string) error {
	if !r.acts() {
		return errRecordOver
	}
	return r.set.SaveSlot(r.member, name, value)
}

// LoadSlot returns what was saved, or "".
func (r *Record) LoadSlot(name string) (string, error) {
	if !r.acts() {
		return "", errRecordOver
	}
	return r.member.Slot(name), nil
}

// Whereabouts says where the entity is. After the callback it is the zero value.
func (r *Record) Whereabouts() Whereabouts {
	if r == nil || r.member == nil {
		return Whereabouts{}
	}
	return r.set.whereaboutsOf(r.member)
}

// Remove ends the entity for good, and reports whether that is a change.
func (r *Record) Remove() bool { return r.acts() && r.set.TakeOut(r.member, state.Removed, 0) }

// Park takes the entity out of the world, and reports whether that is a change.
func (r *Record) Park() bool { return r.acts() && r.set.Park(r.member) }

// Respawn puts an entity that is neither live nor parked back where it began, and reports whether it is one.
func (r *Record) Respawn() bool { return r.acts() && r.set.recall(r.member) }
