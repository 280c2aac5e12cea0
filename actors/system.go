// Package actors holds Greenroom's protoactor actors: thin drivers around plain state machines.
//
// This package is wiring, not API. It changes without notice; games must not import it.
//
// Only Send, replies on channels, time.AfterFunc and unbounded mailboxes are used. Futures lose
// replies near their deadline, routers queue jobs behind slow ones, and bounded mailboxes spin.
package actors

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// System is one pipeline's actor system.
type System struct {
	actors *actor.ActorSystem
	// log is for the game's goroutines and the loaders. Actors write to queuedLog.
	log, queuedLog *slog.Logger
	logQueue       *logQueue
	sent           atomic.Int64
	crash          atomic.Pointer[error]
}

// NewSystem starts no goroutine. protoactor's Shutdown stops no actor, so it is never called:
// each actor stops itself when it is told to close.
func NewSystem(log *slog.Logger) *System {
	actors := actor.NewActorSystem(
		// The default logger prints payloads to stderr.
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }),
		// A dead letter starts a goroutine that lives this long, and 0 crashes.
		actor.WithDeadLetterThrottleInterval(time.Nanosecond),
	)
	// The table of actors has 1,024 buckets of 32 shards: 3 MB, and in time 12, for the host's every
	// garbage collection to scan. One bucket is enough, and nothing that we address is in them yet.
	table := actors.ProcessRegistry.LocalPIDs
	table.LocalPIDs = slices.Clone(table.LocalPIDs[:1])
	queue := &logQueue{handler: log.Handler()}
	return &System{actors: actors, log: log, queuedLog: slog.New(queuedHandler{queue, log.Handler()}), logQueue: queue}
}

// Log returns a logger that never waits for the game's handler, and so suits an actor.
func (s *System) Log() *slog.Logger { return s.queuedLog }

// FlushLog waits until the game's handler has had what the actors have logged.
func (s *System) FlushLog(ctx context.Context) error { return s.logQueue.flush(ctx) }

// spawn starts an actor under a fresh name, since an old PID would reach a namesake.
func (s *System) spawn(prefix string, receiver actor.Actor) *actor.PID {
	return s.actors.Root.SpawnPrefix(actor.PropsFromProducer(func() actor.Actor { return watched{s, receiver} }, actor.WithDispatcher(largeStacks{})), prefix)
}

func (s *System) send(to *actor.PID, message any) {
	s.sent.Add(1)
	s.actors.Root.Send(to, message)
}

// watched makes a bug in an actor visible. protoactor would restart the actor without a word, and
// stop it at the eleventh time.
type watched struct {
	system *System
	actor  actor.Actor
}

func (w watched) Receive(ctx actor.Context) {
	defer func() {
		if value := recover(); value != nil {
			crash := fmt.Errorf("bug in greenroom: %T panicked: %v\n%s", w.actor, value, debug.Stack())
			w.system.crash.CompareAndSwap(nil, &crash)
			w.system.queuedLog.Error("actor panicked", "error", crash)
		}
	}()
	w.actor.Receive(ctx)
}

// Crash returns the first panic in an actor's own code, or nil.
func (s *System) Crash() error {
	if crash := s.crash.Load(); crash != nil {
		return *crash
	}
	return nil
}

// Sent counts the messages that actors have been sent.
func (s *System) Sent() int64 { return s.sent.Load() }

// Actors lists the actors that exist, which goleak can't see while they are idle.
func (s *System) Actors() []string {
	names := s.actors.ProcessRegistry.LocalPIDs.LocalPIDs[0].Keys()
	return slices.DeleteFunc(names, func(name string) bool { return name == "deadletter" || name == "eventstream" })
}
