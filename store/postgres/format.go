package postgres

import (
	"context"
	_ "embed" // The tables and functions are in a file of SQL.
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/greenroom/greenroom/store"
)

//go:embed version1.sql
var version1 string

// migrations has the SQL that leads from each version to the next, and sets greenroom_format.
// Version 0 is a database with no store.
var migrations = []string{version1}

// migrationLock is an advisory lock. It lasts for one transaction, so PgBouncer allows it.
const migrationLock = 0x677265656e726f6f

// The codes of the errors that have a meaning here. version1.sql raises the first two.
const (
	codeFenced     = "GR001"
	codeNotClaimed = "GR002"
)

func serverError(err error, code string) (*pgconn.PgError, bool) {
	raised, found := errors.AsType[*pgconn.PgError](err)
	return raised, found && raised.Code == code
}

type querier interface {
	QueryRow(ctx context.Context, sql string, arguments ...any) pgx.Row
}

// storedVersion refuses a version that this release does not know.
func storedVersion(ctx context.Context, db querier) (int, error) {
	// This reads the catalogue as a table. to_regclass uses a cache, in which a table that was made
	// while this transaction waited for its lock can still be missing.
	const exists = `SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'greenroom_format' AND schemaname = ANY (current_schemas(false)))`
	var found bool
	if err := db.QueryRow(ctx, exists).Scan(&found); err != nil || !found {
		return 0, err
	}
	var version int
	if err := db.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM greenroom_format`).Scan(&version); err != nil {
		return 0, err
	}
	if version < 1 || version > len(migrations) {
		return 0, fmt.Errorf("%w: its format is version %d, and this release knows %d", store.ErrFormat, version, len(migrations))
	}
	return version, nil
}

// migrate brings the tables to this release's version. If they are there, it only reads, so a
// server's role needs no right to create anything.
func (s *Store) migrate(ctx context.Context) error {
	if version, err := storedVersion(ctx, s.pool); err != nil || version == len(migrations) {
		return err
	}
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		// A server that freezes here must not keep the others from starting.
		lock := fmt.Sprintf(`SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(%d)`, migrationLock)
		if _, err := tx.Exec(ctx, lock); err != nil {
			return err
		}
		version, err := storedVersion(ctx, tx)
		if err != nil {
			return err
		}
		for _, migration := range migrations[version:] {
			if _, err := tx.Exec(ctx, migration); err != nil {
				return fmt.Errorf("making the tables: %w", err)
			}
		}
		return nil
	})
}
