package inspect_test

import (
	"bytes"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/pool"
)

func TestDecodingAndInstantiationAreLabelledAndTraced(t *testing.T) {
	type spec struct{}
	// A goroutine profile has the same labels as a CPU profile, and needs no luck with samples.
	profiles := make(chan string, 2)
	profile := func() error {
		var text strings.Builder
		err := pprof.Lookup("goroutine").WriteTo(&text, 1)
		profiles <- text.String()
		return err
	}
	config := greenroom.Config{
		Source: fstest.MapFS{"goblin.spec": {}},
		Decoders: []loader.Decoder{loader.NewDecoder(loader.DecoderConfig[spec]{
			Formats: []string{".spec"}, Decode: func(*loader.File) (*spec, error) { return &spec{}, profile() },
		})},
	}
	var recording bytes.Buffer
	if err := trace.Start(&recording); err != nil {
		t.Skipf("the test binary is being traced already: %v", err)
	}
	rig.Run(t, config, func(t *testing.T, pipe *greenroom.Pipeline) {
		specs := rig.Must(greenroom.Register(pipe, "*.spec", pool.Hooks[spec, int]{New: func(*spec) (*int, error) { return new(int), profile() }}))
		rig.Is(t, specs.Pool("goblin.spec").Preload(pool.Config{Count: 1}).Wait(t.Context()), nil)
	})
	trace.Stop()
	for _, work := range []string{"decode", "instantiate"} {
		if labels := `{"greenroom":"` + work + `", "location":"goblin.spec"}`; !strings.Contains(<-profiles, labels) {
			t.Errorf("no goroutine has the labels %s", labels)
		}
		if !bytes.Contains(recording.Bytes(), []byte("greenroom."+work)) {
			t.Errorf("the trace has no region greenroom.%s", work)
		}
	}
}
