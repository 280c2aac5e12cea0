package postgres

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/greenroom/greenroom/internal/base/storekit"
	"github.com/greenroom/greenroom/store"
)

// session never changes once it is open. All of its state is in the database.
type session struct {
	store  *Store
	world  int32
	number int64
	token  string
	lease  time.Duration
	hints  storekit.Hints
}

func (s *session) Number() uint64         { return uint64(s.number) }
func (s *session) Expires() bool          { return true }
func (s *session) Hints() <-chan struct{} { return s.hints }

// with returns the three arguments that name the session, and then the others.
func (s *session) with(arguments ...any) []any {
	return append([]any{s.world, s.number, s.token}, arguments...)
}

func (s *session) Renew(ctx context.Context) error {
	_, err := s.store.renewals.Exec(ctx, `SELECT greenroom_renew($1, $2, $3, $4)`, s.with(s.lease.Microseconds())...)
	return s.store.named(err)
}

func (s *session) Claim(ctx context.Context, keys []string) ([]store.Owner, error) {
	if err := storekit.CheckKeys(keys); err != nil {
		return nil, err
	}
	// Sorted keys keep two claims from waiting for each other.
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	for {
		var owners []store.Owner
		err := s.store.each(ctx, intoOwners(&owners), `SELECT `+ownerColumns+` FROM greenroom_claim($1, $2, $3, $4) ORDER BY key`, s.with(keys)...)
		if err != nil {
			return nil, err
		}
		// A key with no owner was released just after it had been refused, and can be had now.
		if len(owners) < len(keys) {
			continue
		}
		refused := slices.DeleteFunc(owners, func(owner store.Owner) bool { return owner.Session == s.Number() })
		if len(refused) < len(keys) {
			s.hints.Send()
		}
		return refused, nil
	}
}

func (s *session) Release(ctx context.Context, keys []string) error {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return storekit.CheckKeys([]string{key}) != nil })
	_, err := s.store.pool.Exec(ctx, `SELECT greenroom_release($1, $2, $3, $4)`, s.with(keys)...)
	return s.store.named(err)
}

// storable leaves out the texts that no record has, which PostgreSQL might refuse.
func storable(texts []string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !storekit.Storable(text) })
}

func (s *session) Read(ctx context.Context, query store.Query) ([]store.Record, error) {
	var maps []string
	var minXs, minYs, maxXs, maxYs []int32
	for _, area := range query.Areas {
		if storekit.Storable(area.Map) {
			maps = append(maps, area.Map)
			minXs, minYs = append(minXs, area.Min.X), append(minYs, area.Min.Y)
			maxXs, maxYs = append(maxXs, area.Max.X), append(maxYs, area.Max.Y)
		}
	}
	return s.records(ctx, `greenroom_read($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		storable(query.IDs), storable(query.Origins), maps, minXs, minYs, maxXs, maxYs)
}

func (s *session) Arrivals(ctx context.Context, limit int) ([]store.Record, error) {
	return s.records(ctx, `greenroom_arrivals($1, $2, $3, $4)`, max(limit, 0))
}

// records returns what a function does, once each.
func (s *session) records(ctx context.Context, function string, arguments ...any) ([]store.Record, error) {
	var records []store.Record
	seen := map[string]bool{}
	add := eachRecord(func(record store.Record) error {
		if !seen[record.ID] {
			seen[record.ID] = true
			records = append(records, record)
		}
		return nil
	})
	if err := s.store.each(ctx, add, `SELECT `+recordColumns+` FROM `+function, s.with(arguments...)...); err != nil {
		return nil, err
	}
	return records, nil
}

// columns is a commit as the arrays that greenroom_commit takes.
type columns struct {
	deleted, ids, maps, origins []string
	xs, ys                      []int32
	data                        [][]byte
	bytes                       int
}

func columnsOf(records []store.Record) *columns {
	count := len(records)
	c := &columns{
		ids: make([]string, 0, count), maps: make([]string, 0, count), origins: make([]string, 0, count),
		xs: make([]int32, 0, count), ys: make([]int32, 0, count), data: make([][]byte, 0, count),
	}
	var shared []*store.Record
	for i := range records {
		switch record := &records[i]; {
		case record.Data == nil:
			c.deleted = append(c.deleted, record.ID)
		case record.Map == store.Shared:
			shared = append(shared, record)
		default:
			c.add(record)
		}
	}
	// Sessions wait for each other on shared records, so those are locked last, and in one order.
	slices.SortFunc(shared, func(a, b *store.Record) int { return strings.Compare(a.ID, b.ID) })
	for _, record := range shared {
		c.add(record)
	}
	return c
}

func (c *columns) add(record *store.Record) {
	c.ids = append(c.ids, record.ID)
	c.maps = append(c.maps, record.Map)
	c.xs = append(c.xs, record.Square.X)
	c.ys = append(c.ys, record.Square.Y)
	c.origins = append(c.origins, record.Origin)
	c.data = append(c.data, record.Data)
	c.bytes += len(record.Data)
}

// The server gives a commit up after this long, since a takeover waits for it. The time grows with
// the size, so that an import of a whole world succeeds.
const (
	commitTime          = 10 * time.Second
	commitTimePerRecord = time.Millisecond
	commitTimePerByte   = time.Microsecond
)

func commitLimit(ctx context.Context, records, bytes int) time.Duration {
	limit := commitTime + time.Duration(records)*commitTimePerRecord + time.Duration(bytes)*commitTimePerByte
	if deadline, found := ctx.Deadline(); found {
		// The margin lets the caller see its own context's error.
		limit = min(limit, max(time.Until(deadline), 0)+100*time.Millisecond)
	}
	return limit
}

func (s *session) Commit(ctx context.Context, sequence uint64, records []store.Record) error {
	if err := storekit.CheckCommit(sequence, records); err != nil {
		return err
	}
	c := columnsOf(records)
	// A batch is one transaction and one round trip. The limit is a statement of its own, because a
	// time-out applies only to the statements after it.
	var batch pgx.Batch
	batch.Queue(`SELECT greenroom_limit($1)`, int32(commitLimit(ctx, len(records), c.bytes).Milliseconds()))
	batch.Queue(`SELECT greenroom_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		s.with(int64(sequence), c.deleted, c.ids, c.maps, c.xs, c.ys, c.origins, c.data)...)
	err := s.store.pool.SendBatch(ctx, &batch).Close()
	if refusal, found := serverError(err, codeNotClaimed); found {
		return storekit.NotClaimed(refusal.Detail, s.ownerOf(ctx, refusal.Hint))
	}
	return s.store.named(err)
}

// ownerOf returns nil if a key is free, or if its owner can't be found out.
func (s *session) ownerOf(ctx context.Context, key string) *store.Owner {
	var owners []store.Owner
	_ = s.store.each(ctx, intoOwners(&owners), `SELECT `+ownerColumns+` FROM greenroom_owners WHERE world = $1 AND key = $2`, s.world, key)
	if len(owners) == 0 {
		return nil
	}
	return &owners[0]
}

func (s *session) Close(ctx context.Context) error {
	s.store.listener.remove(s)
	_, err := s.store.pool.Exec(ctx, `DELETE FROM greenroom_sessions WHERE (world, number, token) = ($1, $2, $3)`, s.with()...)
	return s.store.named(err)
}
