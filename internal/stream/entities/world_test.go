package entities

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/stream/members"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/world"
)

func TestOnlyWhatDiffersFromTheLevelHasARecord(t *testing.T) {
	s := play(t, "chest coin rock")
	s.open("a")
	s.tick("+chest; +coin; +rock")
	s.must(s.entity("chest").SaveSlot("", "open"))
	s.must(s.entity("rock").SaveSlot("", "wet"))
	s.must(s.entity("rock").SaveSlot("", ""))
	s.entity("coin").Remove()
	s.Saw("-coin")
	s.close("a")
	s.tick("-rock; -chest")
	s.open("a")
	s.tick("+chest; +rock")
	s.noteSlot(s.entity("chest"))
	s.Note(s.world.Records())
	s.must(s.chunks['a'].Respawn(world.ObjectID{Editor: "coin"}))
	s.tick("has [open]; 2; +coin")
	s.Note(s.world.Records())
	s.Saw("1")
}

func TestAHandleActsOnlyWhileLiveAndInItsOwnDespawn(t *testing.T) {
	s := play(t, "coin")
	s.open("a")
	s.must(s.add("boss", 'a', members.SpawnConfig{}))
	s.tick("+coin; +boss")
	coin, boss := s.entity("coin"), s.entity("boss")
	s.despawn = func(entity *Entity) { s.Note(entity.SaveSlot("", "last words")) }
	s.Note(coin.Remove(), coin.Remove(), coin.RemoveFor(time.Second), coin.Park(), boss.Remove())
	s.Saw("-coin; <nil>; -boss; <nil>; true false false false true")

	s.must(s.add("boss", 'a', members.SpawnConfig{}))
	s.tick("+boss")
	_, err := boss.LoadSlot("")
	s.Note(boss.Remove(), errors.Is(err, notices.ErrNotLive), errors.Is(boss.SaveSlot("", "x"), notices.ErrNotLive))
	s.noteSlot(s.entity("boss"))
	s.tick("false true true; has []")
}

func TestACallbacksChangesWaitForItsEnd(t *testing.T) {
	s := play(t, "x y z")
	s.spawn = func(entity *Entity) error {
		if nameOf(entity) == "y" {
			s.Note(s.entity("x").Remove(), entity.Remove(), entity.Remove())
		}
		return nil
	}
	s.open("a")
	s.tick("+x; +y; true true false; -x; -y; +z")
}

func TestAWalkerIsInOnePlaceWhicheverChunksAreOpen(t *testing.T) {
	s := play(t, "walker", "", "")
	s.open("ab")
	s.tick("+walker")
	s.must(s.entity("walker").Move(at('b')))
	s.close("a")
	s.tick("")
	s.open("a")
	s.tick("")
	s.must(s.entity("walker").Move(at('c')))
	s.Saw("-walker")
	s.close("ab")
	s.tick("")
	s.open("a")
	s.tick("")
	s.open("c")
	s.tick("+walker")
	s.Note(s.entity("walker").Position().X, s.world.Records())
	s.entity("walker").RemoveFor(2 * time.Second)
	s.tick("250 1; -walker")
	s.tick("+walker")
	s.Note(s.entity("walker").Position().X, s.world.Records())
	s.Saw("50 0")
}

// stray leaves "walker" asleep in chunk "b", with no chunk open and a new version of the level.
func (s *script) stray(level ...string) {
	s.Helper()
	s.open("a")
	s.run(func() bool { return true })
	s.must(s.entity("walker").Move(at('b')))
	s.close("a")
	s.run(func() bool { return true })
	s.Forget()
	s.edit(level...)
}

func TestAGuestWhoseObjectHasMovedIsFoundByTheCatalogue(t *testing.T) {
	s := play(t, "walker", "rock", "")
	s.stray("", "rock", "walker")
	s.tick("")
	s.Asked("")
	s.open("b")
	s.tick("")
	s.Deliver("a")
	// The chunk waits for one layout, but not for the whole map.
	s.tick("+rock")
	s.Deliver("catalogue")
	s.tick("")
	s.Deliver("c")
	s.tick("+walker")
	s.open("c")
	s.tick("")
	s.close("bc")
	s.tick("-walker; -rock")
	if s.Held != 0 {
		t.Errorf("%d loads are held", s.Held)
	}
}

