// Package lookups finds the level objects that records are about, without the chunks of those objects being
// wanted. It tries the layout in which an object was last seen, and then the one that its map's catalogue names.
// It belongs to the room's goroutine.
package lookups

import (
	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/gate"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/retry"
	"github.com/greenroom/greenroom/internal/stream/state"
)

const (
	// loadsAtOnce is how many layouts and catalogues are on order.
	loadsAtOnce = 64
	// A catalogue loads after everything that a player may be waiting for.
	cataloguePriority = -64
	waitersPerStep    = 32
)

// Object is what is known of a record's level object in one version of the level. Its zero value is nothing.
type Object[W any] struct {
	version int32
	Result  placement.Lookup
	// tried counts the layouts that lacked it: first the hinted one, then the one that the catalogue names.
	tried uint8
	// Chunk and Recipe are set if it was found.
	Chunk  int
	Recipe *chunks.Recipe
	// lookup is what the record waits for, or nil.
	lookup *lookup[W]
}

// In returns what is known in a version.
func (o *Object[W]) In(version int32) Object[W] {
	if o.version != version {
		return Object[W]{version: version}
	}
	return *o
}

// Learn notes that the object has been found.
func (o *Object[W]) Learn(version int32, recipe *chunks.Recipe, chunk int) {
	*o = o.In(version)
	o.Result, o.Recipe, o.Chunk = placement.Found, recipe, chunk
}

// Asked reports that a look-up has yet to answer, even if it has been dropped.
func (o *Object[W]) Asked() bool { return o.lookup != nil }

// Withdraw stops waiting, so that a load which keeps failing is not retried for nobody.
func (o *Object[W]) Withdraw() { o.lookup = nil }

// Failed reports that the load which the record waits for has failed, and is being retried.
func (o *Object[W]) Failed() bool { return o.Asked() && o.lookup.failed }

// Quick reports that the record waits for one layout, which has not failed.
func (o *Object[W]) Quick() bool {
	return o.Asked() && o.lookup.key.chunk != placement.NoChunk && !o.lookup.failed
}

// Waiter has a record, and a place for what is known of its object.
type Waiter[W any] interface {
	Sought() (*state.Data, *Object[W])
}

// Set is the look-ups of one stream. It must be given [Set.Restart] first.
type Set[W Waiter[W]] struct {
	Loader *chunks.Loader
	Gate   *gate.Gate
	// AddJob has a job take steps until it is done.
	AddJob func(job func() (done bool))
	// Changed hears that a waiter has been served by a load, or else that its load has failed or its object is missing.
	Changed func(waiter W, served bool)

	atlas   *state.Atlas
	version int32
	open    map[lookupKey]*lookup[W]
	// queued have yet to be ordered.
	queued   fifo.Queue[*lookup[W]]
	inFlight int
	// catalogues are those of this version that have loaded, by the numbers of their maps.
	catalogues map[int]*placement.Catalogue
	suspended  bool
}

// lookupKey names a chunk's layout, or with NoChunk a map's catalogue.
type lookupKey struct{ mapNumber, chunk int }

type lookup[W any] struct {
	key     lookupKey
	waiters fifo.Queue[W]
	load    *chunks.Load
	ticket  *gate.Ticket
	retry   retry.Alarm
	failed  bool
}

// Waiting reports that a record waits for a look-up that has not been dropped.
func (s *Set[W]) Waiting(waiter W) bool {
	_, object := waiter.Sought()
	return object.Asked() && s.open[object.lookup.key] == object.lookup
}

// Ask has a record wait for whatever can next say where its object is. If nothing can, the object is missing.
func (s *Set[W]) Ask(waiter W) {
	data, object := waiter.Sought()
	*object = object.In(s.version)
	if s.Waiting(waiter) {
		return
	}
	key, found := s.next(data, object)
	if !found {
		object.Result, object.lookup = placement.Missing, nil
		s.Changed(waiter, false)
		return
	}
	if s.open[key] == nil {
		s.begin(key)
	}
	object.lookup = s.open[key]
	object.lookup.waiters.Push(waiter)
}

func (s *Set[W]) next(data *state.Data, object *Object[W]) (key lookupKey, found bool) {
	atlas := s.atlas
	key.mapNumber, found = atlas.Number(data.Home.Map)
	if !found || object.tried > 1 {
		return key, false
	}
	if object.tried == 0 {
		key.chunk, found = placement.Hint(data, atlas)
		if found {
			return key, true
		}
		object.tried++
	}
	if atlas.Index.Generated(key.mapNumber) {
		return key, false
	}
	catalogue := s.catalogues[key.mapNumber]
	if catalogue == nil {
		return lookupKey{key.mapNumber, placement.NoChunk}, true
	}
	key.chunk, found = catalogue.Find(atlas.Map(key.mapNumber), data)
	return key, found
}

