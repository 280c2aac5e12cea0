// Package probe lets the project's other packages see into a pipeline without widening its API.
// Package greenroom fills in the functions; their pipe is a *greenroom.Pipeline.
package probe

var (
	// Actors lists the names of the actors that exist.
	Actors func(pipe any) []string
	// Messages counts the messages that actors have been sent.
	Messages func(pipe any) int64
)
