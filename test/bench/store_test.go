package bench

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.etcd.io/bbolt"

	"github.com/greenroom/greenroom/internal/testkit/testpostgres"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/store/bolt"
	"github.com/greenroom/greenroom/store/postgres"
)

const (
	storedMap        = "realm.tmx"
	storedBytes      = 120
	recordsPerSquare = 1000
	squaresPerColumn = 10
	// One in crossingShare of a commit's records has crossed into another square.
	crossingShare = 50
)

// storedWorld makes records and changes them. Neighbours have ids that are far apart, as they do
// once entities have wandered.
type storedWorld struct {
	squares int
	random  *rand.ChaCha8
	// crossed has the records that are not in their own square.
	crossed map[string]bool
}

func newStoredWorld(records int) *storedWorld {
	return &storedWorld{squares: records / recordsPerSquare, random: rand.NewChaCha8([32]byte{}), crossed: map[string]bool{}}
}

func (w *storedWorld) square(number int) store.Square {
	number %= w.squares
	return store.Square{X: int32(number / squaresPerColumn), Y: int32(number % squaresPerColumn)}
}

// changes gives new data to the records of some squares. It also returns the records that have
// crossed, in the squares that they left.
func (w *storedWorld) changes(first, squares int, cross bool) (records, left []store.Record) {
	for number := first; number < first+squares; number++ {
		for i := range recordsPerSquare {
			id := fmt.Sprint("@1.", i*w.squares+number%w.squares)
			record := store.Record{ID: id, Map: storedMap, Square: w.square(number), Data: make([]byte, storedBytes)}
			_, _ = w.random.Read(record.Data)
			if cross && i%crossingShare == 0 {
				before := record
				w.crossed[id] = !w.crossed[id]
				if w.crossed[id] {
					record.Square = w.square(number + 1)
				} else {
					before.Square = w.square(number + 1)
				}
				left = append(left, before)
			}
			records = append(records, record)
		}
	}
	rand.New(w.random).Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	return records, left
}

// committer does what it can before the clock starts, and returns the rest.
type committer func(records, left []store.Record) (commit func() error)

func (w *storedWorld) fill(b *testing.B, prepare committer) {
	const squaresAtOnce = 20
	for first := 0; first < w.squares; first += squaresAtOnce {
		storeMust(b, prepare(w.changes(first, min(squaresAtOnce, w.squares-first), false))())
	}
}

