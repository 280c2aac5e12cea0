package greenroom

import (
	"context"
	"math"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/frame"
)

// Version identifies one state of the content.
type Version struct {
	// Number starts at 1, and rises with each Swap or Reload.
	Number int
	// Name is what a [loader.VersionSource] calls itself, or empty.
	Name string
}

func versionOf(version *asset.Version) Version {
	if version == nil {
		return Version{}
	}
	return Version{Number: version.Number, Name: version.Name}
}

// ContentChange tells a room that it has moved to another content version.
type ContentChange struct {
	From, To Version
	// Changed are the locations that differ, sorted, among those that the pipeline had loaded.
	Changed []string
}

// Version returns the room's content version, or the zero Version once the room has ended. It is
// safe on any goroutine.
func (r *Room) Version() Version { return versionOf(r.tenant.Version()) }

// following is a room's progress toward a newer content version.
type following struct {
	// seen is the number of the newest version that the room has considered.
	seen int
	// task prepares the stashes. It is set from the start of a move to its end.
	task *frame.Task
	// letGo releases the hold on the version that is being prepared.
	letGo context.CancelFunc
}

func (f *following) settled(pipe *Pipeline) bool {
	return f.task == nil && pipe.loads.Peek().Number == f.seen
}

// followContent starts a move to the newest version, and completes it once all that the room uses
// has loaded there. So the room is always wholly on one version.
func (r *Room) followContent() {
	if r.pipe.loads.Peek().Number != r.following.seen {
		r.beginFollowing()
	}
	move := &r.following
	if move.task == nil || move.task.Queued() || !r.tenant.Prepared() {
		return
	}
	for _, each := range r.participants {
		if !each.prepared() {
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
		each.follow()
	}
	if tell := r.config.OnContentChange; tell != nil {
		change := ContentChange{From: versionOf(left), To: versionOf(next), Changed: next.ChangedSince(left)}
		r.callback("OnContentChange", func() { tell(change) })
	}
}

func (r *Room) beginFollowing() {
	newest, own, move := r.pipe.loads.Current(), r.tenant.Version(), &r.following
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
		each.prepare(newest)
	}
}
