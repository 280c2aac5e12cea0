package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
	"github.com/greenroom/greenroom/world"
)

const (
	// One operation is a second of the game.
	ticksPerSecond = 20
	// longestPause is the most ticks that the inspector has a viewer wait for entities.
	longestPause = 4 * ticksPerSecond
	// The page keeps the rest that the room asks for between these.
	shortestRest, longestRest = ticksPerSecond * 3 / 10, ticksPerSecond
	inspectedSide             = 12
	inspectedBots             = 8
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

// pageViewer asks as the page does, with the whole level in view and large enough to be drawn, and a
// settled chunk selected.
type pageViewer struct {
	b       *testing.B
	handler http.Handler
	asking  sync.WaitGroup
	// roomDue is the tick from which to ask for the room again.
	roomDue atomic.Int64
	// turn guards the rest: the page never asks for the room twice at once.
	turn sync.Mutex
	// after is the start of the last tick seen, and entitiesDue the tick from which to ask for all entities.
	after, entitiesDue, listings, visits int64
	// listed counts the entities that the viewer knows in each chunk.
	listed   map[string]int
	outdated []string
	// drawn has the stamp of each chunk whose content the viewer has.
	drawn   map[string]string
	undrawn []string
}

func (v *pageViewer) ask(tick int) {
	if int64(tick) >= v.roomDue.Load() {
		v.roomDue.Store(math.MaxInt64)
		v.asking.Go(func() { v.askRoom(int64(tick)) })
	}
	if tick%(2*ticksPerSecond) == 0 {
		v.asking.Go(func() { v.get("chunk?room=1&chunk=6,3&limit=200") })
	}
	if tick%ticksPerSecond == 0 {
		v.asking.Go(func() { v.get("snapshot?summaries=false") })
	}
}

func (v *pageViewer) get(address string) []byte {
	answer := httptest.NewRecorder()
	if v.handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost/api/"+address, nil)); answer.Code != http.StatusOK {
		v.b.Errorf("%s: %s", address, answer.Body)
	}
	return answer.Body.Bytes()
}

func (v *pageViewer) askRoom(tick int64) {
	var view struct {
		Now, Rest, Pause int64
		Ticks            []struct{ Start int64 }
		Scene            struct {
			WithMarks bool
			Chunks    []struct {
				Name, Stamp string
				Entities    int
				Marks       []struct{}
			}
		}
	}
	v.turn.Lock()
	defer v.turn.Unlock()
	entities := tick >= v.entitiesDue
	named := url.Values{"entitiesOf": v.outdated, "drawingsOf": v.undrawn}
	address := fmt.Sprintf("room?room=1&causes=false&entities=%t&after=%d&%s", entities, v.after, named.Encode())
	if err := json.Unmarshal(v.get(address), &view); err != nil || len(view.Ticks) == 0 {
		v.roomDue.Store(tick + shortestRest + 1)
		return
	}
	// The game runs faster than a real one, so waits are counted in its ticks.
	inTicks := func(wait int64) int64 { return wait * int64(len(view.Ticks)) / (view.Now - view.Ticks[0].Start) }
	// After its rest, the page's request waits for a tick.
	v.roomDue.Store(tick + min(max(inTicks(view.Rest), shortestRest), longestRest) + 1)
	v.visits++
	v.after = view.Ticks[len(view.Ticks)-1].Start
	listed, drawn := map[string]int{}, map[string]string{}
	v.outdated, v.undrawn = nil, nil
	for _, chunk := range view.Scene.Chunks {
		listed[chunk.Name] = cmp.Or(len(chunk.Marks), min(v.listed[chunk.Name], chunk.Entities))
		if listed[chunk.Name] != chunk.Entities {
			v.outdated = append(v.outdated, chunk.Name)
		}
		drawn[chunk.Name] = chunk.Stamp
		if chunk.Stamp != v.drawn[chunk.Name] {
			v.undrawn = append(v.undrawn, chunk.Name)
		}
	}
	v.listed, v.drawn = listed, drawn
	if view.Scene.WithMarks {
		v.listings++
		v.entitiesDue = tick + min(inTicks(view.Pause), longestPause)
	}
}

// BenchmarkInspector measures the time spent in Tick. Beside the inspected room a twin plays the same
// game unseen, tick for tick, and x-unseen is the median ratio of their seconds. With no viewer that
// shows the noise.
func BenchmarkInspector(b *testing.B) {
	b.Run("none", func(b *testing.B) { measureInspector(b, false) })
	b.Run("viewer", func(b *testing.B) { measureInspector(b, true) })
}

func measureInspector(b *testing.B, viewed bool) {
	pipe, _ := newGridPipeline(b, testworld.Grid{Columns: inspectedSide, Rows: inspectedSide, Objects: 40}, greenroom.FrameConfig{Interval: time.Millisecond, Budget: time.Second})
	viewer := &pageViewer{b: b, handler: inspect.NewHandler(pipe, inspect.Config{})}
	seen, unseen := newInspectedGame(b, pipe), newInspectedGame(b, pipe)
	playSecond := func(viewed bool) {
		spent := map[*inspectedGame]time.Duration{}
		for tick := range ticksPerSecond {
			if viewed {
				viewer.ask(seen.ticks)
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
	const warmUp = 30
	for range warmUp {
		playSecond(false)
	}
	runtime.GC()
	for b.Loop() {
		playSecond(viewed)
	}
	seconds := seen.seconds[warmUp:]
	playSecond(false)
	viewer.asking.Wait()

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
	b.ReportMetric(float64(viewer.listings)/float64(b.N), "listings/op")
	b.ReportMetric(float64(viewer.visits)/float64(b.N), "visits/op")
}
