package members

import (
	"cmp"
	"fmt"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/records"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
)

const (
	maxRequests = 65_536
	// maxChases is how often a request follows a record that has gone on to yet another map.
	maxChases = 4
)

// request is something to do with one record, which only a store may have. It holds the record, and acts in a step.
type request struct {
	id string
	// key is the claim that it takes first, or "".
	key string
	// needs reports that the request must own a record, and so claim the map that it turns out to be in.
	needs func(*Member) bool
	// describes has a record made for a level object that has none.
	describes bool
	// apply is given the record, or nil if there is none. done follows in the same step.
	apply func(*Member) error
	done  func(error)

	// holds has the latest last.
	holds []*records.Hold
	// probe stands for a level object with no record while that is looked up.
	probe *Member
	err   error
}

func always(*Member) bool { return true }

func never(*Member) bool { return false }

// requests are answered in the order in which they were made.
type requests = fifo.Queue[*request]

func (s *Set) request(next *request) error {
	if s.requests.Len() >= maxRequests {
		return s.notices.Fail(fmt.Errorf("%w: %d requests have yet to be answered", fault.ErrOverloaded, maxRequests))
	}
	if err := cmp.Or(s.closed, state.CheckID(next.id)); err != nil {
		return s.notices.Fail(err)
	}
	s.hold(next, next.key)
	s.requests.Push(next)
	s.config.Wake()
	return nil
}

func (s *Set) hold(r *request, key string) {
	r.key = key
	r.holds = append(r.holds, s.records.HoldRecord(r.id, key, s.config.Wake))
}

// AfterRequests calls done in a step, once the requests so far have been answered and the world is writable or
// closed, or once they have failed all together.
func (s *Set) AfterRequests(done func(error)) {
	s.requests.Push(&request{done: done})
	s.config.Wake()
}

// Requests counts those that have not been answered.
func (s *Set) Requests() int { return s.requests.Len() }

// FailRequests ends every request, each in a step of its own.
func (s *Set) FailRequests(cause error) {
	for range s.requests.Len() {
		next := s.requests.Pop()
		s.release(next)
		next.err = cause
		s.requests.Push(next)
	}
}

func (s *Set) release(r *request) {
	for _, hold := range r.holds {
		s.records.Drop(hold)
	}
	r.holds = nil
	if r.probe != nil {
		r.probe.object.Withdraw()
	}
}

// HasRequestStep reports that the first request can go on. One that has not failed needs a world that is writable.
func (s *Set) HasRequestStep(writable bool) bool {
	if s.requests.Len() == 0 {
		return false
	}
	first := *s.requests.First()
	if first.err != nil || first.id == "" {
		return first.err != nil || writable || s.closed != nil
	}
	hold := first.holds[len(first.holds)-1]
	return writable && (hold.Ready || hold.Refusal != nil) && (first.probe == nil || !s.lookups.Waiting(first.probe) || first.probe.object.Failed())
}

// RequestStep answers the first request, or takes it one claim or one look-up further.
func (s *Set) RequestStep() {
	next := *s.requests.First()
	var m *Member
	if next.err == nil && next.id != "" {
		answered := false
		m, answered, next.err = s.resolve(next)
		if !answered {
			return
		}
	}
	s.requests.Pop()
	defer s.release(next)
	s.notices.Guard("the answer to a request", func() {
		if next.err == nil && next.apply != nil {
			next.err = next.apply(m)
		}
		next.done(s.notices.Fail(next.err))
	})
}

// resolve returns a request's record, once the request has all that it needs.
func (s *Set) resolve(r *request) (m *Member, answered bool, err error) {
	hold := r.holds[len(r.holds)-1]
	if !hold.Ready {
		return nil, true, fmt.Errorf("%q: %w", r.id, hold.Refusal)
	}
	s.config.Record(r.id)
	m = s.memberOf(s.table.Find(r.id))
	if m != nil && s.records.Outdated(m.record, hold) {
		s.forget(m)
		m = nil
	}
	if m == nil && r.describes {
		m, answered, err = s.describeFor(r)
		if !answered || err != nil {
			return nil, answered, err
		}
	}
	switch {
	case m != nil && m.Flags.Has(state.Damaged):
		return nil, true, damaged(m.Data)
	case m == nil || !r.needs(m) || s.records.Owns(m.record):
		return m, true, nil
	case len(r.holds) > maxChases:
		return nil, true, fault.Explain(store.ErrOwned, "%q keeps moving between servers: try again", r.id)
	}
	s.hold(r, state.ClaimFor(r.id, m.Site().Map))
	return nil, false, nil
}

// describeFor returns the record of the level object with a request's id, which it makes if need be, or nil if
// the level has no such object.
func (s *Set) describeFor(r *request) (m *Member, answered bool, err error) {
	if entity := s.config.Find(r.id); entity != nil {
		return entity.Remember(), true, nil
	}
	if r.probe == nil {
		data := state.Parse(r.id)
		if data == nil {
			return nil, true, nil
		}
		r.probe = &Member{record: &record{Content: state.Content{Data: data}}}
	}
	probe := r.probe
	if !s.view.HasMap(probe.Home.Map) {
		return nil, true, nil
	}
	if r.key != probe.Home.Map && !s.records.Complete() {
		// Nobody else may give the object a record meanwhile.
		s.hold(r, probe.Home.Map)
		return nil, false, nil
	}
	home, made, _ := s.homeOf(probe.Data)
	if known := probe.object.In(s.version); !home.Loaded() {
		made = known.Recipe
		if known.Failed() {
			return nil, true, fmt.Errorf("the object of %q can't be loaded", r.id)
		}
		if known.Result == placement.Unknown {
			s.lookups.Ask(probe)
			return nil, false, nil
		}
	}
	if made == nil {
		return nil, true, nil
	}
	if m = s.memberOf(s.table.Match(made.Subject(probe.Data.Index))); m != nil {
		return m, true, nil
	}
	return s.describe(s.table, made, probe.Data.Index), true, nil
}
