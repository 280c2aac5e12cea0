package channel_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom/loader/channel"
)

var (
	oldKey   = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))
	newKey   = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, 32))
	otherKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{3}, 32))
)

func trusting(t *testing.T, key ed25519.PrivateKey) channel.Config {
	return channel.Config{Cache: t.TempDir(), Keys: []ed25519.PublicKey{key.Public().(ed25519.PublicKey)}}
}

func (s *flakyStore) signedBy(keys ...ed25519.PrivateKey) channel.Publisher {
	return channel.Publisher{Store: s.WritableStore, Keys: keys, Unsigned: len(keys) == 0}
}

func (s *flakyStore) publishSigned(t *testing.T, edition string, keys ...ed25519.PrivateKey) channel.Pointer {
	t.Helper()
	pointer, err := s.signedBy(keys...).Publish(t.Context(), fileOf(t, packOf(t, edition)))
	must(t, err)
	return pointer
}

func edit(t *testing.T, path, pattern, replacement string) {
	t.Helper()
	before, err := os.ReadFile(path)
	after := regexp.MustCompile(pattern).ReplaceAll(before, []byte(replacement))
	if bytes.Equal(before, after) {
		t.Fatalf("%s does not match %s: %v", path, pattern, err)
	}
	must(t, os.WriteFile(path, after, 0o644))
}

func TestAFollowerWithKeysSaysWhyItRefuses(t *testing.T) {
	alter := func(pattern, replacement string) func(*testing.T, *flakyStore) {
		return func(t *testing.T, store *flakyStore) {
			store.publishSigned(t, "bad", oldKey)
			edit(t, filepath.Join(store.folder, pointerName), pattern, replacement)
		}
	}
	for _, test := range []struct {
		why   string
		forge func(*testing.T, *flakyStore)
	}{
		{"is not signed", func(t *testing.T, store *flakyStore) { store.publishSigned(t, "bad") }},
		{"signed by key ed4928c628d1, and not by 8a88e3dd7409", func(t *testing.T, store *flakyStore) { store.publishSigned(t, "bad", otherKey) }},
		{"altered after key 8a88e3dd7409", alter(`"serial":(\d+)\d{4}`, `"serial":${1}9999`)},
		{"altered", alter(`"current":{"sha256":"\w{8}`, `"current":{"sha256":"00000000`)},
		{"altered", alter(`"history":\[{"sha256":"\w{8}`, `"history":[{"sha256":"00000000`)},
		{"altered", alter(`"history":\[.*?\],`, ``)},
		{"altered", alter(`"size":`, `"size":1`)},
		{"altered", alter(`"published":"2000`, `"published":"2001`)},
		{"altered", alter(`"value":"[^"]*"`, `"value":""`)},
		{"and not by", alter(`"key":"[^"]*"`, `"key":"AA=="`)},
	} {
		synctest.Test(t, func(t *testing.T) {
			store, config := newStore(t), trusting(t, oldKey)
			store.publishSigned(t, "one", oldKey)
			s := follow(t, store, config)
			test.forge(t, store)
			pass(5 * time.Minute)
			if status := s.Status(); !errors.Is(status.Err, channel.ErrSignature) || !strings.Contains(status.Err.Error(), test.why) || status.Wanted != status.Current {
				t.Errorf("status %+v, want %q", status, test.why)
			}
			if _, err := tryFollow(t, store, trusting(t, oldKey)); !errors.Is(err, channel.ErrSignature) {
				t.Errorf("a newcomer got %v", err)
			}
			// A neighbour without keys takes whatever it can.
			_, _ = tryFollow(t, store, channel.Config{Cache: config.Cache})
			follow(t, store, config).expect(t, "one")

			store.publishSigned(t, "two", oldKey)
			pass(45 * time.Second)
			s.expect(t, "one two")
		})
	}
}

func TestKeysAreAdoptedAndRotatedWithoutAGap(t *testing.T) {
	following(t, channel.Config{}, func(t *testing.T, store *flakyStore, keyless *server) {
		sign := func(keys ...ed25519.PrivateKey) {
			t.Helper()
			_, err := store.signedBy(keys...).Sign(t.Context())
			must(t, err)
		}
		sign(oldKey)
		before := follow(t, store, trusting(t, oldKey))
		sign(oldKey, newKey)
		after := follow(t, store, trusting(t, newKey))
		store.publishSigned(t, "two", oldKey, newKey)
		pass(time.Minute)
		must(t, errors.Join(before.Status().Err, after.Status().Err))

		_, err := store.signedBy(newKey).Rollback(t.Context(), "")
		must(t, err)
		pass(time.Minute)
		before.expect(t, "one two")
		before.expectError(t, channel.ErrSignature)
		after.expect(t, "one two one")
		keyless.expect(t, "one two one")
	})
}

func TestASignatureNeverVouchesForAForgedHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(t)
		publisher := store.signedBy(oldKey)
		store.publishSigned(t, "one", oldKey)
		if _, err := channel.Publish(t.Context(), store, fileOf(t, packOf(t, "two"))); !errors.Is(err, channel.ErrSignature) {
			t.Errorf("publishing without the key gave %v", err)
		}
		forged := packOf(t, "forged")
		store.force(t, forged, digestOf(forged), len(forged))
		if _, err := publisher.Sign(t.Context()); !errors.Is(err, channel.ErrSignature) {
			t.Errorf("signing an altered pointer gave %v", err)
		}
		lost := store.publishSigned(t, "two", oldKey)
		_, err := publisher.Sign(t.Context())
		must(t, err)
		if _, err := publisher.Rollback(t.Context(), ""); !errors.Is(err, channel.ErrSignature) || len(lost.History) != 2 {
			t.Errorf("rolling back in %+v gave %v", lost.History, err)
		}
		must(t, os.Truncate(filepath.Join(store.folder, "packs", lost.Current.SHA256+".pack"), 10))
		if s, err := tryFollow(t, store, trusting(t, oldKey)); err == nil {
			t.Errorf("a server fell back on %q", s.editions)
		}

		edit(t, filepath.Join(store.folder, pointerName), `"serial":`, `"serial":900`)
		if _, err := publisher.Publish(t.Context(), fileOf(t, packOf(t, "two"))); err == nil || !strings.Contains(err.Error(), "future") {
			t.Errorf("publishing over a forged serial gave %v", err)
		}
	})
}

func TestThePointerInTheCacheNeedsItsSignatureToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, config := newStore(t), trusting(t, oldKey)
		store.publishSigned(t, "one", oldKey)
		bad := store.publishSigned(t, "bad", oldKey).Current
		must(t, os.Truncate(filepath.Join(store.folder, "packs", bad.SHA256+".pack"), 10))
		follow(t, store, config).expect(t, "one")
		store.goDown()
		follow(t, store, config).expect(t, "one")

		pointers, _ := filepath.Glob(filepath.Join(config.Cache, "v1", "channel-*.json"))
		edit(t, pointers[0], `,"signatures":\[.*?\]`, ``)
		s, err := tryFollow(t, store, config)
		if !errors.Is(err, errDown) {
			t.Errorf("got %v", err)
		}
		s.expectError(t, channel.ErrSignature)
	})
}

// OpenSSL made the fixture's signature, from the text that docs/channels.md specifies.
func TestFormatOnesSignatureHoldsForEver(t *testing.T) {
	store := newStore(t)
	must(t, os.CopyFS(store.folder, os.DirFS("testdata/v1/channel")))
	signed, err := os.ReadFile("testdata/v1/signed.json")
	must(t, errors.Join(err, os.WriteFile(filepath.Join(store.folder, pointerName), signed, 0o644)))
	follow(t, store, trusting(t, oldKey)).expect(t, "two")
}

// OpenSSL wrote these keys.
func TestKeyFiles(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join("testdata/keys", name))
		must(t, err)
		return string(text)
	}
	public := read("ed25519.pub")
	for text, want := range map[string]int{public: 1, "\ufeff" + strings.ReplaceAll(public, "\n", "\r\n"): 1, "# old\n" + public + "\n# new\n" + strings.TrimSpace(public): 2} {
		if keys, err := channel.ParsePublicKeys([]byte(text)); len(keys) != want || channel.KeyName(keys[0]) != "fc4981c5d6d0" {
			t.Errorf("%q gave %d keys, %v", text, len(keys), err)
		}
	}
	for text, want := range map[string]string{
		"ssh-ed25519 AAAA": "no line -----BEGIN PUBLIC KEY",
		strings.Replace(public, "MCow", "M!ow", 1) + public: "damaged",
		public + read("p256.pub"):                           "key 2 is not an Ed25519 key",
		strings.ReplaceAll(public, "PUBLIC", "PRIVATE"):     `found "PRIVATE KEY"`,
	} {
		if _, err := channel.ParsePublicKeys([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
	if _, err := tryFollow(t, newStore(t), channel.Config{Keys: []ed25519.PublicKey{[]byte(public)}}); err == nil || !strings.Contains(err.Error(), "Config.Keys[0]") {
		t.Errorf("a key that was not parsed gave %v", err)
	}
}
