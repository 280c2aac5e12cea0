package ledger

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/pooling/shared"
)

// preload is the ledger's record of a preload that has not ended.
type preload struct {
	*shared.Preload
	// ordered is set once the builders have had an order for it.
	urgent, ordered bool
	have, failed    int
	firstFailure    error
}

// noteFailure gives up on one object, so that a preload always ends.
func (p *preload) noteFailure(err error) {
	p.failed++
	if p.failed == 1 {
		p.firstFailure = err
	}
}

func (p *preload) goal() int64 { return int64(p.Config.Count - p.failed) }

// Preload configures the pool and starts topping it up.
func (l *Ledger) Preload(request *shared.Preload, urgent bool) {
	config := request.Config
	if len(l.preloads) > 0 {
		config = l.config().Merge(config)
	}
	l.history.Config = &config
	l.pool.Permits.Limit.Store(config.Limit(l.pool.Permits.Taken.Load()))
	l.preloads = append(l.preloads, &preload{Preload: request, urgent: urgent})
	l.pool.Env.ActorLog.Debug("preload started", "location", l.pool.Location, "count", config.Count, "priority", config.Priority)
}

// HurryPreload makes a preload urgent, unless it has ended.
func (l *Ledger) HurryPreload(request *shared.Preload) {
	for _, each := range l.preloads {
		each.urgent = each.urgent || each.Preload == request
	}
}

// CancelPreload ends a preload, unless it has ended.
func (l *Ledger) CancelPreload(request *shared.Preload) {
	if index := slices.IndexFunc(l.preloads, func(each *preload) bool { return each.Preload == request }); index >= 0 {
		l.endPreload(l.preloads[index], context.Canceled)
		l.preloads = slices.Delete(l.preloads, index, index+1)
	}
}

// preloadAgain gives a changed asset the objects that the old one had been preloaded with.
func (l *Ledger) preloadAgain(count int) {
	if count > 0 {
		config := shared.Config{Location: l.pool.Location, Count: count, Priority: l.config().Priority}
		l.preloads = append(l.preloads, &preload{Preload: shared.NewBatch(1).Add(&shared.Handle{Location: config.Location}, config)})
	}
}

func (l *Ledger) preloadGoal() (goal int64) {
	for _, each := range l.preloads {
		goal = max(goal, each.goal())
	}
	return goal
}

func (l *Ledger) preloadRank() (rank frame.Rank) {
	if len(l.preloads) > 0 {
		rank.Priority = math.MinInt
	}
	for _, each := range l.preloads {
		rank.Priority = max(rank.Priority, each.Config.Priority)
		rank.Urgent = rank.Urgent || each.urgent
	}
	return rank
}

// markPreloadsOrdered reports that none of the preloads had had an order before.
func (l *Ledger) markPreloadsOrdered() (first bool) {
	first = true
	for _, each := range l.preloads {
		first = first && !each.ordered
		each.ordered = true
	}
	return first
}

func (l *Ledger) advancePreloads(current *set) {
	l.preloads = slices.DeleteFunc(l.preloads, func(each *preload) bool { return l.advancePreload(each, current) })
}

func (l *Ledger) advancePreload(p *preload, current *set) (ended bool) {
	if current == nil {
		progress := p.Progress()
		progress.Ticket = &l.lookup.ticket
		p.Publish(progress)
		return false
	}
	have := int64(current.live)
	if current.build == nil {
		have = current.Population.Load()
	}
	p.have = int(min(have, int64(p.Config.Count)))
	switch {
	case have >= p.goal():
		l.endPreload(p, p.firstFailure)
	case current.build == nil && l.destroyQueue.order == nil && l.pool.Permits.Free() <= 0:
		l.endPreload(p, fmt.Errorf("%w: objects of other content versions hold the places", shared.ErrFull))
	default:
		p.Publish(shared.Progress{State: asset.Instantiating, Have: p.have, Failed: p.failed})
		return false
	}
	return true
}

func (l *Ledger) endPreload(p *preload, err error) {
	log := l.pool.Env.ActorLog
	if err != nil {
		log.Warn("preload failed", "location", l.pool.Location, "objects", p.have, "failed", p.failed, "error", err)
	} else {
		log.Info("preload finished", "location", l.pool.Location, "objects", p.have)
	}
	p.End(p.have, p.failed, err)
}
