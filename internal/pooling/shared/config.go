package shared

import (
	"errors"
	"fmt"
	"math"
)

// MaxCount bounds a preload's count and a stash's reserve, so that a slip of the keyboard in a
// manifest is an error and not the end of the machine's memory.
const MaxCount = 1 << 24

// Unlimited is the limit of a pool with no maximum. It is small enough to add to.
const Unlimited = math.MaxInt64 / 4

// Config has the fields of pool.Config, which documents them.
type Config struct {
	Location   string
	Count      int
	Priority   int
	AutoExpand bool
	Max        int
}

// Check refuses a config that can't be honoured.
func (c Config) Check() error {
	switch {
	case c.Count < 0 || c.Count > MaxCount:
		return fmt.Errorf("the Count %d is not between 0 and %d", c.Count, MaxCount)
	case c.Max < 0:
		return fmt.Errorf("the Max %d is negative", c.Max)
	case c.Max > 0 && c.Count > c.Max:
		return fmt.Errorf("the Count %d is above the Max %d", c.Count, c.Max)
	case c.Count == 0 && !c.AutoExpand:
		return errors.New("a Count of 0 without AutoExpand leaves the pool no objects")
	}
	return nil
}

// Merge returns a config that satisfies both.
func (c Config) Merge(other Config) Config {
	merged := Config{
		Location:   c.Location,
		Count:      max(c.Count, other.Count),
		Priority:   max(c.Priority, other.Priority),
		AutoExpand: c.AutoExpand || other.AutoExpand,
	}
	// A maximum that either states must hold, as far as the larger count allows.
	if stated := max(c.Max, other.Max); stated > 0 {
		merged.Max = max(stated, merged.Count)
	}
	return merged
}

// Ceiling is the stated maximum.
func (c Config) Ceiling() int64 {
	if c.Max == 0 {
		return Unlimited
	}
	return int64(c.Max)
}

// Limit returns how many objects a pool that has existing ones may grow to.
func (c Config) Limit(existing int64) int64 {
	if c.AutoExpand {
		return c.Ceiling()
	}
	return min(max(int64(c.Count), existing), c.Ceiling())
}
