// Package packfile is the pack format: a zip of uncompressed entries, an index that lists them,
// and the stored form of levels. docs/packs.md specifies it.
//
// Packs must open for ever. Whatever changes the stored form raises [Version], and keeps the code
// that reads the older ones.
package packfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/greenroom/greenroom/internal/asset"
)

const (
	// Version is the format version that is written, and the newest that is read.
	Version = 1
	// Folder holds the entries that baking adds. Hidden files are never packed, so no asset
	// can have its name.
	Folder = ".greenroom"

	indexName     = Folder + "/index"
	magic         = "greenroom pack"
	maxIndexBytes = 256 << 20
)

// The sentinels are documented in package pack.
var (
	ErrCorrupt      = errors.New("truncated or corrupt pack")
	ErrNewerVersion = errors.New("pack of a newer format version")
)

func corruptf(format string, arguments ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, arguments...))
}

// Entry is what the index says of one file.
type Entry struct {
	Location string
	// Format is empty for a file that is no level. A world or a manifest, which is stored as it was
	// too, has its extension.
	Format string
	Size   int64
	Digest [sha256.Size]byte
}

// Index lists a pack's entries, in the order of the zip.
type Index struct {
	Version int
	// Level is the location of the level that the pack was baked from, or empty for a folder.
	Level   string
	Entries []Entry
}

func (index *Index) encode() []byte {
	e := newEncoder()
	e.array(4)
	e.string(magic)
	e.int(index.Version)
	e.string(index.Level)
	encodeList(e, index.Entries, func(e *encoder, entry Entry) {
		e.array(4)
		e.string(entry.Location)
		e.string(entry.Format)
		e.int64(entry.Size)
		e.bytes(entry.Digest[:])
	})
	return e.buffer.Bytes()
}

func decodeIndex(data []byte) (Index, error) {
	d := newDecoder(data)
	// Every version starts with the magic and its number, whatever follows.
	fields := d.array()
	if d.string() != magic {
		return Index{}, corruptf("the index does not start with %q", magic)
	}
	index := Index{Version: d.int()}
	if index.Version > Version {
		return Index{}, fmt.Errorf("%w: it has version %d, and this program reads up to %d; upgrade Greenroom",
			ErrNewerVersion, index.Version, Version)
	}
	if index.Version < 1 || fields != 4 {
		d.failf("an index of version %d with %d fields", index.Version, fields)
	}
	index.Level = d.string()
	index.Entries = decodeList(d, func(d *decoder) Entry {
		d.record(4)
		entry := Entry{Location: d.string(), Format: d.string(), Size: d.int64()}
		if digest := d.bytes(); len(digest) == sha256.Size {
			entry.Digest = [sha256.Size]byte(digest)
		} else {
			d.failf("a digest of %d bytes", len(digest))
		}
		return entry
	})
	if err := d.finish(); err != nil {
		return Index{}, err
	}
	if err := index.validate(); err != nil {
		return Index{}, corruptf("%v", err)
	}
	return index, nil
}

// maxLocationBytes is far above what a file system allows. It bounds the work per entry.
const maxLocationBytes = 8192

// validate makes sure that the entries form a tree of files.
func (index *Index) validate() error {
	files := make(map[string]bool, len(index.Entries))
	for _, entry := range index.Entries {
		location := entry.Location
		if !fs.ValidPath(location) || location == "." || strings.Contains(location, `\`) || len(location) > maxLocationBytes {
			return fmt.Errorf("%.200q is %w", location, asset.ErrLocation)
		}
		if files[location] || location == indexName {
			return fmt.Errorf("%q is listed twice", location)
		}
		files[location] = true
	}
	folders := map[string]bool{".": true}
	for _, entry := range index.Entries {
		for folder := path.Dir(entry.Location); !folders[folder]; folder = path.Dir(folder) {
			if files[folder] {
				return fmt.Errorf("%q is both a file and a folder", folder)
			}
			folders[folder] = true
		}
	}
	if index.Level != "" && !files[index.Level] {
		return fmt.Errorf("the level %q is not among the entries", index.Level)
	}
	return nil
}
