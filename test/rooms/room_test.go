package rooms_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/pool"
)

// toil is a job whose steps each take a while, for ever if steps is negative.
func toil(name string, steps int, each time.Duration) greenroom.JobConfig {
	return greenroom.JobConfig{Name: name, Step: func() bool {
		time.Sleep(each)
		steps--
		return steps == 0
	}}
}

func withRoom(t *testing.T, test func(t *testing.T, room *greenroom.Room)) {
	t.Helper()
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) { test(t, rig.Room(t, pipe, greenroom.RoomConfig{})) })
}

func TestBadConfigIsRefusedByItsFieldsName(t *testing.T) {
	t.Parallel()
	for field, config := range map[string]greenroom.Config{
		"Config.Loaders":          {Loaders: -1},
		"Config.MemoryLimit":      {MemoryLimit: -1},
		"Config.Frames.Budget":    {Frames: greenroom.FrameConfig{Budget: -1}},
		"Config.Cleanup.Interval": {Cleanup: greenroom.CleanupConfig{Interval: time.Second}},
		"Config.Decoders[0]":      {Decoders: []loader.Decoder{{}}},
	} {
		if _, err := greenroom.New(config); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("got %v, want an error about %s", err, field)
		}
	}
}

func TestTickKeepsToItsBudget(t *testing.T) {
	t.Parallel()
	withRoom(t, func(t *testing.T, room *greenroom.Room) {
		rig.Equal(t, "an idle tick", room.Tick(greenroom.Budget{}), greenroom.TickReport{})
		room.Schedule(toil("dig", -1, 300*time.Microsecond))
		rig.Equal(t, "by time", room.Tick(greenroom.Budget{}),
			greenroom.TickReport{Steps: 6, Used: 1800 * time.Microsecond, Allowed: 2 * time.Millisecond, Backlog: 1})
		rig.Equal(t, "by steps", room.Tick(greenroom.Budget{Steps: 20}).Steps, 20)
		rig.Equal(t, "by both", room.Tick(greenroom.Budget{Steps: 20, Time: time.Millisecond}).Steps, 3)
		report := room.Tick(greenroom.Budget{Time: time.Microsecond})
		rig.Equal(t, "the guaranteed step", report.Steps, 1)
		rig.Equal(t, "overrun", report.Overrun+" "+report.OverrunTime.String(), "dig 300µs")
	})
}

func TestOverrunOutsideTheStepsIsNotBlamedOnOne(t *testing.T) {
	t.Parallel()
	withRoom(t, func(t *testing.T, room *greenroom.Room) {
		greenroom.Request(room, "missing", greenroom.RequestConfig[[]byte]{OnResult: func(*[]byte, error) { time.Sleep(5 * time.Millisecond) }})
		room.Schedule(toil("dig", -1, time.Microsecond))
		synctest.Wait()
		report := room.Tick(greenroom.Budget{})
		rig.Equal(t, "overrun", report.Overrun+" "+report.OverrunTime.String(), "results and releases 5ms")
	})
}

func TestJobsRunByPriorityInAStableOrder(t *testing.T) {
	t.Parallel()
	withRoom(t, func(t *testing.T, room *greenroom.Room) {
		var ran []string
		for _, job := range []greenroom.JobConfig{
			{Name: "deferred", Priority: 9, Deferred: true}, {Name: "first"}, {Name: "second"}, {Name: "urgent", Priority: 1},
		} {
			job.Step = func() bool { ran = append(ran, job.Name); return true }
			room.Schedule(job)
		}
		room.Tick(greenroom.Budget{})
		rig.Equal(t, "order", strings.Join(ran, " "), "urgent first second deferred")
	})
}

func TestEndlessJobStarvesNoOther(t *testing.T) {
	t.Parallel()
	for _, priority := range []int{0, 5} {
		withRoom(t, func(t *testing.T, room *greenroom.Room) {
			endless := toil("endless", -1, time.Millisecond)
			endless.Priority = priority
			room.Schedule(endless)
			rig.Until(t, room.Schedule(toil("modest", 3, time.Millisecond)).Done, room)
		})
	}
}

