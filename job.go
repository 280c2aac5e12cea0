package greenroom

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/lending"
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
type Job struct {
	room *Room
	task frame.Task
	tie  *lending.Tie
	done bool
	err  error
}

// Schedule queues a job. One that can't be queued has ended already, with an error.
func (r *Room) Schedule(config JobConfig) *Job {
	job := &Job{room: r}
	job.task = frame.Task{Name: cmp.Or(config.Name, "job"), Priority: config.Priority, Deferred: config.Deferred, Panicked: job.panicked}
	job.task.Step = func() bool {
		if config.Step() {
			job.end(nil)
		}
		return job.done
	}
	var err error
	switch {
	case config.Step == nil:
		err = errors.New("JobConfig.Step is nil")
	case r.closed || r.tenant.Ended():
		err = ErrClosed
	case config.Group != nil:
		job.tie, err = (*lending.Group)(config.Group).Tie(r.tenant, job.Cancel)
	}
	if err != nil {
		job.end(err)
		return job
	}
	r.queue.Add(&job.task)
	r.tenant.Wake()
	return job
}

// Cancel stops the job before its next step. Its error is then [context.Canceled].
func (j *Job) Cancel() { j.end(context.Canceled) }

// Done reports whether the job has finished, failed or been cancelled.
func (j *Job) Done() bool { return j.done || j.room.tenant.Ended() }

// Err returns why the job ended without finishing, or nil.
func (j *Job) Err() error {
	if !j.done && j.room.tenant.Ended() {
		j.end(ErrClosed)
	}
	return j.err
}

func (j *Job) panicked(err error) {
	j.room.logPanic(j.task.Name, err)
	j.end(err)
}

func (j *Job) end(err error) {
	if j.done {
		return
	}
	if j.done = true; err != nil {
		j.err = fmt.Errorf("%s: %w", j.task.Name, err)
	}
	j.tie.Undo()
	j.room.queue.Remove(&j.task)
}
