package worlds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
)

// This is the model of TestVisitedWorld. The game gives a traveller a new stamp with everything that it does to it, and
// notes where that puts it. So a stamp says what any copy of the traveller must be, whichever commits were lost.

// stamp is one version of an entity's state.
type stamp struct {
	// who is the id that the traveller first had. It is empty for the state of something that stays in its instance.
	who    greenroom.EntityID
	parent int
	coins  int
	course *course
	writer *stage
	made   time.Time
}

// course is where a traveller is. A site in an instance has the map ~NAME~MAP.
type course struct {
	at site
	// goal is set while a move or a send may take effect in some later tick.
	goal site
	// entrance is where it last was outside every instance.
	entrance site
	began    time.Time
}

func (s site) instance() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(s.Map, "~"), "~")
	if name == s.Map {
		return ""
	}
	return name
}

func (s site) within(instance string) site {
	if instance != "" {
		s.Map = "~" + instance + "~" + s.Map
	}
	return s
}

// from returns the course of a traveller that has been found at a site.
func (c *course) from(at site) *course {
	next := &course{at: at, entrance: c.entrance, began: time.Now()}
	if at.instance() == "" {
		next.entrance = at
	}
	return next
}

// ending is one call of EndInstance.
type ending struct {
	instance string
	commit   *greenroom.Commit
	ended    time.Time
	// doomed are the stamps of its own that the store had when it was asked.
	doomed []int
}

// mayHaveEnded reports that something may have ended an instance since a time.
func (v *visited) mayHaveEnded(instance string, since time.Time) bool {
	// A sweep ends an abandoned one a minute after it has found it. A commit can land until its session's lease is over.
	return instance != "" && (instance != lastingInstance && time.Since(v.began) >= time.Minute || slices.ContainsFunc(v.endings, func(each *ending) bool {
		return each.instance == instance && (each.ended.IsZero() || each.ended.Add(2*lease).After(since))
	}))
}

func (v *visited) allows(c *course, at site) bool {
	return at == c.at || at == c.goal && at != site{} ||
		at == c.entrance && (v.mayHaveEnded(c.at.instance(), c.began) || v.mayHaveEnded(c.goal.instance(), c.began))
}

func (v *visited) descends(later, earlier int) bool {
	for later > earlier {
		later = v.stamps[later].parent
	}
	return later == earlier
}

// checkCopy checks a traveller that has spawned or is in the store. No copy may be older than what the store has had.
func (v *visited) checkCopy(id greenroom.EntityID, has pouch, at site) {
	known := v.stamps[has.Stamp]
	switch {
	// A level object whose send has failed is wherever the designer puts it.
	case has.Coins != known.coins || !designed(id) && !v.allows(known.course, at):
		v.fail("%s has %+v at %v, and should have %d coins at %+v", id, has, at, known.coins, *known.course)
	case !v.descends(has.Stamp, v.durable[known.who]):
		v.fail("%s has the stamp %d, which does not follow from the stored %d", id, has.Stamp, v.durable[known.who])
	}
}

// judge checks the store after each commit.
func (v *visited) judge(next event) {
	if next.snapshot == nil {
		return
	}
	v.counts.snapshots++
	found, coins, local := map[greenroom.EntityID]int{}, 0, map[int]bool{}
	for id, each := range next.snapshot {
		has := each.Pouches[0]
		known := v.stamps[has.Stamp]
		switch {
		case known == nil:
		case known.who == "":
			local[has.Stamp] = true
			if in := (site{Map: cmp.Or(each.Site.Map, string(id))}).instance(); in != known.writer.instance {
				v.fail("%s has state from the instance %q", id, known.writer.instance)
			}
		case found[known.who] != 0:
			v.fail("the store has %s twice", known.who)
		default:
			found[known.who], coins = has.Stamp, coins+has.Coins
			v.checkCopy(id, has, each.Site)
		}
	}
	for who := range v.durable {
		if found[who] == 0 {
			v.fail("a commit of %s has lost %s", next.server, who)
		}
	}
	for number := range v.local {
		known := v.stamps[number]
		if !local[number] && known.writer.instance == lastingInstance && !v.mayHaveEnded(lastingInstance, known.made) {
			v.fail("a commit of %s has lost the stamp %d of the lasting instance", next.server, number)
		}
	}
	if v.minted && coins != allCoins {
		v.fail("the store has %d coins, not %d", coins, allCoins)
	}
	if horse, cart := next.snapshot[caravan[0]], next.snapshot[caravan[1]]; horse.Site.Map != cart.Site.Map && v.minted {
		v.fail("the caravan has come apart: %v and %v", horse.Site, cart.Site)
	}
	v.world, v.durable, v.local = next.snapshot, found, local
}

// checkEndings checks that an instance whose end has succeeded has lost all that it had.
func (v *visited) checkEndings() {
	for _, each := range v.endings {
		if !each.ended.IsZero() || !rig.Ended(each.commit) {
			continue
		}
		each.ended = time.Now()
		if each.commit.Err() != nil {
			continue
		}
		v.counts.endings++
		v.readCommits()
		if slices.ContainsFunc(each.doomed, func(number int) bool { return v.local[number] }) {
			v.fail("%s has ended, and the store still has one of its stamps %v", each.instance, each.doomed)
		}
	}
}

// checkNothingWasLost follows the end of every server. Only a stream that has crashed, or has said so, may have lost a change.
func (v *visited) checkNothingWasLost() error {
	for number, each := range v.stamps {
		if each != nil && each.who != "" && !v.descends(v.durable[each.who], number) && !each.writer.lossy && each.writer.Commit().Err() == nil {
			return fmt.Errorf("the stamp %d that %s gave %s is lost, and the store has %d", number, each.writer, each.who, v.durable[each.who])
		}
	}
	return nil
}
