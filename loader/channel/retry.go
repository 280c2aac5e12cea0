package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/pack"
)

// maxAttempts is how often a publisher, or a server that is starting, tries a failing store.
const maxAttempts = 5

// retry repeats an operation, with back-off, for as long as its failure may pass.
func retry(ctx context.Context, operation func() error) error {
	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		last = operation()
		if isLasting(last) {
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
	// A pointer that ends early is malformed, but the next answer may be whole.
	return !errors.Is(err, io.ErrUnexpectedEOF) && isAny(err,
		fs.ErrNotExist, fs.ErrPermission, loader.ErrMalformed, loader.ErrTooLarge, pack.ErrCorrupt, fault.ErrPanic,
		ErrConflict, ErrNewerVersion, ErrCacheFull, ErrSignature, errRefused,
	)
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
