package main

import (
	"slices"
	"time"

	"github.com/greenroom/greenroom"
)

var storyMaps = []string{"village", "tower", "gate", "arena", "shrine", "crypt", "lighthouse"}

// story takes a room's first bot past each feature of the embedded world, and then lets it roam.
// In any other level it only roams.
func (b *bot) story() {
	for _, act := range []func(){b.climbTower, b.watchCutscene, b.enterCrypt, b.outrunLoaders, b.checkpoint} {
		// A reload may take a map away at any time.
		if b.stopped || slices.ContainsFunc(storyMaps, func(name string) bool { return b.mapNamed(name) == nil }) {
			break
		}
		act()
	}
	b.roam()
}

func (b *bot) climbTower() {
	for floor := range 3 {
		b.walk(b.middleOf("tower", floor))
		b.rest(4)
	}
	b.tell(nil, "floors: climbed the tower, whose storeys load only for those who are on them")
	b.enter(b.middleOf("tower", 0))
}

func (b *bot) watchCutscene() {
	b.walk(b.middleOf("gate", 0))
	b.until(func() bool { return b.hasReached("arena", greenroom.ChunkPreloaded) })
	b.tell(&b.report.Triggers, "trigger: the gate has preloaded the arena")

	began := b.ticks
	b.check(b.stream.Fire("cutscene_start"))
	b.until(func() bool { return b.hasReached("arena", greenroom.ChunkActive) })
	b.tell(&b.report.Events, "event: cutscene_start filled the arena within the budget, in %v", time.Duration(b.ticks-began)*tickInterval)
	b.rest(20)
	b.check(b.stream.Fire("cutscene_end"))
}

func (b *bot) enterCrypt() {
	b.walk(b.middleOf("shrine", 0))
	b.until(func() bool {
		for _, warp := range b.portals {
			if warp.Ready() {
				return true
			}
		}
		return false
	})
	if crypt := b.mapNamed("crypt"); crypt != nil && !b.stopped {
		b.enter(greenroom.Place{Map: crypt.Name, Position: crypt.Bounds.Center().Sub(crypt.Origin), Floor: crypt.Floor})
	}
	b.tell(&b.report.Warps, "warp: nearing the shrine's portal had preloaded the crypt")
	b.rest(20)
}

func (b *bot) outrunLoaders() {
	// Whichever other bot is about, the lighthouse is not there when this one arrives.
	absent := b.stream.Exclude("lighthouse")
	b.until(absent.Ready)
	absent.Release()

	began := b.ticks
	b.observer.Teleport(b.middleOf("lighthouse", 0))
	b.rest(1)
	b.tell(nil, "stall: summoned to the lighthouse with no warning, and held for %v while the room went on", time.Duration(b.ticks-began-1)*tickInterval)
	b.rest(20)
}

func (b *bot) checkpoint() {
	state, err := b.stream.Export()
	b.check(err)
	b.report.StateBytes.Add(int64(len(state)))
	b.tell(nil, "state: chests, wounds, wanderers, loot and timers export as %d bytes", len(state))
}

// middleOf returns the middle of a map, or where the bot is if there is no such map.
func (b *bot) middleOf(name string, floor int) greenroom.Place {
	if place := b.mapNamed(name); place != nil {
		return greenroom.Place{Position: place.Bounds.Center(), Floor: floor}
	}
	return b.observer.Place()
}

// hasReached reports whether a chunk of a map is in a state, or further on its way to being active.
func (b *bot) hasReached(name string, state greenroom.ChunkState) bool {
	for chunk := range b.stream.Chunks() {
		if chunk.Map().Name == name && chunk.State() >= state && chunk.State() <= greenroom.ChunkActive {
			return true
		}
	}
	return false
}

// tell counts what has happened, and narrates it for the first room.
func (b *bot) tell(count *counter, format string, arguments ...any) {
	if b.stopped {
		return
	}
	if count != nil {
		count.Add(1)
	}
	if b.number == 0 {
		b.narrate("  "+format, arguments...)
	}
}
