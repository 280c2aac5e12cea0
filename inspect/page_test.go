package inspect_test

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/streamrig"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/world"
)

// TestPage spends most of its time waiting for the page's next poll, so its parts run together.
func TestPage(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(*testing.T, opener){
		"map and controls": pageMapAndControls, "keyboard": pageKeyboard, "tables and frames": pageTablesAndFrames,
		"names stay text": pageNamesStayText, "large world": pageLargeWorld, "3D": page3D, "another origin": pageOtherOrigin,
		"read only, and trouble": pageTrouble, "restart": pageRestart, "hidden tab": pageHiddenTab, "frozen server": pageFrozenServer,
		"objects": pageObjects, "address": pageAddress, "broken file": pageBrokenFile, "narrow": pageNarrow,
		"pools": pagePools, "steady rows": pageSteadyRows, "living world": pageLivingWorld,
		"steady tabs": pageSteadyTabs,
		"following":   pageFollowing, "new rows": pageNewRows, "changes": pageChanges, "colours": pageColours, "solids": pageSolids,
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "map and controls" && name != "objects" {
				t.Skip("a short run leaves out most of the page's parts")
			}
			t.Parallel()
			test(t, func(g *liveGame) *tab { return openTab(browser, t, g) })
		})
	}
}

type opener func(*liveGame) *tab

func pageMapAndControls(t *testing.T, open opener) {
	g, ada := startTown(t, inspect.Config{Controls: true})
	page := open(g)
	page.painted(85, 80, "active")
	page.painted(50, 50, "observer")
	page.painted(285, 280, "unloaded")
	page.act(chromedp.MouseClickXY(page.pixel(85, 80)))
	page.sees("#chunk", "observer ada active")
	page.sees("#chunk", "rock 2")
	page.sees("#chunk", "prefabs/rock.json 2 reserved")
	page.sees("#phases", "waiting for a slice")

	page.click("#unload")
	page.sees("#chunk", "excluded by inspector")
	page.sees("#changes", "0,0 kept out")
	page.painted(85, 80, "unloaded")
	page.act(chromedp.MouseClickXY(page.pixel(285, 280)))
	page.sees("#chunk", "Nothing wants it")
	page.click("#pin")
	page.sees("#chunk", "pin inspector active")
	page.painted(285, 280, "active")
	rockX, rockY := page.pixel(250, 250)
	page.act(chromedp.MouseEvent(chromedp.MouseMoved, rockX, rockY))
	page.sees("#readout", "2,2: active · rock")
	page.click("#chunk-close")
	page.sees("#changes", "0,0 kept out✕ 2,2 pinned")
	page.click("#reset")
	page.lacks("#changes", "Changed")
	page.painted(285, 280, "unloaded")
	page.painted(50, 50, "observer")

	fromX, fromY := page.pixel(50, 50)
	toX, toY := page.pixel(150, 50)
	page.act(chromedp.DragAndDropXY(fromX, fromY, toX, toY))
	page.inGame(g, "ada at the gate", func() bool { return ada.Place().Position.Sub(testworld.Center(1, 0)).Length() < 3 })
	page.painted(385, 80, "preloaded")
	page.click("#fire")
	page.painted(385, 280, "active")
	page.click("#loading")
	page.sees("#status", "in loading mode")
	page.sees("#changes", "loading mode✕ alarm fired")

	// Dragging the ground pans it.
	fromX, fromY = page.pixel(385, 280)
	toX, toY = page.pixel(85, 280)
	page.act(chromedp.DragAndDropXY(fromX, fromY, toX, toY))
	page.painted(85, 280, "active")

	page.click(`[aria-label="Release alarm"]`)
	page.inGame(g, "the alarm over", func() bool { return g.stream.Chunk("3,2") == nil })
}

