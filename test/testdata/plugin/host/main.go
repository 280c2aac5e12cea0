// Command host stands in for Nakama: it has Nakama's versions of the packages that a plug-in shares
// with it, loads one, and plays a match. Its protocol is a smaller one of its own.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"plugin"
	"time"

	_ "github.com/klauspost/compress/zstd"
	_ "github.com/prometheus/client_golang/prometheus"
	_ "go.yaml.in/yaml/v3"
	_ "golang.org/x/net/html"
	_ "golang.org/x/sys/unix"
	_ "golang.org/x/text/transform"
)

type match interface {
	MatchInit(ctx context.Context) any
	MatchLoop(state any) any
	MatchTerminate(state any)
}

func main() {
	loaded, err := plugin.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	initModule, err := loaded.Lookup("InitModule")
	if err != nil {
		log.Fatal(err)
	}
	var matches []match
	shutdown, err := initModule.(func(func(any)) (func() error, error))(func(m any) { matches = append(matches, m.(match)) })
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range matches {
		play(m)
	}
	if err := shutdown(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("matches played:", len(matches))
}

// play gives a match that ends itself no last call, but only cancels its context.
func play(m match) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	ticks := time.Tick(time.Millisecond)
	for state := m.MatchInit(ctx); state != nil; state = m.MatchLoop(state) {
		<-ticks
		if ctx.Err() != nil {
			m.MatchTerminate(state)
			log.Fatal("the match did not end")
		}
	}
}
