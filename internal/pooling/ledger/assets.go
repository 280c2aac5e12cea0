package ledger

import (
	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pooling/shared"
	"github.com/greenroom/greenroom/messages"
)

// lookup finds the set that a content version gives, for a holder or for the pool itself.
type lookup struct {
	ticket   asset.Ticket
	priority int
	version  int
	// attach is zero for the pool's own lookup.
	attach messages.Attach
}

func (k *lookup) prioritise(loads Loads, priority int) {
	if priority != k.priority {
		k.priority = priority
		loads.Prioritise(&k.ticket, priority)
	}
}

// Attach starts serving a stash, or prepares it for another content version.
func (l *Ledger) Attach(attach messages.Attach) {
	defer attach.Version.Release()
	if attach.Demanded.Holder.Dismissed {
		return
	}
	l.named = l.named || attach.Handle.Kind != nil
	h := l.admit(attach.Demanded.Holder)
	if attach.Handle.Kind == nil && !h.ofStream {
		h.ofStream = true
		l.streams++
	}
	if attach.Demanded.Serial > h.serial {
		l.Demand(attach.Demanded)
	}
	h.mail(messages.Welcome{Pool: l.pool})
	pending := &h.lookup
	if attach.Ahead {
		pending = &h.ahead
	}
	l.withdraw(pending)
	if known := l.knownSet(attach.Version); known != nil {
		l.offer(h, attach, known, nil)
		return
	}
	*pending = &lookup{attach: attach}
	l.start(*pending, attach.Version, h.loadPriority())
}

// knownSet returns the set for a version, if that needs no load.
func (l *Ledger) knownSet(version *asset.Version) *set {
	switch {
	case l.pool.Kind.Asset == nil:
		return l.setFor(asset.Key{}, l.pool.Kind.Prototype, nil)
	case l.current != nil && l.current.Version == version.Number:
		return l.currentSet()
	}
	return nil
}

func (l *Ledger) currentSet() *set {
	if l.current == nil {
		return nil
	}
	return l.setOf(l.current.Set)
}

func (l *Ledger) start(request *lookup, version *asset.Version, priority int) {
	pool, ticket := l.pool, &request.ticket
	request.version = version.Number
	request.priority = priority
	ticket.ID = asset.ID{Location: pool.Location, Type: pool.Kind.Asset}
	ticket.Version, ticket.Priority = version, priority
	// A pool that only streams have asked for must not keep its file in later content versions.
	ticket.Removable = !l.named && len(l.waiters) == 0 && l.history.Config == nil
	ticket.Done = func(loaded *asset.Loaded, err error) {
		pool.Post(messages.Resolved{Holder: request.attach.Demanded.Holder, Ticket: ticket, Loaded: loaded, Err: err})
	}
	l.loads.Acquire(ticket)
}

func (l *Ledger) withdraw(request **lookup) {
	if *request != nil {
		l.loads.Release(&(*request).ticket)
		*request = nil
	}
}

// takeLookup ends the lookup that a ticket belongs to, and returns nil if that has been withdrawn.
func (l *Ledger) takeLookup(h *holder, ticket *asset.Ticket) *lookup {
	places := []**lookup{&l.lookup}
	if h != nil {
		places = []**lookup{&h.lookup, &h.ahead}
	}
	for _, place := range places {
		if request := *place; request != nil && &request.ticket == ticket {
			*place = nil
			return request
		}
	}
	return nil
}

func (l *Ledger) resolve(answer messages.Resolved) {
	h := l.byStash[answer.Holder]
	request := l.takeLookup(h, answer.Ticket)
	if request == nil {
		return
	}
	var found *set
	if answer.Err == nil {
		found = l.setFor(answer.Loaded.Key, answer.Loaded.Value, answer.Ticket)
	} else {
		l.loads.Release(answer.Ticket)
	}
	if h != nil {
		l.offer(h, request.attach, found, answer.Err)
		// The set keeps the ticket, and with it this request, which must not keep the room.
		request.attach = messages.Attach{}
		return
	}
	l.makeCurrent(found, request.version)
	if answer.Err != nil {
		l.failWaiting(answer.Err)
	}
}

func (l *Ledger) offer(h *holder, attach messages.Attach, found *set, err error) {
	offer := messages.Offer{Version: attach.Version.Number, Ahead: attach.Ahead, Err: err}
	if found != nil {
		offer.Set = found.Set
	}
	// The current version's objects stay ready after their last stash has gone.
	if l.current == nil && found != nil && offer.Version == l.loads.Peek().Number {
		l.withdraw(&l.lookup)
		l.makeCurrent(found, offer.Version)
	}
	switch {
	case attach.Ahead:
		use(&h.offered, found)
	case attach.Version != h.stash.Mailbox.Version():
		// The room has moved on meanwhile.
		return
	default:
		l.assign(h, found)
		l.review(h)
	}
	h.mail(offer)
}

// makeCurrent makes a set, which may be nil, the one for preloads and for borrowers outside a room.
func (l *Ledger) makeCurrent(next *set, version int) {
	previous := l.currentSet()
	if previous != nil && next != nil && next != previous {
		l.preloadAgain(min(l.config().Count, previous.live))
	}
	use(&previous, next)
	l.current = nil
	if next != nil {
		l.current = &shared.Current{Set: next.Set, Version: version}
	}
}

// keepCurrent loads the asset for those who wait, and again when the content has changed. It
// returns the current set, or nil while there is none.
func (l *Ledger) keepCurrent() *set {
	if l.current == nil && len(l.waiters)+len(l.preloads) == 0 {
		l.withdraw(&l.lookup)
		return nil
	}
	newest := l.loads.Peek()
	if l.current != nil && l.current.Version == newest.Number {
		return l.currentSet()
	}
	if known := l.knownSet(newest); known != nil {
		l.makeCurrent(known, newest.Number)
		return known
	}
	if l.lookup != nil && l.lookup.version == newest.Number {
		l.lookup.prioritise(l.loads, l.loadPriority())
		return nil
	}
	l.withdraw(&l.lookup)
	version := l.loads.Current()
	defer version.Release()
	l.lookup = &lookup{}
	l.start(l.lookup, version, l.loadPriority())
	return nil
}

// streamHold tells the loader manager that streams are using a set's asset.
type streamHold struct {
	ticket asset.Ticket
	set    *set
}

// holdForStreams keeps such a hold on the current set for as long as a stream has a stash. The set's
// own ticket can't say that, since it lasts as long as any idle object.
func (l *Ledger) holdForStreams(current *set) {
	if l.streams == 0 || l.pool.Kind.Asset == nil {
		current = nil
	}
	if l.streamed != nil && l.streamed.set != current {
		l.loads.Release(&l.streamed.ticket)
		l.streamed = nil
	}
	if l.streamed == nil && current != nil {
		l.streamed = &streamHold{set: current, ticket: asset.Ticket{ID: current.ticket.ID, Removable: true, Streamed: true}}
		l.loads.Acquire(&l.streamed.ticket)
	}
}

func (l *Ledger) loadPriority() int {
	rank := l.preloadRank()
	if rank.Urgent || len(l.waiters) > 0 {
		return shared.UrgentPriority
	}
	return rank.Priority
}

// failWaiting ends every waiter and preload.
func (l *Ledger) failWaiting(err error) {
	for _, waiter := range l.waiters {
		waiter.Refuse(err)
	}
	for _, each := range l.preloads {
		l.endPreload(each, err)
	}
	l.waiters, l.preloads = nil, nil
}
