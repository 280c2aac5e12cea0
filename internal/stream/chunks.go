package stream

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom/internal/base/paged"
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/stream/planner"
)

// A change that concerns every chunk reaches up to sweepAtOnce in the call that makes it, and more than
// that sweepPerStep at a time.
const sweepAtOnce, sweepPerStep = 256, 32

// chunks are those that a stream holds, with their totals.
type chunks struct {
	stream *Stream
	held   roster.Roster[*Chunk]
	// handles has each chunk at its handle, which the planner and the directory know it by. Handle 0 is none.
	handles     paged.List[*Chunk]
	freeHandles paged.List[int32]

	byState [chunkStates]int
	// awaited counts the chunks that are wanted active and aren't ready, and outdated those that
	// must be deactivated before any activates.
	awaited, outdated, inFlight int
	// generation rises when every active chunk is outdated, which they then learn in a sweep.
	generation int64
	// swept is the generation that they have all learnt of. Until that is the present one, none is ready.
	swept  int64
	sweeps []sweep
}

// sweep visits every chunk, from the last. One that leaves meanwhile may have another visited twice.
type sweep struct {
	left  int
	visit func(*Chunk)
}

func (cs *chunks) init(s *Stream) {
	cs.stream = s
	cs.handles.Push(nil)
}

// Wanted hears from the planner.
func (cs *chunks) Wanted(entry *planner.Entry) {
	s, chunk := cs.stream, cs.of(entry)
	if chunk == nil {
		if entry.Want == planner.None || s.closing {
			return
		}
		chunk = cs.add(entry)
	}
	if chunk.life == ChunkUnloaded {
		chunk.wantedAgain()
	}
	chunk.reconsider()
	s.scheduler.rerank(chunk)
}

// Fired hears from the planner.
func (cs *chunks) Fired(cause planner.Cause) {
	if saving := cs.stream.saving; saving != nil {
		saving.fired(cause)
	}
}

// of returns the chunk of an entry, or nil.
func (cs *chunks) of(entry *planner.Entry) *Chunk {
	if entry == nil {
		return nil
	}
	return cs.handles.At(int(entry.Handle))
}

// numbered returns the chunk with a number in the level, or nil if the stream holds nothing of it.
func (cs *chunks) numbered(number int) *Chunk { return cs.of(cs.stream.planner.Entry(number)) }

// named is numbered for a name, which a chunk of an older version may still have.
func (cs *chunks) named(name string) *Chunk { return cs.of(cs.stream.planner.Named(name)) }

func (cs *chunks) add(entry *planner.Entry) *Chunk {
	s := cs.stream
	chunk := &Chunk{stream: s, entry: entry}
	chunk.turn = turn{chunk: chunk, since: s.scheduler.ticks}
	chunk.timeline.wanted = s.clock()
	chunk.retry.ring = chunk.retryNow
	chunk.describe()
	if cs.freeHandles.Len() > 0 {
		entry.Handle = cs.freeHandles.Pop()
		cs.handles.Set(int(entry.Handle), chunk)
	} else {
		entry.Handle = int32(cs.handles.Len())
		cs.handles.Push(chunk)
	}
	cs.held.Add(chunk)
	return chunk
}

// forget drops a chunk that holds nothing.
func (cs *chunks) forget(chunk *Chunk) {
	s, entry := cs.stream, chunk.entry
	s.scheduler.assign(chunk, nil)
	cs.count(chunk, ChunkUnloaded, false)
	cs.held.Remove(chunk)
	cs.handles.Set(int(entry.Handle), nil)
	cs.freeHandles.Push(entry.Handle)
	chunk.entry, chunk.deadline = nil, deadline{}
	entry.Handle, entry.Reached = 0, planner.None
	entry.Tell(0)
	s.planner.Settle(entry)
}

// count brings the totals into line with one chunk.
func (cs *chunks) count(chunk *Chunk, state ChunkState, awaited bool) {
	cs.byState[chunk.counted]--
	cs.byState[state]++
	chunk.counted = state
	if awaited == chunk.awaited {
		return
	}
	chunk.awaited = awaited
	if awaited {
		cs.awaited++
		cs.stream.stalls.becameAwaited(chunk)
	} else {
		cs.awaited--
		cs.stream.stalls.ceasedToBeAwaited(chunk)
	}
}

// outdateAll has every active chunk deactivated, and every chunk's records gathered anew.
func (cs *chunks) outdateAll() {
	cs.generation++
	cs.sweep(func(chunk *Chunk) {
		if chunk.activation.generation != cs.generation {
			chunk.outdate()
		}
	})
	cs.noteSwept()
}

// sweep visits every chunk: a few at once, and a great many over the next steps.
func (cs *chunks) sweep(visit func(*Chunk)) {
	if cs.held.Len() > sweepAtOnce && cs.stream.timing.budgetsAll() {
		cs.sweeps = append(cs.sweeps, sweep{cs.held.Len(), visit})
		cs.stream.scheduler.wake()
		return
	}
	// The order in which a lockstep room came to hold its chunks depends on timing.
	for _, chunk := range slices.SortedFunc(cs.held.All(), byName) {
		visit(chunk)
	}
}

func byName(a, b *Chunk) int { return cmp.Compare(a.info.Name, b.info.Name) }

func (cs *chunks) sweeping() bool { return len(cs.sweeps) > 0 }

func (cs *chunks) noteSwept() {
	if !cs.sweeping() {
		cs.swept = cs.generation
	}
}

// readyIn counts the ready chunks of a tally.
func (cs *chunks) readyIn(tally *planner.Tally) int {
	if cs.swept != cs.generation {
		return 0
	}
	return tally.Count(planner.Ready)
}

// lackingIn counts those that are wanted active and not ready.
func (cs *chunks) lackingIn(tally *planner.Tally) int {
	return tally.Count(planner.Lacking) + tally.Count(planner.Ready) - cs.readyIn(tally)
}

func (cs *chunks) sweepStep() bool {
	if !cs.sweeping() {
		return false
	}
	for range sweepPerStep {
		first := &cs.sweeps[0]
		first.left = min(first.left, cs.held.Len()) - 1
		if first.left < 0 {
			cs.sweeps = cs.sweeps[1:]
			cs.noteSwept()
			cs.stream.records.endRound()
			break
		}
		first.visit(cs.held.At(first.left))
	}
	return true
}
