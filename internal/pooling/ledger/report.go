package ledger

import (
	"time"

	"github.com/greenroom/greenroom/messages"
)

// Report describes the pool, with up to maxItems objects per holder and as many idle ones.
func (l *Ledger) Report(maxItems int) messages.PoolReport {
	usage := l.pool.Usage
	report := messages.PoolReport{
		Config: l.config(), Kind: l.pool.Kind, History: l.history, Peak: int(usage.Peak.Load()), Hits: usage.Hits.Load(), Misses: usage.Misses.Load(),
		InUse: l.inTransit.Len(), Waiters: len(l.waiters), Loading: l.lookup != nil,
	}
	for _, each := range l.sets {
		report.Total += each.live
		for item := range each.IdleItems() {
			if len(report.Items) >= maxItems {
				break
			}
			report.Items = append(report.Items, messages.ReportItem(item, messages.ItemIdle))
		}
	}
	for h := range l.holders.All() {
		report.Loading = report.Loading || h.lookup != nil || h.ahead != nil
		report.Holders = append(report.Holders, h.report(maxItems))
	}
	if l.outside.Len() > 0 {
		report.Holders = append(report.Holders, l.reportOutside(maxItems))
	}
	for _, each := range report.Holders {
		report.InUse += each.InUse
	}
	report.Idle = report.Total - report.InUse
	for _, each := range l.preloads {
		report.Preloads = append(report.Preloads, messages.PreloadReport{Config: each.Config, Progress: each.Progress()})
	}
	return report
}

func (h *holder) report(maxItems int) messages.HolderReport {
	held := h.items.Len()
	report := messages.HolderReport{
		Holder: h.stash, Reserve: h.demand.Reserve, Held: held,
		InUse: min(int(h.stash.InUse.Load()), held), Oldest: time.Duration(h.stash.Oldest.Load()),
	}
	for place := range min(held, maxItems) {
		report.Items = append(report.Items, messages.ReportItem(h.items.At(place), messages.ItemLent))
	}
	return report
}

func (l *Ledger) reportOutside(maxItems int) messages.HolderReport {
	report := messages.HolderReport{Held: l.outside.Len()}
	for item := range l.outside.All() {
		described := messages.ReportItem(item, messages.ItemIdle)
		if item.Generation.Load()%2 == 1 {
			described.State = messages.ItemInUse
			report.InUse++
			if report.InUse == 1 || described.LastUsed < report.Oldest {
				report.Oldest = described.LastUsed
			}
		}
		if len(report.Items) < maxItems {
			report.Items = append(report.Items, described)
		}
	}
	return report
}
