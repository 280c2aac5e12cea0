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

// itemPatience is how long a pool's snapshot waits for the ticks of rooms that aren't stale.
const itemPatience = 200 * time.Millisecond

// PoolSnapshot is one pool.
type PoolSnapshot struct {
	// Config is what the last preload set, with the pool's Location.
	Config pool.Config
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
	snapshot, err := p.pipe.snapshotPool(ctx, p.handle, max(maxItems, 0))
	return snapshot, p.handle.Fail(err)
}

func (p *Pipeline) snapshotPool(ctx context.Context, handle *stash.Handle, maxItems int) (PoolSnapshot, error) {
	findings, err := p.inner().Survey(ctx, messages.Survey{Handle: handle, MaxItems: maxItems})
	if err != nil {
		return PoolSnapshot{}, err
	}
	report, err := pipeline.Await(ctx, findings.Reports)
	if err != nil {
		return PoolSnapshot{}, err
	}
	rooms := roomsOf(findings)
	askRoomsForItems(ctx, report.Holders, rooms, maxItems)
	snapshot := p.describePool(report, rooms)
	list := func(holder string, items []stash.ItemReport) {
		for _, item := range items[:min(len(items), maxItems-len(snapshot.Items))] {
			snapshot.Items = append(snapshot.Items, ItemSnapshot{
				State:  [...]ItemState{stash.ItemIdle: ItemIdle, stash.ItemInUse: ItemInUse, stash.ItemLent: ItemLent}[item.State],
				Holder: holder, Created: p.inner().Env().Clock.Wall(item.Created), LastUsed: p.inner().Env().Clock.Wall(item.LastUsed), Uses: item.Uses,
			})
		}
	}
	for _, holder := range report.Holders {
		list(holderName(holder), holder.Items)
	}
	list("", report.Items)
	return snapshot, nil
}

// askRoomsForItems replaces what the ledger knows of the holders' objects with what their rooms say.
func askRoomsForItems(ctx context.Context, holders []stash.HolderReport, rooms map[*stash.Tenant]*room.Room, maxItems int) {
	answers := make([]chan []stash.ItemReport, len(holders))
	left := maxItems
	for index, holder := range holders {
		// A room stops being asked once it is stale, which bounds the questions in its inbox.
		if room := rooms[holder.Tenant]; room != nil && left > 0 && holder.Held > 0 && !describeRoom(room).Stale {
			answer, limit := make(chan []stash.ItemReport, 1), left
			if holder.Tenant.Post(stash.LetterFunc(func() { answer <- holder.Stash.Items(limit) })) {
				answers[index] = answer
			}
		}
		left -= holder.Held
	}
	patience, cancel := context.WithTimeout(ctx, itemPatience)
	defer cancel()
	for index, answer := range answers {
		if answer == nil {
			continue
		}
		if items, err := pipeline.Await(patience, answer); err == nil {
			holders[index].Items = items
		} else if len(answer) > 0 {
			holders[index].Items = <-answer
		}
	}
}

func holderName(holder stash.HolderReport) string {
	if holder.Tenant == nil {
		return stash.OutsideName
	}
	return holder.Tenant.Name
}

func (p *Pipeline) describePool(report stash.Report, rooms map[*stash.Tenant]*room.Room) PoolSnapshot {
	snapshot := PoolSnapshot{
		Config: pool.Config(report.Config), Idle: report.Idle, InUse: report.InUse, Total: report.Total, Peak: report.Peak,
		Hits: report.Hits, Misses: report.Misses, Waiters: report.Waiters, Loading: report.Loading,
	}
	for _, holder := range report.Holders {
		described := HolderSnapshot{Name: holderName(holder), Held: holder.Held, InUse: holder.InUse, Reserve: holder.Reserve}
		if holder.InUse > 0 {
			described.Age = p.inner().Env().Clock.Now() - holder.Oldest
		}
		if room := rooms[holder.Tenant]; room != nil {
			described.Room = room.ID()
			described.Stale = describeRoom(room).Stale
		}
		snapshot.Holders = append(snapshot.Holders, described)
	}
	slices.SortStableFunc(snapshot.Holders, func(a, b HolderSnapshot) int {
		return cmp.Or(cmp.Compare(b.InUse, a.InUse), cmp.Compare(a.Name, b.Name))
	})
	return snapshot
}
