package greenroom

import (
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/room"
	"github.com/greenroom/greenroom/pool"
)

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
