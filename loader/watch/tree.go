package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"
)

// tree remembers what the watched folders hold, because the system watches one folder at a time,
// and says nothing of the files inside a folder that moves.
type tree struct {
	root     string
	tops     []string
	ignore   func(location string) bool
	notifier *fsnotify.Watcher

	// folders maps each watched folder to the locations directly in it.
	folders map[string]map[string]bool
	// touched holds the locations that events have named since the last refresh.
	touched map[string]bool
}

func newTree(root string, config Config) (*tree, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	t := &tree{
		root: root, tops: slices.Clone(config.Folders), ignore: config.Ignore,
		folders: map[string]map[string]bool{}, touched: map[string]bool{},
	}
	for _, top := range t.tops {
		if info, err := os.Stat(t.onDisk(top)); err != nil {
			return nil, err
		} else if !info.IsDir() {
			return nil, fmt.Errorf("%s is not a folder", t.onDisk(top))
		}
	}
	if t.notifier, err = fsnotify.NewWatcher(); err != nil {
		return nil, err
	}
	t.touchAll()
	if _, err := t.refresh(); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *tree) close() { _ = t.notifier.Close() }

func (t *tree) onDisk(location string) string {
	return filepath.Join(t.root, filepath.FromSlash(location))
}

// touch notes an event's file, and reports whether it matters.
func (t *tree) touch(name string) bool {
	relative, err := filepath.Rel(t.root, name)
	location := filepath.ToSlash(relative)
	if err != nil || !slices.Contains(t.tops, location) && t.ignore(location) {
		return false
	}
	t.touched[location] = true
	return true
}

func (t *tree) touchAll() {
	for _, top := range t.tops {
		t.touched[top] = true
	}
}

// awaitLostFolders reports whether a top folder is gone, and has the next refresh look for it.
// Nothing watches its parent, so no event would announce its return.
func (t *tree) awaitLostFolders() bool {
	for _, top := range t.tops {
		if t.folders[top] == nil {
			t.touched[top] = true
		}
	}
	return len(t.touched) > 0
}

// refresh returns the files that were or now are at or below the touched locations, sorted. An
// editor's temporary file, which came and went in between, is not among them.
func (t *tree) refresh() ([]string, error) {
	changed := map[string]bool{}
	// All old watches go first: a folder that moved within the tree would keep its old name.
	for location := range t.touched {
		t.forget(location, changed)
	}
	var problems error
	for location := range t.touched {
		problems = errors.Join(problems, t.scan(location, changed))
	}
	clear(t.touched)
	return slices.Sorted(maps.Keys(changed)), problems
}

func (t *tree) forget(location string, changed map[string]bool) {
	siblings := t.folders[path.Dir(location)]
	if children, isFolder := t.folders[location]; isFolder {
		for child := range children {
			t.forget(child, changed)
		}
		delete(t.folders, location)
		// The system has already dropped the watch of a folder that was deleted.
		_ = t.notifier.Remove(t.onDisk(location))
	} else if siblings[location] {
		changed[location] = true
	}
	delete(siblings, location)
}

func (t *tree) scan(location string, changed map[string]bool) error {
	stat, siblings := os.Lstat, t.folders[path.Dir(location)]
	if slices.Contains(t.tops, location) {
		stat = os.Stat
	} else if siblings == nil || t.ignore(location) {
		return nil
	}
	info, err := stat(t.onDisk(location))
	if err != nil {
		return unlessGone(err)
	}
	if siblings != nil && location != "." {
		siblings[location] = true
	}
	if !info.IsDir() {
		changed[location] = true
		return nil
	}
	if t.folders[location] != nil {
		return nil
	}
	// The watch comes before the listing, so that no file slips between them.
	t.folders[location] = map[string]bool{}
	if err := t.notifier.Add(t.onDisk(location)); err != nil {
		if unlessGone(err) == nil {
			delete(t.folders, location)
			delete(siblings, location)
			return nil
		}
		return fmt.Errorf("%s: %w", location, err)
	}
	entries, err := os.ReadDir(t.onDisk(location))
	err = unlessGone(err)
	for _, entry := range entries {
		err = errors.Join(err, t.scan(path.Join(location, entry.Name()), changed))
	}
	return err
}

// unlessGone drops the error of a file that is not there for this process, and so for no loader.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
