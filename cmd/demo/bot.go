package main

import (
	"fmt"
	"iter"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

// reachInStrides is how far a bot sees, and so fights and picks things up.
const reachInStrides = 4

// bot is a player. Its script runs only inside the room's own loop: in a match it is a coroutine, and
// in a lasting world a [traveller].
type bot struct {
	*match
	observer *greenroom.Observer
	// view has what is within reach. It is nil on a tour, which changes nothing.
	view *greenroom.View
	// resume runs the script for one tick.
	resume func()
	stop   func()
	yield  func(struct{}) bool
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
		b := m.addBot(botName(number), home)
		script := b.roam
		if m.options.tour {
			script = b.tour
		} else if number == 0 {
			script = b.story
		}
		next, stop := iter.Pull(func(yield func(struct{}) bool) {
			b.yield = yield
			script()
		})
		b.resume = func() { next() }
		b.stop = stop
	}
}

func botName(number int) string { return fmt.Sprint("bot-", number+1) }

// addBot returns a bot that has yet to be given a script.
func (m *match) addBot(name string, at greenroom.Place) *bot {
	b := &bot{match: m, observer: m.stream.Observe(at), reload: len(m.bots) % reloadTicks, yUp: m.stream.Level().Maps[0].YUp}
	b.observer.SetName(name)
	m.bots = append(m.bots, b)
	if m.options.tour {
		return b
	}
	view, err := b.observer.Watch(greenroom.ViewConfig{
		Enter: reachInStrides * b.stride(),
		// This is where a real server would tell the player's client.
		OnEnter: func(*greenroom.Entity) { m.report.Sightings.Add(1) },
	})
	m.check(err)
	b.view = view
	return b
}

func (b *bot) tick() {
	if b.stopped {
		return
	}
	// A player who has outrun the loaders is held; the room and the other players go on.
	if b.observer.Stalled() && !b.options.tour {
		b.report.HeldTicks.Add(1)
		return
	}
	if b.view != nil {
		for entity := range b.view.Entities() {
			b.meet(entity)
		}
	}
	b.resume()
	b.reload++
	if b.reload%reloadTicks == 0 && !b.stopped {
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
	flying.position = b.observer.Place().Position
	flying.velocity = b.randomHeading(b.yUp).Scale(2 * b.stride())
	b.check(shot.ReleaseAfter(flightTime))
	b.report.Projectiles.Add(1)
}

// stride is a tick's walk: about a chunk a second, whether the level is in pixels or in metres.
func (b *bot) stride() float64 { return 2 * b.observer.Radii().Active * tickInterval.Seconds() }

// until waits for at least one tick, and then for done.
func (b *bot) until(done func() bool) {
	for !b.stopped {
		b.stopped = !b.yield(struct{}{})
		if b.stopped || done() {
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
