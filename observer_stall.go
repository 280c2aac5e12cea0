package greenroom

import (
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/pooling/stash"
)

// StallPhase says which news a [Stall] brings.
type StallPhase uint8

// Every StallBegan is followed by one StallEnded, also if the observer leaves or the stream closes.
const (
	StallBegan StallPhase = iota
	StallProgressed
	StallEnded
)

// Stall is news of an observer that has reached a chunk which is not ready.
type Stall struct {
	Observer *Observer
	Phase    StallPhase
	// Chunk names one of the chunks that it waits for. It is empty at the end, and while the level
	// itself is loading.
	Chunk string
	// Progress goes from 0 to 1.
	Progress float64
	// Waited is the room time since the stall began.
	Waited time.Duration
}

// streamStalls is the safety net.
type streamStalls struct {
	// doubtful is a queue of the observers whose stall may have begun, progressed or ended.
	doubtful, stalled        []*Observer
	unplanned, observersMade int
	// progressDue has some of the stalled observers looked at again, from progressCursor on, and
	// groundChanged all observers.
	progressDue, groundChanged bool
	progressCursor             int

	hurriedPins    []*Pin
	hurriedChunks  []*Chunk
	hurriedPrefabs []*prefab
	hurries        int64
	loading        bool
}

func (o *Observer) doubt() {
	if s := o.stream; !o.doubtful {
		o.doubtful, s.doubtful = true, append(s.doubtful, o)
		if !s.planning {
			s.wake()
		}
	}
}

func (s *Stream) hasStallWork() bool {
	return len(s.doubtful) > 0 || s.groundChanged || s.progressDue && len(s.stalled) > 0
}

func (s *Stream) checkStalls() {
	if s.groundChanged {
		for _, observer := range s.planner.Observers() {
			observer.Owner.(*Observer).doubt()
		}
	} else if s.progressDue {
		for range min(len(s.stalled), observersPerStep) {
			s.progressCursor = (s.progressCursor + 1) % len(s.stalled)
			s.stalled[s.progressCursor].doubt()
		}
	}
	s.progressDue, s.groundChanged = false, false
	began, stalled, count := s.totals.Stalls, len(s.stalled), min(len(s.doubtful), observersPerStep)
	for number := range count {
		s.doubtful[number].checkStall()
	}
	s.doubtful = slices.Delete(s.doubtful, 0, count)
	// For a crowd, once per tick must do.
	if changed := began != s.totals.Stalls || stalled != len(s.stalled); changed && s.config.LoadOnStall && len(s.stalled) <= observersPerStep {
		s.promote()
	}
}

// survey returns one chunk that the observer lacks, and the progress of all that it needs.
func (o *Observer) survey(wholeRadius bool) (missing *Chunk, progress float64) {
	count := 0
	for entry := range o.inner.Surroundings(wholeRadius) {
		chunk := chunkOf(entry)
		if chunk != nil && !chunk.ready() && (missing == nil || entry.Underfoot()) {
			missing = chunk
		}
		count, progress = count+1, progress+chunk.progress()
	}
	return missing, progress / float64(max(count, 1))
}

func (o *Observer) checkStall() {
	s := o.stream
	o.doubtful = false
	gone := o.inner.Removed() || s.closing
	if o.unplanned && (gone || s.level != nil && o.inner.Located()) {
		o.unplanned = false
		s.unplanned--
	}
	news, stalled := Stall{Observer: o, Phase: StallProgressed}, !gone && s.level == nil
	if !gone && s.level != nil {
		if o.unplanned {
			// The planner will say when it has looked at the new place.
			return
		}
		var missing *Chunk
		missing, news.Progress = o.survey(false)
		if s.config.LoadOnStall && (missing != nil || o.Stalled()) {
			missing, news.Progress = o.surveyArea(missing)
		}
		if stalled = missing != nil; stalled {
			if news.Chunk = missing.info.Name; o.stalledOn != missing {
				o.stalledOn, missing.stalling = missing, append(missing.stalling, o)
			}
		}
	}
	switch {
	case stalled && !o.Stalled():
		s.stalled = append(s.stalled, o)
		o.stallSeat, o.stallBegan, news.Phase = len(s.stalled), s.room.Now(), StallBegan
		s.totals.Stalls++
		for entry := range o.inner.Surroundings(false) {
			s.rerank(chunkOf(entry))
		}
	case !stalled && o.Stalled():
		last := len(s.stalled) - 1
		s.stalled[o.stallSeat-1] = s.stalled[last]
		s.stalled[last].stallSeat = o.stallSeat
		s.stalled, o.stallSeat, news.Phase, news.Progress = slices.Delete(s.stalled, last, last+1), 0, StallEnded, 1
	case !stalled || news.Progress == o.progress:
		return
	}
	if o.progress, news.Waited = news.Progress, s.room.Now()-o.stallBegan; s.config.OnStall != nil {
		s.notify(func() { s.config.OnStall(news) })
	}
}

