package stream

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom/internal/base/roster"
)

// reload tells a prefab's live entities of its new asset.
type reload struct {
	// asset is the last that the supply had, and edition counts its changes.
	asset   any
	edition int
	// listeners are the entities whose class wants to know. The first left have yet to be looked at.
	listeners roster.Roster[*listener]
	left      int
}

type listener struct {
	roster.Index
	entity  *Entity
	prefab  *prefab
	edition int
}

func (p *prefab) listen(entity *Entity) *listener {
	p.noteAsset()
	added := &listener{entity: entity, prefab: p, edition: p.reload.edition}
	p.reload.listeners.Add(added)
	return added
}

func (p *prefab) noteAsset() {
	current, r := p.supply.Asset(), p.reserves
	if current == nil || current == p.reload.asset {
		return
	}
	p.reload.asset = current
	p.reload.edition++
	if p.reload.listeners.Len() == 0 {
		return
	}
	p.reload.left = p.reload.listeners.Len()
	if !slices.Contains(r.reloaded, p) {
		r.reloaded = append(r.reloaded, p)
		// The order in which pools switch depends on timing.
		slices.SortStableFunc(r.reloaded, func(a, b *prefab) int { return cmp.Compare(a.key.location, b.key.location) })
	}
	r.stream.scheduler.wake()
}

func (r *reserves) hasReload() bool { return len(r.reloaded) > 0 }

// reloadStep tells one entity. It goes backwards, so that one which leaves makes it miss no other.
func (r *reserves) reloadStep() {
	state := &r.reloaded[0].reload
	state.left = min(state.left, state.listeners.Len()) - 1
	if state.left < 0 {
		r.reloaded = r.reloaded[1:]
		return
	}
	next := state.listeners.At(state.left)
	if next.edition != state.edition {
		next.edition = state.edition
		next.entity.tellReloaded()
	}
}

// Asset returns the present asset of a live entity's prefab, or nil.
func (e *Entity) Asset() any {
	if e.Chunk() == nil {
		return nil
	}
	if source := e.stream().reserves.prefabs[e.recipe.key]; source != nil {
		return source.supply.Asset()
	}
	return nil
}
