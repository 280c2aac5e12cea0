package bench

import (
	"fmt"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
)

var poolCases = []worstCase{
	{"control", worstControl},
	{"delivery", worstDelivery},
	{"recall", worstRecall},
	{"destroy", worstDestroy},
	{"trim", worstTrim},
	{"due-releases", worstDueReleases},
	{"close-group", worstCloseGroup},
	{"close-children", worstCloseChildren},
	{"close-stash", worstCloseStash},
	{"default-group", worstDefaultGroup},
	{"arrival", worstArrival},
	{"jobs", worstJobs},
	{"many-stashes", worstManyStashes},
	{"swap-prefab", worstSwapPrefab},
	{"swap-requests", worstSwapRequests},
}

// stocked is a room whose stash reserves as many objects as the trial has entities.
type stocked struct {
	room  *greenroom.Room
	shots *greenroom.Pool[shot]
	stash *greenroom.Stash[shot]
}

func (t *trial) stock(pipe *greenroom.Pipeline, shots *greenroom.Pool[shot]) stocked {
	room := t.room(pipe, greenroom.RoomConfig{Follow: true})
	var stash *greenroom.Stash[shot]
	t.call(func() { stash = shots.In(room, pool.StashConfig{Reserve: t.entities}) })
	t.until(room, func() bool { return stash.State() == greenroom.Ready })
	return stocked{room, shots, stash}
}

func (t *trial) stocked() stocked {
	pipe := t.pipeline(greenroom.Config{})
	return t.stock(pipe, registerShots(t.B, pipe, "shot"))
}

// lendAll returns the first and the last of the leases.
func (s stocked) lendAll(under *pool.Group) (first, last pool.Lease[shot]) {
	first = rig.Must(s.stash.GetUnder(under))
	for range s.stash.Idle() {
		last = rig.Must(s.stash.GetUnder(under))
	}
	return first, last
}

