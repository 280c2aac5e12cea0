package frame

import (
	"time"

	"golang.org/x/sys/unix"
)

// readThreadUsage does not lock the goroutine to its thread, since a callback that resumes an
// iter.Pull coroutine would then be a fatal error.
func readThreadUsage() threadUsage {
	var (
		processor unix.Timespec
		switches  unix.Rusage
	)
	// Getrusage has the processor time too, but only as of the scheduler's last tick.
	if unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &processor) != nil || unix.Getrusage(unix.RUSAGE_THREAD, &switches) != nil {
		return threadUsage{}
	}
	return threadUsage{thread: unix.Gettid(), processor: time.Duration(processor.Nano()), blocked: switches.Nvcsw, preempted: switches.Nivcsw}
}
