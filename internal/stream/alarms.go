package stream

import (
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/greenroom/greenroom/internal/base/heap"
)

// firstRetry doubles after each failure, up to lastRetry.
const firstRetry, lastRetry = 250 * time.Millisecond, 16 * time.Second

// alarm is a retry. It goes by the real clock, since a lockstep room's time stands still while it waits.
type alarm struct {
	ring func()
	at   time.Duration
	// waits is nil until the first failure.
	waits    *backoff.ExponentialBackOff
	position heap.Position
}

func (a *alarm) Before(other *alarm) bool { return a.at < other.at }
func (a *alarm) Position() *heap.Position { return &a.position }

func (a *alarm) set() bool { return a.position.Held() }

// succeeded has the next failure start again from the shortest wait.
func (a *alarm) succeeded() { a.waits = nil }

// alarms are a stream's pending retries.
type alarms struct {
	pending heap.Heap[*alarm]
}

// backOff sets an alarm that isn't set, for later than the last time.
func (a *alarms) backOff(retry *alarm, now time.Duration) {
	if retry.set() {
		return
	}
	if retry.waits == nil {
		retry.waits = &backoff.ExponentialBackOff{InitialInterval: firstRetry, Multiplier: 2, MaxInterval: lastRetry}
	}
	retry.at = now + retry.waits.NextBackOff()
	a.pending.Add(retry)
}

func (a *alarms) cancel(retry *alarm) { a.pending.Remove(retry) }

func (a *alarms) next() (at time.Duration, set bool) {
	if a.pending.Len() == 0 {
		return 0, false
	}
	return a.pending.First().at, true
}

// ring takes a clock, and not a reading, so that a tick with no alarm reads none.
func (a *alarms) ring(source interface{ clock() time.Duration }) {
	const perTick = 64
	if a.pending.Len() == 0 {
		return
	}
	now := source.clock()
	for rung := 0; rung < perTick && a.pending.Len() > 0 && a.pending.First().at <= now; rung++ {
		due := a.pending.First()
		a.pending.Remove(due)
		due.ring()
	}
}

func (s *Stream) backOff(retry *alarm) { s.alarms.backOff(retry, s.clock()) }
