package test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

// finish runs once the scripts are over. The faults stop, and from here on a room that asked to be
// woken gets no other tick, so that a lost wake-up is a request that never ends.
func (s *simulation) finish() {
	defer s.closeAndCheck()
	defer s.recoverCrash()
	s.calm.Store(true)
	free := &simFree{sim: s}
	for len(s.shared) > 0 {
		free.release(<-s.shared)
	}
	if len(s.failures) > 0 || !s.await(s.unfinished) || s.closing.Load() {
		return
	}
	// With every file mended, whatever had failed must recover. A ticket may hold the late one.
	mended := s.publish(0)
	(*mended.files.Load())[simLateFile] = (*mended.files.Load())[simBase]
	if !s.await(s.inBackground("Swap", func(ctx context.Context) error { return s.pipe.Swap(ctx, mended) })) || !s.await(s.unready) {
		return
	}
	for _, room := range s.openRooms() {
		room.letGo()
	}
	if !s.await(s.unfinished) || !s.await(s.unbalanced) {
		return
	}
	for _, each := range s.pools {
		s.await(s.inBackground("filling "+each.location, func(ctx context.Context) error { return s.fill(ctx, each) }))
	}
	for _, room := range s.openRooms() {
		room.leave()
	}
	if s.await(s.unbalanced) {
		s.await(s.unreleased)
	}
}

func (s *simulation) openRooms() []*simRoom {
	return slices.DeleteFunc(slices.Clone(s.rooms), (*simRoom).ended)
}

// await runs the open rooms until nothing is amiss, and reports whether that came.
func (s *simulation) await(amiss func() string) bool {
	for began := time.Now(); ; time.Sleep(5*time.Millisecond + time.Since(began)/50) {
		s.tickAll()
		problem := amiss()
		if problem == "" {
			return true
		}
		if time.Since(began) > time.Minute {
			snapshot, _ := s.pipe.Snapshot(s.ctx)
			s.fail("after a calm minute, %s\n%+v", problem, snapshot.Pools)
			return false
		}
	}
}

func (s *simulation) tickAll() {
	synctest.Wait()
	s.startFrame()
	for _, room := range s.openRooms() {
		select {
		case <-room.wake:
			room.tick(0, 0)
		default:
			if room.wake == nil {
				room.tick(0, 0)
			}
		}
	}
	synctest.Wait()
}

// inBackground starts a call that may need the rooms to tick, and returns what awaits it.
func (s *simulation) inBackground(name string, call func(context.Context) error) func() string {
	ended := make(chan error, 1)
	go func() { ended <- call(s.ctx) }()
	return func() string {
		if len(ended) == 0 {
			return name + " has not ended"
		}
		if err := <-ended; err != nil {
			s.fail("%s: %v", name, err)
		}
		return ""
	}
}

// unfinished names a request that has not ended.
func (s *simulation) unfinished() string {
	for _, preload := range s.preloads {
		select {
		case <-preload.Done():
		default:
			return fmt.Sprintf("a preload is still %v: %+v", preload.State(), preload.Progress())
		}
	}
	for _, room := range s.rooms {
		if problem := room.unfinished(); problem != "" {
			return fmt.Sprintf("%v still has %s", room, problem)
		}
	}
	return ""
}

func (r *simRoom) unfinished() string {
	switch {
	case slices.ContainsFunc(r.tickets, func(ticket *simTicket) bool { return ticket.State() < greenroom.Ready }):
		return "a request that has not ended"
	case slices.ContainsFunc(r.parcels, func(parcel *simParcel) bool {
		return parcel.outcomes.Load() == 0 && !r.doomed() && (!r.ended() || !parcel.to.ended())
	}):
		return "a transfer that has not ended"
	case r.ended():
		return ""
	case slices.ContainsFunc(r.streams, func(stream *simStream) bool { return stream.closed && !stream.Closed() }) && !r.mayStall():
		return "a stream that has not closed"
	case slices.ContainsFunc(r.jobs, func(job *greenroom.Job) bool { return !job.Done() }) && !r.mayStall():
		return "a job that has not ended"
	}
	for _, stash := range r.stashes {
		if state := stash.State(); state < greenroom.Ready && !r.mayStall() {
			return fmt.Sprintf("a stash of %s that is %v", stash.life.pool.location, state)
		}
	}
	return ""
}

// mayStall is for a lockstep room, which stands still while a chunk or an object is due and missing.
func (r *simRoom) mayStall() bool {
	return r.config.Lockstep && slices.ContainsFunc(r.streams, func(stream *simStream) bool { return !stream.closed })
}

