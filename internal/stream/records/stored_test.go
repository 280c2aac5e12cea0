package records

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/saved"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

func TestAMapIsClaimedBeforeItIsReadAndFreedAfterItsLastChange(t *testing.T) {
	s := play(t, Config{})
	first, second := s.hold('a'), s.hold('b')
	s.Saw("claim row")
	s.grant()
	s.Saw("read after 0; read after 0")
	s.answer(0, spawned("hero", 'a'))
	s.records.Drop(second)
	s.Saw("merged hero; a ready; cancel")

	hero := s.records.Table().Find("hero")
	s.records.Table().Move(hero, testrow.Middle('b'))
	s.records.Commit(saving.NewOutcome())
	s.records.Drop(first)
	s.records.Drop(first)
	s.records.EndTick()
	s.records.EndTick()
	s.Note(s.records.Owns(hero))
	s.Saw("commit 1; free row after 1; save [hero]; false")
}

func TestARefusedMapIsReadOnceItsOwnerHasLetGo(t *testing.T) {
	s := play(t, Config{})
	hold := s.hold('a')
	s.tell(saving.Answer{Key: "row", Serial: s.claims["row"], Owner: store.Owner{Key: "row", Server: store.Server{Name: "other"}}})
	s.Note(errors.Is(hold.Refusal, store.ErrOwned), hold.Owner.Server.Name)
	s.Saw("claim row; a refused; true other")
	s.grant()
	s.answer(0)
	s.Saw("read after 0; a ready")
}

func TestTheAnswerToAClaimThatWasGivenUpGrantsNothing(t *testing.T) {
	s := play(t, Config{})
	s.records.Drop(s.hold('a'))
	stale := s.claims["row"]
	s.hold('a')
	s.tell(saving.Answer{Key: "row", Serial: stale, Granted: true})
	s.Saw("claim row; free row after 0; claim row")
}

func TestAMapThatMayNotBeClaimedIsOnlyWatched(t *testing.T) {
	barred, draining := play(t, Config{MayClaim: func(*world.Map) bool { return false }}), play(t, Config{})
	draining.records.Drain()
	for _, s := range []*script{barred, draining} {
		s.Note(errors.Is(s.hold('a').Refusal, store.ErrOwned))
		s.Saw("watch row; true")
	}
}

func TestARecordLeavesMemoryOnlyWhenItIsDurableAndNotHeld(t *testing.T) {
	s := play(t, Config{})
	s.own()
	hero, pet := s.create(spawned("hero", 'b')), s.create(spawned("pet", 'b'))
	hold := s.records.HoldRecord("pet", "", func() {})
	s.records.Release(hero)
	s.records.Release(pet)
	s.records.EndTick()
	s.steps()
	s.Saw("read after 0; save [hero pet]")
	s.commit()
	s.Saw("evicted hero")
	s.records.Drop(hold)
	s.steps()
	s.Note(s.records.Table().Len())
	s.Saw("cancel; evicted pet; 0")
}

func TestAReadNeverUndoesALaterChange(t *testing.T) {
	s := play(t, Config{})
	s.own(spawned("moved", 'a'), spawned("deleted", 'a'))
	s.hold('b')
	table := s.records.Table()
	table.Move(table.Find("moved"), testrow.Middle('b'))
	table.Delete(table.Find("deleted"))
	s.records.EndTick()
	s.answer(0, spawned("moved", 'a'), spawned("deleted", 'a'))
	s.Note(table.Find("moved").Position.X, table.Find("deleted") == nil)
	s.Saw("read after 0; save [moved deleted]; read after 1; b ready; 150 true")
}

func TestARecordThatComesBackBeforeItsLeavingIsKnownToBeSavedIsReadAgain(t *testing.T) {
	s := play(t, Config{})
	parked := spawned("hero", 'a')
	parked.Flags |= state.Parked
	hero := s.create(parked)
	s.records.EndTick()
	s.Saw("hurry [hero]")

	// The commit has landed unanswered, and a server that had the map has summoned the hero.
	s.hold('a')
	s.grant()
	s.answer(0, spawned("hero", 'a'))
	s.Saw("claim row; read after 0; read after 1; a ready")
	s.answer(1, spawned("hero", 'a'))
	s.Note(hero.Placed(), s.records.Owns(hero))
	s.Saw("merged hero; true true")
}

func TestWhatGoesIntoAnotherMapIsSavedAtOnceAndBeforeThatIsRead(t *testing.T) {
	s := play(t, Config{})
	hero := s.create(spawned("hero", 'a'))
	s.Note(s.records.Owns(hero), s.records.MayEdit(hero))
	s.records.EndTick()
	s.Note(s.records.MayEdit(hero), s.records.Report().Sent)
	s.Saw("false true; hurry [hero]; false 1")
	hold := s.hold('a')
	s.grant()
	s.answer(1)
	// Another server has had the map in between, and has taken the hero on.
	s.Note(s.records.Outdated(hero, hold))
	s.Saw("claim row; read after 1; a ready; true")
}

