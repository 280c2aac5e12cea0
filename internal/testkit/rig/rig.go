// Package rig is what tests of the public API share: a pipeline on virtual time that must end with
// nothing left, and ways to tick rooms until something has happened.
package rig

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/pipeline"
)

// TickInterval is the virtual time between the ticks of Until and Tick.
const TickInterval = 50 * time.Millisecond

// Run runs test in a synctest bubble with a new pipeline.
func Run(t *testing.T, config greenroom.Config, test func(t *testing.T, pipe *greenroom.Pipeline)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, New(t, config)) })
}

// New returns a pipeline, inside a bubble. When the test ends it is closed, and must then have no
// actor and no object that was neither destroyed, detached nor written off.
func New(t *testing.T, config greenroom.Config) *greenroom.Pipeline {
	t.Helper()
	pipe := Must(greenroom.New(config))
	t.Cleanup(func() {
		// The test's own context has ended by the time of its clean-up.
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := pipe.Close(ctx); err != nil {
			t.Errorf("Close: %v", err)
		}
		// protoactor's dead-letter throttle has a goroutine that sleeps briefly.
		time.Sleep(time.Second)
		if left := Actors(pipe); len(left) > 0 {
			t.Errorf("actors left after Close: %v", left)
		}
		if totals := pipe.Totals(); totals.Live() != 0 {
			t.Errorf("objects left after Close: %+v", totals)
		}
	})
	return pipe
}

// Actors lists the actors that exist, which goleak can't see while they are idle.
func Actors(pipe *greenroom.Pipeline) []string { return (*pipeline.Pipeline)(pipe).System().Actors() }

// Messages counts the messages that actors have been sent.
func Messages(pipe *greenroom.Pipeline) int64 { return (*pipeline.Pipeline)(pipe).System().Sent() }

// Room returns a room that is closed when the test ends. Only its Close ends it.
func Room(t *testing.T, pipe *greenroom.Pipeline, config greenroom.RoomConfig) *greenroom.Room {
	room := pipe.NewRoom(context.WithoutCancel(t.Context()), config)
	t.Cleanup(room.Close)
	return room
}

// Tick lets the actors finish, ticks each room once, and lets a tick interval pass.
func Tick(rooms ...*greenroom.Room) {
	synctest.Wait()
	for _, room := range rooms {
		room.Tick(greenroom.Budget{})
	}
	time.Sleep(TickInterval)
	synctest.Wait()
}

// Until ticks the rooms until done, and fails the test if that takes more than 2,000 ticks.
func Until(t *testing.T, done func() bool, rooms ...*greenroom.Room) {
	t.Helper()
	for range 2000 {
		if done() {
			return
		}
		Tick(rooms...)
	}
	t.Fatal("the condition never held")
}

// Must returns value, and panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Is fails the test unless err matches want, which may be nil.
func Is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Ended reports that a commit is durable or has failed.
func Ended(commit *greenroom.Commit) bool {
	select {
	case <-commit.Done():
		return true
	default:
		return false
	}
}
