package greenroom

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/asset"
)

// State is how far a request, a preload or a stash has come.
type State uint8

// The states, in the order in which a request passes through them.
const (
	// Queued is waiting for a loader.
	Queued = State(asset.Queued)
	// Loading is being read or decoded, or waiting for its dependencies.
	Loading = State(asset.Loading)
	// Instantiating has its asset, and objects are being made.
	Instantiating = State(asset.Instantiating)
	// Ready has all that it asked for.
	Ready = State(asset.Ready)
	// Failed has an error.
	Failed = State(asset.Failed)
)

// String returns the state's name in lower case.
func (s State) String() string {
	if s > Failed {
		return fmt.Sprintf("State(%d)", uint8(s))
	}
	return [...]string{"queued", "loading", "instantiating", "ready", "failed"}[s]
}

// MarshalText returns the state's name.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
