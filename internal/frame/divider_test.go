package frame

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const ms = time.Millisecond

// table is a divider and its rooms, each of which always has work and asks for 2 ms a tick.
type table struct {
	*testing.T
	*Divider
	rooms []*Account
}

func newTable(t *testing.T, budget time.Duration, strict bool, priorities ...int) *table {
	g := &table{T: t, Divider: NewDivider(budget, Pacing{}, false)}
	for _, priority := range priorities {
		g.rooms = append(g.rooms, NewAccount(&g.Remainder, priority, strict))
	}
	g.tick(nil)
	return g
}

// tick has each room spend its allowance, or what spend says. It returns the allowances.
func (g *table) tick(spend map[int]time.Duration) string {
	var allowances []string
	for number, room := range g.rooms {
		allowance := room.Allow(2 * ms)
		spent, stated := spend[number]
		if !stated {
			spent = allowance.Time
		}
		if room.Settle(allowance, spent, true) {
			g.List(room)
		}
		if allowance.SitOut {
			allowances = append(allowances, "out")
		} else {
			allowances = append(allowances, fmt.Sprint(allowance.Time))
		}
	}
	return strings.Join(allowances, " ")
}

func (g *table) frame(want string, spend map[int]time.Duration) {
	g.Helper()
	g.StartFrame()
	if got := g.tick(spend); got != want {
		g.Fatalf("the rooms were allowed %q, want %q", got, want)
	}
}

func TestPriorityComesFirstAndEqualsShare(t *testing.T) {
	newTable(t, 4*ms, false, 0, 1, 0).frame("1ms 2ms 1ms", nil)
}

func TestRoomsTakeTurnsWhenSharesWouldBeTiny(t *testing.T) {
	g := newTable(t, ms, false, 0, 0, 0, 0)
	g.frame("500µs 500µs 0s 0s", nil)
	g.frame("0s 0s 500µs 500µs", nil)
	g.frame("500µs 500µs 0s 0s", nil)
}

func TestALowPriorityIsServedAfterEightFrames(t *testing.T) {
	g := newTable(t, 2*ms, false, 0, 1)
	for range ageingFrames - 1 {
		g.frame("0s 2ms", nil)
	}
	g.frame("500µs 1.5ms", nil)
	g.frame("0s 2ms", nil)
}

func TestOverspendingIsRepaidOutOfLaterGrants(t *testing.T) {
	for strict, whileInDebt := range map[bool]string{false: "0s 1ms", true: "out 1ms"} {
		g := newTable(t, 2*ms, strict, 0, 0)
		g.frame("1ms 1ms", map[int]time.Duration{0: 3500 * time.Microsecond})
		g.frame(whileInDebt, nil)
		g.frame(whileInDebt, nil)
		g.frame("500µs 1ms", nil)
		g.frame("1ms 1ms", nil)
		if got := g.Remainder.Overspent(); got != 2500*time.Microsecond {
			t.Errorf("overspent %v", got)
		}
	}
}

func TestBypassedTimeShrinksLaterFramesButNeverStopsThem(t *testing.T) {
	g := newTable(t, 2*ms, false, 0)
	NewAccount(&g.Remainder, 0, false).Bypass(4 * ms)
	for _, want := range []string{"500µs", "500µs", "1ms", "2ms"} {
		g.frame(want, nil)
	}
}

func TestAClosedRoomLeavesItsDebtToTheOthers(t *testing.T) {
	g := newTable(t, 2*ms, true, 0, 0)
	g.frame("1ms 1ms", map[int]time.Duration{1: 2 * ms})
	g.rooms[1].Close()
	g.rooms = g.rooms[:1]
	g.frame("1ms", nil)
	g.frame("2ms", nil)
}

func TestBuildersRepayWhatASliceOverspent(t *testing.T) {
	g := newTable(t, 8*ms, false, 0, 0)
	g.Builds.Place(&Order{}, Rank{})
	g.frame("2ms 2ms", nil)
	slice := g.Builds.Next(0)
	slice.spent = 9 * ms
	g.Builds.Finish(slice)
	for _, runs := range []bool{false, true} {
		g.frame("2ms 2ms", nil)
		if got := g.Builds.Next(0) != nil; got != runs {
			t.Fatalf("a slice runs: %v, want %v", got, runs)
		}
	}
}

func TestTheDividerRestsOnlyAfterSomeQuietFrames(t *testing.T) {
	divider := NewDivider(4*ms, Pacing{}, true)
	room := NewAccount(&divider.Remainder, 0, false)
	room.Settle(room.Allow(2*ms), ms, false)
	var rests []bool
	for range restAfter + 1 {
		divider.StartFrame()
		rests = append(rests, divider.Rest())
	}
	if got := fmt.Sprint(rests); got != "[false false false true]" {
		t.Errorf("it rested in the frames %s", got)
	}
}
