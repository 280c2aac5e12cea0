package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/greenroom/greenroom/internal/level/bake"
)

func TestPublishAndRollBackAFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"one", "two"} {
		data, err := bake.Bytes(t.Context(), fstest.MapFS{name: {}})
		if err != nil {
			t.Fatal(err)
		}
		if os.WriteFile(name+".pack", data, 0o644) != nil || os.WriteFile("cut.pack", data[:50], 0o644) != nil {
			t.Fatal("can't write the packs")
		}
	}
	for _, step := range []struct {
		command  string
		status   int
		versions int
	}{
		{"rollback --to live", exitFailure, 0},
		{"publish one.pack", exitUsage, 0},
		{"publish one.pack --to https://127.0.0.1/live", exitFailure, 0},
		{"publish one.pack --to s3://", exitFailure, 0},
		{"publish one.pack --to live", 0, 1},
		{"publish cut.pack --to live", exitFailure, 1},
		{"publish two.pack --to live", 0, 2},
		{"rollback --to live", 0, 1},
		{"rollback --to live", exitFailure, 1},
	} {
		status := run(strings.Fields(step.command))
		pointer, _ := os.ReadFile(filepath.Join("live", "channel.json"))
		if status != step.status || strings.Count(string(pointer), "sha256") != step.versions {
			t.Fatalf("%s: status %d, and the pointer %s", step.command, status, pointer)
		}
	}
}
