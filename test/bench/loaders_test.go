package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"testing"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/loader"
)

// lootTable is an asset that takes real work to decode: about 15 KB of JSON.
type lootTable struct {
	Drops []lootDrop `json:"drops"`
}

type lootDrop struct {
	Item   string  `json:"item"`
	Chance float64 `json:"chance"`
	Least  int     `json:"least"`
	Most   int     `json:"most"`
}

// awaitAll requests every location in a room, and ticks it until all have loaded.
func awaitAll[T any](b *testing.B, room *greenroom.Room, locations []string) {
	b.Helper()
	left := len(locations)
	config := greenroom.RequestConfig[T]{OnResult: func(_ *T, err error) {
		if left--; err != nil {
			b.Error(err)
		}
	}}
	for _, location := range locations {
		greenroom.Request(room, location, config)
	}
	for left > 0 {
		time.Sleep(time.Millisecond)
		room.Tick(greenroom.Budget{})
	}
}

func openLoaders(b *testing.B, config greenroom.Config) (pipe *greenroom.Pipeline, closePipe func()) {
	b.Helper()
	pipe, err := greenroom.New(config)
	if err != nil {
		b.Fatal(err)
	}
	return pipe, func() {
		if err := pipe.Close(context.Background()); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkLoaders loads 1,000 cold assets through a new pipeline.
func BenchmarkLoaders(b *testing.B) {
	source := fstest.MapFS{}
	for index := range 1000 {
		var table lootTable
		for drop := range 250 {
			table.Drops = append(table.Drops, lootDrop{fmt.Sprintf("item-%d-%d", index, drop), float64(drop) / 256, drop, index})
		}
		data, err := json.Marshal(table)
		if err != nil {
			b.Fatal(err)
		}
		source[fmt.Sprintf("loot/%d.json", index)] = &fstest.MapFile{Data: data}
	}
	locations := slices.Sorted(maps.Keys(source))
	for _, loaders := range []int{1, 2} {
		b.Run(strconv.Itoa(loaders), func(b *testing.B) {
			for b.Loop() {
				pipe, closePipe := openLoaders(b, greenroom.Config{Source: source, Loaders: loaders})
				awaitAll[lootTable](b, pipe.NewRoom(b.Context(), greenroom.RoomConfig{}), locations)
				closePipe()
			}
		})
	}
}

// swapPrefab may be based on another.
type swapPrefab struct {
	Health int    `json:"health"`
	Base   string `json:"base"`
}

var swapPrefabs = loader.NewDecoder(loader.DecoderConfig[swapPrefab]{Decode: func(file *loader.File) (*swapPrefab, error) {
	prefab := &swapPrefab{}
	err := file.Unmarshal(prefab)
	if prefab.Base != "" {
		loader.Need[swapPrefab](file, prefab.Base)
	}
	return prefab, err
}})

// BenchmarkSwap changes one prefab among 10,000, on which nine others depend, while 100 rooms hold
// 100 prefabs each, follow the content and tick every 5 ms on a budget of 2 ms. The time is until
// every room has moved. It fails unless exactly those ten prefabs are decoded.
func BenchmarkSwap(b *testing.B) {
	const prefabs, roomCount, dependents = 10_000, 100, 9
	name := func(index int) string { return fmt.Sprintf("prefabs/%d.json", index) }
	for _, method := range []string{"swap", "reload"} {
		b.Run(method, func(b *testing.B) {
			files, locations := fstest.MapFS{}, make([]string, prefabs)
			for index := range prefabs {
				prefab := fmt.Sprintf(`{"health": %d}`, index)
				if index%1000 == 0 && index > 0 {
					prefab = fmt.Sprintf(`{"base": %q}`, name(0))
				}
				locations[index], files[name(index)] = name(index), &fstest.MapFile{Data: []byte(prefab)}
			}
			pipe, closePipe := openLoaders(b, greenroom.Config{Source: files, Decoders: []loader.Decoder{swapPrefabs}})
			defer closePipe()
			var rooms []*greenroom.Room
			for held := range slices.Chunk(locations, prefabs/roomCount) {
				rooms = append(rooms, pipe.NewRoom(b.Context(), greenroom.RoomConfig{Follow: true}))
				awaitAll[swapPrefab](b, rooms[len(rooms)-1], held)
			}

			var ticks []time.Duration
			for edit := 1; b.Loop(); edit++ {
				changed := &fstest.MapFile{Data: fmt.Appendf(nil, `{"health": %d}`, -edit)}
				bringIn := func() error { return pipe.Reload(b.Context(), name(0)) }
				if method == "swap" {
					next := patchedFS{files, name(0), changed}
					bringIn = func() error { return pipe.Swap(b.Context(), next) }
				} else {
					files[name(0)] = changed
				}
				done := make(chan error, 1)
				go func() { done <- bringIn() }()
				ticks = append(ticks, tickUntilMoved(b, rooms, edit+1, done)...)
			}

			snapshot, err := pipe.Snapshot(b.Context())
			decodes := float64(snapshot.Loads.Decodes-prefabs) / float64(b.N)
			if err != nil || decodes != 1+dependents {
				b.Fatalf("%v decodes per change: %v", decodes, err)
			}
			slices.Sort(ticks)
			b.ReportMetric(decodes, "decodes/op")
			b.ReportMetric(float64(snapshot.Loads.Reads-prefabs)/float64(b.N), "reads/op")
			b.ReportMetric(float64(ticks[len(ticks)*99/100].Microseconds()), "tick-p99-us")
			b.ReportMetric(float64(ticks[len(ticks)-1].Microseconds()), "tick-max-us")
		})
	}
}

// tickUntilMoved returns how long each tick took.
func tickUntilMoved(b *testing.B, rooms []*greenroom.Room, version int, done <-chan error) (ticks []time.Duration) {
	b.Helper()
	for moved := false; !moved || done != nil; {
		select {
		case err := <-done:
			if done = nil; err != nil {
				b.Fatal(err)
			}
		case <-time.After(5 * time.Millisecond):
		}
		moved = true
		for _, room := range rooms {
			start := time.Now()
			room.Tick(greenroom.Budget{Time: 2 * time.Millisecond})
			ticks = append(ticks, time.Since(start))
			moved = moved && room.Version().Number == version
		}
	}
	return ticks
}

// patchedFS is a plain source that differs from another in one file, without a copy of the rest.
type patchedFS struct {
	base fs.FS
	name string
	file *fstest.MapFile
}

func (p patchedFS) Open(name string) (fs.File, error) {
	if name == p.name {
		return fstest.MapFS{name: p.file}.Open(name)
	}
	return p.base.Open(name)
}
