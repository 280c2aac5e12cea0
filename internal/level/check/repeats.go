package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/level/content"
	"github.com/greenroom/greenroom/world"
)

// repeatedIDs counts the objects of each editor id that repeats. Its keys have no ordinal.
type repeatedIDs map[world.ObjectID]int

func (r repeatedIDs) addChunk(chunk *world.Chunk) {
	for index := range chunk.Objects {
		if object := &chunk.Objects[index]; object.Repeated {
			r[world.ObjectID{File: object.ID.File, Editor: object.ID.Editor}]++
		}
	}
}

// warnings has one for each file, since a map that another tool made may repeat thousands of ids.
func (r repeatedIDs) warnings() []content.Finding {
	editors := map[string][]string{}
	for id, count := range r {
		editors[id.File] = append(editors[id.File], fmt.Sprintf("%.40q (%d objects)", id.Editor, count))
	}
	var findings []content.Finding
	for file, listed := range editors {
		slices.Sort(listed)
		text := strings.Join(listed[:min(len(listed), maxListedIDs)], ", ")
		if len(listed) > maxListedIDs {
			text += fmt.Sprintf(" and %d more", len(listed)-maxListedIDs)
		}
		findings = append(findings, content.Warningf(file,
			"object ids repeat: %s; a reference reaches only the first, and saved state is lost when one is moved or renamed", text))
	}
	return findings
}

const maxListedIDs = 10
