package channel_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/greenroom/greenroom/loader/channel"
	"github.com/greenroom/greenroom/loader/pack"
)

func TestPublishRefusesADamagedPackAndWritesNothing(t *testing.T) {
	good := packOf(t, "the edition")
	for _, bad := range [][]byte{nil, good[:len(good)-1], bytes.Replace(good, []byte("the edition"), []byte("THE EDITION"), 1)} {
		store, path := newStore(t), fileOf(t, bad)
		_, err := channel.Publish(t.Context(), store, path)
		if written, _ := os.ReadDir(store.folder); !errors.Is(err, pack.ErrCorrupt) || !strings.Contains(err.Error(), path) || len(written) > 0 {
			t.Errorf("got %v, and %v in the store", err, written)
		}
	}
}

func TestRollbackGoesBackStepByStepThroughABoundedHistory(t *testing.T) {
	store := newStore(t)
	if _, err := channel.Rollback(t.Context(), store); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty channel gave %v", err)
	}
	var last channel.Pointer
	for edition := range 23 {
		last = store.publish(t, strconv.Itoa(edition))
	}
	for edition := 21; edition >= 2; edition-- {
		pointer, err := channel.Rollback(t.Context(), store)
		if err != nil || pointer.Current.SHA256 != digestOf(packOf(t, strconv.Itoa(edition))) || pointer.Serial <= last.Serial {
			t.Fatalf("going back to %d gave %+v, %v", edition, pointer, err)
		}
		last = pointer
	}
	if _, err := channel.Rollback(t.Context(), store); !errors.Is(err, channel.ErrNoHistory) {
		t.Errorf("the 21st rollback gave %v", err)
	}
}

func TestRollbackRefusesAPackThatIsGone(t *testing.T) {
	store := newStore(t)
	first := store.publish(t, "one").Current
	store.publish(t, "two")
	before := store.pointerBytes(t)
	must(t, os.Remove(filepath.Join(store.folder, "packs", first.SHA256+".pack")))
	if _, err := channel.Rollback(t.Context(), store); !errors.Is(err, fs.ErrNotExist) || !bytes.Equal(before, store.pointerBytes(t)) {
		t.Errorf("got %v, and the pointer %s", err, store.pointerBytes(t))
	}
}

func TestPublishersAtOnceLoseNoHistory(t *testing.T) {
	store := newStore(t)
	var publishers sync.WaitGroup
	for edition := range 8 {
		path := fileOf(t, packOf(t, strconv.Itoa(edition)))
		publishers.Go(func() {
			if _, err := channel.Publish(t.Context(), channel.Folder(store.folder), path); err != nil {
				t.Error(err)
			}
		})
	}
	publishers.Wait()
	distinct := map[string]bool{}
	for _, version := range store.publish(t, "last").History {
		distinct[version.SHA256] = true
	}
	if len(distinct) != 8 {
		t.Errorf("the history has %d of 8 versions", len(distinct))
	}
}

// meddled runs a test's code around the first write of each kind.
type meddled struct {
	channel.WritableStore
	beforePack, beforePointer func()
	loseAnswer                bool
}

func (m *meddled) PutPack(ctx context.Context, name string, content io.Reader, size int64) error {
	if m.beforePack != nil {
		m.beforePack()
	}
	return m.WritableStore.PutPack(ctx, name, content, size)
}

func (m *meddled) PutPointer(ctx context.Context, name string, content []byte, known string) error {
	if meddle := m.beforePointer; meddle != nil {
		m.beforePointer = nil
		meddle()
	}
	err := m.WritableStore.PutPointer(ctx, name, content, known)
	if m.loseAnswer {
		m.loseAnswer = false
		err = errDown
	}
	return err
}

func TestARivalBetweenReadAndWrite(t *testing.T) {
	store := newStore(t)
	store.publish(t, "one")
	pointer, err := channel.Publish(t.Context(), &meddled{WritableStore: store, beforePointer: func() { store.publish(t, "rival") }}, fileOf(t, packOf(t, "two")))
	if err != nil || len(pointer.History) != 2 || pointer.History[0].SHA256 != digestOf(packOf(t, "rival")) {
		t.Errorf("publish gave %+v, %v", pointer, err)
	}
	_, err = channel.Rollback(t.Context(), &meddled{WritableStore: store, beforePointer: func() { store.publish(t, "fix") }})
	if !errors.Is(err, channel.ErrConflict) {
		t.Errorf("rollback gave %v", err)
	}
	follow(t, store, channel.Config{}).expect(t, "fix")
}

func TestALostAnswerMovesTheChannelOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		store.publish(t, "one")
		store.publish(t, "two")
		pointer, err := channel.Publish(t.Context(), &meddled{WritableStore: store, loseAnswer: true}, fileOf(t, packOf(t, "three")))
		if err != nil || len(pointer.History) != 2 {
			t.Errorf("publish gave %+v, %v", pointer, err)
		}
		_, err = channel.Rollback(t.Context(), &meddled{WritableStore: store, loseAnswer: true})
		must(t, err)
		follow(t, store, channel.Config{}).expect(t, "two")
	})
}

func TestAPackThatChangesDuringPublishIsNotStored(t *testing.T) {
	store, path := newStore(t), fileOf(t, packOf(t, "one"))
	_, err := channel.Publish(t.Context(), &meddled{WritableStore: store, beforePack: func() {
		must(t, os.WriteFile(path, packOf(t, "two"), 0o644))
	}}, path)
	if stored, _ := filepath.Glob(filepath.Join(store.folder, "packs", "*.pa*")); !errors.Is(err, pack.ErrCorrupt) || len(stored) > 0 {
		t.Errorf("got %v, and %q in the store", err, stored)
	}
}