func (s *Set[W]) begin(key lookupKey) {
	opened := &lookup[W]{key: key}
	s.open[key] = opened
	if s.suspended {
		return
	}
	opened.ticket = s.Gate.Expect(func() { s.AddJob(func() bool { return s.serve(opened) }) })
	s.queued.Push(opened)
	s.order()
}

func (s *Set[W]) order() {
	loader := s.Loader
	for ; s.queued.Len() > 0 && s.inFlight < loadsAtOnce; s.inFlight++ {
		next := s.queued.Pop()
		id, priority := placement.CatalogueID(loader.Notices.Level, next.key.mapNumber), loader.Priority+cataloguePriority
		if next.key.chunk != placement.NoChunk {
			id, priority = chunks.LayoutID(s.atlas.Index.Chunk(next.key.chunk)), loader.Priority
		}
		next.load = chunks.Request(loader.Room, loader.Room.Content(), id, priority, true, func(load *chunks.Load) {
			s.inFlight--
			if load.Err == nil {
				next.ticket.Arrive()
			} else {
				s.fail(next)
			}
			s.order()
		})
	}
}

func (s *Set[W]) fail(failed *lookup[W]) {
	s.Loader.Notices.ReportLoad(s.Loader.Notices.Fail(failed.load.Err))
	chunks.Drop(&failed.load)
	s.Loader.Alarms.BackOff(&failed.retry, func() {
		s.queued.Push(failed)
		s.order()
	})
	s.Gate.Shortcut(func() {
		failed.failed = true
		for range failed.waiters.Len() {
			waiter := failed.waiters.Pop()
			if _, object := waiter.Sought(); object.lookup == failed {
				failed.waiters.Push(waiter)
				s.Changed(waiter, false)
			}
		}
		if failed.waiters.Len() == 0 {
			s.end(failed)
			delete(s.open, failed.key)
		}
	})
}

// serve gives some waiters what has loaded, and reports whether none is left.
func (s *Set[W]) serve(loaded *lookup[W]) (done bool) {
	if s.open[loaded.key] != loaded {
		return true
	}
	var source *chunks.Source
	layout, isLayout := loaded.load.Loaded.Value.(*levelindex.Layout)
	if isLayout {
		info := s.atlas.Index.Chunk(loaded.key.chunk)
		source = &chunks.Source{Map: s.atlas.Map(info.Map), Chunk: info.Name, Floor: info.Floor, Digest: loaded.load.Loaded.Key.Digest}
	} else {
		s.catalogues[loaded.key.mapNumber] = loaded.load.Loaded.Value.(*placement.Catalogue)
	}
	for count := 0; count < waitersPerStep && loaded.waiters.Len() > 0; count++ {
		waiter := loaded.waiters.Pop()
		data, object := waiter.Sought()
		if object.lookup != loaded {
			continue
		}
		object.lookup = nil
		s.Changed(waiter, true)
		if !isLayout {
			continue
		}
		// The resolver may end the goroutine, so the try counts before it is made.
		object.tried++
		if recipe := s.Loader.Classes.RecipeIn(layout, source, data); recipe != nil {
			object.Learn(s.version, recipe, loaded.key.chunk)
		}
	}
	if loaded.waiters.Len() > 0 {
		return false
	}
	chunks.Drop(&loaded.load)
	delete(s.open, loaded.key)
	return true
}

func (s *Set[W]) end(open *lookup[W]) {
	chunks.Drop(&open.load)
	open.ticket.Cancel()
	s.Loader.Alarms.Cancel(&open.retry)
}

// Drop ends every look-up, and tells no waiter.
func (s *Set[W]) Drop() {
	for _, each := range s.open {
		s.end(each)
	}
	s.open, s.catalogues = map[lookupKey]*lookup[W]{}, map[int]*placement.Catalogue{}
	s.queued, s.inFlight = fifo.Queue[*lookup[W]]{}, 0
}

// Suspend is Drop, after which nothing is loaded until the next Restart.
func (s *Set[W]) Suspend() {
	s.Drop()
	s.suspended = true
}

// Suspended reports that Suspend is in force.
func (s *Set[W]) Suspended() bool { return s.suspended }

// Restart is Drop, after which objects are looked up in a version of the level.
func (s *Set[W]) Restart(atlas *state.Atlas, version int32) {
	s.Drop()
	s.atlas, s.version, s.suspended = atlas, version, false
}
