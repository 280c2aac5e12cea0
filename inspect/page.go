package inspect

import (
	"embed"
	"net/http"
	"net/url"
	"path"
	"strings"
)

//go:embed page
var page embed.FS

// assetTypes don't come from package mime, which the machine's settings can change: a browser runs
// no module of the wrong type.
var assetTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

func serveFile(w http.ResponseWriter, name string) {
	data, err := page.ReadFile("page/" + name)
	if err != nil {
		respond(w, nil, refusal(http.StatusNotFound, "there is no %.80s", name))
		return
	}
	respond(w, file{assetTypes[path.Ext(name)], "", data}, nil)
}

// servePage makes sure that the browser's address ends in a slash, since all links are relative to
// it. Only the request line has that address: a prefix may have been stripped from the URL.
func servePage(w http.ResponseWriter, r *http.Request) {
	address, err := url.ParseRequestURI(r.RequestURI)
	if err != nil {
		address = r.URL
	}
	if seen := address.EscapedPath(); seen != "" && !strings.HasSuffix(seen, "/") {
		// http.Redirect would make the target absolute, which is wrong behind a proxy.
		w.Header().Set("Location", "./"+path.Base(seen)+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return
	}
	serveFile(w, "index.html")
}
