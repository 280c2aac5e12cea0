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
	return r.door.Send(run, func(visit *probe.Visit) bool { return r.Deliver(visit) }, r.Life().Done())
}

// recordTick is called for a tick that overran or is watched.
func (r *Room) recordTick(t *tick, used time.Duration) {
	report := &t.report
	if report.OverrunTime > 0 {
		r.host.overruns.Add(1)
	}
	record := probe.Tick{
		Number: r.ticks, Start: t.start, Used: used, Allowed: report.Allowed, Steps: report.Steps, Backlog: report.Backlog,
		Overrun: report.Overrun, OverrunTime: report.OverrunTime, InGame: report.InGame, InLibrary: report.InLibrary, Waiting: report.Waiting,
		Loading: r.Loading(), Stalled: report.Stalled, InDebt: report.InDebt,
	}
	if t.limit < frame.Forever {
		record.Budget = t.limit
	}
	r.watch.Record(record)
}
