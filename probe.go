package greenroom

import (
	"context"
	"time"

	"github.com/greenroom/greenroom/internal/probe"
	"github.com/greenroom/greenroom/internal/room"
)

func init() {
	probe.Actors = func(pipe any) []string { return pipe.(*Pipeline).inner().System().Actors() }
	probe.Messages = func(pipe any) int64 { return pipe.(*Pipeline).inner().System().Sent() }
	probe.Open = func(pipe any) probe.Pipeline { return probedPipeline{pipe.(*Pipeline)} }
}

// probedPipeline is a pipeline as the inspector sees it.
type probedPipeline struct{ pipe *Pipeline }

func (p probedPipeline) Rooms(ctx context.Context) (map[uint64]probe.Room, error) {
	open, err := p.pipe.inner().Rooms(ctx)
	rooms := make(map[uint64]probe.Room, len(open))
	for _, room := range open {
		rooms[room.ID()] = probedRoom{room}
	}
	return rooms, err
}

// pool returns a handle that fits the location's registration, whatever its type.
func (p probedPipeline) pool(location string) *Pool[struct{}] {
	return (*Pool[struct{}])(p.pipe.inner().Pool(location))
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

func (p probedPipeline) Overruns() int64 { return p.pipe.inner().Overruns() }

// probedRoom is a room as the inspector sees it.
type probedRoom struct{ room *room.Room }

func (p probedRoom) Public() any                         { return (*Room)(p.room) }
func (p probedRoom) Watch() *probe.Watch                 { return p.room.Watch() }
func (p probedRoom) Now() (time.Duration, int64)         { return p.room.Clock(), p.room.Ticks() }
func (p probedRoom) HoldLoading(hold bool)               { p.room.HoldLoading(hold) }
func (p probedRoom) Visit(run func() error) *probe.Visit { return p.room.Visit(run) }
