// Package placement says where each record belongs. It is pure: it knows no room, no pool and no clock of
// its own, so a stream and the command-line tool come to the same answer.
package placement

import (
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/stream/state"
)

// Stage is how far a stream has brought a chunk.
type Stage uint8

// The stages.
const (
	// Unloaded chunks lack their objects or their records.
	Unloaded Stage = iota
	Loaded
	// Open chunks are activating or active.
	Open
)

// View is what [Decide] knows of the world. It is constant during a call.
type View struct {
	Atlas *state.Atlas
	// Level is the location of the atlas's level.
	Level string
	Now   time.Duration
	Stage func(chunk int) Stage
	// Spawns reports that the game has a prefab for a class.
	Spawns func(class string) bool
	// Record returns the record with an id, or nil. It is asked only for the state of chunks that are loaded.
	Record func(id string) *state.Data
}

// Lookup is what is known of a level object's place in this version of the level.
type Lookup uint8

// The results of a look-up.
const (
	Unknown Lookup = iota
	Found
	Missing
)

// Facts are what [Decide] knows of one record, beside its content.
type Facts struct {
	// Owned is set if the caller may change the record.
	Owned bool
	// Recent is set if the record has lately gone into its map, which a later version of the level may therefore have.
	Recent bool
	// Object says whether the level has the record's object, and Home is the chunk that has it.
	Object Lookup
	Home   int
	// RestsIn is 1 more than the number of the chunk in which the entity has lost its object or failed a
	// stage, until that chunk activates again. Otherwise it is zero.
	RestsIn int
}

// Kind is what must be true of a record.
type Kind uint8

// The kinds.
const (
	// Gone records are to be deleted.
	Gone Kind = iota
	// Foreign records are another server's or another level's, or are damaged.
	Foreign
	Parked
	// An Orphan has lost what it belongs to. It is reported and kept.
	Orphan
	// Stranded is a level object's entity whose ground is gone, and Returning one whose removal is over. Both
	// are to be sent home, and then decided again. A spawned member that stands on ground is Stranded if its group's
	// anchor has none, and is to be given another.
	Stranded
	Returning
	Removed
	// Waiting records can't be placed until their object has been looked up.
	Waiting
	Asleep
	Live
)

// String returns the kind's name in lower case.
func (k Kind) String() string {
	return [...]string{"gone", "foreign", "parked", "orphan", "stranded", "returning", "removed", "waiting", "asleep", "live"}[k]
}

// InWorld reports that an entity of the kind is spawned once its chunk is open and its object is known.
func (k Kind) InWorld() bool { return k >= Waiting }

// NoChunk stands for a chunk where there is none.
const NoChunk = -1

// Want is the answer of [Decide].
type Want struct {
	Kind Kind
	// Claim is set for a Foreign record that the caller should take over, in order to delete it or send it home.
	Claim bool
	// Chunk is the number of the chunk that the record belongs to, or NoChunk.
	Chunk int
	// Until is when to decide again, or zero.
	Until time.Duration
	// Lacks says what the level does not have of an Orphan.
	Lacks string
}

// Decide says what must be true of a record.
func Decide(record state.Content, facts Facts, view *View) Want {
	want := decideOwned(record, facts, view)
	if want.Kind != Gone && record.Expires != 0 && (want.Until == 0 || record.Expires < want.Until) {
		want.Until = record.Expires
	}
	// Whether a record is an orphan is the same for everybody, so finding that out needs no claim.
	if !facts.Owned && want.Kind != Orphan && (want.Kind != Waiting || want.Chunk != NoChunk) {
		want.Claim = want.Kind == Stranded || want.Kind == Gone && record.Ended(view.Now)
		want.Kind = Foreign
	}
	return want
}

func decideOwned(record state.Content, facts Facts, view *View) Want {
	switch {
	case record.Flags.Has(state.Damaged) || record.Kind == state.Event:
		return Want{Kind: Foreign, Chunk: NoChunk}
	case record.Kind == state.Chunk:
		return decideChunkState(record.Data, view)
	case record.Ended(view.Now):
		return Want{Kind: Gone, Chunk: NoChunk}
	case record.Flags.Has(state.Transient):
		return decideTransient(record, facts, view)
	}
	return decideEntity(record, facts, view)
}

func decideEntity(record state.Content, facts Facts, view *View) Want {
	designed := record.Kind == state.Designed
	if record.Flags.Has(state.Parked) {
		if facts.Object == Missing {
			return orphan(NoChunk, "such object")
		}
		return Want{Kind: Parked, Chunk: NoChunk}
	}
	site, chunk := record.Site(), facts.Home
	grounded := facts.Object == Found && !record.Placed()
	if !grounded {
		chunk, grounded = view.Atlas.Holder(site)
	}
	if !grounded {
		chunk = NoChunk
	}
	switch {
	case !grounded && (view.BelongsElsewhere(record.Data, site.Map) || facts.Recent && record.Placed() && !view.HasMap(site.Map)):
		return Want{Kind: Foreign, Chunk: NoChunk}
	case designed && !view.HasMap(record.Home.Map):
		return orphan(chunk, "map "+record.Home.Map)
	case facts.Object == Missing:
		return orphan(chunk, "such object")
	case !grounded && record.Placed() && (designed || record.Group != "" && view.Stands(record)):
		return Want{Kind: Stranded, Chunk: NoChunk}
	case !grounded && designed:
		return Want{Kind: Waiting, Chunk: NoChunk}
	case !grounded && !view.HasMap(site.Map):
		return orphan(NoChunk, "map "+site.Map)
	case !grounded:
		return orphan(NoChunk, "ground there")
	}
	return decideInChunk(record.Data, facts, chunk, view)
}

