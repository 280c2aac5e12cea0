package rooms_test

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/pool"
)

func TestALockstepTickWithoutStepsEnds(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		room, steps := rig.Room(t, pipe, greenroom.RoomConfig{Lockstep: true}), 0
		room.Schedule(greenroom.JobConfig{Step: func() bool { steps++; return steps == 10_000 }})
		for _, budget := range []greenroom.Budget{{}, {Time: time.Millisecond}, {Steps: -1}} {
			rig.Equal(t, "steps", room.Tick(budget).Steps, 100)
		}
	})
}

func TestANilGroupIsNotTransferred(t *testing.T) {
	t.Parallel()
	rig.Run(t, greenroom.Config{}, func(t *testing.T, pipe *greenroom.Pipeline) {
		config := greenroom.TransferConfig[*pool.Group]{To: rig.Room(t, pipe, greenroom.RoomConfig{}), OnArrive: func(*pool.Group) {}}
		rig.Is(t, greenroom.TransferGroup(nil, config), pool.ErrStale)
	})
}

func TestAFailedLoadSaysWhatToMend(t *testing.T) {
	t.Parallel()
	type private struct{ health int } //nolint:unused // The mistake under test.
	source := fstest.MapFS{"a/b.yaml": {Data: []byte("health: 1")}}
	rig.Run(t, greenroom.Config{Source: source}, func(t *testing.T, pipe *greenroom.Pipeline) {
		for location, want := range map[string]struct {
			cause error
			text  string
		}{
			"":           {loader.ErrLocation, `"": not a location inside the source: it is empty`},
			`a\b.yaml`:   {loader.ErrLocation, `write / in place of \`},
			"./a/b.yaml": {loader.ErrLocation, "with no leading / or ./"},
			"/a/b.yaml":  {loader.ErrLocation, "with no leading / or ./"},
			"a/b.yaml":   {loader.ErrMalformed, "the Go struct has no exported fields"},
		} {
			asset, err := greenroom.Load[private](t.Context(), pipe, location)
			asset.Release()
			if rig.Is(t, err, want.cause); !strings.HasSuffix(err.Error(), want.text) {
				t.Errorf("got %q, want it to end with %q", err, want.text)
			}
		}
	})
}
