package main

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom"
)

// treasury gives the world its coins, once. Every server tries to spawn an entity with the same name. The
// store lets one succeed, and commits what that one's Done spawns together with it.
type treasury struct {
	*lastingWorld
	question question
	// settled is set once the world is known to have its coins.
	settled bool
}

func (t *treasury) tick() {
	t.settled = t.settled || t.options.coins == 0
	if t.settled || !t.question.ask() {
		return
	}
	home := t.home()
	done := func(err error) {
		t.question.answered()
		if err == nil {
			err = t.mint(home)
		} else if errors.Is(err, greenroom.ErrExists) {
			t.narrate("the world has its coins already")
		}
		t.settled = err == nil || errors.Is(err, greenroom.ErrExists)
		t.expect(err)
	}
	if _, err := t.stream.Spawn(greenroom.SpawnConfig{Class: treasuryClass, Name: "treasury", Place: home, Done: done}); err != nil {
		done(err)
	}
}

// mint strews the coins around a place that is known to be in the level.
func (t *treasury) mint(home greenroom.Place) error {
	level := t.stream.Level()
	size := level.Chunks[0].Bounds.Max.Sub(level.Chunks[0].Bounds.Min)
	for minted := range t.options.coins {
		near := home
		near.Position = home.Position.Add(t.randomHeading(level.Maps[0].YUp).Scale(t.random.Float64() * size.X / 2))
		_, err := t.stream.Spawn(greenroom.SpawnConfig{Class: coinClass, Place: near})
		if errors.Is(err, greenroom.ErrOutside) {
			_, err = t.stream.Spawn(greenroom.SpawnConfig{Class: coinClass, Place: home})
		}
		if err != nil {
			t.err = fmt.Errorf("the world got only %d of its %d coins: %w", minted, t.options.coins, err)
			return t.err
		}
	}
	t.stream.Commit()
	t.narrate("the world is new, and gets %d coins", t.options.coins)
	return nil
}
