package bolt

import (
	"context"
	"maps"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/greenroom/greenroom/internal/base/storekit"
	"github.com/greenroom/greenroom/store"
)

type claim struct {
	world, key string
}

// session lives in memory alone, since the file's lock ends with the process as well.
type session struct {
	store  *Store
	world  string
	server store.Server
	number uint64
	hints  storekit.Hints
	// sequence is guarded by the store's turn for writing, and claimed by its table.
	sequence uint64
	claimed  map[string]bool
}

func (s *session) Number() uint64         { return s.number }
func (s *session) Expires() bool          { return false }
func (s *session) Hints() <-chan struct{} { return s.hints }

func (s *session) owner(key string) store.Owner {
	return store.Owner{Key: key, Server: s.server, Session: s.number}
}

// ownerOf returns nil for a key that is free.
func (s *session) ownerOf(key string) (owner *store.Owner) {
	s.store.table.Do(func() {
		if holder := s.store.claims[claim{s.world, key}]; holder != nil {
			owner = new(holder.owner(key))
		}
	})
	return owner
}

// withTable runs work on the store's claims, unless the session has ended.
func (s *session) withTable(ctx context.Context, work func()) error {
	if err := s.store.table.Take(ctx); err != nil {
		return err
	}
	defer s.store.table.Give()
	if !slices.Contains(s.store.sessions, s) {
		return store.ErrFenced
	}
	work()
	return nil
}

func (s *session) Renew(ctx context.Context) error { return s.withTable(ctx, func() {}) }

func (s *session) Claim(ctx context.Context, keys []string) ([]store.Owner, error) {
	if err := storekit.CheckKeys(keys); err != nil {
		return nil, err
	}
	var refused []store.Owner
	err := s.withTable(ctx, func() {
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			switch holder := s.store.claims[claim{s.world, key}]; holder {
			case s:
			case nil:
				s.store.claims[claim{s.world, key}] = s
				s.claimed[key] = true
				s.hints.Send()
			default:
				refused = append(refused, holder.owner(key))
			}
		}
	})
	return refused, err
}

func (s *session) Release(ctx context.Context, keys []string) error {
	if err := s.store.writing.Take(ctx); err != nil {
		return err
	}
	defer s.store.writing.Give()
	return s.withTable(ctx, func() {
		for _, key := range keys {
			s.release(key)
		}
	})
}

func (s *session) release(key string) {
	if s.claimed[key] {
		delete(s.claimed, key)
		delete(s.store.claims, claim{s.world, key})
	}
}

func (s *session) Read(ctx context.Context, query store.Query) ([]store.Record, error) {
	if err := s.Renew(ctx); err != nil {
		return nil, err
	}
	return s.view(ctx, func(w world) []store.Record { return w.read(query) })
}

func (s *session) Arrivals(ctx context.Context, limit int) ([]store.Record, error) {
	var keys []string
	if err := s.withTable(ctx, func() { keys = slices.Sorted(maps.Keys(s.claimed)) }); err != nil {
		return nil, err
	}
	return s.view(ctx, func(w world) []store.Record { return w.arrived(keys, limit) })
}

func (s *session) view(ctx context.Context, read func(world) []store.Record) ([]store.Record, error) {
	var records []store.Record
	err := s.store.view(ctx, func(tx *bbolt.Tx) error {
		w, _ := openWorld(tx, s.world)
		records = read(w)
		return nil
	})
	return records, err
}

func (s *session) Commit(ctx context.Context, sequence uint64, records []store.Record) error {
	if err := storekit.CheckCommit(sequence, records); err != nil {
		return err
	}
	if err := s.store.writing.Take(ctx); err != nil {
		return err
	}
	defer s.store.writing.Give()
	var claimed map[string]bool
	if err := s.withTable(ctx, func() { claimed = maps.Clone(s.claimed) }); err != nil {
		return err
	}
	if sequence > s.sequence && len(records) > 0 {
		if err := s.write(newCommit(s, claimed, records)); err != nil {
			return err
		}
	}
	s.sequence = max(s.sequence, sequence)
	return nil
}

func (s *session) write(c *commit) error {
	err := s.store.update(func(tx *bbolt.Tx) error {
		w, _ := openWorld(tx, s.world)
		return c.write(w)
	})
	if err != nil {
		return err
	}
	s.store.table.Do(func() {
		for name := range c.sentTo {
			if holder := s.store.claims[claim{s.world, name}]; holder != nil {
				holder.hints.Send()
			}
		}
	})
	return nil
}

// Close outlasts its context, because nothing else would ever free the claims.
func (s *session) Close(context.Context) error {
	s.store.writing.Do(func() {
		err := s.withTable(context.Background(), func() {
			for key := range s.claimed {
				s.release(key)
			}
			s.store.sessions = slices.DeleteFunc(s.store.sessions, func(other *session) bool { return other == s })
		})
		if err == nil {
			s.store.announce()
		}
	})
	return nil
}
