package channel

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/greenroom/greenroom/loader"
)

const (
	pointerName     = "channel.json"
	pointerFormat   = 1
	maxPointerBytes = 64 << 10
	maxHistory      = 20
	// maxSerial keeps serials exact in every JSON reader, and far from overflow.
	maxSerial = 1 << 53
)

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Version is one published pack.
type Version struct {
	// SHA256 is the digest of the pack file, in lower-case hexadecimal.
	SHA256    string    `json:"sha256"`
	Size      int64     `json:"size"`
	Published time.Time `json:"published"`
}

// Name is what logs and snapshots call the version: the first 12 digits of its digest.
func (v Version) Name() string { return v.SHA256[:min(12, len(v.SHA256))] }

func (v Version) objectName() string { return "packs/" + v.SHA256 + ".pack" }

// Pointer is the state of a channel.
type Pointer struct {
	// Serial rises with every publish and every rollback.
	Serial  int64   `json:"serial"`
	Current Version `json:"current"`
	// History is what rollbacks go back to, the latest first. It holds at most 20 versions.
	History []Version `json:"history,omitempty"`
}

func (p Pointer) versions() []Version { return append([]Version{p.Current}, p.History...) }

// moveTo returns the next pointer, whose current version is the first one given. Its serial is at
// least the time, so that servers also follow a channel that was deleted and made again.
func (p Pointer) moveTo(versions []Version) Pointer {
	return Pointer{
		Serial:  max(p.Serial+1, time.Now().UnixMilli()),
		Current: versions[0],
		History: versions[1:min(len(versions), 1+maxHistory)],
	}
}

type storedPointer struct {
	Format int `json:"format"`
	Pointer
}

func (p Pointer) encode() ([]byte, error) {
	data, err := json.Marshal(storedPointer{pointerFormat, p})
	return append(data, '\n'), err
}

// decodePointer ignores unknown fields, so that a later release can add some without a new format.
func decodePointer(content io.Reader) (Pointer, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxPointerBytes+1))
	if err != nil {
		return Pointer{}, err
	}
	if len(data) > maxPointerBytes {
		return Pointer{}, fmt.Errorf("%w: a pointer has at most %d bytes", loader.ErrTooLarge, maxPointerBytes)
	}
	var stored storedPointer
	err = json.Unmarshal(data, &stored)
	switch {
	case stored.Format > pointerFormat:
		return Pointer{}, fmt.Errorf("%w: it has format %d, and this release reads %d", ErrNewerVersion, stored.Format, pointerFormat)
	case err != nil:
		return Pointer{}, fmt.Errorf("%w: %w", loader.ErrMalformed, err)
	case stored.Format < 1 || stored.Serial < 1 || stored.Serial >= maxSerial:
		return Pointer{}, fmt.Errorf("%w: a pointer needs a format and a serial", loader.ErrMalformed)
	}
	for _, version := range stored.versions() {
		if !digestPattern.MatchString(version.SHA256) || version.Size < 1 {
			return Pointer{}, fmt.Errorf("%w: a version needs a sha256 and a size", loader.ErrMalformed)
		}
	}
	return stored.Pointer, nil
}

func getPointer(ctx context.Context, store Store, known string, timeout time.Duration) (pointer Pointer, tag string, err error) {
	err = fetch(ctx, store, pointerName, known, timeout, func(content io.Reader, contentTag string) (err error) {
		tag = contentTag
		pointer, err = decodePointer(content)
		return err
	})
	return pointer, tag, err
}