func TestAnArrivalIsWrittenAgainAndDamageIsReportedOnce(t *testing.T) {
	s := play(t, Config{})
	s.own()
	s.Notices.OnError = func(error) { s.Note("error") }
	arrivals := append(loaded(spawned("hero", 'a')), state.Load([]store.Record{{ID: "ruin", Map: "row", Data: []byte("?")}})...)
	arrivals[0].Arrived, arrivals[1].Claimed = true, true
	s.tell(saving.Records{Loaded: arrivals})
	s.tell(saving.Records{Loaded: arrivals[1:]})
	s.records.EndTick()
	s.Note(s.records.Owns(s.records.Table().Get("ruin")))
	s.Saw("merged hero; merged ruin; merged ruin; save [hero]; false; error")
}

func TestALostLeaseLeavesNothingOfItsSession(t *testing.T) {
	s := play(t, Config{})
	hold, lost := s.own(spawned("hero", 'a')), s.records.session
	s.records.NoteFired(events("dusk"), true)
	s.Notices.OnError = func(err error) { s.Note(errors.Is(err, notices.ErrLeaseLost)) }
	s.tell(saving.Lost{Err: notices.ErrLeaseLost})
	lost.table.Move(lost.table.Find("hero"), testrow.Middle('b'))
	s.records.hear(lost, saving.Records{Loaded: loaded(spawned("late", 'a'))})
	s.records.Drop(hold)
	s.records.EndTick()
	s.steps()
	s.Note(s.records.Table().Len(), s.records.Status().Writable)
	s.Saw("start; 0 false; true")
	s.tell(saving.Opened{Number: 2})
	s.noteFired()
	s.Note(s.records.NextID())
	s.Saw("scan; [] true; @2.1")
}

func TestFiredEventsKeepTheirOrderAndComeFromOtherServersWithinAPoll(t *testing.T) {
	s := play(t, Config{}, rules.Event{Name: "dusk"})
	s.records.NoteFired(events("night"), true)
	s.records.NoteFired(events("night", "dusk"), true)
	s.records.NoteFired(events("dusk", "night"), true)
	s.records.EndTick()
	s.Forget()
	night, dusk := s.saved["*event/event/night"], s.saved["*event/event/dusk"]

	s.Pass(pollInterval)
	s.answer(0)
	s.noteFired()
	s.Saw("read after 0; [{event dusk} {event night}] true")
	s.Pass(pollInterval)
	s.answer(1, night, saved.Event(events("alarm")[0], night.Order+1))
	s.noteFired()
	s.Saw("read after 0; [{event night} {event alarm}] true")

	restarted := open(t, Config{})
	restarted.records.NoteFired(events("early"), true)
	restarted.tell(saving.Opened{Number: 2, Shared: loaded(night, dusk)})
	restarted.noteFired()
	restarted.Saw("scan; [{event dusk} {event night} {event early}] true")
}

func TestAFiringInTheMiddleOfAPollSparesAnotherServersEvent(t *testing.T) {
	s := play(t, Config{}, rules.Event{Name: "dusk"})
	s.Pass(pollInterval)
	found := []state.Content{saved.Event(events("alarm")[0], 1)}
	for number := range recordsPerStep {
		found = append(found, spawned(fmt.Sprint("coin", number), 'a'))
	}
	s.records.hear(s.records.session, saving.Records{Reads: []uint64{s.reads[0].Number}, Loaded: loaded(found...)})
	s.records.Step()
	s.records.NoteFired(events("dusk"), true)
	s.steps()
	s.Forget()
	s.noteFired()
	s.Saw("[{event alarm} {event dusk}] true")
}

func TestASweepReadsOnlyWhatNoChunkWouldAndComesAgainWithinAnHourOfAnExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, Config{})
		expired, mortal, elsewhere := spawned("expired", 'a'), spawned("mortal", 'a'), spawned("elsewhere", 'a')
		expired.Expires, mortal.Expires = s.records.Now(), s.records.Now()+2*time.Hour
		elsewhere.Storey.Map, elsewhere.Level = "cave", "underworld"
		s.tell(saving.Opened{Number: 1})
		s.scan(spawned("asleep", 'a'), expired, mortal, elsewhere, spawned("groundless", 'z'))
		s.Note(s.reads[0].Query.IDs)
		s.answer(0)
		s.Pass(2*time.Hour - 1)
		s.Saw("scan; read after 0; [expired groundless]")
		s.Pass(time.Hour)
		s.scan()
		s.Saw("scan")
		if _, set := s.Alarms.Next(); set {
			t.Error("a world in which nothing expires is swept again")
		}
	})
}

