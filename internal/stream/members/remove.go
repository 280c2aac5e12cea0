package members

import (
	"cmp"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// TakeOut makes a record Removed or Parked, and reports whether that is a change.
func (s *Set) TakeOut(m *Member, how state.Flags, returns time.Duration) bool {
	if m.Flags.Has(state.Transient) {
		how = state.Removed
	}
	if !s.MayEdit(m) || m.Flags&(state.Removed|state.Parked) == how && m.Returns == returns || m.Expired(s.view.Now) && m.live == nil {
		return false
	}
	s.edit(m, m.record.Position, func(data *state.Data) {
		data.Flags = data.Flags&^(state.Removed|state.Parked) | how
		data.Returns = returns
		if data.Kind == state.Spawned && returns != 0 && data.Group == "" {
			// It is kept where it will come back. A member is kept with its group.
			data.Anchor = new(data.Home)
		}
	})
	if m.live != nil {
		m.live.Doom()
	}
	s.changed(m)
	return true
}

// Respawn brings back, where the designer put them, those entities of one of the chunk's objects that are neither
// live nor parked.
func (h *Host) Respawn(id world.ObjectID) error {
	s, content := h.set, h.content
	if content.Phase < chunks.Resolved {
		return fmt.Errorf("respawning %v: its chunk is %w", id, notices.ErrNotReady)
	}
	turn, found := content.Layout.Find(id)
	if !found {
		return s.notices.FailChunk(content.Info.Name, fault.Explain(notices.ErrUnknownName, "it has no object %v", id))
	}
	in, err := h.records()
	if err != nil {
		return err
	}
	for made, index := range content.Plan.Copies(turn) {
		switch m := memberIn(in, in.Match(made.Subject(index))); {
		case m == nil && in == h.table:
			h.life.Remake(made, index)
		case m == nil || !m.recallable():
		case s.MayEdit(m):
			s.recall(m)
		default:
			// It may well be live on another server, which the game then hears of.
			err = cmp.Or(err, s.request(&request{id: m.ID, needs: always, done: s.notices.Report, apply: func(m *Member) error {
				if m != nil {
					s.recall(m)
				}
				return nil
			}}))
		}
	}
	return err
}

func (m *Member) recallable() bool { return !m.isLive() && !m.Flags.Has(state.Parked|state.Damaged) }

// recall sends home an entity that is neither live nor parked, and reports whether it is one.
func (s *Set) recall(m *Member) bool {
	if !m.recallable() {
		return false
	}
	if m.Group != "" && m.Placed() && !m.Flags.Has(state.Removed) && s.recallGroup(m) {
		return true
	}
	s.sendHome(m)
	s.changed(m)
	return true
}

// Revival returns a step that goes through the records, and has the run-time entities of a prefab spawn again
// if they have lost their objects.
func (s *Set) Revival(prefab string) (step func() (done bool)) {
	cursor := s.table.Everywhere()
	return func() bool {
		cursor.Advance(recordsPerStep, func(found *record) {
			if m := found.Local; m != nil && m.table == s.table && m.restsIn != 0 && m.Kind == state.Spawned && m.Prefab == prefab {
				m.restsIn = 0
				s.markLater(m)
			}
		})
		return cursor.Done()
	}
}

// Respawn is a removed entity of a loaded chunk that will come back.
type Respawn struct {
	ID, Class string
	// Position is in the world's coordinates.
	Position world.Vec
	Floor    int
	Left     time.Duration
}

// Respawns appends those among the first running timers, of which it looks at as many as into has room for.
func (s *Set) Respawns(into []Respawn) []Respawn {
	left := cap(into) - len(into)
	for m := range s.timers.All() {
		if left == 0 {
			break
		}
		left--
		if spot, known := s.view.Atlas.Spot(m.Home); known && m.Returns != 0 {
			into = append(into, Respawn{m.ID, m.Class, spot.Position, spot.Floor, m.Returns - s.view.Now})
		}
	}
	return into
}
