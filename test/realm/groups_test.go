package realm

import (
	"errors"
	"fmt"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
)

// caravan is a game whose only entities are a group of three. The second has the pooled class "gem".
type caravan struct {
	*server
	files fstest.MapFS
	// failing is the callback that fails for the gem.
	failing string
}

// eachCaravan runs a test on a group of level objects and on a spawned one, in memory, with a store and in lockstep.
func eachCaravan(t *testing.T, test func(t *testing.T, c *caravan, begin func() *greenroom.Pin)) {
	classes := []string{"goblin", "gem", "coin"}
	for _, mode := range []string{"memory", "store", "lockstep"} {
		for _, origin := range []string{"designed", "spawned"} {
			t.Run(mode+"/"+origin, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					objects := ""
					for number, class := range classes {
						if origin == "designed" {
							objects += fmt.Sprintf(`<object id="%d" type="%s" x="40" y="60"><properties><property name="group" value="cart"/></properties></object>`, number+1, class)
						}
					}
					c := &caravan{files: realm("west.tmx", tmx(20, objects))}
					test(t, c, func() *greenroom.Pin {
						with := setup{assets: c.files, room: greenroom.RoomConfig{Lockstep: mode == "lockstep"}}
						if mode == "store" {
							with.file = newFile(t)
						}
						with.stream.Spawn = c.callback("Spawn")
						with.stream.Stages = []greenroom.Stage{{Name: "link", Activate: c.callback("link")}}
						c.server = start(t, with)
						c.core().CheckSteps(func(err error) { t.Error(err) })
						c.until("the level has loaded", c.Ready)
						for _, class := range classes {
							if origin == "spawned" {
								c.spawn(greenroom.SpawnConfig{Class: class, Group: "cart", Place: at(40, 60)})
							}
						}
						return c.Pin("west")
					})
				})
			})
		}
	}
}

func (c *caravan) callback(name string) func(*greenroom.Entity) error {
	return func(entity *greenroom.Entity) error {
		if c.failing == name && entity.Object().Class == "gem" {
			return errors.New("the gem has cracked")
		}
		return nil
	}
}

// settlesAt plays in ticks of one step, none of which may end with a part of the group.
func (c *caravan) settlesAt(live int) {
	c.t.Helper()
	for range 200 {
		c.room.Tick(greenroom.Budget{Steps: 1, IgnoreGrant: true})
		time.Sleep(50 * time.Millisecond)
		if c.live() != 0 && c.live() < 3 {
			c.t.Fatalf("a tick ended with %d of the group live", c.live())
		}
	}
	if c.live() != live {
		c.t.Fatalf("%d are live, and not %d (errors: %v)", c.live(), live, c.errors)
	}
}

func TestAGroupRestsWithAMemberWhoseCallbackFails(t *testing.T) {
	for _, callback := range []string{"Spawn", "link"} {
		t.Run(callback, func(t *testing.T) {
			eachCaravan(t, func(t *testing.T, c *caravan, begin func() *greenroom.Pin) {
				c.failing = callback
				pin := begin()
				c.settlesAt(0)
				if len(c.errors) != 1 {
					t.Errorf("the errors are %v", c.errors)
				}
				c.failing = ""
				pin.Release()
				c.settlesAt(0)
				c.Pin("west")
				c.settlesAt(3)
			})
		})
	}
}

func TestAGroupRestsWithAMemberThatLosesItsObjectAndWakesWithIt(t *testing.T) {
	eachCaravan(t, func(t *testing.T, c *caravan, begin func() *greenroom.Pin) {
		begin()
		c.settlesAt(3)
		first := c.member("gem").ID()
		check(t, greenroom.LeaseOf[gem](c.member("gem")).Release())
		if c.live() != 0 {
			t.Errorf("%d are live after the release", c.live())
		}
		c.settlesAt(0)
		c.Edit(first, func(record *greenroom.Record, err error) {
			check(t, err)
			record.Respawn()
		})
		c.settlesAt(3)
	})
}

func TestAGroupWaitsForAMembersBrokenPrefab(t *testing.T) {
	eachCaravan(t, func(_ *testing.T, c *caravan, begin func() *greenroom.Pin) {
		c.files["gem.yaml"].Data = []byte("worth: [")
		begin()
		c.settlesAt(0)
		c.files["gem.yaml"].Data = []byte("worth: 1")
		time.Sleep(time.Minute)
		c.settlesAt(3)
	})
}

func (c *caravan) member(class string) *greenroom.Entity {
	c.t.Helper()
	for chunk := range c.Chunks() {
		for entity := range chunk.Entities() {
			if entity.Object().Class == class {
				return entity
			}
		}
	}
	c.t.Fatalf("no %s is live", class)
	return nil
}

func TestAMemberThatComesBackJoinsItsGroupWhereverThatHasGone(t *testing.T) {
	eachCaravan(t, func(t *testing.T, c *caravan, begin func() *greenroom.Pin) {
		begin()
		east := c.pin("east")
		c.settlesAt(3)
		c.member("coin").RemoveFor(time.Second)
		check(t, c.member("goblin").Move(at(500, 100)))
		c.until("the coin is back", func() bool { return c.live() == 3 })
		if coin := c.member("coin"); coin.Chunk().Name() != "east" || coin.Position() != at(40, 60).Position {
			t.Errorf("it is at %v in %s", coin.Position(), coin.Chunk().Name())
		}
		east.Release()
		c.settlesAt(0)
	})
}

