package stream

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/fifo"
)

// notices are calls to the game that wait for a step, so that no callback runs inside another call.
type notices struct {
	stream  *Stream
	waiting fifo.Queue[func()]
}

func (n *notices) add(notice func()) {
	s := n.stream
	if !s.closed && s.timing.takesSteps() {
		n.waiting.Push(notice)
		s.scheduler.wake()
	}
}

func (n *notices) deliverOne() { n.run(n.waiting.Pop()) }

// run only logs a panic. Reporting it to OnError, which may be what panicked, could go on for ever.
func (n *notices) run(notice func()) {
	n.try(notice, func(err error) {
		s := n.stream
		s.totals.Errors++
		n.logger(false).Error("stream callback panicked", "room", s.room.Name(), "level", s.location, "error", err)
	})
}

func (n *notices) try(callback func(), failed func(error)) {
	meter := n.stream.meter
	meter.EnterGame()
	defer meter.LeaveGame()
	fault.Try(callback, failed)
}

// report tells the game of an error.
func (n *notices) report(err error) {
	s := n.stream
	s.totals.Errors++
	n.logError(err, s.config.OnError != nil)
	if s.config.OnError != nil {
		n.add(func() { s.config.OnError(err) })
	}
}

func (n *notices) logError(err error, heard bool) {
	n.logger(heard).Warn("streaming failed", "room", n.stream.room.Name(), "error", err)
}

// logger returns the pipeline's. What the game would otherwise never hear of goes to the process's
// default logger, unless it has a logger of its own.
func (n *notices) logger(heard bool) *slog.Logger {
	own := n.stream.room.Log()
	if heard || n.stream.warming != nil || own.Enabled(context.Background(), slog.LevelError) {
		return own
	}
	return slog.Default()
}

// guard runs a callback, and reports its panic.
func (n *notices) guard(name string, callback func()) {
	n.try(callback, func(err error) { n.report(n.stream.fail(fmt.Errorf("%s: %w", name, err))) })
}

func (n *notices) tell(chunk *Chunk, name string, callback func(*Chunk)) {
	if callback != nil {
		n.guard(name, func() { callback(chunk) })
	}
}
