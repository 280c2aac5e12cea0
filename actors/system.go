// Package actors holds Greenroom's protoactor actors: thin drivers around plain state machines.
//
// This package is wiring, not API. It changes without notice; games must not import it.
//
// Only Send, replies on channels, time.AfterFunc and unbounded mailboxes are used. Futures lose
// replies near their deadline, routers queue jobs behind slow ones, and bounded mailboxes spin.
package actors

import (
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// System is one pipeline's actor system.
type System struct {
	actors *actor.ActorSystem
	log    *slog.Logger
}

// NewSystem starts no goroutine. protoactor's Shutdown stops no actor, so it is never called:
// each actor stops itself when it is told to close.
func NewSystem(log *slog.Logger) *System {
	return &System{
		log: log,
		actors: actor.NewActorSystem(
			// The default logger prints payloads to stderr.
			actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }),
			// A dead letter starts a goroutine that lives this long, and 0 crashes.
			actor.WithDeadLetterThrottleInterval(time.Nanosecond),
		),
	}
}

// spawn starts an actor under a fresh name, since an old PID would reach a namesake.
func (s *System) spawn(prefix string, receiver actor.Actor) *actor.PID {
	return s.actors.Root.SpawnPrefix(actor.PropsFromProducer(func() actor.Actor { return receiver }), prefix)
}

func (s *System) send(to *actor.PID, message any) { s.actors.Root.Send(to, message) }
