package rooms_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

// courier records the two ends of a lease's transfer.
type courier struct{ arrived, returned pool.Lease[bullet] }

func (c *courier) send(lease pool.Lease[bullet], to *greenroom.Room) error {
	return greenroom.Transfer(lease, greenroom.TransferConfig[pool.Lease[bullet]]{
		To:       to,
		OnArrive: func(lease pool.Lease[bullet]) { c.arrived = lease },
		OnReturn: func(lease pool.Lease[bullet]) { c.returned = lease },
	})
}

func TestTransferMovesAnObjectWithoutReset(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		from, stash := b.stash(pool.StashConfig{})
		to, theirs := b.stash(pool.StashConfig{})
		lease := rig.Must(stash.Get())
		lease.Value().damage = 7
		rig.Must(stash.GetUnder(lease.Children()))
		var post courier
		b.is(post.send(lease, to), nil)
		b.is(lease.Release(), pool.ErrStale)
		from.Close()

		rig.Tick(to)
		rig.Equal(b.T, "damage", post.arrived.Value().damage, 7)
		rig.Equal(b.T, "children", post.arrived.Children().Len(), 1)
		rig.Equal(b.T, "in the receiver's stash", theirs.InUse(), 2)
		b.count("resets", &b.resets, 0)
		b.is(post.arrived.Release(), nil)
		b.count("resets", &b.resets, 2)
		b.count("written off", &b.writtenOff, 0)
	})
}

func TestTransferGroupKeepsItsShape(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		from, stash := b.stash(pool.StashConfig{})
		party := from.NewGroup()
		first, second := rig.Must(stash.GetUnder(party)).Value(), rig.Must(stash.GetUnder(party)).Value()
		rig.Must(stash.GetUnder(party.NewGroup()))
		to := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		var arrived *pool.Group
		b.is(greenroom.TransferGroup(party, greenroom.TransferConfig[*pool.Group]{To: to, OnArrive: func(group *pool.Group) { arrived = group }}), nil)
		rig.Equal(b.T, "left behind", stash.InUse()+party.Len(), 0)

		rig.Tick(to)
		members := slices.Collect(pool.Members[bullet](arrived))
		rig.Equal(b.T, "members", [2]*bullet{members[0].Value(), members[1].Value()}, [2]*bullet{first, second})
		b.is(arrived.Release(), nil)
		b.count("resets", &b.resets, 3)
		to.Close()
		rig.Equal(b.T, "idle", b.snapshot().Idle, 3)
	})
}

func TestTransferToAnEndedRoomComesBack(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		from, stash := b.stash(pool.StashConfig{})
		lease := rig.Must(stash.Get())
		object := lease.Value()
		for _, cancelled := range []bool{false, true} {
			ctx, cancel := context.WithCancel(b.Context())
			to := b.pipe.NewRoom(ctx, greenroom.RoomConfig{})
			var post courier
			b.is(post.send(lease, to), nil)
			if !cancelled {
				to.Close()
			}
			cancel()
			rig.Tick(from)
			lease = post.returned
			rig.Equal(b.T, "returned", lease.Value(), object)
			b.is(post.send(lease, to), greenroom.ErrClosed)
			rig.Equal(b.T, "kept", lease.Value(), object)
		}

		to := b.pipe.NewRoom(b.Context(), greenroom.RoomConfig{})
		b.is(new(courier).send(lease, to), nil)
		from.Close()
		to.Close()
		synctest.Wait()
		b.count("written off when both have ended", &b.writtenOff, 1)
	})
}

func TestTransferOfADestroyedPoolsObjectIsRecalledOnArrival(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		from, stash := b.stash(pool.StashConfig{})
		to := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		b.is(new(courier).send(rig.Must(stash.Get()), to), nil)
		b.is(b.bullets.Destroy(b.Context()), nil)
		rig.Tick(from, to)
		b.count("told", &b.recalled, 1)
		b.count("destroyed", &b.destroyed, 1)
	})
}
