package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/store/bolt"
	"github.com/greenroom/greenroom/store/postgres"
)

const (
	worldName      = "default"
	connectTimeout = 15 * time.Second
	rosterInterval = 250 * time.Millisecond
)

// notAPath also matches a mistyped URL, and PostgreSQL's other form of settings. An error about a file
// would quote them, with the password.
var notAPath = regexp.MustCompile(`(?i)://|^postgres\w*:|:[^/\\]+@|password\s*=`)

// database is the store of -state.
type database struct {
	store.Store
	// roster has the sorted names of the servers that are alive. This one is always among them.
	roster atomic.Pointer[[]string]
}

// openDatabase opens -state, if that is set, until the server closes.
func (s *server) openDatabase(ctx context.Context) error {
	if s.options.state == "" {
		return nil
	}
	s.report.Server = s.options.server
	s.database = &database{}
	s.database.roster.Store(&[]string{s.options.server})
	if notAPath.MatchString(s.options.state) {
		return s.openPostgres(ctx)
	}
	file, err := bolt.Open(s.options.state)
	if err != nil {
		return fmt.Errorf("-state: %w", err)
	}
	s.database.Store = file
	s.closeLast(func() { s.check(file.Close()) })
	return nil
}

func (s *server) openPostgres(ctx context.Context) error {
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	shared, err := postgres.Open(connecting, s.options.state)
	if err != nil {
		return fmt.Errorf("-state: %w", err)
	}
	s.database.Store = shared
	s.readRoster(ctx, shared)

	ctx, stop := context.WithCancel(ctx)
	var polling sync.WaitGroup
	polling.Go(func() {
		for every := time.Tick(rosterInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-every:
				s.readRoster(ctx, shared)
			}
		}
	})
	s.closeLast(func() {
		stop()
		polling.Wait()
		s.check(shared.Close())
	})
	return nil
}

// readRoster keeps the last roster while the database is away, which the stream reports.
func (s *server) readRoster(ctx context.Context, shared *postgres.Store) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	sessions, err := shared.Sessions(ctx, worldName)
	if err != nil {
		return
	}
	names := []string{s.options.server}
	for _, session := range sessions {
		if session.Left > 0 {
			names = append(names, session.Server.Name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if !slices.Equal(names, *s.database.roster.Load()) {
		s.database.roster.Store(&names)
	}
}
