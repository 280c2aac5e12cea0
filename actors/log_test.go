package actors

import (
	"testing"
	"testing/synctest"
)

func TestAnEntryThatIsCountedLateIsStillHandled(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var queue logQueue
		first, second := make(chan struct{}), make(chan struct{})
		queue.entries.Push(logEntry{flushed: first})
		queue.add(logEntry{flushed: second})
		<-first
		synctest.Wait()
		if left := queue.reader.Len(); left != 1 {
			t.Fatalf("%d entries are left for the next goroutine, want 1", left)
		}
		queue.count()
		<-second
	})
}
