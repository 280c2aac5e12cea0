package rooms_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/pool"
)

// crowd is 4,000 leases under a group, whose Reset takes 2 µs: four ticks' worth.
type crowd struct {
	room    *greenroom.Room
	bullets *greenroom.Pool[bullet]
	stash   *greenroom.Stash[bullet]
	group   *pool.Group
	leases  []pool.Lease[bullet]
	resets  int
}

const crowdSize = 4000

func withCrowd(t *testing.T, config greenroom.RoomConfig, test func(t *testing.T, c *crowd)) {
	t.Helper()
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		c := &crowd{room: rig.Room(t, pipe, config), leases: make([]pool.Lease[bullet], crowdSize)}
		c.bullets = rig.Must(greenroom.RegisterPrototype(pipe, "bullet", nil, pool.Hooks[bulletSpec, bullet]{
			New: func(*bulletSpec) (*bullet, error) { return &bullet{}, nil },
			Reset: func(*bullet) {
				c.resets++
				time.Sleep(2 * time.Microsecond)
			},
		}))
		c.group = c.room.NewGroup()
		c.stash = c.bullets.In(c.room, pool.StashConfig{Reserve: crowdSize, Group: c.group})
		rig.Until(t, func() bool { return c.stash.State() == greenroom.Ready }, c.room)
		rig.Must(c.stash.GetMany(c.leases))
		test(t, c)
	})
}

func TestEveryWayOfEndingManyLeasesKeepsToTheBudget(t *testing.T) {
	t.Parallel()
	for name, each := range map[string]struct {
		end   func(context.Context, *crowd) error
		ticks int
	}{
		"recall":  {func(ctx context.Context, c *crowd) error { return c.bullets.Recall(ctx) }, 4},
		"destroy": {func(ctx context.Context, c *crowd) error { return c.bullets.Destroy(ctx) }, 4},
		"group":   {func(_ context.Context, c *crowd) error { return c.group.Close() }, 3},
		"stash":   {func(_ context.Context, c *crowd) error { c.stash.Close(); return nil }, 3},
		"delays": {func(_ context.Context, c *crowd) error {
			for _, lease := range c.leases {
				_ = lease.ReleaseAfter(0)
			}
			return nil
		}, 4},
	} {
		withCrowd(t, greenroom.RoomConfig{}, func(t *testing.T, c *crowd) {
			rig.Is(t, each.end(t.Context(), c), nil)
			synctest.Wait()
			for range each.ticks {
				rig.Equal(t, name+": work is left", c.resets < crowdSize, true)
				rig.Equal(t, name+": overrun", c.room.Tick(greenroom.Budget{}).Overrun, "")
			}
			rig.Equal(t, name+": resets", c.resets, crowdSize)
		})
	}
}

func TestALongRecallLeavesHalfOfEachTickToJobs(t *testing.T) {
	t.Parallel()
	withCrowd(t, greenroom.RoomConfig{}, func(t *testing.T, c *crowd) {
		c.room.Schedule(toil("dig", 15, 100*time.Microsecond))
		rig.Is(t, c.bullets.Recall(t.Context()), nil)
		for _, want := range [][2]int{{10, 500}, {5, 1250}} {
			steps := c.room.Tick(greenroom.Budget{}).Steps
			rig.Equal(t, "steps and resets", [2]int{steps, c.resets}, want)
		}
	})
}

func TestALargeGroupEndsAtOnceForTheGame(t *testing.T) {
	t.Parallel()
	for _, lockstep := range []bool{false, true} {
		withCrowd(t, greenroom.RoomConfig{Lockstep: lockstep}, func(t *testing.T, c *crowd) {
			job := c.room.Schedule(greenroom.JobConfig{Group: c.leases[0].Children(), Step: func() bool { panic("it ran") }})
			rig.Is(t, c.group.Release(), nil)
			rig.Equal(t, "all reset in the call", c.resets == crowdSize, lockstep)
			rig.Equal(t, "the oldest lease", c.leases[0].Value(), nil)
			c.room.Tick(greenroom.Budget{})
			rig.Is(t, job.Err(), context.Canceled)
			rig.Equal(t, "in use and idle", [2]int{c.stash.InUse(), c.stash.Idle()}, [2]int{0, crowdSize})
		})
	}
}

func TestManyShortStepsAreBlamedBeforeOneLongerResult(t *testing.T) {
	t.Parallel()
	withRoom(t, func(t *testing.T, room *greenroom.Room) {
		greenroom.Request(room, "missing", greenroom.RequestConfig[[]byte]{OnResult: func(*[]byte, error) { time.Sleep(36 * time.Microsecond) }})
		steps := 0
		room.Schedule(greenroom.JobConfig{Name: "dig", Step: func() bool {
			steps++
			time.Sleep(time.Duration(1+steps/160*20) * time.Microsecond)
			return false
		}})
		synctest.Wait()
		report := room.Tick(greenroom.Budget{Time: 200 * time.Microsecond})
		rig.Equal(t, "overrun", fmt.Sprint(report.Overrun, " ", report.OverrunTime, " of ", report.Used), "dig 180µs of 216µs")
		rig.Equal(t, "the split", [2]time.Duration{report.InGame + report.Waiting, report.InLibrary}, [2]time.Duration{report.Used, 0})
	})
}

