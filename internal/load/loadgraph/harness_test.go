package loadgraph

import (
	"errors"
	"io/fs"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

type failer interface {
	Helper()
	Fatalf(format string, arguments ...any)
}

// note is decoded from words. "+x" needs x, "?x" wants x, "<x" reads x if it is there, "*x" lists
// the folder x, "=x" makes x its identity, "|" waits for the dependencies so far, and "!" is malformed.
type note struct {
	location string
	// text has what each word stands for in its place.
	text         string
	dependencies []*note
	disposed     bool
}

// harness drives a graph on the test's goroutine.
type harness struct {
	*Graph
	t        failer
	time     time.Time
	jobs     []*Job
	freed    []*asset.Version
	answered int
	made     []*note
	// decoded and disposals are logs of locations.
	decoded, disposals []string
}

func newHarness(t failer, source fs.FS, loaders int, memoryLimit int64) *harness {
	h := &harness{t: t, time: time.Unix(0, 0)}
	h.Graph = New(Config{
		Source: source, Decoders: h.decoders(), Loaders: loaders, MemoryLimit: memoryLimit, MaxFileBytes: 1 << 10,
		Log:       slog.New(slog.DiscardHandler),
		Answered:  func() { h.answered++ },
		Published: func(*asset.Version) {},
		Freed:     func(version *asset.Version) { h.freed = append(h.freed, version) },
	})
	h.SetTime(h.time)
	return h
}

// decoders makes notes, and levels whose words are the locations of their chunks or "!problem".
func (h *harness) decoders() *asset.Decoders {
	return asset.NewDecoders(
		asset.Decoder(loader.NewDecoder(loader.DecoderConfig[note]{Decode: h.decodeNote, Dispose: h.disposeNote, Size: func(*note) int64 { return 10 }})),
		asset.Decoder(loader.NewDecoder(loader.DecoderConfig[world.Level]{Decode: func(file *loader.File) (*world.Level, error) {
			data, err := file.Bytes()
			level := &world.Level{}
			for word := range strings.FieldsSeq(string(data)) {
				if word[0] == '!' {
					level.Problems = append(level.Problems, errors.New(word[1:]))
				} else {
					level.Chunks = append(level.Chunks, world.ChunkInfo{Location: word})
				}
			}
			return level, err
		}})),
		asset.Decoder(loader.NewDecoder(loader.DecoderConfig[world.Chunk]{Decode: func(file *loader.File) (*world.Chunk, error) {
			data, err := file.Bytes()
			if string(data) == "!" {
				err = loader.ErrMalformed
			}
			return &world.Chunk{}, err
		}})),
	)
}

func (h *harness) decodeNote(file *loader.File) (*note, error) {
	h.decoded = append(h.decoded, file.Location())
	data, err := file.Bytes()
	if err != nil {
		return nil, err
	}
	made := &note{location: file.Location()}
	if err := made.parse(file, strings.Split(string(data), "|")); err != nil {
		return nil, err
	}
	h.made = append(h.made, made)
	return made, nil
}

func (n *note) parse(file *loader.File, rounds []string) error {
	var named []loader.Dependency[note]
	for word := range strings.FieldsSeq(rounds[0]) {
		switch rest := word[1:]; word[0] {
		case '!':
			return loader.ErrMalformed
		case '=':
			(*asset.File)(file).Identify([]byte(rest))
		case '+':
			named = append(named, loader.Need[note](file, rest))
		case '?':
			named = append(named, loader.Want[note](file, rest))
		case '<':
			data, _ := file.ReadFile(rest)
			n.text += "<" + string(data) + ">"
		case '*':
			names, _ := file.ReadDir(rest)
			n.text += strings.Join(names, ",")
		default:
			n.text += word
		}
	}
	file.Then(func() error {
		for _, dependency := range named {
			if value := dependency.Value(); value != nil {
				n.dependencies = append(n.dependencies, value)
				n.text += "(" + value.text + ")"
			}
		}
		if len(rounds) == 1 {
			return nil
		}
		return n.parse(file, rounds[1:])
	})
	return nil
}

func (h *harness) disposeNote(n *note) {
	if n.disposed || slices.ContainsFunc(n.dependencies, func(dependency *note) bool { return dependency.disposed }) {
		h.t.Fatalf("%s was disposed of twice, or after a dependency", n.location)
	}
	n.disposed = true
	h.disposals = append(h.disposals, n.location)
}

// request is a ticket and its outcome.
type request struct {
	asset.Ticket
	loaded *asset.Loaded
	err    error
	ends   int
	// version is the ticket's, which Acquire clears.
	version *asset.Version
}

func (r *request) note() *note { return r.loaded.Value.(*note) }

func (h *harness) acquire(r *request) *request {
	r.Done = func(loaded *asset.Loaded, err error) { r.loaded, r.err, r.ends = loaded, err, r.ends+1 }
	r.version = r.Version
	h.Acquire(&r.Ticket)
	return r
}

func requestFor[T any](location string) *request {
	return &request{Ticket: asset.Ticket{ID: asset.ID{Location: location, Type: reflect.TypeFor[T]()}}}
}

func (h *harness) ask(location string, priority int) *request {
	r := requestFor[note](location)
	r.Priority = priority
	return h.acquire(r)
}

func (h *harness) load(location string) *request {
	defer h.settle()
	return h.ask(location, 0)
}

// touch loads a note and leaves it in the cache.
func (h *harness) touch(location string) *request {
	r := h.load(location)
	h.Release(&r.Ticket)
	h.settle()
	return r
}

func (h *harness) wait(duration time.Duration) {
	h.time = h.time.Add(duration)
	h.SetTime(h.time)
}

// dispatch takes the jobs on offer, without running them.
func (h *harness) dispatch() {
	for {
		for len(h.freed) > 0 {
			version := h.freed[0]
			h.freed = h.freed[1:]
			h.Free(version)
		}
		if job := h.Next(); job != nil {
			h.jobs = append(h.jobs, job)
		} else if len(h.freed) == 0 {
			return
		}
	}
}

func (h *harness) take(index int) *Job {
	job := h.jobs[index]
	h.jobs = slices.Delete(h.jobs, index, index+1)
	return job
}

func (h *harness) step() {
	job := h.take(0)
	job.Run()
	h.Finish(job)
	h.dispatch()
}

func (h *harness) settle() {
	for h.dispatch(); len(h.jobs) > 0; {
		h.step()
	}
}

// outcome is how an update ended.
type outcome struct {
	Update
	changed []string
	err     error
	ends    int
}

func (h *harness) begin(update Update) *outcome {
	result, before := &outcome{Update: update}, h.Current()
	result.Done = func(version *asset.Version, err error) {
		result.err, result.ends = err, result.ends+1
		if version != nil {
			result.changed = version.ChangedSince(before)
		}
	}
	h.Update(&result.Update)
	return result
}

func (h *harness) swap(source fs.FS) *outcome {
	defer h.settle()
	return h.begin(Update{Source: source})
}

func (h *harness) reload(changed ...string) *outcome {
	defer h.settle()
	return h.begin(Update{Changed: changed})
}

// files makes a source from pairs of path and text.
func files(pairs ...string) *testsource.Source {
	source := testsource.New(nil)
	for pair := range slices.Chunk(pairs, 2) {
		source.Set(pair[0], pair[1])
	}
	return source
}

// expect compares a log with words, and empties it.
func (h *harness) expect(log *[]string, want string) {
	h.t.Helper()
	if got := strings.Join(*log, " "); got != want {
		h.t.Fatalf("got %q, want %q", got, want)
	}
	*log = nil
}

func (h *harness) expectText(location, want string) {
	h.t.Helper()
	if r := h.touch(location); r.err != nil {
		h.t.Fatalf("%v", r.err)
	} else if r.note().text != want {
		h.t.Fatalf("%s is %q, want %q", location, r.note().text, want)
	}
}

func (h *harness) expectError(err, want error) {
	h.t.Helper()
	if !errors.Is(err, want) {
		h.t.Fatalf("got the error %v, want %v", err, want)
	}
}