func TestJobEndsAloneWhenItPanicsOrIsCancelled(t *testing.T) {
	t.Parallel()
	withRoom(t, func(t *testing.T, room *greenroom.Room) {
		broken := room.Schedule(greenroom.JobConfig{Step: func() bool { panic("no") }})
		cancelled, fine := room.Schedule(toil("cancelled", -1, time.Hour)), room.Schedule(toil("fine", 2, 0))
		cancelled.Cancel()
		rig.Equal(t, "steps", room.Tick(greenroom.Budget{}).Steps, 3)
		rig.Is(t, broken.Err(), greenroom.ErrPanic)
		rig.Is(t, cancelled.Err(), context.Canceled)
		rig.Equal(t, "finished", fine.Done() && fine.Err() == nil, true)

		closing := room.Schedule(greenroom.JobConfig{Step: func() bool { room.Tick(greenroom.Budget{}); room.Close(); return true }})
		left := room.Schedule(toil("left", -1, time.Millisecond))
		room.Tick(greenroom.Budget{})
		<-room.Done()
		rig.Is(t, closing.Err(), nil)
		rig.Is(t, left.Err(), greenroom.ErrClosed)
		rig.Is(t, room.Schedule(toil("late", 1, 0)).Err(), greenroom.ErrClosed)
	})
}

func TestLoadingModeAndQuietMomentsLiftTheGrant(t *testing.T) {
	t.Parallel()
	withBullets(t, byHand(greenroom.FrameConfig{}), func(b *bench) {
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{LoadingBudget: 30 * time.Millisecond})
		stash := b.bullets.In(room, pool.StashConfig{Reserve: 50})
		room.Schedule(toil("dig", -1, time.Millisecond))
		rig.Equal(b.T, "with no grant", room.Tick(greenroom.Budget{Time: 9 * time.Millisecond}).Steps, 1)
		rig.Equal(b.T, "in a quiet moment", room.Tick(greenroom.Budget{Time: 9 * time.Millisecond, IgnoreGrant: true}).Steps, 9)
		b.count("made with no frame", &b.made, 0)

		room.SetLoading(true)
		rig.Equal(b.T, "in loading mode", room.Tick(greenroom.Budget{}).Steps, 30)
		rig.Until(b.T, func() bool { return stash.State() == greenroom.Ready }, room)
		room.SetLoading(false)
		rig.Equal(b.T, "afterwards", room.Tick(greenroom.Budget{}).Steps, 1)
	})
}

// overload ticks rooms that always have work, and returns each frame's time and each room's.
func overload(t *testing.T, pipe *greenroom.Pipeline, priorities []int, frames int, step time.Duration) (perFrame, perRoom []time.Duration) {
	rooms := make([]*greenroom.Room, len(priorities))
	for index, priority := range priorities {
		rooms[index] = rig.Room(t, pipe, greenroom.RoomConfig{Priority: priority})
		rooms[index].Schedule(toil("dig", -1, step))
		rooms[index].Tick(greenroom.Budget{})
	}
	perFrame, perRoom = make([]time.Duration, frames), make([]time.Duration, len(rooms))
	for frame := range frames {
		synctest.Wait()
		pipe.StartFrame()
		for index, room := range rooms {
			used := room.Tick(greenroom.Budget{}).Used
			perFrame[frame] += used
			perRoom[index] += used
		}
	}
	return perFrame, perRoom
}

func mean(times []time.Duration) (sum time.Duration) {
	for _, each := range times {
		sum += each
	}
	return sum / time.Duration(len(times))
}

func TestThousandOverloadedRoomsTakeOnlyTheirGuaranteedSteps(t *testing.T) {
	t.Parallel()
	const rooms, step, budget = 1000, 100 * time.Microsecond, 50 * time.Millisecond
	rig.Run(t, byHand(greenroom.FrameConfig{Budget: budget}), func(t *testing.T, pipe *greenroom.Pipeline) {
		perFrame, _ := overload(t, pipe, make([]int, rooms), 20, step)
		rig.Equal(t, "the longest frame once the debts have built up", slices.Max(perFrame[5:]), rooms*step)
		if overspent := rig.Must(pipe.Snapshot(t.Context())).Frames.Overspent; overspent < 20*(rooms*step-budget) {
			t.Errorf("only %v is counted as overspent", overspent)
		}
	})
}