func TestTicketsAreToldOverSeveralTicksButMoveInOne(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{Source: ammunition("1")}, func(t *testing.T, pipe *greenroom.Pipeline) {
		room, told := rig.Room(t, pipe, greenroom.RoomConfig{Follow: true}), 0
		var last *greenroom.Ticket[bulletSpec]
		for range 6 {
			last = greenroom.Request(room, "changing.yaml", greenroom.RequestConfig[bulletSpec]{OnResult: func(*bulletSpec, error) {
				told++
				time.Sleep(time.Millisecond)
			}})
		}
		rig.Until(t, func() bool { return told == 6 }, room)
		rig.Is(t, pipe.Swap(t.Context(), ammunition("2")), nil)
		rig.Until(t, func() bool { return room.Version().Number == 2 }, room)
		rig.Equal(t, "told, and the last one's speed", [2]int{told, last.Value().Speed}, [2]int{8, 2})
		rig.Until(t, func() bool { return told == 12 }, room)
	})
}

func TestManyStashesMoveInOneTick(t *testing.T) {
	t.Parallel()
	edition := func(speed int) *testsource.Source {
		files := map[string]string{}
		for number := range 200 {
			files[fmt.Sprint(number, ".yaml")] = fmt.Sprint("speed: ", speed)
		}
		return testsource.New(files)
	}
	withBullets(t, greenroom.Config{Source: edition(1)}, func(b *bench) {
		ammo := rig.Must(greenroom.Register(b.pipe, "*.yaml", b.hooks()))
		var stashes []*greenroom.Stash[bullet]
		speeds := 0
		room := rig.Room(b.T, b.pipe, greenroom.RoomConfig{Follow: true, OnContentChange: func(greenroom.ContentChange) {
			for _, stash := range stashes {
				speeds += rig.Must(stash.Get()).Value().spec.Speed
			}
		}})
		for number := range 200 {
			stashes = append(stashes, ammo.Pool(fmt.Sprint(number, ".yaml")).In(room, pool.StashConfig{Reserve: 1}))
		}
		rig.Tick(room)
		b.is(b.pipe.Swap(b.Context(), edition(2)), nil)
		rig.Until(b.T, func() bool { return speeds > 0 }, room)
		rig.Equal(b.T, "the sum of the speeds", speeds, 400)
	})
}

func TestLockstepPeersChangeVersionOnTheTickThatTheGameChooses(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		rig.Is(t, pipe.Swap(t.Context(), ammunition("1")), nil)
		room := rig.Room(t, pipe, greenroom.RoomConfig{Lockstep: true, Follow: true, ManualFollow: true})
		_, offered := room.NextVersion()
		rig.Equal(t, "a version is offered", offered, false)
		second := ammunition("2")
		resume := second.Hold("changing.yaml")
		rig.Is(t, pipe.Swap(t.Context(), second), nil)
		agreed, _ := room.NextVersion()
		rig.Is(t, pipe.Swap(t.Context(), ammunition("3")), nil)
		skipped := pipe.Version()
		rig.Is(t, pipe.Swap(t.Context(), ammunition("4")), nil)
		ticket := greenroom.Request(room, "changing.yaml", greenroom.RequestConfig[bulletSpec]{})
		for range 5 {
			rig.Tick(room)
		}
		rig.Equal(t, "the speed until the game chooses", ticket.Value().Speed, 1)
		rig.Is(t, room.MoveTo(skipped), greenroom.ErrSuperseded)

		before := room.Now()
		rig.Is(t, room.MoveTo(agreed), nil)
		for range 3 {
			rig.Equal(t, "stalled while the version loads", room.Tick(greenroom.Budget{}).Stalled, true)
			synctest.Wait()
		}
		resume()
		for room.Tick(greenroom.Budget{}).Stalled {
			<-room.Wake()
		}
		rig.Equal(t, "time that has passed", room.Now()-before, rig.TickInterval)
		rig.Equal(t, "version and speed", [2]int{room.Version().Number, ticket.Value().Speed}, [2]int{agreed.Number, 2})
		room.Close()
		synctest.Wait()
		rig.Equal(t, "the source is released", second.Releases(), 1)
		if rig.Room(t, pipe, greenroom.RoomConfig{}).MoveTo(agreed) == nil {
			t.Error("MoveTo works without ManualFollow")
		}
	})
}
