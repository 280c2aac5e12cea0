package stream

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/stream/space"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// ViewConfig has the fields of greenroom.ViewConfig.
type ViewConfig struct {
	Enter, Leave     float64
	OnEnter, OnLeave func(*Entity)
}

// View tells an observer which entities come into its sight and go out of it.
type View struct {
	index    roster.Index
	observer *Observer
	config   ViewConfig
	sight    space.View[*Entity]
	closed   bool
}

// RosterIndex is for the stream's roster of views.
func (v *View) RosterIndex() *roster.Index { return &v.index }

// viewing gives each view a turn in every tick in which something has changed, as far as the budget goes.
type viewing struct {
	views roster.Roster[*View]
	// due counts the views that have yet to be looked at, from cursor on and round.
	due, cursor int
	// current has news to tell.
	current *View
	closing fifo.Queue[*View]
	// stirred is set when an entity or an observer has moved since the round began.
	stirred bool
	// changes is what the count of the space was then.
	changes uint64
}

// Watch gives the observer a view.
func (o *Observer) Watch(config ViewConfig) (*View, error) {
	s := o.stream
	config.Leave = cmp.Or(config.Leave, config.Enter*1.1)
	if !(config.Enter > 0 && config.Leave >= config.Enter) || math.IsInf(config.Enter, 0) {
		return nil, s.fail(fmt.Errorf("a view's Enter %v must be positive and finite, and its Leave %v no less", config.Enter, config.Leave))
	}
	if err := s.checkOpen(); err != nil {
		return nil, err
	}
	view := &View{observer: o, config: config, closed: o.inner.Removed()}
	if !view.closed {
		o.views = append(o.views, view)
		s.nearby.views.Add(view)
		s.nearby.used = true
		s.nearby.stir()
		s.scheduler.wake()
	}
	return view, nil
}

// Entities yields those that have entered and not left, in the order of entering.
func (v *View) Entities() iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		for seen := range v.sight.All() {
			if !yield(seen.Value) {
				return
			}
		}
	}
}

// Close has every entity leave, within the budget.
func (v *View) Close() {
	if v.closed {
		return
	}
	s := v.observer.stream
	v.closed = true
	v.observer.views = slices.DeleteFunc(v.observer.views, func(other *View) bool { return other == v })
	s.nearby.closing.Push(v)
	s.scheduler.wake()
}

func (n *nearby) closeViews() {
	for view := range n.views.All() {
		view.Close()
	}
}

// stir notes a change that a view may have to tell of.
func (n *nearby) stir() {
	if !n.stirred && n.views.Len() > 0 {
		n.stirred = true
		if !n.stream.room.Ticking() {
			n.stream.room.Signal()
		}
	}
}

func (n *nearby) changed() bool {
	return n.views.Len() > 0 && (n.stirred || n.changes != n.space.Changes())
}

func (n *nearby) beginTick() {
	if n.changed() {
		n.stirred, n.changes = false, n.space.Changes()
		n.due = n.views.Len()
	}
}

// endTick has a host with no tick of its own come back for what this one has changed.
func (n *nearby) endTick() {
	if n.changed() && n.stream.room.WakeWanted() {
		n.stream.room.Signal()
	}
}

func (n *nearby) hasStep() bool {
	return n.current != nil || n.closing.Len()+n.due > 0 || n.used && n.unindexed.Len() > 0
}

// step looks at one view, or calls the game once.
func (n *nearby) step() {
	const indexPerStep = 128
	switch {
	case n.current != nil:
		n.tell(n.current)
	case n.closing.Len() > 0:
		n.current = n.closing.Pop()
		n.tell(n.current)
	case n.used && n.unindexed.Len() > 0:
		n.index(n.unindexed.Last(), indexPerStep)
	case n.views.Len() == 0:
		n.due = 0
	default:
		n.due--
		n.cursor = (n.cursor + 1) % n.views.Len()
		n.look(n.views.At(n.cursor))
	}
}

func (n *nearby) look(view *View) {
	spot, inMap, known := n.locate(view.observer.inner.Place())
	if known && state.Finite(spot.Position) {
		n.space.Scan(&view.sight, space.Ball(spot.Position, view.config.Leave, spot.Floor, inMap), view.config.Enter)
	} else {
		view.sight.Clear()
	}
	n.current = nil
	if view.sight.HasNews() || view.sight.Scanning() {
		n.current = view
	}
}

func (n *nearby) tell(view *View) {
	if view.closed {
		view.sight.Clear()
	}
	if view.sight.HasNews() {
		n.call(view)
	} else if !view.closed {
		n.look(view)
		return
	}
	switch {
	case view.sight.HasNews() || view.sight.Scanning() || view.closed && !view.sight.Empty():
	case view.closed && n.views.Remove(view) && n.due > 0:
		// The view that takes its place may be behind the cursor.
		n.current, n.due = nil, n.views.Len()
	default:
		n.current = nil
	}
}

func (n *nearby) call(view *View) {
	seen, enters := view.sight.Next()
	name, callback := "OnLeave", view.config.OnLeave
	if enters {
		name, callback = "OnEnter", view.config.OnEnter
	}
	if seen != nil && callback != nil {
		n.stream.notices.guard(name, func() { callback(seen.Value) })
	}
}
