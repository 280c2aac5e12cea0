package room

import (
	"cmp"
	"time"

	"github.com/greenroom/greenroom/internal/frame"
)

const (
	defaultTickTime = 2 * time.Millisecond
	// A lockstep room ignores the clock, so without a count nothing would end its tick.
	defaultLockstepSteps = 100
)

// Budget has the fields of greenroom.Budget, which documents them.
type Budget struct {
	Time        time.Duration
	Steps       int
	IgnoreGrant bool
}

// Report has the fields of greenroom.TickReport, which documents them.
type Report struct {
	Steps         int
	Used, Allowed time.Duration
	Backlog       int
	Overrun       string
	OverrunTime   time.Duration
	Stalled       bool
}

// Tick delivers results, releases the leases that are due, takes steps within the budget, and
// settles with the pools. It never waits for an actor or for I/O. Once the room has ended, and from
// inside one of its own callbacks, it does nothing.
func (r *Room) Tick(budget Budget) Report {
	start := r.host.Env.Clock.Now()
	// Snapshots need no finer time, and the store is a sixth of an idle tick.
	if start-time.Duration(r.lastTick.Load()) >= time.Millisecond {
		r.lastTick.Store(int64(start))
	}
	if r.ticking || r.closed || r.tenant.Ended() {
		return Report{}
	}
	idle := len(r.participants) == 0 && r.queue.Len() == 0 && !r.alarm.wanted && r.following.settled(r.host)
	if idle && r.tenant.Quiet(r.timeAt(start, r.ticks+1)) {
		r.ticks++
		return Report{}
	}
	return r.work(budget, start)
}

func (r *Room) timeAt(reading time.Duration, ticks int64) time.Duration {
	if r.config.TickInterval > 0 {
		return time.Duration(ticks) * r.config.TickInterval
	}
	return reading - r.opened
}

// timeLimit returns the time that the game allows, before any grant.
func (r *Room) timeLimit(budget Budget) time.Duration {
	if r.config.Lockstep || budget.Time <= 0 && budget.Steps > 0 {
		return frame.Forever
	}
	return min(cmp.Or(max(budget.Time, 0), defaultTickTime), frame.Forever)
}

func (r *Room) work(budget Budget, start time.Duration) (report Report) {
	r.ticking = true
	clock, limit := &r.host.Env.Clock, r.timeLimit(budget)
	if r.Loading() {
		limit = max(limit, r.config.LoadingBudget)
	}
	r.tenant.Collect()
	busy := r.tenant.Unread() > 0
	var run frame.Run
	for r.tenant.OpenOne() && clock.Now()-start < limit {
		continue
	}
	r.followContent()
	if report.Stalled = r.config.Lockstep && !r.allDue(); !report.Stalled {
		r.ticks++
		now := r.timeAt(start, r.ticks)
		for r.tenant.ReleaseDue(now) {
			if busy = true; clock.Now()-start >= limit {
				break
			}
		}
		for _, each := range r.participants {
			each.Plan()
		}
		run, report.Allowed = r.takeSteps(budget, start)
	}
	unsettled := r.tenant.Settle()
	report.Backlog = r.queue.Len() + r.tenant.Unread()
	if report.Steps = run.Steps; busy || run.Steps > 0 {
		report.Used = clock.Now() - start
	}
	if report.Used > limit {
		report.Overrun, report.OverrunTime = run.Slowest, run.SlowestTook
		if outside := report.Used - (run.End - run.Start); outside > run.SlowestTook {
			report.Overrun, report.OverrunTime = "results and releases", outside
		}
	}
	if report.OverrunTime > 0 || r.watch.Watched() {
		r.recordTick(start, limit, &report)
	}
	r.setAlarm(report, unsettled)
	r.endTick()
	return report
}

func (r *Room) endTick() {
	if r.ticking = false; r.closeAfterTick {
		r.Close()
	}
}

// AsInTick runs callbacks that the game has set off between ticks. A Tick or a Close from inside
// one would wait for ever for the entity that it was called for, so they are treated as in a tick.
func (r *Room) AsInTick(run func()) {
	r.ticking = true
	run()
	r.tenant.Wake()
	r.endTick()
}

// allDue asks every participant, so that each can hurry what it lacks.
func (r *Room) allDue() bool {
	due := true
	for _, each := range r.participants {
		due = each.Due() && due
	}
	return due
}

func (r *Room) takeSteps(budget Budget, start time.Duration) (run frame.Run, allowed time.Duration) {
	if r.queue.Len() == 0 || r.tenant.Ended() {
		return run, 0
	}
	ordinary, steps := r.timeLimit(budget), max(budget.Steps, 0)
	if r.config.Lockstep {
		steps = cmp.Or(steps, defaultLockstepSteps)
	}
	promised, spare := ordinary, ordinary
	lifted := r.Loading() && !r.config.Lockstep
	if lifted {
		promised, steps = r.config.LoadingBudget, 0
		if ordinary < frame.Forever {
			promised = max(promised, ordinary)
		}
		spare = min(spare, defaultTickTime)
	}
	allowed = promised
	granted := !lifted && !r.config.Lockstep && !budget.IgnoreGrant
	var allowance frame.Allowance
	if granted {
		allowance = r.account.Allow(min(promised, r.host.FrameBudget))
		allowed, spare = allowance.Time(), allowance.Time()
	}
	run = r.queue.Run(r.host.Env.Clock.Now(), frame.Limit{Deadline: start + allowed, DeferredDeadline: start + spare, Steps: steps})
	if granted && r.account.Settle(allowance, run.End-start, r.queue.Len() > 0) {
		r.host.Frames.Backlog(r.account)
	}
	if allowed == frame.Forever {
		return run, 0
	}
	return run, allowed
}
