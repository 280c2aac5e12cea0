package stream

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// level is the index that a stream works from, its retries, and its next version.
type level struct {
	stream *Stream
	// current holds the index. first is the request for the first one, and ahead that for the
	// content version which the room is about to move to.
	current, first, ahead *load
	// atlas is never nil.
	atlas *state.Atlas
	// edition rises with each content version. What was found in an earlier one must be looked for again.
	edition int
	retry   alarm
	err     error
	// unchecked are the names that the game gave before the level had loaded.
	unchecked []func() error
	// derived are the types that load with each chunk, beside its layout.
	derived []reflect.Type
	update  update
}

func (l *level) init(s *Stream) {
	*l = level{stream: s, atlas: state.NewAtlas(s.planner.Index, nil), edition: 1, derived: []reflect.Type{chunkType}}
	l.retry.ring = l.retryNow
}

func (l *level) loaded() bool { return l.current != nil }

func (l *level) id() asset.ID { return asset.ID{Location: l.stream.location, Type: indexType} }

func (l *level) request() {
	s := l.stream
	l.first = s.acquire(s.room.Version(), l.id(), s.config.Priority, l.arrived)
}

// storeOpened takes up an index that has waited for the store.
func (l *level) storeOpened() {
	if l.first != nil && l.first.arrived() {
		l.arrived(l.first)
	}
}

func (l *level) arrived(next *load) {
	s := l.stream
	l.first, l.err = nil, next.err
	switch {
	case next.err != nil:
		next.Release()
		s.backOff(&l.retry)
		s.timing.report(next.err)
		return
	case !l.loaded() && s.saving != nil && !s.saving.open:
		// The events that were fired decide what the level wants.
		l.first = next
		return
	}
	drop(&l.current)
	l.current = next
	l.edition++
	// Set before the planner drops chunks too, since that would end an update with nothing left to compare.
	l.update.left = s.chunks.held.Len()
	if index := next.loaded.Value.(*planner.Index); index != s.planner.Index {
		l.atlas = state.NewAtlas(index, s.config.Renamed)
		s.planner.Rebase(index)
		s.nearby.rebase(index)
		for _, problem := range index.Level.Problems {
			s.notices.report(problem)
		}
	}
	l.update.left = s.chunks.held.Len()
	unchecked := l.unchecked
	l.unchecked = nil
	for _, check := range unchecked {
		if err := check(); err != nil {
			s.notices.report(err)
		}
	}
	s.records.levelChanged()
	l.endUpdate()
	s.scheduler.wake()
}

func (l *level) retryNow() {
	if l.ahead != nil && l.ahead.err != nil {
		l.prepare(l.stream.room.Upcoming())
	}
	if l.err != nil && l.first == nil {
		l.request()
	}
}

// prepare loads the level of the version that the room is about to move to.
func (l *level) prepare(upcoming *asset.Version) {
	s := l.stream
	drop(&l.ahead)
	if s.closing {
		return
	}
	l.ahead = s.acquire(upcoming, l.id(), s.config.Priority, func(next *load) {
		if next.err != nil && l.inPlay() {
			s.backOff(&l.retry)
			s.timing.report(next.err)
		}
	})
}

func (l *level) inPlay() bool { return l.loaded() && l.stream.warming == nil }

// prepared keeps the room on its version for as long as the new one would take a level in play away.
func (l *level) prepared() bool {
	return l.ahead == nil || l.ahead.loaded != nil || l.ahead.err != nil && !l.inPlay()
}

func (l *level) follow() {
	next := l.ahead
	if next == nil {
		return
	}
	l.ahead = nil
	l.abandon()
	l.update.running = l.loaded()
	l.retry.succeeded()
	l.arrived(next)
}

// abandon ends whatever the level is waiting for.
func (l *level) abandon() {
	drop(&l.first)
	drop(&l.ahead)
	l.stream.alarms.cancel(&l.retry)
	l.update.abandon()
}

func (l *level) release() {
	if l.loaded() {
		l.current.Release()
	}
}

// check runs a check of names now, or else when the level has loaded.
func (l *level) check(names func() error) error {
	if l.loaded() {
		return names()
	}
	l.unchecked = append(l.unchecked, names)
	return nil
}

func (l *level) locate(place planner.Place) (planner.Spot, error) {
	index := l.atlas.Index
	spot, known := index.Locate(place)
	if !known {
		return spot, l.stream.unknown(index.Names.UnknownMap(place.Map))
	}
	return spot, l.checkPosition(place.Position)
}

func (l *level) checkPosition(position world.Vec) error {
	if state.Finite(position) {
		return nil
	}
	return l.stream.fail(fmt.Errorf("the position %v is not finite", position))
}

func (l *level) checkArea(area planner.Area) error {
	if err := checkArea(area); err != nil {
		return l.stream.fail(err)
	}
	_, err := l.locate(planner.Place{Map: area.Map})
	return err
}

// checkUnstarted guards what must be settled before any chunk loads.
func (l *level) checkUnstarted(function string) error {
	if l.stream.scheduler.ticks > 0 || l.loaded() {
		return l.stream.fail(errors.New(function + " must be called before the stream's first tick"))
	}
	return nil
}

// Require has a value of a type loaded with each chunk.
func (s *Stream) Require(required reflect.Type) error {
	err := s.level.checkUnstarted("Require")
	if err == nil && !slices.Contains(s.level.derived, required) {
		s.level.derived = append(s.level.derived, required)
	}
	return err
}
