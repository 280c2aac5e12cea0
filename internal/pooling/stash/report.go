package stash

import (
	"time"

	"github.com/greenroom/greenroom/internal/asset"
)

// Report is a pool's state at one moment.
type Report struct {
	Config             Config
	Idle, InUse, Total int
	Peak               int
	Hits, Misses       int64
	Waiters            int
	// Loading is set while the pool waits for its asset.
	Loading  bool
	Holders  []HolderReport
	Preloads []PreloadReport
	// Items are the idle objects that no stash has.
	Items []ItemReport
}

// HolderReport is one holder's part of a Report.
type HolderReport struct {
	// Tenant and Stash are nil for the borrowers outside a room.
	Tenant               *Tenant
	Stash                *Stash
	Reserve, Held, InUse int
	// Oldest is the clock's reading when the oldest running loan began.
	Oldest time.Duration
	Items  []ItemReport
}

// PreloadReport is a preload that has not ended.
type PreloadReport struct {
	Config       Config
	State        asset.State
	Have, Failed int
}

// ItemState says what an object is doing.
type ItemState uint8

// ItemLent is an object in a room that has not said more.
const (
	ItemIdle ItemState = iota
	ItemInUse
	ItemLent
)

// ItemReport is one object.
type ItemReport struct {
	State             ItemState
	Created, LastUsed time.Duration
	Uses              int64
}

func (i *Item) report(state ItemState) ItemReport {
	report := ItemReport{State: state, Created: i.created, LastUsed: time.Duration(i.lastUsed.Load()), Uses: i.uses.Load()}
	if slot := i.outside.Load(); slot != nil {
		report.Uses += int64(slot.sharedGeneration.Load()+1) / 2
	}
	return report
}

// Report describes the pool, with up to maxItems objects per holder and as many idle ones.
func (l *Ledger) Report(maxItems int) Report {
	record := l.desk.record
	report := Report{
		Config: l.config(), Peak: int(record.Peak.Load()), Hits: record.Hits.Load(), Misses: record.Misses.Load(),
		Waiters: len(l.waiters), Loading: l.lookup != nil,
	}
	for _, set := range l.sets {
		report.Total += set.live
		for node := set.rack.Load(); node != nil && len(report.Items) < maxItems; node = node.below {
			report.Items = append(report.Items, node.item.report(ItemIdle))
		}
	}
	for _, holder := range l.holders {
		report.Loading = report.Loading || holder.lookup != nil || holder.ahead != nil
		report.Holders = append(report.Holders, holder.report(maxItems))
	}
	if len(l.desk.outside.items) > 0 {
		report.Holders = append(report.Holders, l.desk.outside.reportOutside(maxItems))
	}
	for _, holder := range report.Holders {
		report.InUse += holder.InUse
	}
	if l.inTransit != nil {
		report.InUse += len(l.inTransit.items)
	}
	report.Idle = report.Total - report.InUse
	for _, preload := range l.preloads {
		state, have, failed := preload.Progress()
		report.Preloads = append(report.Preloads, PreloadReport{Config: preload.Config, State: state, Have: have, Failed: failed})
	}
	return report
}

func (h *Holder) report(maxItems int) HolderReport {
	report := HolderReport{
		Tenant: h.stash.tenant, Stash: h.stash, Reserve: int(h.reserve.Load()), Held: len(h.items),
		InUse: min(int(h.inUse.Load()), len(h.items)), Oldest: time.Duration(h.oldest.Load()),
	}
	for _, item := range h.items[:min(len(h.items), maxItems)] {
		report.Items = append(report.Items, item.report(ItemLent))
	}
	return report
}

func (h *Holder) reportOutside(maxItems int) HolderReport {
	report := HolderReport{Held: len(h.items)}
	for _, item := range h.items {
		described := item.report(ItemIdle)
		if slot := item.outside.Load(); slot == nil || slot.sharedGeneration.Load()%2 == 1 {
			described.State = ItemInUse
			if report.InUse++; report.InUse == 1 || described.LastUsed < report.Oldest {
				report.Oldest = described.LastUsed
			}
		}
		if len(report.Items) < maxItems {
			report.Items = append(report.Items, described)
		}
	}
	return report
}

// Items describes up to limit of the stash's objects, working ones first. It runs on the room's
// goroutine.
func (s *Stash) Items(limit int) []ItemReport {
	var items []ItemReport
	for slot := s.ring.next; slot != &s.ring && len(items) < limit; slot = slot.next {
		described := slot.item.report(ItemIdle)
		if slot.working() {
			described.State = ItemInUse
		}
		described.LastUsed = slot.stamp
		described.Uses += int64(slot.generation+1) / 2
		items = append(items, described)
	}
	return items
}
