package greenroom

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/pipeline"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/internal/room"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/pool"
)

// staleAfter without a tick marks a room as stale.
const staleAfter = time.Second

// Snapshot is a pipeline's state. Each part was true at some moment while it was taken; a room's
// counts are those of its last Tick.
type Snapshot struct {
	Time   time.Time
	Totals Totals
	// Pools are the pools that have an actor, by location. An empty one is retired.
	Pools []PoolSnapshot
	// Rooms are the open rooms, oldest first.
	Rooms []RoomSnapshot
	// Preloads are the preloads that have not ended, highest priority first. Preloading is running
	// while there are any.
	Preloads []PreloadSnapshot
	Cleanup  CleanupConfig
	// Cleaning reports that the clean-up timer is running, which it does only while a pool has
	// something to clean.
	Cleaning bool

	Loads   LoadsSnapshot
	Content ContentSnapshot
}

// Totals count objects over all pools since the pipeline started.
type Totals struct {
	Made, Adopted, Destroyed, Detached, WrittenOff int64
}

// Live returns how many objects the pools have, idle or in use.
func (t Totals) Live() int64 { return t.Made + t.Adopted - t.Destroyed - t.Detached - t.WrittenOff }

// RoomSnapshot is one open room.
type RoomSnapshot struct {
	// ID tells apart rooms of one name.
	ID       uint64
	Name     string
	Version  Version
	LastTick time.Time
	// Stale is set for a room that has not ticked for a second.
	Stale bool
}

// PreloadSnapshot is one pool's part of a preload.
type PreloadSnapshot struct {
	Config   pool.Config
	State    State
	Progress Progress
}

// Totals does not block, and works after Close too.
func (p *Pipeline) Totals() Totals {
	totals := &p.inner().Env().Totals
	// What leaves is read before what enters, so that Live is never negative.
	left := Totals{Destroyed: totals.Destroyed.Load(), Detached: totals.Detached.Load(), WrittenOff: totals.WrittenOff.Load()}
	left.Made, left.Adopted = totals.Made.Load(), totals.Adopted.Load()
	return left
}

// Snapshot describes the pipeline. It blocks for the actors' answers, and waits for no room. For a
// pool's single objects, see [Pool.Snapshot].
func (p *Pipeline) Snapshot(ctx context.Context) (Snapshot, error) {
	findings, err := p.inner().Survey(ctx, messages.Survey{Pools: true})
	if err != nil {
		return Snapshot{}, err
	}
	snapshot := Snapshot{Time: time.Now(), Cleanup: CleanupConfig{MaxIdle: p.inner().Config().MaxIdle, Interval: p.inner().Config().CleanupInterval}, Cleaning: findings.Cleaning}
	rooms := roomsOf(findings)
	for range cap(findings.Reports) {
		report, err := pipeline.Await(ctx, findings.Reports)
		if err != nil {
			return Snapshot{}, err
		}
		snapshot.Pools = append(snapshot.Pools, p.describePool(report, rooms))
		for _, preload := range report.Preloads {
			snapshot.Preloads = append(snapshot.Preloads, PreloadSnapshot{
				Config: pool.Config(preload.Config), State: State(preload.State),
				Progress: Progress{Done: preload.Have, Failed: preload.Failed, Total: preload.Config.Count},
			})
		}
	}
	for _, room := range rooms {
		snapshot.Rooms = append(snapshot.Rooms, describeRoom(room))
	}
	slices.SortFunc(snapshot.Pools, func(a, b PoolSnapshot) int { return cmp.Compare(a.Config.Location, b.Config.Location) })
	slices.SortFunc(snapshot.Rooms, func(a, b RoomSnapshot) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortStableFunc(snapshot.Preloads, func(a, b PreloadSnapshot) int {
		return cmp.Or(cmp.Compare(b.Config.Priority, a.Config.Priority), cmp.Compare(a.Config.Location, b.Config.Location))
	})
	if err := p.describeLoads(ctx, &snapshot); err != nil {
		return Snapshot{}, err
	}
	snapshot.Totals = p.Totals()
	return snapshot, nil
}

func roomsOf(findings messages.Findings) map[*stash.Tenant]*room.Room {
	rooms := make(map[*stash.Tenant]*room.Room, len(findings.Rooms))
	for _, each := range findings.Rooms {
		rooms[room.Of(each).Tenant()] = room.Of(each)
	}
	return rooms
}

func describeRoom(r *room.Room) RoomSnapshot {
	lastTick := r.LastTick()
	return RoomSnapshot{ID: r.ID(), Name: r.Name(), Version: versionOf(r.Version()), LastTick: r.Host().Env.Clock.Wall(lastTick), Stale: r.Clock()-lastTick >= staleAfter}
}
