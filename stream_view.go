package greenroom

import (
	"cmp"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/streamview"
)

func init() {
	streamview.Streams = func(room any) (streams []streamview.Stream) {
		for _, each := range room.(*Room).inner().Participants() {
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
func (v *viewedStream) Kept() *any                { return &v.inspected }

func (v *viewedStream) Held(into []streamview.Held) ([]streamview.Held, bool) {
	if len(v.chunks) > cap(into)-len(into) {
		return into, false
	}
	for _, chunk := range v.chunks {
		into = append(into, chunk.held())
	}
	return into, true
}

func (v *viewedStream) HeldAt(number int) streamview.Held {
	if chunk := chunkOf(v.planner.Entry(number)); chunk != nil {
		return chunk.held()
	}
	return streamview.Held{}
}

func (v *viewedStream) Entities(of streamview.Held, into *streamview.Entities) {
	objects := into.Objects
	for _, entity := range of.Public.(*Chunk).entities {
		if entity == nil {
			continue
		}
		if entity.record != nil {
			into.Moved = append(into.Moved, streamview.Move{Index: len(objects), Position: entity.Position()})
		}
		objects = append(objects, entity.object)
	}
	into.Objects = objects
}

func (c *Chunk) held() streamview.Held {
	return streamview.Held{Info: c.info, Map: c.place, Public: c, State: uint8(c.State()), Entities: int32(c.live)}
}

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
		if load.id.Type == chunkType {
			view.Timing, view.Begun = load.Timing(), load.State() != asset.Queued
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
