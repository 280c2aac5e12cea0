package stash

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/pooling/shared"
	"github.com/greenroom/greenroom/messages"
)

// fakeRoom is one stash whose room and pool are played by the test. Its calls are always out of time,
// so whatever may be postponed is.
type fakeRoom struct {
	*testing.T
	*Borrower
	ended             atomic.Bool
	version, upcoming *asset.Version
	pool              *shared.Pool
	set               *shared.Set
	stash             *Stash
	resets, recalls   int
	onReset           func(*int)
	said              []string
}

func newVersion(number int) *asset.Version {
	return asset.NewVersion(number, 1, "", nil, func(*asset.Version) {})
}

// newRoom returns a stash that has been delivered its reserve.
func newRoom(t *testing.T, reserve int) *fakeRoom {
	r := &fakeRoom{T: t, version: newVersion(1), onReset: func(*int) {}}
	env := &shared.Env{Clock: frame.NewClock(), Log: slog.New(slog.DiscardHandler)}
	kind := &shared.Kind{New: func(any) (any, error) { return new(int), nil }}
	kind.LoanHooks = NewHooks(nil, func(Lease) { r.recalls++ }, func(object *int) {
		r.resets++
		r.onReset(object)
	})
	r.pool = &shared.Pool{Env: env, Location: "arrow", Kind: kind, Usage: &shared.Usage{}, WakeActor: func() {}}
	r.set = &shared.Set{Pool: r.pool, Definition: "first"}
	r.Borrower = NewBorrower(r, &r.ended, env, router{})
	r.stash = r.Open(shared.NewHandle(env, kind, "arrow"), Demand{Reserve: reserve})
	delivery := messages.Delivery{Set: r.set}
	for range reserve {
		delivery.Items.Add(r.set.Wrap(new(int)))
	}
	r.mail(messages.Welcome{Pool: r.pool}, messages.Offer{Version: 1, Set: r.set}, delivery)
	r.expect()
	r.stash.Notify(func() { r.said = append(r.said, "notify") })
	return r
}

type router struct{}

func (router) Post(any) bool { return true }
func (router) Version() int  { return 1 }

func (r *fakeRoom) ID() uint64               { return 1 }
func (r *fakeRoom) Life() context.Context    { return context.Background() }
func (r *fakeRoom) Version() *asset.Version  { return r.version }
func (r *fakeRoom) Upcoming() *asset.Version { return r.upcoming }
func (r *fakeRoom) Signal()                  {}
func (r *fakeRoom) Now() time.Duration       { return 0 }
func (r *fakeRoom) Deadline() time.Duration  { return 0 }

func (r *fakeRoom) Deliver(mail Mail) bool {
	mail.Open()
	return true
}

func (r *fakeRoom) mail(letters ...shared.Letter) {
	for _, letter := range letters {
		r.stash.holder.Mailbox.Post(letter)
	}
}

// expect ends a tick, and checks what the stash has said since the last time.
func (r *fakeRoom) expect(want ...string) {
	r.Helper()
	for r.Chores() > 0 {
		r.DoChore()
	}
	r.Settle(frame.Forever)
	for event := range r.pool.ReadJournal() {
		line := strings.TrimPrefix(fmt.Sprintf("%T", event), "messages.")
		switch event := event.(type) {
		case messages.Returned:
			line += fmt.Sprint(" ", event.Items.Len())
		case messages.Missed:
			line += fmt.Sprint(" ", event.Count, " ", event.Awaited)
		}
		r.said = append(r.said, line)
	}
	r.equal("transcript", strings.Join(r.said, "; "), strings.Join(want, "; "))
	r.said = nil
}

func (r *fakeRoom) equal(what string, got, want any) {
	r.Helper()
	if got != want {
		r.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *fakeRoom) is(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got error %v, want %v", err, want)
	}
}

func (r *fakeRoom) get(count int, under *Group) (leases []Lease) {
	r.Helper()
	for range count {
		lease, err := r.stash.GetUnder(under)
		r.is(err, nil)
		leases = append(leases, lease)
	}
	return leases
}

func live(leases ...Lease) (count int) {
	for _, lease := range leases {
		if lease.Valid() {
			count++
		}
	}
	return count
}

func TestRecordsOfAnObjectStaySmall(t *testing.T) {
	if slot, item := unsafe.Sizeof(Slot{}), unsafe.Sizeof(shared.Item{}); slot > 112 || item > 64 {
		t.Errorf("a slot has %d bytes and an item %d", slot, item)
	}
}

func TestUseWithinTheReserveSaysNothing(t *testing.T) {
	r := newRoom(t, 3)
	r.is(ReleaseAll(r.get(3, nil)), nil)
	r.expect()
	r.stash.SetDemand(Demand{Reserve: 1})
	r.expect("Demanded", "Returned 2")
}

func TestAMissIsReportedAndItsAnswerNotified(t *testing.T) {
	r := newRoom(t, 0)
	_, err := r.stash.Get()
	r.is(err, shared.ErrFull)
	r.expect("Missed 1 false")
	r.pool.Expecting.Store(true)
	_, err = r.stash.Get()
	r.is(err, ErrRefilling)
	r.expect("Missed 1 true")
	r.mail(messages.Retry{})
	r.expect("notify")
}

