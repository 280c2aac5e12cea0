package players_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/store"
)

var hall = in("crypt", 20)

func crypt(instance string) option {
	return func(location *string, config *greenroom.StreamConfig) {
		*location, config.Instance = "crypt.tmx", instance
	}
}

func lasting(_ *string, config *greenroom.StreamConfig) { config.Lasting = true }

func toCrypt(instance string) greenroom.Destination {
	return greenroom.Destination{Level: "crypt.tmx", Instance: instance, Place: hall}
}

func (s *server) send(entity *greenroom.Entity, to greenroom.Destination) (id greenroom.EntityID, err error) {
	s.realm.T.Helper()
	answered := false
	s.Send(entity, to, func(sent greenroom.EntityID, outcome error) { answered, id, err = true, sent, outcome })
	s.realm.until(func() bool { return answered })
	return id, err
}

// enter sends a player into an instance, and joins it there.
func (v *visit) enter(instance *server) *visit {
	v.server.realm.T.Helper()
	rig.Must(v.server.send(v.Entity(), toCrypt(instance.Instance())))
	rig.Equal(v.server.realm.T, "the instance", v.elsewhere().Instance, instance.Instance())
	return instance.join(v.Name())
}

func (s *server) spawn(name string, at greenroom.Place) *greenroom.Entity {
	s.realm.until(s.Pin(at.Map).Ready)
	id := rig.Must(s.Spawn(greenroom.SpawnConfig{Name: name, Class: "coin", Place: at, State: []greenroom.Slot{greenroom.NewSlot("", &purse{1})}}))
	s.realm.until(func() bool { return s.Entity(id) != nil })
	return s.Entity(id)
}

func (s *server) rock() *greenroom.Entity {
	s.realm.until(s.Pin("crypt").Ready)
	for entity := range s.Chunk("crypt").Entities() {
		if entity.Object().Class == "rock" {
			return entity
		}
	}
	return nil
}

func (r *realm) expectStored(ids string) {
	r.T.Helper()
	rig.Equal(r.T, "stored", strings.Join(slices.Sorted(maps.Keys(r.stored())), " "), ids)
}

func TestInstancesOfOneLevelShareNothing(t *testing.T) {
	onEachStore(t, func(r *realm) {
		plain, one, two := r.open("a", on("crypt.tmx")), r.open("a", crypt("a~b:c"), lasting), r.open("b", crypt("two"), lasting)
		one.rock().Remove()
		rig.Is(r.T, greenroom.SaveState(one.Map("crypt"), &purse{4}), nil)
		rig.Is(r.T, one.Fire("dawn"), nil)
		one.stop()
		r.play(2 * time.Second)
		for _, other := range []*server{plain, two, r.open("c", crypt("three"))} {
			rig.Equal(r.T, "the others' rock", other.rock() != nil, true)
			rig.Equal(r.T, "the others' state", rig.Must(greenroom.LoadState[purse](other.Map("crypt"))), nil)
			rig.Equal(r.T, "errors", len(other.errors), 0)
		}
		for id := range r.stored() {
			rig.Equal(r.T, id+" is the instance's", strings.Contains(id, "~a%7Eb%3Ac"), true)
		}
		one = r.open("c", crypt("a~b:c"), lasting)
		rig.Equal(r.T, "the rock after reopening", one.rock(), nil)
		rig.Equal(r.T, "the state", *rig.Must(greenroom.LoadState[purse](one.Map("crypt"))), purse{4})
		r.until(func() bool { return one.Chunk("crypt").State() == greenroom.ChunkActive })
		rig.Equal(r.T, "orphans", fmt.Sprint(plain.orphans, one.orphans), "[] []")

		rival := r.open("d", crypt("two"), lasting)
		rig.Equal(r.T, "a rival's player goes to", rival.join("ann").elsewhere().Server.Name, "b")
		rig.Is(r.T, rival.Err(), store.ErrOwned)
		rig.Is(r.T, r.await(plain.EndInstance("two")), store.ErrOwned)

		one.stop()
		mistaken := r.open("d", crypt("a~b:c"))
		r.until(func() bool { return mistaken.Err() != nil })
		mistaken.stop()
		rig.Is(r.T, r.await(plain.EndInstance("a~b:c")), nil)
		r.expectStored("")
	})
}

