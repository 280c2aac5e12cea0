package planner

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/level/rules"
	"github.com/greenroom/greenroom/world"
)

// zone is the volume of a trigger, or the surroundings of a warp. It is immutable.
type zone struct {
	box      world.Box
	radius   float64
	inMap    int
	floor    int
	oneFloor bool
	trigger  *rules.Trigger
	warp     *Warp
}

// leaveFactor widens a warp for those who are near it, so that walking along its edge loads nothing twice.
const leaveFactor = 1.25

func (z *zone) holds(spot Spot, inside bool) bool {
	radius := z.radius
	if inside {
		radius *= leaveFactor
	}
	return (z.inMap == AnyMap || spot.Map == AnyMap || z.inMap == spot.Map) && spot.Map != noMap && z.inMap != noMap &&
		(!z.oneFloor || z.floor == spot.Floor) && z.box.Distance(spot.Position) <= radius
}

// grid finds the zones that may hold a point, by the cell of the ground that it is above.
type grid struct {
	cell  float64
	yUp   bool
	count int
	cells map[[2]int32][]*zone
	// large zones cover too many cells to be listed in each.
	large []*zone
}

const maxCellsPerZone = 256

func (g *grid) cellOf(point world.Vec) [2]int32 {
	const limit = 1 << 30
	if g.yUp {
		point.Y = point.Z
	}
	along := func(at float64) int32 { return int32(math.Floor(min(max(at/g.cell, -limit), limit))) }
	return [2]int32{along(point.X), along(point.Y)}
}

func (g *grid) add(added *zone) {
	g.count++
	g.edit(added, func(zones []*zone) []*zone { return append(zones, added) })
}

func (g *grid) remove(removed *zone) {
	g.count--
	g.edit(removed, func(zones []*zone) []*zone {
		return slices.DeleteFunc(zones, func(listed *zone) bool { return listed == removed })
	})
}

func (g *grid) edit(z *zone, change func([]*zone) []*zone) {
	low, high := g.cellOf(cube(z.box.Min, z.radius).Min), g.cellOf(cube(z.box.Max, z.radius).Max)
	if (float64(high[0])-float64(low[0])+1)*(float64(high[1])-float64(low[1])+1) > maxCellsPerZone {
		g.large = change(g.large)
		return
	}
	if g.cells == nil {
		g.cells = map[[2]int32][]*zone{}
	}
	for x := low[0]; x <= high[0]; x++ {
		for y := low[1]; y <= high[1]; y++ {
			cell := [2]int32{x, y}
			g.cells[cell] = change(g.cells[cell])
			if len(g.cells[cell]) == 0 {
				delete(g.cells, cell)
			}
		}
	}
}

func (g *grid) at(point world.Vec) iter.Seq[*zone] {
	return func(yield func(*zone) bool) {
		if g.count == 0 {
			return
		}
		for _, zones := range [...][]*zone{g.cells[g.cellOf(point)], g.large} {
			for _, found := range zones {
				if !yield(found) {
					return
				}
			}
		}
	}
}

// visit is what a zone claims while observers are in it.
type visit struct {
	observers int
	claims    []*claim
}

func (o *Observer) checkZones() {
	if o.restarts != o.planner.restarts {
		o.restarts = o.planner.restarts
		o.zones = slices.DeleteFunc(o.zones, func(z *zone) bool { return z.trigger != nil && z.trigger.Keep })
	}
	p, before := o.planner, len(o.zones)
	// Entering comes first, so that what two zones share is never let go in between.
	for _, zones := range [...]*grid{&p.Index.volumes, &p.warpGrid} {
		for found := range zones.at(o.spot.Position) {
			if found.holds(o.spot, false) && !slices.Contains(o.zones[:before], found) {
				o.zones = append(o.zones, found)
				o.enter(found)
			}
		}
	}
	o.zones = slices.DeleteFunc(o.zones, func(known *zone) bool {
		current := known.warp != nil && known.warp.zone == known || known.trigger != nil && p.Index.triggers[known.trigger.Name] == known.trigger
		if current && known.holds(o.spot, true) {
			return false
		}
		o.leave(known)
		return true
	})
}

func (o *Observer) enter(z *zone) {
	p := o.planner
	if z.trigger != nil && z.trigger.Keep {
		p.fire(Cause{ByTrigger, z.trigger.Name})
		return
	}
	if p.visits[z] == nil {
		p.visits[z] = &visit{claims: p.claimsOf(z)}
	}
	p.visits[z].observers++
	if z.warp != nil {
		z.warp.observers++
		if z.warp.observers == 1 {
			z.warp.Neared()
		}
	}
}

func (o *Observer) leave(z *zone) {
	p := o.planner
	visited := p.visits[z]
	if visited == nil {
		return
	}
	visited.observers--
	if visited.observers == 0 {
		delete(p.visits, z)
		for _, held := range visited.claims {
			p.drop(held, o.radii.Grace)
		}
	}
	if z.warp != nil {
		z.warp.observers--
		if z.warp.observers == 0 {
			z.warp.Until = p.now + o.radii.Grace
			z.warp.Neared()
		}
	}
}

func (p *Planner) claimsOf(z *zone) []*claim {
	if trigger := z.trigger; trigger != nil {
		cause := Cause{ByTrigger, trigger.Name}
		return []*claim{
			p.claim(cause, Activates, p.Index.Address(trigger.Activate)),
			p.claim(cause, Preloads, p.Index.Address(trigger.Preload)),
			p.claim(cause, blocks, p.Index.Address(trigger.Unload)),
		}
	}
	if z.warp.Outside {
		return nil
	}
	return []*claim{p.claim(Cause{ByWarp, z.warp.Name}, suggests, z.warp.To.Chunks(p.Index))}
}

// Warp preloads To while an observer is in From. The caller sets the exported fields but Until.
type Warp struct {
	Name string
	// Neared hears that the warp has gained its first observer, or lost its last.
	Neared func()
	// From has the planner's active radius if it has none.
	From, To Area
	// Outside leaves the destination, which is in another level, to the listener.
	Outside bool
	// Until is when the grace time of the last observer to leave ends.
	Until time.Duration

	roster.Index
	planner   *Planner
	zone      *zone
	observers int
}

// AddWarp takes effect in the next steps.
func (p *Planner) AddWarp(warp *Warp) {
	warp.planner = p
	p.warps.Add(warp)
	if p.Index != emptyIndex {
		warp.place()
	}
}

// Warps returns the planner's own roster.
func (p *Planner) Warps() *roster.Roster[*Warp] { return &p.warps }

// Near reports that an observer is near the warp.
func (w *Warp) Near() bool { return w.observers > 0 }

// Remove takes effect in the next steps.
func (w *Warp) Remove() {
	if p := w.planner; p.warps.Remove(w) && w.zone != nil {
		p.warpGrid.remove(w.zone)
		w.zone = nil
		if w.Near() {
			p.surveyAll()
		}
	}
}

func (w *Warp) place() {
	p := w.planner
	spot, _ := p.Index.Locate(w.From.Place)
	w.zone = &zone{box: cube(spot.Position, 0), radius: w.From.Radius, inMap: spot.Map, floor: spot.Floor, oneFloor: true, warp: w}
	if w.zone.radius == 0 {
		w.zone.radius = p.Radii().Active
	}
	p.warpGrid.add(w.zone)
	p.surveyAll()
}
