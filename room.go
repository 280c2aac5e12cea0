package greenroom

import (
	"context"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pipeline"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/room"
	"github.com/greenroom/greenroom/pool"
)

// RoomConfig sets up a [Room]. Its zero value works, and a negative duration counts as zero.
type RoomConfig struct {
	// Name appears in logs and snapshots. The default is "room-" and a number.
	Name string
	// Priority orders the rooms when the frame budget is short. Higher goes first. The default is 0.
	Priority int
	// TickInterval, if set, makes room time logical: each Tick advances it by this much. By default
	// room time is the real time since the room opened.
	TickInterval time.Duration
	// Lockstep makes the room's steps depend on its inputs alone. It counts only [Budget.Steps], and
	// ignores the clock, grants and memory pressure. Its TickInterval defaults to 50 ms.
	Lockstep bool
	// LoadingBudget replaces each tick's budget in loading mode. The default is 100 ms.
	LoadingBudget time.Duration
	// Follow moves the room to each new content version. By default it keeps the one that it opened
	// on, unless that is a folder that was reloaded in place.
	Follow bool
	// OnContentChange, if set, runs in the Tick in which the room moves to another content version.
	OnContentChange func(ContentChange)
	// ManualFollow leaves every move to [Room.MoveTo], whatever Follow says and also after a Reload,
	// so that lockstep peers can change version on the same tick.
	ManualFollow bool
}

// Room is one match or zone. Unless a method says otherwise it is used on one goroutine at a time,
// the one that runs the room's loop, and it never blocks. Hooks and callbacks run there too.
type Room room.Room

func (r *Room) inner() *room.Room { return (*room.Room)(r) }

// NewRoom opens a room on the current content version. It does not block.
//
// End the room with [Room.Close]. If ctx ends first, or the pipeline closes, the room is cancelled:
// its requests and assets are freed without another tick, and its objects are written off.
func (p *Pipeline) NewRoom(ctx context.Context, config RoomConfig) *Room {
	inner := room.Config{
		Name: config.Name, Priority: config.Priority, TickInterval: config.TickInterval, Lockstep: config.Lockstep,
		LoadingBudget: config.LoadingBudget, Follow: config.Follow, ManualFollow: config.ManualFollow,
	}
	if tell := config.OnContentChange; tell != nil {
		inner.OnContentChange = func(from, to *asset.Version) {
			tell(ContentChange{From: versionOf(from), To: versionOf(to), Changed: to.ChangedSince(from)})
		}
	}
	return (*Room)((*pipeline.Pipeline)(p).NewRoom(ctx, inner))
}

// Name returns the room's name. It is safe on any goroutine.
func (r *Room) Name() string { return r.inner().Name() }

// Now returns the room's time, by which delays and grace times are measured.
func (r *Room) Now() time.Duration { return r.inner().Now() }

// Done is closed once the room has been closed or cancelled. It is safe on any goroutine.
func (r *Room) Done() <-chan struct{} { return r.inner().Life().Done() }

// NewGroup returns an empty group for leases and jobs of this room.
func (r *Room) NewGroup() *pool.Group { return (*pool.Group)(r.inner().NewGroup()) }

// SetLoading enters or leaves loading mode, as behind a loading screen. Each tick may then take
// [RoomConfig.LoadingBudget] whatever its grant, and what the room waits for skips every queue.
func (r *Room) SetLoading(loading bool) { r.inner().SetLoading(loading) }

// Loading reports whether the room is in loading mode, by SetLoading or because of a stall.
func (r *Room) Loading() bool { return r.inner().Loading() }

// Close deactivates the room's chunks, cancels its jobs, and resets and returns its objects, all at
// once. After cancellation it still runs the deactivations. Inside a Tick, it takes effect when the
// Tick ends. Inside a pool's hook, the room ends when the hook's own object has come back. It may be
// called again.
func (r *Room) Close() { r.inner().Close() }

// Budget is what one Tick may spend. A tick that has work takes at least one step, unless the room
// is in debt under [FrameConfig.Strict]. The zero Budget is 2 ms.
type Budget struct {
	// Time is the most time to spend. A step that is expected not to fit waits for the next tick.
	Time time.Duration
	// Steps is the most steps to take. With Time, whichever runs out first ends the tick. A
	// lockstep room counts only these, and there the default is 100.
	Steps int
	// IgnoreGrant spends the budget even if the room's share of the frame is smaller: for a quiet
	// moment that the game knows of.
	IgnoreGrant bool
}

