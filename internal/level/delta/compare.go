package delta

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/level/packfile"
)

// Change is one file that differs between two packs.
type Change struct {
	Location string `json:"location"`
	// Kind is "added", "removed" or "changed".
	Kind string `json:"kind"`
	// Chunks counts the chunks of a level that were added, removed or changed.
	Chunks int `json:"chunks,omitempty"`
}

// Compare lists what differs, by location. A level stands for the entries that baking adds for it.
// Those that levels share are left out: a change to one shows in the chunks that refer to it.
func Compare(before, after *Base) []Change {
	old, present := byLocation(before), byLocation(after)
	all := maps.Clone(old)
	maps.Copy(all, present)
	changes := map[string]Change{}
	for location := range all {
		if old[location] == present[location] {
			continue
		}
		location, isChunk := ownerOf(location)
		if _, isFile := all[location]; !isFile {
			continue
		}
		change := Change{Location: location, Kind: "changed", Chunks: changes[location].Chunks}
		if isChunk {
			change.Chunks++
		}
		if _, found := old[location]; !found {
			change.Kind = "added"
		} else if _, found := present[location]; !found {
			change.Kind = "removed"
		}
		changes[location] = change
	}
	sorted := slices.AppendSeq([]Change{}, maps.Values(changes))
	slices.SortFunc(sorted, func(a, b Change) int { return strings.Compare(a.Location, b.Location) })
	return sorted
}

// ownerOf returns the level that an added entry is named after, and any other location as it is.
func ownerOf(location string) (owner string, isChunk bool) {
	added, isAdded := strings.CutPrefix(location, packfile.Folder+"/")
	if !isAdded {
		return location, false
	}
	kind, level, _ := strings.Cut(added, "/")
	if kind == "chunks" {
		return path.Dir(level), true
	}
	return level, false
}

func byLocation(pack *Base) map[string]packfile.Entry {
	entries := make(map[string]packfile.Entry, len(pack.archive.Entries))
	for _, entry := range pack.archive.Entries {
		entries[entry.Location] = entry
	}
	return entries
}