func TestTheSweepsOfASharedWorldBeginCloseTogetherInEachVersion(t *testing.T) {
	s := open(t, Config{})
	s.tell(saving.Opened{Number: 1, Expires: true})
	sweep := func(takes time.Duration) {
		s.Time += takes
		s.scan()
		wait := s.records.sweep.nextAt - s.Time
		s.Note(wait)
		s.Pass(wait)
	}
	for range 4 {
		sweep(0)
	}
	sweep(time.Minute)
	sweep(time.Hour)
	s.Saw("scan; 5s; scan; 5s; scan; 10s; scan; 20s; scan; 10m0s; scan; 30m0s; scan")

	s.scan()
	s.records.SetAtlas(s.Level.Atlas(), time.Now())
	sweep(0)
	s.Saw("scan; 5s; scan")
}

func TestASweepTakesAQuarterOfACore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const records, each = 1001, 100 * time.Microsecond
		s := open(t, Config{})
		s.tell(saving.Opened{Number: 1})
		asleep, start := state.Encode([]state.Content{spawned("asleep", 'a')})[0], time.Now()
		for range records {
			time.Sleep(each)
			s.visit(asleep)
		}
		if share := float64(records*each) / float64(time.Since(start)); share < 0.24 || share > 0.26 {
			t.Errorf("the sweep worked for %.2f of its time", share)
		}
	})
}

func TestASleepingChunksCrowdCountsWhatOnlyTheStoreHas(t *testing.T) {
	s := open(t, Config{MaxSpawned: 10})
	s.tell(saving.Opened{Number: 1})
	s.scan(spawned("one", 'a'), spawned("two", 'a'), spawned("other", 'b'))
	chunk := s.atlas.Index.Chunk(0)
	s.Note(s.records.Crowd(chunk, 1))
	s.answer(0, spawned("one", 'a'), spawned("two", 'a'))
	s.Note(s.records.Crowd(chunk, 2))
	s.Saw("scan; read after 0; 3; merged one; merged two; 2")
	s.records.Release(s.records.Table().Find("one"))
	s.steps()
	s.Note(s.records.Crowd(chunk, 1))
	s.Saw("evicted one; 2")
}

func TestALockstepWorldIsReadWholeAndItsClockOwesNothingToTheWall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, order := range [][]state.Content{{spawned("x", 'a'), spawned("@0.7", 'b')}, {spawned("@0.7", 'b'), spawned("x", 'a')}} {
			time.Sleep(300 * time.Millisecond)
			s := open(t, Config{Whole: true})
			// The last server saves the clock once more before it gives up the map.
			s.tell(saving.Opened{Number: 3, Shared: loaded(state.Clock(time.Minute, 4))})
			s.Note(s.records.Status().Waiting)
			s.grant()
			s.scan(append(order, state.Clock(time.Hour, 5))...)
			s.Note(s.records.Status().Waiting, s.hold('b').Ready, s.records.NextID())
			s.Saw("claim row; true; scan; merged @0.7; merged x; false true @0.8")

			s.Pass(time.Second)
			s.records.Release(s.records.Table().Find("x"))
			s.steps()
			s.records.Close()
			s.records.Stop()
			s.Note(s.saved[state.ClockID].Returns)
			s.Saw("save [*clock]; stop; 1h0m1s")
		}
	})
}

func TestAStepMergesAPartOfALargeAnswer(t *testing.T) {
	s := play(t, Config{})
	var crowd []state.Content
	for number := range 1000 {
		crowd = append(crowd, spawned(fmt.Sprint(number), 'a'))
	}
	s.records.hear(s.records.session, saving.Records{Loaded: loaded(crowd...)})
	if s.records.Step(); s.records.Table().Len() > 100 {
		t.Errorf("one step merged %d records", s.records.Table().Len())
	}
	if s.steps(); s.records.Table().Len() != len(crowd) {
		t.Errorf("%d records were merged", s.records.Table().Len())
	}
}

func TestAStoredWorldCannotBeReplaced(t *testing.T) {
	s := play(t, Config{})
	_, exported := s.records.Export(nil)
	for _, err := range []error{exported, s.records.Reset(), s.records.Restore(nil)} {
		if !errors.Is(err, notices.ErrStored) {
			t.Errorf("got %v", err)
		}
	}
}

func TestATransientRecordStaysInMemorySinceNoStoreHasIt(t *testing.T) {
	s := play(t, Config{})
	wolf := spawned("wolf", 'a')
	wolf.Flags |= state.Transient
	s.records.Release(s.create(wolf))
	s.steps()
	s.Note(s.records.Table().Len())
	s.Saw("1")
}
