package inspect_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/inspect"
)

func Example() {
	pipe, err := greenroom.New(greenroom.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer pipe.Close(context.Background())

	metrics := prometheus.NewRegistry()
	metrics.MustRegister(inspect.NewCollector(pipe))

	admin := http.NewServeMux()
	admin.Handle("/debug/greenroom/", inspect.NewHandler(pipe, inspect.Config{Controls: true}))
	admin.Handle("/metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))

	// A game would call http.ListenAndServe("127.0.0.1:6060", admin).
	for _, path := range []string{"/debug/greenroom/", "/debug/greenroom/api/snapshot", "/metrics"} {
		answer := httptest.NewRecorder()
		admin.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://127.0.0.1:6060"+path, nil))
		fmt.Println(answer.Code, path)
	}
	// Output:
	// 200 /debug/greenroom/
	// 200 /debug/greenroom/api/snapshot
	// 200 /metrics
}
