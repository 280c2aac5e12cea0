package stream

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/load/codec"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/saved"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// round is the state that survives streaming, from one reset to the next.
type round struct {
	stream *Stream
	table  *state.Table[resident]
	// serial counts the spawns before it began.
	serial uint64
	// restored is the highest order among the records that it began with.
	restored uint64

	// old is a version 1 export, of which upgraded records are in the table.
	old      *saved.Version1
	upgraded int
	scan     state.Cursor[resident]
	// settling keeps a lockstep room from activating until the tick after a restore of moved entities.
	settling bool

	// crowds count the spawned entities of chunks that are not active.
	crowds      map[string]crowd
	orphans     []Orphan
	orphanCount int
}

func newRound(s *Stream, table *state.Table[resident]) *round {
	return &round{stream: s, table: table, serial: s.entities.serial}
}

// Reset starts a new round, unless the world is stored.
func (s *Stream) Reset() {
	if s.saving != nil {
		s.notices.report(s.fail(fmt.Errorf("%w, so Reset does nothing: use another World", ErrStored)))
		return
	}
	s.records.restart(newRound(s, state.NewTable[resident](0)), nil)
}

// Export returns the state that survives streaming.
func (s *Stream) Export() ([]byte, error) {
	r := &s.records
	if s.saving != nil {
		return nil, s.fail(fmt.Errorf("%w, and the stream holds only a part of it: export it from the store", ErrStored))
	}
	if old := r.round.old; old != nil && !s.level.loaded() {
		// Without the level it can't be upgraded, and nothing but the events can have changed.
		old.Fired = s.planner.Fired()
		data, err := codec.Marshal(".msgpack", old)
		return data, s.fail(err)
	}
	r.finishUpgrade()
	data, err := saved.Encode(saved.State[resident]{Table: r.round.table, Fired: s.planner.Fired(), Counter: r.counter}, r.timers.now())
	return data, s.fail(err)
}

// Restore starts a new round with the state of an export.
func (s *Stream) Restore(data []byte) error {
	if err := s.checkOpen(); err != nil {
		return err
	}
	if s.saving != nil {
		return s.fail(fmt.Errorf("%w, which Restore would replace: import into the store", ErrStored))
	}
	r := &s.records
	restored, err := saved.Decode[resident](data, r.timers.now())
	if err != nil {
		return s.fail(err)
	}
	next := newRound(s, restored.Table)
	next.old = restored.Old
	if next.old != nil {
		next.table.OrderFrom(uint64(next.old.Len()))
	}
	next.restored = next.table.NextOrder()
	// Ids from before the restore are not given out again, in case the game still holds some.
	if restored.Counter.Session == r.counter.Session {
		restored.Counter.Made = max(restored.Counter.Made, r.counter.Made)
	}
	r.counter = restored.Counter
	r.restart(next, restored.Fired)
	return nil
}

// restart takes up the next round at once. Live entities keep the last until they have despawned, so
// that what Despawn saves on the way goes with that.
func (r *records) restart(next *round, fired []planner.Cause) {
	s := r.stream
	r.abandon()
	if r.previous == nil {
		r.previous = r.round
	}
	r.round = next
	if s.level.loaded() {
		r.finishUpgrade()
		next.settling = !s.timing.showsLoading() && next.hasMoved()
		r.levelChanged()
	}
	s.scheduler.wasReady = false
	s.planner.Restart(fired)
	s.chunks.outdateAll()
	r.endRound()
	s.scheduler.wake()
}

func (r *round) hasMoved() bool {
	for _, records := range r.table.Squares() {
		for each := range records {
			if each.Flags.Has(state.Moved) {
				return true
			}
		}
	}
	return false
}

// endRound lets go of the last round once none of its chunks is active.
func (r *records) endRound() {
	if chunks := &r.stream.chunks; chunks.outdated == 0 && !chunks.sweeping() {
		r.previous = nil
	}
}

// abandon stops all work on the present round's records.
func (r *records) abandon() {
	r.searches.abandon()
	r.timers.clear()
	r.outdated, r.orphans.pending = nil, nil
	r.round.scan = state.Cursor[resident]{}
}

// levelChanged follows the arrival of an index.
func (r *records) levelChanged() {
	r.round.crowds = nil
	if r.stream.saving == nil && r.round.old == nil && !r.stream.closing {
		r.round.scan = r.round.table.Everywhere()
	}
}

func (r *records) upgrading() bool { return r.round.old != nil }

func (r *records) hasStep() bool {
	return r.searches.hasStep() || r.scanning() || r.canUpgrade()
}

func (r *records) canUpgrade() bool {
	return r.upgrading() && r.stream.level.loaded() && !r.stream.closing
}

// busy reports work whose end a lockstep room must wait for.
func (r *records) busy() bool { return r.searches.running() || r.scanning() || r.upgrading() }

func (r *records) step() bool {
	switch {
	case r.canUpgrade():
		r.upgrade(recordsPerStep)
	case r.searches.hasStep():
		r.searches.step()
	default:
		return false
	}
	return true
}

func (r *records) finishUpgrade() {
	if r.upgrading() && r.stream.level.loaded() {
		r.upgrade(r.round.old.Len())
	}
}

func (r *records) upgrade(count int) {
	s, round := r.stream, r.round
	for end := min(round.upgraded+count, round.old.Len()); round.upgraded < end; round.upgraded++ {
		// It fails only without an atlas.
		content, _ := round.old.Upgrade(round.upgraded, s.level.atlas)
		if !content.Pristine() {
			round.table.Insert(&record{Content: content})
		}
	}
	if round.upgraded == round.old.Len() {
		round.old = nil
		r.levelChanged()
		s.chunks.sweep((*Chunk).reconsider)
	}
}
