package main

import (
	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

const (
	// A traveller drops a coin every dropTicks, or in each tick while it has more than fullPurse.
	dropTicks, fullPurse = 8, 10
	// It turns about every turnTicks, and after waiting patienceTicks for the ground ahead.
	turnTicks, patienceTicks = 80, 10
	courseSlot               = "course"
)

// purse is a traveller's default slot. It is saved in the same tick as the coin that came or went, so
// no crash can part the two.
type purse struct {
	Coins int `json:"coins"`
}

// course is what a traveller takes over a border, besides its purse.
type course struct {
	Heading world.Vec `json:"heading"`
	From    string    `json:"from"`
}

// traveller is the script of a bot that is an entity. It begins when that spawns and ends when it
// despawns, on whichever server.
type traveller struct {
	*bot
	entity  *greenroom.Entity
	coins   int
	heading world.Vec
	waited  int
}

// welcome is the first stage of a bot's entity.
func (w *lastingWorld) welcome(entity *greenroom.Entity, body *thing) error {
	saved, err := greenroom.LoadState[purse](entity)
	if err != nil {
		return err
	}
	crossing, err := greenroom.LoadSlot[course](entity, courseSlot)
	if err != nil {
		return err
	}
	t := &traveller{bot: w.addBot(string(entity.ID()), inWorld(entity)), entity: entity}
	t.resume = t.step
	// At a clean stop the bot logs out, and whichever server next has its map summons it.
	t.stop = func() {
		if entity.Live() {
			entity.Park()
		}
	}
	t.turn()
	if saved != nil {
		t.coins = saved.Coins
	}
	if crossing != nil {
		t.heading = crossing.Heading
		w.check(greenroom.SaveSlot[course](entity, courseSlot, nil))
		if crossing.From != w.options.server {
			w.report.Received.Add(1)
		}
	}
	if !w.greeted {
		w.greeted = true
		w.narrate("%s is in %s, with %d coins in its purse", entity.ID(), entity.Place().Map, t.coins)
	}
	body.driver = t.bot
	w.report.Spawned.Add(1)
	return nil
}

func (w *lastingWorld) dismiss(_ *greenroom.Entity, body *thing) {
	body.driver.observer.Remove()
	body.driver.stopped = true
	w.report.Despawned.Add(1)
}

func inWorld(entity *greenroom.Entity) greenroom.Place {
	return greenroom.Place{Position: entity.Position(), Floor: entity.Place().Floor}
}

func (t *traveller) step() {
	if !t.entity.Live() {
		return
	}
	t.pickUp()
	if t.coins > fullPurse || t.coins > 0 && t.reload%dropTicks == 0 {
		t.drop()
	}
	if t.random.IntN(turnTicks) == 0 {
		t.turn()
	}
	t.advance()
}

func (t *traveller) pickUp() {
	if t.view == nil {
		return
	}
	for coin := range t.view.Entities() {
		if !coin.Live() || coin.Object().Class != coinClass || t.ticks-greenroom.ValueOf[thing](coin).born < ticksOnTheGround {
			continue
		}
		if t.keep(t.coins + 1) {
			coin.Remove()
			t.report.CoinsPicked.Add(1)
		}
		return
	}
}

func (t *traveller) drop() {
	if !t.keep(t.coins - 1) {
		return
	}
	if _, err := t.stream.Spawn(greenroom.SpawnConfig{Class: coinClass, Place: t.entity.Place()}); err != nil {
		t.keep(t.coins + 1)
		t.lasting.expect(err)
		return
	}
	t.report.CoinsDropped.Add(1)
}

// keep saves the purse, and reports whether that has worked.
func (t *traveller) keep(coins int) bool {
	err := greenroom.SaveState(t.entity, &purse{Coins: coins})
	t.check(err)
	if err == nil {
		t.coins = coins
	}
	return err == nil
}

func (t *traveller) turn() {
	t.heading = t.randomHeading(t.yUp)
	t.waited = 0
}

// advance steps only onto ground that a server plays, so that the bot is never left asleep.
func (t *traveller) advance() {
	next := inWorld(t.entity)
	next.Position = next.Position.Add(t.heading.Scale(t.stride()))
	switch ahead := t.stream.ChunkAt(next); {
	case ahead.State() == greenroom.ChunkActive:
		t.check(t.entity.Move(next))
		t.observer.Teleport(next)
		t.waited = 0
	case ahead.State() == greenroom.ChunkElsewhere:
		t.cross(next)
	case ahead == nil || t.waited >= patienceTicks:
		t.turn()
	default:
		t.waited++
	}
}

// cross is the same Move as any other. The entity despawns here, and spawns on the server that has the map.
func (t *traveller) cross(to greenroom.Place) {
	t.check(greenroom.SaveSlot(t.entity, courseSlot, &course{Heading: t.heading, From: t.options.server}))
	err := t.entity.Move(to)
	t.check(err)
	if err == nil {
		t.report.Sent.Add(1)
	}
}
