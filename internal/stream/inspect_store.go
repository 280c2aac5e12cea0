package stream

import (
	"errors"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// A change that is unsaved for slowAfter beyond its interval means that the store is slow.
const slowAfter = 5 * time.Second

// StoreStatus is how a stream is getting on with its store.
type StoreStatus struct {
	Store         store.Store
	World, Server string
	// Instance is the stream's, or "".
	Instance string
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
	report := s.records.Report()
	status = StoreStatus{
		Store: s.config.Store, World: s.config.World, Instance: s.config.Instance, Server: s.config.Server.Name, Session: report.Session, State: "open",
		Claims: report.Claims, MaxUnsaved: s.config.MaxUnsaved, Err: report.Trouble,
	}
	if status.Err == nil && report.UnsavedAge-s.config.SaveInterval > slowAfter {
		status.Err = errors.New("the store is slow: a commit has not ended")
	}
	if s.status.Full != nil {
		status.Err = errors.Join(s.status.Full, status.Err)
	}
	switch {
	case !s.status.Open, s.ended != nil && s.held.Clearing():
		// After a lost lease, the entities of the old session despawn before the new one counts.
		status.State = "opening"
	case s.status.Lapsed:
		status.State, status.Err = "lapsed", errors.Join(fault.Explain(notices.ErrLeaseLost, "the server could not renew its lease, so every chunk is deactivated"), status.Err)
	case s.records.Draining():
		status.State = "draining"
	}
	return status, s.records.Stored()
}

// MapClaimed returns the map that a store's key stands for, or nil.
func (s *Stream) MapClaimed(key string) *world.Map {
	if number, known := s.held.Atlas.Number(key); known {
		return &s.held.Atlas.Index.Level.Maps[number]
	}
	return nil
}

// InstanceClaimed returns the instance that a store's key is of, or "", and whether the key is a map's.
func InstanceClaimed(key string) (instance string, isMap bool) {
	_, inLevel := state.SplitMap(key)
	return state.InstanceOf(key), inLevel != ""
}

// FireByHand is [Stream.Fire], but nothing saves or exports the event, and Unfire takes it back.
func (s *Stream) FireByHand(event string) error { return s.fire(planner.ByHand, event) }

// Unfire reports whether the event had been fired by hand.
func (s *Stream) Unfire(event string) bool {
	defer s.planned()
	return s.planner.Unfire(event)
}
