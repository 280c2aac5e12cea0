package room

import (
	"container/list"
	"errors"
	"math"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/frame"
)

// requestsPerStep is how many requests one step asks for again in a new content version.
const requestsPerStep = 64

// requests are a room's open requests. They take part in its ticks while there are any.
type requests struct {
	room    *Room
	open    list.List // of *Request, oldest first
	hurried bool

	// asking goes through the requests for the upcoming version, pending counts those that wait for
	// it, and differing holds those that will have to move.
	asking    frame.Task
	pending   int
	differing []*Request
}

func requestsOf(room *Room) *requests {
	for _, each := range room.participants {
		if found, ok := each.(*requests); ok {
			return found
		}
	}
	all := &requests{room: room, hurried: room.Loading(), asking: frame.Task{Name: "follow content", Priority: math.MaxInt}}
	room.Join(all)
	return all
}

func (all *requests) list() []*Request {
	open := make([]*Request, 0, all.open.Len())
	for place := all.open.Front(); place != nil; place = place.Next() {
		open = append(open, place.Value.(*Request))
	}
	return open
}

func (all *requests) Due() bool { return true }

func (all *requests) Plan() {
	if all.hurried != all.room.Loading() {
		all.hurried = !all.hurried
		for _, r := range all.list() {
			r.prioritise()
		}
	}
}

func (all *requests) Prepare(upcoming *asset.Version) {
	left := all.list()
	all.differing = nil
	all.room.queue.Remove(&all.asking)
	all.asking.Step = func() bool {
		for count := 0; count < requestsPerStep && len(left) > 0; count, left = count+1, left[1:] {
			if left[0].err == nil {
				left[0].prepare(upcoming)
			}
		}
		if len(left) == 0 {
			// The room may have nothing else to wait for.
			all.room.tenant.Wake()
		}
		return len(left) == 0
	}
	if !all.asking.Step() {
		all.room.queue.Add(&all.asking)
	}
}

func (r *Request) prepare(version *asset.Version) {
	r.dropUpcoming()
	r.upcomingPending = true
	r.all.pending++
	r.upcoming = r.room.Acquire(version, r.id, r.urgency(), false, func(loaded *asset.Loaded, err error) {
		switch {
		case version != r.room.tenant.Upcoming():
			// A newer version has come, and this request's turn to ask for that is still ahead.
			r.dropUpcoming()
		case errors.Is(err, fault.ErrOverloaded):
			// Keeping the old value would leave the room on two versions.
			r.prepare(version)
		case r.keeps(loaded):
			r.dropUpcoming()
		default:
			r.upcomingPending = false
			r.all.pending--
			r.all.differing = append(r.all.differing, r)
		}
	})
}

// keeps reports whether a request stays with its value, given the next version's, or nil for none.
func (r *Request) keeps(next *asset.Loaded) bool {
	return r.loaded != nil && (next == r.loaded || next == nil)
}

func (r *Request) dropUpcoming() {
	if r.upcomingPending {
		r.all.pending--
	}
	if r.upcoming != nil {
		r.upcoming.Release()
	}
	r.upcoming, r.upcomingPending = nil, false
}

func (all *requests) Prepared() bool { return all.pending == 0 && !all.asking.Queued() }

// Follow moves every request before it tells the game of any, so that no callback sees two versions.
func (all *requests) Follow() {
	var (
		moved []*Request
		left  []*Ticket
	)
	for _, r := range all.differing {
		next := r.upcoming
		if next == nil || r.keeps(next.loaded) {
			r.dropUpcoming()
			continue
		}
		moved, left = append(moved, r), append(left, r.held)
		r.held, r.upcoming, r.loaded = next, nil, next.loaded
	}
	all.differing = nil
	for _, r := range moved {
		if r.err == nil {
			r.deliver(r.held.loaded, r.held.err)
		}
	}
	for _, old := range left {
		old.Release()
	}
}

// CloseNow has nothing to do: the room's end releases its tickets, and each notices when it is asked.
func (all *requests) CloseNow() {}
