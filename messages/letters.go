package messages

import (
	"time"

	"github.com/greenroom/greenroom/internal/pooling/shared"
)

// These are the letters from a pool's actor to a stash. They wait in the room's inbox for its tick.
// The inbox can be sealed, so the actor always knows whether it still owns what a letter carried.

type letter struct{}

func (letter) RoomLetter() {}

// Welcome tells a stash where its pool is. It is the first answer to each Attach.
type Welcome struct {
	letter
	Pool *shared.Pool
}

// Offer is the second answer to an Attach: the set of a content version, or why there is none.
type Offer struct {
	letter
	Version int
	Ahead   bool
	Set     *shared.Set
	Err     error
}

// Delivery lends a stash idle objects. A stash that has no use for them returns them.
type Delivery struct {
	letter
	Set   *shared.Set
	Items shared.Chain
}

// Retry tells a stash that a Get which missed will now get another answer.
type Retry struct{ letter }

// Shortfall says that a reserve can't be filled for now.
type Shortfall struct {
	letter
	Err error
}

// Reclaim has a stash give back the spares that it may not keep, and discard those that were last
// used before a reading of the clock.
type Reclaim struct {
	letter
	UnusedSince time.Duration
}

// RecallLoans ends the loans that a stash has running.
type RecallLoans struct{ letter }

// Refusal ends a stash whose pool is gone, or was never there.
type Refusal struct {
	letter
	Err error
}

// ListItems goes from a game goroutine to a stash, which replies once.
type ListItems struct {
	letter
	Limit int
	Reply chan<- []ItemReport
}
