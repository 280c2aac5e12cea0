package actors

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
)

func TestLoadsFromStartToClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type stats struct{ Health int }
		first := testsource.New(map[string]string{"a.yaml": "health: 1", "b.json": `{"health": 2}`})
		second := testsource.New(map[string]string{"a.yaml": "health: 3", "b.json": `{"health": 2}`})
		system := NewSystem(slog.New(slog.DiscardHandler))
		loads := StartLoads(system, LoadConfig{Source: first, Decoders: asset.NewDecoders(), Loaders: 2, MemoryLimit: 1 << 20, MaxFileBytes: 1 << 20, MaxQueued: 8})
		load := func(location string) (loaded *asset.Loaded, err error) {
			loads.Acquire(&asset.Ticket{
				ID:   asset.ID{Location: location, Type: reflect.TypeFor[stats]()},
				Done: func(result *asset.Loaded, cause error) { loaded, err = result, cause },
			})
			synctest.Wait()
			return loaded, err
		}
		old := loads.Current()
		_, _ = load("a.yaml")
		before, _ := load("b.json")
		if err := loads.Swap(t.Context(), second); err != nil {
			t.Fatal(err)
		}
		if changed := loads.Peek().ChangedSince(old); !reflect.DeepEqual(changed, []string{"a.yaml"}) {
			t.Errorf("changed: %v", changed)
		}
		if a, err := load("a.yaml"); err != nil || a.Value.(*stats).Health != 3 {
			t.Errorf("a: %v, %v", a, err)
		}
		if after, _ := load("b.json"); after != before || first.Releases() != 0 {
			t.Errorf("b was decoded again, or a held version was released")
		}
		old.Release()
		if synctest.Wait(); first.Releases() != 1 {
			t.Errorf("the first source was released %d times", first.Releases())
		}
		if err := loads.Close(context.Background()); err != nil || second.Releases() != 1 {
			t.Errorf("Close: %v, with %d releases", err, second.Releases())
		}
		if left := system.Actors(); len(left) > 0 {
			t.Errorf("actors are left: %v", left)
		}
		if _, err := load("a.yaml"); !errors.Is(err, fault.ErrClosed) || loads.Current() == nil {
			t.Errorf("after Close: %v", err)
		}
		time.Sleep(time.Second)
	})
}