func TestAnUnreadableHomeDoesNotKeepItsGuestsChunkShut(t *testing.T) {
	s := play(t, "walker", "rock")
	s.stray("walker", "rock")
	s.open("b")
	s.tick("")
	s.End("a", errors.New("no"))
	s.tick("+rock; level: no")
	s.tick("")
	s.Deliver("a")
	s.tick("+walker")
}

func TestStateWhoseObjectIsGoneIsReportedOnceAndKept(t *testing.T) {
	s := play(t, "walker", "")
	s.stray("walker:npc", "")
	s.open("ab")
	// The editor's id is another class's now, which must not get the state.
	s.tick("+walker")
	s.Note(s.entity("walker").Position().X)
	s.Deliver("a")
	s.tick("50")
	s.Deliver("catalogue")
	s.tick("orphan walker")
	s.close("ab")
	s.tick("-walker")
	s.open("b")
	s.tick("")
	s.edit("walker", "")
	s.tick("")
	s.Deliver("a")
	s.tick("+walker")
}

func TestAShrunkenMapSendsTheDesignersHomeAndLetsTheGamesBeSummoned(t *testing.T) {
	s := play(t, "walker", "")
	s.must(s.add("hero", 'b', members.SpawnConfig{State: slot("gold")}))
	s.stray("walker")
	s.tick("orphan hero")
	s.open("a")
	s.tick("+walker")
	s.must(s.world.Summon("hero", at('a'), s.noting("summoned")))
	s.tick("summoned <nil>; +hero")
	s.noteSlot(s.entity("hero"))
	s.Saw("has [gold]")
}

func TestAParkedEntityIsChangedByItsIDAndSummonedOnce(t *testing.T) {
	s := play(t, "")
	s.open("a")
	s.must(s.add("hero", 'a', members.SpawnConfig{}))
	s.tick("+hero")
	s.entity("hero").Park()
	var kept *members.Record
	s.must(s.world.Edit("hero", func(record *members.Record, err error) {
		kept = record
		s.Note(err, record.Whereabouts().Parked, record.SaveSlot("", "mail"))
	}))
	s.must(s.world.Edit("nobody", func(_ *members.Record, err error) { s.Note(errors.Is(err, notices.ErrUnknownName)) }))
	s.Note(errors.Is(s.add("hero", 'a', members.SpawnConfig{}), notices.ErrExists))
	s.tick("-hero; true; <nil> true <nil>; true")

	s.Note(kept.Remove(), errors.Is(kept.SaveSlot("", "late"), notices.ErrNotLive))
	s.must(s.world.Summon("hero", at('a'), s.noting("summoned")))
	s.must(s.world.Summon("hero", at('a'), func(err error) { s.Note(errors.Is(err, notices.ErrExists)) }))
	s.world.AfterRequests(s.noting("after"))
	s.tick("false true; summoned <nil>; true; after <nil>; +hero")
	s.noteSlot(s.entity("hero"))
	s.Saw("has [mail]")
}

func TestAnObjectThatHasNeverSpawnedIsChangedByItsID(t *testing.T) {
	s := play(t, "chest door")
	s.must(s.world.Edit("row#chest:", func(record *members.Record, err error) { s.Note(err, record.SaveSlot("", "grant")) }))
	s.must(s.world.Edit("row#door:", func(record *members.Record, err error) { s.Note(err, record.Whereabouts().Place.Map) }))
	for _, want := range []string{"", "<nil> <nil>", "<nil> row"} {
		s.Deliver("a")
		s.tick(want)
	}
	s.open("a")
	s.tick("+chest; +door")
	s.noteSlot(s.entity("chest"))
	s.Note(s.world.Records())
	s.Saw("has [grant]; 1")
}

