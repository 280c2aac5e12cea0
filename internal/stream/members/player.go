package members

import (
	"cmp"

	"github.com/greenroom/greenroom/internal/stream/instances"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// abandoned reports a player who is in the world, and whom nobody on this stream is playing. One that is live is
// left until it has despawned, so that what its Despawn saves is in the commit that parks it.
func (s *Set) abandoned(m *Member, d decision) bool {
	return m.live == nil && d.Kind.InWorld() && m.IsPlayer() && !s.config.Attended(m.ID)
}

// Park is the game's own Park. A visit could not tell that afterwards from a park by another stream, which has had the
// player for a moment and found nobody attending it.
func (s *Set) Park(m *Member) bool {
	acted := s.TakeOut(m, state.Parked, 0)
	parkedMember := acted && m.Kind == state.Designed && m.Group != "" && m.Flags.Has(state.Parked)
	if parkedMember && s.MayEdit(m) && s.groupAtHome(m) == m.leftHome() {
		flags := m.Flags&^state.Stays | state.Moved
		if m.leftHome() {
			flags |= state.Stays
		}
		s.edit(m, m.record.Position, func(data *state.Data) { data.Flags = flags })
	}
	if acted && m.IsPlayer() && m.table == s.table {
		s.config.Parked(m.ID)
	}
	return acted
}

// Dismiss parks a player who is no longer attended, if the record is this stream's. Otherwise whoever has it will.
func (s *Set) Dismiss(id string) {
	switch m := s.memberOf(s.table.Find(id)); {
	case m == nil || !m.IsPlayer():
	case m.live != nil:
		s.TakeOut(m, state.Parked, 0)
	default:
		s.Reconcile(m)
	}
}

// Trace is what a login needs to know of an entity.
type Trace struct {
	// Place is where it is, or where it will come back after a removal, if the level has that map. Grounded is set if
	// that is in a chunk.
	Place    levelindex.Place
	Grounded bool
	// MapID is the identity of its map. If Away is set, that map is another stream's, whose level is Level.
	MapID, Level string
	Away         bool
	// Recent is set if the level lacks the map, and only a later version of it may have that.
	Recent bool
	// Entrance is where the end of its instance would put it.
	Entrance instances.Entrance

	Class          string
	Player, Parked bool
	// Broken is set if it can't spawn although its chunk is active: it has failed a stage, or its class is unknown.
	Broken bool
}

func (s *Set) trace(m *Member) Trace {
	site := m.OwnSite()
	if m.Flags.Has(state.Removed) {
		site = m.Home
	}
	found := Trace{MapID: site.Map, Level: m.Level, Class: m.Class, Player: m.IsPlayer(), Parked: m.Flags.Has(state.Parked)}
	found.Entrance = instances.EntranceOf(m.Data)
	found.Grounded = s.Holder(site) != placement.NoChunk
	if s.view.HasMap(site.Map) {
		found.Place = s.placeOf(site)
	}
	if !found.Grounded {
		inWorld := *m.Data
		inWorld.Flags &^= state.Parked
		found.Away = s.view.BelongsElsewhere(m.Data, site.Map)
		found.Recent = s.records.Recent(state.Content{Data: &inWorld, Position: site.Position})
		return found
	}
	d := s.ask(m)
	found.Broken = d.host.Open() && (d.Kind == placement.Orphan || m.restsIn != 0 && m.restsIn == d.host.serial)
	return found
}

// placeOf needs a site in a map that the level has.
func (s *Set) placeOf(site state.Site) levelindex.Place {
	number, _ := s.view.Atlas.Number(site.Map)
	place := s.view.Atlas.Map(number)
	return levelindex.Place{Map: place.Name, Position: site.Position, Floor: place.Floor + int(site.Floor)}
}

// Trace tells done of the entity with a name, in a later step. found is nil if there is none.
func (s *Set) Trace(id string, done func(found *Trace, err error)) error {
	var found *Trace
	return s.request(&request{id: id, needs: never, done: func(err error) { done(found, err) }, apply: func(m *Member) error {
		if m != nil && !m.Ended(s.view.Now) {
			found = new(s.trace(m))
		}
		return nil
	}})
}

// Kept is Trace with no wait, for a record that is in memory and is the stream's own.
func (s *Set) Kept(id string) (found Trace, kept bool) {
	m := s.memberOf(s.table.Find(id))
	if m == nil || m.Flags.Has(state.Damaged) || m.Ended(s.view.Now) || !s.records.Owns(m.record) {
		return found, false
	}
	return s.trace(m), true
}

// Trace says where the entity is. It may be called only inside the record's callback.
func (r *Record) Trace() Trace { return r.set.trace(r.member) }

// Admit makes an entity a player. If it is parked or its ground is gone, Admit puts it at a place.
func (r *Record) Admit(place levelindex.Place) error {
	if err := r.SaveSlot(state.PlayerSlot, state.PlayerMark); err != nil {
		return err
	}
	if found := r.Trace(); found.Grounded && !found.Parked {
		return nil
	}
	if r.member.Flags.Has(state.Removed) && r.member.Returns > r.set.view.Now {
		return r.set.rehome(r.member, place)
	}
	return r.set.summon(r.member, place)
}

// rehome has an entity that is removed for a time come back at another place.
func (s *Set) rehome(m *Member, place levelindex.Place) error {
	var goal vacancy
	if err := s.findVacancy(&place, m.Flags, m.Data, &goal); err != nil {
		return err
	}
	s.edit(m, m.record.Position, func(data *state.Data) { data.Home, data.Anchor = goal.Site, cmp.Or(goal.group, &goal.Site) })
	s.Reconcile(m)
	return nil
}
