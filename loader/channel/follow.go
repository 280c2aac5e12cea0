package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/pack"
)

const (
	// maxRefusals is how often a bad pack is tried until the pointer moves. The second try is for
	// damage in transit.
	maxRefusals = 2
	// maxFallbacks is how many earlier versions a starting server downloads in place of a bad one.
	maxFallbacks = 3
	// maxBackOff is the longest mean wait between polls, in intervals.
	maxBackOff = 8
)

// errRefused marks the failures that are the pack's own, and not those of the store or the disk.
var errRefused = errors.New("refused")

// Pipeline is the part of a greenroom.Pipeline that a [Follower] needs. Wrap it to layer each pack
// over a base, or to check it in ways of your own.
type Pipeline interface {
	// Swap makes source current, or refuses it. source has the methods of a pack.Pack, and is a
	// loader.VersionSource: it stays in the cache until its Release, which Swap must see to in
	// either case.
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
	// Err is what failed in the last poll or why Wanted was refused, or nil.
	Err error
	// Polls counts the requests for the pointer, and Downloads those for packs.
	Polls, Downloads int
}

// Follower keeps one pipeline on a channel's current version, on a goroutine of its own.
type Follower struct {
	cancel context.CancelFunc
	done   chan struct{}
	shown  atomic.Pointer[Status]

	// The rest belongs to Follow, and then to the goroutine.
	pipeline Pipeline
	store    Store
	cache    *cache
	config   Config
	status   Status
	// pointer is the latest that was ever seen, and tag is its tag.
	pointer Pointer
	tag     string
	// taken is the serial whose version the pipeline has.
	taken    int64
	refusals int
	refusal  error
}

// Follow gives the pipeline the channel's current pack, and from then on each one that is published
// or rolled back to. It blocks until the pipeline has its first pack; ctx limits only that wait.
//
// If the store is down, the server starts on its cached pack. If the current pack is bad, it starts
// on the one before, like the servers that were running. With nothing to start on, Follow tries
// five times and fails. It may be called on any goroutine.
func Follow(ctx context.Context, pipeline Pipeline, store Store, config Config) (*Follower, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, at(store, err)
	}
	f := &Follower{pipeline: pipeline, store: store, config: config, done: make(chan struct{})}
	if f.cache, err = openCache(store, config); err == nil {
		err = f.start(ctx)
	}
	if err != nil {
		closeIdleConnections(store)
		return nil, at(store, err)
	}
	ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go f.run(ctx)
	return f, nil
}

// Status returns the follower's present state. It does not block, and is safe on any goroutine.
func (f *Follower) Status() Status { return *f.shown.Load() }

// Close stops following, and blocks until a download in progress has been cancelled. The pipeline
// keeps the packs that it has. It may be called on any goroutine, and more than once.
func (f *Follower) Close() {
	f.cancel()
	<-f.done
}

func (f *Follower) start(ctx context.Context) error {
	saved, err := f.cache.loadPointer()
	if err == nil {
		f.pointer = saved
		// Making room for a new pack must not cost the server the one that it can fall back on.
		if lock, err := f.cache.pin(saved.Current); err == nil {
			defer func() { _ = lock.Close() }()
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		f.report(err)
	}
	return retry(ctx, func() error {
		err := f.update(ctx)
		if errors.Is(err, errRefused) && f.refusals < maxRefusals {
			err = f.update(ctx)
		}
		if err != nil && f.status.Current.SHA256 == "" && !f.fallBack(ctx, saved) {
			return err
		}
		f.conclude(err)
		return nil
	})
}

// fallBack starts on the best version other than the one that the store should have given.
func (f *Follower) fallBack(ctx context.Context, saved Pointer) bool {
	if f.refusal != nil {
		history := f.pointer.History
		for i, version := range history[:min(len(history), maxFallbacks)] {
			if f.take(ctx, version) == nil {
				f.save(ctx, Pointer{Serial: f.pointer.Serial, Current: version, History: history[i+1:]})
				return true
			}
		}
	}
	return saved.Serial > 0 && slices.ContainsFunc(saved.versions(), func(version Version) bool {
		source, err := f.cache.open(version)
		return err == nil && f.swap(ctx, version, source) == nil
	})
}

func (f *Follower) run(ctx context.Context) {
	defer close(f.done)
	defer closeIdleConnections(f.store)
	// The jitter keeps a fleet that started together from polling and downloading together.
	waits := backoff.ExponentialBackOff{
		InitialInterval: f.config.Interval, MaxInterval: maxBackOff * f.config.Interval,
		Multiplier: 2, RandomizationFactor: 0.5,
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(waits.NextBackOff()):
		}
		err := f.update(ctx)
		if ctx.Err() != nil || errors.Is(err, fault.ErrClosed) {
			return
		}
		// A store that answers is polled at the full rate: a rollback is likely to follow a bad pack.
		if err == nil || errors.Is(err, ErrStale) || errors.Is(err, errRefused) {
			waits.Reset()
		}
		f.conclude(err)
	}
}

