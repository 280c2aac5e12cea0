package loadgraph

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
)

const fileCount = 7

// simulation does random things to a graph. A seed fixes all of it but the order of maps.
type simulation struct {
	*harness
	random *rand.Rand
	// editsInPlace makes reloads part of it. Without them, every version's answers can be predicted.
	editsInPlace bool
	texts        map[string]string
	sources      []*testsource.Source
	requests     []*request
	held         []*request
	retained     []*asset.Version
	updates      []*outcome
	ran          []*Job
}

func TestRandomHistoriesKeepEveryInvariant(t *testing.T) {
	for seed := range uint64(400) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &simulation{random: rand.New(rand.NewPCG(seed, 0)), editsInPlace: seed%2 == 0, texts: map[string]string{}}
			for index := range fileCount {
				s.edit(index, false)
			}
			s.harness = newHarness(t, s.newSource(), 1+s.random.IntN(3), []int64{0, 40, plenty}[s.random.IntN(3)])
			for range 250 {
				s.act()
				s.dispatch()
				s.check()
			}
			if seed%3 > 0 {
				s.checkConvergence()
			}
			s.closeAndCheck()
		})
	}
}

func name(index int) string { return fmt.Sprint("f", index) }

// edit rewrites a file. Wanted files come later, and only a mistake needs an earlier one.
func (s *simulation) edit(index int, mistakes bool) string {
	text := fmt.Sprint(s.random.IntN(2))
	for later := index + 1; later < fileCount; later++ {
		if s.random.IntN(3) == 0 {
			text += []string{" +", " | +", " ?", " <"}[s.random.IntN(4)] + name(later)
		}
	}
	if mistakes && s.random.IntN(4) == 0 {
		text += []string{" !", " | !", " +missing", " +" + name(index)}[s.random.IntN(4)]
	}
	if mistakes && s.editsInPlace && s.random.IntN(8) == 0 {
		text += " +" + name(s.random.IntN(index+1))
	}
	s.texts[name(index)] = text
	return name(index)
}

func (s *simulation) newSource() *testsource.Source {
	s.sources = append(s.sources, testsource.New(s.texts))
	return s.sources[len(s.sources)-1]
}

func pick[T any](random *rand.Rand, from *[]T) T {
	index := random.IntN(len(*from))
	picked := (*from)[index]
	*from = slices.Delete(*from, index, index+1)
	return picked
}

func (s *simulation) act() {
	switch roll := s.random.IntN(100); {
	case roll < 15:
		r := requestFor[note](name(s.random.IntN(fileCount)))
		r.Priority, r.Version = s.random.IntN(4), s.Current()
		if len(s.retained) > 0 && s.random.IntN(2) == 0 {
			r.Version = s.retained[s.random.IntN(len(s.retained))]
		}
		s.requests, s.held = append(s.requests, s.acquire(r)), append(s.held, r)
	case roll < 28 && len(s.held) > 0:
		s.Release(&pick(s.random, &s.held).Ticket)
	case roll < 32 && len(s.held) > 0:
		s.Prioritise(&s.held[s.random.IntN(len(s.held))].Ticket, s.random.IntN(4))
	case roll < 34:
		s.retained = append(s.retained, s.Current())
		s.Current().Retain()
	case roll < 36 && len(s.retained) > 0:
		pick(s.random, &s.retained).Release()
	case roll < 38:
		s.wait(time.Second)
	case roll < 39 && len(s.updates) > 0:
		s.Abandon(&s.updates[len(s.updates)-1].Update, context.Canceled)
	case roll < 42:
		s.change()
	case roll < 71 && len(s.jobs) > 0:
		job := pick(s.random, &s.jobs)
		job.Run()
		s.ran = append(s.ran, job)
	case len(s.ran) > 0:
		s.Finish(pick(s.random, &s.ran))
	}
}

func (s *simulation) change() {
	path := s.edit(s.random.IntN(fileCount), true)
	if s.editsInPlace && s.random.IntN(4) > 0 {
		s.Current().Source.(*testsource.Source).Set(path, s.texts[path])
		s.updates = append(s.updates, s.begin(Update{Changed: []string{path}}))
	} else {
		s.updates = append(s.updates, s.begin(Update{Source: s.newSource()}))
	}
}

