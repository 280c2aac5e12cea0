package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/world"
)

func TestCycle(t *testing.T) {
	files := map[string]string{"self.yaml": "needs: [self.yaml]", "a.yaml": "needs: [b.yaml]", "b.yaml": "needs: [a.yaml]", "fine.yaml": "value: 3"}
	onShelf(t, greenroom.Config{Loaders: 2}, files, func(t *testing.T, s *shelf) {
		_, err := s.total("self.yaml")
		rig.Is(t, err, loader.ErrCycle)
		rig.Equal(t, "error", err.Error(), "self.yaml: dependency cycle: self.yaml -> self.yaml")

		resume := s.source.Hold(testsource.Every)
		ends, other := []*backgroundLoad{s.start("a.yaml", 0), s.start("b.yaml", 0)}, s.start("fine.yaml", 0)
		resume()
		for _, end := range ends {
			rig.Is(t, end.wait(), loader.ErrCycle)
			if text := end.err.Error(); !strings.Contains(text, "a.yaml -> b.yaml") || !strings.Contains(text, "b.yaml -> a.yaml") {
				t.Errorf("the error does not show the cycle: %s", text)
			}
		}
		rig.Is(t, other.wait(), nil)
	})
}

func TestDiamond(t *testing.T) {
	files := map[string]string{"top.yaml": "needs: [sides/left.yaml, sides/right.yaml]", "50.yaml": "value: 1"}
	files["sides/left.yaml"], files["sides/right.yaml"] = "needs: [../1.yaml]", `needs: ['..\1.yaml']`
	for index := 1; index < 50; index++ {
		files[dossierName(index)] = fmt.Sprintf("{value: 1, needs: [%s]}", dossierName(index+1))
	}
	for _, loaders := range []int{1, 8} {
		t.Run(fmt.Sprint(loaders), func(t *testing.T) {
			onShelf(t, greenroom.Config{Loaders: loaders, MemoryLimit: 1}, files, func(t *testing.T, s *shelf) {
				rig.Equal(t, "total", rig.Must(s.total("top.yaml")), 100)
				loads := s.snapshot().Loads
				rig.Equal(t, "decodes", int(loads.Decodes), len(files))
				rig.Equal(t, "reads", int(loads.Reads), len(files))
				rig.Equal(t, "first disposed of", s.disposed[0], "top.yaml")
				rig.Equal(t, "last disposed of", s.disposed[len(files)-1], "50.yaml")
			})
		})
	}
}

func TestStampede(t *testing.T) {
	onShelf(t, greenroom.Config{Loaders: 8}, numberedDossiers(1), func(t *testing.T, s *shelf) {
		gun, values := make(chan struct{}), make(chan *dossier, 64)
		for range cap(values) {
			go func() {
				<-gun
				values <- rig.Must(greenroom.Load[dossier](t.Context(), s.pipe, "0.yaml")).Value()
			}()
		}
		close(gun)
		first := <-values
		for range cap(values) - 1 {
			rig.Equal(t, "value", <-values, first)
		}
		rig.Equal(t, "reads", s.source.Reads("0.yaml"), 1)
		rig.Equal(t, "decoded", s.read(&s.made), "[0.yaml]")
	})
}

func TestPromotion(t *testing.T) {
	files := numberedDossiers(1000)
	files["999.yaml"], files["x.yaml"], files["y.yaml"] = "needs: [x.yaml, 998.yaml]", "needs: [y.yaml]", "value: 1"
	onShelf(t, greenroom.Config{Loaders: 4}, files, func(t *testing.T, s *shelf) {
		// With three loaders kept busy, the fourth shows the order.
		resumeOthers := []func(){s.source.Hold("0.yaml"), s.source.Hold("1.yaml"), s.source.Hold("2.yaml")}
		resumeFourth := s.source.Hold("3.yaml")
		room := rig.Room(t, s.pipe, greenroom.RoomConfig{})
		var tickets []*dossierTicket
		for index := range 1000 {
			tickets = append(tickets, requestDossier(room, dossierName(index), -1))
		}
		synctest.Wait()
		urgent, again := s.start("999.yaml", 10), s.start("999.yaml", -5)
		tickets[700].SetPriority(5)
		tickets[4].SetPriority(-2)
		for _, withdrawn := range tickets[100:600] {
			withdrawn.Release()
		}
		loads := s.snapshot().Loads
		rig.Equal(t, "state", tickets[999].State(), greenroom.Queued)
		rig.Equal(t, "in flight", loads.InFlightCount, 500)
		rig.Equal(t, "next", loads.InFlight[4], greenroom.LoadSnapshot{Location: "999.yaml", Type: "test.dossier", Priority: 10, Waiters: 3, Version: 1})

		resumeFourth()
		synctest.Wait()
		opened := s.source.Opened()
		rig.Equal(t, "order", fmt.Sprint(opened[4:10]), "[999.yaml 998.yaml x.yaml y.yaml 700.yaml 5.yaml]")
		rig.Equal(t, "last", opened[len(opened)-1], "4.yaml")
		rig.Equal(t, "reads", len(opened), 502)
		rig.Equal(t, "a withdrawn load was read", slices.Contains(opened, "300.yaml"), false)
		rig.Equal(t, "most reads at once", s.source.MostOpen(), 4)
		rig.Is(t, urgent.wait(), nil)
		rig.Is(t, again.wait(), nil)
		for _, resume := range resumeOthers {
			resume()
		}
	})
}