func storeMust(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func boltSession(b *testing.B) store.Session {
	db, err := bolt.Open(filepath.Join(b.TempDir(), "world.db"))
	storeMust(b, err)
	b.Cleanup(func() { _ = db.Close() })
	return claimedSession(b, db)
}

func durableDatabase(b *testing.B) string { return testpostgres.Start(b, "fsync=on").Database(b) }

func postgresSession(b *testing.B) store.Session {
	db, err := postgres.Open(b.Context(), durableDatabase(b))
	storeMust(b, err)
	b.Cleanup(func() { _ = db.Close() })
	return claimedSession(b, db)
}

func claimedSession(b *testing.B, db store.Store) store.Session {
	session, err := db.Open(b.Context(), "world", store.SessionConfig{Lease: time.Hour})
	storeMust(b, err)
	_, err = session.Claim(b.Context(), []string{storedMap})
	storeMust(b, err)
	return session
}

func throughSession(b *testing.B, session store.Session) committer {
	var sequence uint64
	return func(records, _ []store.Record) func() error {
		sequence++
		return func() error { return session.Commit(b.Context(), sequence, records) }
	}
}

// rawBolt has one bucket, keyed by place, and no index. Its keys are made and sorted off the clock.
func rawBolt(b *testing.B) committer {
	db, err := bbolt.Open(filepath.Join(b.TempDir(), "raw.db"), 0o600, &bbolt.Options{FreelistType: bbolt.FreelistMapType, InitialMmapSize: 1 << 30, NoStatistics: true})
	storeMust(b, err)
	b.Cleanup(func() { _ = db.Close() })
	type pair struct{ key, value []byte }
	sorted := func(records []store.Record) (pairs []pair) {
		for _, record := range records {
			key, _ := binary.Append([]byte(record.Map), binary.BigEndian, record.Square)
			pairs = append(pairs, pair{append(key, record.ID...), record.Data})
		}
		slices.SortFunc(pairs, func(a, b pair) int { return bytes.Compare(a.key, b.key) })
		return pairs
	}
	return func(records, left []store.Record) func() error {
		written, deleted := sorted(records), sorted(left)
		return func() error {
			return db.Update(func(tx *bbolt.Tx) error {
				bucket, err := tx.CreateBucketIfNotExists([]byte("records"))
				for i := 0; i < len(deleted) && err == nil; i++ {
					err = bucket.Delete(deleted[i].key)
				}
				for i := 0; i < len(written) && err == nil; i++ {
					err = bucket.Put(written[i].key, written[i].value)
				}
				return err
			})
		}
	}
}

// rawPostgres is one upsert with no fence, into a table that can be read by id and by place.
func rawPostgres(b *testing.B) committer {
	connection, err := pgx.Connect(b.Context(), durableDatabase(b))
	storeMust(b, err)
	b.Cleanup(func() { _ = connection.PgConn().Conn().Close() })
	_, err = connection.Exec(b.Context(), `
		CREATE TABLE records (id text COLLATE "C" PRIMARY KEY, map text COLLATE "C", x integer, y integer, data bytea) WITH (fillfactor = 70);
		CREATE INDEX ON records (map, x, y)`)
	storeMust(b, err)
	return func(records, _ []store.Record) func() error {
		var ids, maps []string
		var xs, ys []int32
		var data [][]byte
		for _, record := range records {
			ids, maps = append(ids, record.ID), append(maps, record.Map)
			xs, ys = append(xs, record.Square.X), append(ys, record.Square.Y)
			data = append(data, record.Data)
		}
		return func() error {
			_, err := connection.Exec(b.Context(), `
				INSERT INTO records SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::integer[]), unnest($4::integer[]), unnest($5::bytea[])
				ON CONFLICT (id) DO UPDATE SET map = excluded.map, x = excluded.x, y = excluded.y, data = excluded.data`,
				ids, maps, xs, ys, data)
			return err
		}
	}
}

// BenchmarkCommit changes the 20,000 records of twenty squares, among a million. Each commit takes
// the next twenty.
func BenchmarkCommit(b *testing.B) {
	records, squaresChanged := 1_000_000, 20
	if testing.Short() {
		records, squaresChanged = 4000, 2
	}
	for _, contestant := range []struct {
		name string
		open func(*testing.B) committer
	}{
		{"bolt", func(b *testing.B) committer { return throughSession(b, boltSession(b)) }},
		{"bolt-raw", rawBolt},
		{"postgres", func(b *testing.B) committer { return throughSession(b, postgresSession(b)) }},
		{"postgres-raw", rawPostgres},
	} {
		b.Run(contestant.name, func(b *testing.B) {
			prepare, world := contestant.open(b), newStoredWorld(records)
			world.fill(b, prepare)
			for first := 0; b.Loop(); first += squaresChanged {
				b.StopTimer()
				commit := prepare(world.changes(first, squaresChanged, true))
				b.StartTimer()
				storeMust(b, commit())
			}
		})
	}
}

// BenchmarkStoreRead reads one square of 1,000 records, and 100 of them by id too.
func BenchmarkStoreRead(b *testing.B) {
	large := 1_000_000
	if testing.Short() {
		large = 20_000
	}
	for _, contestant := range []struct {
		name    string
		open    func(*testing.B) store.Session
		records int
	}{
		{"bolt-10k", boltSession, 10_000}, {"bolt-1m", boltSession, large},
		{"postgres-10k", postgresSession, 10_000}, {"postgres-1m", postgresSession, large},
	} {
		b.Run(contestant.name, func(b *testing.B) {
			session, world := contestant.open(b), newStoredWorld(contestant.records)
			world.fill(b, throughSession(b, session))
			for number := 0; b.Loop(); number++ {
				query := store.Query{Areas: []store.Area{{Map: storedMap, Min: world.square(number), Max: world.square(number)}}}
				for i := range 100 {
					query.IDs = append(query.IDs, fmt.Sprint("@1.", i*world.squares+number%world.squares))
				}
				records, err := session.Read(b.Context(), query)
				if err != nil || len(records) != recordsPerSquare {
					b.Fatalf("read %d records: %v", len(records), err)
				}
			}
		})
	}
}
