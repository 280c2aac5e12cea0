// Package frame divides time: the process's budget among rooms and builders, and a room's share
// among its steps. Nothing here starts a goroutine or a timer.
package frame

import "time"

// Clock measures from a pipeline's start. Reading it costs one monotonic clock read, half of what
// time.Now costs.
type Clock struct{ start time.Time }

// NewClock starts at zero.
func NewClock() Clock { return Clock{start: time.Now()} }

// Now returns the time since the start.
func (c *Clock) Now() time.Duration { return time.Since(c.start) }

// Wall converts a reading to a time of day.
func (c *Clock) Wall(reading time.Duration) time.Time { return c.start.Add(reading) }

// Forever is a time limit that is never reached, and that is safe to add to a reading.
const Forever = time.Duration(1 << 61)

// Estimate predicts how long a step takes. It is the shorter of the last two, so that one pause of
// the garbage collector doesn't make the next slices end early.
type Estimate struct{ last, expected time.Duration }

// Observe records a step.
func (e *Estimate) Observe(took time.Duration) { e.expected, e.last = min(e.last, took), took }

// Expected returns the prediction, which is zero until two steps have run.
func (e *Estimate) Expected() time.Duration { return e.expected }
