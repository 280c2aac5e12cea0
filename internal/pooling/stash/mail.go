package stash

import (
	"context"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pooling/shared"
	"github.com/greenroom/greenroom/messages"
)

// mailbox is a stash as its pool sees it. Its methods are safe on any goroutine.
type mailbox Stash

func (m *mailbox) Post(letter shared.Letter) bool {
	return m.borrower.room.Deliver(envelope{(*Stash)(m), letter})
}

func (m *mailbox) Life() context.Context { return m.borrower.room.Life() }

func (m *mailbox) Version() *asset.Version { return m.borrower.room.Version() }

// envelope is a letter in a room's inbox.
type envelope struct {
	to     *Stash
	letter shared.Letter
}

// Refuse sends back the objects in mail that will never be opened. It is safe on any goroutine.
func Refuse(mail Mail) {
	if sealed, ok := mail.(envelope); ok {
		if delivery, ok := sealed.letter.(messages.Delivery); ok {
			sealed.to.sendBack(delivery)
		}
	}
}

func (s *Stash) sendBack(delivery messages.Delivery) {
	delivery.Set.Pool.Post(messages.Returned{Holder: &s.holder, Items: delivery.Items})
}

func (e envelope) Open() {
	s := e.to
	s.catchUp()
	switch letter := e.letter.(type) {
	case messages.Welcome:
		s.welcome(letter.Pool)
	case messages.Offer:
		s.offer(letter)
	case messages.Delivery:
		s.deliver(letter)
	case messages.Retry:
		s.changed()
	case messages.Shortfall:
		s.shortfall = letter.Err
		s.retryAt = s.borrower.env.Clock.Now() + retryInterval
		s.changed()
	case messages.Reclaim:
		s.acknowledge(messages.ReclaimRead{Holder: &s.holder})
		s.unsent.unusedSince = max(s.unsent.unusedSince, letter.UnusedSince)
		s.borrower.markDirty(s)
	case messages.RecallLoans:
		s.acknowledge(messages.RecallRead{Holder: &s.holder})
		s.beginRecall()
	case messages.Refusal:
		s.refuse(letter.Err)
	case messages.ListItems:
		letter.Reply <- s.describe(letter.Limit)
	}
}

// acknowledge needs no message, since the actor reads its journal before it would write again.
func (s *Stash) acknowledge(event shared.Event) { s.pool.Note(event) }

func (s *Stash) welcome(pool *shared.Pool) {
	if s.pool != nil {
		return
	}
	s.meet(pool)
	if s.closed {
		s.leavePool()
		return
	}
	s.borrower.markDirty(s)
}

func (s *Stash) meet(pool *shared.Pool) {
	s.pool = pool
	s.hooks = *hooksOf(pool)
}

// offer ignores an answer about a version that has been overtaken.
func (s *Stash) offer(offer messages.Offer) {
	wanted := s.borrower.room.Version()
	if offer.Ahead {
		wanted = s.borrower.room.Upcoming()
	}
	switch {
	case s.fatal != nil || wanted == nil || wanted.Number != offer.Version:
	case offer.Ahead:
		s.borrower.offeredAhead(s, offer)
	default:
		s.use(offer.Set, offer.Err)
		s.changed()
	}
}

func (s *Stash) deliver(delivery messages.Delivery) {
	if delivery.Set != s.set {
		s.sendBack(delivery)
		return
	}
	s.unsent.delivered += delivery.Items.Len()
	for item := delivery.Items.Pop(); item != nil; item = delivery.Items.Pop() {
		s.receive(item)
	}
	s.borrower.markDirty(s)
	s.changed()
}
