package channel_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom/internal/level/bake"
	"github.com/greenroom/greenroom/loader/channel"
	"github.com/greenroom/greenroom/loader/pack"
)

const largeBytes = 1 << 20

// largePack holds an edition, and 64 files that depend only on the seed.
func largePack(t testing.TB, edition string, seed byte) []byte {
	t.Helper()
	files, random := fstest.MapFS{"edition": {Data: []byte(edition)}}, rand.NewChaCha8([32]byte{seed})
	for number := range 64 {
		data := make([]byte, largeBytes/64)
		_, _ = random.Read(data)
		files[fmt.Sprintf("art/%02d", number)] = &fstest.MapFile{Data: data}
	}
	data, err := bake.Bytes(t.Context(), files)
	must(t, err)
	return data
}

// rangedStore is a folder's channel that serves ranges, and counts the bytes of packs that it sends.
type rangedStore struct {
	channel.WritableStore
	folder string
	sent   atomic.Int64
	// cutAfter ends each answer for a pack after so many bytes, with no error and no stated size.
	cutAfter atomic.Int64
	// allowance is how many more bytes of packs are sent before the store goes down.
	allowance atomic.Int64
}

func newRangedStore(t testing.TB) *rangedStore {
	folder := t.TempDir()
	s := &rangedStore{WritableStore: channel.Folder(folder), folder: folder}
	s.cutAfter.Store(1 << 40)
	s.allowance.Store(1 << 40)
	return s
}

func (s *rangedStore) publish(t testing.TB, data []byte) {
	t.Helper()
	_, err := channel.Publish(t.Context(), s.WritableStore, fileOf(t, data))
	must(t, err)
}

func (s *rangedStore) Get(ctx context.Context, name, known string) (io.ReadCloser, string, error) {
	content, tag, err := s.WritableStore.Get(ctx, name, known)
	if err != nil || name == pointerName {
		return content, tag, err
	}
	return s.metered(content), tag, nil
}

func (s *rangedStore) GetRange(ctx context.Context, name string, offset, length int64) (channel.Part, error) {
	part, err := s.WritableStore.(channel.RangeStore).GetRange(ctx, name, offset, length)
	return channel.Part{ReadCloser: s.metered(part), Offset: offset, ObjectSize: -1}, err
}

func (s *rangedStore) metered(content io.ReadCloser) io.ReadCloser {
	limited := io.LimitReader(content, s.cutAfter.Load())
	return struct {
		io.Reader
		io.Closer
	}{readerFunc(func(buffer []byte) (int, error) {
		if s.allowance.Load() == 0 {
			return 0, errDown
		}
		count, err := limited.Read(buffer[:min(int64(len(buffer)), s.allowance.Load())])
		s.sent.Add(int64(count))
		s.allowance.Add(-int64(count))
		return count, err
	}), content}
}

// expectSent checks how much was sent since the last call, in hundredths of a large pack.
func (s *rangedStore) expectSent(t testing.TB, least, most int64) {
	t.Helper()
	if sent := s.sent.Swap(0) * 100 / largeBytes; sent < least || sent > most {
		t.Errorf("the store sent %d%% of a pack, want %d%% to %d%%", sent, least, most)
	}
}

// followingRanges runs a test on virtual time, with a server that has started on the large pack "one".
func followingRanges(t *testing.T, test func(*testing.T, *rangedStore, *server, channel.Config)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		store, config := newRangedStore(t), channel.Config{Cache: t.TempDir()}
		store.publish(t, largePack(t, "one", 1))
		s := follow(t, store, config)
		store.expectSent(t, 100, 101)
		test(t, store, s, config)
	})
}

func pathIn(config channel.Config, data []byte) string {
	return filepath.Join(config.Cache, "v1", digestOf(data)+".pack")
}

func expectFile(t testing.TB, path string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Errorf("%s has %d other bytes, %v", path, len(got), err)
	}
}

