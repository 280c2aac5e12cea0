package frame

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// newQueue returns a queue in a tick that has just begun.
func newQueue() *Queue {
	clock := NewClock()
	queue := &Queue{Meter: &Meter{Clock: &clock}}
	queue.Meter.Start(0)
	return queue
}

func TestCheapStepsAreTimedTogetherUntilTheWorkChanges(t *testing.T) {
	for _, game := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			queue, timed := newQueue(), 0
			task := &Task{Name: "cheap", Game: game}
			steps := 0
			task.Step = func() bool {
				if queue.Meter.Last() == queue.Meter.Clock.Now() {
					timed++
				}
				steps++
				time.Sleep(100 * time.Nanosecond)
				if steps > 84 {
					task.Name = "dear"
					time.Sleep(3 * ms)
				}
				return false
			}
			queue.Add(task)
			want := map[bool]int{false: 12, true: 85}[game]
			if taken := queue.Run(Limit{Deadline: 2 * ms}); taken != 85 || timed != want {
				t.Errorf("game %v: %d steps in %d laps, want 85 in %d", game, taken, timed, want)
			}
		})
	}
}

func TestAnOverrunNamesTheLargestTotalAndSplitsTheTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		meter := newQueue().Meter
		time.Sleep(3 * ms)
		meter.Lap("one long step")
		for range 5 {
			meter.EnterGame()
			time.Sleep(ms)
			meter.LeaveGame()
			meter.Lap("many short steps")
		}
		// The system knows nothing of virtual time.
		meter.sample = threadUsage{}
		if got, want := meter.Overrun(), (Overrun{Costliest: "many short steps", Cost: 5 * ms, Game: 5 * ms, Library: 3 * ms}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestTimeOffTheProcessorIsWaitingUnlessACallbackBlocked(t *testing.T) {
	before := threadUsage{thread: 1}
	inLibrary, inGame := Overrun{Game: ms, Library: 9 * ms}, Overrun{Game: 9 * ms, Library: ms}
	for name, each := range map[string]struct {
		tick, want Overrun
		after      threadUsage
	}{
		"the library was stopped":  {inLibrary, Overrun{Game: ms, Library: ms, Waiting: 8 * ms}, threadUsage{thread: 1, processor: 2 * ms, blocked: 1}},
		"a callback was preempted": {inGame, Overrun{Game: ms, Library: ms, Waiting: 8 * ms}, threadUsage{thread: 1, processor: 2 * ms, preempted: 1}},
		"a callback blocked":       {inGame, inGame, threadUsage{thread: 1, processor: 2 * ms, blocked: 1}},
		"the thread changed":       {inLibrary, inLibrary, threadUsage{thread: 2}},
	} {
		each.tick.deductWaiting(before.until(each.after, 10*ms))
		if each.tick != each.want {
			t.Errorf("%s: got %+v, want %+v", name, each.tick, each.want)
		}
	}
}

func TestHeadroomIsLeftUnusedUpToAnEighthOfTheRun(t *testing.T) {
	for headroom, want := range map[time.Duration]int{0: 80, ms / 2: 75, 5 * ms: 70} {
		synctest.Test(t, func(t *testing.T) {
			queue := newQueue()
			queue.Add(&Task{Headroom: headroom, Step: func() bool {
				time.Sleep(ms / 10)
				return false
			}})
			if taken := queue.Run(Limit{Deadline: 8 * ms}); taken != want {
				t.Errorf("with %v of headroom, %d steps, want %d", headroom, taken, want)
			}
		})
	}
}

func TestAStepContinuesWithinItsStrideUntilTheQueueChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, steps := newQueue(), 0
		var calls []int
		urgent := &Task{Priority: 1, Step: func() bool { return true }}
		queue.Add(&Task{Step: func() bool {
			for more := true; more; more = queue.Continue() {
				steps++
				time.Sleep(100 * time.Nanosecond)
				if steps == 12 {
					queue.Add(urgent)
				}
			}
			calls = append(calls, steps)
			return false
		}})
		taken := queue.Run(Limit{Deadline: ms, Steps: 18})
		if want := []int{1, 9, 12, 13, 17}; taken != 18 || !slices.Equal(calls, want) {
			t.Errorf("%d steps, in calls that ended after %v; want 18 and %v", taken, calls, want)
		}
	})
}
