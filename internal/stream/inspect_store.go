package stream

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/saved"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

const (
	// failureShownFor outlasts the pause between two reports of a call that keeps failing.
	failureShownFor = 20 * time.Second
	// A change that is unsaved for this long after its interval means that the store is slow.
	slowAfter = 5 * time.Second
)

// StoreStatus is how a stream is getting on with its store.
type StoreStatus struct {
	Store         store.Store
	World, Server string
	// Session is the number of the stream's, or zero until that has opened.
	Session uint64
	// State is "opening", "open", "lapsed" or "draining".
	State string
	// Claims counts the maps and the parked entities that the stream may write.
	Claims, MaxUnsaved int
	// Err is what is wrong now, or nil.
	Err error
}

// StoreStatus reports whether the stream has a store.
func (s *Stream) StoreStatus() (status StoreStatus, stored bool) {
	sv := s.saving
	if sv == nil {
		return status, false
	}
	status = StoreStatus{
		Store: s.config.Store, World: s.config.World, Server: sv.server, Session: s.records.counter.Session, State: "open",
		Claims: sv.claims.held, MaxUnsaved: s.config.MaxUnsaved, Err: sv.trouble(),
	}
	switch {
	case !sv.open:
		status.State = "opening"
		status.Session = 0
	case sv.lapsed:
		status.State = "lapsed"
	case sv.draining:
		status.State = "draining"
	}
	return status, true
}

var errSlowStore = errors.New("the store is slow: a commit has not ended")

func (sv *saving) trouble() error {
	s := sv.stream
	cause := cmp.Or(sv.progress.Err, sv.openErr)
	if cause == nil && s.room.Clock()-sv.failedAt < failureShownFor {
		cause = sv.failure
	}
	if _, age := sv.unsaved(); cause == nil && age-s.config.SaveInterval > slowAfter {
		cause = errSlowStore
	}
	switch {
	case sv.lapsed:
		return errors.Join(fmt.Errorf("every chunk is deactivated: %w", ErrLeaseLost), cause)
	case sv.full():
		return errors.Join(sv.fullError(), cause)
	}
	return cause
}

// MapClaimed returns the map that a store's key stands for, or nil.
func (s *Stream) MapClaimed(key string) *world.Map {
	if number, known := s.level.atlas.Number(key); known {
		return &s.level.atlas.Index.Level.Maps[number]
	}
	return nil
}

// Firing is an event that the inspector has fired, and can take back.
type Firing struct {
	stream *Stream
	inner  *planner.Firing
	cause  planner.Cause
	// order is that of the event's stored record before, or zero if it had none.
	order uint64
}

// FireUndoably is [Stream.Fire] with a way back.
func (s *Stream) FireUndoably(event string) (*Firing, error) {
	firing := &Firing{stream: s, cause: planner.Cause{Kind: planner.ByEvent, Name: event}}
	if stored := firing.record(); stored != nil {
		firing.order = stored.Order
	}
	var err error
	firing.inner, err = s.planner.Undoable(func() error { return s.Fire(event) })
	return firing, err
}

func (f *Firing) record() *record {
	if f.stream.saving == nil {
		return nil
	}
	return f.stream.records.round.table.Get(saved.Event(f.cause, 0).ID)
}

// Stands is false once the firing has been undone, or the game has fired the same event.
func (f *Firing) Stands() bool { return f.inner.Stands() }

// Undo also takes the firing out of the store.
func (f *Firing) Undo() {
	if !f.Stands() {
		return
	}
	s := f.stream
	f.inner.Undo()
	s.planned()
	stored, table := f.record(), s.records.round.table
	switch {
	case stored == nil:
	case !slices.Contains(s.planner.Fired(), f.cause):
		table.Delete(stored)
	case f.order != 0:
		table.Edit(stored, stored.Position, func(data *state.Data) { data.Order = f.order })
	}
}
