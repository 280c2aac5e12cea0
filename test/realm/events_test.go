package realm

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

const gateRules = "manual: [east]\nevents:\n  open: {activate: [east]}\n  shut: {release: [east]}\n"

// fencing fails one commit as if another server had taken a map.
type fencing struct {
	store.Store
	next *atomic.Bool
}

type fencingSession struct {
	store.Session
	next *atomic.Bool
}

func (f fencing) Open(ctx context.Context, world string, config store.SessionConfig) (store.Session, error) {
	session, err := f.Store.Open(ctx, world, config)
	return fencingSession{session, f.next}, err
}

func (f fencingSession) Commit(ctx context.Context, sequence uint64, records []store.Record) error {
	if f.next.Swap(false) {
		return store.ErrFenced
	}
	return f.Session.Commit(ctx, sequence, records)
}

func TestAFencedStreamDropsItsUnsavedEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fence atomic.Bool
		with := setup{file: newFile(t), assets: realm("realm.rules.yaml", gateRules), wrap: func(db store.Store) store.Store { return fencing{db, &fence} }}
		s := start(t, with)
		s.pin("west")
		fence.Store(true)
		s.Entity(goblinID).Remove() // Killing the guard opens the east.
		check(t, s.Fire("open"))
		s.play(time.Minute)
		guard, running := s.Entity(goblinID).Live(), s.Chunk("east").State()
		s.stop()

		s = start(t, with)
		s.pin("west")
		s.play(5 * time.Second)
		if restarted := s.Chunk("east").State(); restarted != running || guard == (running == greenroom.ChunkActive) {
			t.Errorf("after the fence the guard lives: %v, and the east is %v; after a clean restart it is %v", guard, running, restarted)
		}
	})
}

func TestEventsKeepTheirOrderAcrossRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{file: newFile(t), assets: realm("realm.rules.yaml", gateRules)}
		open := false
		for _, events := range [][]string{{"shut", "open"}, {"shut"}, {"open"}, {"open", "shut", "open", "shut"}, nil} {
			s := start(t, with)
			s.pin("west")
			s.until("all is ready", s.Ready)
			if active := s.Chunk("east").State() == greenroom.ChunkActive; active != open {
				t.Errorf("before %v the east is active: %v", events, active)
			}
			for _, event := range events {
				check(t, s.Fire(event))
				open = event == "open"
			}
			s.stop()
		}
	})
}

func TestAnEventReachesTheOtherServersWithinAPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{assets: realm("realm.rules.yaml", gateRules), stream: greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{})}}
		with.stream.MayClaim = func(place *world.Map) bool { return place.Name == "west" }
		west := start(t, with)
		with.stream.MayClaim = nil
		east := start(t, with)
		west.pin("west")
		east.until("it is ready", east.Ready)
		check(t, west.Fire("open"))
		west.tick()
		east.play(1500 * time.Millisecond)
		if state := east.Chunk("east").State(); state != greenroom.ChunkActive {
			t.Errorf("the east is %v", state)
		}
	})
}

func TestAnEventBeforeTheFirstTickIsSavedByACommitOrAClose(t *testing.T) {
	for _, commits := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			with := setup{file: newFile(t), assets: realm("realm.rules.yaml", gateRules)}
			s := start(t, with)
			check(t, s.Fire("open"))
			if commits {
				commit := s.Commit()
				s.until("it is committed", func() bool { return rig.Ended(commit) })
				if commit.Err() != nil || s.stored() != 1 {
					t.Errorf("the commit has ended with %v, and the store has %d records", commit.Err(), s.stored())
				}
			}
			s.stop()

			s = start(t, with)
			s.until("the east is open", func() bool { return s.Chunk("east").State() == greenroom.ChunkActive })
		})
	}
}

func TestAnEarlyEventWaitsForAWorldThatHasOneServer(t *testing.T) {
	for name, with := range map[string]setup{
		"lockstep": {room: greenroom.RoomConfig{Lockstep: true}}, "instance": {stream: greenroom.StreamConfig{Instance: "crypt", Lasting: true}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				with.assets, with.stream.Store = realm("realm.rules.yaml", gateRules), memstore.New(t, memstore.Config{})
				fire := func() (*server, *greenroom.Commit) {
					s := start(t, with)
					check(t, s.Fire("open"))
					return s, s.Commit()
				}
				isOpen := func() bool {
					s := start(t, with)
					defer s.stop()
					s.pin("west")
					s.play(time.Second)
					return s.Chunk("east").State() == greenroom.ChunkActive
				}
				holder := start(t, with)
				holder.pin("west")
				second, commit := fire()
				second.play(3 * time.Second)
				second.stop()
				holder.stop()
				if commit.Err() == nil || isOpen() {
					t.Errorf("a server without the world has saved its event, or its commit says %v", commit.Err())
				}

				third, _ := fire()
				third.Close()
				third.until("it has closed", third.Closed)
				third.stop()
				// A lockstep stream only logs it, since it depends on timing.
				if errors.Is(errors.Join(third.errors...), greenroom.ErrClosed) == with.room.Lockstep {
					t.Errorf("a stream that drops its event reports %v", third.errors)
				}

				fourth, commit := fire()
				fourth.until("it is committed", func() bool { return rig.Ended(commit) })
				fourth.stop()
				if commit.Err() != nil || !isOpen() {
					t.Errorf("the event is lost, and the commit says %v", commit.Err())
				}
			})
		})
	}
}

func TestACommitOfAnEarlyEventOutlastsAClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, setup{file: newFile(t), assets: realm("realm.rules.yaml", gateRules)})
		check(t, s.Fire("open"))
		commit := s.Commit()
		s.Close()
		s.until("it is committed", func() bool { return rig.Ended(commit) })
		if commit.Err() != nil || s.stored() != 1 {
			t.Errorf("the commit has ended with %v, and the store has %d records", commit.Err(), s.stored())
		}
	})
}

func TestAnEventThatACommitCallsLostIsNotSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := setup{assets: realm("realm.rules.yaml", gateRules)}
		with.stream = greenroom.StreamConfig{Store: memstore.New(t, memstore.Config{}), Instance: "crypt", Lasting: true}
		s := start(t, with)
		check(t, s.Fire("open"))
		// The store opens, but the stream has had no tick in which to hear of it.
		synctest.Wait()
		s.Close()
		commit := s.Commit()
		s.until("it has closed", s.Closed)
		s.stop()

		next := start(t, with)
		next.pin("west")
		next.play(time.Second)
		if saved := next.Chunk("east").State() == greenroom.ChunkActive; saved != (commit.Err() == nil) {
			t.Errorf("the event is saved: %v, and the commit says %v", saved, commit.Err())
		}
	})
}
