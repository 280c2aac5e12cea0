package rooms_test

import (
	"bytes"
	"context"
	"io/fs"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/pack"
	"github.com/greenroom/greenroom/world"
)

const emptyMap = `<map orientation="orthogonal" width="1" height="1" tilewidth="1" tileheight="1"/>`

func TestAReloadNamesAFaultOnce(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
	for cause, next := range map[error]fstest.MapFS{fs.ErrNotExist: {}, loader.ErrMalformed: {"a.tmx": {Data: []byte("<map")}}} {
		rig.Run(t, greenroom.Config{Source: fstest.MapFS{"a.tmx": {Data: []byte(emptyMap)}}}, func(t *testing.T, pipe *greenroom.Pipeline) {
			room := rig.Room(t, pipe, greenroom.RoomConfig{})
			rig.Until(t, rig.Must(room.Stream("a.tmx", greenroom.StreamConfig{})).PinAll().Ready, room)
			rig.Is(t, pipe.Swap(t.Context(), next), cause)
			rig.Equal(t, "version", pipe.Version().Number, 1)
		})
	}
}

func TestAStreamedMapOutlivesItsFile(t *testing.T) {
	t.Parallel()
	source := testsource.New(map[string]string{"a.tmx": emptyMap})
	rig.Run(t, greenroom.Config{Source: source}, func(t *testing.T, pipe *greenroom.Pipeline) {
		room := rig.Room(t, pipe, greenroom.RoomConfig{})
		stream := rig.Must(room.Stream("a.tmx", greenroom.StreamConfig{}))
		rig.Until(t, stream.PinAll().Ready, room)
		source.Remove("a.tmx")
		rig.Is(t, pipe.Reload(t.Context(), "a.tmx"), fs.ErrNotExist)
		for range 10 {
			rig.Tick(room)
		}
		rig.Equal(t, "deactivations", stream.Stats().Deactivations, 0)

		source.Set("a.tmx", strings.Replace(emptyMap, "<map", `<map class="mended"`, 1))
		rig.Is(t, pipe.Reload(t.Context(), "a.tmx"), nil)
		rig.Until(t, func() bool { return stream.Level().Maps[0].Class == "mended" && stream.Ready() }, room)
	})
}

// A pack names its layers and tilesets by their hashes, so an edit leaves the cached ones behind.
func TestSwapsBetweenPacksAndFoldersLeaveOldEntriesBehind(t *testing.T) {
	t.Parallel()
	folder := func(name string) fs.FS {
		return fstest.MapFS{"a.tmx": {Data: []byte(`<map orientation="orthogonal" width="1" height="1" tilewidth="1" tileheight="1">
			<tileset firstgid="1" name="` + name + `" tilewidth="1" tileheight="1"/>
			<layer name="` + name + `" width="1" height="1"><data encoding="csv">1</data></layer></map>`)}}
	}
	sources := []fs.FS{folder("0"), packOf(t, folder("1")), packOf(t, folder("2")), folder("3")}
	rig.Run(t, greenroom.Config{Source: sources[0]}, func(t *testing.T, pipe *greenroom.Pipeline) {
		room := rig.Room(t, pipe, greenroom.RoomConfig{Follow: true})
		stream := rig.Must(room.Stream("a.tmx", greenroom.StreamConfig{}))
		rig.Until(t, stream.PinAll().Ready, room)
		for number := 1; number < len(sources); number++ {
			rig.Is(t, pipe.Swap(t.Context(), sources[number]), nil)
			rig.Until(t, func() bool {
				content := stream.Chunk("a").Content()
				return stream.Ready() && content != nil && content.Layers[0].Name == strconv.Itoa(number)
			}, room)
		}
	})
}

func TestASwapFromAFolderToItsPackDropsWhatTheImportersKept(t *testing.T) {
	t.Parallel()
	for location, text := range map[string]string{
		"a.ldtk": `{"jsonVersion": "1.5.3", "defs": {}, "worldLayout": "Free", "levels": [{"identifier": "A", "pxWid": 8, "pxHei": 8}]}`,
		"a.tmx": `<map orientation="orthogonal" width="1" height="1" tilewidth="1" tileheight="1"><objectgroup><object id="1"/>
			<object id="2"><properties><property name="floor" value="1"/></properties></object></objectgroup></map>`,
	} {
		folder := fstest.MapFS{location: {Data: []byte(text)}}
		baked := packOf(t, folder)
		rig.Run(t, greenroom.Config{Source: folder}, func(t *testing.T, pipe *greenroom.Pipeline) {
			room := rig.Room(t, pipe, greenroom.RoomConfig{})
			rig.Until(t, rig.Must(room.Stream(location, greenroom.StreamConfig{})).PinAll().Ready, room)
			rig.Is(t, pipe.Swap(t.Context(), baked), nil)
		})
	}
}

func packOf(t *testing.T, folder fs.FS) fs.FS {
	data := rig.Must(bake.Bytes(t.Context(), folder))
	return rig.Must(pack.NewReader(bytes.NewReader(data), int64(len(data))))
}

type panickingSource struct{ fstest.MapFS }

func (panickingSource) VersionName() string { panic("no name") }
func (panickingSource) Release()            { panic("not released") }

func TestASourcesOptionalMethodsMayPanic(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{Source: panickingSource{}}, func(t *testing.T, pipe *greenroom.Pipeline) {
		rig.Is(t, pipe.Swap(t.Context(), panickingSource{fstest.MapFS{"a.txt": {}}}), nil)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		rig.Is(t, pipe.Swap(cancelled, panickingSource{}), context.Canceled)
	})
}
