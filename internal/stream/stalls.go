package stream

import (
	"time"

	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/stream/planner"
)

// StallPhase has the values of greenroom.StallPhase.
type StallPhase uint8

// The phases.
const (
	StallBegan StallPhase = iota
	StallProgressed
	StallEnded
)

// Stall has the fields of greenroom.Stall.
type Stall struct {
	Observer *Observer
	Phase    StallPhase
	Chunk    string
	Progress float64
	Waited   time.Duration
}

// crowdSize is how many observers may be stalled before their news must take turns with the work that ends it.
const crowdSize = 8

// stall is one observer's wait. It is listed among the stalled for as long as that lasts.
type stall struct {
	roster.Index
	observer *Observer
	// queued is set while it waits to be looked at, and unplanned until it first has been since the
	// observer was put somewhere.
	queued, unplanned bool
	// untold is the news of its beginning, while the tick may yet end it.
	untold *Stall
	// on is the chunk that will tell it when the wait is over, and last the latest that it has waited for.
	on, last *Chunk
	// searched is the neighbour that it last looked at, of a great many.
	searched int
	began    time.Duration
	progress float64
	// unread counts its news that the game has yet to get.
	unread int
}

// stalls know who waits for what.
type stalls struct {
	stream    *Stream
	observers roster.Roster[*Observer]
	stalled   roster.Roster[*stall]
	// rechecks are the observers whose stall may have begun, progressed or ended.
	rechecks        fifo.Queue[*Observer]
	unplanned, made int
	// progressDue has some of the stalled observers looked at again, from cursor on, and
	// groundChanged all observers. A crowd of those takes many steps, and unchecked counts the rest.
	progressDue, groundChanged bool
	cursor, unchecked          int
	// released are crowds whose chunk is no longer awaited.
	released fifo.Queue[*Observer]

	// fresh are the stalls that may have untold news.
	fresh fifo.Queue[*stall]
	// news is that of a crowd. A few stalls are told of like anything else.
	news fifo.Queue[Stall]
}

func (o *Observer) recheck() {
	s := o.stream
	if o.stall.queued {
		return
	}
	o.stall.queued = true
	s.stalls.rechecks.Push(o)
	if !s.scheduler.planning {
		s.scheduler.wake()
	}
}

// lacking reports that an observer who needs a chunk, which may be nil, has to wait for it.
func (c *Chunk) lacking() bool { return c != nil && !c.ready() && !c.elsewhere() }

func (ss *stalls) recheckStalled() {
	if ss.crowd(ss.stalled.Len()) {
		ss.groundChanged = true
		return
	}
	for each := range ss.stalled.All() {
		each.observer.recheck()
	}
}

// crowd reports that so many observers are too many for one step.
func (ss *stalls) crowd(observers int) bool {
	return observers > sweepAtOnce && ss.stream.timing.budgetsAll()
}

func (ss *stalls) becameAwaited(chunk *Chunk) {
	// A chunk can stop being ready under an observer who hasn't moved.
	ss.groundChanged = ss.groundChanged || chunk.entry.Underfoot()
}

func (ss *stalls) ceasedToBeAwaited(chunk *Chunk) {
	if ss.crowd(chunk.stalling.Len()) {
		ss.released.Take(&chunk.stalling)
		ss.stream.scheduler.wake()
	}
	for chunk.stalling.Len() > 0 {
		chunk.stalling.Pop().release()
	}
}

func (o *Observer) release() {
	o.stall.on = nil
	o.recheck()
}

// owesChecks reports that some observer's stall may have begun or ended.
func (ss *stalls) owesChecks() bool {
	return ss.rechecks.Len()+ss.released.Len()+ss.unchecked > 0 || ss.groundChanged
}

// recheckAll goes through a crowd from the last, so that one who leaves makes it miss no other.
func (ss *stalls) recheckAll() {
	if ss.unchecked == 0 && !ss.crowd(ss.observers.Len()) {
		ss.groundChanged = false
		for observer := range ss.observers.All() {
			observer.recheck()
		}
		return
	}
	if ss.unchecked == 0 {
		ss.unchecked, ss.groundChanged = ss.observers.Len(), false
	}
	ss.unchecked = min(ss.unchecked, ss.observers.Len())
	for end := max(ss.unchecked-observersPerStep, 0); ss.unchecked > end; {
		ss.unchecked--
		ss.observers.At(ss.unchecked).recheck()
	}
}

func (ss *stalls) hasWork() bool {
	return ss.owesChecks() || ss.progressDue && ss.stalled.Len() > 0
}

func (ss *stalls) step() {
	s := ss.stream
	for range min(ss.released.Len(), observersPerStep) {
		ss.released.Pop().release()
	}
	if ss.groundChanged || ss.unchecked > 0 {
		ss.recheckAll()
	} else if ss.progressDue {
		for range min(ss.stalled.Len(), observersPerStep) {
			ss.cursor = (ss.cursor + 1) % ss.stalled.Len()
			ss.stalled.At(ss.cursor).observer.recheck()
		}
	}
	ss.progressDue = false
	changed := false
	for range min(ss.rechecks.Len(), observersPerStep) {
		observer := ss.rechecks.Pop()
		was := observer.Stalled()
		ss.check(observer)
		changed = changed || was != observer.Stalled()
	}
	// For a crowd, once per tick must do.
	if changed && s.config.LoadOnStall && ss.stalled.Len() <= observersPerStep {
		s.hurry.promote()
	}
}

