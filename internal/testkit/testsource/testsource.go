// Package testsource is a source of content for tests: files in memory that a test can change, and
// whose reads it can hold open, fail and count. It starts no goroutine. Under testing/synctest, make
// it inside the bubble.
package testsource

import (
	"io/fs"
	"slices"
	"testing/fstest"
)

// Source is an fs.FS and a loader.VersionSource. It is safe on any goroutine.
type Source struct {
	// Name is the name of the version. Set it before the source is used.
	Name string

	// turn holds the state while nobody uses it.
	turn chan *state
}

type state struct {
	files    fstest.MapFS
	holds    map[string]chan struct{}
	failures map[string]error

	opened         []string
	open, mostOpen int
	releases       int
}

// Every stands for every path in Hold and Fail.
const Every = "*"

// New returns a source with files, by path.
func New(files map[string]string) *Source {
	source := &Source{turn: make(chan *state, 1)}
	source.turn <- &state{files: fstest.MapFS{}, holds: map[string]chan struct{}{}, failures: map[string]error{}}
	for path, text := range files {
		source.Set(path, text)
	}
	return source
}

func (s *Source) with(use func(*state)) {
	held := <-s.turn
	defer func() { s.turn <- held }()
	use(held)
}

// Set writes a file.
func (s *Source) Set(path, text string) {
	s.with(func(s *state) { s.files[path] = &fstest.MapFile{Data: []byte(text)} })
}

// Remove deletes a file.
func (s *Source) Remove(path string) { s.with(func(s *state) { delete(s.files, path) }) }

// Fail makes reads of path fail with err, or work again if err is nil.
func (s *Source) Fail(path string, err error) { s.with(func(s *state) { s.failures[path] = err }) }

// Hold makes reads of path block until resume is called, which may happen more than once. A held
// read gives the file as it was when the read began. A second Hold of a path takes the reads that
// begin after it, so Hold(path)() lets those pass while the earlier ones stay held.
func (s *Source) Hold(path string) (resume func()) {
	gate, resumed := make(chan struct{}), false
	s.with(func(s *state) { s.holds[path] = gate })
	return func() {
		s.with(func(s *state) {
			if !resumed {
				resumed = true
				close(gate)
			}
			if s.holds[path] == gate {
				delete(s.holds, path)
			}
		})
	}
}

// Open begins a read.
func (s *Source) Open(path string) (file fs.File, err error) {
	var gates []chan struct{}
	s.with(func(s *state) {
		s.opened = append(s.opened, path)
		s.open++
		s.mostOpen = max(s.mostOpen, s.open)
		file, err = s.files.Open(path)
		for _, key := range []string{Every, path} {
			if gate := s.holds[key]; gate != nil {
				gates = append(gates, gate)
			}
			if failure := s.failures[key]; failure != nil {
				file, err = nil, &fs.PathError{Op: "open", Path: path, Err: failure}
			}
		}
	})
	for _, gate := range gates {
		<-gate
	}
	s.with(func(s *state) { s.open-- })
	return file, err
}

// Opened lists the paths of all reads, in the order in which they began.
func (s *Source) Opened() (paths []string) {
	s.with(func(s *state) { paths = slices.Clone(s.opened) })
	return paths
}

// Reads counts the reads of path that have begun.
func (s *Source) Reads(path string) int {
	return len(slices.DeleteFunc(s.Opened(), func(opened string) bool { return opened != path }))
}

// MostOpen is the highest number of reads that were held at once.
func (s *Source) MostOpen() (count int) {
	s.with(func(s *state) { count = s.mostOpen })
	return count
}

// VersionName returns Name.
func (s *Source) VersionName() string { return s.Name }

// Release counts its calls.
func (s *Source) Release() { s.with(func(s *state) { s.releases++ }) }

// Releases counts the calls of Release.
func (s *Source) Releases() (count int) {
	s.with(func(s *state) { count = s.releases })
	return count
}
