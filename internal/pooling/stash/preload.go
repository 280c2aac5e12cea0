package stash

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/frame"
)

// Batch is preloads that are awaited together.
type Batch struct {
	Preloads []*Preload
	// Done is closed when all have ended.
	Done chan struct{}
	// Cancelled and Urgent are set by the game, which then nudges the pools.
	Cancelled, Urgent atomic.Bool

	running atomic.Int64
}

// NewBatch returns a batch that has room for count preloads, and ends when that many have.
func NewBatch(count int) *Batch {
	batch := &Batch{Preloads: make([]*Preload, 0, count), Done: make(chan struct{})}
	if batch.running.Store(int64(count)); count == 0 {
		close(batch.Done)
	}
	return batch
}

// Add returns a new preload of the batch.
func (b *Batch) Add(handle *Handle, config Config) *Preload {
	preload := &Preload{Handle: handle, Config: config, batch: b}
	b.Preloads = append(b.Preloads, preload)
	return preload
}

// Preload is a request to top one pool up. Its progress is readable on any goroutine.
type Preload struct {
	Handle *Handle
	Config Config

	batch        *Batch
	ticket       atomic.Pointer[asset.Ticket]
	state        atomic.Uint32
	have, failed atomic.Int64
	// err is readable once the state is Failed.
	err    error
	opened bool
}

// Progress returns the state, the objects that the pool has toward the count, and the failures.
func (p *Preload) Progress() (state asset.State, have, failed int) {
	state = asset.State(p.state.Load())
	if ticket := p.ticket.Load(); state == asset.Queued && ticket != nil {
		state = min(ticket.State(), asset.Loading)
	}
	return state, int(p.have.Load()), int(p.failed.Load())
}

// Err returns why the preload failed, or nil.
func (p *Preload) Err() error {
	if asset.State(p.state.Load()) != asset.Failed {
		return nil
	}
	return p.err
}

// Refuse ends the preload. Whoever has it calls this once.
func (p *Preload) Refuse(err error) {
	state := asset.Ready
	if p.err = p.Handle.Fail(err); err != nil {
		state = asset.Failed
	}
	p.ticket.Store(nil)
	p.state.Store(uint32(state))
	if p.batch.running.Add(-1) == 0 {
		close(p.batch.Done)
	}
}

// noteFailure gives up on one object, so that a preload always ends.
func (p *Preload) noteFailure(err error) {
	if p.failed.Add(1) == 1 {
		p.err = err
	}
}

func (p *Preload) goal() int64 { return int64(p.Config.Count) - p.failed.Load() }

// Preload configures the pool and starts topping it up.
func (l *Ledger) Preload(preload *Preload) {
	config := preload.Config
	if len(l.preloads) > 0 {
		config = l.config().merge(config)
	}
	l.desk.record.Config.Store(&config)
	l.desk.permits.limit.Store(config.limit(l.desk.permits.taken.Load()))
	l.preloads = append(l.preloads, preload)
	l.desk.env.Log.Debug("preload started", "location", l.desk.location, "count", config.Count, "priority", config.Priority)
}

// rewarm gives a changed asset the objects that the old one had been preloaded with.
func (l *Ledger) rewarm(count int) {
	if count > 0 {
		config := Config{Location: l.desk.location, Count: count, Priority: l.config().Priority}
		l.preloads = append(l.preloads, NewBatch(1).Add(&Handle{Location: config.Location}, config))
	}
}

func (l *Ledger) preloadGoal() (goal int64) {
	for _, preload := range l.preloads {
		goal = max(goal, preload.goal())
	}
	return goal
}

func (l *Ledger) preloadRank() (rank frame.Rank) {
	if len(l.preloads) > 0 {
		rank.Priority = math.MinInt
	}
	for _, preload := range l.preloads {
		rank.Priority = max(rank.Priority, preload.Config.Priority)
		rank.Urgent = rank.Urgent || preload.batch.Urgent.Load()
	}
	return rank
}

// openPreloads reports that none of the preloads has had an order yet.
func (l *Ledger) openPreloads() bool {
	first := true
	for _, preload := range l.preloads {
		first, preload.opened = first && !preload.opened, true
	}
	return first
}

func (l *Ledger) dropCancelledPreloads() {
	l.preloads = slices.DeleteFunc(l.preloads, func(preload *Preload) bool {
		cancelled := preload.batch.Cancelled.Load()
		if cancelled {
			l.endPreload(preload, context.Canceled)
		}
		return cancelled
	})
}

func (l *Ledger) advancePreloads(current *Set) {
	l.preloads = slices.DeleteFunc(l.preloads, func(preload *Preload) bool {
		if current == nil {
			preload.ticket.Store(&l.lookup.ticket)
			return false
		}
		preload.state.Store(uint32(asset.Instantiating))
		have := int64(current.live)
		if current.build == nil {
			have = current.population.Load()
		}
		preload.have.Store(min(have, int64(preload.Config.Count)))
		switch {
		case have >= preload.goal():
			l.endPreload(preload, preload.err)
		case current.build == nil && l.scrap.order == nil && l.desk.permits.free() <= 0:
			l.endPreload(preload, fmt.Errorf("%w: objects of other content versions hold the places", ErrFull))
		default:
			return false
		}
		return true
	})
}

func (l *Ledger) endPreload(preload *Preload, err error) {
	_, have, failed := preload.Progress()
	if err != nil {
		l.desk.env.Log.Warn("preload failed", "location", l.desk.location, "objects", have, "failed", failed, "error", err)
	} else {
		l.desk.env.Log.Info("preload finished", "location", l.desk.location, "objects", have)
	}
	preload.Refuse(err)
}
