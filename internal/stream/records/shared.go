package records

import (
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/retry"
	"github.com/greenroom/greenroom/internal/stream/saved"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
)

// pollInterval is how often a level that has events looks for those that other servers have fired.
const pollInterval = time.Second

type sharedRecord = state.Record[struct{}]

// shared are the records of the whole world, which any server may write: the fired events, and the clock of
// a lockstep world.
type shared struct {
	table *state.Table[struct{}]
	// open is set once they have been read. early is what was fired before that.
	open  bool
	early []planner.Cause
	// incoming are from a read that is not yet wholly in. A firing would delete them, since the stream hasn't heard of them.
	incoming []state.Content
	// changed is set until the stream has taken the present list of events.
	changed bool
	poll    retry.Alarm
	// epoch is what a whole world's clock read at room time zero.
	epoch time.Duration
}

func (s *stored[L]) openShared(records []state.Loaded) {
	for number := range records {
		s.merge(&records[number], batch{})
	}
	s.mergeIncoming(batch{})
	switch clock := s.shared.table.Get(state.ClockID); {
	case s.Whole && clock != nil:
		s.shared.epoch, s.counter.Made = clock.Returns-s.Room.Now(), clock.Order
	case s.Whole:
		// Only differences of time show, and this start lets the world be opened in real time too.
		s.shared.epoch = wallClock() - s.Room.Now()
	case clock != nil:
		// Timers go by the wall clock from now on.
		s.shared.table.Delete(clock)
	}
	s.shared.open = true
	for _, cause := range s.shared.early {
		others := slices.DeleteFunc(s.fired(), func(other planner.Cause) bool { return other == cause })
		s.NoteFired(append(others, cause), true)
	}
	s.shared.early, s.shared.changed = nil, true
}

// saveClock puts a whole world's time into this tick's changes.
func (s *stored[L]) saveClock() {
	if s.Whole && s.sweep.loaded {
		s.putShared(state.Clock(s.Now(), s.counter.Made))
	}
}

func (s *stored[L]) putShared(content state.Content) {
	table, data := s.shared.table, *content.Data
	record := table.Find(content.ID)
	if record == nil {
		record = table.Create(content)
	}
	table.Edit(record, record.Position, func(edited *state.Data) { *edited = data })
}

func (s *stored[L]) mergeIncoming(from batch) {
	table := s.shared.table
	for _, content := range s.shared.incoming {
		record := table.Get(content.ID)
		if record == nil {
			record = &sharedRecord{Content: content}
			table.Insert(record)
		} else if record.Changed() <= from.durable {
			table.Replace(record, content)
		}
		record.Batch = from.number
	}
	s.shared.incoming = nil
}

func (s *stored[L]) events() (events []*sharedRecord) {
	for _, records := range s.shared.table.Squares() {
		events = slices.AppendSeq(events, records)
	}
	return slices.DeleteFunc(events, func(each *sharedRecord) bool { return each.ID == state.ClockID })
}

func (s *stored[L]) fired() []planner.Cause {
	var contents []state.Content
	for _, event := range s.events() {
		contents = append(contents, event.Content)
	}
	return saved.Fired(contents)
}

func (s *stored[L]) TakeFired() (fired []planner.Cause, changed bool) {
	if !s.shared.changed {
		return nil, false
	}
	s.shared.changed = false
	return s.fired(), true
}

// exclusive reports a whole world or an instance. Until it is open it may be another server's, so nothing is written.
func (s *stored[L]) exclusive() bool { return s.Whole || s.InInstance }

// NoteFired writes as few records as will give that order. The time orders a new firing among those of other servers.
func (s *stored[L]) NoteFired(fired []planner.Cause, fresh bool) {
	if !s.shared.open {
		s.shared.early = fired
		// A close must not pass the event by.
		if !s.exclusive() {
			s.putShared(saved.Event(fired[len(fired)-1], uint64(s.Now())+uint64(len(fired))))
		}
		return
	}
	table, listed, last := s.shared.table, map[string]bool{}, uint64(0)
	for number, cause := range fired {
		event := saved.Event(cause, max(last+1, uint64(s.Now())))
		listed[event.ID] = true
		record := table.Find(event.ID)
		if record == nil || record.Order <= last || fresh && number == len(fired)-1 {
			if record != nil {
				event.Order = max(event.Order, record.Order+1)
			}
			s.putShared(event)
		}
		last = table.Find(event.ID).Order
	}
	for _, event := range s.events() {
		if !listed[event.ID] {
			table.Delete(event)
		}
	}
	// Other servers should act on it soon.
	s.urgent = true
}

func (s *stored[L]) pollEventsLater() {
	if !s.Whole && !s.InInstance && !s.closing && s.atlas.Index.CanFire() {
		s.Alarms.After(&s.shared.poll, pollInterval, s.pollEvents)
	}
}

func (s *stored[L]) pollEvents() {
	s.request(saving.Read{Query: store.Query{Areas: []store.Area{{Map: store.Shared}}}}, func(answer batch) {
		s.mergeIncoming(answer)
		for _, event := range s.events() {
			if event.Batch < answer.number && event.Changed() <= answer.durable {
				s.shared.table.Forget(event)
			}
		}
		s.shared.changed = true
		s.Changed()
		s.pollEventsLater()
	})
}