func pageKeyboard(t *testing.T, open opener) {
	g, ada := startTown(t, inspect.Config{Controls: true})
	page := open(g)
	page.painted(85, 80, "active")
	page.press("#map", "+"+kb.ArrowLeft+kb.Enter)
	page.sees("#chunk-name", "1,1")
	page.press("#mover", "a")
	page.press("#move-here", "")
	// The chosen observer stays chosen while it is out of view, and while others come.
	g.do(func() {
		ada.Teleport(greenroom.Place{Position: world.Vec{X: -5000}})
		g.stream.Observe(streamrig.At(1, 0)).SetName("abe")
	})
	page.sees("#mover", "abe")
	page.press("#move-here", kb.Enter)
	page.inGame(g, "ada in 1,1", func() bool { return ada.Place() == streamrig.At(1, 1) })

	page.press("#map", kb.Escape+kb.PageUp)
	page.sees("#readout", "1,1,1: unloaded")
	page.press("#find", "3,0"+kb.Enter)
	page.sees("#chunk-name", "3,0")
	rig.Equal(t, "floor", evaluate[string](page, `document.getElementById("floor").value`), "0")
	page.press("#pin", kb.Escape)
	page.sees("#level", "Select a chunk")
	page.press("#map", "/ADA")
	page.sees("#suggestions", "ada observer")
	page.press("#find", "zzzz")
	page.sees("#suggestions", "Nothing matches")

	page.press("#tab-pools", kb.ArrowRight)
	page.sees("#table", "ticking")
}

func registerCounter(g *liveGame, name string, count int) *greenroom.Pool[int] {
	made := rig.Must(greenroom.RegisterPrototype(g.pipe, name, nil, pool.Hooks[struct{}, int]{New: func(*struct{}) (*int, error) { return new(int), nil }}))
	if err := made.Preload(pool.Config{Count: count}).Wait(context.Background()); err != nil {
		panic(err)
	}
	return made
}

// hitch makes a job the cause of a long tick. It tries again if a busy machine took more of that tick than the job.
func (g *liveGame) hitch(name string) {
	tried := false
	step := func() bool {
		if last := g.lastTick; tried && last.Overrun == name && last.InGame > max(last.InLibrary, last.Waiting) {
			return true
		}
		tried = true
		time.Sleep(10 * time.Millisecond)
		return false
	}
	g.do(func() { g.room.Schedule(greenroom.JobConfig{Name: name, Step: step}) })
}

func pageTablesAndFrames(t *testing.T, open opener) {
	source := streamrig.Source(town())
	g := startGame(t, source, testworld.Location, inspect.Config{Controls: true})
	page := open(g)
	rig.Equal(t, "download", evaluate[string](page, `fetch(document.getElementById("manifest").href).then(answer => answer.headers.get("Content-Type"))`), "application/yaml")

	defer source.Hold(testworld.Path("1,1"))()
	source.Set(testworld.Path("2,2"), "{")
	g.do(func() { g.stream.Pin("2,2") })
	page.click("#tab-failures")
	page.sees("#table", "chunks/2,2.cell")
	page.painted(285, 280, "failed")
	g.do(func() { g.stream.Pin("1,1") })
	page.click("#tab-loads")
	page.sees("#table", "chunks/1,1.cell")
	page.act(chromedp.MouseClickXY(page.pixel(285, 280)))
	page.sees("#chunk", "WHY IT FAILED")
	page.sees("#chunk", "unknown until it has loaded")
	page.act(chromedp.MouseClickXY(page.pixel(185, 180)))
	page.sees("#phases", "reading and decoding, still")
	page.click("#tab-versions")
	page.sees("#table", "current")

	g.hitch("pathfinding")
	page.click("#overruns .link")
	page.sees("#table", "pathfinding, in your code")
	page.sees("#table", "ms of 2 ms: ")
	page.sees("#table", "do less in each call")
	page.click("#pause")
	g.hitch("weather")
	asked := g.requests.Load()
	page.until("some more answers", func() (any, bool) { return "none", g.requests.Load() > asked+6 })
	page.lacks("#table", "weather")
	page.click("#pause")
	page.sees("#table", "weather")
	page.until("a red bar", func() (any, bool) {
		g.hitch("pathfinding")
		return "none", evaluate[bool](page, `(({data}) => data.some((red, at) => at %% 4 == 0 && red > 240 && data[at + 1] < 120))(
			document.getElementById("frames").getContext("2d").getImageData(0, 0, 400, 200))`)
	})
}

