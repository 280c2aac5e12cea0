package loadgraph

import (
	"cmp"
	"encoding/binary"
	"path"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
)

// trace is everything that the outcome of a decode depended on. It is immutable and holds no value,
// so it may outlive the assets that it mentions.
type trace struct {
	id    asset.ID
	reads []asset.Read
	needs []tracedNeed
}

type tracedNeed struct {
	trace    *trace
	digest   asset.Digest
	optional bool
	round    int
}

// traced describes a claim that has its outcome.
func (c *claim) traced() tracedNeed {
	if c.failure != nil {
		return tracedNeed{c.failure.trace, asset.Sum([]byte(c.failure.text)), c.optional, c.round}
	}
	return tracedNeed{c.entry.trace, c.entry.loaded.Key.Digest, c.optional, c.round}
}

// trace describes a decode as far as it has come. No job may be running.
func (l *load) trace() *trace {
	t := &trace{id: l.id, reads: l.file.Reads()}
	for _, need := range l.needs {
		if need.load == nil {
			t.needs = append(t.needs, need.traced())
		}
	}
	return t
}

func (t *trace) beginsWith(needs []*claim) bool {
	return len(t.needs) >= len(needs) && slices.EqualFunc(t.needs[:len(needs)], needs, func(then tracedNeed, now *claim) bool {
		return then.trace.id == now.id && then.digest == now.traced().digest
	})
}

func (t *trace) key() asset.Key {
	text := make([]byte, 0, 512)
	add := func(kind byte, name string, digest *asset.Digest) {
		text = binary.AppendUvarint(append(text, kind), uint64(len(name)))
		text = append(append(text, name...), digest[:]...)
	}
	for index := range t.reads {
		read := &t.reads[index]
		add(byte(read.Kind), read.Path, new(cmp.Or(read.Used, read.Digest)))
	}
	for index := range t.needs {
		add(0xff, t.needs[index].trace.id.Location, &t.needs[index].digest)
	}
	return asset.Key{ID: t.id, Digest: asset.Sum(text)}
}

func pathOf(id asset.ID) string {
	filePath, _ := asset.Split(id.Location)
	return filePath
}

// maxChangedPaths is where a set of changed paths gives way to "everything".
const maxChangedPaths = 1 << 14

// pathSet holds files and folders that changed (true), and the listings that show them (false).
type pathSet map[string]bool

func (s pathSet) add(changed string) {
	if len(s) >= maxChangedPaths {
		changed = "."
	}
	s[changed] = true
	if folder := path.Dir(changed); !s[folder] {
		s[folder] = false
	}
	if pattern := asset.MatchPattern(changed); !s[pattern] {
		s[pattern] = false
	}
}

// covers reports whether a path, or a folder above it, changed.
func (s pathSet) covers(name string) bool {
	for !s[name] {
		above := path.Dir(name)
		if above == name {
			return false
		}
		name = above
	}
	return true
}

// touches reports whether the changes may have altered an outcome. known remembers the answers.
func (s pathSet) touches(t *trace, known map[*trace]bool) bool {
	touched, ok := known[t]
	if ok {
		return touched
	}
	touched = s.covers(pathOf(t.id)) || slices.ContainsFunc(t.reads, func(read asset.Read) bool {
		_, listsChange := s[read.Path]
		return listsChange || read.Path != t.id.Location && s.covers(read.Path)
	}) || slices.ContainsFunc(t.needs, func(need tracedNeed) bool { return s.touches(need.trace, known) })
	known[t] = touched
	return touched
}
