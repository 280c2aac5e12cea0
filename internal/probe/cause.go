package probe

import (
	"strings"
	"time"
)

// maxCauses bounds a room's totals, since a game may give every job another name.
const maxCauses = 32

// Cause totals the overruns that are alike.
type Cause struct {
	// Share is the largest part of such a tick: "game", "library" or "waiting". It is "other" for
	// what came after maxCauses.
	Share string
	// Task is the costliest one, whatever its chunk. It is empty for waiting, which can hit any task.
	Task  string
	Ticks int64
	// Over is the time by which they went over their budgets.
	Over time.Duration
	// Last is when the latest began.
	Last  time.Duration
	Worst Tick
}

// Over returns by how much a tick that overran did so.
func (t *Tick) Over() time.Duration { return t.Used - t.Budget }

func (t *Tick) cause() (share, task string) {
	if t.Waiting > max(t.InGame, t.InLibrary) {
		return "waiting", ""
	}
	// A stream's steps have names such as "activate chunk cave of realm.world".
	const ofChunk = " chunk "
	task = t.Overrun
	if at := strings.Index(task, ofChunk); at >= 0 && strings.Contains(task[at:], " of ") {
		task = task[:at+len(ofChunk)-1]
	}
	if t.InGame > t.InLibrary {
		return "game", task
	}
	return "library", task
}

func (w *Watch) countOverrun(tick *Tick) {
	w.Overruns++
	w.OverBudget += tick.Over()
	w.LastOverrun = *tick
	cause := w.causeOf(tick.cause())
	cause.Ticks++
	cause.Over += tick.Over()
	cause.Last = tick.Start
	if tick.Over() > cause.Worst.Over() {
		cause.Worst = *tick
	}
}

func (w *Watch) causeOf(share, task string) *Cause {
	for index := range w.Causes {
		if each := &w.Causes[index]; each.Share == share && each.Task == task {
			return each
		}
	}
	switch {
	case len(w.Causes) < maxCauses:
		w.Causes = append(w.Causes, Cause{Share: share, Task: task})
	case len(w.Causes) == maxCauses:
		w.Causes = append(w.Causes, Cause{Share: "other"})
	}
	return &w.Causes[len(w.Causes)-1]
}
