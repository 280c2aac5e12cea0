package stream

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/stream/planner"
)

// Pin holds chunks active, preloaded or out, wherever the observers are.
type Pin struct {
	stream *Stream
	inner  *planner.Pin
	effect planner.Effect
	err    error
	// lacked is the entry that was last found wanting, which spares most calls a look at the others.
	lacked   int
	released bool
	// whole is set if the pin has every chunk of the level.
	whole bool
}

// PinNames pins the chunks that names address.
func (s *Stream) PinNames(effect planner.Effect, names []string) *Pin {
	names = slices.Clone(names)
	choose := func(index *planner.Index) []int { return index.Address(names) }
	return s.pin(strings.Join(names, ", "), effect, choose, func() (unknown error) {
		for _, name := range names {
			if _, known := s.planner.Index.Names.Address(name); !known {
				unknown = errors.Join(unknown, s.unknown(s.planner.Index.Names.UnknownChunk(name)))
			}
		}
		return unknown
	})
}

// PinAll pins the whole level.
func (s *Stream) PinAll(effect planner.Effect) *Pin {
	pin := s.pin("all", effect, (*planner.Index).All, nil)
	pin.whole = true
	return pin
}

// PinArea pins an area.
func (s *Stream) PinArea(effect planner.Effect, area planner.Area) *Pin {
	return s.pin("area", effect, area.Chunks, func() error { return s.level.checkArea(area) })
}

// PinChosen pins whichever chunks choose returns, under a name.
func (s *Stream) PinChosen(name string, effect planner.Effect, choose func(*planner.Index) []int) *Pin {
	return s.pin(name, effect, choose, nil)
}

func (s *Stream) pin(name string, effect planner.Effect, choose func(*planner.Index) []int, check func() error) *Pin {
	pin := &Pin{stream: s, effect: effect, inner: s.planner.Pin(name, effect, choose)}
	s.planned()
	if check == nil {
		return pin
	}
	err := s.level.check(func() error {
		pin.err = check()
		return pin.err
	})
	if err != nil {
		s.notices.report(err)
	}
	return pin
}

func (p *Pin) preloads() bool { return p.effect != planner.Activates }

// reached reports that a chunk is as the pin wants it, or that something stronger keeps it out.
func (p *Pin) reached(entry *planner.Entry) bool {
	return p.effect != planner.Bans && entry.Want == planner.None || p.has(p.stream.chunks.of(entry))
}

func (p *Pin) has(chunk *Chunk) bool {
	switch p.effect {
	case planner.Bans:
		return chunk == nil || chunk.life == ChunkUnloaded && !p.stream.timing.showsLoading()
	case planner.Preloads:
		return chunk != nil && chunk.loading.phase == warm
	default:
		return chunk.ready()
	}
}

// Progress returns how many of the pin's chunks are as it wants them, and how many it has.
func (p *Pin) Progress() (done, total int) {
	entries, unclaimed := p.inner.Entries(), p.inner.Unclaimed()
	if p.lacksWhatIsAwaited() {
		return len(entries) - p.stream.chunks.awaited, len(entries)
	}
	for _, entry := range entries {
		if p.reached(entry) {
			done++
		}
	}
	for _, number := range unclaimed {
		if p.has(p.stream.chunks.numbered(number)) {
			done++
		}
	}
	return done, len(entries) + len(unclaimed)
}

// lacksWhatIsAwaited reports that the stream's own count serves for the pin, so that a loading screen
// doesn't look at every chunk in every tick.
func (p *Pin) lacksWhatIsAwaited() bool {
	s := p.stream
	settled := s.planner.Settled() && !s.onHold() && !s.closing && s.chunks.byState[ChunkElsewhere] == 0
	return p.whole && p.effect == planner.Activates && !p.released && settled
}

// Ready reports that the level has loaded, the names are known, and every chunk is as the pin wants it.
func (p *Pin) Ready() bool {
	s, entries := p.stream, p.inner.Entries()
	switch {
	case !s.level.loaded() || p.err != nil || p.released:
		return false
	case p.effect == planner.Activates && s.Ready() && s.chunks.byState[ChunkElsewhere] == 0:
		return true
	}
	for count := range entries {
		if at := (p.lacked + count) % len(entries); !p.reached(entries[at]) {
			p.lacked = at
			return false
		}
	}
	return !slices.ContainsFunc(p.inner.Unclaimed(), func(number int) bool { return !p.has(s.chunks.numbered(number)) })
}

// Err returns what is keeping the pin from being ready, other than time.
func (p *Pin) Err() error {
	s := p.stream
	if err := cmp.Or(p.err, s.checkOpen()); err != nil {
		return err
	}
	if s.chunks.byState[ChunkFailed]+s.chunks.byState[ChunkElsewhere] == 0 {
		return s.Err()
	}
	for _, entry := range p.inner.Entries() {
		chunk := s.chunks.of(entry)
		if chunk.State() == ChunkFailed || chunk.elsewhere() && p.effect == planner.Activates {
			return chunk.failure(chunk.Err())
		}
	}
	return s.Err()
}

// Hurry puts the room into loading mode until the pin is ready.
func (p *Pin) Hurry() {
	if s := p.stream; p.effect == planner.Activates || s.timing.showsLoading() {
		s.hurry.add(p)
	}
}

// Release gives the chunks back to the observers and the rules.
func (p *Pin) Release() {
	p.released = true
	p.inner.Release()
	p.stream.planned()
}
