package loadgraph

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
)

const plenty = 1 << 30

func TestEqualPrioritiesKeepTheirOrderAndBegunWorkFinishesFirst(t *testing.T) {
	h := newHarness(t, files("a", "+x +y", "b", "", "c", "", "x", "", "y", ""), 1, plenty)
	h.ask("a", 0)
	h.ask("b", 0)
	h.ask("c", 1)
	h.settle()
	h.expect(&h.decoded, "c a x y b")
}

func TestPromotionAndDemotionReachDependencies(t *testing.T) {
	for name, test := range map[string]struct {
		then func(h *harness, urgent *request)
		want string
	}{
		"promoted":  {func(*harness, *request) {}, "deep other"},
		"demoted":   {func(h *harness, urgent *request) { h.Prioritise(&urgent.Ticket, 1) }, "other deep"},
		"withdrawn": {func(h *harness, urgent *request) { h.Release(&urgent.Ticket) }, "other deep"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, files("top", "+middle", "middle", "+deep", "deep", "", "busy", "", "other", ""), 1, plenty)
			h.ask("top", 0)
			h.dispatch()
			h.step()
			h.ask("busy", 9)
			h.ask("other", 5)
			h.step()
			test.then(h, h.ask("top", 7))
			h.settle()
			h.expect(&h.decoded, "top middle busy "+test.want)
		})
	}
}

func TestWithdrawalDisposesOfAHalfMadeValueAndReadsNoFurther(t *testing.T) {
	source := files("a", "+b +c", "b", "", "c", "")
	h := newHarness(t, source, 1, plenty)
	r := h.ask("a", 0)
	h.dispatch()
	h.step()
	h.Release(&r.Ticket)
	h.settle()
	h.expect(&h.disposals, "a")
	if opened := source.Opened(); len(opened) != 1 || r.ends != 0 || h.Snapshot().FailureCount != 0 {
		t.Errorf("read %v, and ended %d times", opened, r.ends)
	}
}

func TestTheCacheEvictsTheLeastRecentlyUsedAndParentsFirst(t *testing.T) {
	h := newHarness(t, files("parent", "+child", "child", "", "a", "", "b", "", "c", "", "d", ""), 2, 30)
	h.touch("a")
	h.touch("parent")
	h.touch("a")
	h.load("b")
	h.expect(&h.disposals, "parent")
	h.load("c")
	h.load("d")
	h.expect(&h.disposals, "child a")
	if h.OverLimit() {
		t.Error("over the limit when just at it")
	}
	h.load("a")
	if !h.OverLimit() || len(h.disposals) > 0 {
		t.Errorf("referenced assets must stay, and be reported: disposed of %v", h.disposals)
	}
}

func TestBackOffDoublesUpToALimit(t *testing.T) {
	source := files()
	h := newHarness(t, source, 1, plenty)
	var readAt []string
	for elapsed := time.Duration(0); elapsed < 17*time.Second; elapsed += 50 * time.Millisecond {
		h.expectError(h.load("a").err, fs.ErrNotExist)
		if source.Reads("a") > len(readAt) {
			readAt = append(readAt, elapsed.String())
		}
		h.wait(50 * time.Millisecond)
	}
	h.expect(&readAt, "0s 100ms 300ms 700ms 1.5s 3.1s 6.3s 11.3s 16.3s")
	source.Set("a", "mended")
	h.wait(lastBackOff)
	h.expectText("a", "mended")
}

func TestRecordsAndSnapshotsAreBounded(t *testing.T) {
	h := newHarness(t, files(), 1, plenty)
	for index := range maxFailures + 10 {
		h.ask(fmt.Sprint("missing", index), 0)
	}
	if s := h.Snapshot(); len(s.Loads) != MaxListed || s.LoadCount != maxFailures+10 {
		t.Errorf("%d of %d loads are listed", len(s.Loads), s.LoadCount)
	}
	h.settle()
	if s := h.Snapshot(); len(s.Failures) != MaxListed || s.FailureCount != maxFailures || s.Tickets != 0 {
		t.Errorf("%d of %d failures are listed, with %d tickets", len(s.Failures), s.FailureCount, s.Tickets)
	}
}

func TestLimitsOnDepthSizeAndLocation(t *testing.T) {
	source := files("big", strings.Repeat(" ", 1<<10+1), "escape", "+../secret")
	for index := range asset.MaxDependencyDepth + 1 {
		source.Set(fmt.Sprint(index), fmt.Sprint("+", index+1))
	}
	h := newHarness(t, source, 1, plenty)
	h.expectError(h.load("0").err, asset.ErrTooLarge)
	h.expectError(h.load("big").err, asset.ErrTooLarge)
	h.expectError(h.load("escape").err, asset.ErrLocation)
	if source.Reads("../secret") > 0 {
		t.Error("the source was asked for a path outside it")
	}
}

type room struct{ ended bool }

func (r *room) Ended() bool { return r.ended }

func TestAnOwnerThatEndsTakesOnlyItsOwnTickets(t *testing.T) {
	h := newHarness(t, files("own", "", "shared", "", "late", ""), 1, 0)
	owner := &room{}
	ask := func(location string) *request {
		r := requestFor[note](location)
		r.Owner = owner
		return h.acquire(r)
	}
	ask("own")
	ask("shared")
	h.load("shared")
	waiting := ask("late")
	owner.ended = true
	h.ReleaseOwner(owner)
	h.expectError(waiting.err, fault.ErrClosed)
	h.expectError(ask("shared").err, fault.ErrClosed)
	h.settle()
	h.expect(&h.disposals, "own")
}
