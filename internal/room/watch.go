package room

import (
	"time"

	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/probe"
)

// Watch returns what the room notes for the inspector.
func (r *Room) Watch() *probe.Watch { return &r.watch }

// Ticks returns the number of the last tick.
func (r *Room) Ticks() int64 { return r.ticks }

// Visit has the room run a function of the inspector's in its next tick. It is safe on any goroutine.
func (r *Room) Visit(run func() error) *probe.Visit {
	return r.door.Send(run, func(visit *probe.Visit) bool { return r.tenant.Post(visit) }, r.Life().Done())
}

// recordTick is called for a tick that overran or is watched.
func (r *Room) recordTick(start, limit time.Duration, report *Report) {
	if report.OverrunTime > 0 {
		r.host.overruns.Add(1)
	}
	if limit == frame.Forever {
		limit = 0
	}
	used := report.Used
	if used == 0 {
		// The report has no time for a tick that only planned or settled.
		used = r.host.Env.Clock.Now() - start
	}
	r.watch.Record(probe.Tick{
		Number: r.ticks, Start: start, Used: used, Budget: limit, Allowed: report.Allowed,
		Steps: report.Steps, Backlog: report.Backlog, Overrun: report.Overrun, OverrunTime: report.OverrunTime,
		Loading: r.Loading(), Stalled: report.Stalled,
	})
}
