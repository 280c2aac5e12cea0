package messages

import (
	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pooling/shared"
)

// Objects never travel in these messages, since a mailbox drops what reaches a stopped actor. They
// go to a room as letters, and come back as events in the pool's journal.

// Wake goes to the registry or a pool actor, from whoever has written to its inbox or journal.
type Wake struct{ Quiet }

// Register goes from a game goroutine to the registry, which replies once.
type Register struct {
	Quiet
	Kind  *shared.Kind
	Reply chan<- error
}

// ListKinds goes from a game goroutine to the registry, which replies with the registrations.
type ListKinds struct {
	Quiet
	Reply chan<- []*shared.Kind
}

// Unregister goes from a game goroutine to the registry. It destroys a registration's pools, or
// all of them if Kind is nil. Reply gets a channel for each pool, on which it answers once.
type Unregister struct {
	Quiet
	Kind  *shared.Kind
	Reply chan<- []<-chan error
}

// Attach goes from a room, through the registry, to a pool actor. It moves a hold on a content
// version, and is answered by letter.
type Attach struct {
	Quiet
	Handle  *shared.Handle
	Version *asset.Version
	// Ahead asks for a version that the room has yet to move to.
	Ahead    bool
	Demanded Demanded
}

// Refuse ends an Attach that reached no pool.
func (a Attach) Refuse(err error) {
	a.Version.Release()
	a.Demanded.Holder.Mailbox.Post(Refusal{Err: a.Handle.Fail(err)})
}

// Demand goes from a stash that has yet to be welcomed, through the registry, to a pool actor.
type Demand struct {
	Quiet
	Handle   *shared.Handle
	Demanded Demanded
}

// Borrow goes from a game goroutine, through the registry, to a pool actor, which answers the
// waiter with an object or a permit unless it has been abandoned.
type Borrow struct {
	Quiet
	Waiter *shared.Waiter
}

// Preload goes from a game goroutine, through the registry, to a pool actor. It moves the duty to
// end the preload.
type Preload struct {
	Quiet
	Preload *shared.Preload
	Urgent  bool
}

// HurryPreload follows a Preload, and makes it urgent.
type HurryPreload struct {
	Quiet
	Preload *shared.Preload
}

// CancelPreload follows a Preload, and ends it.
type CancelPreload struct {
	Quiet
	Preload *shared.Preload
}

// Nudge goes through the registry to a pool actor, which then notices abandoned waiters and a new
// content version.
type Nudge struct {
	Quiet
	Handle *shared.Handle
}

// Recall goes from a game goroutine, through the registry, to a pool actor, which replies once it
// has written to the rooms.
type Recall struct {
	Quiet
	Handle *shared.Handle
	Reply  chan<- error
}

// Trim travels as Recall does. The reply comes when the idle objects have been destroyed.
type Trim struct {
	Quiet
	Handle *shared.Handle
	Keep   int
	Reply  chan<- error
}

// Destroy travels as Recall does. The reply comes when the idle objects have been destroyed.
type Destroy struct {
	Quiet
	Handle *shared.Handle
	Reply  chan<- error
}

// Sweep goes from the clean-up timer to the registry, and from there to the pool actors that may
// have something to clean.
type Sweep struct {
	Quiet
	Generation int
}

// Room is a room as the registry sees it. Its methods run no game code and don't block.
type Room interface {
	// Cancel ends the room without another tick.
	Cancel()
	// Wake tells a host with no tick that there is work.
	Wake()
}

// RoomOpened goes from a new room to the registry, which cancels it if the pipeline closes.
type RoomOpened struct {
	Quiet
	Room Room
}

// RoomEnded goes from a room to the registry.
type RoomEnded struct {
	Quiet
	Room Room
}

// ContentChanged goes from the loader manager to the registry, which nudges every pool and wakes
// every room.
type ContentChanged struct{ Quiet }

// Survey goes from a game goroutine to the registry, which replies once.
type Survey struct {
	Quiet
	// Handle limits the survey to one pool.
	Handle *shared.Handle
	// Pools asks the pool actors to report, with up to MaxItems objects per holder.
	Pools    bool
	MaxItems int
	// Records asks for the record of every location that has been used.
	Records bool
	Reply   chan<- Findings
}

// Findings answers a Survey.
type Findings struct {
	Err   error
	Rooms []Room
	// Reports gets one report from each pool that was asked: as many as its capacity.
	Reports  <-chan PoolReport
	Records  map[string]Record
	Cleaning bool
}

// Describe goes from the registry to a pool actor, which replies once.
type Describe struct {
	Quiet
	MaxItems int
	Reply    chan<- PoolReport
}

// PoolID is how the registry knows one actor from an earlier one of the same location.
type PoolID uint64

// Cleanable goes from a pool actor to the registry when it starts or stops needing sweeps.
type Cleanable struct {
	Quiet
	Pool PoolID
	Is   bool
}

// Retire goes from an empty pool actor to the registry, which closes it only if it has sent it no
// more than Seen messages.
type Retire struct {
	Quiet
	Pool    PoolID
	Seen    int
	History History
}

// ClosePools goes from the pipeline to the registry, and from there to each pool actor.
type ClosePools struct{ Quiet }

// PoolStopped is a pool actor's last message to the registry.
type PoolStopped struct{ Quiet }
