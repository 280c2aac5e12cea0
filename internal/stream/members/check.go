package members

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// Check returns an error if a record that is not marked is not as Decide says. It takes time in line with the
// records, and is for tests. lost reports an entity that a later step will end, and lacking a chunk that has a prefab to try again.
func (s *Set) Check(lost func(Entity) bool, lacking func(*Host) bool) error {
	if s.version == 1 {
		// Nothing is decided without a level.
		return nil
	}
	for _, records := range s.table.Squares() {
		for found := range records {
			m := s.memberOf(found)
			if m.live != nil && lost(m.live) {
				continue
			}
			if err := s.check(m, lacking); err != nil {
				return fmt.Errorf("%s %w; its record is %+v at %v", found.ID, err, *found.Data, found.Position)
			}
		}
	}
	return nil
}

func (s *Set) check(m *Member, lacking func(*Host) bool) error {
	d := s.ask(m)
	if s.pending(m, d) {
		return nil
	}
	asleep := m.live == nil && d.Kind == placement.Live && m.Kind <= state.Spawned
	wrong := ""
	switch {
	case m.live != nil && !s.fits(m, d):
		wrong = "it is live in " + m.live.Host().name()
	case d.Kind == placement.Gone && !m.Pristine(), d.Kind == placement.Stranded, d.Kind == placement.Returning:
		wrong = "nothing is done about that"
	case m.host != d.host && d.Kind != placement.Gone && (m.host.Loaded() || d.host.Loaded()):
		wrong = "it has another host than " + d.host.name() + ": " + m.host.name()
	case asleep && !m.sleeping.Held() && !m.unstocked && (!d.own || d.host.life.Passed(d.recipe, m.Data.Index)) && !d.host.holdsGroup && !lacking(d.host):
		wrong = "nothing will spawn it"
	case m.sleeping.Held() && (m.live != nil || !d.Kind.InWorld()):
		wrong = "it waits to be spawned"
	case d.Kind == placement.Waiting && !s.lookups.Waiting(m) && !s.lookups.Suspended():
		wrong = "its object is not looked up"
	case d.Kind == placement.Orphan && !s.Orphans.Has(m.ID):
		wrong = "it was not reported"
	case d.Until != 0 && (!m.waiting.Held() || m.until > d.Until):
		wrong = "it has no timer for that"
	default:
		return nil
	}
	return fmt.Errorf("should be %v (%+v), but %s", d.Kind, d.Want, wrong)
}

// pending reports that a record is marked: by itself, by a timer that is due, or by a cursor that has yet to reach it.
func (s *Set) pending(m *Member, d decision) bool {
	busy := func(h *Host) bool {
		return h != nil && (h.gathering || h.phase == detaching || h.state == Deactivating && h.untidy || h.rebasedTo != s.version)
	}
	var home *Host
	if m.Kind == state.Designed {
		s.Directory.EachInMap(m.Home.Map, m.Object, func(h *Host) {
			if busy(h) {
				home = h
			}
		})
	}
	return m.mark != unmarked || m.hold != nil || m.waiting.Held() && m.until <= s.view.Now || m.decidedIn != s.version && s.HasScan() ||
		busy(m.host) || busy(s.HostNumbered(d.Chunk)) || home != nil
}

func (h *Host) name() string {
	if h == nil {
		return "none"
	}
	return h.content.Info.Name
}
