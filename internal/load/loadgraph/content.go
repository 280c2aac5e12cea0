package loadgraph

import (
	"io/fs"

	"github.com/greenroom/greenroom/internal/asset"
)

// lineage is a source, from when it is handed over until it is released. Reloads share it.
type lineage struct {
	source fs.FS
	name   string
	number int
	// users counts its contents, and the jobs that are using the source.
	users int
}

// content is what the graph knows of one version.
type content struct {
	// version is nil for a candidate.
	version *asset.Version
	lineage *lineage
	// freed content has no holder left, and goes when its last load has ended.
	freed bool

	bound    map[asset.ID]*entry
	loads    map[asset.ID]*load
	failures failureLog
	// broken holds the assets whose files a reload found broken. Each is bound to its last good
	// value, and uses it, since that value could not be loaded again.
	broken map[asset.ID]failureRecord
}

func newContent(from *lineage) *content {
	from.users++
	return &content{
		lineage:  from,
		bound:    map[asset.ID]*entry{},
		loads:    map[asset.ID]*load{},
		failures: failureLog{byID: map[asset.ID]*failureRecord{}},
		broken:   map[asset.ID]failureRecord{},
	}
}

func (in *content) bind(e *entry) {
	if in.bound[e.id] == nil {
		in.bound[e.id] = e
		e.boundIn = append(e.boundIn, in)
	}
}

func (g *Graph) keepBroken(in *content, lastGood *entry, record failureRecord) {
	in.bind(g.retain(lastGood))
	in.broken[lastGood.id] = record
}

func (g *Graph) unbind(in *content, e *entry) {
	delete(in.bound, e.id)
	e.boundIn = without(e.boundIn, in)
	if _, isBroken := in.broken[e.id]; isBroken {
		delete(in.broken, e.id)
		g.release(e)
	} else {
		g.evictOrphan(e)
	}
}

// Free is told that a version has lost its last holder.
func (g *Graph) Free(version *asset.Version) {
	if in := g.versions[version]; in != nil {
		g.free(in)
	}
}

func (g *Graph) free(in *content) {
	in.freed = true
	g.collect(in)
}

// collect lets go of freed content once nothing loads from it.
func (g *Graph) collect(in *content) {
	if !in.freed || len(in.loads) > 0 || in.bound == nil {
		return
	}
	if g.versions[in.version] == in {
		delete(g.versions, in.version)
	}
	for _, e := range in.bound {
		g.unbind(in, e)
	}
	in.bound = nil
	g.leave(in.lineage)
}

func (g *Graph) leave(from *lineage) {
	from.users--
	if from.users > 0 {
		return
	}
	if source, ok := from.source.(interface{ Release() }); ok {
		g.addChore("release", from.describe(), func() error { source.Release(); return nil }, func(error) {})
	}
}

func (from *lineage) describe() string {
	if from.name == "" {
		return "the source"
	}
	return "the source " + from.name
}
