package streams_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	. "github.com/greenroom/greenroom/internal/testkit/streamrig" //nolint:revive // The tests read as transcripts.
)

func quarry() fstest.MapFS {
	return fstest.MapFS{"a.tmx": {Data: []byte(`<map orientation="orthogonal" width="1" height="1" tilewidth="8" tileheight="8">
		<objectgroup><object id="1" type="rock"/><object id="2" type="Troll"/><object id="3" type="Troll"/></objectgroup></map>`)}}
}

var inQuarry = Setup{Location: "a.tmx"}

func TestBindNeedsAPrefab(t *testing.T) {
	Run(t, quarry(), greenroom.Config{}, func(w *World) {
		g := w.Play(inQuarry)
		rig.Is(w.T, greenroom.Bind(g.Stream, "rock", greenroom.Binding[Thing]{}), nil)
		if err := greenroom.Bind(g.Stream, "imp", greenroom.Binding[Thing]{}); err == nil || !strings.Contains(err.Error(), `"imp" has no prefab`) {
			w.T.Errorf("got %v", err)
		}
	})
}

func TestAClassWithNoPrefabIsLoggedOnce(t *testing.T) {
	var log strings.Builder
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	Run(t, quarry(), greenroom.Config{Logger: logger}, func(w *World) {
		g := w.Play(inQuarry)
		g.Until(g.PinAll().Ready)
	})
	rig.Equal(t, "classes", strings.Count(log.String(), "class="), 1)
	rig.Equal(t, "trolls", strings.Count(log.String(), "class=Troll"), 1)
}

func TestAnEndedStreamSaysSo(t *testing.T) {
	for _, end := range []func(*Game){
		func(g *Game) { g.Close() },
		func(g *Game) { g.Room.Close() },
		func(g *Game) { rig.Is(g.T, g.Pipe.Close(g.T.Context()), nil) },
	} {
		Run(t, quarry(), greenroom.Config{}, func(w *World) {
			g := w.Play(inQuarry)
			pin := g.PinAll()
			g.Until(pin.Ready)
			state := rig.Must(g.Export())
			end(g)
			_, warpErr := g.Warp(greenroom.WarpConfig{})
			for _, err := range []error{pin.Err(), g.Pin("a").Err(), g.Fire("any"), g.Restore(state), warpErr} {
				rig.Is(w.T, err, greenroom.ErrClosed)
			}
		})
	}
}

func TestRulesMayHaveAnUpperCaseExtension(t *testing.T) {
	for _, location := range []string{"a.rules.YAML", "a.rules.JSON", "a.RULES.YML"} {
		files := quarry()
		files[location] = &fstest.MapFile{Data: []byte(`{"start": {"activate": ["a"]}}`)}
		Run(t, files, greenroom.Config{}, func(w *World) {
			g := w.Play(inQuarry)
			g.Until(func() bool { return g.Chunk("a").Complete() })
		})
	}
}

func TestWaitingForAWarmLevelNeedsNoFrame(t *testing.T) {
	Run(t, quarry(), greenroom.Config{Frames: greenroom.FrameConfig{Manual: true}}, func(w *World) {
		ctx, cancel := context.WithTimeout(w.T.Context(), time.Minute)
		defer cancel()
		rig.Is(w.T, w.Pipe.Warm(ctx, "a.tmx", greenroom.WarmConfig{Prefabs: Prefabs}).Wait(ctx), nil)
		rig.Equal(w.T, "made", w.Pipe.Totals().Made, 1)
	})
}