// update polls, and brings the pipeline to the version that the channel names.
func (f *Follower) update(ctx context.Context) error {
	polled := f.poll(ctx)
	if polled != nil && !errors.Is(polled, ErrStale) || f.taken == f.pointer.Serial || f.refusals == maxRefusals {
		return polled
	}
	if f.pointer.Current.SHA256 != f.status.Current.SHA256 {
		if err := f.take(ctx, f.pointer.Current); err != nil {
			if errors.Is(err, errRefused) {
				f.refusals, f.refusal = f.refusals+1, err
			}
			return err
		}
	}
	f.taken, f.status.Current, f.refusal = f.pointer.Serial, f.pointer.Current, nil
	f.save(ctx, f.pointer)
	return polled
}

func (f *Follower) poll(ctx context.Context) error {
	f.status.Polls++
	pointer, tag, err := getPointer(ctx, f.store, f.tag, f.config.Timeout)
	if errors.Is(err, ErrUnchanged) && f.tag != "" {
		pointer, tag, err = f.pointer, f.tag, nil
	}
	if err != nil {
		return err
	}
	f.status.Contact = time.Now()
	if pointer.Serial < f.pointer.Serial {
		return fmt.Errorf("%w: serial %d, after %d", ErrStale, pointer.Serial, f.pointer.Serial)
	}
	if pointer.Serial != f.pointer.Serial || pointer.Current.SHA256 != f.pointer.Current.SHA256 {
		f.taken, f.refusals, f.refusal = 0, 0, nil
	}
	f.pointer, f.tag = pointer, tag
	return nil
}

// take downloads a version unless it is cached, and gives it to the pipeline.
func (f *Follower) take(ctx context.Context, version Version) error {
	if version.Size > f.config.MaxPackBytes {
		return refused(version, fmt.Errorf("%w: it has %d bytes, and Config.MaxPackBytes is %d", loader.ErrTooLarge, version.Size, f.config.MaxPackBytes))
	}
	source, err := f.cache.obtain(ctx, version, func(save func(io.Reader) error) error {
		f.status.Downloads++
		f.show()
		return fetch(ctx, f.store, version.objectName(), "", f.config.Timeout, func(content io.Reader, _ string) error {
			return save(content)
		})
	})
	switch {
	case err == nil:
		return f.swap(ctx, version, source)
	case errors.Is(err, pack.ErrCorrupt) || errors.Is(err, pack.ErrNewerVersion) || errors.Is(err, loader.ErrTooLarge):
		return refused(version, err)
	}
	return err
}

func (f *Follower) swap(ctx context.Context, version Version, source *cachedPack) error {
	if err := f.pipeline.Swap(ctx, source); err != nil {
		return refused(version, err)
	}
	f.status.Current = version
	return nil
}

func refused(version Version, err error) error {
	return fmt.Errorf("version %s %w: %w", version.Name(), errRefused, err)
}

// save outlasts ctx: the pipeline has the pack already, and a restart must know that.
func (f *Follower) save(ctx context.Context, pointer Pointer) {
	if err := f.cache.savePointer(context.WithoutCancel(ctx), pointer); err != nil {
		f.report(fmt.Errorf("saving the pointer in the cache: %w", err))
	}
}

// conclude makes the outcome of a poll known.
func (f *Follower) conclude(err error) {
	f.status.Err = at(f.store, f.refusal)
	if err != nil {
		f.status.Err = at(f.store, err)
	}
	f.show()
	if err != nil {
		f.report(err)
	}
}

func (f *Follower) show() {
	f.status.Wanted = f.pointer.Current
	f.shown.Store(new(f.status))
}

func (f *Follower) report(err error) {
	if f.config.OnError != nil {
		f.config.OnError(at(f.store, err))
	}
}
