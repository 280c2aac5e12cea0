package channel

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/pack"
)

// A bad pack is tried twice, in case it was damaged in transit. After that the tries are hours
// apart, which heals a CDN's bad copy in the end and costs the store little.
const (
	maxRefusals      = 2
	firstRefusalWait = 2 * time.Hour
	lastRefusalWait  = 24 * time.Hour
)

// errRefused marks the failures that are the pack's own, and not those of the store or the disk.
var errRefused = errors.New("refused")

func refused(version Version, err error) error {
	return fmt.Errorf("version %s %w: %w", version.Name(), errRefused, err)
}

// refusal is why, and how often, the pointer's current version was refused.
type refusal struct {
	err   error
	count int
	// until is when the version may be tried again.
	until time.Time
	waits backoff.ExponentialBackOff
}

func (r *refusal) note(err error) {
	if !errors.Is(err, errRefused) {
		return
	}
	r.err = err
	r.count++
	if r.count == maxRefusals {
		r.waits = backoff.ExponentialBackOff{InitialInterval: firstRefusalWait, MaxInterval: lastRefusalWait, Multiplier: 2, RandomizationFactor: 0.25}
	}
	if r.count >= maxRefusals {
		r.until = time.Now().Add(r.waits.NextBackOff())
	}
}

func (f *Follower) mayTry(ctx context.Context, version Version) bool {
	if !time.Now().Before(f.refusal.until) {
		return true
	}
	// A proxy can pass a cut answer on as a whole one, and looking at the size again costs little.
	return errors.Is(f.refusal.err, errWrongSize) &&
		fault.Apart(func() error { return probe(ctx, f.store, version, f.config.Timeout) }) == nil
}

// take downloads a version unless it is cached, and gives it to the pipeline.
func (f *Follower) take(ctx context.Context, version Version) error {
	if version.Size > f.config.MaxPackBytes {
		return refused(version, fmt.Errorf("%w: it has %d bytes, and Config.MaxPackBytes is %d", loader.ErrTooLarge, version.Size, f.config.MaxPackBytes))
	}
	file, err := f.cache.open(version)
	if err != nil {
		f.reportUnusable(err)
		file, err = f.download(ctx, version)
	}
	switch {
	case isAny(err, errMismatch, errWrongSize):
		return refused(version, err)
	case err != nil:
		return err
	}
	return f.swap(ctx, version, file)
}

func (f *Follower) download(ctx context.Context, version Version) (*checkedFile, error) {
	related := append([]Version{f.status.Current}, f.pointer.versions()...)
	return f.cache.obtain(ctx, version, func() error {
		f.status.Downloads++
		f.show()
		return fault.Apart(func() error {
			source := newRemote(ctx, f.store, version, f.config.Timeout)
			defer source.close()
			return f.cache.download(ctx, source, related, func(count int) { f.status.Downloaded += int64(count) })
		})
	})
}

// swap gives a cached pack to the pipeline, which releases it in either case.
func (f *Follower) swap(ctx context.Context, version Version, file *checkedFile) error {
	bytes := &packBytes{wake: f.wake}
	bytes.file.Store(file)
	content, err := pack.NewReader(bytes, version.Size)
	if err == nil {
		// After a panic the pack may be in use all the same, so it is left to the garbage collector.
		err = fault.Apart(func() error { return f.pipeline.Swap(ctx, &cachedPack{content, version.Name(), bytes}) })
	} else {
		file.close()
	}
	switch {
	case err == nil:
		f.status.Current = version
		f.held = append(f.held, &heldPack{version: version, bytes: bytes})
		return nil
	case file.damage.Load() != nil || isAny(err, fault.ErrOverloaded, context.Canceled, context.DeadlineExceeded):
		return fmt.Errorf("version %s: %w", version.Name(), err)
	}
	return refused(version, err)
}
