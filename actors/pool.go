package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/greenroom/greenroom/internal/pooling/ledger"
	"github.com/greenroom/greenroom/messages"
)

// poolActor drives one location's ledger.
type poolActor struct {
	pools  *Pools
	id     messages.PoolID
	ledger *ledger.Ledger
	// seen counts the registry's messages, for the retirement handshake.
	seen      int
	cleanable bool
}

func (p *poolActor) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started, *actor.Stopping:
		return
	case *actor.Stopped:
		p.pools.tell(messages.PoolStopped{})
		return
	case messages.ClosePools:
		p.ledger.Close()
		ctx.Stop(ctx.Self())
		return
	case messages.Wake:
		p.ledger.Read()
	default:
		p.seen++
		p.ledger.Resume()
		p.ledger.Read()
		p.obey(ctx.Message())
	}
	p.ledger.Balance()
	if p.pools.cleanupInterval > 0 && p.ledger.Cleanable() != p.cleanable {
		p.cleanable = !p.cleanable
		p.pools.tell(messages.Cleanable{Pool: p.id, Is: p.cleanable})
	}
	if p.ledger.BeginRetiring() {
		p.pools.tell(messages.Retire{Pool: p.id, Seen: p.seen, History: p.ledger.History()})
	}
}

func (p *poolActor) obey(message any) {
	switch message := message.(type) {
	case messages.Attach:
		p.ledger.Attach(message)
	case messages.Demand:
		p.ledger.Demand(message.Demanded)
	case messages.Borrow:
		p.ledger.Borrow(message.Waiter)
	case messages.Preload:
		p.ledger.Preload(message.Preload, message.Urgent)
	case messages.HurryPreload:
		p.ledger.HurryPreload(message.Preload)
	case messages.CancelPreload:
		p.ledger.CancelPreload(message.Preload)
	case messages.Recall:
		p.ledger.Recall()
		message.Reply <- nil
	case messages.Trim:
		p.ledger.Trim(message.Keep, message.Reply)
	case messages.Destroy:
		p.ledger.Destroy(message.Reply)
	case messages.Sweep:
		p.ledger.Sweep()
	case messages.Describe:
		p.ledger.Balance()
		message.Reply <- p.ledger.Report(message.MaxItems)
	}
}
