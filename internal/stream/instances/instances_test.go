package instances

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// script has an instance "crypt" of the level "dungeon", beside the level "realm" with its map "town".
type script struct {
	testrow.Transcript
	world World
}

func play(t *testing.T, test func(*script)) {
	synctest.Test(t, func(t *testing.T) {
		db := memstore.New(t, memstore.Config{})
		test(&script{testrow.Transcript{T: t}, World{Store: db, Name: "w", Session: store.SessionConfig{Lease: 10 * time.Second}}})
	})
}

func (s *script) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func site(mapID string, x float64) state.Site {
	return state.Site{Storey: state.Storey{Map: mapID}, Position: world.Vec{X: x}}
}

var hall = site(state.InstanceKey("crypt")+"~hall", 5)

func spawned(id, level string, at state.Site, slots ...state.Slot) state.Content {
	return state.Content{Data: &state.Data{ID: id, Kind: state.Spawned, Level: level, Home: at, Storey: at.Storey, Slots: slots}, Position: at.Position}
}

// enter opens the instance, and saves a rat of its own, and a player and her dog who have come from the town.
func (s *script) enter(lasts bool) store.Session {
	session, err := (&Store{Store: s.world.Store, Name: "crypt", Level: "dungeon", Lasts: lasts}).Open(s.Context(), "w", s.world.Session)
	s.must(err)
	ann := spawned("ann", "realm", site("town", 10), state.Slot{Name: state.PlayerSlot, Value: state.PlayerMark})
	s.must(session.Commit(s.Context(), 1, state.Encode([]state.Content{
		spawned("rat", "dungeon", hall), Send(ann, "realm", "dungeon", hall, hall), Send(spawned("dog", "realm", site("town", 20)), "realm", "dungeon", hall, hall),
	})))
	return session
}

// has checks where the store's entities are.
func (s *script) has(want string) {
	s.Helper()
	var lines []string
	s.must(s.world.Store.Scan(s.Context(), "w", func(record store.Record) error {
		content, err := state.Decode(record)
		if err != nil || IsManifest(content.Data) {
			return err
		}
		line := content.ID + " in " + content.Level
		if content.Flags.Has(state.Parked) {
			line += ", parked"
		}
		lines = append(lines, line)
		return nil
	}))
	slices.Sort(lines)
	for _, line := range lines {
		s.Note(line)
	}
	s.Saw(want)
}

const everybody, sentBack = "ann in dungeon; dog in dungeon; rat in dungeon", "ann in realm, parked; dog in realm"

func TestAPassingInstanceKeepsOnlyItsVisitorsUntilItIsTidied(t *testing.T) {
	play(t, func(s *script) {
		session := s.enter(false)
		s.must(s.world.Tidy(s.Context(), []string{"crypt"}))
		s.has(everybody)
		s.must(session.Close(s.Context()))
		s.has("ann in dungeon; dog in dungeon")
		s.must(s.world.Tidy(s.Context(), []string{"crypt"}))
		s.has(sentBack)
	})
}

func TestALastingInstanceStaysUntilItIsEnded(t *testing.T) {
	play(t, func(s *script) {
		s.must(s.enter(true).Close(s.Context()))
		s.must(s.world.Tidy(s.Context(), []string{"crypt"}))
		s.has(everybody)

		_, err := (&Store{Store: s.world.Store, Name: "crypt", Level: "cellar", Lasts: true}).Open(s.Context(), "w", s.world.Session)
		s.Note(err)
		s.Saw(`the instance "crypt" is a lasting one of dungeon: open it as that, or end it first`)

		s.must(s.world.End(s.Context(), "crypt"))
		s.has(sentBack)
	})
}

func TestAnEndWaitsOutTheLeaseOfADeadServer(t *testing.T) {
	play(t, func(s *script) {
		s.enter(true)
		began := time.Now()
		s.must(s.world.End(s.Context(), "crypt"))
		s.Note(time.Since(began).Round(time.Second))
		s.has("10s; " + sentBack)
	})
}

func TestAnEntityRemembersItsFirstEntranceUntilItIsOutside(t *testing.T) {
	s := testrow.Transcript{T: t}
	record, vault := spawned("dog", "realm", site("town", 20)), site(state.InstanceKey("vault")+"~hall", 7)
	send := func(from, to string, at state.Site) {
		record = Send(record, from, to, at, at)
		s.Note(IsVisitor(record.Data), EntranceOf(record.Data).At.Position.X, record.Home.Position.X)
	}
	send("realm", "dungeon", hall)
	send("dungeon", "dungeon", vault)
	send("dungeon", "realm", site("town", 99))
	s.Saw("true 20 5; true 20 7; false 0 20")
}
