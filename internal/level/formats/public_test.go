package formats_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/formats"
	"github.com/greenroom/greenroom/internal/testkit/leveltest"
	"github.com/greenroom/greenroom/world"
)

// publicLevels returns the collection of real levels, and decodes one of its lists.
func publicLevels[T any](t *testing.T, list string) (fs.FS, map[string]T) {
	t.Helper()
	folder := os.Getenv("GREENROOM_LEVELS")
	if folder == "" {
		t.Skip("GREENROOM_LEVELS does not name the public levels")
	}
	source := os.DirFS(folder)
	data, err := fs.ReadFile(source, list)
	if err != nil {
		t.Fatal(err)
	}
	var entries map[string]T
	if err := json.Unmarshal(data, &entries); err != nil || len(entries) == 0 {
		t.Fatalf("%s has %d entries: %v", list, len(entries), err)
	}
	return source, entries
}

type counts struct {
	Format         string
	Objects, Tiles int
	Classes        map[string]int
}

func TestPublicLevelsHaveTheExpectedCounts(t *testing.T) {
	source, expected := publicLevels[counts](t, "expected.json")
	for location, want := range expected {
		loaded, err := leveltest.TryLoad(t, source, location)
		if err == nil {
			err = errors.Join(loaded.Problems...)
		}
		if err != nil {
			t.Errorf("%v", err)
			continue
		}
		got := counts{Format: loaded.Format, Classes: map[string]int{}}
		for _, chunk := range loaded.Content {
			for _, object := range chunk.Objects {
				got.Objects++
				got.Classes[object.Class]++
			}
			for _, layer := range chunk.Layers {
				for range layer.Cells() {
					if layer.Kind == world.LayerTiles {
						got.Tiles++
					}
				}
			}
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", location, diff)
		}
	}
}

func TestPublicLevelsThatAreBrokenNameTheCause(t *testing.T) {
	source, leftOut := publicLevels[string](t, "left_out.json")
	for location, cause := range leftOut {
		loaded, err := leveltest.TryLoad(t, source, location)
		if err == nil {
			err = errors.Join(loaded.Problems...)
		}
		wantErr, wantText := asset.ErrMalformed, location+":5:"
		if missing, isMissing := strings.CutPrefix(cause, "missing reference: "); isMissing {
			wantErr, wantText = fs.ErrNotExist, missing
		}
		if !errors.Is(err, wantErr) || !strings.Contains(err.Error(), wantText) {
			t.Errorf("%s: got %v, want %v with %q", location, err, wantErr, wantText)
		}
	}
}

func TestIsLevelKnowsThePublicLevelsFromTheirOtherFiles(t *testing.T) {
	source, expected := publicLevels[counts](t, "expected.json")
	_, leftOut := publicLevels[string](t, "left_out.json")
	err := fs.WalkDir(source, ".", func(location string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, location)
		if want := expected[location].Format != "" || leftOut[location] != ""; formats.IsLevel(location, data) != want {
			t.Errorf("IsLevel(%q) = %v", location, !want)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
