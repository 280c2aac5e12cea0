package stash

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/greenroom/greenroom/internal/pooling/shared"
)

// OutsideName stands for the holder of the leases that are in no room.
const OutsideName = "(outside a room)"

const modulePath = "github.com/greenroom/greenroom"

// watchLoan has a loan in a room reported if it lasts too long.
func (s *Stash) watchLoan(slot *Slot) {
	if room := s.borrower.room; s.borrower.env.LeakAfter > 0 {
		slot.extra().stopLeakWatch = watchForLeak(room.Life(), s.pool, room.Name())
	}
}

// watchForLeak logs a warning unless stop is called in time. The timer ends with life.
func watchForLeak(life context.Context, pool *shared.Pool, holder string) (stop context.CancelFunc) {
	var callers [16]uintptr
	depth := runtime.Callers(2, callers[:])
	ctx, stop := context.WithTimeout(life, pool.Env.LeakAfter)
	context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) && life.Err() == nil {
			pool.Env.Log.Warn("lease held too long", "location", pool.Location, "holder", holder,
				"held", pool.Env.LeakAfter, "site", callSite(callers[:depth]))
		}
	})
	return stop
}

// callSite returns the first caller that is the game's.
func callSite(callers []uintptr) string {
	frames := runtime.CallersFrames(callers)
	for {
		caller, more := frames.Next()
		ours := strings.HasPrefix(caller.Function, modulePath+".") || strings.HasPrefix(caller.Function, modulePath+"/internal/")
		if !ours || !more {
			return fmt.Sprintf("%s:%d", caller.File, caller.Line)
		}
	}
}
