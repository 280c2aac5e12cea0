package worlds

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/internal/testkit/rig"
)

var (
	seeds = flag.Int("sim.seeds", 30, "how many seeds each simulation runs")
	first = flag.Uint64("sim.first", 1, "the first seed of each simulation")
	ticks = flag.Int("sim.ticks", 150, "how many ticks a seed plays for")
	tail  = flag.Int("sim.tail", 60, "how many lines of its transcript a failure prints")
)

func TestMain(m *testing.M) {
	// A seed keeps a few megabytes and allocates far more, so by default a quarter of the time goes to collecting.
	debug.SetGCPercent(800)
	goleak.VerifyTestMain(m)
}

// scenario is one kind of simulation.
type scenario struct {
	servers int
	// stored worlds have leases, unless the room is in lockstep.
	stored, lockstep bool
	incidents        []incident
}

var (
	living          = scenario{servers: 1, incidents: []incident{edits, audits, exports, restores, reopens, pauses}}
	durable         = scenario{servers: 1, stored: true, incidents: []incident{edits, audits, closes, winds, cancels, deaths, outages, pauses, drains, drops}}
	lockstepped     = scenario{servers: 1, lockstep: true, incidents: []incident{edits, audits, exports, restores}}
	lockstepDurable = scenario{servers: 1, lockstep: true, stored: true, incidents: []incident{edits, audits, closes}}
	shared          = scenario{servers: 3, stored: true, incidents: []incident{
		rare(edits), rare(audits), rare(closes), rare(winds), rare(cancels), rare(deaths), outages, freezes, drains, rollouts, pauses,
	}}
)

func rare(common incident) incident {
	common.rate /= 3
	return common
}

func TestLivingWorld(t *testing.T)          { living.runSeeds(t) }
func TestDurableWorld(t *testing.T)         { durable.runSeeds(t) }
func TestSharedWorld(t *testing.T)          { shared.runSeeds(t) }
func TestLockstepWorld(t *testing.T)        { lockstepped.runSeeds(t) }
func TestLockstepDurableWorld(t *testing.T) { lockstepDurable.runSeeds(t) }

// counts say how much a simulation has really done.
type counts struct {
	moves, spawns, trades, snapshots, audits, orphans, restarts, stalls, edits int
	arrivals, replacements, sends, endings                                     int
	received                                                                   int64
}

// eachSeed reports whether it has run so many that everything should have happened.
func eachSeed(t *testing.T, run func(t *testing.T, seed uint64, total *counts)) (total *counts, whole bool) {
	t.Parallel()
	count := *seeds
	if testing.Short() {
		count = min(count, 5)
	}
	total = &counts{}
	for seed := *first; seed < *first+uint64(count); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { run(t, seed, total) })
	}
	t.Logf("%d seeds: %+v", count, *total)
	return total, count >= 20
}

func (sc scenario) runSeeds(t *testing.T) {
	total, whole := eachSeed(t, sc.check)
	idle := total.trades == 0 || total.snapshots == 0 || total.orphans == 0 || total.edits == 0 || sc.lockstep && total.stalls == 0 || sc.servers > 1 && total.received == 0
	if whole && idle {
		t.Errorf("the simulation left something out: %+v", *total)
	}
}

func (sc scenario) check(t *testing.T, seed uint64, total *counts) {
	quick := sc.run(t, seed, 0, total)
	if sc.lockstep {
		compareTranscripts(t, quick, sc.run(t, seed, 1, total))
	}
}

func compareTranscripts(t *testing.T, quick, slow []line) {
	at := 0
	for at < min(len(quick), len(slow)) && quick[at].String() == slow[at].String() {
		at++
	}
	if at < max(len(quick), len(slow)) {
		const context = 5
		t.Errorf("VIOLATION: the transcript depends on timing. After\n%s\nquick loads give\n%s\nand slow ones\n%s",
			text(quick[max(at-*tail, 0):at]), text(quick[at:min(at+context, len(quick))]), text(slow[at:min(at+context, len(slow))]))
	}
}

