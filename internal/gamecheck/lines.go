package gamecheck

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/base/jsonscan"
	"github.com/greenroom/greenroom/internal/level/content"
	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/world"
)

// objectLines searches the editors' files for objects, since the level model keeps no lines.
type objectLines struct {
	source fs.FS
	// levelFiles are the external levels of LDtk projects.
	levelFiles []string
	// known has, for each file that has been searched, the lines of the objects with each id.
	known map[string]map[string][]int
}

func newObjectLines(source fs.FS, files []string) objectLines {
	isOther := func(file string) bool { return !strings.EqualFold(path.Ext(file), ".ldtkl") }
	return objectLines{source: source, levelFiles: slices.DeleteFunc(slices.Clone(files), isOther), known: map[string]map[string][]int{}}
}

// find returns where an object was authored. The line is 0 if the file is not text, as in a pack.
func (o *objectLines) find(ctx context.Context, id world.ObjectID) (file string, line int) {
	if lines := o.search(ctx, id.File)[id.Editor]; id.Ordinal < len(lines) {
		return id.File, lines[id.Ordinal]
	}
	// LDtk may keep each level in a file of its own. Its ids are unique in all of them.
	for _, file := range o.levelFiles {
		if lines := o.search(ctx, file)[id.Editor]; len(lines) > 0 {
			return file, lines[0]
		}
	}
	return id.File, 0
}

func (o *objectLines) search(ctx context.Context, file string) map[string][]int {
	if lines, searched := o.known[file]; searched {
		return lines
	}
	// The file has been read once. If it fails now, the findings only lack their lines.
	data, _ := content.ReadFile(ctx, o.source, file)
	text, _ := codec.Text(data)
	lines := map[string][]int{}
	line, counted := 1, 0
	found := func(editorID string, offset int) {
		line += bytes.Count(text[counted:offset], []byte{'\n'})
		counted = offset
		lines[editorID] = append(lines[editorID], line)
	}
	if start := bytes.TrimSpace(text); bytes.HasPrefix(start, []byte("<")) {
		searchXML(text, found)
	} else if bytes.HasPrefix(start, []byte("{")) {
		searchJSON(text, found)
	}
	o.known[file] = lines
	return lines
}

// xmlObject matches an object's id. It also matches a comment and a tile, so that the objects inside
// those are passed over.
var xmlObject = regexp.MustCompile(`(?s)<!--.*?-->|<tile\s[^>]*[^/>]>.*?</tile>|<object\s(?:[^>]*?\s)?id\s*=\s*["'](\d+)`)

func searchXML(text []byte, found func(editorID string, offset int)) {
	for _, match := range xmlObject.FindAllSubmatchIndex(text, -1) {
		if match[2] >= 0 {
			found(string(text[match[2]:match[3]]), match[0])
		}
	}
}

// idKeys gives, for the lists in which Tiled, LDtk and glTF keep objects, the key of an object's id.
var idKeys = map[string]string{"objects": "id", "entityInstances": "iid", "nodes": "name"}

func searchJSON(text []byte, found func(editorID string, offset int)) {
	scan := jsonscan.Scanner{Text: text}
	// open has the key under which each open list or object stands. An item of a list has the list's.
	var open []string
	key := ""
	for char := scan.Next(); char != 0; char = scan.Next() {
		switch char {
		case '{', '[':
			open = append(open, key)
		case '}', ']':
			if len(open) <= 1 {
				return
			}
			key = open[len(open)-1]
			open = open[:len(open)-1]
		case '"':
			colon := jsonscan.SkipSpace(text, scan.End)
			if colon == len(text) || text[colon] != ':' {
				continue
			}
			key = string(jsonscan.Unquote(scan.Token()))
			isID := idKeys[open[len(open)-1]] == key
			// A tileset's objects are collision shapes.
			if isID || key == "tilesets" {
				start := jsonscan.SkipSpace(text, colon+1)
				scan.End, _ = jsonscan.SkipValue(text, start, codec.MaxDepth)
				if isID {
					found(plainText(text[start:scan.End]), scan.Start)
				}
			}
		}
	}
}

func plainText(value []byte) string {
	if bytes.HasPrefix(value, []byte(`"`)) {
		value = jsonscan.Unquote(value)
	}
	return string(value)
}
