package test

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync/atomic"
	"testing"
)

// heldAfter is how much of a pack a held link lets through.
const heldAfter = 1 << 20

// storeLink is the network between servers and the store. It counts what crosses it, and can hold
// downloads halfway, so that the test decides what happens in the middle of one.
type storeLink struct {
	*httptest.Server
	requests, sent, received atomic.Int64
	gate                     atomic.Pointer[chan struct{}]
	// cutAfter, unless it is zero, ends each answer after so many bytes, as if that were all of it.
	cutAfter atomic.Int64
}

// linkCost is in bytes of HTTP, as the client sees them.
type linkCost struct{ requests, sent, received int64 }

func startLink(t *testing.T, weed *seaweed) *storeLink {
	link := &storeLink{}
	link.Server = httptest.NewUnstartedServer(&httputil.ReverseProxy{
		// The Host header stays, since it is signed.
		Rewrite: func(request *httputil.ProxyRequest) {
			link.requests.Add(1)
			request.Out.URL.Scheme, request.Out.URL.Host = "http", weed.address
		},
		Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ModifyResponse: func(response *http.Response) error {
			request := response.Request
			if limit := link.cutAfter.Load(); limit > 0 && response.ContentLength > limit {
				response.ContentLength = -1
				response.Header.Del("Content-Length")
				response.Body = struct {
					io.Reader
					io.Closer
				}{io.LimitReader(response.Body, limit), response.Body}
			}
			if gate := link.gate.Load(); gate != nil && response.ContentLength > heldAfter {
				body := response.Body
				response.Body = struct {
					io.Reader
					io.Closer
				}{io.MultiReader(io.LimitReader(body, heldAfter), gateReader{*gate, request.Context().Done()}, body), body}
			}
			return nil
		},
	})
	link.Listener = countingListener{link.Listener, link}
	link.Start()
	t.Cleanup(link.Close)
	return link
}

func (l *storeLink) holdDownloads() (resume func()) {
	gate := make(chan struct{})
	l.gate.Store(&gate)
	return func() { close(gate) }
}

func (l *storeLink) takeCost() linkCost {
	return linkCost{l.requests.Swap(0), l.sent.Swap(0), l.received.Swap(0)}
}

// gateReader is empty, once it has been opened or the client has gone.
type gateReader struct{ opened, gone <-chan struct{} }

func (g gateReader) Read([]byte) (int, error) {
	select {
	case <-g.opened:
	case <-g.gone:
	}
	return 0, io.EOF
}

type countingListener struct {
	net.Listener
	link *storeLink
}

func (l countingListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	return countingConnection{connection, l.link}, err
}

type countingConnection struct {
	net.Conn
	link *storeLink
}

func (c countingConnection) Read(buffer []byte) (int, error) {
	count, err := c.Conn.Read(buffer)
	c.link.sent.Add(int64(count))
	return count, err
}

func (c countingConnection) Write(buffer []byte) (int, error) {
	c.link.received.Add(int64(len(buffer)))
	return c.Conn.Write(buffer)
}
