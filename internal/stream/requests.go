package stream

import (
	"context"
	"fmt"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/fifo"
	saver "github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
)

const (
	maxRequests = 65_536
	// maxChases is how often a request follows a record that has gone on to yet another map.
	maxChases = 4
)

// request is something to do with one record, which the store has: it takes a claim, reads the record,
// and then acts in a step.
type request struct {
	id string
	// key is the claim that it needs, or "" for none.
	key string
	// apply is given the record, or nil if there is none. done follows in the same step.
	apply func(*resident) error
	done  func(error)
	// chases is how many more times it may follow the record to another map.
	chases int
	// naming is set for a spawn, which needs the map of an earlier entity of its name only if that has expired.
	naming bool

	claim *claim
	// nameClaim is the one that a spawn had before it went on to that map.
	nameClaim *claim
	read      read
	err       error
	// answered is set once it has all that it needs, and released once it may show that.
	answered, released bool
}

// requests are answered in the order in which they were made.
type requests struct {
	saving     *saving
	queue      fifo.Queue[*request]
	unanswered int
	// hidden have yet to be released by a lockstep tick.
	hidden []*request
}

func (rs *requests) add(next *request) error {
	sv := rs.saving
	if rs.queue.Len() >= maxRequests {
		return fmt.Errorf("%w: the store has yet to answer %d", fault.ErrOverloaded, maxRequests)
	}
	rs.queue.Push(next)
	rs.unanswered++
	sv.intake.wanted[next.id]++
	next.released = sv.stream.timing.showsLoading()
	if !next.released {
		rs.hidden = append(rs.hidden, next)
	}
	if next.key != "" {
		next.claim = sv.claims.forKey(next.key)
	}
	if next.claim == nil || next.claim.held || next.claim.refusal != nil {
		rs.claimed(next)
	} else {
		next.claim.requests = append(next.claim.requests, next)
	}
	return nil
}

// after calls done once the requests so far have been dealt with, or have failed all together. If the
// room ends first, and never takes another step, done is told so on some other goroutine.
func (rs *requests) after(done func(error)) {
	if rs.queue.Len() == 0 {
		done(nil)
		return
	}
	stop := context.AfterFunc(rs.saving.stream.room.Life(), func() { done(fault.ErrClosed) })
	next := &request{answered: true, released: true, apply: func(*resident) error { return nil }}
	next.done = func(err error) {
		if stop() {
			done(err)
		}
	}
	rs.queue.Push(next)
}

// alter changes a record wherever it is, if no other server has its map. mapID is where it was last seen.
func (rs *requests) alter(id, mapID string, done func(error), change func(*resident)) {
	s := rs.saving.stream
	err := s.checkRunning()
	if err == nil {
		err = rs.add(&request{id: id, key: state.ClaimFor(id, mapID), done: done, chases: maxChases, apply: func(kept *resident) error {
			if kept != nil && !rs.saving.owns(kept) {
				return fmt.Errorf("%q could not be changed: %w", id, store.ErrOwned)
			}
			change(kept)
			return nil
		}})
	}
	if err != nil {
		done(err)
	}
}

func (rs *requests) claimed(next *request) {
	if next.answered {
		return
	}
	if next.claim != nil && !next.claim.held {
		rs.answer(next, fmt.Errorf("%q: %w", next.id, next.claim.refusal))
		return
	}
	asked := saver.Read{Query: store.Query{IDs: []string{next.id}}}
	if kept := rs.saving.stream.records.round.table.Get(next.id); kept != nil && (kept.Flags.Has(state.Deleted) || !rs.saving.owns(kept.Local)) {
		// It has ended or left the stream's claims. Until that is durable, what the store has could be from before.
		asked.After = kept.Changed()
	}
	next.read.number = rs.saving.intake.request(asked, func(answer read) {
		next.read = answer
		rs.answer(next, nil)
	})
}

func (rs *requests) answer(next *request, err error) {
	if !next.answered {
		next.answered = true
		rs.unanswered--
	}
	next.err = err
	rs.saving.stream.scheduler.wake()
}

func (rs *requests) release() {
	for _, each := range rs.hidden {
		each.released = true
	}
	rs.hidden = nil
}

// failAll ends every request, each in a step of its own.
func (rs *requests) failAll(err error) {
	for range rs.queue.Len() {
		next := rs.queue.Pop()
		rs.letGo(next)
		next.released = true
		rs.answer(next, err)
		rs.queue.Push(next)
	}
}

func (rs *requests) letGo(next *request) {
	sv := rs.saving
	if next.id == "" {
		return
	}
	sv.intake.cancel(next.read.number)
	sv.intake.unwant(next.id)
	if next.claim != nil {
		sv.claims.drop(next.claim)
	}
	if next.nameClaim != nil {
		sv.claims.drop(next.nameClaim)
	}
	next.id, next.claim, next.nameClaim = "", nil, nil
}

func (rs *requests) hasStep() bool {
	if rs.queue.Len() == 0 {
		return false
	}
	first := *rs.queue.First()
	return first.answered && first.released && (first.err != nil || rs.saving.writable())
}

func (rs *requests) step() {
	sv, s := rs.saving, rs.saving.stream
	next := rs.queue.Pop()
	defer rs.letGo(next)
	if next.err == nil {
		kept := s.records.get(next.id)
		if kept != nil && sv.forgetIfGone(kept, next.read) {
			kept = nil
		}
		if rs.mustChase(next, kept) {
			rs.chase(next, kept)
			return
		}
		next.err = next.apply(kept)
	}
	s.notices.guard("the answer to a request", func() { next.done(s.fail(next.err)) })
}

// chase makes a request again, for the map that its record is in. A spawn keeps its claim on the name.
func (rs *requests) chase(last *request, kept *resident) {
	next := &request{
		id: last.id, key: state.ClaimFor(last.id, kept.Site().Map), apply: last.apply, done: last.done, chases: last.chases - 1, naming: last.naming,
	}
	switch {
	case last.nameClaim != nil:
		next.nameClaim, last.nameClaim = last.nameClaim, nil
	case last.naming:
		next.nameClaim, last.claim = last.claim, nil
	}
	// Its own place in the queue has just become free.
	_ = rs.add(next)
}

// mustChase reports that a request needs the claim on the map that its record has turned out to be in.
func (rs *requests) mustChase(next *request, kept *resident) bool {
	if kept == nil || next.chases == 0 || kept.Flags.Has(state.Damaged) {
		return false
	}
	// Whether the stream has that claim already may depend on timing, which a lockstep room must not show.
	s := rs.saving.stream
	lacksClaim := kept.live == nil && next.key != state.ClaimFor(next.id, kept.Site().Map)
	if next.naming {
		return lacksClaim && kept.Expired(s.records.timers.now())
	}
	return !rs.saving.owns(kept) || lacksClaim && !s.timing.showsLoading()
}
