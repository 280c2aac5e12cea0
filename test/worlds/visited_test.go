package worlds

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/world"
)

const lastingInstance = "keep"

var (
	heroes    = []string{"ann", "bob", "cat"}
	caravan   = []greenroom.EntityID{"horse", "cart"}
	instances = []string{"cave", "crypt", lastingInstance}
	// The first instance is of the realm's own level.
	levelOfInstance = map[string]string{"": levelLocation, "cave": levelLocation, "crypt": otherLocation, lastingInstance: otherLocation}
)

// visited is a world whose heroes log in and out, and travel through instances with a mule and a caravan.
type visited struct {
	*simulation
	began  time.Time
	stages []*stage
	// logins counts each hero's, and redirected has where a client has been told to go.
	logins     map[string]int
	redirected map[string]*greenroom.ElsewhereError

	// stamps are by number, from 1. durable has each traveller's in the store, and local those of the instances' own.
	stamps  []*stamp
	durable map[greenroom.EntityID]int
	local   map[int]bool
	endings []*ending
}

func TestVisitedWorld(t *testing.T) {
	total, whole := eachSeed(t, func(t *testing.T, seed uint64, total *counts) {
		synctest.Test(t, func(t *testing.T) {
			v := newVisited(t, seed)
			v.counts, v.afterAll = total, v.checkNothingWasLost
			defer v.finish(seed)
			v.playThrough()
		})
	})
	if whole && min(total.trades, total.arrivals, total.replacements, total.sends, total.endings, total.restarts) == 0 {
		t.Errorf("the simulation left something out: %+v", *total)
	}
}

func newVisited(t *testing.T, seed uint64) *visited {
	v := &visited{
		simulation: scenario{stored: true}.newSimulation(t, seed, 0), began: time.Now(), stamps: []*stamp{nil},
		logins: map[string]int{}, redirected: map[string]*greenroom.ElsewhereError{},
	}
	v.servers, v.ownJudge = make([]*server, pick([]int{1, 3, 3}, v.random)), v.judge
	if len(v.servers) == 1 && v.random.IntN(2) == 0 {
		// This is a file, which is never out of reach.
		v.db.Store, v.db.faultRate, v.leases = memstore.New(t, memstore.Config{NeverExpire: true}), 0, false
		v.db.SetHook(v.db.hook)
	}
	return v
}

func (v *visited) start(slot int) {
	host := v.boot(slot)
	host.stream = v.open(host, "").Stream
}

// running returns the streams of a server, or with nil those of all, that have not closed.
func (v *visited) running(host *server) []*stage {
	return slices.DeleteFunc(slices.Clone(v.stages), func(st *stage) bool { return st.host.ended || st.Closed() || host != nil && st.host != host })
}

func (v *visited) stageOf(host *server, instance string) *stage {
	for _, st := range v.running(host) {
		if st.instance == instance {
			return st
		}
	}
	st := v.open(host, instance)
	if v.random.IntN(2) == 0 {
		st.PinAll()
	}
	return st
}

func (v *visited) incidents() []incident {
	restart := func(name string, rate int, stop func(*server)) incident {
		return incident{name, rate, func(host *server) {
			stop(host)
			v.counts.restarts++
			v.start(host.slot)
		}}
	}
	crash := func(dies bool) func(*server) {
		return func(host *server) {
			for _, st := range v.stages {
				st.lossy = st.lossy || st.host == host
			}
			host.crash(dies)
		}
	}
	all := []incident{
		rare(edits), rollouts, pauses, restart("close", 4, (*server).close), restart("cancel", 3, crash(false)),
		{"open an instance", 20, func(host *server) { v.stageOf(host, pick(instances, v.random)) }},
		{"close an instance", 30, func(host *server) {
			if st := pick(v.running(host), v.random); st.instance != "" {
				st.note("closes")
				st.Close()
			}
		}},
	}
	if v.leases {
		all = append(all, rare(outages), rare(freezes), restart("die", 3, crash(true)))
	}
	return slices.DeleteFunc(all, func(incident) bool { return v.random.IntN(5) == 0 })
}

