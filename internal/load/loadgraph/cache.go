package loadgraph

import (
	"container/list"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
)

// maxCachedAssets bounds a cache of assets that claim to take no memory.
const maxCachedAssets = 1 << 17

// entry is a decoded value. Every version in which the asset is the same shares it.
type entry struct {
	id      asset.ID
	loaded  *asset.Loaded
	trace   *trace
	dispose func()
	// serial is that of the load that made it.
	serial uint64

	dependencies []*entry
	// users counts claims, and parents that have users. With none, the entry is cached.
	users int
	// required counts the tickets that a new version must not leave without their file.
	required int
	// streamed counts the tickets that streams make entities from.
	streamed int
	// parents counts the values that depend on it and have not been disposed of.
	parents int
	boundIn []*content

	place *list.Element
	// condemned entries have left the cache, and wait only for their disposal.
	condemned bool
}

type cache struct {
	// byID holds the resident entries, newest first.
	byID map[asset.ID][]*entry
	// unused is in the order of release. A parent is released before its dependencies, so it is
	// evicted before them.
	unused list.List

	referencedAssets             int
	referencedBytes, cachedBytes int64
}

func newEntry(l *load, loaded *asset.Loaded, dispose func()) *entry {
	e := &entry{id: l.id, loaded: loaded, dispose: dispose, serial: l.serial}
	for _, need := range l.needs {
		if need.entry != nil {
			need.entry.parents++
			e.dependencies = append(e.dependencies, need.entry)
		}
	}
	return e
}

// relink gives an entry the trace and the dependencies of a load that made the same value from
// changed files. Otherwise each part of a file could keep another old version of it in memory.
func (g *Graph) relink(e *entry, l *load, made *trace) {
	before := &entry{dependencies: e.dependencies}
	e.trace = made
	e.dependencies = newEntry(l, nil, nil).dependencies
	if e.users > 0 {
		for _, dependency := range e.dependencies {
			g.retain(dependency)
		}
		for _, dependency := range before.dependencies {
			g.release(dependency)
		}
	}
	g.disposed(before)
}

func (c *cache) admit(e *entry) {
	c.byID[e.id] = slices.Insert(c.byID[e.id], 0, e)
	c.putUnused(e)
}

func (c *cache) putUnused(e *entry) {
	e.place = c.unused.PushBack(e)
	c.cachedBytes += e.loaded.Size
}

func (c *cache) takeUnused(e *entry) {
	c.unused.Remove(e.place)
	e.place = nil
	c.cachedBytes -= e.loaded.Size
}

func (g *Graph) retain(e *entry) *entry {
	e.users++
	if e.users == 1 {
		g.cache.takeUnused(e)
		g.cache.referencedAssets++
		g.cache.referencedBytes += e.loaded.Size
		for _, dependency := range e.dependencies {
			g.retain(dependency)
		}
	}
	return e
}

func (g *Graph) release(e *entry) {
	e.users--
	if e.users > 0 {
		return
	}
	g.cache.referencedAssets--
	g.cache.referencedBytes -= e.loaded.Size
	g.cache.putUnused(e)
	for _, dependency := range e.dependencies {
		g.release(dependency)
	}
	g.evictOrphan(e)
}

// evictOrphan evicts an entry that nothing leads to any more.
func (g *Graph) evictOrphan(e *entry) {
	if e.users == 0 && e.parents == 0 && len(e.boundIn) == 0 && !e.condemned {
		g.evict(e)
	}
}

func (g *Graph) trimCache() {
	for unused := &g.cache.unused; unused.Len() > maxCachedAssets || unused.Len() > 0 && g.OverLimit(); {
		g.counters.Evictions++
		g.evict(unused.Front().Value.(*entry))
	}
}

func (g *Graph) evict(e *entry) {
	g.cache.takeUnused(e)
	g.cache.byID[e.id] = without(g.cache.byID[e.id], e)
	if len(g.cache.byID[e.id]) == 0 {
		delete(g.cache.byID, e.id)
	}
	for _, in := range e.boundIn {
		delete(in.bound, e.id)
	}
	e.boundIn = nil
	g.condemn(e)
}

// condemn disposes of an entry as soon as its parents have been disposed of.
func (g *Graph) condemn(e *entry) {
	e.condemned = true
	switch {
	case e.parents > 0:
	case e.dispose == nil:
		g.disposed(e)
	default:
		g.addChore("dispose", e.id.Location, func() error { e.dispose(); return nil }, func(error) { g.disposed(e) })
	}
}

func (g *Graph) disposed(e *entry) {
	for _, dependency := range e.dependencies {
		dependency.parents--
		if dependency.condemned {
			g.condemn(dependency)
		} else {
			g.evictOrphan(dependency)
		}
	}
}

func without[T comparable](values []T, unwanted T) []T {
	return slices.DeleteFunc(values, func(value T) bool { return value == unwanted })
}
