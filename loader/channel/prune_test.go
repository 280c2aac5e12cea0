package channel_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom/loader/channel"
	"github.com/greenroom/greenroom/loader/pack"
)

var atAnyAge = channel.PruneConfig{MinAge: -1}

// withDropped returns a channel on edition "one", which still stores the editions that were dropped.
func withDropped(t *testing.T, editions ...string) *flakyStore {
	store := newStore(t)
	store.publish(t, "one")
	for _, edition := range editions {
		store.publish(t, edition)
		store.rollback(t)
	}
	return store
}

func (s *flakyStore) packPath(t *testing.T, edition string) string {
	return filepath.Join(s.folder, "packs", digestOf(packOf(t, edition))+".pack")
}

func TestPruneDeletesOnlyOldPacksThatAreNotListed(t *testing.T) {
	store := withDropped(t, "old", "young")
	store.publishSigned(t, "two", oldKey)
	old := store.packPath(t, "old")
	doomed := []string{strings.TrimSuffix(old, "pack") + "blocks", old}
	kept := []string{old + ".bak", filepath.Join(store.folder, "packs", "notes.pack"), store.packPath(t, "one"), store.packPath(t, "two")}
	for _, path := range slices.Concat(doomed, kept) {
		if _, err := os.Stat(path); err != nil {
			must(t, os.WriteFile(path, nil, 0o644))
		}
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	before := store.pointerBytes(t)
	for _, dryRun := range []bool{true, false} {
		pruned, err := channel.Prune(t.Context(), store.WritableStore, channel.PruneConfig{DryRun: dryRun})
		if err != nil || len(pruned.Deleted) != 2 || len(pruned.Spared) != 1 || dryRun && !bytes.Equal(before, store.pointerBytes(t)) {
			t.Errorf("got %+v, %v", pruned, err)
		}
		for _, path := range slices.Concat(doomed, kept, []string{store.packPath(t, "young")}) {
			if _, err := os.Stat(path); (err != nil) != (!dryRun && slices.Contains(doomed, path)) {
				t.Errorf("with DryRun %v, %s gives %v", dryRun, path, err)
			}
		}
	}
	follow(t, store, trusting(t, oldKey)).expect(t, "two")
	if _, err := channel.Prune(t.Context(), store, atAnyAge); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a store that can't list gave %v", err)
	}
}

func TestAPublisherUploadsAgainWhatAPruneTookFromUnderIt(t *testing.T) {
	store := withDropped(t, "other")
	// An earlier prune has left its mark, which the next one must not put back as it was.
	for _, edition := range []string{"two", "three"} {
		_, err := channel.Publish(t.Context(), &meddled{WritableStore: store, beforePointer: func() {
			pruned, err := channel.Prune(t.Context(), store.WritableStore, atAnyAge)
			if _, statErr := os.Stat(store.packPath(t, edition)); err != nil || statErr == nil {
				t.Errorf("the prune gave %+v, %v", pruned, err)
			}
		}}, fileOf(t, packOf(t, edition)))
		must(t, err)
		follow(t, store, channel.Config{}).expect(t, edition)
	}
}

// heldDeletes runs a test's code before each deletion.
type heldDeletes struct {
	channel.PrunableStore
	before func()
}

func (h heldDeletes) Delete(ctx context.Context, name string) error {
	h.before()
	return h.PrunableStore.Delete(ctx, name)
}

func (s *flakyStore) prune(ctx context.Context, beforeDelete func()) (channel.Pruned, error) {
	return channel.Prune(ctx, heldDeletes{s.WritableStore.(channel.PrunableStore), beforeDelete}, atAnyAge)
}

func TestAPublisherWaitsForAPruneThatIsAboutToDeleteItsPack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, published := withDropped(t, "two"), make(chan error, 1)
		path := fileOf(t, packOf(t, "two"))
		_, err := store.prune(t.Context(), func() {
			go func() {
				_, err := channel.Publish(t.Context(), store, path)
				published <- err
			}()
			time.Sleep(20 * time.Second)
		})
		must(t, errors.Join(err, <-published))
		follow(t, store, channel.Config{}).expect(t, "two")
	})
}

func TestASlowPruneTakesSeveralRoundsAndHoldsUpNoRollback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := withDropped(t, "a", "b", "c", "d", "e")
		store.publish(t, "two")
		pruned, err := store.prune(t.Context(), func() {
			if _, err := channel.Rollback(t.Context(), store); err != nil && !errors.Is(err, channel.ErrNoHistory) {
				t.Error(err)
			}
			if !bytes.Contains(store.pointerBytes(t), []byte(`"running":true`)) {
				t.Errorf("the pointer has lost its mark: %s", store.pointerBytes(t))
			}
			time.Sleep(25 * time.Second)
		})
		if err != nil || len(pruned.Deleted) != 5 || bytes.Contains(store.pointerBytes(t), []byte("running")) {
			t.Errorf("got %+v, %v, and the pointer %s", pruned, err, store.pointerBytes(t))
		}
		follow(t, store, channel.Config{}).expect(t, "one")
	})
}

func TestAPruneThatDiedHoldsUpAPublisherForTwoMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := withDropped(t, "two")
		_, _ = store.prune(t.Context(), runtime.Goexit)
		began := time.Now()
		store.publish(t, "two")
		store.publish(t, "three")
		if waited := time.Since(began).Round(time.Second); waited != 2*time.Minute {
			t.Errorf("two publishes took %v", waited)
		}
	})
}

func TestARollbackGoesOnWhenOnlyAPruneChangedThePointer(t *testing.T) {
	store := withDropped(t, "old")
	store.publish(t, "two")
	_, err := channel.Rollback(t.Context(), &meddled{WritableStore: store, beforePointer: func() {
		if _, err := channel.Prune(t.Context(), store.WritableStore, atAnyAge); err != nil {
			t.Error(err)
		}
	}})
	must(t, err)
	follow(t, store, channel.Config{}).expect(t, "one")
}

func TestRollbackRefusesADamagedPackAndCanPassOverIt(t *testing.T) {
	store := newStore(t)
	first := store.publish(t, "one").Current
	store.publish(t, "two")
	store.publish(t, "three")
	before, path := store.pointerBytes(t), store.packPath(t, "two")
	for _, damage := range []func(){func() { flipByte(t, path, 40) }, func() { must(t, os.Truncate(path, 100)) }} {
		damage()
		if _, err := channel.Rollback(t.Context(), store); !errors.Is(err, pack.ErrCorrupt) || !bytes.Equal(before, store.pointerBytes(t)) {
			t.Errorf("got %v, and the pointer %s", err, store.pointerBytes(t))
		}
	}
	if pointer, err := store.signedBy().Rollback(t.Context(), first.Name()); err != nil || pointer.Current != first || len(pointer.History) > 0 {
		t.Errorf("got %+v, %v", pointer, err)
	}
}
