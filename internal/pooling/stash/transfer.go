package stash

import (
	"context"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/base/fault"
)

// cargo is a group that is between rooms.
type cargo struct {
	loans     []packedLoan
	subgroups []*cargo
}

type packedLoan struct {
	item     *Item
	handle   *Handle
	children *cargo
}

// parcel carries cargo to one room. Either that room opens it, or its end sends it on: whichever
// claims it first.
type parcel struct {
	cargo   *cargo
	to      *Tenant
	arrived func(*Group)
	// failed runs on any goroutine.
	failed  func()
	claimed atomic.Bool
	unwatch func() bool
}

// Transfer sends a working object, and its children, to another room without Reset.
// arrived runs in that room's Tick; if it ends first, returned runs in the sender's.
func (l Lease) Transfer(to *Tenant, arrived, returned func(Lease)) error {
	if !l.inRoom() {
		return l.roomError()
	}
	from := l.slot.stash.tenant
	if from.env != to.env {
		return l.slot.stash.refusal(ErrWrongRoom)
	}
	if from.Ended() || to.Ended() {
		return l.slot.stash.refusal(fault.ErrClosed)
	}
	alone := func(then func(Lease)) func(*Group) {
		return func(group *Group) {
			for _, lease := range group.Leases() {
				group.remove(lease.slot)
				if stash := lease.slot.stash; stash.group.admits(stash.tenant) == nil {
					stash.group.add(lease.slot)
				}
				then(lease)
			}
		}
	}
	from.send(&cargo{loans: []packedLoan{pack(l.slot)}}, to, alone(arrived), alone(returned))
	return nil
}

// Transfer is Lease.Transfer for everything under a group, which is left empty.
func (g *Group) Transfer(to *Tenant, arrived, returned func(*Group)) error {
	if g == nil {
		return ErrStale
	}
	if err := g.admits(g.tenant); err != nil {
		return err
	}
	if g.tenant.env != to.env {
		return ErrWrongRoom
	}
	if g.tenant.Ended() || to.Ended() {
		return fault.ErrClosed
	}
	g.tenant.send(packGroup(g), to, arrived, returned)
	return nil
}

func pack(slot *Slot) packedLoan {
	stash := slot.stash
	stash.touch()
	stash.endLoan(slot)
	if slot.group != nil {
		slot.group.remove(slot)
	}
	children := stash.cancelExtras(slot)
	desk := slot.set.desk
	loan := packedLoan{item: stash.vacate(slot), handle: &Handle{Env: desk.env, Kind: desk.kind, Location: desk.location, Birth: stash.handle.Birth}}
	// The receiver counts the same use again.
	loan.item.uses.Add(-1)
	desk.post(Entry{event: sent, holder: &stash.holder, kept: []*Item{loan.item}})
	if children != nil {
		loan.children = packGroup(children)
		children.ended = true
	}
	return loan
}

func packGroup(group *Group) *cargo {
	packed := &cargo{}
	for len(group.ties) > 0 {
		group.cancelTie()
	}
	for _, lease := range group.Leases() {
		if lease.inRoom() {
			packed.loans = append(packed.loans, pack(lease.slot))
		}
	}
	for len(group.subgroups) > 0 {
		subgroup := group.subgroups[len(group.subgroups)-1]
		subgroup.leaveParent()
		packed.subgroups = append(packed.subgroups, packGroup(subgroup))
		subgroup.ended = true
	}
	return packed
}

func (t *Tenant) send(packed *cargo, to *Tenant, arrived, returned func(*Group)) {
	// If this room ended while it was packing, the ledgers may have written some of it off already.
	if t.Ended() {
		packed.lose()
		return
	}
	back := &parcel{cargo: packed, to: t, arrived: returned, failed: packed.lose}
	(&parcel{cargo: packed, to: to, arrived: arrived, failed: back.dispatch}).dispatch()
}

func (p *parcel) dispatch() {
	p.unwatch = context.AfterFunc(p.to.life, func() {
		if !p.claimed.Swap(true) {
			p.failed()
		}
	})
	p.to.Post(p)
}

func (p *parcel) Open() {
	if p.claimed.Swap(true) {
		return
	}
	p.unwatch()
	group := p.to.NewGroup()
	var dead []*Stash
	p.cargo.unpack(group, &dead)
	p.to.logFailure(fault.Guard(func() error { p.arrived(group); return nil }))
	for _, stash := range dead {
		stash.end(stash.handle.Fail(ErrDestroyed), true)
	}
}

// unpack lends the cargo out under group. It adds to dead the stashes whose pool was destroyed on
// the way.
func (c *cargo) unpack(group *Group, dead *[]*Stash) {
	for _, loan := range c.loans {
		desk := loan.item.set.desk
		stash := group.tenant.stashAt(desk, loan.handle)
		stash.touch()
		stash.receive(loan.item)
		stash.gets--
		lease := stash.lendFree(group).lease()
		desk.post(Entry{event: took, holder: &stash.holder, kept: []*Item{loan.item}})
		if desk.destroyed.Load() {
			*dead = append(*dead, stash)
		}
		if loan.children != nil {
			loan.children.unpack(lease.Children(), dead)
		}
	}
	for _, subgroup := range c.subgroups {
		subgroup.unpack(group.NewGroup(), dead)
	}
}

// stashAt returns a stash of the pool that an arriving object belongs to.
func (t *Tenant) stashAt(desk *Desk, handle *Handle) *Stash {
	listed := t.listed(handle)
	if listed != nil && listed.desk == desk {
		return listed
	}
	for _, stash := range t.stashes {
		if stash.guest && stash.desk == desk {
			return stash
		}
	}
	stash := t.Open(handle, Demand{})
	stash.meet(desk)
	if stash.guest = true; listed == nil {
		t.list(stash)
	}
	return stash
}

func (c *cargo) lose() {
	for _, loan := range c.loans {
		loan.item.set.desk.post(Entry{event: lost, items: loan.item})
		if loan.children != nil {
			loan.children.lose()
		}
	}
	for _, subgroup := range c.subgroups {
		subgroup.lose()
	}
}
