package greenroom

import (
	"strconv"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/world"
)

// Observer is a point that chunks stream around, such as a player. Use it on the room's goroutine;
// no method blocks. What it is told takes effect in the next tick.
type Observer struct {
	stream *Stream
	inner  planner.Observer
	// doubtful is set while its stall waits to be looked at, and unplanned until it first has been
	// since it was put somewhere.
	doubtful, unplanned bool

	// stallSeat is its index among the stalled, plus one.
	stallSeat  int
	stalledOn  *Chunk
	stallBegan time.Duration
	progress   float64
}

// Observe adds an observer at a place. A place with a Map confines it to that map. A map that the
// level lacks, or a position that is not finite, is reported to OnError, and nothing streams around it.
func (s *Stream) Observe(place Place) *Observer {
	s.observersMade++
	observer := &Observer{stream: s}
	observer.inner.Owner, observer.inner.Name = observer, strconv.Itoa(s.observersMade)
	s.planner.Observe(&observer.inner, planner.Place(place), planner.Radii{})
	observer.placed()
	return observer
}

// Name returns the observer's name. The default is its number in the stream, counting from 1.
func (o *Observer) Name() string { return o.inner.Name }

// SetName sets the name that the inspector shows.
func (o *Observer) SetName(name string) { o.inner.Name = name }

// Place returns where the observer was last put.
func (o *Observer) Place() Place { return Place(o.inner.Place()) }

// Move goes to another position on the same floor of the same map. It allocates nothing. A position
// that is not finite is reported to OnError and ignored.
func (o *Observer) Move(position world.Vec) {
	if !finite(position) {
		o.stream.report(o.stream.checkPosition(position))
		return
	}
	if o.inner.Move(position); !o.stream.work.Queued() {
		o.stream.wake()
	}
}

// Teleport goes to any place: another floor, another map, or from one map to the whole world.
func (o *Observer) Teleport(place Place) {
	if !o.inner.Removed() {
		o.inner.Jump(planner.Place(place))
		o.placed()
	}
}

func (o *Observer) placed() {
	s, place := o.stream, o.Place()
	if !o.unplanned {
		o.unplanned = true
		s.unplanned++
	}
	err := s.checkPosition(place.Position)
	if err == nil && place.Map != "" {
		err = s.checkNames(func() error { _, err := s.locate(place); return err })
	}
	if err != nil {
		s.report(err)
	}
	if s.level == nil {
		o.doubt()
	}
	s.wake()
}

// Radii returns the radii in force. Defaults that depend on the level are right once it has loaded.
func (o *Observer) Radii() Radii { return Radii(o.inner.Radii()) }

// SetRadii gives the observer radii of its own. The zero value returns it to the stream's.
func (o *Observer) SetRadii(radii Radii) error {
	if err := planner.Radii(radii).Check(); err != nil {
		return asset.At(o.stream.location, err)
	}
	o.inner.SetRadii(planner.Radii(radii))
	o.stream.wake()
	return nil
}

// Stalled reports that the observer has reached a chunk that is not ready, as of the last tick. The
// game should hold its player meanwhile.
func (o *Observer) Stalled() bool { return o.stallSeat > 0 }

// Ready reports that every chunk within the observer's active radius was ready at the last tick.
func (o *Observer) Ready() bool {
	if o.unplanned || o.inner.Removed() {
		return false
	}
	missing, _ := o.survey(true)
	return missing == nil
}

// Remove ends the observer. Its chunks stay for the grace time. It can be called again.
func (o *Observer) Remove() {
	if !o.inner.Removed() {
		o.inner.Remove()
		o.doubt()
	}
}
