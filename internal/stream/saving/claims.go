package saving

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/greenroom/greenroom/store"
)

// A refused claim is made again every claimInterval, and the owners of watched keys are asked for every watchInterval.
const claimInterval, watchInterval = 400 * time.Millisecond, time.Second

// claims are the keys that the session has, wants and is giving up. One statement serves them all.
type claims struct {
	lane lane
	// held has, for each key, the session's count of events when it was granted.
	held   map[string]uint64
	events uint64

	wanted map[string]*want
	// retryAt is when refused keys are tried again. A new one doesn't wait for that.
	retryAt time.Duration
	fresh   bool
	// leaving has the tick that must be durable before each key is freed.
	leaving   map[string]uint64
	releasing bool
	// sent are the keys in the call that is under way, or in one that failed: the store may count them as held.
	sent map[string]bool
	// serial is that of the last claim, and freed the last that the stream has been told is over.
	serial, freed uint64

	watching lane
	watched  map[string]*want
	askers   []uint64
	// namesakes are by session.
	namesakes map[uint64]*namesake
}

type want struct {
	serial uint64
	// told is the owner that the stream last heard of.
	told *store.Owner
}

func (c *claims) init() {
	c.held, c.leaving, c.sent = map[string]uint64{}, map[string]uint64{}, map[string]bool{}
	c.wanted, c.watched = map[string]*want{}, map[string]*want{}
	c.namesakes = map[uint64]*namesake{}
}

// Claim asks for a key until it is granted or released. With watch, it only follows who has it.
func (s *Session) Claim(key string, serial uint64, watch bool) {
	c := &s.claims
	if s.ended {
		return
	}
	if !watch {
		c.serial = serial
		delete(c.watched, key)
	}
	switch _, held := c.held[key]; {
	case watch:
		c.watched[key] = &want{serial: serial}
		c.watching.next = 0
	case held:
		delete(c.leaving, key)
		s.config.Tell(Answer{Key: key, Serial: serial, Granted: true, Grant: c.held[key]})
	default:
		delete(c.leaving, key)
		c.wanted[key], c.fresh = &want{serial: serial}, true
	}
	s.Advance()
}

// Release gives up a key once a tick is durable.
func (s *Session) Release(key string, after uint64) {
	c := &s.claims
	if s.ended {
		return
	}
	delete(c.wanted, key)
	delete(c.watched, key)
	if _, held := c.held[key]; held || c.sent[key] {
		c.leaving[key] = after
		s.commits.urgent = max(s.commits.urgent, after)
	}
	s.Advance()
}

func (s *Session) claim() {
	c := &s.claims
	if len(c.wanted) == 0 || !s.ready(&c.lane) || !c.fresh && !s.due(c.retryAt) {
		return
	}
	keys, open, began := slices.Sorted(maps.Keys(c.wanted)), s.open, s.now
	for _, key := range keys {
		c.sent[key] = true
	}
	c.fresh, c.retryAt = false, s.now+claimInterval
	var refused []store.Owner
	s.call(&c.lane, "claiming maps of", callLimit+timeFor(len(keys), 0), func(ctx context.Context) (err error) {
		refused, err = open.Claim(ctx, keys)
		return err
	}, func(err error) {
		if err == nil {
			s.claimed(keys, refused, began)
		}
	})
}

func (s *Session) claimed(keys []string, refused []store.Owner, began time.Duration) {
	c := &s.claims
	for _, owner := range refused {
		delete(c.sent, owner.Key)
		delete(c.leaving, owner.Key)
		if s.reachable(owner, began) {
			s.tellOwner(owner.Key, c.wanted[owner.Key], owner)
		}
	}
	c.events++
	for _, key := range keys {
		if !c.sent[key] {
			continue
		}
		delete(c.sent, key)
		c.held[key] = c.events
		if asked := c.wanted[key]; asked != nil {
			delete(c.wanted, key)
			s.config.Tell(Answer{Key: key, Serial: asked.serial, Granted: true, Grant: c.events})
			// Records may have been waiting there.
			s.reads.hinted = true
		}
	}
}

func (s *Session) tellOwner(key string, asked *want, owner store.Owner) {
	if asked != nil && (asked.told == nil || asked.told.Session != owner.Session) {
		asked.told = &owner
		s.config.Tell(Answer{Key: key, Serial: asked.serial, Owner: owner})
	}
}

// release never overlaps a commit. One that put a record into a map while the store still counted that
// as ours would not mark it as arrived, and the map's next owner might have read the map already.
func (s *Session) release() {
	c := &s.claims
	if len(c.leaving) == 0 || s.commits.flight != nil || !s.ready(&c.lane) {
		return
	}
	var keys []string
	for key, after := range c.leaving {
		if after <= s.commits.durable {
			keys = append(keys, key)
			delete(c.held, key)
			c.sent[key] = true
		}
	}
	if len(keys) == 0 {
		return
	}
	slices.Sort(keys)
	open := s.open
	c.releasing = true
	s.call(&c.lane, "freeing maps of", callLimit+timeFor(len(keys), 0), func(ctx context.Context) error { return open.Release(ctx, keys) }, func(err error) {
		c.releasing = false
		if err != nil {
			return
		}
		for _, key := range keys {
			delete(c.sent, key)
			delete(c.leaving, key)
		}
	})
}

func (s *Session) tellIfFreed() {
	if c := &s.claims; c.freed != c.serial && len(c.held)+len(c.wanted)+len(c.sent) == 0 {
		c.freed = c.serial
		s.config.Tell(Freed{c.serial})
	}
}

// AskOwners has the stream told who has what.
func (s *Session) AskOwners(number uint64) {
	if !s.ended {
		s.claims.askers = append(s.claims.askers, number)
		s.claims.watching.next = 0
		s.Advance()
	}
}

func (s *Session) watch() {
	c := &s.claims
	if len(c.watched)+len(c.askers) == 0 || !s.ready(&c.watching) {
		return
	}
	askers, config, began := c.askers, s.config, s.now
	c.askers, c.watching.next = nil, s.now+watchInterval
	var owners []store.Owner
	s.call(&c.watching, "listing the owners of", callLimit, func(ctx context.Context) (err error) {
		owners, err = config.Store.Owners(ctx, config.World)
		return err
	}, func(err error) {
		owners = slices.DeleteFunc(owners, func(owner store.Owner) bool { return !s.reachable(owner, began) })
		for _, number := range askers {
			s.config.Tell(Owners{Number: number, Owners: owners, Err: err})
		}
		if err != nil {
			return
		}
		byKey := make(map[string]store.Owner, len(owners))
		for _, owner := range owners {
			byKey[owner.Key] = owner
		}
		for key, asked := range c.watched {
			s.tellOwner(key, asked, byKey[key])
		}
	})
}
