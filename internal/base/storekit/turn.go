package storekit

import "context"

// Turn hands a store's state to one of its callers at a time. Those are savers and tools, never a
// room. Waiting for it can end with a context, and lets the virtual time of a test go on.
type Turn chan struct{}

// NewTurn returns a turn that nobody has.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits for the turn, unless the context ends.
func (t Turn) Take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Give ends the turn.
func (t Turn) Give() { <-t }

// Do runs work in a turn of its own, however long it has to wait.
func (t Turn) Do(work func()) {
	t <- struct{}{}
	defer t.Give()
	work()
}
