package test

import (
	"errors"
	"slices"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/pool"
)

func (r *simRoom) in(of *simPool, number int) *simStash {
	config := pool.StashConfig{Reserve: simPick([]int{0, 0, 1, 2, 5}, number), Priority: number % 2}
	if number%7 == 0 {
		config.Limit = config.Reserve + 2
	}
	handle := of.current.Load()
	r.stashes[of] = &simStash{Stash: handle.In(r.Room, config), life: handle.life, limit: config.Limit}
	return r.stashes[of]
}

func (r *simRoom) anyStash(number int) *simStash {
	of := r.sim.anyPool(number)
	if stash := r.stashes[of]; stash != nil && !errors.Is(stash.Err(), pool.ErrDestroyed) {
		return stash
	}
	return r.in(of, number/10)
}

func (r *simRoom) closeStash(a, _ int) {
	of := r.sim.anyPool(a)
	if stash := r.stashes[of]; stash != nil {
		delete(r.stashes, of)
		stash.Close()
	}
}

func (r *simRoom) get(a, b int) {
	stash := r.anyStash(a)
	get := simPick([]func() (pool.Lease[simObject], error){
		stash.Get, stash.Get, stash.Get, stash.TryGet,
		func() (pool.Lease[simObject], error) { return stash.GetUnder(r.anyGroup(b / 5)) },
	}, b)
	for range 1 + b/5%3 {
		lease, err := get()
		if !r.sim.expect("Get", stash.life.pool.location, err) {
			return
		}
		if stash.limit > 0 && stash.InUse() > stash.limit {
			r.sim.fail("a stash of %s passed its limit", lease.Location())
		}
		r.hold(lease)
		r.use(simLoan{lease, lease.Value()})
		r.sim.mustBeOf(r.Version(), lease.Value().asset)
	}
}

func (r *simRoom) release(a, b int) {
	for more := range 1 + b%3 {
		if loan := r.anyLoan(a + more); loan.lease.Valid() {
			r.use(loan)
			if err := loan.lease.Release(); err != nil && !errors.Is(err, errSimFault) {
				r.sim.fail("a live lease of %v could not be released: %v", loan.object, err)
			}
		}
	}
}

func (r *simRoom) getMany(a, b int) {
	stash, leases := r.anyStash(a), make([]pool.Lease[simObject], 1+b%6)
	got, err := stash.GetMany(leases)
	if r.sim.expect("GetMany", stash.life.pool.location, err) != (got == len(leases)) {
		r.sim.fail("GetMany got %d of %d, with the error %v", got, len(leases), err)
	}
	for _, lease := range leases[:got] {
		r.hold(lease)
	}
}

func (r *simRoom) releaseAll(a, b int) {
	var leases []pool.Lease[simObject]
	for more := range 1 + b%6 {
		leases = append(leases, r.anyLoan(a+more).lease)
	}
	if r.sim.expect("ReleaseAll", "", pool.ReleaseAll(leases)); slices.ContainsFunc(leases, pool.Lease[simObject].Valid) {
		r.sim.fail("ReleaseAll left a lease running")
	}
}

func (r *simRoom) adopt(a, _ int) {
	stash := r.anyStash(a)
	if lease, err := stash.life.adopt(r, stash.Adopt); r.sim.expect("Adopt", stash.life.pool.location, err) {
		r.hold(lease)
	}
}

func (r *simRoom) detach(a, _ int) {
	if loan := r.anyLoan(a); loan.lease.Valid() {
		if err := r.sim.detach(loan.lease, loan.object); err != nil && !r.doomed() {
			r.sim.fail("a live lease could not be detached: %v", err)
		}
	}
}

func (r *simRoom) newGroup(a, b int) {
	r.groups = append(r.groups, simPick([]func() *pool.Group{
		r.NewGroup, r.anyGroup(b).NewGroup, r.anyLoan(b).lease.Children, r.anyLoan(b).lease.Children, r.anyStash(b).Group,
	}, a)())
}

func (r *simRoom) releaseGroup(a, b int) {
	if group := r.anyGroup(a); b%4 > 0 {
		r.sim.expect("Release", "", group.Release())
	} else if !slices.ContainsFunc(r.sim.pools, func(of *simPool) bool { return r.stashes[of] != nil && r.stashes[of].Group() == group }) {
		r.sim.expect("Close", "", group.Close())
	}
}

func (r *simRoom) transfer(a, b int) {
	parcel := &simParcel{to: simPick(r.sim.hosts, b).room.Load()}
	if parcel.to == nil {
		return
	}
	r.sent.Store(true)
	var err error
	if b/10%3 == 0 {
		err = greenroom.TransferGroup(r.anyGroup(a), greenroom.TransferConfig[*pool.Group]{
			To:       parcel.to.Room,
			OnArrive: func(group *pool.Group) { parcel.to.groups = append(parcel.to.groups, group); parcel.to.unpack(parcel) },
			OnReturn: func(*pool.Group) { r.unpack(parcel) },
		})
	} else {
		err = greenroom.Transfer(r.anyLoan(a).lease, greenroom.TransferConfig[pool.Lease[simObject]]{
			To:       parcel.to.Room,
			OnArrive: func(pool.Lease[simObject]) { parcel.to.unpack(parcel) },
			OnReturn: func(pool.Lease[simObject]) { r.unpack(parcel) },
		})
	}
	if r.sim.expect("Transfer", "", err) {
		r.parcels = append(r.parcels, parcel)
	}
}

// unpack takes over every working object that the room did not know of.
func (r *simRoom) unpack(parcel *simParcel) {
	if parcel.outcomes.Add(1) > 1 {
		r.sim.fail("a transfer ended twice")
	}
	for lease := range greenroom.Working[simObject](r.Room) {
		if !slices.ContainsFunc(r.loans, func(loan simLoan) bool { return loan.lease == lease }) {
			r.hold(lease)
		}
	}
	r.callback()
}

func (r *simRoom) schedule(a, b int) {
	var job *greenroom.Job
	steps := 1 + a%5
	config := greenroom.JobConfig{Priority: a%3 - 1, Deferred: a%7 == 0, Step: func() bool {
		if steps--; steps < 0 || job.Done() && !r.doomed() {
			r.sim.fail("a job took a step after it had ended")
		}
		r.callback()
		return steps == 0
	}}
	if b%2 == 0 {
		config.Group = r.anyGroup(b / 2)
	}
	job = r.Schedule(config)
	if r.jobs = append(r.jobs, job); b%5 == 0 {
		simPick(r.jobs, a).Cancel()
	}
}

func (r *simRoom) request(a, b int) {
	ticket, location := &simTicket{}, simPick(simFiles, a)
	ticket.Ticket = greenroom.Request(r.Room, location, greenroom.RequestConfig[simAsset]{Priority: b % 3, OnResult: func(value *simAsset, err error) {
		if ticket.ended {
			r.sim.fail("the request for %s was answered after it had ended", location)
		}
		ticket.ended = !r.sim.expect("Request", location, err)
		r.sim.mustBeOf(r.Version(), value)
		r.callback()
	}})
	r.tickets = append(r.tickets, ticket)
}

func (r *simRoom) dropRequest(a, b int) {
	switch ticket := simPick(r.tickets, a); {
	case ticket == nil:
	case b%4 == 0:
		ticket.SetPriority(b)
	default:
		ticket.ended = true
		ticket.Release()
	}
}
