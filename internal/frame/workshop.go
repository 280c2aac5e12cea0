package frame

import (
	"math"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/base/heap"
)

// urgentSlice only makes urgent orders take turns and report progress. It is not rationed.
const urgentSlice = 5 * time.Millisecond

// Pacing limits building beyond the time budget. Zero means no limit.
type Pacing struct {
	ObjectsPerFrame  int
	LocationInterval time.Duration
}

// Work is what a builder runs.
type Work interface {
	// Step handles one object, and reports whether it did.
	Step() bool
	// Deliver hands over what the steps so far produced. finished is true after the last one.
	Deliver(finished bool)
}

// Rank is an order's place in the queue.
type Rank struct {
	Priority int
	// Urgent orders skip the queue, the budget and the pacing.
	Urgent bool
}

// Order is a pool's demand for builder time. Once placed, it belongs to the coordinator.
type Order struct {
	Location string
	Work     Work
	// Makes is set when the steps count toward Pacing.ObjectsPerFrame.
	Makes bool
	// Opens is set for the first order of a preload, which waits for Pacing.LocationInterval.
	Opens bool

	rank     Rank
	estimate Estimate
	position heap.Position
	sequence uint64
	// since is the frame in which the order last ran, or was placed.
	since uint64
}

// Before orders the queue.
func (o *Order) Before(other *Order) bool {
	if o.rank.Priority != other.rank.Priority {
		return o.rank.Priority > other.rank.Priority
	}
	return o.sequence < other.sequence
}

// Position is for the heap.
func (o *Order) Position() *heap.Position { return &o.position }

// Slice is one turn of an order on a builder.
type Slice struct {
	Order   *Order
	time    time.Duration
	objects int
	frame   uint64
	// rationed slices were paid for out of the frame.
	rationed bool

	spent    time.Duration
	steps    int
	finished bool
}

// Run takes the slice's steps, on a builder. It always takes one.
func (s *Slice) Run(clock *Clock) {
	start := clock.Now()
	order := s.Order
	for s.steps < s.objects && (s.steps == 0 || s.spent < s.time && s.spent+order.estimate.Expected() <= s.time) {
		s.finished = !order.Work.Step()
		spent := clock.Now() - start
		took := spent - s.spent
		s.spent = spent
		if s.finished {
			break
		}
		order.estimate.Observe(took)
		s.steps++
	}
	order.Work.Deliver(s.finished)
}

// Workshop queues the pools' orders and cuts them into slices. All the orders together are one
// claimant on the frame, at the priority of the first.
type Workshop struct {
	commons *Commons
	pacing  Pacing
	slice   time.Duration

	urgent, queued, unopened heap.Heap[*Order]
	running                  []*Slice
	sequence                 uint64
	hurrying                 bool

	claim       claim
	allowance   time.Duration
	objectsLeft int
	started     bool
	aged        *Order
	nextOpening time.Duration
}

// Place queues an order.
func (w *Workshop) Place(order *Order, rank Rank) {
	w.sequence++
	order.sequence, order.since, order.rank = w.sequence, w.commons.frame.Load(), rank
	w.enqueue(order)
}

// Rerank moves an order, if it has not finished.
func (w *Workshop) Rerank(order *Order, rank Rank) {
	queued := w.urgent.Remove(order) || w.queued.Remove(order) || w.unopened.Remove(order)
	order.rank = rank
	if order == w.aged {
		w.aged = nil
	}
	if queued {
		w.enqueue(order)
	}
}

// Hurry makes every order urgent from now on, so that closing needs no frame.
func (w *Workshop) Hurry() {
	w.hurrying = true
	for _, order := range slices.Concat(w.queued.All(), w.unopened.All()) {
		w.Rerank(order, order.rank)
	}
}

func (w *Workshop) enqueue(order *Order) {
	switch {
	case order.rank.Urgent || w.hurrying:
		w.urgent.Add(order)
	case order.Opens && w.pacing.LocationInterval > 0:
		w.unopened.Add(order)
	default:
		w.queued.Add(order)
	}
}

// Next returns a slice for an idle builder, or nil if nothing may run now.
func (w *Workshop) Next(now time.Duration) *Slice {
	var slice *Slice
	if w.urgent.Len() > 0 {
		slice = &Slice{Order: w.urgent.First(), time: urgentSlice, objects: math.MaxInt}
		w.urgent.Remove(slice.Order)
	} else if slice = w.ration(now); slice == nil {
		return nil
	}
	w.running = append(w.running, slice)
	return slice
}

