package channel_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/channel"
	"github.com/greenroom/greenroom/loader/pack"
)

// following runs a test on virtual time, with a server that has started on edition "one".
func following(t *testing.T, config channel.Config, test func(*testing.T, *flakyStore, *server)) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		store.publish(t, "one")
		test(t, store, follow(t, store, config))
	})
}

func TestAServerFollowsPublishesAndRollbacks(t *testing.T) {
	following(t, channel.Config{}, func(t *testing.T, store *flakyStore, s *server) {
		s.expect(t, "one")
		second := store.publish(t, "two").Current
		pass(45 * time.Second)
		if status := s.Status(); status.Current != second || status.Wanted != second || status.Err != nil || status.Contact.IsZero() {
			t.Errorf("status %+v", status)
		}
		if name := s.held[0].VersionName(); name != second.SHA256[:12] {
			t.Errorf("the version is called %q", name)
		}
		store.rollback(t)
		pass(45 * time.Second)
		store.publish(t, "one")
		pass(45 * time.Second)
		s.expect(t, "one two one")
		if got := s.Status(); got.Downloads != 2 || store.downloads != 2 || got.Polls != len(store.polls) {
			t.Errorf("status %+v, for %d downloads and %d polls", got, store.downloads, len(store.polls))
		}
	})
}

func gaps(times []time.Time) (between []time.Duration) {
	for i := 1; i < len(times); i++ {
		between = append(between, times[i].Sub(times[i-1]))
	}
	return between
}

func TestPollsAreConditionalAndJittered(t *testing.T) {
	following(t, channel.Config{Interval: 10 * time.Second}, func(t *testing.T, store *flakyStore, _ *server) {
		pass(time.Hour)
		waits := gaps(store.polls)
		shortest, longest := slices.Min(waits), slices.Max(waits)
		if shortest < 5*time.Second || shortest > 6*time.Second || longest < 14*time.Second || longest > 15*time.Second {
			t.Errorf("waits range from %v to %v", shortest, longest)
		}
		if store.unchanged != len(waits) {
			t.Errorf("%d of %d polls were answered as unchanged", store.unchanged, len(waits))
		}
	})
}

func TestPollsBackOffWhileTheStoreIsDown(t *testing.T) {
	following(t, channel.Config{Interval: 10 * time.Second}, func(t *testing.T, store *flakyStore, s *server) {
		store.goDown()
		pass(time.Hour)
		if waits := gaps(store.polls)[3:]; slices.Min(waits) < 40*time.Second || slices.Max(waits) > 2*time.Minute {
			t.Errorf("waits %v", waits)
		}
		if !errors.Is(s.Status().Err, errDown) {
			t.Errorf("status %+v", s.Status())
		}
		store.answer(nil)
		store.publish(t, "two")
		pass(2 * time.Minute)
		s.expect(t, "one two")
		before := s.Status().Polls
		pass(time.Minute)
		if status := s.Status(); status.Polls < before+4 || status.Err != nil {
			t.Errorf("after recovery: %+v, with %d polls a minute before", status, before)
		}
	})
}

func TestABadPackIsNeitherTakenNorDownloadedForEver(t *testing.T) {
	good := packOf(t, "the second edition")
	damaged := bytes.Replace(good, []byte("the second"), []byte("THE SECOND"), 1)
	for name, bad := range map[string]struct {
		content   []byte
		digest    string
		size      int
		want      error
		downloads int
	}{
		"wrong hash":     {damaged, digestOf(good), len(good), pack.ErrCorrupt, 2},
		"truncated":      {good[:100], digestOf(good), len(good), pack.ErrCorrupt, 2},
		"damaged inside": {damaged, digestOf(damaged), len(good), pack.ErrCorrupt, 1},
		"no pack":        {[]byte("<html>"), digestOf([]byte("<html>")), 6, pack.ErrCorrupt, 1},
		"too large":      {good, digestOf(good), 1<<20 + 1, loader.ErrTooLarge, 0},
	} {
		t.Run(name, func(t *testing.T) {
			config := channel.Config{MaxPackBytes: 1 << 20}
			following(t, config, func(t *testing.T, store *flakyStore, s *server) {
				store.force(t, bad.content, bad.digest, bad.size)
				pass(time.Hour)
				s.expect(t, "one")
				s.expectError(t, bad.want)
				if status := s.Status(); status.Downloads-1 != bad.downloads || !errors.Is(status.Err, bad.want) || status.Wanted.SHA256 != bad.digest {
					t.Errorf("status %+v", status)
				}

				newcomer := follow(t, store, config)
				newcomer.expect(t, "one")
				newcomer.expectError(t, bad.want)

				store.publish(t, "the second edition")
				pass(45 * time.Second)
				s.expect(t, "one the second edition")
				newcomer.expect(t, "one the second edition")
			})
		})
	}
}

func TestDamageInTransitIsRetried(t *testing.T) {
	following(t, channel.Config{}, func(t *testing.T, store *flakyStore, s *server) {
		store.answerPacks(func(context.Context) io.Reader {
			store.intercept = nil
			return strings.NewReader("garbled")
		})
		store.publish(t, "two")
		pass(90 * time.Second)
		s.expect(t, "one two")
	})
}

func TestAnEndlessDownloadIsCutAtTheStatedSize(t *testing.T) {
	following(t, channel.Config{}, func(t *testing.T, store *flakyStore, s *server) {
		var read int64
		store.answerPacks(func(context.Context) io.Reader {
			return readerFunc(func(buffer []byte) (int, error) {
				read += int64(len(buffer))
				return len(buffer), nil
			})
		})
		size := store.publish(t, "two").Current.Size
		pass(time.Hour)
		s.expect(t, "one")
		if read != 2*size {
			t.Errorf("read %d bytes in two tries at a pack of %d", read, size)
		}
	})
}

