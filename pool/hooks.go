package pool

// Hooks make and clean the objects of a pool. A is the decoded asset and T the pooled object. Only
// New is required. A hook that fails, panics or calls runtime.Goexit costs that one object, and frees its place.
type Hooks[A, T any] struct {
	// New makes an object. The asset is shared, and must not be changed. New runs on a builder, or on
	// the goroutine of a Get that found nothing idle, so several may run at once.
	New func(asset *A) (*T, error)
	// Init runs on every get, on the caller's goroutine. An object that keeps self can release itself.
	Init func(self Lease[T])
	// Reset runs on every release, on the caller's goroutine.
	Reset func(object *T)
	// Destroy runs when the pool drops an object for good. It runs on a builder or, for an object
	// that comes back after the pipeline has closed, on the goroutine that brings it.
	Destroy func(object *T)
	// Recalled tells a room that it is losing an object, because the pool is being recalled or
	// destroyed. It runs in that room's Tick, before Reset, while self is still valid.
	Recalled func(self Lease[T])
	// WrittenOff reports an object whose room was cancelled instead of closed, so that the game can
	// free outside resources. It runs on a builder, and the room may still be using the object, which
	// is never lent again and gets no Destroy.
	WrittenOff func(object *T)
}
