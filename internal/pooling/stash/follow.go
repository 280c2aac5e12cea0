package stash

import "github.com/greenroom/greenroom/internal/asset"

// A room moves to another content version in two phases, so that it never lends from a mix of two
// and no Get fails on the way: every stash first learns its set in the new version, and then all
// switch in one tick.

// Upcoming returns the version that is being prepared, or nil.
func (t *Tenant) Upcoming() *asset.Version { return t.upcoming }

// Prepare starts a move to version. It returns a function that prepares one stash per call, and
// reports when it has done them all.
func (t *Tenant) Prepare(version *asset.Version) (step func() (done bool)) {
	t.upcoming = version
	left := append([]*Stash(nil), t.stashes...)
	return func() bool {
		if len(left) > 0 {
			t.prepare(left[0])
			left = left[1:]
		}
		return len(left) == 0
	}
}

func (t *Tenant) prepare(stash *Stash) {
	if stash.fatal != nil {
		return
	}
	if !stash.awaiting {
		stash.awaiting = true
		t.awaited++
	}
	stash.attach(t.upcoming, true)
}

func (t *Tenant) stopAwaiting(stash *Stash) {
	if stash.awaiting {
		stash.awaiting = false
		t.awaited--
	}
}

// Prepared reports that every stash that was asked about has its answer.
func (t *Tenant) Prepared() bool { return t.awaited == 0 }

// Switch completes the move, and returns the version that was left, or nil if the room has ended.
// Working objects of a changed asset go back to the pool when they are released.
func (t *Tenant) Switch() (left *asset.Version) {
	left, next := t.Version(), t.upcoming
	if t.upcoming = nil; left == nil || !next.Retain() {
		return nil
	}
	if !t.version.CompareAndSwap(left, next) {
		next.Release()
		return nil
	}
	left.Release()
	var switched []*Stash
	for _, stash := range t.stashes {
		offered := stash.ahead
		stash.ahead = nil
		if offered.set == stash.set && stash.set != nil {
			continue
		}
		stash.use(offered.set, offered.err)
		stash.desk.post(Entry{event: moved, holder: &stash.holder, set: offered.set})
		t.markDirty(stash)
		switched = append(switched, stash)
	}
	for _, stash := range switched {
		stash.changed()
	}
	return left
}
