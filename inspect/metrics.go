package inspect

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/greenroom/greenroom"
)

type family struct {
	description *prometheus.Desc
	kind        prometheus.ValueType
}

func gauge(name, help string, labels ...string) *family {
	return &family{prometheus.NewDesc("greenroom_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) *family {
	return &family{prometheus.NewDesc("greenroom_"+name+"_total", help, labels, nil), prometheus.CounterValue}
}

var (
	upFamily = gauge("up", "Whether the pipeline answered. If not, the other metrics are left out.")

	roomsFamily     = gauge("rooms", "Open rooms. Silent ones did not tick in time, and their streams are left out of the other metrics.", "state")
	overrunsFamily  = counter("tick_overruns", "Ticks that went over their budget.")
	chunksFamily    = gauge("chunks", "Chunks that streams hold.", "state")
	entitiesFamily  = gauge("entities", "Live entities in all streams.")
	observersFamily = gauge("observers", "Observers. Stalled ones have reached a chunk that is not ready.", "state")
	orphansFamily   = gauge("orphans", "Records whose object, place or chunk the level no longer has, as far as open streams have found them.")

	unsavedFamily    = gauge("unsaved_records", "Changed records that stores have yet to commit.")
	unsavedAgeFamily = gauge("oldest_unsaved_seconds", "Age of the oldest change that a store has yet to commit, or 0.")
	storedFamily     = gauge("stored_streams", "Streams with a store. Failing ones have an error, a slow commit, a full backlog or no lease.", "state")

	addedFamily       = counter("objects_added", "Objects that were made for pools, or adopted by them.", "how")
	removedFamily     = counter("objects_removed", "Objects that have left their pools.", "how")
	poolObjectsFamily = gauge("pool_objects", "Objects of a pool.", "pool", "state")
	poolWaitersFamily = gauge("pool_waiters", "Callers that are blocked in a pool's Get.", "pool")
	poolHitsFamily    = counter("pool_hits", "Gets that found an idle object.", "pool")
	poolMissesFamily  = counter("pool_misses", "Gets that had to make an object, or failed for lack of one.", "pool")
	preloadsFamily    = gauge("preloads", "Pools whose preload has not ended.")

	inFlightFamily  = gauge("loads_in_flight", "Loads that are queued or running.")
	loadersFamily   = gauge("loaders", "Loaders.", "state")
	readsFamily     = counter("file_reads", "Files read.")
	readBytesFamily = counter("file_read_bytes", "Bytes read from files.")
	decodesFamily   = counter("decodes", "Assets decoded.")
	failuresFamily  = counter("load_failures", "Loads that failed.")
	overloadsFamily = counter("load_overloads", "Requests refused because too many were waiting.")
	evictionsFamily = counter("cache_evictions", "Assets dropped from the cache.")
	assetsFamily    = gauge("assets", "Assets in memory, and those whose last load failed.", "state")
	brokenFamily    = gauge("broken_files", "Files that fail to load, or whose last good value is served.")
	bytesFamily     = gauge("asset_bytes", "Size of the assets in memory.", "state")
	limitFamily     = gauge("memory_limit_bytes", "Size of assets above which the cache gives way.")

	versionFamily  = gauge("content_version", "Number of the current content version.")
	versionsFamily = gauge("content_versions_held", "Content versions that have not been freed.")
)

type emitter func(family *family, value float64, labels ...string)

// report emits every family but upFamily, given at least one pool.
func report(emit emitter, taken *snapshot, pools poolSums) {
	reportRooms(emit, taken)
	reportStreams(emit, taken)
	reportStores(emit, taken)
	reportPools(emit, taken, pools)
	reportLoads(emit, &taken.Loads)
	emit(versionFamily, float64(taken.Content.Current.Number))
	emit(versionsFamily, float64(len(taken.Content.Versions)))
}

func reportRooms(emit emitter, taken *snapshot) {
	var silent float64
	for _, room := range taken.Rooms {
		if room.Summary == nil {
			silent++
		}
	}
	emit(roomsFamily, float64(len(taken.Rooms))-silent, "ticking")
	emit(roomsFamily, silent, "silent")
	emit(overrunsFamily, float64(taken.Overruns))
}

func reportStreams(emit emitter, taken *snapshot) {
	var entities, observers, stalled, orphans float64
	var chunks [greenroom.ChunkElsewhere + 1]int
	for stream := range taken.streams {
		stats := stream.Stats
		for state, count := range [len(chunks)]int{
			greenroom.ChunkLoading: stats.Loading, greenroom.ChunkWarming: stats.Warming, greenroom.ChunkPreloaded: stats.Preloaded,
			greenroom.ChunkActivating: stats.Activating, greenroom.ChunkActive: stats.Active,
			greenroom.ChunkDeactivating: stats.Deactivating, greenroom.ChunkFailed: stats.Failed, greenroom.ChunkElsewhere: stats.Elsewhere,
		} {
			chunks[state] += count
		}
		entities += float64(stats.Spawned - stats.Despawned)
		observers += float64(stats.Observers)
		stalled += float64(stats.Stalled)
		orphans += float64(stream.Orphans)
	}
	for state := greenroom.ChunkLoading; state <= greenroom.ChunkElsewhere; state++ {
		emit(chunksFamily, float64(chunks[state]), state.String())
	}
	emit(entitiesFamily, entities)
	emit(observersFamily, max(observers-stalled, 0), "free")
	emit(observersFamily, stalled, "stalled")
	emit(orphansFamily, orphans)
}

func reportStores(emit emitter, taken *snapshot) {
	var working, failing float64
	for stream := range taken.streams {
		switch {
		case stream.Saving == nil:
		case stream.Saving.Error == "":
			working++
		default:
			failing++
		}
	}
	emit(storedFamily, working, "working")
	emit(storedFamily, failing, "failing")
	emit(unsavedFamily, float64(taken.Unsaved))
	emit(unsavedAgeFamily, taken.UnsavedAge.Seconds())
}

func reportPools(emit emitter, taken *snapshot, pools poolSums) {
	totals := taken.Totals
	emit(addedFamily, float64(totals.Made), "made")
	emit(addedFamily, float64(totals.Adopted), "adopted")
	emit(removedFamily, float64(totals.Destroyed), "destroyed")
	emit(removedFamily, float64(totals.Detached), "detached")
	emit(removedFamily, float64(totals.WrittenOff), "written_off")
	emit(preloadsFamily, float64(len(taken.Preloads)))
	for label, sum := range pools {
		emit(poolObjectsFamily, float64(sum.Idle), label, "idle")
		emit(poolObjectsFamily, float64(sum.InUse), label, "in_use")
		emit(poolWaitersFamily, float64(sum.Waiters), label)
		// A sum over pools that come and go would fall, which a counter must not.
		if label != otherPools {
			emit(poolHitsFamily, float64(sum.Hits), label)
			emit(poolMissesFamily, float64(sum.Misses), label)
		}
	}
}

func reportLoads(emit emitter, loads *greenroom.LoadsSnapshot) {
	emit(inFlightFamily, float64(loads.InFlightCount))
	emit(loadersFamily, float64(loads.BusyLoaders), "busy")
	emit(loadersFamily, float64(loads.Loaders-loads.BusyLoaders), "idle")
	for family, count := range map[*family]int64{
		readsFamily: loads.Reads, readBytesFamily: loads.BytesRead, decodesFamily: loads.Decodes,
		failuresFamily: loads.Failed, overloadsFamily: loads.Overloads, evictionsFamily: loads.Evictions,
	} {
		emit(family, float64(count))
	}
	emit(assetsFamily, float64(loads.ReferencedAssets), "referenced")
	emit(assetsFamily, float64(loads.CachedAssets), "cached")
	emit(assetsFamily, float64(loads.FailureCount), "failed")
	emit(brokenFamily, float64(loads.BrokenCount))
	emit(bytesFamily, float64(loads.ReferencedBytes), "referenced")
	emit(bytesFamily, float64(loads.CachedBytes), "cached")
	emit(limitFamily, float64(loads.MemoryLimit))
}
