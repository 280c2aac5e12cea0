package bench

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/world"
)

// critter is a game object of 48 bytes.
type critter struct {
	position world.Vec
	_        [24]byte
}

// steady is the budget of an ordinary tick, whatever the frame has left.
var steady = greenroom.Budget{Time: 2 * time.Millisecond, IgnoreGrant: true}

// crowdedMap is a Tiled map with one chunk.
func crowdedMap(objects int) fstest.MapFS {
	var text strings.Builder
	text.WriteString(`<map orientation="orthogonal" width="100" height="100" tilewidth="32" tileheight="32"><objectgroup name="life">`)
	for number := range objects {
		fmt.Fprintf(&text, `<object id="%d" type="critter" x="%d" y="%d"/>`, number+1, number%100*32, number/100%100*32)
	}
	text.WriteString("</objectgroup></map>")
	return fstest.MapFS{"maps/meadow.tmx": {Data: []byte(text.String())}}
}

func openMeadow(b *testing.B, files fstest.MapFS) (*greenroom.Room, *greenroom.Stream) {
	pipe := rig.Must(greenroom.New(greenroom.Config{Source: files}))
	b.Cleanup(func() { closeShotPipeline(b, pipe) })
	rig.Must(greenroom.RegisterPrototype(pipe, "critter", nil, pool.Hooks[struct{}, critter]{
		New:   func(*struct{}) (*critter, error) { return new(critter), nil },
		Reset: func(c *critter) { *c = critter{} },
	}))
	room := pipe.NewRoom(context.WithoutCancel(b.Context()), greenroom.RoomConfig{})
	b.Cleanup(room.Close)
	stream := rig.Must(room.Stream("maps/meadow.tmx", greenroom.StreamConfig{OnError: func(err error) { b.Error(err) }}))
	mustLoad(b, greenroom.Bind(stream, "critter", greenroom.Binding[critter]{Prefab: "critter", Spawn: func(entity *greenroom.Entity, c *critter) error {
		c.position = entity.Object().Transform.Position
		return nil
	}}))
	return room, stream
}

// BenchmarkSpawn activates and deactivates a loaded chunk, in ticks of 2 ms. Its peer makes each object
// with new, keeps it in a map by its id, and deletes it again.
func BenchmarkSpawn(b *testing.B) {
	const objects = 10_000
	measure := func(b *testing.B, cycle func()) {
		cycle()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for b.Loop() {
			cycle()
		}
		runtime.ReadMemStats(&after)
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*objects), "ns/spawn")
		b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*objects), "B/spawn")
	}
	loaded := func(b *testing.B) (*greenroom.Room, *greenroom.Stream) {
		room, stream := openMeadow(b, crowdedMap(objects))
		stream.Preload("meadow").Hurry()
		tickUntilSettled(room, stream)
		return room, stream
	}
	b.Run("stream", func(b *testing.B) {
		room, stream := loaded(b)
		measure(b, func() {
			pin := stream.Pin("meadow")
			for !pin.Ready() {
				room.Tick(steady)
			}
			pin.Release()
			for room.Tick(steady).Backlog > 0 {
				continue
			}
		})
		if stats := stream.Stats(); stats.Despawned != int64(b.N+1)*objects || stats.Loads != 1 {
			b.Fatalf("%+v", stats)
		}
	})
	b.Run("map", func(b *testing.B) {
		_, stream := loaded(b)
		placed, live := stream.Chunk("meadow").Content().Objects, map[world.ObjectID]*critter{}
		measure(b, func() {
			for number := range placed {
				live[placed[number].ID] = &critter{position: placed[number].Transform.Position}
			}
			for number := range placed {
				delete(live, placed[number].ID)
			}
		})
	})
}

// BenchmarkGroup spawns entities into an active chunk, puts them to sleep, wakes them and removes them. They are all in
// one group, and its peer's are in none.
func BenchmarkGroup(b *testing.B) {
	members := sized(10_000, 100)
	for _, contestant := range []struct{ name, group string }{{"one", "herd"}, {"none", ""}} {
		b.Run(contestant.name, func(b *testing.B) {
			room, stream := openMeadow(b, crowdedMap(0))
			settle := func(live int) {
				for stats := stream.Stats(); stats.Spawned-stats.Despawned != int64(live); stats = stream.Stats() {
					room.Tick(unbounded)
				}
			}
			pin, ids := stream.PinAll(), make([]greenroom.EntityID, members)
			tickUntilSettled(room, stream)
			for b.Loop() {
				for number := range ids {
					place := greenroom.Place{Position: world.Vec{X: float64(number % 100 * 32), Y: float64(number / 100 * 32)}}
					ids[number] = rig.Must(stream.Spawn(greenroom.SpawnConfig{Class: "critter", Place: place, Group: contestant.group, Lifetime: time.Hour}))
				}
				settle(members)
				pin.Release()
				settle(0)
				pin = stream.PinAll()
				settle(members)
				for _, id := range ids {
					stream.Entity(id).Remove()
				}
				settle(0)
			}
		})
	}
}

// BenchmarkEntityHeap weighs a pipeline with one active chunk: the level's objects, the entities, the
// pool's records and the game's objects.
func BenchmarkEntityHeap(b *testing.B) {
	objects := sized(100_000, 1000)
	files := crowdedMap(objects)
	var bytes int64
	for b.Loop() {
		before := heapInUse()
		room, stream := openMeadow(b, files)
		// A chunk that activates before its pool is warm makes objects on the spot, and leaves spare ones.
		stream.Preload("meadow").Hurry()
		tickUntilSettled(room, stream)
		stream.PinAll().Hurry()
		tickUntilSettled(room, stream)
		bytes = heapInUse() - before
		if stream.Stats().Spawned != int64(objects) {
			b.Fatalf("%+v", stream.Stats())
		}
	}
	b.ReportMetric(float64(bytes)/float64(objects), "B/entity")
}

// sized keeps the run that only checks the benchmarks quick.
func sized(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}