// predict decodes with no graph.
func (s *simulation) predict(version *asset.Version, location string) (*note, error) {
	return asset.Decode[note](context.Background(), asset.NewDirect(version.Source, (&harness{}).decoders()), location)
}

func (s *simulation) check() {
	s.checkCache()
	if s.schedule.runningLoads > s.config.Loaders {
		s.t.Fatalf("%d loads are running", s.schedule.runningLoads)
	}
	for _, in := range s.versions {
		for _, l := range in.loads {
			highest := math.MinInt
			for place := l.waiters.Front(); place != nil; place = place.Next() {
				waiter := place.Value.(*claim)
				highest = max(highest, waiter.priority)
				if waiter.parent != nil && waiter.priority != waiter.parent.priority {
					s.t.Fatalf("%s does not have its parent's priority", l.id.Location)
				}
			}
			if l.priority != highest {
				s.t.Fatalf("%s has priority %d, but its waiters have %d", l.id.Location, l.priority, highest)
			}
		}
	}
	for _, r := range s.held {
		if r.loaded != nil && r.note().disposed {
			s.t.Fatalf("%s was disposed of while held", r.ID.Location)
		}
	}
}

func (s *simulation) checkCache() {
	users := map[*entry]int{}
	var referenced, cached int64
	for _, entries := range s.cache.byID {
		for _, e := range entries {
			if e.users == 0 {
				cached += e.loaded.Size
			} else {
				referenced += e.loaded.Size
			}
			for _, dependency := range e.dependencies {
				users[dependency] += min(e.users, 1)
				if dependency.condemned || dependency.users < users[dependency] {
					s.t.Fatalf("%s is resident without %s", e.id.Location, dependency.id.Location)
				}
			}
		}
	}
	if referenced != s.cache.referencedBytes || cached != s.cache.cachedBytes || cached > 0 && s.OverLimit() {
		s.t.Fatalf("%d bytes are referenced and %d cached, but the books say %+v", referenced, cached, s.Snapshot())
	}
}

func (s *simulation) drain() {
	s.dispatch()
	for len(s.ran) > 0 {
		s.Finish(pick(s.random, &s.ran))
	}
	s.settle()
}

// checkConvergence mends every file, one reload at a time, and expects to be served what is there.
func (s *simulation) checkConvergence() {
	s.drain()
	for _, r := range s.held {
		if r.ends != 1 {
			s.t.Fatalf("the request for %s ended %d times", r.ID.Location, r.ends)
		}
	}
	if !s.editsInPlace {
		return
	}
	source := s.Current().Source.(*testsource.Source)
	for _, index := range s.random.Perm(fileCount) {
		path := s.edit(index, false)
		source.Set(path, s.texts[path])
		s.reload(path)
	}
	for index := range fileCount {
		want, _ := s.predict(s.Current(), name(index))
		s.requests = append(s.requests, s.load(name(index)))
		if got := s.requests[len(s.requests)-1]; got.err != nil || got.note().text != want.text {
			s.t.Fatalf("%s: got %v, %v, want %q", name(index), got.loaded, got.err, want.text)
		}
	}
}

func (s *simulation) closeAndCheck() {
	for _, r := range s.requests {
		if s.editsInPlace || r.ends == 0 {
			continue
		}
		if want, err := s.predict(r.version, r.ID.Location); (err == nil) != (r.err == nil) || err == nil && want.text != r.note().text {
			s.t.Fatalf("%s in version %d: got %v, %v, want %v, %v", r.ID.Location, r.version.Number, r.loaded, r.err, want, err)
		}
	}
	s.Close()
	s.drain()
	left := len(s.tickets) + len(s.versions) + len(s.cache.byID) + len(s.schedule.wanted) + len(s.schedule.probing)
	if left > 0 || !s.Idle() || s.answered != len(s.requests) {
		s.t.Fatalf("%d of %d requests were answered, and left is %+v", s.answered, len(s.requests), s.Snapshot())
	}
	for _, made := range s.made {
		if !made.disposed {
			s.t.Fatalf("%s was never disposed of", made.location)
		}
	}
	for _, source := range s.sources {
		if source.Releases() != 1 {
			s.t.Fatalf("a source was released %d times", source.Releases())
		}
	}
	for _, update := range s.updates {
		if update.ends != 1 {
			s.t.Fatalf("an update ended %d times", update.ends)
		}
	}
}
