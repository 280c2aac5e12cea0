package channel_test

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom/loader/channel"
)

func served(t *testing.T, handler http.HandlerFunc) (channel.Store, *httptest.Server) {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	store, err := channel.HTTP(strings.Replace(web.URL, "//", "//user:SECRET1@", 1)+"/live/?token=SECRET2", nil)
	must(t, err)
	return store, web
}

func tagOf(t *testing.T, store channel.Store) string {
	t.Helper()
	content, tag, err := store.Get(t.Context(), pointerName, "")
	must(t, err)
	must(t, content.Close())
	return tag
}

func TestFollowingAFileServer(t *testing.T) {
	folder := newStore(t)
	folder.publish(t, "one")
	store, _ := served(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "SECRET1" || r.URL.RawQuery != "token=SECRET2" {
			t.Errorf("the request for %s lacks its credentials", r.URL.Path)
		}
		http.StripPrefix("/live", http.FileServer(http.Dir(folder.folder))).ServeHTTP(w, r)
	})
	follow(t, store, channel.Config{}).expect(t, "one")

	hourAgo := time.Now().Add(-time.Hour)
	must(t, os.Chtimes(filepath.Join(folder.folder, pointerName), hourAgo, hourAgo))
	if _, _, err := store.Get(t.Context(), pointerName, tagOf(t, store)); !errors.Is(err, channel.ErrUnchanged) {
		t.Errorf("a second poll gave %v", err)
	}
}

func TestAFilePublishedThisSecondGetsNoTag(t *testing.T) {
	const modified = "Mon, 02 Mar 2026 10:00:00 GMT"
	for date, conditional := range map[string]bool{modified: false, "Mon, 02 Mar 2026 10:00:02 GMT": true} {
		store, _ := served(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", date)
			w.Header().Set("Last-Modified", modified)
			w.Header().Set("ETag", `W/"1"`)
			if r.Header.Get("If-None-Match") == `W/"1"` {
				w.WriteHeader(http.StatusNotModified)
			}
		})
		content, _, err := store.Get(t.Context(), pointerName, tagOf(t, store))
		if err == nil {
			must(t, content.Close())
		}
		if errors.Is(err, channel.ErrUnchanged) != conditional {
			t.Errorf("at %s the second poll gave %v", date, err)
		}
	}
}

func TestNoErrorShowsCredentials(t *testing.T) {
	refuse := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), status) }
	}
	redirect := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		fs.ErrNotExist.Error():   refuse(http.StatusNotFound),
		fs.ErrPermission.Error(): refuse(http.StatusForbidden),
		"HTTP 503":               refuse(http.StatusServiceUnavailable),
		"redirects":              redirect("/loop?token=SECRET3"),
		"invalid address":        redirect("/%zz?token=SECRET3"),
		"EOF":                    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		store, web := served(t, handler)
		_, _, err := store.Get(t.Context(), pointerName, "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") || store.String() != web.URL+"/live" {
			t.Errorf("%s gave %v, want %q", store, err, want)
		}
	}
	for _, address := range []string{"http://user:SECRET@host:port", "ftp://user:SECRET@host", "SECRET", "https:///?SECRET"} {
		if _, err := channel.HTTP(address, nil); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
