package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestHTTPServesTheInspectorUntilInterrupted(t *testing.T) {
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	lines, stderr := io.Pipe()
	// The demo counts the goroutines that are born after its start.
	first := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(lines).ReadString('\n')
		first <- line
		_, _ = io.Copy(io.Discard, lines)
	}()
	var stdout strings.Builder
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, []string{"-http", ":0", "-rooms", "1", "-players", "2", "-json"}, &stdout, stderr)
		stderr.Close()
	}()
	line := <-first
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(line)
	if address == "" {
		t.Fatalf("%q has no address on loopback", line)
	}

	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	await := func(method, path, want string) {
		t.Helper()
		for pace := time.Tick(20 * time.Millisecond); ; <-pace {
			request, err := http.NewRequestWithContext(ctx, method, address+path, nil)
			must(t, err)
			answer, err := client.Do(request)
			must(t, err)
			body, err := io.ReadAll(answer.Body)
			must(t, err)
			must(t, answer.Body.Close())
			if answer.StatusCode < 300 && strings.Contains(string(body), want) {
				return
			}
		}
	}
	await(http.MethodGet, "", "<title>Greenroom inspector")
	await(http.MethodGet, "metrics", `greenroom_observers{state="free"} 2`)
	// The room with the id 1 was the one that warmed the level.
	await(http.MethodPost, "api/pin?room=2&chunk=lighthouse", "")
	await(http.MethodGet, "api/chunk?room=2&chunk=lighthouse", `"State":"active"`)
	await(http.MethodPost, "api/recall?location=demo-prefabs/tree.yaml", "")
	await(http.MethodPost, "api/destroy?location=projectile", "")
	interrupt()
	ended := <-status
	result{status: ended, stdout: stdout.String()}.counts(t)
}

func TestHTTPRunsForEverUnlessTicksAreGiven(t *testing.T) {
	endless, err := parseOptions([]string{"-http", ":0"}, io.Discard)
	must(t, err)
	counted, err := parseOptions([]string{"-http", ":0", "-ticks", "7"}, io.Discard)
	must(t, err)
	if endless.ticks < 1<<30 || counted.ticks != 7 {
		t.Errorf("the runs have %d and %d ticks", endless.ticks, counted.ticks)
	}
	if refused := demo(t.Context(), "-http", "8080"); refused.status != exitFailure || !strings.Contains(refused.stderr, "such as 127.0.0.1:8080") {
		t.Errorf("%+v", refused)
	}
}
