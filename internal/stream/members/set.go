// Package members keeps each of a stream's records as placement.Decide says. Whatever happens to a record only edits or
// marks it. [Set.Reconcile] then asks what must be true, and makes it so.
//
// It makes no entity and borrows no object: it knows a live entity only as an [Entity], and a chunk's as a [Life].
// Everything runs on the room's goroutine.
package members

import (
	"time"

	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/base/sparse"
	"github.com/greenroom/greenroom/internal/stream/cells"
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/directory"
	"github.com/greenroom/greenroom/internal/stream/gate"
	"github.com/greenroom/greenroom/internal/stream/lookups"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/orphans"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/records"
	"github.com/greenroom/greenroom/internal/stream/sites"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// recordsPerStep is how many records one step of background work looks at.
const recordsPerStep = 32

// Room is what a set needs of its room.
type Room interface {
	Ticking() bool
	// BeginCalls and EndCalls go around callbacks that the game has set off between ticks.
	BeginCalls()
	EndCalls()
}

// Config is what a set is made of.
type Config struct {
	Room    Room
	Loader  *chunks.Loader
	Records records.Access[Member]
	Gate    *gate.Gate
	// Wake asks for a step, and for a tick if the host has none of its own.
	Wake func()
	// Attended reports that somebody is playing the entity with an id.
	Attended func(id string) bool
	// Parked hears that the game has parked a player.
	Parked func(id string)
	// Find returns the live entity with an id, or nil.
	Find func(id string) Entity
	// Record gives an entity that the game has made its record, if it has none and a request could need one.
	Record func(id string)

	MaxSpawned int
	OnOrphan   func(orphans.Orphan)
}

// Set is the records of one stream.
type Set struct {
	// Depth counts the callbacks that are running. Until it is zero, a call only marks a live entity's record.
	Depth int
	// Handovers counts the live entities that have crossed into another chunk.
	Handovers int64
	// Directory finds the attached chunks by their objects.
	Directory directory.Directory[*Host]
	// Orphans are those of the present table.
	Orphans orphans.Reports
	// Finder goes by the view's atlas.
	sites.Finder

	config  Config
	notices *notices.Queue
	records records.Access[Member]

	// view is what Decide is given, and version counts its atlases. The first is empty.
	view    placement.View
	version int32
	table   *table
	// ending is the table of an earlier round while a callback of that round's runs, and otherwise nil.
	ending *table
	// attached are the chunks that have the table's records, by their names.
	attached map[string]*Host
	// numbered has those of them whose numbers in the present atlas have been looked up.
	numbered sparse.Table[Host]
	// loadedMaps are those of which a chunk has read the state.
	loadedMaps cells.Maps

	// jobs go through the records of chunks, and scan through all of them. marked are single records.
	jobs   fifo.Queue[func() (done bool)]
	scan   state.Cursor[Member]
	marked fifo.Queue[*Member]
	// urgent are the marked records whose entities are live. Only they can make the set call the game.
	// The backlog has those that background work has found. Each gets a step, so that no one call pays for them all.
	urgent, backlog fifo.Queue[*Member]
	timers          heap.Heap[*timer]
	// unstocked have reserved an object that the gate has yet to confirm, for which stock is the ticket.
	unstocked fifo.Queue[*Member]
	stock     *gate.Ticket
	// joining has one member of each group that is to wake within this tick.
	joining joining
	// crowds count each chunk's spawned entities, by its name.
	crowds map[string]*crowd
	edits  uint64

	// spawnRecipes are shared by the entities that the game makes.
	spawnRecipes map[spawnKind]*chunks.Recipe
	// Spawns come in runs of one kind, which these spare the look-up.
	recentKind   spawnKind
	recentRecipe *chunks.Recipe

	lookups  lookups.Set[*Member]
	requests requests
	// closed is why no request is taken any more, or nil.
	closed error
}

// Init begins on an empty atlas. The loader must have been initialised.
func (s *Set) Init(config Config, atlas *state.Atlas) {
	loader := config.Loader
	*s = Set{
		Directory: directory.New[*Host](), config: config, notices: loader.Notices, records: config.Records, version: 1,
		Finder: sites.NewFinder(atlas, loader.Notices), spawnRecipes: map[spawnKind]*chunks.Recipe{},
	}
	s.view = placement.View{
		Atlas: atlas, Level: s.notices.Level, Stage: s.stageOf,
		Spawns: func(class string) bool { return loader.Classes.Peek(class).HasPrefab },
		Record: func(id string) *state.Data { return dataOf(s.table.Find(id)) },
	}
	s.lookups = lookups.Set[*Member]{Loader: loader, Gate: config.Gate, AddJob: s.addJob, Changed: s.lookedUp}
	s.lookups.Restart(atlas, s.version)
	s.Restart()
}

// Atlas returns the present version of the level.
func (s *Set) Atlas() *state.Atlas { return s.view.Atlas }

// Version counts the atlases.
func (s *Set) Version() int32 { return s.version }

// Table returns the records that are in memory.
func (s *Set) Table() *state.Table[Member] { return s.table }

// Edits counts the changes to records that may have moved them.
func (s *Set) Edits() uint64 { return s.edits }

// BeginTick reads the timers' clock.
func (s *Set) BeginTick() { s.view.Now = s.records.Now() }

// HostNamed returns the attached chunk with a name, or nil.
func (s *Set) HostNamed(name string) *Host { return s.attached[name] }

func dataOf(found *record) *state.Data {
	if found == nil {
		return nil
	}
	return found.Data
}

// Current reports that the set has the table that its records have now.
func (s *Set) Current() bool { return s.table == s.records.Table() }

// Restart takes up a new table. The chunks that are attached keep the old one until they are detached, so that
// what their entities save on the way out goes with that.
func (s *Set) Restart() {
	s.table, s.attached, s.crowds = s.records.Table(), map[string]*Host{}, map[string]*crowd{}
	s.numbered = sparse.Table[Host]{}
	s.timers, s.loadedMaps = heap.Heap[*timer]{}, cells.Maps{}
	s.Orphans = orphans.Reports{Notices: s.notices, Tell: s.config.OnOrphan}
	s.lookups.Drop()
	s.markAll()
}

func (s *Set) markAll() {
	s.scan = state.Cursor[Member]{}
	if s.version > 1 {
		s.scan = s.table.Everywhere()
	}
}

// Suspend stops every look-up, since the room has moved to a version that the atlas is not of. Rebase ends that.
func (s *Set) Suspend() { s.lookups.Suspend() }

// Rebase moves to a new version of the level, and marks every record. Each chunk that stays must then be given
// [Host.Rebase].
func (s *Set) Rebase(atlas *state.Atlas) {
	s.view.Atlas, s.Finder, s.numbered = atlas, sites.NewFinder(atlas, s.notices), sparse.Table[Host]{}
	s.version++
	s.lookups.Restart(atlas, s.version)
	s.markAll()
	// The pools have other objects in a new version.
	s.awaitStock()
}

// Close fails the requests, and stops the work that only matters to a world that goes on.
func (s *Set) Close(cause error) {
	s.Suspend()
	s.scan, s.closed = state.Cursor[Member]{}, cause
	s.FailRequests(cause)
}

// HasStep reports background work, which calls no game code but the resolver.
func (s *Set) HasStep() bool { return s.jobs.Len()+s.marked.Len() > 0 }

// Step does some of that work. The jobs go first, so that a chunk's objects are listed before a record that
// belongs to one of them is judged.
func (s *Set) Step() {
	defer s.backlog.Take(&s.urgent)
	if s.jobs.Len() > 0 {
		if (*s.jobs.First())() {
			s.jobs.Pop()
		}
		return
	}
	for count := 0; count < recordsPerStep && s.marked.Len() > 0; count++ {
		if member := s.marked.Pop(); member.mark == marked {
			s.Reconcile(member)
		}
	}
}

func (s *Set) addJob(job func() (done bool)) {
	s.jobs.Push(job)
	s.config.Wake()
}

// HasScan reports that some records have not been looked at since the last restore or version. No chunk waits for that.
func (s *Set) HasScan() bool { return !s.scan.Done() }

// ScanStep looks at some of them.
func (s *Set) ScanStep() {
	s.scan.Advance(recordsPerStep, s.scanOne)
	s.backlog.Take(&s.urgent)
}

func (s *Set) scanOne(found *record) {
	if m := s.memberOf(found); m.decidedIn != s.version {
		s.Reconcile(m)
	}
}

// Now returns the timers' clock as of the last tick or call that read it.
func (s *Set) Now() time.Duration { return s.view.Now }

// HostNumbered returns the attached chunk with a number in the level, or nil.
func (s *Set) HostNumbered(number int) *Host {
	if chunk := s.numbered.At(number); chunk != nil || number == placement.NoChunk || len(s.attached) == 0 {
		return chunk
	}
	return s.attached[s.view.Atlas.Index.Chunk(number).Name]
}

func (s *Set) stageOf(number int) placement.Stage {
	switch chunk := s.HostNumbered(number); {
	case !chunk.Loaded():
		return placement.Unloaded
	case chunk.Open():
		return placement.Open
	}
	return placement.Loaded
}
