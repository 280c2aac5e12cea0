//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/testkit/testpostgres"
)

const (
	worldCoins, worldBots = 120, 8
	patience              = time.Minute
)

// process is a demo with a store. Unless its arguments say otherwise, it runs until it is told to stop.
type process struct {
	t       *testing.T
	command *exec.Cmd
	stdout  bytes.Buffer
	log     string
	exited  chan struct{}
}

func start(t *testing.T, state string, arguments ...string) *process {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	p := &process{t: t, log: filepath.Join(t.TempDir(), "stderr"), exited: make(chan struct{})}
	stderr, err := os.Create(p.log)
	must(t, err)
	defer stderr.Close()
	p.command = exec.Command(self, append([]string{"-forever", "-state", state, "-coins", fmt.Sprint(worldCoins)}, arguments...)...)
	p.command.Env = append(os.Environ(), asProgram+"=1")
	p.command.Stdout = &p.stdout
	p.command.Stderr = stderr
	must(t, p.command.Start())
	go func() {
		_ = p.command.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.command.Process.Kill()
		<-p.exited
	})
	return p
}

func (p *process) stderr() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

func (p *process) signal(signal os.Signal) {
	p.t.Helper()
	if err := p.command.Process.Signal(signal); err != nil {
		p.t.Fatalf("the demo ended by itself: %v\n%s", err, p.stderr())
	}
}

// end sends a signal, and returns what the process printed.
func (p *process) end(signal os.Signal) result {
	p.t.Helper()
	p.signal(signal)
	return p.wait()
}

func (p *process) wait() result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("the demo did not stop:\n%s", p.stderr())
	}
	ended := result{p.command.ProcessState.ExitCode(), p.stdout.String(), p.stderr()}
	if strings.Contains(ended.stdout+ended.stderr, testpostgres.Password) {
		p.t.Errorf("the password is shown: %+v", ended)
	}
	// A process that is killed has no status to show this with.
	if strings.Contains(ended.stderr, "DATA RACE") {
		p.t.Error(ended.stderr)
	}
	return ended
}

// await polls, since what it waits for happens in other processes.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// census is one snapshot of a store, as `greenroom state list` shows it.
type census struct {
	minted         bool
	ground, purses int
	// bots has the place of each, by its id.
	bots map[string]place
}

type place struct {
	Map      string     `json:"map"`
	Position [3]float64 `json:"position"`
}

func takeCensus(tool, state string) (census, error) {
	var stderr bytes.Buffer
	list := exec.Command(tool, "state", "list", "--json", state)
	list.Stderr = &stderr
	output, err := list.Output()
	if err != nil {
		return census{}, fmt.Errorf("%w: %s", err, &stderr)
	}
	counted := census{bots: map[string]place{}}
	for line := range bytes.Lines(output) {
		var record struct {
			place
			ID      string `json:"id"`
			Prefab  string `json:"prefab"`
			Removed bool   `json:"removed"`
			State   purse  `json:"state"`
		}
		if err := json.Unmarshal(line, &record); err != nil {
			return census{}, err
		}
		switch {
		case record.Removed:
			continue
		case strings.HasSuffix(record.Prefab, "coin.yaml"):
			counted.ground++
		case strings.HasSuffix(record.Prefab, "bot.yaml"):
			counted.bots[record.ID] = record.place
		case record.ID == "treasury":
			counted.minted = true
		}
		counted.purses += record.State.Coins
	}
	return counted, nil
}

// check fails unless the world has all of its coins, or has yet to be given any.
func (c census) check(t *testing.T) {
	t.Helper()
	want := 0
	if c.minted {
		want = worldCoins
	}
	if c.ground+c.purses != want {
		t.Fatalf("%d coins are on the ground and %d in purses, which should make %d", c.ground, c.purses, want)
	}
}
