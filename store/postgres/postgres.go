// Package postgres keeps worlds in PostgreSQL, which lets several servers share one of them, divided
// by map. docs/stores.md describes the tables, and what poolers and replicas change.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/greenroom/greenroom/internal/base/storekit"
	"github.com/greenroom/greenroom/store"
)

const (
	// renewalConnections is the most that renewals use at once. One is the rule.
	renewalConnections = 4
	// connectTimeout applies unless the URL has connect_timeout.
	connectTimeout = 10 * time.Second
)

// Store is a database. It implements [store.Store], and is safe on any goroutine. Its tables are
// in the first schema of the connections' search path, and their names begin with greenroom_.
type Store struct {
	name     string
	pool     *pgxpool.Pool
	ownsPool bool
	readOnly bool
	// renewals is apart from pool, so that a lease does not run out while it waits for a connection.
	renewals *pgxpool.Pool
	listener *listener
}

var _ store.Store = (*Store)(nil)

// Open connects to the database at a postgres:// URL, and makes or migrates the tables. Any number
// of servers may do so at once. The URL can have the settings of pgxpool, such as pool_max_conns,
// and the usual PG variables fill in what it lacks. No error shows the password.
func Open(ctx context.Context, url string) (*Store, error) { return open(ctx, url, false) }

// OpenReadOnly is like [Open], but changes nothing and opens no sessions, so it suits a replica or
// a role that may only read. A database with no store gives [store.ErrFormat].
func OpenReadOnly(ctx context.Context, url string) (*Store, error) { return open(ctx, url, true) }

func open(ctx context.Context, url string, readOnly bool) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	// Behind PgBouncer any connection may get the listener's notifications, and pgx would keep them all.
	config.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	s, err := New(pool)
	if err != nil {
		pool.Close()
		return nil, err
	}
	s.ownsPool = true
	s.readOnly = readOnly
	if err := s.prepare(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// New returns a store on the game's own pool, without connecting. The tables are made or migrated
// when a session opens. Beside the pool, and with its configuration, the store keeps one connection
// that listens and usually one that renews leases. Close leaves the pool open.
func New(pool *pgxpool.Pool) (*Store, error) {
	s := &Store{name: describe(pool.Config()), pool: pool, listener: newListener()}
	config := pool.Config()
	config.MaxConns = renewalConnections
	config.MinConns = 0
	config.MinIdleConns = 0
	config.ConnConfig.OnNotification = s.listener.notified
	var err error
	s.renewals, err = pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, s.named(err)
	}
	return s, nil
}

func (s *Store) prepare(ctx context.Context) error {
	if !s.readOnly {
		return s.named(s.migrate(ctx))
	}
	version, err := storedVersion(ctx, s.pool)
	if err == nil && version == 0 {
		err = fmt.Errorf("%w: no server has made its tables", store.ErrFormat)
	}
	return s.named(err)
}

// Close closes the store's connections. Close the streams first, so that they can save and free
// their maps. It can be called again.
func (s *Store) Close() error {
	s.listener.close()
	s.renewals.Close()
	if s.ownsPool {
		s.pool.Close()
	}
	return nil
}

// Open implements [store.Store].
func (s *Store) Open(ctx context.Context, world string, config store.SessionConfig) (store.Session, error) {
	if err := storekit.CheckOpen(world, config, true); err != nil {
		return nil, err
	}
	if s.readOnly {
		return nil, s.named(errors.New("it was opened for reading only"))
	}
	// A later release may have migrated the tables since the store was opened.
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	opened := &session{store: s, token: rand.Text(), lease: config.Lease, hints: storekit.NewHints()}
	err := s.pool.QueryRow(ctx, `SELECT * FROM greenroom_open($1, $2, $3, $4, $5, $6)`,
		world, int64(config.After), opened.token, config.Server.Name, config.Server.Address, config.Lease.Microseconds(),
	).Scan(&opened.world, &opened.number)
	if err != nil {
		return nil, s.named(err)
	}
	s.listener.add(opened)
	return opened, nil
}

