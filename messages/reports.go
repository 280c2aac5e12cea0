package messages

import (
	"time"

	"github.com/greenroom/greenroom/internal/pooling/shared"
)

// History is what a pool's actor knows that outlives its retirement.
type History struct {
	// Config is what the last preload set, or nil.
	Config *shared.Config
	// PeakLent is the most objects that were out at once, with reserves and spares.
	PeakLent int
}

// Record is what the registry keeps of a location that has been used.
type Record struct {
	Usage *shared.Usage
	// History is out of date while the location has an actor.
	History History
}

// PoolReport is a pool's state at one moment.
type PoolReport struct {
	Config             shared.Config
	Kind               *shared.Kind
	History            History
	Idle, InUse, Total int
	Peak               int
	Hits, Misses       int64
	Waiters            int
	// Loading is set while the pool waits for its asset.
	Loading  bool
	Holders  []HolderReport
	Preloads []PreloadReport
	// Items are the idle objects that no stash has.
	Items []ItemReport
}

// HolderReport is one holder's part of a PoolReport.
type HolderReport struct {
	// Holder is nil for the borrowers outside a room.
	Holder               *shared.Holder
	Reserve, Held, InUse int
	// Oldest is the clock's reading when the oldest running loan began.
	Oldest time.Duration
	Items  []ItemReport
}

// PreloadReport is a preload that has not ended.
type PreloadReport struct {
	Config   shared.Config
	Progress shared.Progress
}

// ItemState says what an object is doing.
type ItemState uint8

// ItemLent is an object in a room that has not said more.
const (
	ItemIdle ItemState = iota
	ItemInUse
	ItemLent
)

// ItemReport is one object.
type ItemReport struct {
	State             ItemState
	Created, LastUsed time.Duration
	Uses              int64
}

// ReportItem describes an item as far as any goroutine can.
func ReportItem(item *shared.Item, state ItemState) ItemReport {
	return ItemReport{State: state, Created: item.Created, LastUsed: time.Duration(item.LastUsed.Load()), Uses: int64(item.Generation.Load()+1) / 2}
}
