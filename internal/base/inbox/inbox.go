// Package inbox is a queue that many goroutines push to without blocking, that one owner drains,
// and that can be sealed. A push either succeeds or leaves the value with the sender, so nothing
// is lost when the owner goes away.
package inbox

import (
	"iter"
	"sync/atomic"
)

type node[T any] struct {
	value T
	next  *node[T]
	// depth counts this node and those behind it. It is zero for the seal.
	depth int
}

// Inbox is ready to use as its zero value.
type Inbox[T any] struct {
	newest atomic.Pointer[node[T]]
}

// Push adds value, unless the inbox is sealed. first reports that the inbox was empty, so that
// the sender knows when to wake the owner.
func (in *Inbox[T]) Push(value T) (accepted, first bool) {
	added := &node[T]{value: value}
	for {
		newest := in.newest.Load()
		if newest != nil && newest.depth == 0 {
			return false, false
		}
		added.next, added.depth = newest, 1
		if newest != nil {
			added.depth += newest.depth
		}
		if in.newest.CompareAndSwap(newest, added) {
			return true, newest == nil
		}
	}
}

// Quiet reports that the inbox is open and empty.
func (in *Inbox[T]) Quiet() bool { return in.newest.Load() == nil }

// Sealed reports whether Seal has been called.
func (in *Inbox[T]) Sealed() bool {
	newest := in.newest.Load()
	return newest != nil && newest.depth == 0
}

// Drain takes what has been pushed, oldest first. The caller must read all of it.
func (in *Inbox[T]) Drain() iter.Seq[T] { return oldestFirst(in.replace(nil)) }

// Seal refuses all later pushes, and takes what is left. It may race with Drain and with itself:
// each value goes to exactly one caller.
func (in *Inbox[T]) Seal() iter.Seq[T] { return oldestFirst(in.replace(&node[T]{})) }

func (in *Inbox[T]) replace(with *node[T]) *node[T] {
	for {
		newest := in.newest.Load()
		if newest == with || (newest != nil && newest.depth == 0) {
			return nil
		}
		if in.newest.CompareAndSwap(newest, with) {
			return newest
		}
	}
}

func oldestFirst[T any](newest *node[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		var oldest *node[T]
		for newest != nil {
			newest.next, oldest, newest = oldest, newest, newest.next
		}
		for oldest != nil && yield(oldest.value) {
			oldest = oldest.next
		}
	}
}
