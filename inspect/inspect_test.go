package inspect_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/testkit/rig"
)

var everyControl = []string{"pin", "unload", "release", "reset", "scout", "move", "fire", "loading", "recall", "destroy"}

const everyParameter = "?room=1&chunk=2,2&observer=ada&x=250&y=250&event=alarm&on=true&location=prefabs/rock.json"

func TestThePageWorksUnderAnyPrefix(t *testing.T) {
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		handler := inspect.NewHandler(pipe, inspect.Config{})
		for _, prefix := range []string{"", "/debug/greenroom", "/api", "/api/inspector", "/assets", "/a:b c"} {
			for mounting, mounted := range map[string]http.Handler{
				"as it is": handler, "stripped": http.StripPrefix(prefix, handler), "stripped with its slash": http.StripPrefix(prefix+"/", handler),
			} {
				if prefix != "" && mounting == "stripped with its slash" {
					// The router in front must add the slash, as ServeMux does.
					routes := http.NewServeMux()
					routes.Handle((&url.URL{Path: prefix + "/"}).EscapedPath(), mounted)
					mounted = routes
				}
				address := &url.URL{Path: prefix}
				browse := func(link string) *httptest.ResponseRecorder {
					request := newRequest(http.MethodGet, rig.Must(address.Parse(link)).RequestURI())
					request.Header.Set("Accept", "text/html")
					return serve(mounted, request)
				}
				if moved := browse("").Header().Get("Location"); moved != "" {
					address = rig.Must(address.Parse(moved))
				}
				t.Logf("%q %s, at %s", prefix, mounting, address)
				wantAnswer(t, browse(""), http.StatusOK, "<title>Greenroom inspector")
				wantAnswer(t, browse("api/snapshot"), http.StatusOK, `"Rooms":[]`)
				rig.Equal(t, "type", browse("assets/main.js").Header().Get("Content-Type"), "text/javascript; charset=utf-8")
			}
		}
	})
}

func TestControlsAreOffByDefault(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		g.handler = inspect.NewHandler(g.Pipe, inspect.Config{})
		for _, control := range everyControl {
			wantAnswer(g.T, g.call("POST "+control+everyParameter), http.StatusForbidden, "Config.Controls")
		}
		wantAnswer(g.T, g.call("GET snapshot"), http.StatusOK, `"Controls":false`)
		wantUntouched(g)
	})
}

func wantUntouched(g *inspected) {
	g.T.Helper()
	rig.Tick(g.Room)
	stats := g.Stats()
	wantPrinted(g.T, "loads, despawned, observers, loading mode", []any{stats.Loads, stats.Despawned, stats.Observers, g.Room.Loading()}, "[1 0 1 false]")
}

func TestOtherOriginsCannotUseTheControls(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		from := func(method, control, header, value string) *httptest.ResponseRecorder {
			request := newRequest(method, "/api/"+control+everyParameter)
			request.Header.Set(header, value)
			return whileTicking(g, func() *httptest.ResponseRecorder { return serve(g.handler, request) })
		}
		for _, control := range everyControl {
			for _, header := range [][2]string{
				{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://127.0.0.1:9090"}, {"Origin", "null"},
			} {
				wantAnswer(g.T, from(http.MethodPost, control, header[0], header[1]), http.StatusForbidden, "cross-origin")
			}
			// An image or a link needs no leave from the browser.
			wantAnswer(g.T, from(http.MethodGet, control, "Sec-Fetch-Site", "cross-site"), http.StatusMethodNotAllowed, "POST")
		}
		wantUntouched(g)
		wantAnswer(g.T, from(http.MethodPost, "pin", "Sec-Fetch-Site", "same-origin"), http.StatusNoContent, "")
	})
}

func TestOnlyKnownHostNamesAreServed(t *testing.T) {
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		status := func(host string, hosts ...string) int {
			request := newRequest(http.MethodGet, "/api/snapshot")
			request.Host = host
			return serve(inspect.NewHandler(pipe, inspect.Config{Hosts: hosts}), request).Code
		}
		for host, want := range map[string]int{
			"localhost": 200, "LOCALHOST:80": 200, "game.localhost:80": 200, "127.0.0.1:80": 200, "[::1]:80": 200, "192.0.2.7": 200,
			"Game.test:80": 200, "a.fleet.test": 200,
			"other.test": 403, "localhost.other.test": 403, "127.0.0.1.other.test": 403, "notlocalhost": 403, "mygame.test": 403, "myfleet.test": 403, "": 403,
		} {
			rig.Equal(t, host, status(host, "game.test", "*.fleet.test"), want)
		}
		rig.Equal(t, "any host", status("other.test", "*"), 200)
	})
}

func TestBadRequestsAreToldTheCause(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		for _, bad := range []struct {
			line   string
			status int
			text   string
		}{
			{"GET snapshots", 404, "there is no api/snapshots"},
			{"DELETE snapshot", 405, "use GET"},
			{"GET room", 400, `"room" is missing`},
			{"GET room?room=one", 400, `"room" must be a whole number, not "one"`},
			{"GET room?room=%zz", 400, "invalid URL escape"},
			{"GET room?room=-1", 404, "no open room has the id -1"},
			{"GET map?room=1&left=NaN", 400, `"left" must be a finite number`},
			{"GET map?room=1&stream=9", 404, "no such stream"},
			{"GET chunk?room=1&chunk=9,9", 404, `world.grid has no chunk "9,9"`},
			{"GET pool?location=nothing", 404, "nothing"},
			{"GET manifest?format=xml", 400, "yaml, json or msgpack"},
			{"POST pin?room=1", 400, `"chunk" is missing`},
			{"POST pin?room=1&chunk=grid", 404, `no chunk "grid"`},
			{"POST release?room=1&chunk=0,0", 404, "not held by hand"},
			{"POST move?room=1&observer=ada&x=1e999&y=0", 400, `"x" must be a finite number`},
			{"POST move?room=1&observer=bob&seat=0&x=0&y=0", 404, `no observer "bob"`},
			{"POST fire?room=1&event=alarn", 404, `did you mean "alarm"`},
			{"POST loading?room=1&on=maybe", 400, "true or false"},
			{"POST recall?location=nothing", 404, "nothing"},
			{"POST destroy?location=../outside", 400, "../outside"},
		} {
			wantAnswer(g.T, g.call(bad.line), bad.status, bad.text)
		}
		long := httptest.NewRequest(http.MethodPost, "http://localhost/api/pin", strings.NewReader("chunk="+strings.Repeat("a", 1<<20)))
		long.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		wantAnswer(g.T, serve(g.handler, long), http.StatusBadRequest, "too large")
		wantAnswer(g.T, serve(g.handler, newRequest(http.MethodGet, "/assets/missing.js")), http.StatusNotFound, "missing.js")
		wantUntouched(g)

		// An error that repeats a name must not be taken for a page.
		header := g.call("GET chunk?room=1&chunk=<b>").Header()
		wantPrinted(g.T, "headers", []string{header.Get("Content-Type"), header.Get("X-Content-Type-Options")}, "[text/plain; charset=utf-8 nosniff]")
	})
}