func (t *trial) succeed(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// worstControl takes steps that do nothing, for about as many ticks as the longest cases have. What
// overruns here is the machine's doing.
func worstControl(t *trial) {
	room := t.room(t.pipeline(greenroom.Config{}), greenroom.RoomConfig{})
	room.Schedule(greenroom.JobConfig{Step: func() (done bool) { return false }})
	t.begin()
	for range t.entities / 100 {
		t.tick(room)
	}
}

func worstDelivery(t *trial) {
	pipe := t.pipeline(greenroom.Config{})
	shots := registerShots(t.B, pipe, "shot")
	t.succeed(shots.PreloadNow(pool.Config{Count: t.entities}).Wait(t.Context()))
	t.begin()
	t.stock(pipe, shots)
}

func worstRecall(t *trial) {
	s := t.stocked()
	_, last := s.lendAll(nil)
	t.begin()
	t.succeed(s.shots.Recall(t.Context()))
	t.until(s.room, func() bool { return !last.Valid() })
}

func worstDestroy(t *trial) {
	s := t.stocked()
	_, last := s.lendAll(nil)
	t.begin()
	t.succeed(s.shots.Destroy(t.Context()))
	t.until(s.room, func() bool { return !last.Valid() })
}

func worstTrim(t *trial) {
	s := t.stocked()
	t.begin()
	t.call(func() { s.shots.In(s.room, pool.StashConfig{}) })
	t.tick(s.room)
	t.succeed(s.shots.Trim(t.Context(), 0))
	t.until(s.room, func() bool { return s.stash.Idle() == 0 })
}

func worstDueReleases(t *trial) {
	s := t.stocked()
	s.lendAll(nil)
	for lease := range s.stash.Working() {
		t.succeed(lease.ReleaseAfter(time.Millisecond))
	}
	t.begin()
	t.until(s.room, func() bool { return s.stash.InUse() == 0 })
}

// closeAll measures a call that ends every lease at once, and the ticks that then reset the objects.
func (t *trial) closeAll(s stocked, under *pool.Group, end func() error) {
	first, last := s.lendAll(under)
	t.begin()
	t.call(func() { t.succeed(end()) })
	if first.Valid() || last.Valid() {
		t.Fatal("a lease has outlived the call")
	}
	t.until(s.room, func() bool { return s.stash.InUse() == 0 })
}

func worstCloseGroup(t *trial) {
	s := t.stocked()
	group := s.room.NewGroup()
	t.closeAll(s, group, group.Close)
}

func worstCloseChildren(t *trial) {
	s := t.stocked()
	parent := rig.Must(s.stash.Get())
	t.closeAll(s, parent.Children(), parent.Release)
}

func worstCloseStash(t *trial) {
	s := t.stocked()
	t.closeAll(s, nil, func() error {
		s.stash.Close()
		return nil
	})
}

func worstDefaultGroup(t *trial) {
	s := t.stocked()
	t.closeAll(s, nil, func() error { return s.stash.Group().Release() })
}

// worstArrival leaves out the sender's call, which takes time in line with what it sends.
func worstArrival(t *trial) {
	pipe := t.pipeline(greenroom.Config{})
	s, to := t.stock(pipe, registerShots(t.B, pipe, "shot")), t.room(pipe, greenroom.RoomConfig{})
	army, arrived := s.room.NewGroup(), 0
	s.lendAll(army)
	t.succeed(greenroom.TransferGroup(army, greenroom.TransferConfig[*pool.Group]{To: to, OnArrive: func(army *pool.Group) { arrived = army.Len() }}))
	t.begin()
	t.until(to, func() bool { return arrived == t.entities })
}

func worstJobs(t *trial) {
	room := t.room(t.pipeline(greenroom.Config{}), greenroom.RoomConfig{})
	group, left := room.NewGroup(), t.entities
	for range t.entities {
		room.Schedule(greenroom.JobConfig{Group: group, Step: func() bool {
			left--
			return true
		}})
	}
	t.begin()
	for left > t.entities/2 {
		t.tick(room)
	}
	t.call(func() { t.succeed(group.Close()) })
	t.until(room, func() bool { return true })
}

// worstManyStashes hurries, settles and moves a stash for every tenth chunk.
func worstManyStashes(t *trial) {
	files := func(edition int) fstest.MapFS { return numberedFiles(t.chunks/10, edition) }
	pipe := t.pipeline(greenroom.Config{Source: files(1)})
	prefabs, room := registerPrefabs(pipe), t.room(pipe, greenroom.RoomConfig{Follow: true})
	var stashes []*greenroom.Stash[shot]
	for location := range files(1) {
		stashes = append(stashes, prefabs.Pool(location).In(room, pool.StashConfig{Reserve: 2}))
	}
	ready := func() bool {
		for _, stash := range stashes {
			if stash.State() != greenroom.Ready {
				return false
			}
		}
		return true
	}
	t.until(room, ready)
	t.begin()
	for _, loading := range []bool{true, false} {
		t.call(func() { room.SetLoading(loading) })
	}
	t.until(room, ready)
	t.succeed(pipe.Swap(t.Context(), files(2)))
	t.until(room, func() bool { return room.Version() == pipe.Version() && ready() })
}

type edition struct {
	Edition int `json:"edition"`
}

func numberedFiles(count, edition int) fstest.MapFS {
	files := fstest.MapFS{}
	for number := range count {
		files[fmt.Sprint(number, ".json")] = &fstest.MapFile{Data: fmt.Appendf(nil, `{"edition": %d}`, edition)}
	}
	return files
}

func registerPrefabs(pipe *greenroom.Pipeline) *greenroom.Registration[shot] {
	return rig.Must(greenroom.Register(pipe, "*.json", pool.Hooks[edition, shot]{
		New:   func(*edition) (*shot, error) { return new(shot), nil },
		Reset: resetShot,
	}))
}

// worstSwapPrefab changes the prefab of a whole reserve, which is given back and filled again.
func worstSwapPrefab(t *trial) {
	pipe := t.pipeline(greenroom.Config{Source: numberedFiles(1, 1)})
	s := t.stock(pipe, registerPrefabs(pipe).Pool("0.json"))
	t.begin()
	t.succeed(pipe.Swap(t.Context(), numberedFiles(1, 2)))
	t.until(s.room, func() bool { return s.room.Version() == pipe.Version() && s.stash.State() == greenroom.Ready })
}

// worstSwapRequests changes the asset of as many tickets as the trial has chunks.
func worstSwapRequests(t *trial) {
	pipe := t.pipeline(greenroom.Config{Source: numberedFiles(1, 1), MaxQueuedLoads: t.chunks})
	room, told := t.room(pipe, greenroom.RoomConfig{Follow: true}), 0
	for range t.chunks {
		greenroom.Request(room, "0.json", greenroom.RequestConfig[edition]{OnResult: func(*edition, error) { told++ }})
	}
	t.begin()
	t.until(room, func() bool { return told == t.chunks })
	t.succeed(pipe.Swap(t.Context(), numberedFiles(1, 2)))
	t.until(room, func() bool { return told == 2*t.chunks })
}