// surveyArea is survey for loading mode, which waits for the whole active radius, but not for a
// failed chunk that the observer hasn't reached.
func (o *Observer) surveyArea(underfoot *Chunk) (missing *Chunk, progress float64) {
	_, progress = o.survey(true)
	if underfoot != nil {
		return underfoot, progress
	}
	for entry := range o.inner.Surroundings(true) {
		if chunk := chunkOf(entry); chunk.worthHurrying() {
			return chunk, progress
		}
	}
	return nil, 1
}

func (c *Chunk) worthHurrying() bool {
	return c != nil && !c.ready() && (c.stream.lockstep || c.State() != ChunkFailed)
}

// promote holds the room in loading mode while a stall or a hurried pin waits for something, and
// puts what they wait for first.
func (s *Stream) promote() {
	stalls := s.config.LoadOnStall && len(s.stalled) > 0
	if !stalls && !s.loading && !s.room.GameLoading() && len(s.hurriedPins)+len(s.hurriedChunks) == 0 {
		return
	}
	var chunks []*Chunk
	s.hurriedPins = slices.DeleteFunc(s.hurriedPins, func(pin *Pin) bool {
		for _, entry := range pin.inner.Entries() {
			if chunk := chunkOf(entry); chunk.worthHurrying() && !pin.reached(entry) {
				chunks = append(chunks, chunk)
			}
		}
		return pin.released || pin.Ready() || s.closing
	})
	for _, observer := range s.stalled {
		for entry := range observer.inner.Surroundings(true) {
			if chunk := chunkOf(entry); stalls && chunk.worthHurrying() {
				chunks = append(chunks, chunk)
			}
		}
	}
	waiting := len(chunks) > 0
	for number := 0; s.room.GameLoading() && number < len(s.chunks); number++ {
		if chunk := s.chunks[number]; chunk.awaited {
			chunks = append(chunks, chunk)
		}
	}
	s.hurry(chunks)
	levelPending := s.level == nil && s.err == nil && (stalls || len(s.hurriedPins) > 0)
	if (levelPending || s.room.GameLoading()) && s.nextLevel != nil {
		s.nextLevel.Prioritise(stash.UrgentPriority)
	}
	if loading := !s.closing && (waiting || levelPending); loading != s.loading {
		s.loading = loading
		s.room.HoldLoading(loading)
	}
}

// hurry promotes the loads of chunks and suspends the pacing of their pools. Whatever it did that
// for before, and doesn't now, is restored.
func (s *Stream) hurry(chunks []*Chunk) {
	s.hurries++
	for _, chunk := range chunks {
		if chunk.hurriedRound = s.hurries; !chunk.hurried {
			chunk.hurried, s.hurriedChunks = true, append(s.hurriedChunks, chunk)
			s.rerank(chunk)
		}
		for _, need := range chunk.needs {
			if shared := need.prefab; shared.reserve > 0 {
				if shared.hurriedRound = s.hurries; !shared.urgent {
					shared.urgent, s.hurriedPrefabs = true, append(s.hurriedPrefabs, shared)
					shared.demand()
				}
			}
		}
	}
	s.hurriedChunks = slices.DeleteFunc(s.hurriedChunks, func(chunk *Chunk) bool {
		if chunk.hurried = chunk.hurriedRound == s.hurries; !chunk.hurried {
			s.rerank(chunk)
		}
		return !chunk.hurried
	})
	s.hurriedPrefabs = slices.DeleteFunc(s.hurriedPrefabs, func(shared *prefab) bool {
		if shared.urgent = shared.hurriedRound == s.hurries; !shared.urgent && shared.reserve > 0 {
			shared.demand()
		}
		return !shared.urgent
	})
}
