package frame

import (
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/heap"
)

// ageingRuns is how often the task that has waited longest takes a step out of turn.
const ageingRuns = 16

// Task is resumable work in a room.
type Task struct {
	// Name is what an overrun is reported as. A step may change it.
	Name string
	// Priority and Deferred must not change while the task is queued: remove it first.
	Priority int
	// Leads puts the task before the others of its priority.
	Leads bool
	// Deferred tasks run only when no other is queued.
	Deferred bool
	// Step does a little work. When it reports done, or panics, the task leaves the queue. It may
	// add and remove tasks, its own included.
	Step func() (done bool)
	// Panicked, if set, is told of a panic in Step, instead of the queue's own handler.
	Panicked func(error)

	estimate Estimate
	position heap.Position
	sequence uint64
	lastRun  uint64
}

// Before orders tasks for the heap.
func (t *Task) Before(other *Task) bool {
	switch {
	case t.Deferred != other.Deferred:
		return other.Deferred
	case t.Priority != other.Priority:
		return t.Priority > other.Priority
	case t.Leads != other.Leads:
		return t.Leads
	}
	return t.sequence < other.sequence
}

// Position is for the heap.
func (t *Task) Position() *heap.Position { return &t.position }

// Queued reports whether the task is waiting for steps.
func (t *Task) Queued() bool { return t.position.Held() }

// Queue is a room's backlog. It belongs to the room's goroutine.
type Queue struct {
	Clock *Clock
	// Panicked is told of a panic in a task that has no handler of its own.
	Panicked func(name string, err error)

	tasks    heap.Heap[*Task]
	sequence uint64
	runs     uint64
}

// Len returns the number of queued tasks.
func (q *Queue) Len() int { return q.tasks.Len() }

// Add queues a task behind those of its priority. A task that is already queued keeps its place.
func (q *Queue) Add(task *Task) {
	if task.Queued() {
		return
	}
	q.sequence++
	task.sequence, task.lastRun = q.sequence, q.runs
	q.tasks.Add(task)
}

// Remove takes a task out, if it is queued.
func (q *Queue) Remove(task *Task) { q.tasks.Remove(task) }

// Clear removes every task.
func (q *Queue) Clear() {
	for q.tasks.Len() > 0 {
		q.tasks.Remove(q.tasks.First())
	}
}

// Limit bounds one run, in readings of the clock. One step is always taken.
type Limit struct {
	// Deadline is when the run should be over, and DeferredDeadline when deferred tasks should be.
	Deadline, DeferredDeadline time.Duration
	// Steps is the most steps to take. Zero means any number.
	Steps int
}

// Run is what a run did.
type Run struct {
	Steps int
	// Start and End are the readings of the clock before the first step and after the last.
	Start, End time.Duration
	// Slowest names the longest step, and SlowestTook is its length.
	Slowest     string
	SlowestTook time.Duration
}

// Run takes steps until the limit or until no task is left. It reads the clock once per step.
func (q *Queue) Run(now time.Duration, limit Limit) Run {
	run := Run{Start: now, End: now}
	if q.tasks.Len() == 0 {
		return run
	}
	if q.runs++; q.runs%ageingRuns == 0 {
		if task := q.starved(); task != nil {
			q.step(task, &run)
		}
	}
	for q.tasks.Len() > 0 && (limit.Steps == 0 || run.Steps < limit.Steps) {
		task, deadline := q.tasks.First(), limit.Deadline
		if task.Deferred {
			deadline = limit.DeferredDeadline
		}
		// Only a step corrects an estimate, so a deferred task that has waited long is given the rest.
		overdue := task.Deferred && q.runs-task.lastRun >= ageingRuns
		if run.Steps > 0 && (run.End >= deadline || !overdue && run.End+task.estimate.Expected() > deadline) {
			break
		}
		q.step(task, &run)
	}
	return run
}

// starved returns the task that has waited longest, if that is a whole ageing period.
func (q *Queue) starved() *Task {
	var oldest *Task
	for _, task := range q.tasks.All() {
		if task.Deferred || q.runs-task.lastRun < ageingRuns {
			continue
		}
		if oldest == nil || task.lastRun < oldest.lastRun || task.lastRun == oldest.lastRun && task.Before(oldest) {
			oldest = task
		}
	}
	return oldest
}

func (q *Queue) step(task *Task, run *Run) {
	sequence := task.sequence
	// A changed sequence means that the step queued its own task anew.
	if q.guard(task) && task.sequence == sequence {
		q.tasks.Remove(task)
	}
	now := q.Clock.Now()
	took := now - run.End
	task.estimate.Observe(took)
	task.lastRun = q.runs
	if took > run.SlowestTook {
		run.Slowest, run.SlowestTook = task.Name, took
	}
	run.End = now
	run.Steps++
}

func (q *Queue) guard(task *Task) (done bool) {
	returned := false
	defer func() {
		if !returned {
			q.failed(task, fault.Recovered(recover()))
		}
	}()
	done = task.Step()
	returned = true
	return done
}

func (q *Queue) failed(task *Task, err error) {
	q.tasks.Remove(task)
	if task.Panicked != nil {
		task.Panicked(err)
		return
	}
	q.Panicked(task.Name, err)
}
