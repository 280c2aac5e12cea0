package channel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/greenroom/greenroom/loader"
)

const (
	pointerName     = "channel.json"
	packFolder      = "packs"
	pointerFormat   = 1
	maxPointerBytes = 64 << 10
	maxHistory      = 20
	// maxSerial keeps serials exact in every JSON reader, and far from overflow.
	maxSerial = 1 << 53
	// maxClockLead is how far ahead of this machine's clock an honest serial is taken to be.
	maxClockLead = 24 * time.Hour
)

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Version is one published pack.
type Version struct {
	// SHA256 is the digest of the pack file, in lower-case hexadecimal.
	SHA256    string    `json:"sha256"`
	Size      int64     `json:"size"`
	Published time.Time `json:"published"`
	// Unverified marks a version of the history that a signing publisher found in a pointer which its
	// keys had not signed. Nobody who uses keys goes back to it.
	Unverified bool `json:"unverified,omitempty"`
}

// Name is what logs and snapshots call the version: the first 12 digits of its digest.
func (v Version) Name() string { return v.SHA256[:min(12, len(v.SHA256))] }

func (v Version) objectName() string { return packFolder + "/" + v.SHA256 + ".pack" }

func (v Version) blocksName() string { return packFolder + "/" + v.SHA256 + ".blocks" }

// Pointer is the state of a channel.
type Pointer struct {
	// Serial rises with every publish, rollback and signing.
	Serial  int64   `json:"serial"`
	Current Version `json:"current"`
	// History is what rollbacks go back to, the latest first. It holds at most 20 versions.
	History []Version `json:"history,omitempty"`
	// Signatures are what the pointer claims. [Pointer.Verify] checks them.
	Signatures []Signature `json:"signatures,omitempty"`
}

func (p Pointer) versions() []Version { return append([]Version{p.Current}, p.History...) }

func (p Pointer) lists(digest string) bool {
	return slices.ContainsFunc(p.versions(), func(version Version) bool { return version.SHA256 == digest })
}

// moveTo returns the next pointer, whose current version is the first one given. Its serial is at
// least the time, so that servers also follow a channel that was deleted and made again.
func (p Pointer) moveTo(versions []Version) Pointer {
	return Pointer{
		Serial:  max(p.Serial+1, time.Now().UnixMilli()),
		Current: versions[0],
		History: versions[1:min(len(versions), 1+maxHistory)],
	}
}

// isFromTheFuture reports a serial that would make every honest pointer look outdated.
func (p Pointer) isFromTheFuture() bool { return p.Serial > time.Now().Add(maxClockLead).UnixMilli() }

// pointerFile is a pointer as a store or a cache holds it.
type pointerFile struct {
	Format int `json:"format"`
	Pointer
	// Prune is in a store that has been pruned.
	Prune pruneMark `json:"prune,omitzero"`
	// Skipped is in a cache. It counts the versions that a server could not start on.
	Skipped int `json:"skipped,omitempty"`
	// Checksum is in a cache, and covers all other fields.
	Checksum string `json:"checksum,omitempty"`
}

func (p pointerFile) encode() ([]byte, error) {
	p.Format = pointerFormat
	data, err := json.Marshal(p)
	return append(data, '\n'), err
}

// decodePointer ignores unknown fields, so that a later release can add some without a new format.
func decodePointer(content io.Reader) (pointerFile, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxPointerBytes+1))
	if err != nil {
		return pointerFile{}, err
	}
	if len(data) > maxPointerBytes {
		return pointerFile{}, fmt.Errorf("%w: a pointer has at most %d bytes", loader.ErrTooLarge, maxPointerBytes)
	}
	var file pointerFile
	err = json.Unmarshal(data, &file)
	if err != nil && endsEarly(data) {
		err = io.ErrUnexpectedEOF
	}
	switch {
	case file.Format > pointerFormat:
		return pointerFile{}, fmt.Errorf("%w: it has format %d, and this release reads %d", ErrNewerVersion, file.Format, pointerFormat)
	case err != nil:
		return pointerFile{}, fmt.Errorf("%w: %w", loader.ErrMalformed, err)
	case file.Format < 1 || file.Serial < 1 || file.Serial >= maxSerial:
		return pointerFile{}, fmt.Errorf("%w: a pointer needs a format and a serial", loader.ErrMalformed)
	}
	for _, version := range file.versions() {
		if !digestPattern.MatchString(version.SHA256) || version.Size < 1 {
			return pointerFile{}, fmt.Errorf("%w: a version needs a sha256 and a size", loader.ErrMalformed)
		}
	}
	return file, nil
}

func endsEarly(text []byte) bool {
	return isAny(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.EOF, io.ErrUnexpectedEOF)
}

func getPointer(ctx context.Context, store Store, known string, timeout time.Duration) (file pointerFile, tag string, err error) {
	err = fetch(ctx, store, pointerName, known, timeout, func(content io.Reader, contentTag string) (err error) {
		tag = contentTag
		file, err = decodePointer(content)
		return err
	})
	return file, tag, err
}

func readPointer(ctx context.Context, store Store) (file pointerFile, tag string, err error) {
	err = retry(ctx, func() (err error) {
		file, tag, err = getPointer(ctx, store, "", defaultTimeout)
		return err
	})
	return file, tag, err
}

// Read returns a channel's pointer, without checking its signatures. It blocks until it is done or
// ctx ends, and may be called on any goroutine.
func Read(ctx context.Context, store Store) (Pointer, error) {
	return withStore(store, func() (Pointer, error) {
		file, _, err := readPointer(ctx, store)
		return file.Pointer, err
	})
}

// maxConflicts is how often a writer starts over. Each time, another one has succeeded.
const maxConflicts = 100

// pointerReader gives the pointer that an edit starts from, and its tag.
type pointerReader func(context.Context, Store) (pointerFile, string, error)

// editPointer stores what edit makes of the pointer, and starts over if somebody else wrote first.
// edit returns false to leave the pointer as it is. A write whose answer was lost conflicts with
// itself when it is repeated, so edit must recognize its own work.
func editPointer(ctx context.Context, store WritableStore, read pointerReader, edit func(*pointerFile) (write bool, err error)) (Pointer, error) {
	for range maxConflicts {
		file, tag, err := read(ctx, store)
		if err != nil {
			return Pointer{}, err
		}
		write, err := edit(&file)
		if err != nil {
			return Pointer{}, err
		}
		if write {
			err = writePointer(ctx, store, file, tag)
		}
		if !errors.Is(err, ErrConflict) {
			return file.Pointer, err
		}
	}
	return Pointer{}, ErrConflict
}

func writePointer(ctx context.Context, store WritableStore, file pointerFile, known string) error {
	data, err := file.encode()
	if err == nil {
		err = retry(ctx, func() error { return store.PutPointer(ctx, pointerName, data, known) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", pointerName, err)
	}
	return nil
}