// line is one of a transcript. It is formatted only if it is read.
type line struct {
	tick           int
	server, format string
	arguments      []any
}

func (l line) String() string {
	return fmt.Sprint(l.tick, " ", l.server, " ") + fmt.Sprintf(l.format, l.arguments...)
}

func text(lines []line) string {
	var all strings.Builder
	for _, each := range lines {
		all.WriteString(each.String() + "\n")
	}
	return all.String()
}

const allCoins = 12

// simulation is one seed's world. Only fail is used on any goroutine but the test's.
type simulation struct {
	t      *testing.T
	random *rand.Rand
	// timing decides how long loads and the store take, and must not show in a lockstep room.
	timing      dice
	slowestRead time.Duration
	yields      bool
	lockstep    bool
	leases      bool
	// moves has each as often as its weight says, but for some that the seed leaves out.
	moves []move
	// reentryRate is how many in a hundred callbacks make a move.
	reentryRate int

	db     *database
	design *design
	// servers are running, and started are all that ever were.
	servers, started []*server

	// world is the model. With a store it is the last snapshot, to which each server adds its ledger.
	world things
	// latest is the last time that any server has reached.
	latest time.Duration
	// mortal entities have had a lifetime.
	mortal  map[greenroom.EntityID]bool
	parked  []greenroom.EntityID
	groups  [][]greenroom.EntityID
	orphans map[string]bool
	backup  *backup
	stamps  int
	// droppedCoins were orphans.
	droppedCoins int
	minted       bool
	auditing     bool

	// A simulation with a model of its own has ownJudge for each commit, and afterAll for when every server has closed.
	ownJudge func(event)
	afterAll func() error

	counts     *counts
	transcript []line
	mutex      sync.Mutex
	failure    string
}

func pick[T any](choices []T, random *rand.Rand) (choice T) {
	if len(choices) > 0 {
		choice = choices[random.IntN(len(choices))]
	}
	return choice
}

func (sim *simulation) fail(format string, arguments ...any) {
	sim.mutex.Lock()
	defer sim.mutex.Unlock()
	if sim.failure == "" {
		sim.failure = fmt.Sprintf(format, arguments...)
	}
}

func (sim *simulation) broken() bool {
	sim.mutex.Lock()
	defer sim.mutex.Unlock()
	return sim.failure != ""
}

// run plays one seed and returns its transcript. In lockstep, timing 0 has no delays and no faults.
func (sc scenario) run(t *testing.T, seed, timing uint64, total *counts) (transcript []line) {
	synctest.Test(t, func(t *testing.T) {
		sim := sc.newSimulation(t, seed, timing)
		sim.counts = total
		defer sim.finish(seed)
		sim.playThrough(sc)
		transcript = sim.transcript
	})
	return transcript
}

func (sc scenario) newSimulation(t *testing.T, seed, timing uint64) *simulation {
	random := rand.New(rand.NewPCG(seed, 0))
	sim := &simulation{
		t: t, random: random, timing: dice(seed<<1 | timing), lockstep: sc.lockstep, leases: sc.stored && !sc.lockstep,
		slowestRead: pick([]time.Duration{0, 30, 200}, random) * time.Millisecond, reentryRate: pick([]int{0, 5, 25}, random),
		design: newDesign(random), world: things{}, orphans: map[string]bool{},
		mortal: map[greenroom.EntityID]bool{},
	}
	sim.yields = sim.timing.roll("yields").IntN(2) == 0
	faultRate := pick([]int{0, 3, 10}, random)
	if sc.lockstep {
		sim.slowestRead, faultRate = time.Duration(timing)*200*time.Millisecond, int(timing)*15
	}
	for _, each := range moves() {
		if each.weight >= 5 || random.IntN(5) > 0 {
			sim.moves = append(sim.moves, slices.Repeat([]move{each}, each.weight)...)
		}
	}
	if sc.stored {
		sim.db = &database{Store: memstore.New(t, memstore.Config{NeverExpire: !sim.leases}), dice: sim.timing, faultRate: faultRate, links: map[string]*link{}, decoded: map[string]thing{}}
		sim.db.SetHook(sim.db.hook)
	}
	return sim
}

