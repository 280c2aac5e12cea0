package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/pooling/shared"
	"github.com/greenroom/greenroom/messages"
)

// books is a ledger whose loaders, builders and stashes are played by the test.
type books struct {
	*testing.T
	*Ledger
	version *asset.Version
	orders  []*frame.Order
	said    []string
}

func newBooks(t *testing.T) *books {
	b := &books{T: t, version: asset.NewVersion(1, 1, "", nil, func(*asset.Version) {})}
	kind := &shared.Kind{
		New:        func(any) (any, error) { return new(int), nil },
		Destroy:    func(any) { b.say("Destroy") },
		WrittenOff: func(any) { b.say("WrittenOff") },
	}
	env := &shared.Env{Clock: frame.NewClock(), ActorLog: slog.New(slog.DiscardHandler)}
	pool := &shared.Pool{Env: env, Location: "arrow", Kind: kind, Usage: &shared.Usage{}, WakeActor: func() {}}
	b.Ledger = New(pool, messages.History{}, b, b)
	return b
}

func (b *books) Acquire(*asset.Ticket)           { b.Fatal("a prototype needs no load") }
func (b *books) Release(*asset.Ticket)           {}
func (b *books) Prioritise(*asset.Ticket, int)   {}
func (b *books) Current() *asset.Version         { return b.retained() }
func (b *books) Peek() *asset.Version            { return b.version }
func (b *books) Rerank(*frame.Order, frame.Rank) {}

func (b *books) Place(order *frame.Order, _ frame.Rank) { b.orders = append(b.orders, order) }

func (b *books) retained() *asset.Version {
	b.version.Retain()
	return b.version
}

func (b *books) say(format string, values ...any) {
	b.said = append(b.said, fmt.Sprintf(format, values...))
}

// expect lets the ledger and the builders finish, and checks what has been said since the last time.
func (b *books) expect(want ...string) {
	b.Helper()
	for more := true; more; {
		b.Read()
		b.Balance()
		orders := b.orders
		b.orders, more = nil, len(orders) > 0
		for _, order := range orders {
			for order.Work.Step() {
				continue
			}
			order.Work.Deliver(true)
		}
	}
	if got, want := strings.Join(b.said, "; "), strings.Join(want, "; "); got != want {
		b.Fatalf("got %q, want %q", got, want)
	}
	b.said = nil
}

func (b *books) preload(config shared.Config) *shared.Preload {
	preload := shared.NewBatch(1).Add(&shared.Handle{Location: "arrow"}, config)
	b.Preload(preload, false)
	return preload
}

// fakeStash writes down its letters, and keeps what they deliver.
type fakeStash struct {
	shared.Holder
	books *books
	items shared.Chain
}

func (b *books) attach(name string, reserve int) *fakeStash {
	s := &fakeStash{books: b}
	s.Mailbox, s.RoomName = s, name
	b.Attach(messages.Attach{Handle: &shared.Handle{Kind: b.pool.Kind}, Version: b.retained(), Demanded: s.demand(1, reserve)})
	return s
}

func (s *fakeStash) Life() context.Context   { return context.Background() }
func (s *fakeStash) Version() *asset.Version { return s.books.version }

func (s *fakeStash) Post(letter shared.Letter) bool {
	switch letter := letter.(type) {
	case messages.Welcome, messages.Offer:
	case messages.Delivery:
		s.books.say("%s gets %d", s.RoomName, letter.Items.Len())
		for item := letter.Items.Pop(); item != nil; item = letter.Items.Pop() {
			s.items.Add(item)
		}
	default:
		s.books.say("%s: %s", s.RoomName, strings.TrimPrefix(fmt.Sprintf("%T", letter), "messages."))
	}
	return true
}

func (s *fakeStash) demand(serial, reserve int) messages.Demanded {
	return messages.Demanded{Holder: &s.Holder, Demand: shared.Demand{Reserve: reserve}, Serial: serial}
}

func (s *fakeStash) note(events ...shared.Event) {
	for _, event := range events {
		s.books.pool.Note(event)
	}
}

func (s *fakeStash) returned(count int) messages.Returned {
	event := messages.Returned{Holder: &s.Holder}
	for range count {
		event.Items.Add(s.items.Pop())
	}
	return event
}

