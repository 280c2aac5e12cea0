package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/greenroom/greenroom/internal/base/fault"
)

const (
	// maxFallbacks is how many earlier versions a starting server downloads in place of a bad one.
	maxFallbacks = 3
	// maxBackOff is the longest mean wait between polls, in intervals.
	maxBackOff = 8
)

// Pipeline is the part of a greenroom.Pipeline that a [Follower] needs. Wrap it to layer each pack
// over a base, or to check it in ways of your own.
type Pipeline interface {
	// Swap makes source current, or refuses it. source has the methods of a pack.Pack, and is a
	// loader.VersionSource: it stays in the cache until its Release, which Swap must see to in
	// either case. A panic refuses the pack.
	Swap(ctx context.Context, source fs.FS) error
}

// Status is what a [Follower] has done so far.
type Status struct {
	// Current is the version that the pipeline took last.
	Current Version
	// Wanted is the version that the channel names. It differs from Current during a download,
	// and when the server can't take it.
	Wanted Version
	// Contact is when the store last answered a poll, or zero.
	Contact time.Time
	// Err is what failed in the last poll or why Wanted was refused, and any damage to a pack in use
	// that has not been mended yet. It is nil when all is well.
	Err error
	// Polls counts the requests for the pointer, and Downloads the tries at fetching a pack.
	Polls, Downloads int
	// Downloaded counts the bytes that those tries have received.
	Downloaded int64
}

// Follower keeps one pipeline on a channel's current version, on a goroutine of its own.
type Follower struct {
	cancel context.CancelFunc
	done   chan struct{}
	// shown is the copy of status that other goroutines read.
	shown atomic.Pointer[Status]
	// wake receives when a load has met damage.
	wake chan struct{}

	// The rest belongs to Follow, and then to the goroutine.
	pipeline Pipeline
	store    Store
	address  string
	cache    *cache
	config   Config
	status   Status
	// pointer is the latest that was ever accepted, and tag is its tag.
	pointer Pointer
	tag     string
	// taken is the serial whose version the pipeline has.
	taken   int64
	refusal refusal
	held    []*heldPack
	// pollErr and mendErr are the outcomes of the last poll and the last repair. reportErr is a panic
	// in the last call of OnError.
	pollErr, mendErr, reportErr error
}

// Follow gives the pipeline the channel's current pack, and from then on each one that is published
// or rolled back to. It blocks until the pipeline has its first pack; ctx limits only that wait.
//
// If the store is down, the server starts on its cached pack. If the current pack is bad, it starts
// on the one before, like the servers that were running. With nothing to start on, Follow tries
// five times and fails. It may be called on any goroutine.
func Follow(ctx context.Context, pipeline Pipeline, store Store, config Config) (*Follower, error) {
	address, err := addressOf(store)
	if err != nil {
		return nil, err
	}
	if pipeline == nil {
		return nil, at(address, errors.New("the pipeline is nil"))
	}
	config, err = config.withDefaults()
	if err != nil {
		return nil, at(address, err)
	}
	f := &Follower{pipeline: pipeline, store: store, address: address, config: config, done: make(chan struct{}), wake: make(chan struct{}, 1)}
	f.cache, err = openCache(address, config)
	if err == nil {
		err = f.start(ctx)
	}
	if err != nil {
		closeIdleConnections(store)
		return nil, at(address, err)
	}
	ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go f.run(ctx)
	return f, nil
}

// Status returns the follower's present state. It does not block, and is safe on any goroutine.
func (f *Follower) Status() Status { return *f.shown.Load() }

// Close stops following, and blocks until a download in progress has been cancelled. The pipeline
// keeps the packs that it has, but they are no longer mended. It may be called on any goroutine,
// and more than once.
func (f *Follower) Close() {
	f.cancel()
	<-f.done
}

func (f *Follower) start(ctx context.Context) error {
	var cached []Version
	saved, err := f.cache.loadPointer()
	if err == nil {
		f.pointer = saved.Pointer
		cached = saved.versions()[saved.Skipped:]
		// Making room for a new pack must not cost the server the one that it can fall back on.
		if lock, err := f.cache.pin(cached[0]); err == nil {
			defer func() { _ = lock.Close() }()
		}
	}
	f.reportUnusable(err)
	return retry(ctx, func() error {
		err := f.update(ctx)
		if errors.Is(err, errRefused) && f.refusal.count < maxRefusals {
			err = f.update(ctx)
		}
		if err != nil && f.status.Current.SHA256 == "" && !f.takeEarlier(ctx) && !f.takeCached(ctx, cached) {
			return err
		}
		f.pollErr = err
		f.conclude(err)
		return nil
	})
}

// takeEarlier starts on a version before the one that was refused.
func (f *Follower) takeEarlier(ctx context.Context) bool {
	if f.refusal.err == nil {
		return false
	}
	history := f.pointer.History
	for i, version := range history[:min(len(history), maxFallbacks)] {
		if f.trusts(version) && f.take(ctx, version) == nil {
			f.save(ctx, i+1)
			return true
		}
	}
	return false
}

