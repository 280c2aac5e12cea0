package streams_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/stream/saved"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	. "github.com/greenroom/greenroom/internal/testkit/streamrig" //nolint:revive // The tests read as transcripts.
)

var recorded = flag.String("recorded", "testdata/matches", "a folder of lockstep matches that the first release played")

// Games replay lockstep matches from their inputs, so a later release must play them the same.
func TestLockstepMatchesPlayAsTheyWereRecorded(t *testing.T) {
	t.Parallel()
	transcripts := rig.Must(filepath.Glob(filepath.Join(*recorded, "*.txt")))
	if len(transcripts) == 0 {
		t.Fatal("no match was found")
	}
	for _, path := range transcripts {
		path = strings.TrimSuffix(path, ".txt")
		t.Run(filepath.Base(path), func(t *testing.T) { replay(t, path) })
	}
}

func replay(t *testing.T, path string) {
	played := randomMatch(t, rig.Must(strconv.ParseUint(filepath.Base(path), 10, 64)), 0, true)
	want := strings.Split(string(rig.Must(os.ReadFile(path+".txt"))), "\n")
	for tick, line := range played.transcript {
		if line != want[tick] {
			t.Fatalf("\n got %s\nwant %s", line, want[tick])
		}
	}
	Run(t, matchFiles(), greenroom.Config{}, func(w *World) {
		g := w.Play(Setup{})
		g.Until(func() bool { return g.Level() != nil })
		rig.Is(w.T, g.Restore(rig.Must(os.ReadFile(path+".msgpack"))), nil)
		if diff := cmp.Diff(factsOf(rig.Must(g.Export())), factsOf(played.export)); diff != "" {
			w.T.Errorf("the exports differ:\n%s", diff)
		}
	})
}

// factsOf returns what an export says that every version of the format can.
func factsOf(export []byte) map[string]string {
	decoded := rig.Must(saved.Decode[struct{}](export, 0))
	facts := map[string]string{"fired": fmt.Sprint(decoded.Fired)}
	for _, records := range decoded.Table.Squares() {
		for record := range records {
			fact := fmt.Sprintf("removed %v, %q", record.Flags.Has(state.Removed), record.Slots)
			if record.Flags.Has(state.Moved) {
				fact += fmt.Sprint(" at ", record.Storey, record.Position)
			}
			facts[fmt.Sprint(record.Kind, record.Object, record.Data.Index, record.Chunk)] = fact
		}
	}
	return facts
}
