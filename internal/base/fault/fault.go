// Package fault holds the sentinel errors that cross package borders, and turns a panic in game
// code into an error. The public packages export the sentinels under their own names.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// The sentinels are documented where they are exported.
var (
	ErrClosed     = errors.New("closed")
	ErrOverloaded = errors.New("too many requests are waiting")
	ErrPanic      = errors.New("panic in game code")
)

// Panic is a recovered panic. It matches ErrPanic.
type Panic struct {
	Value any
	Stack []byte
}

// Recovered wraps what recover returned. Call it in the deferred function, while the stack still
// shows where the panic began.
func Recovered(value any) error { return &Panic{Value: value, Stack: debug.Stack()} }

func (p *Panic) Error() string { return fmt.Sprintf("%v: %v", ErrPanic, p.Value) }

// Is matches ErrPanic.
func (p *Panic) Is(target error) bool { return target == ErrPanic }

// Unwrap returns the panic's value if that is an error.
func (p *Panic) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// Guard runs game code and returns its error, or its panic as an error.
func Guard(run func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = Recovered(value)
		}
	}()
	return run()
}
