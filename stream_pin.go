package greenroom

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
)

// Pin holds chunks active, preloaded or out, wherever the observers are. Use it on the room's
// goroutine; no method blocks.
type Pin struct {
	stream   *Stream
	inner    *planner.Pin
	effect   planner.Effect
	err      error
	released bool
}

// Pin keeps the chunks that names address active. A name is a chunk's or a map's. An unknown one is
// an [ErrUnknownName] in [Pin.Err] and OnError, and the others still count.
func (s *Stream) Pin(names ...string) *Pin { return s.pinNames(planner.Activates, names) }

// Preload is [Stream.Pin] for chunks that are only to be loaded, with their pools warm.
func (s *Stream) Preload(names ...string) *Pin { return s.pinNames(planner.Preloads, names) }

// Exclude unloads the chunks that names address and keeps them out, whoever wants them.
func (s *Stream) Exclude(names ...string) *Pin { return s.pinNames(planner.Bans, names) }

// PinAll keeps the whole level active, as a match needs.
func (s *Stream) PinAll() *Pin { return s.pin("all", planner.Activates, everyChunk, nil) }

// PinArea keeps an area active.
func (s *Stream) PinArea(area Area) *Pin { return s.pinArea(planner.Activates, area) }

func everyChunk(index *planner.Index) []int {
	chunks := make([]int, len(index.Level.Chunks))
	for number := range chunks {
		chunks[number] = number
	}
	return chunks
}

func (s *Stream) pinNames(effect planner.Effect, names []string) *Pin {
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

func (s *Stream) pinArea(effect planner.Effect, area Area) *Pin {
	return s.pin("area", effect, area.inner().Chunks, func() error { return s.checkArea(area) })
}

func (s *Stream) checkArea(area Area) error {
	if err := area.check(); err != nil {
		return asset.At(s.location, err)
	}
	_, err := s.locate(Place{Map: area.Map})
	return err
}

func (s *Stream) pin(name string, effect planner.Effect, choose func(*planner.Index) []int, check func() error) *Pin {
	pin := &Pin{stream: s, effect: effect, inner: s.planner.Pin(name, effect, choose)}
	if check == nil {
		return pin
	}
	if err := s.checkNames(func() error { pin.err = check(); return pin.err }); err != nil {
		s.report(err)
	}
	return pin
}

// reached reports that a chunk is as the pin wants it, or that something stronger keeps it out.
func (p *Pin) reached(entry *planner.Entry) bool {
	chunk := chunkOf(entry)
	switch {
	case p.effect == planner.Bans:
		return chunk == nil || p.stream.lockstep && chunk.life == ChunkUnloaded
	case entry.Want == planner.None:
		return true
	case chunk == nil:
		return false
	case p.effect == planner.Preloads:
		return chunk.data == dataWarm
	}
	return chunk.ready()
}

// Progress returns how many of the pin's chunks are as it wants them, and how many it has. Both are
// 0 until the level has loaded.
func (p *Pin) Progress() (done, total int) {
	for _, entry := range p.inner.Entries() {
		if p.reached(entry) {
			done++
		}
	}
	return done, len(p.inner.Entries())
}

// Ready reports that the level has loaded, the names are known, and every chunk is as the pin wants it.
func (p *Pin) Ready() bool {
	return p.stream.level != nil && p.err == nil && !p.released &&
		!slices.ContainsFunc(p.inner.Entries(), func(entry *planner.Entry) bool { return !p.reached(entry) })
}

// Err returns what is keeping the pin from being ready, other than time: an unknown name, the
// failure of the level or of one of the chunks, or [ErrClosed]. Failures are retried.
func (p *Pin) Err() error {
	if err := cmp.Or(p.err, p.stream.checkOpen()); err != nil {
		return err
	}
	for _, entry := range p.inner.Entries() {
		if chunk := chunkOf(entry); chunk.State() == ChunkFailed {
			return chunk.failure(chunk.err)
		}
	}
	return p.stream.err
}

// Hurry puts the room into loading mode until the pin is ready: the budget is lifted, the chunks'
// loads go first and their pools are not paced. It returns the pin.
func (p *Pin) Hurry() *Pin {
	if s := p.stream; !slices.Contains(s.hurriedPins, p) && (p.effect == planner.Activates || !s.lockstep) {
		s.hurriedPins = append(s.hurriedPins, p)
		s.promote()
	}
	return p
}

// Release gives the chunks back to the observers and the rules, with no grace time. It can be
// called again.
func (p *Pin) Release() {
	p.released = true
	p.inner.Release()
}
