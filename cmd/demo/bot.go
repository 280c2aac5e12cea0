package main

import (
	"fmt"
	"iter"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

// bot is a player. Its script is a coroutine, which runs only inside the room's own loop.
type bot struct {
	*match
	observer *greenroom.Observer
	resume   func() (struct{}, bool)
	stop     func()
	yield    func(struct{}) bool
	// stopped makes every wait return at once, so that the script runs to its end.
	stopped bool
	reload  int
	yUp     bool
}

func (m *match) admitBots() {
	chunks := m.stream.Level().Chunks
	if len(chunks) == 0 {
		m.over = m.options.tour
		return
	}
	home := centreOf(&chunks[0])
	if m.lobby == nil {
		m.lobby = m.stream.PinArea(home.Within(0))
	}
	if !m.options.tour && !m.lobby.Ready() && m.lobby.Err() == nil {
		return
	}
	defer m.lobby.Release()
	for number := range m.options.players {
		b := &bot{match: m, observer: m.stream.Observe(home), reload: number % reloadTicks, yUp: m.stream.Level().Maps[0].YUp}
		b.observer.SetName(fmt.Sprint("bot-", number+1))
		script := b.roam
		if m.options.tour {
			script = b.tour
		} else if number == 0 {
			script = b.story
		}
		b.resume, b.stop = iter.Pull(func(yield func(struct{}) bool) {
			b.yield = yield
			script()
		})
		m.bots = append(m.bots, b)
	}
}

func (b *bot) tick() {
	// A player who has outrun the loaders is held; the room and the other players go on.
	if b.observer.Stalled() && !b.options.tour {
		b.report.HeldTicks.Add(1)
		return
	}
	b.resume()
	if b.reload++; b.reload%reloadTicks == 0 {
		b.shoot()
	}
}

func (b *bot) shoot() {
	// Get never waits. It fails only in a room's first ticks, before the stash has been filled.
	shot, err := b.shots.Get()
	if err != nil {
		return
	}
	flying := shot.Value()
	flying.position, flying.velocity = b.observer.Place().Position, b.randomHeading(b.yUp).Scale(2*b.stride())
	if err := shot.ReleaseAfter(flightTime); err != nil {
		b.warn(err)
	}
	b.report.Projectiles.Add(1)
}

// stride is a tick's walk: about a chunk a second, whether the level is in pixels or in metres.
func (b *bot) stride() float64 { return 2 * b.observer.Radii().Active * tickInterval.Seconds() }

func (b *bot) reaches(entity *greenroom.Entity) bool {
	here, there := b.observer.Place(), entity.Place()
	return here.Map == "" && here.Floor == there.Floor && here.Position.Sub(entity.Position()).Length() < 3*b.stride()
}

// until waits for at least one tick, and then for done.
func (b *bot) until(done func() bool) {
	for !b.stopped {
		if b.stopped = !b.yield(struct{}{}); b.stopped || done() {
			return
		}
	}
}

func (b *bot) rest(ticks int) { b.until(func() bool { ticks--; return ticks <= 0 }) }

// walk goes in a straight line, and takes the stairs at the end.
func (b *bot) walk(to greenroom.Place) {
	b.until(func() bool {
		here := b.observer.Place().Position
		way := to.Position.Sub(here)
		if way.Length() <= b.stride() {
			b.observer.Move(to.Position)
			return true
		}
		b.observer.Move(here.Add(way.Scale(b.stride() / way.Length())))
		return false
	})
	if to != b.observer.Place() {
		b.enter(to)
	}
}

// enter goes through a door or up the stairs, once the other side is ready.
func (b *bot) enter(place greenroom.Place) {
	pin := b.stream.PinArea(place.Within(0))
	defer pin.Release()
	b.until(func() bool { return pin.Ready() || pin.Err() != nil })
	b.observer.Teleport(place)
}

// roam walks from chunk to chunk. It takes the nearer of two, so as to cross less empty space.
func (b *bot) roam() {
	for {
		// A reload may leave the level empty for a while.
		b.until(func() bool { return len(b.stream.Level().Chunks) > 0 })
		if b.stopped {
			return
		}
		chunks, here := b.stream.Level().Chunks, b.observer.Place().Position
		first, second := &chunks[b.random.IntN(len(chunks))], &chunks[b.random.IntN(len(chunks))]
		if second.Bounds.Distance(here) < first.Bounds.Distance(here) {
			first = second
		}
		b.walk(centreOf(first))
	}
}

func centreOf(chunk *world.ChunkInfo) greenroom.Place {
	return greenroom.Place{Position: chunk.Bounds.Center(), Floor: chunk.Floor}
}