// TickReport is what a Tick did, and what it left.
type TickReport struct {
	Steps int
	// Used is the time that the tick took, and Allowed what its budget and its grant gave it. Both
	// are zero for a tick with nothing to do.
	Used, Allowed time.Duration
	// Backlog is how many jobs, chunks, results and recalls are ready for the next tick. It leaves out what
	// is still loading.
	Backlog int
	// Overrun is set for a tick that went over its budget. It names the task that took longest over
	// all its steps, and OverrunTime is that total. The room's own work is "results and releases",
	// "follow content", "plan" and "settle with pools".
	Overrun     string
	OverrunTime time.Duration
	// Stalled is set when a lockstep room could not advance, because something that is due has not
	// loaded. Call Tick again with the same inputs.
	Stalled bool
	// InGame, InLibrary and Waiting divide Used for a tick that went over its budget. InGame is the
	// game's hooks, callbacks and jobs. Waiting is the time that the tick is known to have been off the
	// processor, for other threads or for the garbage collector; only Linux tells. Work that the
	// collector makes the tick do counts where it happened.
	InGame, InLibrary, Waiting time.Duration
	// InDebt is set when the room took no step because of [FrameConfig.Strict].
	InDebt bool
}

// Tick delivers results, releases the leases that are due, takes steps within the budget, and
// settles with the pools. It never waits for an actor or for I/O. Once the room has ended, and from
// inside one of its own callbacks, it does nothing.
func (r *Room) Tick(budget Budget) (report TickReport) {
	r.inner().Tick(room.Budget(budget), (*room.Report)(&report))
	return report
}

// Wake is for a host with no tick of its own. The channel receives whenever the room needs a Tick:
// for a result, a delay that is due or work that is left, and once when the room ends. Wake-ups
// merge, and one may find nothing to do. The channel may be read on any goroutine.
func (r *Room) Wake() <-chan struct{} { return r.inner().Wake() }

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
func (r *Room) Version() Version { return versionOf(r.inner().Version()) }

// NextVersion returns the pipeline's content version, if that is newer than the room's. With
// [RoomConfig.ManualFollow] the room keeps the last four that this has returned, so that
// [Room.MoveTo] still works for them after newer ones have come.
func (r *Room) NextVersion() (next Version, ok bool) {
	version := r.inner().NextVersion()
	return versionOf(version), version != nil
}

// MoveTo moves a room with [RoomConfig.ManualFollow] to a version that NextVersion has returned. A
// lockstep room moves at the start of its next tick, and stalls until it can. Any other room moves
// once all that it uses has loaded there. A version that the room no longer keeps gets [ErrSuperseded].
func (r *Room) MoveTo(version Version) error { return r.inner().MoveTo(version.Number) }

// JobConfig describes work of the game's own that is done a step at a time, inside a room's budget.
type JobConfig struct {
	// Name is what an overrun is reported as. The default is "job".
	Name string
	// Priority orders the room's work. Higher goes first, equal ones in the order of scheduling, and
	// one that has waited for 16 ticks takes a step out of turn. The default is 0.
	Priority int
	// Deferred jobs run only in budget that nothing else wants.
	Deferred bool
	// Group, if set, cancels the job when it is released. For a job that belongs to a pooled object,
	// give its lease's Children.
	Group *pool.Group
	// Step does a little of the work, in Tick. It is called until it reports done, often several
	// times in one tick.
	Step func() (done bool)
}

// Job is scheduled work. It is used on its room's goroutine, and no method blocks.
type Job room.Job

// Schedule queues a job. One that can't be queued has ended already, with an error.
func (r *Room) Schedule(config JobConfig) *Job {
	return (*Job)(r.inner().Schedule(room.JobConfig{
		Name: config.Name, Priority: config.Priority, Deferred: config.Deferred, Group: (*stash.Group)(config.Group), Step: config.Step,
	}))
}

// Cancel stops the job before its next step. Its error is then [context.Canceled].
func (j *Job) Cancel() { (*room.Job)(j).Cancel() }

// Done reports whether the job has finished, failed or been cancelled.
func (j *Job) Done() bool { return (*room.Job)(j).Done() }

// Err returns why the job ended without finishing, or nil.
func (j *Job) Err() error { return (*room.Job)(j).Err() }
