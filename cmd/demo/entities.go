package main

import (
	"math"
	"slices"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

// spawn is an entity's first stage. Its thing has just come from the pool.
func (m *match) spawn(entity *greenroom.Entity) error {
	thing := greenroom.ValueOf[thing](entity)
	saved, err := greenroom.LoadState[wounds](entity)
	if err != nil {
		return err
	}
	if saved != nil {
		thing.health = saved.Health
		m.report.Restored.Add(1)
	}
	if thing.prefab.Speed > 0 || thing.prefab.Loot {
		thing.heading = m.randomHeading(entity.Chunk().Map().YUp)
		m.lively = append(m.lively, entity)
	}
	m.seen[placedObject{entity.Home().Name, entity.Object().ID}] = true
	m.editions[thing.prefab.Edition] = true
	m.editions[entity.Object().Properties.Text("edition", "")] = true
	m.report.Spawned.Add(1)
	return nil
}

func (m *match) despawn(entity *greenroom.Entity) {
	m.report.Despawned.Add(1)
	if thing := greenroom.ValueOf[thing](entity); thing != nil && thing.health < thing.prefab.Health {
		if err := greenroom.SaveState(entity, &wounds{Health: thing.health}); err != nil {
			m.warn(err)
		}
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

// moveThings lets monsters wander, over chunk borders too, and lets one bot a tick act on what is near.
func (m *match) moveThings() {
	m.lively = slices.DeleteFunc(m.lively, func(entity *greenroom.Entity) bool { return !entity.Live() })
	if m.options.tour || len(m.bots) == 0 {
		return
	}
	for _, entity := range m.lively {
		if entity.Live() && m.bots[m.ticks%len(m.bots)].reaches(entity) {
			m.meet(entity)
		}
		if entity.Live() {
			m.wander(entity)
		}
	}
}

func (m *match) meet(entity *greenroom.Entity) {
	if thing := greenroom.ValueOf[thing](entity); thing.prefab.Loot {
		entity.Remove()
		m.report.Looted.Add(1)
	} else {
		thing.health = max(thing.health-1, 1)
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
	} else if err := entity.Move(greenroom.Place{Position: entity.Position().Add(step), Floor: at.Floor}); err != nil {
		m.warn(err)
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
