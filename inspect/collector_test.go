package inspect_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

// scrape returns each series as "name label label".
func scrape(collector prometheus.Collector) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	series := map[string]float64{}
	for _, family := range rig.Must(registry.Gather()) {
		for _, metric := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "greenroom_")
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			series[name] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	return series
}

func TestMetricsFollowTheGame(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		rig.Room(g.T, g.Pipe, greenroom.RoomConfig{Name: "never ticks"})
		g.Until(g.Preload("1,1").Ready)
		g.hitch("slow", 3*time.Millisecond)
		collector := inspect.NewCollector(g.Pipe)
		series := whileTicking(g, func() map[string]float64 { return scrape(collector) })
		for name, want := range map[string]float64{
			"up": 1, "rooms ticking": 1, "rooms silent": 1, "tick_overruns_total": 1, "chunks active": 1, "chunks preloaded": 1, "entities": 2,
			"observers free": 1, "objects_added_total made": 4, "pool_objects prefabs/rock.json in_use": 2, "pool_objects prefabs/rock.json idle": 2,
			"loaders idle": 1, "memory_limit_bytes": 256 << 20, "content_version": 1,
		} {
			rig.Equal(g.T, name, series[name], want)
		}
		rig.Equal(g.T, "gets", series["pool_hits_total prefabs/rock.json"]+series["pool_misses_total prefabs/rock.json"], 2)
		wantPrinted(g.T, "breaches of the conventions", rig.Must(testutil.CollectAndLint(collector)), "[]")

		g.Room.Close()
		rig.Is(g.T, g.Pipe.Close(g.T.Context()), nil)
		wantPrinted(g.T, "after Close", scrape(collector), "map[up:0]")
	})
}

func TestPoolLabelsAreBoundedOverTime(t *testing.T) {
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		collector, labels := inspect.NewCollector(pipe), map[string]bool{}
		for round := range 3 {
			var pools []*greenroom.Pool[int]
			for number := range 60 {
				made := rig.Must(greenroom.RegisterPrototype(pipe, fmt.Sprintf("%d-%d", round, number), nil, pool.Hooks[struct{}, int]{
					New: func(*struct{}) (*int, error) { return new(int), nil },
				}))
				rig.Is(t, made.Preload(pool.Config{Count: 1}).Wait(t.Context()), nil)
				pools = append(pools, made)
			}
			idle := 0.0
			for name, value := range scrape(collector) {
				if words := strings.Fields(name); words[0] == "pool_objects" {
					labels[words[1]], idle = true, idle+value
				}
			}
			rig.Equal(t, "objects", idle, 60)
			for _, made := range pools {
				rig.Is(t, made.Destroy(t.Context()), nil)
			}
		}
		wantPrinted(t, "labels", []any{len(labels), labels["(other)"]}, "[101 true]")
	})
}