// takeCached starts on the first of some versions that needs no download.
func (f *Follower) takeCached(ctx context.Context, versions []Version) bool {
	for _, version := range versions {
		if !f.trusts(version) {
			continue
		}
		file, err := f.cache.open(version)
		f.reportUnusable(err)
		if err == nil && f.swap(ctx, version, file) == nil {
			return true
		}
	}
	return false
}

func (f *Follower) trusts(version Version) bool {
	return len(f.config.Keys) == 0 || !version.Unverified
}

func (f *Follower) run(ctx context.Context) {
	defer close(f.done)
	defer closeIdleConnections(f.store)
	// The jitter keeps a fleet that started together from polling and downloading together.
	waits := backoff.ExponentialBackOff{
		InitialInterval: f.config.Interval, MaxInterval: maxBackOff * f.config.Interval,
		Multiplier: 2, RandomizationFactor: 0.5,
	}
	for f.awaitPoll(ctx, waits.NextBackOff()) {
		f.findDamage()
		pollErr := f.update(ctx)
		if ctx.Err() != nil || errors.Is(pollErr, fault.ErrClosed) {
			return
		}
		f.pollErr = pollErr
		f.conclude(pollErr)
		f.repair(ctx)
		// A store that answers is polled at the full rate: a rollback is likely to follow a bad pack.
		if f.mendErr == nil && (pollErr == nil || isAny(pollErr, ErrStale, ErrSignature, errRefused)) {
			waits.Reset()
		}
	}
}

// awaitPoll mends at once the damage that loads meet meanwhile. It returns false when ctx ends.
func (f *Follower) awaitPoll(ctx context.Context, wait time.Duration) bool {
	due := time.After(wait)
	for {
		select {
		case <-ctx.Done():
			return false
		case <-due:
			return true
		case <-f.wake:
			if f.findDamage() {
				f.repair(ctx)
			}
		}
	}
}

func (f *Follower) repair(ctx context.Context) {
	err := f.mend(ctx)
	if ctx.Err() == nil {
		f.mendErr = err
		f.conclude(err)
	}
}

// update polls, and brings the pipeline to the version that the last good pointer names.
func (f *Follower) update(ctx context.Context) error {
	polled := f.poll(ctx)
	if polled != nil && !isAny(polled, ErrStale, ErrSignature) || f.taken == f.pointer.Serial {
		return polled
	}
	wanted := f.pointer.Current
	if wanted.SHA256 != f.status.Current.SHA256 {
		if !f.mayTry(ctx, wanted) {
			return polled
		}
		if err := f.take(ctx, wanted); err != nil {
			f.refusal.note(err)
			return errors.Join(polled, err)
		}
	}
	f.taken = f.pointer.Serial
	f.status.Current = wanted
	f.refusal = refusal{}
	f.save(ctx, 0)
	return polled
}

func (f *Follower) poll(ctx context.Context) error {
	f.status.Polls++
	var file pointerFile
	var tag string
	err := fault.Apart(func() (err error) {
		file, tag, err = getPointer(ctx, f.store, f.tag, f.config.Timeout)
		return err
	})
	if errors.Is(err, ErrUnchanged) && f.tag != "" {
		f.status.Contact = time.Now()
		return nil
	}
	if err != nil {
		return err
	}
	f.status.Contact = time.Now()
	if len(f.config.Keys) > 0 {
		if err := file.Verify(f.config.Keys...); err != nil {
			return fmt.Errorf("%s: %w", pointerName, err)
		}
	}
	if file.Serial < f.pointer.Serial {
		return fmt.Errorf("%w: serial %d, after %d", ErrStale, file.Serial, f.pointer.Serial)
	}
	if file.Serial != f.pointer.Serial || file.Current.SHA256 != f.pointer.Current.SHA256 {
		f.taken = 0
		f.refusal = refusal{}
	}
	f.pointer = file.Pointer
	f.tag = tag
	return nil
}

// save outlasts ctx: the pipeline has the pack already, and a restart must know that.
func (f *Follower) save(ctx context.Context, skipped int) {
	if err := f.cache.savePointer(context.WithoutCancel(ctx), f.pointer, skipped); err != nil {
		f.report(fmt.Errorf("saving the pointer in the cache: %w", err))
	}
}

// conclude makes the outcome of a poll or a repair known.
func (f *Follower) conclude(err error) {
	f.show()
	if err != nil {
		f.report(err)
	}
}

func (f *Follower) show() {
	f.status.Wanted = f.pointer.Current
	failure := errors.Join(cmp.Or(f.pollErr, f.refusal.err), f.damage(), f.mendErr)
	if failure != nil {
		failure = errors.Join(failure, f.reportErr)
	}
	f.status.Err = at(f.address, failure)
	f.shown.Store(new(f.status))
}

func (f *Follower) report(err error) {
	if f.config.OnError == nil {
		return
	}
	f.reportErr = fault.Apart(func() error {
		f.config.OnError(at(f.address, err))
		return nil
	})
	if f.reportErr != nil {
		f.reportErr = fmt.Errorf("Config.OnError: %w", f.reportErr)
		f.show()
	}
}

// reportUnusable reports a file of the cache that is there, but could not be used.
func (f *Follower) reportUnusable(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.report(err)
	}
}
