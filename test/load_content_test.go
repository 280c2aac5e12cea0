package test

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

func TestReloadRacesAWrite(t *testing.T) {
	// Each way of bringing in a version returns the source that it will be read from.
	for name, prepare := range map[string]func(s *shelf, text string) (*testsource.Source, func() error){
		"Reload": func(s *shelf, text string) (*testsource.Source, func() error) {
			s.source.Set("a.json", text)
			return s.source, func() error { return s.pipe.Reload(s.t.Context(), "a.json") }
		},
		"Swap": func(s *shelf, text string) (*testsource.Source, func() error) {
			source := testsource.New(map[string]string{"a.json": text})
			return source, func() error { return s.pipe.Swap(s.t.Context(), source) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			config := greenroom.Config{Loaders: 2, Logger: slog.New(slog.NewTextHandler(&log, nil))}
			onShelf(t, config, map[string]string{"a.json": `{"value": 1}`}, func(t *testing.T, s *shelf) {
				room := rig.Room(t, s.pipe, greenroom.RoomConfig{Follow: true})
				ticket := requestDossier(room, "a.json", 0)
				expect := func(value, version, calls int) {
					t.Helper()
					for range 3 {
						rig.Tick(room)
					}
					rig.Equal(t, "loaded", rig.Must(s.total("a.json")), value)
					rig.Equal(t, "in the room", ticket.Value().Value, value)
					rig.Equal(t, "version", s.pipe.Version().Number, version)
					rig.Equal(t, "callbacks", ticket.calls, calls)
				}
				expect(1, 1, 1)

				_, bringIn := prepare(s, `{"value": 2`)
				rig.Is(t, bringIn(), loader.ErrMalformed)
				expect(1, 1, 1)
				const report = "a.json:1: malformed: unexpected end of JSON input"
				rig.Equal(t, "snapshot", s.snapshot().Content.LastRefusal.Error, report)
				rig.Equal(t, "logged", strings.Contains(log.String(), report), true)

				source, bringInThird := prepare(s, `{"value": 3}`)
				resume, third := source.Hold("a.json"), make(chan error, 1)
				go func() { third <- bringInThird() }()
				rig.Equal(t, "updating", s.snapshot().Content.Updating, true)
				source.Hold("a.json")()
				_, bringIn = prepare(s, `{"value": 4}`)
				rig.Is(t, bringIn(), nil)
				rig.Is(t, <-third, greenroom.ErrSuperseded)
				expect(4, 2, 2)
				resume()
				expect(4, 2, 2)
			})
		})
	}
}

func TestARoomKeepsItsVersionUntilItCloses(t *testing.T) {
	onShelf(t, greenroom.Config{}, numberedDossiers(3), func(t *testing.T, s *shelf) {
		old := rig.Room(t, s.pipe, greenroom.RoomConfig{})
		unchanged, changed := requestDossier(old, "0.yaml", 0), requestDossier(old, "1.yaml", 0)
		rig.Tick(old)
		next := testsource.New(map[string]string{"0.yaml": "value: 0", "1.yaml": "value: 11", "2.yaml": "value: 12"})
		next.Name = "autumn"
		rig.Is(t, s.pipe.Swap(t.Context(), next), nil)

		fresh := rig.Room(t, s.pipe, greenroom.RoomConfig{})
		late, lateFresh, shared := requestDossier(old, "2.yaml", 0), requestDossier(fresh, "2.yaml", 0), requestDossier(fresh, "0.yaml", 0)
		rig.Tick(old, fresh)
		rig.Equal(t, "values", [3]int{changed.Value().Value, late.Value().Value, lateFresh.Value().Value}, [3]int{1, 2, 12})
		rig.Equal(t, "an unchanged asset", shared.Value(), unchanged.Value())
		rig.Equal(t, "versions", fmt.Sprint(s.snapshot().Content.Versions), "[{{2 autumn} 1} {{1 } 1}]")
		rig.Equal(t, "releases", s.source.Releases(), 0)

		old.Close()
		rig.Equal(t, "versions", fmt.Sprint(s.snapshot().Content.Versions), "[{{2 autumn} 1}]")
		rig.Equal(t, "releases", s.source.Releases(), 1)
		rig.Equal(t, "disposals", len(s.disposed), 2)
	})
}

