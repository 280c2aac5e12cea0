package greenroom

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/pipeline"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/pool"
)

// PoolSnapshot is one pool.
type PoolSnapshot struct {
	// Config is what the last preload set, with the pool's Location.
	Config pool.Config
	// Pattern is what the location is registered under, or empty if it is registered by itself. Only a
	// pattern starts a new pool after [Pool.Destroy].
	Pattern string
	// Idle objects, in the pool or in stashes, and those InUse make up the Total.
	Idle, InUse, Total int
	// Peak is the most that were in use at once.
	Peak int
	// Hits are the gets that found an idle object. Misses had to make one, or failed for lack of one.
	Hits, Misses int64
	// Waiters are blocked in Get.
	Waiters int
	// Loading is set while the pool waits for its asset.
	Loading bool
	// Holders are sorted by how many they have in use, most first.
	Holders []HolderSnapshot
	// Items is filled by [Pool.Snapshot] only.
	Items []ItemSnapshot
}

// HolderSnapshot is one stash of a pool, or all the borrowers that are in no room.
type HolderSnapshot struct {
	// Name is the room's, or "(outside a room)".
	Name string
	// Room is the room's ID, or 0 outside a room.
	Room uint64
	// Held counts its objects, idle and in use, and is exact even for a stale room.
	Held, InUse, Reserve int
	// Age is how long its oldest lease has been out.
	Age time.Duration
	// Stale is set when the room has stopped ticking, so that InUse and Age are from its last tick.
	Stale bool
}

// ItemState is what an object is doing.
type ItemState string

// The states of an object.
const (
	ItemIdle  ItemState = "idle"
	ItemInUse ItemState = "in use"
	// ItemLent is in a room that did not tick in time to say more. Its last use and use count are
	// from before it went there.
	ItemLent ItemState = "lent"
)

// ItemSnapshot is one object.
type ItemSnapshot struct {
	State ItemState
	// Holder is the name of who has it, or empty when it is in the pool itself.
	Holder string
	// LastUsed has the resolution of a tick.
	Created, LastUsed time.Time
	Uses              int64
}

// Snapshot describes the pool, with up to maxItems of its objects. It blocks for the actor's answer
// and, if it lists objects, for the next tick of the rooms that hold some: 200 ms at most, and not
// at all for a stale room.
func (p *Pool[T]) Snapshot(ctx context.Context, maxItems int) (PoolSnapshot, error) {
	survey, err := p.inner().Survey(ctx, max(maxItems, 0))
	if err != nil {
		return PoolSnapshot{}, err
	}
	report := survey.Pools[0]
	snapshot := describePool(survey, report)
	list := func(holder string, items []messages.ItemReport) {
		for _, item := range items[:min(len(items), max(maxItems-len(snapshot.Items), 0))] {
			snapshot.Items = append(snapshot.Items, ItemSnapshot{
				State:  [...]ItemState{messages.ItemIdle: ItemIdle, messages.ItemInUse: ItemInUse, messages.ItemLent: ItemLent}[item.State],
				Holder: holder, Created: survey.Clock.Wall(item.Created), LastUsed: survey.Clock.Wall(item.LastUsed), Uses: item.Uses,
			})
		}
	}
	for _, holder := range report.Holders {
		list(holderName(holder), holder.Items)
	}
	list("", report.Items)
	return snapshot, nil
}

func holderName(holder messages.HolderReport) string {
	if holder.Holder == nil {
		return stash.OutsideName
	}
	return holder.Holder.RoomName
}

func describePool(survey pipeline.Survey, report messages.PoolReport) PoolSnapshot {
	snapshot := PoolSnapshot{
		Config: pool.Config(report.Config), Idle: report.Idle, InUse: report.InUse, Total: report.Total, Peak: report.Peak,
		Hits: report.Hits, Misses: report.Misses, Waiters: report.Waiters, Loading: report.Loading,
	}
	if !report.Kind.Exact {
		snapshot.Pattern = report.Kind.Pattern
	}
	for _, holder := range report.Holders {
		described := HolderSnapshot{Name: holderName(holder), Held: holder.Held, InUse: holder.InUse, Reserve: holder.Reserve}
		if holder.InUse > 0 {
			described.Age = survey.Clock.Now() - holder.Oldest
		}
		if room := survey.RoomOf(holder); room != nil {
			described.Room = room.ID()
			described.Stale = room.Stale()
		}
		snapshot.Holders = append(snapshot.Holders, described)
	}
	slices.SortStableFunc(snapshot.Holders, func(a, b HolderSnapshot) int {
		return cmp.Or(cmp.Compare(b.InUse, a.InUse), cmp.Compare(a.Name, b.Name))
	})
	return snapshot
}
