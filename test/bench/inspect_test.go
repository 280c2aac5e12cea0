package bench

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/testworld"
	"github.com/greenroom/greenroom/world"
)

const (
	// ticksPerSecond makes one operation a second of the game, in which the page asks for everything once at least.
	ticksPerSecond = 20
	inspectedSide  = 12
	inspectedBots  = 8
	// inspectedPause lets the goroutines and their threads fall asleep between ticks, as in a real server.
	inspectedPause = 500 * time.Microsecond
)

// inspectedGame is a room in which bots circle through a chunk a second. Spawning costs the game
// nothing, so the ticks are as short, and the inspector's share as large, as they get.
type inspectedGame struct {
	room   *greenroom.Room
	stream *greenroom.Stream
	bots   []*greenroom.Observer
	ticks  int
	// seconds has the time spent in Tick, for each second of the game.
	seconds []time.Duration
}

func newInspectedGame(b *testing.B, pipe *greenroom.Pipeline) *inspectedGame {
	game := &inspectedGame{}
	game.room, game.stream = openGrid(b, pipe, greenroom.StreamConfig{})
	b.Cleanup(game.room.Close)
	for range inspectedBots {
		game.bots = append(game.bots, game.stream.Observe(greenroom.Place{}))
	}
	return game
}

func (g *inspectedGame) tick() time.Duration {
	const middle = inspectedSide * testworld.Size / 2
	g.ticks++
	for number, bot := range g.bots {
		radius := middle * (0.3 + 0.6*float64(number)/inspectedBots)
		y, x := math.Sincos(2.4*float64(number) + float64(g.ticks)*testworld.Size/ticksPerSecond/radius)
		bot.Move(world.Vec{X: middle + radius*x, Y: middle + radius*y})
	}
	began := time.Now()
	g.room.Tick(greenroom.Budget{})
	return time.Since(began)
}

// pageRequests are those of the page at its intervals, with the whole level in view and a chunk selected.
func pageRequests(tick int) (addresses []string) {
	if tick%5 == 0 {
		addresses = append(addresses, fmt.Sprintf("room?room=1&entities=%t", tick%ticksPerSecond == 0))
	}
	if tick%ticksPerSecond == 0 {
		addresses = append(addresses, "chunk?room=1&chunk=6,3", "snapshot?summaries=false")
	}
	return addresses
}

// BenchmarkInspector measures the time spent in Tick. Beside the inspected room a twin plays the same
// game unseen, tick for tick, and x-unseen is the median ratio of their seconds. With no viewer that
// shows the noise.
func BenchmarkInspector(b *testing.B) {
	b.Run("none", func(b *testing.B) { measureInspector(b, func(int) []string { return nil }) })
	b.Run("viewer", func(b *testing.B) { measureInspector(b, pageRequests) })
}

func measureInspector(b *testing.B, requests func(tick int) []string) {
	pipe, _ := newGridPipeline(b, testworld.Grid{Columns: inspectedSide, Rows: inspectedSide, Objects: 40}, greenroom.FrameConfig{Interval: time.Millisecond, Budget: time.Second})
	handler := inspect.NewHandler(pipe, inspect.Config{})
	seen, unseen := newInspectedGame(b, pipe), newInspectedGame(b, pipe)
	var asking sync.WaitGroup
	// Like the page, the viewer asks only for the ticks that it has not seen.
	var after atomic.Int64
	ask := func(address string) {
		address = fmt.Sprint("http://localhost/api/", address, "&after=", after.Load())
		answer := httptest.NewRecorder()
		if handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, address, nil)); answer.Code != http.StatusOK {
			b.Errorf("%s: %s", address, answer.Body)
		}
		var view struct{ Ticks []struct{ Start int64 } }
		if json.Unmarshal(answer.Body.Bytes(), &view) == nil && len(view.Ticks) > 0 {
			after.Store(view.Ticks[len(view.Ticks)-1].Start)
		}
	}
	playSecond := func(requests func(tick int) []string) {
		spent := map[*inspectedGame]time.Duration{}
		for tick := range ticksPerSecond {
			for _, address := range requests(tick) {
				asking.Go(func() { ask(address) })
			}
			// Whichever goes first warms the caches for the other.
			order := [2]*inspectedGame{seen, unseen}
			if (tick+len(seen.seconds))%2 == 0 {
				order = [2]*inspectedGame{unseen, seen}
			}
			for _, game := range order {
				time.Sleep(inspectedPause)
				spent[game] += game.tick()
			}
		}
		seen.seconds, unseen.seconds = append(seen.seconds, spent[seen]), append(unseen.seconds, spent[unseen])
	}
	nobody := func(int) []string { return nil }
	const warmUp = 30
	for range warmUp {
		playSecond(nobody)
	}
	runtime.GC()
	for b.Loop() {
		playSecond(requests)
	}
	seconds := seen.seconds[warmUp:]
	playSecond(nobody)
	asking.Wait()

	ratios := make([]float64, len(seconds))
	for index, spent := range seconds {
		ratios[index] = float64(spent) / float64(unseen.seconds[warmUp+index])
	}
	slices.Sort(ratios)
	slices.Sort(seconds)
	stats := seen.stream.Stats()
	b.ReportMetric(float64(seconds[len(seconds)/2]), "ns/op")
	b.ReportMetric(ratios[len(ratios)/2], "x-unseen")
	b.ReportMetric(float64(stats.Spawned-stats.Despawned), "entities")
}
