package inbox_test

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/internal/base/inbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOrderAndSeal(t *testing.T) {
	var box inbox.Inbox[int]
	for value := range 3 {
		if accepted, first := box.Push(value); !accepted || first != (value == 0) {
			t.Fatalf("push %d: accepted %v, first %v", value, accepted, first)
		}
	}
	if got := slices.Collect(box.Drain()); !slices.Equal(got, []int{0, 1, 2}) || !box.Quiet() {
		t.Fatalf("drained %v", got)
	}
	box.Push(3)
	if got := slices.Collect(box.Seal()); !slices.Equal(got, []int{3}) {
		t.Fatalf("sealing gave %v", got)
	}
	if accepted, _ := box.Push(4); accepted || len(slices.Collect(box.Drain())) > 0 || !box.Sealed() {
		t.Fatal("a sealed inbox opened again")
	}
}

func TestEveryValueIsRefusedOrTakenOnce(t *testing.T) {
	const senders, each = 8, 2000
	var (
		box     inbox.Inbox[int]
		owners  [senders * each]atomic.Int32
		running sync.WaitGroup
	)
	for sender := range senders {
		running.Go(func() {
			for value := sender * each; value < (sender+1)*each; value++ {
				if accepted, _ := box.Push(value); !accepted {
					owners[value].Add(1)
				}
				take := box.Drain
				if value == senders*each/2-1 {
					take = box.Seal
				}
				for taken := range take() {
					owners[taken].Add(1)
				}
			}
		})
	}
	running.Wait()
	for value := range owners {
		if count := owners[value].Load(); count != 1 {
			t.Fatalf("value %d has %d owners", value, count)
		}
	}
}
