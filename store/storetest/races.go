package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/greenroom/greenroom/store"
)

const (
	racers = 4
	rounds = 10
)

// race runs work once for each racer, all at the same time, and returns their errors.
func race(work func(racer int) error) []error {
	results := make([]error, racers)
	var group sync.WaitGroup
	for racer := range racers {
		group.Go(func() { results[racer] = work(racer) })
	}
	group.Wait()
	return results
}

// openRacers returns sessions that each have the map with their name.
func (f *fixture) openRacers() []*writer {
	var writers []*writer
	for racer := range racers {
		writers = append(writers, f.open(fmt.Sprint(racer), fmt.Sprint(racer)))
	}
	return writers
}

func racingClaimsHaveOneWinner(f *fixture) {
	writers := f.openRacers()
	for round := range rounds {
		keys := []string{fmt.Sprint("a", round), fmt.Sprint("b", round), fmt.Sprint("c", round)}
		if round%2 == 1 && writers[0].Expires() {
			f.openExpired("dead", time.Millisecond, keys...)
		}
		refusals := make([][]store.Owner, racers)
		f.must(errors.Join(race(func(racer int) (err error) {
			first := racer % len(keys)
			refusals[racer], err = writers[racer].Claim(f.Context(), slices.Concat(keys[first:], keys[:first]))
			return err
		})...))
		owners := f.owners()
		for _, key := range keys {
			hasKey := func(owner store.Owner) bool { return owner.Key == key }
			at := slices.IndexFunc(owners, hasKey)
			if at < 0 {
				f.Fatalf("nobody got %q", key)
			}
			for racer, w := range writers {
				if won := !slices.ContainsFunc(refusals[racer], hasKey); won != (owners[at].Session == w.Number()) {
					f.Fatalf("the owner is %+v, but session %d was refused %+v", owners[at], w.Number(), refusals[racer])
				}
			}
		}
	}
}

func racingCreationsHaveOneWinner(f *fixture) {
	writers := f.openRacers()
	for round := range rounds {
		id := fmt.Sprint("hero", round)
		var winners []store.Record
		for racer, err := range race(func(racer int) error { return writers[racer].tryCommit(record(id, fmt.Sprint(racer), "1")) }) {
			if err == nil {
				winners = append(winners, record(id, fmt.Sprint(racer), "1"))
			} else {
				f.wantError("Making a record that another has made", err, store.ErrOwned)
			}
		}
		f.wantRecords("Read", writers[0].read(store.Query{IDs: []string{id}}), winners...)
	}
}

func racingRepeatsCommitOnce(f *fixture) {
	w := f.open("a", "cave")
	for round := range uint64(rounds) {
		f.must(errors.Join(race(func(racer int) error {
			return w.Commit(f.Context(), round+1, []store.Record{record(fmt.Sprint(round, racer), "cave", "1")})
		})...))
	}
	if got := len(f.scan()); got != rounds {
		f.Fatalf("%d sequences wrote %d records", rounds, got)
	}
}

const generationSize = 50

// generation is a commit that moves every record, and gives all of them the same data.
func generation(number uint64) []store.Record {
	records := make([]store.Record, generationSize)
	for i := range records {
		records[i] = record(fmt.Sprint(i), "cave", fmt.Sprint(number))
		records[i].Square.X = int32((number + uint64(i)) % 7)
	}
	return records
}

// keepCommitting commits one generation, and then more until one fails or stop is called. The
// function wait returns the last that succeeded, and the error that ended them.
func (w *writer) keepCommitting() (stop func(), wait func() (uint64, error)) {
	w.commit(generation(w.sequence + 1)...)
	running, stop := context.WithCancel(w.f.Context())
	var group sync.WaitGroup
	var err error
	group.Go(func() {
		for err == nil && running.Err() == nil {
			err = w.tryCommit(generation(w.sequence + 1)...)
		}
	})
	w.f.Cleanup(group.Wait)
	return stop, func() (uint64, error) {
		group.Wait()
		return w.sequence, err
	}
}

func readersSeeWholeCommits(f *fixture) {
	reader := f.open("reader")
	stop, wait := f.open("a", "cave").keepCommitting()
	query := store.Query{IDs: []string{"0"}, Areas: []store.Area{
		{Map: "cave", Max: store.Square{X: 2}},
		{Map: "cave", Min: store.Square{X: 3}, Max: store.Square{X: 6}},
	}}
	for range 3 * rounds {
		for name, records := range map[string][]store.Record{"Read": reader.read(query), "Scan": f.scan()} {
			differs := func(r store.Record) bool { return string(r.Data) != string(records[0].Data) }
			if len(records) != generationSize || slices.ContainsFunc(records, differs) {
				f.Fatalf("%s saw a part of a commit:\n%s", name, describe(records))
			}
		}
	}
	stop()
	_, err := wait()
	f.must(err)
}

// nothingLandsAfterATakeover checks that a new owner's first read is the old one's last commit,
// however the map changed hands.
func nothingLandsAfterATakeover(f *fixture) {
	for round := range rounds {
		next := f.open("next")
		var old *writer
		var letGo func() error
		want := store.ErrFenced
		switch {
		case round%3 == 0 && next.Expires():
			old = f.openExpired("old", time.Millisecond, "cave")
			letGo = func() error { return nil }
		case round%3 == 1:
			old = f.open("old", "cave")
			letGo = func() error { return old.Release(f.Context(), []string{"cave"}) }
			want = store.ErrOwned
		default:
			old = f.open("old", "cave")
			letGo = func() error { return old.Close(f.Context()) }
		}
		stop, wait := old.keepCommitting()
		timeout := time.AfterFunc(patience, stop)
		f.must(letGo())
		next.claim("cave")
		first := next.read(store.Query{Areas: []store.Area{{Map: "cave", Max: store.Square{X: 6}}}})
		last, err := wait()
		timeout.Stop()
		f.wantError("The old owner's commit", err, want)
		f.wantRecords("The new owner's first read", first, generation(last)...)
		f.must(next.Close(f.Context()))
	}
}