// query runs a statement that needs no session. A database with no tables gives no rows.
func (s *Store) query(ctx context.Context, read func(pgx.Rows) error, sql string, arguments ...any) error {
	if version, err := storedVersion(ctx, s.pool); err != nil || version == 0 {
		return s.named(err)
	}
	return s.each(ctx, read, sql, arguments...)
}

// each calls read for every row of a statement, and returns an error of read's as it is.
func (s *Store) each(ctx context.Context, read func(pgx.Rows) error, sql string, arguments ...any) error {
	rows, err := s.pool.Query(ctx, sql, arguments...)
	if err != nil {
		return s.named(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return s.named(rows.Err())
}

const (
	recordColumns = `id, map, x, y, origin, data, arrived`
	ownerColumns  = `key, server, address, session, (extract(epoch FROM remaining) * 1e6)::bigint`
	inNamedWorld  = `world = (SELECT id FROM greenroom_worlds WHERE name = $1)`
)

func eachRecord(visit func(store.Record) error) func(pgx.Rows) error {
	var r store.Record
	targets := []any{&r.ID, &r.Map, &r.Square.X, &r.Square.Y, &r.Origin, &r.Data, &r.Arrived}
	return func(rows pgx.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		return visit(r)
	}
}

func intoOwners(owners *[]store.Owner) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		var owner store.Owner
		var microseconds int64
		if err := rows.Scan(&owner.Key, &owner.Server.Name, &owner.Server.Address, &owner.Session, &microseconds); err != nil {
			return err
		}
		// Zero would say that the lease never runs out.
		owner.Left = time.Duration(microseconds) * time.Microsecond
		if owner.Left == 0 {
			owner.Left = 1
		}
		*owners = append(*owners, owner)
		return nil
	}
}

// Scan implements [store.Store]. It uses one connection of the pool until it returns.
func (s *Store) Scan(ctx context.Context, world string, visit func(store.Record) error) error {
	return s.query(ctx, eachRecord(visit), `SELECT `+recordColumns+` FROM greenroom_records WHERE `+inNamedWorld, world)
}

// Owners implements [store.Store].
func (s *Store) Owners(ctx context.Context, world string) ([]store.Owner, error) {
	var owners []store.Owner
	const sql = `SELECT ` + ownerColumns + ` FROM greenroom_owners WHERE ` + inNamedWorld + ` ORDER BY key`
	// Servers ask this often, so the tables are looked for only if it fails.
	if s.each(ctx, intoOwners(&owners), sql, world) == nil {
		return owners, nil
	}
	owners = nil
	err := s.query(ctx, intoOwners(&owners), sql, world)
	return owners, err
}

// Sessions lists a world's sessions by number, including those that have no claim and those whose
// lease has run out. Each is an owner with an empty key.
func (s *Store) Sessions(ctx context.Context, world string) ([]store.Owner, error) {
	var sessions []store.Owner
	err := s.query(ctx, intoOwners(&sessions), `SELECT `+ownerColumns+` FROM (
		SELECT s.world, '' AS key, server, address, session, expires - clock_timestamp() AS remaining
		FROM greenroom_sessions s JOIN greenroom_leases l ON (l.world, l.session) = (s.world, s.number)
	) sessions WHERE `+inNamedWorld+` ORDER BY session`, world)
	return sessions, err
}

// LastSession returns the number of a world's latest session, or zero for an unknown world.
func (s *Store) LastSession(ctx context.Context, world string) (uint64, error) {
	var number uint64
	read := func(rows pgx.Rows) error { return rows.Scan(&number) }
	err := s.query(ctx, read, `SELECT last_session FROM greenroom_worlds WHERE name = $1`, world)
	return number, err
}

// Worlds implements [store.Store].
func (s *Store) Worlds(ctx context.Context) ([]string, error) {
	var names []string
	err := s.query(ctx, func(rows pgx.Rows) error {
		var name string
		err := rows.Scan(&name)
		names = append(names, name)
		return err
	}, `SELECT name FROM greenroom_worlds ORDER BY name`)
	return names, err
}

func (s *Store) named(err error) error {
	if err == nil {
		return nil
	}
	if _, fenced := serverError(err, codeFenced); fenced {
		return store.ErrFenced
	}
	return fmt.Errorf("%s: %w", s.name, err)
}
