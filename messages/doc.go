// Package messages lists what Greenroom's actors and rooms say to one another: each message with
// its sender, its receiver and the ownership that it moves.
//
// This package is wiring, not API. It changes without notice; games must not import it.
package messages

// Quiet is embedded in every message. A message that reaches a stopped actor is expected, and
// protoactor would otherwise log it with its payload.
type Quiet struct{}

// IgnoreDeadLetterLogging marks the message for protoactor.
func (Quiet) IgnoreDeadLetterLogging() {}