func pageNamesStayText(t *testing.T, open opener) {
	const markup = `<img src=x onerror=document.title=1>&amp;"'`
	g := startGrid(t, fstest.MapFS{
		markup + ".tmx": {Data: fmt.Appendf(nil, `<map orientation="orthogonal" width="4" height="3" tilewidth="100" tileheight="100">
			<objectgroup name="%[1]s"><object id="1" type="%[1]s" x="10" y="10"/></objectgroup></map>`, html.EscapeString(markup))},
		markup + ".rules.yaml": {Data: fmt.Appendf(nil, "events: {%[1]q: {activate: [%[1]q]}}\ntriggers: {%[1]q: {min: [0, 0], max: [9, 9], preload: [%[1]q]}}", markup)},
	}, markup+".tmx")
	g.do(func() {
		g.room.Close()
		g.open(markup, markup+".tmx")
		g.stream.Observe(greenroom.Place{}).SetName(markup)
	})
	registerCounter(g, markup, 1)
	_, err := greenroom.Load[[]byte](t.Context(), g.pipe, markup)
	rig.Equal(t, "the load failed", err != nil, true)
	page := open(g)
	for _, place := range []string{"#room", "#stream", "#event", "#observers", "#table"} {
		page.sees(place, markup)
	}
	g.hitch(markup)
	page.click("#tab-overruns")
	page.sees("#table", markup)
	page.click("#tab-pools")
	page.click("#fire")
	page.sees("#toast", "Fired "+markup)
	page.sees("#changes", markup+" fired")
	page.act(chromedp.MouseClickXY(page.pixel(200, 150)))
	for _, text := range []string{"event " + markup, "trigger " + markup, "observer " + markup, markup + " 1"} {
		page.sees("#chunk-body", text)
	}
	page.click("#objects .link")
	page.sees("#object", markup+".tmx#1")
	page.press("#find", "img")
	page.sees("#suggestions", markup)
	page.click("#table .link")
	page.sees("#pool-summary", "1 idle")
	page.click("#pool-close")
	page.click("#tab-failures")
	page.sees("#table td:nth-child(2)", markup)
	page.sees("#notices", markup)
	rig.Equal(t, "images and title", evaluate[string](page, `document.images.length + document.title`), "1Greenroom inspector")
}

func pageLargeWorld(t *testing.T, open opener) {
	// The answers are no larger for a million chunks, which take long to index.
	const side = 256
	page := open(startGrid(t, testworld.Grid{Columns: side, Rows: side, OneFile: true}.Files(), testworld.Location))
	page.sees("#map-note", "Zoom in for single chunks")
	page.press("#find", "123,123"+kb.Enter)
	page.sees("#chunk-name", "123,123")
	page.lacks("#map-note", "single chunks")
	// A chunk is now far smaller than an arrow's longest step.
	page.press("#map", "-------"+kb.ArrowRight+kb.ArrowRight)
	page.sees("#readout", "124,123: unloaded")
	page.click("#move-here")
	page.sees("#chunk", "observer inspector active")
	if largest := evaluate[float64](page, `Math.max(...performance.getEntriesByType("resource").map(each => each.decodedBodySize))`); largest > 256<<10 {
		t.Errorf("an answer has %v bytes", largest)
	}
}

func page3D(t *testing.T, open opener) {
	page := open(startGrid(t, tilted, "halls.level.yaml"))
	page.sees("#level", "0 held of 1")
	page.press("#map", kb.Enter)
	page.sees("#readout", "x 105, z 210 · hall: unloaded")
	page.click("#move-here")
	page.sees("#chunk-state", "active")
}

func pageOtherOrigin(t *testing.T, open opener) {
	g, _ := startTown(t, inspect.Config{Controls: true})
	page := open(g)
	pin := func(chunk string) {
		evaluate[string](page, `fetch(%q, {method: "POST", mode: "no-cors"}).then(answer => answer.type, String)`, g.server.URL+"/debug/greenroom/api/pin?room=1&chunk="+chunk)
	}
	page.painted(85, 80, "active")
	pin("1,1")
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><p>Another origin") }))
	defer neighbour.Close()
	page.act(chromedp.Navigate(neighbour.URL))
	pin("2,2")
	g.do(func() {
		if own, other := g.stream.Chunk("1,1"), g.stream.Chunk("2,2"); own == nil || other != nil {
			t.Errorf("the page's own pin gave %v, and the other origin's %v", own.State(), other.State())
		}
	})
}
