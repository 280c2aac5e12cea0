package streams_test

import (
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	. "github.com/greenroom/greenroom/internal/testkit/streamrig" //nolint:revive // The tests read as transcripts.
)

func TestALockstepStreamClosesInAHostWithNoTick(t *testing.T) {
	inCorridor(t, func(w *World) {
		g := w.Play(Setup{Room: greenroom.RoomConfig{Lockstep: true}})
		wake := g.Room.Wake()
		g.Until(g.Pin("0,0").Ready)
		g.Settle()
		g.Close()
		for range 20 {
			if rig.Tick(); len(wake) > 0 && g.Chunk("0,0") != nil {
				<-wake
				g.Room.Tick(greenroom.Budget{})
			}
		}
		rig.Equal(w.T, "closed in the tick that unloads its last chunk", g.Closed(), true)
	})
}

func TestAnUpdateEndsWhenTheChunkThatItComparesUnloads(t *testing.T) {
	inCorridor(t, func(w *World) {
		g := w.Play(follows)
		pin := g.Pin("0,0")
		g.Until(pin.Ready)
		rig.Is(w.T, w.Pipe.Swap(w.T.Context(), Source(corridor())), nil)
		// The first tick loads the new level. The second asks for the chunk again, and unloads it
		// before the answer can come.
		g.Ticks(1)
		pin.Release()
		g.Ticks(1)
		rig.Equal(w.T, "version", g.Room.Version().Number, 2)
		g.Until(g.Pin("2,0").Ready)
	})
}

func TestDespawnBetweenTicksMayTickAndCloseItsRoom(t *testing.T) {
	inCorridor(t, func(w *World) {
		var g *Game
		g = w.Play(Setup{Room: greenroom.RoomConfig{Lockstep: true}, Stream: greenroom.StreamConfig{Despawn: func(*greenroom.Entity) {
			g.Close()
			rig.Equal(w.T, "steps of a Tick inside a callback", g.Room.Tick(greenroom.Budget{Steps: 100}).Steps, 0)
			g.Room.Close()
		}}})
		g.Until(g.Pin("0,0", "1,0").Ready)
		g.Entity("0,0/0").Remove()
		rig.Equal(w.T, "closed", g.Closed(), true)
		<-g.Room.Done()
	})
}
