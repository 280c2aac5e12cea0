package records

import (
	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/store"
)

// recordsPerStep is how many records one step merges or lets go.
const recordsPerStep = 32

// batch is one answer of the store's.
type batch struct {
	// number counts from 1, and durable is the last tick that the store had when it was asked.
	number, durable uint64
}

// intake brings records in from the store, and lets them go once they are saved and nothing holds them.
type intake[L any] struct {
	reads map[uint64]func(batch)
	// requests and batches count those that have begun, and merged the records of the last batch that are in.
	requests, batches uint64
	merged            int
	// sentTo has the last tick in which a record went into each map that the stream didn't have.
	sentTo map[string]uint64
	// doubted asks again for the records of this batch that may have come back since the stream let them go.
	doubted saving.Read

	pins map[string]*pin[L]
	// released records may leave memory. The unsaved ones can't until the horizon has passed their last change.
	released, unsaved fifo.Queue[*state.Record[L]]
	horizon           uint64
}

func (s *stored[L]) request(read saving.Read, done func(batch)) (number uint64) {
	s.intake.requests++
	read.Number = s.intake.requests
	s.intake.reads[read.Number] = done
	s.send(messages.ReadRecords{Read: read})
	return read.Number
}

// mergeSome takes in a part of a batch, and reports whether that was the last.
func (s *stored[L]) mergeSome(news saving.Records) (done bool) {
	in := &s.intake
	if in.merged == 0 {
		in.batches++
	}
	this := batch{in.batches, news.Durable}
	for end := min(in.merged+recordsPerStep, len(news.Loaded)); in.merged < end; in.merged++ {
		s.merge(&news.Loaded[in.merged], this)
	}
	if in.merged < len(news.Loaded) {
		return false
	}
	in.merged = 0
	if len(in.doubted.Query.IDs) > 0 {
		s.request(in.doubted, func(batch) {})
		in.doubted = saving.Read{}
	}
	for _, number := range news.Reads {
		if done := in.reads[number]; done != nil {
			delete(in.reads, number)
			done(this)
		}
	}
	return true
}

// merge takes in one record. The stream's own copy is better if it has the claim on that, or has changed
// it since the store was asked.
func (s *stored[L]) merge(loaded *state.Loaded, from batch) {
	s.reportDamage(loaded)
	if loaded.Map == store.Shared {
		if loaded.Err == nil {
			s.shared.incoming = append(s.shared.incoming, loaded.Content)
		}
		return
	}
	record := s.table.Get(loaded.ID)
	switch {
	case record == nil:
		record = &state.Record[L]{Content: loaded.Content}
		s.table.Insert(record)
		s.countCrowd(record.Content, -1)
	case record.Changed() > from.durable:
		record.Batch = from.number
		if loaded.Claimed && !loaded.Arrived && (!s.Owns(record) || record.Flags.Has(state.Deleted)) {
			// A commit can land long before its answer, so another server may have put the record here since.
			doubted := &s.intake.doubted
			doubted.Query.IDs, doubted.After = append(doubted.Query.IDs, record.ID), max(doubted.After, record.Changed())
		}
		return
	case s.Owns(record) && !record.Flags.Has(state.Deleted):
		record.Batch = from.number
		if loaded.Arrived {
			s.table.Touch(record)
		}
		return
	default:
		// Even the name of a deleted record may be another server's by now.
		s.table.Replace(record, loaded.Content)
	}
	record.Batch, record.Right = from.number, nil
	if loaded.Claimed && loaded.Err == nil {
		record.Right = s.claims.right(state.ClaimFor(loaded.ID, loaded.Map))
	}
	if loaded.Arrived && loaded.Err == nil && s.Owns(record) {
		// Writing it again tells the store that it has been seen.
		s.received++
		s.table.Touch(record)
	}
	s.listener.Merged(record)
}

// reportDamage reports a damaged record once, however often it is read.
func (s *stored[L]) reportDamage(loaded *state.Loaded) {
	const maxRemembered = 4096
	if loaded.Err == nil || s.damaged[loaded.ID] {
		return
	}
	if s.damaged == nil || len(s.damaged) >= maxRemembered {
		s.damaged = map[string]bool{}
	}
	s.damaged[loaded.ID] = true
	s.Notices.ReportLoad(s.Notices.Fail(loaded.Err))
}

func (s *stored[L]) Release(record *state.Record[L]) {
	if !record.Released && s.mayLeave(record) {
		record.Released = true
		s.queueRelease(record)
	}
}

// mayLeave reports that a record in the table is over, or could be read again.
func (s *stored[L]) mayLeave(record *state.Record[L]) bool {
	return s.table.Holds(record) && (record.Flags.Has(state.Deleted) || !s.Whole && !record.Flags.Has(state.Transient))
}

func (s *stored[L]) queueRelease(record *state.Record[L]) {
	s.intake.released.Push(record)
	if s.intake.released.Len() == 1 {
		s.Changed()
	}
}

func (s *stored[L]) HasEviction() bool { return s.intake.released.Len() > 0 }

func (s *stored[L]) EvictStep() {
	in := &s.intake
	for count := 0; count < recordsPerStep && in.released.Len() > 0; count++ {
		record := in.released.Pop()
		if record.Changed() > in.horizon {
			in.unsaved.Push(record)
			continue
		}
		if pinned := in.pins[pinOf(record.ID)]; pinned != nil {
			pinned.released = append(pinned.released, record)
			continue
		}
		record.Released = false
		if s.mayLeave(record) && s.listener.Evict(record) {
			s.table.Forget(record)
			s.countCrowd(record.Content, 1)
			s.expectExpiry(record.Data)
		}
	}
}
