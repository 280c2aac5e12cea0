package saved_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/saved"
)

var sample = saved.State{
	Format: "greenroom-state", Version: saved.Version,
	Entities: []saved.Entity{{Map: "m", File: "f", Editor: "1", Index: 2, Moved: &saved.Move{Position: [3]float64{1, 2, 3}}, Data: []byte{1}}},
	Chunks:   []saved.Chunk{{Name: "a", Data: []byte{2}}},
	Fired:    []saved.Fired{{Kind: "event", Name: "go"}},
}

func TestRoundTripAndEveryTruncation(t *testing.T) {
	data, err := saved.Encode(sample)
	if err != nil {
		t.Fatal(err)
	}
	got, err := saved.Decode(data)
	if diff := cmp.Diff(&sample, got); diff != "" {
		t.Fatal(err, diff)
	}
	for length := range data {
		if _, err := saved.Decode(data[:length]); !errors.Is(err, asset.ErrMalformed) {
			t.Fatalf("cut at %d: %v", length, err)
		}
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	header := func(version int, key string, value any) map[string]any {
		return map[string]any{"format": "greenroom-state", "version": version, key: value}
	}
	for want, document := range map[string]any{
		"format version 2":   header(2, "novelty", 1),
		"format version 300": header(300, "chunks", nil),
		"novelty":            header(1, "novelty", 1),
		"not a stream's":     map[string]any{"version": 1},
		"impossible":         header(1, "entities", []saved.Entity{{Moved: &saved.Move{Position: [3]float64{math.Inf(1)}}}}),
	} {
		data, _ := saved.EncodeValue(document)
		if _, err := saved.Decode(data); !errors.Is(err, asset.ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	data, _ := saved.Encode(sample)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := saved.Decode(data); err != nil && !errors.Is(err, asset.ErrMalformed) {
			t.Fatal(err)
		}
	})
}