func (v *visited) playThrough() {
	for slot := range v.servers {
		v.start(slot)
	}
	v.mint()
	incidents, budgets := v.incidents(), pick([][]int{{1000}, {10, 30, 100}}, v.random)
	for tick := 0; tick < *ticks && !v.broken(); tick++ {
		for _, host := range v.servers {
			if time.Now().Before(host.frozenUntil) {
				continue
			}
			synctest.Wait()
			v.readCommits()
			for range v.random.IntN(4) {
				pick(v.running(host), v.random).play()
			}
			for _, each := range incidents {
				if v.random.IntN(1000) < each.rate && !host.ended {
					each.run(host)
				}
			}
			if !host.ended && !time.Now().Before(host.frozenUntil) {
				v.tick(host, pick(budgets, v.random))
			}
		}
		time.Sleep(tickInterval)
	}
	v.audit()
}

func (v *visited) tick(host *server, steps int) {
	for _, name := range heroes {
		to := v.redirected[name]
		if to == nil || slices.ContainsFunc(v.servers, func(other *server) bool { return other != host && other.name == to.Server.Name }) {
			continue
		}
		delete(v.redirected, name)
		v.stageOf(host, to.Instance).join(name, true, true)
	}
	synctest.Wait()
	v.readCommits()
	host.room.Tick(greenroom.Budget{Steps: steps, IgnoreGrant: true})
	host.ticks, host.tickedAt = host.ticks+1, time.Now()
	synctest.Wait()
	v.readCommits()
	v.checkEndings()
	v.checkNobodyIsTwice(host)
}

// checkNobodyIsTwice follows a server's tick. Another server may not have noticed yet that its lease is over.
func (v *visited) checkNobodyIsTwice(host *server) {
	seen := map[greenroom.EntityID]*stage{}
	for _, st := range v.running(nil) {
		status, _ := st.core().StoreStatus()
		if status.State != "open" || st.host != host && time.Since(st.host.tickedAt) > tickInterval {
			continue
		}
		for _, f := range st.present {
			known := v.stamps[pouchOf(f.Entity).Stamp]
			if f.course == nil || known == nil || !f.Live() || f.stale {
				continue
			}
			if other := seen[known.who]; other != nil {
				v.fail("%s is live on %s and on %s", known.who, other, st)
			}
			seen[known.who] = st
		}
	}
}

// eventually ticks with no moves and no faults until a check passes.
func (v *visited) eventually(check func() error) {
	const patience = 30 * time.Second
	for began := time.Now(); !v.broken() && check() != nil; time.Sleep(tickInterval) {
		if time.Since(began) > patience {
			v.fail("%v", check())
		}
		for _, host := range v.servers {
			v.tick(host, 1000)
		}
	}
}

// mint makes the travellers. The heroes are spawned as any entity is, and become players when they are first joined.
func (v *visited) mint() {
	v.auditing = true
	v.db.setCalm(true)
	st := v.stages[0]
	pin := st.Pin("map0")
	v.eventually(func() error { return unless(pin.Ready(), "the first map is not ready") })
	for number, name := range append([]string{"mule", string(caravan[0]), string(caravan[1])}, heroes...) {
		at := site{firstFile(0), fixedHomes[0].Add(world.Vec{X: float64(number)})}
		config := greenroom.SpawnConfig{Name: name, Class: "chest", Place: greenroom.Place{Position: at.At}}
		if slices.Contains(caravan, greenroom.EntityID(name)) {
			config.Group = "caravan"
		} else if slices.Contains(heroes, name) {
			config.Class, st.visits[name] = "hero", &visit{}
		}
		config.State = []greenroom.Slot{greenroom.NewSlot("", &pouch{len(v.stamps), 2})}
		v.stamps = append(v.stamps, &stamp{who: greenroom.EntityID(name), coins: 2, course: new(course).from(at), writer: st})
		rig.Must(st.Spawn(config))
	}
	v.eventually(func() error { return unless(len(v.durable) == len(v.stamps)-1, "the travellers are not saved") })
	clear(st.visits)
	v.joinAll()
	saved := st.Commit()
	v.eventually(func() error { return unless(rig.Ended(saved), "the players are not saved") })
	pin.Release()
	v.minted, v.auditing = true, false
	v.db.setCalm(false)
}