func TestALifetimeEndsWhereverTheEntityIs(t *testing.T) {
	s := playCrowded(t, 10, "", "")
	s.spawn = func(entity *Entity) error { return map[string]error{"failing": errors.New("no")}[entity.ID()] }
	s.open("a")
	for _, name := range []string{"live", "parked", "failing"} {
		s.must(s.add(name, 'a', members.SpawnConfig{Lifetime: 3 * time.Second}))
	}
	s.must(s.add("asleep", 'b', members.SpawnConfig{Lifetime: 3 * time.Second}))
	s.tick(`+live; +parked; +failing; level: chunk "a": spawn of failing: no`)
	s.entity("parked").Park()
	s.tick("-parked")
	s.tick("-live")
	if _, set := s.world.NextTimer(); set || s.world.Records() != 0 {
		t.Errorf("%d records are left", s.world.Records())
	}
}

func TestATransientEntityLeavesOnlyItsTimeAway(t *testing.T) {
	s := play(t, "wolf:spark bat:spark")
	s.open("a")
	s.tick("+wolf; +bat")
	s.must(s.add("", 'a', members.SpawnConfig{Transient: true}))
	s.entity("wolf").RemoveFor(time.Hour)
	s.entity("bat").Remove()
	s.tick("-wolf; -bat; +@0.1")
	s.close("a")
	s.tick("-@0.1")
	s.open("a")
	s.tick("+bat")
	s.Pass(time.Hour)
	s.tick("+wolf")
	s.Note(s.world.Records())
	s.Saw("0")
}

func TestAFullChunkRefusesSpawnsAwakeOrAsleep(t *testing.T) {
	s := play(t, "", "")
	s.open("a")
	s.tick("")
	for _, chunk := range "ab" {
		for number := range 3 {
			s.must(s.add(fmt.Sprint(string(chunk), number), chunk, members.SpawnConfig{Lifetime: time.Minute}))
		}
		s.Note(errors.Is(s.add("", chunk, members.SpawnConfig{}), notices.ErrChunkFull))
	}
	s.Pass(time.Minute)
	s.Note(s.add("", 'b', members.SpawnConfig{}), errors.Is(s.add("", 'z', members.SpawnConfig{}), notices.ErrOutside))
	s.tick("true; true; <nil> true")
}

func TestAGroupComesAndGoesInOneStep(t *testing.T) {
	s := play(t, "x::band y::band rock", "")
	s.open("a")
	s.shortTick("+x; +y")
	s.tick("+rock")
	s.close("a")
	s.shortTick("-rock")
	s.shortTick("-y; -x")
	s.tick("")

	s.open("a")
	s.tick("+x; +y; +rock")
	s.must(s.entity("y").Move(at('b')))
	s.Saw("-y; -x")
	s.open("b")
	s.shortTick("+y; +x")
}

func TestANewMemberJoinsItsGroupUnlessThatHasExpired(t *testing.T) {
	s := play(t, "", "")
	s.open("a")
	s.must(s.add("old", 'b', members.SpawnConfig{Group: "band", Lifetime: time.Minute}))
	s.must(s.add("joiner", 'a', members.SpawnConfig{Group: "band", Lifetime: time.Minute}))
	s.tick("")
	s.Pass(time.Minute)
	s.must(s.add("new", 'a', members.SpawnConfig{Group: "band"}))
	s.tick("+new")
	// No budget is left for it, and the tick still ends with the whole group.
	s.must(s.add("next", 'b', members.SpawnConfig{Group: "band"}))
	s.run(func() bool { return false })
	s.Saw("+next")
}

func TestAChunkAndItsMapKeepStateOfTheirOwn(t *testing.T) {
	s := play(t, "", "")
	s.open("ab")
	s.tick("")
	s.must(s.chunks['b'].SaveSlot("", "coins"))
	s.must(s.world.MapState("row").SaveSlot("", "weather"))
	s.noteSlot(s.chunks['a'])
	s.close("ab")
	s.tick("has []")
	s.edit("")
	s.noteSlot(s.world.MapState("row"))
	s.tick("has [weather]; orphan b")
	s.edit("", "")
	s.open("b")
	s.noteSlot(s.chunks['b'])
	s.tick("has [coins]")
}

func TestWhatEntitiesSaveOnTheirWayOutOfARoundStaysOutOfTheNext(t *testing.T) {
	s := play(t, "chest coin")
	s.open("a")
	s.must(s.add("hero", 'a', members.SpawnConfig{Lifetime: time.Hour}))
	s.tick("+chest; +coin; +hero")
	s.entity("coin").Remove()
	s.despawn = func(entity *Entity) { s.must(entity.SaveSlot("", "old")) }
	s.must(s.records.Reset())
	s.world.Restart()
	s.close("a")
	s.tick("-coin; -hero; -chest")
	s.open("a")
	s.tick("+chest; +coin")
	if _, set := s.world.NextTimer(); set || s.world.Records() != 0 {
		t.Errorf("%d records are left", s.world.Records())
	}
}

