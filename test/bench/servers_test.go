package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/testpostgres"
	"github.com/greenroom/greenroom/store/postgres"
	"github.com/greenroom/greenroom/world"
)

// BenchmarkServers does a fixed amount of work on real time, so run it with -benchtime 1x.
func BenchmarkServers(b *testing.B) {
	if testing.Short() {
		b.Skip("it runs real processes on real time")
	}
	database := testpostgres.Start(b, "fsync=on", "log_parameter_max_length=0")
	b.Run("handover", func(b *testing.B) { measureHandovers(b, database.Database(b)) })
	b.Run("takeover", func(b *testing.B) { measureTakeovers(b, database.Database(b)) })
	for _, maps := range []int{1, 1000} {
		b.Run(fmt.Sprint("idle-", maps), func(b *testing.B) { measureIdleServer(b, database, maps) })
	}
	for _, records := range []int{1, 10_000} {
		b.Run(fmt.Sprint("commit-", records), func(b *testing.B) { measureCommits(b, database, records) })
	}
}

func inMilliseconds(duration time.Duration) float64 { return duration.Seconds() * 1000 }

func connectTo(b *testing.B, url string) *pgx.Conn {
	connection, err := pgx.Connect(b.Context(), url)
	serverMust(b, err)
	b.Cleanup(func() { _ = connection.Close(context.Background()) })
	return connection
}

func measureHandovers(b *testing.B, url string) {
	const handovers, runners = 600, 16
	east := startServer(b, serverPlan{URL: url, Name: "east", Maps: 2, Only: "m1", Other: "m0"})
	east.await("ready")
	// Its ticks are a little longer, so that the two servers meet in every phase.
	west := startServer(b, serverPlan{URL: url, Name: "west", Maps: 2, Only: "m0", Other: "m1", Runners: runners, Tick: serverTick + serverTick/100})

	peer := connectTo(b, url)
	_, err := peer.Exec(b.Context(), `CREATE TABLE bare (data bytea)`)
	serverMust(b, err)
	var took, bare []time.Duration
	for len(took) < handovers {
		took = append(took, east.await("arrived").Took, west.await("arrived").Took)
		began := time.Now()
		_, err := peer.Exec(b.Context(), `INSERT INTO bare VALUES ($1)`, make([]byte, storedBytes))
		serverMust(b, err)
		bare = append(bare, time.Since(began))
	}
	slices.Sort(took)
	slices.Sort(bare)
	commit, p99 := bare[len(bare)/2], took[len(took)*99/100]
	b.ReportMetric(inMilliseconds(took[len(took)/2]), "p50-ms")
	b.ReportMetric(inMilliseconds(p99), "p99-ms")
	b.ReportMetric(inMilliseconds(commit), "bare-p50-ms")
	b.ReportMetric(inMilliseconds(bare[len(bare)*99/100]), "bare-p99-ms")
	b.ReportMetric(float64(p99)/float64(3*serverTick+2*commit), "p99/target")
}

func measureTakeovers(b *testing.B, url string) {
	const takeovers, lease = 6, time.Second
	owner := startServer(b, serverPlan{URL: url, Name: "first", Maps: 1, Lease: lease})
	owner.await("ready")
	var longest time.Duration
	for number := range takeovers {
		heir := startServer(b, serverPlan{URL: url, Name: fmt.Sprint("heir-", number), Maps: 1, Lease: lease})
		heir.await("elsewhere")
		time.Sleep(rand.N(lease / 2))
		died := time.Now()
		owner.kill()
		longest = max(longest, heir.await("ready").At.Sub(died))
		owner = heir
	}
	b.ReportMetric(inMilliseconds(longest-lease), "longest-ms-past-lease")
}

var loggedStatement = regexp.MustCompile(`LOG:  (statement|execute)`)

// logging has PostgreSQL log every statement of a URL's connections, so that none can go uncounted.
func logging(url string) string { return url + "&log_statement=all" }

func statementsOf(database *testpostgres.Server) int {
	return len(loggedStatement.FindAllStringIndex(database.Log(), -1))
}

