package bench

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/jackc/puddle/v2"
	commons "github.com/jolestar/go-commons-pool/v2"
)

func newPuddle(b *testing.B) *puddle.Pool[*shot] {
	shots, err := puddle.NewPool(&puddle.Config[*shot]{
		Constructor: func(context.Context) (*shot, error) { return new(shot), nil },
		Destructor:  func(*shot) {},
		MaxSize:     shotsPerFrame,
	})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(shots.Close)
	b.ReportAllocs()
	return shots
}

func cyclePuddle(b *testing.B) {
	shots, ctx := newPuddle(b), b.Context()
	for b.Loop() {
		resource, err := shots.Acquire(ctx)
		if err != nil {
			b.Fatal(err)
		}
		resource.Value().words[0] = 1
		resetShot(resource.Value())
		resource.Release()
	}
}

func contendedPuddle(b *testing.B) {
	shots, ctx := newPuddle(b), b.Context()
	b.SetParallelism(contenders)
	b.RunParallel(func(turns *testing.PB) {
		for turns.Next() {
			resource, err := shots.Acquire(ctx)
			if err != nil {
				b.Error(err)
				return
			}
			resource.Value().words[0] = 1
			resetShot(resource.Value())
			resource.Release()
		}
	})
}

func framePuddle(b *testing.B) {
	shots, ctx := newPuddle(b), b.Context()
	resources := make([]*puddle.Resource[*shot], shotsPerFrame)
	for b.Loop() {
		for index := range resources {
			var err error
			if resources[index], err = shots.Acquire(ctx); err != nil {
				b.Fatal(err)
			}
		}
		for _, resource := range resources {
			resource.Value().words[0] = 1
		}
		for _, resource := range resources {
			resetShot(resource.Value())
			resource.Release()
		}
	}
}

func cycleCommons(b *testing.B) {
	ctx := b.Context()
	shots := commons.NewObjectPoolWithDefaultConfig(ctx, commons.NewPooledObjectFactorySimple(func(context.Context) (any, error) { return new(shot), nil }))
	defer shots.Close(ctx)
	b.ReportAllocs()
	for b.Loop() {
		borrowed, err := shots.BorrowObject(ctx)
		if err != nil {
			b.Fatal(err)
		}
		borrowed.(*shot).words[0] = 1
		resetShot(borrowed.(*shot))
		if err := shots.ReturnObject(ctx, borrowed); err != nil {
			b.Fatal(err)
		}
	}
}

// cycleFuture is the obvious pool on protoactor: a request for each get, a message for each release.
func cycleFuture(b *testing.B) {
	type get struct{}
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	var idle []*shot
	pid := system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case get:
			if len(idle) == 0 {
				idle = append(idle, new(shot))
			}
			ctx.Respond(idle[len(idle)-1])
			idle = idle[:len(idle)-1]
		case *shot:
			idle = append(idle, message)
		}
	}))
	defer system.Root.Poison(pid)
	b.ReportAllocs()
	for b.Loop() {
		reply, err := system.Root.RequestFuture(pid, get{}, time.Minute).Result()
		if err != nil {
			b.Fatal(err)
		}
		reply.(*shot).words[0] = 1
		resetShot(reply.(*shot))
		system.Root.Send(pid, reply)
	}
}
