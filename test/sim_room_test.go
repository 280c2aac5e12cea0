package test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/pool"
)

// simHost is a goroutine that runs one room after another.
type simHost struct {
	sim    *simulation
	name   string
	random *rand.Rand
	room   atomic.Pointer[simRoom]
}

type simRoom struct {
	*greenroom.Room
	sim    *simulation
	random *rand.Rand
	config greenroom.RoomConfig
	// wake is set for a host that ticks only when it is woken, once the scripts are over.
	wake       <-chan struct{}
	endContext context.CancelFunc
	// abandons says that the host never closes the room if it is cancelled.
	abandons, left, ticking bool
	// depth counts the operations that are running inside game code.
	depth int

	cancelled, interrupted, closing, sent atomic.Bool

	stashes map[*simPool]*simStash
	loans   []simLoan
	stale   []pool.Lease[simObject]
	groups  []*pool.Group
	jobs    []*greenroom.Job
	tickets []*simTicket
	streams []*simStream
	parcels []*simParcel
}

type simStash struct {
	*greenroom.Stash[simObject]
	life  *simLifetime
	limit int
}

type simLoan struct {
	lease  pool.Lease[simObject]
	object *simObject
}

type simTicket struct {
	*greenroom.Ticket[simAsset]
	ended bool
}

// simParcel is a transfer, which must end in one of its two rooms.
type simParcel struct {
	to       *simRoom
	outcomes atomic.Int32
}

// enter returns the host's room, which is a new one if it has left the last.
func (h *simHost) enter() *simRoom {
	if room := h.room.Load(); room != nil && !room.left {
		return room
	}
	s, random := h.sim, h.random
	room := &simRoom{sim: s, random: random, abandons: random.IntN(2) == 0, stashes: map[*simPool]*simStash{}}
	room.config = greenroom.RoomConfig{
		Name: h.name, Priority: random.IntN(2), Follow: random.IntN(3) > 0, Lockstep: random.IntN(6) == 0,
		TickInterval:    simPick([]time.Duration{0, 0, 10 * time.Millisecond}, random.Int()),
		OnContentChange: func(greenroom.ContentChange) { room.callback() },
	}
	var ctx context.Context
	ctx, room.endContext = context.WithCancel(context.WithoutCancel(s.ctx))
	if room.Room = s.pipe.NewRoom(ctx, room.config); random.IntN(2) == 0 {
		room.wake = room.Wake()
	}
	h.room.Store(room)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.rooms = append(s.rooms, room)
	return room
}

func simRoomOperations() []simOperation[*simRoom] {
	return append(simNestedOperations(), []simOperation[*simRoom]{
		{"tickAndPause", 24, func(r *simRoom, a, b int) { r.tick(a, b); simPause(b) }},
		{"cancelRoom", 1, func(r *simRoom, _, _ int) { r.cancel() }},
	}...)
}

// simNestedOperations may also run inside the room's hooks and callbacks.
func simNestedOperations() []simOperation[*simRoom] {
	return append([]simOperation[*simRoom]{
		{"tick", 24, (*simRoom).tick},
		{"leaveRoom", 2, func(r *simRoom, _, _ int) { r.leave() }},
		{"get", 40, (*simRoom).get},
		{"release", 24, (*simRoom).release},
		{"getMany", 4, (*simRoom).getMany},
		{"releaseAll", 4, (*simRoom).releaseAll},
		{"in", 4, func(r *simRoom, a, b int) { r.in(r.sim.anyPool(a), b) }},
		{"closeStash", 2, (*simRoom).closeStash},
		{"adopt", 2, (*simRoom).adopt},
		{"detach", 2, (*simRoom).detach},
		{"useStale", 4, func(r *simRoom, a, b int) { r.sim.mustBeStale(simPick(r.stale, a), b) }},
		{"delay", 4, func(r *simRoom, a, b int) {
			r.sim.expect("ReleaseAfter", "", r.anyLoan(a).lease.ReleaseAfter(time.Duration(b%40)*time.Millisecond))
		}},
		{"newGroup", 4, (*simRoom).newGroup},
		{"regroup", 3, func(r *simRoom, a, b int) { r.sim.expect("MoveTo", "", r.anyLoan(a).lease.MoveTo(r.anyGroup(b))) }},
		{"releaseGroup", 3, (*simRoom).releaseGroup},
		{"transfer", 6, (*simRoom).transfer},
		{"schedule", 3, (*simRoom).schedule},
		{"request", 4, (*simRoom).request},
		{"dropRequest", 3, (*simRoom).dropRequest},
		{"setLoading", 1, func(r *simRoom, a, _ int) { r.SetLoading(a%3 == 0) }},
	}, simStreamOperations()...)
}