// maxSurveyed bounds the chunks by which the progress of one observer's whole radius is judged.
const maxSurveyed = 512

// survey returns one chunk that the observer lacks, and the progress of all that it needs.
func (o *Observer) survey(wholeRadius bool) (missing *Chunk, progress float64) {
	count := 0
	for entry := range o.inner.Surroundings(wholeRadius) {
		chunk := o.stream.chunks.of(entry)
		if chunk.lacking() && (missing == nil || entry.Underfoot()) {
			missing = chunk
		}
		count++
		progress += chunk.progress()
		if wholeRadius && count == maxSurveyed {
			break
		}
	}
	return missing, progress / float64(max(count, 1))
}

// surveyArea is survey for loading mode, which waits for the whole active radius, but not for a
// failed chunk that the observer hasn't reached.
func (o *Observer) surveyArea(underfoot *Chunk) (missing *Chunk, progress float64) {
	_, progress = o.survey(true)
	if underfoot != nil {
		return underfoot, progress
	}
	if tally := o.inner.Tally(); tally != nil {
		return o.oneOfMany(tally), progress
	}
	for entry := range o.inner.Surroundings(true) {
		if chunk := o.stream.chunks.of(entry); chunk.worthHurrying() {
			return chunk, progress
		}
	}
	return nil, 1
}

// oneOfMany returns a chunk to name a stall by, if a huge radius lacks any. Until its search comes to one,
// that is the last that it found.
func (o *Observer) oneOfMany(tally *planner.Tally) *Chunk {
	chunks, own := &o.stream.chunks, &o.stall
	if chunks.lackingIn(tally) <= tally.Count(planner.Failed) {
		return nil
	}
	for range min(o.inner.Neighbours(), maxSurveyed) {
		own.searched %= o.inner.Neighbours()
		if chunk := chunks.of(o.inner.Needed(own.searched)); chunk.worthHurrying() {
			return chunk
		}
		own.searched++
	}
	return own.last
}

func (ss *stalls) check(o *Observer) {
	s, own := ss.stream, &o.stall
	own.queued = false
	gone := o.inner.Removed() || s.closing
	if own.unplanned && (gone || s.level.loaded() && o.inner.Located()) {
		own.unplanned = false
		ss.unplanned--
	}
	news := Stall{Observer: o, Phase: StallProgressed}
	var missing *Chunk
	if !gone && s.level.loaded() {
		if own.unplanned {
			// The planner will say when it has looked at the new place.
			return
		}
		missing, news.Progress = o.survey(false)
		if s.config.LoadOnStall && (missing != nil || o.Stalled()) {
			missing, news.Progress = o.surveyArea(missing)
		}
	}
	if missing != nil {
		news.Chunk, own.last = missing.info.Name, missing
		if own.on != missing {
			own.on = missing
			missing.stalling.Push(o)
		}
	}
	switch stalled := missing != nil || !gone && !s.level.loaded(); {
	case stalled && !o.Stalled():
		ss.begin(own, news, missing)
	case !stalled && o.Stalled():
		ss.stalled.Remove(own)
		own.last = nil
		news.Phase, news.Progress = StallEnded, 1
		if own.untold == nil {
			ss.tell(news)
		}
		own.untold = nil
	case stalled && news.Progress != own.progress && own.untold == nil && own.unread == 0:
		ss.tell(news)
	}
}

func (ss *stalls) begin(own *stall, news Stall, missing *Chunk) {
	s := ss.stream
	ss.stalled.Add(own)
	own.began, news.Phase = s.room.Now(), StallBegan
	for entry := range own.observer.inner.Surroundings(false) {
		s.scheduler.rerank(s.chunks.of(entry))
	}
	// A chunk that only has to spawn may be ready before the game could hold anybody.
	if missing != nil && missing.usable() && s.timing.showsLoading() {
		own.untold = &news
		ss.fresh.Push(own)
		return
	}
	ss.tell(news)
}

// endTick tells of the stalls that have outlasted the tick in which they began.
func (ss *stalls) endTick() {
	for ss.fresh.Len() > 0 {
		own := ss.fresh.Pop()
		if news := own.untold; news != nil {
			own.untold = nil
			ss.tell(*news)
		}
	}
}

func (ss *stalls) tell(news Stall) {
	s, own := ss.stream, &news.Observer.stall
	own.progress, news.Waited = news.Progress, s.room.Now()-own.began
	if news.Phase == StallBegan {
		s.totals.Stalls++
	}
	switch {
	case s.config.OnStall == nil:
	case ss.stalled.Len() <= crowdSize && !ss.hasNews():
		s.notices.add(func() { s.config.OnStall(news) })
	default:
		own.unread++
		ss.news.Push(news)
		s.scheduler.wake()
	}
}

func (ss *stalls) hasNews() bool { return ss.news.Len() > 0 }

func (ss *stalls) tellOne() {
	s := ss.stream
	if s.notices.waiting.Len() > 0 {
		// It may be earlier news of the same stall.
		s.notices.deliverOne()
		return
	}
	news := ss.news.Pop()
	news.Observer.stall.unread--
	s.notices.run(func() { s.config.OnStall(news) })
}
