package greenroom

import "github.com/greenroom/greenroom/internal/base/fault"

// Causes of failure that any request can have, for [errors.Is]. Packages loader and pool have the
// ones that are particular to them.
var (
	// ErrClosed is a pipeline, a room or something of theirs that has ended.
	ErrClosed = fault.ErrClosed
	// ErrOverloaded is a load that was refused because [Config.MaxQueuedLoads] are waiting.
	ErrOverloaded = fault.ErrOverloaded
	// ErrPanic is a panic in a decoder, a hook or a callback. It failed only its own request.
	ErrPanic = fault.ErrPanic
)
