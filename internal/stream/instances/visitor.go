package instances

import (
	"cmp"

	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// fromSlot has an [Entrance], while an entity that has come from outside is in an instance.
const fromSlot = state.FromSlot

// Entrance is where an entity last was outside every instance, and the home that it had there.
type Entrance struct {
	Level string     `json:"level"`
	At    state.Site `json:"at"`
	Home  state.Site `json:"home"`
	// Ground, if set, decided its chunk in place of At.
	Ground *state.Site `json:"ground,omitempty"`
}

// EntranceOf returns the zero value for an entity that began in an instance, or is in none.
func EntranceOf(data *state.Data) (found Entrance) {
	if value := data.Slot(fromSlot); value == "" || codec.UnmarshalState([]byte(value), &found) != nil {
		return Entrance{}
	}
	return found
}

// IsVisitor reports that an entity outlives the instance that it is in.
func IsVisitor(data *state.Data) bool { return data.IsPlayer() || data.Slot(fromSlot) != "" }

// Send returns a spawned entity's record as it is after a move from one level's stream to a site in another stream.
// ground is in a chunk there. It differs from the site only for the member of a group, whose chunk it then decides.
func Send(record state.Content, fromLevel, toLevel string, to, ground state.Site) state.Content {
	data, entrance := *record.Data, EntranceOf(record.Data)
	if state.InstanceOf(data.Storey.Map) == "" {
		entrance = Entrance{Level: fromLevel, At: record.OwnSite(), Home: data.Home, Ground: data.Anchor}
	}
	data.Level, data.Home, data.Storey, data.Anchor, data.Returns = toLevel, ground, to.Storey, nil, 0
	if data.Group != "" || to != ground {
		data.Anchor = &ground
	}
	data.Flags &^= state.Parked | state.Removed
	var value []byte
	switch inside := state.InstanceOf(to.Map) != ""; {
	case entrance.Level == "":
	case inside:
		// It has only text and finite numbers.
		value, _ = codec.MarshalState(&entrance)
	case entrance.Level == toLevel:
		data.Home = entrance.Home
	}
	data.Slots = state.WithSlot(data.Slots, fromSlot, string(value))
	return state.Content{Data: &data, Position: to.Position}
}

// sendBack returns a visitor's record as it is once its instance has ended. A player is parked. One who began inside
// has no place at all, and so begins at the start of its next login.
func sendBack(record state.Content) state.Content {
	entrance := EntranceOf(record.Data)
	back := Send(record, record.Level, entrance.Level, entrance.At, *cmp.Or(entrance.Ground, &entrance.At))
	if record.IsPlayer() || record.Flags.Has(state.Parked) || entrance.Level == "" {
		back.Flags |= state.Parked
	}
	return back
}
