// Package saved is the format of a stream's exported state. Games store it, so every version that
// was ever written must open.
package saved

import (
	"fmt"
	"math"
	"reflect"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/load/codec"
)

// Version is what Encode writes.
const Version = 1

const (
	formatName = "greenroom-state"
	encoding   = ".msgpack"
)

// MaxBytes is the largest state that is written or read.
const MaxBytes = 1 << 30

// State is a whole export.
type State struct {
	Format   string   `json:"format"`
	Version  int      `json:"version"`
	Entities []Entity `json:"entities,omitempty"`
	Chunks   []Chunk  `json:"chunks,omitempty"`
	// Fired lists events and kept triggers, by their last firing.
	Fired []Fired `json:"fired,omitempty"`
}

// Entity is what differs from the level about one spawn of one object.
type Entity struct {
	Map     string `json:"map"`
	File    string `json:"file"`
	Editor  string `json:"editor"`
	Ordinal int    `json:"ordinal,omitempty"`
	Index   int    `json:"index,omitempty"`
	// Home is the chunk that held the object. It is a hint, since baking and edits rename chunks.
	Home    string `json:"home"`
	Removed bool   `json:"removed,omitempty"`
	Moved   *Move  `json:"moved,omitempty"`
	Data    []byte `json:"data,omitempty"`
}

// Move is where an entity has gone.
type Move struct {
	Map string `json:"map"`
	// Chunk is a hint, like Entity.Home.
	Chunk string `json:"chunk"`
	// Position is in the map's coordinates.
	Position [3]float64 `json:"position"`
	Floor    int        `json:"floor,omitempty"`
}

// Chunk is the game's data for a chunk.
type Chunk struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Fired is an event or a kept trigger.
type Fired struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

var errTooLarge = fmt.Errorf("%w: a state may have %d bytes", asset.ErrTooLarge, MaxBytes)

// Encode stamps state with the current version. Equal states give equal bytes.
func Encode(state State) ([]byte, error) {
	state.Format, state.Version = formatName, Version
	data, err := codec.Marshal(encoding, state)
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	return data, err
}

// Decode reads any version up to the current one.
func Decode(data []byte) (*State, error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	var state State
	err := codec.Unmarshal(encoding, data, &state)
	if err != nil {
		// A newer version has fields that this one doesn't know, and should be reported as newer.
		var loose map[string]any
		if codec.Unmarshal(encoding, data, &loose) == nil {
			if version := reflect.ValueOf(loose["version"]); version.CanInt() {
				state.Version = int(version.Int())
			} else if version.CanUint() {
				state.Version = int(version.Uint())
			}
			state.Format, _ = loose["format"].(string)
		}
	}
	switch {
	case state.Format == formatName && state.Version > Version:
		return nil, fmt.Errorf("%w: the state has format version %d, and this build reads up to %d", asset.ErrMalformed, state.Version, Version)
	case err != nil:
		return nil, err
	case state.Format != formatName || state.Version < 1:
		return nil, fmt.Errorf("%w: not a stream's exported state", asset.ErrMalformed)
	}
	for _, entity := range state.Entities {
		if moved := entity.Moved; entity.Index < 0 || moved != nil && math.IsNaN(0*moved.Position[0]+0*moved.Position[1]+0*moved.Position[2]) {
			return nil, fmt.Errorf("%w: the state of %.80q in %.80q has an impossible index or position", asset.ErrMalformed, entity.Editor, entity.File)
		}
	}
	return &state, nil
}

// EncodeValue and DecodeValue convert the data that a game keeps for an entity or a chunk.
func EncodeValue(value any) ([]byte, error) { return codec.Marshal(encoding, value) }

// DecodeValue undoes EncodeValue.
func DecodeValue(data []byte, into any) error { return codec.Unmarshal(encoding, data, into) }