func TestThroughADungeonAndBack(t *testing.T) {
	onEachStore(t, func(r *realm) {
		a := r.open("a")
		ann := a.join("ann")
		for round := range 3 {
			dungeon := r.open("b", crypt(fmt.Sprint("run-", round%2)))
			ann = ann.enter(dungeon)
			ann.expect(hall, 3+round)
			to := a.join("ann", replacing).elsewhere()
			rig.Equal(r.T, "a second login", to.Server.Name+" "+to.Level+" "+to.Instance, "b crypt.tmx "+dungeon.Instance())
			rig.Equal(r.T, "a fresh rock", dungeon.rock().Park(), true)
			dungeon.spawn("", hall)
			ann.earn(4 + round)
			rig.Must(dungeon.send(ann.Entity(), greenroom.Destination{Level: "realm.world", Place: in("east", 30)}))
			rig.Equal(r.T, "the way out", ann.elsewhere().Level, "realm.world")
			dungeon.stop()
			r.expectStored("ann")
			ann = a.join("ann")
			ann.expect(in("east", 30), 4+round)
			rig.Equal(r.T, "its home", ann.Entity().Home().Name, "west")
		}
		rig.Equal(r.T, "errors", len(a.errors), 0)
	})
}

func TestEndingAnInstanceSendsEverybodyBack(t *testing.T) {
	onEachStore(t, func(r *realm) {
		a, first, dungeon := r.open("a"), r.open("b", crypt("first")), r.open("b", crypt("deep"), lasting)
		ann := a.join("ann")
		ann.walk(in("middle", 30))
		ann = ann.enter(first).enter(dungeon)
		ann.earn(5)
		a.join("bob").enter(dungeon).leave()
		born := func(config *greenroom.PlayerConfig) { config.Start = hall }
		dungeon.join("cat", born).earn(6)
		rig.Must(a.send(a.spawn("mule", in("west", 10)), toCrypt("deep")))
		dungeon.spawn("loot", hall)

		ended := dungeon.EndInstance("deep")
		to := ann.elsewhere()
		rig.Equal(r.T, "where", to.Level+" "+to.Instance+to.Map, "realm.world middle.tmx")
		first.stop()
		r.expectStored("ann bob cat mule")
		rig.Is(r.T, r.await(ended), nil)
		a.join("ann").expect(in("middle", 30), 5)
		a.join("bob").expect(start, 3)
		a.join("cat").expect(start, 6)
		rig.Equal(r.T, "the mule", a.Entity("mule").Place(), in("west", 10))
	})
}

func TestAnInstanceEndsAlthoughItsRoomCloses(t *testing.T) {
	onEachStore(t, func(r *realm) {
		a, dungeon := r.open("a"), r.open("b", crypt("deep"), lasting)
		a.join("ann").enter(dungeon).earn(5)
		ended := dungeon.EndInstance("deep")
		dungeon.room.Close()
		rig.Is(r.T, ended.Wait(r.T.Context()), nil)
		a.join("ann").expect(start, 5)
	})
}

func TestARepeatedEndIsNotAnsweredByOneThatIsOver(t *testing.T) {
	onEachStore(t, func(r *realm) {
		first := r.open("a", crypt("deep"), lasting)
		ended, joined := first.EndInstance("deep"), first.EndInstance("deep")
		rig.Is(r.T, r.await(ended), nil)
		rig.Is(r.T, r.await(joined), nil)

		second := r.open("b", crypt("deep"), lasting)
		second.spawn("loot", hall)
		second.commit()
		rig.Is(r.T, r.await(first.EndInstance("deep")), store.ErrOwned)
		second.stop()
		rig.Is(r.T, r.await(first.EndInstance("deep")), nil)
		r.expectStored("")
	})
}

func TestAnInstanceWhoseServerHasDied(t *testing.T) {
	crash := func(r *realm, options ...option) *server {
		a, dungeon := r.open("a"), r.open("b", append(options, crypt("deep"))...)
		a.join("ann").enter(dungeon).earn(5)
		dungeon.rock().Remove()
		dungeon.commit()
		dungeon.kill()
		r.play(2 * lease)
		to := a.join("ann").elsewhere()
		rig.Equal(r.T, "where", to.Server.Name+to.Instance, "deep")
		return a
	}
	wait := func(r *realm, while time.Duration) {
		for range while / (10 * time.Second) {
			time.Sleep(10 * time.Second)
			r.play(5 * rig.TickInterval)
		}
	}
	t.Run("reopened", func(t *testing.T) {
		withLeases(t, func(r *realm) {
			crash(r)
			again := r.open("c", crypt("deep"))
			again.join("ann").expect(hall, 5)
			rig.Equal(r.T, "a fresh rock", again.rock() != nil, true)
		})
	})
	t.Run("ended", func(t *testing.T) {
		withLeases(t, func(r *realm) {
			a := crash(r, lasting)
			rig.Is(r.T, r.await(a.EndInstance("deep")), nil)
			r.expectStored("ann")
			a.join("ann").expect(start, 5)
		})
	})
	t.Run("ended at once", func(t *testing.T) {
		withLeases(t, func(r *realm) {
			a, dungeon := r.open("a"), r.open("b", crypt("deep"))
			a.join("ann").enter(dungeon).earn(5)
			dungeon.commit()
			dungeon.kill()
			rig.Is(r.T, r.await(a.EndInstance("deep")), nil)
			a.join("ann").expect(start, 5)
		})
	})
	t.Run("tidied", func(t *testing.T) {
		withLeases(t, func(r *realm) {
			a := crash(r)
			kept, running := r.open("c", crypt("kept"), lasting), r.open("c", crypt("running"))
			kept.rock().Remove()
			kept.stop()
			running.rock().Remove()
			wait(r, 32*time.Minute)
			r.expectStored("*map/~kept *map/~running ann ~kept~crypt.tmx#1:rock ~running~crypt.tmx#1:rock")
			a.join("ann").expect(start, 5)
		})
	})
}

