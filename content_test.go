package greenroom_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/rig"
	"github.com/greenroom/greenroom/internal/testsource"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

const emptyMap = `<map orientation="orthogonal" width="1" height="1" tilewidth="1" tileheight="1"/>`

func TestAReloadNamesAFaultOnce(t *testing.T) {
	source := testsource.New(map[string]string{"a.tmx": emptyMap})
	rig.Run(t, greenroom.Config{Source: source}, func(t *testing.T, pipe *greenroom.Pipeline) {
		defer rig.Must(greenroom.Load[world.Level](t.Context(), pipe, "a.tmx")).Release()
		defer rig.Must(greenroom.Load[[]byte](t.Context(), pipe, "a.tmx")).Release()
		source.Remove("a.tmx")
		err := pipe.Reload(t.Context())
		if rig.Is(t, err, fs.ErrNotExist); strings.Contains(err.Error(), "\n") {
			t.Errorf("got more than one line:\n%v", err)
		}
	})
}

// A level of one map lists a chunk at its own location.
func TestASwapThatLosesAStreamedMapIsRefused(t *testing.T) {
	for cause, next := range map[error]fstest.MapFS{fs.ErrNotExist: {}, loader.ErrMalformed: {"a.tmx": {Data: []byte("<map")}}} {
		rig.Run(t, greenroom.Config{Source: fstest.MapFS{"a.tmx": {Data: []byte(emptyMap)}}}, func(t *testing.T, pipe *greenroom.Pipeline) {
			room := rig.Room(t, pipe, greenroom.RoomConfig{})
			rig.Until(t, rig.Must(room.Stream("a.tmx", greenroom.StreamConfig{})).PinAll().Ready, room)
			rig.Is(t, pipe.Swap(t.Context(), next), cause)
			rig.Equal(t, "version", pipe.Version().Number, 1)
		})
	}
}
