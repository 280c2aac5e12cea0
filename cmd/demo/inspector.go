package main

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/greenroom/greenroom/inspect"
)

// serveInspector serves the page and the metrics at -http, if that is set, until the server closes.
func (s *server) serveInspector() error {
	if s.options.http == "" {
		return nil
	}
	host, port, err := net.SplitHostPort(s.options.http)
	if err != nil {
		return fmt.Errorf("-http: %w; give a host and a port, such as 127.0.0.1:8080", err)
	}
	// The controls are on and there is no login, so other machines get in only if a host is named.
	host = cmp.Or(host, "127.0.0.1")
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return fmt.Errorf("-http: %w", err)
	}

	metrics := prometheus.NewRegistry()
	metrics.MustRegister(inspect.NewCollector(s.pipe), collectors.NewGoCollector())
	routes := http.NewServeMux()
	routes.Handle("/metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	routes.Handle("/", inspect.NewHandler(s.pipe, inspect.Config{Controls: true, Hosts: []string{host}}))

	web := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := web.Serve(listener); err != http.ErrServerClosed {
			s.warn(err)
		}
	})
	s.closeLast(func() {
		// No browser is waited for: the pipeline has closed, so there is nothing more to tell one.
		_ = web.Close()
		serving.Wait()
	})
	s.console.say("the inspector is at http://%s/ and the metrics are at /metrics", listener.Addr())
	return nil
}