func TestOrphansAreReportedAFewInAStep(t *testing.T) {
	const count = 1000
	s := playCrowded(t, count, "", "")
	for range count {
		s.must(s.add("", 'b', members.SpawnConfig{}))
	}
	s.edit("")
	for before := 0; s.step(); before = s.Notices.Len() {
		if s.Notices.Len() > before+100 {
			t.Fatalf("one step found %d", s.Notices.Len()-before)
		}
	}
	if _, reported := s.world.Orphans.List(); reported != count {
		t.Errorf("%d were reported", reported)
	}
}

func TestInLockstepGuestsWakeInOneOrderWheneverTheirHomesLoad(t *testing.T) {
	for _, order := range []string{"ac", "ca"} {
		s := play(t, "x", "", "y")
		s.open("ac")
		s.tick("+x; +y")
		s.must(s.entity("y").Move(at('b')))
		s.must(s.entity("x").Move(at('b')))
		s.close("ac")
		s.tick("-y; -x")
		s.gate.Lockstep = true
		s.edit("x", "", "y")
		s.open("b")
		for _, home := range order {
			s.tick("")
			s.gate.Pass()
			s.Deliver(string(home))
		}
		s.gate.Pass()
		s.tick("+y; +x")
	}
}

func TestAGroupWhoseHomeHasChangedSpawnsAnewAsAWhole(t *testing.T) {
	s := play(t, "x::band y::band z::band", "")
	s.open("ab")
	s.tick("+x; +y; +z")
	s.must(s.entity("x").Move(at('b')))
	s.close("a")
	s.tick("")
	s.edit("rock x::band y::band z::band", "")
	s.tick("")
	s.Deliver("a")
	s.shortTick("-x; -y; -z")
	s.shortTick("+x; +y; +z")
}

func TestARecordMayLeaveMemoryOnceANewVersionHasEndedItsLookUp(t *testing.T) {
	s := play(t, "walker", "")
	s.stray("walker", "")
	s.open("b")
	s.tick("")
	s.close("b")
	s.tick("")
	walker := s.records.Table().Find("row#walker:")
	s.Note(s.world.Evict(walker))
	s.edit("walker", "")
	s.tick("false")
	s.Note(s.world.Evict(walker))
	s.Saw("true")
}

func TestACallSettlesItsOwnEntityAndNotWhatBackgroundWorkHasFound(t *testing.T) {
	s := play(t, "x y z", "coin")
	s.open("ab")
	s.tick("+x; +y; +z; +coin")
	for _, name := range []string{"x", "y", "z"} {
		s.must(s.entity(name).Move(at('b')))
	}
	s.close("a")
	s.tick("")
	s.edit("rock x y z", "coin")
	s.tick("")
	s.Deliver("a")
	s.run(s.world.HasStep)
	s.entity("coin").Remove()
	s.entity("z").Remove()
	s.Saw("-coin; -z")
	s.shortTick("-x")
	s.tick("-y; +x; +y")
}

func TestASpawnIntoAFullChunkEndsOnlyThatChunksLifetimes(t *testing.T) {
	s := play(t, "", "", "", "")
	for _, chunk := range "aaaddd" {
		s.must(s.add("", chunk, members.SpawnConfig{Lifetime: time.Minute}))
	}
	s.tick("")
	s.Pass(time.Minute)
	s.Note(s.add("", 'd', members.SpawnConfig{}), s.world.Records())
	s.Saw("<nil> 4")
}

func TestAnEntityIsFoundByItsIDWhicheverOfAChunksFilesItIsFrom(t *testing.T) {
	s := play(t, "hall/rock", "hall/door props/chest")
	s.open("ab")
	s.tick("+rock; +door; +chest")
	s.must(s.world.Edit("row#chest:", func(record *members.Record, err error) { s.Note(err, record.Remove()) }))
	s.tick("-chest; <nil> true")
}
