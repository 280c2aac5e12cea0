package inspect_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testworld"
)

func (g *inspected) describe(chunk string) chunkView {
	g.T.Helper()
	return get[chunkView](g, "chunk?room=1&chunk="+chunk)
}

func TestAChunkTellsWhyItIsLoadedAndWhatItCosts(t *testing.T) {
	inTown(t, func(g *inspected, ada *greenroom.Observer) {
		g.Preload("0,0")
		home := g.describe("0,0")
		wantPrinted(g.T, "reasons", home.Reasons, "[{observer ada active} {pin 0,0 preloaded}]")
		wantPrinted(g.T, "holds", []any{home.State, home.Objects, home.Entities, home.Classes, home.Prefabs}, "[active 2 2 [{rock 2}] [{prefabs/rock.json 2}]]")
		if home.Bytes < 2*testworld.ObjectBytes {
			g.T.Errorf("it costs %d bytes", home.Bytes)
		}

		ada.Move(testworld.Center(1, 0))
		g.await("3,0", greenroom.ChunkPreloaded)
		wantPrinted(g.T, "trigger", g.describe("3,0").Reasons, "[{trigger gate preloaded}]")
		unwanted := g.describe("3,2")
		wantPrinted(g.T, "unwanted", []any{unwanted.State, unwanted.Manual, unwanted.Reasons, unwanted.Phases}, "[unloaded true [] []]")
	})
}

// wantPhase checks that one phase has taken a second or more, and the others much less.
func wantPhase(g *inspected, chunk, name string, running bool) {
	g.T.Helper()
	phases, found := g.describe(chunk).Phases, false
	for _, each := range phases {
		found = found || each.Name == name
		if long := each.Name == name; long != (each.Time >= time.Second) || each.Running != (long && running) {
			g.T.Fatalf("want %q long, and running %v, in %v", name, running, phases)
		}
	}
	if !found {
		g.T.Fatalf("%q is not among %v", name, phases)
	}
}

func (g *inspected) passSecond() { g.Ticks(int(time.Second/rig.TickInterval) + 1) }

func TestAChunkTellsWhyItIsLate(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		resume := g.Source.Hold(testworld.Path("2,2"))
		g.Pin("2,2")
		g.passSecond()
		// The only loader is busy with the first.
		g.Pin("1,2")
		g.passSecond()
		wantPhase(g, "2,2", "reading and decoding", true)
		wantPhase(g, "1,2", "queued", true)

		resume()
		g.await("2,2", greenroom.ChunkActive)
		g.await("1,2", greenroom.ChunkActive)
		wantPhase(g, "2,2", "reading", false)
		wantPhase(g, "1,2", "queued", false)
	})
}

func TestAChunkTellsThatItWaitedForASlice(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		g.Until(g.Preload("2,1").Ready)
		g.Pin("2,1")
		g.Room.Schedule(greenroom.JobConfig{Priority: 1, Step: func() bool { time.Sleep(time.Second); return true }})
		g.await("2,1", greenroom.ChunkActive)
		wantPhase(g, "2,1", "waiting for a slice", false)
	})
}

func TestAChunkThatFailedTellsWhy(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		g.Source.Fail(testworld.Path("2,2"), errors.New("the disk is on fire"))
		g.Pin("2,2")
		g.await("2,2", greenroom.ChunkFailed)
		if failed := g.describe("2,2"); failed.State != "failed" || !strings.Contains(failed.Error, "the disk is on fire") {
			g.T.Errorf("%+v", failed)
		}
		wantAnswer(g.T, g.call("GET snapshot"), 200, `"Failures":[{"Location":"chunks/2,2.cell"`)
	})
}

// wantBrief checks that no phase includes the seconds that the test has let pass.
func wantBrief(g *inspected, chunk string) {
	g.T.Helper()
	phases := g.describe(chunk).Phases
	if len(phases) == 0 || slices.ContainsFunc(phases, func(each phase) bool { return each.Time >= time.Second || each.Running }) {
		g.T.Errorf("the phases of %s are %v", chunk, phases)
	}
}

func TestAChunksTimeIsThatOfItsLastLoad(t *testing.T) {
	inTown(t, func(g *inspected, _ *greenroom.Observer) {
		g.passSecond()
		g.save(testworld.Path("0,0"), string(testworld.Cell{Rocks: 3}.File().Data))
		g.Until(func() bool { return g.Ready() && g.Entity("0,0/2") != nil })
		wantBrief(g, "0,0")

		intact := string(testworld.Cell{Column: 2, Row: 2}.File().Data)
		g.Source.Set(testworld.Path("2,2"), "{")
		g.Pin("2,2")
		g.passSecond()
		g.passSecond()
		g.save(testworld.Path("2,2"), intact)
		g.await("2,2", greenroom.ChunkActive)
		wantBrief(g, "2,2")
	})
}