// calm stops the moves and the faults, or starts them again.
func (sim *simulation) calm(calm bool) {
	sim.auditing = calm
	if sim.leases {
		sim.db.setCalm(calm)
	}
	for _, s := range sim.servers {
		if calm && s.draining {
			s.close()
			s.replace()
		}
		time.Sleep(time.Until(s.frozenUntil))
	}
}

func (sim *simulation) playThrough(sc scenario) {
	sim.servers = make([]*server, sc.servers)
	for slot := range sim.servers {
		sim.start(slot)
	}
	sim.mint()
	incidents := slices.DeleteFunc(slices.Clone(sc.incidents), func(incident) bool { return sim.random.IntN(5) == 0 })
	budgets := pick([][]int{{1000}, {1, 3, 10, 30}, {10, 30, 100}}, sim.random)
	for tick := 0; tick < *ticks && !sim.broken(); tick++ {
		for slot := range sim.servers {
			sim.turn(slot, incidents, pick(budgets, sim.random))
		}
		time.Sleep(tickInterval)
	}
	if !sim.broken() {
		sim.audit(true)
	}
}

func (sim *simulation) turn(slot int, incidents []incident, steps int) {
	s := sim.servers[slot]
	if time.Now().Before(s.frozenUntil) {
		return
	}
	synctest.Wait()
	sim.readCommits()
	for range sim.random.IntN(5) {
		s.play(nil)
	}
	if s.draining && s.stream.Drained() {
		s.close()
		s.replace()
		return
	}
	for _, each := range incidents {
		if sim.random.IntN(1000) < each.rate && !s.ended && !sim.broken() {
			each.run(s)
		}
	}
	if !s.ended && !time.Now().Before(s.frozenUntil) {
		s.tick(steps)
	}
}

// mint gives the world all of its coins in one tick.
func (sim *simulation) mint() {
	sim.calm(true)
	defer sim.calm(false)
	sim.eventually(sim.onEach((*server).atRest))
	s := sim.servers[0]
	for count := 0; count < allCoins && !sim.broken(); count++ {
		s.spawn(greenroom.SpawnConfig{Class: "coin"}, s.nearSite())
	}
	s.stream.Commit()
	sim.eventually(sim.onEach((*server).atRest))
	sim.minted = true
}

func (sim *simulation) finish(seed uint64) {
	t, played := sim.t, len(sim.transcript)
	sim.auditing = true
	for _, s := range sim.servers {
		s.close()
	}
	for _, s := range sim.started {
		sim.counts.received += s.stream.Stats().Received
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		if err := s.pipe.Close(ctx); err != nil && (sim.db == nil || !s.cutOff()) {
			sim.fail("closing %s: %v", s.name, err)
		}
		cancel()
	}
	if sim.db != nil {
		sim.db.late.Wait()
	}
	// protoactor's dead-letter throttle has a goroutine that sleeps briefly.
	time.Sleep(time.Second)
	sim.readCommits()
	for _, s := range sim.started {
		if left, totals := rig.Actors(s.pipe), s.pipe.Totals(); len(left) > 0 || totals.Live() != 0 {
			sim.fail("%s has left the actors %v and the objects %+v", s.name, left, totals)
		}
	}
	if sim.afterAll != nil && !sim.broken() {
		if err := sim.afterAll(); err != nil {
			sim.fail("%v", err)
		}
	}
	if sim.broken() {
		test, _, _ := strings.Cut(t.Name(), "/")
		t.Errorf("VIOLATION: %s\n%s\ngo test ./test/worlds -run %s -sim.first %d -sim.seeds 1 -sim.ticks %d -sim.tail 2000",
			sim.failure, text(sim.transcript[max(played-*tail, 0):played]), test, seed, *ticks)
	}
}
