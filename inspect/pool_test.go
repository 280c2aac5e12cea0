package inspect_test

import (
	"net/http"
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/streamrig"
	"github.com/greenroom/greenroom/pool"
)

type poolView struct {
	greenroom.PoolSnapshot
	Found int
}

func TestSearchAndSortReachEveryObjectOfAPool(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		trolls := g.Things.Pool(streamrig.Troll)
		stash := trolls.In(g.Room, pool.StashConfig{Reserve: 1500})
		g.Until(func() bool { return stash.State() == greenroom.Ready })
		// The object outside a room is listed after those of the room.
		for range 2 {
			rig.Is(g.T, rig.Must(trolls.Get(g.T.Context())).Release(), nil)
		}
		outside := rig.Must(trolls.Get(g.T.Context()))
		defer func() { rig.Is(g.T, outside.Release(), nil) }()

		plain := get[poolView](g, "pool?location="+streamrig.Troll)
		wantPrinted(g.T, "plain", []any{len(plain.Items), plain.Found == plain.Total, plain.Items[999].Holder}, "[1000 true match]")
		found := get[poolView](g, "pool?search=OUTSIDE+use&location="+streamrig.Troll)
		wantPrinted(g.T, "found", []any{found.Found, found.Items[0].Holder}, "[1 (outside a room)]")
		rig.Equal(g.T, "most used", get[poolView](g, "pool?sort=-uses&location="+streamrig.Troll).Items[0].Holder, "(outside a room)")
		wantAnswer(g.T, g.call("GET pool?sort=size&location="+streamrig.Troll), http.StatusBadRequest, `not "size"`)
	})
}

func TestAPoolThatTheGameDestroyedHasNoHolders(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		trolls := g.Things.Pool(streamrig.Troll)
		stash := trolls.In(g.Room, pool.StashConfig{Reserve: 3})
		g.Until(func() bool { return stash.State() == greenroom.Ready })
		rig.Must(stash.Get())
		rig.Is(g.T, whileTicking(g, func() error { return trolls.Destroy(g.T.Context()) }), nil)
		after := get[poolView](g, "pool?location="+streamrig.Troll)
		wantPrinted(g.T, "holders and objects", []any{after.Holders, after.Total, after.Pattern}, "[[] 0 prefabs/*.json]")
	})
}

func TestTheDownloadedManifestPreloadsAnotherPipeline(t *testing.T) {
	for _, format := range []string{"yaml", "json", "msgpack"} {
		var downloaded string
		inTown(t, func(g *inspected, _ *greenroom.Observer) {
			g.Until(g.Pin("1,1", "2,2").Ready)
			g.Settle()
			downloaded = g.call("GET manifest?format=" + format).Body.String()
		})
		streamrig.Run(t, town(), greenroom.Config{}, func(w *streamrig.World) {
			w.Source.Set("preload."+format, downloaded)
			rig.Is(w.T, rig.Must(w.Pipe.PreloadManifest(w.T.Context(), "preload."+format)).Wait(w.T.Context()), nil)
			answer := serve(inspect.NewHandler(w.Pipe, inspect.Config{}), newRequest(http.MethodGet, "/api/snapshot"))
			wantAnswer(w.T, answer, http.StatusOK, `"location":"prefabs/rock.json","count":6`)
			rig.Equal(w.T, "objects", w.Pipe.Totals().Made, 6)
		})
	}
}
