package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// publicLevels returns the folder of real levels, and decodes one of its lists.
func publicLevels[T any](t *testing.T, list string) (folder string, entries map[string]T) {
	t.Helper()
	if folder = os.Getenv("GREENROOM_LEVELS"); folder == "" {
		t.Skip("GREENROOM_LEVELS does not name the public levels")
	}
	data, err := os.ReadFile(filepath.Join(folder, list))
	if err != nil || json.Unmarshal(data, &entries) != nil || len(entries) == 0 {
		t.Fatalf("%s has %d entries: %v", list, len(entries), err)
	}
	return folder, entries
}

// tool runs a command line in this process.
func tool(arguments ...string) (out, log string, status int) {
	var outBuffer, logBuffer strings.Builder
	status = runOn(&console{out: &outBuffer, log: &logBuffer}, arguments)
	return outBuffer.String(), logBuffer.String(), status
}

func TestPublicLevelsHaveTheExpectedCountsBeforeAndAfterBaking(t *testing.T) {
	type counts struct {
		Format         string
		Objects, Tiles int
		Classes        map[string]int
	}
	folder, expected := publicLevels[counts](t, "expected.json")
	output := filepath.Join(t.TempDir(), "level.pack")
	for location, want := range expected {
		level := filepath.Join(folder, location)
		if _, log, status := tool("bake", level, "-o", output); status != 0 {
			t.Errorf("baking %s: %s", location, log)
			continue
		}
		for _, path := range []string{level, output} {
			var got counts
			out, log, status := tool("inspect", "--json", path)
			if err := json.Unmarshal([]byte(out), &got); err != nil || status != 0 || !cmp.Equal(want, got) {
				t.Errorf("%s as %s: %v %s (-want +got):\n%s", location, filepath.Base(path), err, log, cmp.Diff(want, got))
			}
		}
	}
}

func TestPublicLevelsThatAreBrokenNameTheCause(t *testing.T) {
	folder, leftOut := publicLevels[string](t, "left_out.json")
	for location, cause := range leftOut {
		want := location + ":5: error: malformed"
		if missing, isMissing := strings.CutPrefix(cause, "missing reference: "); isMissing {
			want = filepath.Base(missing) + " is missing"
		}
		if out, _, status := tool("check", filepath.Join(folder, location)); status != exitFailure || !strings.Contains(out, want) {
			t.Errorf("%s: status %d and %q, want %q", location, status, out, want)
		}
	}
}
