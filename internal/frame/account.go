package frame

import (
	"sync/atomic"
	"time"
)

// Commons is the part of the current frame's budget that the coordinator has granted to nobody.
// Whoever has just become busy draws on it, instead of waiting a round trip for a grant.
type Commons struct {
	remainder atomic.Int64
	frame     atomic.Uint64
	// resting is set while no frame timer runs. Whoever clears it must wake the coordinator.
	resting atomic.Bool
}

func (c *Commons) draw(want time.Duration) time.Duration {
	for {
		left := c.remainder.Load()
		drawn := min(int64(want), left)
		if drawn <= 0 {
			return 0
		}
		if c.remainder.CompareAndSwap(left, left-drawn) {
			return time.Duration(drawn)
		}
	}
}

// refund is ignored once the frame is over, so that time never piles up.
func (c *Commons) refund(frame uint64, unspent time.Duration) {
	if unspent != 0 && c.frame.Load() == frame {
		c.remainder.Add(int64(unspent))
	}
}

// Account is a room's claim on the frames. The room calls its methods, and the coordinator reads
// and grants through its atomics.
type Account struct {
	commons *Commons

	priority atomic.Int64
	grant    atomic.Int64
	// asked is what the room's ticks have asked for since the last frame.
	asked   atomic.Int64
	backlog atomic.Bool
	listed  atomic.Bool

	// The coordinator's.
	claim claim
}

// NewAccount returns an account with no backlog.
func NewAccount(commons *Commons) *Account { return &Account{commons: commons} }

// SetPriority takes effect in the next frame.
func (a *Account) SetPriority(priority int) { a.priority.Store(int64(priority)) }

// Allowance is the time that one tick may spend.
type Allowance struct {
	granted, drawn time.Duration
	frame          uint64
}

// Time returns the whole allowance.
func (a Allowance) Time() time.Duration { return a.granted + a.drawn }

// Allow returns up to want, from the grant and then from the commons. Settle must follow.
func (a *Account) Allow(want time.Duration) Allowance {
	a.asked.Add(int64(want))
	allowance := Allowance{frame: a.commons.frame.Load(), granted: min(want, max(time.Duration(a.grant.Load()), 0))}
	allowance.drawn = a.commons.draw(want - allowance.granted)
	return allowance
}

// Settle records what a tick spent and whether work is left. It reports whether the coordinator
// must be told, which is at most once per spell of work.
func (a *Account) Settle(allowance Allowance, spent time.Duration, backlog bool) (tell bool) {
	fromGrant := min(spent, allowance.granted)
	a.grant.Add(-int64(fromGrant))
	unspent := max(allowance.drawn-(spent-fromGrant), 0)
	if !backlog {
		unspent += max(time.Duration(a.grant.Swap(0)), 0)
	}
	a.commons.refund(allowance.frame, unspent)
	a.backlog.Store(backlog)
	woke := a.commons.resting.Load() && a.commons.resting.Swap(false)
	return backlog && !a.listed.Swap(true) || woke
}

// Close gives up the claim. It is safe on any goroutine.
func (a *Account) Close() { a.backlog.Store(false) }

// Exhausted reports that nothing can be spent before the next frame.
func (a *Account) Exhausted() bool { return a.grant.Load() <= 0 && a.commons.remainder.Load() <= 0 }
