package streams_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testpostgres"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/store/postgres"
	"github.com/greenroom/greenroom/world"
)

// realServer is a pipeline on real time, with the default limits, which plays one of two maps.
type realServer struct {
	*greenroom.Stream
	t      *testing.T
	pipe   *greenroom.Pipeline
	room   *greenroom.Room
	pin    *greenroom.Pin
	home   string
	errors []error
}

func openPostgres(t *testing.T, url string) *postgres.Store {
	db := rig.Must(postgres.Open(t.Context(), url))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func startRealServer(t *testing.T, db store.Store, home string) *realServer {
	empty := &fstest.MapFile{Data: []byte(`<map orientation="orthogonal" width="4" height="4" tilewidth="16" tileheight="16"/>`)}
	pipe := rig.Must(greenroom.New(greenroom.Config{Source: fstest.MapFS{
		"west.tmx": empty, "east.tmx": empty,
		"two.world": {Data: []byte(`{"type": "world", "maps": [{"fileName": "west.tmx", "x": 0, "y": 0}, {"fileName": "east.tmx", "x": 64, "y": 0}]}`)},
	}}))
	s := &realServer{t: t, home: home, pipe: pipe, room: pipe.NewRoom(context.WithoutCancel(t.Context()), greenroom.RoomConfig{})}
	t.Cleanup(s.stop)
	s.Stream = rig.Must(s.room.Stream("two.world", greenroom.StreamConfig{
		Store: db, Server: store.Server{Name: home, Address: home + ":7000"}, Prefabs: map[string]string{"coin": ""},
		OnError: func(err error) { s.errors = append(s.errors, err) },
	}))
	s.pin = s.Pin(home)
	return s
}

func (s *realServer) stop() {
	s.room.Close()
	rig.Is(s.t, s.pipe.Close(context.WithoutCancel(s.t.Context())), nil)
}

func inMap(name string) greenroom.Place {
	return greenroom.Place{Map: name, Position: world.Vec{X: 8, Y: 8}}
}

// playUntil ticks the servers, and fails after the 15 seconds within which saving must resume.
func playUntil(done func() bool, servers ...*realServer) {
	t := servers[0].t
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > 15*time.Second {
			t.Fatalf("it never happened; the first server's errors are %v", servers[0].errors)
		}
		for _, s := range servers {
			s.room.Tick(greenroom.Budget{})
		}
	}
}

func (s *realServer) mint(name string) *greenroom.Commit {
	rig.Must(s.Spawn(greenroom.SpawnConfig{Class: "coin", Name: name, Place: inMap(s.home)}))
	return s.Commit()
}

func (s *realServer) await(commit *greenroom.Commit) {
	s.t.Helper()
	playUntil(func() bool { return rig.Ended(commit) }, s)
	rig.Is(s.t, commit.Err(), nil)
}

func (s *realServer) has(id greenroom.EntityID) bool { return s.Entity(id) != nil }

func (s *realServer) lostItsMaps() bool { return errors.Is(errors.Join(s.errors...), store.ErrFenced) }

// TestBadDaysOfPostgres runs its subtests all at once, since they mostly wait.
func TestBadDaysOfPostgres(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs on real time")
	}
	shared := testpostgres.Start(t)
	var group sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"Silence": func(t *testing.T) {
			relay := shared.Relay(t)
			savesAfterSilence(t, shared, relay, openPostgres(t, relay.URL(shared.Database(t))))
		},
		"SilenceOnTheGamesPool": func(t *testing.T) {
			relay := shared.Relay(t)
			pool := rig.Must(pgxpool.New(t.Context(), relay.URL(shared.Database(t))+"&pool_max_conns=1"))
			t.Cleanup(pool.Close)
			t.Cleanup(relay.Close)
			db := rig.Must(postgres.New(pool))
			t.Cleanup(func() { _ = db.Close() })
			savesAfterSilence(t, shared, relay, db)
		},
		"StandbyAndFailover": standbyAndFailover,
		"Restart":            func(t *testing.T) { restartUnderTheOldAddress(t, shared) },
	} {
		group.Go(func() { t.Run(name, test) })
	}
	group.Wait()
}

func savesAfterSilence(t *testing.T, server *testpostgres.Server, relay *testpostgres.Relay, db store.Store) {
	s := startRealServer(t, db, "west")
	playUntil(s.pin.Ready, s)
	s.await(s.mint("first"))
	relay.Silence()
	commit := s.mint("second")
	playUntil(func() bool { return len(s.errors) > 0 }, s)
	relay.LeadTo(server)
	s.await(commit)
	rig.Equal(t, "it lost its maps", s.lostItsMaps(), false)
}

func standbyAndFailover(t *testing.T) {
	primary := testpostgres.Start(t)
	relay := primary.Relay(t)
	url := relay.URL(primary.Database(t))
	west, east := startRealServer(t, openPostgres(t, url), "west"), startRealServer(t, openPostgres(t, url), "east")
	playUntil(func() bool { return west.pin.Ready() && east.pin.Ready() }, west, east)
	west.await(west.mint("coin"))
	standby := primary.Standby(t)
	// They need the standby for their last save.
	defer west.stop()
	defer east.stop()

	relay.SwitchTo(standby)
	commit := east.mint("late")
	began := time.Now()
	playUntil(func() bool { return time.Since(began) > 2*time.Second }, west, east)
	rig.Equal(t, "the standby took a commit", rig.Ended(commit), false)
	relay.LeadTo(primary)
	playUntil(func() bool { return rig.Ended(commit) && west.has("coin") }, west, east)
	rig.Is(t, commit.Err(), nil)

	rig.Is(t, west.Entity("coin").Move(inMap("east")), nil)
	playUntil(func() bool { return east.has("coin") }, west, east)
	rig.Equal(t, "a server lost its maps before the failover", west.lostItsMaps() || east.lostItsMaps(), false)
	primary.Crash()
	standby.Promote(t)
	relay.SwitchTo(standby)
	playUntil(func() bool {
		return west.lostItsMaps() && east.lostItsMaps() && west.has("coin") && !east.has("coin") && east.pin.Ready()
	}, west, east)
	rig.Equal(t, "a lost entity is still played", east.has("late"), false)
	rig.Is(t, west.Entity("coin").Move(inMap("east")), nil)
	playUntil(func() bool { return east.has("coin") }, west, east)
}

func restartUnderTheOldAddress(t *testing.T, server *testpostgres.Server) {
	relay := server.Relay(t)
	db := openPostgres(t, relay.URL(server.Database(t)))
	dead := rig.Must(db.Open(t.Context(), "default", store.SessionConfig{Server: store.Server{Name: "west", Address: "west:7000"}, Lease: 3 * time.Second}))
	rig.Must(dead.Claim(t.Context(), []string{"west.tmx"}))
	s := startRealServer(t, db, "west")
	player := s.Observe(inMap("west"))
	playUntil(func() bool { return s.pin.Ready() || player.Elsewhere() != nil }, s)
	if player.Elsewhere() != nil || len(s.errors) > 0 {
		t.Errorf("the player was sent elsewhere, with the errors %v", s.errors)
	}
	rig.Is(t, dead.Renew(t.Context()), store.ErrFenced)
}
