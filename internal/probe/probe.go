// Package probe lets the project's other packages see into a pipeline without widening its API.
// Package greenroom fills in the functions; their pipe is a *greenroom.Pipeline.
package probe

import (
	"context"
	"time"
)

var (
	// Actors lists the names of the actors that exist.
	Actors func(pipe any) []string
	// Messages counts the messages that actors have been sent.
	Messages func(pipe any) int64
	// Open returns the inspector's way into a pipeline.
	Open func(pipe any) Pipeline
)

// Pipeline is safe on any goroutine. The methods with a context block for an actor.
type Pipeline interface {
	// Rooms returns the open rooms by their ids.
	Rooms(ctx context.Context) (map[uint64]Room, error)
	// Pool returns a greenroom.PoolSnapshot. Like Recall and Destroy, it needs no type.
	Pool(ctx context.Context, location string, maxItems int) (any, error)
	Recall(ctx context.Context, location string) error
	Destroy(ctx context.Context, location string) error
	// Overruns counts the ticks of all rooms that went over their budgets.
	Overruns() int64
}

// Room is reached through Visit. Use its other methods only inside a visit.
type Room interface {
	// Visit has the room run a function in its next tick. It is safe on any goroutine and does not block.
	Visit(run func() error) *Visit
	// Public returns the *greenroom.Room.
	Public() any
	Watch() *Watch
	// Now returns a reading of the clock by which ticks are recorded, and the number of the last tick.
	Now() (reading time.Duration, tick int64)
	// HoldLoading adds or removes one reason to be in loading mode, beside the game's.
	HoldLoading(hold bool)
}
