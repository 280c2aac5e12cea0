package greenroom

import (
	"context"
	"time"

	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/lending"
	"github.com/greenroom/greenroom/internal/probe"
	"github.com/greenroom/greenroom/messages"
)

func init() {
	probe.Actors = func(pipe any) []string { return pipe.(*Pipeline).system.Actors() }
	probe.Messages = func(pipe any) int64 { return pipe.(*Pipeline).system.Sent() }
	probe.Open = func(pipe any) probe.Pipeline { return probedPipeline{pipe.(*Pipeline)} }
}

// probedPipeline is a pipeline as the inspector sees it.
type probedPipeline struct{ pipe *Pipeline }

func (p probedPipeline) Rooms(ctx context.Context) (map[uint64]probe.Room, error) {
	findings, err := p.pipe.survey(ctx, messages.Survey{})
	rooms := make(map[uint64]probe.Room, len(findings.Rooms))
	for _, room := range roomsOf(findings) {
		rooms[room.id] = probedRoom{room}
	}
	return rooms, err
}

// pool returns a handle that fits the location's registration, whatever its type.
func (p probedPipeline) pool(location string) *Pool[struct{}] {
	return &Pool[struct{}]{pipe: p.pipe, handle: lending.NewHandle(&p.pipe.env, nil, location)}
}

func (p probedPipeline) Pool(ctx context.Context, location string, maxItems int) (any, error) {
	return p.pool(location).Snapshot(ctx, maxItems)
}

func (p probedPipeline) Recall(ctx context.Context, location string) error {
	return p.pool(location).Recall(ctx)
}

func (p probedPipeline) Destroy(ctx context.Context, location string) error {
	return p.pool(location).Destroy(ctx)
}

func (p probedPipeline) Overruns() int64 { return p.pipe.overruns.Load() }

// probedRoom is a room as the inspector sees it.
type probedRoom struct{ room *Room }

func (p probedRoom) Public() any                 { return p.room }
func (p probedRoom) Watch() *probe.Watch         { return &p.room.watch }
func (p probedRoom) Now() (time.Duration, int64) { return p.room.pipe.env.Clock.Now(), p.room.ticks }
func (p probedRoom) HoldLoading(hold bool)       { p.room.holdLoading(hold) }

func (p probedRoom) Visit(run func() error) *probe.Visit {
	return p.room.door.Send(run, func(visit *probe.Visit) bool { return p.room.tenant.Post(visit) }, p.room.Done())
}

// recordTick is called for a tick that overran or is watched.
func (r *Room) recordTick(start, limit time.Duration, report *TickReport) {
	if report.OverrunTime > 0 {
		r.pipe.overruns.Add(1)
	}
	if limit == frame.Forever {
		limit = 0
	}
	used := report.Used
	if used == 0 {
		// The report has no time for a tick that only planned or settled.
		used = r.pipe.env.Clock.Now() - start
	}
	r.watch.Record(probe.Tick{
		Number: r.ticks, Start: start, Used: used, Budget: limit, Allowed: report.Allowed,
		Steps: report.Steps, Backlog: report.Backlog, Overrun: report.Overrun, OverrunTime: report.OverrunTime,
		Loading: r.Loading(), Stalled: report.Stalled,
	})
}
