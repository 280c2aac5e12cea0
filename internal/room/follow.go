package room

import (
	"context"
	"math"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/frame"
)

// Version returns the room's content version, or nil once it has ended. It is safe on any goroutine.
func (r *Room) Version() *asset.Version { return r.tenant.Version() }

// Upcoming returns the version that the room is preparing to move to, or nil.
func (r *Room) Upcoming() *asset.Version { return r.tenant.Upcoming() }

// following is a room's progress toward a newer content version.
type following struct {
	// seen is the number of the newest version that the room has considered.
	seen int
	// task prepares the stashes. It is set from the start of a move to its end.
	task *frame.Task
	// letGo releases the hold on the version that is being prepared.
	letGo context.CancelFunc
}

func (f *following) settled(host *Host) bool {
	return f.task == nil && host.Loads.Peek().Number == f.seen
}

// followContent starts a move to the newest version, and completes it once all that the room uses
// has loaded there. So the room is always wholly on one version.
func (r *Room) followContent() {
	if r.host.Loads.Peek().Number != r.following.seen {
		r.beginFollowing()
	}
	move := &r.following
	if move.task == nil || move.task.Queued() || !r.tenant.Prepared() {
		return
	}
	for _, each := range r.participants {
		if !each.Prepared() {
			return
		}
	}
	next := r.tenant.Upcoming()
	left := r.tenant.Switch()
	move.letGo()
	if move.task = nil; left == nil {
		return
	}
	for _, each := range r.participants {
		each.Follow()
	}
	if tell := r.config.OnContentChange; tell != nil {
		r.callback("OnContentChange", func() { tell(left, next) })
	}
}

func (r *Room) beginFollowing() {
	newest, own, move := r.host.Loads.Current(), r.tenant.Version(), &r.following
	move.seen = newest.Number
	if own == nil || !r.config.Follow && newest.Lineage != own.Lineage {
		newest.Release()
		return
	}
	if move.task != nil {
		r.queue.Remove(move.task)
		move.letGo()
	}
	// The hold must also go if the room is cancelled and never ticks again.
	var hold context.Context
	hold, move.letGo = context.WithCancel(r.tenant.Life())
	context.AfterFunc(hold, newest.Release)
	prepareOne := r.tenant.Prepare(newest)
	move.task = &frame.Task{Name: "follow content", Priority: math.MaxInt, Step: func() bool {
		r.tenant.Wake()
		return prepareOne()
	}}
	r.queue.Add(move.task)
	for _, each := range r.participants {
		each.Prepare(newest)
	}
}
