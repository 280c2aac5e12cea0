// Package room is one match or zone: its tick, its inbox, its jobs and requests, and its moves to new
// content versions. Unless a method says otherwise, it runs on the goroutine of the room's loop.
package room

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/actors"
	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/probe"
	"github.com/greenroom/greenroom/messages"
)

// Host is what the rooms of a pipeline share.
type Host struct {
	Env    *stash.Env
	Loads  *actors.Loads
	Frames *actors.Frames
	Pools  *actors.Pools
	// FrameBudget and FrameInterval are those of the frame coordinator.
	FrameBudget, FrameInterval time.Duration

	// Rooms open and overrun on many goroutines, so these two counters are atomic.
	opened   atomic.Uint64
	overruns atomic.Int64
}

// Overruns counts the ticks of all rooms that went over their budgets.
func (h *Host) Overruns() int64 { return h.overruns.Load() }

// Config has the fields of greenroom.Config, which documents them.
type Config struct {
	Name            string
	Priority        int
	TickInterval    time.Duration
	Lockstep        bool
	LoadingBudget   time.Duration
	Follow          bool
	OnContentChange func(from, to *asset.Version)
}

// Room is one match or zone. Unless a method says otherwise it is used on one goroutine at a time,
// the one that runs the room's loop, and it never blocks. Hooks and callbacks run there too.
type Room struct {
	host   *Host
	config Config
	id     uint64
	tenant *stash.Tenant

	queue        frame.Queue
	account      *frame.Account
	participants []Participant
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

// Participant is a part of the library that lives in a room and takes part in its ticks.
type Participant interface {
	// Due is asked before a lockstep room advances, and reports whether the next tick can run.
	Due() bool
	// Plan runs in every tick, after the mail and before the steps. It must cost next to nothing
	// when nothing has changed.
	Plan()
	// Prepare starts loading what it needs of the version that the room is about to move to. A
	// later call replaces it.
	Prepare(upcoming *asset.Version)
	// Prepared reports that the room may move.
	Prepared() bool
	// Follow runs in the tick in which the room has moved.
	Follow()
	// CloseNow runs the remaining deactivations, also after the room was cancelled.
	CloseNow()
}

// Open returns a room on the current content version, which is cancelled when ctx ends.
func Open(ctx context.Context, host *Host, config Config) *Room {
	id := host.opened.Add(1)
	config.Name = cmp.Or(config.Name, fmt.Sprintf("room-%d", id))
	config.LoadingBudget = cmp.Or(max(config.LoadingBudget, 0), 100*time.Millisecond)
	if config.TickInterval = max(config.TickInterval, 0); config.Lockstep {
		config.TickInterval = cmp.Or(config.TickInterval, 50*time.Millisecond)
	}
	version := host.Loads.Current()
	room := &Room{
		host: host, config: config, id: id, opened: host.Env.Clock.Now(), account: host.Frames.NewAccount(),
		tenant: stash.NewTenant(host.Env, host.Pools, config.Name, version), following: following{seen: version.Number},
	}
	room.tenant.Now = room.Now
	room.queue = frame.Queue{Clock: &host.Env.Clock, Panicked: room.logPanic}
	room.lastTick.Store(int64(room.opened))
	room.account.SetPriority(config.Priority)
	if !host.Pools.Post(messages.RoomOpened{Room: registered{room}}) || ctx.Err() != nil {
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
	return r.host.Env.Clock.Now() - r.opened
}

// ID tells apart rooms of one name. It is safe on any goroutine.
func (r *Room) ID() uint64 { return r.id }

// Host returns what the room shares with the others of its pipeline.
func (r *Room) Host() *Host { return r.host }

// Clock reads the pipeline's clock.
func (r *Room) Clock() time.Duration { return r.host.Env.Clock.Now() }

// Lockstep reports that the room's steps must depend on its inputs alone.
func (r *Room) Lockstep() bool { return r.config.Lockstep }

// TickInterval returns how far a tick advances room time, or zero if that is real time.
func (r *Room) TickInterval() time.Duration { return r.config.TickInterval }

// Log returns the pipeline's logger.
func (r *Room) Log() *slog.Logger { return r.host.Env.Log }

// Life ends once the room has been closed or cancelled. It is safe on any goroutine.
func (r *Room) Life() context.Context { return r.tenant.Life() }

// Ended reports that the room has been closed or cancelled. It is safe on any goroutine.
func (r *Room) Ended() bool { return r.tenant.Ended() }

// Closed reports that Close has begun.
func (r *Room) Closed() bool { return r.closed }

// Ticking reports that the caller is inside Tick or AsInTick.
func (r *Room) Ticking() bool { return r.ticking }

// LastTick returns the clock's reading at the last tick, to a millisecond. It is safe on any goroutine.
func (r *Room) LastTick() time.Duration { return time.Duration(r.lastTick.Load()) }

// Queue returns the room's backlog of steps.
func (r *Room) Queue() *frame.Queue { return &r.queue }

// Participants returns the room's participants, oldest first. The slice is the room's own.
func (r *Room) Participants() []Participant { return r.participants }

// GameLoading reports that the game itself has asked for loading mode.
func (r *Room) GameLoading() bool { return r.gameLoading }

// OverMemoryLimit reports that the pipeline's assets take more memory than it allows.
func (r *Room) OverMemoryLimit() bool { return r.host.Loads.OverLimit() }

// Post has run called in the room's next tick, and reports false once the room has ended. It is safe
// on any goroutine.
func (r *Room) Post(run func()) bool { return r.tenant.Post(stash.LetterFunc(run)) }

// Tenant returns the room as its pools see it.
func (r *Room) Tenant() *stash.Tenant { return r.tenant }

// OpenStash returns a stash of whatever pool is registered at location, apart from the game's own.
// Its opener closes it.
func (r *Room) OpenStash(location string, demand stash.Demand) *stash.Stash {
	return r.tenant.Open(stash.NewHandle(r.host.Env, nil, location), demand)
}

// NewGroup returns an empty group for leases and jobs of this room.
func (r *Room) NewGroup() *stash.Group { return r.tenant.NewGroup() }

// SetLoading enters or leaves loading mode, as behind a loading screen. Each tick may then take
// the LoadingBudget whatever its grant, and what the room waits for skips every queue.
func (r *Room) SetLoading(loading bool) {
	if loading != r.gameLoading {
		r.gameLoading = loading
		r.HoldLoading(loading)
	}
}

// Loading reports whether the room is in loading mode, by SetLoading or because of a stall.
func (r *Room) Loading() bool { return r.loadingHolds > 0 }

// HoldLoading adds or removes one reason to be in loading mode.
func (r *Room) HoldLoading(hold bool) {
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
		each.CloseNow()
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
		r.host.Loads.ReleaseOwner(r.tenant)
		r.host.Pools.Post(messages.RoomEnded{Room: registered{r}})
	}
}

// Join adds a participant to the room's ticks.
func (r *Room) Join(each Participant) {
	r.participants = append(r.participants, each)
	if upcoming := r.tenant.Upcoming(); upcoming != nil {
		each.Prepare(upcoming)
	}
	r.tenant.Wake()
}

// Leave removes a participant. It may be called during a tick, so the list is replaced and not changed in place.
func (r *Room) Leave(each Participant) {
	r.participants = slices.DeleteFunc(slices.Clone(r.participants), func(other Participant) bool { return other == each })
}

// callback runs game code whose panic must fail nothing else.
func (r *Room) callback(name string, run func()) {
	if err := fault.Guard(func() error { run(); return nil }); err != nil {
		r.logPanic(name, err)
	}
}

func (r *Room) logPanic(name string, err error) {
	r.host.Env.Log.Error("callback panicked", "room", r.config.Name, "callback", name, "error", err)
}

// Of returns the room that the registry has listed.
func Of(listed messages.Room) *Room { return listed.(registered).room }
