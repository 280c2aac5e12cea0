// This plug-in requires nothing but Greenroom. docs/hosts.md quotes it.
package main

import (
	"context"
	"fmt"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/pool"
)

type monsterSpec struct {
	Health int `json:"health"`
}

type monster struct{ health int }

type arena struct {
	pipe    *greenroom.Pipeline
	goblins *greenroom.Pool[monster]
}

type arenaState struct {
	room    *greenroom.Room
	goblins *greenroom.Stash[monster]
}

func (a *arena) MatchInit(ctx context.Context) any {
	room := a.pipe.NewRoom(ctx, greenroom.RoomConfig{})
	return &arenaState{room, a.goblins.In(room, pool.StashConfig{})}
}

func (a *arena) MatchLoop(state any) any {
	match := state.(*arenaState)
	match.room.Tick(greenroom.Budget{})
	if match.play() {
		return match
	}
	// This is the match's last call, so the room closes here, and its objects go back to their pools.
	match.room.Close()
	return nil
}

func (a *arena) MatchTerminate(state any) { state.(*arenaState).room.Close() }

// play reports whether the match goes on.
func (s *arenaState) play() bool {
	if goblin, err := s.goblins.Get(); err == nil {
		fmt.Println("a goblin of", goblin.Value().health)
	}
	return s.goblins.InUse() < 2
}

func InitModule(register func(match any)) (shutdown func() error, err error) {
	pipe, err := greenroom.New(greenroom.Config{Source: fstest.MapFS{"goblin.yaml": {Data: []byte("health: 30")}}})
	if err != nil {
		return nil, err
	}
	monsters, err := greenroom.Register(pipe, "*.yaml", pool.Hooks[monsterSpec, monster]{
		New: func(spec *monsterSpec) (*monster, error) { return &monster{spec.Health}, nil },
	})
	if err != nil {
		return nil, err
	}
	register(&arena{pipe, monsters.Pool("goblin.yaml")})
	return func() error {
		err := pipe.Close(context.Background())
		fmt.Println("written off:", pipe.Totals().WrittenOff)
		return err
	}, nil
}
