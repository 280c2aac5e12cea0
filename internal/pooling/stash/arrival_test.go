package stash

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/greenroom/greenroom/internal/pooling/shared"
)

// neighbour is a second room of a fakeRoom's pipeline, with a stash of the same pool.
type neighbour struct {
	*fakeRoom
	borrower *Borrower
	stash    *Stash
	life     context.Context
	end      context.CancelFunc
	// arrived and returned are the groups whose callbacks have run, in order.
	arrived, returned []*Group
}

func (n *neighbour) Life() context.Context { return n.life }

func newNeighbour(r *fakeRoom) *neighbour {
	n := &neighbour{fakeRoom: r}
	n.life, n.end = context.WithCancel(r.Context())
	n.borrower = NewBorrower(n, new(atomic.Bool), r.env, router{})
	n.stash = n.borrower.Stash(r.stash.handle, Demand{})
	n.stash.meet(r.pool)
	n.stash.use(r.set, nil)
	return n
}

func (n *neighbour) take(group *Group) {
	n.Helper()
	n.is(group.Transfer(n.borrower,
		func(group *Group) { n.arrived = append(n.arrived, group) },
		func(group *Group) { n.returned = append(n.returned, group) }), nil)
}

func doChores(b *Borrower) {
	for b.Chores() > 0 {
		b.DoChore()
	}
}

func values(leases []Lease) (objects []any) {
	for _, lease := range leases {
		objects = append(objects, lease.Value())
	}
	return objects
}

func TestALargeTransferAppearsAllAtOnceAndInOrder(t *testing.T) {
	const army = maxTook + 5
	r := newRoom(t, army+3)
	n, wave, straggler := newNeighbour(r), r.NewGroup(), r.NewGroup()
	leases := r.get(army, wave)
	sent := values(leases)
	r.get(1, leases[army-1].Children())
	r.get(1, wave.NewGroup())
	r.get(1, straggler)

	n.take(wave)
	n.take(straggler)
	n.borrower.DoChore()
	r.equal("arrived and working after two steps", len(n.arrived)+n.stash.Working(), 0)
	doChores(n.borrower)
	r.equal("working", n.stash.Working(), army+3)
	arrived := n.arrived[0].Leases()
	r.equal("the same objects in the same order", slices.Equal(values(arrived), sent), true)
	r.equal("children, and the later parcel", [2]int{arrived[army-1].Children().Len(), n.arrived[1].Len()}, [2]int{1, 1})
	r.is(n.arrived[0].Release(), nil)
	r.equal("left working", n.stash.Exact().Working(), 1)
}

func TestARoomThatEndsWhileATransferArrivesSendsItAllBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRoom(t, many)
		n, wave := newNeighbour(r), r.NewGroup()
		r.get(many, wave)
		n.take(wave)
		n.borrower.DoChore()
		n.end()
		synctest.Wait()
		doChores(n.borrower)
		doChores(r.Borrower)
		r.equal("arrived and working there", len(n.arrived)+n.stash.Working(), 0)
		r.equal("returned", n.returned[0].Len(), many)
	})
}

func TestATransferOutlivesTheStashThatItWasArrivingIn(t *testing.T) {
	r := newRoom(t, many)
	n, wave := newNeighbour(r), r.NewGroup()
	r.get(many, wave)
	n.take(wave)
	n.stash.Close()
	doChores(n.borrower)
	r.equal("live", live(n.arrived[0].Leases()...), many)
	r.equal("working in the next stash", n.borrower.Stash(r.stash.handle, Demand{}).Working(), many)
}

func TestALimitHoldsAfterATransferHasPassedIt(t *testing.T) {
	r := newRoom(t, 3)
	n, wave := newNeighbour(r), r.NewGroup()
	n.stash.SetLimit(2)
	r.get(3, wave)
	n.take(wave)
	r.is(n.arrived[0].Leases()[0].Release(), nil)
	_, err := n.stash.Get()
	r.is(err, shared.ErrFull)
}
