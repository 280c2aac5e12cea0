package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/greenroom/greenroom/internal/level/delta"
	"github.com/greenroom/greenroom/loader/pack"
)

// resumeWait is the first wait before a download that was cut goes on.
const resumeWait = 100 * time.Millisecond

var errWrongSize = fmt.Errorf("%w: the store's copy has the wrong size", pack.ErrCorrupt)

// remote reads spans of one stored pack, and asks again for the rest when an answer is cut. It is a
// [delta.Source]. From a store without ranges it reads the whole pack, and passes over the start.
type remote struct {
	ctx     context.Context
	store   Store
	version Version
	timeout time.Duration
	// received is told of the bytes that arrive.
	received func(count int)
	noRanges bool

	// body is the answer that is open, if any. It will give the bytes of ahead.
	body  *answer
	ahead delta.Span
	// gained is how many wanted bytes the last answer gave.
	gained int64
	// cuts counts the answers that ended early, and poorAnswers those of them that gave little.
	cuts, poorAnswers int
	waits             backoff.ExponentialBackOff
}

func newRemote(ctx context.Context, store Store, version Version, timeout time.Duration) *remote {
	return &remote{
		ctx: ctx, store: store, version: version, timeout: timeout, received: func(int) {},
		waits: backoff.ExponentialBackOff{InitialInterval: resumeWait, MaxInterval: timeout, Multiplier: 2, RandomizationFactor: 0.5},
	}
}

// probe finds out whether the store has a pack, at its size if the store says one.
func probe(ctx context.Context, store Store, version Version, timeout time.Duration) error {
	source := newRemote(ctx, store, version, timeout)
	defer source.close()
	return source.named(source.request(delta.Span{End: 1}))
}

// servesRanges asks for a span, and leaves the answer open for the Read that follows.
func (r *remote) servesRanges(span delta.Span) (bool, error) {
	err := r.request(span)
	return !r.noRanges, r.named(err)
}

func (r *remote) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.version.objectName(), err)
}

// blame explains bytes that failed their hash. Only bytes that came in one answer prove that the
// stored pack is bad: an answer that ended early may have been anything, such as an error page.
func (r *remote) blame(inOneAnswer bool) error {
	if inOneAnswer {
		return r.named(errMismatch)
	}
	return r.named(errors.New("the download was cut, and its parts do not add up to the pack's SHA-256"))
}

func (r *remote) close() {
	body := r.body
	r.body = nil
	if body != nil {
		body.close()
	}
}

func (r *remote) request(span delta.Span) error {
	r.close()
	r.gained = 0
	r.body = awaitAnswer(r.ctx, r.timeout)
	part, err := r.get(r.body.ctx, span)
	if err != nil {
		return r.body.explain(err)
	}
	r.body.content = part.ReadCloser
	r.ahead = delta.Span{Start: part.Offset, End: span.End}
	if part.Whole {
		r.ahead = delta.Span{End: r.version.Size}
	}
	switch {
	case part.ObjectSize >= 0 && part.ObjectSize != r.version.Size:
		return fmt.Errorf("%w, %d bytes and not %d", errWrongSize, part.ObjectSize, r.version.Size)
	case r.ahead.Start < 0 || r.ahead.Start > span.Start:
		return fmt.Errorf("the store answered from byte %d when it was asked for byte %d", part.Offset, span.Start)
	}
	return nil
}

func (r *remote) get(ctx context.Context, span delta.Span) (Part, error) {
	if span.Size() < r.version.Size && !r.noRanges {
		part, err := Part{}, errors.ErrUnsupported
		if store, ok := r.store.(RangeStore); ok {
			part, err = store.GetRange(ctx, r.version.objectName(), span.Start, span.Size())
		}
		isUnsupported := errors.Is(err, errors.ErrUnsupported)
		r.noRanges = isUnsupported || part.Whole
		if !isUnsupported {
			return part, err
		}
	}
	content, _, err := r.store.Get(ctx, r.version.objectName(), "")
	if err != nil {
		return Part{}, err
	}
	return Part{ReadCloser: content, Whole: true, ObjectSize: statedSize(content)}, nil
}

func statedSize(content io.ReadCloser) int64 {
	switch content := content.(type) {
	case Part:
		return content.ObjectSize
	case fs.File:
		if info, err := content.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return -1
}

// Read gives all of a span, or an error. The reader is good until the next call.
func (r *remote) Read(span delta.Span) io.Reader { return &spanReader{r, span} }

// Blocks returns nil after any failure, since the list only saves bytes.
func (r *remote) Blocks(limit int64) (list []byte) {
	_ = fetch(r.ctx, r.store, r.version.blocksName(), "", r.timeout, func(content io.Reader, _ string) (err error) {
		list, err = io.ReadAll(io.LimitReader(content, limit))
		return err
	})
	r.received(len(list))
	return list
}

type spanReader struct {
	remote *remote
	left   delta.Span
}

func (s *spanReader) Read(buffer []byte) (int, error) {
	if s.left.Size() == 0 {
		return 0, io.EOF
	}
	buffer = buffer[:min(int64(len(buffer)), s.left.Size())]
	for len(buffer) > 0 {
		count, err := s.remote.readStart(buffer, s.left)
		s.left.Start += int64(count)
		if count > 0 {
			return count, nil
		}
		if err != nil {
			err = s.remote.awaitResume(err)
		}
		if err != nil {
			return 0, s.remote.named(err)
		}
	}
	return 0, nil
}

// readStart reads the first bytes of a span. It returns none while it passes over earlier ones.
func (r *remote) readStart(buffer []byte, span delta.Span) (int, error) {
	if r.body == nil || span.Start < r.ahead.Start || span.End > r.ahead.End {
		if err := r.request(span); err != nil {
			return 0, err
		}
	}
	unwanted := span.Start - r.ahead.Start
	if unwanted > 0 {
		buffer = buffer[:min(int64(len(buffer)), unwanted)]
	}
	count, err := r.body.Read(buffer)
	r.received(count)
	r.ahead.Start += int64(count)
	if r.ahead.Size() == 0 {
		r.close()
	}
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("the answer was cut at byte %d of %d: %w", r.ahead.Start, r.version.Size, io.ErrUnexpectedEOF)
	}
	if unwanted > 0 {
		return 0, err
	}
	r.gained += int64(count)
	return count, err
}

// awaitResume returns nil when it is time to ask again after a failure. That is worth it only while
// the answers bring the download further. A store that stalls is left alone until the next poll.
func (r *remote) awaitResume(failure error) error {
	r.close()
	r.cuts++
	if r.gained >= progressBytes {
		r.waits.Reset()
	} else {
		r.poorAnswers++
	}
	if r.gained == 0 || r.poorAnswers == maxAttempts || errors.Is(failure, os.ErrDeadlineExceeded) {
		return failure
	}
	return sleep(r.ctx, r.waits.NextBackOff())
}
