package test

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/loader/pack"
)

func TestPinsRulesAndIDsSurviveBaking(t *testing.T) {
	const location = "maps/marsh.world"
	folder := os.DirFS("testdata/packs/v1")
	var baked bytes.Buffer
	rig.Must(bake.Write(t.Context(), &baked, bake.Config{Source: folder, Location: location, ChunkSize: 2}))
	sources := map[string]fs.FS{"folder": folder, "pack": rig.Must(pack.NewReader(bytes.NewReader(baked.Bytes()), int64(baked.Len())))}
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, greenroom.Config{Source: source}, func(t *testing.T, pipe *greenroom.Pipeline) {
				room, live := rig.Room(t, pipe, greenroom.RoomConfig{}), map[string]bool{}
				idOf := func(entity *greenroom.Entity) string {
					return strings.TrimPrefix(entity.Object().ID.String(), "maps/keep.tmx#")
				}
				stream := rig.Must(room.Stream(location, greenroom.StreamConfig{
					Prefabs: map[string]string{"Archer": "", "Chest": "", "Guard": ""},
					Spawn:   func(entity *greenroom.Entity) error { live[idOf(entity)] = true; return nil },
					Despawn: func(entity *greenroom.Entity) { delete(live, idOf(entity)) },
					OnError: func(err error) { t.Error(err) },
				}))
				expect := func(ids ...string) {
					t.Helper()
					rig.Until(t, func() bool { return stream.Ready() && slices.Equal(slices.Sorted(maps.Keys(live)), ids) }, room)
				}
				stream.Pin("keep@1")
				expect("12", "13")
				rig.Is(t, stream.Fire("alarm"), nil)
				expect("10", "11", "12", "13")
				stream.Pin("keep")
				expect("10", "11", "12", "13", "8", "9")
			})
		})
	}
}
