package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

// tourPatience is how long the tour waits at a chunk while nothing spawns or despawns.
const tourPatience = 20 * time.Second

// tour visits every chunk, confined to that chunk's map, and then ends the match.
func (b *bot) tour() {
	level := b.stream.Level()
	var failures []error
	for index := 0; index < len(level.Chunks) && !b.stopped; index++ {
		info := &level.Chunks[index]
		place, home := centreOf(info), &level.Maps[info.Map]
		b.observer.Teleport(greenroom.Place{Map: home.Name, Position: place.Position.Sub(home.Origin), Floor: place.Floor})
		if err := b.visit(info); err != nil {
			failures = append(failures, fmt.Errorf("the tour could not activate %s: %w", info.Name, err))
		}
	}
	if !b.stopped {
		b.over, b.err = true, errors.Join(failures...)
	}
}

// visit waits until all of a chunk's objects have spawned, the deferred ones too.
func (b *bot) visit(info *world.ChunkInfo) (err error) {
	// The designer's rules may keep a chunk from the radii.
	pin := b.stream.Pin(info.Name)
	defer pin.Release()
	steps, deadline := int64(-1), time.Time{}
	b.until(func() bool {
		chunk, stats := b.stream.Chunk(info.Name), b.stream.Stats()
		if stats.Spawned+stats.Despawned != steps {
			steps, deadline = stats.Spawned+stats.Despawned, time.Now().Add(tourPatience)
		}
		err = pin.Err()
		if err == nil && chunk != nil {
			err = chunk.Err()
		}
		if err == nil && time.Now().After(deadline) {
			err = fmt.Errorf("it is still %v after %v", chunk.State(), tourPatience)
		}
		return err != nil || chunk != nil && chunk.Complete()
	})
	return err
}
