package watch

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
)

// point makes or moves a link in one step, as deployment tools do.
func (s *studio) point(link, target string) {
	s.Helper()
	if err := os.Symlink(target, filepath.Join(s.root, "../new-link")); err != nil {
		s.Skip("needs symbolic links: ", err)
	}
	s.move("../new-link", link)
}

func TestAConfigMapsSwapReloadsItsFiles(t *testing.T) {
	s := newStudio(t, "..1/goblin", "..1/maps/town", "plain")
	s.point("..data", "..1")
	s.point("goblin", "..data/goblin")
	s.point("maps", "..data/maps")
	s.start(Config{})
	for _, next := range []string{"..2", "..3"} {
		s.write(next+"/goblin", next+"/maps/town")
		s.point("..data", next)
		s.expectOnly("goblin", "maps/town")
	}
}

func TestARootThatIsPointedElsewhereReloads(t *testing.T) {
	for _, root := range []string{"current", "current/maps", "current/maps/../maps/"} {
		s := newStudio(t, "1/maps/old", "2/maps/new")
		s.point("current", "1")
		t.Chdir(s.root)
		watcher, err := Start(s, root, Config{Debounce: 5 * time.Millisecond})
		s.must(err)
		t.Cleanup(watcher.Close)
		prefix := map[string]string{"current": "maps/"}[root]
		s.point("current", "2")
		s.expectOnly(prefix+"new", prefix+"old")
		s.write("1/maps/unseen", "2/maps/later")
		s.expectOnly(prefix + "later")
	}
}

func TestWhatLinksLeadToIsWatched(t *testing.T) {
	s := newStudio(t, "../shared/goblin", "../art/grass", "maps/town")
	s.point("goblin", "../shared/goblin")
	s.point("art", "../art")
	s.point("alias", "maps")
	s.point("future", "../shared/future")
	s.point("maps/loop", "..")
	s.point("knot", "knot")
	s.start(Config{})

	s.must(os.WriteFile(filepath.Join(s.root, "../shared/goblin"), nil, 0o644))
	s.expectOnly("goblin")
	s.write("../shared/future")
	s.expect("future")
	s.write("../art/deep/tree")
	s.expect("art/deep/tree")
	s.write("maps/town")
	s.expect("alias/town", "maps/town")

	s.must(os.Remove(filepath.Join(s.root, "alias")))
	s.expect("alias/town")
	s.write("maps/village")
	s.expect("maps/village")

	s.move("../art", "../old-art")
	s.expect("art/deep/tree", "art/grass")
	s.write("../art/sand")
	s.expect("art/sand")
}

func TestAChangeOfModeReloadsButOneOfOwnerDoesNot(t *testing.T) {
	s := newStudio(t, "goblin", "troll")
	s.start(Config{})
	_ = os.Chown(filepath.Join(s.root, "troll"), os.Getuid(), os.Getgid())
	s.must(os.Chmod(filepath.Join(s.root, "goblin"), 0o400))
	s.expectOnly("goblin")
}

func TestTheWatchOutlivesItsCallbacks(t *testing.T) {
	for _, fail := range []func(){func() { panic("oops") }, runtime.Goexit} {
		s, reported := newStudio(t), make(chan error, 100)
		s.afterReload = fail
		s.start(Config{
			Ignore: func(string) bool {
				fail()
				return true
			},
			OnError: func(err error) {
				reported <- err
				fail()
			},
		})
		for _, file := range []string{"goblin", "troll"} {
			s.write(file)
			s.expect(file)
			if ignore, reload := <-reported, <-reported; !errors.Is(ignore, fault.ErrPanic) || !errors.Is(reload, fault.ErrPanic) {
				t.Errorf("reported %v, and %v", ignore, reload)
			}
		}
	}
	if _, err := Start(nil, t.TempDir(), Config{}); err == nil {
		t.Error("a nil pipeline was accepted")
	}
}