// decideInChunk looks no further into a chunk that is unloaded, so that what sleeps costs no load and no timer.
func decideInChunk(record *state.Data, facts Facts, chunk int, view *View) Want {
	want, stage := Want{Kind: Asleep, Chunk: chunk}, view.Stage(chunk)
	if record.Flags.Has(state.Removed) {
		want.Kind = Removed
	}
	switch {
	case stage < Open && record.Pristine():
		want.Kind = Gone
	case stage == Unloaded:
	case record.Kind == state.Designed && facts.Object == Unknown:
		want.Kind = Waiting
	case record.Kind == state.Spawned && !record.Flags.Has(state.OwnPrefab) && !view.Spawns(record.Class):
		return orphan(chunk, "class "+record.Class)
	case want.Kind == Removed && record.Returns != 0 && record.Returns <= view.Now:
		want.Kind = Returning
	case want.Kind == Removed:
		want.Until = record.Returns
	case stage == Open && facts.RestsIn != chunk+1:
		want.Kind = Live
	}
	return want
}

// decideTransient ends a record with its chunk, unless it keeps a level object away for a time.
func decideTransient(record state.Content, facts Facts, view *View) Want {
	want := decideEntity(record, facts, view)
	switch open := want.Chunk != NoChunk && view.Stage(want.Chunk) == Open; {
	case record.Kind == state.Designed && record.Flags.Has(state.Removed) && record.Returns > view.Now:
		return Want{Kind: Removed, Chunk: want.Chunk, Until: record.Returns}
	case open && (want.Kind == Live || want.Kind == Returning || want.Kind == Removed && want.Until != 0):
		return want
	}
	return Want{Kind: Gone, Chunk: want.Chunk}
}

// decideChunkState gives a chunk's record to exactly one chunk. A chunk with state of its own hides what it
// would inherit, and so keeps even an empty record while there is anything to hide.
func decideChunkState(record *state.Data, view *View) Want {
	heir, found := NoChunk, view.HasMap(record.Home.Map)
	if !record.IsMapState() {
		heir, found = view.Atlas.Heir(record)
	}
	switch {
	case !found && view.BelongsElsewhere(record, record.Home.Map):
		return Want{Kind: Foreign, Chunk: NoChunk}
	case (!found || record.IsMapState()) && record.Pristine():
		return Want{Kind: Gone, Chunk: NoChunk}
	case !found && !view.HasMap(record.Home.Map):
		return orphan(NoChunk, "map "+record.Home.Map)
	case !found:
		return orphan(NoChunk, "such chunk")
	case record.IsMapState() || view.Stage(heir) == Unloaded:
		return Want{Kind: Asleep, Chunk: heir}
	}
	switch own := ChunkState(heir, view); {
	case len(own) > 0 && own[0].ID != record.ID && !record.Pristine():
		return orphan(heir, "chunk that is still without state of its own")
	case record.Pristine() && (len(own) < 2 || own[0].ID != record.ID):
		return Want{Kind: Gone, Chunk: heir}
	}
	return Want{Kind: Asleep, Chunk: heir}
}

// ChunkState returns the records that belong to a chunk. The first is its state, and hides the others.
func ChunkState(chunk int, view *View) (records []*state.Data) {
	info := view.Atlas.Index.Chunk(chunk)
	for _, id := range view.Atlas.Map(info.Map).ChunkIDs(info) {
		if record := view.Record(id); record != nil {
			records = append(records, record)
		}
	}
	return slices.DeleteFunc(records, func(record *state.Data) bool {
		heir, _ := view.Atlas.Heir(record)
		return heir != chunk && !record.Flags.Has(state.Damaged)
	})
}

func orphan(chunk int, lacks string) Want { return Want{Kind: Orphan, Chunk: chunk, Lacks: lacks} }

// Stands reports that there is ground at a record's own position, whatever its anchor.
func (v *View) Stands(record state.Content) bool {
	_, grounded := v.Atlas.Holder(record.OwnSite())
	return grounded
}

// HasMap reports that the level has the map with an id.
func (v *View) HasMap(id string) bool {
	_, known := v.Atlas.Number(id)
	return known
}

// BelongsElsewhere reports that a record is in a map of another level or instance of the same world.
func (v *View) BelongsElsewhere(record *state.Data, mapID string) bool {
	return v.Atlas.OtherInstance(mapID) || record.Level != "" && record.Level != v.Level && !v.HasMap(mapID)
}
