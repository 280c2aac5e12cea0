package inspect

import (
	"context"
	"maps"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/probe"
)

const (
	// maxPoolLabels is how many pools ever get series of their own.
	maxPoolLabels = 100
	otherPools    = "(other)"
)

type collector struct {
	pipe *greenroom.Pipeline
	// labelled are the pools with series of their own. The map is replaced and never changed.
	labelled atomic.Pointer[map[string]bool]
}

// NewCollector returns the pipeline's metrics, for a [prometheus.Registerer]. No label names a room
// or a chunk, and only the first 100 pools get a label of their own. For several pipelines in one
// registry, use [prometheus.WrapRegistererWith].
//
// NewCollector does not block, and the collector is safe on any goroutine. A scrape waits for the
// actors, and half a second at most for the rooms' ticks.
func NewCollector(pipe *greenroom.Pipeline) prometheus.Collector {
	made := &collector{pipe: pipe}
	made.labelled.Store(&map[string]bool{})
	return made
}

func (c *collector) Describe(descriptions chan<- *prometheus.Desc) {
	report(func(family *family, _ float64, _ ...string) { descriptions <- family.description }, &snapshot{}, poolSums{"": {}})
	descriptions <- upFamily.description
}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	emit := func(family *family, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(family.description, family.kind, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), probe.Patience)
	defer cancel()
	taken, err := takeSnapshot(ctx, c.pipe, true)
	if err != nil {
		// An error would fail the scrape of the game's other metrics too.
		emit(upFamily, 0)
		return
	}
	emit(upFamily, 1)
	report(emit, &taken, c.sumPools(taken.Pools))
}

// poolSums are by label.
type poolSums map[string]greenroom.PoolSnapshot

func (c *collector) sumPools(pools []greenroom.PoolSnapshot) poolSums {
	sums := poolSums{}
	for _, each := range pools {
		label := c.labelOf(each.Config.Location)
		sum := sums[label]
		sum.Idle += each.Idle
		sum.InUse += each.InUse
		sum.Waiters += each.Waiters
		sum.Hits += each.Hits
		sum.Misses += each.Misses
		sums[label] = sum
	}
	return sums
}

// labelOf never hands a label on to another pool, so the series are bounded over all time and not
// only within one scrape.
func (c *collector) labelOf(location string) string {
	label := strings.ToValidUTF8(location, "\uFFFD")
	for {
		known := c.labelled.Load()
		if (*known)[label] {
			return label
		}
		if len(*known) >= maxPoolLabels {
			return otherPools
		}
		more := maps.Clone(*known)
		more[label] = true
		c.labelled.CompareAndSwap(known, &more)
	}
}
