package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/store/postgres"
	"github.com/greenroom/greenroom/world"
)

const (
	serverTick = 50 * time.Millisecond
	// serverMapSize is the width and the height of each map, in pixels.
	serverMapSize = 4096
	serverEnv     = "GREENROOM_BENCH_SERVER"
)

// serverPlan is what one server process does.
type serverPlan struct {
	URL, Name string
	// Maps is how many the level has. The server wants all of them, unless Only names one.
	Maps        int
	Only        string
	Lease, Tick time.Duration
	// Runners is how many entities it makes. Each that spawns is soon moved to the map Other.
	Runners int
	Other   string
}

// serverNews is a line of a server's output.
type serverNews struct {
	// What is "ready", "elsewhere" or "arrived".
	What string
	At   time.Time
	// Took is the time from an arrival's Move to its Spawn.
	Took time.Duration
}

// runnerState is saved with each entity. The processes share the machine's clock.
type runnerState struct {
	Health  int   `json:"health"`
	Coins   int   `json:"coins"`
	MovedAt int64 `json:"moved_at,omitempty"`
}

// rowOfMaps returns a level called row.world, whose empty maps are named m0, m1 and so on.
func rowOfMaps(count int) fstest.MapFS {
	files := fstest.MapFS{}
	var entries []string
	for number := range count {
		files[fmt.Sprintf("m%d.tmx", number)] = &fstest.MapFile{Data: fmt.Appendf(nil,
			`<map orientation="orthogonal" width="16" height="16" tilewidth="%d" tileheight="%[1]d"/>`, serverMapSize/16)}
		entries = append(entries, fmt.Sprintf(`{"fileName": "m%d.tmx", "x": %d, "y": 0, "width": %d, "height": %[3]d}`, number, number*serverMapSize, serverMapSize))
	}
	files["row.world"] = &fstest.MapFile{Data: []byte(`{"type": "world", "maps": [` + strings.Join(entries, ",") + `]}`)}
	return files
}

func somewhereIn(mapName string) greenroom.Place {
	const margin = 256
	coordinate := func() float64 { return margin + rand.Float64()*(serverMapSize-2*margin) }
	return greenroom.Place{Map: mapName, Position: world.Vec{X: coordinate(), Y: coordinate()}}
}

// openRow returns a stream of the level of rowOfMaps, in which the class "runner" has no pooled object.
func openRow(t testing.TB, maps int, config greenroom.StreamConfig) (*greenroom.Room, *greenroom.Stream) {
	pipe, err := greenroom.New(greenroom.Config{Source: rowOfMaps(maps)})
	serverMust(t, err)
	t.Cleanup(func() { serverMust(t, pipe.Close(context.Background())) })
	room := pipe.NewRoom(context.Background(), greenroom.RoomConfig{TickInterval: serverTick})
	t.Cleanup(room.Close)
	config.Prefabs = map[string]string{"runner": ""}
	config.OnError = func(err error) { t.Error(err) }
	stream, err := room.Stream("row.world", config)
	serverMust(t, err)
	return room, stream
}

func serverMust(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestServerProcess is the program that startServer runs. It ends when its input does.
func TestServerProcess(t *testing.T) {
	if os.Getenv(serverEnv) == "" {
		t.Skip("only the benchmarks of servers run it")
	}
	var plan serverPlan
	serverMust(t, json.Unmarshal([]byte(os.Getenv(serverEnv)), &plan))
	db, err := postgres.Open(t.Context(), plan.URL)
	serverMust(t, err)
	t.Cleanup(func() { _ = db.Close() })
	tell := func(what string, took time.Duration) {
		serverMust(t, json.NewEncoder(os.Stdout).Encode(serverNews{What: what, At: time.Now(), Took: took}))
	}
	var runners []*greenroom.Entity
	room, stream := openRow(t, plan.Maps, greenroom.StreamConfig{
		Store: db, Server: store.Server{Name: plan.Name}, Lease: plan.Lease,
		OnElsewhere: func(*greenroom.Chunk) { tell("elsewhere", 0) },
		Spawn: func(entity *greenroom.Entity) error {
			state, err := greenroom.LoadState[runnerState](entity)
			if state != nil {
				tell("arrived", time.Since(time.Unix(0, state.MovedAt)))
			}
			runners = append(runners, entity)
			return err
		},
	})
	var wanted *greenroom.Pin
	if plan.Only == "" {
		wanted = stream.PinAll()
	} else {
		wanted = stream.Pin(plan.Only)
	}

	orphaned := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(orphaned)
	}()
	ready := false
	for pace := time.Tick(plan.Tick); !t.Failed(); {
		select {
		case <-orphaned:
			return
		case <-pace:
		}
		runners = slices.DeleteFunc(runners, func(runner *greenroom.Entity) bool {
			leaves := rand.IntN(4) == 0
			if leaves {
				serverMust(t, greenroom.SaveState(runner, &runnerState{Health: 100, MovedAt: time.Now().UnixNano()}))
				serverMust(t, runner.Move(somewhereIn(plan.Other)))
			}
			return leaves
		})
		room.Tick(greenroom.Budget{})
		if !ready && wanted.Ready() {
			ready = true
			tell("ready", 0)
			for range plan.Runners {
				_, err := stream.Spawn(greenroom.SpawnConfig{Class: "runner", Place: somewhereIn(plan.Only)})
				serverMust(t, err)
			}
		}
	}
}

// serverProcess is a server that ends with the benchmark.
type serverProcess struct {
	b       *testing.B
	command *exec.Cmd
	lines   *bufio.Scanner
}

func startServer(b *testing.B, plan serverPlan) *serverProcess {
	self, err := os.Executable()
	serverMust(b, err)
	if plan.Tick == 0 {
		plan.Tick = serverTick
	}
	text, err := json.Marshal(plan)
	serverMust(b, err)
	// The time limit ends a benchmark whose server has nothing more to say.
	command := exec.Command(self, "-test.run=^TestServerProcess$", "-test.timeout=2m")
	command.Env = append(os.Environ(), serverEnv+"="+string(text))
	command.Stderr = os.Stderr
	_, err = command.StdinPipe()
	serverMust(b, err)
	output, err := command.StdoutPipe()
	serverMust(b, err)
	serverMust(b, command.Start())
	process := &serverProcess{b: b, command: command, lines: bufio.NewScanner(output)}
	b.Cleanup(process.kill)
	return process
}

func (p *serverProcess) kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

// await returns the next news of a kind.
func (p *serverProcess) await(what string) serverNews {
	for p.lines.Scan() {
		var news serverNews
		if json.Unmarshal(p.lines.Bytes(), &news) != nil {
			p.b.Log(p.lines.Text())
		} else if news.What == what {
			return news
		}
	}
	p.b.Fatalf("a server ended before it said %q", what)
	return serverNews{}
}
