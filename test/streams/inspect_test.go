package streams_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/stream"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	. "github.com/greenroom/greenroom/internal/testkit/streamrig" //nolint:revive // The tests read as transcripts.
	"github.com/greenroom/greenroom/internal/testkit/testworld"
)

func TestAChunkSaysWhyItIsWantedAndWhereItsTimeWent(t *testing.T) {
	inCorridor(t, func(w *World) {
		resume := w.Source.Hold(testworld.Path("0,0"))
		defer resume()
		g := w.Play(Setup{Stream: greenroom.StreamConfig{Spawn: slowSpawn}})
		g.Observe(At(0, 0)).SetName("scout")
		g.Preload("0,0")
		g.Ticks(20)
		view := (*stream.Stream)(g.Stream)
		rig.Equal(w.T, "the wait so far", view.Describe(0).Loading, time.Second)
		resume()
		g.Settle()
		chunk := view.Describe(0)
		if diff := cmp.Diff([]planner.Reason{
			{Cause: planner.Cause{Kind: planner.ByObserver, Name: "scout"}, Want: planner.Active},
			{Cause: planner.Cause{Kind: planner.ByPin, Name: "0,0"}, Want: planner.Preload},
		}, chunk.Reasons); diff != "" {
			w.T.Error(diff)
		}
		if chunk.State != "active" || chunk.Timing.Reading != time.Second || chunk.Activating < 2*time.Millisecond || chunk.Entities != 2 ||
			chunk.Bytes < 2*testworld.ObjectBytes || chunk.Prefabs[0] != (stream.Reserved{Location: Rock, Count: 2}) {
			w.T.Errorf("%+v", chunk)
		}
		rig.Equal(w.T, "one that nobody wants", view.Describe(5).State, "unloaded")
	})
}
