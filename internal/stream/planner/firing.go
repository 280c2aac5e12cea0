package planner

import "slices"

// Firing is one call of [Planner.Fire], which can be taken back.
type Firing struct {
	planner *Planner
	cause   *Cause
	// before is what had been fired until then.
	before []*Cause
}

// Undoable calls fire, which must fire one cause unless it fails.
func (p *Planner) Undoable(fire func() error) (*Firing, error) {
	before := slices.Clone(p.fired)
	if err := fire(); err != nil {
		return nil, err
	}
	return &Firing{planner: p, cause: p.fired[len(p.fired)-1], before: before}, nil
}

// Stands is false once the firing has been undone, or the same cause has been fired again.
func (f *Firing) Stands() bool { return slices.Contains(f.planner.fired, f.cause) }

// Undo leaves the planner as if the firing had not happened. An earlier firing of the same cause
// counts again, in its old turn.
func (f *Firing) Undo() {
	p := f.planner
	turn := slices.Index(p.fired, f.cause)
	if turn < 0 {
		return
	}
	p.fired = slices.Delete(p.fired, turn, turn+1)
	if earlier := slices.IndexFunc(f.before, func(each *Cause) bool { return *each == *f.cause }); earlier >= 0 {
		turn = 0
		for turn < len(p.fired) && slices.Contains(f.before[:earlier], p.fired[turn]) {
			turn++
		}
		p.fired = slices.Insert(p.fired, turn, f.before[earlier])
	}
	p.begin()
	p.replay(p.Settle)
}