// unready names a following room that has not caught up with the mended content.
func (s *simulation) unready() string {
	for _, room := range s.openRooms() {
		if !room.config.Follow || room.mayStall() {
			continue
		}
		if room.Version() != s.pipe.Version() {
			return fmt.Sprintf("%v is on version %v, not %v", room, room.Version(), s.pipe.Version())
		}
		for _, stream := range room.streams {
			if !stream.closed && !stream.Ready() {
				return fmt.Sprintf("%v has a stream that is not ready", room)
			}
		}
	}
	return ""
}

// letGo leaves the room with no lease, reserve or chunk, but with its stashes and their spares.
func (r *simRoom) letGo() {
	for _, stream := range r.streams {
		stream.closed = true
		stream.Close()
	}
	for lease := range greenroom.Working[simObject](r.Room) {
		r.sim.expect("Release", "", lease.Release())
	}
	for of := range r.stashes {
		r.in(of, 0)
	}
}

// unbalanced compares the pipeline's accounts with the game's, once the game holds nothing.
func (s *simulation) unbalanced() string {
	snapshot, err := s.pipe.Snapshot(s.ctx)
	if err != nil {
		return err.Error()
	}
	live, inUse := 0, 0
	for _, each := range snapshot.Pools {
		live, inUse = live+each.Total, inUse+each.InUse+each.Waiters
	}
	switch books, held := s.census(); {
	case held+inUse > 0:
		return fmt.Sprintf("everything was released, yet the game has %d objects and the pools count %d in use", held, inUse)
	case books != snapshot.Totals || books.Live() != int64(live):
		return fmt.Sprintf("the game counts %+v, and the pipeline %+v with %d in its pools", books, snapshot.Totals, live)
	case s.config.Cleanup.MaxIdle > 0 && (live > 0 || snapshot.Cleaning):
		return fmt.Sprintf("clean-up has left %d objects, or its timer", live)
	}
	return ""
}

// fill takes every place of a pool, which shows that none was lost and that rooms give up their
// spares, and then finds that there is no other.
func (s *simulation) fill(ctx context.Context, of *simPool) error {
	handle := of.current.Load()
	if of.max == 0 {
		return nil
	}
	if err := handle.PreloadNow(of.config(0)).Wait(ctx); err != nil {
		return err
	}
	leases := make([]pool.Lease[simObject], of.max+1)
	defer func() { _ = pool.ReleaseAll(leases) }()
	if _, err := handle.GetMany(ctx, leases[:of.max]); err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	if _, err := handle.GetMany(brief, leases[of.max:]); !errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(fmt.Errorf("a Get past the maximum of %d did not wait", of.max), err)
	}
	return nil
}

// unreleased names what an open pipeline with no room still keeps.
func (s *simulation) unreleased() string {
	for _, source := range s.content.sources[:len(s.content.sources)-1] {
		if source.releases.Load() == 0 {
			return fmt.Sprintf("source %d has no room and is not released", source.number)
		}
	}
	for _, each := range s.pools {
		s.expect("Trim", each.location, each.current.Load().Trim(s.ctx, 0))
	}
	synctest.Wait()
	snapshot, err := s.pipe.Snapshot(s.ctx)
	if loads := snapshot.Loads; err != nil || len(snapshot.Pools)+len(snapshot.Rooms)+loads.Waiting+loads.InFlightCount+loads.ReferencedAssets > 0 {
		return fmt.Sprintf("pools, rooms or loads are left: %v %+v %+v", err, snapshot.Rooms, loads)
	}
	return ""
}

func (s *simulation) closeAndCheck() {
	defer s.recoverCrash()
	s.closing.Store(true)
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	if err := s.pipe.Close(ctx); err != nil {
		s.fail("Close: %v", err)
	}
	for _, room := range s.rooms {
		if !room.left {
			room.leave()
		}
		for _, stream := range room.streams {
			if room.closing.Load() {
				stream.mustBeEmpty()
			}
		}
	}
	// protoactor's dead-letter throttle has a goroutine that sleeps briefly.
	time.Sleep(time.Second)
	if left := rig.Actors(s.pipe); len(left) > 0 {
		s.fail("actors are left after Close: %v", left)
	}
	if books, _ := s.census(); books.Live() != 0 || books != s.pipe.Totals() {
		s.fail("made + adopted is not destroyed + detached + written off: the game counts %+v, and the pipeline %+v", books, s.pipe.Totals())
	}
	for life := range s.lifetimes {
		life.checkMaximum()
	}
	for _, asset := range s.content.assets {
		if count := asset.disposals.Load(); count != 1 {
			s.fail("%s was disposed of %d times", asset.Location, count)
		}
	}
	for _, source := range s.content.sources {
		if count := source.releases.Load(); count != 1 {
			s.fail("source %d was released %d times", source.number, count)
		}
	}
}
