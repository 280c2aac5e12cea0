package greenroom_test

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/pool"
)

// A room on a goroutine of its own, with a plain ticker.
func Example_tickerLoop() {
	pipe, monsters, closePipeline := openBestiary()
	defer closePipeline()

	room := pipe.NewRoom(context.Background(), greenroom.RoomConfig{Name: "match-7"})
	defer room.Close()
	goblins := monsters.Pool("monsters/goblin.yaml").In(room, pool.StashConfig{Reserve: 8})

	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for goblins.InUse() < 3 {
		<-ticker.C
		// Until the asset is there, Get fails at once and the tick goes on.
		if goblin, err := goblins.Get(); err == nil {
			fmt.Println("spawned with", goblin.Value().Health)
		}
		room.Tick(greenroom.Budget{Time: 2 * time.Millisecond})
	}
	// Output:
	// spawned with 30
	// spawned with 30
	// spawned with 30
}

// zoneActor is one of the host's own actors. Its messages come one at a time, which is all that a
// room needs, whichever goroutine brings them.
type zoneActor struct {
	pipe    *greenroom.Pipeline
	pool    *greenroom.Pool[Monster]
	stopped chan struct{}

	room    *greenroom.Room
	goblins *greenroom.Stash[Monster]
}

type zoneTick struct{}

func (z *zoneActor) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started:
		z.room = z.pipe.NewRoom(context.Background(), greenroom.RoomConfig{Name: "zone"})
		z.goblins = z.pool.In(z.room, pool.StashConfig{Reserve: 8})
		ctx.Send(ctx.Self(), zoneTick{})
	case zoneTick:
		z.room.Tick(greenroom.Budget{})
		if goblin, err := z.goblins.Get(); err == nil {
			fmt.Println("spawned with", goblin.Value().Health)
			ctx.Stop(ctx.Self())
			return
		}
		root, self := ctx.ActorSystem().Root, ctx.Self()
		time.AfterFunc(5*time.Millisecond, func() { root.Send(self, zoneTick{}) })
	case *actor.Restarting:
		z.room.Close()
	case *actor.Stopped:
		z.room.Close()
		close(z.stopped)
	}
}

// A room inside an actor of the host's own protoactor system. The pipeline has a system of its own.
func Example_insideAnActor() {
	pipe, monsters, closePipeline := openBestiary()
	defer closePipeline()

	host := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	zone := &zoneActor{pipe: pipe, pool: monsters.Pool("monsters/goblin.yaml"), stopped: make(chan struct{})}
	host.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return zone }))
	<-zone.stopped
	fmt.Println("written off:", pipe.Totals().WrittenOff)
	// Output:
	// spawned with 30
	// written off: 0
}

// hostedMatch is the state that a host in the style of Nakama passes from call to call.
type hostedMatch struct {
	room    *greenroom.Room
	goblins *greenroom.Stash[Monster]
}

// A host that gives a match no last call: it only cancels the match's context.
func Example_cancelledMatch() {
	pipe, err := greenroom.New(greenroom.Config{Source: bestiary})
	if err != nil {
		panic(err)
	}
	freed := make(chan int, 1)
	hooks := monsterHooks
	hooks.WrittenOff = func(m *Monster) { freed <- m.Spec.Health } // Free its physics body here.
	monsters, err := greenroom.Register(pipe, "monsters/*.yaml", hooks)
	if err != nil {
		panic(err)
	}

	matchInit := func(ctx context.Context) *hostedMatch {
		room := pipe.NewRoom(ctx, greenroom.RoomConfig{})
		return &hostedMatch{room, monsters.Pool("monsters/goblin.yaml").In(room, pool.StashConfig{})}
	}
	matchLoop := func(match *hostedMatch) {
		match.room.Tick(greenroom.Budget{})
		_, _ = match.goblins.Get()
	}

	// What the host does.
	ctx, cancel := context.WithCancel(context.Background())
	match := matchInit(ctx)
	for match.goblins.InUse() == 0 {
		<-match.room.Wake()
		matchLoop(match)
	}
	cancel()

	fmt.Println("freed a monster of", <-freed)
	fmt.Println(pipe.Close(context.Background()), pipe.Totals().Live())
	// Output:
	// freed a monster of 30
	// <nil> 0
}

// A turn-based host has no tick. It sleeps until a player acts or the room has work.
func Example_noTick() {
	pipe, monsters, closePipeline := openBestiary()
	defer closePipeline()

	room := pipe.NewRoom(context.Background(), greenroom.RoomConfig{})
	defer room.Close()
	goblins := monsters.Pool("monsters/goblin.yaml").In(room, pool.StashConfig{})

	summons := make(chan time.Duration, 1)
	summons <- 20 * time.Millisecond
	var goblin pool.Lease[Monster]
	for len(summons) > 0 || goblin.Valid() {
		turns := summons
		if goblins.State() != greenroom.Ready {
			turns = nil
		}
		select {
		case <-room.Wake():
			room.Tick(greenroom.Budget{})
		case lifetime := <-turns:
			goblin, _ = goblins.Get()
			_ = goblin.ReleaseAfter(lifetime)
			fmt.Println("summoned")
		}
	}
	fmt.Println("vanished")
	// Output:
	// summoned
	// vanished
}
