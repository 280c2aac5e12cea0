package stream

import (
	"errors"
	"math"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/pooling/stash"
)

// supply is where a prefab's entities get what they are made of: a pool, or only an asset.
type supply interface {
	State() asset.State
	Err() error
	Loaded() bool
	// Asset is nil until Loaded.
	Asset() any
	// Held counts the entities that it can supply, with those that it has.
	Held() int
	Retry()
	Close()
}

type poolSupply struct{ *stash.Stash }

func (p poolSupply) Held() int { return p.Idle() + p.Working() }

func (p *prefab) openSupply() {
	s := p.reserves.stream
	if p.key.asset == nil {
		p.pool = s.room.OpenStash(p.key.location, stash.Demand{})
		p.pool.Notify(p.changed)
		p.supply = poolSupply{p.pool}
		return
	}
	hold := &assetSupply{prefab: p}
	p.supply = hold
	p.reserves.assets.Add(hold)
	hold.Retry()
	if upcoming := s.room.Upcoming(); upcoming != nil {
		hold.prepare(upcoming)
	}
}

// retry asks again for what failed. A pool that was destroyed is replaced by the one that is at its
// location now.
func (p *prefab) retry() {
	switch err := p.supply.Err(); {
	case err == nil || p.reserve == 0:
	case errors.Is(err, stash.ErrDestroyed) || errors.Is(err, stash.ErrNotRegistered):
		p.supply.Close()
		p.openSupply()
		p.demand()
	default:
		p.supply.Retry()
	}
}

// assetSupply holds a prefab's asset for entities that have no pooled object.
type assetSupply struct {
	roster.Index
	prefab         *prefab
	current, ahead *load
}

func (a *assetSupply) Loaded() bool { return a.current != nil && a.current.loaded != nil }
func (a *assetSupply) Held() int    { return math.MaxInt }

func (a *assetSupply) Err() error {
	if a.current == nil {
		return fault.ErrClosed
	}
	return a.current.err
}

func (a *assetSupply) State() asset.State {
	switch {
	case a.Loaded():
		return asset.Ready
	case a.Err() != nil:
		return asset.Failed
	}
	return asset.Queued
}

func (a *assetSupply) Asset() any {
	if !a.Loaded() {
		return nil
	}
	return a.current.loaded.Value
}

func (a *assetSupply) acquire(version *asset.Version) *load {
	s, key := a.prefab.reserves.stream, a.prefab.key
	return s.acquire(version, asset.ID{Location: key.location, Type: key.asset}, s.config.Priority, func(*load) { a.prefab.changed() })
}

func (a *assetSupply) Retry() {
	drop(&a.current)
	a.current = a.acquire(a.prefab.reserves.stream.room.Version())
}

func (a *assetSupply) Close() {
	drop(&a.current)
	drop(&a.ahead)
	a.prefab.reserves.assets.Remove(a)
}

func (a *assetSupply) prepare(upcoming *asset.Version) {
	drop(&a.ahead)
	a.ahead = a.acquire(upcoming)
}

func (r *reserves) prepare(upcoming *asset.Version) {
	for hold := range r.assets.All() {
		hold.prepare(upcoming)
	}
}

func (r *reserves) prepared() bool {
	for hold := range r.assets.All() {
		if hold.ahead != nil && !hold.ahead.arrived() {
			return false
		}
	}
	return true
}

// follow takes up the new version's assets. Live entities keep one that the new version has broken.
func (r *reserves) follow() {
	for hold := range r.assets.All() {
		switch {
		case hold.ahead == nil:
		case hold.ahead.err != nil && hold.Loaded():
			r.stream.timing.report(hold.ahead.err)
			drop(&hold.ahead)
		default:
			drop(&hold.current)
			hold.current, hold.ahead = hold.ahead, nil
			hold.prefab.changed()
		}
	}
}