func TestRespawningASleepingMemberBringsItsGroupHome(t *testing.T) {
	eachCaravan(t, func(t *testing.T, c *caravan, begin func() *greenroom.Pin) {
		begin()
		c.settlesAt(3)
		id := c.member("coin").ID()
		check(t, c.member("goblin").Move(at(500, 100)))
		c.settlesAt(0)
		c.Edit(id, func(record *greenroom.Record, err error) {
			check(t, err)
			record.Respawn()
		})
		c.settlesAt(3)
		if goblin := c.member("goblin"); goblin.Position() != at(40, 60).Position {
			t.Errorf("the goblin is at %v", goblin.Position())
		}
	})
}

func TestAGroupTakesEachObjectOnceAndEndsAtMaxSpawned(t *testing.T) {
	const size = 2000
	inBoth(t, func(t *testing.T, with setup) {
		with.stream.MaxSpawned = size
		s := start(t, with)
		s.pin("west", "east")
		for number := range size {
			s.spawn(greenroom.SpawnConfig{Class: "gem", Group: "hoard", Place: at(float64(number%600), 10)})
		}
		if _, err := s.Spawn(greenroom.SpawnConfig{Class: "gem", Group: "hoard", Place: at(500, 10)}); !errors.Is(err, greenroom.ErrChunkFull) {
			t.Errorf("one more gives %v", err)
		}
		s.until("all are live", func() bool { return s.live() == size+1 })
		if lent := s.lent.Load(); lent > 2*size {
			t.Errorf("%d objects were lent for %d members", lent, size)
		}
	})
}

func TestAGroupThatStandsOnGroundOutlivesItsAnchor(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		inBoth(t, func(t *testing.T, with setup) {
			with.room.ManualFollow = true
			s := start(t, with)
			s.pin("east")
			var members []greenroom.EntityID
			for _, to := range []greenroom.Place{at(330, 10), at(340, 10), at(630, 310)} {
				member := s.spawnLive(greenroom.SpawnConfig{Class: "hero", Group: "band", Place: at(620, 300)})
				check(t, member.Move(to))
				members = append(members, member.ID())
			}

			if with.assets = realm("east.tmx", tmx(10, "")); restarts && with.file != "" {
				s.stop()
				s = start(t, with)
				s.pin("east")
			} else {
				s.swap(with.assets)
			}
			s.play(5 * time.Second)
			if s.live() != 2 || s.Entity(members[1]).Position() != at(340, 10).Position || len(s.orphans) != 1 || s.orphans[0].ID != members[2] {
				t.Errorf("%d are live, and the orphans are %v", s.live(), s.orphans)
			}
		})
	}
}

func TestASummonedMemberBelongsToItsGroupAtHome(t *testing.T) {
	const member, other = ` type="goblin" x="40" y="60"><properties><property name="group" value="cart"/></properties></object>`, "west.tmx#2:goblin"
	for name, test := range map[string]struct {
		alone, unloads, asleep, wandered bool
		inWest                           int
	}{"loaded": {inWest: 2}, "unloaded": {unloads: true, inWest: 2}, "parked asleep": {unloads: true, asleep: true, inWest: 2},
		"the last one": {alone: true}, "the last one, unloaded": {alone: true, unloads: true},
		"back from a walk alone": {unloads: true, wandered: true, inWest: 2}} {
		t.Run(name, func(t *testing.T) {
			inBoth(t, func(t *testing.T, with setup) {
				with.assets = realm("west.tmx", tmx(20, `<object id="1"`+member+`<object id="2"`+member))
				s := start(t, with)
				west, east := s.pin("west"), s.pin("east")
				if test.alone {
					s.Entity(other).Remove()
				}
				if test.wandered {
					s.Entity(other).RemoveFor(5 * time.Second)
					check(t, s.Entity(goblinID).Move(at(500, 100)))
					s.play(time.Second)
					check(t, s.Entity(goblinID).Move(at(100, 100)))
					s.until("the other is back", func() bool { return s.live() == 2 })
				}
				if !test.asleep {
					s.Entity(goblinID).Park()
				}
				if test.unloads {
					west.Release()
					s.play(time.Minute)
				}
				if test.asleep {
					check(t, s.await(func(done func(error)) {
						s.Edit(goblinID, func(record *greenroom.Record, err error) { record.Park(); done(err) })
					}))
				}
				check(t, s.await(func(done func(error)) { s.Summon(goblinID, at(500, 100), done) }))
				s.pin("west")
				s.until("it is back", func() bool { return s.Entity(goblinID) != nil })
				stood := s.Entity(goblinID).Position()
				east.Release()
				s.play(time.Minute)
				if s.live() != test.inWest || stood != at(500, 100).Position {
					t.Errorf("it stood at %v, and %d are live without the east", stood, s.live())
				}
			})
		})
	}
}
