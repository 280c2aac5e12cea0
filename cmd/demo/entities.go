package main

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

const (
	// damage is what a bot does in one tick to each monster within its reach.
	damage       = 2
	respawnTime  = 3 * time.Second
	lootLifetime = 10 * time.Second
	// ticksOnTheGround is how long nobody picks up a thing that has just appeared.
	ticksOnTheGround = 5
)

// spawn is an entity's first stage. Its thing has just come from the pool.
func (m *match) spawn(entity *greenroom.Entity) error {
	thing := greenroom.ValueOf[thing](entity)
	thing.born = m.ticks
	saved, err := greenroom.LoadState[wounds](entity)
	if err != nil {
		return err
	}
	switch {
	case saved == nil:
	case saved.Slain:
		m.report.Respawned.Add(1)
		m.check(greenroom.SaveState[wounds](entity, nil))
	default:
		thing.health = saved.Health
		m.report.Restored.Add(1)
	}
	if thing.prefab.Speed > 0 {
		thing.heading = m.randomHeading(entity.Chunk().Map().YUp)
		m.wanderers = append(m.wanderers, entity)
	}
	if entity.Object().Class != lootClass {
		m.seen[placedObject{entity.Home().Name, entity.Object().ID}] = true
	}
	m.editions[thing.prefab.Edition] = true
	m.editions[entity.Object().Properties.Text("edition", "")] = true
	m.report.Spawned.Add(1)
	return nil
}

func (m *match) despawn(entity *greenroom.Entity) {
	m.report.Despawned.Add(1)
	if thing := greenroom.ValueOf[thing](entity); thing != nil && thing.health > 0 && thing.health < thing.prefab.Health {
		m.check(greenroom.SaveState(entity, &wounds{Health: thing.health}))
	}
}

// wire is the second stage, so all that an entity refers to has spawned by now.
func (m *match) wire(entity *greenroom.Entity) (err error) {
	object := entity.Object()
	if len(object.References) > 0 {
		if door := entity.Find(object.References[0]); door != nil {
			greenroom.ValueOf[thing](entity).opens = door
			m.report.References.Add(1)
		}
	}
	if to := object.Properties.Text("to", ""); object.Class == "portal" && m.mapNamed(to) != nil {
		warp, err := m.stream.Warp(greenroom.WarpConfig{
			From: greenroom.Area{Position: entity.Position(), Floor: entity.Place().Floor}, To: greenroom.Area{Map: to},
		})
		if err != nil {
			return err
		}
		m.portals[entity] = warp
	}
	return nil
}

func (m *match) unwire(entity *greenroom.Entity) {
	if warp := m.portals[entity]; warp != nil {
		warp.Remove()
		delete(m.portals, entity)
	}
}

// replicate is where a real server would tell its clients. It runs in spare budget.
func (m *match) replicate(*greenroom.Entity) error {
	m.report.DeferredSteps.Add(1)
	return nil
}

// meet lets a bot take what is loot, and strike what wanders.
func (m *match) meet(entity *greenroom.Entity) {
	thing := greenroom.ValueOf[thing](entity)
	switch class := entity.Object().Class; {
	case !entity.Live(), class == coinClass, class == botClass, class == treasuryClass:
	case class == lootClass:
		// It lies for a moment, or the bot that made it drop would always have it at once.
		if m.ticks-thing.born >= ticksOnTheGround {
			entity.Remove()
			m.report.LootTaken.Add(1)
		}
	case thing.prefab.Loot:
		entity.Remove()
		m.report.Looted.Add(1)
	case thing.prefab.Speed > 0:
		thing.health -= damage
		if thing.health <= 0 {
			m.slay(entity)
		}
	}
}

// slay has a monster drop loot where it fell, and come back later where the designer put it.
func (m *match) slay(monster *greenroom.Entity) {
	_, err := m.stream.Spawn(greenroom.SpawnConfig{Class: lootClass, Place: monster.Place(), Lifetime: lootLifetime})
	if err == nil {
		m.report.LootDropped.Add(1)
	} else if !errors.Is(err, greenroom.ErrOutside) && !errors.Is(err, greenroom.ErrNotReady) {
		// It is no fault that a monster has wandered off the level, or that the lease has just run out.
		m.warn(err)
	}
	m.check(greenroom.SaveState(monster, &wounds{Slain: true}))
	monster.RemoveFor(respawnTime)
	m.report.Slain.Add(1)
}

// moveWanderers lets monsters wander, over chunk borders too.
func (m *match) moveWanderers() {
	m.wanderers = slices.DeleteFunc(m.wanderers, func(entity *greenroom.Entity) bool { return !entity.Live() })
	if m.options.tour || len(m.bots) == 0 {
		return
	}
	for _, entity := range m.wanderers {
		if entity.Live() {
			m.wander(entity)
		}
	}
}

func (m *match) wander(entity *greenroom.Entity) {
	thing := greenroom.ValueOf[thing](entity)
	step := thing.heading.Scale(thing.prefab.Speed * tickInterval.Seconds())
	if step == (world.Vec{}) {
		return
	}
	chunk, at := entity.Chunk(), entity.Place()
	if greenroom.Derived[terrain](chunk).blocks(at.Position.Add(step)) {
		thing.heading = thing.heading.Scale(-1)
	} else {
		m.check(entity.Move(greenroom.Place{Position: entity.Position().Add(step), Floor: at.Floor}))
	}
}

func (m *match) randomHeading(yUp bool) world.Vec {
	sin, cos := math.Sincos(m.random.Float64() * 2 * math.Pi)
	if yUp {
		return world.Vec{X: cos, Z: sin}
	}
	return world.Vec{X: cos, Y: sin}
}

func (m *match) mapNamed(name string) *world.Map {
	maps := m.stream.Level().Maps
	if index := slices.IndexFunc(maps, func(candidate world.Map) bool { return candidate.Name == name }); index >= 0 {
		return &maps[index]
	}
	return nil
}
