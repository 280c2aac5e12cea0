package planner

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

// Radii has the fields of greenroom.Radii, which documents them.
type Radii struct {
	Active, Preload, Unload  float64
	Grace                    time.Duration
	LookAhead                float64
	Stall                    float64
	FloorsAbove, FloorsBelow int
}

// maxFloors leaves room to add it to a floor.
const maxFloors = 1 << 30

// Check refuses radii that can't be honoured.
func (r Radii) Check() error {
	for _, field := range []struct {
		name  string
		value float64
	}{
		{"Active", r.Active}, {"Preload", r.Preload}, {"Unload", r.Unload}, {"Stall", r.Stall}, {"LookAhead", math.Abs(r.LookAhead)},
		{"Grace", r.Grace.Seconds()}, {"FloorsAbove", float64(r.FloorsAbove)}, {"FloorsBelow", float64(r.FloorsBelow)},
	} {
		if !(field.value >= 0) || math.IsInf(field.value, 0) {
			return fmt.Errorf("the Radii.%s is %v: it must be finite and not negative", field.name, field.value)
		}
	}
	switch {
	case r.Active == 0 && (r.Preload > 0 || r.Unload > 0 || r.Stall > 0):
		return fmt.Errorf("the Radii.Active must be set when another radius is")
	case r.Preload > 0 && r.Preload < r.Active:
		return fmt.Errorf("the Radii.Preload %v is less than Active %v", r.Preload, r.Active)
	case r.Unload > 0 && r.Unload < r.Active:
		return fmt.Errorf("the Radii.Unload %v is less than Active %v", r.Unload, r.Active)
	case r.Stall > r.Active:
		return fmt.Errorf("the Radii.Stall %v is more than Active %v", r.Stall, r.Active)
	}
	return nil
}

func (r Radii) resolve(span float64) Radii {
	const maxGrace = 1 << 61
	// Beyond this, the sums and squares of radii would overflow. It is far more than any level's size.
	const farthest = 1e100
	r.Active, r.Preload, r.Unload = min(r.Active, farthest), min(r.Preload, farthest), min(r.Unload, farthest)
	r.LookAhead, r.Stall = min(r.LookAhead, farthest), min(r.Stall, farthest)
	r.Active = cmp.Or(r.Active, span/2)
	r.Preload = cmp.Or(r.Preload, 1.5*r.Active)
	r.Unload = cmp.Or(r.Unload, r.Preload+r.Active/2)
	r.LookAhead = max(cmp.Or(r.LookAhead, min(r.Active/2, r.Unload-r.Preload)), 0)
	r.FloorsAbove, r.FloorsBelow, r.Grace = min(r.FloorsAbove, maxFloors), min(r.FloorsBelow, maxFloors), min(r.Grace, maxGrace)
	return r
}

// reach is how far away a preloaded chunk is kept. Turning round must not drop what lay ahead.
func (r *Radii) reach() float64 { return max(r.Unload, r.Preload+r.LookAhead) }