func TestARecallTakesOneLoanAtATimeAndSparesLaterOnes(t *testing.T) {
	r := newRoom(t, 3)
	before := r.get(3, nil)
	r.mail(messages.RecallLoans{})
	r.DoChore()
	r.equal("left after one step", live(before...), 2)
	after := r.get(1, nil)
	r.is(before[2].Release(), nil)
	r.expect("RecallRead")
	r.equal("recalled, left and spared", [3]int{r.recalls, live(before...), live(after...)}, [3]int{2, 0, 1})
}

func TestADestroyedPoolRecallsBeforeItNotifies(t *testing.T) {
	r := newRoom(t, 2)
	r.get(1, nil)
	r.mail(messages.Refusal{Err: ErrDestroyed})
	r.is(r.stash.Err(), ErrDestroyed)
	r.expect("notify", "Left", "Returned 2")
	r.equal("recalled", r.recalls, 1)
}

func TestANewVersionSwitchesTheAssetAndRetiresOldObjects(t *testing.T) {
	r := newRoom(t, 3)
	old := r.get(1, nil)[0]
	r.upcoming = newVersion(2)
	r.Prepare()
	r.PrepareOne()
	r.mail(messages.Offer{Version: 2, Ahead: true, Set: &shared.Set{Pool: r.pool, Definition: "second"}})
	r.equal("the asset while preparing", r.stash.Asset(), "first")
	r.version, r.upcoming = r.upcoming, nil
	r.Switch(2)
	r.equal("the asset", r.stash.Asset(), "second")
	r.expect("notify", "Moved", "Returned 2")
	r.is(old.Release(), nil)
	r.expect("Returned 1")
}

const many = 3 * stepsAtOnce

func TestAPostponedReleaseLooksComplete(t *testing.T) {
	r := newRoom(t, many+4)
	wave := r.NewGroup()
	// The oldest members are released last, and the subgroup's own subgroups first.
	chief := r.get(1, wave)[0]
	guards := chief.Children()
	guard, squad := r.get(1, guards)[0], guards.NewGroup()
	cancelled := false
	tie, _ := squad.Tie(r.Borrower, func() { cancelled = true })
	leases, bystander := append(r.get(many, wave), chief, guard), r.get(1, nil)[0]

	r.is(wave.Release(), nil)
	r.equal("reset in the call", r.resets, stepsAtOnce)
	r.equal("live", [2]int{live(leases...), live(bystander)}, [2]int{0, 1})
	r.equal("members", wave.Len()+guards.Len(), 0)
	r.equal("the job has ended, and been told", [2]bool{tie.Lapsed(), cancelled}, [2]bool{true, false})
	r.is(guard.Release(), shared.ErrStale)
	r.is(bystander.MoveTo(squad), shared.ErrStale)
	_, err := r.stash.GetUnder(guards)
	r.is(err, shared.ErrStale)
	next := r.get(1, wave)[0]

	r.expect()
	r.equal("reset in all", r.resets, many+2)
	r.equal("told, and the group is in use again", cancelled && next.Valid() && wave.Len() == 1, true)
}

func TestGetsAndCountsDoNotWaitForPostponedReleases(t *testing.T) {
	r := newRoom(t, many)
	r.stash.SetLimit(many)
	wave := r.NewGroup()
	r.get(many, wave)
	r.is(wave.Release(), nil)
	r.get(many, wave)
	r.is(wave.Close(), nil)
	r.equal("working", r.stash.Exact().Working(), 0)
}

func TestAParentIsResetAfterAllItsChildren(t *testing.T) {
	r := newRoom(t, many+1)
	parent := r.get(1, nil)[0]
	object := parent.Value()
	var last any
	r.onReset = func(object *int) { last = object }
	r.get(many, parent.Children())
	r.is(parent.Release(), nil)
	r.equal("postponed", r.resets < many, true)
	r.expect()
	r.equal("the last to be reset", last, object)
}

func TestLeasesThatOwnEachOtherSurviveAPostponedRelease(t *testing.T) {
	r := newRoom(t, many+2)
	pair, wave := r.get(2, nil), r.NewGroup()
	r.is(errors.Join(pair[0].MoveTo(pair[1].Children()), pair[1].MoveTo(pair[0].Children())), nil)
	r.get(many, wave)
	r.is(wave.Close(), nil)
	r.equal("live", live(pair...), 2)
	r.is(pair[0].Release(), nil)
	r.equal("live after one's release", live(pair...), 0)
}

func TestClosingALargeStashLooksCompleteAndTheRoomFinishesIt(t *testing.T) {
	r := newRoom(t, many)
	wave := r.NewGroup()
	leases := r.get(many, wave)
	r.stash.Close()
	r.equal("postponed", r.resets < many, true)
	r.equal("live, working and idle", live(leases...)+r.stash.Exact().Working()+r.stash.Idle(), 0)
	empty := false
	r.Close(func() { empty = true })
	r.equal("reset, and all given back", r.resets == many && empty && wave.Len() == 0, true)
}

func TestALimitHoldsBelowTheTicksPeak(t *testing.T) {
	for _, grouped := range []bool{false, true} {
		r := newRoom(t, 4)
		var under *Group
		if grouped {
			under = r.NewGroup()
		}
		r.is(ReleaseAll(r.get(3, under)), nil)
		r.stash.SetLimit(2)
		r.get(2, under)
		_, err := r.stash.GetUnder(under)
		r.is(err, shared.ErrFull)
		r.expect()
		r.equal("peak", r.pool.Usage.Peak.Load(), int64(3))
	}
}
