package greenroom

import (
	"context"
	"fmt"

	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/internal/stream"
	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// Keeper is what a game can keep state for: an [Entity], a [Record], a [Chunk] or a [Stream.Map].
type Keeper interface {
	saveSlot(name, value string) error
	loadSlot(name string) (string, error)
}

func (e *Entity) saveSlot(name, value string) error    { return e.inner().SaveSlot(name, value) }
func (e *Entity) loadSlot(name string) (string, error) { return e.inner().LoadSlot(name) }

func (c *Chunk) saveSlot(name, value string) error {
	life, err := c.inner().Life()
	if err != nil {
		return err
	}
	return life.SaveSlot(name, value)
}

func (c *Chunk) loadSlot(name string) (string, error) {
	life, err := c.inner().Life()
	if err != nil {
		return "", err
	}
	return life.LoadSlot(name)
}

type mapKeeper struct{ members.MapState }

func (m mapKeeper) saveSlot(name, value string) error    { return m.SaveSlot(name, value) }
func (m mapKeeper) loadSlot(name string) (string, error) { return m.LoadSlot(name) }

// Map returns the keeper of a whole map's state, which no bake affects. A name that the level lacks is an
// [ErrUnknownName] when the keeper is used. With a store, one of the map's chunks must be active then.
func (s *Stream) Map(name string) Keeper { return mapKeeper{s.inner().World().MapState(name)} }

// Slot is a value of the game's under a name, for [SpawnConfig.State].
type Slot struct {
	name, value string
	err         error
}

// NewSlot encodes a copy of value as [SaveSlot] does. The empty name is the slot of [SaveState]. If
// that fails, so does the spawn. NewSlot is safe on any goroutine.
func NewSlot[T any](name string, value *T) Slot {
	if err := state.CheckSlotName(name); err != nil {
		return Slot{name: name, err: err}
	}
	if value == nil {
		return Slot{name: name}
	}
	data, err := codec.MarshalState(value)
	if err != nil {
		err = fmt.Errorf("saving a %T: %w", *value, err)
	}
	return Slot{name: name, value: string(data), err: err}
}

// SaveState is [SaveSlot] for the default slot, which has no name.
func SaveState[T any](keeper Keeper, value *T) (err error) { return SaveSlot(keeper, "", value) }

// LoadState is [LoadSlot] for the default slot.
func LoadState[T any](keeper Keeper) (*T, error) { return LoadSlot[T](keeper, "") }

// SaveSlot keeps a copy of value under a name, across unloads, in exports and in the store. It is
// encoded as msgpack, by its json tags, and a value that would not load back equal is an error that
// names the field. Unexported fields beside exported ones are passed over, as in encoding/json. A nil
// value drops the slot. With a store, a keeper's slots may take 512 KiB together, and a chunk must be
// active. An entity must be live, or in its own Despawn. The names "*player", "*from" and "*solid"
// are Greenroom's own, and are refused. SaveSlot runs on the room's goroutine and does not block.
func SaveSlot[T any](keeper Keeper, name string, value *T) error {
	slot := NewSlot(name, value)
	if slot.err != nil {
		return slot.err
	}
	if err := keeper.saveSlot(name, slot.value); err != nil {
		return fmt.Errorf("saving state: %w", err)
	}
	return nil
}

// LoadSlot returns a copy of what [SaveSlot] kept, or nil if there is nothing. Fields that T has dropped
// since are passed over, and those that it has gained are zero. Names match in any case, and a value
// that does not fit its field is an error. LoadSlot runs on the room's goroutine and does not block.
func LoadSlot[T any](keeper Keeper, name string) (*T, error) {
	data, err := keeper.loadSlot(name)
	if data == "" {
		return nil, err
	}
	value := new(T)
	if err := codec.UnmarshalState([]byte(data), value); err != nil {
		return nil, fmt.Errorf("loading a %T: %w", *value, err)
	}
	return value, nil
}

// Orphan is state whose owner the level no longer has.
type Orphan struct {
	// Object and Index name a level object's entity. Object is the zero id for any other state.
	Object world.ObjectID
	Index  int
	// Chunk is where it was last seen.
	Chunk string
	// ID is set for an entity that the game made, whose class or ground is gone.
	ID EntityID
}

// Reset starts a new round: every chunk is deactivated, all state and every fired event is
// forgotten, and what is still wanted is activated again, all within the budget. Observers, pins
// and warps stay, and nothing is loaded twice. With a store it fails with [ErrStored].
func (s *Stream) Reset() error { return s.inner().Reset() }

// Export returns the state that survives streaming, as versioned msgpack with a checksum: what was
// spawned, removed, moved, parked and saved, what its timers have left, and the events that were
// fired. It takes time in line with that state. With a store it fails with [ErrStored].
func (s *Stream) Export() ([]byte, error) { return s.inner().Export() }

// Restore is [Stream.Reset] with the state of an export in place of none. Data that isn't a whole
// export is a loader.ErrMalformed, and changes nothing. With a store it fails with [ErrStored].
//
// State whose object is gone is reported to OnOrphan, at the latest when the chunk that it is in
// loads. It is kept, in case the object comes back.
func (s *Stream) Restore(data []byte) error { return s.inner().Restore(data) }

// Commit is a request to save. It is safe on any goroutine.
type Commit stream.Commit

// Commit saves the stream's changes without waiting for the interval. Called during a tick, it covers that whole
// tick. Called between ticks, it covers the next tick too. It also covers any named Spawn, Summon or Edit that is
// under way. It does not block, and the commit fails if the stream has no store. Once the stream or its room has
// closed, it returns the stream's last commit, which ends when everything is saved and the maps are free.
func (s *Stream) Commit() *Commit { return (*Commit)(s.inner().Commit()) }

// Done is closed once the changes are durable, or never will be. A store that fails is tried again
// for as long as the stream is open.
func (c *Commit) Done() <-chan struct{} { return (*stream.Commit)(c).Done() }

// Err says what could not be saved, once [Commit.Done] is closed. Until then it is nil.
func (c *Commit) Err() error { return (*stream.Commit)(c).Err() }

// Wait blocks until [Commit.Done] or the end of ctx. Never call it in the room's loop, where it would wait for
// ever: until the room has closed, the commit needs a tick.
func (c *Commit) Wait(ctx context.Context) error {
	select {
	case <-c.Done():
		return c.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Owner tells done, in a later step, which server has a map of a stored world, or nil if none has.
func (s *Stream) Owner(mapName string, done func(server *store.Server, err error)) {
	s.inner().Owner(mapName, done)
}

// Drain readies a server for a deploy: it deactivates every chunk within the budget, gives up each map
// once that is saved, and claims no more. Chunks that are wanted become [ChunkElsewhere]. Without a
// store it does nothing, and in a lockstep room it closes the stream.
func (s *Stream) Drain() { s.inner().Drain() }

// Drained reports that a draining stream has no unsaved change, and that the store has freed its maps.
func (s *Stream) Drained() bool { return s.inner().Drained() }