func (r *simRoom) String() string {
	text := fmt.Sprintf("%s (follows %v, lockstep %v, ticks only when woken %v", r.Name(), r.config.Follow, r.config.Lockstep, r.wake != nil)
	for _, stream := range r.streams {
		if !stream.Closed() {
			text += fmt.Sprintf(", stream %+v", stream.Stats())
		}
	}
	return text + ")"
}

// doomed reports that the room is cancelled, or about to be.
func (r *simRoom) doomed() bool {
	return r.cancelled.Load() || r.interrupted.Load() || r.sim.closing.Load()
}

func (r *simRoom) ended() bool { return r.doomed() || r.closing.Load() }

// cancel is safe on any goroutine.
func (r *simRoom) cancel() {
	r.sim.cancelled.Store(true)
	r.cancelled.Store(true)
	r.endContext()
}

func (r *simRoom) leave() {
	if r.depth > 0 && !r.ticking {
		// The object whose release has led here comes back to a room that has ended.
		r.sim.cancelled.Store(true)
		r.interrupted.Store(true)
	}
	if r.left = true; !r.abandons || !r.cancelled.Load() {
		r.closing.Store(true)
		r.Close()
	}
}

// reenter has game code use the room, from inside whatever the room is doing.
func (r *simRoom) reenter() {
	if r.depth > 1 || r.sim.calm.Load() || r.sim.omitted["reenter"] || r.random.IntN(5) > 0 {
		return
	}
	r.depth++
	defer func() { r.depth-- }()
	defer r.sim.recoverCrash()
	if operation := simPick(simNestedOperations(), r.random.Int()); !r.sim.omitted[operation.name] {
		operation.run(r, r.random.IntN(1000), r.random.IntN(1000))
	}
}

// callback ends each of the room's callbacks.
func (r *simRoom) callback() {
	if r.reenter(); r.sim.misbehave(r.random.IntN(1000)) {
		panic(errSimFault)
	}
}

func (r *simRoom) tick(a, _ int) {
	defer func(was bool) { r.ticking = was }(r.ticking)
	r.ticking = r.ticking || r.depth == 0
	r.Tick(simPick([]greenroom.Budget{{}, {}, {Steps: 1}, {Steps: 8}, {Time: time.Nanosecond}, {IgnoreGrant: true}}, a))
	r.loans = slices.DeleteFunc(r.loans, func(loan simLoan) bool {
		if !loan.lease.Valid() {
			r.stale = append(r.stale, loan.lease)
			return true
		}
		r.use(loan)
		return false
	})
	for _, ticket := range r.tickets {
		if value := ticket.Value(); value != nil && value.disposals.Load() > 0 && !r.doomed() {
			r.sim.fail("%s was disposed of while a room held it", value.Location)
		}
	}
}

// use checks that a live lease's object is this room's alone.
func (r *simRoom) use(loan simLoan) {
	object := loan.object
	if object.calls++; loan.lease.Value() != object || object.room.Load() != r || object.state.Load() != simHeld {
		r.sim.fail("%v has another holder than %s, which has its lease", object, r.Name())
	}
	if gone := object.fate.Load() != simLive || object.asset != nil && object.asset.disposals.Load() > 0; gone && !r.doomed() {
		r.sim.fail("%v or its asset went while %s held it", object, r.Name())
	}
}

func (r *simRoom) hold(lease pool.Lease[simObject]) {
	if object := lease.Value(); object != nil {
		object.room.Store(r)
		r.loans = append(r.loans, simLoan{lease, object})
	}
}

// anyLoan returns a live loan, a stale one or the zero one.
func (r *simRoom) anyLoan(number int) simLoan { return simPick(r.loans, number) }

func (r *simRoom) anyGroup(number int) *pool.Group {
	if len(r.groups) == 0 {
		r.groups = append(r.groups, r.NewGroup())
	}
	return simPick(r.groups, number)
}
