package ledger

import (
	"math"
	"slices"

	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/pooling/shared"
	"github.com/greenroom/greenroom/messages"
)

// maxFailures of New in a row stop the building of reserves until a stash asks again.
const maxFailures = 3

// build is the ledger's record of an order to make objects.
type build struct {
	order frame.Order
	rank  frame.Rank
	// unseen is how many objects others were making when the build began.
	unseen int64
}

// orderBuild starts, retargets or stops the build for a set.
func (l *Ledger) orderBuild(of *set, isCurrent bool) {
	rank := frame.Rank{Priority: math.MinInt}
	var deficits, goal int64
	if isCurrent && len(l.preloads) > 0 {
		rank, goal = l.preloadRank(), l.preloadGoal()
	}
	for _, h := range l.needy {
		if h.set == of && h.deficit() > 0 && !h.blocked {
			deficits += int64(h.deficit())
			rank.Priority = max(rank.Priority, h.demand.Priority)
			rank.Urgent = rank.Urgent || h.demand.Urgent
		}
	}
	job, population := of.build, of.Population.Load()
	if job == nil {
		if deficits == 0 && goal <= population || l.pool.Permits.Free() <= 0 {
			return
		}
		job = &build{unseen: population - int64(of.live)}
		job.order = frame.Order{Location: l.pool.Location, Work: &making{set: of.Set}, Makes: true, Opens: deficits == 0 && l.markPreloadsOrdered()}
	}
	if deficits > 0 {
		goal = max(goal, int64(of.live)+job.unseen+deficits)
	}
	of.BuildTarget.Store(goal)
	// An order with nothing left to do must not wait for a frame to find that out.
	rank.Urgent = rank.Urgent || goal <= int64(of.live)
	switch {
	case of.build == nil:
		of.build = job
		l.builders.Place(&job.order, rank)
	case rank != job.rank:
		l.builders.Rerank(&job.order, rank)
	}
	job.rank = rank
}

func (l *Ledger) built(event messages.Built) {
	for item := event.Items.Pop(); item != nil; item = event.Items.Pop() {
		l.count(item)
		l.receive(item)
	}
	if !event.Last {
		return
	}
	of := l.setOf(event.Set)
	of.build = nil
	if event.Err != nil {
		l.buildFailed(of, event.Err)
	}
}

func (l *Ledger) buildFailed(of *set, err error) {
	l.pool.Env.ActorLog.Warn("object could not be made", "location", l.pool.Location, "error", err)
	if of == l.currentSet() {
		for _, each := range l.preloads {
			each.noteFailure(err)
		}
	}
	of.failures++
	if of.failures < maxFailures {
		return
	}
	for _, h := range l.needy {
		if h.set == of && h.deficit() > 0 && !h.blocked {
			h.blocked = true
			h.mail(messages.Shortfall{Err: err})
		}
	}
}

func (l *Ledger) building() bool {
	return slices.ContainsFunc(l.sets, func(each *set) bool { return each.build != nil })
}

// destroyQueue is what waits for the Destroy and WrittenOff hooks.
type destroyQueue struct {
	condemned shared.Chain
	// writtenOff is a slice because their room may still be putting the items in chains.
	writtenOff []*shared.Item
	order      *frame.Order
	urgent     bool
	// awaited are answered once nothing is left to destroy.
	awaited []chan<- error
}

// condemn queues an item for Destroy. Its place is freed after that, so that the game never sees
// more objects than the maximum.
func (l *Ledger) condemn(item *shared.Item) {
	l.forget(item)
	l.setOf(item.Set).condemned++
	l.destroyQueue.condemned.Add(item)
}

// condemnIdle condemns up to count idle items of a set, and returns how many.
func (l *Ledger) condemnIdle(of *set, count int64) (condemned int64) {
	for ; condemned < count; condemned++ {
		item := of.takeOne()
		if item == nil {
			break
		}
		l.condemn(item)
	}
	return condemned
}

func (l *Ledger) destroyed(event messages.Destroyed) {
	for item := event.Items.Pop(); item != nil; item = event.Items.Pop() {
		l.setOf(item.Set).condemned--
		l.pool.Permits.Taken.Add(-1)
	}
	if event.Last {
		l.destroyQueue.order = nil
	}
}

// writeOff frees the place of an item that the game may still be using.
func (l *Ledger) writeOff(item *shared.Item) {
	if !item.WriteOff() {
		l.detach(item, nil)
		return
	}
	l.forget(item)
	l.pool.Permits.Taken.Add(-1)
	l.pool.Env.Totals.WrittenOff.Add(1)
	if l.pool.Kind.WrittenOff != nil {
		l.destroyQueue.writtenOff = append(l.destroyQueue.writtenOff, item)
	}
}

func (l *Ledger) orderDestruction() {
	queue := &l.destroyQueue
	if len(queue.writtenOff) > 0 {
		work := &writingOff{pool: l.pool, items: queue.writtenOff}
		queue.writtenOff = nil
		l.builders.Place(&frame.Order{Location: l.pool.Location, Work: work}, frame.Rank{Urgent: true})
	}
	// Whoever is blocked on a place or on the hook may be the one who would start the next frame.
	urgent := len(queue.awaited)+len(l.waiters) > 0 || l.preloadRank().Urgent
	for _, h := range l.needy {
		urgent = urgent || h.demand.Urgent
	}
	switch {
	case queue.order == nil && queue.condemned.Len() > 0:
		queue.order = &frame.Order{Location: l.pool.Location, Work: &destroying{pool: l.pool, left: queue.condemned}}
		queue.condemned = shared.Chain{}
		queue.urgent = urgent
		l.builders.Place(queue.order, frame.Rank{Urgent: urgent})
	case queue.order != nil && urgent && !queue.urgent:
		queue.urgent = true
		l.builders.Rerank(queue.order, frame.Rank{Urgent: true})
	case queue.order == nil && (!l.pool.Destroyed.Load() || !l.building()):
		l.answerAwaited(nil)
	}
}

func (l *Ledger) answerAwaited(err error) {
	for _, done := range l.destroyQueue.awaited {
		done <- err
	}
	l.destroyQueue.awaited = nil
}
