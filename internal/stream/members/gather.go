package members

import (
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/state"
)

// Gather reconciles all of the chunk's records.
func (h *Host) Gather() {
	if h.gathering {
		h.regather = true
		return
	}
	if h.table.Len()+h.Unrecorded+h.set.jobs.Len() == 0 {
		return
	}
	h.gathering, h.holdsGroup = true, false
	var visit func() bool
	h.set.addJob(func() (done bool) {
		if visit == nil || h.regather && h.phase == loaded {
			visit, h.regather, h.holdsGroup = h.visitRecords(), false, false
		}
		if h.phase == loaded && (!visit() || h.regather) {
			return false
		}
		h.gathering, h.regather = false, false
		h.changed()
		return true
	})
}

// visitRecords returns the steps of reconciling the records of the chunk's live entities, of its objects, of its
// state and of its ground.
func (h *Host) visitRecords() (step func() (done bool)) {
	s, content := h.set, h.content
	visit := func(found *record) {
		m := memberIn(h.table, found)
		if h.Loaded() && h.table == s.table && s.records.Outdated(found, h.hold) {
			h.table.Forget(found)
		}
		s.Reconcile(m)
	}
	var ground state.Cursor[Member]
	slot, recipe, index, begun := 0, 0, int32(0), false
	return func() bool {
		left := recordsPerStep
		for ; left > 0; slot, left = slot+1, left-1 {
			m, found := h.life.MemberAt(slot)
			if !found {
				break
			}
			if m != nil {
				s.Reconcile(m)
			}
		}
		recipes := &content.Plan.Recipes
		for ; recipe < recipes.Len() && left > 0 && h.table.Touched(content.Map.ID); left-- {
			made := recipes.Ref(recipe)
			for found := range h.table.WithKey(made.Subject(made.First + index)) {
				visit(found)
			}
			index++
			if index == made.Count {
				recipe, index = recipe+1, 0
			}
		}
		if left == 0 {
			return false
		}
		if !begun {
			begun = true
			ground = h.groundCursor(visit)
		}
		ground.Advance(left, func(found *record) {
			if found.Local != nil && found.Local.host == h || levelindex.Column(content.Info.Bounds, content.Map.YUp).Contains(s.InWorld(content.Map, found.Site().Position)) {
				s.Reconcile(memberIn(h.table, found))
			}
		})
		return ground.Done()
	}
}

// groundCursor visits the records of the chunk's state, and returns a cursor over those that stand in it.
func (h *Host) groundCursor(visit func(*record)) (ground state.Cursor[Member]) {
	content := h.content
	if h.table.Len() == 0 {
		return ground
	}
	for _, id := range append(content.Map.KeeperIDs(content.Info), h.Cells.IDs...) {
		if found := h.table.Find(id); found != nil {
			visit(found)
		}
	}
	if levelindex.Holds(content.Info) {
		ground = h.table.In(content.Map.Area(content.Info.Bounds))
	}
	return ground
}
