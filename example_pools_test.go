package greenroom_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/pool"
)

// MonsterSpec is a file, decoded once and shared.
type MonsterSpec struct {
	Health int `json:"health"`
}

// Monster is the pooled object.
type Monster struct {
	Spec   *MonsterSpec
	Health int
	Target *Monster
}

var monsterHooks = pool.Hooks[MonsterSpec, Monster]{
	New:   func(spec *MonsterSpec) (*Monster, error) { return &Monster{Spec: spec}, nil },
	Init:  func(self pool.Lease[Monster]) { m := self.Value(); m.Health = m.Spec.Health },
	Reset: func(m *Monster) { m.Target = nil },
}

var bestiary = fstest.MapFS{
	"monsters/goblin.yaml": {Data: []byte("health: 30")},
	"monsters/troll.yaml":  {Data: []byte("health: 200")},
	"preload.yaml": {Data: []byte(`
pools:
  - {location: monsters/goblin.yaml, count: 200, priority: 1, autoExpand: true, max: 1000}
  - {location: monsters/troll.yaml, count: 5}
`)},
}

// openBestiary returns a pipeline with the monsters registered, and what closes it.
func openBestiary() (*greenroom.Pipeline, *greenroom.Registration[Monster], func()) {
	pipe, err := greenroom.New(greenroom.Config{Source: bestiary})
	if err != nil {
		log.Fatal(err)
	}
	monsters, err := greenroom.Register(pipe, "monsters/*.yaml", monsterHooks)
	if err != nil {
		log.Fatal(err)
	}
	return pipe, monsters, func() {
		if err := pipe.Close(context.Background()); err != nil {
			log.Fatal(err)
		}
	}
}

// tickUntil stands in for a game's loop.
func tickUntil(room *greenroom.Room, done func() bool) {
	for !done() {
		<-room.Wake()
		room.Tick(greenroom.Budget{})
	}
}

// openDen returns a room whose stash of goblins is ready.
func openDen(pipe *greenroom.Pipeline, monsters *greenroom.Registration[Monster]) (*greenroom.Room, *greenroom.Stash[Monster]) {
	room := pipe.NewRoom(context.Background(), greenroom.RoomConfig{TickInterval: 50 * time.Millisecond})
	goblins := monsters.Pool("monsters/goblin.yaml").In(room, pool.StashConfig{Reserve: 32})
	tickUntil(room, func() bool { return goblins.State() == greenroom.Ready })
	return room, goblins
}

func ExamplePool_In() {
	pipe, monsters, closePipeline := openBestiary()
	defer closePipeline()

	room := pipe.NewRoom(context.Background(), greenroom.RoomConfig{Name: "match-7"})
	defer room.Close()
	goblins := monsters.Pool("monsters/goblin.yaml").In(room, pool.StashConfig{Reserve: 32})
	tickUntil(room, func() bool { return goblins.State() == greenroom.Ready })

	goblin, err := goblins.Get()
	if err != nil {
		panic(err)
	}
	fmt.Println(goblin.Value().Health)
	fmt.Println(goblin.Release())
	fmt.Println(goblin.Release())
	// Output:
	// 30
	// <nil>
	// monsters/goblin.yaml: the lease or group has ended
}

func ExamplePool_Get() {
	_, monsters, closePipeline := openBestiary()
	defer closePipeline()

	trolls := monsters.Pool("monsters/troll.yaml")
	troll, err := trolls.Get(context.Background()) // From any goroutine.
	if err != nil {
		panic(err)
	}
	fmt.Println(troll.Value().Health, troll.Release())
	// Output: 200 <nil>
}

func ExamplePipeline_PreloadManifest() {
	pipe, _, closePipeline := openBestiary()
	defer closePipeline()
	ctx := context.Background()

	preload, err := pipe.PreloadManifest(ctx, "preload.yaml")
	if err != nil {
		panic(err)
	}
	// A tick would poll State and Progress instead.
	fmt.Println(preload.Wait(ctx), preload.State(), preload.Progress().Done)

	snapshot, _ := pipe.Snapshot(ctx)
	fmt.Print(snapshot)
	// Output:
	// <nil> ready 205
	// pools: 2, objects: 205, rooms: 0, preloads running: 0
	// POOL                  IDLE  IN USE  TOTAL  PEAK  HITS  MISSES  LARGEST HOLDER
	// monsters/goblin.yaml  200   0       200    0     0     0       -
	// monsters/troll.yaml   5     0       5      0     0     0       -
}

func ExamplePipeline_SuggestManifest() {
	pipe, monsters, closePipeline := openBestiary()
	defer closePipeline()
	room, goblins := openDen(pipe, monsters)
	_, _ = goblins.GetMany(make([]pool.Lease[Monster], 75))
	room.Close()

	manifest, _ := pipe.SuggestManifest(context.Background())
	file, _ := manifest.Encode(".yaml")
	fmt.Print(string(file))
	// Output:
	// pools:
	//   - location: monsters/goblin.yaml
	//     count: 75
	//     autoExpand: true
}

func ExampleRoom_NewGroup() {
	pipe, monsters, closePipeline := openBestiary()
	defer closePipeline()
	room, goblins := openDen(pipe, monsters)
	defer room.Close()

	wave := room.NewGroup()
	chief, _ := goblins.GetUnder(wave)
	_, _ = goblins.GetUnder(chief.Children()) // A bodyguard, who goes when the chief does.
	scout, _ := goblins.Get()
	_ = scout.ReleaseAfter(100 * time.Millisecond)
	fmt.Println(goblins.InUse())

	_ = wave.Release()
	fmt.Println(goblins.InUse())
	room.Tick(greenroom.Budget{})
	room.Tick(greenroom.Budget{})
	fmt.Println(goblins.InUse())
	// Output:
	// 3
	// 1
	// 0
}

func ExampleTransfer() {
	pipe, monsters, closePipeline := openBestiary()
	defer closePipeline()
	cave, goblins := openDen(pipe, monsters)
	defer cave.Close()
	forest, _ := openDen(pipe, monsters)
	defer forest.Close()

	goblin, _ := goblins.Get()
	goblin.Value().Health = 4
	var refugee pool.Lease[Monster]
	_ = greenroom.Transfer(goblin, greenroom.TransferConfig[pool.Lease[Monster]]{
		To:       forest,
		OnArrive: func(lease pool.Lease[Monster]) { refugee = lease }, // In the forest's Tick.
	})
	forest.Tick(greenroom.Budget{})
	fmt.Println(goblin.Valid(), refugee.Value().Health)
	// Output: false 4
}

func ExampleRoom_Schedule() {
	pipe, _, closePipeline := openBestiary()
	defer closePipeline()
	room := pipe.NewRoom(context.Background(), greenroom.RoomConfig{})
	defer room.Close()

	rows := 0
	job := room.Schedule(greenroom.JobConfig{Name: "flow field", Step: func() (done bool) {
		rows++
		return rows == 25
	}})
	for !job.Done() {
		fmt.Println(room.Tick(greenroom.Budget{Steps: 10}).Steps)
	}
	// Output:
	// 10
	// 10
	// 5
}
