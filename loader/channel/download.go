package channel

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/base/atomicfile"
	"github.com/greenroom/greenroom/internal/level/delta"
)

const (
	// partialName holds the start of the pack whose digest is in noteName. The note is only a hint:
	// if it is wrong, the pack fails its hash and is fetched from its beginning.
	partialName = "download.partial"
	noteName    = "download.sha256"
)

// download brings one pack into the cache. Its caller holds the download lock.
type download struct {
	cache   *cache
	source  *remote
	version Version
	partial *os.File
	// inOneAnswer says that the last try took all its bytes from one answer of the store.
	inOneAnswer bool
}

// download fetches what the cache lacks of a pack. It takes the rest from what an earlier download
// left, and from a cached pack: the first of those that are related, or else the latest.
func (c *cache) download(ctx context.Context, source *remote, related []Version, received func(count int)) (err error) {
	d := &download{cache: c, source: source, version: source.version}
	d.partial, err = d.openPartial()
	if err != nil {
		return err
	}
	defer d.closePartial()
	sinceTouch := 0
	source.received = func(count int) {
		received(count)
		// This shows waiting processes that the download is alive while the file does not grow.
		sinceTouch += count
		if sinceTouch >= progressBytes {
			sinceTouch = 0
			_ = os.Chtimes(d.partial.Name(), time.Now(), time.Now())
		}
	}
	if err := d.fill(ctx, related); err != nil {
		return err
	}
	return atomicfile.Commit(d.partial, c.packPath(d.version))
}

func (d *download) openPartial() (*os.File, error) {
	path, note := filepath.Join(d.cache.folder, partialName), filepath.Join(d.cache.folder, noteName)
	noted, _ := os.ReadFile(note)
	if info, err := os.Stat(path); err != nil || string(noted) != d.version.SHA256 || info.Size() > d.version.Size {
		_ = os.Remove(path)
		if err := os.WriteFile(note, []byte(d.version.SHA256), fileMode); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, fileMode)
}

// closePartial leaves files behind only if there is something to resume from.
func (d *download) closePartial() {
	_ = d.partial.Close()
	if info, err := os.Stat(d.partial.Name()); err != nil || info.Size() == 0 {
		_ = os.Remove(d.partial.Name())
		_ = os.Remove(filepath.Join(d.cache.folder, noteName))
	}
}

// fill makes the partial file the whole pack. Each time that fails its hash, it relies on less:
// first without what an earlier download left, then without the base, and last it hopes for an
// answer that is not cut.
func (d *download) fill(ctx context.Context, related []Version) error {
	base, closeBase := d.findBase(related)
	defer closeBase()
	for isLastTry := false; ; {
		have, err := d.partial.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		err = d.appendRest(ctx, have, base)
		if err == nil {
			_, err = io.Copy(io.Discard, verified(io.NewSectionReader(d.partial, 0, d.version.Size), d.version))
		}
		if !isAny(err, errMismatch, delta.ErrLayout) {
			return err
		}
		if err := d.partial.Truncate(0); err != nil {
			return err
		}
		if d.inOneAnswer || isLastTry {
			return d.source.blame(d.inOneAnswer)
		}
		if have == 0 {
			isLastTry = base == nil
			base = nil
		}
	}
}

func (d *download) appendRest(ctx context.Context, have int64, base *delta.Base) error {
	d.inOneAnswer = false
	size := d.version.Size
	if base != nil && delta.Worthwhile(size-have) {
		plan, err := d.plan(ctx, have, base)
		if err != nil {
			return err
		}
		if plan != nil {
			return plan.Assemble(ctx, d.partial, d.partial)
		}
	}
	cuts := d.source.cuts
	_, err := io.Copy(d.partial, d.source.Read(delta.Span{Start: have, End: size}))
	d.inOneAnswer = have == 0 && d.source.cuts == cuts
	return err
}

// plan returns nil if the store or the pack does not allow one.
func (d *download) plan(ctx context.Context, have int64, base *delta.Base) (*delta.Plan, error) {
	hasRanges, err := d.source.servesRanges(delta.Tail(d.version.Size))
	if err != nil || !hasRanges {
		return nil, err
	}
	plan, err := delta.NewPlan(ctx, d.source, d.version.Size, have, base)
	if errors.Is(err, delta.ErrLayout) {
		return nil, nil
	}
	return plan, err
}

// findBase returns nil if no cached pack can be read. Nobody evicts while the lock is held.
func (d *download) findBase(related []Version) (base *delta.Base, closeBase func()) {
	if _, hasRanges := d.source.store.(RangeStore); !hasRanges || !delta.Worthwhile(d.version.Size) {
		return nil, func() {}
	}
	// A damaged copy of the pack itself lacks the least.
	paths := []string{d.cache.packPath(d.version)}
	for _, version := range related {
		paths = append(paths, d.cache.packPath(version))
	}
	packs, _ := d.cache.packs()
	for _, info := range slices.Backward(packs) {
		paths = append(paths, filepath.Join(d.cache.folder, info.Name()))
	}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		size, err := file.Seek(0, io.SeekEnd)
		if err == nil {
			base, err = delta.NewBase(file, size)
		}
		if err == nil {
			return base, func() { _ = file.Close() }
		}
		_ = file.Close()
	}
	return nil, func() {}
}
