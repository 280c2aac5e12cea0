package channel

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/pack"
)

const (
	// maxAttempts is how often a publisher, or a server that is starting, tries a failing store.
	maxAttempts = 5
	// maxConflicts is how often a publisher starts over. Each time, another one has succeeded.
	maxConflicts = 100
)

// Publish verifies the pack at a path of the operating system, uploads it under its SHA-256, and
// then makes it the channel's current version. Publishers that run at once all succeed, in some
// order. Publishing the current pack again repairs the stored copy, has servers that refused it
// try once more, and adds nothing to the history.
//
// It blocks until it is done or ctx ends, and may be called on any goroutine.
func Publish(ctx context.Context, store WritableStore, path string) (Pointer, error) {
	defer closeIdleConnections(store)
	file, err := os.Open(path)
	if err != nil {
		return Pointer{}, err
	}
	defer func() { _ = file.Close() }()
	version, err := describe(ctx, file)
	if err != nil {
		return Pointer{}, fmt.Errorf("%s: %w", path, err)
	}
	pointer, err := publish(ctx, store, file, version)
	return pointer, at(store, err)
}

// describe hashes the file before it checks it, and the upload hashes it again, so a file that
// changes meanwhile is not published.
func describe(ctx context.Context, file *os.File) (Version, error) {
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return Version{}, err
	}
	content, err := pack.NewReader(file, size)
	if err != nil {
		return Version{}, err
	}
	version := Version{SHA256: hex.EncodeToString(hash.Sum(nil)), Size: size, Published: time.Now().UTC().Truncate(time.Millisecond)}
	return version, content.Check(ctx)
}

func publish(ctx context.Context, store WritableStore, file io.ReaderAt, version Version) (Pointer, error) {
	err := retry(ctx, func() error {
		return store.PutPack(ctx, version.objectName(), verified(io.NewSectionReader(file, 0, version.Size), version), version.Size)
	})
	if err != nil {
		return Pointer{}, fmt.Errorf("%s: %w", version.objectName(), err)
	}
	for range maxConflicts {
		previous, tag, err := readPointer(ctx, store)
		versions := []Version{version}
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return Pointer{}, err
		case slices.Contains(previous.versions(), version):
			// The last round's write arrived, though its answer did not.
			return previous, nil
		case previous.Current.SHA256 == version.SHA256:
			versions = append(versions, previous.History...)
		default:
			versions = append(versions, previous.versions()...)
		}
		next := previous.moveTo(versions)
		if err := writePointer(ctx, store, next, tag); !errors.Is(err, ErrConflict) {
			return next, err
		}
	}
	return Pointer{}, ErrConflict
}

// Rollback makes the previous version current again, and drops the current one from the history,
// so each call goes one step further back. If somebody else moves the channel at the same moment
// it fails with [ErrConflict], rather than undo a version that its caller has not seen.
//
// It blocks until it is done or ctx ends, and may be called on any goroutine.
func Rollback(ctx context.Context, store WritableStore) (Pointer, error) {
	defer closeIdleConnections(store)
	pointer, err := rollback(ctx, store)
	return pointer, at(store, err)
}

func rollback(ctx context.Context, store WritableStore) (Pointer, error) {
	previous, tag, err := readPointer(ctx, store)
	if err != nil {
		return Pointer{}, err
	}
	if len(previous.History) == 0 {
		return Pointer{}, ErrNoHistory
	}
	next := previous.moveTo(previous.History)
	// A lifecycle rule may have deleted the old pack.
	err = retry(ctx, func() error {
		return fetch(ctx, store, next.Current.objectName(), "", defaultTimeout, func(io.Reader, string) error { return nil })
	})
	if err != nil {
		return Pointer{}, err
	}
	err = writePointer(ctx, store, next, tag)
	if errors.Is(err, ErrConflict) {
		// A repeated write conflicts with itself if only the answer to the first was lost.
		if now, _, _ := readPointer(ctx, store); now.Serial == next.Serial && now.Current == next.Current {
			return now, nil
		}
	}
	return next, err
}

func readPointer(ctx context.Context, store Store) (pointer Pointer, tag string, err error) {
	err = retry(ctx, func() (err error) {
		pointer, tag, err = getPointer(ctx, store, "", defaultTimeout)
		return err
	})
	return pointer, tag, err
}

func writePointer(ctx context.Context, store WritableStore, pointer Pointer, known string) error {
	data, err := pointer.encode()
	if err == nil {
		err = retry(ctx, func() error { return store.PutPointer(ctx, pointerName, data, known) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", pointerName, err)
	}
	return nil
}

// retry repeats an operation, with back-off, for as long as its failure may pass.
func retry(ctx context.Context, operation func() error) error {
	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		if last = operation(); isLasting(last) {
			return struct{}{}, nil
		}
		return struct{}{}, last
	}, backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(0))
	if err != nil && !errors.Is(last, err) {
		return fmt.Errorf("%w, after: %w", err, last)
	}
	return last
}

func isLasting(err error) bool {
	return slices.ContainsFunc([]error{
		fs.ErrNotExist, fs.ErrPermission, loader.ErrMalformed, loader.ErrTooLarge, pack.ErrCorrupt,
		ErrConflict, ErrNewerVersion, ErrCacheFull, errRefused,
	}, func(lasting error) bool { return errors.Is(err, lasting) })
}

func at(store Store, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("channel %s: %w", store, err)
}
