package room

import (
	"container/list"
	"context"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/pooling/stash"
)

// Request is the game's request for an asset, which moves with the room to each content version.
type Request struct {
	room     *Room
	id       asset.ID
	priority int
	done     func(*asset.Loaded, error)

	all   *requests
	place *list.Element

	held   *Ticket
	loaded *asset.Loaded
	err    error
	// upcoming asks for the asset in the version that the room is about to move to. It is kept
	// only if the answer differs from what the request has.
	upcoming        *Ticket
	upcomingPending bool
}

// Request asks for an asset of the room's version. done may be nil.
func (r *Room) Request(id asset.ID, priority int, done func(*asset.Loaded, error)) *Request {
	request := &Request{room: r, id: id, priority: priority, done: done}
	request.begin()
	return request
}

// State is Queued or Loading until a tick delivers the result.
func (r *Request) State() asset.State {
	switch {
	case r.Err() != nil:
		return asset.Failed
	case r.loaded != nil:
		return asset.Ready
	}
	return min(r.held.State(), asset.Loading)
}

// Loaded returns the asset, or nil unless the request is Ready.
func (r *Request) Loaded() *asset.Loaded {
	if r.Err() != nil {
		return nil
	}
	return r.loaded
}

// Err returns why the request has failed or ended, or nil.
func (r *Request) Err() error {
	if r.err == nil && r.room.Ended() {
		r.end(asset.At(r.id.Location, fault.ErrClosed))
	}
	return r.err
}

// SetPriority changes the priority of a request that still waits.
func (r *Request) SetPriority(priority int) {
	r.priority = priority
	r.prioritise()
}

// Release withdraws the request, or gives up the reference. It may be called again.
func (r *Request) Release() {
	if r.err == nil {
		r.end(asset.At(r.id.Location, context.Canceled))
	}
}

func (r *Request) begin() {
	if r.room.tenant.Ended() {
		r.err = asset.At(r.id.Location, fault.ErrClosed)
		return
	}
	r.all = requestsOf(r.room)
	r.place = r.all.open.PushBack(r)
	r.held = r.room.Acquire(r.room.Version(), r.id, r.urgency(), false, r.deliver)
	if upcoming := r.room.tenant.Upcoming(); upcoming != nil {
		r.prepare(upcoming)
	}
}

func (r *Request) urgency() int {
	if r.room.Loading() {
		return max(r.priority, stash.UrgentPriority)
	}
	return r.priority
}

func (r *Request) prioritise() {
	if r.err == nil && r.loaded == nil {
		r.held.Prioritise(r.urgency())
	}
	if r.upcomingPending {
		r.upcoming.Prioritise(r.urgency())
	}
}

func (r *Request) deliver(loaded *asset.Loaded, err error) {
	if r.loaded = loaded; err != nil {
		r.end(err)
	}
	if r.done != nil && !r.room.tenant.Ended() {
		r.room.callback("OnResult of "+r.id.Location, func() { r.done(loaded, err) })
	}
}

func (r *Request) end(err error) {
	r.loaded, r.err = nil, err
	r.held.Release()
	if r.upcoming != nil {
		// The room may have been waiting for this request alone.
		r.dropUpcoming()
		r.room.tenant.Wake()
	}
	if r.all.open.Remove(r.place); r.all.open.Len() == 0 {
		r.room.Leave(r.all)
	}
	r.held = nil
}
