package stream

import (
	"strconv"

	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// Observer is a point that chunks stream around.
type Observer struct {
	index  roster.Index
	stream *Stream
	inner  planner.Observer
	stall  stall
	views  []*View
}

// RosterIndex is for the stream's roster of observers.
func (o *Observer) RosterIndex() *roster.Index { return &o.index }

// Observe adds an observer at a place.
func (s *Stream) Observe(place planner.Place) *Observer {
	s.stalls.made++
	observer := &Observer{stream: s}
	observer.stall.observer = observer
	observer.inner.Name, observer.inner.Reached = strconv.Itoa(s.stalls.made), observer.recheck
	s.stalls.observers.Add(observer)
	s.planner.Observe(&observer.inner, place, planner.Radii{})
	observer.placed()
	return observer
}

// Name returns the observer's name.
func (o *Observer) Name() string { return o.inner.Name }

// SetName sets the name that the inspector shows.
func (o *Observer) SetName(name string) { o.inner.Name = name }

// Place returns where the observer was last put.
func (o *Observer) Place() planner.Place { return o.inner.Place() }

// Move goes to another position on the same floor of the same map.
func (o *Observer) Move(position world.Vec) {
	s := o.stream
	if !state.Finite(position) {
		s.notices.report(s.level.checkPosition(position))
		return
	}
	if len(o.views) > 0 && position != o.Place().Position {
		s.nearby.stir()
	}
	o.inner.Move(position)
	s.scheduler.streak = nil
	if !s.scheduler.work.Queued() {
		s.scheduler.wake()
	}
}

// Teleport goes to any place.
func (o *Observer) Teleport(place planner.Place) {
	if !o.inner.Removed() {
		o.inner.Jump(place)
		o.placed()
	}
}

func (o *Observer) placed() {
	s, place := o.stream, o.Place()
	if !o.stall.unplanned {
		o.stall.unplanned = true
		s.stalls.unplanned++
	}
	err := s.level.checkPosition(place.Position)
	if err == nil && place.Map != "" {
		err = s.level.check(func() error {
			_, err := s.level.locate(place)
			return err
		})
	}
	if err != nil {
		s.notices.report(err)
	}
	if !s.level.loaded() {
		o.recheck()
	}
	s.nearby.stir()
	s.scheduler.wake()
}

// Radii returns the radii in force.
func (o *Observer) Radii() planner.Radii { return o.inner.Radii() }

// SetRadii gives the observer radii of its own.
func (o *Observer) SetRadii(radii planner.Radii) error {
	if err := radii.Check(); err != nil {
		return o.stream.fail(err)
	}
	o.inner.SetRadii(radii)
	o.stream.scheduler.wake()
	return nil
}

// Stalled reports that the observer has reached a chunk that is not ready.
func (o *Observer) Stalled() bool { return o.stall.Listed() }

// Ready reports that every chunk within the observer's active radius was ready at the last tick.
func (o *Observer) Ready() bool {
	if o.stall.unplanned || o.inner.Removed() {
		return false
	}
	if tally := o.inner.Tally(); tally != nil {
		return o.stream.chunks.lackingIn(tally) == 0
	}
	for entry := range o.inner.Surroundings(true) {
		if o.stream.chunks.of(entry).lacking() {
			return false
		}
	}
	return true
}

// Elsewhere returns the chunk that the observer stands in, if another server has it.
func (o *Observer) Elsewhere() *Chunk {
	if o.stream.chunks.byState[ChunkElsewhere] == 0 {
		return nil
	}
	if chunk := o.stream.ChunkAt(o.Place()); chunk.elsewhere() {
		return chunk
	}
	return nil
}

// Remove ends the observer and its views.
func (o *Observer) Remove() {
	if o.inner.Removed() {
		return
	}
	o.inner.Remove()
	o.stream.stalls.observers.Remove(o)
	for len(o.views) > 0 {
		o.views[0].Close()
	}
	o.recheck()
}
