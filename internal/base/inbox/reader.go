package inbox

import "iter"

// reversedPerCall bounds the work of one call of Next. An inbox links its values newest first.
const reversedPerCall = 256

// Reader empties an inbox a little at a time, for an owner that has a deadline. Its zero value is
// ready.
type Reader[T any] struct {
	// batches are the newest nodes of what Collect took, of which the first may be partly reversed.
	batches  []*node[T]
	reversed *node[T]
	ready    *node[T]
	length   int
}

// Collect takes what has been pushed so far, in constant time.
func (r *Reader[T]) Collect(from *Inbox[T]) {
	if newest := from.replace(nil); newest != nil {
		r.batches = append(r.batches, newest)
		r.length += newest.depth
	}
}

// Len returns the number of values that have been collected and not read.
func (r *Reader[T]) Len() int { return r.length }

// Next returns the oldest value. With a long backlog, it may take several calls to reach that.
func (r *Reader[T]) Next() (value T, reached bool) {
	if r.ready == nil && len(r.batches) > 0 {
		r.reverseSome()
	}
	oldest := r.ready
	if oldest == nil {
		return value, false
	}
	r.ready = oldest.next
	r.length--
	return oldest.value, true
}

func (r *Reader[T]) reverseSome() {
	newest := r.batches[0]
	for count := 0; count < reversedPerCall && newest != nil; count++ {
		newest.next, r.reversed, newest = r.reversed, newest, newest.next
	}
	r.batches[0] = newest
	if newest == nil {
		r.batches = r.batches[1:]
		r.ready, r.reversed = r.reversed, nil
	}
}

// Rest yields every value that is left.
func (r *Reader[T]) Rest() iter.Seq[T] {
	return func(yield func(T) bool) {
		for r.length > 0 {
			if value, reached := r.Next(); reached && !yield(value) {
				return
			}
		}
	}
}