func TestAServerFetchesOnlyWhatChanged(t *testing.T) {
	followingRanges(t, func(t *testing.T, store *rangedStore, s *server, config channel.Config) {
		second := largePack(t, "second", 1)
		store.publish(t, second)
		pass(time.Minute)
		s.expect(t, "one second")
		expectFile(t, pathIn(config, second), second)
		if got := s.Status().Downloaded - int64(len(largePack(t, "one", 1))); got != store.sent.Load() {
			t.Errorf("the status counts %d bytes, and the store %d", got, store.sent.Load())
		}
		store.expectSent(t, 0, 0)

		s.stop()
		store.publish(t, largePack(t, "missed", 1))
		store.publish(t, largePack(t, "third", 1))
		follow(t, store, config).expect(t, "third")
		store.expectSent(t, 0, 0)
	})
}

func TestCutsAreResumedAtOnceAndBlameNoPack(t *testing.T) {
	followingRanges(t, func(t *testing.T, store *rangedStore, s *server, _ channel.Config) {
		store.cutAfter.Store(100_000)
		store.publish(t, largePack(t, "two", 2))
		pass(50 * time.Second)
		s.expect(t, "one two")
		store.expectSent(t, 100, 102)
		follow(t, store, channel.Config{}).expect(t, "two")
		store.expectSent(t, 100, 101)
		if len(s.errors) > 0 {
			t.Errorf("reported %v", s.errors)
		}
	})
}

func TestADownloadResumesAfterARestart(t *testing.T) {
	followingRanges(t, func(t *testing.T, store *rangedStore, s *server, config channel.Config) {
		store.allowance.Store(largeBytes * 6 / 10)
		store.publish(t, largePack(t, "two", 2))
		pass(time.Minute)
		s.expectError(t, errDown)
		s.stop()
		fresh := channel.Config{Cache: t.TempDir()}
		store.allowance.Store(largeBytes * 6 / 10)
		if _, err := tryFollow(t, store, fresh); !errors.Is(err, errDown) {
			t.Fatalf("got %v", err)
		}
		store.sent.Store(0)

		store.allowance.Store(1 << 40)
		for _, config := range []channel.Config{config, fresh} {
			follow(t, store, config).expect(t, "two")
			store.expectSent(t, 40, 43)
			if left, _ := filepath.Glob(filepath.Join(config.Cache, "v1", "download.[ps]*")); len(left) > 0 {
				t.Errorf("%q is left", left)
			}
		}
	})
}

func TestADamagedPartialDownloadIsNoVerdict(t *testing.T) {
	followingRanges(t, func(t *testing.T, store *rangedStore, s *server, config channel.Config) {
		store.allowance.Store(largeBytes / 2)
		store.publish(t, largePack(t, "two", 2))
		pass(time.Minute)
		s.stop()
		flipByte(t, filepath.Join(config.Cache, "v1", "download.partial"), 1000)
		store.allowance.Store(1 << 40)
		s = follow(t, store, config)
		s.expect(t, "two")
		if len(s.errors) > 0 {
			t.Errorf("reported %v", s.errors)
		}
	})
}

func TestABadPackBehindRangesIsRefusedAndTriedAgainHoursLater(t *testing.T) {
	followingRanges(t, func(t *testing.T, store *rangedStore, s *server, _ channel.Config) {
		second := largePack(t, "second", 1)
		store.publish(t, second)
		stored := filepath.Join(store.folder, "packs", digestOf(second)+".pack")
		flipByte(t, stored, bytes.Index(second, []byte("second")))
		pass(time.Hour)
		s.expect(t, "one")
		s.expectError(t, pack.ErrCorrupt)
		store.expectSent(t, 200, 204)
		must(t, os.WriteFile(stored, second, 0o644))
		pass(2 * time.Hour)
		s.expect(t, "one second")
	})
}

func TestAnAnswerThatEndsEarlyIsNeverAVerdict(t *testing.T) {
	following(t, channel.Config{}, func(t *testing.T, store *flakyStore, s *server) {
		answers := 0
		store.answerPacks(func(context.Context) io.Reader {
			answers++
			return []io.Reader{bytes.NewReader(packOf(t, "two")[:200]), strings.NewReader("<html>")}[answers%3/2]
		})
		store.publish(t, "two")
		pass(30 * time.Minute)
		if err := s.Status().Err; !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(errors.Join(s.errors...), pack.ErrCorrupt) {
			t.Errorf("the status has %v, after %v", err, s.errors)
		}
		store.answer(nil)
		pass(6 * time.Minute)
		s.expect(t, "one two")
	})
}

