// Package pack opens the packs that `greenroom bake` writes. A [Pack] is a source: give it to a
// pipeline in place of the folder that it was baked from, and every location stays the same.
package pack

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/greenroom/greenroom/internal/level/packfile"
)

// The ways in which a pack is refused, for [errors.Is].
var (
	// ErrCorrupt is a pack that is truncated or damaged, or a file that is no pack at all.
	ErrCorrupt = packfile.ErrCorrupt
	// ErrNewerVersion is a pack in a format that only a later release of Greenroom reads.
	ErrNewerVersion = packfile.ErrNewerVersion
)

// Pack is an open pack. It is an [io/fs.FS], a loader.FormatSource, a loader.DigestSource and a
// loader.CheckedSource. Its methods are safe on any goroutine.
type Pack struct {
	archive *packfile.Archive
	nodes   map[string]*node
	// file is nil when the caller owns the bytes.
	file *os.File
}

// Open opens the pack at a path of the operating system. It blocks while it reads the index, and
// reads nothing else: damage to an entry is found when that entry is read, or by [Pack.Check].
// The pack keeps its content when a later bake replaces the file.
func Open(path string) (*Pack, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	pack, err := fromFile(file)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	pack.file = file
	return pack, nil
}

func fromFile(file *os.File) (*Pack, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return NewReader(file, info.Size())
}

// NewReader is [Open] for a pack of size bytes that is held elsewhere, such as an embedded one.
// reader must allow parallel calls, as [io.ReaderAt] asks, and [Pack.Close] leaves it open.
func NewReader(reader io.ReaderAt, size int64) (*Pack, error) {
	archive, err := packfile.ReadArchive(reader, size)
	if err != nil {
		return nil, err
	}
	return &Pack{archive: archive, nodes: buildTree(archive.Entries)}, nil
}

// Close closes the file that [Open] opened; later reads fail. Call it once no pipeline uses the
// pack. It may block on the operating system.
func (p *Pack) Close() error {
	if p.file == nil {
		return nil
	}
	return p.file.Close()
}

// Level returns the location of the level that the pack was baked from, or "" if it was baked
// from a folder. It does not block.
func (p *Pack) Level() string { return p.archive.Level }

// Format returns the format of a file that baking read or wrote, or "" for any other. It does not
// block.
func (p *Pack) Format(location string) string {
	if entry := p.entry(location); entry != nil {
		return entry.Format
	}
	return ""
}

// Digest returns the SHA-256 of a file, from the index. It does not block.
func (p *Pack) Digest(location string) (digest [sha256.Size]byte, known bool) {
	if entry := p.entry(location); entry != nil {
		return entry.Digest, true
	}
	return digest, false
}

func (p *Pack) entry(location string) *packfile.Entry {
	if found := p.nodes[location]; found != nil && !found.IsDir() {
		return &p.archive.Entries[found.entry]
	}
	return nil
}
