package saved_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/saved"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

type nothing struct{}

func contents() []state.Content {
	home := state.Site{Storey: state.Storey{Map: "cave.tmx"}, Position: world.Vec{X: 8, Y: 0.1}}
	return []state.Content{
		{Position: world.Vec{X: 300}, Data: &state.Data{
			ID: "cave.tmx#1*2:chest", Object: world.ObjectID{File: "cave.tmx", Editor: "1"}, Index: 2, Mark: 7, Class: "chest", Prefab: "chest.yaml",
			Group: "cave.tmx#loot", Chunk: "cave", Home: home, Storey: state.Storey{Map: "hill.glb", Floor: -1, YUp: true}, Anchor: &home,
			Slots: []state.Slot{{Value: "\x01"}, {Name: "quest", Value: "\x02"}}, Returns: time.Hour, Order: 3, Flags: state.Moved | state.Removed,
		}},
		{Position: home.Position, Data: &state.Data{ID: "@1.1", Kind: state.Spawned, Class: "coin", Home: home, Storey: home.Storey, Expires: 2 * time.Hour, Order: 4, Flags: state.Moved}},
	}
}

func sample(t testing.TB, now time.Duration) []byte {
	table := state.NewTable[nothing](0)
	for _, content := range contents() {
		table.Insert(&state.Record[nothing]{Content: content})
	}
	data, err := saved.Encode(saved.State[nothing]{Table: table, Fired: []planner.Cause{{Kind: planner.ByEvent, Name: "go"}}, Counter: state.Counter{Session: 1, Made: 1}}, now)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAnExportComesBackWithWhatItsTimersHadLeft(t *testing.T) {
	got, err := saved.Decode[nothing](sample(t, time.Minute), 5*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	want := contents()
	want[0].Returns += 4 * time.Minute
	want[1].Expires += 4 * time.Minute
	for _, content := range want {
		if diff := cmp.Diff(content, got.Table.Get(content.ID).Content); diff != "" {
			t.Error(diff)
		}
	}
	if got.Table.Len() != 2 || len(got.Fired) != 1 || got.Fired[0].Name != "go" || got.Counter != (state.Counter{Session: 1, Made: 1}) {
		t.Errorf("%+v", got)
	}
}

func TestEveryTruncationAndEveryFlippedBitIsRefused(t *testing.T) {
	data := sample(t, 0)
	for at := range data {
		if _, err := saved.Decode[nothing](data[:at], 0); !errors.Is(err, asset.ErrMalformed) {
			t.Fatalf("cut at %d: %v", at, err)
		}
		for bit := range 8 {
			data[at] ^= 1 << bit
			if _, err := saved.Decode[nothing](data, 0); !errors.Is(err, asset.ErrMalformed) {
				t.Fatalf("bit %d of byte %d: %v", bit, at, err)
			}
			data[at] ^= 1 << bit
		}
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	header := func(version int, key string, value any) map[string]any {
		return map[string]any{"format": "greenroom-state", "version": version, key: value}
	}
	for want, document := range map[string]any{
		"format version 3":   header(3, "novelty", 1),
		"format version 300": header(300, "chunks", nil),
		"checksum":           header(2, "chunks", nil),
		"novelty":            header(1, "novelty", 1),
		"not a stream's":     map[string]any{"version": 1},
		"impossible":         header(1, "entities", []saved.Entity{{Moved: &saved.Move{Position: [3]float64{math.Inf(1)}}}}),
	} {
		data, _ := codec.Marshal(".msgpack", document)
		if _, err := saved.Decode[nothing](data, 0); !errors.Is(err, asset.ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample(f, 0))
	old, _ := codec.Marshal(".msgpack", saved.Version1{Format: "greenroom-state", Version: 1, Entities: []saved.Entity{{Map: "m", Moved: &saved.Move{}}}})
	f.Add(old)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := saved.Decode[nothing](data, 0); err != nil && !errors.Is(err, asset.ErrMalformed) {
			t.Fatal(err)
		}
		// The checksum keeps nearly every input from the records' reader, so that is tried alone too.
		for reader := state.NewReader(data); reader.More(); {
			var record state.Data
			if position, err := reader.Read(&record, 0); err == nil && !state.Finite(position) {
				t.Fatal(position)
			}
		}
	})
}
