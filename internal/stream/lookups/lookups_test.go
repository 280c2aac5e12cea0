package lookups_test

import (
	"io/fs"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/gate"
	"github.com/greenroom/greenroom/internal/stream/lookups"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
)

type record struct {
	data   state.Data
	object lookups.Object[*record]
}

func (r *record) Sought() (*state.Data, *lookups.Object[*record]) { return &r.data, &r.object }

type script struct {
	*testrow.Room
	set lookups.Set[*record]
	// goblin's object was last seen in the chunk a.
	goblin record
}

func play(t *testing.T, level ...string) *script {
	s := &script{Room: testrow.NewRoom(t, level...)}
	loader := &chunks.Loader{Room: s.Room, Notices: &s.Notices, Alarms: &s.Alarms, Classes: chunks.Classes{Prefabs: map[string]string{"": ""}}}
	loader.Init()
	s.set = lookups.Set[*record]{Loader: loader, Gate: &gate.Gate{}, Changed: func(*record, bool) {}, AddJob: func(job func() bool) {
		for done := false; !done; {
			done = job()
		}
	}}
	atlas := s.Level.Atlas()
	s.set.Restart(atlas, 1)
	subject := state.Subject{Map: atlas.Map(0), Object: testrow.Level{"goblin"}.Layout(0).Object(0)}
	subject.Describe(&s.goblin.data, testrow.Site('a'), "a")
	return s
}

// step asks, and delivers the one load that this should put on order.
func (s *script) step(location string) {
	s.Helper()
	s.set.Ask(&s.goblin)
	s.Asked(location)
	s.Deliver(location)
}

func (s *script) knows(result placement.Lookup, chunk int) {
	s.Helper()
	if known := s.goblin.object.In(1); known.Result != result || known.Chunk != chunk || s.set.Waiting(&s.goblin) || s.Held > 0 {
		s.Errorf("it knows %+v, and holds %d loads", known, s.Held)
	}
}

func TestAnObjectThatHasMovedIsFoundByTheCatalogue(t *testing.T) {
	s := play(t, "", "", "goblin")
	s.step("a")
	s.step("catalogue")
	s.step("c")
	s.knows(placement.Found, 2)
}

func TestAnObjectThatTheCatalogueLacksIsMissing(t *testing.T) {
	s := play(t, "", "troll")
	s.step("a")
	s.step("catalogue")
	s.set.Ask(&s.goblin)
	s.knows(placement.Missing, 0)
}

func TestAFailedLoadIsRetriedAndASuspendedSetLoadsNothing(t *testing.T) {
	s := play(t, "goblin")
	s.set.Ask(&s.goblin)
	s.End("a", fs.ErrPermission)
	if !s.goblin.object.Failed() || s.goblin.object.Quick() {
		t.Error("the failure doesn't show")
	}
	s.Pass(time.Minute)
	s.Asked("a")
	s.set.Suspend()
	s.set.Ask(&s.goblin)
	s.Asked("")
	s.set.Restart(s.Level.Atlas(), 1)
	s.step("a")
	s.knows(placement.Found, 0)
}

func TestAFailedLoadIsNotRetriedForNobody(t *testing.T) {
	s := play(t, "goblin")
	s.set.Ask(&s.goblin)
	s.End("a", fs.ErrPermission)
	s.goblin.object.Withdraw()
	s.Pass(time.Minute)
	s.End("a", fs.ErrPermission)
	s.Pass(time.Hour)
	s.Asked("")
	s.step("a")
	s.knows(placement.Found, 0)
}
