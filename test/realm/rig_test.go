package realm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/stream"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/store/bolt"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const goblinID = "west.tmx#1:goblin"

// realm has two maps of 320 by 320, side by side, with a goblin in the west. Pairs of a name and a text replace its files.
func realm(replaced ...string) fstest.MapFS {
	files := fstest.MapFS{}
	replaced = append([]string{
		"gem.yaml", "worth: 1",
		"west.tmx", tmx(20, `<object id="1" type="goblin" x="40" y="60"/>`),
		"east.tmx", tmx(20, ""),
		"realm.yaml", "chunks: [{file: west.tmx}, {file: east.tmx, position: [320, 0]}]",
	}, replaced...)
	for pair := range slices.Chunk(replaced, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return files
}

func tmx(tiles int, objects string) string {
	return fmt.Sprintf(`<map orientation="orthogonal" width="%d" height="%[1]d" tilewidth="16" tileheight="16"><objectgroup>%s</objectgroup></map>`, tiles, objects)
}

func at(x, y float64) greenroom.Place { return greenroom.Place{Position: world.Vec{X: x, Y: y}} }

type purse struct {
	Coins int `json:"coins"`
}

type gem struct {
	Worth int `json:"worth"`
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFile(t *testing.T) string { return filepath.Join(t.TempDir(), "world.db") }

// setup describes a run of a game. Without a file it has no store, unless its stream names one.
type setup struct {
	assets fs.FS
	file   string
	wrap   func(store.Store) store.Store
	room   greenroom.RoomConfig
	stream greenroom.StreamConfig
}

type server struct {
	*greenroom.Stream
	t       *testing.T
	db      *bolt.Store
	pipe    *greenroom.Pipeline
	room    *greenroom.Room
	errors  []error
	orphans []greenroom.Orphan
	// built counts the pooled objects of the class "gem", and lent their loans. The other classes have none.
	built, lent atomic.Int64
	stop        func()
}

func (s *server) core() *stream.Stream { return (*stream.Stream)(s.Stream) }

func start(t *testing.T, with setup) *server {
	t.Helper()
	s, config := &server{t: t}, with.stream
	var err error
	if with.assets == nil {
		with.assets = realm()
	}
	if with.file != "" {
		s.db, err = bolt.Open(with.file)
		check(t, err)
		config.Store = s.db
	}
	if with.wrap != nil {
		config.Store = with.wrap(config.Store)
	}
	s.pipe, err = greenroom.New(greenroom.Config{Source: with.assets})
	check(t, err)
	_, err = greenroom.Register(s.pipe, "gem.yaml", pool.Hooks[gem, gem]{
		New:  func(*gem) (*gem, error) { s.built.Add(1); return &gem{}, nil },
		Init: func(pool.Lease[gem]) { s.lent.Add(1) },
	})
	check(t, err)
	s.room = s.pipe.NewRoom(context.Background(), with.room)
	s.stop = sync.OnceFunc(func() {
		s.room.Close()
		err := s.pipe.Close(context.Background())
		if s.db != nil {
			err = errors.Join(err, s.db.Close())
		}
		if err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.stop)
	if config.Prefabs == nil {
		config.Prefabs = map[string]string{"goblin": "", "coin": "", "hero": "", "gem": "gem.yaml"}
	}
	config.OnError = func(err error) { s.errors = append(s.errors, err) }
	config.OnOrphan = func(orphan greenroom.Orphan) { s.orphans = append(s.orphans, orphan) }
	s.Stream, err = s.room.Stream("realm.yaml", config)
	check(t, err)
	return s
}

func (s *server) tick() {
	s.room.Tick(greenroom.Budget{})
	time.Sleep(50 * time.Millisecond)
}

func (s *server) play(while time.Duration) {
	for end := time.Now().Add(while); time.Now().Before(end); {
		s.tick()
	}
}

func (s *server) until(what string, done func() bool) {
	s.t.Helper()
	for range 300 {
		if done() {
			return
		}
		s.tick()
	}
	s.t.Fatalf("never: %s (errors: %v)", what, s.errors)
}

// swap moves a room with ManualFollow to other content.
func (s *server) swap(to fs.FS) {
	s.t.Helper()
	check(s.t, s.pipe.Swap(s.t.Context(), to))
	s.tick()
	next, _ := s.room.NextVersion()
	check(s.t, s.room.MoveTo(next))
}

func (s *server) pin(names ...string) *greenroom.Pin {
	s.t.Helper()
	pin := s.Pin(names...)
	s.until(fmt.Sprint(names, " ready"), pin.Ready)
	return pin
}

func (s *server) spawn(config greenroom.SpawnConfig) greenroom.EntityID {
	s.t.Helper()
	id, err := s.Spawn(config)
	check(s.t, err)
	return id
}

// spawnLive waits for the entity.
func (s *server) spawnLive(config greenroom.SpawnConfig) *greenroom.Entity {
	s.t.Helper()
	id := s.spawn(config)
	s.until(string(id)+" is live", func() bool { return s.Entity(id) != nil })
	return s.Entity(id)
}

// await makes a call that answers in a later step.
func (s *server) await(call func(done func(error))) (err error) {
	s.t.Helper()
	answered := false
	call(func(answer error) { err, answered = answer, true })
	s.until("an answer", func() bool { return answered })
	return err
}

func (s *server) live() int {
	stats := s.Stats()
	return int(stats.Spawned - stats.Despawned)
}

func (s *server) stored() (count int) {
	check(s.t, s.db.Scan(context.Background(), "default", func(store.Record) error { count++; return nil }))
	return count
}

// coins returns -1 if there is no state.
func (s *server) coins(keeper greenroom.Keeper) int {
	s.t.Helper()
	has, err := greenroom.LoadState[purse](keeper)
	check(s.t, err)
	if has == nil {
		return -1
	}
	return has.Coins
}

// inBoth runs a test without a store, and with one.
func inBoth(t *testing.T, test func(*testing.T, setup)) {
	t.Run("memory", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, setup{}) }) })
	t.Run("store", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, setup{file: newFile(t)}) }) })
}
