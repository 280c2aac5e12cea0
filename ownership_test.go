package greenroom_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/rig"
	"github.com/greenroom/greenroom/pool"
)

func TestDetachLosesToAWriteOff(t *testing.T) {
	withBullets(t, greenroom.Config{}, func(b *bench) {
		ctx, cancel := context.WithCancel(b.Context())
		room := b.pipe.NewRoom(ctx, greenroom.RoomConfig{})
		stash := b.bullets.In(room, pool.StashConfig{Reserve: 1})
		rig.Until(b.T, func() bool { return stash.State() == greenroom.Ready }, room)
		lease := rig.Must(stash.Get())
		cancel()
		b.count("written off", &b.writtenOff, 1)
		b.is(errOf(lease.Detach()), greenroom.ErrClosed)
		synctest.Wait()
		rig.Equal(b.T, "totals", b.pipe.Totals(), greenroom.Totals{Made: 1, WrittenOff: 1})
	})
}
