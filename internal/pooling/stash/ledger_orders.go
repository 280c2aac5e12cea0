package stash

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/frame"
)

// maxFailures of New in a row stop the building of reserves until a stash asks again.
const maxFailures = 3

// build makes objects on a builder until its set has reached a target.
type build struct {
	order  frame.Order
	set    *Set
	target atomic.Int64

	// The builder's, until it has posted built.
	made chain
	err  error

	// The ledger's. unseen is how many objects others were making when the build began.
	rank   frame.Rank
	unseen int64
}

func (b *build) Step() bool {
	if b.set.population.Load() >= b.target.Load() || !b.set.permit(true) {
		return false
	}
	item, err := b.set.make()
	if b.err = err; err != nil {
		return false
	}
	b.made.add(item)
	return true
}

func (b *build) Deliver(finished bool) {
	desk, items := b.set.desk, b.made
	b.made = chain{}
	if items.first != nil && !desk.note(Entry{event: made, items: items.first}) {
		for item := items.pop(); item != nil; item = items.pop() {
			item.destroy()
		}
	}
	if finished {
		desk.note(Entry{event: built, set: b.set})
	}
	if !desk.journal.Sealed() {
		desk.ring()
	}
}

// orderBuild starts, retargets or stops the build for set.
func (l *Ledger) orderBuild(set *Set, isCurrent bool) {
	rank, deficits, goal := frame.Rank{Priority: math.MinInt}, int64(0), int64(0)
	if isCurrent && len(l.preloads) > 0 {
		rank, goal = l.preloadRank(), l.preloadGoal()
	}
	for _, holder := range l.needy {
		if holder.set == set && holder.deficit() > 0 && !holder.blocked {
			deficits += int64(holder.deficit())
			rank.Priority = max(rank.Priority, int(holder.priority.Load()))
			rank.Urgent = rank.Urgent || holder.urgent.Load()
		}
	}
	job, population := set.build, set.population.Load()
	if job == nil {
		if deficits == 0 && goal <= population || l.desk.permits.free() <= 0 {
			return
		}
		job = &build{set: set, rank: rank, unseen: population - int64(set.live)}
		job.order = frame.Order{Location: l.desk.location, Work: job, Makes: true, Opens: deficits == 0 && l.openPreloads()}
	}
	if deficits > 0 {
		goal = max(goal, int64(set.live)+job.unseen+deficits)
	}
	job.target.Store(goal)
	// An order with nothing left to do must not wait for a frame to find that out.
	rank.Urgent = rank.Urgent || goal <= int64(set.live)
	switch {
	case set.build == nil:
		set.build = job
		l.builders.Place(&job.order, rank)
	case rank != job.rank:
		job.rank = rank
		l.builders.Rerank(&job.order, rank)
	}
}

func (l *Ledger) buildEnded(set *Set) {
	err := set.build.err
	set.build = nil
	if err == nil {
		return
	}
	l.desk.env.Log.Warn("object could not be made", "location", l.desk.location, "error", err)
	if l.counter != nil && l.counter.set == set {
		for _, preload := range l.preloads {
			preload.noteFailure(err)
		}
	}
	if set.failures++; set.failures < maxFailures {
		return
	}
	for _, holder := range l.needy {
		if holder.set == set && holder.deficit() > 0 && !holder.blocked {
			holder.blocked = true
			holder.mail(shortfall{holder.stash, err})
		}
	}
}

// scrapHeap is what waits for the Destroy and WrittenOff hooks.
type scrapHeap struct {
	condemned  chain
	writtenOff []*Item
	order      *frame.Order
	urgent     bool
	// awaited are answered once nothing is left to destroy.
	awaited []chan<- error
}

// scrapping destroys objects on a builder.
type scrapping struct {
	desk       *Desk
	left, done chain
}

func (s *scrapping) Step() bool {
	item := s.left.pop()
	if item != nil {
		item.destroy()
		s.done.add(item)
	}
	return item != nil
}

func (s *scrapping) Deliver(finished bool) {
	entry := Entry{event: scrapped, items: s.done.first}
	s.done = chain{}
	if finished {
		s.desk.note(entry)
		entry = Entry{event: scrapEnded}
	}
	s.desk.post(entry)
}

// reporting tells the game of written-off objects, on a builder. It keeps them in a slice, since
// their room may still be chaining them.
type reporting struct {
	desk  *Desk
	items []*Item
}

func (r *reporting) Step() bool {
	if len(r.items) == 0 {
		return false
	}
	runHook(r.desk, "WrittenOff", r.desk.kind.WrittenOff, r.items[0].value)
	r.items = r.items[1:]
	return true
}

func (*reporting) Deliver(bool) {}

// condemn queues an item for Destroy. Its place is freed after that, so that the game never sees
// more objects than the maximum.
func (l *Ledger) condemn(item *Item) {
	l.forget(item)
	item.set.scraps++
	l.scrap.condemned.add(item)
}

// condemnIdle condemns up to count idle items of set, and returns how many.
func (l *Ledger) condemnIdle(set *Set, count int64) (condemned int64) {
	for ; condemned < count; condemned++ {
		item := l.takeIdle(set)
		if item == nil {
			break
		}
		l.condemn(item)
	}
	return condemned
}

// writeOff frees the place of an item that the game may still be using.
func (l *Ledger) writeOff(item *Item) {
	if !item.standing.CompareAndSwap(pooled, gone) {
		l.move(item, detached, nil)
		return
	}
	l.forget(item)
	l.desk.permits.taken.Add(-1)
	l.desk.env.Totals.WrittenOff.Add(1)
	if l.desk.kind.WrittenOff != nil {
		l.scrap.writtenOff = append(l.scrap.writtenOff, item)
	}
}

func (l *Ledger) orderScrap() {
	heap := &l.scrap
	if len(heap.writtenOff) > 0 {
		work := &reporting{desk: &l.desk, items: heap.writtenOff}
		heap.writtenOff = nil
		l.builders.Place(&frame.Order{Location: l.desk.location, Work: work}, frame.Rank{Urgent: true})
	}
	// Whoever is blocked on a place or on the hook may be the one who would start the next frame.
	urgent := len(heap.awaited)+len(l.waiters) > 0 || l.preloadRank().Urgent
	for _, holder := range l.needy {
		urgent = urgent || holder.urgent.Load()
	}
	switch {
	case heap.order == nil && heap.condemned.first != nil:
		heap.order = &frame.Order{Location: l.desk.location, Work: &scrapping{desk: &l.desk, left: heap.condemned}}
		heap.condemned, heap.urgent = chain{}, urgent
		l.builders.Place(heap.order, frame.Rank{Urgent: urgent})
	case heap.order != nil && urgent && !heap.urgent:
		heap.urgent = true
		l.builders.Rerank(heap.order, frame.Rank{Urgent: true})
	case heap.order == nil && (!l.desk.destroyed.Load() || !l.building()):
		l.answerAwaited(nil)
	}
}

func (l *Ledger) answerAwaited(err error) {
	for _, done := range l.scrap.awaited {
		done <- err
	}
	l.scrap.awaited = nil
}

func (l *Ledger) building() bool {
	return slices.ContainsFunc(l.sets, func(set *Set) bool { return set.build != nil })
}
