package bake_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"testing"

	"github.com/greenroom/greenroom/internal/level/bake"
)

func TestPublicLevelsAreTheSameAfterBaking(t *testing.T) {
	folder := os.Getenv("GREENROOM_LEVELS")
	if folder == "" {
		t.Skip("GREENROOM_LEVELS does not name the public levels")
	}
	source := os.DirFS(folder)
	data, err := fs.ReadFile(source, "expected.json")
	var levels map[string]struct{}
	if err != nil || json.Unmarshal(data, &levels) != nil || len(levels) == 0 {
		t.Fatalf("expected.json lists %d levels: %v", len(levels), err)
	}
	all := baked(t, bake.Config{Source: source, ChunkSize: 19, SkipBroken: true})
	for location := range levels {
		t.Run(location, func(t *testing.T) { checkSame(t, load(t, source, location), load(t, all, location)) })
	}
}
