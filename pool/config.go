package pool

import (
	"github.com/greenroom/greenroom/internal/load/codec"
)

// Config says how many objects a preload warms a pool with, and how the pool may grow afterwards.
// A pool that was never preloaded grows without limit.
type Config struct {
	// Location names the pool. It may be empty when the config is given to that pool itself.
	Location string `json:"location"`
	// Count is how many objects the pool is topped up to, counting those in use. At most 16,777,216.
	Count int `json:"count"`
	// Priority orders preloads and their loads. Higher goes first. The default is 0.
	Priority int `json:"priority,omitempty"`
	// AutoExpand lets the pool grow beyond Count. Without it, Count is the maximum.
	AutoExpand bool `json:"autoExpand,omitempty"`
	// Max bounds the pool, across all rooms and content versions. The default, 0, is no bound.
	Max int `json:"max,omitempty"`
}

// Manifest is a list of preloads, as a YAML, JSON or msgpack file has it.
type Manifest struct {
	Pools []Config `json:"pools"`
}

// Encode returns the manifest as a file of a format: ".yaml", ".json" or ".msgpack". It is safe on
// any goroutine and does not block.
func (m Manifest) Encode(format string) ([]byte, error) { return codec.Marshal(format, m) }

// StashConfig is a room's terms with a pool.
type StashConfig struct {
	// Reserve is how many objects, idle or working, the room keeps. Once it is ready, a Get within it
	// never fails because of another room, and clean-up never takes it. The default is none.
	Reserve int
	// Limit is the most objects that may be working at once. The default, 0, is no limit.
	Limit int
	// Priority orders the loading and building of the reserve. The default is 0.
	Priority int
	// Group is what leases are taken under unless Get names another. The default is the stash's own.
	Group *Group
}
