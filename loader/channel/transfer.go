package channel

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"time"

	"github.com/greenroom/greenroom/loader/pack"
)

const (
	defaultTimeout = 15 * time.Second
	// progressBytes is how much must arrive within each time-out. Any less would let a trickle hold
	// a download open for ever.
	progressBytes = 64 << 10
)

// answer reads what a store sends for one request, and gives up when the store stalls.
type answer struct {
	// ctx is for the request.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
	// content is nil until the store has answered.
	content    io.ReadCloser
	sinceTimer int
}

func awaitAnswer(ctx context.Context, timeout time.Duration) *answer {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no progress for %v: %w", timeout, os.ErrDeadlineExceeded)) })
	return &answer{ctx: ctx, cancel: cancel, timer: timer, timeout: timeout}
}

func (a *answer) Read(buffer []byte) (int, error) {
	if err := a.ctx.Err(); err != nil {
		return 0, a.explain(err)
	}
	count, err := a.content.Read(buffer)
	a.sinceTimer += count
	if a.sinceTimer >= progressBytes {
		a.sinceTimer = 0
		a.timer.Reset(a.timeout)
	}
	return count, a.explain(err)
}

// explain names the stall in place of the cancellation that it led to.
func (a *answer) explain(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	if cause := context.Cause(a.ctx); errors.Is(cause, os.ErrDeadlineExceeded) {
		return cause
	}
	return err
}

func (a *answer) close() {
	defer a.cancel(nil)
	a.timer.Stop()
	if a.content != nil {
		_ = a.content.Close()
	}
}

// fetch gives a small object to use.
func fetch(ctx context.Context, store Store, name, known string, timeout time.Duration, use func(content io.Reader, tag string) error) error {
	body := awaitAnswer(ctx, timeout)
	defer body.close()
	content, tag, err := store.Get(body.ctx, name, known)
	if err == nil {
		body.content = content
		err = use(body, tag)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, body.explain(err))
	}
	return nil
}

var errMismatch = fmt.Errorf("%w: its bytes do not match its SHA-256", pack.ErrCorrupt)

// verifiedReader gives a version's bytes, and never more than its size. It withholds the last of
// them if they are the wrong ones, so that no writer downstream can complete a bad copy.
type verifiedReader struct {
	content io.Reader
	want    Version
	left    int64
	hash    hash.Hash
}

func verified(content io.Reader, want Version) io.Reader {
	return &verifiedReader{content: content, want: want, left: want.Size, hash: sha256.New()}
}

func (r *verifiedReader) Read(buffer []byte) (int, error) {
	count := 0
	var err error
	if r.left > 0 {
		count, err = r.content.Read(buffer[:min(int64(len(buffer)), r.left)])
		r.hash.Write(buffer[:count])
		r.left -= int64(count)
	}
	switch {
	case r.left > 0 && errors.Is(err, io.EOF):
		return 0, fmt.Errorf("%w, since the last %d are missing", errMismatch, r.left)
	case r.left > 0:
		return count, err
	case hex.EncodeToString(r.hash.Sum(nil)) != r.want.SHA256:
		return 0, errMismatch
	}
	return count, io.EOF
}