func TestWhatWasSentToAnInstanceThatNeverOpensComesBack(t *testing.T) {
	withLeases(t, func(r *realm) {
		a := r.open("a")
		rig.Must(a.send(a.spawn("mule", start), toCrypt("nowhere")))
		a.stop()
		b := r.open("b")
		b.Pin("west")
		r.play(30 * time.Second)
		rig.Equal(r.T, "early", b.Entity("mule"), nil)
		r.play(35 * time.Second)
		rig.Equal(r.T, "the mule", b.Entity("mule").Place(), start)
	})
}

func TestASentEntityArrivesWithinTwoTicks(t *testing.T) {
	onEachStore(t, func(r *realm) {
		a, dungeon := r.open("a"), r.open("a", crypt("deep"))
		dungeon.rock()
		r.db.SetHook(func(ctx context.Context, call memstore.Call, perform func(context.Context) error) error {
			// A store with leases is across a network, where a hint can be late.
			if call.Op == memstore.Hint && r.leases {
				return nil
			}
			return perform(ctx)
		})
		for _, name := range []greenroom.EntityID{"first", "second"} {
			a.Send(a.spawn(string(name), start), toCrypt("deep"), nil)
			r.play(2 * rig.TickInterval)
			rig.Equal(r.T, "here and there", [2]bool{a.Entity(name).Live(), dungeon.Entity(name).Live()}, [2]bool{false, true})
		}
	})
}

func TestAGroupIsSentTogether(t *testing.T) {
	onEachStore(t, func(r *realm) {
		a, dungeon := r.open("a"), r.open("b", crypt("deep"))
		dungeon.rock()
		r.until(a.Pin("west").Ready)
		// The cart is outside every chunk once it has arrived, and so can only be with its group.
		for name, x := range map[string]float64{"horse": 100, "cart": 40} {
			rig.Must(a.Spawn(greenroom.SpawnConfig{Name: name, Class: "coin", Group: "caravan", Place: in("west", x)}))
		}
		expect := func(s *server, horse, cart greenroom.Place) {
			r.T.Helper()
			r.until(func() bool { return s.Entity("horse") != nil || s.Entity("cart") != nil })
			rig.Equal(r.T, "the places", [2]greenroom.Place{s.Entity("horse").Place(), s.Entity("cart").Place()}, [2]greenroom.Place{horse, cart})
		}
		r.play(time.Second)
		rig.Must(a.send(a.Entity("horse"), toCrypt("deep")))
		rig.Equal(r.T, "what is left", a.Entity("cart"), nil)
		expect(dungeon, hall, in("crypt", -40))
		rig.Is(r.T, r.await(dungeon.EndInstance("deep")), nil)
		expect(a, in("west", 100), in("west", 40))
		r.until(a.Pin("east").Ready)
		rig.Is(r.T, a.Entity("horse").Move(in("east", 10)), nil)
		rig.Equal(r.T, "the cart's chunk", a.Entity("cart").Chunk().Name(), "east")
	})
}

func TestADesignersGroupIsSentTogether(t *testing.T) {
	onEachStore(t, func(r *realm) {
		stable, dungeon := r.open("a", on("stable.tmx")), r.open("b", crypt("deep"))
		dungeon.rock().Remove()
		r.until(stable.Pin("stable").Ready)
		team := slices.Collect(stable.Chunk("stable").Entities())
		rig.Is(r.T, greenroom.SaveState(team[1], &purse{5}), nil)
		id := rig.Must(stable.send(team[0], toCrypt("deep")))
		rig.Equal(r.T, "what is left", len(slices.Collect(stable.Chunk("stable").Entities())), 0)
		r.until(func() bool { return dungeon.Entity(id) != nil })
		team = slices.DeleteFunc(slices.Collect(dungeon.Chunk("crypt").Entities()), func(each *greenroom.Entity) bool { return each.ID() == id })
		rig.Equal(r.T, "the other", team[0].Place(), in("crypt", 30))
		rig.Equal(r.T, "its state", *rig.Must(greenroom.LoadState[purse](team[0])), purse{5})

		rig.Must(dungeon.send(team[0], greenroom.Destination{Level: "stable.tmx", Place: in("stable", 50)}))
		r.until(func() bool { return stable.Entity(id) != nil })
		rig.Equal(r.T, "the first", stable.Entity(id).Place(), in("stable", 40))
	})
}

