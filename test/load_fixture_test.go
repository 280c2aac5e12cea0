package test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
)

// dossier is an asset with dependencies, which can be told to misbehave.
type dossier struct {
	Value int      `json:"value"`
	Needs []string `json:"needs"`
	// Fault is "panic", "goexit", "nil", "size" or "dispose".
	Fault string `json:"fault"`

	location string
	// total is its value and those of its dependencies.
	total int
}

// shelf is a pipeline over a source of dossiers, with a record of what its decoder did.
type shelf struct {
	t      *testing.T
	source *testsource.Source
	pipe   *greenroom.Pipeline

	mutex          sync.Mutex
	made, disposed []string
}

// onShelf runs a scenario on virtual time. Afterwards, every value that was made must have been
// disposed of, and the source released.
func onShelf(t *testing.T, config greenroom.Config, files map[string]string, scenario func(t *testing.T, s *shelf)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &shelf{t: t, source: testsource.New(files)}
		config.Source = s.source
		config.Decoders = append(config.Decoders, loader.NewDecoder(loader.DecoderConfig[dossier]{
			Decode: s.decode,
			Size: func(d *dossier) int64 {
				d.misbehave("size")
				return 100
			},
			Dispose: func(d *dossier) {
				s.note(&s.disposed, d.location)
				d.misbehave("dispose")
			},
		}))
		t.Cleanup(func() {
			if made, disposed := slices.Sorted(slices.Values(s.made)), slices.Sorted(slices.Values(s.disposed)); !slices.Equal(made, disposed) {
				t.Errorf("made %v, but disposed of %v", made, disposed)
			}
			rig.Equal(t, "releases of the source", s.source.Releases(), 1)
		})
		s.pipe = rig.New(t, config)
		scenario(t, s)
	})
}

func (d *dossier) misbehave(fault string) {
	if d.Fault == fault {
		panic("deliberate")
	}
}

func (s *shelf) decode(file *loader.File) (*dossier, error) {
	d := &dossier{location: file.Location()}
	if err := file.Unmarshal(d); err != nil || d.Fault == "nil" {
		return nil, err
	}
	if d.misbehave("panic"); d.Fault == "goexit" {
		runtime.Goexit()
	}
	var needs []loader.Dependency[dossier]
	for _, location := range d.Needs {
		needs = append(needs, loader.Need[dossier](file, file.Resolve(location)))
	}
	file.Then(func() error {
		d.total = d.Value
		for _, need := range needs {
			d.total += need.Value().total
		}
		return nil
	})
	s.note(&s.made, d.location)
	return d, nil
}

func (s *shelf) note(log *[]string, location string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	*log = append(*log, location)
}

// read returns a log once the pipeline has nothing left to do.
func (s *shelf) read(log *[]string) string {
	synctest.Wait()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return fmt.Sprint(*log)
}

func (s *shelf) snapshot() greenroom.Snapshot {
	synctest.Wait()
	return rig.Must(s.pipe.Snapshot(s.t.Context()))
}

// total loads a dossier and releases it.
func (s *shelf) total(location string) (int, error) {
	held, err := greenroom.Load[dossier](s.t.Context(), s.pipe, location)
	if err != nil {
		return 0, err
	}
	defer held.Release()
	return held.Value().total, nil
}

// backgroundLoad is a Load on a goroutine of its own.
type backgroundLoad struct {
	cancel context.CancelFunc
	done   chan struct{}
	held   *greenroom.Asset[dossier]
	err    error
}

// start begins a Load, and lets it get as far as it can.
func (s *shelf) start(location string, priority int) *backgroundLoad {
	ctx, cancel := context.WithCancel(s.t.Context())
	load := &backgroundLoad{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(load.done)
		load.held, load.err = greenroom.LoadWith[dossier](ctx, s.pipe, location, greenroom.LoadConfig{Priority: priority})
	}()
	synctest.Wait()
	return load
}

func (l *backgroundLoad) wait() error {
	<-l.done
	return l.err
}

// dossierTicket is a room's request, and what its callback was told.
type dossierTicket struct {
	*greenroom.Ticket[dossier]
	calls int
	value *dossier
	err   error
}

func requestDossier(room *greenroom.Room, location string, priority int) *dossierTicket {
	ticket := &dossierTicket{}
	ticket.Ticket = greenroom.Request(room, location, greenroom.RequestConfig[dossier]{
		Priority: priority,
		OnResult: func(value *dossier, err error) { ticket.calls, ticket.value, ticket.err = ticket.calls+1, value, err },
	})
	return ticket
}

func dossierName(index int) string { return fmt.Sprintf("%d.yaml", index) }

// numberedDossiers returns files whose value is their number.
func numberedDossiers(count int) map[string]string {
	files := map[string]string{}
	for index := range count {
		files[dossierName(index)] = fmt.Sprint("value: ", index)
	}
	return files
}
