package test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
)

func TestReleaseDuringLoad(t *testing.T) {
	onShelf(t, greenroom.Config{}, numberedDossiers(2), func(t *testing.T, s *shelf) {
		room := rig.Room(t, s.pipe, greenroom.RoomConfig{})
		resume := s.source.Hold("0.yaml")
		reading, undelivered, blocked := requestDossier(room, "0.yaml", 0), requestDossier(room, "1.yaml", 0), s.start("0.yaml", 0)
		rig.Equal(t, "state", reading.State(), greenroom.Loading)

		reading.Release()
		undelivered.Release()
		blocked.cancel()
		rig.Is(t, blocked.wait(), context.Canceled)
		synctest.Wait()
		resume()
		rig.Tick(room)
		for _, ticket := range []*dossierTicket{reading, undelivered} {
			ticket.Release()
			rig.Is(t, ticket.Err(), context.Canceled)
			rig.Equal(t, "state", ticket.State(), greenroom.Failed)
			rig.Equal(t, "value", ticket.Value(), nil)
			rig.Equal(t, "callbacks", ticket.calls, 0)
		}
		rig.Equal(t, "disposed of", s.read(&s.disposed), "[0.yaml]")
		rig.Equal(t, "referenced", s.snapshot().Loads.ReferencedAssets, 0)
	})
}

func TestRequesterVanishes(t *testing.T) {
	onShelf(t, greenroom.Config{Loaders: 1, MemoryLimit: 1}, numberedDossiers(5), func(t *testing.T, s *shelf) {
		ctx, cancel := context.WithCancel(t.Context())
		vanishing, staying := s.pipe.NewRoom(ctx, greenroom.RoomConfig{}), rig.Room(t, s.pipe, greenroom.RoomConfig{})
		shared := requestDossier(staying, "0.yaml", 0)
		tickets := []*dossierTicket{requestDossier(vanishing, "0.yaml", 0), requestDossier(vanishing, "1.yaml", 0)}
		rig.Tick(vanishing, staying)
		resume := s.source.Hold("3.yaml")
		for _, undeliveredRunningQueued := range []string{"2.yaml", "3.yaml", "4.yaml"} {
			tickets = append(tickets, requestDossier(vanishing, undeliveredRunningQueued, 0))
		}
		rig.Equal(t, "in flight", s.snapshot().Loads.InFlightCount, 2)

		cancel()
		loads := s.snapshot().Loads
		rig.Equal(t, "in flight", loads.InFlightCount+loads.Waiting, 0)
		rig.Equal(t, "referenced", loads.ReferencedAssets, 1)
		resume()
		rig.Equal(t, "made", s.read(&s.made), "[0.yaml 1.yaml 2.yaml 3.yaml]")
		rig.Equal(t, "disposals", len(s.disposed), 3)
		rig.Equal(t, "the shared asset is disposed of", strings.Contains(s.read(&s.disposed), "0.yaml"), false)
		rig.Equal(t, "state in the other room", shared.State(), greenroom.Ready)
		for _, ticket := range append(tickets, requestDossier(vanishing, "0.yaml", 0)) {
			rig.Is(t, ticket.Err(), greenroom.ErrClosed)
		}
	})
}

func TestCancelASharedLoad(t *testing.T) {
	onShelf(t, greenroom.Config{}, numberedDossiers(2), func(t *testing.T, s *shelf) {
		resume := s.source.Hold("0.yaml")
		a, b := s.start("0.yaml", 0), s.start("0.yaml", 0)
		a.cancel()
		rig.Is(t, a.wait(), context.Canceled)
		synctest.Wait()
		resume()
		rig.Is(t, b.wait(), nil)
		rig.Equal(t, "reads", s.source.Reads("0.yaml"), 1)

		resume = s.source.Hold("1.yaml")
		s.source.Set("1.yaml", "needs: [never.yaml]")
		a, b = s.start("1.yaml", 0), s.start("1.yaml", 0)
		a.cancel()
		b.cancel()
		rig.Is(t, errors.Join(a.wait(), b.wait()), context.Canceled)
		synctest.Wait()
		resume()
		rig.Equal(t, "failures", s.snapshot().Loads.FailureCount, 0)
		rig.Equal(t, "reads of its dependency", s.source.Reads("never.yaml"), 0)
		s.source.Set("1.yaml", "value: 7")
		rig.Equal(t, "value", rig.Must(s.total("1.yaml")), 7)
	})
}

func TestWithdrawalEndsTheDecodersContext(t *testing.T) {
	type patient struct{}
	stopped := make(chan error, 1)
	decoder := loader.NewDecoder(loader.DecoderConfig[patient]{Decode: func(file *loader.File) (*patient, error) {
		<-file.Context().Done()
		_, err := file.Bytes()
		stopped <- err
		return nil, err
	}})
	onShelf(t, greenroom.Config{Decoders: []loader.Decoder{decoder}}, numberedDossiers(1), func(t *testing.T, s *shelf) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := greenroom.Load[patient](ctx, s.pipe, "0.yaml")
		rig.Is(t, err, context.DeadlineExceeded)
		rig.Equal(t, "busy loaders", s.snapshot().Loads.BusyLoaders, 0)
		rig.Is(t, <-stopped, context.Canceled)
	})
}

func TestCloseWithWorkInFlight(t *testing.T) {
	files := numberedDossiers(4)
	files["parent.yaml"], files["stuck.yaml"] = "needs: [0.yaml, stuck.yaml]", "value: 1"
	onShelf(t, greenroom.Config{Loaders: 1}, files, func(t *testing.T, s *shelf) {
		room := s.pipe.NewRoom(t.Context(), greenroom.RoomConfig{})
		held := s.start("1.yaml", 0)
		undelivered := requestDossier(room, "2.yaml", 0)
		resume := s.source.Hold("stuck.yaml")
		waiting, queued := s.start("parent.yaml", 0), s.start("3.yaml", 0)
		next, swapped := testsource.New(files), make(chan error, 1)
		go func() { swapped <- s.pipe.Swap(t.Context(), next) }()
		synctest.Wait()

		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := s.pipe.Close(ctx)
		rig.Is(t, err, context.DeadlineExceeded)
		rig.Equal(t, "time to close", time.Since(start), time.Second)
		rig.Equal(t, "error", err.Error(), "still running on loaders: decode stuck.yaml: context deadline exceeded")
		for _, err := range []error{waiting.wait(), queued.wait(), undelivered.Err(), <-swapped, s.start("1.yaml", 0).wait(), s.pipe.Reload(t.Context())} {
			rig.Is(t, err, greenroom.ErrClosed)
		}
		// The only loader is stuck, and everything else has been disposed of all the same.
		rig.Equal(t, "the stuck asset is disposed of", strings.Contains(s.read(&s.disposed), "stuck"), false)
		rig.Equal(t, "disposals", len(s.disposed), 4)
		rig.Equal(t, "releases of a source that is being read", s.source.Releases(), 0)
		rig.Equal(t, "releases of the refused source", next.Releases(), 1)

		resume()
		rig.Equal(t, "the late result is disposed of", strings.HasSuffix(s.read(&s.disposed), "stuck.yaml]"), true)
		rig.Is(t, s.pipe.Close(t.Context()), nil)
		held.held.Release()
		rig.Is(t, s.pipe.Swap(t.Context(), next), greenroom.ErrClosed)
		rig.Equal(t, "releases after a second Swap", next.Releases(), 2)
	})
}
