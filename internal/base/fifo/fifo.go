// Package fifo is a first-in, first-out queue in which no operation takes time in line with its length.
package fifo

// A queue's first block is small, since most queues stay so.
const firstBlock, largestBlock = 4, 512

// maxSpare bounds the empty blocks that a queue keeps.
const maxSpare = 64

type block[T any] struct {
	values []T
	next   *block[T]
}

// Queue is ready to use as its zero value. One that fills and empties again and again allocates nothing.
type Queue[T any] struct {
	head, tail, spare *block[T]
	spares            int
	// taken counts the values of the head that have left.
	taken, length int
}

// Len returns the number of values.
func (q *Queue[T]) Len() int { return q.length }

// Push adds a value at the back.
func (q *Queue[T]) Push(value T) {
	switch {
	case q.tail == nil:
		q.tail = &block[T]{values: make([]T, 0, firstBlock)}
		q.head = q.tail
	case len(q.tail.values) == cap(q.tail.values):
		q.tail.next = q.newBlock()
		q.tail = q.tail.next
	}
	q.tail.values = append(q.tail.values, value)
	q.length++
}

func (q *Queue[T]) newBlock() *block[T] {
	found := q.spare
	if found == nil {
		return &block[T]{values: make([]T, 0, min(2*cap(q.tail.values), largestBlock))}
	}
	q.spare, found.next = found.next, nil
	q.spares--
	return found
}

// First points at the value in front. The queue must not be empty.
func (q *Queue[T]) First() *T { return &q.head.values[q.taken] }

// Pop removes the value in front. The queue must not be empty.
func (q *Queue[T]) Pop() T {
	var none T
	value := *q.First()
	*q.First() = none
	q.taken++
	q.length--
	if q.taken == len(q.head.values) {
		q.taken = 0
		if q.head == q.tail {
			q.head.values = q.head.values[:0]
		} else {
			q.retireHead()
		}
	}
	return value
}

func (q *Queue[T]) retireHead() {
	old := q.head
	q.head = old.next
	if q.spares < maxSpare && cap(old.values) == largestBlock {
		old.values, old.next = old.values[:0], q.spare
		q.spare = old
		q.spares++
	}
}

// Take moves all of another queue's values to the back of this one.
func (q *Queue[T]) Take(other *Queue[T]) {
	switch {
	case other.length == 0:
		return
	case q.length == 0:
		*q = *other
	default:
		other.head.values = other.head.values[other.taken:]
		q.tail.next, q.tail = other.head, other.tail
		q.length += other.length
	}
	*other = Queue[T]{}
}
