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

// fetch gives an object to use, and gives up when the store stalls.
func fetch(ctx context.Context, store Store, name, known string, timeout time.Duration, use func(content io.Reader, tag string) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := fmt.Errorf("no progress for %v: %w", timeout, os.ErrDeadlineExceeded)
	timer := time.AfterFunc(timeout, func() { cancel(stalled) })
	defer timer.Stop()

	content, tag, err := store.Get(ctx, name, known)
	if err == nil {
		defer func() { _ = content.Close() }()
		err = use(&progressReader{ctx: ctx, content: content, progressed: func() { timer.Reset(timeout) }}, tag)
	}
	if err == nil {
		return nil
	}
	if errors.Is(context.Cause(ctx), stalled) {
		err = stalled
	}
	return fmt.Errorf("%s: %w", name, err)
}

type progressReader struct {
	ctx        context.Context
	content    io.Reader
	progressed func()
	sinceLast  int
}

func (r *progressReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	count, err := r.content.Read(buffer)
	if r.sinceLast += count; r.sinceLast >= progressBytes {
		r.sinceLast = 0
		r.progressed()
	}
	return count, err
}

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
		return 0, fmt.Errorf("%w: %d of its %d bytes are missing", pack.ErrCorrupt, r.left, r.want.Size)
	case r.left > 0:
		return count, err
	case hex.EncodeToString(r.hash.Sum(nil)) != r.want.SHA256:
		return 0, fmt.Errorf("%w: its bytes do not match its SHA-256", pack.ErrCorrupt)
	}
	return count, io.EOF
}