func unless(holds bool, format string, arguments ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, arguments...)
}

// joinAll has each hero knock at the realm of the first server, and go where it is sent, until all have arrived.
func (v *visited) joinAll() {
	v.eventually(func() (err error) {
		for _, name := range heroes {
			var visits []*visit
			for _, st := range v.running(nil) {
				if played := st.visits[name]; played != nil {
					visits = append(visits, played)
				}
			}
			if len(visits) == 0 && v.redirected[name] == nil {
				v.stageOf(v.servers[0], "").join(name, true, true)
			}
			if !slices.ContainsFunc(visits, func(played *visit) bool { return !played.Ended() && !played.Held() }) {
				err = fmt.Errorf("%s can't log in, and is %+v", name, v.world[greenroom.EntityID(name)])
			}
		}
		return err
	})
}

// audit has everybody log in wherever they are. Then every instance goes, and the realm must have them all, and nothing else.
func (v *visited) audit() {
	v.auditing = true
	v.db.setCalm(true)
	v.counts.audits++
	for _, host := range v.servers {
		time.Sleep(time.Until(host.frozenUntil))
		host.swap()
	}
	v.awaitSends()
	v.joinAll()
	v.eventually(func() error {
		clear(v.redirected)
		waiting := false
		for _, st := range v.running(nil) {
			if st.instance != "" {
				st.Close()
			}
			for _, played := range st.visits {
				waiting = waiting || st.instance != "" || played.Held() || played.Ended()
			}
		}
		return unless(len(v.running(nil)) == len(v.servers) && !waiting, "an instance never closes, or a login never ends")
	})
	v.removeInstances()
	for _, host := range v.servers {
		host.stream.PinAll()
	}
	v.joinAll()
	v.eventually(func() error {
		missing := maps.Clone(v.durable)
		for _, st := range v.running(nil) {
			for _, f := range st.present {
				if known := v.stamps[pouchOf(f.Entity).Stamp]; known != nil {
					delete(missing, known.who)
				}
			}
		}
		// One whose send has failed is still the designer's, who may have deleted it.
		maps.DeleteFunc(missing, func(who greenroom.EntityID, number int) bool {
			return designed(who) && v.world[who].Pouches[0].Stamp == number
		})
		return unless(len(missing) == 0, "these are not in the realm: %v", missing)
	})
}

// awaitSends lets every send land, so that none comes into an instance after its end.
func (v *visited) awaitSends() {
	v.eventually(func() error {
		sending := func(st *stage) bool {
			return slices.ContainsFunc(st.present, func(f *figure) bool { return f.sending })
		}
		return unless(!slices.ContainsFunc(v.running(nil), sending), "a send is never answered")
	})
	// By then every server has saved, or has lost its lease.
	time.Sleep(3 * lease)
}

// removeInstances ends them all, or leaves those that don't last to the sweep of a server that starts.
func (v *visited) removeInstances() {
	sweeps := v.random.IntN(8) == 0
	for _, name := range instances {
		var asked *ending
		v.eventually(func() error {
			if sweeps && name != lastingInstance {
				return nil
			}
			if asked == nil || rig.Ended(asked.commit) && asked.commit.Err() != nil {
				asked = v.stageOf(v.servers[0], "").endInstance(name)
			}
			return unless(rig.Ended(asked.commit) && asked.commit.Err() == nil, "%s can't be ended: %v", name, asked.commit.Err())
		})
	}
	if sweeps {
		v.servers[0].close()
		v.start(0)
		v.eventually(func() error { return unless(v.servers[0].stream.Ready(), "the new server is not ready") })
		v.tick(v.servers[0], 1000)
		time.Sleep(time.Minute)
	}
	v.eventually(func() error {
		for id, each := range v.world {
			if strings.Contains(string(id), "~") || each.Site.instance() != "" {
				return fmt.Errorf("every instance is gone, and the store has %s: %+v", id, each)
			}
		}
		return nil
	})
}
