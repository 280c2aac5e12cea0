package channel_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/channel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const pointerName = "channel.json"

var errDown = errors.New("the store is down")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// packOf returns a pack whose file "edition" holds the edition.
func packOf(t testing.TB, edition string) []byte {
	t.Helper()
	data, err := bake.Bytes(t.Context(), fstest.MapFS{"edition": {Data: []byte(edition)}})
	must(t, err)
	return data
}

func fileOf(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "game.pack")
	must(t, os.WriteFile(path, data, 0o644))
	return path
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// flakyStore is a folder's channel whose answers a test can watch and replace.
type flakyStore struct {
	channel.WritableStore
	folder string

	mutex     sync.Mutex
	intercept func(ctx context.Context, name string) (io.Reader, error)
	polls     []time.Time
	unchanged int
	downloads int
}

func newStore(t testing.TB) *flakyStore {
	folder := t.TempDir()
	return &flakyStore{WritableStore: channel.Folder(folder), folder: folder}
}

// answer has each Get call intercept first. Two nil results let the folder answer.
func (s *flakyStore) answer(intercept func(ctx context.Context, name string) (io.Reader, error)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.intercept = intercept
}

func (s *flakyStore) goDown() {
	s.answer(func(context.Context, string) (io.Reader, error) { return nil, errDown })
}

func (s *flakyStore) answerPacks(content func(ctx context.Context) io.Reader) {
	s.answer(func(ctx context.Context, name string) (io.Reader, error) {
		if name == pointerName {
			return nil, nil
		}
		return content(ctx), nil
	})
}

func (s *flakyStore) Get(ctx context.Context, name, known string) (io.ReadCloser, string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if name == pointerName {
		s.polls = append(s.polls, time.Now())
	} else {
		s.downloads++
	}
	if s.intercept != nil {
		if content, err := s.intercept(ctx, name); content != nil || err != nil {
			return io.NopCloser(content), "intercepted", err
		}
	}
	content, tag, err := s.WritableStore.Get(ctx, name, known)
	if errors.Is(err, channel.ErrUnchanged) {
		s.unchanged++
	}
	return content, tag, err
}

func (s *flakyStore) publish(t testing.TB, edition string) channel.Pointer {
	t.Helper()
	pointer, err := channel.Publish(t.Context(), s.WritableStore, fileOf(t, packOf(t, edition)))
	must(t, err)
	return pointer
}

func (s *flakyStore) rollback(t testing.TB) {
	t.Helper()
	_, err := channel.Rollback(t.Context(), s.WritableStore)
	must(t, err)
}

// force makes content current under a digest, as a careless tool of somebody's own might.
func (s *flakyStore) force(t testing.TB, content []byte, digest string, size int) {
	t.Helper()
	var pointer struct {
		Format int `json:"format"`
		channel.Pointer
	}
	must(t, json.Unmarshal(s.pointerBytes(t), &pointer))
	pointer.Serial++
	pointer.History = slices.Insert(pointer.History, 0, pointer.Current)
	pointer.Current = channel.Version{SHA256: digest, Size: int64(size)}
	data, err := json.Marshal(pointer)
	must(t, err)
	must(t, s.PutPack(t.Context(), "packs/"+digest+".pack", bytes.NewReader(content), int64(len(content))))
	must(t, s.PutPointer(t.Context(), pointerName, data, string(s.pointerBytes(t))))
}

func (s *flakyStore) pointerBytes(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.folder, pointerName))
	must(t, err)
	return data
}

// server stands in for a pipeline: it checks each source, and keeps those that "rooms" are on.
type server struct {
	*channel.Follower

	mutex    sync.Mutex
	editions []string
	held     []loader.VersionSource
	keepOld  bool
	refusal  error
	errors   []error
}

func (s *server) Swap(ctx context.Context, source fs.FS) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	edition, err := fs.ReadFile(source, "edition")
	if err := errors.Join(err, s.refusal, source.(loader.CheckedSource).Check(ctx)); err != nil {
		source.(loader.VersionSource).Release()
		return err
	}
	s.editions = append(s.editions, string(edition))
	s.held = append(s.held, source.(loader.VersionSource))
	if !s.keepOld {
		s.releaseAllBut(1)
	}
	return nil
}

func (s *server) releaseAllBut(count int) {
	for ; len(s.held) > count; s.held = s.held[1:] {
		s.held[0].Release()
	}
}

// change edits the server between two swaps.
func (s *server) change(edit func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	edit()
}

func (s *server) stop() {
	s.Close()
	s.releaseAllBut(0)
}

func tryFollow(t testing.TB, store channel.Store, config channel.Config) (*server, error) {
	s := &server{}
	if config.Cache == "" {
		config.Cache = t.TempDir()
	}
	config.OnError = func(err error) { s.change(func() { s.errors = append(s.errors, err) }) }
	var err error
	s.Follower, err = channel.Follow(t.Context(), s, store, config)
	if err == nil {
		t.Cleanup(s.stop)
	}
	return s, err
}

func follow(t testing.TB, store channel.Store, config channel.Config) *server {
	t.Helper()
	s, err := tryFollow(t, store, config)
	must(t, err)
	return s
}

// expect checks every edition that the server has run, in order.
func (s *server) expect(t testing.TB, editions string) {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if got := strings.Join(s.editions, " "); got != editions {
		t.Fatalf("the server ran %q, want %q; errors: %v", got, editions, s.errors)
	}
}

func (s *server) expectError(t testing.TB, want error) {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !errors.Is(errors.Join(s.errors...), want) {
		t.Errorf("reported %v, want %v", s.errors, want)
	}
}

// pass lets virtual time go by.
func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

type readerFunc func([]byte) (int, error)

func (r readerFunc) Read(buffer []byte) (int, error) { return r(buffer) }

// stalling gives one byte, and then nothing until ctx ends.
func stalling(ctx context.Context) io.Reader {
	return io.MultiReader(strings.NewReader("P"), readerFunc(func([]byte) (int, error) {
		<-ctx.Done()
		return 0, ctx.Err()
	}))
}
