package postgres_test

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/greenroom/greenroom/internal/testkit/testpostgres"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/store/postgres"
)

func firstSchemaOfThePath(t *testing.T, server *testpostgres.Server) {
	direct := server.Database(t)
	database := connect(t, direct)
	live := begin(t, open(t, direct), "live", "cave")
	must(t, live.Commit(t.Context(), 1, coin("live")))
	// Not every version of pgx takes a plus for a space.
	withPath := func(path string) string {
		return direct + "&search_path=" + strings.ReplaceAll(url.QueryEscape(path), "+", "%20")
	}
	for name, openIn := range map[string]func() *postgres.Store{
		"staging":      func() *postgres.Store { return open(t, withPath("staging,public")) },
		"folded":       func() *postgres.Store { return open(t, withPath("Folded , public")) },
		`It's, "odd"@`: func() *postgres.Store { return open(t, withPath(`"It's, ""odd""@",public`)) },
		"options": func() *postgres.Store {
			return open(t, direct+"&options="+url.QueryEscape("-csearch_path=options,public"))
		},
		"pooled": func() *postgres.Store {
			db, _ := onPool(t, withPath("pooled,public"), nil)
			return db
		},
		"hooked": func() *postgres.Store {
			db, _ := onConfiguredPool(t, withPath("public"), func(config *pgxpool.Config) {
				config.AfterConnect = func(ctx context.Context, connection *pgx.Conn) error {
					_, err := connection.Exec(ctx, "SET search_path = hooked, public")
					return err
				}
			})
			return db
		},
	} {
		quoted := pgx.Identifier{name}.Sanitize()
		database.run("CREATE SCHEMA " + quoted)
		db := openIn()
		if worlds, err := db.Worlds(t.Context()); err != nil || len(worlds) > 0 {
			t.Errorf("%s has the worlds %q, %v", name, worlds, err)
		}
		session := begin(t, db, name, "cave")
		must(t, session.Commit(t.Context(), 1, coin(name)))
		wantCoin(t, session, name)
		must(t, session.Close(t.Context()))
		if database.number("SELECT count(*) FROM "+quoted+".greenroom_records") != 1 {
			t.Errorf("the coin is not in %s", name)
		}
	}
	wantCoin(t, live, "live")

	database.run("CREATE SCHEMA empty")
	_, err := postgres.OpenReadOnly(t.Context(), withPath("empty,public"))
	wantError(t, err, store.ErrFormat)
}

func pathThatSettlesNothing(t *testing.T, server *testpostgres.Server) {
	direct := server.Database(t)
	must(t, begin(t, open(t, direct), "live", "cave").Commit(t.Context(), 1, coin("live")))
	wantRefusal := func(url, cause string) {
		t.Helper()
		if _, err := postgres.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got the error %v, want %q", err, cause)
		}
	}
	wantRefusal(direct+"&search_path=stagign,public", `"stagign", which does not exist`)
	connect(t, direct).run("CREATE SCHEMA greenroom")
	wantRefusal(direct, `own schema "greenroom" has no store, and "public" has one`)
	wantCoin(t, begin(t, open(t, direct+"&search_path=public"), "chosen"), "live")
	open(t, direct+"&search_path=greenroom")
	if worlds, err := open(t, direct).Worlds(t.Context()); err != nil || len(worlds) > 0 {
		t.Errorf("the role's own schema has the worlds %q, %v", worlds, err)
	}
}

// version1IsMigratedUnderItsServers makes the calls that a server of version 1 does.
func version1IsMigratedUnderItsServers(t *testing.T, server *testpostgres.Server) {
	direct := server.Database(t)
	old := connect(t, direct)
	old.run(postgres.Version1)
	old.run(`CREATE ROLE player LOGIN PASSWORD '` + testpostgres.Password + `';
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO player;
		SELECT greenroom_open('w', 0, 't', 'old', '', 3600e6::bigint), greenroom_claim(1, 1, 't', '{cave}');
		SELECT greenroom_commit(1, 1, 't', 1, '{}', '{coin}', '{cave}', '{0}', '{0}', '{""}', '{1}')`)
	reader, err := postgres.OpenReadOnly(t.Context(), direct)
	must(t, err)
	defer reader.Close()
	if owners, err := reader.Owners(t.Context(), "w"); err != nil || len(owners) != 1 || old.number("SELECT version FROM greenroom_format") != 1 {
		t.Errorf("a reader found the owners %+v, %v, or changed the version", owners, err)
	}
	asPlayer := strings.Replace(direct, "greenroom:", "player:", 1)
	if _, err := postgres.Open(t.Context(), asPlayer); err == nil || !strings.Contains(err.Error(), "the role that owns them") {
		t.Errorf("a role that can't migrate got the error %v", err)
	}

	open(t, direct)
	session, err := open(t, asPlayer).Open(t.Context(), "w", store.SessionConfig{Lease: time.Hour})
	must(t, err)
	wantCoin(t, session, "1")
	old.run(`SELECT greenroom_renew(1, 1, 't', 3600e6::bigint), greenroom_claim(1, 1, 't', '{field}');
		SELECT greenroom_limit(1000), greenroom_commit(1, 1, 't', 2, '{}', '{coin}', '{cave}', '{0}', '{0}', '{""}', '{2}');
		SELECT greenroom_release(1, 1, 't', '{cave}')`)
	wantCoin(t, session, "2")
	_, err = session.Claim(t.Context(), []string{"cave"})
	must(t, err)
	must(t, session.Commit(t.Context(), 1, coin("3")))
	must(t, session.Close(t.Context()))
}
