package postgres

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

var errURL = errors.New("the URL must be like postgres://user:password@host:5432/database, with any of @ / ? # % in its parts percent-encoded")

// parseURL never quotes the URL in an error, since a malformed one may have its password anywhere.
func parseURL(text string) (*pgxpool.Config, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, errURL
	}
	// A password with one of these characters would be read as a port and a database, which errors show.
	if end := strings.IndexAny(rest, "/?#"); end >= 0 && strings.Contains(rest[end:], "@") {
		return nil, errURL
	}
	if _, err := url.Parse(text); err != nil {
		return nil, errURL
	}
	config, err := pgxpool.ParseConfig(text)
	if invalid, found := errors.AsType[*pgconn.ParseConfigError](err); found {
		invalid.ConnString = "the URL"
	}
	return config, err
}

// describe names a database in errors.
func describe(config *pgxpool.Config) string {
	connection := config.ConnConfig
	return fmt.Sprintf("database %q at %s:%d", connection.Database, connection.Host, connection.Port)
}
