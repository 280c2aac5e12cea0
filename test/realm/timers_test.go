package realm

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

var logical = greenroom.RoomConfig{TickInterval: 50 * time.Millisecond}

func TestALifetimeSurvivesARestartAfterAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{file: newFile(t), room: logical}
		s := start(t, with)
		s.pin("west")
		time.Sleep(2 * time.Hour)
		id := s.spawnLive(greenroom.SpawnConfig{Class: "coin", Place: at(10, 10), Lifetime: time.Hour}).ID()
		s.Entity(goblinID).RemoveFor(time.Hour)
		s.stop()

		s = start(t, with)
		s.pin("west")
		if s.Entity(id) == nil {
			t.Error("a coin with an hour to live was deleted within a second")
		}
		if s.Entity(goblinID) != nil {
			t.Error("a goblin that was removed for an hour came back within a second")
		}
	})
}

func TestExpiredEntitiesLeaveAChunkThatNobodyVisits(t *testing.T) {
	inBoth(t, func(t *testing.T, with setup) {
		with.stream.MaxSpawned = 500
		s := start(t, with)
		s.pin("west")
		for range 20 {
			for range 500 {
				s.spawn(greenroom.SpawnConfig{Class: "coin", Place: at(500, 100), Lifetime: time.Second})
			}
			s.play(2 * time.Second)
		}
		for range 59 {
			time.Sleep(59 * time.Second)
			s.play(time.Second)
		}
		if left := s.Stats().Records; left != 0 {
			t.Errorf("after an hour, %d records are in memory", left)
		}
		if with.file != "" && s.stored() != 0 {
			t.Errorf("after an hour, %d records are in the store", s.stored())
		}
	})
}

func TestExpiredEntitiesBuildNoObjects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, setup{file: newFile(t)})
		s.pin("west")
		for range 5000 {
			s.spawn(greenroom.SpawnConfig{Class: "gem", Place: at(500, 100), Lifetime: time.Second})
		}
		s.play(time.Minute)
		s.pin("east")
		if built := s.built.Load(); built > 100 {
			t.Errorf("the chunk waited for %d objects to be built, and spawned %d", built, s.live()-1)
		}
	})
}

func TestALifetimeEndsAfterTheObjectWasReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, setup{stream: greenroom.StreamConfig{MaxSpawned: 10}})
		s.pin("west")
		config := greenroom.SpawnConfig{Class: "gem", Place: at(10, 10), Lifetime: 5 * time.Second}
		for range 10 {
			check(t, greenroom.LeaseOf[gem](s.spawnLive(config)).Release())
		}
		s.play(time.Minute)
		if _, err := s.Spawn(config); err != nil {
			t.Errorf("a minute after every gem has expired: %v", err)
		}
	})
}

func TestATransientMonsterStaysDeadWhenItsChunkReloads(t *testing.T) {
	inBoth(t, func(t *testing.T, with setup) {
		with.stream.Transient = func(*world.Object) bool { return true }
		s := start(t, with)
		pin := s.pin("west")
		s.Entity(goblinID).RemoveFor(time.Minute)
		pin.Release()
		s.play(5 * time.Second)
		s.pin("west")
		if s.Entity(goblinID) != nil {
			t.Error("it was removed for a minute, and is back in seconds")
		}
		s.play(time.Minute)
		if s.Entity(goblinID) == nil {
			t.Error("it never came back")
		}
	})
}

func TestLockstepTimersOweNothingToTheWallClock(t *testing.T) {
	ticksUntilBack := func(downtime time.Duration) (ticks int) {
		synctest.Test(t, func(t *testing.T) {
			with := setup{file: newFile(t), room: greenroom.RoomConfig{Lockstep: true, TickInterval: logical.TickInterval}}
			s := start(t, with)
			s.pin("west")
			s.Entity(goblinID).RemoveFor(100 * logical.TickInterval)
			s.stop()

			time.Sleep(downtime)
			s = start(t, with)
			s.pin("west")
			s.until("it is back", func() bool { return s.Entity(goblinID) != nil })
			ticks = int(s.room.Now() / logical.TickInterval)
		})
		return ticks
	}
	for _, downtime := range []time.Duration{0, 300 * time.Millisecond, time.Hour} {
		if ticks := ticksUntilBack(downtime); ticks != 100 {
			t.Errorf("after a downtime of %v it is back in tick %d", downtime, ticks)
		}
	}
}
