package loader

import "github.com/greenroom/greenroom/internal/asset"

// The causes of a failed load, for [errors.Is]. A missing file matches [io/fs.ErrNotExist].
var (
	// ErrLocation is a location that is not a slash-separated path below the source's root.
	ErrLocation = asset.ErrLocation
	// ErrNoDecoder is a request for a type that no decoder makes from the file's format.
	ErrNoDecoder = asset.ErrNoDecoder
	// ErrMalformed is a file that breaks its format, or does not fit the requested type.
	ErrMalformed = asset.ErrMalformed
	// ErrTooLarge is input past a documented limit.
	ErrTooLarge = asset.ErrTooLarge
	// ErrCycle is an asset that depends on itself. The error's text shows the cycle.
	ErrCycle = asset.ErrCycle
)

// Error is the failure of one location. It has the fields Location (string), Line (int, 0 when
// unknown) and Err (the cause). When a dependency failed, the cause is that dependency's Error.
type Error = asset.Error
