package stream

import (
	"math"
	"time"

	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// timer is the end of a resident's life or of its removal.
type timer struct {
	resident *resident
	at       time.Duration
	position heap.Position
}

func (t *timer) Before(other *timer) bool {
	return t.at < other.at || t.at == other.at && t.resident.queued.Before(&other.resident.queued)
}

func (t *timer) Position() *heap.Position { return &t.position }

// timers are those of active chunks. Any other is only a time in its record, which its chunk looks at
// when it activates, so it costs nothing while it waits.
type timers struct {
	stream *Stream
	// epoch is what the timers' clock read at room time zero: nothing, or with a store the time since 1970.
	epoch   time.Duration
	running heap.Heap[*timer]
	// due is set while a timer waits for its step.
	due bool
}

func (ts *timers) now() time.Duration { return ts.epoch + ts.stream.room.Now() }

// after returns the reading that the clock will have after a while. It is never zero.
func (ts *timers) after(wait time.Duration) time.Duration {
	now := ts.now()
	return max(now+min(wait, math.MaxInt64-now), 1)
}

// set replaces a resident's timer. A time of zero sets none.
func (ts *timers) set(kept *resident, at time.Duration) {
	ts.cancel(kept)
	if at != 0 && kept.round == ts.stream.records.round {
		kept.timer.at = at
		ts.running.Add(&kept.timer)
	}
}

func (ts *timers) cancel(kept *resident) { ts.running.Remove(&kept.timer) }

func (ts *timers) clear() { ts.running, ts.due = heap.Heap[*timer]{}, false }

func (ts *timers) left() (wait time.Duration, set bool) {
	if ts.running.Len() == 0 {
		return 0, false
	}
	return ts.running.First().at - ts.now(), true
}

func (ts *timers) beginTick() {
	wait, set := ts.left()
	ts.due = set && wait <= 0 && !ts.stream.closing
}

func (ts *timers) step() {
	ts.beginTick()
	if !ts.due {
		return
	}
	kept, r := ts.running.First().resident, &ts.stream.records
	ts.cancel(kept)
	if kept.Kind == state.Designed {
		r.cameHome(kept)
	} else {
		ts.admit(kept)
	}
	ts.beginTick()
}

// admit applies a resident's timers in an active chunk, and reports whether it is still as it was.
func (ts *timers) admit(kept *resident) (unchanged bool) {
	if kept.Expires == 0 && kept.Returns == 0 {
		return true
	}
	r := &ts.stream.records
	switch now := ts.now(); {
	case kept.Expired(now):
		r.remove(kept, 0)
	case kept.Returns == 0:
		ts.set(kept, kept.Expires)
		return true
	case kept.Returns <= now:
		kept.sendHome()
		r.rehouse(kept)
	default:
		ts.set(kept, kept.Returns)
		return true
	}
	return false
}
