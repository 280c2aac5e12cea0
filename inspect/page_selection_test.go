package inspect_test

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/streamrig"
	"github.com/greenroom/greenroom/world"
)

// looksAt waits until the address has a point of the level in the middle of the map.
func (p *tab) looksAt(x, y float64) {
	p.t.Helper()
	p.holds(`new URLSearchParams(location.hash.slice(1)).get("view")?.startsWith("%v,%v,")`, x, y)
}

func pageFollowing(t *testing.T, open opener) {
	g, ada := startTown(t, inspect.Config{})
	var pin *greenroom.Pin
	g.do(func() { pin = g.stream.PinAll() })
	page := open(g)
	page.inGame(g, "the town", func() bool { return pin.Ready() })
	g.do(func() {
		g.stream.Observe(streamrig.At(1, 1)).SetName("bot-2")
		rig.Must(g.stream.Spawn(greenroom.SpawnConfig{Class: "troll", Name: "bot-2", Place: greenroom.Place{Position: world.Vec{X: 110, Y: 110}}}))
	})
	page.sees("#level", "of 24")
	page.press("#find", "ada"+kb.Enter)
	page.sees("#object", "Radii active 20, preload 30, unload 40")
	g.do(func() { ada.Teleport(streamrig.At(3, 2)) })
	page.looksAt(350, 250)

	page.press("#find", "bot-2"+kb.Enter)
	page.sees("#object", "spawned at run time")
	g.do(func() {
		rig.Is(t, g.stream.Entity("bot-2").Move(greenroom.Place{Position: world.Vec{X: 210, Y: 20}, Floor: 1}), nil)
	})
	page.looksAt(210, 20)
	page.holds(`document.getElementById("floor").value === "1"`)
	page.press("#map", kb.ArrowLeft)
	page.holds(`document.getElementById("follow").ariaPressed === "false"`)

	evaluate[string](page, `location.hash = "view=20,280,30&chunk=2,0,1"`)
	page.click(`#objects [data-subject="bot-2"]`)
	page.looksAt(210, 20)
}

func pageSteadyTabs(t *testing.T, open opener) {
	g, _ := startTown(t, inspect.Config{})
	inspector, answer := *g.inspector.Load(), make(chan struct{})
	g.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/api/") {
			select {
			case <-answer:
			case <-r.Context().Done():
			}
		}
		inspector.ServeHTTP(w, r)
	}))
	page := open(g)
	before, _ := page.middleOf("#tab-entities")
	close(answer)
	page.sees("#tab-rooms", "1")
	// The open tab turns bold, which takes a few pixels.
	if after, _ := page.middleOf("#tab-entities"); math.Abs(after-before) > 10 {
		t.Errorf("the first answer has moved a tab from %v to %v", before, after)
	}
}

func pageNewRows(t *testing.T, open opener) {
	g, _ := startTown(t, inspect.Config{})
	page := open(g)
	page.inGame(g, "the stream ready", func() bool { return g.stream.Ready() })
	g.do(func() {
		for number := range 60 {
			coin := greenroom.SpawnConfig{Class: "troll", Name: fmt.Sprintf("coin-%02d", number), Place: streamrig.At(2, 2)}
			rig.Must(g.stream.Spawn(coin))
		}
	})
	for number := range 20 {
		registerCounter(g, fmt.Sprint("arrows-", number), 1)
	}
	const table = `document.getElementById("table")`
	scroll := func() { page.holds(`(%[1]s.scrollTop = 200, %[1]s.scrollTop > 0)`, table) }
	page.click("#tab-entities")
	page.sees("#table", "coin-59")
	scroll()
	page.click("#table th:first-child button")
	page.sees(poolNames, "coin-59 coin-58")
	page.holds(`%s.scrollTop === 0`, table)
	scroll()
	page.click("#tab-pools")
	page.sees("#table", "arrows-19")
	page.holds(`%s.scrollTop === 0`, table)

	page.click("#tab-entities")
	page.sees("#table", "coin-59")
	x, y := page.middleOf("#table td:nth-child(2)")
	page.act(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
	page.press("#search", "coin-42")
	page.until("only the new row", func() (any, bool) { return page.text(poolNames), page.text(poolNames) == "coin-42" })
}

func pageChanges(t *testing.T, open opener) {
	g, _ := startTown(t, inspect.Config{Controls: true})
	page := open(g)
	page.sees("#level", "of 24")
	for _, chunk := range []string{"1,2", "2,2"} {
		rig.Equal(t, "pinned", evaluate[bool](page, `fetch("api/pin?room=1&chunk=%s", {method: "POST"}).then(answer => answer.ok)`, chunk), true)
	}
	page.sees("#changes", "1,2 pinned✕ 2,2 pinned")
	x, y := page.middleOf(`[aria-label="Release 1,2"]`)
	page.act(chromedp.MouseClickXY(x, y))
	page.lacks("#changes", "1,2")
	page.act(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	page.click("#loading")
	page.sees("#changes", "loading mode✕ 2,2 pinned")

	// The chunks are now far too small for their names.
	evaluate[string](page, `location.hash = "view=200,150,6000"`)
	page.holds(`(canvas => {
		const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
		const mark = getComputedStyle(canvas).getPropertyValue("--loading").match(/\w\w/g).map(hex => parseInt(hex, 16));
		const filled = pixels.filter((alpha, at) => at %% 4 === 3 && alpha > 0).length;
		return filled < 10000 && pixels.some((_, at) => at %% 4 === 0 && mark.every((part, next) => pixels[at + next] === part));
	})(document.getElementById("map"))`)
}

func pageColours(t *testing.T, open opener) {
	g, _ := startTown(t, inspect.Config{})
	page := open(g)
	page.sees("#level", "of 24")
	// Each import has a module of its own, as each visit has, and meets the classes in another order.
	same := evaluate[bool](page, `(async () => {
		const classes = Array.from({length: 30}, (_, number) => "class " + number);
		const [first, second] = await Promise.all([import("./assets/palette.js?1"), import("./assets/palette.js?2")]);
		return classes.map(first.classColour).join() === classes.toReversed().map(second.classColour).toReversed().join();
	})()`)
	rig.Equal(t, "the same colours", same, true)
}