func TestStrictFramesKeepThousandRoomsToTheBudget(t *testing.T) {
	t.Parallel()
	const rooms, frames, budget = 1000, 40, 50 * time.Millisecond
	for _, step := range []time.Duration{100 * time.Microsecond, 300 * time.Microsecond, 700 * time.Microsecond} {
		rig.Run(t, byHand(greenroom.FrameConfig{Budget: budget, Strict: true}), func(t *testing.T, pipe *greenroom.Pipeline) {
			perFrame, perRoom := overload(t, pipe, make([]int, rooms), frames, step)
			t.Logf("steps of %v: mean frame %v; per room %v to %v", step, mean(perFrame), slices.Min(perRoom), slices.Max(perRoom))
			if mean(perFrame) > budget*11/10 || mean(perFrame) < budget*7/10 {
				t.Error("the mean frame is far from the budget")
			}
			if slices.Min(perRoom) == 0 || slices.Max(perRoom)-slices.Min(perRoom) > step {
				t.Error("the shares differ by more than a step")
			}
		})
	}
}

func TestHigherPriorityRoomsGetMoreAndNoneStarves(t *testing.T) {
	t.Parallel()
	const frames, step = 80, 100 * time.Microsecond
	for _, strict := range []bool{false, true} {
		rig.Run(t, byHand(greenroom.FrameConfig{Budget: 4 * time.Millisecond, Strict: strict}), func(t *testing.T, pipe *greenroom.Pipeline) {
			_, perRoom := overload(t, pipe, []int{0, 100, 100, 100}, frames, step)
			if low, high := perRoom[0], perRoom[1]; low < frames*step/2 || high < 5*low {
				t.Errorf("strict %v: the rooms got %v", strict, perRoom)
			}
		})
	}
}

func TestTimeWithoutAGrantIsTakenOffTheNextFrames(t *testing.T) {
	t.Parallel()
	rig.Run(t, byHand(greenroom.FrameConfig{Budget: 4 * time.Millisecond}), func(t *testing.T, pipe *greenroom.Pipeline) {
		lockstep, room := rig.Room(t, pipe, greenroom.RoomConfig{Lockstep: true}), rig.Room(t, pipe, greenroom.RoomConfig{})
		lockstep.Schedule(toil("dig", 7, time.Millisecond))
		lockstep.Tick(greenroom.Budget{})
		rig.Equal(t, "bypassed", rig.Must(pipe.Snapshot(t.Context())).Frames.Bypassed, 7*time.Millisecond)
		room.Schedule(toil("dig", -1, time.Millisecond))
		var steps [4]int
		for frame := range steps {
			synctest.Wait()
			pipe.StartFrame()
			steps[frame] = room.Tick(greenroom.Budget{Time: 4 * time.Millisecond}).Steps
		}
		rig.Equal(t, "steps in each frame", steps, [4]int{1, 1, 3, 4})
	})
}

func TestFrameTimerStopsWhenABusyRoomStopsTicking(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		room.Schedule(toil("dig", -1, time.Millisecond))
		rig.Tick(room)
		b.atRest()
		rig.Equal(b.T, "steps on return, with no round trip", room.Tick(greenroom.Budget{}).Steps, 2)
	})
}

func TestWakeDrivesAHostWithNoTick(t *testing.T) {
	t.Parallel()
	withBullets(t, greenroom.Config{}, func(b *bench) {
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{})
		until := func(done func() bool) {
			for !done() {
				<-room.Wake()
				room.Tick(greenroom.Budget{})
			}
		}
		stash := b.bullets.In(room, pool.StashConfig{Reserve: 2})
		until(func() bool { return stash.State() == greenroom.Ready })
		until(room.Schedule(toil("dig", 200, time.Millisecond)).Done)

		lease, start := rig.Must(stash.Get()), time.Now()
		b.is(lease.ReleaseAfter(time.Minute), nil)
		until(func() bool { return !lease.Valid() })
		rig.Equal(b.T, "woken after", time.Since(start), time.Minute)

		for wakes := 0; ; wakes++ {
			select {
			case <-room.Wake():
				room.Tick(greenroom.Budget{})
				rig.Equal(b.T, "wake-ups come to an end", wakes < 3, true)
			case <-time.After(time.Hour):
				return
			}
		}
	})
}