func TestAStalledOrTricklingDownloadTimesOut(t *testing.T) {
	for name, content := range map[string]func(context.Context) io.Reader{
		"stalled": stalling,
		"trickling": func(context.Context) io.Reader {
			return readerFunc(func([]byte) (int, error) { time.Sleep(time.Second); return 1, nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			following(t, channel.Config{}, func(t *testing.T, store *flakyStore, s *server) {
				store.answerPacks(content)
				store.publish(t, "two")
				pass(62 * time.Second)
				s.expectError(t, os.ErrDeadlineExceeded)
				store.answer(nil)
				pass(10 * time.Minute)
				s.expect(t, "one two")
			})
		})
	}
}

// slowly gives 64 KiB every ten seconds.
func slowly(data []byte) io.Reader {
	content := bytes.NewReader(data)
	return readerFunc(func(buffer []byte) (int, error) {
		buffer = buffer[:min(len(buffer), 32<<10)]
		time.Sleep(5 * time.Second)
		return content.Read(buffer)
	})
}

func TestCloseCancelsADownloadQuietly(t *testing.T) {
	following(t, channel.Config{Timeout: time.Hour}, func(t *testing.T, store *flakyStore, s *server) {
		store.answerPacks(stalling)
		store.publish(t, "two")
		pass(time.Minute)
		began := time.Now()
		s.Close()
		if time.Since(began) > 0 || s.Status().Downloads != 2 || len(s.errors) > 0 {
			t.Errorf("Close took %v; status %+v, errors %v", time.Since(began), s.Status(), s.errors)
		}
	})
}

func TestAStaleAnswerMovesNoServerBackwards(t *testing.T) {
	cache := t.TempDir()
	following(t, channel.Config{Cache: cache}, func(t *testing.T, store *flakyStore, s *server) {
		outdated := store.pointerBytes(t)
		store.publish(t, "two")
		pass(time.Minute)
		store.answer(func(context.Context, string) (io.Reader, error) { return bytes.NewReader(outdated), nil })
		pass(time.Minute)
		s.expect(t, "one two")
		s.expectError(t, channel.ErrStale)

		s.stop()
		follow(t, store, channel.Config{Cache: cache}).expect(t, "two")
	})
}

func TestAChannelThatWasMadeAgainIsFollowed(t *testing.T) {
	following(t, channel.Config{}, func(t *testing.T, store *flakyStore, s *server) {
		store.publish(t, "two")
		pass(time.Minute)
		must(t, os.RemoveAll(store.folder))
		pass(time.Minute)
		s.expectError(t, fs.ErrNotExist)
		store.publish(t, "three")
		pass(10 * time.Minute)
		s.expect(t, "one two three")
	})
}

func TestABadPointerChangesNothing(t *testing.T) {
	version := `{"sha256":"` + strings.Repeat("a", 64) + `","size":1}`
	for text, want := range map[string]error{
		"":                          loader.ErrMalformed,
		"<html>":                    loader.ErrMalformed,
		"null":                      loader.ErrMalformed,
		`{"format":2,"serial":"x"}`: channel.ErrNewerVersion,
		strings.Repeat(" ", 1<<17):  loader.ErrTooLarge,
		`{"format":1,"serial":9223372036854775807,"current":` + version + `}`:          loader.ErrMalformed,
		`{"format":1,"serial":9000000000000,"current":{"sha256":"../x","size":1}}`:     loader.ErrMalformed,
		`{"format":1,"serial":9000000000000,"current":` + version + `,"history":[{}]}`: loader.ErrMalformed,
	} {
		following(t, channel.Config{}, func(t *testing.T, store *flakyStore, s *server) {
			store.answer(func(context.Context, string) (io.Reader, error) { return strings.NewReader(text), nil })
			pass(time.Minute)
			s.expectError(t, want)
			if _, err := channel.Publish(t.Context(), store, fileOf(t, packOf(t, "lost"))); !errors.Is(err, want) {
				t.Errorf("publishing over %.20q gave %v", text, err)
			}
			store.answer(nil)
			store.publish(t, "two")
			pass(10 * time.Minute)
			s.expect(t, "one two")
		})
	}
}

func TestFollowingEndsWithThePipeline(t *testing.T) {
	following(t, channel.Config{}, func(t *testing.T, store *flakyStore, s *server) {
		s.change(func() { s.refusal = fault.ErrClosed })
		store.publish(t, "two")
		pass(time.Hour)
		if len(store.polls) != 2 || len(s.errors) > 0 {
			t.Errorf("%d polls, errors %v", len(store.polls), s.errors)
		}
	})
}

func TestWithNothingToStartOnFollowFailsInGoodTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		if _, err := tryFollow(t, store, channel.Config{}); !errors.Is(err, fs.ErrNotExist) || len(store.polls) != 1 {
			t.Errorf("an empty channel gave %v after %d polls", err, len(store.polls))
		}
		store.goDown()
		if _, err := tryFollow(t, store, channel.Config{}); !errors.Is(err, errDown) || len(store.polls) != 6 {
			t.Errorf("a store that is down gave %v after %d polls", err, len(store.polls)-1)
		}
		if _, err := tryFollow(t, store, channel.Config{Interval: -1}); err == nil || !strings.Contains(err.Error(), "Config.Interval") {
			t.Errorf("a negative interval gave %v", err)
		}

		store.publish(t, "one")
		time.AfterFunc(time.Second, func() { store.answer(nil) })
		follow(t, store, channel.Config{}).expect(t, "one")
	})
}
