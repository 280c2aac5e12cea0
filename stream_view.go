package greenroom

import (
	"cmp"
	"time"

	"github.com/greenroom/greenroom/internal/planner"
	"github.com/greenroom/greenroom/internal/streamview"
)

func init() {
	streamview.Streams = func(room any) (streams []streamview.Stream) {
		for _, each := range room.(*Room).participants {
			if stream, ok := each.(*streamInRoom); ok {
				streams = append(streams, (*viewedStream)(stream))
			}
		}
		return streams
	}
}

// viewedStream is a stream as the inspector sees it.
type viewedStream Stream

func (v *viewedStream) Public() any               { return (*Stream)(v) }
func (v *viewedStream) Warming() bool             { return v.warming }
func (v *viewedStream) Planner() *planner.Planner { return v.planner }

func (v *viewedStream) Chunk(number int) streamview.Chunk {
	entry := v.planner.Entry(number)
	chunk := chunkOf(entry)
	view := streamview.Chunk{State: chunk.State().String(), Err: chunk.Err()}
	if entry != nil {
		view.Reasons = v.planner.Why(entry)
	}
	if chunk == nil {
		return view
	}
	now, at := (*Stream)(v).clock(), &chunk.timeline
	between := func(start, end time.Duration) time.Duration {
		if start == 0 {
			return 0
		}
		return max(cmp.Or(end, now)-start, 0)
	}
	view.Unrequested, view.Loading, view.Warming = between(at.wanted, at.requested), between(at.requested, at.loaded), between(at.loaded, at.usable)
	view.Unsliced, view.Activating, view.Entities = between(at.eligible, at.began), between(at.began, at.ready), chunk.live
	for _, load := range chunk.holds {
		if load.ticket.ID.Type == chunkType {
			view.Timing = load.ticket.Timing()
		}
		if load.loaded != nil {
			view.Bytes += load.loaded.Size
		}
	}
	if chunk.layout != nil {
		view.Objects = len(chunk.layout.Order)
	}
	for _, need := range chunk.needs {
		if need.count > 0 {
			view.Prefabs = append(view.Prefabs, streamview.Prefab{Location: need.prefab.location, Count: need.count})
		}
	}
	return view
}
