package greenroom

import (
	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/lending"
)

// roomTicket is a room's request for an asset, and then its reference. Whatever the outcome, it
// must be released, unless the room ends first.
type roomTicket struct {
	ticket   asset.Ticket
	room     *Room
	done     func(*asset.Loaded, error)
	released bool

	// The manager writes these before it posts the ticket as a letter.
	loaded *asset.Loaded
	err    error
}

// acquire asks for an asset of the room's content version. done runs at most once, in a later
// Tick, and never after release or after the room has ended.
func (r *Room) acquire(id asset.ID, priority int, done func(*asset.Loaded, error)) *roomTicket {
	return r.acquireIn(r.tenant.Version(), id, priority, false, done)
}

// acquireIn is acquire for a version that the room is about to move to, or for an asset that a
// later version may leave out.
func (r *Room) acquireIn(version *asset.Version, id asset.ID, priority int, removable bool, done func(*asset.Loaded, error)) *roomTicket {
	request := &roomTicket{room: r, done: done}
	if version == nil || !version.Retain() {
		request.released = true
		request.ticket.SetState(asset.Failed)
		return request
	}
	defer version.Release()
	request.ticket.ID, request.ticket.Version, request.ticket.Priority, request.ticket.Owner = id, version, priority, r.tenant
	request.ticket.Removable = removable
	request.ticket.Done = func(loaded *asset.Loaded, err error) {
		request.loaded, request.err = loaded, err
		r.tenant.Post(request)
	}
	r.pipe.loads.Acquire(&request.ticket)
	return request
}

// Open delivers the result, as a letter.
func (t *roomTicket) Open() {
	if !t.released {
		t.done(t.loaded, t.err)
	}
}

func (t *roomTicket) prioritise(priority int) {
	if !t.released {
		t.room.pipe.loads.Prioritise(&t.ticket, priority)
	}
}

func (t *roomTicket) release() {
	if !t.released {
		t.released = true
		t.room.pipe.loads.Release(&t.ticket)
	}
}

// openStash returns a stash of whatever pool is registered at location, apart from the game's own.
// Its opener closes it.
func (r *Room) openStash(location string, demand lending.Demand) *lending.Stash {
	return r.tenant.Open(lending.NewHandle(&r.pipe.env, nil, location), demand)
}
