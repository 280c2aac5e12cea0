package loadgraph

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
)

// MaxListed bounds each list in a snapshot.
const MaxListed = 256

// Snapshot is a copy of the graph's state, bounded in size.
type Snapshot struct {
	// Loads are those in flight: first the ones that have begun, then the most urgent.
	Loads []LoadInfo
	// Failures are the current version's, newest first.
	Failures []FailureInfo
	// Broken are the files that cause the failures, newest first.
	Broken []BrokenFile
	// The counts include what the lists leave out.
	LoadCount, FailureCount, BrokenCount int
	// Versions are those that are held, newest first.
	Versions []VersionInfo
	// Updating says that a swap or a reload is in progress.
	Updating    bool
	LastRefusal Refusal

	Tickets                                   int
	ReferencedAssets, CachedAssets            int
	ReferencedBytes, CachedBytes, MemoryLimit int64
	Loaders, BusyLoaders                      int
	Counters
}

// Counters only rise.
type Counters struct {
	Reads, BytesRead, Decodes, Failures, Evictions int64
}

// LoadInfo is a load in flight.
type LoadInfo struct {
	ID    asset.ID
	State asset.State
	// WaitsFor is the location of a dependency that holds it up, or empty.
	WaitsFor string
	Priority int
	Waiters  int
	// Version is 0 for the candidate of a swap or a reload.
	Version int
	Age     time.Duration
}

// FailureInfo is an asset's latest failure.
type FailureInfo struct {
	ID          asset.ID
	Error       string
	Attempts    int
	At, RetryAt time.Time
	// LastGood says that a reload found the file broken, and that its last good value is served.
	LastGood bool
}

// VersionInfo is a content version.
type VersionInfo struct {
	Number, Lineage int
	Name            string
	// Holders leaves out the pipeline's own hold on the current version.
	Holders int
	Current bool
}

// Refusal is why a swap was refused, or a reload left files as they were. Err is nil if none was.
type Refusal struct {
	Name string
	Err  error
	At   time.Time
	// Partial marks a reload, whose other files took effect.
	Partial bool
}

// Snapshot describes the graph.
func (g *Graph) Snapshot() Snapshot {
	s := Snapshot{
		Updating: g.update != nil, LastRefusal: g.refusal, Tickets: len(g.tickets), Counters: g.counters,
		ReferencedAssets: g.cache.referencedAssets, CachedAssets: g.cache.unused.Len(),
		ReferencedBytes: g.cache.referencedBytes, CachedBytes: g.cache.cachedBytes, MemoryLimit: g.config.MemoryLimit,
		Loaders: g.config.Loaders, BusyLoaders: g.schedule.runningLoads,
	}
	var loads []*load
	for version, in := range g.versions {
		loads = slices.AppendSeq(loads, maps.Values(in.loads))
		info := VersionInfo{Number: version.Number, Lineage: version.Lineage, Name: version.Name, Holders: version.Holders()}
		info.Current = in == g.current
		if info.Current {
			info.Holders--
		}
		s.Versions = append(s.Versions, info)
	}
	if g.update != nil {
		loads = slices.AppendSeq(loads, maps.Values(g.update.candidate.loads))
	}
	s.Versions = firstListed(s.Versions, func(a, b VersionInfo) int { return cmp.Compare(b.Number, a.Number) })
	s.LoadCount = len(loads)
	for _, l := range firstListed(loads, func(a, b *load) int { return cmp.Or(cmp.Compare(b.state(), a.state()), urgency(a, b)) }) {
		s.Loads = append(s.Loads, l.describe(g.now))
	}
	for _, record := range g.current.broken {
		s.Failures = append(s.Failures, record.describe(true))
	}
	for _, record := range g.current.failures.byID {
		s.Failures = append(s.Failures, record.describe(false))
	}
	broken := g.current.brokenFiles()
	s.FailureCount, s.BrokenCount = len(s.Failures), len(broken)
	s.Broken = firstListed(broken, func(a, b BrokenFile) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.File, b.File)) })
	s.Failures = firstListed(s.Failures, func(a, b FailureInfo) int {
		return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.ID.Location, b.ID.Location))
	})
	return s
}

func firstListed[T any](all []T, compare func(a, b T) int) []T {
	slices.SortFunc(all, compare)
	return slices.Clone(all[:min(len(all), MaxListed)])
}

func (l *load) state() asset.State {
	if l.ctx == nil {
		return asset.Queued
	}
	return asset.Loading
}

func (l *load) describe(now time.Time) LoadInfo {
	info := LoadInfo{ID: l.id, State: l.state(), Priority: l.priority, Waiters: l.waiters.Len(), Age: now.Sub(l.begun)}
	if l.in.version != nil {
		info.Version = l.in.version.Number
	}
	if index := slices.IndexFunc(l.needs, func(need *claim) bool { return need.load != nil }); index >= 0 {
		info.WaitsFor = l.needs[index].id.Location
	}
	return info
}

func (r *failureRecord) describe(lastGood bool) FailureInfo {
	return FailureInfo{ID: r.trace.id, Error: r.text, Attempts: r.attempts, At: r.at, RetryAt: r.retryAt, LastGood: lastGood}
}

// Running describes the jobs that are out, such as "decode maps/cave.tmx", sorted.
func (g *Graph) Running() []string {
	var names []string
	for job := range g.schedule.running {
		names = append(names, job.Kind+" "+job.Subject)
	}
	slices.Sort(names)
	return names
}
