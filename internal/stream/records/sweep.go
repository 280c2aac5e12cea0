package records

import (
	"cmp"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/stream/instances"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/retry"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/store"
)

const (
	// sweepInterval is the least time between two sweeps for expired records, and so the most that one outstays.
	sweepInterval = 30 * time.Minute
	// firstInterval follows the first sweep of a version. A sweep that took long has restFactor times that after it.
	firstInterval, restFactor = 5 * time.Second, 10
	// A sweep's finds are read idsAtOnce at a time.
	idsAtOnce = 1000
	// Nobody waits for a sweep, so it leaves most of its core to the ticks and the loads that players do wait for.
	sweepWork, sweepRest = 2 * time.Millisecond, 6 * time.Millisecond
)

// sweep goes through the whole store, off the room's goroutine, for what no chunk would ever read: records that
// have expired where nobody goes, and those whose map or ground is gone. It only brings them into the table.
// For a whole world, it brings in every record once.
type sweep struct {
	// running is nil between two sweeps. again is set if the level has changed since it began.
	running *survey
	again   bool
	// next is set for the room clock's reading nextAt. lastAt is when the last sweep began, and firstAt the first of this version.
	next                    retry.Alarm
	nextAt, lastAt, firstAt time.Duration
	// loaded is set once a whole world is in the table.
	loaded bool
}

// survey is what one sweep has found. It belongs to the scan's goroutine until that has ended.
type survey struct {
	view placement.View
	// restAt is zero before the first record.
	restAt time.Time
	// earlier are compared with the view's atlas before the first record, which makes rollout complete.
	rollout  rollout
	earlier  []*state.Atlas
	compared int
	ids      []string
	// expiry is the earliest that is yet to come, or zero.
	expiry    time.Duration
	crowds    map[string]*crowd
	instances instances.Census
	// These are for a whole world, whose clock an earlier server may have been saving until it gave up the maps.
	own, shared []state.Loaded
}

func (s *stored[L]) beginSweep() {
	if s.sweep.running != nil {
		s.sweep.again = true
		return
	}
	s.Alarms.Cancel(&s.sweep.next)
	found := &survey{crowds: map[string]*crowd{}, instances: instances.Census{}, rollout: s.rollout, earlier: slices.Clone(s.earlier), view: placement.View{
		Atlas: s.atlas, Level: s.Notices.Level, Now: s.Now(), Stage: func(int) placement.Stage { return placement.Unloaded },
	}}
	s.sweep.running, s.sweep.again, s.sweep.lastAt = found, false, s.Room.Clock()
	s.send(messages.ScanWorld{Visit: found.visit})
}

func (f *survey) pace() {
	if time.Now().Before(f.restAt) {
		return
	}
	if !f.restAt.IsZero() {
		time.Sleep(sweepRest)
	}
	f.restAt = time.Now().Add(sweepWork)
}

func (f *survey) visit(record store.Record) {
	f.pace()
	if f.compared < len(f.earlier) {
		f.rollout, f.compared = f.rollout.after(f.earlier, f.view.Atlas), len(f.earlier)
	}
	content, err := state.Decode(record)
	if err != nil {
		// It is reported when its chunk is read.
		return
	}
	if f.view.Atlas.OtherInstance(content.LastMap()) && f.instances.Count(content) {
		return
	}
	want := placement.Decide(content, placement.Facts{Recent: f.rollout.recent(content, f.view.Now)}, &f.view)
	if want.Claim || want.Kind != placement.Foreign {
		f.ids = append(f.ids, record.ID)
	} else if content.Kind == state.Spawned && want.Chunk != placement.NoChunk {
		crowdIn(f.crowds, f.view.Atlas.Index.Chunk(want.Chunk).Name).add(content.Expires, 1)
	}
	if content.Expires > f.view.Now {
		f.expiry = min(cmp.Or(f.expiry, content.Expires), content.Expires)
	}
}

