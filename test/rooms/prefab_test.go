package rooms_test

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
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
