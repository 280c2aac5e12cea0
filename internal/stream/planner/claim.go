package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/level/rules"
)

// Kind is a sort of reason to want a chunk. Exported state stores these names.
type Kind string

// The kinds.
const (
	ByObserver Kind = "observer"
	ByPin      Kind = "pin"
	ByTrigger  Kind = "trigger"
	ByEvent    Kind = "event"
	ByStart    Kind = "start"
	ByWarp     Kind = "warp"
	ByGrace    Kind = "grace"
)

// Cause is who wants a chunk.
type Cause struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Effect is what a claim does to its chunks.
type Effect uint8

// The effects. Bans keeps a chunk out whoever wants it.
const (
	Preloads Effect = iota
	Activates
	Bans
	// suggests is a preload that yields to the rules, as a radius does.
	suggests
	// blocks keeps radii and warps off a chunk.
	blocks
)

func (e Effect) want() Want {
	return [...]Want{Preloads: Preload, Activates: Active, suggests: Preload, blocks: None}[e]
}

type claim struct {
	cause   Cause
	effect  Effect
	entries []*Entry
}

func (p *Planner) claim(cause Cause, effect Effect, chunks []int) claim {
	made := claim{cause, effect, make([]*Entry, len(chunks))}
	for number, chunk := range chunks {
		made.entries[number] = p.enter(chunk)
		p.apply(made.entries[number], effect, 1, 0)
	}
	return made
}

func (p *Planner) drop(held claim, grace time.Duration) {
	for _, entry := range held.entries {
		p.apply(entry, held.effect, -1, grace)
	}
}

func (p *Planner) apply(entry *Entry, effect Effect, count int32, grace time.Duration) {
	by, from, to := strong, None, effect.want()
	switch effect {
	case Bans:
		entry.bans += count
	case blocks:
		entry.blocks += count
	case suggests:
		by = weak
	}
	if count < 0 {
		from, to = to, from
	}
	p.shift(entry, by, from, to, grace)
}

// Pin is a claim of the game's.
type Pin struct {
	seated
	planner *Planner
	choose  func(*Index) []int
	claim   claim
}

// Pin claims the chunks that choose returns. It is asked again for each new index.
func (p *Planner) Pin(name string, effect Effect, choose func(*Index) []int) *Pin {
	pin := &Pin{planner: p, choose: choose, claim: claim{cause: Cause{ByPin, name}, effect: effect}}
	p.pins.add(pin)
	pin.rebase()
	return pin
}

// Entries returns the pin's own slice.
func (pin *Pin) Entries() []*Entry { return pin.claim.entries }

// Release gives the chunks up, with no grace time. It can be called again.
func (pin *Pin) Release() {
	if pin.planner.pins.remove(pin) {
		pin.planner.drop(pin.claim, 0)
		pin.claim.entries = nil
	}
}

func (pin *Pin) rebase() {
	p, old := pin.planner, pin.claim
	pin.claim = p.claim(old.cause, old.effect, pin.choose(p.Index))
	p.drop(old, 0)
}

// Knows reports whether the rules have the event or the kept trigger.
func (x *Index) Knows(cause Cause) bool { return x.actionsOf(cause) != nil }

func (x *Index) actionsOf(cause Cause) *rules.Actions {
	if event := x.events[cause.Name]; event != nil && cause.Kind == ByEvent {
		return &event.Actions
	}
	if trigger := x.triggers[cause.Name]; trigger != nil && trigger.Keep && cause.Kind == ByTrigger {
		return &trigger.Actions
	}
	return nil
}

// Fire acts on an event or a kept trigger. What it says of a chunk holds until another speaks of it.
func (p *Planner) Fire(cause Cause) {
	p.fired = append(slices.DeleteFunc(p.fired, func(earlier *Cause) bool { return *earlier == cause }), &cause)
	for _, entry := range p.latch(&cause, p.Index.actionsOf(cause)) {
		p.Settle(entry)
	}
}

// Fired returns what has been fired, so that firing it in order has the same effect.
func (p *Planner) Fired() []Cause {
	fired := make([]Cause, len(p.fired))
	for number, cause := range p.fired {
		fired[number] = *cause
	}
	return fired
}

// Restart replaces what has been fired, and ends every grace time. Observers that stand in a kept
// trigger fire it again.
func (p *Planner) Restart(fired []Cause) {
	p.unlatch()
	p.fired = nil
	for _, cause := range fired {
		p.fired = append(p.fired, &cause)
	}
	entries := p.sortedEntries()
	p.replay()
	for _, entry := range entries {
		p.Expire(entry)
	}
	for _, observer := range p.observers.members {
		observer.zones = slices.DeleteFunc(observer.zones, func(z *zone) bool { return z.trigger != nil && z.trigger.Keep })
	}
	p.surveyAll = true
}

func (p *Planner) latchAll() []*Entry {
	touched := p.latch(&Cause{Kind: ByStart}, &p.Index.Rules.Start)
	for _, cause := range p.fired {
		touched = append(touched, p.latch(cause, p.Index.actionsOf(*cause))...)
	}
	return touched
}

func (p *Planner) replay() {
	for _, entry := range p.latchAll() {
		p.Settle(entry)
	}
}

// unlatch undoes what has been fired, and returns the entries that must be settled.
func (p *Planner) unlatch() []*Entry {
	touched := p.latchAll()
	for _, entry := range touched {
		entry.latch = latch{}
	}
	return touched
}

// latch returns the entries that it has changed, which must be settled.
func (p *Planner) latch(cause *Cause, actions *rules.Actions) (touched []*Entry) {
	if actions == nil {
		return nil
	}
	for _, action := range []struct {
		names []string
		latch latch
	}{
		{actions.Release, latch{}}, {actions.Unload, latch{cause, None}},
		{actions.Preload, latch{cause, Preload}}, {actions.Activate, latch{cause, Active}},
	} {
		for _, chunk := range p.Index.Address(action.names) {
			entry := p.enter(chunk)
			entry.latch, touched = action.latch, append(touched, entry)
		}
	}
	return touched
}

// Reason is one claim on a chunk. A Want of None keeps the chunk out.
type Reason struct {
	Cause
	Want Want
}

// Why lists the claims on an entry. It searches all of them, so it is for people and not for ticks.
func (p *Planner) Why(entry *Entry) []Reason {
	var reasons []Reason
	if entry.latch.cause != nil {
		reasons = append(reasons, Reason{*entry.latch.cause, entry.latch.want})
	}
	if entry.Lingering() {
		reasons = append(reasons, Reason{Cause{Kind: ByGrace}, entry.Want})
	}
	var claims []claim
	for _, pin := range p.pins.members {
		claims = append(claims, pin.claim)
	}
	for _, visited := range p.visits {
		claims = append(claims, visited.claims...)
	}
	for _, held := range claims {
		if slices.Contains(held.entries, entry) {
			reasons = append(reasons, Reason{held.cause, held.effect.want()})
		}
	}
	if entry.Chunk != Gone && !p.manual(entry) {
		for _, observer := range p.observers.members {
			at, found := slices.BinarySearchFunc(observer.neighbours, p.Index.slotOf[entry.Chunk], func(near neighbour, slot int32) int { return int(near.slot - slot) })
			if found && observer.neighbours[at].want != None {
				reasons = append(reasons, Reason{Cause{ByObserver, observer.Name}, observer.neighbours[at].want})
			}
		}
	}
	slices.SortFunc(reasons, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(b.Want, a.Want), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return reasons
}
