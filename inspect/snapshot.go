package inspect

import (
	"context"
	"net/http"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/pipeline"
	"github.com/greenroom/greenroom/internal/probe"
	"github.com/greenroom/greenroom/internal/room"
	streaming "github.com/greenroom/greenroom/internal/stream"
)

const (
	// censusPatience is how long a snapshot waits for all the rooms' ticks.
	censusPatience = 500 * time.Millisecond
	maxItems       = 1000
)

// snapshot is a pipeline's, with what each room adds from inside its tick.
type snapshot struct {
	greenroom.Snapshot
	Rooms    []roomSnapshot
	Overruns int64
	Controls bool
	// Unsaved counts the records that stores have yet to commit, and UnsavedAge is the age of the oldest
	// change. Both are over the rooms that have a Summary.
	Unsaved    int
	UnsavedAge time.Duration
}

type roomSnapshot struct {
	greenroom.RoomSnapshot
	// Summary is nil for a room that wasn't asked, or didn't tick in time.
	Summary *roomSummary `json:",omitempty"`
}

type roomSummary struct {
	// Tick is the number of the last tick, and Now a reading of the clock of probe.Tick.Start.
	Tick int64
	Now  time.Duration
	// HoldsLoading is set if the inspector is one of the reasons for Loading.
	Loading, HoldsLoading bool
	Overruns              int64
	OverBudget            time.Duration
	LastOverrun           probe.Tick `json:",omitzero"`
	Streams               []streamSummary
	Changes               []change
}

type streamSummary struct {
	ID       int
	Location string
	// Loaded is set once the level's index is there. Warming marks a stream that activates nothing.
	Loaded, Ready, Warming bool
	Error                  string `json:",omitempty"`
	Stats                  greenroom.StreamStats
	Orphans                int
	Saving                 *savingSummary `json:",omitempty"`
}

func (h *handler) snapshot(asked *request) (any, error) {
	summaries := optional(asked, "summaries", asked.boolean, true)
	if asked.err != nil {
		return nil, asked.err
	}
	taken, err := takeSnapshot(asked.ctx, h.pipe, summaries)
	taken.Controls = h.config.Controls
	return taken, err
}

func takeSnapshot(ctx context.Context, pipe *greenroom.Pipeline, summaries bool) (snapshot, error) {
	inside := (*pipeline.Pipeline)(pipe)
	whole, err := pipe.Snapshot(ctx)
	var rooms map[uint64]*room.Room
	if err == nil && summaries {
		rooms, err = inside.Rooms(ctx)
	}
	if err != nil {
		return snapshot{}, err
	}
	taken := snapshot{Snapshot: whole, Rooms: make([]roomSnapshot, len(whole.Rooms)), Overruns: inside.Overruns()}
	var visits []*probe.Visit
	for index, each := range whole.Rooms {
		taken.Rooms[index].RoomSnapshot = each
		if room := rooms[each.ID]; room != nil {
			visits = append(visits, room.Visit(func() error {
				taken.Rooms[index].Summary = &roomSummary{}
				taken.Rooms[index].Summary.take(room)
				return nil
			}))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, censusPatience)
	defer cancel()
	for _, visit := range visits {
		// A room that doesn't answer is left without a summary.
		_ = visit.Wait(ctx)
	}
	for stream := range taken.streams {
		taken.Unsaved += stream.Stats.Unsaved
		taken.UnsavedAge = max(taken.UnsavedAge, stream.Stats.UnsavedAge)
	}
	return taken, nil
}

// streams yields those of the rooms that have answered.
func (s *snapshot) streams(yield func(streamSummary) bool) {
	for _, room := range s.Rooms {
		if room.Summary == nil {
			continue
		}
		for _, stream := range room.Summary.Streams {
			if !yield(stream) {
				return
			}
		}
	}
}

// take runs in the room's tick.
func (s *roomSummary) take(room *room.Room) {
	public, watch := (*greenroom.Room)(room), room.Watch()
	s.Now = room.Clock()
	s.Tick = room.Ticks()
	s.Loading = public.Loading()
	s.HoldsLoading = watch.HoldsLoading
	s.Overruns = watch.Overruns
	s.OverBudget = watch.OverBudget
	s.LastOverrun = watch.LastOverrun
	if s.HoldsLoading {
		s.Changes = append(s.Changes, change{Kind: "loading"})
	}
	for view := range streaming.Of(room) {
		each := streamOf(room, view)
		s.Changes = each.appendChanges(s.Changes)
		_, orphans := view.World().Orphans.List()
		s.Streams = append(s.Streams, streamSummary{
			ID: each.id, Location: each.public.Location(), Loaded: each.public.Level() != nil, Ready: each.public.Ready(),
			Warming: view.Warming(), Error: textOf(each.public.Err()), Stats: each.public.Stats(), Orphans: orphans, Saving: each.saving(),
		})
	}
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (h *handler) manifest(asked *request) (any, error) {
	format := optional(asked, "format", asked.text, "yaml")
	if format != "yaml" && format != "json" && format != "msgpack" {
		return nil, refusal(http.StatusBadRequest, `the parameter "format" must be yaml, json or msgpack, not %.80q`, format)
	}
	manifest, err := h.pipe.SuggestManifest(asked.ctx)
	if err != nil {
		return nil, err
	}
	data, err := manifest.Encode("." + format)
	return file{"application/" + format, "preload." + format, data}, err
}