func (w *Workshop) ration(now time.Duration) *Slice {
	frame := w.commons.frame.Load()
	if w.unopened.Len() > 0 && now >= w.nextOpening {
		order := w.unopened.First()
		w.unopened.Remove(order)
		w.queued.Add(order)
		// The interval starts when the order does.
		w.nextOpening = Forever
	}
	if w.queued.Len() == 0 {
		if len(w.running) == 0 {
			w.commons.refund(frame, w.allowance)
			w.allowance = 0
		}
		return nil
	}
	order := w.queued.First()
	if w.aged != nil {
		order = w.aged
	} else if w.outranked(order, frame) {
		return nil
	}
	slice := &Slice{Order: order, objects: math.MaxInt, frame: frame, rationed: true}
	if order.Makes && w.pacing.ObjectsPerFrame > 0 {
		if slice.objects = w.objectsLeft; slice.objects == 0 {
			return nil
		}
	}
	want := max(w.slice, order.estimate.Expected())
	w.allowance += w.commons.draw(want - w.allowance)
	// A step longer than the whole frame must still run, so the first slice is never refused.
	if w.allowance <= 0 || w.started && w.allowance < order.estimate.Expected() {
		return nil
	}
	slice.time = min(want, w.allowance)
	w.allowance -= slice.time
	if slice.objects != math.MaxInt {
		w.objectsLeft = 0
	}
	w.started, w.aged = true, nil
	w.queued.Remove(order)
	if order.Opens {
		order.Opens, w.nextOpening = false, now+w.pacing.LocationInterval
	}
	return slice
}

// outranked holds an order back while one of higher priority runs, but only for the rest of the
// frame: a stuck hook must occupy nothing but its builder.
func (w *Workshop) outranked(order *Order, frame uint64) bool {
	return slices.ContainsFunc(w.running, func(slice *Slice) bool {
		return slice.rationed && slice.frame == frame && slice.Order.rank.Priority > order.rank.Priority
	})
}

// Finish takes a slice back from its builder.
func (w *Workshop) Finish(slice *Slice) {
	w.running = slices.DeleteFunc(w.running, func(running *Slice) bool { return running == slice })
	frame := w.commons.frame.Load()
	if slice.rationed && slice.frame == frame {
		w.allowance += slice.time - slice.spent
		if slice.objects != math.MaxInt {
			w.objectsLeft += slice.objects - slice.steps
		}
	}
	if !slice.finished {
		slice.Order.since = frame
		w.enqueue(slice.Order)
	}
}

// stake prepares a new frame, and reports whether any order wants a part of it.
func (w *Workshop) stake(frame uint64, demand time.Duration) bool {
	if w.claim.granted > 0 {
		w.claim.served = frame
	}
	w.claim.granted, w.claim.demand = 0, demand
	w.objectsLeft, w.started, w.aged = w.pacing.ObjectsPerFrame, false, nil
	opening := false
	for _, order := range w.queued.All() {
		opening = opening || order.Opens
		starved := order.rank.Priority < w.queued.First().rank.Priority && frame%ageingFrames == 0 && frame-order.since > 4*ageingFrames
		if starved && (w.aged == nil || order.since < w.aged.since) {
			w.aged = order
		}
	}
	// The order that was let in has become urgent, so it will never start the interval.
	if w.nextOpening == Forever && !opening {
		w.nextOpening = -Forever
	}
	if w.queued.Len() == 0 {
		return false
	}
	w.claim.priority = w.queued.First().rank.Priority
	return true
}

// waiting reports whether an order needs a frame.
func (w *Workshop) waiting() bool { return w.queued.Len()+w.unopened.Len() > 0 }

// paced reports whether this frame's pacing has been drawn on.
func (w *Workshop) paced() bool { return w.started }

// NeedsFrame reports whether another frame must follow, for an order or to refill the budget.
func (w *Workshop) NeedsFrame() bool { return w.waiting() || w.paced() }

// Running returns the locations whose hooks are on builders now.
func (w *Workshop) Running() []string {
	locations := make([]string, len(w.running))
	for index, slice := range w.running {
		locations[index] = slice.Order.Location
	}
	return locations
}
