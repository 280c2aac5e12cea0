package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/base/heap"
	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/world"
)

// Listener hears of a planner's decisions. Its methods must not change the planner's inputs.
type Listener interface {
	// Wanted reports that an entry's Want has changed, or whether it lingers.
	Wanted(*Entry)
	// Reached reports that an observer has come to another chunk, or has left one.
	Reached(*Observer)
	// Neared reports that a warp has gained its first observer, or lost its last.
	Neared(*Warp)
}

// Planner belongs to one goroutine.
type Planner struct {
	Index *Index

	listener  Listener
	radii     Radii
	now       time.Duration
	sequence  uint64
	entries   map[int]*Entry
	lingering heap.Heap[*Entry]

	observers roster[*Observer]
	// moved is a queue, of which the first movedDone have been dealt with.
	moved     []*Observer
	movedDone int
	// surveyAll is set when every observer must look at the zones again.
	surveyAll bool
	merged    []neighbour

	pins     roster[*Pin]
	warps    roster[*Warp]
	warpGrid grid
	visits   map[*zone]*visit
	// fired lists each event and kept trigger by its last firing.
	fired []*Cause
}

var emptyIndex = NewIndex(&world.Level{}, rules.NewNames(&world.Level{}), &rules.Rules{})

// New returns a planner for a level with no chunks. It takes every input by name, so that they all
// carry over when [Planner.Rebase] brings the real level, or a new version of it.
func New(radii Radii, listener Listener) *Planner {
	return &Planner{Index: emptyIndex, listener: listener, radii: radii, entries: map[int]*Entry{}, visits: map[*zone]*visit{}}
}

// Radii returns the default radii, with the defaults that follow from the level filled in.
func (p *Planner) Radii() Radii { return p.radii.resolve(p.Index.Span) }

// Advance sets the time, which must not go back.
func (p *Planner) Advance(now time.Duration) { p.now = now }

// Busy reports that Step has work.
func (p *Planner) Busy() bool {
	return p.surveyAll || p.movedDone < len(p.moved) || p.lingering.Len() > 0 && p.lingering.First().expiry <= p.now
}

// Step deals with up to count observers that have moved. With what is left of count, it ends grace
// times: an observer who returns at the last moment is in time.
func (p *Planner) Step(count int) {
	if p.surveyAll {
		p.surveyAll = false
		for _, observer := range p.observers.members {
			observer.queue()
		}
	}
	batch := p.moved[p.movedDone:min(p.movedDone+count, len(p.moved))]
	for _, observer := range batch {
		observer.update()
	}
	clear(batch)
	if p.movedDone += len(batch); p.movedDone >= len(p.moved)-p.movedDone {
		p.moved, p.movedDone = slices.Delete(p.moved, 0, p.movedDone), 0
	}
	// Observers who never rest must not keep every chunk for ever.
	for range max(count-len(batch), 1) {
		if p.lingering.Len() == 0 || p.lingering.First().expiry > p.now {
			break
		}
		p.Settle(p.lingering.First())
	}
}

// Rebase moves to another index. Chunks keep their entries by name. Most edits leave the chunks
// where they were, and then it touches only those that the rules speak of.
func (p *Planner) Rebase(index *Index) {
	old := p.Index
	touched := p.unlatch()
	if old.Rules.ReplaceRadii != index.Rules.ReplaceRadii || !slices.Equal(old.Rules.Manual, index.Rules.Manual) || old.shape != index.shape && len(index.manual) > 0 {
		touched = p.sortedEntries()
	}
	if p.Index = index; old.shape != index.shape || old == emptyIndex {
		touched = append(touched, p.renumber(old)...)
	}
	p.surveyAll = p.surveyAll || old.volumes.count+index.volumes.count > 0
	p.replay()
	for _, entry := range touched {
		p.Settle(entry)
	}
}

// renumber fits every claim to the chunks of a new level, and returns the entries that it lacks.
func (p *Planner) renumber(old *Index) (gone []*Entry) {
	index, entries := p.Index, p.entries
	p.entries = make(map[int]*Entry, len(entries))
	for number, entry := range entries {
		if name := old.Level.Chunks[number].Name; number >= len(index.Level.Chunks) || index.Level.Chunks[number].Name != name {
			var known bool
			if number, known = index.Names.Chunk(name); !known {
				gone = append(gone, entry)
				continue
			}
		}
		entry.Chunk, p.entries[number] = number, entry
	}
	slices.SortFunc(gone, byChunk)
	for _, entry := range gone {
		entry.Chunk = Gone
	}
	for _, observer := range p.observers.members {
		observer.renumbered = true
		observer.SetRadii(observer.given)
		observer.Jump(observer.place)
	}
	for _, pin := range p.pins.members {
		pin.rebase()
	}
	p.warpGrid = grid{cell: index.Span, yUp: index.volumes.yUp}
	for _, warp := range p.warps.members {
		warp.place()
	}
	return gone
}

func byChunk(a, b *Entry) int { return a.Chunk - b.Chunk }

func (p *Planner) sortedEntries() []*Entry {
	return slices.SortedFunc(maps.Values(p.entries), byChunk)
}

// roster is a set with a repeatable order, from which a member leaves in constant time.
type roster[T interface{ seat() *int }] struct{ members []T }

// seated is embedded in a roster's members. Its zero value is in no roster.
type seated struct{ fromOne int }

func (s *seated) seat() *int { return &s.fromOne }

func (r *roster[T]) add(member T) {
	r.members = append(r.members, member)
	*member.seat() = len(r.members)
}

func (r *roster[T]) remove(member T) (removed bool) {
	seat, last := *member.seat(), len(r.members)-1
	if seat == 0 {
		return false
	}
	r.members[seat-1] = r.members[last]
	*r.members[last].seat(), *member.seat() = seat, 0
	r.members = slices.Delete(r.members, last, last+1)
	return true
}
