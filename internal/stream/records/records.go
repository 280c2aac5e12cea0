// Package records keeps a stream's records, in memory or over a store. The rest of the stream uses both through
// one interface, so a call means the same with a store as without, but for when its answer comes. It belongs
// to the room's goroutine, and knows nothing of entities: L is whatever the caller keeps beside each record.
package records

import (
	"time"

	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// Access is what those who read and change records need.
type Access[L any] interface {
	// Table holds the records that are in memory. A reset, or the loss of a lease, replaces it.
	Table() *state.Table[L]
	// Stored reports that there is a store, and Complete that the table has every record of the world.
	Stored() bool
	Complete() bool
	// Draining reports that the stream is giving up its maps.
	Draining() bool
	// Now reads the clock by which entities return and expire.
	Now() time.Duration
	// NextID returns an id that the world has never given out.
	NextID() string

	// Owns reports that the table's copy of a record is the true one, and may be changed.
	Owns(*state.Record[L]) bool
	// Recent reports that a record may be in a map which only a later version of the level has.
	Recent(state.Content) bool
	// MayEdit also allows a record that has left in this very tick, since no other server can have it yet.
	MayEdit(*state.Record[L]) bool
	// Edited must follow the creation or an edit of a record, which may have taken it into another server's map.
	Edited(record *state.Record[L], created bool)
	// CheckSize refuses slots that could not be saved.
	CheckSize([]state.Slot) error

	// HoldChunk claims a chunk's map, and brings in the records of its ground, its objects, its state and its pages of cells.
	// changed is called whenever the hold's fields change after HoldChunk has returned.
	HoldChunk(place *state.Map, info *world.ChunkInfo, objects []world.Object, pages []string, changed func()) *Hold
	// HoldRecord brings in one record and keeps it in memory. It first claims key, unless that is empty.
	HoldRecord(id, key string, changed func()) *Hold
	// Drop ends a hold, which may be nil.
	Drop(*Hold)
	// Outdated reports that a ready hold should have brought a record again, if the store still had it.
	Outdated(*state.Record[L], *Hold) bool
	// Release lets a record leave memory once it is saved. The listener is asked first.
	Release(*state.Record[L])
	// Crowd adds the spawned entities that only the store has to those of an unloaded chunk that are in memory.
	Crowd(info *world.ChunkInfo, inMemory int) int
}

// Listener hears what a store does to the table.
type Listener[L any] interface {
	// Merged follows the arrival of a record, or of another server's version of it.
	Merged(*state.Record[L])
	// Evict reports whether a released record may leave memory now. If so, it must let go of the record.
	Evict(*state.Record[L]) bool
}

// Records is all that a stream needs.
type Records[L any] interface {
	Access[L]
	// Listen must be called before anything else.
	Listen(Listener[L])
	// SetAtlas gives the level's present version, and when the server came by it.
	SetAtlas(atlas *state.Atlas, made time.Time)
	Status() Status

	// Tend is the bounded work at the start of each tick.
	Tend()
	// HasStep and Step take in what the store has sent. Nothing may spawn between two such steps.
	HasStep() bool
	Step()
	// HasEviction and EvictStep let released records go.
	HasEviction() bool
	EvictStep()
	// EndTick hands the tick's changes over.
	EndTick()

	// NoteFired follows a change to what has been fired. fresh says that the last of them has just been.
	NoteFired(fired []planner.Cause, fresh bool)
	// TakeFired returns what has been fired, if a restore or the store has changed that since the last call.
	TakeFired() (fired []planner.Cause, changed bool)

	Reset() error
	Export(fired []planner.Cause) ([]byte, error)
	Restore(data []byte) error

	// Commit ends an outcome once every change so far is durable.
	Commit(*saving.Outcome)
	// Owner tells done which server has a map, unless it fails at once.
	Owner(mapID string, done func(*store.Server, error)) error
	Drain()
	// Close begins the stream's end, after which a lost lease is not replaced.
	Close()
	// Stop follows the stream's last change. It can be called again.
	Stop()
	// Report takes constant time.
	Report() Report
}

// Status is what a stream must know in every step.
type Status struct {
	// Early is set while an event that has been fired can't be saved until the world opens.
	Early bool
	// Open is set once the fired events are known, and Writable while entities may be simulated.
	Open, Writable bool
	// Lapsed is set while the lease may be over, and Waiting while a lockstep tick must wait for the store.
	Lapsed, Waiting bool
	// Full says which limit the backlog has reached, or is nil.
	Full error
}

// Report is how a stream is getting on with its store. Without one it is the zero value.
type Report struct {
	// Session is the number of the stream's, or zero until that has opened.
	Session uint64
	// Claims counts the maps and the parked entities that the stream may write.
	Claims     int
	Unsaved    int
	UnsavedAge time.Duration
	// Sent counts the entities that went into maps which the stream doesn't have, and Received those that came from such.
	Sent, Received int64
	Drained        bool
	// LeaseLeft is how long the stream may go on without a renewal, or zero if that is for ever or over.
	LeaseLeft time.Duration
	// OpenErr is why the world can't be opened, and Trouble whatever has lately failed.
	OpenErr, Trouble error
	// Final is the last commit, once Stop has been called.
	Final *saving.Outcome
}

// Hold keeps some records in memory, and the right to change them.
type Hold struct {
	// Claimed is set once the stream has the right, and Ready once the records are in the table.
	Claimed, Ready bool
	// Refusal is why the stream does not have the right, and Owner who has it, if that is known. The store
	// is asked again for as long as the hold lasts.
	Refusal error
	Owner   store.Owner

	index   roster.Index
	changed func()
	claim   *claim
	read    saving.Read
	// id is that of the one record, and chunk the name of the chunk, that the hold is for.
	id, chunk string
	pins      []string
	batch     batch
	// journal tells the hold's session from a later one.
	journal *state.Journal
	dropped bool
}

// RosterIndex is for a claim's roster.
func (h *Hold) RosterIndex() *roster.Index { return &h.index }

// granted stands for every hold on a table that is complete. Nothing changes it.
var granted = &Hold{Claimed: true, Ready: true, dropped: true}