func TestSendingALevelObject(t *testing.T) {
	onEachStore(t, func(r *realm) {
		a, dungeon := r.open("a"), r.open("a", crypt("deep"))
		rock := dungeon.rock()
		rig.Is(r.T, greenroom.SaveState(rock, &purse{5}), nil)
		id := rig.Must(dungeon.send(rock, greenroom.Destination{Level: "realm.world", Place: start}))
		a.Pin("west")
		r.until(func() bool { return a.Entity(id) != nil })
		rig.Equal(r.T, "its state", *rig.Must(greenroom.LoadState[purse](a.Entity(id))), purse{5})
		rig.Equal(r.T, "what is left", dungeon.rock(), nil)
		rig.Is(r.T, dungeon.Chunk("crypt").Respawn(rock.Object().ID), nil)
		r.play(time.Second)
		rig.Equal(r.T, "the state of a new one", rig.Must(greenroom.LoadState[purse](dungeon.rock())), nil)
	})
}

func TestBadSendsLeaveTheEntity(t *testing.T) {
	everyWay(t, func(r *realm) {
		a := r.open("a")
		mule := a.spawn("mule", start)
		for _, to := range []greenroom.Destination{
			{Place: start}, {Level: "missing.tmx"}, {Level: "crypt.tmx", Place: start}, {Level: "crypt.tmx", Place: in("crypt", 900)}, toCrypt("a#b"),
		} {
			if _, err := a.send(mule, to); err == nil || !mule.Live() {
				r.T.Errorf("sending to %+v: %v", to, err)
			}
		}
		if _, err := a.send(mule, toCrypt("deep")); r.db == nil && !strings.Contains(fmt.Sprint(err), "store/memory") {
			r.T.Errorf("with no store, the error is %v", err)
		}
		if _, err := a.send(nil, toCrypt("deep")); err == nil {
			r.T.Error("nothing was sent")
		}
	})
}

func TestACrashInASendLeavesOneEntity(t *testing.T) {
	for _, landed := range []bool{false, true} {
		withLeases(t, func(r *realm) {
			a, dungeon := r.open("a"), r.open("b", crypt("deep"))
			dungeon.rock()
			mule := a.spawn("mule", start)
			a.commit()
			r.db.SetHook(func(ctx context.Context, call memstore.Call, perform func(context.Context) error) error {
				if _, dead := r.dead.Load("a"); !dead && call.Server == "a" && call.Op == memstore.Commit {
					r.dead.Store("a", true)
					if landed {
						return errors.Join(perform(ctx), errors.New("killed"))
					}
				}
				return r.unlessDead(ctx, call, perform)
			})
			rig.Must(a.send(mule, toCrypt("deep")))
			r.play(time.Second)
			a.kill()
			c := r.open("c")
			c.Pin("west")
			r.play(2 * lease)
			rig.Equal(r.T, "here and there", [2]bool{c.Entity("mule").Live(), dungeon.Entity("mule").Live()}, [2]bool{!landed, landed})
		})
	}
}

// By default a server's name has its process's id, and so differs after a restart.
func TestARestartedServerWaitsForItsOwnInstance(t *testing.T) {
	withLeases(t, func(r *realm) {
		a, dungeon := r.open("a"), r.open("b", crypt("deep"))
		a.join("ann").enter(dungeon).earn(5)
		dungeon.commit()
		dungeon.kill()
		again := r.open("b-again", crypt("deep"), with(func(config *greenroom.StreamConfig) { config.Server.Address = "b:7000" }))
		again.join("ann").expect(hall, 5)
	})
}

func TestAPlayerWhoseInstanceEndsBeforeItsVisitDoesComesBack(t *testing.T) {
	withLeases(t, func(r *realm) {
		a, b := r.open("a"), r.open("b")
		ann, ended := a.join("ann"), make(chan struct{})
		r.db.SetHook(func(ctx context.Context, call memstore.Call, perform func(context.Context) error) error {
			if call.Server == "a" && call.Op == memstore.Read {
				<-ended
			}
			return perform(ctx)
		})
		rig.Must(a.send(ann.Entity(), toCrypt("deep")))
		r.play(time.Second)
		rig.Is(r.T, r.await(b.EndInstance("deep")), nil)
		close(ended)
		r.until(func() bool { return ann.over || !ann.Held() })
		ann.expect(start, 3)
	})
}
