package stash

import (
	"math"

	"github.com/greenroom/greenroom/internal/asset"
)

// UrgentPriority is the priority of a load that somebody is waiting for right now.
const UrgentPriority = math.MaxInt32

// lookup finds the set that a content version gives, for a holder or for the ledger's counter.
type lookup struct {
	ticket   asset.Ticket
	priority int
	version  int
	// holder is nil for the counter.
	holder     *Holder
	attachment Attachment

	loaded *asset.Loaded
	err    error
}

func (k *lookup) prioritise(loads Loads, priority int) {
	if priority != k.priority {
		k.priority = priority
		loads.Prioritise(&k.ticket, priority)
	}
}

// Attachment is a stash's request for the set of a content version.
type Attachment struct {
	Handle *Handle
	// Version is retained for whoever ends the request.
	Version *asset.Version

	holder *Holder
	// ahead asks for a version that the room has yet to move to.
	ahead bool
}

// Refuse ends a request that reached no pool.
func (a Attachment) Refuse(err error) {
	a.Version.Release()
	a.holder.mail(refusal{a.holder.stash, a.Handle.Fail(err)})
}

func (h *Holder) loadPriority() int {
	if h.urgent.Load() {
		return UrgentPriority
	}
	return int(h.priority.Load())
}

// Attach starts serving a stash, or prepares it for another content version.
func (l *Ledger) Attach(attachment Attachment) {
	defer attachment.Version.Release()
	holder := attachment.holder
	if holder.leaving {
		return
	}
	l.named = l.named || attachment.Handle.Kind != nil
	l.admit(holder)
	holder.mail(welcome{holder.stash, &l.desk})
	pending := holder.lookupOf(attachment)
	l.withdraw(pending)
	if set := l.knownSet(attachment.Version); set != nil {
		l.offer(attachment, set, nil)
		return
	}
	*pending = &lookup{holder: holder, attachment: attachment}
	l.start(*pending, attachment.Version, holder.loadPriority())
}

// knownSet returns the set for a version, if that needs no load.
func (l *Ledger) knownSet(version *asset.Version) *Set {
	switch {
	case l.desk.kind.Asset == nil:
		return l.setFor(asset.Key{}, l.desk.kind.Prototype, nil)
	case l.counter != nil && l.counter.version == version.Number:
		return l.counter.set
	}
	return nil
}

func (l *Ledger) start(request *lookup, version *asset.Version, priority int) {
	desk := &l.desk
	request.version, request.priority = version.Number, priority
	request.ticket.ID = asset.ID{Location: desk.location, Type: desk.kind.Asset}
	request.ticket.Version, request.ticket.Priority = version, priority
	// A pool that only streams have asked for must not keep its file in later content versions.
	request.ticket.Removable = !l.named && len(l.waiters) == 0 && desk.record.Config.Load() == nil
	request.ticket.Done = func(loaded *asset.Loaded, err error) {
		request.loaded, request.err = loaded, err
		desk.post(Entry{event: resolved, lookup: request})
	}
	l.loads.Acquire(&request.ticket)
}

func (l *Ledger) withdraw(request **lookup) {
	if *request != nil {
		l.loads.Release(&(*request).ticket)
		*request = nil
	}
}

func (l *Ledger) resolve(request *lookup) {
	pending := &l.lookup
	if request.holder != nil {
		pending = request.holder.lookupOf(request.attachment)
	}
	if *pending != request {
		return
	}
	*pending = nil
	var set *Set
	if request.err == nil {
		set = l.setFor(request.loaded.Key, request.loaded.Value, &request.ticket)
	} else {
		l.loads.Release(&request.ticket)
	}
	if request.holder != nil {
		l.offer(request.attachment, set, request.err)
		// The set keeps the ticket, and with it this request: it must not keep the room.
		request.holder, request.attachment = nil, Attachment{}
		return
	}
	l.openCounter(set, request.version)
	if request.err != nil {
		l.failWaiting(request.err)
	}
}

// setFor returns the set for an asset, and takes over the ticket.
func (l *Ledger) setFor(key asset.Key, definition any, ticket *asset.Ticket) *Set {
	for _, set := range l.sets {
		if set.key == key {
			if ticket != nil {
				l.loads.Release(ticket)
			}
			return set
		}
	}
	set := &Set{desk: &l.desk, key: key, definition: definition, ticket: ticket}
	l.sets = append(l.sets, set)
	return set
}

func (l *Ledger) offer(attachment Attachment, set *Set, err error) {
	holder := attachment.holder
	// The current version's objects stay warm after their last stash has gone.
	if version := attachment.Version.Number; l.counter == nil && set != nil && version == l.loads.Peek().Number {
		l.withdraw(&l.lookup)
		l.openCounter(set, version)
	}
	switch {
	case attachment.ahead:
		l.use(&holder.offered, set)
	case attachment.Version != holder.stash.tenant.Version():
		// The room has moved on meanwhile.
		return
	default:
		l.assign(holder, set)
		l.review(holder)
	}
	holder.mail(offer{stash: holder.stash, version: attachment.Version.Number, ahead: attachment.ahead, set: set, err: err})
}

// openCounter makes set, which may be nil, the one for preloads and for borrowers outside a room.
func (l *Ledger) openCounter(set *Set, version int) {
	var previous *Set
	if l.counter != nil {
		previous = l.counter.set
	}
	if previous != nil && set != nil && set != previous {
		l.rewarm(min(l.config().Count, previous.live))
	}
	l.use(&previous, set)
	l.counter = nil
	if set != nil {
		l.counter = &Counter{set: set, version: version}
	}
}

// keepCounterCurrent loads the asset for those who wait, and again when the content has changed.
// It returns the current set, or nil while there is none.
func (l *Ledger) keepCounterCurrent() *Set {
	if l.counter == nil && len(l.waiters)+len(l.preloads) == 0 {
		l.withdraw(&l.lookup)
		return nil
	}
	newest := l.loads.Peek()
	if l.counter != nil && l.counter.version == newest.Number {
		return l.counter.set
	}
	if set := l.knownSet(newest); set != nil {
		l.openCounter(set, newest.Number)
		return set
	}
	if l.lookup != nil && l.lookup.version == newest.Number {
		l.lookup.prioritise(l.loads, l.counterPriority())
		return nil
	}
	l.withdraw(&l.lookup)
	version := l.loads.Current()
	defer version.Release()
	l.lookup = &lookup{}
	l.start(l.lookup, version, l.counterPriority())
	return nil
}

func (l *Ledger) counterPriority() int {
	rank := l.preloadRank()
	if rank.Urgent || len(l.waiters) > 0 {
		return UrgentPriority
	}
	return rank.Priority
}

// failWaiting ends every waiter and preload.
func (l *Ledger) failWaiting(err error) {
	for _, waiter := range l.waiters {
		waiter.Refuse(err)
	}
	for _, preload := range l.preloads {
		l.endPreload(preload, err)
	}
	l.waiters, l.preloads = nil, nil
}