func TestACopyOfTheWrongSizeIsLookedAtUntilItIsRight(t *testing.T) {
	following(t, channel.Config{}, func(t *testing.T, store *flakyStore, s *server) {
		stored := filepath.Join(store.folder, "packs", store.publish(t, "two").Current.SHA256+".pack")
		must(t, os.Truncate(stored, 100))
		pass(10 * time.Minute)
		s.expectError(t, pack.ErrCorrupt)
		must(t, os.WriteFile(stored, packOf(t, "two"), 0o644))
		pass(time.Minute)
		s.expect(t, "one two")
	})
}

func TestAPointerThatIsCutIsAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		store.publish(t, "one")
		store.answer(func(context.Context, string) (io.Reader, error) {
			store.intercept = nil
			return bytes.NewReader(store.pointerBytes(t)[:50]), nil
		})
		follow(t, store, channel.Config{}).expect(t, "one")
	})
}

// Each web server is asked for a pack that differs a little from the one in the cache.
func TestWebServersOfEveryKind(t *testing.T) {
	t.Parallel()
	first, second := largePack(t, "one", 1), largePack(t, "second", 1)
	serve := func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(second))
	}
	answerRanges := func(status int, header, value string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") == "" {
				serve(w, r)
				return
			}
			w.Header().Set(header, value)
			w.WriteHeader(status)
		}
	}
	for name, kind := range map[string]struct {
		handler         http.HandlerFunc
		requests, bytes int
	}{
		"with ranges":       {serve, 3, largeBytes / 100},
		"ignoring ranges":   {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(second) }, 1, len(second)},
		"refusing ranges":   {answerRanges(http.StatusRequestedRangeNotSatisfiable, "Content-Range", "bytes */1"), 2, len(second)},
		"with bad ranges":   {answerRanges(http.StatusPartialContent, "Content-Range", "none"), 2, len(second)},
		"with gzipped ones": {answerRanges(http.StatusOK, "Content-Encoding", "gzip"), 2, len(second)},
	} {
		folder, config := newRangedStore(t), channel.Config{Cache: t.TempDir()}
		folder.publish(t, first)
		follow(t, folder, config).stop()
		folder.publish(t, second)
		var requests atomic.Int32
		store, _ := served(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, pointerName) {
				http.ServeFile(w, r, filepath.Join(folder.folder, pointerName))
				return
			}
			requests.Add(1)
			kind.handler(w, r)
		})
		s := follow(t, store, config)
		s.expect(t, "second")
		if got := s.Status().Downloaded; int(requests.Load()) != kind.requests || got > int64(kind.bytes) || len(s.errors) > 0 {
			t.Errorf("a server %s sent %d bytes in %d requests; errors: %v", name, got, requests.Load(), s.errors)
		}
	}
}

func TestALargeIndexComesByBlocksUnlessTheFirstReleasePublishedIt(t *testing.T) {
	if testing.Short() {
		t.Skip("a large case")
	}
	followingRanges(t, func(t *testing.T, store *rangedStore, s *server, _ channel.Config) {
		files := fstest.MapFS{}
		for number := range 3000 {
			files[fmt.Sprint("file-", number)] = &fstest.MapFile{Data: fmt.Append(nil, number)}
		}
		publish := func(edition string) string {
			files["edition"] = &fstest.MapFile{Data: []byte(edition)}
			data, err := bake.Bytes(t.Context(), files)
			must(t, err)
			store.publish(t, data)
			return filepath.Join(store.folder, "packs", digestOf(data)+".blocks")
		}
		publish("a")
		pass(time.Minute)
		store.sent.Store(0)
		publish("b")
		pass(time.Minute)
		store.expectSent(t, 0, 4)
		must(t, os.Remove(publish("c")))
		pass(time.Minute)
		store.expectSent(t, 12, 15)
		s.expect(t, "one a b c")
		if slices.ContainsFunc(s.errors, func(err error) bool { return errors.Is(err, fs.ErrNotExist) }) {
			t.Errorf("reported %v", s.errors)
		}
	})
}