func measureIdleServer(b *testing.B, database *testpostgres.Server, maps int) {
	// The window is two whole intervals between renewals.
	const settling, window = time.Second / 2, 5 * time.Second
	startServer(b, serverPlan{URL: logging(database.Database(b)), Name: "idle", Maps: maps}).await("ready")
	time.Sleep(settling)
	before := statementsOf(database)
	time.Sleep(window)
	b.ReportMetric(float64(statementsOf(database)-before)/window.Seconds(), "statements/s")
}

// countedConn adds up what is sent and received.
type countedConn struct {
	net.Conn
	bytes *atomic.Int64
}

func (c countedConn) Read(data []byte) (int, error) {
	count, err := c.Conn.Read(data)
	c.bytes.Add(int64(count))
	return count, err
}

func (c countedConn) Write(data []byte) (int, error) {
	count, err := c.Conn.Write(data)
	c.bytes.Add(int64(count))
	return count, err
}

func countedStore(b *testing.B, url string, bytes *atomic.Int64) *postgres.Store {
	config, err := pgxpool.ParseConfig(url)
	serverMust(b, err)
	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := dial(ctx, network, address)
		return countedConn{connection, bytes}, err
	}
	pool, err := pgxpool.NewWithConfig(b.Context(), config)
	serverMust(b, err)
	b.Cleanup(pool.Close)
	db, err := postgres.New(pool)
	serverMust(b, err)
	b.Cleanup(func() { _ = db.Close() })
	return db
}

// measureCommits moves every entity of a stream by about a second's walk, and commits.
func measureCommits(b *testing.B, database *testpostgres.Server, records int) {
	const warmUps, walk = 2, 40
	commits := max(10, 200/records)
	url := database.Database(b)
	var wire atomic.Int64
	var runners []*greenroom.Entity
	room, stream := openRow(b, 1, greenroom.StreamConfig{
		Store: countedStore(b, logging(url), &wire), SaveInterval: time.Hour,
		Spawn: func(entity *greenroom.Entity) error {
			runners = append(runners, entity)
			return nil
		},
	})
	tickUntil := func(done func() bool) {
		for ; !done() && !b.Failed(); time.Sleep(time.Millisecond) {
			room.Tick(greenroom.Budget{})
		}
	}
	tickUntil(stream.PinAll().Ready)
	for range records {
		_, err := stream.Spawn(greenroom.SpawnConfig{Class: "runner", Place: somewhereIn("m0"), State: []greenroom.Slot{greenroom.NewSlot("", &runnerState{Health: 100, Coins: 12})}})
		serverMust(b, err)
	}
	tickUntil(func() bool { return len(runners) == records })
	commit := func(round int) time.Duration {
		for _, runner := range runners {
			// They go there and back, and so stay in the map.
			step := world.Vec{X: float64(walk - 2*walk*(round%2))}
			serverMust(b, runner.Move(greenroom.Place{Position: runner.Position().Add(step)}))
		}
		asked := stream.Commit()
		began := time.Now()
		room.Tick(greenroom.Budget{})
		serverMust(b, asked.Wait(b.Context()))
		return time.Since(began)
	}
	for round := range warmUps {
		commit(round)
	}

	meter := connectTo(b, url)
	number := func(query string) (value float64) {
		serverMust(b, meter.QueryRow(b.Context(), query).Scan(&value))
		return value
	}
	const logPosition = `SELECT (pg_current_wal_insert_lsn() - '0/0')::float8`
	logged, statements := number(logPosition), statementsOf(database)
	wire.Store(0)
	var took []time.Duration
	for round := range commits {
		took = append(took, commit(round))
	}
	slices.Sort(took)
	b.ReportMetric(inMilliseconds(took[commits/2]), "ms/commit")
	b.ReportMetric(float64(statementsOf(database)-statements)/float64(commits), "statements/commit")
	b.ReportMetric(float64(wire.Load())/float64(commits*records), "wire-B/record")
	b.ReportMetric((number(logPosition)-logged)/float64(commits*records), "wal-B/record")
	if records > 1 {
		b.ReportMetric(number(`SELECT pg_total_relation_size('greenroom_records')::float8`)/float64(records), "disk-B/record")
	}
}
