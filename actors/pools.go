package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/inbox"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/messages"
)

// Pools is the way to the registry, and through it to the pool actors. Its methods are safe on any
// goroutine, and only Close blocks.
type Pools struct {
	system          *System
	env             *stash.Env
	loads           *Loads
	frames          *Frames
	cleanupInterval time.Duration

	pid *actor.PID
	// gate stands before the mailbox, which drops messages silently once its actor has stopped.
	gate    inbox.Inbox[any]
	stopped chan struct{}
}

// StartPools spawns the registry. A cleanupInterval of zero turns clean-up off.
func StartPools(system *System, env *stash.Env, loads *Loads, frames *Frames, cleanupInterval time.Duration) *Pools {
	pools := &Pools{system: system, env: env, loads: loads, frames: frames, cleanupInterval: cleanupInterval, stopped: make(chan struct{})}
	pools.pid = system.spawn("registry", newRegistry(pools))
	return pools
}

// Post hands the registry a message. If it does, the message is certain to be answered.
func (p *Pools) Post(message any) bool {
	accepted, first := p.gate.Push(message)
	if first {
		p.tell(messages.Ring{})
	}
	return accepted
}

func (p *Pools) tell(message any) { p.system.send(p.pid, message) }

// Attach implements stash.Router.
func (p *Pools) Attach(attachment stash.Attachment) {
	if !p.Post(messages.Attach{Attachment: attachment}) {
		attachment.Refuse(fault.ErrClosed)
	}
}

// Borrow implements stash.Router.
func (p *Pools) Borrow(waiter *stash.Waiter) {
	if !p.Post(messages.Borrow{Waiter: waiter}) {
		waiter.Refuse(fault.ErrClosed)
	}
}

// Nudge implements stash.Router.
func (p *Pools) Nudge(handle *stash.Handle) { p.Post(messages.Nudge{Handle: handle}) }

// Version implements stash.Router.
func (p *Pools) Version() int { return p.loads.Peek().Number }

// Close cancels the rooms and stops the pool actors. It waits for no game code.
func (p *Pools) Close() {
	p.tell(messages.ClosePools{})
	<-p.stopped
}
