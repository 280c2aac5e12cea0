package greenroom_test

import (
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/rig"
	. "github.com/greenroom/greenroom/internal/streamrig" //nolint:revive // The tests read as transcripts.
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
