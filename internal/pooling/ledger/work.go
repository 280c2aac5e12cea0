package ledger

import (
	"github.com/greenroom/greenroom/internal/pooling/shared"
	"github.com/greenroom/greenroom/messages"
)

// These types are the work of the ledger's orders. They run on builders and never touch the ledger.
// A hook may end the builder's goroutine, so each method can go on from wherever a hook was called.

// making makes objects until its set has reached the target.
type making struct {
	set  *shared.Set
	made shared.Chain
	err  error
}

func (m *making) Step() bool {
	if m.err != nil || m.set.Population.Load() >= m.set.BuildTarget.Load() || !m.set.Permit(true) {
		return false
	}
	item := m.set.Make(func(err error) { m.err = err })
	if item != nil {
		m.made.Add(item)
	}
	return item != nil
}

func (m *making) Deliver(finished bool) {
	if m.set.Pool.Post(messages.Built{Set: m.set, Items: m.made, Last: finished, Err: m.err}) {
		m.made = shared.Chain{}
	}
	for item := m.made.Pop(); item != nil; item = m.made.Pop() {
		item.Destroy()
	}
}

// destroying runs the Destroy hook.
type destroying struct {
	pool       *shared.Pool
	left, done shared.Chain
}

func (d *destroying) Step() bool {
	item := d.left.Pop()
	if item != nil {
		d.done.Add(item)
		item.Destroy()
	}
	return item != nil
}

func (d *destroying) Deliver(finished bool) {
	d.pool.Post(messages.Destroyed{Items: d.done, Last: finished})
	d.done = shared.Chain{}
}

// writingOff runs the WrittenOff hook.
type writingOff struct {
	pool  *shared.Pool
	items []*shared.Item
}

func (w *writingOff) Step() bool {
	if len(w.items) == 0 {
		return false
	}
	item := w.items[0]
	w.items = w.items[1:]
	w.pool.RunHook("WrittenOff", w.pool.Kind.WrittenOff, item.Value)
	return true
}

func (*writingOff) Deliver(bool) {}
