package actors

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/inbox"
)

const (
	// maxQueuedRecords bounds the memory that a blocked log handler can cost, to a few megabytes.
	maxQueuedRecords = 1 << 14
	// flushGrace keeps a handler that is merely at work from being reported as stuck.
	flushGrace = 100 * time.Millisecond
)

// logQueue carries the actors' log records to the game's handler, which is game code and may block.
// A goroutine runs only while records are waiting.
type logQueue struct {
	handler slog.Handler
	entries inbox.Inbox[logEntry]
	// reader outlasts the goroutine, which may collect an entry that its sender has yet to count.
	reader inbox.Reader[logEntry]
	// waiting counts the entries that have not been handled. Whoever raises it from zero starts the
	// goroutine.
	waiting, dropped atomic.Int64
}

// logEntry is a record, or a request to close flushed once the earlier ones have been handled.
type logEntry struct {
	handler slog.Handler
	record  slog.Record
	flushed chan struct{}
}

func (q *logQueue) add(entry logEntry) {
	q.entries.Push(entry)
	q.count()
}

func (q *logQueue) count() {
	if q.waiting.Add(1) == 1 {
		go q.run()
	}
}

func (q *logQueue) run() {
	for more := true; more; {
		q.reader.Collect(&q.entries)
		if entry, reached := q.reader.Next(); reached {
			q.handle(entry)
			more = q.waiting.Add(-1) > 0
		}
	}
}

func (q *logQueue) handle(entry logEntry) {
	if dropped := q.dropped.Swap(0); dropped > 0 {
		notice := slog.NewRecord(time.Now(), slog.LevelWarn, "log records were dropped, because the handler is too slow", 0)
		notice.AddAttrs(slog.Int64("dropped", dropped))
		write(q.handler, notice)
	}
	if entry.flushed != nil {
		close(entry.flushed)
		return
	}
	write(entry.handler, entry.record)
}

// write has nowhere to report a handler's failure.
func write(handler slog.Handler, record slog.Record) {
	_ = fault.Apart(func() error {
		if !handler.Enabled(context.Background(), record.Level) {
			return nil
		}
		return handler.Handle(context.Background(), record)
	})
}

// flush waits until the records so far have been handled.
func (q *logQueue) flush(ctx context.Context) error {
	if q.waiting.Load() == 0 {
		return nil
	}
	flushed := make(chan struct{})
	q.add(logEntry{flushed: flushed})
	select {
	case <-flushed:
		return nil
	case <-ctx.Done():
	}
	select {
	case <-flushed:
		return nil
	case <-time.After(flushGrace):
		return fmt.Errorf("the log handler is still running: %w", ctx.Err())
	}
}

// queuedHandler puts records in a logQueue.
type queuedHandler struct {
	queue *logQueue
	next  slog.Handler
}

// Enabled can't ask the game's handler, so the queue's goroutine does.
func (h queuedHandler) Enabled(context.Context, slog.Level) bool {
	return h.next != slog.DiscardHandler
}

func (h queuedHandler) Handle(_ context.Context, record slog.Record) error {
	if h.queue.waiting.Load() >= maxQueuedRecords {
		h.queue.dropped.Add(1)
		return nil
	}
	h.queue.add(logEntry{handler: h.next, record: record.Clone()})
	return nil
}

func (h queuedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return queuedHandler{h.queue, h.next.WithAttrs(attrs)}
}

func (h queuedHandler) WithGroup(name string) slog.Handler {
	return queuedHandler{h.queue, h.next.WithGroup(name)}
}
