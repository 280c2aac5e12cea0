package rooms_test

import (
	"io/fs"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/world"
)

func TestASwapMayDropAStreamedPrefabOnlyWithItsObjects(t *testing.T) {
	t.Parallel()
	content := func(class string, prefabs ...string) fstest.MapFS {
		files := testworld.Grid{Columns: 1, Rows: 1}.Files(testworld.Cell{Objects: []testworld.Object{{Editor: "1", Class: class}}})
		for _, prefab := range prefabs {
			files[prefab] = &fstest.MapFile{Data: []byte("speed: 1")}
		}
		return files
	}
	config := greenroom.Config{Source: content("arrow", "arrow.yaml"), Decoders: testworld.Decoders()}
	for _, streaming := range []bool{true, false} {
		withBullets(t, config, func(b *bench) {
			rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks()))
			room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{Follow: true})
			stream := rig.Must(room.Stream(testworld.Location, greenroom.StreamConfig{Prefabs: map[string]string{"arrow": "arrow.yaml"}}))
			rig.Until(b.T, stream.PinAll().Ready, room)
			b.count("spawned", &b.inits, 1)
			if streaming {
				b.is(b.pipe.Swap(b.Context(), content("arrow")), fs.ErrNotExist)
				b.is(b.pipe.Swap(b.Context(), content("rock")), nil)
				return
			}
			room.Close()
			rig.Tick()
			b.is(b.pipe.Swap(b.Context(), content("arrow")), nil)
		})
	}
}

// The callback ends its goroutine every time, and each tick runs on a new one.
func TestGoexitInAStreamsCallbackLeavesARoomThatWorksAndCloses(t *testing.T) {
	t.Parallel()
	files := testworld.Grid{Columns: 2, Rows: 1, Objects: 3}.Files()
	files["rock.yaml"] = &fstest.MapFile{Data: []byte("speed: 1")}
	for _, exiting := range []string{"Resolve", "Init", "Spawn", "Activate", "Deactivate", "Despawn", "Reset", "OnChunkActivate", "OnChunkReady", "OnChunkDeactivate", "OnReady"} {
		rig.Run(t, greenroom.Config{Source: files, Decoders: testworld.Decoders()}, func(t *testing.T, pipe *greenroom.Pipeline) {
			exited, live := 0, 0
			in := func(callback string) {
				if callback == exiting {
					exited++
					runtime.Goexit()
				}
			}
			rig.Must(greenroom.Register(pipe, "*.yaml", hooksThat(in)))
			room := rig.Room(t, pipe, greenroom.RoomConfig{})
			stream := rig.Must(room.Stream(testworld.Location, greenroom.StreamConfig{
				Resolve: func(_ *world.Object, spawn func(string, int)) { in("Resolve"); spawn("rock.yaml", 1) },
				Spawn:   func(*greenroom.Entity) error { in("Spawn"); live++; return nil },
				Despawn: func(*greenroom.Entity) { live--; in("Despawn") },
				Stages: []greenroom.Stage{{
					Activate:   func(*greenroom.Entity) error { in("Activate"); return nil },
					Deactivate: func(*greenroom.Entity) { in("Deactivate") },
				}},
				OnChunkActivate:   func(*greenroom.Chunk) { in("OnChunkActivate") },
				OnChunkReady:      func(*greenroom.Chunk) { in("OnChunkReady") },
				OnChunkDeactivate: func(*greenroom.Chunk) { in("OnChunkDeactivate") },
				OnReady:           func() { in("OnReady") },
				OnError:           func(error) {},
			}))
			ticks := func() {
				for range 30 {
					exits(func() { room.Tick(greenroom.Budget{}) })
					rig.Tick()
				}
			}
			leaving, staying := stream.Pin("0,0"), stream.Pin("1,0")
			ticks()
			rig.Equal(t, exiting+": the chunks are active", leaving.Ready() && staying.Ready(), true)
			leaving.Release()
			ticks()
			exits(room.Close)
			<-room.Done()
			rig.Tick()
			rig.Equal(t, exiting+": it was called", exited > 0, true)
			rig.Equal(t, exiting+": live and written off", [2]int{live, int(pipe.Totals().WrittenOff)}, [2]int{})
		})
	}
}

func TestGoexitInTheResolverOfAWarmingFailsIt(t *testing.T) {
	t.Parallel()
	config := greenroom.Config{Source: testworld.Grid{Columns: 2, Rows: 1, Objects: 3}.Files(), Decoders: testworld.Decoders()}
	rig.Run(t, config, func(t *testing.T, pipe *greenroom.Pipeline) {
		warming := pipe.Warm(t.Context(), testworld.Location, greenroom.WarmConfig{Resolve: func(*world.Object, func(string, int)) { runtime.Goexit() }})
		rig.Is(t, warming.Wait(t.Context()), greenroom.ErrPanic)
	})
}
