package members

import (
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
)

// Summon puts a parked entity, or one whose ground is gone, into the world. done hears how that ended, in a later step.
func (s *Set) Summon(id string, place levelindex.Place, done func(error)) error {
	summonable := func(m *Member) bool {
		want := placement.Decide(m.Content, placement.Facts{Owned: true}, &s.view)
		return want.Kind == placement.Parked || m.Kind == state.Spawned && want.Kind == placement.Orphan && want.Chunk == placement.NoChunk
	}
	return s.request(&request{id: id, key: store.ClaimOf(id), needs: summonable, done: s.orReport(done), apply: func(m *Member) error {
		switch {
		case m == nil || m.Ended(s.view.Now):
			return fault.Explain(notices.ErrUnknownName, "no entity has the id %q", id)
		case m.live != nil || !summonable(m):
			return s.existsError(m)
		}
		return s.summon(m, place)
	}})
}

func (s *Set) summon(m *Member, place levelindex.Place) error {
	var goal vacancy
	if err := s.findVacancy(&place, m.Flags, m.Data, &goal); err != nil {
		return err
	}
	stays := m.Kind == state.Designed && m.Group != "" && goal.group == nil && s.groupAtHome(m)
	m.restsIn = 0
	s.edit(m, goal.Site.Position, func(data *state.Data) {
		relocate(data, goal.Site, goal.anchor(data), m.table.NextOrder())
		data.Flags &^= state.Parked | state.Removed
		data.Returns = 0
		if stays {
			data.Flags, data.Anchor = data.Flags|state.Stays, nil
		}
		if data.Kind == state.Spawned && s.Holder(data.Home) == placement.NoChunk {
			// It must have somewhere to come back to.
			data.Home = goal.Site
		}
	})
	s.Reconcile(m)
	return nil
}
