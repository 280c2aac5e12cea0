package ledger

import (
	"context"
	"math"
	"time"

	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/pooling/shared"
	"github.com/greenroom/greenroom/messages"
)

// holder is the ledger's record of one stash.
type holder struct {
	roster.Index
	stash *shared.Holder
	items roster.Roster[*shared.Item]

	demand shared.Demand
	serial int
	// set is what the reserve comes from, and offered the set of the version that the room is moving to.
	set, offered *set
	// lookup is looking for the former, and ahead for the latter.
	lookup, ahead *lookup
	stopWatching  func() bool

	// missed is a demand beyond the reserve, met once. With awaited, the stash must hear how it ends.
	missed  int
	awaited bool
	// recalling, reclaiming and trimming are set while such a letter is in the room's inbox.
	recalling, reclaiming, trimming bool
	// ofStream is set while the holder counts among the ledger's streams.
	ofStream        bool
	needy, wasReady bool
	// told is set once the stash knows that its reserve can't be filled for now.
	told bool
	// blocked keeps a New that always fails from being run for ever.
	blocked bool
}

// deficit is how many objects the reserve lacks.
func (h *holder) deficit() int {
	if h.set == nil {
		return 0
	}
	return max(h.demand.Reserve-h.items.Len(), 0)
}

func (h *holder) mail(letter shared.Letter) bool { return h.stash.Mailbox.Post(letter) }

func (h *holder) loadPriority() int {
	if h.demand.Urgent {
		return shared.UrgentPriority
	}
	return h.demand.Priority
}

// answerMiss tells a stash that is waiting to hear of its miss that it should try again.
func (h *holder) answerMiss() {
	if h.awaited {
		h.awaited = false
		h.mail(messages.Retry{})
	}
}

// trimAll is the cutoff of a Reclaim that discards every spare.
const trimAll = time.Duration(math.MaxInt64)

// reclaim sends a Reclaim, unless one that is as good is waiting. A later sweep makes up for one
// that was skipped.
func (h *holder) reclaim(unusedSince time.Duration) {
	trims := unusedSince == trimAll
	if h.trimming || h.reclaiming && !trims {
		return
	}
	h.reclaiming, h.trimming = true, trims
	h.mail(messages.Reclaim{UnusedSince: unusedSince})
}

// admit returns the record of a stash, which it starts if there is none. An object from another room
// can reach a stash before the registry has passed on its Attach.
func (l *Ledger) admit(stash *shared.Holder) *holder {
	if known := l.byStash[stash]; known != nil {
		return known
	}
	if l.byStash == nil {
		l.byStash = map[*shared.Holder]*holder{}
	}
	pool := l.pool
	added := &holder{stash: stash}
	added.stopWatching = context.AfterFunc(stash.Mailbox.Life(), func() { pool.Post(messages.HolderEnded{Holder: stash}) })
	l.byStash[stash] = added
	l.holders.Add(added)
	return added
}

// applyToHolder applies an event that moves no object.
func (l *Ledger) applyToHolder(event shared.Event) {
	with := func(stash *shared.Holder, change func(*holder)) {
		if known := l.byStash[stash]; known != nil {
			change(known)
			l.review(known)
		}
	}
	switch event := event.(type) {
	case messages.Demanded:
		l.Demand(event)
	case messages.Missed:
		with(event.Holder, func(h *holder) { h.missed, h.awaited = event.Count, h.awaited || event.Awaited })
	case messages.Moved:
		with(event.Holder, func(h *holder) {
			l.assign(h, l.setOf(event.Set))
			use(&h.offered, nil)
			l.withdraw(&h.lookup)
		})
	case messages.RecallRead:
		with(event.Holder, func(h *holder) { h.recalling = false })
	case messages.ReclaimRead:
		with(event.Holder, func(h *holder) { h.reclaiming, h.trimming = false, false })
	case messages.Left:
		event.Holder.Dismissed = true
		with(event.Holder, l.dismiss)
	case messages.HolderEnded:
		with(event.Holder, l.writeOffHolder)
	}
}

// Demand records what a stash wants, unless it has said something newer.
func (l *Ledger) Demand(demanded messages.Demanded) {
	h := l.byStash[demanded.Holder]
	if h == nil || demanded.Serial < h.serial {
		return
	}
	h.demand, h.serial = demanded.Demand, demanded.Serial
	h.told, h.blocked = false, false
	for _, pending := range [...]*lookup{h.lookup, h.ahead} {
		if pending != nil {
			pending.prioritise(l.loads, h.loadPriority())
		}
	}
	l.review(h)
}

// assign makes a holder's reserve come from a set, which may be nil.
func (l *Ledger) assign(h *holder, to *set) {
	if !h.stash.Dismissed {
		use(&h.set, to)
		h.told, h.blocked = false, false
	}
}

// dismiss stops serving a holder. Its record stays until it holds nothing.
func (l *Ledger) dismiss(h *holder) {
	h.stash.Dismissed = true
	h.demand = shared.Demand{}
	if h.ofStream {
		h.ofStream = false
		l.streams--
	}
	use(&h.set, nil)
	use(&h.offered, nil)
	l.withdraw(&h.lookup)
	l.withdraw(&h.ahead)
}

// review drops a holder, which may be nil, that is done with the pool, and has Balance look at any other.
func (l *Ledger) review(h *holder) {
	switch {
	case h == nil || !h.Listed():
	case h.stash.Dismissed && h.items.Len() == 0:
		h.stopWatching()
		l.holders.Remove(h)
		delete(l.byStash, h.stash)
	case !h.needy:
		h.needy = true
		l.needy = append(l.needy, h)
	}
}

// writeOffHolder frees what a room still held when it ended.
func (l *Ledger) writeOffHolder(h *holder) {
	l.dismiss(h)
	l.writeOffAll(&h.items)
	h.stash.Retract(l.pool)
}

func (l *Ledger) writeOffAll(items *roster.Roster[*shared.Item]) {
	for items.Len() > 0 {
		item := items.Last()
		items.Remove(item)
		l.lent--
		l.writeOff(item)
	}
}
