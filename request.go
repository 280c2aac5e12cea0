package greenroom

import (
	"container/list"
	"context"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/lending"
)

// RequestConfig adjusts a [Request]. Its zero value works.
type RequestConfig[T any] struct {
	// Priority is as [LoadConfig.Priority]. The default is 0.
	Priority int
	// OnResult, if set, runs in the Tick that delivers the value or the error, and again with the new
	// value whenever the room moves to a content version in which the asset differs. It never runs
	// after Release, or once the room has ended.
	OnResult func(value *T, err error)
}

// Ticket is a room's request for an asset, and then its reference to it. It is used on the room's
// goroutine, and no method blocks.
//
// When the room moves to another content version, the ticket moves with it, and the old value may
// be disposed of after that Tick. If the new version lacks the asset, the ticket keeps the old value.
type Ticket[T any] struct{ request request }

// Request asks for the T at a location of the room's content version, as [Load] does. It runs on the
// room's goroutine and does not block. The result arrives in a later Tick, even for an asset that is
// in memory; which one depends on timing, in a lockstep room too.
//
// Release the ticket when the asset is no longer needed. A failure, or the room's end, releases it.
func Request[T any](room *Room, location string, config RequestConfig[T]) *Ticket[T] {
	ticket := &Ticket[T]{request{room: room, id: idOf[T](location), priority: config.Priority}}
	if done := config.OnResult; done != nil {
		ticket.request.done = func(loaded *asset.Loaded, err error) { done(valueOf[T](loaded), err) }
	}
	ticket.request.begin()
	return ticket
}

// State is Queued or Loading until a Tick delivers the result, and then Ready or Failed.
func (t *Ticket[T]) State() State {
	switch r := &t.request; {
	case t.Err() != nil:
		return Failed
	case r.loaded != nil:
		return Ready
	default:
		return min(State(r.held.ticket.State()), Loading)
	}
}

// Value returns the value, which is shared and must not be changed. It is nil unless State is Ready.
func (t *Ticket[T]) Value() *T {
	if t.Err() != nil {
		return nil
	}
	return valueOf[T](t.request.loaded)
}

// Err is nil unless State is Failed. It matches [context.Canceled] after Release, and [ErrClosed]
// once the room has ended.
func (t *Ticket[T]) Err() error {
	if r := &t.request; r.err == nil && r.room.tenant.Ended() {
		r.end(asset.At(r.id.Location, ErrClosed))
	}
	return t.request.err
}

// SetPriority raises or lowers the priority of a request that is still waiting.
func (t *Ticket[T]) SetPriority(priority int) {
	t.request.priority = priority
	t.request.prioritise()
}

// Release withdraws the request, or gives up the reference. It may be called again.
func (t *Ticket[T]) Release() {
	if r := &t.request; r.err == nil {
		r.end(asset.At(r.id.Location, context.Canceled))
	}
}

// request is a Ticket without its type.
type request struct {
	room     *Room
	id       asset.ID
	priority int
	done     func(*asset.Loaded, error)

	all   *requests
	place *list.Element

	held   *roomTicket
	loaded *asset.Loaded
	err    error
	// upcoming asks for the asset in the version that the room is about to move to. It is kept
	// only if the answer differs from what the request has.
	upcoming        *roomTicket
	upcomingPending bool
}

func (r *request) begin() {
	if r.room.tenant.Ended() {
		r.err = asset.At(r.id.Location, ErrClosed)
		return
	}
	r.all = requestsOf(r.room)
	r.place = r.all.open.PushBack(r)
	r.held = r.room.acquire(r.id, r.urgency(), r.deliver)
	if upcoming := r.room.tenant.Upcoming(); upcoming != nil {
		r.prepare(upcoming)
	}
}

func (r *request) urgency() int {
	if r.room.Loading() {
		return max(r.priority, lending.UrgentPriority)
	}
	return r.priority
}

func (r *request) prioritise() {
	if r.err == nil && r.loaded == nil {
		r.held.prioritise(r.urgency())
	}
	if r.upcomingPending {
		r.upcoming.prioritise(r.urgency())
	}
}

func (r *request) deliver(loaded *asset.Loaded, err error) {
	if r.loaded = loaded; err != nil {
		r.end(err)
	}
	if r.done != nil && !r.room.tenant.Ended() {
		r.room.callback("OnResult of "+r.id.Location, func() { r.done(loaded, err) })
	}
}

func (r *request) end(err error) {
	r.loaded, r.err = nil, err
	r.held.release()
	if r.upcoming != nil {
		// The room may have been waiting for this request alone.
		r.dropUpcoming()
		r.room.tenant.Wake()
	}
	if r.all.open.Remove(r.place); r.all.open.Len() == 0 {
		r.room.leave(r.all)
	}
	r.held = nil
}