func (s *stored[L]) scanned(err error) {
	found := s.sweep.running
	switch {
	case s.closing:
	case err != nil && s.Whole:
		s.Alarms.BackOff(&s.sweep.next, s.scanWhole)
	case err != nil:
		s.sweep.running = nil
		s.Alarms.Cancel(&s.sweep.next)
		s.sweep.nextAt = 0
		s.Alarms.BackOff(&s.sweep.next, s.beginSweep)
	case s.Whole:
		s.openShared(found.shared)
		s.mergeWhole(found.own)
	default:
		s.sweep.next.Succeeded()
		s.crowds.swept, s.rollout.known = found.crowds, found.rollout.known
		// An empty world compares nothing, and then the last version is the one to remember.
		s.earlier = slices.Delete(s.earlier, 0, max(found.compared, len(found.earlier)-1))
		if names := found.instances.Passing(); len(names) > 0 {
			s.Passing(names)
		}
		if len(found.instances) > 0 {
			// Even a lasting one may send its visitors on to one that never opens.
			s.expectTidying()
		}
		s.readFinds(found)
	}
}

func (s *stored[L]) readFinds(found *survey) {
	if len(found.ids) > 0 && !s.closing {
		some := found.ids[:min(len(found.ids), idsAtOnce)]
		found.ids = found.ids[len(some):]
		s.request(saving.Read{Query: store.Query{IDs: some}}, func(batch) { s.readFinds(found) })
		return
	}
	s.sweep.running = nil
	if s.sweep.again && !s.closing {
		s.beginSweep()
		return
	}
	s.expectExpiry(&state.Data{Expires: found.expiry})
	if s.expires && !s.InInstance {
		// A server that has died may have left records which expire. And one on an older version may yet put entities
		// where this version has no ground, which is likeliest early in a roll-out, so the intervals begin short and double.
		now := s.Room.Clock()
		s.sweepIn(min(max(firstInterval, now-s.sweep.firstAt, restFactor*(now-s.sweep.lastAt)), sweepInterval))
	}
}

// expectExpiry sees to it that a sweep follows the end of a record which is not in memory.
func (s *stored[L]) expectExpiry(record *state.Data) {
	if record.Expires != 0 && !record.Flags.Has(state.Deleted) && !s.Whole {
		const longest = 24 * time.Hour
		s.sweepIn(max(min(record.Expires-s.Now(), longest), s.sweep.lastAt+sweepInterval-s.Room.Clock()))
	}
}

// expectTidying sees to it that a sweep follows, for an instance that may be left behind.
func (s *stored[L]) expectTidying() {
	if !s.InInstance {
		s.sweepIn(sweepInterval)
	}
}

func (s *stored[L]) sweepIn(wait time.Duration) {
	if at := s.Room.Clock() + wait; !s.closing && (!s.sweep.next.Pending() || at < s.sweep.nextAt) {
		s.sweep.nextAt = at
		s.Alarms.After(&s.sweep.next, wait, s.beginSweep)
	}
}

// claimWhole claims every map of the level.
func (s *stored[L]) claimWhole() {
	for number := range s.atlas.Index.Level.Maps {
		s.keep(s.atlas.Map(number).ID)
	}
	s.loadWhole()
}

// loadWhole reads a whole world, once nobody else can change its maps.
func (s *stored[L]) loadWhole() {
	if !s.Whole || s.claims.held < len(s.claims.byKey) {
		return
	}
	s.openErr = nil
	if s.sweep.running == nil && !s.sweep.loaded {
		s.scanWhole()
	}
}

func (s *stored[L]) scanWhole() {
	found := &survey{}
	s.sweep.running = found
	s.send(messages.ScanWorld{Visit: func(record store.Record) {
		if loaded := state.Load([]store.Record{record}); record.Map == store.Shared {
			found.shared = append(found.shared, loaded...)
		} else {
			found.own = append(found.own, loaded...)
		}
	}})
}

func (s *stored[L]) mergeWhole(all []state.Loaded) {
	// Stores differ in the order of a scan.
	slices.SortFunc(all, func(a, b state.Loaded) int { return cmp.Compare(a.ID, b.ID) })
	for _, loaded := range all {
		s.keep(state.ClaimFor(loaded.ID, loaded.Map))
		if made := state.CounterOf(loaded.ID); made.Session == s.counter.Session {
			s.counter.Made = max(s.counter.Made, made.Made)
		}
	}
	// No request has the number zero.
	s.intake.reads[0] = func(batch) { s.sweep.running, s.sweep.loaded = nil, true }
	s.news.Push(saving.Records{Reads: []uint64{0}, Loaded: all})
}
