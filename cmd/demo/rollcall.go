package main

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom"
)

// callsPerTick keeps a great many bots from using up a tick.
const callsPerTick = 256

// rollCall looks for the bots that are not live here. It makes those that the world has never had, and
// wakes those in this server's maps: after a restart, or when their server has stopped or died. The bots
// belong to the world, so all servers look for the same.
type rollCall struct {
	*lastingWorld
	entries []rollEntry
	next    int
	// found counts the bots that are known to exist.
	found int
}

type rollEntry struct {
	question question
	found    bool
	// bed keeps the place where a bot sleeps active, until it has an observer of its own.
	bed *greenroom.Pin
}

func (r *rollCall) tick() {
	for range min(len(r.entries), callsPerTick) {
		r.call(greenroom.EntityID(botName(r.next)), &r.entries[r.next])
		r.next = (r.next + 1) % len(r.entries)
	}
}

func (r *rollCall) call(id greenroom.EntityID, entry *rollEntry) {
	if r.stream.Entity(id) != nil {
		r.note(entry, nil)
		return
	}
	if !entry.question.ask() {
		return
	}
	done := func(err error) {
		entry.question.answered()
		r.expect(err)
	}
	r.stream.Locate(id, func(at greenroom.Whereabouts, err error) {
		switch {
		case err != nil && !errors.Is(err, greenroom.ErrUnknownName):
			done(err)
		case len(r.stream.Level().Chunks) == 0:
			done(nil)
		case err != nil:
			r.enlist(id, entry, done)
		default:
			r.wake(id, entry, at, done)
		}
	})
}

// note records that a bot exists, and what is kept active for it, if anything.
func (r *rollCall) note(entry *rollEntry, bed *greenroom.Pin) {
	if !entry.found {
		entry.found = true
		r.found++
	}
	if entry.bed != nil {
		entry.bed.Release()
	}
	entry.bed = bed
}

func (r *rollCall) enlist(id greenroom.EntityID, entry *rollEntry, done func(error)) {
	_, err := r.stream.Spawn(greenroom.SpawnConfig{
		Class: botClass, Name: string(id), Place: r.home(), State: []greenroom.Slot{greenroom.NewSlot("", &purse{})},
		Done: func(err error) {
			if err == nil {
				r.note(entry, nil)
			}
			done(err)
		},
	})
	if err != nil {
		done(err)
	}
}

func (r *rollCall) wake(id greenroom.EntityID, entry *rollEntry, at greenroom.Whereabouts, done func(error)) {
	known := r.mapNamed(at.Place.Map) != nil
	if !known && !at.Parked && !entry.found {
		r.warn(fmt.Errorf("%s stays in the map %q, which %s doesn't have", id, at.Place.Map, r.level))
	}
	var bed *greenroom.Pin
	if r.territory.mine[at.Place.Map] {
		bed = r.stream.PinArea(at.Place.Within(0))
	}
	r.note(entry, bed)
	if !at.Parked || known && bed == nil {
		done(nil)
		return
	}
	home := r.home()
	r.stream.Summon(id, at.Place, func(err error) {
		if errors.Is(err, greenroom.ErrOutside) || errors.Is(err, greenroom.ErrUnknownName) {
			// The level has lost the place where it left.
			r.stream.Summon(id, home, done)
		} else {
			done(err)
		}
	})
}