func TestAReserveIsBuiltAndDeliveredInSmallLetters(t *testing.T) {
	b := newBooks(t)
	b.attach("a", 300)
	b.expect("a gets 128", "a gets 128", "a gets 44")
}

func TestAReserveBeyondTheMaximumIsToldOnceAndFilledLater(t *testing.T) {
	b := newBooks(t)
	b.preload(shared.Config{Count: 5})
	first := b.attach("a", 4)
	b.expect("a gets 4")
	b.attach("b", 3)
	b.expect("b gets 1", "b: Shortfall")
	b.expect()
	first.note(messages.Left{Holder: &first.Holder}, first.returned(4))
	b.expect("b gets 2")
}

func TestTheNewestDemandHoldsWhicheverWayItCame(t *testing.T) {
	b := newBooks(t)
	s := b.attach("a", 0)
	s.note(s.demand(3, 2))
	b.Read()
	b.Demand(s.demand(2, 9))
	b.expect("a gets 2")
}

func TestAMissAsksForSparesAndIsAlwaysAnswered(t *testing.T) {
	b := newBooks(t)
	b.preload(shared.Config{Count: 2})
	rich, poor := b.attach("a", 2), b.attach("b", 0)
	b.expect("a gets 2")
	b.pool.Spares.Store(2)
	rich.note(rich.demand(2, 0))
	poor.note(messages.Missed{Holder: &poor.Holder, Count: 1, Awaited: true})
	b.expect("a: Reclaim")

	// The spares have been lent out meanwhile.
	b.pool.Spares.Store(0)
	b.expect("b: Retry")
	rich.note(rich.returned(1))
	b.expect("b gets 1")
}

func TestARoomThatDoesNotTickGetsOneRecall(t *testing.T) {
	b := newBooks(t)
	s := b.attach("a", 0)
	b.Recall()
	b.Recall()
	b.expect("a: RecallLoans")
	s.note(messages.RecallRead{Holder: &s.Holder})
	b.Read()
	b.Recall()
	b.expect("a: RecallLoans")
}

func TestAnEndedRoomIsWrittenOffWhateverItSaysLater(t *testing.T) {
	b := newBooks(t)
	s := b.attach("a", 2)
	b.expect("a gets 2")
	s.note(messages.HolderEnded{Holder: &s.Holder}, s.returned(2))
	b.expect("WrittenOff", "WrittenOff")
	if report := b.Report(0); report.Total != 0 || !b.BeginRetiring() {
		t.Errorf("the pool is not empty: %+v", report)
	}
}

func TestAWaiterAtTheMaximumIsServedOnlyAfterDestroyHasRun(t *testing.T) {
	b := newBooks(t)
	b.preload(shared.Config{Count: 1})
	s := b.attach("a", 1)
	b.expect("a gets 1")
	waiter := &shared.Waiter{Reply: make(chan shared.Answer, 1)}
	b.Borrow(waiter)
	s.note(s.demand(2, 0), messages.Discarded{Holder: &s.Holder, Items: s.items})
	b.Read()
	b.Balance()
	if len(waiter.Reply) > 0 {
		t.Fatal("served while the object still exists")
	}
	b.expect("Destroy")
	if len(waiter.Reply) == 0 {
		t.Fatal("never served")
	}
}

func TestAPreloadCountsFailuresAndCanBeCancelled(t *testing.T) {
	b, jammed, calls := newBooks(t), errors.New("jammed"), 0
	b.pool.Kind.New = func(any) (any, error) {
		calls++
		if calls == 2 {
			return nil, jammed
		}
		return new(int), nil
	}
	failing, cancelled := b.preload(shared.Config{Count: 4}), b.preload(shared.Config{Count: 9})
	b.CancelPreload(cancelled)
	b.expect()
	if got := failing.Progress(); got.Have != 3 || got.Failed != 1 || !errors.Is(got.Err, jammed) {
		t.Errorf("got %+v", got)
	}
	if got := cancelled.Progress(); !errors.Is(got.Err, context.Canceled) {
		t.Errorf("got %+v", got)
	}
}