func TestTicketsMoveTogetherWithTheirRoom(t *testing.T) {
	onShelf(t, greenroom.Config{Loaders: 4}, numberedDossiers(4), func(t *testing.T, s *shelf) {
		var (
			tickets []*dossierTicket
			seen    []int
		)
		room := rig.Room(t, s.pipe, greenroom.RoomConfig{Follow: true})
		greenroom.Request(room, "1.yaml", greenroom.RequestConfig[dossier]{OnResult: func(*dossier, error) {
			if seen = nil; len(tickets) == 3 {
				for _, ticket := range tickets {
					seen = append(seen, ticket.Value().Value)
				}
			}
		}})
		tickets = append(tickets, requestDossier(room, "0.yaml", 0), requestDossier(room, "2.yaml", 0))
		rig.Tick(room)
		// This one is still being read from the old version when the room moves.
		resumeOld := s.source.Hold("3.yaml")
		tickets = append(tickets, requestDossier(room, "3.yaml", 0))
		next := testsource.New(map[string]string{"0.yaml": "value: 0", "1.yaml": "value: 11", "2.yaml": "value: 12", "3.yaml": "value: 13"})
		resumeNew := next.Hold("3.yaml")
		rig.Is(t, s.pipe.Swap(t.Context(), next), nil)
		for range 5 {
			rig.Tick(room)
		}
		rig.Equal(t, "value while one is missing", tickets[1].Value().Value, 2)

		resumeNew()
		rig.Until(t, func() bool { return room.Version().Number == 2 }, room)
		resumeOld()
		rig.Tick(room)
		rig.Equal(t, "what the first callback saw", fmt.Sprint(seen), "[0 12 13]")
		rig.Equal(t, "callbacks", [3]int{tickets[0].calls, tickets[1].calls, tickets[2].calls}, [3]int{1, 2, 1})
		rig.Equal(t, "referenced", s.snapshot().Loads.ReferencedAssets, 4)
	})
}

func TestManyTicketsFollowWithinTheBudgetAndPastTheQueueLimit(t *testing.T) {
	files := numberedDossiers(300)
	onShelf(t, greenroom.Config{MaxQueuedLoads: 20}, files, func(t *testing.T, s *shelf) {
		room := rig.Room(t, s.pipe, greenroom.RoomConfig{Follow: true})
		var tickets []*dossierTicket
		for index := range len(files) {
			tickets = append(tickets, requestDossier(room, dossierName(index), 0))
			synctest.Wait()
		}
		rig.Tick(room)
		// The second version comes while the room is part of the way to the first.
		for _, value := range []string{"value: -1", "value: -2"} {
			for index := 0; index < len(files); index += 2 {
				files[dossierName(index)] = value
			}
			rig.Is(t, s.pipe.Swap(t.Context(), testsource.New(files)), nil)
			for range 2 {
				rig.Equal(t, "work is left", room.Tick(greenroom.Budget{Steps: 1}).Backlog > 0, true)
				synctest.Wait()
			}
		}
		rig.Until(t, func() bool { return room.Version().Number == 3 }, room)
		for index, ticket := range tickets {
			want := [][2]int{{-2, 2}, {index, 1}}[index%2]
			rig.Equal(t, "value and callbacks", [2]int{ticket.Value().Value, ticket.calls}, want)
		}
		rig.Equal(t, "referenced", s.snapshot().Loads.ReferencedAssets, len(files))
	})
}

func TestASwapThatIsGivenUpChangesNothing(t *testing.T) {
	onShelf(t, greenroom.Config{}, numberedDossiers(2), func(t *testing.T, s *shelf) {
		rig.Must(s.total("1.yaml"))
		next := testsource.New(map[string]string{"1.yaml": "value: 11"})
		resume := next.Hold("1.yaml")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		rig.Is(t, s.pipe.Swap(ctx, next), context.DeadlineExceeded)
		resume()
		synctest.Wait()
		rig.Equal(t, "value", rig.Must(s.total("1.yaml")), 1)
		rig.Equal(t, "releases", next.Releases(), 1)
		rig.Is(t, s.pipe.Reload(t.Context(), "../1.yaml"), loader.ErrLocation)
	})
}

func TestAWorldMayLoseAMapButNotBreakOne(t *testing.T) {
	const tmx = `<map orientation="orthogonal" width="4" height="4" tilewidth="8" tileheight="8"/>`
	const both, one = `{"maps": [{"fileName": "a.tmx"}, {"fileName": "b.tmx", "x": 32}]}`, `{"maps": [{"fileName": "a.tmx"}]}`
	onShelf(t, greenroom.Config{}, map[string]string{"w.world": both, "a.tmx": tmx, "b.tmx": tmx}, func(t *testing.T, s *shelf) {
		for _, chunk := range rig.Must(greenroom.Load[world.Level](t.Context(), s.pipe, "w.world")).Value().Chunks {
			rig.Must(greenroom.Load[world.Chunk](t.Context(), s.pipe, chunk.Location))
		}
		swap := func(files map[string]string) error { return s.pipe.Swap(t.Context(), testsource.New(files)) }
		rig.Is(t, swap(map[string]string{"w.world": both, "a.tmx": tmx, "b.tmx": tmx[:20]}), loader.ErrMalformed)
		rig.Is(t, swap(map[string]string{"w.world": both, "a.tmx": tmx}), fs.ErrNotExist)
		rig.Is(t, swap(nil), fs.ErrNotExist)

		s.source.Remove("b.tmx")
		rig.Is(t, s.pipe.Reload(t.Context(), "b.tmx"), fs.ErrNotExist)
		rig.Equal(t, "version", s.pipe.Version().Number, 1)
		rig.Is(t, swap(map[string]string{"w.world": one, "a.tmx": tmx}), nil)
	})
}
