package greenroom

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/pool"
)

// TransferConfig says where a lease or a group goes. L is [pool.Lease] or *[pool.Group].
type TransferConfig[L any] struct {
	To *Room
	// OnArrive runs in To's Tick, with that room's own lease or group.
	OnArrive func(L)
	// OnReturn runs in the sender's Tick instead, if To ends before it has ticked. If both have
	// ended, the objects are written off. The default releases what came back.
	OnReturn func(L)
}

func (c TransferConfig[L]) check() error {
	if c.To == nil || c.OnArrive == nil {
		return errors.New("TransferConfig needs To and OnArrive")
	}
	return nil
}

// Transfer sends a working object and its children to another room, without Reset or Init. Their
// leases end, and their delays and jobs are cancelled. If the other room has ended already, the
// error is [ErrClosed] and nothing has changed.
//
// It runs on the sending room's goroutine and does not block.
func Transfer[T any](lease pool.Lease[T], config TransferConfig[pool.Lease[T]]) error {
	if err := config.check(); err != nil {
		return fmt.Errorf("%s: %w", lease.Location(), err)
	}
	if config.OnReturn == nil {
		config.OnReturn = func(lease pool.Lease[T]) { _ = lease.Release() }
	}
	return stash.Lease(lease).Transfer(config.To.inner().Tenant(), leaseHook(config.OnArrive), leaseHook(config.OnReturn))
}

// TransferGroup is [Transfer] for everything under a group, which is left empty.
func TransferGroup(group *pool.Group, config TransferConfig[*pool.Group]) error {
	if err := config.check(); err != nil {
		return err
	}
	if config.OnReturn == nil {
		config.OnReturn = func(group *pool.Group) { _ = group.Close() }
	}
	return (*stash.Group)(group).Transfer(config.To.inner().Tenant(),
		func(group *stash.Group) { config.OnArrive((*pool.Group)(group)) },
		func(group *stash.Group) { config.OnReturn((*pool.Group)(group)) })
}