func TestLoadingModeHurriesRequests(t *testing.T) {
	onShelf(t, greenroom.Config{Loaders: 1}, numberedDossiers(3), func(t *testing.T, s *shelf) {
		room, resume := rig.Room(t, s.pipe, greenroom.RoomConfig{}), s.source.Hold("0.yaml")
		s.start("0.yaml", 0)
		s.start("1.yaml", 100)
		requestDossier(room, "2.yaml", 0)
		room.SetLoading(true)
		rig.Tick(room)
		resume()
		rig.Equal(t, "order", s.read(&s.made), "[0.yaml 2.yaml 1.yaml]")
	})
}

func TestResultsArriveOnlyInTick(t *testing.T) {
	onShelf(t, greenroom.Config{}, numberedDossiers(3), func(t *testing.T, s *shelf) {
		room := rig.Room(t, s.pipe, greenroom.RoomConfig{})
		greenroom.Request(room, "2.yaml", greenroom.RequestConfig[dossier]{OnResult: func(*dossier, error) { panic("deliberate") }})
		ticket := requestDossier(room, "2.yaml", 0)
		synctest.Wait()
		rig.Equal(t, "state before the tick", ticket.State(), greenroom.Loading)
		rig.Equal(t, "value before the tick", ticket.Value(), nil)
		rig.Tick(room)
		rig.Tick(room)
		rig.Equal(t, "state", ticket.State(), greenroom.Ready)
		rig.Equal(t, "value", ticket.Value().Value, 2)
		rig.Equal(t, "callback", *ticket, dossierTicket{ticket.Ticket, 1, ticket.Value(), nil})
	})
}

func TestDerivedDataIsBuiltOncePerChunk(t *testing.T) {
	type census struct{ objects int }
	built := 0
	derive := loader.Derive(func(chunk *world.Chunk) (*census, error) {
		built++
		return &census{len(chunk.Objects)}, nil
	})
	tmx := func(objects string) string {
		return `<map orientation="orthogonal" width="4" height="4" tilewidth="8" tileheight="8"><objectgroup name="o">` + objects + `</objectgroup></map>`
	}
	files := map[string]string{"cave.tmx": tmx(`<object id="1" x="1" y="1"/>`)}
	onShelf(t, greenroom.Config{Decoders: []loader.Decoder{derive}}, files, func(t *testing.T, s *shelf) {
		location := rig.Must(greenroom.Load[world.Level](t.Context(), s.pipe, "cave.tmx")).Value().Chunks[0].Location
		rig.Must(greenroom.Load[world.Chunk](t.Context(), s.pipe, location))
		reads := len(s.source.Opened())
		count := func() int { return rig.Must(greenroom.Load[census](t.Context(), s.pipe, location)).Value().objects }
		rig.Equal(t, "objects", count()+count(), 2)
		rig.Equal(t, "reads", len(s.source.Opened()), reads)
		rig.Is(t, s.pipe.Reload(t.Context()), nil)
		rig.Equal(t, "builds", built, 1)
		s.source.Set("cave.tmx", tmx(`<object id="1" x="1" y="1"/><object id="2" x="2" y="1"/>`))
		rig.Is(t, s.pipe.Reload(t.Context(), "cave.tmx"), nil)
		rig.Equal(t, "objects after a reload", count(), 2)
	})
}
