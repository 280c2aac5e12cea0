package greenroom

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/lending"
	"github.com/greenroom/greenroom/internal/probe"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/pool"
)

// RoomConfig sets up a [Room]. Its zero value works, and a negative duration counts as zero.
type RoomConfig struct {
	// Name appears in logs and snapshots. The default is "room-" and a number.
	Name string
	// Priority orders the rooms when the frame budget is short. Higher goes first. The default is 0.
	Priority int
	// TickInterval, if set, makes room time logical: each Tick advances it by this much. By default
	// room time is the real time since the room opened.
	TickInterval time.Duration
	// Lockstep makes the room's steps depend on its inputs alone. It counts only [Budget.Steps], and
	// ignores the clock, grants and memory pressure. Its TickInterval defaults to 50 ms.
	Lockstep bool
	// LoadingBudget replaces each tick's budget in loading mode. The default is 100 ms.
	LoadingBudget time.Duration
	// Follow moves the room to each new content version. By default it keeps the one that it opened
	// on, unless that is a folder that was reloaded in place.
	Follow bool
	// OnContentChange, if set, runs in the Tick in which the room moves to another content version.
	OnContentChange func(ContentChange)
}

// Room is one match or zone. Unless a method says otherwise it is used on one goroutine at a time,
// the one that runs the room's loop, and it never blocks. Hooks and callbacks run there too.
type Room struct {
	pipe   *Pipeline
	config RoomConfig
	id     uint64
	tenant *lending.Tenant

	queue        frame.Queue
	account      *frame.Account
	participants []participant
	opened       time.Duration
	ticks        int64
	// lastTick is a reading of the pipeline's clock, for snapshots.
	lastTick atomic.Int64

	following following
	alarm     alarm
	// door and watch are the inspector's.
	door  probe.Door
	watch probe.Watch
	// loadingHolds counts the reasons to be in loading mode, of which the game's own is one.
	loadingHolds int
	gameLoading  bool

	ticking, closeAfterTick, closed bool
}

// participant is a part of the library that lives in a room and takes part in its ticks: a stream.
type participant interface {
	// due is asked before a lockstep room advances, and reports whether the next tick can run.
	due() bool
	// plan runs in every tick, after the mail and before the steps. It must cost next to nothing
	// when nothing has changed.
	plan()
	// prepare starts loading what it needs of the version that the room is about to move to. A
	// later call replaces it.
	prepare(upcoming *asset.Version)
	prepared() bool
	// follow runs in the tick in which the room has moved.
	follow()
	// close runs the remaining deactivations, also after the room was cancelled.
	close()
}

// NewRoom opens a room on the current content version. It does not block.
//
// End the room with [Room.Close]. If ctx ends first, or the pipeline closes, the room is cancelled:
// its requests and assets are freed without another tick, and its objects are written off.
func (p *Pipeline) NewRoom(ctx context.Context, config RoomConfig) *Room {
	id := p.roomsOpened.Add(1)
	config.Name = cmp.Or(config.Name, fmt.Sprintf("room-%d", id))
	config.LoadingBudget = cmp.Or(max(config.LoadingBudget, 0), 100*time.Millisecond)
	if config.TickInterval = max(config.TickInterval, 0); config.Lockstep {
		config.TickInterval = cmp.Or(config.TickInterval, 50*time.Millisecond)
	}
	version := p.loads.Current()
	room := &Room{
		pipe: p, config: config, id: id, opened: p.env.Clock.Now(), account: p.frames.NewAccount(),
		tenant: lending.NewTenant(&p.env, p.pools, config.Name, version), following: following{seen: version.Number},
	}
	room.tenant.Now = room.Now
	room.queue = frame.Queue{Clock: &p.env.Clock, Panicked: room.logPanic}
	room.lastTick.Store(int64(room.opened))
	room.account.SetPriority(config.Priority)
	if !p.pools.Post(messages.RoomOpened{Room: registered{room}}) || ctx.Err() != nil {
		room.end()
		return room
	}
	unwatch := context.AfterFunc(ctx, room.end)
	context.AfterFunc(room.tenant.Life(), func() { unwatch() })
	return room
}

// registered is a room as the registry sees it, which keeps these methods out of the API.
type registered struct{ room *Room }

func (r registered) Cancel() { r.room.end() }
func (r registered) Wake()   { r.room.tenant.Wake() }

// Name returns the room's name. It is safe on any goroutine.
func (r *Room) Name() string { return r.config.Name }

// Now returns the room's time, by which delays and grace times are measured.
func (r *Room) Now() time.Duration {
	if r.config.TickInterval > 0 {
		return time.Duration(r.ticks) * r.config.TickInterval
	}
	return r.pipe.env.Clock.Now() - r.opened
}

// Done is closed once the room has been closed or cancelled. It is safe on any goroutine.
func (r *Room) Done() <-chan struct{} { return r.tenant.Life().Done() }

// NewGroup returns an empty group for leases and jobs of this room.
func (r *Room) NewGroup() *pool.Group { return (*pool.Group)(r.tenant.NewGroup()) }

// SetLoading enters or leaves loading mode, as behind a loading screen. Each tick may then take
// [RoomConfig.LoadingBudget] whatever its grant, and what the room waits for skips every queue.
func (r *Room) SetLoading(loading bool) {
	if loading != r.gameLoading {
		r.gameLoading = loading
		r.holdLoading(loading)
	}
}

// Loading reports whether the room is in loading mode, by SetLoading or because of a stall.
func (r *Room) Loading() bool { return r.loadingHolds > 0 }

// holdLoading adds or removes one reason to be in loading mode.
func (r *Room) holdLoading(hold bool) {
	if hold {
		r.loadingHolds++
	} else {
		r.loadingHolds--
	}
	r.tenant.Hurry(r.Loading())
	r.tenant.Wake()
}

// Close deactivates the room's chunks, cancels its jobs, and resets and returns its objects, all at
// once. After cancellation it still runs the deactivations. Inside a Tick, it takes effect when the
// Tick ends. It may be called again.
func (r *Room) Close() {
	if r.closeAfterTick = r.ticking; r.ticking || r.closed {
		return
	}
	r.closed = true
	for _, each := range slices.Backward(slices.Clone(r.participants)) {
		each.close()
	}
	r.participants = nil
	r.queue.Clear()
	r.tenant.Close()
	r.end()
}

// end frees what the actors keep for the room. It is safe on any goroutine and runs no game code.
func (r *Room) end() {
	if r.tenant.End() {
		r.account.Close()
		r.pipe.loads.ReleaseOwner(r.tenant)
		r.pipe.pools.Post(messages.RoomEnded{Room: registered{r}})
	}
}

func (r *Room) join(each participant) {
	r.participants = append(r.participants, each)
	if upcoming := r.tenant.Upcoming(); upcoming != nil {
		each.prepare(upcoming)
	}
	r.tenant.Wake()
}

// leave may be called during a tick, so the list is replaced and not changed in place.
func (r *Room) leave(each participant) {
	r.participants = slices.DeleteFunc(slices.Clone(r.participants), func(other participant) bool { return other == each })
}

// callback runs game code whose panic must fail nothing else.
func (r *Room) callback(name string, run func()) {
	if err := fault.Guard(func() error { run(); return nil }); err != nil {
		r.logPanic(name, err)
	}
}

func (r *Room) logPanic(name string, err error) {
	r.pipe.env.Log.Error("callback panicked", "room", r.config.Name, "callback", name, "error", err)
}
